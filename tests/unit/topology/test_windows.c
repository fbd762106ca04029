/* What tests/conformance leaves out: late records, retention, batches, and mistakes. */
#include "support.h"

#include <inttypes.h>

static leat_topology *topology;
static leat_stream *in;
static bench test;

static void begin(void)
{
    topology = leat_topology_new("app");
    in = leat_source(topology, "in", NULL);
}

static void end(void)
{
    if (test.driver)
        bench_close(&test);
    else
        leat_topology_free(topology);
}

TestSuite(windows, .init = begin, .fini = end);

static leat_bytes spell_key(leat_context *context, const leat_record *record, void *window)
{
    leat_windowed read;
    cr_assert(leat_window_key_decode(window, record->key, &read));
    return leat_arena_printf(leat_scratch(context), "%.*s[%" PRId64 ",%" PRId64 "]",
                             LEAT_FORMAT(read.key), read.start_ms, read.end_ms);
}

static leat_table *add_counts(const leat_window *given, leat_emit emit)
{
    static leat_window window;
    window = *given;
    leat_table *counts = leat_count(in, "w", LEAT_TABLE(.window = &window, .emit = emit));
    leat_sink(leat_rekey(as_decimal(counts), spell_key, &window), "out", NULL);
    return counts;
}

static leat_error *count_entry(const leat_entry *entry, void *count)
{
    (void)entry;
    ++*(size_t *)count;
    return NULL;
}

static size_t size_of(const char *store)
{
    size_t count = 0;
    OK(leat_driver_scan(test.driver, store, count_entry, &count));
    return count;
}

Test(windows, negative_times_are_dead_letters)
{
    add_counts(LEAT_WINDOW(.length_ms = 10), LEAT_EMIT_EVERY);
    test = bench_open(topology, NULL);
    const int64_t times_ms[] = {-15, -1, 0, 9, 10};
    for (size_t i = 0; i < COUNT_OF(times_ms); i++)
        put(&test, "in", "a", "v", times_ms[i]);
    SAME(outputs(&test, "out"), "a[0,10]=1@0 a[0,10]=2@9 a[10,20]=1@10");
    for (size_t i = 0; i < 2; i++) {
        leat_record letter = dead_letter(&test);
        HOLDS(header_of(&letter, LEAT_HEADER_REASON), "timestamp");
    }
    cr_assert_not(has_dead_letter(&test));
}

Test(windows, a_late_record_goes_to_the_side_stream_and_the_dead_letters)
{
    const leat_window *window =
        LEAT_WINDOW(.length_ms = 10, .advance_ms = 5, .flags = LEAT_DEAD_LETTER_LATE);
    leat_sink(leat_late(add_counts(window, LEAT_EMIT_EVERY)), "late", NULL);
    test = bench_open(topology, NULL);
    put(&test, "in", "a", "now", 21);
    put(&test, "in", "a", "partly", 16);
    put(&test, "in", "a", "wholly", 14);
    SAME(outputs(&test, "out"), "a[15,25]=1@21 a[20,30]=1@21 a[15,25]=2@21");
    SAME(outputs(&test, "late"), "a=wholly@14");
    leat_record letter = dead_letter(&test);
    SAME(text_of(letter.value), "wholly");
    HOLDS(header_of(&letter, LEAT_HEADER_REASON), "too late");
    cr_assert_not(has_dead_letter(&test));
}

Test(windows, a_task_counts_late_records)
{
    add_counts(LEAT_WINDOW(.kind = LEAT_WINDOW_SESSIONS, .gap_ms = 5), LEAT_EMIT_EVERY);
    rig task;
    rig_prepare(&task, topology, 1, NULL);
    topology = NULL;
    rig_start(&task);
    OK(rig_put(&task, record_of("a", "v", 100)));
    OK(rig_put(&task, record_of("a", "v", 94)));
    OK(rig_put(&task, record_of("b", "v", 95)));
    cr_assert_eq(rig_seal(&task)->counts.late, 1);
    rig_close(&task);
}

Test(windows, a_commit_emits_the_last_update_of_each_even_if_it_has_closed)
{
    add_counts(LEAT_WINDOW(.length_ms = 10), LEAT_EMIT_LATEST);
    test = bench_open(topology, LEAT_DRIVER(.flags = LEAT_DRIVER_BATCH));
    put(&test, "in", "a", "v", 1);
    put(&test, "in", "a", "v", 2);
    put(&test, "in", "a", "v", 5000);
    OK(leat_driver_commit(test.driver));
    SAME(outputs(&test, "out"), "a[0,10]=2@2 a[5000,5010]=1@5000");
    cr_assert_eq(size_of("w"), 1);
}

Test(windows, a_commit_deletes_only_sessions_that_were_emitted)
{
    add_counts(LEAT_WINDOW(.kind = LEAT_WINDOW_SESSIONS, .gap_ms = 10), LEAT_EMIT_LATEST);
    test = bench_open(topology, LEAT_DRIVER(.flags = LEAT_DRIVER_BATCH));
    put(&test, "in", "a", "v", 1);
    put(&test, "in", "a", "v", 2);
    OK(leat_driver_commit(test.driver));
    put(&test, "in", "a", "v", 3);
    put(&test, "in", "a", "v", 4);
    OK(leat_driver_commit(test.driver));
    SAME(outputs(&test, "out"), "a[1,2]=2@2 a[1,2]=~@2 a[1,4]=4@4");
}

