/* Running one case, and writing down what it gives. */
#include "conformance.h"

#include <inttypes.h>

typedef struct listing {
    leat_buf *answer;
    leat_arena *arena;
    bool counts;
} listing;

static leat_error *send_input(leat_driver *driver, leat_json input, leat_arena *arena)
{
    const char *topic = "";
    leat_record record = {0};
    leat_error *error = text_field(input, "topic", arena, &topic);
    if (!error) error = bytes_field(input, "key", arena, &record.key);
    if (!error) error = bytes_field(input, "value", arena, &record.value);
    if (!error) error = time_field(input, "timestamp", &record.timestamp_ms);
    return error ? error : leat_driver_send(driver, topic, &record);
}

static void put_outputs(leat_driver *driver, const outlets *out, leat_buf *answer)
{
    leat_json_begin_array(answer, NULL);
    for (size_t i = 0; i < out->topic_count; i++) {
        for (leat_record record; leat_driver_receive(driver, out->topics[i], &record);) {
            leat_json_begin_object(answer, NULL);
            leat_json_put_string(answer, "topic", leat_text(out->topics[i]));
            leat_json_put_string(answer, "key", record.key);
            leat_json_put_string(answer, "value", record.value);
            leat_json_put_int64(answer, "timestamp", record.timestamp_ms);
            leat_json_end_object(answer);
        }
    }
    leat_json_end_array(answer);
}

static leat_error *put_row(const leat_entry *row, void *user)
{
    const listing *rows = user;
    leat_bytes value = row->value;
    int64_t count;
    if (rows->counts && leat_int64_decode(value, &count))
        value = leat_arena_printf(rows->arena, "%" PRId64, count);
    leat_json_begin_object(rows->answer, NULL);
    leat_json_put_string(rows->answer, "key", row->key);
    leat_json_put_string(rows->answer, "value", value);
    leat_json_end_object(rows->answer);
    return NULL;
}

static leat_error *put_stores(leat_driver *driver, const outlets *out, leat_arena *arena,
                              leat_buf *answer)
{
    leat_error *error = NULL;
    leat_json_begin_object(answer, "stores");
    for (size_t i = 0; i < out->store_count && !error; i++) {
        leat_json_begin_array(answer, out->stores[i].id);
        error = leat_driver_scan(driver, out->stores[i].store, put_row,
                                 &(listing){answer, arena, out->stores[i].counts});
        leat_json_end_array(answer);
    }
    leat_json_end_object(answer);
    return error;
}

leat_error *run_case(leat_json test, bool restarts, leat_buf *answer)
{
    leat_topology *topology = leat_topology_new("conformance");
    leat_arena *arena = leat_arena_new();
    leat_driver *driver = NULL;
    outlets out = {0};
    items inputs = {0};
    leat_error *error = topology && arena ? NULL : leat_error_no_memory();
    if (!error) error = items_of(leat_json_field(test, "input"), "input", arena, &inputs);
    if (!error) error = build_steps(topology, leat_json_field(test, "topology"), &out);
    if (!error) error = leat_driver_open(topology, NULL, &driver);

    leat_json_begin_array(answer, "output");
    for (size_t i = 0; i < inputs.count && !error; i++) {
        error = send_input(driver, inputs.at[i], arena);
        if (!error && restarts) error = leat_driver_restart(driver, NULL);
        error = leat_error_wrap(error, "input %zu", i);
        put_outputs(driver, &out, answer);
    }
    leat_json_end_array(answer);
    if (!error && out.store_count) error = put_stores(driver, &out, arena, answer);
    leat_driver_close(driver);
    leat_arena_free(arena);
    leat_topology_free(topology);
    return error;
}
