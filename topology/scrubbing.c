#include "topology/scrubbing.h"

#include "state/review_purge.h"
#include "topology/watermarks.h"
#include <leat/erasure.h>

void leat_scrub(leat_context *context)
{
    leat__task *task = leat__task_of(context);
    task->wants_scrub = task->dirty = true;
}

void leat__task_set_scrub(leat__task *task, leat__scrub *scrub)
{
    task->scrub = scrub;
}

leat_error *leat__task_seal_scrub(leat__task *task)
{
    if (!task->wants_scrub || !task->scrub) return NULL;
    task->wants_scrub = false;
    return leat__scrub_ask(task->state, task->scrub, task->wall_ms);
}

void leat__task_purge(leat__task *task)
{
    for (size_t i = 0; i < task->store_count; i++)
        if (task->stores[i].review) leat__review_purge(task->stores[i].review);
}

bool leat__task_is_purged(const leat__task *task)
{
    for (size_t i = 0; i < task->store_count; i++)
        if (task->stores[i].review && !leat__review_is_purged(task->stores[i].review)) return false;
    return true;
}

leat_error *leat__task_pad_input(leat__task *task, size_t input, int64_t wall_ms)
{
    leat_record blank = {.value = leat__blank_mark(&task->open->arena), .timestamp_ms = wall_ms};
    leat__output *output =
        blank.value.data
            ? leat__draft_add(task->open, task->subtopology->inputs[input], task->partition)
            : NULL;
    if (!output) return leat_error_no_memory();
    output->record = blank;
    return NULL;
}
