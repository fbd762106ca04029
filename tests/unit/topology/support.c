#include "support.h"

#include "topology/pack.h"
#include <inttypes.h>

void check_ok(leat_error *error, const char *file, int line)
{
    if (error) cr_assert_fail("%s:%d: %s", file, line, leat_error_message(error));
}

void check_error(leat_error *error, leat_error_code code, const char *const *parts,
                 const char *file, int line)
{
    cr_assert_eq(leat_error_get_code(error), code, "%s:%d: code %d: %s", file, line,
                 leat_error_get_code(error), leat_error_message(error));
    for (; *parts; parts++)
        check_holds(leat_error_message(error), *parts, file, line);
    leat_error_free(error);
}

void check_same(const char *actual, const char *expected, const char *file, int line)
{
    if (!actual || strcmp(actual, expected) != 0)
        cr_assert_fail("%s:%d:\n  got      %.2000s\n  expected %.2000s", file, line,
                       actual ? actual : "NULL", expected);
}

void check_holds(const char *actual, const char *part, const char *file, int line)
{
    cr_assert(actual && strstr(actual, part), "%s:%d: \"%s\" lacks \"%s\"", file, line,
              actual ? actual : "NULL", part);
}

leat_arena *test_arena(void)
{
    static leat_arena arena;
    return &arena;
}

const char *text_of(leat_bytes bytes)
{
    return bytes.data ? leat_arena_printf(test_arena(), "%.*s", LEAT_FORMAT(bytes)).data : "~";
}

const char *header_of(const leat_record *record, const char *name)
{
    return text_of(leat_record_header(record, name));
}

leat_bytes filler(size_t size)
{
    return (leat_bytes){memset(leat_arena_alloc(test_arena(), size), 'x', size), size};
}

leat_record record_of(const char *key, const char *value, int64_t timestamp_ms)
{
    return (leat_record){
        .key = leat_text(key), .value = leat_text(value), .timestamp_ms = timestamp_ms};
}

leat_settings *settings_of(const char *const *pairs)
{
    leat_settings *settings = leat_settings_new();
    for (; pairs && *pairs; pairs++) {
        size_t key_size = strcspn(*pairs, "=");
        OK(leat_settings_set(settings, text_of((leat_bytes){*pairs, key_size}),
                             *pairs + key_size + 1));
    }
    return settings;
}

uint32_t random_below(uint64_t *seed, uint32_t bound)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*seed >> 33) % bound;
}

void pass_on(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    leat_forward(context, record);
}

bool value_holds(leat_context *context, const leat_record *record, void *user)
{
    (void)context;
    return record->value.data && memmem(record->value.data, record->value.size, user, strlen(user));
}

leat_bytes take_value(leat_context *context, const leat_record *record, void *user)
{
    (void)context;
    (void)user;
    return record->value;
}

leat_bytes join_values(leat_context *context, leat_bytes row, const leat_record *record, void *user)
{
    (void)user;
    if (leat_bytes_equal(record->value, LEAT_LITERAL("delete"))) return LEAT_NULL;
    return leat_arena_printf(leat_scratch(context), "%.*s+%.*s", LEAT_FORMAT(row),
                             LEAT_FORMAT(record->value));
}

static void guard(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    if (value_holds(context, record, "!"))
        leat_reject(context, "no shouting: %.*s", LEAT_FORMAT(record->value));
    leat_forward(context, record);
}

leat_stream *add_guard(leat_stream *stream)
{
    return leat_process(stream, "guard", LEAT_PROCESSOR(.process = guard, .flags = LEAT_KEEPS_KEYS),
                        NULL);
}

static leat_bytes decimal(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    int64_t count = 0;
    if (!leat_int64_decode(record->value, &count)) return LEAT_NULL;
    return leat_arena_printf(leat_scratch(context), "%" PRId64, count);
}

leat_stream *as_decimal(leat_table *counts)
{
    return leat_map_values(leat_changes(counts), decimal, NULL);
}

bench bench_open(leat_topology *topology, const leat_driver_options *options)
{
    bench test = {.topology = topology};
    OK(leat_driver_open(topology, options, &test.driver));
    return test;
}

void bench_close(bench *test)
{
    leat_driver_close(test->driver);
    leat_topology_free(test->topology);
}

void put(const bench *test, const char *topic, const char *key, const char *value, int64_t time_ms)
{
    leat_record record = record_of(key, value, time_ms);
    OK(leat_driver_send(test->driver, topic, &record));
}

static void describe(leat_buf *out, leat_bytes key, leat_bytes value, int64_t time_ms)
{
    leat_buf_printf(out, "%s%s=%s@%" PRId64, out->size ? " " : "", text_of(key), text_of(value),
                    time_ms);
}

const char *outputs(const bench *test, const char *topic)
{
    leat_buf out = leat_arena_buf(test_arena());
    for (leat_record record; leat_driver_receive(test->driver, topic, &record);)
        describe(&out, record.key, record.value, record.timestamp_ms);
    return text_of(leat_buf_bytes(&out));
}

