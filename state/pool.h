/** A copy's allocator. It counts every byte, and keeps freed blocks for the next epoch, so that the
 *  record path does not call malloc. Only the copy's owner uses it. */
#ifndef LEAT_STATE_POOL_H
#define LEAT_STATE_POOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#include "base/hints.h"

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#define LEAT__POOL_HIDE(block, size)                                                               \
    ASAN_POISON_MEMORY_REGION((block) + 1, (size) - sizeof *(block))
#define LEAT__POOL_SHOW(block, size) ASAN_UNPOISON_MEMORY_REGION(block, size)
#else
#define LEAT__POOL_HIDE(block, size) ((void)0)
#define LEAT__POOL_SHOW(block, size) ((void)0)
#endif

enum {
    LEAT__POOL_LARGEST_KEPT = 16384,
    LEAT__POOL_CLASSES = 37,
    LEAT__POOL_LOOKAHEAD = 4,
    LEAT__POOL_BLOCK_OVERHEAD = 8 /**< What malloc itself spends on a block, roughly. */
};

typedef struct leat__spare {
    struct leat__spare *next;
    const void *later; /**< Likely to be taken a few turns after this one. Only ever prefetched. */
} leat__spare;

/** `{0}` is an empty pool. */
typedef struct leat__pool {
    size_t bytes; /**< All that it has from malloc, spares included. */
    size_t spare_bytes;
    size_t spare_limit; /**< Beyond this, freed blocks go back to malloc. */
    leat__spare *spares[LEAT__POOL_CLASSES];
    const void *given[LEAT__POOL_LOOKAHEAD]; /**< A ring of the latest spares. */
    size_t given_count;
} leat__pool;

/** The size of the block that holds `size` bytes: steps of 16 up to 128, then four to each
 *  doubling, as in mimalloc and jemalloc. */
static inline size_t leat__pool_round(size_t size)
{
    if (size > LEAT__POOL_LARGEST_KEPT) return size;
    size_t step = size <= 128 ? 16 : (size_t)1 << (61 - __builtin_clzll(size - 1));
    return (size + step - 1) & ~(step - 1);
}

static inline size_t leat__pool_class(size_t rounded)
{
    if (rounded <= 128) return rounded / 16;
    unsigned shift = 61 - (unsigned)__builtin_clzll(rounded - 1);
    return 4 * (shift - 4) + (rounded >> shift);
}

/** `size` is not 0. NULL if memory ran out. */
static inline void *leat__pool_take(leat__pool *pool, size_t size)
{
    size = leat__pool_round(size);
    if (size <= LEAT__POOL_LARGEST_KEPT) {
        leat__spare **spares = &pool->spares[leat__pool_class(size)];
        leat__spare *spare = *spares;
        if (spare) {
            LEAT__POOL_SHOW(spare, size);
            *spares = spare->next;
            leat__prefetch(spare->next);
            leat__prefetch(spare->later);
            leat__prefetch((const char *)spare->later + 32);
            pool->spare_bytes -= size;
            return spare;
        }
    }
    void *block = malloc(size);
    if (block) pool->bytes += size + LEAT__POOL_BLOCK_OVERHEAD;
    return block;
}

/** `size` rounds to the same as when the block was taken. */
static inline void leat__pool_give(leat__pool *pool, void *block, size_t size)
{
    size = leat__pool_round(size);
    if (size > LEAT__POOL_LARGEST_KEPT || pool->spare_bytes + size > pool->spare_limit) {
        pool->bytes -= size + LEAT__POOL_BLOCK_OVERHEAD;
        free(block);
        return;
    }
    leat__spare **spares = &pool->spares[leat__pool_class(size)];
    leat__spare *spare = block;
    const void **given = &pool->given[pool->given_count++ % LEAT__POOL_LOOKAHEAD];
    *spare = (leat__spare){*spares, *given ? *given : spare};
    *given = *spares = spare;
    pool->spare_bytes += size;
    LEAT__POOL_HIDE(spare, size);
}

/** Frees the spares, and keeps none until `spare_limit` is set again. */
void leat__pool_drain(leat__pool *pool);

/** Grows an array of `*capacity` items, which may be NULL, to hold at least `needed`. If memory
 *  runs out it returns NULL and leaves the array as it was. */
void *leat__pool_grow_array(leat__pool *pool, void *items, size_t *capacity, size_t needed,
                            size_t item_size);
void leat__pool_free_array(leat__pool *pool, void *items, size_t *capacity, size_t item_size);

#endif
