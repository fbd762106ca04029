/** The numbers that protobuf and Avro share: varints, zigzag, and little-endian words. */
#ifndef LEAT_BASE_BINARY_H
#define LEAT_BASE_BINARY_H

#include <leat/bytes.h>
#include <stdint.h>

#define LEAT__BINARY_VARINT_BYTES 10

/** What is left to read. */
typedef struct leat__binary {
    const uint8_t *at, *end;
} leat__binary;

static inline leat__binary leat__binary_of(leat_bytes bytes)
{
    const uint8_t *start = bytes.data ? bytes.data : "";
    return (leat__binary){start, start + bytes.size};
}

static inline size_t leat__binary_left(const leat__binary *wire)
{
    return (size_t)(wire->end - wire->at);
}

/** False, with nothing read, if it is cut short or has over 64 bits. */
static inline bool leat__binary_varint(leat__binary *wire, uint64_t *out)
{
    const uint8_t *at = wire->at;
    uint64_t value = 0;
    for (unsigned shift = 0; at < wire->end; shift += 7) {
        uint64_t byte = *at++;
        if (shift == 63 && byte > 1) break;
        value |= (byte & 0x7F) << shift;
        if (byte >= 0x80) continue;
        wire->at = at;
        *out = value;
        return true;
    }
    return false;
}

static inline bool leat__binary_take(leat__binary *wire, uint64_t size, leat_bytes *out)
{
    if (size > leat__binary_left(wire)) return false;
    *out = (leat_bytes){wire->at, (size_t)size};
    wire->at += size;
    return true;
}

/** `size` is 4 or 8. */
static inline bool leat__binary_word(leat__binary *wire, size_t size, uint64_t *out)
{
    uint64_t word = 0;
    if (size > leat__binary_left(wire)) return false;
    memcpy(&word, wire->at, size);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    wire->at += size;
    *out = word;
    return true;
}

static inline int64_t leat__binary_unzigzag(uint64_t bits)
{
    return (int64_t)(bits >> 1 ^ -(bits & 1));
}

/** Writes a zigzag varint, and returns its end. */
static inline char *leat__binary_put_long(char *at, int64_t value)
{
    uint64_t bits = (uint64_t)value << 1 ^ -(uint64_t)(value < 0);
    for (; bits >= 0x80; bits >>= 7)
        *at++ = (char)(bits | 0x80);
    *at++ = (char)bits;
    return at;
}

#endif
