/* Opening and closing a task: it takes up the progress that its state holds. task_private.h has the
 * design. */
#include "topology/task_private.h"

#include "topology/watermarks.h"
#include <endian.h>
#include <stdlib.h>

/* For the timers that run before any input has come, with a limit. */
#define FIRST_LIMIT_BYTES ((size_t)1 << 20)

leat_error *leat__task_error(const leat__task *task, leat_error *error)
{
    if (!error) return NULL;
    return leat_error_wrap(error, "task %s-%d", task->subtopology->name, task->partition);
}

leat_store *leat__task_find_store(const leat__task *task, const char *name)
{
    for (size_t i = 0; i < task->store_count; i++)
        if (strcmp(task->stores[i].layout->name, name) == 0) return task->stores[i].handle;
    return NULL;
}

void leat__task_set_clock(leat__task *task, int64_t wall_ms)
{
    int64_t limit_ms = 0;
    if (__builtin_add_overflow(wall_ms, task->ahead_ms, &limit_ms)) limit_ms = INT64_MAX;
    task->wall_ms = wall_ms;
    if (wall_ms > task->access.latest_wall_ms) task->access.latest_wall_ms = wall_ms;
    task->input_limit_ms = limit_ms > 0 ? limit_ms : 0;

    /* A time that was once accepted may come back out of a store, even if the clock steps back. */
    if (task->input_limit_ms > task->forward_limit_ms)
        task->forward_limit_ms = task->input_limit_ms;
}

static void remember_time(leat__task *task, int64_t time_ms)
{
    if (time_ms > task->forward_limit_ms) task->forward_limit_ms = time_ms;
}

static void resume_inputs(leat__task *task, const leat__progress *stored, const leat__offset *start)
{
    for (size_t i = 0; i < task->input_count; i++) {
        leat__input *input = &task->inputs[i];
        const leat__input_progress *known = leat__progress_input(stored, input->topic->name);
        if (start)
            input->next = start[i];
        else if (task->partition >= input->topic->partitions)
            input->next.offset = -1;
        else if (known && known->next.offset >= 0)
            input->next = known->next;
        task->progress.inputs[i] = (leat__input_progress){
            .topic = input->topic->name, .id = input->topic->id, .next = input->next};
    }
    task->progress.input_count = task->input_count;
}

/* The group forgets the offsets of inputs that this topology lacks, so a rollback needs these. */
static void carry_inputs(leat__progress *progress, const leat__progress *stored)
{
    for (size_t i = 0; i < stored->input_count + stored->dormant_count; i++)
        if (!leat__progress_input(progress, stored->inputs[i].topic))
            progress->inputs[progress->input_count + progress->dormant_count++] = stored->inputs[i];
}

leat__step *leat__task_timed_step(const leat__task *task, const char *name)
{
    for (leat__step *step = task->steps; step < task->steps + task->step_count; step++)
        if (leat__step_timed(step) && strcmp(step->node->name, name) == 0) return step;
    return NULL;
}

/* The times of steps that this topology lacks are carried along, so that a rollback finds them. */
static void resume_times(leat__task *task, const leat__progress *stored)
{
    leat__progress *progress = &task->progress;
    for (const leat__step *step = task->steps; step < task->steps + task->step_count; step++)
        if (leat__step_timed(step)) progress->times[progress->time_count++].step = step->node->name;

    for (size_t i = 0; i < stored->time_count; i++) {
        leat__step *step = leat__task_timed_step(task, stored->times[i].step);
        if (step)
            step->time_ms = stored->times[i].time_ms;
        else
            progress->times[progress->time_count++] = stored->times[i];
        remember_time(task, stored->times[i].time_ms);
    }
    task->access.stream_time_ms = stored->stream_time_ms;
    remember_time(task, stored->stream_time_ms);
}

static leat_error *resume(leat__task *task, const leat__offset *start)
{
    leat__progress stored;
    task->sequence = leat__state_position(task->state, &task->encoded_progress).sequence;
    if (task->encoded_progress.failed) return leat_error_no_memory();
    leat_arena *arena = &task->arena;
    leat_error *error =
        leat__progress_decode(leat_buf_bytes(&task->encoded_progress), arena, &stored);
    if (error) return error;

    leat__progress *progress = &task->progress;
    size_t input_count = task->input_count + stored.input_count + stored.dormant_count;
    progress->inputs = leat__arena_array(arena, input_count, sizeof *progress->inputs);
    progress->times =
        leat__arena_array(arena, task->step_count + stored.time_count, sizeof *progress->times);
    progress->stores =
        leat__arena_array(arena, task->store_count + stored.store_count, sizeof *progress->stores);
    if (arena->failed) return leat_error_no_memory();

    progress->partitions = (uint32_t)task->subtopology->partitions;
    resume_inputs(task, &stored, start);
    carry_inputs(progress, &stored);
    resume_times(task, &stored);
    if ((error = leat__watermarks_open(task, &stored))) return error;
    error = leat__resume_checks(task, &stored);
    return error ? error : leat__resume_versions(task, &stored);
}

