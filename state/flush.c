/* A flush writes the entries that were dirty when it began, as they were then, in key order. It
 * does not copy them first, which could double the memory. It sorts pointers, and then copies a
 * small batch at a time under the lock, while the owner goes on committing. Before a commit
 * replaces a value that the flush covers, it preserves the old one here.
 *
 * Nothing is marked until the disk has the whole of it, so a failed flush has nothing to undo. */
#include "state/copy.h"
#include "state/disk_format.h"
#include "state/sort.h"

enum {
    LARGEST_TAIL_BYTES = 64 << 20,
    OLDEST_CHANGE_MS = 5000,
    OLDEST_POSITION_MS = 60000,
    /* Writing and compacting a change costs several times what replaying it does, so a large flush
     * waits until it spares a restart that much more. */
    SMALL_FLUSH_BYTES = 1 << 20,
    TAIL_PER_DIRTY_BYTE = 4,

    POINTERS_PER_LOCK = 2048,
    BATCH_PAIRS = 256,
    BATCH_BYTES = 65536
};

typedef struct batch_pair {
    size_t start;
    size_t key_size;
    size_t value_size; /* 0 deletes: a stored value always has a header. */
} batch_pair;

typedef struct leat__flush {
    leat__state *state;
    uint32_t generation;
    leat__position position;
    size_t dirty_bytes;
    size_t log_bytes;
    leat_buf summary;
    bool summary_given;

    /* Shared with the owner, under the lock. */
    leat__preserved **buckets;
    size_t bucket_count;
    leat_arena preserved; /* If it has failed, so has the flush. */
    size_t held_bytes;

    leat_store *store;
    leat__sort_item *items;
    size_t item_count;
    size_t next_item;

    leat_buf batch;
    batch_pair pairs[BATCH_PAIRS];
    size_t pair_count;
    size_t next_pair;
} leat__flush;

static bool is_memory_short(const leat__storage *storage, size_t dirty_bytes)
{
    if (leat__storage_full(storage)) return true;
    size_t all_dirty = atomic_load(&storage->dirty_bytes);
    size_t usual_share = all_dirty / (atomic_load(&storage->copy_count) + 1);
    return leat__storage_crowded(storage) && dirty_bytes >= usual_share;
}

bool leat__state_flush_due(leat__state *state, int64_t now_ms)
{
    if (!state->disk) return false;
    pthread_mutex_lock(&state->lock);
    bool behind = !state->position_flushed;
    size_t dirty_bytes = state->dirty_bytes;
    size_t log_bytes = state->unflushed_log_bytes;
    bool wanted = state->wanted_durable > state->durable.sequence;
    /* The changelog is not trimmed past what the disk holds. That is not worth a large flush, for
     * which the limits on the tail and on its age are near enough. */
    wanted |= leat__state_locked_floor(state) > state->durable.next_offset &&
              !state->position.partial_since && dirty_bytes <= SMALL_FLUSH_BYTES;
    pthread_mutex_unlock(&state->lock);
    if (!behind || wanted) return behind;

    if (!state->flush_timer_running) state->unflushed_since_ms = now_ms;
    state->flush_timer_running = true;
    int64_t age_ms = now_ms - state->unflushed_since_ms;
    if (log_bytes >= LARGEST_TAIL_BYTES || age_ms >= OLDEST_POSITION_MS) return true;
    bool pays = dirty_bytes <= SMALL_FLUSH_BYTES || log_bytes >= TAIL_PER_DIRTY_BYTE * dirty_bytes;
    return dirty_bytes &&
           ((age_ms >= OLDEST_CHANGE_MS && pays) || is_memory_short(state->storage, dirty_bytes));
}

bool leat__state_want_durable(leat__state *state, uint64_t sequence)
{
    pthread_mutex_lock(&state->lock);
    if (sequence > state->wanted_durable) state->wanted_durable = sequence;
    bool durable = !state->disk || state->durable.sequence >= sequence;
    pthread_mutex_unlock(&state->lock);
    return durable;
}

bool leat__state_take_deletions(leat__state *state)
{
    bool deleted = state->flush_deleted;
    state->flush_deleted = false;
    return deleted;
}

static leat__preserved **bucket_of(const leat__flush *flush, const leat__entry *entry)
{
    uint64_t hash = (uintptr_t)entry * UINT64_C(0x9e3779b97f4a7c15);
    return &flush->buckets[hash >> 32 & (flush->bucket_count - 1)];
}

