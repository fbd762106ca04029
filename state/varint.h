/** Protobuf's variable-length integers, for Kafka's formats and those too hot for protobuf-c. */
#ifndef LEAT_STATE_VARINT_H
#define LEAT_STATE_VARINT_H

#include <leat/bytes.h>
#include <stdint.h>

#define LEAT__VARINT_MAX_BYTES 10

static inline char *leat__varint_put(char *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *out++ = (char)(number | 0x80);
    *out++ = (char)number;
    return out;
}

/** Writes `number - base` in zigzag form. It wraps, so any two times have a difference. */
static inline char *leat__varint_put_delta(char *out, int64_t number, int64_t base)
{
    uint64_t delta = (uint64_t)number - (uint64_t)base;
    return leat__varint_put(out, (delta << 1) ^ (0 - (delta >> 63)));
}

/** Writes the size, then the bytes. */
static inline char *leat__varint_put_bytes(char *out, leat_bytes bytes)
{
    out = leat__varint_put(out, bytes.size);
    if (bytes.size) memcpy(out, bytes.data, bytes.size);
    return out + bytes.size;
}

/** Once a read has run off the end, `failed` is set and every read gives zero or nothing. */
typedef struct leat__unpacker {
    const uint8_t *next;
    size_t left;
    bool failed;
} leat__unpacker;

static inline uint64_t leat__varint_get(leat__unpacker *in)
{
    uint64_t number = 0;
    for (unsigned shift = 0; in->left && shift < 64; shift += 7) {
        uint8_t byte = *in->next++;
        in->left--;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return number;
    }
    in->left = 0;
    in->failed = true;
    return 0;
}

static inline int64_t leat__varint_get_delta(leat__unpacker *in, int64_t base)
{
    uint64_t zigzag = leat__varint_get(in);
    return (int64_t)((uint64_t)base + ((zigzag >> 1) ^ (0 - (zigzag & 1))));
}

static inline leat_bytes leat__varint_get_bytes(leat__unpacker *in)
{
    uint64_t size = leat__varint_get(in);
    if (in->failed || size > in->left) {
        in->left = 0;
        in->failed = true;
        return LEAT_LITERAL("");
    }
    leat_bytes bytes = {in->next, size};
    in->next += size;
    in->left -= size;
    return bytes;
}

#endif
