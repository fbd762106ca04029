/** Copying short strings without a branch on their size, where it is safe to run past their end. */
#ifndef LEAT_BASE_AHEAD_H
#define LEAT_BASE_AHEAD_H

#include "base/short.h"

#define LEAT__AHEAD_BYTES 32

/** Returns the end of the copy. `readable` bytes lie at `from`, and `to` has room for
 *  LEAT__AHEAD_BYTES or the copy, whichever is more. */
LEAT__INLINE char *leat__copy_ahead(char *to, const void *from, size_t size, size_t readable)
{
    if (size > LEAT__AHEAD_BYTES || readable < LEAT__AHEAD_BYTES)
        return leat__copy_short(to, from, size);
    memcpy(to, from, LEAT__AHEAD_BYTES);
    return to + size;
}

#endif
