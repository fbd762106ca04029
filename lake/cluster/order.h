/** The order that clustering puts rows in. It is stored as text, such as "hilbert(a,b)". Empty text
 *  leaves rows as they came. */
#ifndef LEAT_LAKE_CLUSTER_ORDER_H
#define LEAT_LAKE_CLUSTER_ORDER_H

#include "lake/cluster/curve.h"
#include "lake/rows/schema.h"

typedef struct leat__order {
    leat_lake_curve curve;
    size_t count;
    size_t columns[LEAT__MOST_DIMENSIONS]; /**< Indexes in the schema. */
} leat__order;

/** False unless it is "linear", "z-order" or "hilbert". */
bool leat__curve_named(leat_bytes name, leat_lake_curve *curve);

/* Errors are LEAT_ERR_SETTING. */

/** `columns` ends with NULL. */
leat_error *leat__order_spell(const char *const *columns, leat_lake_curve curve, leat_arena *arena,
                              const char **text);

leat_error *leat__order_read(const char *text, const leat__schema *schema, leat__order *out);

/** Appends bytes that sort as the cell does, nulls first, and that begin no other cell's. Only the
 *  first 256 bytes of a string count. */
void leat__cell_put_sortable(leat_buf *out, const leat__column *column, leat_bytes cell);

#endif
