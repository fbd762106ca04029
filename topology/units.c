/* Units of work: marking where one begins, running it, and undoing it if it fails.
 *
 * Everything that a unit adds to an epoch is appended, so undoing it is cutting back to the mark.
 */
#include "topology/task_private.h"

#include "base/error.h"

static inline leat__mark mark_here(const leat__task *task, size_t state_mark)
{
    const leat__draft *open = task->open;
    return (leat__mark){.state = state_mark,
                        .arena = leat__arena_here(&open->arena),
                        .output_count = open->output_count,
                        .bytes = open->bytes,
                        .staged_bytes = task->staged.size,
                        .outputs = task->counts.outputs,
                        .zero_timestamps = task->counts.zero_timestamps,
                        .dead_letters = task->counts.dead_letters,
                        .late = task->counts.late,
                        .stream_time_ms = task->access.stream_time_ms};
}

static inline leat__mark begin(leat__task *task, size_t state_mark)
{
    task->unit++;
    task->rung = 0;
    return mark_here(task, state_mark);
}

static void undo(leat__task *task, const leat__mark *mark)
{
    leat__draft *open = task->open;
    leat__state_undo(task->state, mark->state);
    leat__arena_rewind(&open->arena, mark->arena);
    open->arena.failed = false;
    open->output_count = mark->output_count;
    open->bytes = mark->bytes;
    task->staged.size = mark->staged_bytes;
    task->staged.failed = 0;
    task->counts.outputs = mark->outputs;
    task->counts.zero_timestamps = mark->zero_timestamps;
    task->counts.dead_letters = mark->dead_letters;
    task->access.stream_time_ms = mark->stream_time_ms;
    task->counts.late = mark->late;
    if (task->has_alarms) leat__alarms_undo(task);
    if (task->nesting) return; /* The steps' saved times are the outer unit's. */
    for (leat__step *step = task->steps; step < task->steps + task->step_count; step++)
        if (step->saved_unit == task->unit) step->time_ms = step->saved_time_ms;
}

/* Whatever a callback did after its scratch memory ran out may be a mere result of that. */
static leat_error *take_failure(leat__task *task)
{
    leat_error *error = task->access.error;
    task->access.error = NULL;
    task->culprit = NULL;
    if (!task->scratch.failed) return error;
    leat_error_free(error);
    return leat_error_no_memory();
}

static leat_error *recover(leat__task *task, const leat__mark *mark, const leat_record *record)
{
    const char *step = task->culprit ? task->culprit->label : NULL;
    leat_error *error = take_failure(task);
    undo(task, mark);
    if (task->access.stalled) return error;
    if (!leat__is_rejection(error)) return leat__blame(task, step, error);
    if (task->dead_letters_allowed) return leat__dead_letter(task, record, step, error);
    error = leat__blame(task, step, leat__error_recode(error, LEAT_ERR_BAD_RECORD));
    return leat_error_fix(error, "mend the step, or set `on.bad.record` to dead-letter to set such "
                                 "records aside");
}

static const leat__poison *find_poison(const leat__task *task, const leat__input *input,
                                       leat__offset at)
{
    for (size_t i = 0; i < task->poison_count; i++) {
        const leat__poison *poison = &task->poisons[i];
        if (poison->input == input - task->inputs && poison->at.offset == at.offset &&
            poison->at.index == at.index)
            return poison;
    }
    return NULL;
}

static leat_error *pass_over(leat__task *task, const leat__poison *poison,
                             const leat_record *record)
{
    leat_error *reason = leat_error_new(LEAT_ERR_CALLBACK, "%s", poison->reason);
    if (poison->park) return leat__blame(task, NULL, reason);
    /* No more input until this is committed. Only so many deaths are remembered, so a run of
     * poisons that each undid the last would never be passed. */
    task->open->has_poison = true;
    task->poison_bytes = (size_t)1 << 30;
    return leat__dead_letter(task, record, NULL, reason);
}

/* True, with `damage` taken, if the record must not run. */
static bool screen(leat__task *task, const leat__input *input, const leat_record *record,
                   leat_error *damage, leat_error **error)
{
    if (leat__skip_holds(&task->skip, input - task->inputs, input->next)) {
        leat_error_free(damage);
        *error = leat__skip_record(task, record);
        return true;
    }
    const leat__poison *poison = damage ? NULL : find_poison(task, input, input->next);
    if (poison) *error = pass_over(task, poison, record);
    return poison != NULL;
}

