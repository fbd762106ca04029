/* A range of committed state, for a thread that does not own the copy.
 *
 * The disk is read first, with no lock. Every key whose committed value differs from what was read
 * is dirty, unless a flush ended meanwhile, and then the disk is read again. So laying the dirty
 * entries over it, under the lock, gives the range as it stood at one epoch. That walks the whole
 * dirty list, which costs the owner nothing between scans, as an index would.
 *
 * The archive of that epoch is merged in last. Until then an entry with a null value stands for a
 * key that hides it. */
#include "state/cold_read.h"
#include "state/copy.h"
#include "state/disk_format.h"
#include "state/upgrade.h"

enum {
    UNLOCKED_ATTEMPTS = 3,
    WIDEST_SPARE = 4096 /* Stored entries that are read in case the first ones have been deleted. */
};

typedef struct candidate {
    leat_entry entry;
    uint32_t version;
} candidate;

/** The smallest entries offered so far, as a heap with the largest first. */
typedef struct selection {
    candidate *entries;
    size_t count;
    size_t capacity;
} selection;

typedef struct stored_entry {
    leat_bytes key;
    leat__value value;
} stored_entry;

typedef struct stored_run {
    stored_entry *entries;
    size_t count;
    leat_bytes next; /**< The first key left unread; null if the range has no more. */
} stored_run;

static bool is_before(const candidate *a, const candidate *b)
{
    return leat_bytes_compare(a->entry.key, b->entry.key) < 0;
}

static void sift_down(selection *chosen, candidate entry)
{
    candidate *heap = chosen->entries;
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < chosen->count; at = child) {
        child += child + 1 < chosen->count && is_before(&heap[child], &heap[child + 1]);
        if (!is_before(&entry, &heap[child])) break;
        heap[at] = heap[child];
    }
    heap[at] = entry;
}

