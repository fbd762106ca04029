/* A copy's life, its list of stores, and what other threads read of it. state/copy.h has the
 * invariants. */
#include "state/copy.h"
#include "state/disk_format.h"

enum {
    UNLOCKED_READ_ATTEMPTS = 3
};

static leat_error *open_disk(leat__state *state)
{
    const leat__disks *disks = state->storage->disks;
    leat_error *error = leat__storage_check_name(state->name);
    if (!error) error = disks->open(disks->user, state->name, &state->disk);
    return error ? error : leat__disk_summary_load(state);
}

leat_error *leat__state_open(leat__storage *storage, const char *name, leat__topic_id changelog_id,
                             leat__state **out)
{
    leat__state *state = calloc(1, sizeof *state);
    if (!state) return leat_error_no_memory();
    pthread_mutex_init(&state->lock, NULL);
    state->storage = storage;
    state->hash_seed = storage->hash_seed;
    state->position.changelog_id = changelog_id;
    state->generation = 1;
    state->clock_steps = atomic_load(&storage->clock_steps);
    atomic_fetch_add(&storage->copy_count, 1);

    leat_error *error = NULL;
    if (!(state->name = strdup(name ? name : "")))
        error = leat_error_no_memory();
    else if (storage->disks)
        error = open_disk(state);
    if (error)
        leat__state_close(state);
    else
        *out = state;
    return error;
}

static void free_store(leat_store *store, leat__pool *pool)
{
    leat__index_clear(&store->index, pool);
    leat__hash_table_free(&store->table, pool);
    leat__entries_free(pool, &store->open);
    leat__entries_free(pool, &store->sealed);
    leat__entries_free(pool, &store->dirty);
    free(store);
}

void leat__state_close(leat__state *state)
{
    if (!state) return;
    leat__storage *storage = state->storage;
    leat__state_settle(state);
    leat__pool_drain(&state->pool);
    for (leat_store *store = state->stores, *next; store; store = next) {
        next = store->next;
        free_store(store, &state->pool);
    }
    if (state->disk) storage->disks->close(state->disk);

    atomic_fetch_sub(&storage->cached_bytes, state->reported_cached_bytes);
    atomic_fetch_sub(&storage->held_bytes, state->reported_held_bytes);
    atomic_fetch_sub(&storage->dirty_bytes, state->dirty_bytes);
    atomic_fetch_sub(&storage->copy_count, 1);

    leat__changelog_writer_free(&state->writer);
    leat__arena_release(&state->scan_arena);
    leat_buf_free(&state->assembly.body);
    leat_buf_free(&state->disk_key);
    leat_buf_free(&state->disk_value);
    leat_buf_free(&state->sealed_progress);
    leat_buf_free(&state->progress);
    pthread_mutex_destroy(&state->lock);
    free(state->undo);
    free(state->name);
    free(state);
}

static int compare_name(const leat_store *store, leat_bytes name)
{
    return leat_bytes_compare((leat_bytes){store->name, store->name_size}, name);
}

/** The link to the store of this name, or to where it belongs. */
static leat_store **store_link(leat__state *state, leat_bytes name)
{
    leat_store **link = &state->stores;
    while (*link && compare_name(*link, name) < 0)
        link = &(*link)->next;
    return link;
}

leat_store *leat__state_find_store(leat__state *state, leat_bytes name)
{
    leat_store **link = store_link(state, name);
    if (*link && !compare_name(*link, name)) return *link;

    leat_store *store = calloc(1, sizeof *store + name.size + 1);
    if (!store) return NULL;
    store->state = state;
    store->complete = true;
    store->next = *link;
    store->name_size = name.size;
    memcpy(store->name, name.data, name.size);
    pthread_mutex_lock(&state->lock);
    *link = store;
    pthread_mutex_unlock(&state->lock);
    return store;
}

