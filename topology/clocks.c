/* What moves a task's times, or holds them back, other than a record; and running what is then due.
 *
 * While a table flushes, its changes come in no order of time. So nothing rings until they have all
 * arrived, lest a window be closed ahead of its own last update. */
#include "topology/task_private.h"

#include "base/error.h"
#include "topology/times.h"
#include "topology/watermarks.h"

leat_error *leat__catch_up(leat__task *task)
{
    bool worked = false;
    for (leat__step *step = task->steps; step < task->steps + task->step_count; step++)
        if (step->time_ms > step->quiet_until_ms)
            return leat__unit_alarms(task, step, LEAT_STREAM_TIME, &worked);
    task->overdue = false;
    return NULL;
}

leat_error *leat__ring_before_flush(leat__task *task, leat__step *step)
{
    leat_error *error = NULL;
    /* A task that has failed seals only what came before. */
    for (bool room = !task->failure, worked; room && step->time_ms > step->quiet_until_ms;) {
        if ((error = leat__unit_alarms(task, step, LEAT_STREAM_TIME, &worked))) break;
        room = leat__task_open_bytes(task) / 2 < task->limit_bytes;
    }
    return error;
}

void leat__task_set_drained(leat__task *task, bool drained, int64_t wall_ms)
{
    if (drained && !task->drained) task->busy_ms = task->drifted_ms = wall_ms;
    task->drained = drained;
}

static int64_t drifted_time(const leat__task *task, const leat__step *step, int64_t drift_ms)
{
    if (!leat__step_timed(step) || step->time_ms < 0 || step->time_ms >= task->wall_ms)
        return step->time_ms;
    return drift_ms < task->wall_ms - step->time_ms ? step->time_ms + drift_ms : task->wall_ms;
}

/* A restart forgets the cap, but not how far the steps had come. */
static int64_t held_back_ms(const leat__task *task)
{
    int64_t reached_ms = task->time_cap_ms;
    for (const leat__step *step = task->steps; step < task->steps + task->step_count; step++)
        if (leat__step_timed(step)) reached_ms = leat__later(reached_ms, step->time_ms);
    return leat__later(task->access.stream_time_ms - reached_ms, 0);
}

/* All steps move alike, which keeps their order. They move only once that makes something due, so
 * an idle task commits no more than it must. */
static void drift(leat__task *task)
{
    if (!task->idle_ms || !task->drained || task->wall_ms - task->busy_ms < task->idle_ms) return;
    int64_t drift_ms = leat__later(task->wall_ms - task->drifted_ms, 0) + held_back_ms(task);
    bool rings = false;
    for (const leat__step *step = task->steps; step < task->steps + task->step_count; step++)
        rings |= drifted_time(task, step, drift_ms) > step->quiet_until_ms;
    if (!rings) return;
    for (leat__step *step = task->steps; step < task->steps + task->step_count; step++)
        step->time_ms = drifted_time(task, step, drift_ms);
    task->time_cap_ms = leat__later(task->time_cap_ms, task->access.stream_time_ms);
    task->drifted_ms = task->wall_ms;
    task->overdue = task->dirty = true;
}

static leat_error *ring(leat__task *task, leat__turn *turn)
{
    /* A table's last updates must be flushed before time moves on past them. */
    if (!task->overdue && !task->took_input) drift(task);
    if (task->overdue) {
        turn->has_more = turn->walked = true;
        return leat__catch_up(task);
    }
    leat_error *error = NULL;
    for (leat__step *step = task->steps; step < task->steps + task->step_count && !error; step++) {
        if (leat__alarms_due_ms(step, LEAT_WALL_CLOCK) > task->wall_ms) continue;
        error = leat__unit_alarms(task, step, LEAT_WALL_CLOCK, &turn->walked);
        turn->has_more |=
            task->overdue || leat__alarms_due_ms(step, LEAT_WALL_CLOCK) <= task->wall_ms;
    }
    return error;
}

leat_error *leat__task_ring(leat__task *task, leat__turn *turn)
{
    if (task->failure) return leat__error_copy(task->failure);
    leat__task_set_clock(task, turn->wall_ms);
    leat__watermarks_look(task);
    if (!task->has_alarms || task->paused || leat__task_awaits(task)) return NULL;
    task->stalled = false;
    task->access.may_stall = true;
    leat_error *error = ring(task, turn);
    task->access.may_stall = false;
    if (task->stalled)
        leat_error_free(error);
    else
        task->failure = leat__task_error(task, error);
    return leat__error_copy(task->failure);
}

size_t leat__sender_count(const leat__layout *layout, const leat__topic *topic)
{
    for (const leat__node *node = layout->topology->nodes; node; node = node->next)
        if (node->kind == LEAT__NODE_PACK &&
            &layout->topics[layout->own->routes[node->index].topic] == topic)
            return (size_t)layout->subtopologies[node->subtopology].partitions;
    return 0;
}

void leat__skew_open(leat__task *task, leat__input *input)
{
    input->sender_count = leat__sender_count(task->layout, input->topic);
    input->sender_times_ms = leat__arena_array(&task->arena, input->sender_count, sizeof(int64_t));
    task->time_cap_ms = -1;
}

void leat__skew_meet(const leat__task *task, leat__input *input, leat_bytes pack_key)
{
    uint32_t sender = leat__pack_sender(pack_key);
    input->sender_ms = sender < input->sender_count ? &input->sender_times_ms[sender] : NULL;
    input->others_ms = INT64_MAX;
    for (const leat__input *each = task->inputs; each < task->inputs + task->input_count; each++)
        for (size_t i = 0; i < each->sender_count; i++)
            if (&each->sender_times_ms[i] != input->sender_ms &&
                each->sender_times_ms[i] < input->others_ms)
                input->others_ms = each->sender_times_ms[i];
}

void leat__skew_note(leat__task *task, const leat__input *input, int64_t time_ms)
{
    int64_t cap_ms = task->access.stream_time_ms - task->skew_ms;
    if (input->sender_ms) {
        int64_t own_ms = *input->sender_ms = leat__later(*input->sender_ms, time_ms);
        cap_ms = leat__later(cap_ms, own_ms < input->others_ms ? own_ms : input->others_ms);
    }
    task->time_cap_ms = leat__later(task->time_cap_ms, cap_ms);
}