static inline leat_error *run_input(leat__task *task, leat__input *input, const leat_record *record,
                                    leat_error *damage)
{
    leat__mark mark = begin(task, 0);
    leat__task_tick(task);
    const leat_record *original = record; /* A replay of its letter is stamped afresh. */
    leat_record stamped;
    if (input->timestamper) {
        stamped = *record;
        stamped.timestamp_ms = input->stamped_offset == input->next.offset
                                   ? input->stamped_ms
                                   : leat__extract_time(task, input, record);
        if (!(damage = task->access.error)) record = &stamped;
    }
    int64_t time_ms = record->timestamp_ms;
    if (LEAT__UNLIKELY(damage || (uint64_t)time_ms > (uint64_t)task->input_limit_ms)) {
        task->access.error = damage ? damage : leat__bad_timestamp(task, time_ms);
    } else {
        if (time_ms > task->access.stream_time_ms) task->access.stream_time_ms = time_ms;
        if (LEAT__UNLIKELY(task->time_cap_ms != INT64_MAX)) leat__skew_note(task, input, time_ms);
        task->access.timestamp_ms = time_ms;
        task->spread = 0;
        if (input->bypassed) input->bypassed->records++;
        leat__run_port(task, &input->readers, record);
        LEAT__TRACE(task, step, NULL);
    }
    if (LEAT__UNLIKELY(task->access.error || task->scratch.failed))
        return recover(task, &mark, original);
    if (time_ms > input->reached_ms) input->reached_ms = time_ms;
    return NULL;
}

/* The error of a unit that has stalled only says so. */
static inline leat_error *end(leat__task *task, leat_error *error)
{
    if (LEAT__UNLIKELY(task->holds_blocks || task->access.stalled)) {
        task->stalled = task->holds_blocks = task->access.stalled;
        task->access.stalled = false;
        leat__state_hold_blocks(task->state, task->stalled);
    }
    if (task->store_count) leat__state_settle(task->state);
    leat_arena_reset(&task->scratch);
    return error;
}

leat_error *leat__unit_input(leat__task *task, leat__input *input, const leat_record *record,
                             leat_error *damage)
{
    task->origin = input;
    LEAT__TRACE(task, offset, input->next.offset);
    LEAT__TRACE(task, index, input->next.index);
    LEAT__TRACE(task, input, (int32_t)(input - task->inputs));

    leat_error *error = NULL;
    if (!LEAT__UNLIKELY(task->screens) || !screen(task, input, record, damage, &error))
        error = run_input(task, input, record, damage);

    LEAT__TRACE(task, input, -1);
    task->origin = NULL;
    return end(task, error);
}

/* A failure is dropped here, and met again when the record runs. */
int64_t leat__peek_time(leat__task *task, leat__input *input, const leat__message *message)
{
    if (input->stamped_offset == message->offset) return input->stamped_ms;
    leat__offset at = {message->offset, 0};
    if (LEAT__UNLIKELY(task->screens) &&
        (find_poison(task, input, at) || leat__skip_holds(&task->skip, input - task->inputs, at)))
        return -1;
    LEAT__TRACE(task, offset, message->offset);
    LEAT__TRACE(task, index, 0);
    LEAT__TRACE(task, input, (int32_t)(input - task->inputs));
    leat__task_tick(task);
    leat__mark mark = begin(task, 0);
    int64_t time_ms = leat__extract_time(task, input, &message->record);
    LEAT__TRACE(task, input, -1);
    leat_error *error = take_failure(task);
    if (task->open->output_count != mark.output_count) undo(task, &mark);
    leat_arena_reset(&task->scratch);
    leat_error_free(error);
    if (error) return -1;
    input->stamped_offset = message->offset;
    return input->stamped_ms = time_ms;
}

leat_error *leat__unit_expired(leat__task *task, const leat__task_store *store,
                               const leat_record *record)
{
    leat__mark mark = begin(task, 0);
    leat__task_tick(task);
    task->access.timestamp_ms = record->timestamp_ms;
    task->spread = 0;
    store->expired->records++;
    task->access.error = leat__store_erase(store->handle, record->key);
    if (!task->access.error) leat__run_port(task, store->expired->ports, record);
    leat__task_enter(task, NULL);
    leat_error *error = NULL;
    if ((task->access.error || task->scratch.failed) && !(error = recover(task, &mark, record)))
        error = leat__store_erase(store->handle, record->key); /* It is a dead letter now. */
    return end(task, error);
}

