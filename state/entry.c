/* An entry's room for its committed value is fixed when it is made, because lists and indexes
 * point at it. A value that outgrows the room stays in the version that brought it, so that a
 * commit never has to allocate. */
#include "state/entry.h"

enum {
    LARGEST_INLINE_VALUE = 192
};

_Static_assert(offsetof(leat__entry, bytes) == 24, "a count under a 16-byte key takes 48 bytes");

static size_t entry_bytes(size_t key_size, size_t inline_capacity)
{
    return offsetof(leat__entry, bytes) + key_size + inline_capacity;
}

leat__entry *leat__entry_new(leat__pool *pool, leat_bytes key, size_t value_size)
{
    if (value_size < sizeof(void *) || value_size > LARGEST_INLINE_VALUE)
        value_size = sizeof(void *);
    size_t size = leat__pool_round(entry_bytes(key.size, value_size));
    leat__entry *entry = leat__pool_take(pool, size);
    if (!entry) return NULL;

    size_t room = size - entry_bytes(key.size, 0);
    *entry = (leat__entry){
        .key_size = (uint16_t)key.size,
        .inline_capacity = (uint8_t)(room < UINT8_MAX ? room : UINT8_MAX),
    };
    leat__copy_small(entry->bytes, key.data, key.size);
    return entry;
}

void leat__entry_free(leat__pool *pool, leat__entry *entry)
{
    if (entry->holding == LEAT__HOLDS_POINTER) leat__version_free(pool, leat__entry_pointer(entry));
    leat__pool_give(pool, entry, entry_bytes(entry->key_size, entry->inline_capacity));
}

size_t leat__entry_footprint(const leat__entry *entry)
{
    size_t bytes = entry_bytes(entry->key_size, entry->inline_capacity);
    if (entry->holding == LEAT__HOLDS_POINTER)
        bytes += leat__version_bytes(leat__entry_pointer(entry)->size);
    return bytes;
}

void leat__entry_adopt(leat__pool *pool, leat__entry *entry, leat__version *version)
{
    char *room = entry->bytes + entry->key_size;
    if (entry->holding == LEAT__HOLDS_POINTER) leat__version_free(pool, leat__entry_pointer(entry));
    uint64_t timestamp = (uint64_t)version->timestamp_ms, written = (uint64_t)version->written_ms;
    entry->times = timestamp << LEAT__WRITTEN_LOW_BITS | (written & LEAT__WRITTEN_LOW_MASK);
    entry->written_high = written >> LEAT__WRITTEN_LOW_BITS & 0xffffff;
    entry->marks = version->marks & (unsigned)LEAT__KNOWN_MARKS;
    bool times_fit = version->deleted || !((timestamp | written) >> LEAT__ENTRY_TIME_BITS);
    if (version->size > entry->inline_capacity || !times_fit) {
        entry->holding = LEAT__HOLDS_POINTER;
        memcpy(room, &version, sizeof(void *));
        return;
    }
    entry->holding = version->deleted ? LEAT__HOLDS_NOTHING : LEAT__HOLDS_INLINE;
    entry->inline_size = (uint8_t)version->size;
    leat__copy_small(room, version->bytes, version->size);
    leat__version_free(pool, version);
}

bool leat__entries_reserve(leat__pool *pool, leat__entries *list, size_t needed)
{
    if (needed <= list->capacity) return true;
    leat__entry **items =
        leat__pool_grow_array(pool, list->items, &list->capacity, needed, sizeof *items);
    if (items) list->items = items;
    return items != NULL;
}

void leat__entries_free(leat__pool *pool, leat__entries *list)
{
    leat__pool_free_array(pool, list->items, &list->capacity, sizeof *list->items);
    *list = (leat__entries){0};
}

bool leat__writes_reserve(leat__pool *pool, leat__writes *list, size_t needed)
{
    if (needed <= list->capacity) return true;
    leat__write *items =
        leat__pool_grow_array(pool, list->items, &list->capacity, needed, sizeof *items);
    if (items) list->items = items;
    return items != NULL;
}

void leat__writes_free(leat__pool *pool, leat__writes *list)
{
    leat__pool_free_array(pool, list->items, &list->capacity, sizeof *list->items);
    *list = (leat__writes){0};
}
