/** A listing that has been gathered, so that its objects can be changed. */
#ifndef LEAT_LAKE_LISTING_H
#define LEAT_LAKE_LISTING_H

#include <leat/objects.h>

typedef struct leat__listed {
    const char *name;
    uint64_t bytes;
} leat__listed;

typedef struct leat__listing {
    const leat__listed *objects; /**< By name. */
    size_t count;
} leat__listing;

/** All of it lies in `arena`. After an error it is empty. */
leat_error *leat__list(leat_objects *objects, const char *prefix, leat_arena *arena,
                       leat__listing *out);

/** NULL if it lacks that name. */
const leat__listed *leat__listing_find(leat__listing listing, const char *name);

#endif
