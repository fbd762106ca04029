/** The least and the greatest value of a chunk that is being written. */
#ifndef LEAT_LAKE_PARQUET_BOUNDS_H
#define LEAT_LAKE_PARQUET_BOUNDS_H

#include "lake/parquet/footer.h"
#include "lake/rows/schema.h"

/** Longer values are cut. */
enum {
    PQ_BOUND_BYTES = 64
};

typedef struct leat__pq_bound {
    uint8_t size;
    uint8_t bytes[PQ_BOUND_BYTES + 1]; /**< The one more tells that it was cut, and where. */
} leat__pq_bound;

/** Start with `{0}`. */
typedef struct leat__pq_bounds {
    bool any, nan;
    leat__pq_bound min, max;
} leat__pq_bounds;

/** The order of two plain values, which have no length in front. */
bool leat__pq_less(leat__column_kind kind, leat_bytes a, leat_bytes b);

/** A plain float or double. */
double leat__pq_real(leat_bytes plain);

/** Takes in plain values. A boolean is a byte. */
void leat__pq_bounds_add(leat__pq_bounds *bounds, leat__column_kind kind, size_t width,
                         leat_bytes plain);

/** Sets the bounds in `out`, if there are any to give. */
void leat__pq_bounds_finish(leat__pq_bounds *bounds, leat__column_kind kind, leat_arena *arena,
                            leat__pq_statistics *out);

#endif
