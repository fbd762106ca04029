/* Turning a case's steps into a topology. A step's stores are named after its place in the list,
 * since its id may be any text. */
#include "conformance.h"

#include <inttypes.h>

typedef enum shape {
    STREAM = 1,
    TABLE = 2,
    GROUPED_STREAM = 4,
    GROUPED_TABLE = 8,
    GLOBAL = 16
} shape;

typedef struct step {
    leat_json fields;
    const char *id;
    const char *name;
    shape shape;
    leat_stream *stream;
    leat_table *table;
    leat_global *global;
    leat_mapper *const *group;
    const leat_window *window;
    bool stored; /* Its rows are in the store of its name. */
    bool counts;
} step;

typedef struct builder {
    leat_topology *topology;
    leat_arena *arena;
    step *steps;
    size_t count; /* Of those that are built. */
    outlets *outlets;
    leat_error *error; /* The first. What is read after it is harmless, and unused. */
} builder;

#define EVERY(...) LEAT_TABLE(.emit = LEAT_EMIT_EVERY, __VA_ARGS__)

static void note(builder *build, leat_error *error)
{
    if (build->error)
        leat_error_free(error);
    else
        build->error = error;
}

static void *keep(builder *build, const void *bytes, size_t size)
{
    void *copy = leat_arena_alloc(build->arena, size);
    if (copy) return memcpy(copy, bytes, size);
    note(build, leat_error_no_memory());
    return NULL;
}

static bool has(leat_json fields, const char *name)
{
    return leat_json_field(fields, name).type > LEAT_JSON_NULL;
}

static const char *text(builder *build, leat_json fields, const char *name)
{
    const char *read = "";
    note(build, text_field(fields, name, build->arena, &read));
    return read;
}

static int64_t time_ms(builder *build, leat_json fields, const char *name)
{
    int64_t read = 0;
    note(build, time_field(fields, name, &read));
    return read;
}

/* For a field of leat's in which 0 would mean something else. */
static int64_t span_ms(builder *build, leat_json fields, const char *name)
{
    int64_t read = time_ms(build, fields, name);
    return read ? read : LEAT_ZERO_MS;
}

static size_t choice(builder *build, leat_json fields, const char *name, const char *const *choices)
{
    size_t read = 0;
    note(build, choice_field(fields, name, choices, build->arena, &read));
    return read;
}

static leat_mapper *const *function(builder *build, const step *own)
{
    return &mappers[choice(build, own->fields, "fn", mapper_names)];
}

static const step *find(builder *build, leat_json id, const char *field, unsigned shapes)
{
    static const step none;
    const char *wanted = "";
    note(build, text_of(id, field, build->arena, &wanted));
    for (const step *each = build->steps; each < build->steps + build->count; each++) {
        if (strcmp(each->id, wanted) != 0) continue;
        if (each->shape & shapes) return each;
        note(build, BAD_CASE("`%s` names '%.100s', which this step cannot read", field, wanted));
    }
    note(build, BAD_CASE("`%s` names '%.100s', which is no earlier step", field, wanted));
    return &none;
}

static const step *input(builder *build, const step *own, const char *field, unsigned shapes)
{
    return find(build, leat_json_field(own->fields, field), field, shapes);
}

static void give_stream(step *own, leat_stream *stream)
{
    own->shape = STREAM;
    own->stream = stream;
}

static void give_table(step *own, leat_table *table, bool stored)
{
    own->shape = TABLE;
    own->table = table;
    own->stored = stored;
}

static void add_stream(builder *build, step *own)
{
    give_stream(own, leat_source(build->topology, text(build, own->fields, "topic"), NULL));
}

static void add_global_table(builder *build, step *own)
{
    own->shape = GLOBAL;
    own->stored = true;
    own->global =
        leat_global_table(build->topology, text(build, own->fields, "topic"), own->name, NULL);
}

