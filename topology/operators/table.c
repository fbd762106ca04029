/* What all tables with a store share, and the plainest of them: each key's last record. */
#include "topology/operators/table.h"

#include <inttypes.h>
#include <stdlib.h>

static leat_entry find_row(leat_context *context, const leat_table *table, leat_bytes key,
                           int64_t time_ms)
{
    leat_store *rows = leat_context_store(context, table->name);
    return table->versioned ? leat_store_get_version(rows, key, time_ms)
                            : leat_store_get_entry(rows, key);
}

static leat_error *check_options(const leat_table_options *options, unsigned takes)
{
    if (options->emit < LEAT_EMIT_LATEST || options->emit > LEAT_EMIT_ON_CLOSE)
        return LEAT__MISUSE("use LEAT_EMIT_LATEST, LEAT_EMIT_EVERY or LEAT_EMIT_ON_CLOSE",
                            "`emit` cannot be %" PRId64, options->emit);
    if (options->emit == LEAT_EMIT_ON_CLOSE && !options->window)
        return LEAT__MISUSE("give it a `window`", "it has no windows to emit on close");
    if (options->window && !(takes & LEAT__TAKES_WINDOW))
        return LEAT__MISUSE("leave `window` out", "only the aggregate of a stream has windows");
    if (options->history_ms && !(takes & LEAT__TAKES_HISTORY))
        return LEAT__MISUSE("pass its changes to leat_to_table()",
                            "only leat_to_table() takes `history_ms`");
    return leat__need_duration("history_ms", options->history_ms, LEAT_ZERO_MS);
}

/* The copy that the store makes is not for operators to see. */
static const leat_partitioner *keep_partitioner(leat_topology *topology,
                                                const leat_partitioner *given)
{
    leat_partitioner copy;
    if (!given) return NULL;
    leat_error *error = LEAT__OPTIONS_READ(leat_partitioner, &copy, given);
    bool usable = !error && copy.name && copy.partition;
    leat_error_free(error);
    if (!usable) return NULL;
    copy.struct_size = sizeof copy;
    copy.name = leat__part_name(topology, copy.name, NULL);
    return leat__keep(topology, &copy, sizeof copy);
}

leat_table *leat__table_new(leat_topology *topology, const char *name,
                            const leat_table_options *given, unsigned takes,
                            leat_table_options *options)
{
    leat_table table = {.topology = topology, .find = find_row};
    leat_error *error = LEAT__OPTIONS_READ(leat_table_options, options, given);
    if (!error) error = leat__need_name(name);
    if (!error) error = check_options(options, takes);
    if (!error && options->window) error = leat__window_read(options->window, &table.window);
    if (!error)
        error =
            LEAT__OPTIONS_READ(leat_value_version, &table.value_version, options->value_version);
    if (leat__refuse(topology, "table", name, error)) return NULL;

    table.windowed = options->window != NULL;
    table.versioned = options->history_ms != 0;
    table.emit = table.versioned ? LEAT_EMIT_EVERY : (leat_emit)options->emit;
    table.partitioner = keep_partitioner(topology, options->partitioner);
    table.name = leat__part_name(topology, name, NULL);
    return table.name ? leat__keep(topology, &table, sizeof table) : NULL;
}

void leat__table_declare(const leat_table *table, const leat_table_options *options,
                         const char *const *timed_by)
{
    const leat_window *window = &table->window;
    leat_store_options store = {sizeof store,
                                .key = options->key,
                                .value = options->value,
                                .partitioner = options->partitioner,
                                .policy = options->policy,
                                .value_version = options->value_version,
                                .retention_ms = options->history_ms,
                                .timed_by = timed_by};
    if (table->versioned) store.kind = LEAT_STORE_VERSIONS;
    if (table->windowed) {
        store.kind =
            window->kind == LEAT_WINDOW_SESSIONS ? LEAT_STORE_SESSIONS : LEAT_STORE_WINDOWS;
        store.retention_ms = leat__open_until_ms(window, window->length_ms) + window->keep_ms + 1;
        if (store.kind == LEAT_STORE_WINDOWS)
            store.length_ms = window->length_ms ? window->length_ms : LEAT_ZERO_MS;
    }
    leat_declare_store(table->topology, table->name, &store);
}

static void *open_part(leat_context *context, void *user)
{
    const leat__table_writer *writer = user;
    leat__table_part *part = malloc(sizeof *part);
    if (!part) {
        leat_fail(context, leat_error_no_memory());
        return NULL;
    }
    *part = (leat__table_part){.table = writer->table,
                               .rows = leat_context_store(context, writer->table->name),
                               .aid = writer->aid ? leat_context_store(context, writer->aid) : NULL,
                               .description = writer->description};
    return part;
}

const leat_table *leat__table_of_step(const leat_processor *processor, const void *user)
{
    return processor->open == open_part ? ((const leat__table_writer *)user)->table : NULL;
}

static void add_name(leat_buf *names, const char *name)
{
    leat_buf_append(names, (leat_bytes){&name, sizeof name});
}

/* An arena's buffer need not be aligned. */
static const char *const *end_names(leat_topology *topology, leat_buf *names)
{
    add_name(names, NULL);
    if (!names->failed) return leat__keep(topology, names->data, names->size);
    leat_topology_fail(topology, leat_error_no_memory());
    return NULL;
}

const char *const *leat__table_stores(const leat_table *first, const leat_table *second,
                                      const char *more)
{
    leat_buf names = leat_arena_buf(leat_topology_arena(first->topology));
    for (size_t i = 0; i < 2; i++)
        for (const leat_table *table = i ? second : first; table; table = table->parent)
            if (table->name) add_name(&names, table->name);
    if (more) add_name(&names, more);
    return end_names(first->topology, &names);
}

