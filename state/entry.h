/** A cached key, with every version of its value.
 *
 *      entry ─pending─► write ─► open version ─older─► sealed version    (either may be missing)
 *        └─ key, then the committed value, or a pointer to the version that holds it
 *
 *  Entries are most of a node's memory, so the header is packed into 24 bytes. The key never
 *  changes. The owner alone uses the first word; it writes the rest only under the copy's lock. */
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

/** An inline value's two times have so many bits, which reach the year 2527. A value with any other
 *  time stays in its version. */
#define LEAT__ENTRY_TIME_BITS 44
#define LEAT__WRITTEN_LOW_BITS (64 - LEAT__ENTRY_TIME_BITS)
#define LEAT__WRITTEN_LOW_MASK ((UINT64_C(1) << LEAT__WRITTEN_LOW_BITS) - 1)

/** Of one store in one epoch. */
#define LEAT__MOST_WRITES ((UINT32_C(1) << 29) - 1)

typedef struct leat__entry {
    uint32_t pending : 29;   /**< Unless 0, its newest write's place in its epoch, from 1. */
    uint32_t parity : 1;     /**< Tells whether that is the open epoch or the sealed one. */
    uint32_t referenced : 1; /**< Since the clock hand last passed. */
    uint32_t indexed : 1;

    uint32_t generation; /**< Of the flush that takes its committed value to the disk. */
    uint64_t times;      /**< The timestamp, above the low bits of the write time. */
    uint32_t written_high : 24;
    uint32_t holding : 2;
    uint32_t marks : 4;
    /** Of a dirty entry: the disk lacks its key, so a deletion need not be written. */
    uint32_t never_flushed : 1;
    uint16_t key_size;
    uint8_t inline_size;
    uint8_t inline_capacity;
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

typedef struct leat__write {
    leat__entry *entry;
    leat__version *version;
} leat__write;

/** What an epoch has written to a store, each key once. */
typedef struct leat__writes {
    leat__write *items;
    size_t count;
    size_t capacity;
} leat__writes;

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
    if (entry->holding == LEAT__HOLDS_POINTER) {
        leat__value value = leat__version_value(leat__entry_pointer(entry));
        value.author = 0;
        return value;
    }
    leat__value value = {.timestamp_ms = (int64_t)(entry->times >> LEAT__WRITTEN_LOW_BITS),
                         .written_ms =
                             (int64_t)((uint64_t)entry->written_high << LEAT__WRITTEN_LOW_BITS |
                                       (entry->times & LEAT__WRITTEN_LOW_MASK)),
                         .marks = entry->marks};
    if (entry->holding == LEAT__HOLDS_INLINE)
        value.bytes = (leat_bytes){entry->bytes + entry->key_size, entry->inline_size};
    return value;
}

static inline bool leat__entry_is_known(const leat__entry *entry)
{
    return entry->pending || entry->holding != LEAT__HOLDS_UNKNOWN;
}

static inline bool leat__entry_is_live(const leat__entry *entry)
{
    return entry->holding >= LEAT__HOLDS_INLINE;
}

/** Points an entry at the write in place `at` of an epoch. */
static inline void leat__entry_set_pending(leat__entry *entry, size_t at, bool parity)
{
    entry->pending = (uint32_t)(at + 1) & LEAT__MOST_WRITES;
    entry->parity = parity;
}

/** Most entries that are longer than a line, or lie across two, end in the second. */
static inline void leat__entry_prefetch(const leat__entry *entry)
{
    leat__prefetch(entry);
    leat__prefetch((const char *)entry + 63);
}

/** For an entry that has been fetched: the version that holds its committed value, if any. */
static inline void leat__entry_prefetch_value(const leat__entry *entry)
{
    if (entry->holding != LEAT__HOLDS_POINTER) return;
    leat__prefetch(leat__entry_pointer(entry));
    leat__prefetch((const char *)leat__entry_pointer(entry) + 64);
}

/** Readies the entries that a walk at `at` will come to, and their versions. */
static inline void leat__writes_prefetch(const leat__writes *list, size_t at)
{
    if (at + LEAT__LOOKAHEAD >= list->count) return;
    const leat__write *ahead = &list->items[at + LEAT__LOOKAHEAD];
    leat__entry_prefetch(ahead->entry);
    leat__prefetch(ahead->version);
    leat__prefetch(ahead->version->bytes + 7);
    leat__entry_prefetch_value(list->items[at + LEAT__LOOKAHEAD / 2].entry);
}

/** An entry that holds nothing, with room for a value of about `value_size`. NULL if memory ran
 *  out. */
leat__entry *leat__entry_new(leat__pool *pool, leat_bytes key, size_t value_size);

/** Its pending versions belong to their epochs. */
void leat__entry_free(leat__pool *pool, leat__entry *entry);

/** The memory of the entry and its committed value. */
size_t leat__entry_footprint(const leat__entry *entry);

/** Takes `version` as the committed value. */
void leat__entry_adopt(leat__pool *pool, leat__entry *entry, leat__version *version);

/** False if memory ran out. */
bool leat__entries_reserve(leat__pool *pool, leat__entries *list, size_t needed);
void leat__entries_free(leat__pool *pool, leat__entries *list);

/** The same for writes. Freeing them leaves their entries and versions alone. */
bool leat__writes_reserve(leat__pool *pool, leat__writes *list, size_t needed);
void leat__writes_free(leat__pool *pool, leat__writes *list);

#endif
