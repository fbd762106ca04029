#include "flow_support.h"

#include <stdio.h>

#define BACKEND memory_objects_backend

memory_objects flow_objects;
app shop;
outage shop_outage = {.countdown = -1};
static leat_arena *arena;

static leat_error *strike(outage *self)
{
    if (self->countdown > 0 || !self->lasts) {
        if (self->countdown-- != 0) return NULL;
    }
    return leat_error_new(LEAT_ERR_UNAVAILABLE, "the storage is down");
}

static leat_error *put(const char *name, leat_bytes content, bool *created, void *user)
{
    leat_error *error = strike(user);
    return error ? error : BACKEND.put(name, content, created, &flow_objects);
}

static leat_error *get(const char *name, uint64_t offset, uint64_t size, leat_buf *out, void *user)
{
    leat_error *error = strike(user);
    return error ? error : BACKEND.get(name, offset, size, out, &flow_objects);
}

static leat_error *delete_object(const char *name, void *user)
{
    leat_error *error = strike(user);
    return error ? error : BACKEND.remove(name, &flow_objects);
}

static leat_error *list(const char *prefix, leat_object_visitor *visit, void *visit_user,
                        void *user)
{
    leat_error *error = strike(user);
    return error ? error : BACKEND.list(prefix, visit, visit_user, &flow_objects);
}

leat_error *flow_storage(const char *table, leat_objects **out, void *user)
{
    cr_assert_str_eq(table, "rows");
    return leat_objects_new(
        "memory://rows",
        LEAT_OBJECTS_BACKEND(.put = put, .get = get, .remove = delete_object, .list = list), user,
        out);
}

void app_open(app *self, leat_topology *topology, const char *const *pairs)
{
    leat_settings *settings = leat_settings_new();
    assert_ok(leat_settings_set(settings, "lake.formats", "hudi"));
    for (; pairs && *pairs; pairs++) {
        size_t size = strcspn(*pairs, "=");
        assert_ok(
            leat_settings_set(settings, flow_text((leat_bytes){*pairs, size}), *pairs + size + 1));
    }
    self->topology = topology;
    assert_ok(leat_driver_open(
        topology,
        LEAT_DRIVER(.settings = settings, .flags = LEAT_DRIVER_BATCH, .wall_time_ms = START_MS),
        &self->driver));
    leat_settings_free(settings);
}

void app_close(app *self)
{
    leat_driver_close(self->driver);
    leat_topology_free(self->topology);
    *self = (app){0};
}

static leat_lake_action classify(leat_context *context, const leat_record *record, void *user)
{
    (void)context, (void)user;
    return strcmp(flow_field(record->value, "note"), "delete") ? LEAT_LAKE_PUT : LEAT_LAKE_DELETE;
}

leat_topology *shop_topology(leat_lake_options options)
{
    options.struct_size = sizeof options;
    options.schema = "{\"type\":\"record\",\"name\":\"row\",\"fields\":["
                     "{\"name\":\"id\",\"type\":\"int\"},{\"name\":\"seq\",\"type\":\"long\"},"
                     "{\"name\":\"part\",\"type\":[\"null\",\"string\"],\"default\":null},"
                     "{\"name\":\"note\",\"type\":[\"null\",\"string\"],\"default\":null}]}";
    options.classify = options.key ? classify : NULL;
    options.writers = 1;
    options.buckets = options.key ? 2 : 0;
    options.compression = LEAT_LAKE_SNAPPY;
    options.storage = flow_storage;
    options.user = &shop_outage;
    leat_topology *topology = leat_topology_new("shop");
    leat_lake_sink(leat_source(topology, "rows", NULL), "rows", &options);
    return topology;
}

void shop_send(const char *format, ...)
{
    char json[2048];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(json, sizeof json, format, arguments);
    va_end(arguments);
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    assert_ok(leat_driver_send(shop.driver, "rows",
                               &(leat_record){.value = leat_text(json), .timestamp_ms = 1}));
}

void shop_commit(const char *const *rows)
{
    for (; *rows; rows++)
        shop_send("%s", *rows);
    assert_ok(leat_driver_publish(shop.driver));
}

leat_arena *flow_arena(void)
{
    return arena ? arena : (arena = leat_arena_new());
}

const char *flow_text(leat_bytes bytes)
{
    return bytes.data ? leat_arena_printf(flow_arena(), "%.*s", LEAT_FORMAT(bytes)).data : "~";
}

const char *flow_field(leat_bytes object, const char *name)
{
    leat_json value = {0};
    if (object.data) assert_ok(leat_json_pick(object, LEAT_LIST(name), &value));
    leat_bytes text = value.text;
    leat_json_to_string(value, flow_arena(), &text);
    return flow_text(text);
}

void flow_end(void)
{
    app_close(&shop);
    memory_objects_clear(&flow_objects);
    shop_outage = (outage){.countdown = -1};
    leat_arena_free(arena);
    arena = NULL;
}
