#include "topology/task_private.h"

#include "base/topic_id.h"

#define MINUTE_MS 60000

void leat__task_set_paused(leat__task *task, bool paused)
{
    if (task->paused == paused) return;
    task->paused = paused;
    task->head.known = false;
    task->minute_letters = 0;
}

void leat__task_set_skip(leat__task *task, leat__skip skip)
{
    task->skip = skip;
    task->screens = task->poison_count || skip.to.offset || skip.to.index;
}

void leat__task_limit_letters(leat__task *task, uint64_t per_minute)
{
    task->letter_limit = per_minute;
}

bool leat__task_take_trip(leat__task *task)
{
    bool tripped = task->tripped;
    task->tripped = false;
    return tripped;
}

leat__head leat__task_head(const leat__task *task)
{
    return task->head;
}

uint64_t leat__task_records(const leat__task *task)
{
    return task->counts.records;
}

/* A minute begins with the first letter after the last minute. */
void leat__count_letter(leat__task *task)
{
    if (!task->letter_limit || task->paused) return;
    if (task->wall_ms - task->minute_ms >= MINUTE_MS) task->minute_letters = 0;
    if (task->minute_letters++ == 0) task->minute_ms = task->wall_ms;
    if (task->minute_letters <= task->letter_limit) return;
    task->paused = task->tripped = true;
    LEAT__TRACE(task, yield, true);
}

leat_bytes leat__task_changelog(leat__task *task)
{
    const leat__topic *topic = &task->layout->topics[task->subtopology->changelog];
    if (!task->changelog.data)
        task->changelog = leat_arena_printf(&task->arena, "%s:%s", topic->name,
                                            leat__topic_id_hex(topic->id).text);
    return task->changelog;
}

/* The header goes no further, or it would hide this task's outputs from their readers. */
leat_error *leat__unit_replayed(leat__task *task, leat__input *input, const leat_record *record)
{
    leat_record original = *record;
    leat_bytes own = leat__task_changelog(task);
    if (!own.data) return leat_error_no_memory();
    if (!leat_bytes_equal(record->headers[--original.header_count].value, own)) return NULL;
    return leat__unit_input(task, input, &original, NULL);
}
