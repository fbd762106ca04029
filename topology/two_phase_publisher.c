/* The publisher of a two-phase sink. It keeps reports, decides on one round, and publishes that
 * once the decision has committed. The next decision commits with the end of the last, so a
 * successor repeats at most one round. Numbers in its store are Java's longs:
 *
 *      'h'                     ─►  published | previous | decided | identity
 *      'n'                     ─►  the note
 *      'p' writer              ─►  its promise
 *      'r' round writer part   ─►  a piece of a receipt
 *
 * The job is the publisher itself, so whoever lets go of it last closes it. */
#include "topology/two_phase.h"

#include "topology/task_private.h"
#include "topology/times.h"
#include "topology/two_phase_rules.h"
#include <inttypes.h>
#include <leat/json.h>
#include <stdlib.h>

#define HEAD_KEY LEAT_LITERAL("h")
#define NOTE_KEY LEAT_LITERAL("n")
#define PROMISES LEAT_LITERAL("p")
#define RECEIPTS LEAT_LITERAL("r")

enum {
    HEAD_NUMBERS = 3,
    ADDED_PIECE_BYTES = 256 << 10,
    FIRST_PAUSE_MS = 250,
    LONGEST_PAUSE_MS = 16000
};

typedef struct publisher {
    leat__job job;
    leat__publishing shown;
    void *user;
    /* The job's while it runs. `time_ms` is the round that has been decided on, or 0. */
    leat_publication publication;
    char identity[LEAT__ATTEMPT_BYTES], attempt[LEAT__ATTEMPT_BYTES];
    leat_arena receipts;

    leat__step *step;
    leat_store *store;
    uint64_t decided_in; /* The epoch. */
    bool news;           /* There may be a round to decide on. */
    bool has_receipts;   /* As of the last look for one. */
    bool hurried;
    bool launched;
    int64_t retry_ms, pause_ms;
    int64_t writers;
    int64_t promises_ms[];
} publisher;

static publisher *publisher_of(leat__publishing *shown)
{
    return (publisher *)(void *)((char *)shown - offsetof(publisher, shown));
}

static int64_t number_in(leat_bytes key, size_t index)
{
    return leat__time_at(key, 1 + index * LEAT__TIME_BYTES);
}

static leat_error *publish(leat__job *job)
{
    const publisher *self = (const publisher *)job;
    return self->shown.sink->calls.publish(&self->publication, self->user);
}

static void destroy(leat__job *job)
{
    publisher *self = (publisher *)job;
    if (self->shown.sink->calls.close_publisher)
        self->shown.sink->calls.close_publisher(self->user);
    leat_error_free(self->shown.failure);
    leat__arena_release(&self->receipts);
    free(self);
}

static void load(publisher *self)
{
    const size_t numbers_size = HEAD_NUMBERS * LEAT__TIME_BYTES;
    leat_bytes head = leat_store_get(self->store, HEAD_KEY);
    if (head.size > numbers_size && head.size < numbers_size + sizeof self->identity) {
        self->shown.published_ms = leat__time_at(head, 0);
        self->publication.previous_ms = leat__time_at(head, LEAT__TIME_BYTES);
        self->publication.time_ms = leat__time_at(head, 2 * LEAT__TIME_BYTES);
        memcpy(self->identity, (const char *)head.data + numbers_size, head.size - numbers_size);
    }
    leat_iterator *promises = leat_store_prefix(self->store, PROMISES);
    for (leat_entry entry; leat_iterator_next(promises, &entry);)
        if (number_in(entry.key, 0) < self->writers)
            self->promises_ms[number_in(entry.key, 0)] = leat__time_at(entry.value, 0);
}

