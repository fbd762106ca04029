/** A bundle's rows in their new order. Sorting spills to disk, so memory holds a buffer, a row
 * group of one file, and 32 KB for each buffer that was spilled. */
#ifndef LEAT_LAKE_CLUSTER_SORTED_H
#define LEAT_LAKE_CLUSTER_SORTED_H

#include "lake/cluster/order.h"
#include "lake/cluster/plan.h"
#include <stdatomic.h>

typedef struct leat__sorting {
    leat_objects *table;
    const leat__schema *stored; /**< With Hudi's columns. */
    leat__order order;
    const char *spill_folder;
    size_t buffer_bytes;
    const atomic_bool *stop;
} leat__sorting;

typedef leat_error *leat__row_visitor(leat_bytes row, void *user);

/** Rows that the order does not tell apart stay as they came. */
leat_error *leat__visit_sorted(const leat__sorting *sorting, const leat__bundle *bundle,
                               leat__row_visitor *visit, void *user);

#endif
