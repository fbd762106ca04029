/* Joining a stream with a table or a global table, by looking each record up.
 *
 * A record that must wait is a timer. Its key is its number, which keeps the order of arrival, and
 * its value is the record as a repartition packs it. */
#include "topology/operators/join.h"

#include "topology/pack.h"

typedef struct lookup {
    leat_join_options options;
    const leat_table *table;
    const leat_global *global;
    const char *counter;
} lookup;

static void emit(leat_context *context, const lookup *how, const leat_record *record,
                 leat_bytes row)
{
    if (!row.data && how->options.type == LEAT_JOIN_INNER) return;
    leat_record joined = *record;
    joined.value = leat__join(context, &how->options, record->key, record->value, row);
    leat_forward(context, &joined);
}

static void look_up(leat_context *context, const leat_record *record, void *user)
{
    const lookup *how = user;
    if (!record->value.data) return;
    leat_entry row = {0};
    if (record->key.data)
        row = how->table->find(context, how->table, record->key, record->timestamp_ms);
    emit(context, how, record, row.value);
}

static void delay(leat_context *context, const leat_record *record, void *user)
{
    const lookup *how = user;
    if (!record->value.data || (!record->key.data && how->options.type == LEAT_JOIN_INNER)) return;
    leat_advance_time(context, record->timestamp_ms);
    char number[LEAT__TIME_BYTES];
    leat__time_put(number, leat__next_number(leat_context_store(context, how->counter)));
    size_t bound = leat__pack_bound(record);
    if (bound > LEAT_MAX_VALUE_BYTES) leat_reject(context, "the record is too large to be held");
    char *packed = leat_failed(context) ? NULL : leat_arena_alloc(leat_scratch(context), bound);
    if (!packed) return;
    leat_record timer = {.key = {number, sizeof number},
                         .value = {packed, leat__pack_write(packed, record)},
                         .timestamp_ms = record->timestamp_ms + how->options.grace_ms};
    leat_timer_set(context, LEAT_STREAM_TIME, &timer);
}

static void wake(leat_context *context, const leat_record *timer, void *user)
{
    (void)user;
    leat_record record;
    if (leat__pack_read(timer->value, 0, leat_scratch(context), &record))
        leat_forward(context, &record);
    else
        leat_reject(context, "the timer holds no record");
}

/* The lookup is a step of its own, so that a rejection sets aside the record and not its timer. */
static leat_stream *add_delay(leat_stream *stream, const char *name, lookup *how)
{
    leat_topology *topology = leat_stream_topology(stream);
    if (!topology) return NULL;
    how->counter = leat__part_name(topology, name, "number");
    leat__declare_aid(topology, how->counter, "leat-number-1",
                      (leat_store_options){.partitioner = leat_partitioner_none()});
    return leat_process(stream, leat__part_name(topology, name, "grace"),
                        LEAT_PROCESSOR(.process = delay, .on_timer = wake,
                                       .stores = LEAT_LIST(how->counter),
                                       .flags = LEAT_KEEPS_KEYS | LEAT_OWNS_TIME, .kind = "grace"),
                        how);
}

leat_stream *leat_join_table(leat_stream *stream, leat_table *table, const char *name,
                             const leat_join_options *options)
{
    leat_topology *topology = leat_stream_topology(stream);
    lookup shape = {.table = table};
    if (!leat__join_read(topology, table ? table->topology : NULL, name, options,
                         LEAT__JOINS_WITH_GRACE, &shape.options) ||
        !table)
        return NULL;
    leat_error *error = leat__need_name(name);
    if (!error) error = leat__join_check_table(table);
    if (!error && shape.options.grace_ms && !table->versioned)
        error = LEAT__MISUSE("give the table a `history_ms` of at least that much",
                             "`grace_ms` needs a table that keeps versions");
    lookup *how = leat__keep(topology, &shape, sizeof shape);
    if (leat__refuse(topology, "join", name, error) || !how) return NULL;

    stream = leat__gather(stream, name, table->partitioner);
    if (how->options.grace_ms) stream = add_delay(stream, name, how);
    return leat_process(stream, name,
                        LEAT_PROCESSOR(.process = look_up, .flags = LEAT_KEEPS_KEYS, .kind = "join",
                                       .stores = leat__table_stores(table, NULL, NULL)),
                        how);
}

static void look_up_globally(leat_context *context, const leat_record *record, void *user)
{
    const lookup *how = user;
    if (!record->value.data) return;
    leat_bytes key =
        how->options.key ? how->options.key(context, record, how->options.user) : record->key;
    emit(context, how, record, leat_global_get(context, how->global, key));
}

leat_stream *leat_join_global(leat_stream *stream, const leat_global *table,
                              const leat_join_options *options)
{
    leat_topology *topology = leat_stream_topology(stream);
    lookup shape = {.global = table};
    if (!leat__join_read(topology, table ? topology : NULL, NULL, options, LEAT__JOINS_BY_KEY,
                         &shape.options))
        return NULL;
    return leat_process(stream, NULL,
                        LEAT_PROCESSOR(.process = look_up_globally, .flags = LEAT_KEEPS_KEYS,
                                       .kind = "join_global"),
                        leat__keep(topology, &shape, sizeof shape));
}
