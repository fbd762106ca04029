/* Timers, schedules, and what moves stream time or holds it back. */
#include "support.h"

#include <inttypes.h>
#include <leat/timer.h>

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
    bench_close(&test);
}

TestSuite(timers, .init = begin, .fini = end);

/* The value "+N" sets a timer at N, "-N" cancels it, and "wN" sets one N ahead on the wall clock.
 */
static void obey(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    const char *order = text_of(record->value);
    leat_record timer = *record;
    timer.timestamp_ms = *order ? strtoll(order + 1, NULL, 10) : 0;
    if (*order == 'w') timer.timestamp_ms += leat_wall_time_ms(context);
    if (*order == '-')
        leat_timer_cancel(context, LEAT_STREAM_TIME, timer.key, timer.timestamp_ms);
    else if (*order)
        leat_timer_set(context, *order == 'w' ? LEAT_WALL_CLOCK : LEAT_STREAM_TIME, &timer);
}

static leat_stream *add_timers(leat_handler *process, leat_handler *on_timer)
{
    return leat_process(in, "alarm", LEAT_PROCESSOR(.process = process, .on_timer = on_timer),
                        NULL);
}

static void open_with(const char *setting, int64_t partitions, uint64_t flags)
{
    leat_settings *settings = settings_of(LEAT_LIST(setting));
    test = bench_open(topology,
                      LEAT_DRIVER(.settings = settings, .partitions = partitions, .flags = flags));
    leat_settings_free(settings);
}

static void wait_until(int64_t after_ms)
{
    leat_driver_set_wall_time_ms(test.driver, NOW_MS + after_ms);
    OK(leat_driver_commit(test.driver));
}

Test(timers, ring_once_in_order_and_outlive_a_restart)
{
    leat_sink(add_timers(obey, pass_on), "out", NULL);
    test = bench_open(topology, NULL);
    put(&test, "in", "b", "+20", 1);
    put(&test, "in", "a", "+20 old", 1);
    put(&test, "in", "a", "+20 new", 1);
    put(&test, "in", "c", "+10", 1);
    put(&test, "in", "d", "+15", 1);
    put(&test, "in", "e", "+21", 1);
    put(&test, "in", "d", "-15", 9);
    SAME(outputs(&test, "out"), "");
    OK(leat_driver_restart(test.driver, NULL));
    put(&test, "in", "x", "", 20);
    SAME(outputs(&test, "out"), "c=+10@10 a=+20 new@20 b=+20@20");
    OK(leat_driver_restart(test.driver, NULL));
    put(&test, "in", "past", "+3", 5);
    put(&test, "in", "x", "", 99);
    SAME(outputs(&test, "out"), "past=+3@3 e=+21@21");
    SAME(rows(&test, "alarm.timers"), "");
}

static void repeat(leat_context *context, const leat_record *timer, void *user)
{
    (void)user;
    leat_record next = *timer;
    next.timestamp_ms += 10;
    leat_forward(context, timer);
    leat_timer_set(context, LEAT_STREAM_TIME, &next);
}

Test(timers, one_that_a_timer_sets_keeps_its_place)
{
    leat_sink(add_timers(obey, repeat), "out", NULL);
    test = bench_open(topology, NULL);
    put(&test, "in", "a", "+10", 1);
    put(&test, "in", "b", "+35", 1);
    put(&test, "in", "c", "+500", 1);
    put(&test, "in", "x", "", 45);
    SAME(outputs(&test, "out"), "a=+10@10 a=+10@20 a=+10@30 b=+35@35 a=+10@40 b=+35@45");
}

Test(timers, the_wall_clock_needs_no_input)
{
    leat_sink(add_timers(obey, pass_on), "out", NULL);
    test = bench_open(topology, NULL);
    put(&test, "in", "a", "w50", 1);
    wait_until(49);
    OK(leat_driver_restart(test.driver, NULL));
    SAME(outputs(&test, "out"), "");
    wait_until(50);
    wait_until(900);
    SAME(outputs(&test, "out"), "a=w50@2000000000050");
}

Test(timers, a_rejected_output_is_set_aside_alone)
{
    leat_sink(add_guard(add_timers(obey, pass_on)), "out", NULL);
    test = bench_open(topology, NULL);
    put(&test, "in", "a", "+5!", 1);
    put(&test, "in", "b", "+6", 1);
    put(&test, "in", "x", "", 7);
    put(&test, "in", "x", "", 8);
    SAME(outputs(&test, "out"), "b=+6@6");
    SAME(text_of(dead_letter(&test).value), "+5!");
    cr_assert_not(has_dead_letter(&test));
}

Test(timers, those_of_an_undone_record_ring_again)
{
    leat_sink(add_timers(obey, pass_on), "out", NULL);
    add_guard(in);
    test = bench_open(topology, NULL);
    put(&test, "in", "a", "+5", 1);
    put(&test, "in", "b", "+6!", 50);
    put(&test, "in", "x", "", 4);
    SAME(outputs(&test, "out"), "");
    put(&test, "in", "x", "", 9);
    SAME(outputs(&test, "out"), "a=+5@5");
}

enum {
    MANY = 10000
};

static void set_many(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    for (int64_t i = 0; record->timestamp_ms == 1 && i < MANY; i++)
        leat_timer_set(context, LEAT_STREAM_TIME, &(leat_record){.timestamp_ms = 2 + i});
    if (record->timestamp_ms > MANY + 2) leat_forward(context, record);
}

