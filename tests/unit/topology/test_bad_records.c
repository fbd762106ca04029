/* What makes a record a bad one, how it is undone, and its dead letter. */
#include "support.h"

#include <inttypes.h>

static leat_topology *topology;
static leat_stream *in;

static void begin(void)
{
    topology = leat_topology_new("app");
    in = leat_source(topology, "in", NULL);
}

TestSuite(bad_records, .init = begin);

static void tell_time(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    leat_record told = *record;
    told.key = leat_arena_printf(leat_scratch(context), "%" PRId64, leat_stream_time_ms(context));
    leat_forward(context, &told);
}

Test(bad_records, a_rejection_undoes_all_that_the_record_did)
{
    leat_sink(leat_process(in, "clock", LEAT_PROCESSOR(.process = tell_time), NULL), "step", NULL);
    leat_sink(leat_flat_map(in, tell_time, NULL), "task", NULL);
    leat_sink(leat_changes(leat_aggregate(in, "t", join_values, NULL, NULL)), "rows", NULL);
    leat_sink(leat_repartition(in, "r", NULL), "moved", NULL);
    add_guard(in);
    bench test = bench_open(topology, LEAT_DRIVER(.flags = LEAT_DRIVER_BATCH));
    put(&test, "in", "a", "x", 10);
    put(&test, "in", "a", "no!", 500);
    put(&test, "in", "b", "no!", 600);
    put(&test, "in", "a", "y", 7);
    SAME(rows(&test, "t"), "a=+x+y@10");
    SAME(outputs(&test, "rows"), "a=+x+y@10");
    SAME(outputs(&test, "step"), "10=x@10 10=y@7");
    SAME(outputs(&test, "task"), "10=x@10 10=y@7");
    SAME(outputs(&test, "moved"), "a=x@10 a=y@7");
    SAME(outputs(&test, "app-dead-letters"), "a=no!@2000000000000 b=no!@2000000000000");
    bench_close(&test);
}

Test(bad_records, a_dead_letter_is_the_input_with_its_reason_and_origin)
{
    add_guard(leat_rekey(in, take_value, NULL));
    bench test = bench_open(topology, NULL);
    put(&test, "in", "k", "fine", 1);
    leat_record record = record_of(NULL, "no!\n", 42);
    leat_record_set_header(&record, test_arena(), "leat.reason", LEAT_LITERAL("an earlier one"));
    OK(leat_driver_send(test.driver, "in", &record));

    leat_record letter = dead_letter(&test);
    SAME(text_of(letter.key), "~");
    SAME(text_of(letter.value), "no!\n");
    cr_assert_eq(letter.timestamp_ms, NOW_MS);
    SAME(text_of(letter.headers[0].value), "an earlier one");
    SAME(header_of(&letter, "leat.reason"), "no shouting: no!\\n");
    SAME(header_of(&letter, LEAT_HEADER_REASON), "no shouting: no!\\n");
    SAME(header_of(&letter, "leat.step"), "guard");
    SAME(header_of(&letter, "leat.topic"), "in");
    SAME(header_of(&letter, "leat.partition"), "0");
    SAME(header_of(&letter, "leat.offset"), "1");
    SAME(header_of(&letter, "leat.index"), "~");
    SAME(header_of(&letter, "leat.timestamp"), "42");
    bench_close(&test);
}

Test(bad_records, one_record_of_a_pack_is_set_aside_alone)
{
    leat_sink(add_guard(leat_repartition(in, "r", NULL)), "out", NULL);
    bench test = bench_open(topology, LEAT_DRIVER(.flags = LEAT_DRIVER_BATCH));
    put(&test, "in", "k", "a", 1);
    put(&test, "in", "k", "b!", 2);
    put(&test, "in", "k", "c", 3);
    OK(leat_driver_commit(test.driver));
    SAME(outputs(&test, "out"), "k=a@1 k=c@3");
    leat_record letter = dead_letter(&test);
    SAME(text_of(letter.value), "b!");
    SAME(header_of(&letter, "leat.topic"), "app-leat-repartition-r");
    SAME(header_of(&letter, "leat.index"), "1");
    SAME(header_of(&letter, "leat.timestamp"), "2");
    bench_close(&test);
}

