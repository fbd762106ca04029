/* Two-phase sinks in the test driver. The sink's receipts are its records' values. */
#include "support.h"

#include "topology/two_phase.h"
#include "topology/two_phase_rules.h"
#include <inttypes.h>
#include <stdlib.h>

/* A multiple of the interval. Journals give times in seconds from here. */
#define START_MS INT64_C(1800000000000)
#define INTERVAL_MS 10000

static bench test;
static leat_buf journal, attempts, identity;
static int refusals, open_parts, destroyed;
static size_t largest_receipt;

static void end(void)
{
    bench_close(&test);
    leat_buf_free(&journal);
    leat_buf_free(&attempts);
    leat_buf_free(&identity);
}

TestSuite(two_phase, .fini = end);

static void *open_writer(leat_context *context, void *user)
{
    (void)context, (void)user;
    open_parts++;
    return calloc(1, sizeof(leat_buf));
}

static void write_record(leat_context *context, const leat_record *record, void *writer)
{
    leat_buf_append(writer, record->value);
    leat_forward(context, record);
    if (leat_bytes_equal(record->value, LEAT_LITERAL("."))) leat_end_round(context);
    if (leat_bytes_equal(record->value, LEAT_LITERAL("!"))) leat_reject(context, "too loud");
    if (leat_bytes_equal(record->value, LEAT_LITERAL("#")))
        leat_store_put(leat_context_store(context, "notes"), record->key, filler(5 << 20));
}

static leat_error *prepare(const leat_round *round, leat_buf *receipt, void *writer)
{
    if (leat_bytes_equal(leat_buf_bytes(writer), LEAT_LITERAL("?")))
        return leat_error_new(LEAT_ERR_IO, "the disk is full");
    if (round->writer == 0 && ((leat_buf *)writer)->size)
        leat_buf_printf(&attempts, "%s ", round->attempt);
    leat_buf_append(receipt, leat_buf_bytes(writer));
    return NULL;
}

static void prepared(leat_context *context, void *writer)
{
    leat_buf *held = writer;
    if (held->size && held->size < 10)
        leat_store_put(leat_context_store(context, "notes"), leat_buf_bytes(held),
                       LEAT_LITERAL(""));
    leat_buf_clear(held);
}

static void close_writer(void *writer)
{
    open_parts--;
    leat_buf_free(writer);
    free(writer);
}

static leat_error *publish(const leat_publication *round, void *user)
{
    (void)user;
    if (!identity.size) leat_buf_printf(&identity, "%s", round->identity);
    SAME(round->identity, identity.data);
    if (refusals && refusals--) return leat_error_new(LEAT_ERR_DENIED, "not now");
    leat_buf_printf(&journal, "%s%" PRId64, journal.size ? " " : "",
                    (round->time_ms - START_MS) / 1000);
    if (round->previous_ms && round->receipt_count)
        leat_buf_printf(&journal, "<%" PRId64, (round->previous_ms - START_MS) / 1000);
    for (size_t i = 0; i < round->receipt_count; i++) {
        if (round->receipts[i].size > largest_receipt) largest_receipt = round->receipts[i].size;
        leat_buf_printf(&journal, ":%.*s", LEAT_FORMAT(round->receipts[i]));
    }
    return NULL;
}

static void destroy(void *user)
{
    (void)user;
    destroyed++;
}

static int32_t by_digit(leat_bytes key, int32_t partitions, void *user)
{
    (void)user;
    return (*(const char *)key.data - '0') % partitions;
}

typedef leat_bytes teller(leat_context *context, const leat_publication *round, void *user);

static leat_stream *add_sink(leat_topology *topology, teller *tell)
{
    leat_declare_store(topology, "notes", LEAT_STORE(.partitioner = leat_partitioner_none()));
    return leat_two_phase_sink(
        leat_source(topology, "in", NULL), "files",
        LEAT_TWO_PHASE(.interval_ms = INTERVAL_MS - 999, .writers = 3,
                       .partitioner = LEAT_PARTITIONER(.name = "digit", .partition = by_digit),
                       .stores = LEAT_LIST("notes"), .open = open_writer, .write = write_record,
                       .prepare = prepare, .prepared = prepared, .close = close_writer,
                       .publish = publish, .published = tell, .destroy = destroy),
        NULL);
}

