/* How tasks enter and leave a lane. */
#include "runtime/bounds.h"
#include "runtime/deaths.h"
#include "runtime/lane.h"
#include "runtime/sinks.h"
#include "topology/watermarks.h"

#include <inttypes.h>
#include <stdlib.h>

/* How long a new task's first epoch waits for input to share a transaction with. */
#define FIRST_EPOCH_MS 100

void leat__slot_finish(leat__lane *lane, leat__slot *slot, leat_error *error)
{
    slot->finishing = lane->retiring = true;
    if (error && slot->task && !slot->broken) leat__watermarks_park(slot->task);
    if (slot->error)
        leat_error_free(error);
    else
        slot->error = error;
}

void leat__slot_break(leat__lane *lane, leat__slot *slot, leat_error *error)
{
    slot->broken = true;
    leat__slot_finish(lane, slot, error);
}

static leat_error *open_reader(leat__lane *lane)
{
    leat_node *node = lane->node;
    if (lane->source.reader) return NULL;
    return node->platform->reader_open(node->platform, node->config.prefetch_bytes,
                                       lane->worker.bell, &lane->source.reader);
}

/* A lane connects when a task is on its way, so that the task does not wait for that. */
static void connect_ahead(leat__lane *lane)
{
    if (!lane->flying && strcmp(lane->committer.member_id, lane->member_id) != 0) {
        lane->committer.parcel_count = 0;
        leat__lane_fly(lane);
    }
    leat_error_free(open_reader(lane)); /* The task will meet the error again, and report it. */
}

static leat_error *open_slot(leat__lane *lane, leat__slot *slot, leat_arena *arena)
{
    leat_node *node = lane->node;
    leat__copy *copy = slot->copy;
    const leat__subtopology *subtopology = copy->subtopology;
    leat__offset *start = calloc(subtopology->input_count, sizeof *start);
    if (!start) return leat_error_no_memory();
    slot->committed = start;
    leat__task_options options = {
        .layout = node->layout,
        .settings = node->settings,
        .subtopology = (size_t)(subtopology - node->layout->subtopologies),
        .partition = copy->partition,
        .state = slot->state,
        .globals = node->global_states,
        .start = start,
        .grant = slot->grant,
        .wall_ms = leat__wall_ms(node),
        .trace = &lane->trace,
        .log = node->log,
        .pace = node->config.pace,
        .launcher = leat__crew_launcher(&node->porters),
        .launchers = {leat__crew_launcher(&node->jobbers), leat__crew_launcher(&node->preparers),
                      leat__crew_launcher(&node->publishers)},
    };
    if (subtopology->writes || subtopology->publishes)
        options.random = node->platform->random(node->platform);
    leat__lock(node);
    for (size_t i = 0; i < subtopology->input_count; i++)
        start[i] = copy->inputs[i].next;
    leat_error *error = leat__deaths_poisons(node, copy, arena, &options);
    leat__unlock(node);

    if (!error) error = open_reader(lane);
    slot->refresh_ms = leat__now_ms(node) + FIRST_EPOCH_MS;
    if (!error)
        error = leat__feed_open(&lane->source, node->layout, subtopology, copy->partition, start,
                                &slot->feed);
    for (size_t i = 0; !error && node->bounds && i < subtopology->input_count; i++)
        leat__feed_bound(slot->feed, i, start[i].offset,
                         leat__bounds_end(node, subtopology->inputs[i], copy->partition));
    lane->traced = copy;
    if (!error) error = leat__task_open(&options, &slot->task);
    if (error) return error;
    leat__task_limit_letters(slot->task, node->config.dead_letter_limit);
    leat__slot_obey(lane, slot);
    return leat__upkeep_open(node, copy, slot->task, slot->grant, &slot->upkeep);
}

/* The member id is read together with the grants, so every slot that is not broken was granted to
 * `lane->member_id`. Returns how many tasks the node has or expects. */
