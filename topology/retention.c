/* Removing a store's entries in time order, with no ordered index over them.
 *
 * As an epoch is sealed, the keys that are new in it are listed in the store's agenda, many to an
 * entry, by their time rounded up:
 *
 *     time | epoch's sequence | number in the epoch  ->  size: varint | key | size | key ...
 *
 * Once the retention has passed a list, each key is removed, or listed again if its time has moved.
 * That follows the flushes, so a removal is no table's change and hides none. */
#include "topology/task_private.h"

#include "base/buf.h"
#include "state/varint.h"
#include "topology/timed_stores.h"
#include "topology/times.h"

enum {
    LIST_BYTES = 4096,
    OPEN_LISTS = 16,
    GRAINS_PER_RETENTION = 8,
    /* An epoch looks at so many old keys, and two more for each new one. */
    FEWEST_PER_EPOCH = 8192
};

typedef struct list {
    int64_t time_ms;
    leat_buf keys;
} list;

typedef struct scribe {
    leat__task_store *store;
    int64_t grain_ms;
    int64_t written;
    list lists[OPEN_LISTS];
} scribe;

void leat__retention_open(leat__task *task, leat__task_store *store)
{
    const leat__declared_store *declared = store->layout->declared;
    const char *const *names = declared->options.timed_by;
    store->clock_count = 1;
    while (names && names[store->clock_count])
        store->clock_count++;
    store->clocks = leat__arena_array(&task->arena, store->clock_count, sizeof(int64_t *));
    for (size_t i = 0; store->clocks && i < store->clock_count; i++) {
        const char *name = names ? names[i] : declared->user->name;
        const leat__step *step = name ? leat__task_timed_step(task, name) : NULL;
        store->clocks[i] = step ? &step->time_ms : &task->access.stream_time_ms;
    }
    store->retention_ms = LEAT_FOREVER;
    if (!declared->agenda) return;
    store->retention_ms = leat__duration_ms(declared->options.retention_ms);
    store->agenda = leat__task_find_store(task, declared->agenda->name);
}

static void write_list(scribe *writer, list *full)
{
    if (!full->keys.size) return;
    leat__task_store *store = writer->store;
    char key[3 * LEAT__TIME_BYTES];
    char *end = leat__time_put(key, full->time_ms);
    leat__time_put(leat__time_put(end, (int64_t)store->task->sequence + 1), writer->written++);
    leat_store_put(store->agenda, (leat_bytes){key, sizeof key}, leat_buf_bytes(&full->keys));
    if (full->time_ms < store->earliest_ms) store->earliest_ms = full->time_ms;
    leat_buf_clear(&full->keys);
}

static int64_t grain_of(int64_t retention_ms)
{
    return retention_ms / GRAINS_PER_RETENTION + 1;
}

static int64_t count_grains(int64_t time_ms, int64_t grain_ms)
{
    return (leat__later(time_ms, 0) + grain_ms - 1) / grain_ms;
}

int64_t leat__agenda_time_ms(int64_t retention_ms, int64_t retained_from_ms)
{
    int64_t grain_ms = grain_of(retention_ms);
    if (retained_from_ms > INT64_MAX - grain_ms) return LEAT_FOREVER;
    return count_grains(retained_from_ms, grain_ms) * grain_ms;
}

static void add_key(scribe *writer, leat_bytes key, int64_t time_ms)
{
    if (time_ms > INT64_MAX - writer->grain_ms) return;
    int64_t grains = count_grains(time_ms, writer->grain_ms);
    list *open = &writer->lists[grains % OPEN_LISTS];
    if (open->time_ms != grains * writer->grain_ms || open->keys.size >= LIST_BYTES)
        write_list(writer, open);
    open->time_ms = grains * writer->grain_ms;
    char *room = leat__buf_reserve(&open->keys, LEAT__VARINT_MAX_BYTES + key.size);
    if (room) open->keys.size += (size_t)(leat__varint_put_bytes(room, key) - room);
}

