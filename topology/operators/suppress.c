/* Holding a table's updates back. The store has a pair for each key that waits: the row that was
 * last passed on, and the latest. A timer releases it. */
#include "topology/operators/table.h"

typedef struct suppression {
    leat_table table;
    int64_t limit_ms;
    bool until_closed;
} suppression;

static leat_entry find(leat_context *context, const leat_table *table, leat_bytes key,
                       int64_t time_ms)
{
    leat_entry held = leat_store_get_entry(leat_context_store(context, table->name), key);
    if (!held.value.data) return table->parent->find(context, table->parent, key, time_ms);
    leat_bytes latest;
    held.timestamp_ms = -1; /* That of the row passed on is not known. */
    if (!leat__pair_decode(context, held.value, &held.value, &latest)) held.value = LEAT_NULL;
    return held;
}

/* As in Kafka Streams, sliding windows and sessions are released 1 ms before they close. */
static int64_t due_ms(const suppression *how, const leat_record *update)
{
    const leat_window *window = &how->table.window;
    leat_windowed windowed;
    if (!how->until_closed || !leat_window_key_decode(window, update->key, &windowed))
        return update->timestamp_ms + how->limit_ms;
    return windowed.end_ms + window->gap_ms + window->grace_ms;
}

static void hold(leat_context *context, const leat_record *record, void *user)
{
    const suppression *how = user;
    leat_store *waiting = leat_context_store(context, how->table.name);
    leat_bytes held = leat_store_get(waiting, record->key), latest;
    leat_bytes passed = ((const leat__change *)record)->old;
    if (held.data && !leat__pair_decode(context, held, &passed, &latest)) return;

    leat_record timer = {.key = record->key, .timestamp_ms = due_ms(how, record)};
    if (how->until_closed && !record->value.data) {
        if (!held.data) return;
        leat_store_delete(waiting, record->key);
        leat_timer_cancel(context, LEAT_STREAM_TIME, timer.key, timer.timestamp_ms);
        return;
    }
    leat_bytes pair = leat__pair_encode(leat_scratch(context), passed, record->value);
    leat_store_put_entry(waiting, &(leat_entry){record->key, pair, record->timestamp_ms});
    if (!held.data) leat_timer_set(context, LEAT_STREAM_TIME, &timer);
}

static void release(leat_context *context, const leat_record *timer, void *user)
{
    const suppression *how = user;
    leat_store *waiting = leat_context_store(context, how->table.name);
    leat_entry held = leat_store_get_entry(waiting, timer->key);
    leat__change change = {.record = {.key = held.key, .timestamp_ms = held.timestamp_ms}};
    if (!held.value.data ||
        !leat__pair_decode(context, held.value, &change.old, &change.record.value))
        return;
    leat_store_delete(waiting, held.key);
    leat_forward(context, &change.record);
}

static leat_error *upgrade_pair(leat_bytes pair, int64_t from, leat_buf *out, void *user)
{
    const leat_value_version *version = user;
    leat_bytes rows[2];
    if (!leat__pair_split(pair, &rows[0], &rows[1]))
        return leat_error_new(LEAT_ERR_CORRUPT, "the value is not one that this operator wrote");
    for (size_t i = 0; i < 2; i++) {
        if (!rows[i].data) continue;
        leat_buf row = leat_arena_buf(out->arena);
        leat_error *error = version->upgrade(rows[i], from, &row, version->user);
        if (error || row.failed) return error ? error : leat_error_no_memory();
        rows[i] = leat_buf_bytes(&row);
    }
    pair = leat__pair_encode(out->arena, rows[0], rows[1]);
    leat_buf_append(out, pair);
    return pair.data ? NULL : leat_error_no_memory();
}

/* Rows that wait have the version of the table that they come from, unless a view maps them. */
static void declare_store(leat_table *table, const char *name)
{
    while (table->parent && !table->map)
        table = table->parent;
    leat_value_version version = table->value_version;
    version.struct_size = sizeof version;
    version.upgrade = upgrade_pair;
    version.user = &table->value_version;
    leat__declare_aid(
        table->topology, name, "leat-suppress-1",
        (leat_store_options){.partitioner = leat_partitioner_none(), .value_version = &version});
}

static leat_error *check(const leat_table *table, const char *name, int64_t limit_ms)
{
    if (table->versioned)
        return LEAT__MISUSE("suppress a table that has no `history_ms`",
                            "versions cannot be held back");
    if (!limit_ms && !table->windowed)
        return LEAT__MISUSE("give it a `limit_ms`", "the table has no windows to wait for");
    leat_error *error = leat__need_name(name);
    return error ? error : leat__need_duration("limit_ms", limit_ms, LEAT_ZERO_MS);
}

leat_table *leat_suppress(leat_table *table, const char *name, const leat_suppress_options *options)
{
    if (!table) return NULL;
    leat_topology *topology = table->topology;
    leat_suppress_options read;
    leat_error *error = LEAT__OPTIONS_READ(leat_suppress_options, &read, options);
    if (!error) error = check(table, name, read.limit_ms);
    if (leat__refuse(topology, "suppress", name, error)) return NULL;

    suppression shape = {.table = {.topology = topology,
                                   .name = leat__part_name(topology, name, NULL),
                                   .parent = table,
                                   .find = find,
                                   .windowed = table->windowed,
                                   .window = table->window,
                                   .partitioner = table->partitioner},
                         .limit_ms = leat__duration_ms(read.limit_ms),
                         .until_closed = !read.limit_ms};
    suppression *how = leat__keep(topology, &shape, sizeof shape);
    if (!how) return NULL;
    declare_store(table, name);
    how->table.changes =
        leat_process(leat__table_observe(table, true), name,
                     LEAT_PROCESSOR(.process = hold, .on_timer = release, .stores = LEAT_LIST(name),
                                    .flags = LEAT_KEEPS_KEYS, .kind = "suppress"),
                     how);
    return how->table.changes ? &how->table : NULL;
}
