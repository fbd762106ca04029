/* One key of committed state, for a thread that does not own the copy.
 *
 * The disk is read without the lock. A key that was clean at the position read can change there
 * only by a flush that began afterwards, and in that case the read is made again. Archived files
 * never change, so the catalogue of that position says the rest. */
#include "state/cold_read.h"
#include "state/copy.h"
#include "state/disk_format.h"
#include "state/upgrade.h"

enum {
    UNLOCKED_ATTEMPTS = 3
};

/* The value's bytes are in the reading. */
static void keep(leat__reading *reading, leat__value *value)
{
    if (!value->bytes.data) return;
    leat_buf_append(&reading->value, value->bytes);
    value->bytes = leat_buf_bytes(&reading->value);
}

/** Under the lock. False if the disk must be asked. */
static bool read_memory(const leat_store *store, leat_bytes key, leat__reading *reading,
                        leat__value *value)
{
    const leat__entry *entry =
        leat__hash_table_find(&store->table, key, leat__hash_key(&store->table, key));
    if (!entry) return store->complete;
    *value = leat__entry_committed(entry);
    keep(reading, value);
    return entry->holding != LEAT__HOLDS_UNKNOWN;
}

static leat_error *read_archive(leat__state *state, const leat__catalogue *catalogue,
                                leat_bytes key, leat__reading *reading, leat__value *value)
{
    size_t index;
    leat__cold_file *file = leat__catalogue_find(catalogue, key, &index);
    if (!file) return NULL;
    leat__cold_cache *cache = &state->storage->cold;
    leat__cold_block *block = NULL;
    leat_bytes pairs = {0};
    leat_error *error = leat__cold_cache_pin(
        cache, file, index, 0, reading->impatient ? LEAT__FETCH_NEVER : LEAT__FETCH_NOW, &block);
    reading->must_wait = !error && !block;
    if (!block) return error;
    if (!(error = leat__cold_block_pairs(block, &pairs))) leat__cold_find(pairs, key, value);
    keep(reading, value);
    leat__cold_cache_unpin(cache, block);
    return error;
}

/* `content` lies in the reading. */
static leat_error *keep_upgraded(leat__reading *reading, const char *name, uint32_t from,
                                 leat_bytes content)
{
    leat_arena arena = {0};
    leat_error *error = leat__upgrade(reading->value_version, name, from, &arena, &content);
    leat_buf_clear(&reading->value);
    if (!error) leat_buf_append(&reading->value, content);
    leat__arena_release(&arena);
    if (!error && reading->value.failed) error = leat_error_no_memory();
    reading->found = !error;
    return error;
}

leat_error *leat__state_read(leat__state *state, const char *name, leat_bytes key,
                             leat__reading *reading)
{
    leat_error *error = NULL;
    leat__value value;
    leat__expiry expiry = LEAT__NO_EXPIRY;
    leat__catalogue *catalogue = NULL;
    leat_buf key_space = {0};
    pthread_mutex_lock(&state->lock);
    for (int attempt = 0; !error; attempt++) {
        value = (leat__value){0};
        reading->position =
            leat__state_locked_position(state, reading->bare ? NULL : &reading->progress);
        leat_buf_clear(&reading->value);
        const leat_store *store = leat__state_known_store(state, leat_text(name));
        if (!store || !key.data || key.size > LEAT_MAX_KEY_BYTES) break;
        expiry = store->expiry;
        leat__catalogue_release(catalogue);
        catalogue = leat__store_lend_catalogue(store);
        if (read_memory(store, key, reading, &value)) break;

        uint32_t generation = state->generation;
        bool unlocked = attempt < UNLOCKED_ATTEMPTS;
        if (unlocked) pthread_mutex_unlock(&state->lock);
        error = leat__disk_fetch(store, key, &key_space, &reading->value, &value);
        if (unlocked) pthread_mutex_lock(&state->lock);
        if (state->generation == generation) break;
    }
    pthread_mutex_unlock(&state->lock);
    leat_buf_free(&key_space);

    reading->must_wait = false;
    if (!error && !value.bytes.data) error = read_archive(state, catalogue, key, reading, &value);
    leat__catalogue_release(catalogue);
    if (!error && (reading->value.failed || reading->progress.failed))
        error = leat_error_no_memory();
    leat_bytes content = error ? LEAT_NULL : leat__visible(&expiry, &value);
    reading->found = content.data != NULL;
    reading->timestamp_ms = value.timestamp_ms;
    uint32_t from = content.data ? leat__value_version(&value) : 0;
    if (content.data && from != leat__writes_version(reading->value_version))
        return keep_upgraded(reading, name, from, content);
    if (content.size) memmove(reading->value.data, content.data, content.size);
    reading->value.size = content.size;
    return error;
}
