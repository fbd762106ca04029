/** A cached key, with every version of its value.
 *
 *      entry ─pending─► open version ─older─► sealed version      (either may be missing)
 *        └─ key, then the committed value, or a pointer to the version that holds it
 *
 *  A 16-byte key with an 8-byte value fills one cache line. The key never changes. The owner alone
 *  uses `pending`, `referenced` and `indexed`; it writes the rest only under the copy's lock. */
#ifndef LEAT_STATE_ENTRY_H
#define LEAT_STATE_ENTRY_H

#include "state/pool.h"
#include <leat/store.h>

/** What a stored value is, beyond its bytes. These numbers are in the formats. */
enum {
    LEAT__MARK_MASK = 1, /**< The key is absent, whatever the archive says. It has no bytes. */
    /* Its last eight bytes are the time at which it expires, by this clock. */
    LEAT__MARK_STREAM_DEADLINE = 2,
    LEAT__MARK_WALL_DEADLINE = 4,
    /** Its version, which is not 0, is in the two bytes at its end or before its deadline. */
    LEAT__MARK_VERSION = 8,
    LEAT__KNOWN_MARKS = 15,
    LEAT__DEADLINE_MARKS = LEAT__MARK_STREAM_DEADLINE | LEAT__MARK_WALL_DEADLINE,

    LEAT__DEADLINE_BYTES = 8,
    LEAT__VERSION_BYTES = 2,
    LEAT__MAX_STORED_BYTES = LEAT_MAX_VALUE_BYTES + LEAT__VERSION_BYTES + LEAT__DEADLINE_BYTES
};

/** Who made a change. */
typedef enum leat__author {
    LEAT__BY_USER,
    LEAT__BY_POLICY,
    LEAT__BY_UPKEEP /**< No read can tell that it happened. */
} leat__author;

/** The write time of a change until its epoch is sealed. */
#define LEAT__NOT_YET_MS INT64_MAX

typedef struct leat__version {
    struct leat__version *older;
    int64_t timestamp_ms;
    int64_t written_ms;
    uint32_t size;
    bool deleted;
    bool parity; /**< Tells the open epoch from the sealed one. */
    uint8_t marks;
    uint8_t author;
    char bytes[];
} leat__version;

/** What an entry knows of its committed value. */
typedef enum leat__holding {
    LEAT__HOLDS_NOTHING, /**< The key is absent. */
    LEAT__HOLDS_UNKNOWN, /**< It was written without being read: ask the disk. */
    LEAT__HOLDS_INLINE,
    LEAT__HOLDS_POINTER
} leat__holding;

typedef struct leat__entry {
    leat__version *pending;
    int64_t timestamp_ms;
    int64_t written_ms;
    uint32_t hash;       /**< The low half. */
    uint32_t generation; /**< Of the flush that takes its committed value to the disk. */
    uint16_t key_size;
    uint8_t holding;
    uint8_t inline_size;
    uint8_t inline_capacity;
    bool referenced; /**< Since the clock hand last passed. */
    bool indexed;
    uint8_t marks : 7;
    /** Of a dirty entry: the disk lacks its key, so a deletion need not be written. */
    bool never_flushed : 1;
    char bytes[];
} leat__entry;

/** A value with its times. Null `bytes`: the key is absent. */
typedef struct leat__value {
    leat_bytes bytes;
    int64_t timestamp_ms;
    int64_t written_ms;
    uint8_t marks;
    uint8_t author; /**< Of a change that is pending or in the changelog. */
} leat__value;

/** How many bytes follow the user's. */
static inline size_t leat__marked_bytes(uint64_t marks)
{
    return (marks & LEAT__DEADLINE_MARKS ? (size_t)LEAT__DEADLINE_BYTES : 0) +
           (marks & LEAT__MARK_VERSION ? (size_t)LEAT__VERSION_BYTES : 0);
}

static inline bool leat__marks_fit(uint64_t marks, size_t size)
{
    if (!marks) return size <= LEAT_MAX_VALUE_BYTES;
    if (marks & LEAT__MARK_MASK) return marks == LEAT__MARK_MASK && !size;
    size_t marked = leat__marked_bytes(marks);
    return marks <= LEAT__KNOWN_MARKS && (marks & LEAT__DEADLINE_MARKS) != LEAT__DEADLINE_MARKS &&
           size >= marked && size - marked <= LEAT_MAX_VALUE_BYTES;
}

/** The bytes that the user wrote; null for a mask. */
static inline leat_bytes leat__value_content(const leat__value *value)
{
    if (!value->marks) return value->bytes;
    if (value->marks & LEAT__MARK_MASK) return LEAT_NULL;
    return (leat_bytes){value->bytes.data, value->bytes.size - leat__marked_bytes(value->marks)};
}

/** The leat_value_version that it was written with. */
static inline uint32_t leat__value_version(const leat__value *value)
{
    if (!(value->marks & LEAT__MARK_VERSION) || !value->bytes.data) return 0;
    const unsigned char *end = (const unsigned char *)value->bytes.data + value->bytes.size -
                               leat__marked_bytes(value->marks);
    return end[0] | (uint32_t)end[1] << 8;
}

