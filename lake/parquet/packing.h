/** Parquet's two ways to pack integers: runs, for levels and dictionary indexes, and deltas.
 *  Decoders give one value a call, so nothing is allocated for the counts that a file claims. They
 *  need slack after their bytes, and a zeroed one has no values. */
#ifndef LEAT_LAKE_PARQUET_PACKING_H
#define LEAT_LAKE_PARQUET_PACKING_H

#include "lake/parquet/format.h"

/** Appends values of `width` bits, 1 to 32, in the hybrid of repeats and packed bits. */
void leat__pq_put_runs(leat_buf *out, const uint32_t *values, size_t count, unsigned width);

/** The same, for one value that comes `count` times. */
void leat__pq_put_repeat(leat_buf *out, uint32_t value, size_t count, unsigned width);

/** Appends one or more values as DELTA_BINARY_PACKED. `narrow`: they wrap at 32 bits, not 64. */
void leat__pq_put_deltas(leat_buf *out, const int64_t *values, size_t count, bool narrow);

typedef struct leat__pq_runs {
    leat__binary wire;
    unsigned width;        /**< At most 32. */
    uint32_t value;        /**< Of a repeat. */
    uint64_t left;         /**< In this run. */
    const uint8_t *packed; /**< NULL in a repeat. */
    uint64_t bit;
} leat__pq_runs;

bool leat__pq_runs_refill(leat__pq_runs *runs);

static inline bool leat__pq_runs_next(leat__pq_runs *runs, uint32_t *out)
{
    if (!runs->left && !leat__pq_runs_refill(runs)) return false;
    runs->left--;
    if (!runs->packed) {
        *out = runs->value;
        return true;
    }
    uint64_t word = leat__pq_load64(runs->packed + runs->bit / 8) >> runs->bit % 8;
    *out = (uint32_t)(word & ((UINT64_C(1) << runs->width) - 1));
    runs->bit += runs->width;
    return true;
}

typedef struct leat__pq_deltas {
    leat__binary wire;
    uint64_t unpacked; /**< Values in the miniblocks to come. */
    uint64_t miniblock_size, miniblock_count;
    leat__binary widths; /**< Of the block's miniblocks to come. */
    uint64_t least;      /**< The block's least delta. */
    uint64_t left;       /**< In this miniblock. */
    const uint8_t *packed;
    uint64_t bit;
    unsigned width;
    uint64_t last;
} leat__pq_deltas;

/** Takes a whole sequence off `wire`. False if it is damaged. */
bool leat__pq_deltas_start(leat__pq_deltas *deltas, leat__binary *wire);
bool leat__pq_deltas_refill(leat__pq_deltas *deltas);

/** Of a sequence of 32 bits, the upper half means nothing. */
static inline bool leat__pq_deltas_next(leat__pq_deltas *deltas, uint64_t *out)
{
    if (!deltas->left && !leat__pq_deltas_refill(deltas)) return false;
    deltas->left--;
    const uint8_t *at = deltas->packed + deltas->bit / 8;
    unsigned shift = deltas->bit % 8, width = deltas->width;
    uint64_t word = leat__pq_load64(at) >> shift;
    if (shift + width > 64) word |= (uint64_t)at[8] << (64 - shift);
    if (width < 64) word &= (UINT64_C(1) << width) - 1;
    deltas->bit += width;
    *out = deltas->last += deltas->least + word;
    return true;
}

#endif
