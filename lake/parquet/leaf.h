/** One column of scalars in the row group that is being written: its entries are staged as they
 *  come, and encoded a page at a time. */
#ifndef LEAT_LAKE_PARQUET_LEAF_H
#define LEAT_LAKE_PARQUET_LEAF_H

#include "lake/parquet/bounds.h"
#include "lake/parquet/codec.h"
#include "lake/parquet/dictionary.h"

/** What the leaves of a writer share. */
typedef struct leat__pq_scratch {
    leat__pq_codecs codecs;
    leat_buf numbers, page, compressed;
} leat__pq_scratch;

typedef struct leat__pq_leaf {
    /* Staged. A level is a byte, and is left out where its maximum is 0. */
    leat_buf values; /**< Plain, except that a boolean is a byte. */
    leat_buf definitions, repetitions;
    size_t value_count;
    uint8_t max_definition, max_repetition;

    const leat__column *column;
    size_t width; /**< Of a staged value; 0 if it starts with its length. */
    int type, codec;
    bool patchable, filtered;
    /* Nothing is staged for these. */
    const char *constant; /**< The value of every row; or NULL. */
    bool echoes;          /**< Its chunks are copies of those of the leaf before it. */

    /* Sealed. */
    leat_buf pages, hashes;
    leat__pq_dictionary dictionary;
    leat__pq_bounds bounds;
    leat__pq_chunk chunk;
} leat__pq_leaf;

static inline size_t leat__pq_leaf_staged(const leat__pq_leaf *leaf)
{
    return leaf->values.size + leaf->definitions.size + leaf->repetitions.size;
}

/** Turns what is staged into a page. Call it between rows. */
leat_error *leat__pq_leaf_seal(leat__pq_leaf *leaf, leat__pq_scratch *scratch);

/** Gives a leaf with a `constant` all the pages of its row group. */
leat_error *leat__pq_leaf_fill(leat__pq_leaf *leaf, leat__pq_scratch *scratch, uint64_t rows);

/** Appends the whole chunk, and describes it but for its offset and its filter. Without
 *  compression, the dictionary's values end where its page does. */
leat_error *leat__pq_leaf_finish(leat__pq_leaf *leaf, leat__pq_scratch *scratch, leat_arena *arena,
                                 leat_buf *out, leat__pq_chunk *chunk);

/** Frees its memory, and leaves it ready for another row group. */
void leat__pq_leaf_reset(leat__pq_leaf *leaf);

void leat__pq_scratch_release(leat__pq_scratch *scratch);

#endif
