/** The last step for every format: from a record's cells to its edit. */
#ifndef LEAT_LAKE_ROWS_EDIT_H
#define LEAT_LAKE_ROWS_EDIT_H

#include "lake/rows/layout.h"

/** A row in its format, and what is to be done with it. */
typedef struct leat__change {
    leat_bytes row;
    leat_lake_action action;
    int64_t source_order; /**< With a `source_ordering`. */
} leat__change;

/** Forgets the last record's cells. */
void leat__edit_begin(leat__layout *layout);

/** Sets the kind and the row; and the key, the partition and the order if the table has them. */
leat_error *leat__edit_finish(leat__layout *layout, const leat__change *change, leat__edit *out);

leat_error *leat__edit_needs_key(void);

#endif
