/* The record path: get, put, undo and settle. A write never changes a version; it puts a new one in
 * front and logs the one that it replaced. That makes undo trivial, and keeps every read valid
 * until the unit of work is settled. */
#include "state/activity.h"
#include "state/copy.h"
#include "state/disk_format.h"

#include <inttypes.h>

enum {
    REPORT_STEP_BYTES = 32768, /* How far a copy may grow before the storage hears of it. */
    /* A smaller store stays in the processor's cache, unless the node has a great many. */
    SMALLEST_PREFETCHED_COUNT = 4096,
    CROWDED_BYTES = 16 << 20,
    LONGEST_HINTED_KEY = 128,
    LARGEST_KEPT_UNDO_LOG = 4096,
    LARGEST_KEPT_DISK_VALUE = 16384
};

static bool is_usable(const leat_store *store)
{
    return store && !store->access->error;
}

/** `*hash` is set if there is no entry. */
static inline leat__entry *find(leat_store *store, leat_bytes key, uint64_t *hash)
{
    leat__entry *entry = store->recent;
    if (entry && leat__entry_has_key(entry, key)) return entry;
    *hash = leat__hash_key(&store->table, key);
    entry = leat__hash_table_find(&store->table, key, *hash);
    /* Tested first: a store to one byte of the word would stall the load of it that follows. */
    if (entry && !entry->referenced) entry->referenced = true;
    return store->recent = entry;
}

/** Takes `committed`, which is NULL if the entry is to hold nothing or "unknown". */
static leat__entry *add_entry(leat_store *store, leat_bytes key, uint64_t hash, size_t value_size,
                              leat__holding holding, leat__version *committed)
{
    leat__state *state = store->state;
    leat__entry *entry = leat__entry_new(&state->pool, key, value_size);
    if (!entry) {
        if (committed) leat__version_free(&state->pool, committed);
        return NULL;
    }
    entry->holding = holding & 3U;
    if (committed) leat__entry_adopt(&state->pool, entry, committed);
    if (leat__hash_table_insert(&store->table, &state->pool, &state->lock, entry, hash))
        return store->recent = entry;
    leat__entry_free(&state->pool, entry);
    return NULL;
}

/** An entry for a key that is about to be written, made without asking the disk. */
static leat__entry *add_unread_entry(leat_store *store, leat_bytes key, uint64_t hash,
                                     size_t value_size)
{
    leat__holding holding = store->complete ? LEAT__HOLDS_NOTHING : LEAT__HOLDS_UNKNOWN;
    return add_entry(store, key, hash, value_size, holding, NULL);
}

/** Caches what the disk says of a key, in `*entry` or else in a new one. */
static leat_error *load(leat_store *store, leat_bytes key, uint64_t hash, leat__entry **entry)
{
    leat__state *state = store->state;
    leat__value value;
    atomic_store_explicit(&state->reads_disk, true, memory_order_relaxed);
    leat_error *error = leat__disk_fetch(store, key, &state->disk_key, &state->disk_value, &value);
    atomic_store_explicit(&state->reads_disk, false, memory_order_relaxed);
    if (error) return leat_error_wrap(error, "reading the store '%s'", store->name);
    size_t value_size = value.bytes.data ? value.bytes.size : store->usual_value_size;
    leat__version *version = leat__version_new(&state->pool, &value);
    if (state->disk_value.capacity > LARGEST_KEPT_DISK_VALUE) leat_buf_free(&state->disk_value);
    if (!version) return leat_error_no_memory();

    if (!*entry) {
        *entry = add_entry(store, key, hash, value_size, LEAT__HOLDS_NOTHING, version);
        return *entry ? NULL : leat_error_no_memory();
    }
    pthread_mutex_lock(&state->lock);
    leat__entry_adopt(&state->pool, *entry, version);
    pthread_mutex_unlock(&state->lock);
    return NULL;
}

bool leat__state_reads_disk(const leat__state *state)
{
    return atomic_load_explicit(&state->reads_disk, memory_order_relaxed);
}

static bool needs_disk(const leat_store *store, const leat__entry *entry)
{
    return entry ? !leat__entry_is_known(entry) : !store->complete;
}

