/** A digest of records that does not depend on their order. */
#ifndef LEAT_BENCH_DIGEST_H
#define LEAT_BENCH_DIGEST_H

#include "keys.h"
#include <stddef.h>

typedef struct stream_digest {
    uint64_t records;
    uint64_t sum; /* Not an exclusive or, in which repeats would cancel. */
} stream_digest;

/* FNV-1a, after the size. */
static inline uint64_t digest_mix(uint64_t hash, const unsigned char *bytes, size_t size)
{
    hash = scramble(hash + (bytes ? size : UINT64_MAX));
    for (size_t at = 0; bytes && at < size; at++)
        hash = (hash ^ bytes[at]) * 0x100000001b3U;
    return hash;
}

/** `rest` is a hash of whatever else about the record counts, or 0. */
static inline void digest_add(stream_digest *digest, uint64_t rest, const void *key,
                              size_t key_size, const void *value, size_t value_size)
{
    digest->sum += scramble(digest_mix(digest_mix(rest, key, key_size), value, value_size));
    digest->records++;
}

#endif
