/* A node's height comes from its key's hash, so it needs neither a generator nor a field. One node
 * in four reaches the next level. */
#include "state/index.h"

#include "state/hash_table.h"
#include "state/sort.h"

static size_t height_of(const leat__index *index, const leat__entry *entry)
{
    uint64_t hash = XXH3_64bits_withSeed(entry->bytes, entry->key_size, index->seed);
    size_t height = 1 + (size_t)__builtin_clzll(hash | 1) / 2;
    return height < LEAT__INDEX_LEVELS ? height : LEAT__INDEX_LEVELS;
}

static size_t node_bytes(size_t height)
{
    return sizeof(leat__index_node) + height * sizeof(leat__index_node *);
}

static bool is_before(const leat__index_node *node, leat_bytes key, uint64_t digits)
{
    if (node->digits != digits) return node->digits < digits;
    return leat_bytes_compare(leat__entry_key(node->entry), key) < 0;
}

/** Sets, for each level, the link to the first node at or after `key`. */
static void find_links(leat__index *index, leat_bytes key,
                       leat__index_node **links[LEAT__INDEX_LEVELS])
{
    uint64_t digits = leat__key_digits(key, 0);
    leat__index_node **next = index->first;
    const leat__index_node *not_before = NULL;
    for (size_t level = LEAT__INDEX_LEVELS; level--;) {
        while (next[level] && next[level] != not_before && is_before(next[level], key, digits))
            next = next[level]->next;
        not_before = next[level];
        links[level] = &next[level];
    }
}

bool leat__index_insert(leat__index *index, leat__pool *pool, leat__entry *entry)
{
    size_t height = height_of(index, entry);
    leat__index_node *node = leat__pool_take(pool, node_bytes(height));
    if (!node) return false;
    node->entry = entry;
    node->digits = leat__key_digits(leat__entry_key(entry), 0);

    leat__index_node **links[LEAT__INDEX_LEVELS];
    find_links(index, leat__entry_key(entry), links);
    size_t level = 0;
    do {
        node->next[level] = *links[level];
        *links[level] = node;
    } while (++level < height);
    entry->indexed = true;
    index->revision++;
    return true;
}

void leat__index_remove(leat__index *index, leat__pool *pool, leat__entry *entry)
{
    leat__index_node **links[LEAT__INDEX_LEVELS];
    find_links(index, leat__entry_key(entry), links);
    leat__index_node *node = *links[0];
    if (!node || node->entry != entry) return;
    size_t height = height_of(index, entry);
    for (size_t level = height; level--;)
        *links[level] = node->next[level];
    leat__pool_give(pool, node, node_bytes(height));
    entry->indexed = false;
    index->revision++;
}

leat__index_node *leat__index_seek(leat__index *index, leat_bytes key)
{
    leat__index_node **links[LEAT__INDEX_LEVELS];
    find_links(index, key, links);
    return *links[0];
}

void leat__index_clear(leat__index *index, leat__pool *pool)
{
    for (leat__index_node *node = index->first[0], *next; node; node = next) {
        next = node->next[0];
        node->entry->indexed = false;
        leat__pool_give(pool, node, node_bytes(height_of(index, node->entry)));
    }
    *index = (leat__index){.seed = index->seed, .revision = index->revision + 1};
}
