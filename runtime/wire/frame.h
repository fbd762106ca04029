/** The numbers and strings of Kafka's protocol, in its "flexible" form: counts and lengths are
 *  varints of one more than their value, and every struct ends with a list of tagged fields. */
#ifndef LEAT_RUNTIME_WIRE_FRAME_H
#define LEAT_RUNTIME_WIRE_FRAME_H

#include "base/hints.h"
#include "state/varint.h"

static inline leat__unpacker leat__frame_of(leat_bytes bytes)
{
    return (leat__unpacker){bytes.data ? bytes.data : (const void *)"", bytes.size, false};
}

/** Null if there are fewer. */
LEAT__INLINE leat_bytes leat__frame_take(leat__unpacker *in, uint64_t size)
{
    if (LEAT__UNLIKELY(size > in->left)) {
        in->failed = true;
        in->left = 0;
        return LEAT_NULL;
    }
    in->next += size;
    in->left -= size;
    return (leat_bytes){in->next - size, (size_t)size};
}

/** A signed, big-endian number of 1 to 8 bytes. */
static inline int64_t leat__frame_number(leat__unpacker *in, size_t size)
{
    const uint8_t *bytes = in->next;
    if (leat__frame_take(in, size).size != size) return 0;
    uint64_t bits = bytes[0] & 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < size; i++)
        bits = bits << 8 | bytes[i];
    return (int64_t)bits;
}

static inline int32_t leat__frame_i16(leat__unpacker *in)
{
    return (int32_t)leat__frame_number(in, 2);
}

static inline int32_t leat__frame_i32(leat__unpacker *in)
{
    return (int32_t)leat__frame_number(in, 4);
}

static inline int64_t leat__frame_i64(leat__unpacker *in)
{
    return leat__frame_number(in, 8);
}

/** The length of an array. A null one is empty. */
static inline size_t leat__frame_count(leat__unpacker *in)
{
    uint64_t count = leat__varint_get(in);
    if (count <= in->left + 1) return count ? (size_t)count - 1 : 0;
    leat__frame_take(in, count);
    return 0;
}

static inline leat_bytes leat__frame_bytes(leat__unpacker *in)
{
    uint64_t size = leat__varint_get(in);
    return size ? leat__frame_take(in, size - 1) : LEAT_NULL;
}

/** Steps over a struct's tagged fields, and returns the one called `wanted`, or null. */
static inline leat_bytes leat__frame_tag(leat__unpacker *in, uint64_t wanted)
{
    leat_bytes found = LEAT_NULL;
    for (uint64_t left = leat__varint_get(in); left && !in->failed; left--) {
        uint64_t tag = leat__varint_get(in);
        leat_bytes field = leat__frame_take(in, leat__varint_get(in));
        if (tag == wanted) found = field;
    }
    return found;
}

static inline void leat__frame_end(leat__unpacker *in)
{
    leat__frame_tag(in, 0);
}

static inline void leat__wire_store(void *at, int64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)at)[i] = (uint8_t)((uint64_t)value >> 8 * (size - 1 - i));
}

static inline void leat__wire_number(leat_buf *out, int64_t value, size_t size)
{
    uint8_t bytes[8];
    leat__wire_store(bytes, value, size);
    leat_buf_append(out, (leat_bytes){bytes, size});
}

static inline void leat__wire_count(leat_buf *out, size_t count)
{
    char bytes[LEAT__VARINT_MAX_BYTES];
    size_t size = (size_t)(leat__varint_put(bytes, count + 1) - bytes);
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
