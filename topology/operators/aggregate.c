/* Building aggregates of streams, and running those that have no window.
 *
 * Each input has a step that folds its records into the table's store. With one input that is the
 * table's own step; with several, theirs are merged into one that only passes changes on. */
#include "topology/operators/fold.h"

#include <stdio.h>

enum {
    MOST_INPUTS = 256
};

static void fold_plain(leat_context *context, const leat_record *record, void *user)
{
    if (!record->key.data || !record->value.data) return;
    const leat__table_part *part = user;
    leat_entry row = leat_store_get_entry(part->rows, record->key);
    leat_bytes old = row.value;
    leat__fold_in(context, part->description, &row, record);
    leat__fold_write(context, part, &row, old, record);
}

static void pass_on(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    leat_forward(context, record);
}

static int64_t count_of(leat_context *context, leat_bytes row)
{
    int64_t count = 0;
    if (row.data && !leat_int64_decode(row, &count))
        leat_fail(context, leat_error_fix(leat_error_new(LEAT_ERR_CALLBACK,
                                                         "the store holds a row that is no count"),
                                          "give the count a name that no other store has had"));
    return count;
}

leat_bytes leat__count_add(leat_context *context, leat_bytes row, const leat_record *record,
                           void *user)
{
    (void)record;
    int64_t count = count_of(context, row), sum;
    if (__builtin_add_overflow(count, user ? *(const int64_t *)user : 1, &sum)) sum = count;
    return leat_int64_encode(leat_scratch(context), sum);
}

static leat_bytes merge_counts(leat_context *context, leat_bytes row, const leat_record *record,
                               void *user)
{
    (void)user;
    return leat__count_add(context, row, record, &(int64_t){count_of(context, record->value)});
}

static leat_error *check_inputs(const leat_table *table, const leat_group *groups, size_t count,
                                const leat__fold *shape)
{
    if (count > MOST_INPUTS)
        return LEAT__MISUSE("merge some of them first", "it has more than %d inputs", MOST_INPUTS);
    for (size_t i = 0; i < count; i++) {
        if (leat_stream_topology(groups[i].stream) != table->topology)
            return LEAT__MISUSE("pass streams of one topology",
                                "its input %zu is NULL, or belongs to another topology", i);
        if (!groups[i].add) return leat__need_callback(false, "the callback");
    }
    if (count > 1 && table->emit == LEAT_EMIT_ON_CLOSE)
        return LEAT__MISUSE("follow it with leat_suppress()", "a cogroup cannot emit on close");
    if (table->windowed && table->window.kind == LEAT_WINDOW_SESSIONS && !shape->merge)
        return LEAT__MISUSE("give the options a `merge`",
                            "it cannot join two sessions when a record comes between them");
    return NULL;
}

/* Declares what a kind of window needs beside the rows, and returns the name of that store. */
static const char *declare_aid(const leat_table *table, const char *const *steps, leat__fold *shape)
{
    const leat_window *window = &table->window;
    if (!table->windowed || window->kind == LEAT_WINDOW_HOPPING) return NULL;
    bool slides = window->kind == LEAT_WINDOW_SLIDING;
    const char *name = leat__part_name(table->topology, table->name, slides ? "records" : "open");
    leat__declare_aid(
        table->topology, name, slides ? "leat-sliding-1" : "leat-sessions-1",
        (leat_store_options){.kind = slides ? LEAT_STORE_SESSIONS : LEAT_STORE_PLAIN,
                             .partitioner = table->partitioner,
                             .retention_ms = leat__open_until_ms(window, window->length_ms) + 1,
                             .timed_by = steps});
    if (slides) {
        shape->counter = leat__part_name(table->topology, table->name, "number");
        leat__declare_aid(table->topology, shape->counter, "leat-number-1",
                          (leat_store_options){.partitioner = leat_partitioner_none()});
    }
    return name;
}

static leat_processor processor_of(const leat_table *table, const char *const *stores)
{
    static leat_handler *const folds[] = {[LEAT_WINDOW_HOPPING] = leat__fold_hopping,
                                          [LEAT_WINDOW_SLIDING] = leat__fold_sliding,
                                          [LEAT_WINDOW_SESSIONS] = leat__fold_sessions};
    if (!table->windowed) return (leat_processor){.process = fold_plain, .kind = "aggregate"};
    return (leat_processor){.process = folds[table->window.kind],
                            .on_timer =
                                table->emit == LEAT_EMIT_ON_CLOSE ? leat__window_close : NULL,
                            .stores = stores,
                            .flags = LEAT_OWNS_TIME,
                            .kind = "windows"};
}

