/** An in-place radix sort on eight bytes of key, which sit beside each pointer. */
#ifndef LEAT_BASE_RADIX_H
#define LEAT_BASE_RADIX_H

#include <leat/bytes.h>
#include <stdint.h>

typedef struct leat__sort_item {
    uint64_t digits;
    void *entry;
} leat__sort_item;

/** Eight bytes of `key` from `offset` on, padded with zeroes, as a number that sorts as they do. */
uint64_t leat__key_digits(leat_bytes key, size_t offset);

/** Items with equal digits come in no set order. */
void leat__sort_by_digits(leat__sort_item *items, size_t count);

/** Steps through the runs of two or more sorted items with equal digits, which go from `*start` up
 *  to `*end`. That begins at 0. A run's digits may be changed before the next is asked for. */
static inline bool leat__next_tie(const leat__sort_item *items, size_t count, size_t *start,
                                  size_t *end)
{
    for (*start = *end; *start + 1 < count; ++*start) {
        for (*end = *start + 1; *end < count && items[*end].digits == items[*start].digits;)
            ++*end;
        if (*end - *start > 1) return true;
    }
    return false;
}

#endif