static inline leat_error *read_stored(leat_store *store, leat_bytes key, leat__value *value)
{
    uint64_t hash = 0;
    leat__entry *entry = find(store, key, &hash);
    if (needs_disk(store, entry)) {
        store->disk_reads++;
        leat_error *error = load(store, key, hash, &entry);
        if (error) return error;
    }
    if (entry) *value = leat__store_current(store, entry);
    return NULL;
}

leat_error *leat__store_stored(leat_store *store, leat_bytes key, leat__value *value)
{
    *value = (leat__value){0};
    return key.size > LEAT_MAX_KEY_BYTES ? NULL : read_stored(store, key, value);
}

leat_error *leat__store_previous(leat_store *store, leat__entry *entry, leat_bytes *content)
{
    const leat__version *sealed = leat__store_write_of(store, entry)->version->older;
    leat_bytes key = leat__entry_key(entry);
    bool unread = !sealed && entry->holding == LEAT__HOLDS_UNKNOWN;
    leat_error *error = unread ? load(store, key, 0, &entry) : NULL;
    if (error) return error;
    leat__value value = sealed ? leat__version_value(sealed) : leat__entry_committed(entry);
    /* It may have been replaced well before it would have expired. */
    if (store->filtered || value.marks) error = leat__filter_read_committed(store, key, &value);
    if (!error) *content = value.bytes;
    return error;
}

bool leat__store_surely_lacks(leat_store *store, leat_bytes key)
{
    uint64_t hash = 0;
    const leat__entry *entry = find(store, key, &hash);
    if (store->ages || needs_disk(store, entry)) return false;
    return !entry || !leat__store_current(store, entry).bytes.data;
}

static inline leat__value look_up(leat_store *store, leat_bytes key)
{
    leat__value value = {0};
    if (!is_usable(store) || !key.data || key.size > LEAT_MAX_KEY_BYTES) return value;
    store->reads++;
    leat_error *error = read_stored(store, key, &value);
    if (!error && (store->filtered || value.marks)) error = leat__filter_read(store, key, &value);
    if (error) value.bytes = LEAT_NULL;
    store->access->error = error;
    return value;
}

leat_bytes leat_store_get(leat_store *store, leat_bytes key)
{
    return look_up(store, key).bytes;
}

leat_entry leat_store_get_entry(leat_store *store, leat_bytes key)
{
    leat__value value = look_up(store, key);
    return (leat_entry){key, value.bytes, value.bytes.data ? value.timestamp_ms : 0};
}

/* An epoch's list goes with it, so the next one starts with as much room as that needed. */
static bool grow_open_writes(leat_store *store)
{
    size_t count = store->open.count;
    return leat__writes_reserve(&store->state->pool, &store->open,
                                count < store->usual_write_count ? store->usual_write_count
                                                                 : count + 1);
}

/** Puts a new open version in front, and sets `*replaced` to the open one that it displaces. False
 *  if memory ran out. */
static inline bool push_version(leat_store *store, leat__entry *entry, const leat__value *value,
                                leat__version **replaced)
{
    leat__state *state = store->state;
    leat__pool *pool = &state->pool;
    leat__writes *open = &store->open;
    leat__version *front = entry->pending ? leat__store_write_of(store, entry)->version : NULL;
    bool first = !front || entry->parity != state->open_parity;
    if (first) {
        if (open->count == LEAT__MOST_WRITES) return false;
        if (open->count == open->capacity && !grow_open_writes(store)) return false;
        if (store->has_index && !entry->indexed && !leat__index_insert(&store->index, pool, entry))
            return false;
    }
    leat__version *version = leat__version_new(pool, value);
    if (!version) return false;

    *replaced = first ? NULL : front;
    state->open_bytes += version->size;
    if (first) {
        version->older = front;
        leat__entry_set_pending(entry, open->count, state->open_parity);
        open->items[open->count++] = (leat__write){entry, version};
        state->open_bytes += sizeof *version + entry->key_size;
    } else {
        if (front->author < version->author) version->author = front->author;
        version->older = front->older;
        open->items[entry->pending - 1].version = version;
        state->open_bytes -= front->size;
    }
    return true;
}

