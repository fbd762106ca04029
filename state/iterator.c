/* A range merges the store's index with a disk cursor, and where both have a key the index wins.
 * The archive has the keys that neither holds. A complete store needs no cursor. The index is built
 * by a store's first scan, so a store that is never scanned pays nothing for order.
 *
 * A flush may finish in the middle of a scan. That is harmless, because an entry leaves the index
 * only if it was already clean before the first cursor of the unit of work was opened. */
#include "base/text.h"
#include "state/cold_read.h"
#include "state/copy.h"
#include "state/disk_format.h"
#include "state/sort.h"

struct leat_iterator {
    leat_store *store;
    bool lists_changes;
    bool finished;

    size_t next_change;
    size_t change_count;

    leat_bytes from; /* Once `started`, the last key passed. */
    leat_bytes to;
    size_t key_size; /* Unless 0, keys of other sizes are passed over. */
    bool started;
    leat__index_node *node;
    uint64_t revision; /* Of the index, when `node` was found. */

    void *cursor;
    leat__pair stored; /* The cursor's pair, without the store's prefix. */
    leat_iterator *next_with_cursor;

    leat__cold_cursor cold;
    bool cold_is_next; /* Its entry has not been passed. */
};

static bool fail(leat_store *store, leat_error *error)
{
    store->access->error = leat_error_wrap(error, "scanning the store '%s'", store->name);
    return false;
}

leat_arena *leat__state_unit_arena(leat__state *state)
{
    if (!state->scanning) state->scan_generation = leat__state_clean_generation(state);
    state->scanning = true;
    return &state->scan_arena;
}

static leat_iterator *new_iterator(leat_store *store)
{
    if (!store || store->access->error) return NULL;
    leat_iterator *iterator =
        leat_arena_alloc(leat__state_unit_arena(store->state), sizeof *iterator);
    if (iterator)
        *iterator = (leat_iterator){.store = store};
    else
        fail(store, leat_error_no_memory());
    return iterator;
}

static bool belongs_in_index(const leat_store *store, const leat__entry *entry)
{
    return entry->pending || entry->generation > store->state->scan_generation ||
           (store->complete && leat__entry_is_live(entry));
}

/** Inserts from the last key to the first, so that each search ends at once. */
static bool build_index(leat_store *store)
{
    leat__pool *pool = &store->state->pool;
    leat__sort_item *items = malloc((store->table.count + 1) * sizeof *items);
    if (!items) return false;
    size_t count = 0;
    for (size_t at = 0; at < store->table.capacity; at++) {
        leat__entry *entry = leat__hash_table_at(&store->table, at);
        if (entry && belongs_in_index(store, entry)) items[count++].entry = entry;
    }
    leat__sort_entries(items, count);
    while (count && leat__index_insert(&store->index, pool, items[count - 1].entry))
        count--;
    free(items);
    if (count) leat__index_clear(&store->index, pool);
    return store->has_index = !count;
}

static bool step_cursor(leat_iterator *iterator)
{
    leat_store *store = iterator->store;
    leat__pair *pair = &iterator->stored;
    leat_error *error = store->state->storage->disks->cursor_next(iterator->cursor, pair);
    if (error) return fail(store, error);
    if (pair->key.data) {
        pair->key.data = (const char *)pair->key.data + leat__disk_prefix_size(store);
        pair->key.size -= leat__disk_prefix_size(store);
    }
    return true;
}

static bool open_cursor(leat_iterator *iterator)
{
    leat_store *store = iterator->store;
    leat__state *state = store->state;
    leat_buf from = leat_arena_buf(&state->scan_arena);
    leat_buf to = leat_arena_buf(&state->scan_arena);
    leat__disk_range(store, iterator->from, iterator->to, &from, &to);
    if (from.failed || to.failed) return fail(store, leat_error_no_memory());

    leat_error *error = state->storage->disks->cursor_open(
        state->disk, leat_buf_bytes(&from), leat_buf_bytes(&to), false, &iterator->cursor);
    if (error) return fail(store, error);
    iterator->next_with_cursor = state->iterators;
    state->iterators = iterator;
    return step_cursor(iterator);
}

