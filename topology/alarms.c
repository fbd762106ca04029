/* A step's timers and schedules.
 *
 * A timer is an entry of the step's last store:  clock: 1 byte | time: 8 bytes | key  ->  value
 * Each clock has a floor in memory, a key that no timer lies below. A search starts there, so that
 * it never wades through the timers that have run and are not yet gone from the disk. */
#include "topology/task_private.h"

#include "topology/timed_stores.h"
#include "topology/times.h"
#include <inttypes.h>
#include <leat/timer.h>

enum {
    PREFIX_BYTES = 1 + LEAT__TIME_BYTES,
    /* A unit runs so many timers even in a full epoch, and never more than the second. */
    FEWEST_PER_UNIT = 16,
    MOST_PER_UNIT = 4096
};

/* When something is next due, and what that was before the unit `unit` first moved it on. */
typedef struct due {
    int64_t time_ms;
    int64_t saved_ms;
    uint64_t unit;
} due;

typedef struct schedule {
    due next;
    leat_clock clock;
    int64_t interval_ms;
    leat_punctuator *punctuate;
    struct schedule *later;
} schedule;

typedef struct queue {
    due floor;
    leat_buf floor_key; /* Without the prefix. */
} queue;

struct leat__alarms {
    leat_store *timers; /* NULL without `on_timer`. */
    queue queues[2];    /* By clock. */
    schedule *schedules;
    bool ringing;
};

static void move_on(const leat__task *task, due *next, int64_t time_ms)
{
    if (next->unit != task->unit || next->time_ms < next->saved_ms) next->saved_ms = next->time_ms;
    next->unit = task->unit;
    next->time_ms = time_ms;
}

static bool move_back(const leat__task *task, due *next)
{
    if (next->unit != task->unit) return false;
    if (next->saved_ms < next->time_ms) next->time_ms = next->saved_ms;
    return true;
}

int64_t leat__alarms_due_ms(const leat__step *step, leat_clock clock)
{
    if (!step->alarms) return INT64_MAX;
    int64_t due_ms = step->alarms->queues[clock].floor.time_ms;
    for (const schedule *each = step->alarms->schedules; each; each = each->later)
        if (each->clock == clock && each->next.time_ms < due_ms) due_ms = each->next.time_ms;
    return due_ms;
}

int64_t leat__timers_floor_ms(const leat__step *step)
{
    return step->alarms ? step->alarms->queues[LEAT_STREAM_TIME].floor.time_ms : INT64_MAX;
}

static void review(leat__step *step)
{
    step->quiet_until_ms = leat__alarms_due_ms(step, LEAT_STREAM_TIME) - 1;
}

static struct leat__alarms *alarms_of(leat__task *task, leat__step *step)
{
    if (step->alarms) return step->alarms;
    if (!(step->alarms = leat__arena_array(&task->arena, 1, sizeof *step->alarms))) return NULL;
    if (step->node->processor.on_timer)
        step->alarms->timers = step->stores[step->node->store_count - 1];
    for (size_t clock = 0; clock < 2 && !step->alarms->timers; clock++)
        step->alarms->queues[clock].floor.time_ms = INT64_MAX;
    task->has_alarms = task->overdue = true;
    review(step);
    return step->alarms;
}

leat_error *leat__alarms_open(leat__task *task)
{
    for (leat__step *step = task->steps; step < task->steps + task->step_count; step++)
        if (step->node->processor.on_timer && !alarms_of(task, step)) return leat_error_no_memory();
    return NULL;
}

void leat__alarms_close(leat__task *task)
{
    for (leat__step *step = task->steps; step < task->steps + task->step_count; step++)
        for (size_t clock = 0; clock < 2 && step->alarms; clock++)
            leat_buf_free(&step->alarms->queues[clock].floor_key);
}

void leat__alarms_undo(leat__task *task)
{
    for (leat__step *step = task->steps; step < task->steps + task->step_count; step++) {
        if (!step->alarms) continue;
        for (queue *each = step->alarms->queues; each < step->alarms->queues + 2; each++)
            if (!step->alarms->ringing && move_back(task, &each->floor))
                leat_buf_clear(&each->floor_key);
        /* A part that is undone leaves the step's time, and so must leave its schedules. */
        for (schedule *each = step->alarms->schedules; each && !task->nesting; each = each->later)
            move_back(task, &each->next);
        review(step);
        task->overdue |= step->time_ms > step->quiet_until_ms;
    }
}

