/* From the old tasks' offsets and times to the new ones'. Every new task gets the latest time of
 * any old one, since with an earlier one a window that has been emitted could open again. */
#include "runtime/rescale_private.h"

#include "topology/progress.pb-c.h"
#include "topology/times.h"

/* A list that grows by one. NULL if memory ran out. */
static void *lengthened(leat_arena *arena, const void *list, size_t count)
{
    void *longer = leat__arena_array(arena, count + 1, sizeof(void *));
    return longer && count ? memcpy(longer, list, count * sizeof(void *)) : longer;
}

static void raise_time(leat_arena *arena, Leat__RescaleTime ***list, size_t *count,
                       const char *step, int64_t time_ms)
{
    for (size_t i = 0; i < *count; i++) {
        if (strcmp((*list)[i]->step, step) != 0) continue;
        (*list)[i]->time_ms = leat__later((*list)[i]->time_ms, time_ms);
        return;
    }
    Leat__RescaleTime **times = lengthened(arena, *list, *count);
    Leat__RescaleTime *added = leat__arena_array(arena, 1, sizeof *added);
    char *name = leat__arena_string(arena, step);
    if (!times || !added || !name) return;
    leat__rescale_time__init(added);
    added->step = name;
    added->time_ms = time_ms;
    (*list = times)[(*count)++] = added;
}

static void note_times(leat_arena *arena, Leat__RescaleMove *move, const leat__progress *progress)
{
    raise_time(arena, &move->times, &move->n_times, "", progress->stream_time_ms);
    for (size_t i = 0; i < progress->time_count; i++)
        raise_time(arena, &move->times, &move->n_times, progress->times[i].step,
                   progress->times[i].time_ms);
    for (size_t i = 0; progress->watermarks && i < progress->watermarks->n_waits; i++)
        raise_time(arena, &move->waits, &move->n_waits, progress->watermarks->waits[i]->step,
                   progress->watermarks->waits[i]->longest_ms);
}

static Leat__RescaleInput *input_of(leat_arena *arena, Leat__RescaleMove *move, const char *topic,
                                    leat__topic_id id)
{
    for (size_t i = 0; i < move->n_inputs; i++)
        if (strcmp(move->inputs[i]->topic, topic) == 0) return move->inputs[i];
    Leat__RescaleInput **inputs = lengthened(arena, move->inputs, move->n_inputs);
    Leat__RescaleInput *added = leat__arena_array(arena, 1, sizeof *added);
    if (!inputs || !added) return NULL;
    leat__rescale_input__init(added);
    added->topic = leat__arena_string(arena, topic);
    added->topic_id = leat__keep_topic_id(arena, id);
    added->offsets = leat__arena_array(arena, (size_t)move->from, sizeof *added->offsets);
    if (arena->failed) return NULL;
    while (added->n_offsets < (size_t)move->from)
        added->offsets[added->n_offsets++] = -1;
    return (move->inputs = inputs)[move->n_inputs++] = added;
}

static leat_error *note_offset(leat__rescaling *self, Leat__RescaleMove *move, int32_t partition,
                               leat__input_progress read)
{
    if (read.next.offset < 0) return NULL;
    Leat__RescaleInput *input = input_of(&self->old.arena, move, read.topic, read.id);
    if (!input) return leat_error_no_memory();
    input->offsets[partition] = read.next.offset;
    return leat__rescale_check_read(self, input, (size_t)partition);
}

/* The last build may have read a topic in whose place this one reads another. */
leat_error *leat__rescale_note_progress(leat__rescaling *self, Leat__RescaleMove *move,
                                        const leat__stopped_task *task)
{
    const leat__layout *old = self->old.layout;
    leat_error *error = NULL;
    for (size_t i = 0; i < task->subtopology->input_count && !error; i++) {
        const leat__topic *topic = &old->topics[task->subtopology->inputs[i]];
        error = note_offset(self, move, task->partition,
                            (leat__input_progress){topic->name, topic->id, task->offsets[i]});
    }
    for (size_t i = 0; i < task->progress.input_count && !error; i++)
        if (leat__layout_topic(old, task->progress.inputs[i].topic) < 0)
            error = note_offset(self, move, task->partition, task->progress.inputs[i]);
    note_times(&self->old.arena, move, &task->progress);
    return !error && self->old.arena.failed ? leat_error_no_memory() : error;
}

/* Partitions that are new, and topics that are, are read from their start, whatever `start.from`
 * says. */
static leat_error *seed_offsets(leat__seeder *seeder, const Leat__RescaleMove *move, int32_t index,
                                leat_arena *arena)
{
    const leat__topic *topic = &leat__seeder_layout(seeder)->topics[index];
    const Leat__RescaleInput *read = NULL;
    for (size_t i = 0; i < move->n_inputs; i++)
        if (leat__is_topic_id(move->inputs[i]->topic_id, topic->id)) read = move->inputs[i];
    leat__place *starts = NULL;
    leat_error *error = leat__topic_offsets(leat__seeder_platform(seeder), topic->name,
                                            topic->partitions, LEAT__LOG_START, arena, &starts);
    for (int32_t at = 0; !error && at < topic->partitions; at++) {
        bool is_known = read && (size_t)at < read->n_offsets && read->offsets[at] >= 0;
        leat__seeder_set_offset(seeder, index, at,
                                is_known ? read->offsets[at] : starts[at].offset);
    }
    return error;
}

static Leat__Stored__Watermarks *watermarks_of(const Leat__RescaleMove *move, leat_arena *arena)
{
    Leat__Stored__Watermarks *marks = leat__arena_array(arena, 1, sizeof *marks);
    Leat__Stored__TimerWait *waits = leat__arena_array(arena, move->n_waits, sizeof *waits);
    Leat__Stored__TimerWait **list =
        leat__arena_array(arena, move->n_waits, sizeof(Leat__Stored__TimerWait *));
    if (arena->failed) return NULL;
    leat__stored__watermarks__init(marks);
    marks->round_ms = -1;
    marks->waits = list;
    for (size_t i = 0; i < move->n_waits; i++) {
        leat__stored__timer_wait__init(&waits[i]);
        waits[i].step = move->waits[i]->step;
        waits[i].longest_ms = move->waits[i]->time_ms;
        list[marks->n_waits++] = &waits[i];
    }
    return marks;
}

leat_error *leat__rescale_seed_progress(leat__rescaling *self, const Leat__RescaleMove *move,
                                        leat__seeder *seeder)
{
    const leat__layout *layout = leat__seeder_layout(seeder);
    const leat__subtopology *tasks =
        &layout->subtopologies[leat__rescale_subtopology(layout, move)];
    Leat__Stored__Watermarks *marks = move->n_waits ? watermarks_of(move, &self->old.arena) : NULL;
    leat_error *error = self->old.arena.failed ? leat_error_no_memory() : NULL;
    for (size_t i = 0; i < tasks->input_count && !error; i++)
        error = seed_offsets(seeder, move, tasks->inputs[i], &self->old.arena);
    for (size_t task = tasks->first_task; task < tasks->first_task + (size_t)move->to; task++) {
        leat__seeder_set_watermarks(seeder, task, marks);
        for (size_t i = 0; i < move->n_times && !error; i++)
            error = leat__seeder_set_time(seeder, task,
                                          *move->times[i]->step ? move->times[i]->step : NULL,
                                          move->times[i]->time_ms);
    }
    return error;
}