static void offer(selection *chosen, candidate entry)
{
    candidate *heap = chosen->entries;
    if (chosen->count == chosen->capacity) {
        if (is_before(&entry, &heap[0])) sift_down(chosen, entry);
        return;
    }
    size_t at = chosen->count++;
    for (; at && is_before(&heap[(at - 1) / 2], &entry); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = entry;
}

/** Puts the entries in key order, and returns how many there are. */
static size_t sort(selection *chosen)
{
    size_t count = chosen->count;
    while (chosen->count > 1) {
        candidate largest = chosen->entries[0];
        sift_down(chosen, chosen->entries[--chosen->count]);
        chosen->entries[chosen->count] = largest;
    }
    return count;
}

static leat_error *read_stored(const leat_store *store, const leat__scan *scan, size_t most,
                               stored_run *run)
{
    const leat__state *state = store->state;
    const leat__disks *disks = state->storage->disks;
    leat_buf from = leat_arena_buf(scan->arena), to = leat_arena_buf(scan->arena);
    leat__disk_range(store, scan->from, scan->to, &from, &to);
    *run = (stored_run){.entries = leat__arena_array(scan->arena, most, sizeof *run->entries)};
    if (scan->arena->failed) return leat_error_no_memory();

    void *cursor = NULL;
    leat_error *error =
        disks->cursor_open(state->disk, leat_buf_bytes(&from), leat_buf_bytes(&to), false, &cursor);
    if (error) return error;
    size_t prefix = leat__disk_prefix_size(store), bytes = 0;
    for (leat__pair pair; !(error = disks->cursor_next(cursor, &pair)) && pair.key.data;) {
        leat_bytes key = {(const char *)pair.key.data + prefix, pair.key.size - prefix};
        key = leat_arena_copy(scan->arena, key);
        if (run->count == most || bytes >= scan->most_bytes) {
            run->next = key;
            break;
        }
        leat__value value;
        if ((error = leat__disk_value_read(state, pair.value, &value))) break;
        value.bytes = leat_arena_copy(scan->arena, value.bytes);
        run->entries[run->count++] = (stored_entry){key, value};
        bytes += key.size + value.bytes.size;
    }
    disks->cursor_close(cursor);
    return !error && scan->arena->failed ? leat_error_no_memory() : error;
}

static void offer_value(const leat_store *store, selection *chosen, leat_bytes key,
                        leat__value value)
{
    leat_entry entry = {key, leat__visible(&store->expiry, &value), value.timestamp_ms};
    if (entry.value.data || store->catalogue)
        offer(chosen, (candidate){entry, leat__value_version(&value)});
}

/** Under the lock. The selection borrows from the dirty entries. */
static void choose(const leat_store *store, const leat__scan *scan, const stored_run *run,
                   selection *chosen)
{
    uint32_t clean_generation = leat__state_clean_generation(store->state);
    for (size_t i = 0; i < run->count; i++) {
        leat_bytes key = run->entries[i].key;
        const leat__entry *entry =
            leat__hash_table_find(&store->table, key, leat__hash_key(&store->table, key));
        if (!entry || entry->generation <= clean_generation)
            offer_value(store, chosen, key, run->entries[i].value);
    }
    leat_bytes end = run->next.data ? run->next : scan->to;
    const leat__entries *dirty = &store->dirty;
    for (size_t i = 0; i < dirty->count; i++) {
        if (i + LEAT__LOOKAHEAD < dirty->count)
            leat__prefetch(dirty->items[i + LEAT__LOOKAHEAD]->bytes);
        const leat__entry *entry = dirty->items[i];
        leat_bytes key = leat__entry_key(entry);
        if (!leat__entry_is_live(entry) || (end.data && leat_bytes_compare(key, end) >= 0) ||
            leat_bytes_compare(key, scan->from) < 0)
            continue;
        offer_value(store, chosen, key, leat__entry_committed(entry));
    }
}

/** Under the lock. Returns whether the result is as full as its limits allow. */
static bool copy_out(leat__scan *scan, const stored_run *run, selection *chosen)
{
    size_t count = sort(chosen), bytes = 0;
    for (scan->count = 0;
         scan->count < count && scan->count < scan->most && bytes < scan->most_bytes;) {
        leat_entry *entry = &chosen->entries[scan->count++].entry;
        entry->key = leat_arena_copy(scan->arena, entry->key);
        entry->value = leat_arena_copy(scan->arena, entry->value);
        bytes += entry->key.size + entry->value.size;
    }
    bool cut = scan->count < count;
    scan->next =
        cut ? leat_arena_copy(scan->arena, chosen->entries[scan->count].entry.key) : run->next;
    return cut || !run->next.data || bytes >= scan->most_bytes;
}

/** With the lock held, which it lets go of meanwhile. `scan->count` counts `*found`. */
static leat_error *scan_store(const leat_store *store, leat__scan *scan, candidate **found)
{
    leat__state *state = store->state;
    leat__arena_mark mark = leat__arena_here(scan->arena);
    for (size_t spare = 1, attempts = 0;; leat__arena_rewind(scan->arena, mark)) {
        uint32_t clean_generation = leat__state_clean_generation(state);
        bool unlocked = attempts < UNLOCKED_ATTEMPTS;
        stored_run run;
        if (unlocked) pthread_mutex_unlock(&state->lock);
        leat_error *error = read_stored(store, scan, scan->most + spare, &run);
        selection chosen = {.capacity = scan->most + 1};
        chosen.entries = leat__arena_array(scan->arena, chosen.capacity, sizeof *chosen.entries);
        if (unlocked) pthread_mutex_lock(&state->lock);
        if (error || !chosen.entries) return error ? error : leat_error_no_memory();
        if (leat__state_clean_generation(state) != clean_generation) {
            attempts++;
            continue;
        }
        choose(store, scan, &run, &chosen);
        bool widest = spare >= WIDEST_SPARE || run.count < scan->most + spare;
        *found = chosen.entries;
        if (copy_out(scan, &run, &chosen) || widest) return NULL;
        spare *= 64;
    }
}

/** Without the lock, since it may run the application's code. */
static leat_error *list_entries(const char *name, const candidate *found, leat__scan *scan)
{
    scan->entries = leat__arena_array(scan->arena, scan->count + 1, sizeof *scan->entries);
    leat_error *error = scan->arena->failed ? leat_error_no_memory() : NULL;
    for (size_t i = 0; i < scan->count && !error; i++) {
        scan->entries[i] = found[i].entry;
        error = leat__upgrade(scan->value_version, name, found[i].version, scan->arena,
                              &scan->entries[i].value);
    }
    return error;
}

typedef struct block_holder {
    leat__cold_cache *cache;
    leat__cold_block *block;
} block_holder;

static leat_error *fetch_block(void *user, leat__cold_file *file, size_t index, size_t ahead,
                               leat_bytes *pairs)
{
    block_holder *holder = user;
    if (holder->block) leat__cold_cache_unpin(holder->cache, holder->block);
    holder->block = NULL;
    leat_error *error =
        leat__cold_cache_pin(holder->cache, file, index, ahead, LEAT__FETCH_NOW, &holder->block);
    return error ? error : leat__cold_block_pairs(holder->block, pairs);
}

static leat_error *merge_archive(const char *name, leat__scan *scan, leat__cold_cursor *cold,
                                 const leat__expiry *expiry)
{
    const leat_entry *hot = scan->entries, *hot_end = hot + scan->count;
    scan->entries = leat__arena_array(scan->arena, scan->most, sizeof *scan->entries);
    scan->count = 0;
    leat_error *error = scan->entries ? leat__cold_cursor_next(cold) : leat_error_no_memory();
    /* Entries that cannot be seen count too, or one page could read the whole archive. */
    size_t steps = scan->most + WIDEST_SPARE;
    for (size_t bytes = 0; !error && (cold->key.data || hot < hot_end);) {
        int order = cold->key.data ? -1 : 1;
        if (cold->key.data && hot < hot_end) order = leat_bytes_compare(cold->key, hot->key);
        leat_entry entry = order >= 0 ? *hot++
                                      : (leat_entry){cold->key, leat__visible(expiry, &cold->value),
                                                     cold->value.timestamp_ms};
        if (scan->count == scan->most || bytes >= scan->most_bytes || !steps--) {
            scan->next = leat_arena_copy(scan->arena, entry.key);
            break;
        }
        if (entry.value.data && order < 0) {
            entry.key = leat_arena_copy(scan->arena, entry.key);
            entry.value = leat_arena_copy(scan->arena, entry.value);
            error = leat__upgrade(scan->value_version, name, leat__value_version(&cold->value),
                                  scan->arena, &entry.value);
            if (error) break;
        }
        if (entry.value.data) scan->entries[scan->count++] = entry;
        if (entry.value.data) bytes += entry.key.size + entry.value.size;
        if (order <= 0) error = leat__cold_cursor_next(cold);
    }
    return error;
}

leat_error *leat__state_scan(leat__state *state, const char *name, leat__scan *scan)
{
    if (!state->disk)
        return leat_error_new(LEAT_ERR_ARGUMENT, "only a copy with a disk is scanned");
    scan->count = 0;
    scan->next = LEAT_NULL;
    bool empty = scan->to.data && leat_bytes_compare(scan->from, scan->to) >= 0;
    pthread_mutex_lock(&state->lock);
    const leat_store *store = leat__state_known_store(state, leat_text(name));
    candidate *found = NULL;
    leat_error *error = store && !empty ? scan_store(store, scan, &found) : NULL;
    scan->position = state->position;
    scan->progress =
        leat_arena_copy(scan->arena, (leat_bytes){state->progress.data, state->progress.size});
    bool merges = !error && store && !empty && store->catalogue;
    leat__catalogue *catalogue = merges ? leat__store_lend_catalogue(store) : NULL;
    leat__expiry expiry = store ? store->expiry : LEAT__NO_EXPIRY;
    pthread_mutex_unlock(&state->lock);

    if (!error && found) error = list_entries(name, found, scan);
    block_holder holder = {.cache = &state->storage->cold};
    leat__cold_cursor cold = {.catalogue = catalogue,
                              .from = scan->from,
                              .to = scan->next.data ? scan->next : scan->to,
                              .source = fetch_block,
                              .user = &holder};
    if (merges && !error) error = merge_archive(name, scan, &cold, &expiry);
    if (holder.block) leat__cold_cache_unpin(holder.cache, holder.block);
    leat__catalogue_release(catalogue);
    return !error && scan->arena->failed ? leat_error_no_memory() : error;
}