static leat_error *open_steps(leat__task *task)
{
    leat_error *error = NULL;
    task->phase = LEAT__PHASE_OPEN;
    task->access.read_only = true;
    for (size_t i = 0; i < task->step_count && !error; i++) {
        leat__step *step = &task->steps[i];
        if (step->node->processor.open) {
            leat__task_tick(task);
            leat__task_enter(task, step);
            step->user = step->node->processor.open(&task->context, step->user);
            error = leat_error_wrap(leat__unit_end_callback(task), "opening %s", step->label);
        }
        step->opened = !error;
    }
    task->access.read_only = false;
    task->phase = LEAT__PHASE_UNIT;
    return error;
}

static leat_error *read_settings(leat__task *task, const leat_settings *settings)
{
    leat_settings *defaults = settings ? NULL : leat_settings_new();
    if (!settings && !(settings = defaults)) return leat_error_no_memory();
    task->dead_letters_allowed =
        strcmp(leat_settings_get(settings, "on.bad.record"), "dead-letter") == 0;
    task->ahead_ms = leat_settings_get_int(settings, "timestamp.max.ahead.ms");
    task->idle_ms = leat_settings_get_int(settings, "idle.timeout.ms");
    task->skew_ms = leat_settings_get_int(settings, "repartition.max.skew.ms");
    leat_settings_free(defaults);
    return NULL;
}

static leat_error *prepare(leat__task *task, const leat__task_options *options)
{
    leat_error *error = read_settings(task, options->settings);
    if (error || (error = leat__task_wire(task))) return error;
    if ((error = resume(task, options->start))) return error;
    leat__task_set_clock(task, options->wall_ms);
    leat__task_set_poisons(task, options->poisons, options->poison_count);
    if (task->failure) return leat_error_no_memory();
    if (!(error = leat__policies_open(task, options))) error = leat__alarms_open(task);
    return error ? error : open_steps(task);
}

leat_error *leat__task_open(const leat__task_options *options, leat__task **out)
{
    leat__task *task = calloc(1, sizeof *task);
    if (!task) return leat_error_no_memory();
    task->layout = options->layout;
    task->subtopology = &options->layout->subtopologies[options->subtopology];
    task->partition = options->partition;
    task->state = options->state;
    task->globals = options->globals;
    task->time_cap_ms = INT64_MAX;
    task->limit_bytes = FIRST_LIMIT_BYTES;
    task->busy_ms = task->drifted_ms = options->wall_ms;
    uint32_t sender = htole32((uint32_t)options->partition);
    memcpy(task->pack_key, &sender, sizeof sender);
    task->grant = options->grant;
    task->random = options->random;
    task->keeps_time_zero = options->keeps_time_zero;
    task->log = options->log;
    task->launchers = options->launchers;
    task->trace = options->trace ? options->trace : &task->own_trace;
    task->open = &task->drafts[0];
    LEAT__TRACE(task, input, -1);

    leat_error *error = leat__task_error(task, prepare(task, options));
    if (error)
        leat__task_close(task);
    else
        *out = task;
    return error;
}

void leat__task_close(leat__task *task)
{
    if (!task) return;
    for (size_t i = task->step_count; i-- > 0;) {
        leat__step *step = &task->steps[i];
        if (!step->opened || !step->node->processor.close) continue;
        leat__task_tick(task);
        leat__task_enter(task, step);
        step->node->processor.close(step->user);
        leat__task_enter(task, NULL);
    }
    leat__policies_close(task);
    leat__alarms_close(task);
    leat__state_discard(task->state);
    for (size_t i = 0; i < 2; i++) {
        leat__arena_release(&task->drafts[i].arena);
        free(task->drafts[i].outputs);
    }
    leat_error_free(task->access.error);
    leat_error_free(task->failure);
    leat_buf_free(&task->staged);
    leat_buf_free(&task->global_reading.value);
    leat_buf_free(&task->encoded_progress);
    leat__arena_release(&task->scratch);
    leat__arena_release(&task->poison_arena);
    leat__arena_release(&task->arena);
    free(task);
}

void leat__task_set_poisons(leat__task *task, const leat__poison *poisons, size_t count)
{
    leat_arena *arena = &task->poison_arena;
    leat__arena_release(arena);
    task->poison_count = 0;
    if (count == 0) return;

    task->poisons = leat__arena_array(arena, count, sizeof *poisons);
    for (size_t i = 0; task->poisons && i < count; i++) {
        const char *reason = poisons[i].reason ? poisons[i].reason : "it has killed nodes";
        task->poisons[i] = poisons[i];
        task->poisons[i].reason = leat__arena_string(arena, reason);
    }
    task->screens = true;
    if (!arena->failed)
        task->poison_count = count;
    else if (!task->failure)
        task->failure = leat_error_no_memory();
}
