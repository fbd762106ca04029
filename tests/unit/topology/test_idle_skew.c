/* `idle.timeout.ms` releases the time that `repartition.max.skew.ms` held back, and no more. */
#include "support.h"

static bench open_counts(void)
{
    leat_topology *topology = leat_topology_new("shop");
    leat_stream *rekeyed = leat_rekey(leat_source(topology, "in", NULL), take_value, NULL);
    leat_table *counts = leat_count(
        rekeyed, "counts",
        LEAT_TABLE(.window = LEAT_WINDOW(.length_ms = 1000), .emit = LEAT_EMIT_ON_CLOSE));
    leat_sink(leat_rekey(as_decimal(counts), take_value, NULL), "out", NULL);
    leat_settings *settings =
        settings_of(LEAT_LIST("idle.timeout.ms=10", "repartition.max.skew.ms=50000"));
    bench test = bench_open(topology, LEAT_DRIVER(.partitions = 2, .settings = settings));
    leat_settings_free(settings);
    return test;
}

static void idle_until(const bench *test, int64_t wall_ms)
{
    leat_driver_set_wall_time_ms(test->driver, wall_ms);
    OK(leat_driver_commit(test->driver));
}

Test(idle_skew, what_was_held_back_is_released_after_a_restart_too)
{
    for (int restarts = 0; restarts <= 1; restarts++) {
        bench test = open_counts();
        put(&test, "in", "one partition", "a", 100000);
        put(&test, "in", "one partition", "a", 101000);
        if (restarts) OK(leat_driver_restart(test.driver, NULL));
        idle_until(&test, NOW_MS);
        SAME(outputs(&test, "out"), "");
        idle_until(&test, NOW_MS + 100);
        SAME(outputs(&test, "out"), "1=1@100000");

        put(&test, "in", "one partition", "a", 101500);
        idle_until(&test, NOW_MS + 100);
        idle_until(&test, NOW_MS + 1100);
        SAME(outputs(&test, "out"), "2=2@101500");
        bench_close(&test);
    }
}
