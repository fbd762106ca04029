/* Sealing and committing epochs. Two drafts take turns: one is open while the other is in Kafka's
 * hands, and nothing in a sealed one is written until it is committed. */
#include "topology/task_private.h"

#include "topology/scrubbing.h"
#include "topology/two_phase.h"
#include "topology/watermarks.h"
#include <assert.h>
#include <stdlib.h>

/* Well below the limits that brokers and clients have by default. */
#define CHANGELOG_PART_BYTES ((size_t)512 << 10)
#define KEPT_OUTPUTS ((size_t)64)
#define KEPT_ARENA_BYTES ((size_t)4 << 10)

bool leat__task_dirty(const leat__task *task)
{
    return task->dirty;
}

static leat_error *flush_steps(leat__task *task)
{
    leat_error *error = NULL;
    task->flushing = true;
    task->spread = 0;
    for (size_t i = 0; i < task->step_count && !error; i++) {
        leat__step *step = &task->steps[i];
        task->phase = LEAT__PHASE_UNIT;
        if (step->alarms) error = leat__ring_before_flush(task, step);
        for (size_t at = 0; step->sorts_changes && at < step->node->store_count && !error; at++)
            error = leat__store_sort_changes(step->stores[at]);
        if (error || !step->node->processor.flush) continue;
        task->phase = LEAT__PHASE_FLUSH;
        int64_t stream_time_ms = task->access.stream_time_ms;
        task->access.timestamp_ms = stream_time_ms > 0 ? stream_time_ms : 0;
        /* A change takes well over this many bytes. */
        task->flush_ticks = task->store_count ? leat__state_open_bytes(task->state) / 8 : 0;
        leat__task_tick(task);
        leat__task_enter(task, step);
        step->node->processor.flush(&task->context, step->user);
        if ((error = leat__unit_end_callback(task)))
            error = leat_error_wrap(error, "flushing %s", step->label);
    }
    task->phase = LEAT__PHASE_UNIT;
    task->flushing = false;
    task->overdue = false;
    for (const leat__step *step = task->steps; step < task->steps + task->step_count; step++)
        task->overdue |= step->time_ms > step->quiet_until_ms;
    return error;
}

static leat_bytes encode_progress(leat__task *task)
{
    leat__progress *progress = &task->progress;
    progress->stream_time_ms = task->access.stream_time_ms;
    for (size_t i = 0; i < task->input_count; i++)
        progress->inputs[i].next = task->open->offsets[i] = task->inputs[i].next;
    leat__step_time *time = progress->times;
    for (size_t i = 0; i < task->step_count; i++)
        if (leat__step_timed(&task->steps[i])) (time++)->time_ms = task->steps[i].time_ms;

    leat_buf_clear(&task->encoded_progress);
    leat__progress_encode(progress, &task->encoded_progress);
    return leat_buf_bytes(&task->encoded_progress);
}

static leat_error *seal_state(leat__task *task)
{
    int32_t changelog = task->subtopology->changelog;
    const leat__topic *topic = &task->layout->topics[changelog];
    if (topic->max_record_bytes <= LEAT__RECORD_OVERHEAD_BYTES)
        return leat__too_large(topic, LEAT__RECORD_OVERHEAD_BYTES + 1);
    size_t room = topic->max_record_bytes - LEAT__RECORD_OVERHEAD_BYTES;
    leat__seal seal = {.grant = task->grant,
                       .wall_ms = task->wall_ms,
                       .progress = encode_progress(task),
                       .part_bytes = room < CHANGELOG_PART_BYTES ? room : CHANGELOG_PART_BYTES};
    if (!seal.progress.data) return leat_error_no_memory();

    leat__sealed sealed;
    leat_error *error = leat__state_seal(task->state, &seal, &sealed);
    if (error) return error;
    task->sequence = sealed.sequence;
    for (size_t i = 0; i < sealed.part_count; i++) {
        leat__output *output = leat__draft_add(task->open, changelog, task->partition);
        if (!output) return leat_error_no_memory();
        output->record = (leat_record){.value = sealed.parts[i], .timestamp_ms = task->wall_ms};
    }
    return NULL;
}

leat_error *leat__task_seal(leat__task *task, int64_t wall_ms, const leat__epoch **epoch)
{
    assert(!task->sealed && !leat__task_holds(task));
    leat__task_set_clock(task, wall_ms);
    leat_error *error = flush_steps(task);
    bool more = false;
    if (!error) error = leat__retention_apply(task, &more);
    if (!error) error = leat__task_seal_scrub(task);
    if (!error) error = leat__pack_staged(task);
    if (error || (error = leat__watermarks_seal(task))) return leat__task_error(task, error);
    bool misplaced = leat__note_misplaced(task);
    if ((error = seal_state(task))) return leat__task_error(task, error);

    leat__draft *draft = task->open;
    for (size_t i = 0; i < task->step_count; i++) {
        draft->steps[i] = (leat__step_count){task->steps[i].node->index, task->steps[i].records};
        task->steps[i].records = 0;
    }
    draft->epoch = (leat__epoch){.sequence = task->sequence,
                                 .grant = task->grant,
                                 .outputs = draft->outputs,
                                 .output_count = draft->output_count,
                                 .offsets = draft->offsets,
                                 .misplaced = misplaced,
                                 .counts = task->counts,
                                 .steps = draft->steps,
                                 .step_count = task->step_count};
    task->sealed = draft;
    task->open = &task->drafts[draft == &task->drafts[0]];
    task->open->usual_output_count = draft->output_count;
    task->dirty = more;
    task->took_input = false;
    task->sealed_wall_ms = wall_ms;
    if (task->writer) leat__writer_sealed(task);
    *epoch = &draft->epoch;
    return NULL;
}

void leat__task_commit(leat__task *task, int64_t next_offset)
{
    leat__draft *draft = task->sealed;
    assert(draft);
    leat__state_commit(task->state, next_offset);
    /* Its memory serves whichever task fills the next epoch. Tasks take turns at that, and if each
     * kept its largest, a lane would hold that many epochs. */
    if (draft->output_capacity > KEPT_OUTPUTS) {
        free(draft->outputs);
        draft->outputs = NULL;
        draft->output_capacity = 0;
    }
    if (draft->arena.reserved_bytes > KEPT_ARENA_BYTES) leat__arena_release(&draft->arena);
    leat_arena_reset(&draft->arena);
    draft->output_count = 0;
    draft->bytes = 0;
    draft->has_poison = false;
    if (!task->open->has_poison) task->poison_bytes = 0;
    task->sealed = NULL;
}
