/** Putting many entries in key order, with few visits to the entries themselves. */
#ifndef LEAT_STATE_SORT_H
#define LEAT_STATE_SORT_H

#include "state/entry.h"

typedef struct leat__sort_item {
    uint64_t digits; /**< Scratch space for the sort. */
    leat__entry *entry;
} leat__sort_item;

/** Eight bytes of `key` from `offset` on, padded with zeroes, as a number that sorts as they do. */
uint64_t leat__key_digits(leat_bytes key, size_t offset);

/** Sorts in place. Reads nothing of the entries but their keys. */
void leat__sort_entries(leat__sort_item *items, size_t count);

#endif
