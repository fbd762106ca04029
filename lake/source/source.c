/* Adding a lake source to a topology. */
#include "lake/source/source.h"

#include "base/arena.h"
#include "base/options.h"
#include <leat/stream.h>

#define MISTAKE(fix, ...) leat_error_fix(leat_error_new(LEAT_ERR_TOPOLOGY, __VA_ARGS__), fix)
#define TABLE_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

leat_error *leat__source_open_storage(const leat__lake_source *source, leat_objects **out)
{
    const leat_lake_source_options *options = &source->options;
    if (options->storage) return options->storage(options->table, out, options->user);
    return leat_objects_open(options->url, NULL, out);
}

leat_error *leat__source_error(const leat__lake_source *source, leat_error *error)
{
    return leat_error_wrap(error, "the lake source '%s'", source->name);
}

static leat_error *check_options(const leat_lake_source_options *options)
{
    int64_t time_ms;
    if (!options->topic)
        return MISTAKE("name the topic of the table's events: APPLICATION-lake-events, unless its "
                       "writer sets `lake.events.topic`",
                       "it has no `topic`");
    if (!*options->table || options->table[strspn(options->table, TABLE_LETTERS)])
        return MISTAKE("set `table` to the name that the table's sink has",
                       "'%.120s' is no table's name", options->table);
    if (options->url && options->storage)
        return MISTAKE("keep one", "it has both a `url` and a `storage`");
    if (options->start != LEAT_LAKE_FROM_SNAPSHOT && options->start != LEAT_LAKE_FROM_NOW)
        return MISTAKE("use a leat_lake_start", "its `start` is unknown");
    if (options->after && options->start)
        return MISTAKE("keep one", "it has both a `start` and an `after`");
    if (options->after && !leat__instant_parse(options->after, &time_ms))
        return MISTAKE("give a date and time in UTC as 14 or 17 digits, yyyyMMddHHmmss[SSS]",
                       "its `after` is '%.120s'", options->after);
    return NULL;
}

static leat_error *describe(leat__lake_source *source, const leat_lake_source_options *given,
                            leat_arena *arena)
{
    leat_lake_source_options *options = &source->options;
    leat_error *error = LEAT__OPTIONS_READ(leat_lake_source_options, options, given);
    if (!options->table) options->table = source->name;
    if (error || (error = check_options(options))) return error;
    if (options->after)
        leat__instant_take(options->after, source->start.after);
    else
        source->start.kind = options->start ? LEAT__RANGE_SKIPPED : LEAT__RANGE_SNAPSHOT;
    const char **texts[] = {&options->topic, &options->table, &options->url, &options->after};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        *texts[i] = leat__arena_string(arena, *texts[i]);
    source->step = leat_arena_printf(arena, "lake-source.%s", source->name).data;
    source->store = leat_arena_printf(arena, "lake-source.%s.cursor", source->name).data;
    return arena->failed ? leat_error_no_memory() : NULL;
}

static leat_error *locate(leat__lake_source *source, leat_bytes root, leat_arena *arena)
{
    leat_lake_source_options *options = &source->options;
    if (options->storage) return NULL;
    if (!options->url && !root.size)
        return leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "its table has no place"),
                              "set `lake.url`, or give the source a `url`");
    if (root.size && ((const char *)root.data)[root.size - 1] == '/') root.size--;
    if (!options->url)
        options->url = leat_arena_printf(arena, "%.*s/%s", LEAT_FORMAT(root), options->table).data;
    leat_objects *objects = NULL;
    leat_error *error =
        options->url ? leat__source_open_storage(source, &objects) : leat_error_no_memory();
    leat_objects_close(objects);
    return error;
}

static void finish(leat_topology *topology, const leat_settings *settings, void *source)
{
    leat_error *error = locate(source, leat_text(leat_settings_get(settings, "lake.url")),
                               leat_topology_arena(topology));
    leat_topology_fail(topology, leat__source_error(source, error));
}

static bool is_of_table(leat_context *context, const leat_record *event, void *user)
{
    (void)context;
    const leat__lake_source *source = user;
    return leat_bytes_equal(event->key, leat_text(source->options.table));
}

leat_stream *leat_lake_source(leat_topology *topology, const char *name,
                              const leat_lake_source_options *options)
{
    leat_arena *arena = leat_topology_arena(topology);
    if (!arena) return NULL;
    leat__lake_source *source = leat__arena_array(arena, 1, sizeof *source);
    if (source) source->name = leat__arena_string(arena, name ? name : "");
    leat_error *error = NULL;
    if (!source || !source->name)
        error = leat_error_no_memory();
    else if (!*source->name)
        error = MISTAKE("give it one", "a lake source has no name");
    else
        error = leat__source_error(source, describe(source, options, arena));
    leat_topology_fail(topology, error);
    if (error || !source) return NULL;

    leat_build_later(topology, LEAT_LIST("lake.url"), finish, source);
    leat_stream *events = leat_source(topology, source->options.topic, NULL);
    events = leat_repartition(leat_filter(events, is_of_table, source), source->step,
                              LEAT_REPARTITION(.partitions = 1));
    leat_declare_store(
        topology, source->store,
        LEAT_STORE(.value = leat_serde_json(), .partitioner = leat_partitioner_none()));
    return leat__add_giver(events, source);
}
