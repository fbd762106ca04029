/* The step that gives a table's changes. Events only wake it: what it gives, it finds in the table.
 * A job reads the next batch while this one is given, by a timer that sets itself again after each
 * slice, so the task ends its epochs where it needs to.
 *
 * The store has the cursor, and the instant that was last announced. A callback may be undone, so
 * what is in memory counts only while it fits the cursor's serial. */
#include "lake/source/source.h"

#include "base/error.h"
#include "lake/json.h"
#include "lake/source/follower.h"
#include <leat/job.h>
#include <leat/timer.h>
#include <stdlib.h>

#define CURSOR_KEY LEAT_LITERAL("cursor")
#define ANNOUNCED_KEY LEAT_LITERAL("announced")

enum {
    SLICE_BYTES = 32 << 10,
    POLL_MS = 10,
    FIRST_PAUSE_MS = 250,
    QUIET_FAILURES = 8 /* With pauses that double, about a minute's worth. */
};

/* One job. It has the follower while it runs. */
typedef struct errand {
    leat__lake_follower *follower;
    char announced[LEAT__INSTANT_BYTES];
    leat__moves moves;
    leat_error *error;
} errand;

typedef struct giver {
    const leat__lake_source *source;
    leat_store *store;
    leat__moves moves;
    uint64_t first_serial; /* The cursor's, before them. */
    leat__lake_follower *follower;
    leat_job *job;
    errand *errand;
    bool may_have_news;
    int failures; /* In a row. */
    int64_t retry_ms;
} giver;

static leat_error *run_errand(void *user)
{
    errand *self = user;
    self->error = leat__lake_follower_read(self->follower, self->announced, &self->moves);
    return NULL;
}

static void interrupt_errand(void *user)
{
    leat__lake_follower_interrupt(((errand *)user)->follower);
}

static void destroy_errand(void *user)
{
    errand *self = user;
    leat__lake_follower_free(self->follower);
    leat__moves_release(&self->moves);
    leat_error_free(self->error);
    free(self);
}

static bool has_returned(const giver *self)
{
    leat_error *error = NULL;
    bool finished = self->job && leat_job_finished(self->job, &error);
    leat_error_free(error);
    return finished;
}

static bool is_due(const leat_context *context, const giver *self)
{
    return !self->job && self->may_have_news && leat_wall_time_ms(context) >= self->retry_ms;
}

static void start_over(giver *self, uint64_t serial)
{
    leat_job_free(self->job);
    leat__lake_follower_free(self->follower);
    leat__moves_release(&self->moves);
    *self = (giver){self->source, self->store, .first_serial = serial, .may_have_news = true};
}

static void ring_now(leat_context *context)
{
    leat_timer_set(context, LEAT_WALL_CLOCK, &(leat_record){.timestamp_ms = 0});
}

static leat_bytes announced(leat_context *context, const giver *self)
{
    leat_json text = {0};
    leat_error_free(leat_json_parse(leat_store_get(self->store, ANNOUNCED_KEY), &text));
    return leat_text(leat__json_text(text, leat_scratch(context)));
}

static void send_errand(leat_context *context, giver *self)
{
    errand *sent = calloc(1, sizeof *sent);
    if (!sent) {
        leat_fail(context, leat_error_no_memory());
        return;
    }
    leat__instant_take(announced(context, self).data, sent->announced);
    sent->follower = self->follower;
    self->follower = NULL;
    self->errand = sent;
    self->job = leat_job_start(
        context,
        LEAT_WORK(.run = run_errand, .interrupt = interrupt_errand, .destroy = destroy_errand),
        sent);
    self->may_have_news = !self->job;
}

/* An outage is waited out here at first. Then it parks the task, which shows it to the operator,
 * and the task tries again by itself. */
static leat_error *bear(leat_context *context, giver *self, leat_error *error)
{
    leat_error_code code = leat_error_get_code(error);
    if (code == LEAT_ERR_NOT_FOUND || code == LEAT_ERR_SETTING) /* A share is not mounted. */
        error = leat__error_recode(error, code = LEAT_ERR_UNAVAILABLE);
    if (code == LEAT_ERR_BAD_RECORD || code == LEAT_ERR_TOO_LARGE) /* No timer is to blame. */
        error = leat__error_recode(error, LEAT_ERR_DATA_LOSS);
    if (!error || leat__moves_count(&self->moves)) self->failures = 0;
    if ((code != LEAT_ERR_UNAVAILABLE && code != LEAT_ERR_IO) || self->failures == QUIET_FAILURES)
        return error;
    self->retry_ms = leat_wall_time_ms(context) + (FIRST_PAUSE_MS << self->failures++);
    leat_error_free(error);
    return NULL;
}

static leat_error *take_errand(leat_context *context, giver *self, uint64_t serial)
{
    errand *back = self->errand;
    leat_error *error = back->error;
    leat__moves_release(&self->moves);
    self->moves = back->moves;
    self->first_serial = serial;
    self->follower = back->follower;
    self->may_have_news |= self->moves.has_more;
    *back = (errand){0};
    leat_job_free(self->job);
    self->job = NULL;
    return bear(context, self, error);
}

