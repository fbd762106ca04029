/* The steps that group, aggregate and suppress. */
#include "steps.h"

void add_group_by(builder *build, step *own)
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

void add_count(builder *build, step *own)
{
    add_fold(build, own, NULL);
}

void add_reduce(builder *build, step *own)
{
    add_fold(build, own, add_to_first);
}

void add_aggregate(builder *build, step *own)
{
    add_fold(build, own, add_to_zero);
}

void add_cogroup(builder *build, step *own)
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

void add_suppress(builder *build, step *own)
{
    const step *from = input(build, own, "from", TABLE);
    int64_t limit_ms = has(own->fields, "limit") ? span_ms(build, own->fields, "limit") : 0;
    own->window = from->window;
    give_table(own, leat_suppress(from->table, own->name, LEAT_SUPPRESS(.limit_ms = limit_ms)),
               false);
}
