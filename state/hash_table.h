/** Finds a store's entries by key: open addressing with linear probing. A slot is 16 bits of the
 *  hash above a 48-bit address, so a lookup touches no entry but the one it wants. The address's
 *  four lowest bits say how far the slot is from the key's first, so a removal touches none.
 *
 *  The owner finds and inserts with no lock. Readers find under the copy's lock, which the owner
 *  therefore holds to remove an entry or to swap the slots. */
#ifndef LEAT_STATE_HASH_TABLE_H
#define LEAT_STATE_HASH_TABLE_H

#include "state/entry.h"
#include <pthread.h>
#include <stdatomic.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define LEAT__SLOT_BELOW_HASH ((UINT64_C(1) << 48) - 1)
#define LEAT__SLOT_DISTANCE_MASK UINT64_C(15)
#define LEAT__SLOT_ADDRESS_MASK (LEAT__SLOT_BELOW_HASH - LEAT__SLOT_DISTANCE_MASK)

/** `{0}` is an empty table. */
typedef struct leat__hash_table {
    _Atomic uint64_t *slots;
    size_t capacity; /**< 0, or a power of two. */
    size_t count;
    uint64_t seed;
} leat__hash_table;

static inline uint64_t leat__hash_key(const leat__hash_table *table, leat_bytes key)
{
    return XXH3_64bits_withSeed(key.data, key.size, table->seed);
}

static inline leat__entry *leat__slot_entry(uint64_t slot)
{
    return (leat__entry *)(slot & LEAT__SLOT_ADDRESS_MASK); // NOLINT(performance-no-int-to-ptr)
}

/** The entry in slot `at`, which wraps around, or NULL. The table has slots. */
static inline leat__entry *leat__hash_table_at(const leat__hash_table *table, size_t at)
{
    at &= table->capacity - 1;
    return leat__slot_entry(atomic_load_explicit(&table->slots[at], memory_order_relaxed));
}

static inline leat__entry *leat__hash_table_find(const leat__hash_table *table, leat_bytes key,
                                                 uint64_t hash)
{
    if (!table->capacity) return NULL;
    size_t mask = table->capacity - 1;
    for (size_t at = hash & mask;; at = (at + 1) & mask) {
        uint64_t slot = atomic_load_explicit(&table->slots[at], memory_order_acquire);
        if (!slot) return NULL;
        if ((slot ^ hash) > LEAT__SLOT_BELOW_HASH) continue;
        leat__entry *entry = leat__slot_entry(slot);
        leat__prefetch(entry); /* Its key may begin in the next line. */
        if (leat__entry_has_key(entry, key)) return entry;
    }
}

/** Adds an entry whose key is not there. False if memory ran out. */
bool leat__hash_table_insert(leat__hash_table *table, leat__pool *pool, pthread_mutex_t *lock,
                             leat__entry *entry, uint64_t hash);

/** The slot of an entry that is there. */
size_t leat__hash_table_slot_of(const leat__hash_table *table, const leat__entry *entry,
                                uint64_t hash);

/** Empties slot `at`, into which a later entry may move. The caller holds the lock. */
void leat__hash_table_remove_at(leat__hash_table *table, size_t at);

/** Gives back the slots of a table that has become sparse or empty. */
void leat__hash_table_shrink(leat__hash_table *table, leat__pool *pool, pthread_mutex_t *lock);

/** Frees the slots and every entry. */
void leat__hash_table_free(leat__hash_table *table, leat__pool *pool);

#endif