void leat__flush_preserve(leat__flush *flush, leat_store *store, leat__entry *entry)
{
    leat__preserved *preserved = leat_arena_alloc(&flush->preserved, sizeof *preserved);
    if (!preserved) return;
    leat__preserved **bucket = bucket_of(flush, entry);
    *preserved = (leat__preserved){*bucket, store->preserved, entry, leat__entry_committed(entry)};
    preserved->value.bytes = leat_arena_copy(&flush->preserved, preserved->value.bytes);
    *bucket = store->preserved = preserved;

    size_t reserved = flush->preserved.reserved_bytes;
    if (reserved == flush->held_bytes) return;
    atomic_fetch_add(&flush->state->storage->held_bytes, reserved - flush->held_bytes);
    flush->held_bytes = reserved;
}

static leat__value value_to_flush(const leat__flush *flush, const leat__entry *entry)
{
    if (entry->generation <= flush->generation) return leat__entry_committed(entry);
    const leat__preserved *preserved = *bucket_of(flush, entry);
    while (preserved->entry != entry)
        preserved = preserved->next_in_bucket;
    return preserved->value;
}

/* Most windows and sessions come and go between two flushes. */
static bool leaves_no_trace(const leat__flush *flush, const leat__entry *entry)
{
    return entry->never_flushed && entry->generation <= flush->generation &&
           entry->holding == LEAT__HOLDS_NOTHING;
}

/** Moves on to the next store with anything to write, or to NULL, and sorts its entries. */
static leat_error *next_store(leat__flush *flush)
{
    leat__state *state = flush->state;
    pthread_mutex_lock(&state->lock);
    leat_store *store = flush->store ? flush->store->next : state->stores;
    while (store && !store->flushing_count)
        store = store->next;
    pthread_mutex_unlock(&state->lock);
    if (!(flush->store = store)) return NULL;

    size_t count = store->flushing_count;
    free(flush->items);
    if (!(flush->items = malloc(count * sizeof *flush->items))) return leat_error_no_memory();
    flush->item_count = flush->next_item = 0;
    for (size_t at = 0; at < count;) {
        size_t end = count - at > POINTERS_PER_LOCK ? at + POINTERS_PER_LOCK : count;
        pthread_mutex_lock(&state->lock);
        for (; at < end; at++) {
            if (at + LEAT__LOOKAHEAD < end)
                leat__prefetch(store->dirty.items[at + LEAT__LOOKAHEAD]);
            if (!leaves_no_trace(flush, store->dirty.items[at]))
                flush->items[flush->item_count++].entry = store->dirty.items[at];
        }
        pthread_mutex_unlock(&state->lock);
    }
    leat__sort_entries(flush->items, flush->item_count);
    return NULL;
}

static bool add_to_batch(leat__flush *flush, const leat__entry *entry)
{
    leat__value value = value_to_flush(flush, entry);
    size_t prefix_size = leat__disk_prefix_size(flush->store);
    size_t key_size = prefix_size + entry->key_size;
    char *out = leat_buf_reserve(&flush->batch,
                                 key_size + LEAT__DISK_VALUE_HEADER_BYTES + value.bytes.size);
    if (!out) return false;
    leat__copy_small(out, flush->store->name, prefix_size);
    leat__copy_small(out + prefix_size, entry->bytes, entry->key_size);
    out += key_size;
    size_t value_size = value.bytes.data ? (size_t)(leat__disk_value_put(out, &value) - out) : 0;
    flush->pairs[flush->pair_count++] = (batch_pair){flush->batch.size, key_size, value_size};
    flush->batch.size += key_size + value_size;
    flush->state->flush_deleted |= !value_size;
    return true;
}

/** Leaves the batch empty at the end of the flush. */
static leat_error *fill_batch(leat__flush *flush)
{
    flush->pair_count = flush->next_pair = 0;
    leat_buf_clear(&flush->batch);
    while (flush->next_item == flush->item_count) {
        leat_error *error = next_store(flush);
        if (error || !flush->store) return error;
    }
    size_t left = flush->item_count - flush->next_item;
    size_t count = left < BATCH_PAIRS ? left : BATCH_PAIRS;
    const leat__sort_item *items = flush->items + flush->next_item;

    pthread_mutex_lock(&flush->state->lock);
    bool sound = !flush->preserved.failed;
    for (size_t i = 0; sound && i < count && flush->batch.size < BATCH_BYTES; i++) {
        if (i + LEAT__LOOKAHEAD < left) leat__entry_prefetch(items[i + LEAT__LOOKAHEAD].entry);
        sound = add_to_batch(flush, items[i].entry);
    }
    pthread_mutex_unlock(&flush->state->lock);
    flush->next_item += flush->pair_count;
    return sound ? NULL : leat_error_no_memory();
}