static void save(leat_context *context, const publisher *self)
{
    int64_t numbers[HEAD_NUMBERS] = {self->shown.published_ms, self->publication.previous_ms,
                                     self->publication.time_ms};
    leat_buf head = leat_arena_buf(leat_scratch(context));
    leat_buf_append(
        &head, leat__timed_key(leat_scratch(context), LEAT_LITERAL(""), numbers, HEAD_NUMBERS));
    leat_buf_append(&head, leat_text(self->identity));
    leat_store_put(self->store, HEAD_KEY, leat_buf_bytes(&head));
    leat__task_of(context)->dirty = true;
}

void *leat__publisher_open(leat_context *context, void *user)
{
    const leat__sink *sink = user;
    leat__task *task = leat__task_of(context);
    int64_t writers = task->layout->subtopologies[sink->writer->subtopology].partitions;
    publisher *self = calloc(1, sizeof *self + (size_t)writers * sizeof *self->promises_ms);
    if (!self) {
        leat_fail(context, leat_error_no_memory());
        return NULL;
    }
    *self = (publisher){.job = {.run = publish, .destroy = destroy},
                        .shown = {.sink = sink, .lagging_writer = -1, .next = task->publishers},
                        .user = sink->user,
                        .publication = {.identity = self->identity, .attempt = self->attempt},
                        .step = context->step,
                        .store = context->step->stores[0],
                        .news = true,
                        .writers = writers};
    load(self);
    leat__task_attempt(task, self->attempt);
    if (!*self->identity) memcpy(self->identity, self->attempt, sizeof self->identity);
    if (!leat_failed(context) && sink->calls.open_publisher)
        leat_fail(context, sink->calls.open_publisher(sink->user, &self->user));
    if (leat_failed(context)) {
        free(self);
        return NULL;
    }
    task->publishers = &self->shown;
    return self;
}

void leat__publisher_close(void *user)
{
    publisher *self = user;
    self->job.abandoned = true;
    if (self->job.running && self->shown.sink->calls.interrupt_publisher)
        self->shown.sink->calls.interrupt_publisher(self->user);
    leat__job_drop(&self->job);
}

static leat_error *broken_promise(const leat__report *report, int64_t promise_ms)
{
    return leat_error_fix(leat_error_new(LEAT_ERR_DATA_LOSS,
                                         "writer %" PRId64 " reports the round %" PRId64
                                         " after the round %" PRId64 ", so it has lost its state",
                                         report->writer, report->time_ms, promise_ms),
                          LEAT__LOST_STATE_FIX);
}

static void store_report(leat_store *store, const leat__report *report, leat_arena *scratch)
{
    int64_t place[] = {report->time_ms, report->writer, report->part};
    if (report->piece.size)
        leat_store_put(store, leat__timed_key(scratch, RECEIPTS, place, 3), report->piece);
    if (report->part + 1 == report->parts)
        leat_store_put(store, leat__timed_key(scratch, PROMISES, &report->writer, 1),
                       leat__timed_key(scratch, LEAT_LITERAL(""), &report->time_ms, 1));
}

void leat__publisher_add_report(leat_store *store, const leat_round *round, leat_bytes receipt,
                                leat_arena *scratch)
{
    leat__report report = {round->writer, round->time_ms,
                           .parts = (int64_t)(receipt.size / ADDED_PIECE_BYTES) + 1};
    for (size_t at = 0; report.part < report.parts; report.part++, at += report.piece.size) {
        size_t left = receipt.size - at;
        if (receipt.data)
            report.piece = (leat_bytes){(const char *)receipt.data + at,
                                        left < ADDED_PIECE_BYTES ? left : ADDED_PIECE_BYTES};
        store_report(store, &report, scratch);
    }
}

void leat__publisher_read(leat_context *context, const leat_record *record, void *user)
{
    publisher *self = user;
    leat_arena *scratch = leat_scratch(context);
    leat__report report;
    if (leat_fail(context, leat__report_read(record->value, self->writers, &report))) return;
    int64_t *promise_ms = &self->promises_ms[report.writer];
    if (report.time_ms <= *promise_ms) {
        if (report.piece.size) leat_fail(context, broken_promise(&report, *promise_ms));
        return;
    }
    store_report(self->store, &report, scratch);
    if (report.part + 1 < report.parts || leat_failed(context)) return;
    *promise_ms = report.time_ms;
    self->news = true;
}

