/* Adding a lake sink to a topology, once the settings say where its table lies. */
#include "lake/sink/sink.h"

#include "base/setting_rules.h"
#include "lake/mirror/mirror.h"
#include "lake/sink/envelope.h"
#include <inttypes.h>
#include <leat/lake_source.h>

leat_error *leat__lake_open_storage(const leat__lake *lake, int64_t retry_ms, leat_objects **out)
{
    const leat_lake_options *options = &lake->spec.options;
    if (options->storage) return options->storage(lake->spec.name, out, options->user);
    return leat_objects_open(lake->url, LEAT_OBJECTS(.retry_ms = retry_ms), out);
}

leat_error *leat__lake_error(const leat__lake *lake, leat_error *error)
{
    return leat_error_wrap(error, "the lake table '%s'", lake->spec.name);
}

leat_error *leat__lake_format_error(const char *what, uint64_t format)
{
    if (format <= LEAT__LAKE_FORMAT) return leat_error_new(LEAT_ERR_CORRUPT, "%s is damaged", what);
    return leat_error_fix(leat_error_new(LEAT_ERR_VERSION, "%s has format %" PRIu64, what, format),
                          "run the release of leat that wrote it, or a later one");
}

static void put_list(leat_buf *out, const char *noun, const char *const *items)
{
    for (size_t i = 0; items[i]; i++)
        leat_buf_printf(out, "%s%s", i ? "," : noun, items[i]);
}

const char *leat__describe_layout(const leat__table_spec *spec, leat_arena *arena)
{
    static const char *const operations[] = {"upsert", "insert", "partial"};
    const leat_lake_options *options = &spec->options;
    leat_buf text = leat_arena_buf(arena);
    leat_buf_printf(&text, "%s, %" PRId64 " writers",
                    options->type == LEAT_LAKE_MERGE_ON_READ ? "merge-on-read" : "copy-on-write",
                    options->writers);
    put_list(&text, ", key ", options->key);
    if (spec->key_count)
        leat_buf_printf(&text, ", %" PRId64 " buckets, %s", options->buckets,
                        operations[options->operation]);
    if (options->ordering) leat_buf_printf(&text, ", ordering %s", options->ordering);
    put_list(&text, ", partitioned by ", options->partition_by);
    return text.failed ? NULL : text.data;
}

const char *leat__layout_less_writers(const char *layout, leat_arena *arena)
{
    const char *end = layout ? strstr(layout, " writers") : NULL;
    if (!end) return layout;
    return leat_arena_printf(arena, "%.*s%s", (int)strcspn(layout, ","), layout,
                             end + strlen(" writers"))
        .data;
}

static leat_error *find_declared_schema(leat__lake *lake, leat_arena *arena)
{
    leat__intake *intake = NULL;
    leat_error *error = leat__intake_new(&lake->spec, NULL, NULL, &intake);
    const leat__schema *schema = error ? NULL : leat__intake_schema(intake);
    if (schema) lake->declared_schema = leat__arena_string(arena, schema->text);
    leat__intake_free(intake);
    return error;
}

static const char *declare_store(leat_topology *topology, const leat__lake *lake, const char *role)
{
    leat_arena *arena = leat_topology_arena(topology);
    const char *name = leat_arena_printf(arena, "%s.%s", lake->name, role).data;
    leat_declare_store(topology, name,
                       LEAT_STORE(.key = LEAT_SERDE(.name = "leat-lake-1"),
                                  .partitioner = leat_partitioner_none()));
    return name;
}

static void add_steps(leat_topology *topology, leat__lake *lake)
{
    const leat_partitioner *by_writer = leat__envelope_partitioner();
    int64_t writers = lake->spec.options.writers;
    lake->checker_store = declare_store(topology, lake, "schema");
    leat_stream *stream = leat__add_checker(lake->input, lake);
    if (lake->resolves) {
        lake->resolver_store = declare_store(topology, lake, "keys");
        stream =
            leat_repartition(stream, lake->resolver_store,
                             LEAT_REPARTITION(.partitions = writers, .partitioner = by_writer));
        stream = leat__add_resolver(stream, lake);
    }
    lake->writer_store = declare_store(topology, lake, "slices");
    leat_two_phase sink = *LEAT_TWO_PHASE(.interval_ms = lake->interval_ms, .writers = writers,
                                          .partitioner = by_writer);
    const char *const stores[] = {lake->writer_store, NULL};
    sink.stores = stores;
    leat__describe_writer(&sink);
    leat__describe_publisher(&sink);
    leat_stream *events = leat_two_phase_sink(stream, lake->name, &sink, lake);
    /* A reader that has been stopped for long must still find its place. */
    const char *const keep_all[] = {"cleanup.policy=delete", "retention.ms=-1",
                                    "retention.bytes=-1", NULL};
    if (lake->events_topic)
        leat_sink(events, lake->events_topic, LEAT_SINK(.partitions = 1, .topic_config = keep_all));
}

