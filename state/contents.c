#include "state/contents.h"

#include "state/cold_read.h"
#include "state/walk.h"

typedef struct merge {
    leat__cold_cursor cold;
    leat__cold_cache *cache;
    leat__cold_block *block;
    leat__contents_visitor *visit;
    void *user;
} merge;

static void let_go(merge *self)
{
    if (self->block) leat__cold_cache_unpin(self->cache, self->block);
    self->block = NULL;
}

static leat_error *fetch_block(void *user, leat__cold_file *file, size_t index, size_t ahead,
                               leat_bytes *pairs)
{
    merge *self = user;
    let_go(self);
    leat_error *error =
        leat__cold_cache_pin(self->cache, file, index, ahead, LEAT__FETCH_NOW, &self->block);
    return error ? error : leat__cold_block_pairs(self->block, pairs);
}

static leat_error *offer(const merge *self, leat_bytes key, const leat__value *value)
{
    return leat__value_content(value).data ? self->visit(key, value, self->user) : NULL;
}

/* Visits the archived entries before `key`, and passes the one that it hides. Null is the end. */
static leat_error *pass_archived(merge *self, leat_bytes key)
{
    leat_error *error = NULL;
    while (!error && self->cold.key.data) {
        int order = key.data ? leat_bytes_compare(self->cold.key, key) : -1;
        if (order > 0) break;
        if (order < 0) error = offer(self, self->cold.key, &self->cold.value);
        if (!error) error = leat__cold_cursor_next(&self->cold);
    }
    return error;
}

static leat_error *take_stored(leat__walk *walk, const leat__walked *entry)
{
    leat_error *error = pass_archived(walk->user, entry->key);
    return error ? error : offer(walk->user, entry->key, &entry->value);
}

leat_error *leat__contents_visit(leat_store *store, leat__contents_visitor *visit, void *user)
{
    merge self = {.cold = {.catalogue = store->catalogue, .source = fetch_block, .user = &self},
                  .cache = &store->state->storage->cold,
                  .visit = visit,
                  .user = user};
    leat_buf next = {0};
    leat__walk walk = {
        .store = store, .next = &next, .most_bytes = SIZE_MAX, .visit = take_stored, .user = &self};
    leat_error *error = leat__cold_cursor_next(&self.cold);
    if (!error) error = leat__walk_slice(&walk);
    if (!error) error = pass_archived(&self, LEAT_NULL);
    let_go(&self);
    leat_buf_free(&next);
    return error;
}