static void add_table(builder *build, step *own)
{
    add_stream(build, own);
    int64_t history_ms = has(own->fields, "history") ? span_ms(build, own->fields, "history") : 0;
    give_table(own, leat_to_table(own->stream, own->name, EVERY(.history_ms = history_ms)), true);
}

static void add_filter(builder *build, step *own)
{
    const step *from = input(build, own, "from", STREAM | TABLE);
    leat_bytes unwanted;
    note(build, bytes_field(own->fields, "reject", build->arena, &unwanted));
    if (!unwanted.data) note(build, BAD_CASE("`reject` must be a string"));
    unwanted = leat_arena_copy(build->arena, unwanted);
    void *user = keep(build, &unwanted, sizeof unwanted);
    own->window = from->window;
    if (from->shape == TABLE)
        give_table(own, leat_filter_rows(from->table, lacks_text, user), false);
    else
        give_stream(own, leat_filter(from->stream, lacks_text, user));
}

static void add_map_values(builder *build, step *own)
{
    const step *from = input(build, own, "from", STREAM | TABLE);
    own->window = from->window;
    if (from->shape == TABLE)
        give_table(own, leat_map_rows(from->table, *function(build, own), NULL), false);
    else
        give_stream(own, leat_map_values(from->stream, *function(build, own), NULL));
}

static void add_select_key(builder *build, step *own)
{
    leat_stream *from = input(build, own, "from", STREAM)->stream;
    give_stream(own, leat_rekey(from, *function(build, own), NULL));
}

static void add_flat_map(builder *build, step *own)
{
    leat_stream *from = input(build, own, "from", STREAM)->stream;
    give_stream(own, choice(build, own->fields, "into", LEAT_LIST("values", "keys"))
                         ? leat_flat_map(from, split_into_keys, NULL)
                         : leat_flat_map_values(from, split_into_values, NULL));
}

static void add_merge(builder *build, step *own)
{
    leat_stream *from = input(build, own, "from", STREAM)->stream;
    give_stream(own, leat_merge(from, input(build, own, "with", STREAM)->stream));
}

static void add_group_by(builder *build, step *own)
{
    const step *from = input(build, own, "from", STREAM | TABLE);
    own->group = function(build, own);
    own->shape = from->shape == TABLE ? GROUPED_TABLE : GROUPED_STREAM;
    own->table = from->table;
    if (from->shape == STREAM)
        own->stream =
            own->group == mappers ? from->stream : leat_rekey(from->stream, *own->group, NULL);
}

static leat_table_options aggregate_options(builder *build, step *own)
{
    leat_table_options options = *EVERY(.window = NULL);
    if (has(own->fields, "emit") &&
        choice(build, own->fields, "emit", LEAT_LIST("update", "close")))
        options.emit = LEAT_EMIT_ON_CLOSE;
    if (!has(own->fields, "window")) return options;

    leat_json fields = leat_json_field(own->fields, "window");
    size_t type =
        choice(build, fields, "type", LEAT_LIST("tumbling", "hopping", "sliding", "session"));
    const int64_t kinds[] = {LEAT_WINDOW_HOPPING, LEAT_WINDOW_HOPPING, LEAT_WINDOW_SLIDING,
                             LEAT_WINDOW_SESSIONS};
    leat_window window =
        *LEAT_WINDOW(.kind = kinds[type], .grace_ms = time_ms(build, fields, "grace"));
    if (window.kind == LEAT_WINDOW_SESSIONS)
        window.gap_ms = span_ms(build, fields, "gap");
    else
        window.length_ms = span_ms(build, fields, "size");
    if (type == 1) window.advance_ms = span_ms(build, fields, "advance");
    options.window = own->window = keep(build, &window, sizeof window);
    return options;
}