typedef struct leat__entries {
    leat__entry **items;
    size_t count;
    size_t capacity;
} leat__entries;

/** How many entries ahead a walk asks the processor to fetch. */
#define LEAT__LOOKAHEAD 16

/** memcpy, without a call for the sizes that most keys and values have. */
static inline void leat__copy_small(char *to, const void *from, size_t size)
{
    if (size >= 8 && size <= 16) {
        memcpy(to, from, 8);
        memcpy(to + size - 8, (const char *)from + size - 8, 8);
    } else if (size) {
        memcpy(to, from, size);
    }
}

static inline leat_bytes leat__entry_key(const leat__entry *entry)
{
    return (leat_bytes){entry->bytes, entry->key_size};
}

static inline bool leat__entry_has_key(const leat__entry *entry, leat_bytes key)
{
    if (entry->key_size != key.size) return false;
    const char *ours = entry->bytes;
    const char *theirs = key.data;
    if (key.size >= 8 && key.size <= 16)
        return !memcmp(ours, theirs, 8) && !memcmp(ours + key.size - 8, theirs + key.size - 8, 8);
    if (key.size >= 4 && key.size < 8)
        return !memcmp(ours, theirs, 4) && !memcmp(ours + key.size - 4, theirs + key.size - 4, 4);
    return !memcmp(ours, theirs, key.size);
}

static inline size_t leat__version_bytes(size_t value_size)
{
    return offsetof(leat__version, bytes) + value_size;
}

static inline leat__value leat__version_value(const leat__version *version)
{
    leat_bytes bytes = {version->deleted ? NULL : version->bytes, version->size};
    return (leat__value){bytes, version->timestamp_ms, version->written_ms, version->marks,
                         version->author};
}

/** NULL if memory ran out. */
static inline leat__version *leat__version_new(leat__pool *pool, const leat__value *value)
{
    size_t size = value->bytes.data ? value->bytes.size : 0;
    leat__version *version = leat__pool_take(pool, leat__version_bytes(size));
    if (!version) return NULL;
    version->older = NULL;
    version->timestamp_ms = value->timestamp_ms;
    version->written_ms = value->written_ms;
    version->size = (uint32_t)size;
    version->deleted = !value->bytes.data;
    version->marks = value->marks;
    version->author = value->author;
    leat__copy_small(version->bytes, value->bytes.data, size);
    return version;
}

static inline void leat__version_free(leat__pool *pool, leat__version *version)
{
    leat__pool_give(pool, version, leat__version_bytes(version->size));
}

/** The version that holds a committed value which did not fit inline. */
static inline leat__version *leat__entry_pointer(const leat__entry *entry)
{
    leat__version *version;
    memcpy(&version, entry->bytes + entry->key_size, sizeof(void *));
    return version;
}

/** An unknown value reads as absent. */
static inline leat__value leat__entry_committed(const leat__entry *entry)
{
    leat__value value = {LEAT_NULL, entry->timestamp_ms, entry->written_ms, entry->marks, 0};
    if (entry->holding == LEAT__HOLDS_INLINE)
        value.bytes = (leat_bytes){entry->bytes + entry->key_size, entry->inline_size};
    else if (entry->holding == LEAT__HOLDS_POINTER)
        value.bytes = leat__version_value(leat__entry_pointer(entry)).bytes;
    return value;
}

/** The value that the owner sees. */
static inline leat__value leat__entry_current(const leat__entry *entry)
{
    return entry->pending ? leat__version_value(entry->pending) : leat__entry_committed(entry);
}

static inline bool leat__entry_is_known(const leat__entry *entry)
{
    return entry->pending || entry->holding != LEAT__HOLDS_UNKNOWN;
}

static inline bool leat__entry_is_live(const leat__entry *entry)
{
    return entry->holding >= LEAT__HOLDS_INLINE;
}

/** Readies the entries that a walk at `at` will come to, and their versions. */
static inline void leat__entries_prefetch(const leat__entries *list, size_t at)
{
    if (at + 2 * LEAT__LOOKAHEAD >= list->count) return;
    const leat__entry *far = list->items[at + 2 * LEAT__LOOKAHEAD];
    leat__prefetch(far);
    leat__prefetch(far->bytes + 23);
    const leat__version *near = list->items[at + LEAT__LOOKAHEAD]->pending;
    leat__prefetch(near);
    leat__prefetch(near->bytes + 7);
}

/** An entry that holds nothing, with room for a value of about `value_size`. NULL if memory ran
 *  out. */
leat__entry *leat__entry_new(leat__pool *pool, leat_bytes key, uint64_t hash, size_t value_size);
void leat__entry_free(leat__pool *pool, leat__entry *entry);

/** The memory of the entry and its committed value. */
size_t leat__entry_footprint(const leat__entry *entry);

/** Takes `version` as the committed value. */
void leat__entry_adopt(leat__pool *pool, leat__entry *entry, leat__version *version);

/** False if memory ran out. */
bool leat__entries_reserve(leat__pool *pool, leat__entries *list, size_t needed);
void leat__entries_free(leat__pool *pool, leat__entries *list);

#endif