static const char *published(void)
{
    const char *text = text_of(leat_buf_bytes(&journal));
    leat_buf_clear(&journal);
    return text;
}

static void start(uint64_t flags)
{
    leat_topology *topology = leat_topology_new("app");
    leat_sink(add_sink(topology, NULL), "rounds", NULL);
    test = bench_open(topology, LEAT_DRIVER(.wall_time_ms = START_MS + 2500, .flags = flags));
    OK(leat_driver_commit(test.driver));
    SAME(published(), "0");
}

static const char *published_at(int64_t seconds)
{
    leat_driver_set_wall_time_ms(test.driver, START_MS + seconds * 1000);
    OK(leat_driver_commit(test.driver));
    return published();
}

Test(two_phase, rounds_follow_the_clock_and_idle_writers_hold_nothing_up)
{
    start(LEAT_DRIVER_BATCH);
    put(&test, "in", "2", "c", 1);
    put(&test, "in", "0", "a", 1);
    SAME(published_at(9), "");
    SAME(rows(&test, "notes"), "");
    put(&test, "in", "0", "b", 1);
    SAME(published_at(10), "10:ab:c");
    SAME(rows(&test, "notes"), "ab=@1 c=@1");
    SAME(published_at(25), "20");
    put(&test, "in", "1", "d", 1);
    SAME(published_at(77), "70<10:d");
    SAME(outputs(&test, "rounds"),
         "files={\"sink\":\"files\",\"time_ms\":1800000010000,\"receipts\":2}@1800000010000 "
         "files={\"sink\":\"files\",\"time_ms\":1800000070000,\"receipts\":1}@1800000070000");
    cr_assert_not(has_dead_letter(&test));
    bench_close(&test);
    cr_assert(open_parts == 0 && destroyed == 1);
    test = (bench){0};
}

Test(two_phase, early_rounds_take_the_next_seconds_and_wait_for_the_others)
{
    start(LEAT_DRIVER_BATCH);
    const char *values[] = {"a", ".", "b", ".", "c"};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        put(&test, "in", "0", values[i], 1);
    put(&test, "in", "1", ".", 1);
    SAME(published_at(3), "");
    SAME(published_at(10), "1:a.:. 2<1:b. 10<2:c");
}

Test(two_phase, a_full_epoch_ends_the_round)
{
    start(0);
    put(&test, "in", "0", "#", 1);
    put(&test, "in", "0", "a", 1);
    SAME(published_at(10), "1:# 10<1:a");
}

Test(two_phase, publishing_by_hand_ends_all_rounds_at_one_time)
{
    start(0);
    put(&test, "in", "0", "a", 1);
    put(&test, "in", "1", "b", 1);
    OK(leat_driver_publish(test.driver));
    SAME(published(), "2:a:b");
    put(&test, "in", "0", ".", 1);
    put(&test, "in", "2", "c", 1);
    OK(leat_driver_publish(test.driver));
    OK(leat_driver_publish(test.driver));
    SAME(published(), "3<2:. 4<3:c 5");
}

Test(two_phase, a_failed_publish_is_repeated_even_by_a_successor)
{
    start(0);
    put(&test, "in", "0", "a", 1);
    refusals = 2;
    FAILS(leat_driver_publish(test.driver), LEAT_ERR_DENIED, "'files'", "not now");
    put(&test, "in", "0", "b", 1);
    FAILS(leat_driver_publish(test.driver), LEAT_ERR_DENIED, "not now");
    SAME(outputs(&test, "rounds"), "");
    OK(leat_driver_restart(test.driver, NULL));
    OK(leat_driver_publish(test.driver));
    SAME(published(), "2:a 3<2:b 4");

    refusals = 1;
    SAME(published_at(10), "");
    SAME(published_at(11), "10");
}

/* Its note has all the receipts so far. */
static leat_bytes tell(leat_context *context, const leat_publication *round, void *user)
{
    (void)user;
    leat_buf note = leat_arena_buf(leat_scratch(context));
    leat_buf_append(&note, round->note);
    for (size_t i = 0; i < round->receipt_count; i++) {
        if (leat_bytes_equal(round->receipts[i], LEAT_LITERAL("forget"))) return LEAT_NULL;
        leat_forward(context, &(leat_record){round->note, round->receipts[i], .timestamp_ms = 5});
        leat_buf_append(&note, round->receipts[i]);
    }
    return leat_buf_bytes(&note);
}

