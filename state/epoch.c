/* Sealing, committing and discarding. Each walks the stores' lists of written entries, with no
 * lookup. Sealing reserves all that the commit will need, since by then Kafka has the epoch and
 * there is no way back. */
#include "state/copy.h"
#include "state/ledger.h"

enum {
    SMALLEST_SPARE_BYTES = 8192,
    SPARES_PER_CACHE = 32, /* All the copies' spare blocks take at most this part of it. */
    KEPT_WRITES = 128
};

static void encode_store(leat__changelog_writer *writer, leat_store *store, int64_t wall_ms)
{
    const leat__writes *open = &store->open;
    if (!open->count) return;
    /* A slow clock must not date a write behind the horizon. */
    if (store->ages && wall_ms < leat__store_expiry(store).now.wall_ms)
        wall_ms = leat__store_expiry(store).now.wall_ms;
    leat__changelog_store(writer, (leat_bytes){store->name, store->name_size}, open->count);
    for (size_t i = 0; i < open->count; i++) {
        leat__writes_prefetch(open, i);
        leat__version *version = open->items[i].version;
        if (version->written_ms == LEAT__NOT_YET_MS) version->written_ms = wall_ms;
        leat__value value = leat__version_value(version);
        leat__changelog_change(writer, leat__entry_key(open->items[i].entry), &value);
    }
}

static bool reserve_dirty_lists(leat__state *state)
{
    bool reserved = true;
    pthread_mutex_lock(&state->lock);
    for (leat_store *store = state->stores; store && reserved; store = store->next) {
        size_t most = store->dirty.count + store->open.count;
        reserved = leat__entries_reserve(&state->pool, &store->dirty,
                                         most < store->table.count ? most : store->table.count);
    }
    pthread_mutex_unlock(&state->lock);
    return reserved;
}

leat_error *leat__state_close_epoch(leat__state *state, leat__position position,
                                    leat_bytes progress, size_t log_bytes)
{
    leat_buf_clear(&state->sealed_progress);
    leat_buf_append(&state->sealed_progress, progress);
    if (state->sealed_progress.failed || (state->disk && !reserve_dirty_lists(state)))
        return leat_error_no_memory();
    leat_error *error = leat__ledger_prepare(state);
    if (error) return error;

    for (leat_store *store = state->stores; store; store = store->next) {
        leat__writes empty = store->sealed;
        store->usual_write_count = store->open.count;
        store->sealed = store->open;
        store->open = empty;
        store->misplaced_count = 0;
    }
    state->has_sealed = true;
    state->sealed_position = position;
    state->sealed_position.changelog_id = state->position.changelog_id;
    state->sealed_log_bytes = log_bytes;
    state->sealed_bytes = state->open_bytes;
    state->open_bytes = 0;
    state->open_parity = !state->open_parity;
    return NULL;
}

leat_error *leat__state_seal(leat__state *state, const leat__seal *seal, leat__sealed *sealed)
{
    if (state->has_sealed)
        return leat_error_new(LEAT_ERR_ARGUMENT, "the copy '%s' has a sealed epoch already",
                              state->name);
    leat__state_settle(state);
    leat__changelog_writer *writer = &state->writer;
    leat__position position = {
        .sequence = state->position.sequence + 1, .grant = seal->grant, .sealed_ms = seal->wall_ms};

    leat_error *error = state->echo.failed ? leat_error_no_memory() : leat__ledger_expiries(state);
    if (error) return error;
    leat__changelog_begin(writer, seal->wall_ms, seal->progress);
    (void)leat_buf_reserve(&writer->body, leat__state_open_bytes(state)); /* Mostly enough. */
    leat__changelog_echo(writer, (leat_bytes){state->echo.data, state->echo.size});
    for (leat_store *store = state->stores; store; store = store->next)
        encode_store(writer, store, seal->wall_ms);
    leat__sealed records;
    error =
        leat__changelog_finish(writer, position.sequence, seal->grant, seal->part_bytes, &records);
    if (!error)
        error = leat__state_close_epoch(state, position, seal->progress, writer->records.size);
    if (!error) {
        state->logged_bytes += writer->records.size - state->echo.size;
        leat_buf_free(&state->echo);
    }
    if (!error) *sealed = records;
    leat__state_report_memory(state);
    return error;
}

/** Unlinks a sealed write's version, which is the last in its chain. */
static leat__version *take_sealed_version(leat_store *store, leat__write write)
{
    if (write.entry->parity == store->state->open_parity)
        leat__store_write_of(store, write.entry)->version->older = NULL;
    else
        write.entry->pending = 0;
    return write.version;
}

