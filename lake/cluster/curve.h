/** Space-filling curves: points that are close on one are close in every dimension. */
#ifndef LEAT_LAKE_CLUSTER_CURVE_H
#define LEAT_LAKE_CLUSTER_CURVE_H

#include <leat/lake.h>

#define LEAT__MOST_DIMENSIONS 8
#define LEAT__COORDINATE_BITS 16

/** Writes a point's distance along the curve, as a big-endian number of 2 bytes a dimension.
 *  `point` is used up. */
void leat__curve_distance(leat_lake_curve curve, uint16_t *point, size_t dimensions, uint8_t *out);

#endif
