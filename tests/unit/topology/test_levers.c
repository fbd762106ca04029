/* Pausing, skipping, the limit on dead letters, and records that are replayed. */
#include "support.h"

#include "topology/levers.h"
#include "topology/watermarks.h"
#include <leat/two_phase.h>

#define INBOX(messages) ((leat__inbox){.next = (messages), .end = (messages) + COUNT_OF(messages)})
#define LETTERS "app-dead-letters"

static leat_topology *topology;
static rig test;

static void begin(void)
{
    topology = leat_topology_new("app");
}

static void end(void)
{
    rig_close(&test);
}

TestSuite(levers, .init = begin, .fini = end);

static void start(leat_stream *stream, const char *const *settings)
{
    leat_sink(add_guard(stream), "out", NULL);
    rig_prepare(&test, topology, 1, settings);
    rig_start(&test);
}

static void process(leat__inbox *inbox, int64_t wall_ms)
{
    OK(leat__task_process(test.task, inbox, wall_ms, SIZE_MAX));
}

static const leat_record *first_output(const leat__epoch *epoch, const char *topic)
{
    for (size_t i = 0; i < epoch->output_count; i++)
        if (strcmp(test.layout->topics[epoch->outputs[i].topic].name, topic) == 0)
            return &epoch->outputs[i].record;
    return NULL;
}

Test(levers, a_paused_task_takes_only_what_it_is_told_to_skip)
{
    start(leat_source(topology, "in", NULL), NULL);
    leat__message messages[] = {
        {record_of("a", "", 1), 0}, {record_of("b", "", 2), 1}, {record_of("c", "", 3), 5}};
    leat__inbox inbox = INBOX(messages);
    leat__task_set_paused(test.task, true);
    process(&inbox, NOW_MS);
    cr_assert(!leat__task_dirty(test.task) && leat__task_head(test.task).known);

    leat__task_set_skip(test.task, (leat__skip){.to = {3, 0}});
    process(&inbox, NOW_MS);
    SAME(rig_commit(&test, LETTERS), "a=@2000000000000 b=@2000000000000");
    cr_assert_eq(leat__task_offset(test.task, 0).offset, 5);
    cr_assert_eq(leat__task_head(test.task).at.offset, 5);

    leat__task_set_paused(test.task, false);
    process(&inbox, NOW_MS);
    SAME(rig_commit(&test, "out"), "c=@3");
}

Test(levers, the_letter_over_the_limit_is_the_last)
{
    start(leat_source(topology, "in", NULL), NULL);
    leat__task_limit_letters(test.task, 2);
    leat__message messages[7];
    for (size_t i = 0; i < COUNT_OF(messages); i++)
        messages[i] = (leat__message){record_of("k", "!", 1), (int64_t)i};
    process(&(leat__inbox){.next = messages, .end = messages + 2}, NOW_MS);
    process(&(leat__inbox){.next = messages + 2, .end = messages + 4}, NOW_MS + 60000);
    cr_assert_not(leat__task_take_trip(test.task));

    process(&INBOX(messages), NOW_MS + 119999);
    cr_assert(leat__task_take_trip(test.task) && test.trace.yield);
    cr_assert_eq(leat__task_offset(test.task, 0).offset, 5);

    test.trace.yield = false;
    leat__task_set_paused(test.task, false);
    process(&INBOX(messages), NOW_MS + 119999);
    cr_assert(!leat__task_take_trip(test.task) && leat__task_offset(test.task, 0).offset == 7);
}

static int64_t an_hour_later(leat_context *context, const leat_record *record, void *user)
{
    (void)context, (void)user;
    return record->timestamp_ms + 3600000;
}

Test(levers, a_replay_is_for_the_state_that_lacks_it)
{
    start(leat_source(topology, "in", LEAT_SOURCE(.timestamp = an_hour_later)), NULL);
    OK(rig_put(&test, record_of("k", "!", 5)));
    const leat_record *letter = first_output(rig_seal(&test), LETTERS);
    SAME(header_of(letter, LEAT_HEADER_TIMESTAMP), "5");
    leat_header header = {LEAT_LITERAL(LEAT_HEADER_REPLAY),
                          leat_text(header_of(letter, LEAT_HEADER_CHANGELOG))};
    leat__task_commit(test.task, 1);

    leat_record replayed = {LEAT_LITERAL("k"), LEAT_LITERAL("mended"), 5, &header, 1};
    OK(rig_put(&test, replayed));
    const leat_record *output = first_output(rig_seal(&test), "out");
    cr_assert(output && output->header_count == 0 && output->timestamp_ms == 3600005);
    leat__task_commit(test.task, 2);

    rig_topic(&test, "app-leat-changelog-in")->id.bytes[0] ^= 1;
    rig_start(&test);
    OK(rig_put(&test, replayed));
    SAME(rig_commit(&test, "out"), "");
    cr_assert_eq(leat__task_offset(test.task, 0).offset, 3);
}

static leat_error *prepare(const leat_round *round, leat_buf *receipt, void *user)
{
    (void)round, (void)receipt, (void)user;
    return NULL;
}

static leat_error *publish(const leat_publication *round, void *user)
{
    (void)round, (void)user;
    return NULL;
}

/* What the task tells the sink's writer, a minute after it last could. */
static const char *next_mark(void)
{
    static int64_t wall_ms = NOW_MS;
    const leat__epoch *epoch = NULL;
    wall_ms += 60000;
    OK(leat__task_ring(test.task, &(leat__turn){.wall_ms = wall_ms}));
    OK(leat__task_seal(test.task, wall_ms, &epoch));
    const char *said = "nothing";
    for (size_t i = 0; i < epoch->output_count; i++) {
        leat_bytes value = epoch->outputs[i].record.value;
        if (test.layout->topics[epoch->outputs[i].topic].kind == LEAT__TOPIC_REPARTITION)
            said = ((const char *)value.data)[value.size - 1] ? "idle" : "wait";
    }
    leat__task_commit(test.task, (int64_t)epoch->sequence);
    return said;
}

static void go_idle(void)
{
    leat_two_phase_sink(leat_source(topology, "in", NULL), "sink",
                        LEAT_TWO_PHASE(.writers = 1, .interval_ms = 1000, .write = pass_on,
                                       .prepare = prepare, .publish = publish),
                        NULL);
    rig_prepare(&test, topology, 1, LEAT_LIST("idle.timeout.ms=1000"));
    while (strcmp(test.layout->subtopologies[test.options.subtopology].name, "in") != 0)
        test.options.subtopology++;
    rig_start(&test);
    leat__task_set_drained(test.task, true, NOW_MS);
    SAME(next_mark(), "idle");
}

Test(levers, an_idle_task_that_parks_holds_the_watermark)
{
    go_idle();
    cr_assert_not(leat__task_dirty(test.task));
    leat__watermarks_park(test.task);
    cr_assert(leat__task_dirty(test.task));
    SAME(next_mark(), "wait");
    leat__watermarks_park(test.task);
    cr_assert_not(leat__task_dirty(test.task));
}

Test(levers, a_paused_task_holds_the_watermark_until_it_has_caught_up)
{
    go_idle();
    leat__task_set_paused(test.task, true);
    SAME(next_mark(), "wait");
    leat__task_set_drained(test.task, false, NOW_MS);
    SAME(next_mark(), "nothing");
    leat__task_set_paused(test.task, false);
    SAME(next_mark(), "nothing");
    leat__task_set_drained(test.task, true, NOW_MS);
    SAME(next_mark(), "idle");
}