static leat_error *refuse_write(const leat_store *store, leat_bytes key, leat_bytes value)
{
    if (store->access->read_only)
        return leat_error_new(LEAT_ERR_ARGUMENT, "the store '%s' cannot be written here",
                              store->name);
    if (!key.data)
        return leat_error_fix(leat_error_new(LEAT_ERR_BAD_RECORD,
                                             "the store '%s' cannot take a null key", store->name),
                              "give the record a key, or filter it out");
    bool long_key = key.size > LEAT_MAX_KEY_BYTES;
    return leat_error_new(LEAT_ERR_BAD_RECORD,
                          "the store '%s' cannot take a %s of %zu bytes: the limit is %d",
                          store->name, long_key ? "key" : "value", long_key ? key.size : value.size,
                          long_key ? LEAT_MAX_KEY_BYTES : LEAT_MAX_VALUE_BYTES);
}

static bool holds_value(const leat_store *store, const leat__entry *entry)
{
    if (!entry) return false;
    if (!entry->pending) return leat__entry_is_live(entry) && entry->marks != LEAT__MARK_MASK;
    const leat__version *front = leat__store_write_of(store, entry)->version;
    return !front->deleted && front->marks != LEAT__MARK_MASK;
}

/** Readies `*entry` for a write to a key that memory holds no value for. */
static leat_error *admit(leat_store *store, leat_bytes key, uint64_t hash, leat_bytes value,
                         leat__entry **entry, bool *misplaced)
{
    const leat_partitioner *partitioner = store->partitioner;
    if (value.data) store->usual_value_size = value.size;
    if (value.data && partitioner &&
        partitioner->partition(key, store->partitions, partitioner->user) != store->partition) {
        leat_error *error = needs_disk(store, *entry) ? load(store, key, hash, entry) : NULL;
        if (error) return error;
        *misplaced = !holds_value(store, *entry);
    }
    if (!*entry) *entry = add_unread_entry(store, key, hash, value.size);
    return *entry ? NULL : leat_error_no_memory();
}

static bool grow_undo_log(leat__state *state)
{
    leat__undo *undo = leat__pool_grow_array(&state->pool, state->undo, &state->undo_capacity,
                                             state->undo_count + 1, sizeof *undo);
    if (undo) state->undo = undo;
    return undo != NULL;
}

/* `content` is what the key's partition is checked for; null skips that. */
static inline leat_error *write_value(leat_store *store, leat_bytes key, const leat__value *value,
                                      leat_bytes content)
{
    leat__state *state = store->state;
    if (state->undo_count == state->undo_capacity && !grow_undo_log(state))
        return leat_error_no_memory();

    uint64_t hash = 0;
    leat__undo *undo = &state->undo[state->undo_count];
    undo->store = store;
    undo->entry = find(store, key, &hash);
    undo->misplaced = false;
    if (!holds_value(store, undo->entry)) {
        leat_error *error = admit(store, key, hash, content, &undo->entry, &undo->misplaced);
        if (error) return error;
        store->misplaced_count += undo->misplaced;
    }
    undo->pending = undo->entry->pending;
    if (!push_version(store, undo->entry, value, &undo->replaced)) {
        store->misplaced_count -= undo->misplaced;
        return leat_error_no_memory();
    }
    state->undo_count++;
    return NULL;
}

leat_error *leat__store_write(leat_store *store, leat_bytes key, const leat__value *value)
{
    return write_value(store, key, value, LEAT_NULL);
}

static leat_error *put(leat_store *store, leat_bytes key, leat_bytes content, int64_t timestamp_ms,
                       int64_t ttl_ms)
{
    if (store->access->read_only || !key.data || key.size > LEAT_MAX_KEY_BYTES ||
        (content.data && content.size > LEAT_MAX_VALUE_BYTES))
        return refuse_write(store, key, content);
    leat__value value = {content, timestamp_ms, LEAT__NOT_YET_MS, 0, LEAT__BY_USER};
    leat_error *error = store->filtered ? leat__filter_write(store, key, ttl_ms, &value) : NULL;
    return error ? error : write_value(store, key, &value, content);
}