static size_t add_new_keys(scribe *writer)
{
    leat_store_kind kind = writer->store->layout->kind;
    size_t count = 0;
    leat_iterator *changes = leat_store_changes(writer->store->handle);
    for (leat_entry entry; leat_iterator_next(changes, &entry);) {
        int64_t time_ms = leat__retained_from_ms(kind, &entry);
        if (time_ms == LEAT_FOREVER) continue;
        entry.value = leat_iterator_previous(changes);
        if (leat__retained_from_ms(kind, &entry) != LEAT_FOREVER) continue;
        add_key(writer, entry.key, time_ms);
        count++;
    }
    return count;
}

static void review_key(scribe *writer, leat_bytes key, int64_t horizon_ms)
{
    leat_store *store = writer->store->handle;
    leat_store_kind kind = writer->store->layout->kind;
    if (kind == LEAT_STORE_WINDOWS || kind == LEAT_STORE_SESSIONS) {
        /* What has expired is left to the walk, since it is too late in the epoch to report it. */
        if (writer->store->expired && !leat_store_get(store, key).data) return;
        if (!leat__store_surely_lacks(store, key)) leat_store_delete(store, key);
        return;
    }
    leat_entry entry = leat_store_get_entry(store, key);
    int64_t time_ms = leat__retained_from_ms(kind, &entry);
    if (time_ms < horizon_ms)
        leat_store_delete(store, key);
    else
        add_key(writer, key, time_ms);
}

static size_t review_list(scribe *writer, leat_bytes keys, int64_t horizon_ms)
{
    leat__unpacker in = {keys.data, keys.size, false}, ahead = in;
    size_t count = 0;
    for (size_t hinted = 0; in.left; count++) {
        for (; ahead.left && hinted < count + LEAT__PREFETCH_DISTANCE; hinted++)
            leat__store_prefetch(writer->store->handle, leat__varint_get_bytes(&ahead));
        leat_bytes key = leat__varint_get_bytes(&in);
        if (!in.failed) review_key(writer, key, horizon_ms);
    }
    return count;
}

/* True if it stopped for want of room. */
static bool remove_old(scribe *writer, size_t most)
{
    leat__task_store *store = writer->store;
    int64_t horizon_ms = leat_store_time_ms(store->handle) - store->retention_ms;
    if (store->earliest_ms >= horizon_ms) return false;
    char from[LEAT__TIME_BYTES];
    leat__time_put(from, store->earliest_ms);
    leat_iterator *lists =
        leat_store_range(store->agenda, (leat_bytes){from, sizeof from}, LEAT_NULL);
    size_t count = 0;
    for (leat_entry entry; leat_iterator_next(lists, &entry);) {
        if (entry.key.size < LEAT__TIME_BYTES) continue;
        store->earliest_ms = leat__time_at(entry.key, 0);
        if (store->earliest_ms >= horizon_ms || count >= most)
            return store->earliest_ms < horizon_ms;
        leat_store_delete(store->agenda, entry.key);
        count += review_list(writer, entry.value, horizon_ms);
    }
    store->earliest_ms = horizon_ms; /* What has been listed again lies beyond that. */
    return false;
}

static void write_lists(scribe *writer)
{
    for (size_t i = 0; i < OPEN_LISTS; i++)
        write_list(writer, &writer->lists[i]);
}

leat_error *leat__retention_apply(leat__task *task, bool *more)
{
    leat_error *error = NULL;
    for (leat__task_store *store = task->stores; store < task->stores + task->store_count && !error;
         store++) {
        if (!store->agenda) continue;
        scribe writer = {store, .grain_ms = grain_of(store->retention_ms)};
        for (size_t i = 0; i < OPEN_LISTS; i++)
            writer.lists[i].keys = leat_arena_buf(&task->scratch);
        size_t added = add_new_keys(&writer);
        write_lists(&writer);
        /* A timer that has been put off may yet need its window. */
        if (!task->overdue && !task->failure)
            *more |= remove_old(&writer, FEWEST_PER_EPOCH + 2 * added);
        write_lists(&writer);
        error = leat__unit_end_callback(task);
    }
    return error;
}
