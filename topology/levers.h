/** What an operator can do to a running task, and what a dead letter says about being replayed.
 *  The task's own thread calls these. */
#ifndef LEAT_TOPOLOGY_LEVERS_H
#define LEAT_TOPOLOGY_LEVERS_H

#include "topology/task.h"

static inline bool leat__is_replayed(const leat_record *record)
{
    return record->header_count && leat_bytes_equal(record->headers[record->header_count - 1].name,
                                                    LEAT_LITERAL(LEAT_HEADER_REPLAY));
}

/** The records of one input from `from` until just before `to`. Zero holds none. */
typedef struct leat__skip {
    int32_t input;
    leat__offset from, to;
} leat__skip;

/** The record that a task has stopped in front of. */
typedef struct leat__head {
    bool known;
    int32_t input;
    leat__offset at;
} leat__head;

static inline bool leat__offset_before(leat__offset a, leat__offset b)
{
    return a.offset < b.offset || (a.offset == b.offset && a.index < b.index);
}

static inline bool leat__skip_holds(const leat__skip *skip, ptrdiff_t input, leat__offset at)
{
    return leat__offset_before(at, skip->to) && input == skip->input &&
           !leat__offset_before(at, skip->from);
}

/** A paused task runs no record and no timer. It still seals epochs, and its policies go on. */
void leat__task_set_paused(leat__task *task, bool paused);

/** These records become dead letters unseen by any callback, even while the task is paused. */
void leat__task_set_skip(leat__task *task, leat__skip skip);

/** With more dead letters than this in a minute, the task pauses itself and sets its trace's
 *  `yield`. 0: no limit. */
void leat__task_limit_letters(leat__task *task, uint64_t per_minute);

/** Whether it has done so since this was last called. */
bool leat__task_take_trip(leat__task *task);

/** Known after leat__task_process() has failed on a record, or has been given one while paused. */
leat__head leat__task_head(const leat__task *task);

/** How many records it has taken, committed or not. */
uint64_t leat__task_records(const leat__task *task);

#endif