leat_bytes leat__timer_key(leat_arena *arena, leat_clock clock, int64_t time_ms, leat_bytes key)
{
    size_t size = key.data ? key.size : 0;
    char *bytes = leat__arena_bytes(arena, PREFIX_BYTES + size);
    if (!bytes) return LEAT_NULL;
    bytes[0] = (char)clock;
    leat__time_put(bytes + 1, leat__later(time_ms, 0));
    if (size) memcpy(bytes + PREFIX_BYTES, key.data, size);
    return (leat_bytes){bytes, PREFIX_BYTES + size};
}

static leat_bytes timer_key(leat__task *task, leat_clock clock, int64_t time_ms, leat_bytes key)
{
    return leat__timer_key(&task->scratch, clock, time_ms, key);
}

static bool is_clock(leat_context *context, leat_clock clock)
{
    if (clock == LEAT_STREAM_TIME || clock == LEAT_WALL_CLOCK) return true;
    return !leat_fail(context, LEAT__MISTAKE("use LEAT_STREAM_TIME or LEAT_WALL_CLOCK",
                                             "there is no clock %d", (int)clock));
}

static leat_store *timers_of(leat_context *context, leat_clock clock)
{
    const struct leat__alarms *alarms = context->step->alarms;
    if (alarms && alarms->timers) return is_clock(context, clock) ? alarms->timers : NULL;
    leat_fail(context, LEAT__MISTAKE("give the processor an `on_timer`", "the step has no timers"));
    return NULL;
}

void leat_timer_set(leat_context *context, leat_clock clock, const leat_record *timer)
{
    leat__task *task = leat__task_of(context);
    leat_store *timers = timers_of(context, clock);
    if (!timers) return;
    int64_t time_ms = leat__later(timer->timestamp_ms, 0);
    leat_store_put(timers, timer_key(task, clock, time_ms, timer->key),
                   timer->value.data ? timer->value : LEAT_LITERAL(""));
    int64_t wait_ms = leat__later(time_ms - task->access.timestamp_ms, 1);
    if (clock == LEAT_STREAM_TIME && wait_ms > context->step->longest_wait_ms)
        context->step->longest_wait_ms = wait_ms;
    queue *waiting = &context->step->alarms->queues[clock];
    if (time_ms > waiting->floor.time_ms ||
        (time_ms == waiting->floor.time_ms &&
         leat_bytes_compare(timer->key, leat_buf_bytes(&waiting->floor_key)) > 0))
        return;
    waiting->floor.time_ms = time_ms;
    leat_buf_clear(&waiting->floor_key);
    review(context->step);
}

void leat_timer_cancel(leat_context *context, leat_clock clock, leat_bytes key, int64_t time_ms)
{
    leat_store *timers = timers_of(context, clock);
    if (timers) leat_store_delete(timers, timer_key(leat__task_of(context), clock, time_ms, key));
}

static int64_t next_multiple(int64_t time_ms, int64_t interval_ms)
{
    return time_ms < 0 ? 0 : time_ms - time_ms % interval_ms + interval_ms;
}

void leat_schedule(leat_context *context, leat_clock clock, int64_t interval_ms,
                   leat_punctuator *punctuate)
{
    leat__task *task = leat__task_of(context);
    leat__step *step = context->step;
    leat_error *error = NULL;
    if (task->phase != LEAT__PHASE_OPEN || !leat__step_timed(step))
        error = LEAT__MISTAKE("call it from `open`, and give leat_process() a name",
                              "leat_schedule() cannot be called here");
    else if (interval_ms <= 0 || interval_ms > INT64_MAX / 16 || !punctuate)
        error = LEAT__MISTAKE("give a function, and an interval of 1 ms or more",
                              "this cannot be scheduled every %" PRId64 " ms", interval_ms);
    if (leat_fail(context, error) || !is_clock(context, clock)) return;

    schedule *added = leat__arena_array(&task->arena, 1, sizeof *added);
    if (!added || !alarms_of(task, step)) {
        leat_fail(context, leat_error_no_memory());
        return;
    }
    *added = (schedule){.clock = clock, .interval_ms = interval_ms, .punctuate = punctuate};
    added->next.time_ms = clock == LEAT_WALL_CLOCK ? task->wall_ms + interval_ms
                                                   : next_multiple(step->time_ms, interval_ms);
    schedule **end = &step->alarms->schedules;
    while (*end)
        end = &(*end)->later;
    *end = added;
    review(step);
}

