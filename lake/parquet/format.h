/** The numbers that Parquet's specification assigns, and its little-endian words. */
#ifndef LEAT_LAKE_PARQUET_FORMAT_H
#define LEAT_LAKE_PARQUET_FORMAT_H

#include "base/binary.h"
#include "base/buf.h"

#define PQ_MAGIC "PAR1"

enum {
    PQ_BOOLEAN,
    PQ_INT32,
    PQ_INT64,
    PQ_INT96,
    PQ_FLOAT,
    PQ_DOUBLE,
    PQ_BYTE_ARRAY,
    PQ_FIXED
};
enum {
    PQ_REQUIRED,
    PQ_OPTIONAL,
    PQ_REPEATED
};
enum {
    PQ_DATA_PAGE,
    PQ_INDEX_PAGE,
    PQ_DICTIONARY_PAGE,
    PQ_DATA_PAGE_V2
};
enum {
    PQ_UNCOMPRESSED,
    PQ_SNAPPY,
    PQ_GZIP,
    PQ_ZSTD = 6
};

enum {
    PQ_PLAIN = 0,
    PQ_PLAIN_DICTIONARY = 2,
    PQ_RLE = 3,
    PQ_DELTA_BINARY_PACKED = 5,
    PQ_DELTA_LENGTH_BYTE_ARRAY = 6,
    PQ_DELTA_BYTE_ARRAY = 7,
    PQ_RLE_DICTIONARY = 8,
    PQ_BYTE_STREAM_SPLIT = 9,
    PQ_ENCODINGS
};

enum {
    /* Our own limit. A few bytes of runs can describe a row of any size. */
    PQ_MAX_ROW_BYTES = 128 << 20,
    /* Decoders load whole words, so this much must be readable after whatever they are given. */
    PQ_SLACK_BYTES = 32
};

static inline uint32_t leat__pq_load32(const void *at)
{
    uint32_t word;
    memcpy(&word, at, sizeof word);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    word = __builtin_bswap32(word);
#endif
    return word;
}

static inline uint64_t leat__pq_load64(const void *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    return word;
}

static inline void leat__pq_store32(void *at, uint32_t word)
{
    word = leat__pq_load32(&word);
    memcpy(at, &word, sizeof word);
}

static inline void leat__pq_store64(void *at, uint64_t word)
{
    word = leat__pq_load64(&word);
    memcpy(at, &word, sizeof word);
}

/** The bits that it takes to write `value`. */
static inline unsigned leat__pq_bits(uint64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

/** The size of the plain value at `at`, which is trusted. `width` 0: it starts with its length. */
static inline size_t leat__pq_plain_size(const char *at, size_t width)
{
    return width ? width : 4 + (size_t)leat__pq_load32(at);
}

static inline void leat__pq_put_varint(leat_buf *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        leat__buf_put(out, (char)(value | 0x80));
    leat__buf_put(out, (char)value);
}

static inline void leat__pq_put_zigzag(leat_buf *out, int64_t value)
{
    char *at = leat__buf_reserve(out, LEAT__BINARY_VARINT_BYTES);
    if (at) out->size += (size_t)(leat__binary_put_long(at, value) - at);
}

/** Makes the slack after the contents readable. False if memory ran out. */
static inline bool leat__pq_pad(leat_buf *buf)
{
    char *end = leat__buf_reserve(buf, PQ_SLACK_BYTES);
    if (end) memset(end, 0, PQ_SLACK_BYTES);
    return end != NULL;
}

#endif