void leat_store_put(leat_store *store, leat_bytes key, leat_bytes value)
{
    if (is_usable(store))
        store->access->error = put(store, key, value, store->access->timestamp_ms, 0);
}

void leat_store_put_entry(leat_store *store, const leat_entry *entry)
{
    if (is_usable(store) && entry)
        store->access->error = put(store, entry->key, entry->value, entry->timestamp_ms, 0);
}

void leat_store_put_ttl(leat_store *store, leat_bytes key, leat_bytes value, int64_t ttl_ms)
{
    if (!is_usable(store)) return;
    leat__access *access = store->access;
    if (!store->policy.ttl_ms)
        access->error = leat_error_fix(
            leat_error_new(LEAT_ERR_ARGUMENT, "the store '%s' has no TTL to override", store->name),
            "give its policy a `ttl_ms`, which may be LEAT_FOREVER");
    else if (ttl_ms <= 0)
        access->error =
            leat_error_new(LEAT_ERR_BAD_RECORD,
                           "the store '%s' cannot take a TTL of %" PRId64 " ms: the least is 1",
                           store->name, ttl_ms);
    else
        access->error = put(store, key, value, access->timestamp_ms, ttl_ms);
}

void leat_store_delete(leat_store *store, leat_bytes key)
{
    leat_store_put(store, key, LEAT_NULL);
}

bool leat__store_misplaced(const leat_store *store)
{
    return store && store->misplaced_count;
}

bool leat__store_stage(leat_store *store, leat_bytes key, const leat__value *value)
{
    uint64_t hash = 0;
    leat__entry *entry = find(store, key, &hash);
    if (!entry && !(entry = add_unread_entry(store, key, hash, value->bytes.size))) return false;
    leat__version *replaced = NULL;
    if (!push_version(store, entry, value, &replaced)) return false;
    if (replaced) leat__version_free(&store->state->pool, replaced);
    return true;
}

void leat__store_prefetch_slot(const leat_store *store, uint64_t hash)
{
    const leat__hash_table *table = &store->table;
    if (table->capacity) leat__prefetch((const void *)&table->slots[hash & (table->capacity - 1)]);
}

/** The entry that a hash most likely stands for, found without touching any; or NULL. */
static inline const leat__entry *guess_entry(const leat_store *store, uint64_t hash)
{
    const leat__hash_table *table = &store->table;
    size_t mask = table->capacity - 1;
    for (size_t at = hash; table->capacity; at++) {
        uint64_t slot = atomic_load_explicit(&table->slots[at & mask], memory_order_relaxed);
        if (!slot || (slot ^ hash) <= LEAT__SLOT_BELOW_HASH) return leat__slot_entry(slot);
    }
    return NULL;
}

void leat__store_prefetch_entry(const leat_store *store, uint64_t hash)
{
    const leat__entry *entry = guess_entry(store, hash);
    if (entry) leat__entry_prefetch(entry);
}

static void prefetch_value(const leat_store *store, uint64_t hash)
{
    const leat__entry *entry = guess_entry(store, hash);
    if (entry && entry->pending)
        leat__prefetch(leat__store_write_of(store, entry));
    else if (entry)
        leat__entry_prefetch_value(entry);
}

/* Each address is found at the one before. So a hint fetches its own slot, the entry of an earlier
 * hint whose slot has arrived by now, and the value of one that is earlier still. */
void leat__store_prefetch(leat_store *store, leat_bytes key)
{
    if (!store || (store->table.count < SMALLEST_PREFETCHED_COUNT &&
                   leat__storage_cached_bytes(store->state->storage) < CROWDED_BYTES))
        return;
    size_t ring_size = sizeof store->hinted_hashes / sizeof *store->hinted_hashes;
    uint64_t *hash = &store->hinted_hashes[store->hint_count++ % ring_size];
    prefetch_value(store, *hash);
    if (key.data) {
        *hash = leat__hash_key(&store->table, key);
        leat__store_prefetch_slot(store, *hash);
    }
    leat__store_prefetch_entry(
        store, store->hinted_hashes[(store->hint_count + ring_size / 2 - 1) % ring_size]);
}