static void seek_index(leat_iterator *iterator)
{
    leat__index *index = &iterator->store->index;
    leat__index_node *node = leat__index_seek(index, iterator->from);
    if (node && iterator->started && leat__entry_has_key(node->entry, iterator->from))
        node = node->next[0];
    iterator->node = node;
    iterator->revision = index->revision;
}

static bool start_range(leat_iterator *iterator)
{
    leat_store *store = iterator->store;
    if (store->state->scan_arena.failed || (!store->has_index && !build_index(store)))
        return fail(store, leat_error_no_memory());
    iterator->finished = iterator->to.data && leat_bytes_compare(iterator->from, iterator->to) >= 0;
    seek_index(iterator);
    iterator->cold = (leat__cold_cursor){.catalogue = store->catalogue,
                                         .from = iterator->from,
                                         .to = iterator->to,
                                         .source = leat__store_block,
                                         .user = store};
    return iterator->finished || store->complete || open_cursor(iterator);
}

leat_iterator *leat_store_range(leat_store *store, leat_bytes from, leat_bytes to)
{
    leat_iterator *iterator = new_iterator(store);
    if (!iterator) return NULL;
    iterator->from = leat_arena_copy(&store->state->scan_arena, from);
    iterator->to = leat_arena_copy(&store->state->scan_arena, to);
    return start_range(iterator) ? iterator : NULL;
}

leat_iterator *leat__store_range_alike(leat_store *store, leat_bytes from, leat_bytes to)
{
    leat_iterator *iterator = leat_store_range(store, from, to);
    if (iterator) iterator->key_size = from.size;
    return iterator;
}

leat_iterator *leat_store_prefix(leat_store *store, leat_bytes prefix)
{
    leat_iterator *iterator = new_iterator(store);
    if (!iterator) return NULL;
    iterator->from = leat_arena_copy(&store->state->scan_arena, prefix);
    iterator->to = leat__beyond_prefix(&store->state->scan_arena, prefix);
    return start_range(iterator) ? iterator : NULL;
}

leat_iterator *leat_store_changes(leat_store *store)
{
    leat_iterator *iterator = new_iterator(store);
    if (!iterator) return NULL;
    iterator->lists_changes = true;
    iterator->change_count = store->open.count;
    return iterator;
}

typedef struct timed_change {
    int64_t time_ms;
    size_t place;
    leat__write write;
} timed_change;

static int compare_changes(const void *a, const void *b)
{
    const timed_change *first = a, *second = b;
    if (first->time_ms != second->time_ms) return first->time_ms < second->time_ms ? -1 : 1;
    return (first->place > second->place) - (first->place < second->place);
}

leat_error *leat__store_sort_changes(leat_store *store)
{
    leat__writes *open = &store->open;
    if (open->count < 2) return NULL;
    timed_change *changes = malloc(open->count * sizeof *changes);
    if (!changes) return leat_error_no_memory();
    for (size_t at = 0; at < open->count; at++)
        changes[at] = (timed_change){open->items[at].version->timestamp_ms, at, open->items[at]};
    qsort(changes, open->count, sizeof *changes, compare_changes);
    for (size_t at = 0; at < open->count; at++) {
        open->items[at] = changes[at].write;
        leat__entry_set_pending(open->items[at].entry, at, store->state->open_parity);
    }
    free(changes);
    return NULL;
}

static bool next_change(leat_iterator *iterator, leat_entry *out)
{
    const leat__writes *open = &iterator->store->open;
    while (iterator->next_change < iterator->change_count && iterator->next_change < open->count) {
        size_t at = iterator->next_change++;
        leat__writes_prefetch(open, at);
        leat__value value = leat__version_value(open->items[at].version);
        if (value.author != LEAT__BY_USER) continue;
        *out = (leat_entry){leat__entry_key(open->items[at].entry), leat__value_content(&value),
                            value.timestamp_ms};
        return true;
    }
    return false;
}

leat_bytes leat_iterator_previous(leat_iterator *changes)
{
    leat_bytes content = LEAT_NULL;
    leat_store *store = changes ? changes->store : NULL;
    if (!store || store->access->error || !changes->next_change ||
        changes->next_change > store->open.count)
        return content;
    store->access->error =
        leat__store_previous(store, store->open.items[changes->next_change - 1].entry, &content);
    return content;
}