/** Returns by how much the dirty entries have grown. */
static size_t commit_entry(leat_store *store, leat__write write, uint32_t clean_generation)
{
    leat__entry *entry = write.entry;
    leat__state *state = store->state;
    size_t counted = 0;
    if (entry->generation != state->generation)
        entry->never_flushed =
            entry->generation <= clean_generation && entry->holding == LEAT__HOLDS_NOTHING;
    if (entry->generation == state->generation)
        counted = leat__entry_footprint(entry);
    else if (entry->generation <= clean_generation)
        store->dirty.items[store->dirty.count++] = entry;
    else if (state->flush)
        leat__flush_preserve(state->flush, store, entry);
    entry->generation = state->generation;
    leat__entry_adopt(&state->pool, entry, take_sealed_version(store, write));
    size_t footprint = leat__entry_footprint(entry);
    return footprint > counted ? footprint - counted : 0;
}

static size_t commit_store(leat_store *store)
{
    leat__state *state = store->state;
    uint32_t clean_generation = leat__state_clean_generation(state);
    size_t dirty_bytes = 0;
    if (store->sealed.count && !leat__is_ledger(store))
        state->changed_sequence = state->sealed_position.sequence;
    for (size_t i = 0; i < store->sealed.count; i++) {
        leat__writes_prefetch(&store->sealed, i);
        leat__write write = store->sealed.items[i];
        leat__entry *entry = write.entry;
        if (state->disk)
            dirty_bytes += commit_entry(store, write, clean_generation);
        else
            leat__entry_adopt(&state->pool, entry, take_sealed_version(store, write));
        if (leat__entry_is_live(entry)) continue;
        leat__store_note_litter(store, entry);
        store->traceless_count += entry->never_flushed;
    }
    store->sealed.count = 0;
    if (store->sealed.capacity > KEPT_WRITES) leat__writes_free(&state->pool, &store->sealed);
    state->usage.reads += store->reads;
    state->usage.disk_reads += store->disk_reads;
    store->reads = store->disk_reads = 0;
    return dirty_bytes;
}

/* The next epoch will want about as many versions as this one gives back. But tasks that take turns
 * at filling an epoch must not each keep enough for a whole one. */
static size_t spare_limit(const leat__state *state)
{
    const leat__storage *storage = state->storage;
    size_t share = storage->cache_limit_bytes / SPARES_PER_CACHE / storage->copy_count;
    bool capped = state->disk && state->sealed_bytes > share;
    return (capped ? share : state->sealed_bytes) + SMALLEST_SPARE_BYTES;
}

void leat__state_commit(leat__state *state, int64_t next_offset)
{
    if (!state->has_sealed) return;
    leat__state_settle(state);
    state->pool.spare_limit = spare_limit(state);
    leat__changelog_committed(&state->writer);

    pthread_mutex_lock(&state->lock);
    size_t dirty_bytes = 0;
    for (leat_store *store = state->stores; store; store = store->next)
        dirty_bytes += commit_store(store);
    state->dirty_bytes += dirty_bytes;
    atomic_fetch_add(&state->storage->dirty_bytes, dirty_bytes);
    state->unflushed_log_bytes += state->sealed_log_bytes;

    leat_buf progress = state->progress;
    state->progress = state->sealed_progress;
    state->sealed_progress = progress;
    state->position = state->sealed_position;
    state->position.next_offset = next_offset;
    leat__ledger_adopt(state);
    if (state->bases.swept.sequence + 1 >= state->position.partial_since)
        state->position.partial_since = 0;
    state->position_flushed = false;
    pthread_mutex_unlock(&state->lock);

    state->has_sealed = false;
    leat__state_tidy(state);
}

static void drop_versions(leat_store *store, leat__writes *list)
{
    for (size_t i = 0; i < list->count; i++) {
        leat__entry *entry = list->items[i].entry;
        entry->pending = 0;
        leat__version_free(&store->state->pool, list->items[i].version);
        leat__store_note_litter(store, entry);
    }
    list->count = 0;
}

void leat__store_drop_writes(leat_store *store)
{
    drop_versions(store, &store->open);
    drop_versions(store, &store->sealed);
    store->misplaced_count = 0;
}

void leat__state_discard(leat__state *state)
{
    state->holds_blocks = false;
    leat__state_settle(state);
    leat__ledger_drop(state);
    leat_buf_free(&state->echo);
    for (leat_store *store = state->stores; store; store = store->next)
        leat__store_drop_writes(store);
    state->open_bytes = 0;
    state->has_sealed = false;
    leat_buf_free(&state->assembly.body);
    state->assembly = (leat__changelog_assembly){0};
    leat__state_tidy(state);
}
