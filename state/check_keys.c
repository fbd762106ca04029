/* Looking through a whole store for a key that belongs in another partition. Order does not matter
 * here, so memory and the disk are walked one after the other: no index is built, and nothing is
 * copied or cached. Only the owner evicts, so no key can slip between the two walks. */
#include "state/copy.h"
#include "state/disk_format.h"

static bool belongs_elsewhere(const leat_store *store, leat_bytes key)
{
    return store->partitioner->partition(key, store->partitions, store->partitioner->user) !=
           store->partition;
}

static bool misplaced_in_memory(leat_store *store)
{
    for (size_t at = 0; at < store->table.capacity; at++) {
        const leat__entry *entry = leat__hash_table_at(&store->table, at);
        if (entry && leat__store_current(store, entry).bytes.data &&
            belongs_elsewhere(store, leat__entry_key(entry)))
            return true;
    }
    return false;
}

/** Whether memory has the last word on a key, such as a deletion that the disk has yet to see. */
static bool is_cached(const leat_store *store, leat_bytes key)
{
    const leat__entry *entry =
        leat__hash_table_find(&store->table, key, leat__hash_key(&store->table, key));
    return entry && leat__entry_is_known(entry);
}

static leat_error *check_cursor(const leat_store *store, void *cursor, bool *misplaced)
{
    size_t prefix_size = leat__disk_prefix_size(store);
    while (!*misplaced) {
        leat__pair pair;
        leat_error *error = store->state->storage->disks->cursor_next(cursor, &pair);
        if (error || !pair.key.data) return error;
        leat_bytes key = {(const char *)pair.key.data + prefix_size, pair.key.size - prefix_size};
        *misplaced = belongs_elsewhere(store, key) && !is_cached(store, key);
    }
    return NULL;
}

static leat_error *check_disk(const leat_store *store, bool *misplaced)
{
    const leat__disks *disks = store->state->storage->disks;
    leat_buf from = {0}, to = {0};
    void *cursor = NULL;
    leat__disk_key(store, LEAT_NULL, &from);
    leat__disk_key(store, LEAT_NULL, &to);
    leat_error *error = from.failed || to.failed ? leat_error_no_memory() : NULL;
    if (error) goto done;

    to.data[store->name_size] = 1; /* Just beyond the store's prefix. */
    error = disks->cursor_open(store->state->disk, leat_buf_bytes(&from), leat_buf_bytes(&to), true,
                               &cursor);
    if (error) goto done;
    error = check_cursor(store, cursor, misplaced);
    disks->cursor_close(cursor);
done:
    leat_buf_free(&from);
    leat_buf_free(&to);
    return error;
}

leat_error *leat__store_check_keys(leat_store *store, bool *misplaced)
{
    /* Archived keys are not fetched for this, so any of them may be misplaced. */
    bool found = store->partitioner && (store->catalogue || misplaced_in_memory(store));
    leat_error *error = NULL;
    if (store->partitioner && !store->complete && !found) error = check_disk(store, &found);
    if (!error) *misplaced = found;
    return leat_error_wrap(error, "checking the keys of the store '%s'", store->name);
}
