/** The numbers and strings of Kafka's protocol, in its "flexible" form: counts and lengths are
 *  varints of one more than their value, and every struct ends with a list of tagged fields. */
#ifndef LEAT_RUNTIME_WIRE_FRAME_H
#define LEAT_RUNTIME_WIRE_FRAME_H

#include "base/hints.h"
#include <leat/bytes.h>
#include <stdint.h>

#define LEAT__WIRE_VARINT_BYTES 10

/** Bytes being read. A read past the end sets `bad` and gives 0, so one check at the end does. */
typedef struct leat__frame {
    const uint8_t *at;
    const uint8_t *end;
    bool bad;
} leat__frame;

static inline leat__frame leat__frame_of(leat_bytes bytes)
{
    const uint8_t *start = bytes.data ? bytes.data : (const void *)"";
    return (leat__frame){start, start + bytes.size, false};
}

LEAT__INLINE leat_bytes leat__frame_take(leat__frame *in, uint64_t size)
{
    if (LEAT__UNLIKELY(size > (uint64_t)(in->end - in->at))) {
        in->bad = true;
        in->at = in->end;
        return LEAT_NULL;
    }
    in->at += size;
    return (leat_bytes){in->at - size, (size_t)size};
}

/** A signed, big-endian number of 1 to 8 bytes. */
static inline int64_t leat__frame_number(leat__frame *in, size_t size)
{
    const uint8_t *bytes = leat__frame_take(in, size).data;
    if (!bytes) return 0;
    uint64_t bits = bytes[0] & 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < size; i++)
        bits = bits << 8 | bytes[i];
    return (int64_t)bits;
}

static inline int32_t leat__frame_i16(leat__frame *in)
{
    return (int32_t)leat__frame_number(in, 2);
}

static inline int32_t leat__frame_i32(leat__frame *in)
{
    return (int32_t)leat__frame_number(in, 4);
}

static inline int64_t leat__frame_i64(leat__frame *in)
{
    return leat__frame_number(in, 8);
}

LEAT__INLINE uint64_t leat__frame_varint(leat__frame *in)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && in->at < in->end; shift += 7) {
        uint8_t byte = *in->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return value;
    }
    in->bad = true;
    in->at = in->end;
    return 0;
}

/** The length of an array. A null one is empty. */
static inline size_t leat__frame_count(leat__frame *in)
{
    uint64_t count = leat__frame_varint(in);
    if (count <= (uint64_t)(in->end - in->at) + 1) return count ? (size_t)count - 1 : 0;
    leat__frame_take(in, count);
    return 0;
}

static inline leat_bytes leat__frame_bytes(leat__frame *in)
{
    uint64_t size = leat__frame_varint(in);
    return size ? leat__frame_take(in, size - 1) : LEAT_NULL;
}

/** Steps over a struct's tagged fields, and returns the one called `wanted`, or null. */
static inline leat_bytes leat__frame_tag(leat__frame *in, uint64_t wanted)
{
    leat_bytes found = LEAT_NULL;
    for (uint64_t left = leat__frame_varint(in); left && !in->bad; left--) {
        uint64_t tag = leat__frame_varint(in);
        leat_bytes field = leat__frame_take(in, leat__frame_varint(in));
        if (tag == wanted) found = field;
    }
    return found;
}

static inline void leat__frame_end(leat__frame *in)
{
    leat__frame_tag(in, 0);
}

static inline void leat__wire_store(void *at, int64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)at)[i] = (uint8_t)((uint64_t)value >> 8 * (size - 1 - i));
}

/** Returns where it ends. */
LEAT__INLINE uint8_t *leat__wire_store_varint(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

static inline void leat__wire_number(leat_buf *out, int64_t value, size_t size)
{
    uint8_t bytes[8];
    leat__wire_store(bytes, value, size);
    leat_buf_append(out, (leat_bytes){bytes, size});
}

static inline void leat__wire_count(leat_buf *out, size_t count)
{
    uint8_t bytes[LEAT__WIRE_VARINT_BYTES];
    size_t size = (size_t)(leat__wire_store_varint(bytes, count + 1) - bytes);
    leat_buf_append(out, (leat_bytes){bytes, size});
}

/** Ends a struct that has no tagged fields. */
static inline void leat__wire_end(leat_buf *out)
{
    leat__wire_number(out, 0, 1);
}

static inline void leat__wire_bytes(leat_buf *out, leat_bytes bytes)
{
    if (!bytes.data) {
        leat__wire_number(out, 0, 1);
        return;
    }
    leat__wire_count(out, bytes.size);
    leat_buf_append(out, bytes);
}

static inline void leat__wire_text(leat_buf *out, const char *text)
{
    leat__wire_bytes(out, leat_text(text));
}

/** A string in the older form, which headers and the SASL handshake keep. */
static inline void leat__wire_old_text(leat_buf *out, const char *text)
{
    leat__wire_number(out, (int64_t)strlen(text), 2);
    leat_buf_append(out, leat_text(text));
}

#endif
