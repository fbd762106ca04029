/* The processor API: the context, the life of a step, and flushing. */
#include "support.h"

#include <inttypes.h>

static leat_topology *topology;
static leat_stream *in;
static bench test;
static leat_buf events;

static void begin(void)
{
    topology = test.topology = leat_topology_new("app");
    in = leat_source(topology, "in", NULL);
    events = leat_arena_buf(test_arena());
}

static void end(void)
{
    bench_close(&test);
}

TestSuite(processor, .init = begin, .fini = end);

static void tell_origin(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    const char *topic = leat_context_topic(context);
    leat_record told = *record;
    told.value = leat_arena_printf(leat_scratch(context), "%s:%d:%" PRId64 ",wall=%" PRId64,
                                   topic ? topic : "~", leat_context_partition(context),
                                   leat_context_offset(context), leat_wall_time_ms(context));
    leat_forward(context, &told);
}

Test(processor, knows_the_origin_and_the_clock)
{
    leat_sink(leat_flat_map(in, tell_origin, NULL), "out", NULL);
    leat_sink(leat_flat_map(leat_changes(leat_count(in, "t", NULL)), tell_origin, NULL), "out",
              NULL);
    test = bench_open(topology, LEAT_DRIVER(.wall_time_ms = 50));
    put(&test, "in", "k", "v", 1);
    SAME(outputs(&test, "out"), "k=in:0:0,wall=50@1 k=~:0:-1,wall=50@1");
    leat_driver_set_wall_time_ms(test.driver, 60);
    put(&test, "in", NULL, "v", 1);
    SAME(outputs(&test, "out"), "~=in:0:1,wall=60@1");
}

static void tell_time(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    leat_record told = *record;
    told.value = leat_arena_printf(leat_scratch(context), "%" PRId64, leat_stream_time_ms(context));
    leat_forward(context, &told);
}

Test(processor, a_named_step_has_its_own_stream_time)
{
    leat_stream *kept = leat_filter(in, value_holds, "keep");
    leat_sink(leat_process(kept, "own", LEAT_PROCESSOR(.process = tell_time), NULL), "own", NULL);
    leat_sink(leat_flat_map(kept, tell_time, NULL), "task", NULL);
    test = bench_open(topology, NULL);
    put(&test, "in", "k", "keep", 10);
    put(&test, "in", "k", "drop", 99);
    OK(leat_driver_restart(test.driver, NULL));
    put(&test, "in", "k", "keep", 5);
    SAME(outputs(&test, "own"), "k=10@10 k=10@5");
    SAME(outputs(&test, "task"), "k=10@10 k=99@5");
}

static void to_each_output(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    for (size_t output = 0; output < 5; output++) {
        leat_record numbered = *record;
        numbered.timestamp_ms += (int64_t)output;
        leat_forward_to(context, output, &numbered);
    }
}

Test(processor, forwards_to_outputs_and_drops_what_nobody_reads)
{
    leat_stream *first = leat_flat_map(in, to_each_output, NULL);
    cr_assert_eq(leat_output(first, 0), first);
    cr_assert_eq(leat_output(first, 2), leat_output(first, 2));
    leat_sink(leat_output(first, 2), "out", NULL);
    leat_sink(first, "out", NULL);
    test = bench_open(topology, NULL);
    put(&test, "in", "k", "v", 10);
    SAME(outputs(&test, "out"), "k=v@10 k=v@12");
}

static void *note_open(leat_context *context, void *user)
{
    leat_bytes kept = leat_store_get(leat_context_store(context, "s"), LEAT_LITERAL("k"));
    leat_buf_printf(&events, "open(%s,%s) ", (const char *)user, text_of(kept));
    return (char *)user + 1;
}

static void note_process(leat_context *context, const leat_record *record, void *user)
{
    leat_buf_printf(&events, "process(%s) ", (const char *)user);
    leat_store_put(leat_context_store(context, "s"), record->key, record->value);
    leat_forward(context, record);
}

static void note_flush(leat_context *context, void *user)
{
    (void)context;
    leat_buf_printf(&events, "flush(%s) ", (const char *)user);
}

static void note_close(void *user)
{
    leat_buf_printf(&events, "close(%s) ", (const char *)user);
}

static leat_stream *add_noter(leat_stream *stream, void *(*open)(leat_context *, void *),
                              char *user)
{
    return leat_process(stream, NULL,
                        LEAT_PROCESSOR(.process = note_process, .open = open, .flush = note_flush,
                                       .close = note_close, .stores = LEAT_LIST("s")),
                        user);
}