leat_error *leat__state_store(leat__state *state, const leat__store_options *options,
                              leat_store **out)
{
    if (!options->name || !*options->name || !options->access)
        return leat_error_new(LEAT_ERR_ARGUMENT, "a store needs a name and an access");
    leat_store *store = leat__state_find_store(state, leat_text(options->name));
    if (!store) return leat_error_no_memory();

    const leat_partitioner *partitioner = options->partitioner;
    bool checks = partitioner && partitioner->partition && options->partitions > 1;
    store->access = options->access;
    store->partitioner = checks ? partitioner : NULL;
    store->partition = options->partition;
    store->partitions = options->partitions;
    *out = store;
    return NULL;
}

static leat__position copy_position(const leat__state *state, leat_buf *progress)
{
    if (progress) {
        leat_buf_clear(progress);
        leat_buf_append(progress, (leat_bytes){state->progress.data, state->progress.size});
    }
    return state->position;
}

leat__position leat__state_position(leat__state *state, leat_buf *progress)
{
    pthread_mutex_lock(&state->lock);
    leat__position position = copy_position(state, progress);
    pthread_mutex_unlock(&state->lock);
    return position;
}

leat__state_usage leat__state_measure(leat__state *state)
{
    pthread_mutex_lock(&state->lock);
    leat__state_usage usage = state->usage;
    pthread_mutex_unlock(&state->lock);
    const leat__disks *disks = state->storage->disks;
    if (state->disk && disks->size) usage.disk_bytes = disks->size(state->disk);
    return usage;
}

/** Fills the reading from memory, under the lock. Returns the store if the disk must be asked. */
static const leat_store *read_memory(leat__state *state, leat_bytes name, leat_bytes key,
                                     leat__reading *reading)
{
    reading->found = false;
    reading->position = copy_position(state, &reading->progress);
    leat_buf_clear(&reading->value);

    const leat_store *store = *store_link(state, name);
    if (!store || compare_name(store, name) || !key.data || key.size > LEAT_MAX_KEY_BYTES)
        return NULL;
    const leat__entry *entry =
        leat__hash_table_find(&store->table, key, leat__hash_key(key, state->hash_seed));
    if (!entry) return store->complete ? NULL : store;
    if (entry->holding == LEAT__HOLDS_UNKNOWN) return store;
    reading->found = leat__entry_is_live(entry);
    leat_buf_append(&reading->value, leat__entry_committed(entry).bytes);
    return NULL;
}

static leat_error *read_disk(const leat_store *store, leat_bytes key, leat__reading *reading)
{
    leat_buf key_space = {0};
    leat__value value;
    leat_error *error = leat__disk_fetch(store, key, &key_space, &reading->value, &value);
    leat_buf_free(&key_space);
    reading->found = !error && value.bytes.data;
    reading->value.size = reading->found ? value.bytes.size : 0;
    if (reading->found) memmove(reading->value.data, value.bytes.data, value.bytes.size);
    return error;
}

/* The disk is read without the lock. A key that was clean at the position read can change there
 * only by a flush that began afterwards, and in that case the read is made again. */
leat_error *leat__state_read(leat__state *state, const char *store, leat_bytes key,
                             leat__reading *reading)
{
    leat_error *error = NULL;
    pthread_mutex_lock(&state->lock);
    for (int attempt = 0; !error; attempt++) {
        const leat_store *on_disk = read_memory(state, leat_text(store), key, reading);
        if (!on_disk) break;
        uint32_t generation = state->generation;
        bool unlocked = attempt < UNLOCKED_READ_ATTEMPTS;
        if (unlocked) pthread_mutex_unlock(&state->lock);
        error = read_disk(on_disk, key, reading);
        if (unlocked) pthread_mutex_lock(&state->lock);
        if (state->generation == generation) break;
    }
    pthread_mutex_unlock(&state->lock);
    if (!error && (reading->value.failed || reading->progress.failed))
        error = leat_error_no_memory();
    return error;
}