static size_t read_grants(leat__lane *lane)
{
    leat_node *node = lane->node;
    size_t tasks = 0;
    leat__lock(node);
    memcpy(lane->member_id, node->member_id, sizeof lane->member_id);
    for (size_t i = 0; i < node->layout->task_count; i++) {
        leat__copy *copy = &node->copies[i];
        leat__slot *slot = &lane->slots[i];
        tasks += node->member_id[0] && (copy->expected || leat__copy_runnable(node, copy));
        if (copy->lane != lane) continue;
        if (!slot->copy) {
            *slot = (leat__slot){.copy = copy,
                                 .state = copy->state,
                                 .grant = copy->running,
                                 .writes = copy->subtopology->writes != NULL};
            lane->writer_count += slot->writes;
            lane->active[lane->active_count++] = slot;
        }
        if (copy->damage) leat__slot_finish(lane, slot, copy->damage);
        copy->damage = NULL;
        if (copy->grant != slot->grant)
            leat__slot_break(lane, slot, NULL);
        else if (!leat__copy_runnable(node, copy))
            leat__slot_finish(lane, slot, NULL);
    }
    leat__unlock(node);
    return tasks;
}

void leat__lane_take_news(leat__lane *lane)
{
    size_t known = lane->active_count;
    if (read_grants(lane) > lane->committer.lane) connect_ahead(lane); /* Lanes fill in order. */
    for (size_t i = known; i < lane->active_count; i++) {
        leat__slot *slot = lane->active[i];
        leat_arena arena = {0};
        leat_error *error = slot->finishing ? NULL : open_slot(lane, slot, &arena);
        leat__arena_release(&arena);
        if (!slot->upkeep)
            leat__slot_break(lane, slot, error);
        else
            leat__log_printf(&lane->node->log, LEAT_LOG_INFO,
                             "task %s is active, after epoch %" PRIu64, slot->copy->name,
                             leat__state_position(slot->state, NULL).sequence);
    }
}

static void give_back(leat__lane *lane, leat__slot *slot)
{
    leat_node *node = lane->node;
    leat__copy *copy = slot->copy;
    if (slot->task) leat__slot_obey(lane, slot); /* It may have tripped in its last epoch. */
    lane->traced = copy;
    lane->open_bytes -= slot->open_bytes;
    lane->writer_count -= slot->writes;
    copy->round_ms = 0;
    if (slot->task) leat__sinks_note(node, slot->task, false);
    leat__feed_close(slot->feed);
    free(slot->committed);
    leat__lock(node);
    bool leaving = node->leaving;
    leat__unlock(node);
    leat__upkeep_close(slot->upkeep, leaving && !slot->broken, slot->error);
    if (slot->task) leat__task_close(slot->task);
    if (slot->error)
        leat__copy_park(node, copy, slot->error);
    else if (slot->task)
        leat__log_printf(&node->log, LEAT_LOG_INFO, "task %s is %s", copy->name,
                         slot->broken ? "no longer ours" : "committed and released");

    leat__lock(node);
    if (slot->lost && copy->grant == slot->grant) copy->released = slot->grant;
    if (!slot->error) copy->running = 0;
    copy->levers.head = slot->head;
    copy->levers.stopped = false;
    copy->lane = NULL;
    lane->load--;
    leat__unlock(node);
    *slot = (leat__slot){0};
    leat__worker_wake(&node->follower);
    leat__worker_wake(&node->control);
}

void leat__lane_retire(leat__lane *lane)
{
    size_t kept = 0;
    lane->retiring = false;
    for (size_t i = 0; i < lane->active_count; i++) {
        leat__slot *slot = lane->active[i];
        if (slot->finishing && !slot->flying && (slot->broken || !leat__task_dirty(slot->task))) {
            give_back(lane, slot);
            continue;
        }
        /* A writer must end its round first, and the lane has nothing to hurry for meanwhile. */
        lane->retiring |= slot->finishing && (slot->broken || !leat__task_holds(slot->task));
        lane->active[kept++] = slot;
    }
    lane->active_count = kept;
}
