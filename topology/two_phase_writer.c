/* The writer of a two-phase sink.
 *
 *      OPENING ─seal─► STARTING ─► WRITING ─► (ENDING) ─► PREPARING ─► REPORTED
 *                                     ▲                                   │
 *                                     └───────────────seal────────────────┘
 *
 * Input is taken only while WRITING. The first epoch is empty, and its commit shows the broker's
 * clock. A writer that has missed a round then reports it at once, with no records. One that has
 * asked for the end is ENDING for as long as the next second would be too far ahead.
 *
 * The job is the writer itself, launched once a round, so whoever lets go of it last closes it. */
#include "topology/two_phase.h"

#include "base/error.h"
#include "topology/task_private.h"
#include "topology/times.h"
#include "topology/two_phase_rules.h"
#include "topology/watermarks.h"
#include <inttypes.h>
#include <stdlib.h>

#define PIECE_BYTES ((size_t)256 << 10)
#define PROMISE_KEY LEAT_LITERAL("promise")

typedef enum phase {
    OPENING,
    STARTING,
    WRITING,
    ENDING,
    PREPARING,
    REPORTED
} phase;

typedef struct leat__sink_writer {
    leat__job job;
    const leat__sink *sink;
    void *user;
    /* The job's while it runs. */
    leat_round round;
    char attempt[LEAT__ATTEMPT_BYTES];
    leat_buf receipt;

    leat__step *step;
    phase phase;
    bool holds;
    int64_t last_ms;
    int64_t ordered_ms; /* What the round has been told to end under; or 0. */
    int64_t began_ms;   /* On the steady clock. */
} sink_writer;

static leat_error *prepare(leat__job *job)
{
    sink_writer *writer = (sink_writer *)job;
    leat_error *error = writer->sink->calls.prepare(&writer->round, &writer->receipt, writer->user);
    if (!error && writer->receipt.failed) error = leat_error_no_memory();
    if (!error && writer->receipt.size > LEAT_MAX_RECEIPT_BYTES)
        error = leat_error_fix(leat_error_new(LEAT_ERR_CALLBACK,
                                              "its receipt has %zu bytes, and the limit is %d",
                                              writer->receipt.size, LEAT_MAX_RECEIPT_BYTES),
                               "call leat_end_round() before it grows so large");
    return leat_error_wrap(error, "preparing the round %" PRId64, writer->round.time_ms);
}

static void destroy(leat__job *job)
{
    sink_writer *writer = (sink_writer *)job;
    if (writer->sink->calls.close) writer->sink->calls.close(writer->user);
    leat_buf_free(&writer->receipt);
    free(writer);
}

int64_t leat__writer_promise(leat_store *store)
{
    leat_bytes promise = leat_store_get(store, PROMISE_KEY);
    return promise.size >= LEAT__TIME_BYTES ? leat__time_at(promise, 0) : 0;
}

void leat__writer_set_promise(leat_store *store, int64_t round_ms)
{
    char promise[LEAT__TIME_BYTES];
    leat__time_put(promise, round_ms);
    leat_store_put(store, PROMISE_KEY, (leat_bytes){promise, sizeof promise});
}

void *leat__writer_open(leat_context *context, void *user)
{
    const leat__sink *sink = user;
    leat__task *task = leat__task_of(context);
    sink_writer *writer = malloc(sizeof *writer);
    if (!writer) {
        leat_fail(context, leat_error_no_memory());
        return NULL;
    }
    *writer = (sink_writer){.job = {.run = prepare, .destroy = destroy},
                            .sink = sink,
                            .user = sink->user,
                            .round = {.writer = task->partition, .attempt = writer->attempt},
                            .step = context->step};
    leat__task_attempt(task, writer->attempt);
    writer->last_ms = leat__writer_promise(context->step->stores[0]);
    if (!leat_failed(context) && sink->calls.open)
        writer->user = sink->calls.open(context, sink->user);
    if (leat_failed(context)) {
        free(writer);
        return NULL;
    }
    task->writer = writer;
    task->dirty = task->between_rounds = true;
    return writer;
}

void leat__writer_close(void *user)
{
    sink_writer *writer = user;
    writer->job.abandoned = true;
    if (writer->job.running && writer->sink->calls.interrupt)
        writer->sink->calls.interrupt(writer->user);
    leat__job_drop(&writer->job);
}

/* A record cannot be taken back from the user's writer, so it is neither stalled nor set aside. */
void leat__writer_write(leat_context *context, const leat_record *record, void *user)
{
    sink_writer *writer = user;
    leat__access *access = &leat__task_of(context)->access;
    writer->holds = true;
    access->may_stall = false;
    writer->sink->calls.write(context, record, writer->user);
    if (LEAT__UNLIKELY(access->error) && leat__is_rejection(access->error))
        access->error = leat_error_fix(leat__error_recode(access->error, LEAT_ERR_CALLBACK),
                                       "reject such records in a step before the sink");
}

