#include "lake/listing.h"

#include "base/arena.h"
#include <stdlib.h>

typedef struct gatherer {
    leat_arena *arena;
    leat_buf found;
} gatherer;

static leat_error *gather(const char *name, uint64_t size, void *user)
{
    gatherer *self = user;
    leat__listed object = {leat__arena_string(self->arena, name), size};
    leat_buf_append(&self->found, (leat_bytes){&object, sizeof object});
    return object.name && !self->found.failed ? NULL : leat_error_no_memory();
}

leat_error *leat__list(leat_objects *objects, const char *prefix, leat_arena *arena,
                       leat__listing *out)
{
    gatherer self = {.arena = arena};
    *out = (leat__listing){0};
    leat_error *error = leat_objects_list(objects, prefix, gather, &self);
    if (!error && self.found.size) {
        leat__listed *copy = leat_arena_alloc(arena, self.found.size);
        if (copy)
            *out = (leat__listing){memcpy(copy, self.found.data, self.found.size),
                                   self.found.size / sizeof *copy};
        else
            error = leat_error_no_memory();
    }
    leat_buf_free(&self.found);
    return error;
}

static int compare_names(const void *name, const void *object)
{
    return strcmp(name, ((const leat__listed *)object)->name);
}

const leat__listed *leat__listing_find(leat__listing listing, const char *name)
{
    if (!listing.count) return NULL;
    return bsearch(name, listing.objects, listing.count, sizeof *listing.objects, compare_names);
}