static void call(leat__task *task, leat__step *step, const leat_record *timer,
                 leat_punctuator *punctuate)
{
    leat__arena_mark scratch = leat__arena_here(&task->scratch);
    leat__mark mark = leat__part_begin(task);
    task->access.timestamp_ms = timer->timestamp_ms;
    leat__task_tick(task);
    leat__task_enter(task, step);
    if (punctuate)
        punctuate(&task->context, timer->timestamp_ms, step->user);
    else
        step->node->processor.on_timer(&task->context, timer, step->user);
    if (task->access.error && !task->culprit) task->culprit = step;
    leat__part_end(task, &mark, timer);
    leat__arena_rewind(&task->scratch, scratch);
}

static bool has_room(const leat__task *task)
{
    return task->rung < FEWEST_PER_UNIT ||
           (task->rung < MOST_PER_UNIT && leat__task_open_bytes(task) / 2 < task->limit_bytes);
}

/* False once there is no more to do for now. A callback may set a timer behind the search. */
static bool search(leat__task *task, leat__step *step, leat_clock clock, int64_t now_ms)
{
    leat_store *timers = step->alarms->timers;
    queue *waiting = &step->alarms->queues[clock];
    leat_iterator *ahead = leat_store_range(
        timers, timer_key(task, clock, waiting->floor.time_ms, leat_buf_bytes(&waiting->floor_key)),
        timer_key(task, clock, INT64_MAX, LEAT_NULL));
    for (leat_entry entry; leat_iterator_next(ahead, &entry);) {
        if (entry.key.size < PREFIX_BYTES) continue;
        leat_record timer = {
            .key = {(const char *)entry.key.data + PREFIX_BYTES, entry.key.size - PREFIX_BYTES},
            .value = entry.value,
            .timestamp_ms = leat__time_at(entry.key, 1)};
        move_on(task, &waiting->floor, timer.timestamp_ms);
        leat_buf_clear(&waiting->floor_key);
        leat_buf_append(&waiting->floor_key, timer.key);
        if (timer.timestamp_ms > now_ms || !has_room(task)) return false;

        task->rung++;
        leat_store_delete(timers, entry.key);
        size_t floor_size = waiting->floor_key.size;
        if (!task->access.error) call(task, step, &timer, NULL);
        if (waiting->floor.time_ms != timer.timestamp_ms || !floor_size || !waiting->floor_key.size)
            return !task->access.error;
    }
    if (!task->access.error) move_on(task, &waiting->floor, INT64_MAX);
    return false;
}

void leat__alarms_ring(leat__task *task, leat__step *step, leat_clock clock)
{
    struct leat__alarms *alarms = step->alarms;
    if (!alarms || alarms->ringing || task->access.error) return;
    int64_t now_ms = clock == LEAT_WALL_CLOCK ? task->wall_ms : step->time_ms;
    int64_t timestamp_ms = task->access.timestamp_ms;
    leat__phase phase = task->phase;
    task->phase = LEAT__PHASE_ALARM;
    alarms->ringing = true;

    while (alarms->queues[clock].floor.time_ms <= now_ms && search(task, step, clock, now_ms)) {
    }
    for (schedule *each = alarms->schedules; each && !task->access.error; each = each->later) {
        if (each->clock != clock || each->next.time_ms > now_ms) continue;
        int64_t late_ms = now_ms - each->next.time_ms;
        move_on(task, &each->next, each->next.time_ms + next_multiple(late_ms, each->interval_ms));
        call(task, step, &(leat_record){.timestamp_ms = now_ms}, each->punctuate);
    }
    alarms->ringing = false;
    task->phase = phase;
    task->access.timestamp_ms = timestamp_ms;
    review(step);
    task->overdue |= step->time_ms > step->quiet_until_ms;
}

void leat_timers_run(leat_context *context)
{
    leat__task *task = leat__task_of(context);
    leat__step *step = context->step;
    if (step->time_ms > step->quiet_until_ms && task->phase == LEAT__PHASE_UNIT && !task->flushing)
        leat__alarms_ring(task, step, LEAT_STREAM_TIME);
}

void leat_advance_time(leat_context *context, int64_t time_ms)
{
    leat__task *task = leat__task_of(context);
    if (!context->step->owns_time)
        leat_fail(context, LEAT__MISTAKE("give the processor the flag LEAT_OWNS_TIME",
                                         "the step does not own its time"));
    else if (time_ms > task->forward_limit_ms)
        leat_fail(context, leat__bad_timestamp(task, time_ms));
    else
        leat__step_advance(task, context->step, time_ms);
}