/* True if there is a new batch. */
static bool fetch(leat_context *context, giver *self, const leat__lake_cursor *cursor)
{
    leat_error *error = NULL;
    if (is_due(context, self) && !self->follower) {
        leat_objects *table = NULL;
        error = leat__source_open_storage(self->source, &table);
        if (!error) error = leat__lake_follower_new(table, cursor, &self->follower);
    }
    if (!error && is_due(context, self)) send_errand(context, self);
    if (!error && !has_returned(self)) return false;
    if (!error) error = take_errand(context, self, cursor->serial);
    if (leat_fail(context, leat__source_error(self->source, error))) return false;
    if (!self->moves.gap && is_due(context, self)) send_errand(context, self);
    return true;
}

static void give_slice(leat_context *context, const giver *self, leat__lake_cursor *cursor)
{
    const leat__move *moves = (const void *)self->moves.list.data;
    const leat__move *end = moves + leat__moves_count(&self->moves);
    const leat__move *next = moves + (cursor->serial - self->first_serial);
    for (size_t bytes = 0; next < end && bytes < SLICE_BYTES && !leat_failed(context); next++) {
        bytes += sizeof *next + next->key.size + next->value.size;
        if (next->place) {
            *cursor = *next->place;
            continue;
        }
        leat_header instant = {LEAT_LITERAL(LEAT_HEADER_INSTANT), next->instant};
        leat_forward(context,
                     &(leat_record){next->key, next->value, next->timestamp_ms, &instant, 1});
        leat__cursor_count(cursor);
    }
    cursor->serial = self->first_serial + (uint64_t)(next - moves);
}

static void cross_gap(leat_context *context, const giver *self, leat__lake_cursor *cursor)
{
    const leat_lake_source_options *options = &self->source->options;
    if (self->moves.is_another_table) *cursor = (leat__lake_cursor){.serial = cursor->serial};
    leat_lake_gap gap = {.table = options->table,
                         .after = *cursor->after ? cursor->after : NULL,
                         .earliest = self->moves.earliest,
                         .repeats = (int64_t)cursor->of_range,
                         .reason = self->moves.gap};
    bool goes_on = options->on_gap && options->on_gap(context, &gap, options->user);
    leat__cursor_leave(cursor, LEAT__RANGE_SNAPSHOT);
    cursor->serial++;
    if (goes_on) return;
    leat_error *error =
        leat_error_new(LEAT_ERR_DATA_LOSS, "%s; the oldest commit of '%s' is now %s", gap.reason,
                       gap.table, gap.earliest);
    error = leat_error_fix(error, "give the source an `on_gap` that returns true, to go on from a "
                                  "snapshot, or another name, to start again; a longer "
                                  "`lake.retention.ms` in the table's writer prevents this");
    leat_fail(context, leat__source_error(self->source, error));
}

static void work(leat_context *context, const leat_record *timer, void *user)
{
    (void)timer;
    giver *self = user;
    leat__lake_cursor cursor = self->source->start;
    leat_bytes stored = leat_store_get(self->store, CURSOR_KEY);
    if (stored.data)
        leat_fail(context, leat__cursor_decode(stored, leat_scratch(context), &cursor));
    if (leat_failed(context)) return;
    if (cursor.serial - self->first_serial > leat__moves_count(&self->moves))
        start_over(self, cursor.serial);

    if (cursor.serial - self->first_serial < leat__moves_count(&self->moves)) {
        give_slice(context, self, &cursor);
    } else if (self->moves.gap) {
        cross_gap(context, self, &cursor);
    } else {
        bool has_batch = fetch(context, self, &cursor);
        if (has_batch) ring_now(context);
        leat_set_busy(context, has_batch || self->job || self->may_have_news);
        return;
    }
    leat_store_put(self->store, CURSOR_KEY, leat__cursor_encode(&cursor, leat_scratch(context)));
    ring_now(context);
}

static void poll_errand(leat_context *context, int64_t now_ms, void *user)
{
    (void)now_ms;
    if (has_returned(user) || is_due(context, user)) ring_now(context);
}

static void hear(leat_context *context, const leat_record *event, void *user)
{
    giver *self = user;
    leat_arena *scratch = leat_scratch(context);
    leat_json values[2];
    if (leat_fail(context, leat_json_pick(event->value, LEAT_LIST("event", "instant"), values)))
        return;
    if (strcmp(leat__json_text(values[0], scratch), "commit") != 0) return;
    int64_t time_ms;
    if (leat__instant_parse(leat__json_text(values[1], scratch), &time_ms))
        leat_store_put(self->store, ANNOUNCED_KEY, values[1].text);
    self->may_have_news = true;
    leat_set_busy(context, true);
    ring_now(context);
}

static void *open_giver(leat_context *context, void *user)
{
    const leat__lake_source *source = user;
    giver *self = malloc(sizeof *self);
    if (self)
        *self = (giver){source, leat_context_store(context, source->store), .may_have_news = true};
    else
        leat_fail(context, leat_error_no_memory());
    leat_set_busy(context, true);
    leat_schedule(context, LEAT_WALL_CLOCK, POLL_MS, poll_errand);
    if (!leat_failed(context)) return self;
    free(self);
    return NULL;
}

static void close_giver(void *user)
{
    start_over(user, 0);
    free(user);
}

leat_stream *leat__add_giver(leat_stream *events, leat__lake_source *source)
{
    return leat_process(events, source->step,
                        LEAT_PROCESSOR(.process = hear, .open = open_giver, .close = close_giver,
                                       .on_timer = work, .stores = LEAT_LIST(source->store),
                                       .kind = "lake source"),
                        source);
}
