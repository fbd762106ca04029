/* Several builds of one application, chosen by LEAT_TEST_VERSION:
 *
 *     old      counts each key's records in the store `counts`, and writes every count out
 *     new      adds a filter in front; a second count, in `recounts`, written to
 *              LEAT_TEST_SECOND_OUTPUT; a third after a repartition, in `regrouped`; and a count of
 *              LEAT_TEST_SECOND_INPUT, in `extras`
 *     moved    has `counts` after a repartition
 *     retyped  has strings in `counts`
 *     upgraded has them as JSON numbers, which are its value version 1
 *     prepared is `old`, but reads that version too
 *
 * LEAT_TEST_INPUT and LEAT_TEST_OUTPUT name the topics that all of them have. With
 * LEAT_TEST_ARCHIVES, entries move to the archive after an hour of stream time. */
#include <endian.h>
#include <leat/leat.h>
#include <stdlib.h>

static bool is_version(const char *name)
{
    const char *version = getenv("LEAT_TEST_VERSION");
    return version && strcmp(version, name) == 0;
}

static bool decode(leat_bytes value, bool is_json, int64_t *count)
{
    if (!is_json) return leat_int64_decode(value, count);
    leat_json json = {0};
    leat_error_free(leat_json_parse(value, &json));
    return leat_json_to_int64(json, count);
}

static void encode(int64_t count, leat_buf *out)
{
    if (is_version("upgraded"))
        leat_json_put_int64(out, NULL, count);
    else
        leat_buf_append(out, (leat_bytes){&(uint64_t){htobe64((uint64_t)count)}, sizeof count});
}

static leat_error *convert(leat_bytes value, int64_t from, leat_buf *out, void *user)
{
    (void)user;
    int64_t count = 0;
    if (!decode(value, from == 1, &count)) return leat_error_new(LEAT_ERR_CORRUPT, "no count");
    encode(count, out);
    return NULL;
}

static void count(leat_context *context, const leat_record *record, void *store_name)
{
    leat_store *store = leat_context_store(context, store_name);
    leat_bytes stored = leat_store_get(store, record->key);
    int64_t before = 0;
    if (stored.data && !decode(stored, is_version("upgraded"), &before)) abort();
    leat_buf after = leat_arena_buf(leat_scratch(context));
    encode(before + 1, &after);
    leat_store_put(store, record->key, leat_buf_bytes(&after));
    leat_record output = *record;
    output.value = leat_int64_encode(leat_scratch(context), before + 1);
    leat_forward(context, &output);
}

static leat_stream *count_in(leat_topology *topology, leat_stream *stream, char *store_name)
{
    const leat_serde *serde = is_version("retyped") ? leat_serde_string() : leat_serde_int64();
    const leat_value_version *version =
        LEAT_VALUE_VERSION(.number = is_version("upgraded"), .reads_up_to = is_version("prepared"),
                           .upgrade = convert);
    const leat_policy *policy = LEAT_POLICY(.archive_after_ms = 3600000, .interval_ms = 200);
    leat_declare_store(topology, store_name,
                       LEAT_STORE(.value = is_version("upgraded") ? leat_serde_json() : serde,
                                  .policy = getenv("LEAT_TEST_ARCHIVES") ? policy : NULL,
                                  .value_version = version));
    return leat_process(
        stream, store_name,
        LEAT_PROCESSOR(.process = count, .stores = LEAT_LIST(store_name), .flags = LEAT_KEEPS_KEYS),
        store_name);
}

static void drop_keyless(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    if (record->key.data) leat_forward(context, record);
}

static leat_stream *add_novelties(leat_topology *topology, leat_stream *input)
{
    input = leat_process(input, "drop-keyless",
                         LEAT_PROCESSOR(.process = drop_keyless, .flags = LEAT_KEEPS_KEYS), NULL);
    leat_sink(count_in(topology, input, "recounts"), getenv("LEAT_TEST_SECOND_OUTPUT"), NULL);
    leat_count(leat_repartition(input, "regroup", LEAT_REPARTITION(.partitions = 2)), "regrouped",
               NULL);
    leat_count(
        leat_source(topology, getenv("LEAT_TEST_SECOND_INPUT"), LEAT_SOURCE(.name = "extra")),
        "extras", NULL);
    return input;
}

int main(int argc, char **argv)
{
    leat_topology *topology = leat_topology_new("versions");
    leat_stream *input =
        leat_source(topology, getenv("LEAT_TEST_INPUT"), LEAT_SOURCE(.name = "tally"));
    if (is_version("new")) input = add_novelties(topology, input);
    if (is_version("moved")) input = leat_repartition(input, "elsewhere", NULL);
    leat_sink(count_in(topology, input, "counts"), getenv("LEAT_TEST_OUTPUT"), NULL);
    return leat_main(topology, argc, argv, NULL);
}
