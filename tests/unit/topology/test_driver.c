/* The test driver itself. */
#include "support.h"

#include <leat/window.h>

static leat_topology *topology;
static leat_stream *in;
static bench test;

static void begin(void)
{
    topology = test.topology = leat_topology_new("app");
    in = leat_source(topology, "in", NULL);
}

static void end(void)
{
    bench_close(&test);
}

TestSuite(driver, .init = begin, .fini = end);

static const char *get(const char *store, const char *key)
{
    leat_bytes value = LEAT_NULL;
    OK(leat_driver_get(test.driver, store, leat_text(key), &value));
    return text_of(value);
}

Test(driver, refuses_what_does_not_exist)
{
    leat_sink(in, "out", NULL);
    FAILS(leat_driver_open(topology, LEAT_DRIVER(.partitions = -2), &test.driver),
          LEAT_ERR_ARGUMENT, "-2 partitions");
    FAILS(leat_driver_open(topology, LEAT_DRIVER(.flags = 256), &test.driver), LEAT_ERR_ARGUMENT,
          "0x100");
    test = bench_open(topology, NULL);
    leat_record record = record_of("k", "v", 1);
    FAILS(leat_driver_send(test.driver, "out", &record), LEAT_ERR_NOT_FOUND, "'out'", "'in'");
    FAILS(leat_driver_send(test.driver, NULL, &record), LEAT_ERR_NOT_FOUND, "no source");
    FAILS(leat_driver_get(test.driver, "s", record.key, &record.value), LEAT_ERR_NOT_FOUND, "'s'");
    FAILS(leat_driver_scan(test.driver, "s", NULL, NULL), LEAT_ERR_NOT_FOUND, "'s'");
    cr_assert_not(leat_driver_receive(test.driver, "other", &record));
}

Test(driver, reads_committed_state_across_partitions)
{
    leat_reduce(in, "t", join_values, NULL, NULL);
    test = bench_open(topology, LEAT_DRIVER(.partitions = 4, .flags = LEAT_DRIVER_BATCH));
    const char *keys[] = {"e", "b", "d", "a", "c", "b"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        put(&test, "in", keys[i], i ? "x" : "", 1);
    SAME(get("t", "b"), "~");
    SAME(rows(&test, "t"), "a=x@1 b=x+x@1 c=x@1 d=x@1 e=@1");
    SAME(get("t", "b"), "x+x");
    SAME(get("t", "e"), "");
    SAME(get("t", "z"), "~");
    SAME(get("t", NULL), "~");
}

static leat_error *get_without_times(const leat_entry *entry, void *calls)
{
    ++*(int *)calls;
    leat_bytes bare = {entry->key.data, entry->key.size - 16}, value;
    FAILS(leat_driver_get(test.driver, "w", bare, &value), LEAT_ERR_ARGUMENT, "'w'");
    return leat_driver_get(test.driver, "w", entry->key, &value);
}

static void refuses_bare_keys(const leat_window *window)
{
    const char *long_key = "a key with room for two times";
    leat_count(in, "w", LEAT_TABLE(.window = window));
    test = bench_open(topology, LEAT_DRIVER(.partitions = 3));
    put(&test, "in", "k", "v", 10);
    put(&test, "in", long_key, "v", 10);
    put(&test, "in", "a key with room for three times", "v", 10);
    leat_bytes value = LEAT_NULL;
    for (const char *const *bare = LEAT_LIST("k", "unknown", long_key); *bare; bare++)
        FAILS(leat_driver_get(test.driver, "w", leat_text(*bare), &value), LEAT_ERR_ARGUMENT, "'w'",
              "leat_window_key_encode()", "leat_driver_scan()");
    SAME(get("w", "a key with room for t"), "~");
    SAME(get("w", NULL), "~");

    for (int64_t time_ms = 10; time_ms <= 20; time_ms += 10) {
        leat_windowed row = {leat_text(long_key), time_ms, time_ms};
        leat_bytes key = leat_window_key_encode(window, test_arena(), &row);
        OK(leat_driver_get(test.driver, "w", key, &value));
        cr_assert_eq(value.data != NULL, time_ms == 10);
    }
}

Test(driver, says_how_to_read_a_window)
{
    refuses_bare_keys(LEAT_WINDOW(.length_ms = 10));
}

Test(driver, says_how_to_read_a_session)
{
    refuses_bare_keys(LEAT_WINDOW(.kind = LEAT_WINDOW_SESSIONS, .gap_ms = 5));
    int calls = 0;
    OK(leat_driver_scan(test.driver, "w", get_without_times, &calls));
    cr_assert_eq(calls, 3);
}

static void store_version(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    (void)leat_store_put_version(leat_context_store(context, "s"),
                                 &(leat_entry){record->key, record->value, record->timestamp_ms});
}

Test(driver, says_how_to_read_a_version)
{
    leat_declare_store(topology, "s", LEAT_STORE(.kind = LEAT_STORE_VERSIONS));
    leat_process(in, NULL, LEAT_PROCESSOR(.process = store_version, .stores = LEAT_LIST("s")),
                 NULL);
    test = bench_open(topology, NULL);
    put(&test, "in", "a long key", "v", 10);
    FAILS(leat_driver_get(test.driver, "s", LEAT_LITERAL("a long key"), &(leat_bytes){0}),
          LEAT_ERR_ARGUMENT, "version", "leat_driver_scan()");
}

static void store_by_value(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    leat_store_put(leat_context_store(context, "s"), record->value, record->key);
}

Test(driver, finds_a_misplaced_key)
{
    leat_declare_store(topology, "s", NULL);
    leat_process(in, NULL, LEAT_PROCESSOR(.process = store_by_value, .stores = LEAT_LIST("s")),
                 NULL);
    test = bench_open(topology, LEAT_DRIVER(.partitions = 8));
    const char *values[] = {"a", "b", "c", "d"};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        put(&test, "in", "k", values[i], 1);
        SAME(get("s", values[i]), "k");
    }
}