static void decide(leat_context *context, void *user)
{
    publisher *self = user;
    int64_t lowest = 0, after_ms = self->shown.published_ms + 1;
    for (int64_t writer = 1; writer < self->writers; writer++)
        if (self->promises_ms[writer] < self->promises_ms[lowest]) lowest = writer;
    leat_iterator *receipts = leat_store_range(
        self->store, leat__timed_key(leat_scratch(context), RECEIPTS, &after_ms, 1), LEAT_NULL);
    leat_entry first;
    leat__publisher_facts facts = {
        .interval_ms = self->hurried ? LEAT__SECOND_MS : self->shown.sink->calls.interval_ms,
        .published_ms = self->shown.published_ms,
        .promised_ms = self->promises_ms[lowest],
        .waiting_ms = leat_iterator_next(receipts, &first) ? number_in(first.key, 0) : 0};
    self->news = false;
    self->has_receipts = facts.waiting_ms != 0;
    self->publication.time_ms = leat__round_to_publish(facts);
    self->shown.lagging_writer = self->publication.time_ms ? -1 : lowest;
    if (!self->publication.time_ms) return;
    self->decided_in = leat__task_of(context)->sequence + 1;
    save(context, self);
}

static leat_iterator *decided_pieces(leat_context *context, const publisher *self)
{
    return leat_store_prefix(self->store, leat__timed_key(leat_scratch(context), RECEIPTS,
                                                          &self->publication.time_ms, 1));
}

static void gather(leat_context *context, void *user)
{
    publisher *self = user;
    leat__arena_release(&self->receipts);
    leat_bytes *receipts =
        leat__arena_array(&self->receipts, (size_t)self->writers, sizeof *receipts);
    leat_iterator *pieces = decided_pieces(context, self);
    leat_buf receipt = {0};
    size_t count = 0;
    for (leat_entry entry; receipts && leat_iterator_next(pieces, &entry);) {
        if (!count || number_in(entry.key, 2) == 0) {
            receipt = leat_arena_buf(&self->receipts);
            count++;
        }
        leat_buf_append(&receipt, entry.value);
        receipts[count - 1] = leat_buf_bytes(&receipt);
    }
    leat_buf note = leat_arena_buf(&self->receipts);
    leat_buf_append(&note, leat_store_get(self->store, NOTE_KEY));
    self->publication.note = leat_buf_bytes(&note);
    if (self->receipts.failed) leat_fail(context, leat_error_no_memory());
    self->publication.receipts = receipts;
    self->publication.receipt_count = count;
}

static void announce(leat_context *context, const publisher *self)
{
    const leat_publication *round = &self->publication;
    leat_buf value = leat_arena_buf(leat_scratch(context));
    leat_json_begin_object(&value, NULL);
    leat_json_put_string(&value, "sink", leat_text(self->shown.sink->name));
    leat_json_put_int64(&value, "time_ms", round->time_ms);
    leat_json_put_int64(&value, "receipts", (int64_t)round->receipt_count);
    leat_json_end_object(&value);
    leat_record record = {.key = leat_text(self->shown.sink->name),
                          .value = leat_buf_bytes(&value),
                          .timestamp_ms = round->time_ms};
    leat__forward_apart(leat__task_of(context), self->step->ports, &record);
}

static void tell(leat_context *context, const publisher *self)
{
    leat__task *task = leat__task_of(context);
    const leat_two_phase *calls = &self->shown.sink->calls;
    const leat_publication *round = &self->publication;
    if (!calls->published && !round->receipt_count) return;
    /* This node's clock may be far behind the broker's. */
    task->forward_limit_ms = leat__later(task->forward_limit_ms, round->time_ms);
    task->access.stream_time_ms = leat__later(task->access.stream_time_ms, round->time_ms);
    if (!calls->published) {
        announce(context, self);
        return;
    }
    task->phase = LEAT__PHASE_ALARM; /* Each record that it forwards stands or falls alone. */
    leat_bytes note = calls->published(context, round, self->user);
    task->phase = LEAT__PHASE_UNIT;
    if (leat_bytes_compare(note, round->note) != 0) leat_store_put(self->store, NOTE_KEY, note);
}

