/* Turning a case's steps into a topology. A step's stores are named after its place in the list,
 * since its id may be any text. */
#include "steps.h"

#include <inttypes.h>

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
    static step_adder *const adders[] = {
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