leat_error *leat__unit_alarms(leat__task *task, leat__step *step, leat_clock clock, bool *worked)
{
    leat__mark mark = begin(task, 0);
    task->spread = 0;
    leat__alarms_ring(task, step, clock);
    leat__task_enter(task, NULL);
    leat_error *error = NULL;
    if (task->access.error || task->scratch.failed)
        error = recover(task, &mark, &(leat_record){0});
    else if (leat__state_mark(task->state) || task->open->output_count != mark.output_count ||
             task->staged.size != mark.staged_bytes)
        task->dirty = task->took_input = *worked = true;
    return end(task, error);
}

leat_error *leat__unit_call(leat__task *task, leat__step *step,
                            void (*call)(leat_context *context, void *user))
{
    leat__mark mark = begin(task, 0);
    task->spread = 0;
    task->access.timestamp_ms = mark.stream_time_ms > 0 ? mark.stream_time_ms : 0;
    leat__task_tick(task);
    leat__task_enter(task, step);
    call(&task->context, step->user);
    leat__task_enter(task, NULL);
    const char *label = task->culprit ? task->culprit->label : step->label;
    leat_error *error = take_failure(task);
    if (error) undo(task, &mark);
    return end(task, leat__blame(task, label, error));
}

leat__mark leat__part_begin(leat__task *task)
{
    task->nesting++;
    return mark_here(task, leat__state_mark(task->state));
}

void leat__part_end(leat__task *task, const leat__mark *mark, const leat_record *record)
{
    if (leat__is_rejection(task->access.error) && task->dead_letters_allowed) {
        const leat__input *origin = task->origin;
        task->origin = NULL;
        leat_error *error = recover(task, mark, record);
        /* A dead letter that cannot be written is no fault of the unit's own record. */
        task->access.error =
            leat__is_rejection(error) ? leat__error_recode(error, LEAT_ERR_CALLBACK) : error;
        task->origin = origin;
    }
    task->nesting--;
}

void leat__forward_apart(leat__task *task, const leat__port *port, const leat_record *record)
{
    leat__phase phase = task->phase;
    if (phase == LEAT__PHASE_FLUSH) {
        leat__forward(task, port, record);
        return;
    }
    int64_t timestamp_ms = task->access.timestamp_ms;
    leat__mark mark = leat__part_begin(task);
    task->phase = LEAT__PHASE_UNIT;
    task->access.timestamp_ms = record->timestamp_ms;
    leat__forward(task, port, record);
    leat__part_end(task, &mark, record);
    task->access.timestamp_ms = timestamp_ms;
    task->phase = phase;
}

void leat__unit_flushed(leat__task *task, const leat__port *port, const leat_record *record)
{
    if (task->scratch.failed) return;
    const leat__step *flusher = task->context.step;
    int64_t flusher_time_ms = task->access.timestamp_ms;
    leat__arena_mark scratch = leat__arena_here(&task->scratch);
    leat__inner_unit inner;
    leat__state_begin_inner(task->state, &inner);
    leat__mark mark = begin(task, inner.mark);
    if (task->flush_ticks) {
        task->flush_ticks--;
        leat__task_tick(task);
    }

    task->phase = LEAT__PHASE_UNIT;
    task->access.timestamp_ms = record->timestamp_ms;
    if ((uint64_t)record->timestamp_ms > (uint64_t)task->forward_limit_ms) {
        task->access.error = leat__bad_timestamp(task, record->timestamp_ms);
        task->culprit = flusher;
    } else {
        leat__run_port(task, port, record);
    }
    if (LEAT__UNLIKELY(task->access.error || task->scratch.failed)) {
        /* It is the seal's verdict, and also stops the rest of the flush. */
        leat_error *error = recover(task, &mark, record);
        task->access.error = error;
        task->flush_refused = error != NULL;
    }
    leat__state_settle_inner(task->state, &inner, flusher->stores, flusher->node->store_count);
    task->access.timestamp_ms = flusher_time_ms;
    task->phase = LEAT__PHASE_FLUSH;
    leat__arena_rewind(&task->scratch, scratch);
}

leat_error *leat__unit_take_failure(leat__task *task)
{
    leat__task_enter(task, NULL);
    leat_error *error = take_failure(task);
    /* A callback that rejects outside a record has nothing to set aside. */
    if (leat__is_rejection(error) && !task->flush_refused)
        return leat__error_recode(error, LEAT_ERR_CALLBACK);
    return error;
}

leat_error *leat__unit_end_callback(leat__task *task)
{
    leat_error *error = leat__unit_take_failure(task);
    leat__state_settle(task->state);
    leat_arena_reset(&task->scratch);
    return error;
}