static void conclude(leat_context *context, void *user)
{
    publisher *self = user;
    leat_iterator *pieces = decided_pieces(context, self);
    for (leat_entry entry; leat_iterator_next(pieces, &entry);)
        leat_store_delete(self->store, entry.key);
    tell(context, self);
    if (self->publication.receipt_count) self->publication.previous_ms = self->publication.time_ms;
    self->shown.published_ms = self->publication.time_ms;
    self->publication.time_ms = 0;
    self->news = true;
    leat__arena_release(&self->receipts);
    save(context, self);
}

static void note_result(const leat__task *task, publisher *self, int64_t now_ms)
{
    const char *name = self->shown.sink->name;
    leat_error *error = leat__job_take_error(&self->job), *earlier = self->shown.failure;
    if (error && strcmp(leat_error_message(error), leat_error_message(earlier)) != 0)
        leat__log_printf(&task->log, LEAT_LOG_WARNING, "the sink '%s' cannot publish: %s", name,
                         leat_error_message(error));
    if (earlier && !error)
        leat__log_printf(&task->log, LEAT_LOG_INFO, "the sink '%s' publishes again", name);
    self->pause_ms = earlier ? 2 * self->pause_ms : FIRST_PAUSE_MS;
    if (self->pause_ms > LONGEST_PAUSE_MS) self->pause_ms = LONGEST_PAUSE_MS;
    self->retry_ms = now_ms + self->pause_ms;
    self->shown.failure = error;
    self->launched = false;
    leat_error_free(earlier);
}

static leat_error *take_turn(leat__task *task, publisher *self, leat__sink_turn *turn)
{
    leat_error *error = NULL;
    bool committed = task->sequence - (task->sealed != NULL) >= self->decided_in;
    bool pausing = self->shown.failure && turn->now_ms < self->retry_ms;
    if (self->publication.time_ms && committed && !self->launched && !pausing && !turn->leaving) {
        if ((error = leat__unit_call(task, self->step, gather))) return error;
        self->launched = true;
        leat__job_launch(&self->job, task->launchers.publishes);
    }
    if (self->launched && !self->job.running) {
        note_result(task, self, turn->now_ms);
        if (!self->shown.failure) error = leat__unit_call(task, self->step, conclude);
    }
    if (!error && !self->publication.time_ms && self->news && !turn->leaving)
        error = leat__unit_call(task, self->step, decide);
    turn->wants_commit |= task->sequence < self->decided_in;
    return error;
}

leat_error *leat__publishers_turn(leat__task *task, leat__sink_turn *turn)
{
    leat_error *error = NULL;
    for (leat__publishing *each = task->publishers; each && !error; each = each->next)
        error = take_turn(task, publisher_of(each), turn);
    return error;
}

bool leat__publishers_flush(leat__task *task, int64_t round_ms)
{
    bool flushed = true;
    for (leat__publishing *each = task->publishers; each; each = each->next) {
        publisher *self = publisher_of(each);
        self->news |= !self->hurried;
        self->hurried = true;
        flushed &= !self->news && !self->has_receipts && each->published_ms >= round_ms;
    }
    return flushed;
}

const leat__publishing *leat__task_publishers(const leat__task *task)
{
    return task->publishers;
}

void leat__task_hurry_publishers(leat__task *task, bool hurry)
{
    for (leat__publishing *each = task->publishers; each; each = each->next) {
        publisher_of(each)->hurried = hurry;
        if (hurry) publisher_of(each)->retry_ms = 0;
    }
}
