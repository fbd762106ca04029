/** Merging runs of rows that are sorted by key, in memory that does not grow with them. */
#ifndef LEAT_LAKE_SINK_MERGE_H
#define LEAT_LAKE_SINK_MERGE_H

#include <leat/bytes.h>
#include <leat/error.h>
#include <stdint.h>

/** What some stretch of a key's history comes to. */
typedef struct leat__outcome {
    leat_bytes key;
    leat_bytes row;    /**< Null if the stretch ends with an erasure. */
    leat_bytes origin; /**< The cells of its commit time and sequence number; null if it is new. */
    int64_t order;
    bool deleted;
    bool erases; /**< Nothing before it counts, whatever its ordering value. */
} leat__outcome;

/** Adds the stretch that follows. Of equal ordering values, the later wins. */
static inline void leat__outcome_follow(leat__outcome *earlier, const leat__outcome *later)
{
    if (!later->erases && earlier->row.data && later->order < earlier->order) return;
    bool erases = earlier->erases || later->erases;
    *earlier = *later;
    earlier->erases = erases;
}

/** It is the first member of what it reads. */
typedef struct leat__run {
    /** Moves `at` on, or sets `ended`. What `at` held is then gone. */
    leat_error *(*next)(struct leat__run *run);
    void (*destroy)(struct leat__run *run);
    leat__outcome at;
    bool ended;
    size_t rank;
    uint64_t digits; /**< Of its key, as base/radix.h has them. They decide most comparisons. */
} leat__run;

/** `{0}` has no runs. */
typedef struct leat__merge {
    /** The first `waiting` are a heap by key and rank. The rest, up to `count`, must move on. */
    leat__run **runs;
    size_t waiting, count;
    bool unsorted; /**< Rows have no keys, and the runs come one after another. */
} leat__merge;

/** Adds a run that is later than the others, before any is read. It takes `run`, even if it fails.
 */
leat_error *leat__merge_add(leat__merge *merge, leat__run *run);

/** The next key's outcome, until the next call. False at the end, and after an error. */
bool leat__merge_next(leat__merge *merge, leat__outcome *outcome, leat_error **error);

void leat__merge_release(leat__merge *merge);

#endif
