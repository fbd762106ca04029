/* How a lane's tasks take the operator's orders. */
#include "runtime/lane.h"

#include "runtime/view.h"
#include <inttypes.h>

void leat__slot_obey(leat__lane *lane, leat__slot *slot)
{
    leat_node *node = lane->node;
    leat__levers *levers = &slot->copy->levers;
    bool tripped = leat__task_take_trip(slot->task);
    uint64_t trip_id = tripped ? node->platform->random(node->platform) | 1 : 0;
    leat__lock(node);
    if (tripped) {
        levers->trip_id = trip_id;
        levers->trip_sent = false;
        levers->paused_ms = leat__wall_ms(node);
    }
    bool paused = levers->stopped = leat__levers_paused(levers);
    if (paused && !slot->paused) levers->stopped_records = leat__task_records(slot->task);
    if (!paused && slot->paused) levers->head.known = slot->head.known = false;
    leat__skip skip = levers->skip;
    leat__unlock(node);

    leat__task_set_paused(slot->task, paused);
    leat__task_set_skip(slot->task, skip);
    if (paused == slot->paused) return;
    slot->paused = paused;
    slot->pressed |= paused && slot->writes;
    if (tripped) {
        leat__log_printf(&node->log, LEAT_LOG_ERROR,
                         "task %s is paused: it had over %" PRIu64 " dead letters in a minute",
                         slot->copy->name, node->config.dead_letter_limit);
        leat__node_hurry_probe(node);
    } else {
        leat__log_printf(&node->log, LEAT_LOG_INFO, "task %s is %s", slot->copy->name,
                         paused ? "paused" : "resumed");
    }
}

void leat__lane_obey(leat__lane *lane)
{
    lane->trace.yield = false;
    lane->backlog = true; /* Every task has broken off. */
    for (size_t i = 0; i < lane->active_count; i++)
        if (lane->active[i]->task) leat__slot_obey(lane, lane->active[i]);
}

void leat__slot_note_head(leat__lane *lane, leat__slot *slot)
{
    slot->head = leat__task_head(slot->task);
    leat__lock(lane->node);
    slot->copy->levers.head = slot->head;
    leat__unlock(lane->node);
}
