/* An open-addressed table over the values. Numbers and short strings are hashed and compared as two
 * words, with no branch on their size.
 *
 * A chunk's first values tell whether a dictionary will pay. Among n values drawn from d, about
 * n * n / 2d are repeats. So with r repeats, the whole dictionary would be about n / 2r times as
 * large as the values so far, and if that is past the limit, the rest is never hashed. */
#include "lake/parquet/dictionary.h"

#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/short.h"

enum {
    MAX_BYTES = 1 << 20,
    MAX_COUNT = 1 << 16,
    SAMPLE = 1024,
    FIRST_SLOTS = 32,
    FEW_SLOTS = 2048, /* Up to here the table grows fourfold. */
    SHORT_BYTES = 16
};

typedef struct leat__pq_slot {
    uint32_t hash;
    uint32_t number; /**< The index plus one; 0 if the slot is free. */
    uint32_t offset;
} slot;

static bool grow(leat__pq_dictionary *dictionary)
{
    uint32_t count = dictionary->slot_count;
    count = !count ? FIRST_SLOTS : count < FEW_SLOTS ? count * 4 : count * 2;
    slot *slots = calloc(count, sizeof *slots);
    if (!slots) return false;
    for (uint32_t i = 0; i < dictionary->slot_count; i++) {
        if (!dictionary->slots[i].number) continue;
        uint32_t at = dictionary->slots[i].hash & (count - 1);
        while (slots[at].number)
            at = (at + 1) & (count - 1);
        slots[at] = dictionary->slots[i];
    }
    free(dictionary->slots);
    dictionary->slots = slots;
    dictionary->slot_count = count;
    return true;
}

static bool add(leat__pq_dictionary *dictionary, slot *free_slot, uint32_t hash, leat_bytes value)
{
    *free_slot = (slot){hash, ++dictionary->count, (uint32_t)dictionary->values.size};
    char *at = leat__buf_reserve(&dictionary->values, value.size + SHORT_BYTES);
    if (!at) return false;
    memset(leat__copy_short(at, value.data, value.size), 0, SHORT_BYTES); /* For words_at(). */
    dictionary->values.size += value.size;
    if (dictionary->count * 2 > dictionary->slot_count && !grow(dictionary))
        dictionary->values.failed = 1;
    return !dictionary->values.failed;
}

/** Up to SHORT_BYTES, padded with zeros. */
typedef struct words {
    uint64_t low, high;
} words;

LEAT__INLINE words words_at(const char *at, size_t size)
{
    static const char masks[2 * SHORT_BYTES] = "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF"
                                               "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF";
    const char *mask = masks + SHORT_BYTES - size;
    return (words){leat__pq_load64(at) & leat__pq_load64(mask),
                   leat__pq_load64(at + 8) & leat__pq_load64(mask + 8)};
}

LEAT__INLINE uint32_t hash_of(words value)
{
    uint64_t mixed = value.low * 0x9E3779B97F4A7C15 + value.high;
    return (uint32_t)(((mixed ^ mixed >> 32) * 0xD6E8FEB86659FD93) >> 32);
}

/** The value's slot, or the free one where it belongs. `size` is without a string's length. */
LEAT__INLINE slot *find(const leat__pq_dictionary *dictionary, const char *at, size_t size,
                        size_t width, uint32_t *hash)
{
    size_t skip = width ? 0 : 4;
    bool is_short = size <= SHORT_BYTES;
    words value = is_short ? words_at(at + skip, size) : (words){0};
    *hash = is_short ? hash_of(value) + (uint32_t)size : (uint32_t)XXH3_64bits(at + skip, size);
    for (uint32_t probe = *hash;; probe++) {
        slot *place = &dictionary->slots[probe & (dictionary->slot_count - 1)];
        if (!place->number) return place;
        const char *known = dictionary->values.data + place->offset;
        if (place->hash != *hash || leat__pq_plain_size(known, width) != skip + size) continue;
        if (is_short) {
            words other = words_at(known + skip, size);
            if (other.low == value.low && other.high == value.high) return place;
        } else if (leat__same_short(known + skip, at + skip, size)) {
            return place;
        }
    }
}

/** Returns the end of the values, or NULL if the dictionary is full. Inlined for each width. */
LEAT__INLINE const char *index_as(leat__pq_dictionary *dictionary, const char *at, size_t count,
                                  size_t width, uint32_t *indexes)
{
    for (size_t i = 0; i < count; i++) {
        size_t size = leat__pq_plain_size(at, width);
        uint32_t hash;
        slot *place = find(dictionary, at, width ? width : size - 4, width, &hash);
        uint32_t index = place->number - 1;
        if (!place->number) {
            index = dictionary->count;
            if (index && (index == MAX_COUNT || dictionary->values.size + size > MAX_BYTES))
                return NULL;
            if (!add(dictionary, place, hash, (leat_bytes){at, size})) return NULL;
        }
        indexes[i] = index;
        at += size;
    }
    return at;
}

static const char *index_values(leat__pq_dictionary *dictionary, const char *at, size_t count,
                                size_t width, uint32_t *indexes)
{
    switch (width) {
    case 0: return index_as(dictionary, at, count, 0, indexes);
    case 4: return index_as(dictionary, at, count, 4, indexes);
    case 8: return index_as(dictionary, at, count, 8, indexes);
    default: return index_as(dictionary, at, count, width, indexes);
    }
}

static bool promising(const leat__pq_dictionary *dictionary, uint64_t sample)
{
    uint64_t twice_repeats = 2 * (sample - dictionary->count);
    return sample * dictionary->values.size < twice_repeats * MAX_BYTES &&
           sample * dictionary->count < twice_repeats * MAX_COUNT;
}

bool leat__pq_dictionary_index(leat__pq_dictionary *dictionary, const char *plain, size_t count,
                               size_t width, bool forced, uint32_t *indexes)
{
    if (dictionary->closed) return false;
    if (!dictionary->slot_count && !grow(dictionary)) {
        dictionary->values.failed = 1;
        return false;
    }
    uint32_t count_before = dictionary->count;
    size_t size_before = dictionary->values.size;
    size_t sample = count_before || forced ? 0 : count < SAMPLE ? count : SAMPLE;
    const char *rest = index_values(dictionary, plain, sample, width, indexes);
    if (rest && (!sample || promising(dictionary, sample)) &&
        index_values(dictionary, rest, count - sample, width, indexes + sample))
        return true;

    free(dictionary->slots);
    dictionary->values.size = size_before;
    *dictionary =
        (leat__pq_dictionary){.values = dictionary->values, .count = count_before, .closed = true};
    if (!count_before && !dictionary->values.failed) leat_buf_free(&dictionary->values);
    return false;
}

size_t leat__pq_dictionary_memory(const leat__pq_dictionary *dictionary)
{
    return dictionary->values.size + dictionary->slot_count * sizeof(slot);
}

void leat__pq_dictionary_release(leat__pq_dictionary *dictionary)
{
    leat_buf_free(&dictionary->values);
    free(dictionary->slots);
    *dictionary = (leat__pq_dictionary){0};
}