Test(windows, suppress_waits_for_all_the_updates_of_a_commit)
{
    static const leat_window window = {sizeof window, .length_ms = 10, .grace_ms = 5};
    leat_table *counts = leat_count(in, "w", LEAT_TABLE(.window = &window));
    leat_sink(leat_rekey(as_decimal(leat_suppress(counts, "s", NULL)), spell_key, (void *)&window),
              "out", NULL);
    test = bench_open(topology, LEAT_DRIVER(.flags = LEAT_DRIVER_BATCH));
    put(&test, "in", "a", "v", 1);
    OK(leat_driver_commit(test.driver));
    put(&test, "in", "b", "v", 11);
    put(&test, "in", "a", "v", 2);
    put(&test, "in", "b", "v", 19);
    OK(leat_driver_commit(test.driver));
    SAME(outputs(&test, "out"), "a[0,10]=2@2");
}

/* Each record has a key of its own, so all that is not removed piles up. */
static void feed_for_long(void)
{
    test = bench_open(topology, LEAT_DRIVER(.flags = LEAT_DRIVER_BATCH));
    for (int64_t time_ms = 0; time_ms < 3000; time_ms++) {
        put(&test, "in", leat_arena_printf(test_arena(), "%" PRId64, time_ms).data, "v", time_ms);
        if (time_ms % 700 == 0) OK(leat_driver_restart(test.driver, NULL));
        if (time_ms % 50 == 0) OK(leat_driver_commit(test.driver));
    }
}

#define KEEPS(store, least, most)                                                                  \
    cr_assert(size_of(store) >= (least) && size_of(store) <= (most), "%zu", size_of(store))

Test(windows, closed_ones_are_kept_as_long_as_asked_and_little_longer)
{
    add_counts(LEAT_WINDOW(.length_ms = 10, .keep_ms = 200), LEAT_EMIT_ON_CLOSE);
    feed_for_long();
    KEEPS("w", 210, 250);
    KEEPS("w.timers", 10, 10);
}

Test(windows, sessions_leave_nothing_behind)
{
    add_counts(LEAT_WINDOW(.kind = LEAT_WINDOW_SESSIONS, .gap_ms = 40), LEAT_EMIT_LATEST);
    feed_for_long();
    KEEPS("w", 41, 50);
    KEEPS("w.open", 41, 50);
}

Test(windows, sliding_ones_leave_nothing_behind)
{
    add_counts(LEAT_WINDOW(.kind = LEAT_WINDOW_SLIDING, .length_ms = 40), LEAT_EMIT_LATEST);
    feed_for_long();
    KEEPS("w", 1, 50);
    KEEPS("w.records", 41, 50);
}

Test(windows, keys_have_the_layout_of_kafka_streams)
{
    leat_windowed windowed = {LEAT_LITERAL("k"), 0x0102, 0x0304}, read;
    const leat_window *hopping = LEAT_WINDOW(.length_ms = 0x0202);
    const leat_window *sessions = LEAT_WINDOW(.kind = LEAT_WINDOW_SESSIONS, .gap_ms = 1);
    leat_bytes key = leat_window_key_encode(hopping, test_arena(), &windowed);
    cr_assert(leat_bytes_equal(key, LEAT_LITERAL("k\0\0\0\0\0\0\1\2")));
    cr_assert(leat_window_key_decode(hopping, key, &read) && read.end_ms == 0x0304);
    cr_assert_not(leat_window_key_decode(sessions, key, &read));
    key = leat_window_key_encode(sessions, test_arena(), &windowed);
    cr_assert(leat_bytes_equal(key, LEAT_LITERAL("k\0\0\0\0\0\0\3\4\0\0\0\0\0\0\1\2")));
    const leat_partitioner *placed = leat_partitioner_windowed(sessions);
    cr_assert_eq(placed->partition(key, 1000, placed->user),
                 leat_partitioner_murmur2()->partition(windowed.key, 1000, NULL));
}

#define REFUSED(call, ...)                                                                         \
    do {                                                                                           \
        call;                                                                                      \
        FAILS(leat_topology_finish(topology, NULL), LEAT_ERR_TOPOLOGY, "To fix", __VA_ARGS__);     \
        leat_topology_free(topology);                                                              \
        begin();                                                                                   \
    } while (0)
#define COUNTS(...) leat_count(in, "w", LEAT_TABLE(.window = LEAT_WINDOW(__VA_ARGS__)))

Test(windows, mistakes_are_named)
{
    REFUSED(COUNTS(.grace_ms = 5), "'w'", "length_ms");
    REFUSED(COUNTS(.length_ms = 5, .advance_ms = 6), "advance_ms");
    REFUSED(COUNTS(.length_ms = INT64_MAX), "length_ms");
    REFUSED(COUNTS(.length_ms = 86400000, .advance_ms = 1), "more than");
    REFUSED(COUNTS(.length_ms = 5, .grace_ms = -7), "grace_ms");
    REFUSED(COUNTS(.kind = LEAT_WINDOW_SESSIONS, .gap_ms = 5, .length_ms = 5), "length_ms");
    REFUSED(COUNTS(.kind = 9), "kind");
    REFUSED(leat_count(in, "w", LEAT_TABLE(.emit = LEAT_EMIT_ON_CLOSE)), "no windows");
    REFUSED(leat_suppress(leat_count(in, "w", NULL), "s", NULL), "limit_ms");
    REFUSED(leat_aggregate(
                in, "w", join_values, NULL,
                LEAT_TABLE(.window = LEAT_WINDOW(.kind = LEAT_WINDOW_SESSIONS, .gap_ms = 5))),
            "merge");
}