static leat_error *describe_row(const leat_entry *entry, void *user)
{
    describe(user, entry->key, entry->value, entry->timestamp_ms);
    return NULL;
}

const char *rows(const bench *test, const char *store)
{
    leat_buf out = leat_arena_buf(test_arena());
    OK(leat_driver_scan(test->driver, store, describe_row, &out));
    return text_of(leat_buf_bytes(&out));
}

leat_record dead_letter(const bench *test)
{
    leat_record letter = {0};
    cr_assert(
        leat_driver_receive(test->driver, leat_driver_dead_letter_topic(test->driver), &letter));
    return letter;
}

bool has_dead_letter(const bench *test)
{
    leat_record letter;
    return leat_driver_receive(test->driver, leat_driver_dead_letter_topic(test->driver), &letter);
}

static void keep_line(leat_log_level level, const char *message, void *user)
{
    (void)level;
    rig *test = user;
    leat_buf_printf(&test->log, "%s\n", message);
    test->log_lines++;
}

void rig_prepare(rig *test, leat_topology *topology, int32_t partitions, const char *const *pairs)
{
    *test = (rig){.topology = topology, .settings = settings_of(pairs)};
    OK(leat_topology_finish(topology, NULL));
    OK(leat__layout_new(topology, test->settings, &test->layout));
    for (size_t i = 0; i < test->layout->topic_count; i++)
        if (test->layout->topics[i].kind == LEAT__TOPIC_SOURCE)
            test->layout->topics[i].partitions = partitions;
    test->options = (leat__task_options){.layout = test->layout,
                                         .settings = test->settings,
                                         .grant = 1,
                                         .wall_ms = NOW_MS,
                                         .trace = &test->trace,
                                         .log = {keep_line, test, LEAT_LOG_DEBUG}};
    OK(leat__storage_open(&(leat__storage_options){.memory_bytes = 1 << 28}, &test->storage));
    OK(leat__state_open(test->storage, "task", (leat__topic_id){{0}}, &test->options.state));
}

leat__topic *rig_topic(const rig *test, const char *name)
{
    int32_t topic = leat__layout_topic(test->layout, name);
    cr_assert_geq(topic, 0, "no topic %s", name);
    return &test->layout->topics[topic];
}

void rig_start(rig *test)
{
    leat__task_close(test->task);
    test->task = NULL;
    OK(leat__layout_resolve(test->layout));
    OK(leat__task_open(&test->options, &test->task));
}

void rig_close(rig *test)
{
    leat__task_close(test->task);
    leat__state_close(test->options.state);
    leat__storage_close(test->storage);
    leat__layout_free(test->layout);
    leat_settings_free(test->settings);
    leat_topology_free(test->topology);
    leat_buf_free(&test->log);
}

leat_error *rig_put(rig *test, leat_record record)
{
    leat__message message = {record, leat__task_offset(test->task, 0).offset};
    leat__inbox inbox = {.next = &message, .end = &message + 1};
    return leat__task_process(test->task, &inbox, NOW_MS, SIZE_MAX);
}

const leat__epoch *rig_seal(rig *test)
{
    const leat__epoch *epoch = NULL;
    OK(leat__task_seal(test->task, NOW_MS, &epoch));
    return epoch;
}

const char *rig_outputs(const rig *test, const leat__epoch *epoch, const char *topic)
{
    leat_buf out = leat_arena_buf(test_arena());
    for (size_t i = 0; i < epoch->output_count; i++) {
        const leat_record *record = &epoch->outputs[i].record;
        if (strcmp(test->layout->topics[epoch->outputs[i].topic].name, topic) == 0)
            describe(&out, record->key, record->value, record->timestamp_ms);
    }
    return text_of(leat_buf_bytes(&out));
}

const char *rig_commit(rig *test, const char *topic)
{
    const leat__epoch *epoch = rig_seal(test);
    const char *text = rig_outputs(test, epoch, topic);
    leat__task_commit(test->task, (int64_t)epoch->sequence);
    return text;
}

leat__progress rig_progress(const rig *test)
{
    leat_buf bytes = leat_arena_buf(test_arena());
    leat__progress progress;
    leat__state_position(test->options.state, &bytes);
    OK(leat__progress_decode(leat_buf_bytes(&bytes), test_arena(), &progress));
    return progress;
}

leat_bytes pack_of(const leat_record *records, size_t count)
{
    size_t size = LEAT__PACK_HEAD_BYTES;
    for (size_t i = 0; i < count; i++)
        size += leat__pack_bound(&records[i]);
    char *pack = leat_arena_alloc(test_arena(), size);
    leat__pack_write_head(pack, (uint32_t)count);
    size = LEAT__PACK_HEAD_BYTES;
    for (size_t i = 0; i < count; i++)
        size += leat__pack_write(pack + size, &records[i]);
    return (leat_bytes){pack, size};
}
