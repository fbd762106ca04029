/* The application of the engine's tests. It counts each key's records in the store `counts`, and
 * writes every count out, so a record that is lost or repeated always shows.
 *
 * A value may also be an order, which is carried out after the counting:
 *
 *     append TEXT   adds TEXT to the key's entry in the store `texts`
 *     emit-text     writes that entry out
 *     emit-at-zero  writes the count with the timestamp 0
 *     forget        deletes that entry
 *     reject        rejects the record
 *     stamp         sets that entry, and the count's header `stamp`, to "COUNT PROCESS_ID NANOS",
 *                   which differs each time that the record is processed
 *
 * LEAT_TEST_INPUT, LEAT_TEST_OUTPUT and the optional LEAT_TEST_SECOND_INPUT name its topics. */
#include <inttypes.h>
#include <leat/leat.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static int64_t add_one(leat_context *context, leat_bytes key)
{
    leat_store *counts = leat_context_store(context, "counts");
    int64_t count = 0;
    if (!leat_int64_decode(leat_store_get(counts, key), &count)) count = 0;
    leat_store_put(counts, key, leat_int64_encode(leat_scratch(context), count + 1));
    return count + 1;
}

static void stamp(leat_context *context, leat_record *output, int64_t count)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    leat_arena *scratch = leat_scratch(context);
    leat_bytes text =
        leat_arena_printf(scratch, "%" PRId64 " %d %ld", count, getpid(), now.tv_nsec);
    leat_store_put(leat_context_store(context, "texts"), output->key, text);
    leat_record_set_header(output, scratch, "stamp", text);
}

static void emit_count(leat_context *context, const leat_record *record, int64_t count)
{
    leat_arena *scratch = leat_scratch(context);
    leat_record output = *record;
    output.value = leat_int64_encode(scratch, count);
    if (leat_bytes_equal(record->value, LEAT_LITERAL("emit-at-zero"))) output.timestamp_ms = 0;
    leat_record_set_header(&output, scratch, "stream-time",
                           leat_arena_printf(scratch, "%" PRId64, leat_stream_time_ms(context)));
    if (leat_bytes_equal(record->value, LEAT_LITERAL("stamp"))) stamp(context, &output, count);
    leat_forward(context, &output);
}

static void append_text(leat_context *context, leat_bytes key, leat_bytes addition)
{
    leat_store *texts = leat_context_store(context, "texts");
    leat_buf text = leat_arena_buf(leat_scratch(context));
    leat_buf_append(&text, leat_store_get(texts, key));
    leat_buf_append(&text, addition);
    leat_store_put(texts, key, leat_buf_bytes(&text));
}

static void emit_text(leat_context *context, const leat_record *record)
{
    leat_record output = *record;
    output.value = leat_store_get(leat_context_store(context, "texts"), record->key);
    leat_forward(context, &output);
}

static void tally(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    emit_count(context, record, add_one(context, record->key));

    const leat_bytes append = LEAT_LITERAL("append ");
    leat_bytes order = record->value;
    if (order.size >= append.size && memcmp(order.data, append.data, append.size) == 0)
        append_text(context, record->key,
                    (leat_bytes){(const char *)order.data + append.size, order.size - append.size});
    else if (leat_bytes_equal(order, LEAT_LITERAL("emit-text")))
        emit_text(context, record);
    else if (leat_bytes_equal(order, LEAT_LITERAL("forget")))
        leat_store_delete(leat_context_store(context, "texts"), record->key);
    else if (leat_bytes_equal(order, LEAT_LITERAL("reject")))
        leat_reject(context, "told to reject");
}

int main(int argc, char **argv)
{
    const char *const more_topics[] = {getenv("LEAT_TEST_SECOND_INPUT"), NULL};
    leat_topology *topology = leat_topology_new("tally");
    leat_declare_store(topology, "counts", LEAT_STORE(.value = leat_serde_int64()));
    leat_declare_store(topology, "texts", LEAT_STORE(.value = leat_serde_string()));
    leat_stream *input = leat_source(
        topology, getenv("LEAT_TEST_INPUT"),
        LEAT_SOURCE(.name = "tally", .more_topics = more_topics, .value = leat_serde_string()));
    leat_stream *counts =
        leat_process(input, "count",
                     LEAT_PROCESSOR(.process = tally, .stores = LEAT_LIST("counts", "texts"),
                                    .flags = LEAT_KEEPS_KEYS),
                     NULL);
    leat_sink(counts, getenv("LEAT_TEST_OUTPUT"), NULL);
    return leat_main(topology, argc, argv, NULL);
}
