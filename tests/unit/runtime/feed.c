/* A real task that merges two inputs, fed from a reader that only notes what it is told. */
#include "runtime/feed.h"

#include <criterion/criterion.h>
#include <leat/processor.h>

#define BATCHES_MOST 32

struct leat__reader {
    int64_t assigned_at[2]; /* By input; -1 while it is not. */
    bool held[2];
    bool refuses_second;
    leat__message messages[BATCHES_MOST][2];
    leat__batch batches[BATCHES_MOST];
    size_t polled, released;
};

static leat__reader reader;
static leat__platform platform;
static leat__source source;
static leat_topology *topology;
static leat_settings *settings;
static leat__layout *layout;
static leat__storage *storage;
static leat__state *state;
static leat__task *task;
static leat__feed *feed;
static leat_buf seen; /* The timestamps of the records that were processed. */

static size_t input_of(int32_t topic)
{
    return topic == layout->subtopologies[0].inputs[1];
}

static leat_error *assign(leat__reader *self, int32_t topic, const leat__place *place)
{
    if (self->refuses_second && input_of(topic)) return leat_error_new(LEAT_ERR_KAFKA, "no");
    self->assigned_at[input_of(topic)] = place->offset;
    return NULL;
}

static void unassign(leat__reader *self, int32_t topic, int32_t partition)
{
    (void)partition;
    cr_assert_geq(self->assigned_at[input_of(topic)], 0);
    self->assigned_at[input_of(topic)] = -1;
}

static void hold(leat__reader *self, int32_t topic, int32_t partition, bool held)
{
    (void)partition;
    self->held[input_of(topic)] = held;
}

static leat_error *poll_batch(leat__reader *self, leat__batch **out)
{
    *out = &self->batches[self->polled++];
    return NULL;
}

static void release(leat__reader *self, leat__batch *batch)
{
    memset(self->messages[batch - self->batches], 0, sizeof *self->messages);
    self->released++;
}

static void close_reader(leat__reader *self)
{
    cr_assert_eq(self->released, self->polled);
}

static void note(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    leat_buf_printf(&seen, "%d ", (int)record->timestamp_ms);
    leat_forward(context, record);
}

static void set_up(void)
{
    platform = (leat__platform){.reader_assign = assign,
                                .reader_unassign = unassign,
                                .reader_hold = hold,
                                .reader_poll = poll_batch,
                                .reader_release = release,
                                .reader_close = close_reader};
    reader.assigned_at[0] = reader.assigned_at[1] = -1;
    source = (leat__source){.platform = &platform, .reader = &reader};
    topology = leat_topology_new("feed");
    settings = leat_settings_new();
    leat_stream *both = leat_source(topology, "a", LEAT_SOURCE(.more_topics = LEAT_LIST("b")));
    leat_sink(leat_process(both, "note", LEAT_PROCESSOR(.process = note), NULL), "out", NULL);
    cr_assert_null(leat_topology_finish(topology, NULL));
    cr_assert_null(leat__layout_new(topology, settings, &layout));
    for (size_t i = 0; i < 2; i++)
        layout->topics[layout->subtopologies[0].inputs[i]].partitions = 1;
    cr_assert_null(leat__layout_resolve(layout));
    cr_assert_null(leat__storage_open(&(leat__storage_options){0}, &storage));
    cr_assert_null(leat__state_open(storage, "a-0", (leat__topic_id){{1}}, &state));
}

static void tear_down(void)
{
    leat__feed_close(feed);
    leat__source_close(&source);
    if (task) leat__task_close(task);
    leat__state_close(state);
    leat__storage_close(storage);
    leat__layout_free(layout);
    leat_topology_free(topology);
    leat_settings_free(settings);
    leat_buf_free(&seen);
}

TestSuite(feed, .init = set_up, .fini = tear_down);

static void open_at(int64_t first, int64_t second)
{
    leat__offset start[] = {{first, 0}, {second, 0}};
    cr_assert_null(leat__feed_open(&source, layout, layout->subtopologies, 0, start, &feed));
    leat__task_options options = {
        .layout = layout, .settings = settings, .state = state, .start = start, .grant = 1};
    cr_assert_null(leat__task_open(&options, &task));
}