static void start_telling(const char *on_bad_record)
{
    leat_topology *topology = leat_topology_new("app");
    leat_stream *told = add_sink(topology, tell);
    leat_sink(told, "told", NULL);
    add_guard(told);
    leat_settings *settings = settings_of(LEAT_LIST(on_bad_record));
    test = bench_open(topology, LEAT_DRIVER(.wall_time_ms = START_MS, .settings = settings));
    leat_settings_free(settings);
}

static const char *told_of(const char *value)
{
    put(&test, "in", "0", value, 1);
    OK(leat_driver_publish(test.driver));
    return outputs(&test, "told");
}

Test(two_phase, the_note_commits_with_what_published_forwards)
{
    start_telling("on.bad.record=dead-letter");
    SAME(told_of("a"), "=a@5");
    refusals = 2;
    put(&test, "in", "0", "b", 1);
    FAILS(leat_driver_publish(test.driver), LEAT_ERR_DENIED, "not now");
    SAME(outputs(&test, "told"), "");
    refusals = 0;
    OK(leat_driver_restart(test.driver, NULL));
    SAME(told_of("c"), "a=b@5 ab=c@5");
    SAME(told_of("forget"), "");
    OK(leat_driver_restart(test.driver, NULL));
    SAME(told_of("d"), "=d@5");
}

Test(two_phase, what_published_forwards_is_set_aside_on_its_own)
{
    start_telling("on.bad.record=dead-letter");
    put(&test, "in", "1", "b!", 1);
    put(&test, "in", "2", "c", 1);
    SAME(told_of("a"), "=a@5 =c@5");
    SAME(text_of(dead_letter(&test).value), "b!");
    cr_assert_not(has_dead_letter(&test));
    SAME(told_of("d"), "ab!c=d@5");
}

Test(two_phase, with_no_dead_letters_a_rejection_undoes_all_of_published)
{
    start_telling("on.bad.record=park");
    put(&test, "in", "0", "a", 1);
    put(&test, "in", "1", "b!", 1);
    FAILS(leat_driver_publish(test.driver), LEAT_ERR_BAD_RECORD, "files.publish", "no shouting");
    SAME(outputs(&test, "told"), "");
}

Test(two_phase, a_restart_keeps_what_was_held_and_begins_another_attempt)
{
    start(0);
    put(&test, "in", "0", "a", 1);
    OK(leat_driver_restart(test.driver, NULL));
    put(&test, "in", "0", "b", 1);
    SAME(published_at(10), "1:a 10<1:b");
    size_t half = attempts.size / 2;
    cr_assert(half > 1 && half <= 49 && attempts.data[half - 1] == ' ');
    cr_assert_neq(memcmp(attempts.data, attempts.data + half, half), 0);
}

static leat_error *count_entry(const leat_entry *entry, void *count)
{
    (void)entry;
    ++*(size_t *)count;
    return NULL;
}

Test(two_phase, a_large_receipt_arrives_whole)
{
    start(0);
    leat_buf expected = leat_arena_buf(test_arena());
    leat_buf_printf(&expected, "2:");
    for (int i = 0; i < 3000; i++) {
        const char *value = leat_arena_printf(test_arena(), "%0999d", i).data;
        put(&test, "in", "1", value, 1);
        leat_buf_printf(&expected, "%s", value);
    }
    put(&test, "in", "2", "z", 1);
    leat_buf_printf(&expected, ":z");
    OK(leat_driver_publish(test.driver));
    cr_assert_eq(largest_receipt, 2997000);
    cr_assert_eq(strcmp(published(), expected.data), 0);
    size_t kept = 0;
    OK(leat_driver_scan(test.driver, "files.rounds", count_entry, &kept));
    cr_assert_eq(kept, 4); /* The head, and three promises. */
}