Test(bad_records, serdes_check_keys_and_values_but_not_nulls)
{
    leat_sink(leat_source(topology, "typed",
                          LEAT_SOURCE(.key = leat_serde_string(), .value = leat_serde_int32())),
              "out", NULL);
    bench test = bench_open(topology, NULL);
    put(&test, "typed", "\xFF", "four", 1);
    put(&test, "typed", "k", "three", 2);
    put(&test, "typed", NULL, NULL, 3);
    SAME(outputs(&test, "out"), "~=~@3");
    leat_record letter = dead_letter(&test);
    HOLDS(header_of(&letter, "leat.reason"), "the key is not valid");
    SAME(header_of(&letter, "leat.step"), "source 'typed'");
    letter = dead_letter(&test);
    HOLDS(header_of(&letter, "leat.reason"), "the value is not valid");
    bench_close(&test);
}

Test(bad_records, times_far_ahead_cannot_poison_stream_time)
{
    leat_stream *counts = as_decimal(leat_count(in, "counts", LEAT_TABLE(.emit = LEAT_EMIT_EVERY)));
    leat_sink(counts, "counts", NULL);
    leat_sink(leat_process(in, "clock", LEAT_PROCESSOR(.process = tell_time), NULL), "clock", NULL);
    bench test = bench_open(topology, NULL);
    put(&test, "in", "a", "v", NOW_MS);
    put(&test, "in", "b", "v", INT64_C(4070908800000));
    put(&test, "in", "c", "v", INT64_MAX);
    put(&test, "in", "d", "v", -1);
    put(&test, "in", "e", "v", INT64_MIN);
    put(&test, "in", "a", "v", NOW_MS + 1000);
    SAME(outputs(&test, "counts"), "a=1@2000000000000 a=2@2000000001000");
    const char *reasons[] = {"timestamp.max.ahead.ms", "9223372036854775807", "missing",
                             "negative"};
    for (size_t i = 0; i < COUNT_OF(reasons); i++) {
        leat_record letter = dead_letter(&test);
        cr_assert_eq(text_of(letter.key)[0], 'b' + (int)i);
        cr_assert_eq(letter.timestamp_ms, NOW_MS);
        HOLDS(header_of(&letter, "leat.reason"), reasons[i]);
    }
    outputs(&test, "clock");
    OK(leat_driver_restart(test.driver, NULL));
    put(&test, "in", "z", "v", 5);
    SAME(outputs(&test, "clock"), "2000000001000=v@5");
    bench_close(&test);
}

Test(bad_records, the_limit_on_time_is_exact_and_survives_odd_clocks)
{
    leat_sink(as_decimal(leat_count(in, "counts", NULL)), "out", NULL);
    leat_settings *settings = settings_of(LEAT_LIST("timestamp.max.ahead.ms=10"));
    bench test = bench_open(topology, LEAT_DRIVER(.wall_time_ms = 1000, .settings = settings));
    leat_settings_free(settings);
    put(&test, "in", "a", "v", 1010);
    put(&test, "in", "a", "v", 1011);
    cr_assert(has_dead_letter(&test));

    /* The row keeps a time that the clock no longer allows. */
    leat_driver_set_wall_time_ms(test.driver, 500);
    OK(leat_driver_restart(test.driver, NULL));
    put(&test, "in", "a", "v", 400);
    leat_driver_set_wall_time_ms(test.driver, INT64_MAX - 1);
    put(&test, "in", "b", "v", INT64_MAX);
    SAME(outputs(&test, "out"), "a=1@1010 a=2@1010 b=1@9223372036854775807");
    cr_assert_not(has_dead_letter(&test));
    bench_close(&test);
}

static void set_time(leat_context *context, leat_record *record, void *user)
{
    (void)context, (void)user;
    record->timestamp_ms = value_holds(context, record, "past") ? -5 : INT64_MAX;
}

Test(bad_records, a_step_cannot_forward_a_bad_time)
{
    leat_sink(leat_map(leat_map_values(in, take_value, NULL), set_time, NULL), "out", NULL);
    bench test = bench_open(topology, NULL);
    const char *values[] = {"past", "future"};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        put(&test, "in", "k", values[i], 1);
        leat_record letter = dead_letter(&test);
        SAME(header_of(&letter, "leat.step"), "map #1 after source 'in'");
        SAME(header_of(&letter, "leat.timestamp"), "1");
    }
    SAME(outputs(&test, "out"), "");
    bench_close(&test);
}