leat_stream *leat__table_step(leat_stream *input, const char *name, leat_processor processor,
                              leat__table_writer writer)
{
    leat_topology *topology = writer.table->topology;
    leat_buf names = leat_arena_buf(leat_topology_arena(topology));
    add_name(&names, writer.table->name);
    if (writer.aid) add_name(&names, writer.aid);
    for (const char *const *more = processor.stores; more && *more; more++)
        add_name(&names, *more);
    processor.struct_size = sizeof processor;
    processor.stores = end_names(topology, &names);
    processor.open = open_part;
    processor.close = free;
    /* A key with its window no longer says which partition it is in. */
    if (!writer.table->windowed) processor.flags |= LEAT_KEEPS_KEYS;
    return leat_process(input, name, &processor, leat__keep(topology, &writer, sizeof writer));
}

static void emit_latest(leat_context *context, void *user)
{
    const leat__table_part *part = user;
    if (!part->table->observed) return;
    leat_iterator *changes = leat_store_changes(part->rows);
    for (leat_entry row; leat_iterator_next(changes, &row);) {
        leat__change change = {
            .record = {.key = row.key, .value = row.value, .timestamp_ms = row.timestamp_ms}};
        if (part->table->tells_old || !row.value.data) change.old = leat_iterator_previous(changes);
        leat_forward_to(context, row.value.data || change.old.data ? 0 : LEAT__UNSEEN_OUTPUT,
                        &change.record);
    }
}

leat_table *leat__table_finish(leat_table *table, leat_stream *input, leat_processor processor,
                               leat__table_writer writer)
{
    writer.table = table;
    if (table->emit == LEAT_EMIT_LATEST) processor.flush = emit_latest;
    table->changes = leat__table_step(input, table->name, processor, writer);
    return table->changes ? table : NULL;
}

void leat__table_late(leat_context *context, const leat_table *table, const leat_record *record)
{
    leat_note_late(context);
    if (table->window.flags & LEAT_DEAD_LETTER_LATE) {
        leat_bytes reason = leat_arena_printf(
            leat_scratch(context), "it is too late: its windows had closed by the time %" PRId64,
            leat_stream_time_ms(context));
        if (reason.data) leat_set_aside(context, record, reason.data);
    }
    leat_forward_to(context, 1, record);
}

static void take_record(leat_context *context, const leat_record *record, void *user)
{
    const leat__table_part *part = user;
    if (!record->key.data) return;
    leat__change change = {.record = *record};
    if (part->table->tells_old && part->table->emit == LEAT_EMIT_EVERY)
        change.old = leat_store_get(part->rows, record->key);
    leat__table_write(context, part, &change);
}

static void take_version(leat_context *context, const leat_record *record, void *user)
{
    const leat__table_part *part = user;
    if (!record->key.data) return;
    leat_advance_time(context, record->timestamp_ms);
    leat__change change = {.record = *record};
    if (part->table->tells_old)
        change.old = leat_store_get_version(part->rows, record->key, LEAT_FOREVER).value;
    leat_version_fate fate = leat_store_put_version(
        part->rows, &(leat_entry){record->key, record->value, record->timestamp_ms});
    change.superseded = fate == LEAT_PUT_OLDER;
    if (fate == LEAT_PUT_TOO_OLD)
        leat__table_late(context, part->table, record);
    else
        leat_forward(context, &change.record);
}

leat_table *leat_to_table(leat_stream *stream, const char *name, const leat_table_options *options)
{
    leat_table_options read;
    leat_table *table =
        leat__table_new(leat_stream_topology(stream), name, options, LEAT__TAKES_HISTORY, &read);
    if (!table) return NULL;
    leat__table_declare(table, &read, NULL);
    leat_processor processor = {.process = table->versioned ? take_version : take_record,
                                .flags = table->versioned ? LEAT_OWNS_TIME : 0,
                                .kind = "table"};
    return leat__table_finish(table, leat__gather(stream, name, table->partitioner), processor,
                              (leat__table_writer){0});
}

leat_stream *leat__table_observe(leat_table *table, bool wants_old)
{
    if (!table) return NULL;
    /* leat_output() refuses once the topology is finished, when tasks may be reading the table. */
    if (table->changes && !leat_output(table->changes, 0)) return NULL;
    if (table->show) {
        leat_stream *below = leat__table_observe(table->parent, wants_old || table->keep);
        if (below && !table->changes)
            table->changes =
                leat_process(below, NULL,
                             LEAT_PROCESSOR(.process = table->show, .flags = LEAT_KEEPS_KEYS,
                                            .kind = table->keep ? "filter_rows" : "map_rows"),
                             table);
        if (!below) return NULL;
    }
    table->observed = true;
    table->tells_old |= wants_old;
    return table->changes;
}

leat_stream *leat__table_watch(leat_table *table, bool wants_old)
{
    leat_stream *changes = leat__table_observe(table, wants_old);
    const leat_table *stored = table;
    while (stored->parent)
        stored = stored->parent;
    for (; changes && table && stored->emit == LEAT_EMIT_LATEST; table = table->parent)
        if (table == stored || table->keep)
            changes = leat_merge(changes, leat_output(table->changes, LEAT__UNSEEN_OUTPUT));
    return changes;
}

leat_stream *leat_changes(leat_table *table)
{
    return leat__table_observe(table, false);
}

leat_stream *leat_late(leat_table *table)
{
    while (table && table->parent)
        table = table->parent;
    if (!table) return NULL;
    if (table->windowed || table->versioned)
        return table->late ? table->late : leat_output(table->changes, 1);
    leat__refuse(table->topology, "table", table->name,
                 LEAT__MISUSE("use leat_late() with a `window` or a `history_ms`",
                              "no record is too late for it"));
    return NULL;
}
