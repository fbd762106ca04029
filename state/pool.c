/* Blocks come from malloc one by one, not from slabs: one hot entry then pins no neighbours, and
 * what one copy evicts can serve another copy, or another size. */
#include "state/pool.h"

void leat__pool_drain(leat__pool *pool)
{
    for (size_t size = 16; pool->spare_bytes; size = leat__pool_round(size + 1)) {
        leat__spare **spares = &pool->spares[leat__pool_class(size)];
        while (*spares) {
            leat__spare *spare = *spares;
            *spares = spare->next;
            pool->spare_bytes -= size;
            pool->bytes -= size + LEAT__POOL_BLOCK_OVERHEAD;
            free(spare);
        }
    }
    pool->spare_limit = 0;
}

void *leat__pool_grow_array(leat__pool *pool, void *items, size_t *capacity, size_t needed,
                            size_t item_size)
{
    size_t grown = needed + needed / 2 + 8;
    void *moved = realloc(items, grown * item_size);
    if (!moved) return NULL;
    pool->bytes += (grown - *capacity) * item_size;
    *capacity = grown;
    return moved;
}

void leat__pool_free_array(leat__pool *pool, void *items, size_t *capacity, size_t item_size)
{
    pool->bytes -= *capacity * item_size;
    *capacity = 0;
    free(items);
}
