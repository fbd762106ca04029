/* The watermarks of a two-phase sink's rounds, behind the steps that could make them untrue. */
#include "support.h"

#include <inttypes.h>
#include <leat/join.h>
#include <leat/two_phase.h>

enum {
    WRITERS = 2
};

static bench test;
static int64_t watermarks_ms[WRITERS];
static size_t written;

static void end(void)
{
    bench_close(&test);
}

TestSuite(watermarks, .fini = end);

static void write_record(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    cr_assert_geq(record->timestamp_ms, watermarks_ms[leat_context_partition(context)]);
    written++;
}

static leat_error *prepare(const leat_round *round, leat_buf *receipt, void *user)
{
    (void)receipt, (void)user;
    cr_assert(round->watermark_ms >= watermarks_ms[round->writer] || !watermarks_ms[round->writer]);
    watermarks_ms[round->writer] = round->watermark_ms;
    return NULL;
}

static leat_error *publish(const leat_publication *round, void *user)
{
    (void)round, (void)user;
    return NULL;
}

static void start(leat_stream *stream, int64_t partitions)
{
    leat_two_phase_sink(stream, "sink",
                        LEAT_TWO_PHASE(.writers = WRITERS, .write = write_record,
                                       .prepare = prepare, .publish = publish),
                        NULL);
    test = bench_open(leat_stream_topology(stream), LEAT_DRIVER(.partitions = partitions));
}

static int64_t watermark(void)
{
    OK(leat_driver_publish(test.driver));
    cr_assert_eq(watermarks_ms[0], watermarks_ms[1]);
    return watermarks_ms[0];
}

static leat_stream *source(const char *topic)
{
    static leat_topology *topology;
    if (!topology) topology = leat_topology_new("app");
    return leat_source(topology, topic, NULL);
}

/* A key that goes to this one of two partitions. */
static const char *key_in(int32_t partition)
{
    const leat_partitioner *murmur2 = leat_partitioner_murmur2();
    for (int number = 0;; number++) {
        leat_bytes key = leat_arena_printf(test_arena(), "%d", number);
        if (murmur2->partition(key, 2, murmur2->user) == partition) return key.data;
    }
}

static leat_bytes take_left(leat_context *context, leat_bytes key, leat_bytes left,
                            leat_bytes right, void *user)
{
    (void)context, (void)key, (void)right, (void)user;
    return left;
}

Test(watermarks, they_cross_repartitions_and_count_records_that_were_filtered_out)
{
    leat_stream *kept = leat_filter(source("in"), value_holds, "x");
    leat_stream *once = leat_repartition(leat_rekey(kept, take_value, NULL), "once", NULL);
    start(leat_repartition(once, "twice", LEAT_REPARTITION(.partitions = 3)), 2);
    put(&test, "in", key_in(0), "x", 900);
    cr_assert_eq(watermark(), -1);
    put(&test, "in", key_in(1), "x", 100);
    cr_assert_eq(watermark(), 100);
    put(&test, "in", key_in(1), "dropped", 500);
    OK(leat_driver_restart(test.driver, NULL));
    cr_assert_eq(watermark(), 500);
    put(&test, "in", key_in(1), "dropped", 2000);
    cr_assert_eq(watermark(), 900);
    cr_assert_eq(written, 2);
    cr_assert_not(has_dead_letter(&test));
}

Test(watermarks, merged_inputs_hold_them_back_and_a_table_that_is_looked_up_does_not)
{
    leat_table *table = leat_to_table(source("table"), "table", NULL);
    leat_stream *both = leat_merge(source("a"), source("b"));
    start(
        leat_join_table(both, table, "join", LEAT_JOIN(.join = take_left, .type = LEAT_JOIN_LEFT)),
        1);
    put(&test, "a", "k", "v", 900);
    cr_assert_eq(watermark(), -1);
    put(&test, "b", "k", "v", 300);
    cr_assert_eq(watermark(), 300);
}

Test(watermarks, a_foreign_key_join_does_not_wait_for_itself)
{
    leat_table *left = leat_to_table(source("left"), "left", NULL);
    leat_table *right = leat_to_table(source("right"), "right", NULL);
    start(leat_changes(leat_join_tables(left, right, "join",
                                        LEAT_JOIN(.join = take_left, .key = take_value))),
          1);
    put(&test, "right", "r", "v", 100);
    put(&test, "left", "l", "r", 200);
    cr_assert_eq(watermark(), 100);
    cr_assert_eq(written, 1);
}

Test(watermarks, they_wait_for_windows_that_are_still_open)
{
    leat_table *counts =
        leat_count(source("in"), "counts",
                   LEAT_TABLE(.window = LEAT_WINDOW(.length_ms = 1000, .grace_ms = 500),
                              .emit = LEAT_EMIT_ON_CLOSE));
    start(leat_changes(counts), 1);
    put(&test, "in", "a", "v", 1100);
    OK(leat_driver_restart(test.driver, NULL));
    put(&test, "in", "b", "v", 2400);
    cr_assert_eq(watermark(), 1100);
    put(&test, "in", "b", "v", 2600);
    cr_assert_eq(watermark(), 2100);
    cr_assert_eq(written, 1);
}

Test(watermarks, random_input_never_brings_a_record_below_one)
{
    leat_stream *rekeyed = leat_rekey(source("in"), take_value, NULL);
    leat_table *counts = leat_count(rekeyed, "counts", NULL);
    start(leat_changes(leat_suppress(counts, "calm", LEAT_SUPPRESS(.limit_ms = 300))), 2);
    uint64_t seed = 1;
    int64_t times_ms[2] = {1, 1}, wall_ms = NOW_MS;
    for (int i = 0; i < 600; i++) {
        int32_t partition = random_below(&seed, 5) < (i < 300 ? 1 : 4);
        char value[] = {(char)('a' + random_below(&seed, 9)), 0};
        put(&test, "in", key_in(partition), value, times_ms[partition] += random_below(&seed, 99));
        if (i % 97 == 0) OK(leat_driver_restart(test.driver, NULL));
        leat_driver_set_wall_time_ms(test.driver, wall_ms += random_below(&seed, 9000));
    }
    int64_t slowest_ms = times_ms[times_ms[1] < times_ms[0]];
    cr_assert(written > 100 && watermark() > slowest_ms - 2000, "%zu, %" PRId64, written,
              watermark());
}
