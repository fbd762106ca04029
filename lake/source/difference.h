/** The changes in one part of a range, always in the same order, and in fixed memory. */
#ifndef LEAT_LAKE_SOURCE_DIFFERENCE_H
#define LEAT_LAKE_SOURCE_DIFFERENCE_H

#include "lake/sink/merge.h"
#include "lake/source/range.h"

typedef struct leat__row_change {
    leat_bytes key;
    leat_bytes row; /**< Null for a delete. */
    leat_bytes instant;
} leat__row_change;

/** A file group as of one commit, and where the walk through it is. */
typedef struct leat__difference_side {
    leat__merge merge;
    leat__outcome at;
    bool has_row, stays;
} leat__difference_side;

/** `{0}` is none. */
typedef struct leat__difference {
    const leat__range *range;
    const leat__range_part *part;
    leat_objects *table;
    leat__difference_side now, before;
    bool compares;
    leat_arena arena;
} leat__difference;

/** Release it after an error too. */
leat_error *leat__difference_open(leat__difference *self, leat_objects *table,
                                  const leat__range *range, const leat__range_part *part);

/** The next change, until the next call. False at the end, and after an error. */
bool leat__difference_next(leat__difference *self, leat__row_change *change, leat_error **error);

void leat__difference_release(leat__difference *self);

#endif
