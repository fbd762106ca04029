/** Avro's longs and strings, which envelopes, entries and records are made of. */
#ifndef LEAT_LAKE_SINK_ENCODING_H
#define LEAT_LAKE_SINK_ENCODING_H

#include "lake/rows/cells.h"

/** Null has the length -1. There must be room for it and LEAT__BINARY_VARINT_BYTES more. */
LEAT__INLINE char *leat__place_text(char *at, leat_bytes text)
{
    at = leat__place_long(at, text.data ? (int64_t)text.size : -1);
    return text.data ? leat__copy_short(at, text.data, text.size) : at;
}

LEAT__INLINE bool leat__take_text(leat__binary *wire, leat_bytes *text)
{
    int64_t size = 0;
    *text = LEAT_NULL;
    if (!leat__take_long(wire, &size)) return false;
    return size == -1 || leat__binary_take(wire, (uint64_t)size, text);
}

static inline leat_bytes leat__binary_rest(const leat__binary *wire)
{
    return (leat_bytes){wire->at, leat__binary_left(wire)};
}

#endif