Test(two_phase, a_writer_cannot_set_a_record_aside)
{
    start(0);
    leat_record record = record_of("0", "!", 1);
    FAILS(leat_driver_send(test.driver, "in", &record), LEAT_ERR_CALLBACK, "files.write-0",
          "too loud", "a step before the sink");
}

Test(two_phase, a_failed_prepare_stops_the_task)
{
    start(0);
    put(&test, "in", "1", "?", 1);
    FAILS(leat_driver_publish(test.driver), LEAT_ERR_IO, "files.write-1", "1800000002000",
          "the disk is full");
    SAME(published(), "");
}

static void end_round(leat_context *context, const leat_record *record, void *user)
{
    (void)record, (void)user;
    leat_end_round(context);
}

Test(two_phase, only_a_writer_has_a_round_to_end)
{
    leat_topology *topology = leat_topology_new("app");
    leat_process(leat_source(topology, "in", NULL), NULL, LEAT_PROCESSOR(.process = end_round),
                 NULL);
    test = bench_open(topology, NULL);
    leat_record record = record_of("0", "a", 1);
    FAILS(leat_driver_send(test.driver, "in", &record), LEAT_ERR_ARGUMENT, "leat_end_round");
}

Test(two_phase, mistakes_in_building_are_named)
{
    leat_topology *topology = leat_topology_new("app");
    add_sink(topology, NULL);
    leat_process(leat_source(topology, "other", NULL), NULL,
                 LEAT_PROCESSOR(.process = pass_on, .stores = LEAT_LIST("notes")), NULL);
    FAILS(leat_topology_finish(topology, NULL), LEAT_ERR_TOPOLOGY, "'files'", "source 'other'");
    leat_topology_free(topology);

    topology = leat_topology_new("app");
    leat_two_phase_sink(leat_source(topology, "in", NULL), "files",
                        LEAT_TWO_PHASE(.write = write_record, .destroy = destroy), NULL);
    cr_assert_eq(destroyed, 2);
    FAILS(leat_topology_finish(topology, NULL), LEAT_ERR_TOPOLOGY, "lacks a callback");
    leat_topology_free(topology);
    cr_assert_eq(destroyed, 2);
}

Test(two_phase, early_rounds_never_run_far_ahead_of_the_clock)
{
    leat__round_facts facts = {.interval_ms = INTERVAL_MS, .last_ms = START_MS, .wants_end = true};
    for (facts.broker_ms = START_MS; facts.broker_ms < START_MS + 100000; facts.broker_ms += 100) {
        int64_t time_ms = leat__round_end(facts);
        facts.lasted_ms = time_ms ? 100 : facts.lasted_ms + 100;
        if (!time_ms) continue;
        cr_assert(time_ms == facts.last_ms + 1000 && time_ms <= facts.broker_ms + 1000);
        facts.last_ms = time_ms;
    }
    cr_assert_eq(facts.last_ms, START_MS + 100000);
}

Test(two_phase, rounds_go_on_when_the_brokers_clock_steps_back)
{
    leat__round_facts facts = {.interval_ms = INTERVAL_MS,
                               .last_ms = START_MS,
                               .broker_ms = START_MS - 86400000,
                               .lasted_ms = INTERVAL_MS};
    cr_assert_eq(leat__round_end(facts), 0);
    facts.lasted_ms *= 2;
    cr_assert_eq(leat__round_end(facts), START_MS + 1000);
}

Test(two_phase, a_report_is_checked)
{
    leat__report report = {2, START_MS, 0, 1, LEAT_LITERAL("abc")}, read;
    leat_bytes bytes = leat__report_write(&report, test_arena());
    OK(leat__report_read(bytes, 3, &read));
    cr_assert(read.writer == 2 && read.time_ms == START_MS && read.parts == 1);
    SAME(text_of(read.piece), "abc");
    FAILS(leat__report_read(bytes, 2, &read), LEAT_ERR_CORRUPT, "no writer's report");
    for (size_t size = 0; size < bytes.size - 3; size++)
        FAILS(leat__report_read((leat_bytes){bytes.data, size}, 3, &read), LEAT_ERR_CORRUPT, "no");
    FAILS(leat__report_read(LEAT_LITERAL("\0\0\0\0\0\0\0\2"), 3, &read), LEAT_ERR_VERSION,
          "format 2");
}