void leat__store_prefetch_alike(leat_store *store, leat_bytes key, size_t suffix_size)
{
    char whole[LONGEST_HINTED_KEY];
    const leat__entry *recent = store->recent;
    if (!key.data || !recent || recent->key_size < suffix_size ||
        key.size > sizeof whole - suffix_size) {
        leat__store_prefetch(store, LEAT_NULL);
        return;
    }
    leat__copy_small(whole, key.data, key.size);
    leat__copy_small(whole + key.size, recent->bytes + recent->key_size - suffix_size, suffix_size);
    leat__store_prefetch(store, (leat_bytes){whole, key.size + suffix_size});
}

void leat_store_prefetch(const leat_store *store, leat_bytes key)
{
    if (store && key.data) leat__store_prefetch_slot(store, leat__hash_key(&store->table, key));
}

void leat__store_note_litter(leat_store *store, const leat__entry *entry)
{
    if (leat__entry_is_live(entry)) return;
    /* Once there is enough to sweep, the flush to wait for stays put, or it might never come. */
    if (store->litter_count++ <= store->table.count / 4 &&
        entry->generation > store->litter_generation)
        store->litter_generation = entry->generation;
}

size_t leat__state_mark(const leat__state *state)
{
    return state->undo_count;
}

void leat__state_undo(leat__state *state, size_t mark)
{
    while (state->undo_count > mark) {
        const leat__undo *undo = &state->undo[--state->undo_count];
        leat__entry *entry = undo->entry;
        leat__write *write = leat__store_write_of(undo->store, entry);
        leat__version *version = write->version;
        undo->store->misplaced_count -= undo->misplaced;
        state->open_bytes -= version->size;
        if (undo->replaced) {
            write->version = undo->replaced;
            state->open_bytes += undo->replaced->size;
        } else {
            entry->pending = undo->pending & LEAT__MOST_WRITES;
            entry->parity = !state->open_parity;
            undo->store->open.count--;
            state->open_bytes -= sizeof *version + entry->key_size;
            leat__store_note_litter(undo->store, entry);
        }
        version->older = state->undone;
        state->undone = version;
    }
}

void leat__state_settle(leat__state *state)
{
    leat__pool *pool = &state->pool;
    for (size_t i = 0; i < state->undo_count; i++)
        if (state->undo[i].replaced) leat__version_free(pool, state->undo[i].replaced);
    state->undo_count = 0;
    while (state->undone) {
        leat__version *version = state->undone;
        state->undone = version->older;
        leat__version_free(pool, version);
    }
    if (state->undo_capacity > LARGEST_KEPT_UNDO_LOG) {
        leat__pool_free_array(pool, state->undo, &state->undo_capacity, sizeof *state->undo);
        state->undo = NULL;
    }
    if (state->scanning) leat__state_end_scans(state);
    if (state->blocks.size && !state->holds_blocks) leat__state_release_blocks(state);
    if (pool->bytes > state->reported_pool_bytes + REPORT_STEP_BYTES)
        leat__state_report_memory(state);
}

void leat__state_begin_inner(leat__state *state, leat__inner_unit *inner)
{
    *inner = (leat__inner_unit){state->undo_count, state->iterators,
                                leat__arena_here(&state->scan_arena)};
}

static bool is_among(const leat_store *store, leat_store *const *stores, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (stores[i] == store) return true;
    return false;
}

void leat__state_settle_inner(leat__state *state, const leat__inner_unit *inner,
                              leat_store *const *outer_stores, size_t outer_count)
{
    while (state->undo_count > inner->mark) {
        const leat__undo *undo = &state->undo[--state->undo_count];
        if (!undo->replaced) continue;
        if (is_among(undo->store, outer_stores, outer_count)) {
            undo->replaced->older = state->undone;
            state->undone = undo->replaced;
        } else {
            leat__version_free(&state->pool, undo->replaced);
        }
    }
    if (state->scanning) leat__state_end_inner_scans(state, inner);
    if (state->pool.bytes > state->reported_pool_bytes + REPORT_STEP_BYTES)
        leat__state_report_memory(state);
}

size_t leat__state_open_bytes(const leat__state *state)
{
    return state->open_bytes + state->echo.size;
}