static leat_table *add_steps(leat_table *table, const leat_group *groups, const leat__fold *folds,
                             const char *const *steps, const char *aid)
{
    const char *const stores[] = {folds->counter, NULL};
    leat_processor processor = processor_of(table, stores);
    leat_stream *changes = NULL;
    for (size_t i = 0; i < folds->input_count; i++) {
        leat_stream *input = leat__gather(groups[i].stream, steps[i], table->partitioner);
        leat__table_writer writer = {table, aid, &folds[i]};
        if (folds->input_count == 1) return leat__table_finish(table, input, processor, writer);
        leat_stream *folded = leat__table_step(input, steps[i], processor, writer);
        changes = i ? leat_merge(changes, folded) : folded;
        leat_stream *late = table->windowed ? leat_output(folded, 1) : NULL;
        table->late = i && late ? leat_merge(table->late, late) : late;
    }
    return leat__table_finish(table, changes,
                              (leat_processor){.process = pass_on, .kind = "cogroup"},
                              (leat__table_writer){0});
}

static leat_table *add_aggregate(const leat_group *groups, size_t count, const char *name,
                                 const leat_table_options *given, leat__fold shape)
{
    if (!groups || !count) return NULL;
    leat_topology *topology = leat_stream_topology(groups->stream);
    leat_table_options options;
    leat_table *table = leat__table_new(topology, name, given, LEAT__TAKES_WINDOW, &options);
    if (!table) return NULL;
    if (options.merge && !shape.ignores_values) shape.merge = options.merge;
    if (!options.value && shape.ignores_values) options.value = leat_serde_int64();
    if (leat__refuse(topology, "table", name, check_inputs(table, groups, count, &shape)))
        return NULL;

    const char *steps[MOST_INPUTS + 1] = {table->name};
    for (size_t i = 0; count > 1 && i < count; i++) {
        char number[24];
        (void)snprintf(number, sizeof number, "%zu", i);
        steps[i] = leat__part_name(topology, name, number);
    }
    leat__table_declare(table, &options, steps);
    const char *aid = declare_aid(table, steps, &shape);
    leat__fold *folds = leat_arena_alloc(leat_topology_arena(topology), count * sizeof *folds);
    if (!folds) {
        leat_topology_fail(topology, leat_error_no_memory());
        return NULL;
    }
    shape.merge_user = groups->user;
    shape.inputs = folds;
    shape.input_count = count;
    for (shape.input = 0; shape.input < count; shape.input++) {
        shape.add = groups[shape.input].add;
        shape.user = groups[shape.input].user;
        folds[shape.input] = shape;
    }
    return add_steps(table, groups, folds, steps, aid);
}

leat_table *leat_count(leat_stream *stream, const char *name, const leat_table_options *options)
{
    return add_aggregate(&(leat_group){stream, leat__count_add, NULL}, 1, name, options,
                         (leat__fold){.merge = merge_counts, .ignores_values = true});
}

leat_table *leat_reduce(leat_stream *stream, const char *name, leat_aggregator *add, void *user,
                        const leat_table_options *options)
{
    return add_aggregate(&(leat_group){stream, add, user}, 1, name, options,
                         (leat__fold){.merge = add, .starts_with_value = true});
}

leat_table *leat_aggregate(leat_stream *stream, const char *name, leat_aggregator *add, void *user,
                           const leat_table_options *options)
{
    return add_aggregate(&(leat_group){stream, add, user}, 1, name, options, (leat__fold){0});
}

leat_table *leat_cogroup(const leat_group *groups, size_t count, const char *name,
                         const leat_table_options *options)
{
    for (size_t i = 1; groups && i < count && !groups->stream; i++)
        leat__refuse(leat_stream_topology(groups[i].stream), "table", name,
                     LEAT__MISUSE("pass streams of one topology", "its input 0 is NULL"));
    return add_aggregate(groups, count, name, options, (leat__fold){0});
}
