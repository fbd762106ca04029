/** Crossing the bytes of a JSON string that stand for themselves, 16 or 8 at a time. */
#ifndef LEAT_BASE_JSON_PLAIN_H
#define LEAT_BASE_JSON_PLAIN_H

#include "base/json.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/** The first special byte, or `end`. */
LEAT__INLINE const uint8_t *leat__json_skip_plain(const uint8_t *at, const uint8_t *end)
{
#ifdef __SSE2__
    for (; end - at >= 16; at += 16) {
        __m128i bytes = _mm_loadu_si128((const void *)at);
        /* Flipping one bit puts the quote just above the controls, and leaves the bytes beyond
         * ASCII negative, so one signed comparison finds all three. */
        __m128i low = _mm_cmplt_epi8(_mm_xor_si128(bytes, _mm_set1_epi8(2)), _mm_set1_epi8(0x21));
        __m128i backslash = _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\'));
        unsigned found = (unsigned)_mm_movemask_epi8(_mm_or_si128(low, backslash));
        if (found) return at + (unsigned)__builtin_ctz(found);
    }
#endif
    for (; end - at >= 8; at += 8) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
        word = __builtin_bswap64(word);
#endif
        uint64_t found = leat__json_special_bits(word);
        if (found) return at + (unsigned)__builtin_ctzll(found) / 8;
    }
    while (at < end && !leat__json_is_special(*at))
        at++;
    return at;
}

#endif
