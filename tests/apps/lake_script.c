/* Runs a lake sink in the test driver, for tests/lake/tables.py.
 *
 *      lake_script NAME OPTIONS [--set KEY=VALUE]...
 *
 * OPTIONS is a JSON object with the fields of leat_lake_options. Each line of the input is an
 * object: a record {"key", "value", "action", "timestamp_ms"}, or {"do": "publish" | "restart"},
 * before which "wall_time_ms" sets the clock. Each of the latter
 * is answered with a line {"error": TEXT or null, "dead": [{"value", "reason"}]}. */
#include <leat/leat.h>
#include <stdio.h>
#include <stdlib.h>

static leat_bytes bytes_of(leat_json value, leat_arena *arena)
{
    leat_bytes text = LEAT_NULL;
    leat_json_to_string(value, arena, &text);
    return text;
}

static const char *text_of(leat_json value, leat_arena *arena)
{
    leat_bytes text = bytes_of(value, arena);
    return text.data ? leat_arena_printf(arena, "%.*s", LEAT_FORMAT(text)).data : NULL;
}

static const char *const *list_of(leat_json list, leat_arena *arena)
{
    if (list.type != LEAT_JSON_ARRAY) return NULL;
    const char **items = leat_arena_alloc(arena, list.text.size * sizeof *items), **next = items;
    leat_json item;
    for (size_t cursor = 0; leat_json_next(list, &cursor, NULL, &item);)
        *next++ = text_of(item, arena);
    *next = NULL;
    return items;
}

static int64_t number_of(leat_json object, const char *name)
{
    int64_t number = 0;
    leat_json_to_int64(leat_json_field(object, name), &number);
    return number;
}

static leat_lake_action classify(leat_context *context, const leat_record *record, void *user)
{
    (void)context, (void)user;
    int32_t action = LEAT_LAKE_PUT;
    leat_int32_decode(leat_record_header(record, "action"), &action);
    return (leat_lake_action)action;
}

static leat_topology *build(const char *name, leat_json json, leat_arena *arena)
{
    leat_topology *topology = leat_topology_new("script");
    leat_lake_sink(
        leat_source(topology, "rows", NULL), name,
        LEAT_LAKE(.schema = text_of(leat_json_field(json, "schema"), arena),
                  .key = list_of(leat_json_field(json, "key"), arena),
                  .ordering = text_of(leat_json_field(json, "ordering"), arena),
                  .partition_by = list_of(leat_json_field(json, "partition_by"), arena),
                  .type = number_of(json, "type"), .operation = number_of(json, "operation"),
                  .flags = (uint64_t)number_of(json, "flags"),
                  .buckets = number_of(json, "buckets"), .writers = number_of(json, "writers"),
                  .compression = number_of(json, "compression"),
                  .cluster_by = list_of(leat_json_field(json, "cluster_by"), arena),
                  .curve = number_of(json, "curve"), .classify = classify));
    return topology;
}

static void answer(leat_driver *driver, leat_error *error, leat_arena *arena)
{
    leat_buf line = leat_arena_buf(arena);
    leat_json_begin_object(&line, NULL);
    leat_json_put_string(&line, "error", error ? leat_text(leat_error_message(error)) : LEAT_NULL);
    leat_json_begin_array(&line, "dead");
    for (leat_record dead;
         driver && leat_driver_receive(driver, leat_driver_dead_letter_topic(driver), &dead);) {
        leat_json_begin_object(&line, NULL);
        leat_json_put_string(&line, "value", dead.value);
        leat_json_put_string(&line, "reason", leat_record_header(&dead, LEAT_HEADER_REASON));
        leat_json_end_object(&line);
    }
    leat_json_end_array(&line);
    leat_json_end_object(&line);
    printf("%.*s\n", LEAT_FORMAT(leat_buf_bytes(&line)));
    (void)fflush(stdout);
    leat_error_free(error);
}

static leat_error *obey(leat_driver *driver, leat_bytes line, leat_arena *arena)
{
    leat_json order;
    leat_error *error = leat_json_parse(line, &order);
    if (error) return error;
    const char *verb = text_of(leat_json_field(order, "do"), arena);
    if (verb) {
        int64_t wall_time_ms = number_of(order, "wall_time_ms");
        if (wall_time_ms) leat_driver_set_wall_time_ms(driver, wall_time_ms);
        bool publishes = strcmp(verb, "publish") == 0;
        answer(driver, publishes ? leat_driver_publish(driver) : leat_driver_restart(driver, NULL),
               arena);
        return NULL;
    }
    leat_record record = {.key = bytes_of(leat_json_field(order, "key"), arena),
                          .value = bytes_of(leat_json_field(order, "value"), arena),
                          .timestamp_ms = number_of(order, "timestamp_ms")};
    leat_record_set_header(&record, arena, "action",
                           leat_int32_encode(arena, (int32_t)number_of(order, "action")));
    return leat_driver_send(driver, "rows", &record);
}

int main(int argc, char **argv)
{
    leat_arena *arena = leat_arena_new();
    leat_settings *settings = leat_settings_new();
    leat_topology *topology = NULL;
    leat_driver *driver = NULL;
    leat_json options;
    leat_error *error = leat_settings_read_arguments(settings, &argc, argv);
    if (!error) error = leat_json_parse(leat_text(argc == 3 ? argv[2] : ""), &options);
    if (!error)
        error = leat_driver_open(topology = build(argv[1], options, arena),
                                 LEAT_DRIVER(.settings = settings, .flags = LEAT_DRIVER_BATCH,
                                             .partitions = number_of(options, "partitions"),
                                             .wall_time_ms = number_of(options, "wall_time_ms")),
                                 &driver);
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t size; !error && (size = getline(&line, &capacity, stdin)) > 0;) {
        leat_arena_reset(arena);
        error = obey(driver, (leat_bytes){line, (size_t)size}, arena);
    }
    int status = error ? 1 : 0;
    if (error) answer(driver, error, arena);
    free(line);
    leat_driver_close(driver);
    leat_topology_free(topology);
    leat_settings_free(settings);
    leat_arena_free(arena);
    return status;
}