/** The next entry of the index within the range. Drops those that it no longer needs. */
static leat__entry *peek_index(leat_iterator *iterator)
{
    leat_store *store = iterator->store;
    if (iterator->revision != store->index.revision) seek_index(iterator);
    while (iterator->node) {
        leat__entry *entry = iterator->node->entry;
        if (iterator->to.data && leat_bytes_compare(leat__entry_key(entry), iterator->to) >= 0)
            return NULL;
        if (belongs_in_index(store, entry)) return entry;
        iterator->node = iterator->node->next[0];
        leat__index_remove(&store->index, &store->state->pool, entry);
        iterator->revision = store->index.revision;
    }
    return NULL;
}

/** Copies the cursor's pair, which has to outlive the cursor's next step. */
static bool take_stored(leat_iterator *iterator, leat_bytes *key, leat__value *value)
{
    leat__state *state = iterator->store->state;
    leat_error *error = leat__disk_value_read(state, iterator->stored.value, value);
    if (error) return fail(iterator->store, error);
    *key = leat_arena_copy(&state->scan_arena, iterator->stored.key);
    value->bytes = leat_arena_copy(&state->scan_arena, value->bytes);
    return !state->scan_arena.failed || fail(iterator->store, leat_error_no_memory());
}

/** A null key comes after every other. */
static int compare_heads(leat_bytes a, leat_bytes b)
{
    if (a.data && b.data) return leat_bytes_compare(a, b);
    return a.data ? -1 : 1;
}

static bool peek_archive(leat_iterator *iterator)
{
    if (iterator->cold_is_next || !iterator->cold.catalogue) return true;
    iterator->cold_is_next = true;
    leat_error *error = leat__cold_cursor_next(&iterator->cold);
    return !error || fail(iterator->store, error);
}

/** Passes the next key of any source, which may be a deleted one. */
static bool step_range(leat_iterator *iterator, leat_bytes *key, leat__value *value)
{
    if (!peek_archive(iterator)) return false;
    const leat__entry *cached = peek_index(iterator);
    leat_bytes cached_key = cached ? leat__entry_key(cached) : LEAT_NULL;
    int order = compare_heads(cached_key, iterator->stored.key);
    *key = order <= 0 ? cached_key : iterator->stored.key;
    int cold_order = compare_heads(iterator->cold.key, *key);
    *value = (leat__value){0};

    if (!key->data && cold_order > 0) return false;
    if (cold_order < 0) {
        *key = iterator->cold.key;
    } else if (order <= 0 && cached) {
        *value = leat__store_current(iterator->store, cached);
        iterator->node = iterator->node->next[0];
    } else if (!take_stored(iterator, key, value)) {
        return false;
    }
    if (cold_order <= 0 && !value->bytes.data) *value = iterator->cold.value;
    iterator->cold_is_next = cold_order > 0;
    iterator->from = *key;
    iterator->started = true;
    return cold_order < 0 || order < 0 || step_cursor(iterator);
}

bool leat_iterator_next(leat_iterator *iterator, leat_entry *entry)
{
    if (!iterator || iterator->finished || iterator->store->access->error) return false;
    if (iterator->lists_changes) return next_change(iterator, entry);
    leat__expiry expiry = leat__store_expiry(iterator->store);
    leat__value value;
    for (leat_bytes key; step_range(iterator, &key, &value);) {
        leat_bytes content = leat__visible(&expiry, &value);
        if (!content.data || (iterator->key_size && key.size != iterator->key_size)) continue;
        leat_store *store = iterator->store;
        if (store->filtered || value.marks) {
            leat_error *error = leat__store_upgrade(store, &value, &content);
            if (error) return fail(store, error);
        }
        *entry = (leat_entry){key, content, value.timestamp_ms};
        return true;
    }
    iterator->finished = true;
    return false;
}

static void close_cursors(leat__state *state, const leat_iterator *first_kept)
{
    for (; state->iterators != first_kept; state->iterators = state->iterators->next_with_cursor)
        state->storage->disks->cursor_close(state->iterators->cursor);
}

void leat__state_end_scans(leat__state *state)
{
    close_cursors(state, NULL);
    leat_arena_reset(&state->scan_arena);
    state->scanning = false;
}

void leat__state_end_inner_scans(leat__state *state, const leat__inner_unit *inner)
{
    close_cursors(state, inner->iterators);
    leat__arena_rewind(&state->scan_arena, inner->scan_arena);
}