/* A batch of two records, at `time` and `time` + 2, whose offsets are their times. */
static void arrive(size_t input, int64_t time)
{
    leat__message *messages = reader.messages[reader.polled];
    for (int64_t i = 0; i < 2; i++)
        messages[i] = (leat__message){{.value = LEAT_LITERAL("v"), .timestamp_ms = time + 2 * i},
                                      time + 2 * i};
    leat__loan *loan = NULL;
    const leat__batch *batch = NULL;
    cr_assert_null(leat__source_poll(&source, &loan, &batch));
    leat__fetch fetch = {.kind = LEAT__FETCH_MESSAGES, .messages = messages, .message_count = 2};
    cr_assert_null(leat__feed_add(feed, input, &fetch, loan));
    leat__source_return(&source, loan);
}

static void ends(size_t input, int64_t offset)
{
    leat__fetch fetch = {.kind = LEAT__FETCH_END, .offset = offset};
    cr_assert_null(leat__feed_add(feed, input, &fetch, NULL));
}

static void run_sees(size_t limit_bytes, const char *times)
{
    leat_buf_clear(&seen);
    cr_assert_null(leat__feed_run(feed, task, 1000, limit_bytes));
    cr_assert_str_eq(seen.size ? seen.data : "", times);
}

Test(feed, the_merge_waits_for_an_input_until_it_brings_records_or_ends)
{
    open_at(5, 7);
    cr_assert(reader.assigned_at[0] == 5 && reader.assigned_at[1] == 7);
    arrive(0, 10);
    run_sees(SIZE_MAX, "");
    arrive(1, 11);
    run_sees(SIZE_MAX, "10 11 12 ");
    cr_assert_eq(reader.released, 1);
    ends(0, 20);
    run_sees(SIZE_MAX, "13 ");
    cr_assert_eq(reader.released, 2);
    cr_assert_eq(leat__task_offset(task, 0).offset, 20);
    cr_assert_eq(leat__task_offset(task, 1).offset, 14);
}

Test(feed, an_end_is_not_reached_before_the_records_ahead_of_it)
{
    open_at(0, -1);
    cr_assert_eq(reader.assigned_at[1], -1);
    arrive(0, 10);
    ends(0, 20);
    run_sees(1, "10 ");
    cr_assert_lt(leat__task_offset(task, 0).offset, 13);
    cr_assert_eq(reader.released, 0);
    run_sees(SIZE_MAX, "12 ");
    cr_assert_eq(leat__task_offset(task, 0).offset, 20);
}

Test(feed, an_input_that_piles_up_is_held_until_it_has_nearly_drained)
{
    open_at(0, 0);
    for (int64_t time = 10; time <= 90; time += 10) {
        cr_assert_not(reader.held[0]);
        arrive(0, time);
        run_sees(SIZE_MAX, "");
    }
    cr_assert(reader.held[0]);
    arrive(1, 33);
    run_sees(SIZE_MAX, "10 12 20 22 30 32 33 35 ");
    cr_assert(reader.held[0]);
    arrive(1, 73);
    run_sees(SIZE_MAX, "40 42 50 52 60 62 70 72 73 75 ");
    cr_assert_not(reader.held[0] || reader.held[1]);
    cr_assert_eq(reader.polled - reader.released, 2);
}

Test(feed, a_failed_open_leaves_nothing_assigned)
{
    reader.refuses_second = true;
    leat_error *error = leat__feed_open(&source, layout, layout->subtopologies, 0,
                                        (leat__offset[]){{0, 0}, {0, 0}}, &feed);
    cr_assert_eq(leat_error_get_code(error), LEAT_ERR_KAFKA);
    leat_error_free(error);
    cr_assert(!feed && reader.assigned_at[0] == -1);
}

Test(feed, closing_lets_go_of_every_input)
{
    open_at(0, 0);
    arrive(0, 10);
    cr_assert(reader.assigned_at[0] == 0 && reader.assigned_at[1] == 0);
    leat__feed_close(feed);
    feed = NULL;
    cr_assert(reader.assigned_at[0] == -1 && reader.assigned_at[1] == -1);
}
