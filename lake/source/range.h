/** The files that hold a range's changes, by file group, and how their rows are shown. */
#ifndef LEAT_LAKE_SOURCE_RANGE_H
#define LEAT_LAKE_SOURCE_RANGE_H

#include "lake/upkeep/inventory.h"
#include <leat/lake_reader.h>

/** One file group's share. Its base files come first, and the logs of a slice in order. */
typedef struct leat__range_part {
    const leat__stock *const *files;
    size_t file_count;
    bool has_puts, has_deletes;
} leat__range_part;

/** It borrows from the inventory and the table. `{0}` is none. */
typedef struct leat__range {
    const char *since, *until; /**< Exclusive and inclusive. */
    const char *keys;          /**< Fields, with commas between; or NULL. */
    const char *ordering;
    bool has_late_rows; /**< A logged row may have lost to an earlier one. */
    const leat__range_part *parts;
    size_t part_count;

    /* As of `until`. NULL if there are no parts. */
    leat__schema *own, *stored; /**< Without Hudi's columns, and with them. */
    leat__schema *narrow;       /**< Of the latter, only what decides which row of a key wins. */
    leat_bytes *cells;
    leat_arena arena;
} leat__range;

/** The changes that `commit` made; or with `since`, the rows as of it that last changed after that.
 *  Release it after an error too. */
leat_error *leat__range_open(leat__range *range, const leat_lake_table *table,
                             const leat__inventory *inventory, const leat__kept_commit *commit,
                             const char *since);

void leat__range_release(leat__range *range);

/** A record key, as a lake sink takes it with a null value. */
void leat__range_put_key(const leat__range *range, leat_bytes key, leat_buf *out);

/** A row of `own`, as JSON. False if it is damaged. */
bool leat__range_put_row(const leat__range *range, leat_bytes row, leat_buf *out);

#endif
