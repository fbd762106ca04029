/* Keeping all the copies within one allowance, with no lock between them.
 *
 * Eviction is CLOCK. The storage has one hand, which any owner moves on when memory is nearly used
 * up, and each copy follows it over the same fraction of its own tables. So an idle copy gives way
 * to a busy one, however seldom it is tidied. Only beyond the allowance does a copy evict whatever
 * it can, and give up its buffers too; one that is flushed and has no epoch then goes down to zero.
 *
 * The hand visits runs of slots in a scattered order. Going straight through would thin out the
 * slots behind it and leave those ahead crowded, which linear probing cannot bear. */
#include "state/copy.h"
#include "state/upkeep.h"

enum {
    STEPS_PER_TURN = 256,
    RUN_SLOTS = 16,
    SMALLEST_LITTER = 64,
    EVICTED_AT_ONCE = 32,
    FRUITLESS_SLOTS = 65536 /* A forced eviction gives up for now after so many in a row. */
};

#define SCATTERING_FACTOR 0x9e3779b1U

typedef enum sweep_kind {
    SWEEP_LITTER,       /* Entries that hold no value. */
    SWEEP_UNREFERENCED, /* Those not used since the hand last passed. */
    SWEEP_ALL
} sweep_kind;

static void report(atomic_size_t *sum, size_t *reported, size_t bytes)
{
    if (bytes != *reported) atomic_fetch_add_explicit(sum, bytes - *reported, memory_order_relaxed);
    *reported = bytes;
}

void leat__state_report_memory(leat__state *state)
{
    leat__storage *storage = state->storage;
    state->reported_pool_bytes = state->pool.bytes;
    report(&storage->cached_bytes, &state->reported_cached_bytes,
           state->pool.bytes + leat__changelog_writer_bytes(&state->writer) + state->echo.capacity);
    report(&storage->held_bytes, &state->reported_held_bytes,
           state->assembly.body.capacity + state->progress.capacity +
               state->sealed_progress.capacity + state->catalogue_bytes);
}

static bool is_victim(leat__entry *entry, sweep_kind kind, uint32_t clean_generation)
{
    bool referenced = entry->referenced;
    if (kind == SWEEP_UNREFERENCED) entry->referenced = false;
    if (entry->pending || entry->generation > clean_generation) return false;
    if (kind == SWEEP_LITTER) return !leat__entry_is_live(entry);
    return kind == SWEEP_ALL || !referenced;
}

static size_t run_start(const leat_store *store, size_t run)
{
    return run * SCATTERING_FACTOR * RUN_SLOTS & (store->table.capacity - 1);
}

static void evict_at(leat_store *store, size_t at)
{
    leat__state *state = store->state;
    leat__entry *entry = leat__hash_table_at(&store->table, at);
    if (entry->indexed) leat__index_remove(&store->index, &state->pool, entry);
    if (leat__entry_is_live(entry)) store->complete = false;
    leat__hash_table_remove_at(&store->table, at);
    leat__entry_free(&state->pool, entry);
}

/** Returns how many entries it evicted. */
static size_t sweep_runs(leat_store *store, size_t first_run, size_t run_count, sweep_kind kind)
{
    leat__state *state = store->state;
    leat__hash_table *table = &store->table;
    uint32_t clean_generation = leat__state_clean_generation(state);
    size_t count_before = table->count;
    store->recent = NULL;

    for (size_t run = first_run; run < first_run + run_count && table->count; run++) {
        size_t start = run_start(store, run);
        size_t ahead = run_start(store, run + 1);
        leat__prefetch((const void *)&table->slots[run_start(store, run + 2)]);
        leat__prefetch((const void *)&table->slots[run_start(store, run + 2) + RUN_SLOTS / 2]);
        for (size_t i = 0; i < RUN_SLOTS; i++)
            leat__prefetch(leat__hash_table_at(table, ahead + i));

        pthread_mutex_lock(&state->lock);
        for (size_t at = start; at < start + RUN_SLOTS;) {
            leat__entry *entry = leat__hash_table_at(table, at);
            if (entry && is_victim(entry, kind, clean_generation))
                evict_at(store, at);
            else
                at++;
        }
        pthread_mutex_unlock(&state->lock);
    }
    return count_before - table->count;
}

/** The cache misses of their slots overlap. Returns the bytes that they took. */
static size_t evict_all(leat_store *store, leat__entry *const *entries, size_t count)
{
    uint64_t hashes[EVICTED_AT_ONCE];
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        hashes[i] = leat__hash_key(&store->table, leat__entry_key(entries[i]));
        leat__store_prefetch_slot(store, hashes[i]);
    }
    for (size_t i = 0; i < count; i++) {
        bytes += leat__entry_footprint(entries[i]);
        evict_at(store, leat__hash_table_slot_of(&store->table, entries[i], hashes[i]));
    }
    return bytes;
}

/** Under the lock, with no flush running. */
static void evict_traceless(leat_store *store)
{
    leat__entries *dirty = &store->dirty;
    size_t kept = 0, bytes = 0;
    for (size_t at = 0; at < dirty->count;) {
        leat__entry *victims[EVICTED_AT_ONCE];
        size_t count = 0;
        for (; at < dirty->count && count < EVICTED_AT_ONCE; at++) {
            if (at + 2 * LEAT__LOOKAHEAD < dirty->count)
                leat__entry_prefetch(dirty->items[at + 2 * LEAT__LOOKAHEAD]);
            leat__entry *entry = dirty->items[at];
            if (entry->never_flushed && entry->holding == LEAT__HOLDS_NOTHING && !entry->pending)
                victims[count++] = entry;
            else
                dirty->items[kept++] = entry;
        }
        bytes += evict_all(store, victims, count);
    }
    store->litter_count = leat__excess(store->litter_count, dirty->count - kept);
    store->traceless_count = 0;
    store->recent = NULL;
    dirty->count = kept;
    store->state->dirty_bytes -= bytes;
    atomic_fetch_sub(&store->state->storage->dirty_bytes, bytes);
}

