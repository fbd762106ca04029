/** memcpy() and memcmp() without the call, for the short strings that keys and cells mostly are.
 *  Two words, which may overlap, cover every size between one word and two. */
#ifndef LEAT_BASE_SHORT_H
#define LEAT_BASE_SHORT_H

#include "base/hints.h"
#include <endian.h>
#include <leat/bytes.h>
#include <stdint.h>

LEAT__INLINE void leat__copy_ends(char *to, const char *from, size_t size, size_t word)
{
    memcpy(to, from, word);
    memcpy(to + size - word, from + size - word, word);
}

/** Returns the end of the copy. With no bytes, `from` may be NULL. */
LEAT__INLINE char *leat__copy_short(char *to, const void *from, size_t size)
{
    if (size > 16)
        memcpy(to, from, size);
    else if (size >= 8)
        leat__copy_ends(to, from, size, 8);
    else if (size >= 4)
        leat__copy_ends(to, from, size, 4);
    else if (size >= 2)
        leat__copy_ends(to, from, size, 2);
    else if (size)
        *to = *(const char *)from;
    return to + size;
}

LEAT__INLINE bool leat__same_ends(const char *a, const char *b, size_t size, size_t word)
{
    return memcmp(a, b, word) == 0 && memcmp(a + size - word, b + size - word, word) == 0;
}

LEAT__INLINE bool leat__same_short(const void *a, const void *b, size_t size)
{
    if (size > 32) return memcmp(a, b, size) == 0;
    if (size > 16) return leat__same_ends(a, b, size, 16);
    if (size >= 8) return leat__same_ends(a, b, size, 8);
    if (size >= 4) return leat__same_ends(a, b, size, 4);
    if (size >= 2) return leat__same_ends(a, b, size, 2);
    return !size || *(const char *)a == *(const char *)b;
}

/** As leat_bytes_compare(). */
LEAT__INLINE int leat__compare_short(leat_bytes a, leat_bytes b)
{
    const char *left = a.data, *right = b.data;
    for (uint64_t x, y; a.size >= 8 && b.size >= 8; a.size -= 8, b.size -= 8) {
        memcpy(&x, left, sizeof x);
        memcpy(&y, right, sizeof y);
        if (x != y) return be64toh(x) < be64toh(y) ? -1 : 1;
        left += 8;
        right += 8;
    }
    return leat_bytes_compare((leat_bytes){left, a.size}, (leat_bytes){right, b.size});
}

#endif
