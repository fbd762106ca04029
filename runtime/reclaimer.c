/* A disk gets a turn after deletions, once its task has gone idle, and now and then for the sake of
 * archive.purge.ms. The disk itself decides whether there is enough to gain, unless a scrub
 * leaves it no choice. */
#include "runtime/reclaimer.h"

#include "state/scrub.h"
#include <stdlib.h>

#define LONGEST_INTERVAL_MS 600000
/* Of the time, so much is rest while any task is busy. */
#define REST_PER_WORK 4
#define SCRUB_LOOK_INTERVAL_MS 500
#define SCRUB_RETRY_MS 2000

typedef struct task_notes {
    int64_t due_ms; /* 0 before the first look. */
    uint64_t changed;
    int64_t changed_ms;
    bool idle;
    _Atomic int64_t scrub_look_ms;
} task_notes;

struct leat__reclaimer {
    leat__job job;
    leat_node *node;
    leat__copy *copy;
    bool idle;
    int64_t rest_until_ms;
    int64_t logged_ms;

    int64_t busy_ms;
    size_t next;
    task_notes tasks[];
};

static void scrub(leat__reclaimer *reclaimer, leat__state *state)
{
    leat_node *node = reclaimer->node;
    if (leat__node_setback(node, leat__scrub_disk(state), "erasing from a state folder",
                           &reclaimer->logged_ms))
        reclaimer->tasks[reclaimer->copy - node->copies].scrub_look_ms =
            leat__now_ms(node) + SCRUB_RETRY_MS;
}

static leat_error *reclaim(leat__job *job)
{
    leat__reclaimer *reclaimer = (leat__reclaimer *)job;
    leat_node *node = reclaimer->node;
    int64_t began_ms = leat__now_ms(node);
    int64_t oldest_ms = node->archive ? leat__wall_ms(node) - node->config.pace.purge_stage_ms : 0;
    leat__state *state = leat__copy_pin(node, reclaimer->copy);
    if (state) scrub(reclaimer, state);
    if (state) leat__state_reclaim(state, oldest_ms, reclaimer->idle);
    if (state) leat__copy_unpin(node, reclaimer->copy);
    reclaimer->rest_until_ms = began_ms + (1 + REST_PER_WORK) * (leat__now_ms(node) - began_ms);
    return NULL;
}

static void destroy(leat__job *job)
{
    free(job);
}

leat__reclaimer *leat__reclaimer_new(leat_node *node)
{
    leat__reclaimer *reclaimer =
        calloc(1, sizeof *reclaimer + node->layout->task_count * sizeof *reclaimer->tasks);
    if (!reclaimer) return NULL;
    reclaimer->job.run = reclaim;
    reclaimer->job.destroy = destroy;
    reclaimer->node = node;
    return reclaimer;
}

void leat__reclaimer_free(leat__reclaimer *reclaimer)
{
    leat__job_drop(&reclaimer->job);
}

void leat__reclaimer_look(leat__reclaimer *reclaimer, size_t task, leat__state *state)
{
    const leat__pace *pace = &reclaimer->node->config.pace;
    task_notes *notes = &reclaimer->tasks[task];
    int64_t now_ms = leat__now_ms(reclaimer->node);
    int64_t interval_ms = pace->purge_stage_ms / 4;
    if (interval_ms > LONGEST_INTERVAL_MS) interval_ms = LONGEST_INTERVAL_MS;
    uint64_t changed = leat__state_changed(state);
    if (changed != notes->changed) {
        notes->changed = changed;
        notes->changed_ms = reclaimer->busy_ms = now_ms;
    }
    bool idle = now_ms - notes->changed_ms >= pace->idle_ms &&
                leat__state_durable(state).sequence >= changed;
    if (!notes->due_ms) notes->due_ms = now_ms + interval_ms;
    if (leat__state_take_deletions(state) || (idle && !notes->idle)) notes->due_ms = now_ms;
    notes->idle = idle;
    if (now_ms < notes->scrub_look_ms || reclaimer->job.running) return;
    notes->scrub_look_ms = now_ms + SCRUB_LOOK_INTERVAL_MS;
    if (leat__scrub_disk_due(state)) notes->due_ms = now_ms;
}

void leat__reclaimer_go_on(leat__reclaimer *reclaimer)
{
    leat_node *node = reclaimer->node;
    size_t count = node->layout->task_count;
    int64_t now_ms = leat__now_ms(node);
    bool busy = now_ms - reclaimer->busy_ms < node->config.pace.idle_ms;
    if (reclaimer->job.running || (busy && now_ms < reclaimer->rest_until_ms)) return;
    for (size_t tried = 0; tried < count; tried++) {
        size_t task = reclaimer->next++ % count;
        task_notes *notes = &reclaimer->tasks[task];
        if (!notes->due_ms || now_ms < notes->due_ms) continue;
        notes->due_ms = 0;
        reclaimer->copy = &node->copies[task];
        reclaimer->idle = notes->idle;
        leat__job_launch(&reclaimer->job, leat__crew_launcher(&node->porters));
        return;
    }
}
