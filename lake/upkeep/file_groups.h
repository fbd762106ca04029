/** An inventory's files, by file group. */
#ifndef LEAT_LAKE_UPKEEP_FILE_GROUPS_H
#define LEAT_LAKE_UPKEEP_FILE_GROUPS_H

#include "lake/sink/merge.h"
#include "lake/upkeep/inventory.h"

leat_bytes leat__stock_file_id(const leat__stock *file);

/** By partition and file id. */
int leat__stock_compare_groups(const leat__stock *a, const leat__stock *b);

/** By group. Its base files come first, and the logs of a slice in order. */
void leat__stocks_sort(const leat__stock **files, size_t count);

/** As leat__slice_read(), for files of one slice in that order. `ordering` may be NULL, and `arena`
 *  must outlive the merge. */
leat_error *leat__stocks_read(leat_objects *table, const leat__stock *const *files, size_t count,
                              const char *ordering, const leat__schema *stored, leat_arena *arena,
                              leat__merge *merge);

#endif
