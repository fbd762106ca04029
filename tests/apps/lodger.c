/* An application for a locked-down Kafka: it counts keys after a repartition, and has a token
 * callback.
 *
 *     LEAT_TEST_INPUT, LEAT_TEST_OUTPUT  its topics
 *     LEAT_TEST_JAM                      if set, the task after the repartition fails
 *     LEAT_TEST_USER                     whom its unsigned JWTs name. Each lasts for six seconds
 *
 * Its command `put KEY` writes to the input, with the public producer. */
#include "base/url.h"
#include <leat/leat.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define LIFE_S 6

static leat_error *make_token(const leat_settings *settings, leat_arena *arena,
                              leat_kafka_token *token, void *user)
{
    if (!user || !leat_settings_get(settings, "kafka.sasl.mechanism"))
        return leat_error_new(LEAT_ERR_DENIED, "nobody is logged in");
    long now = (long)time(NULL);
    leat_buf text = leat_arena_buf(arena);
    leat__base64_encode(LEAT_LITERAL("{\"alg\":\"none\"}"), true, &text);
    leat_buf_printf(&text, ".");
    leat__base64_encode(leat_arena_printf(arena, "{\"sub\":\"%s\",\"iat\":%ld,\"exp\":%ld}",
                                          (const char *)user, now, now + LIFE_S),
                        true, &text);
    leat_buf_printf(&text, ".");
    static const char *const extensions[] = {"tenant=shop", NULL};
    *token = (leat_kafka_token){.value = text.data, .extensions = extensions};
    (void)fprintf(stderr, "made a token at %ld\n", now);
    return NULL;
}

static void count(leat_context *context, const leat_record *record, void *user)
{
    if (user) {
        leat_fail(context, leat_error_new(LEAT_ERR_CALLBACK, "jammed"));
        return;
    }
    leat_store *counts = leat_context_store(context, "counts");
    int64_t before = 0;
    if (!leat_int64_decode(leat_store_get(counts, record->key), &before)) before = 0;
    leat_record output = *record;
    output.value = leat_int64_encode(leat_scratch(context), before + 1);
    leat_store_put(counts, record->key, output.value);
    leat_forward(context, &output);
}

static leat_error *put(leat_topology *topology, const leat_settings *settings, int argc,
                       char **argv, void *user)
{
    (void)topology, (void)user;
    if (argc != 1) return leat_error_new(LEAT_ERR_SETTING, "KEY is missing");
    leat_producer *producer = NULL;
    leat_record record = {.key = leat_text(argv[0]), .value = LEAT_LITERAL("count")};
    leat_error *error = leat_producer_open(settings, getenv("LEAT_TEST_INPUT"), NULL, &producer);
    if (!error) error = leat_producer_send(producer, &record);
    if (!error) error = leat_producer_flush(producer);
    leat_producer_close(producer);
    return error;
}

int main(int argc, char **argv)
{
    leat_topology *topology = leat_topology_new("lodger");
    leat_declare_store(topology, "counts", LEAT_STORE(.value = leat_serde_int64()));
    leat_stream *input =
        leat_source(topology, getenv("LEAT_TEST_INPUT"), LEAT_SOURCE(.name = "front"));
    leat_stream *counts = leat_process(
        leat_repartition(input, "back", NULL), "count",
        LEAT_PROCESSOR(.process = count, .stores = LEAT_LIST("counts"), .flags = LEAT_KEEPS_KEYS),
        getenv("LEAT_TEST_JAM"));
    leat_sink(counts, getenv("LEAT_TEST_OUTPUT"), NULL);
    const leat_command *const commands[] = {LEAT_COMMAND(.name = "put", .run = put), NULL};
    return leat_main(topology, argc, argv,
                     LEAT_MAIN(.commands = commands, .token_source = make_token,
                               .token_user = getenv("LEAT_TEST_USER")));
}