static leat_error *send_from_visitor(const leat_entry *entry, void *calls)
{
    ++*(int *)calls;
    SAME(get("t", text_of(entry->key)), "x");
    return leat_driver_send(test.driver, "in", &(leat_record){.timestamp_ms = 1});
}

Test(driver, a_visitor_may_read_but_not_send)
{
    leat_reduce(in, "t", join_values, NULL, NULL);
    test = bench_open(topology, NULL);
    put(&test, "in", "a", "x", 1);
    put(&test, "in", "b", "x", 1);
    int calls = 0;
    FAILS(leat_driver_scan(test.driver, "t", send_from_visitor, &calls), LEAT_ERR_ARGUMENT, "scan");
    cr_assert_eq(calls, 1);
    put(&test, "in", "a", "y", 2);
    SAME(get("t", "a"), "x+y");
}

static void shorten(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    leat_record shorter = *record;
    shorter.key = shorter.value = (leat_bytes){record->value.data, record->value.size - 1};
    if (shorter.value.size) leat_forward(context, &shorter);
}

Test(driver, follows_a_sink_back_to_its_source)
{
    leat_sink(leat_flat_map(in, shorten, NULL), "in", NULL);
    test = bench_open(topology, LEAT_DRIVER(.partitions = 3));
    put(&test, "in", "k", "abcd", 1);
    SAME(outputs(&test, "in"), "abc=abc@1 ab=ab@1 a=a@1");
}

Test(driver, gives_up_on_an_endless_cycle)
{
    leat_sink(in, "in", NULL);
    test = bench_open(topology, LEAT_DRIVER(.flags = LEAT_DRIVER_STATE_ONLY));
    leat_record record = record_of("k", "v", 1);
    FAILS(leat_driver_send(test.driver, "in", &record), LEAT_ERR_TOPOLOGY, "without end");
}

Test(driver, gives_up_on_a_cycle_that_multiplies)
{
    leat_sink(leat_merge(in, in), "in", NULL);
    test = bench_open(topology, LEAT_DRIVER(.flags = LEAT_DRIVER_STATE_ONLY));
    leat_record record = record_of("k", "v", 1);
    FAILS(leat_driver_send(test.driver, "in", &record), LEAT_ERR_TOPOLOGY, "without end");
}

Test(driver, state_only_keeps_just_state_and_dead_letters)
{
    leat_stream *moved = leat_repartition(add_guard(in), "r", NULL);
    leat_sink(leat_changes(leat_reduce(moved, "t", join_values, NULL, NULL)), "out", NULL);
    test = bench_open(topology, LEAT_DRIVER(.flags = LEAT_DRIVER_STATE_ONLY));
    put(&test, "in", "k", "a", 1);
    put(&test, "in", "k", "b!", 1);
    SAME(outputs(&test, "out"), "");
    SAME(get("t", "k"), "a");
    cr_assert(has_dead_letter(&test));
    FAILS(leat_driver_restart(test.driver, NULL), LEAT_ERR_ARGUMENT, "LEAT_DRIVER_STATE_ONLY");
}

Test(driver, a_batch_commits_by_itself_when_it_is_full)
{
    leat_sink(leat_repartition(in, "r", NULL), "out", NULL);
    test = bench_open(topology, LEAT_DRIVER(.flags = LEAT_DRIVER_BATCH));
    leat_record record = {.value = filler(500000), .timestamp_ms = 1};
    for (int i = 0; i < 20; i++)
        OK(leat_driver_send(test.driver, "in", &record));
    int early = 0;
    int late = 0;
    while (leat_driver_receive(test.driver, "out", &record))
        early++;
    OK(leat_driver_commit(test.driver));
    while (leat_driver_receive(test.driver, "out", &record))
        late++;
    cr_assert(early > 0 && early + late == 20, "%d and %d", early, late);
}

Test(driver, a_restart_revives_a_task_that_a_sent_record_stopped)
{
    leat_reduce(add_guard(in), "t", join_values, NULL, NULL);
    leat_settings *settings = settings_of(LEAT_LIST("on.bad.record=stop"));
    test = bench_open(topology, LEAT_DRIVER(.settings = settings, .flags = LEAT_DRIVER_BATCH));
    leat_settings_free(settings);
    put(&test, "in", "k", "a", 1);
    leat_record record = record_of("k", "b!", 2);
    FAILS(leat_driver_send(test.driver, "in", &record), LEAT_ERR_BAD_RECORD, "no shouting");
    OK(leat_driver_restart(test.driver, NULL));
    put(&test, "in", "k", "c", 3);
    SAME(rows(&test, "t"), "k=a+c@3");
}