static leat_error *next_pair(void *source, leat__pair *out)
{
    leat__flush *flush = source;
    *out = (leat__pair){LEAT_NULL, LEAT_NULL};
    if (!flush->summary_given) {
        flush->summary_given = true;
        *out = (leat__pair){LEAT__SUMMARY_KEY, leat_buf_bytes(&flush->summary)};
        return NULL;
    }
    if (flush->next_pair == flush->pair_count) {
        leat_error *error = fill_batch(flush);
        if (error || !flush->pair_count) return error;
    }
    const batch_pair *pair = &flush->pairs[flush->next_pair++];
    const char *key = flush->batch.data + pair->start;
    out->key = (leat_bytes){key, pair->key_size};
    if (pair->value_size) out->value = (leat_bytes){key + pair->key_size, pair->value_size};
    return NULL;
}

/** Closes the generation, under the lock. */
static leat_error *begin_flush(leat__flush *flush)
{
    leat__state *state = flush->state;
    if (state->generation == UINT32_MAX)
        return leat_error_fix(leat_error_new(LEAT_ERR_TOO_LARGE, "it has had 2^32 flushes"),
                              "restart the node");
    size_t entry_count = 0;
    for (leat_store *store = state->stores; store; store = store->next) {
        store->flushing_count = store->dirty.count;
        store->on_disk |= store->dirty.count > 0;
        entry_count += store->dirty.count;
    }
    for (flush->bucket_count = 1; flush->bucket_count < entry_count / 8;)
        flush->bucket_count *= 2;
    flush->buckets = calloc(flush->bucket_count, sizeof *flush->buckets);
    leat__disk_summary_write(state, &flush->summary);
    if (!flush->buckets || flush->summary.failed) return leat_error_no_memory();

    flush->generation = state->generation++;
    flush->position = state->position;
    flush->dirty_bytes = state->dirty_bytes;
    flush->log_bytes = state->unflushed_log_bytes;
    state->flush = flush;
    return NULL;
}

/** Takes the flushed entries off the dirty list, but for those that have changed again. */
static void shorten_dirty_list(leat_store *store)
{
    leat__entries *dirty = &store->dirty;
    if (!store->flushing_count) return;
    size_t kept = 0;
    for (const leat__preserved *again = store->preserved; again; again = again->next_in_store)
        dirty->items[kept++] = again->entry;
    size_t later = dirty->count - store->flushing_count;
    memmove(dirty->items + kept, dirty->items + store->flushing_count,
            later * sizeof *dirty->items);
    dirty->count = kept + later;
}

/** Under the lock. */
static void end_flush(leat__flush *flush, bool written)
{
    leat__state *state = flush->state;
    for (leat_store *store = state->stores; store; store = store->next) {
        if (written) shorten_dirty_list(store);
        store->flushing_count = 0;
        store->preserved = NULL;
    }
    state->flush = NULL;
    atomic_fetch_sub(&state->storage->held_bytes, flush->held_bytes);
    if (!written) return;

    atomic_store_explicit(&state->clean_generation, flush->generation, memory_order_release);
    atomic_fetch_sub(&state->storage->dirty_bytes, flush->dirty_bytes);
    state->dirty_bytes -= flush->dirty_bytes;
    state->unflushed_log_bytes -= flush->log_bytes;
    state->durable = flush->position;
    state->position_flushed = state->position.sequence == flush->position.sequence;
    state->flush_timer_running = false;
}

leat_error *leat__state_flush(leat__state *state)
{
    if (!state->disk) return NULL;
    leat__flush flush = {.state = state};
    pthread_mutex_lock(&state->lock);
    bool needed = !state->position_flushed;
    leat_error *error = needed ? begin_flush(&flush) : NULL;
    pthread_mutex_unlock(&state->lock);
    if (!needed) return NULL;

    if (!error) error = state->storage->disks->write(state->disk, next_pair, &flush);

    pthread_mutex_lock(&state->lock);
    if (!error && flush.preserved.failed) error = leat_error_no_memory();
    end_flush(&flush, !error);
    pthread_mutex_unlock(&state->lock);

    leat__arena_release(&flush.preserved);
    leat_buf_free(&flush.summary);
    leat_buf_free(&flush.batch);
    free(flush.buckets);
    free(flush.items);
    return leat_error_wrap(error, "flushing '%s'", state->name);
}