/* Most windows, sessions and timers come and go between two flushes. The disk already says of them
 * all that there is to say, so they need not wait for the next. */
static void sweep_traceless(leat_store *store)
{
    leat__state *state = store->state;
    if (store->traceless_count < SMALLEST_LITTER) return;
    pthread_mutex_lock(&state->lock);
    bool due = !state->flush && store->traceless_count >= store->dirty.count / 4;
    if (due) evict_traceless(store);
    pthread_mutex_unlock(&state->lock);
    if (due) leat__hash_table_shrink(&store->table, &state->pool, &state->lock);
}

static void sweep_litter(leat_store *store)
{
    if (store->litter_count < SMALLEST_LITTER + store->table.count / 4 ||
        store->litter_generation > leat__state_clean_generation(store->state))
        return;
    sweep_runs(store, 0, store->table.capacity / RUN_SLOTS, SWEEP_LITTER);
    store->litter_count = 0;
    leat__hash_table_shrink(&store->table, &store->state->pool, &store->state->lock);
}

/** Moves each store's hand by one step. Returns the number of slots visited if that freed nothing,
 *  and else 0. */
static size_t step_clock(leat__state *state, sweep_kind kind)
{
    size_t slots = 0;
    size_t evicted = 0;
    for (leat_store *store = state->stores; store; store = store->next) {
        /* The hand counts in fractions of a run, since a small table has fewer runs than steps. */
        size_t first_run = store->clock_hand / STEPS_PER_TURN;
        store->clock_hand += store->table.capacity / RUN_SLOTS;
        size_t run_count = store->clock_hand / STEPS_PER_TURN - first_run;
        evicted += sweep_runs(store, first_run, run_count, kind);
        slots += run_count * RUN_SLOTS;
    }
    leat__state_report_memory(state);
    return evicted ? 0 : slots;
}

static void release_buffers(leat__state *state)
{
    leat__pool *pool = &state->pool;
    leat__pool_drain(pool);
    leat__pool_free_array(pool, state->undo, &state->undo_capacity, sizeof *state->undo);
    state->undo = NULL;
    leat__arena_release(&state->scan_arena);
    if (state->has_sealed)
        leat_buf_free(&state->writer.body);
    else
        leat__changelog_writer_free(&state->writer);

    pthread_mutex_lock(&state->lock);
    for (leat_store *store = state->stores; store; store = store->next) {
        if (!store->open.count) leat__writes_free(pool, &store->open);
        if (store->sealed.count) continue;
        leat__writes_free(pool, &store->sealed);
        if (!store->dirty.count) leat__entries_free(pool, &store->dirty);
    }
    pthread_mutex_unlock(&state->lock);
    leat__state_report_memory(state);
}

static bool has_clean_entries(leat__state *state)
{
    bool found = false;
    pthread_mutex_lock(&state->lock);
    for (const leat_store *store = state->stores; store && !found; store = store->next)
        found = store->table.count > store->dirty.count;
    pthread_mutex_unlock(&state->lock);
    return found;
}

static void force_eviction(leat__state *state, size_t target_bytes)
{
    release_buffers(state);
    if (!has_clean_entries(state)) return;
    /* Two turns, because a removal can move an entry to a slot that the hand has passed. */
    size_t fruitless = 0;
    for (int step = 0; step < 2 * STEPS_PER_TURN && fruitless < FRUITLESS_SLOTS; step++) {
        if (leat__storage_cached_bytes(state->storage) <= target_bytes) break;
        size_t slots = step_clock(state, SWEEP_ALL);
        fruitless = slots ? fruitless + slots : 0;
    }
}

static void follow_clock(leat__state *state, size_t allowance)
{
    leat__storage *storage = state->storage;
    size_t margin = allowance / 16;
    size_t cached = leat__storage_cached_bytes(storage);
    uint64_t now = atomic_load_explicit(&storage->clock_steps, memory_order_relaxed);
    if (now == state->clock_steps && cached > allowance - margin) {
        uint64_t steps = cached > allowance - margin / 2 ? 8 : 1;
        now = atomic_fetch_add_explicit(&storage->clock_steps, steps, memory_order_relaxed) + steps;
    }
    uint64_t behind = now - state->clock_steps;
    state->clock_steps = now;
    if (!behind || !has_clean_entries(state)) return;
    for (uint64_t step = 0; step < behind && step < 2 * STEPS_PER_TURN; step++) {
        if (leat__storage_cached_bytes(storage) <= allowance - 2 * margin) break;
        step_clock(state, SWEEP_UNREFERENCED);
    }
}

void leat__state_tidy(leat__state *state)
{
    leat__storage *storage = state->storage;
    leat__state_settle(state);
    for (leat_store *store = state->stores; store; store = store->next) {
        sweep_traceless(store);
        sweep_litter(store);
    }
    leat__state_report_memory(state);
    if (!state->disk) return;

    size_t allowance = leat__storage_allowance(storage);
    size_t bytes_before = state->reported_cached_bytes;
    follow_clock(state, allowance);
    if (leat__storage_full(storage)) force_eviction(state, allowance - allowance / 16);
    if (state->reported_cached_bytes == bytes_before) return;
    for (leat_store *store = state->stores; store; store = store->next)
        leat__hash_table_shrink(&store->table, &state->pool, &state->lock);
    leat__state_report_memory(state);
}