Test(timers, a_large_batch_ends_before_the_next_input)
{
    leat_sink(add_timers(set_many, pass_on), "out", NULL);
    test = bench_open(topology, LEAT_DRIVER(.flags = LEAT_DRIVER_BATCH));
    put(&test, "in", "k", "", 1);
    put(&test, "in", "k", "", MANY + 2);
    put(&test, "in", "k", "", MANY + 3);
    OK(leat_driver_commit(test.driver));
    int64_t count = 0;
    leat_record record;
    for (; count < MANY && leat_driver_receive(test.driver, "out", &record); count++)
        cr_assert_eq(record.timestamp_ms, 2 + count);
    cr_assert_eq(count, MANY);
    SAME(outputs(&test, "out"), "k=@10003");
}

static void tick(leat_context *context, int64_t now_ms, void *user)
{
    leat_forward(context, &(leat_record){.key = leat_text(user), .timestamp_ms = now_ms});
}

static void *schedule_both(leat_context *context, void *user)
{
    leat_schedule(context, LEAT_STREAM_TIME, 10, tick);
    leat_schedule(context, LEAT_WALL_CLOCK, 1000, tick);
    return user;
}

Test(timers, schedules_make_one_call_for_a_jump)
{
    leat_sink(leat_process(in, "s", LEAT_PROCESSOR(.process = obey, .open = schedule_both), "t"),
              "out", NULL);
    test = bench_open(topology, NULL);
    const int64_t times_ms[] = {3, 9, 10, 12, 57, 59};
    for (size_t i = 0; i < COUNT_OF(times_ms); i++)
        put(&test, "in", "k", "", times_ms[i]);
    OK(leat_driver_restart(test.driver, NULL));
    put(&test, "in", "k", "", 59);
    put(&test, "in", "k", "", 60);
    SAME(outputs(&test, "out"), "t=~@3 t=~@10 t=~@57 t=~@60");
    wait_until(999);
    wait_until(3500);
    wait_until(3999);
    wait_until(4000);
    SAME(outputs(&test, "out"), "t=~@2000000003500 t=~@2000000004000");
}

Test(timers, need_a_callback)
{
    add_timers(obey, NULL);
    test = bench_open(topology, NULL);
    leat_record record = record_of("k", "+5", 1);
    leat_error *error = leat_driver_send(test.driver, "in", &record);
    HOLDS(leat_error_message(error), "give the processor an `on_timer`");
    leat_error_free(error);
}

static leat_bytes without_window(leat_context *context, const leat_record *record, void *user)
{
    (void)context, (void)user;
    return (leat_bytes){record->key.data, record->key.size - sizeof(int64_t)};
}

static void add_closing_windows(leat_stream *stream)
{
    leat_table *counts = leat_count(
        stream, "w",
        LEAT_TABLE(.window = LEAT_WINDOW(.length_ms = 1000), .emit = LEAT_EMIT_ON_CLOSE));
    leat_sink(leat_rekey(as_decimal(counts), without_window, NULL), "out", NULL);
    leat_sink(leat_late(counts), "late", NULL);
}

Test(timers, a_quiet_input_closes_no_window_by_default)
{
    add_closing_windows(in);
    test = bench_open(topology, NULL);
    put(&test, "in", "a", "v", 100);
    wait_until(86400000);
    SAME(outputs(&test, "out"), "");
}

Test(timers, the_idle_timeout_closes_windows)
{
    add_closing_windows(in);
    open_with("idle.timeout.ms=5000", 1, 0);
    put(&test, "in", "a", "v", 100);
    wait_until(4000);
    put(&test, "in", "a", "v", 200);
    wait_until(8999);
    SAME(outputs(&test, "out"), "");
    wait_until(9000);
    SAME(outputs(&test, "out"), "a=2@200");
    OK(leat_driver_restart(test.driver, NULL));
    put(&test, "in", "a", "v", 300);
    SAME(outputs(&test, "late"), "a=v@300");
}

/* The keys "a" and "d" are in different partitions of two. */
static void race(const char *setting)
{
    const leat_partitioner *murmur2 = leat_partitioner_murmur2();
    cr_assert_neq(murmur2->partition(LEAT_LITERAL("a"), 2, NULL),
                  murmur2->partition(LEAT_LITERAL("d"), 2, NULL));
    add_closing_windows(leat_rekey(in, take_value, NULL));
    open_with(setting, 2, 0);
    put(&test, "in", "a", "k", 100);
    put(&test, "in", "a", "k", 3600100);
    put(&test, "in", "d", "k", 200);
}

Test(timers, a_partition_far_ahead_makes_the_other_late_by_default)
{
    race("repartition.max.skew.ms=0");
    SAME(outputs(&test, "out"), "k=1@100");
    SAME(outputs(&test, "late"), "k=k@200");
}

Test(timers, time_waits_for_the_slowest_partition_up_to_the_skew)
{
    race("repartition.max.skew.ms=7200000");
    OK(leat_driver_restart(test.driver, NULL));
    put(&test, "in", "a", "k", 3600200);
    put(&test, "in", "d", "k", 300);
    SAME(outputs(&test, "out"), "");
    put(&test, "in", "d", "k", 1000);
    SAME(outputs(&test, "out"), "k=3@300");
    put(&test, "in", "a", "k", 7202000);
    SAME(outputs(&test, "out"), "k=1@1000");
    SAME(outputs(&test, "late"), "");
}
