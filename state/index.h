/** Some of a store's entries in key order: a skip list, which only the owner uses. */
#ifndef LEAT_STATE_INDEX_H
#define LEAT_STATE_INDEX_H

#include "state/entry.h"

#define LEAT__INDEX_LEVELS 14

typedef struct leat__index_node {
    leat__entry *entry;
    uint64_t digits; /**< The key's first bytes, which settle most comparisons. */
    struct leat__index_node *next[];
} leat__index_node;

/** `{0}` is an empty index. */
typedef struct leat__index {
    leat__index_node *first[LEAT__INDEX_LEVELS];
    uint64_t seed;
    uint64_t revision; /**< While it stays the same, so does every node. */
} leat__index;

/** Adds an entry that is not indexed. False if memory ran out. */
bool leat__index_insert(leat__index *index, leat__pool *pool, leat__entry *entry);
void leat__index_remove(leat__index *index, leat__pool *pool, leat__entry *entry);

/** The first node at or after `key`, or NULL. */
leat__index_node *leat__index_seek(leat__index *index, leat_bytes key);

/** Frees the nodes, and not their entries. */
void leat__index_clear(leat__index *index, leat__pool *pool);

#endif