const char *leat_lake_events_topic(leat_topology *topology, const leat_settings *settings)
{
    leat_arena *arena = leat_topology_arena(topology);
    const char *topic = leat_settings_get(settings, "lake.events.topic");
    const char *application = leat_settings_get(settings, "application.id");
    if (!arena) return NULL;
    if (topic) return strcmp(topic, "none") == 0 ? NULL : leat__arena_string(arena, topic);
    return application ? leat_arena_printf(arena, "%s-lake-events", application).data : NULL;
}

static void build(leat_topology *topology, const leat_settings *settings, void *user)
{
    leat__lake *lake = user;
    leat_arena *arena = leat_topology_arena(topology);
    const leat_lake_options *options = &lake->spec.options;
    leat_bytes root = leat_text(leat_settings_get(settings, "lake.url"));
    if (!options->url && !options->storage && !root.size) return;
    if (root.size && ((const char *)root.data)[root.size - 1] == '/') root.size--;
    lake->url = options->url;
    if (!lake->url)
        lake->url = leat_arena_printf(arena, "%.*s/%s", LEAT_FORMAT(root), lake->spec.name).data;
    lake->application = leat__arena_string(arena, leat_settings_get(settings, "application.id"));
    lake->events_topic = leat_lake_events_topic(topology, settings);
    lake->spill_folder = leat__arena_string(arena, leat_settings_get(settings, "state.dir"));
    lake->retention_ms = leat_settings_get_int(settings, "lake.retention.ms");
    lake->oldest_ms = leat_settings_get_int(settings, "erase.deadline.ms") / 4;
    lake->staleness_ms = leat_settings_get_int(settings, "lake.staleness.ms");
    lake->file_bytes = (uint64_t)leat_settings_get_int(settings, "lake.file.bytes");
    int64_t interval_ms = leat_settings_get_int(settings, "lake.commit.interval.ms");
    lake->interval_ms = (interval_ms + 999) / 1000 * 1000;
    if (!lake->spec.key_count)
        lake->cluster_files = (size_t)leat_settings_get_int(settings, "lake.cluster.files");
    lake->mirrors = leat__mirrors_wanted(settings);
    lake->buffer_bytes = (size_t)leat_settings_get_int(settings, "lake.buffer.bytes");
    const char *imported = leat_settings_get(settings, "lake.imported");
    for (leat_bytes name; imported && leat__list_next(&imported, &name);)
        lake->is_imported |= leat_bytes_equal(name, leat_text(lake->spec.name));

    leat_objects *objects = NULL;
    leat_error *error = arena->failed ? leat_error_no_memory() : NULL;
    if (!error && !options->storage) error = leat__lake_open_storage(lake, 0, &objects);
    leat_objects_close(objects);
    if (error)
        leat_topology_fail(topology, leat__lake_error(lake, error));
    else
        add_steps(topology, lake);
}

void leat_lake_sink(leat_stream *stream, const char *name, const leat_lake_options *options)
{
    leat_topology *topology = leat_stream_topology(stream);
    leat_arena *arena = leat_topology_arena(topology);
    if (!arena) return;
    leat__lake *lake = leat__arena_array(arena, 1, sizeof *lake);
    if (!lake) {
        leat_topology_fail(topology, leat_error_no_memory());
        return;
    }
    leat_error *error = leat__table_spec_read(name, options, arena, &lake->spec);
    if (!error) error = leat__lake_error(lake, find_declared_schema(lake, arena));
    if (!error) {
        const leat__table_spec *spec = &lake->spec;
        lake->input = stream;
        lake->name = leat_arena_printf(arena, "lake.%s", spec->name).data;
        lake->layout = leat__describe_layout(spec, arena);
        lake->resolves = (spec->key_count && spec->partition_count) ||
                         spec->options.operation != LEAT_LAKE_UPSERT;
        if (arena->failed) error = leat_error_no_memory();
    }
    if (error) {
        leat_topology_fail(topology, error);
        return;
    }
    leat_build_later(topology,
                     LEAT_LIST("lake.url", "lake.commit.interval.ms", "lake.retention.ms",
                               "lake.buffer.bytes", "lake.file.bytes", "lake.cluster.files",
                               "lake.formats", "lake.staleness.ms", "lake.events.topic",
                               "erase.deadline.ms", "lake.imported", "application.id"),
                     build, lake);
}
