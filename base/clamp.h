/** Keeping a size within bounds. */
#ifndef LEAT_BASE_CLAMP_H
#define LEAT_BASE_CLAMP_H

#include <stddef.h>

/** `least` is at most `most`. */
static inline size_t leat__clamp(size_t value, size_t least, size_t most)
{
    if (value < least) return least;
    return value > most ? most : value;
}

#endif
