/* A copy's life, and its list of stores. state/copy.h has the invariants. */
#include "state/copy.h"
#include "state/disk_format.h"
#include "state/ledger.h"
#include "state/upgrade.h"

static leat_error *open_disk(leat__state *state)
{
    const leat__disks *disks = state->storage->disks;
    leat_error *error = leat__storage_check_name(state->name);
    if (!error) error = disks->open(disks->user, state->name, &state->disk);
    if (!error) error = leat__disk_summary_load(state);
    return error ? error : leat__ledger_load(state);
}

leat_error *leat__state_open(leat__storage *storage, const char *name, leat__topic_id changelog_id,
                             leat__state **out)
{
    leat__state *state = calloc(1, sizeof *state);
    if (!state) return leat_error_no_memory();
    pthread_mutex_init(&state->lock, NULL);
    state->storage = storage;
    state->position.changelog_id = changelog_id;
    state->generation = 1;
    state->archive = leat__archive_of(storage->cold.archive, storage->application, name ? name : "",
                                      changelog_id);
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
    leat__catalogue_release(store->catalogue);
    leat__store_drop_writes(store);
    leat__index_clear(&store->index, pool);
    leat__hash_table_free(&store->table, pool);
    leat__writes_free(pool, &store->open);
    leat__writes_free(pool, &store->sealed);
    leat__entries_free(pool, &store->dirty);
    free(store);
}

void leat__state_close(leat__state *state)
{
    if (!state) return;
    leat__storage *storage = state->storage;
    state->holds_blocks = false;
    leat__state_settle(state);
    leat__ledger_drop(state);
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
    leat_buf_free(&state->blocks);
    leat_buf_free(&state->echo);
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

leat_store *leat__state_known_store(leat__state *state, leat_bytes name)
{
    leat_store *store = *store_link(state, name);
    return store && !compare_name(store, name) ? store : NULL;
}

leat_store *leat__state_find_store(leat__state *state, leat_bytes name)
{
    leat_store **link = store_link(state, name);
    if (*link && !compare_name(*link, name)) return *link;

    leat_store *store = calloc(1, sizeof *store + name.size + 1);
    if (!store) return NULL;
    store->state = state;
    store->table.seed = store->index.seed = state->storage->hash_seed;
    store->complete = true;
    store->expiry = LEAT__NO_EXPIRY;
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
    store->owner = options->owner;
    store->partitioner = checks ? partitioner : NULL;
    store->partition = options->partition;
    store->partitions = options->partitions;
    store->policy = options->policy;
    if (!state->archive.objects) store->policy.archive_after_ms = 0;
    store->value_version = options->value_version;
    store->ages = store->policy.ttl_ms || store->policy.archive_after_ms || store->expires ||
                  store->catalogue;
    store->filtered = store->ages || leat__writes_version(store->value_version);
    *out = store;
    return NULL;
}

void *leat__store_owner(const leat_store *store)
{
    return store->owner;
}

leat__position leat__state_locked_position(const leat__state *state, leat_buf *progress)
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
    leat__position position = leat__state_locked_position(state, progress);
    pthread_mutex_unlock(&state->lock);
    return position;
}

leat__state_usage leat__state_measure(leat__state *state)
{
    pthread_mutex_lock(&state->lock);
    leat__state_usage usage = state->usage;
    for (const leat_store *store = state->stores; store; store = store->next) {
        usage.archived_entries += store->catalogue ? store->catalogue->entries : 0;
        usage.archived_bytes += store->catalogue ? store->catalogue->bytes : 0;
    }
    pthread_mutex_unlock(&state->lock);
    const leat__disks *disks = state->storage->disks;
    if (state->disk && disks->size) usage.disk_bytes = disks->size(state->disk);
    return usage;
}

uint64_t leat__state_whole_sequence(leat__state *state)
{
    leat__position position = leat__state_position(state, NULL);
    return position.partial_since ? 0 : position.sequence;
}

leat__position leat__state_durable(leat__state *state)
{
    pthread_mutex_lock(&state->lock);
    leat__position durable = state->durable;
    pthread_mutex_unlock(&state->lock);
    return durable;
}

uint64_t leat__state_changed(leat__state *state)
{
    pthread_mutex_lock(&state->lock);
    uint64_t sequence = state->changed_sequence;
    pthread_mutex_unlock(&state->lock);
    return sequence;
}

int64_t leat__state_floor(leat__state *state)
{
    pthread_mutex_lock(&state->lock);
    int64_t floor = leat__state_locked_floor(state);
    pthread_mutex_unlock(&state->lock);
    return floor;
}

void leat__state_reclaim(leat__state *state, int64_t oldest_ms, bool idle)
{
    if (state->disk && state->storage->disks->reclaim)
        state->storage->disks->reclaim(state->disk, oldest_ms, idle);
}

void leat__state_interrupt(leat__state *state)
{
    if (state->disk && state->storage->disks->interrupt)
        state->storage->disks->interrupt(state->disk);
}