Test(processor, opens_flushes_and_closes_in_order)
{
    leat_declare_store(topology, "s", NULL);
    add_noter(add_noter(in, note_open, "-a"), note_open, "-b");
    test = bench_open(topology, NULL);
    put(&test, "in", "k", "v", 4);
    OK(leat_driver_restart(test.driver, NULL));
    SAME(events.data, "open(-a,~) open(-b,~) process(a) process(b) flush(a) flush(b) "
                      "close(b) close(a) open(-a,v) open(-b,v) ");
    SAME(rows(&test, "s"), "k=v@4");
}

static void *misbehave(leat_context *context, void *user)
{
    leat_record record = record_of("k", "v", 1);
    if (!strcmp(user, "write"))
        leat_store_put(leat_context_store(context, "s"), record.key, record.key);
    if (!strcmp(user, "forward")) leat_forward(context, &record);
    if (!strcmp(user, "reject")) leat_reject(context, "not today");
    if (!strcmp(user, "store")) cr_assert_null(leat_context_store(context, "other"));
    cr_assert(leat_failed(context));
    return user;
}

Test(processor, a_failed_open_closes_only_what_had_opened)
{
    char *ways[] = {"write", "forward", "reject", "store"};
    const char *reasons[] = {"cannot be written", "cannot be forwarded", "not today", "'other'"};
    const leat_error_code codes[] = {LEAT_ERR_ARGUMENT, LEAT_ERR_ARGUMENT, LEAT_ERR_CALLBACK,
                                     LEAT_ERR_TOPOLOGY};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        leat_declare_store(topology, "s", NULL);
        add_noter(add_noter(add_noter(in, note_open, "-a"), misbehave, ways[i]), note_open, "-c");
        FAILS(leat_driver_open(topology, NULL, &test.driver), codes[i], "task in-0",
              "opening processor #2 after source 'in'", reasons[i]);
        SAME(events.data, "open(-a,~) close(a) ");
        end();
        begin();
    }
}

static void read_then_overwrite(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    leat_store *store = leat_context_store(context, "s");
    leat_store_put(store, record->key, record->value);
    leat_bytes read = leat_store_get(store, record->key);
    leat_bytes copy = leat_arena_copy(leat_scratch(context), read);
    leat_store_put(store, record->key, LEAT_LITERAL("other"));
    leat_forward(context, record);
    cr_assert(leat_bytes_equal(read, record->value) && leat_bytes_equal(copy, record->value));
}

Test(processor, reads_and_scratch_outlast_the_steps_that_follow)
{
    const leat_processor *processor =
        LEAT_PROCESSOR(.process = read_then_overwrite, .stores = LEAT_LIST("s"),
                       .flags = LEAT_KEEPS_KEYS);
    leat_declare_store(topology, "s", NULL);
    leat_stream *joined = leat_changes(
        leat_aggregate(leat_process(in, NULL, processor, NULL), "t", join_values, NULL, NULL));
    leat_sink(leat_process(joined, NULL, processor, NULL), "out", NULL);
    test = bench_open(topology, NULL);
    put(&test, "in", "k", "x", 1);
    put(&test, "in", "k", "y", 2);
    SAME(outputs(&test, "out"), "k=+x@1 k=+x+y@2");
}

static void use_scratch(leat_context *context, const leat_record *record, void *most)
{
    (void)record;
    leat_arena *scratch = leat_scratch(context);
    cr_assert_not_null(leat_arena_alloc(scratch, 1000));
    if (scratch->reserved_bytes > *(size_t *)most) *(size_t *)most = scratch->reserved_bytes;
}

Test(processor, scratch_does_not_pile_up_over_records_or_a_flush)
{
    size_t most = 0;
    leat_flat_map(leat_merge(in, leat_changes(leat_count(in, "t", NULL))), use_scratch, &most);
    test = bench_open(topology, LEAT_DRIVER(.flags = LEAT_DRIVER_BATCH));
    for (int i = 0; i < 2000; i++)
        put(&test, "in", leat_arena_printf(test_arena(), "%d", i).data, "v", 1);
    OK(leat_driver_commit(test.driver));
    cr_assert(most > 0 && most < 16384, "%zu", most);
}

static void reject_flush(leat_context *context, void *user)
{
    (void)user;
    leat_reject(context, "nothing to reject");
}

Test(processor, a_flush_that_rejects_by_itself_fails_the_task)
{
    leat_process(in, "p", LEAT_PROCESSOR(.process = pass_on, .flush = reject_flush), NULL);
    test = bench_open(topology, NULL);
    leat_record record = record_of("k", "v", 1);
    FAILS(leat_driver_send(test.driver, "in", &record), LEAT_ERR_CALLBACK, "flushing p", "nothing");
    FAILS(leat_driver_commit(test.driver), LEAT_ERR_CALLBACK, "flushing p");
}
