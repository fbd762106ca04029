/* A slice has a cursor of its own. Whatever was clean before that was opened is on the disk as the
 * cursor shows it; the rest is in memory, and stays there, since only the owner evicts. */
#include "state/walk.h"

#include "state/disk_format.h"
#include "state/sort.h"

enum {
    HANDFUL_PAIRS = 32,
    HANDFUL_BYTES = 4096
};

/** Sets `walk->next` if the slice ends in front of `entry`. */
static leat_error *offer(leat__walk *walk, const leat__walked *entry, size_t bytes)
{
    leat_error *error = NULL;
    if (walk->bytes >= walk->most_bytes)
        walk->pause = true;
    else if (entry->value.bytes.data)
        error = walk->visit(walk, entry);
    walk->pause |= error != NULL;
    if (!walk->pause) {
        walk->bytes += bytes;
        return NULL;
    }
    leat_buf_clear(walk->next);
    leat_buf_append(walk->next, entry->key);
    return !error && walk->next->failed ? leat_error_no_memory() : error;
}

/** Pairs that the cursor has passed. Their keys are looked up together, so that the processor's
 *  cache misses overlap. */
typedef struct handful {
    leat_buf bytes;
    size_t count;
    bool last;
    struct {
        size_t key_size;
        size_t value_size;
        uint64_t hash;
    } pairs[HANDFUL_PAIRS];
} handful;

static leat_bytes bare_key(const leat_store *store, leat_bytes stored)
{
    size_t prefix = leat__disk_prefix_size(store);
    return (leat_bytes){(const char *)stored.data + prefix, stored.size - prefix};
}

static leat_error *take_handful(const leat__walk *walk, void *cursor, handful *taken)
{
    const leat_store *store = walk->store;
    leat_buf_clear(&taken->bytes);
    for (taken->count = 0; taken->count < HANDFUL_PAIRS && taken->bytes.size < HANDFUL_BYTES;) {
        leat__pair pair;
        leat_error *error = store->state->storage->disks->cursor_next(cursor, &pair);
        if (error) return error;
        if ((taken->last = !pair.key.data)) break;
        uint64_t hash = leat__hash_key(&store->table, bare_key(store, pair.key));
        leat__store_prefetch_slot(store, hash);
        leat_buf_append(&taken->bytes, pair.key);
        leat_buf_append(&taken->bytes, pair.value);
        taken->pairs[taken->count].key_size = pair.key.size;
        taken->pairs[taken->count].value_size = pair.value.size;
        taken->pairs[taken->count++].hash = hash;
    }
    for (size_t i = 0; i < taken->count; i++)
        leat__store_prefetch_entry(store, taken->pairs[i].hash);
    return taken->bytes.failed ? leat_error_no_memory() : NULL;
}

static leat_error *visit_pair(leat__walk *walk, leat__pair pair, uint64_t hash,
                              uint32_t clean_generation)
{
    const leat_store *store = walk->store;
    leat__walked entry = {.key = bare_key(store, pair.key), .stored = pair};
    const leat__entry *cached = leat__hash_table_find(&store->table, entry.key, hash);
    leat_error *error = NULL;
    if (cached && (cached->pending || cached->generation > clean_generation)) {
        entry.value = leat__store_current(store, cached);
        entry.stored = (leat__pair){LEAT_NULL, LEAT_NULL};
    } else {
        error = leat__disk_value_read(store->state, pair.value, &entry.value);
    }
    return error ? error : offer(walk, &entry, pair.key.size + pair.value.size);
}

static leat_error *walk_cursor(leat__walk *walk, void *cursor, uint32_t clean_generation)
{
    handful taken = {0};
    leat_error *error = NULL;
    while (!error && !walk->pause && !taken.last) {
        error = take_handful(walk, cursor, &taken);
        const char *at = taken.bytes.data;
        for (size_t i = 0; i < taken.count && !error && !walk->pause; i++) {
            leat__pair pair = {{at, taken.pairs[i].key_size},
                               {at + taken.pairs[i].key_size, taken.pairs[i].value_size}};
            at += pair.key.size + pair.value.size;
            error = visit_pair(walk, pair, taken.pairs[i].hash, clean_generation);
        }
    }
    leat_buf_free(&taken.bytes);
    return error;
}

static leat_error *walk_disk(leat__walk *walk)
{
    leat__state *state = walk->store->state;
    const leat__disks *disks = state->storage->disks;
    leat_buf from = {0}, to = {0};
    void *cursor = NULL;
    uint32_t clean_generation = leat__state_clean_generation(state);
    leat__disk_range(walk->store, leat_buf_bytes(walk->next), walk->to, &from, &to);
    leat_error *error = from.failed || to.failed
                            ? leat_error_no_memory()
                            : disks->cursor_open(state->disk, leat_buf_bytes(&from),
                                                 leat_buf_bytes(&to), true, &cursor);
    if (!error) {
        error = walk_cursor(walk, cursor, clean_generation);
        disks->cursor_close(cursor);
    }
    leat_buf_free(&from);
    leat_buf_free(&to);
    return error;
}

static leat_error *walk_memory(leat__walk *walk)
{
    const leat__hash_table *table = &walk->store->table;
    leat__sort_item *items = malloc((table->count + 1) * sizeof *items);
    if (!items) return leat_error_no_memory();
    size_t count = 0;
    for (size_t at = 0; at < table->capacity; at++) {
        leat__entry *entry = leat__hash_table_at(table, at);
        if (!entry) continue;
        leat_bytes key = leat__entry_key(entry);
        if (leat_bytes_compare(key, leat_buf_bytes(walk->next)) >= 0 &&
            (!walk->to.data || leat_bytes_compare(key, walk->to) < 0))
            items[count++].entry = entry;
    }
    leat__sort_entries(items, count);
    leat_error *error = NULL;
    for (size_t i = 0; i < count && !walk->pause; i++) {
        leat__walked entry = {.key = leat__entry_key(items[i].entry),
                              .value = leat__store_current(walk->store, items[i].entry)};
        error = offer(walk, &entry, entry.key.size + entry.value.bytes.size);
    }
    free(items);
    return error;
}

leat_error *leat__walk_slice(leat__walk *walk)
{
    leat_error *error = walk->store->state->disk ? walk_disk(walk) : walk_memory(walk);
    walk->ended = !error && !walk->pause;
    return leat_error_wrap(error, "walking the store '%s'", walk->store->name);
}
