/** Avro's longs, a word at a time. A loop over their bytes would mispredict its end whenever their
 *  sizes vary. Eight groups of seven bits are spread or gathered by halves, in three steps. */
#ifndef LEAT_BASE_VARINT_H
#define LEAT_BASE_VARINT_H

#include "base/binary.h"
#include "base/hints.h"
#include <endian.h>

#define LEAT__HIGH_BITS UINT64_C(0x8080808080808080)

/** As leat__binary_put_long(), but it needs all of LEAT__BINARY_VARINT_BYTES as room. */
LEAT__INLINE char *leat__place_long(char *at, int64_t value)
{
    uint64_t bits = (uint64_t)value << 1 ^ -(uint64_t)(value < 0);
    if (bits < 0x80) {
        *at = (char)bits;
        return at + 1;
    }
    if (LEAT__UNLIKELY(bits >> 56)) return leat__binary_put_long(at, value);
    bits = (bits & 0x000000000FFFFFFF) | (bits & 0x00FFFFFFF0000000) << 4;
    bits = (bits & 0x00003FFF00003FFF) | (bits & 0x0FFFC0000FFFC000) << 2;
    bits = (bits & 0x007F007F007F007F) | (bits & 0x3F803F803F803F80) << 1;
    unsigned size = 8 - (unsigned)__builtin_clzll(bits) / 8;
    bits = htole64(bits | LEAT__HIGH_BITS >> (72 - 8 * size));
    memcpy(at, &bits, sizeof bits);
    return at + size;
}

/** False, with nothing read, if it is cut short or has over 64 bits. */
LEAT__INLINE bool leat__take_long(leat__binary *wire, int64_t *out)
{
    if (wire->at < wire->end && *wire->at < 0x80) {
        *out = leat__binary_unzigzag(*wire->at++);
        return true;
    }
    uint64_t bits = UINT64_MAX;
    if (leat__binary_left(wire) >= sizeof bits) memcpy(&bits, wire->at, sizeof bits);
    bits = le64toh(bits);
    uint64_t ends = ~bits & LEAT__HIGH_BITS;
    if (ends) {
        wire->at += (unsigned)__builtin_ctzll(ends) / 8 + 1;
        bits &= ends ^ (ends - 1);
        bits = (bits & 0x007F007F007F007F) | (bits & 0x7F007F007F007F00) >> 1;
        bits = (bits & 0x00003FFF00003FFF) | (bits & 0x3FFF00003FFF0000) >> 2;
        bits = (bits & 0x000000000FFFFFFF) | (bits & 0x0FFFFFFF00000000) >> 4;
    } else if (!leat__binary_varint(wire, &bits)) {
        return false;
    }
    *out = leat__binary_unzigzag(bits);
    return true;
}

#endif
