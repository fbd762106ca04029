/** Which partitions a replica holds. */
#ifndef LEAT_LAKE_REPLICA_FILTER_H
#define LEAT_LAKE_REPLICA_FILTER_H

#include <leat/bytes.h>
#include <leat/error.h>

/** As the shell's, for a partition's path or for its first folders. */
typedef struct leat__patterns {
    const char *const *items;
    size_t count;
} leat__patterns;

/** `{0}` passes everything. */
typedef struct leat__partition_filter {
    leat__patterns only, except;
} leat__partition_filter;

static inline bool leat__filter_is_set(const leat__partition_filter *filter)
{
    return filter->only.count || filter->except.count;
}

/** Refuses a pattern that no partition of these fields can match. They have commas between, and
 *  are NULL for a table with none. */
leat_error *leat__filter_check(const leat__partition_filter *filter, const char *fields);

/** In whatever order. */
bool leat__filter_equals(const leat__partition_filter *a, const leat__partition_filter *b);

bool leat__filter_has_partition(const leat__partition_filter *filter, leat_bytes partition);
bool leat__filter_has_file(const leat__partition_filter *filter, const char *path);

#endif
