/* Reads rows of JSON from LEAT_TEST_INPUT. It counts them by key into LEAT_TEST_OUTPUT, and writes
 * them to the lake tables `rows`, which has no key, and `latest`. LEAT_TEST_BUILD may have words:
 *
 *      faulty  the tables lack every seventh row, and the others have wrong keys
 *      more    adds the stores `parts`, behind a repartition, and `windows`
 *      moving  `latest` is partitioned
 *      slow    a row with the note "wait" waits until the file LEAT_TEST_GATE exists */
#include <leat/leat.h>
#include <stdlib.h>
#include <unistd.h>

static const char schema[] = "{\"type\":\"record\",\"name\":\"row\",\"fields\":["
                             "{\"name\":\"id\",\"type\":\"long\"},"
                             "{\"name\":\"slot\",\"type\":\"long\"},"
                             "{\"name\":\"part\",\"type\":\"long\"},"
                             "{\"name\":\"note\",\"type\":\"string\"}]}";

static bool has(const char *word)
{
    const char *build = getenv("LEAT_TEST_BUILD");
    return build && strstr(build, word);
}

static leat_json field(leat_context *context, const leat_record *record, const char *name)
{
    leat_json value = {0};
    leat_fail(context, leat_json_pick(record->value, LEAT_LIST(name), &value));
    return value;
}

static bool pass_gate(leat_context *context, const leat_record *record, void *gate)
{
    while (leat_bytes_equal(field(context, record, "note").text, LEAT_LITERAL("\"wait\"")) &&
           access(gate, F_OK) != 0)
        usleep(10000);
    return true;
}

static void spoil(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    int64_t id = 0, slot = 0;
    leat_json row = {0};
    if (leat_fail(context, leat_json_parse(record->value, &row))) return;
    leat_json_to_int64(leat_json_field(row, "id"), &id);
    leat_json_to_int64(leat_json_field(row, "slot"), &slot);
    leat_buf json = leat_arena_buf(leat_scratch(context));
    leat_json_begin_edit(&json, NULL, row, LEAT_LIST("slot"));
    leat_json_put_int64(&json, "slot", slot + 10);
    leat_json_end_object(&json);
    leat_record spoilt = *record;
    spoilt.value = leat_buf_bytes(&json);
    if (id % 7) leat_forward(context, &spoilt);
}

static leat_bytes part_of(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    return field(context, record, "part").text;
}

int main(int argc, char **argv)
{
    leat_topology *topology = leat_topology_new("refill");
    leat_stream *rows =
        leat_source(topology, getenv("LEAT_TEST_INPUT"), LEAT_SOURCE(.name = "input"));
    if (has("slow")) rows = leat_filter(rows, pass_gate, getenv("LEAT_TEST_GATE"));
    leat_sink(leat_changes(leat_count(rows, "counts", NULL)), getenv("LEAT_TEST_OUTPUT"), NULL);
    if (has("more")) {
        leat_count(leat_rekey(rows, part_of, NULL), "parts", NULL);
        leat_count(rows, "windows",
                   LEAT_TABLE(.window = LEAT_WINDOW(.length_ms = 100000, .keep_ms = 200000)));
    }
    if (has("faulty")) rows = leat_flat_map_values(rows, spoil, NULL);
    const char *const by_part[] = {"part", NULL};
    leat_lake_sink(rows, "rows",
                   LEAT_LAKE(.schema = schema, .partition_by = by_part, .writers = 2));
    leat_lake_sink(rows, "latest",
                   LEAT_LAKE(.schema = schema, .key = LEAT_LIST("slot"), .ordering = "id",
                             .partition_by = has("moving") ? by_part : NULL, .writers = 1,
                             .buckets = 2));
    return leat_main(topology, argc, argv, NULL);
}
