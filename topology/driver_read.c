/* Reading what the driver's tasks have committed: outputs and stores. */
#include "topology/driver_private.h"

#include "base/error.h"
#include "topology/task_private.h"
#include <stdlib.h>

bool leat_driver_receive(leat_driver *driver, const char *topic, leat_record *record)
{
    int32_t index = leat__layout_topic(driver->layout, topic);
    leat__kept *kept = index < 0 ? NULL : leat__queue_pop(&driver->topics[index].outputs);
    if (!kept) return false;
    free(driver->received);
    driver->received = kept;
    *record = kept->message.record;
    return true;
}

const char *leat_driver_dead_letter_topic(const leat_driver *driver)
{
    return driver->layout->topics[driver->layout->dead_letters].name;
}

static leat_error *no_store(const char *name)
{
    return leat_error_fix(
        leat_error_new(LEAT_ERR_NOT_FOUND, "the topology has no store '%s'", name ? name : ""),
        "use the name of a table, or one given to leat_declare_store()");
}

/* The key's own partition is asked first, and then the others, where a misplaced key may be. */
static leat_error *read_tasks(leat_driver *driver, const leat__store_layout *found, leat_bytes key)
{
    const leat__subtopology *owner = &driver->layout->subtopologies[found->subtopology];
    const leat_partitioner *partitioner = found->partitioner;
    size_t partitions = (size_t)owner->partitions;
    size_t first = 0;
    if (key.data && partitioner->partition)
        first = (uint32_t)partitioner->partition(key, owner->partitions, partitioner->user);

    driver->reading.found = false;
    driver->reading.value_version = found->value_version;
    for (size_t i = 0; key.data && i < partitions && !driver->reading.found; i++) {
        leat__state *state = driver->tasks[owner->first_task + (first + i) % partitions].state;
        if (!state) return leat__error_copy(driver->failure);
        leat_error *error = leat__state_read(state, found->name, key, &driver->reading);
        if (error) return error;
    }
    return NULL;
}

static leat_error *bare_key(const leat__store_layout *store)
{
    bool versions = store->kind == LEAT_STORE_VERSIONS;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_ARGUMENT,
                       "leat_driver_get: keys in the store '%s' end with %s, and this one does not",
                       store->name, versions ? "a version's time" : "their window"),
        "%sfind the key's rows with leat_driver_scan()",
        versions ? "" : "add the window with leat_window_key_encode(), or ");
}

/* Of a key that a store does not hold. Any bytes could be times, so one that is long enough to have
 * them is known to be bare only if the store has rows for it. */
static leat_error *check_times(leat_driver *driver, const leat__store_layout *store, leat_bytes key)
{
    size_t times = leat__time_bytes(store->kind);
    if (!times || !key.data) return NULL;
    if (key.size < times) return bare_key(store);

    const leat__subtopology *owner = &driver->layout->subtopologies[store->subtopology];
    for (size_t i = 0; i < (size_t)owner->partitions; i++) {
        leat__task *task = driver->tasks[owner->first_task + i].task;
        if (!task) return leat__error_copy(driver->failure);
        leat_store *handle = leat__task_find_store(task, store->name);
        bool has_rows =
            leat_iterator_next(leat_store_windows(handle, key, 0, INT64_MAX), &(leat_entry){0});
        /* That would end the iterators of a scan too. */
        leat_error *error = driver->scanning ? NULL : leat__unit_end_callback(task);
        if (error) return error;
        if (has_rows) return bare_key(store);
    }
    return NULL;
}

static leat__state *global_state(const leat_driver *driver, const char *name)
{
    for (size_t i = 0; name && i < driver->layout->global_count; i++)
        if (strcmp(driver->layout->globals[i].name, name) == 0) return driver->global_states[i];
    return NULL;
}

static leat_error *read_global(leat_driver *driver, const char *name, leat_bytes key)
{
    leat__state *state = global_state(driver, name);
    driver->reading.value_version = NULL;
    return state ? leat__state_read(state, name, key, &driver->reading) : no_store(name);
}

leat_error *leat_driver_get(leat_driver *driver, const char *store, leat_bytes key,
                            leat_bytes *value)
{
    /* The key may be the value that the last call lent. */
    leat_arena_reset(&driver->key_arena);
    key = leat_arena_copy(&driver->key_arena, key);
    if (driver->key_arena.failed) return leat_error_no_memory();

    const leat__store_layout *found = leat__layout_store(driver->layout, store);
    leat_error *error = found ? read_tasks(driver, found, key) : read_global(driver, store, key);
    if (!error && found && !driver->reading.found) error = check_times(driver, found, key);
    if (!error) *value = driver->reading.found ? leat_buf_bytes(&driver->reading.value) : LEAT_NULL;
    return error;
}

/* One partition's place in a scan. */
typedef struct cursor {
    leat_iterator *iterator;
    leat_entry entry;
    bool live;
} cursor;

static leat_error *merge_cursors(cursor *cursors, size_t count, leat_entry_visitor *visit,
                                 void *user)
{
    for (;;) {
        cursor *lowest = NULL;
        for (cursor *next = cursors; next < cursors + count; next++)
            if (next->live &&
                (!lowest || leat_bytes_compare(next->entry.key, lowest->entry.key) < 0))
                lowest = next;
        if (!lowest) return NULL;
        leat_error *error = visit(&lowest->entry, user);
        if (error) return error;
        lowest->live = leat_iterator_next(lowest->iterator, &lowest->entry);
    }
}

static leat_error *scan_global(leat_driver *driver, const char *name, leat_entry_visitor *visit,
                               void *user)
{
    size_t index = 0;
    while (strcmp(driver->layout->globals[index].name, name) != 0)
        index++;
    driver->scanning = true;
    leat_error *error = leat__global_visit(driver->globals[index], visit, user);
    driver->scanning = false;
    return error;
}

leat_error *leat_driver_scan(leat_driver *driver, const char *store, leat_entry_visitor *visit,
                             void *user)
{
    const leat__store_layout *found = leat__layout_store(driver->layout, store);
    if (!found && !global_state(driver, store)) return no_store(store);
    if (!visit) return leat_error_new(LEAT_ERR_ARGUMENT, "leat_driver_scan: the visitor is NULL");
    leat_error *error = leat_driver_commit(driver);
    if (error) return error;
    if (!found) return scan_global(driver, store, visit, user);

    const leat__subtopology *owner = &driver->layout->subtopologies[found->subtopology];
    const leat__driven *tasks = &driver->tasks[owner->first_task];
    size_t count = (size_t)owner->partitions;
    cursor *cursors = calloc(count, sizeof *cursors);
    if (!cursors) return leat_error_no_memory();
    for (size_t i = 0; i < count; i++) {
        leat_store *handle = leat__task_find_store(tasks[i].task, store);
        cursors[i].iterator = leat_store_range(handle, LEAT_NULL, LEAT_NULL);
        cursors[i].live = leat_iterator_next(cursors[i].iterator, &cursors[i].entry);
    }
    driver->scanning = true;
    error = merge_cursors(cursors, count, visit, user);
    driver->scanning = false;

    for (size_t i = 0; i < count; i++) {
        leat_error *failure = leat__unit_end_callback(tasks[i].task);
        if (error)
            leat_error_free(failure);
        else
            error = failure;
    }
    free(cursors);
    return error;
}