static void enter(leat__task *task, phase next)
{
    task->writer->phase = next;
    task->between_rounds = next != WRITING;
}

void leat_end_round(leat_context *context)
{
    leat__task *task = leat__task_of(context);
    if (context->step->process != leat__writer_write) {
        leat_fail(context, leat_error_new(LEAT_ERR_ARGUMENT,
                                          "leat_end_round() is for a two-phase sink's `write`"));
    } else if (task->writer && task->writer->phase == WRITING) {
        enter(task, ENDING);
        task->limit_bytes = 0;
    }
}

static void send_report(leat_context *context, const sink_writer *writer)
{
    const leat__step *topic = writer->step->ports[LEAT__REPORT_OUTPUT].steps[0];
    size_t most = topic->max_bytes / 2 < PIECE_BYTES ? topic->max_bytes / 2 + 1 : PIECE_BYTES;
    leat_bytes rest = leat_buf_bytes(&writer->receipt);
    leat__report report = {.writer = writer->round.writer,
                           .time_ms = writer->round.time_ms,
                           .parts = rest.size ? (int64_t)((rest.size + most - 1) / most) : 1};
    for (; report.part < report.parts && !leat_failed(context); report.part++) {
        report.piece = (leat_bytes){rest.data, rest.size < most ? rest.size : most};
        rest = (leat_bytes){(const char *)rest.data + report.piece.size,
                            rest.size - report.piece.size};
        /* With a time of 0 it is not too far ahead for the publisher, whatever its clock says. */
        leat_record record = {.value = leat__report_write(&report, leat_scratch(context))};
        leat_forward_to(context, LEAT__REPORT_OUTPUT, &record);
    }
}

static void conclude(leat_context *context, void *user)
{
    sink_writer *writer = user;
    if (leat_fail(context, leat__job_take_error(&writer->job))) return;
    if (writer->sink->calls.prepared) writer->sink->calls.prepared(context, writer->user);
    leat__writer_set_promise(writer->step->stores[0], writer->round.time_ms);
    send_report(context, writer);
}

static int64_t end_time(const leat__task *task, const leat__sink_turn *turn)
{
    const sink_writer *writer = task->writer;
    if (turn->leaving && !writer->holds) return 0;
    if (writer->ordered_ms) return writer->ordered_ms;
    bool pressed = writer->holds && (turn->pressed || turn->leaving);
    int64_t interval_ms =
        turn->flushing && task->drained ? LEAT__SECOND_MS : writer->sink->calls.interval_ms;
    return leat__round_end((leat__round_facts){.interval_ms = interval_ms,
                                               .broker_ms = turn->broker_ms,
                                               .last_ms = writer->last_ms,
                                               .lasted_ms = turn->now_ms - writer->began_ms,
                                               .wants_end = pressed || writer->phase == ENDING,
                                               .unpaced = turn->unpaced || turn->leaving});
}

static void end_if_due(leat__task *task, const leat__sink_turn *turn)
{
    sink_writer *writer = task->writer;
    if (writer->phase == STARTING) {
        writer->began_ms = turn->now_ms;
        enter(task, WRITING);
    }
    if (!(writer->round.time_ms = end_time(task, turn))) return;
    writer->began_ms = turn->now_ms;
    writer->ordered_ms = 0;
    writer->round.watermark_ms = leat__watermark_of_round(task, writer->step);
    enter(task, PREPARING);
    leat__job_launch(&writer->job, task->launchers.prepares);
}

leat_error *leat__writer_turn(leat__task *task, leat__sink_turn *turn)
{
    sink_writer *writer = task->writer;
    if (writer->phase >= STARTING && writer->phase <= ENDING && turn->broker_ms >= 0)
        end_if_due(task, turn);
    if (writer->phase == PREPARING && !writer->job.running) {
        leat_error *error = leat__unit_call(task, writer->step, conclude);
        if (error) return error;
        leat_buf_free(&writer->receipt);
        writer->last_ms = writer->round.time_ms;
        writer->holds = false;
        task->dirty = true;
        enter(task, REPORTED);
    }
    turn->wants_commit |= writer->phase == OPENING || writer->phase == REPORTED;
    return NULL;
}

void leat__writer_sealed(leat__task *task)
{
    if (task->writer->phase == OPENING) enter(task, STARTING);
    if (task->writer->phase == REPORTED) enter(task, WRITING);
}

bool leat__task_holds(const leat__task *task)
{
    return task->writer && task->writer->holds;
}

bool leat__task_between_rounds(const leat__task *task)
{
    return task->between_rounds;
}

int64_t leat__task_last_round_ms(const leat__task *task)
{
    return task->writer->last_ms;
}

void leat__task_end_round_at(leat__task *task, int64_t time_ms)
{
    task->writer->ordered_ms = time_ms;
}