static int32_t by_length(leat_bytes key, int32_t partitions, void *user)
{
    (void)partitions, (void)user;
    return (int32_t)key.size - 1;
}

Test(bad_records, a_partitioner_must_answer_in_range)
{
    const leat_partitioner *partitioner =
        LEAT_PARTITIONER(.name = "length", .partition = by_length);
    leat_sink(in, "out", LEAT_SINK(.partitioner = partitioner, .partitions = 2));
    bench test = bench_open(topology, NULL);
    const char *keys[] = {"", "a", "ab", "abc"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        put(&test, "in", keys[i], "v", 1);
    SAME(outputs(&test, "out"), "a=v@1 ab=v@1");
    leat_record letter = dead_letter(&test);
    HOLDS(header_of(&letter, "leat.reason"), "'length' chose partition -1");
    SAME(header_of(&letter, "leat.step"), "sink 'out'");
    cr_assert(has_dead_letter(&test));
    bench_close(&test);
}

static leat_bytes grow(leat_context *context, leat_bytes row, const leat_record *record, void *user)
{
    (void)context, (void)record, (void)user;
    return filler(row.size + 700000);
}

Test(bad_records, a_value_may_outgrow_a_message_in_a_store)
{
    leat_aggregate(in, "t", grow, NULL, NULL);
    bench test = bench_open(topology, NULL);
    for (int i = 0; i < 4; i++)
        put(&test, "in", "k", "v", 1);
    OK(leat_driver_restart(test.driver, NULL));
    leat_bytes value = LEAT_NULL;
    OK(leat_driver_get(test.driver, "t", LEAT_LITERAL("k"), &value));
    cr_assert(leat_bytes_equal(value, filler(2800000)));
    cr_assert_not(has_dead_letter(&test));
    bench_close(&test);
}

Test(bad_records, an_output_too_large_names_its_topic_and_size)
{
    leat_table *table = leat_aggregate(in, "t", grow, NULL, LEAT_TABLE(.emit = LEAT_EMIT_EVERY));
    leat_sink(leat_changes(table), "out", NULL);
    bench test = bench_open(topology, NULL);
    put(&test, "in", "k", "v", 1);
    put(&test, "in", "k", "w", 2);
    leat_record letter = dead_letter(&test);
    SAME(text_of(letter.value), "w");
    HOLDS(header_of(&letter, "leat.reason"), "1400129 bytes");
    HOLDS(header_of(&letter, "leat.reason"), "'out', which takes 1048588");
    leat_bytes value = LEAT_NULL;
    OK(leat_driver_get(test.driver, "t", LEAT_LITERAL("k"), &value));
    cr_assert_eq(value.size, 700000);
    bench_close(&test);
}

Test(bad_records, a_row_too_large_to_emit_fails_the_commit_with_its_topic_and_size)
{
    leat_sink(leat_changes(leat_aggregate(in, "t", grow, NULL, NULL)), "out", NULL);
    bench test = bench_open(topology, NULL);
    put(&test, "in", "k", "v", 1);
    leat_record record = record_of("k", "w", 2);
    FAILS(leat_driver_send(test.driver, "in", &record), LEAT_ERR_TOO_LARGE, "flushing t",
          "1400129 bytes", "topic 'out'");
    bench_close(&test);
}

Test(bad_records, a_dead_letter_that_cannot_fit_fails_the_task)
{
    leat_sink(leat_repartition(in, "r", NULL), "out", NULL);
    bench test = bench_open(topology, NULL);
    leat_record record = {.value = filler(1048588), .timestamp_ms = 1};
    FAILS(leat_driver_send(test.driver, "in", &record), LEAT_ERR_TOO_LARGE, "in:0:0",
          "'app-leat-repartition-r'", "dead letter", "'app-dead-letters'", "max.message.bytes");
    bench_close(&test);
}

Test(bad_records, a_flushed_record_is_set_aside_alone)
{
    leat_stream *changes = leat_changes(leat_reduce(in, "t", join_values, NULL, NULL));
    leat_sink(changes, "out", NULL);
    leat_reduce(changes, "copy", join_values, NULL, NULL);
    add_guard(changes);
    bench test = bench_open(topology, LEAT_DRIVER(.flags = LEAT_DRIVER_BATCH));
    put(&test, "in", "a", "x", 1);
    put(&test, "in", "b", "y!", 2);
    put(&test, "in", "c", "z", 3);
    SAME(rows(&test, "t"), "a=x@1 b=y!@2 c=z@3");
    SAME(rows(&test, "copy"), "a=x@1 c=z@3");
    SAME(outputs(&test, "out"), "a=x@1 c=z@3");
    leat_record letter = dead_letter(&test);
    SAME(text_of(letter.key), "b");
    SAME(header_of(&letter, "leat.step"), "guard");
    SAME(header_of(&letter, "leat.offset"), "~");
    bench_close(&test);
}

Test(bad_records, without_dead_letters_the_task_stops_in_front_of_the_record)
{
    leat_sink(in, "out", NULL);
    add_guard(in);
    rig test;
    rig_prepare(&test, topology, 1, LEAT_LIST("on.bad.record=stop"));
    rig_start(&test);
    OK(rig_put(&test, record_of("k", "a", 1)));
    FAILS(rig_put(&test, record_of("k", "b!", 2)), LEAT_ERR_BAD_RECORD, "task in-0", "in:0:1",
          "guard", "no shouting", "on.bad.record");
    FAILS(rig_put(&test, record_of("k", "c", 3)), LEAT_ERR_BAD_RECORD, "no shouting");
    const leat__epoch *epoch = rig_seal(&test);
    SAME(rig_outputs(&test, epoch, "out"), "k=a@1");
    cr_assert_eq(epoch->offsets[0].offset, 1);
    cr_assert(epoch->counts.records == 1 && epoch->counts.outputs == 1);
    rig_close(&test);
}

Test(bad_records, without_dead_letters_a_rejected_flush_fails_the_seal)
{
    add_guard(leat_changes(leat_reduce(in, "t", join_values, NULL, NULL)));
    rig test;
    rig_prepare(&test, topology, 1, LEAT_LIST("on.bad.record=park"));
    rig_start(&test);
    OK(rig_put(&test, record_of("k", "no!", 1)));
    const leat__epoch *epoch = NULL;
    FAILS(leat__task_seal(test.task, NOW_MS, &epoch), LEAT_ERR_BAD_RECORD, "flushing t", "guard");
    rig_close(&test);
}

static void fail_somehow(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    cr_assert_not(leat_fail(context, NULL));
    if (value_holds(context, record, "io")) leat_fail(context, leat_error_new(LEAT_ERR_IO, "gone"));
    if (value_holds(context, record, "memory") &&
        !leat_arena_alloc(leat_scratch(context), SIZE_MAX))
        leat_reject(context, "a mere result");
}

Test(bad_records, other_errors_undo_the_record_and_fail_the_task)
{
    const char *values[] = {"io", "memory"};
    const leat_error_code codes[] = {LEAT_ERR_IO, LEAT_ERR_NO_MEMORY};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        if (i) begin();
        leat_sink(leat_changes(leat_reduce(in, "t", join_values, NULL, NULL)), "out", NULL);
        leat_flat_map(in, fail_somehow, NULL);
        rig test;
        rig_prepare(&test, topology, 1, NULL);
        rig_start(&test);
        OK(rig_put(&test, record_of("k", "a", 1)));
        FAILS(rig_put(&test, record_of("k", values[i], 2)), codes[i], i ? "memory" : "gone");
        const leat__epoch *epoch = rig_seal(&test);
        SAME(rig_outputs(&test, epoch, "out"), "k=a@1");
        cr_assert(epoch->offsets[0].offset == 1 && epoch->counts.dead_letters == 0);
        rig_close(&test);
    }
}

Test(bad_records, the_log_shows_the_first_few_and_then_powers_of_ten)
{
    add_guard(in);
    rig test;
    rig_prepare(&test, topology, 1, NULL);
    rig_start(&test);
    for (int i = 0; i < 1500; i++)
        OK(rig_put(&test, record_of("k", "no!", 1)));
    cr_assert_eq(test.log_lines, 8);
    HOLDS(test.log.data, "in:0:999: guard: no shouting: no! (bad record 1000, sent to 'app-dead-");
    cr_assert_eq(rig_seal(&test)->counts.dead_letters, 1500);
    rig_close(&test);
}
