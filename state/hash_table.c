/* Removal shifts later entries back, so there are no tombstones and probes stay short however much
 * is evicted. A resize fills the new slots first and takes the lock only to swap them in. */
#include "state/hash_table.h"

#include <sys/mman.h>

enum {
    SMALLEST_CAPACITY = 16,
    HUGE_PAGE_BYTES = 2 << 20
};

static uint64_t load_slot(const leat__hash_table *table, size_t at)
{
    return atomic_load_explicit(&table->slots[at], memory_order_relaxed);
}

static uint64_t hash_of(const leat__hash_table *table, uint64_t slot)
{
    return leat__hash_key(table, leat__entry_key(leat__slot_entry(slot)));
}

/** The largest distance that a slot can hold stands for any from there on. */
static uint64_t with_distance(uint64_t slot, size_t distance)
{
    return (slot & ~LEAT__SLOT_DISTANCE_MASK) |
           (distance < LEAT__SLOT_DISTANCE_MASK ? distance : LEAT__SLOT_DISTANCE_MASK);
}

static size_t distance_of(const leat__hash_table *table, uint64_t slot, size_t at)
{
    size_t distance = slot & LEAT__SLOT_DISTANCE_MASK;
    if (distance < LEAT__SLOT_DISTANCE_MASK) return distance;
    return (at - hash_of(table, slot)) & (table->capacity - 1);
}

static void place(leat__hash_table *table, uint64_t slot, uint64_t hash)
{
    size_t mask = table->capacity - 1;
    size_t distance = 0;
    while (load_slot(table, (hash + distance) & mask))
        distance++;
    atomic_store_explicit(&table->slots[(hash + distance) & mask], with_distance(slot, distance),
                          memory_order_release);
}

/** Lookups land anywhere in a large table, so it gets huge pages to spare the TLB. */
static _Atomic uint64_t *new_slots(size_t capacity)
{
    size_t bytes = capacity * sizeof(uint64_t);
    if (bytes < HUGE_PAGE_BYTES) return calloc(1, bytes);
    void *slots = aligned_alloc(HUGE_PAGE_BYTES, bytes);
    if (!slots) return NULL;
#ifdef MADV_HUGEPAGE
    (void)madvise(slots, bytes, MADV_HUGEPAGE);
#endif
    return memset(slots, 0, bytes);
}

static bool resize(leat__hash_table *table, leat__pool *pool, pthread_mutex_t *lock,
                   size_t capacity)
{
    leat__hash_table old = *table;
    leat__hash_table fresh = {.capacity = capacity, .count = old.count, .seed = old.seed};
    if (capacity && !(fresh.slots = new_slots(capacity))) return false;
    for (size_t at = 0; capacity && at < old.capacity; at++) {
        const leat__entry *ahead = leat__hash_table_at(&old, at + 2 * LEAT__LOOKAHEAD);
        if (ahead) leat__entry_prefetch(ahead);
        uint64_t slot = load_slot(&old, at);
        if (slot) place(&fresh, slot, hash_of(&old, slot));
    }
    pthread_mutex_lock(lock);
    *table = fresh;
    pthread_mutex_unlock(lock);
    pool->bytes += capacity * sizeof(uint64_t);
    pool->bytes -= old.capacity * sizeof(uint64_t);
    free((void *)old.slots);
    return true;
}

bool leat__hash_table_insert(leat__hash_table *table, leat__pool *pool, pthread_mutex_t *lock,
                             leat__entry *entry, uint64_t hash)
{
    uint64_t address = (uintptr_t)entry;
    if (address & ~LEAT__SLOT_ADDRESS_MASK) return false;
    if (table->count >= table->capacity / 4 * 3 &&
        !resize(table, pool, lock, table->capacity ? table->capacity * 2 : SMALLEST_CAPACITY))
        return false;
    place(table, (hash & ~LEAT__SLOT_BELOW_HASH) | address, hash);
    table->count++;
    return true;
}

size_t leat__hash_table_slot_of(const leat__hash_table *table, const leat__entry *entry,
                                uint64_t hash)
{
    size_t at = hash;
    while (leat__hash_table_at(table, at) != entry)
        at++;
    return at;
}

void leat__hash_table_remove_at(leat__hash_table *table, size_t at)
{
    size_t mask = table->capacity - 1;
    size_t hole = at & mask;
    for (size_t next = (hole + 1) & mask; load_slot(table, next); next = (next + 1) & mask) {
        uint64_t slot = load_slot(table, next);
        size_t distance = distance_of(table, slot, next), gap = (next - hole) & mask;
        if (distance < gap) continue;
        atomic_store_explicit(&table->slots[hole], with_distance(slot, distance - gap),
                              memory_order_relaxed);
        hole = next;
    }
    atomic_store_explicit(&table->slots[hole], 0, memory_order_relaxed);
    table->count--;
}

void leat__hash_table_shrink(leat__hash_table *table, leat__pool *pool, pthread_mutex_t *lock)
{
    size_t capacity = table->count ? table->capacity : 0;
    while (capacity > SMALLEST_CAPACITY && table->count < capacity / 8)
        capacity /= 2;
    if (capacity != table->capacity) (void)resize(table, pool, lock, capacity);
}

void leat__hash_table_free(leat__hash_table *table, leat__pool *pool)
{
    for (size_t at = 0; at < table->capacity; at++) {
        leat__prefetch(leat__hash_table_at(table, at + 4 * LEAT__LOOKAHEAD));
        leat__entry *entry = leat__hash_table_at(table, at);
        if (entry) leat__entry_free(pool, entry);
    }
    pool->bytes -= table->capacity * sizeof(uint64_t);
    free((void *)table->slots);
    *table = (leat__hash_table){0};
}