/* With no `add`, it counts. */
static void add_fold(builder *build, step *own, leat_aggregator *add)
{
    const step *from = input(build, own, "from", GROUPED_STREAM | GROUPED_TABLE);
    leat_table_options options = aggregate_options(build, own);
    options.merge = add == add_to_zero ? merge_with_ampersand : NULL;
    leat_table *table = NULL;
    if (from->shape == GROUPED_TABLE)
        table = leat_regroup(from->table, own->name,
                             LEAT_GROUPING(.group = group_by_mapper, .user = (void *)from->group,
                                           .add = add, .subtract = add ? subtract : NULL),
                             &options);
    else if (add == add_to_first)
        table = leat_reduce(from->stream, own->name, add, NULL, &options);
    else if (add)
        table = leat_aggregate(from->stream, own->name, add, NULL, &options);
    else
        table = leat_count(from->stream, own->name, &options);
    own->counts = !add;
    give_table(own, add ? table : leat_map_rows(table, count_as_text, NULL), true);
}

static void add_count(builder *build, step *own)
{
    add_fold(build, own, NULL);
}

static void add_reduce(builder *build, step *own)
{
    add_fold(build, own, add_to_first);
}

static void add_aggregate(builder *build, step *own)
{
    add_fold(build, own, add_to_zero);
}

static void add_cogroup(builder *build, step *own)
{
    items from = {0};
    note(build, items_of(leat_json_field(own->fields, "from"), "from", build->arena, &from));
    if (!from.count) note(build, BAD_CASE("`from` must list a step"));
    leat_group *groups = leat_arena_alloc(build->arena, from.count * sizeof *groups);
    for (size_t i = 0; groups && i < from.count; i++)
        groups[i] = (leat_group){find(build, from.at[i], "from", GROUPED_STREAM)->stream,
                                 add_numbered, keep(build, &i, sizeof i)};
    leat_table_options options = aggregate_options(build, own);
    options.merge = merge_with_ampersand;
    give_table(own, leat_cogroup(groups, from.count, own->name, &options), true);
}

static void add_suppress(builder *build, step *own)
{
    const step *from = input(build, own, "from", TABLE);
    int64_t limit_ms = has(own->fields, "limit") ? span_ms(build, own->fields, "limit") : 0;
    own->window = from->window;
    give_table(own, leat_suppress(from->table, own->name, LEAT_SUPPRESS(.limit_ms = limit_ms)),
               false);
}

static leat_join_options join_options(builder *build, const step *own)
{
    size_t type = choice(build, own->fields, "type", LEAT_LIST("inner", "left", "outer"));
    leat_join_options options = *LEAT_JOIN(.join = pair_up, .type = (int64_t)type);
    if (has(own->fields, "grace")) options.grace_ms = time_ms(build, own->fields, "grace");
    return options;
}

static void add_stream_join(builder *build, step *own)
{
    leat_join_options options = join_options(build, own);
    options.before_ms = time_ms(build, own->fields, "before");
    options.after_ms = time_ms(build, own->fields, "after");
    leat_stream *from = input(build, own, "from", STREAM)->stream;
    give_stream(own, leat_join_streams(from, input(build, own, "with", STREAM)->stream, own->name,
                                       &options));
}

static void add_lookup_join(builder *build, step *own)
{
    leat_join_options options = join_options(build, own);
    leat_stream *from = input(build, own, "from", STREAM)->stream;
    give_stream(
        own, leat_join_table(from, input(build, own, "with", TABLE)->table, own->name, &options));
}

static void add_global_join(builder *build, step *own)
{
    leat_join_options options = join_options(build, own);
    options.key = *function(build, own);
    leat_stream *from = input(build, own, "from", STREAM)->stream;
    give_stream(own, leat_join_global(from, input(build, own, "with", GLOBAL)->global, &options));
}

static void join_tables(builder *build, step *own, leat_mapper *key)
{
    leat_join_options options = join_options(build, own);
    options.key = key;
    options.table = EVERY(.window = NULL);
    leat_table *from = input(build, own, "from", TABLE)->table;
    give_table(own,
               leat_join_tables(from, input(build, own, "with", TABLE)->table, own->name, &options),
               true);
}

static void add_table_join(builder *build, step *own)
{
    join_tables(build, own, NULL);
}

static void add_foreign_key_join(builder *build, step *own)
{
    join_tables(build, own, *function(build, own));
}

