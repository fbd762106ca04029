/** A curve's coordinates for one column: where a value stands among a sample of the column. So
 * every column gets an even share of the curve, whatever its type and however skewed it is. */
#ifndef LEAT_LAKE_CLUSTER_RANKS_H
#define LEAT_LAKE_CLUSTER_RANKS_H

#include "base/arena.h"
#include <leat/error.h>

/** `{0}` is empty. Values are sortable bytes. */
typedef struct leat__ranks {
    leat_buf values; /**< Of leat_bytes. */
    leat_arena arena;
} leat__ranks;

void leat__ranks_add(leat__ranks *ranks, leat_bytes value);

/** Ends the sample. */
leat_error *leat__ranks_sort(leat__ranks *ranks);

uint16_t leat__rank_of(const leat__ranks *ranks, leat_bytes value);

void leat__ranks_release(leat__ranks *ranks);

#endif
