/* Z-order takes a bit from each coordinate in turn. Hilbert's curve does the same after each
 * level's cube has been turned and mirrored to start where the one before it ended, so it never
 * jumps. The method is John Skilling's, in "Programming the Hilbert curve" (2004). */
#include "lake/cluster/curve.h"

#define TOP_BIT (1U << (LEAT__COORDINATE_BITS - 1))

static void orient_cubes(uint16_t *point, size_t dimensions)
{
    for (unsigned bit = TOP_BIT; bit > 1; bit >>= 1) {
        for (size_t i = 0; i < dimensions; i++) {
            unsigned finer = bit - 1;
            unsigned swapped = point[i] & bit ? 0 : (point[0] ^ point[i]) & finer;
            point[0] ^= (uint16_t)(point[i] & bit ? finer : swapped);
            point[i] ^= (uint16_t)swapped;
        }
    }
}

/* Makes each of the interleaved bits the parity of those up to it. */
static void undo_gray_code(uint16_t *point, size_t dimensions)
{
    for (size_t i = 1; i < dimensions; i++)
        point[i] ^= point[i - 1];
    unsigned coarser = point[dimensions - 1] >> 1U;
    for (unsigned shift = 1; shift < LEAT__COORDINATE_BITS; shift *= 2)
        coarser ^= coarser >> shift;
    for (size_t i = 0; i < dimensions; i++)
        point[i] ^= (uint16_t)coarser;
}

void leat__curve_distance(leat_lake_curve curve, uint16_t *point, size_t dimensions, uint8_t *out)
{
    if (curve == LEAT_LAKE_HILBERT) {
        orient_cubes(point, dimensions);
        undo_gray_code(point, dimensions);
    }
    unsigned byte = 0, count = 0;
    for (unsigned bit = TOP_BIT; bit; bit >>= 1) {
        for (size_t i = 0; i < dimensions; i++) {
            byte = byte << 1 | !!(point[i] & bit);
            if (++count % 8 == 0) *out++ = (uint8_t)byte;
        }
    }
}