static leat_bytes windowed_key(leat_context *context, const leat_record *record, void *user)
{
    leat_windowed windowed;
    if (!leat_window_key_decode(user, record->key, &windowed)) return record->key;
    leat_buf key = leat_arena_buf(leat_scratch(context));
    leat_buf_append(&key, windowed.key);
    leat_buf_printf(&key, "[%" PRId64 ",%" PRId64 "]", windowed.start_ms, windowed.end_ms);
    return leat_buf_bytes(&key);
}

static void add_to_stream(builder *build, step *own)
{
    const step *from = input(build, own, "from", TABLE);
    leat_stream *changes = leat_changes(from->table);
    give_stream(own,
                from->window ? leat_rekey(changes, windowed_key, (void *)from->window) : changes);
}

static void add_sink(builder *build, step *own)
{
    outlets *out = build->outlets;
    out->topics[out->topic_count] = text(build, own->fields, "topic");
    leat_sink(input(build, own, "from", STREAM)->stream, out->topics[out->topic_count++], NULL);
}

static void keep_rows(builder *build, step *own)
{
    const char *store = own->name;
    if (own->window || !(own->shape & (TABLE | GLOBAL)) || has(own->fields, "history")) {
        note(build, BAD_CASE("only a table with no windows and no history can have `store`"));
    } else if (!own->stored) {
        store = leat_arena_printf(build->arena, "%s.rows", own->name).data;
        own->table = leat_to_table(leat_changes(own->table), store, EVERY(.window = NULL));
    }
    outlets *out = build->outlets;
    out->stores[out->store_count++] = (struct kept_step){own->id, store, own->counts};
}

static void add_step(builder *build, step *own)
{
    static const char *const names[] = {"stream",
                                        "global-table",
                                        "table",
                                        "filter",
                                        "map-values",
                                        "select-key",
                                        "flat-map",
                                        "merge",
                                        "group-by",
                                        "count",
                                        "reduce",
                                        "aggregate",
                                        "cogroup",
                                        "suppress",
                                        "stream-join",
                                        "lookup-join",
                                        "global-join",
                                        "table-join",
                                        "foreign-key-join",
                                        "to-stream",
                                        "sink",
                                        NULL};
    static void (*const adders[])(builder *, step *) = {
        add_stream,      add_global_table, add_table,      add_filter,           add_map_values,
        add_select_key,  add_flat_map,     add_merge,      add_group_by,         add_count,
        add_reduce,      add_aggregate,    add_cogroup,    add_suppress,         add_stream_join,
        add_lookup_join, add_global_join,  add_table_join, add_foreign_key_join, add_to_stream,
        add_sink};
    own->id = text(build, own->fields, "id");
    size_t op = choice(build, own->fields, "op", names);
    if (!build->error) adders[op](build, own);
    bool stored = false;
    if (leat_json_to_bool(leat_json_field(own->fields, "store"), &stored) && stored &&
        !build->error)
        keep_rows(build, own);
}

leat_error *build_steps(leat_topology *topology, leat_json steps, outlets *out)
{
    builder build = {topology, leat_topology_arena(topology), .outlets = out};
    items listed;
    leat_error *error = items_of(steps, "topology", build.arena, &listed);
    if (error) return error;
    build.steps = leat_arena_alloc(build.arena, listed.count * sizeof *build.steps);
    *out = (outlets){.topics = leat_arena_alloc(build.arena, listed.count * sizeof *out->topics),
                     .stores = leat_arena_alloc(build.arena, listed.count * sizeof *out->stores)};
    if (!build.steps || !out->topics || !out->stores) return leat_error_no_memory();
    for (; build.count < listed.count; build.count++) {
        step *own = &build.steps[build.count];
        *own = (step){listed.at[build.count],
                      .name = leat_arena_printf(build.arena, "step.%zu", build.count + 1).data};
        add_step(&build, own);
        if (build.error) return leat_error_wrap(build.error, "step %zu", build.count + 1);
    }
    return NULL;
}
