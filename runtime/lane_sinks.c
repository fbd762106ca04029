/* A lane's writers and publishers of two-phase sinks.
 *
 * A writer holds its epoch for a whole round. So writers have a room of their own, shared evenly,
 * and however long one of them waits, the lane's other tasks have all of theirs. Whatever needs a
 * writer to commit presses it, and it then ends its round early. */
#include "runtime/lane.h"

#include "runtime/bounds.h"
#include "runtime/sinks.h"

#define NOTE_INTERVAL_MS 100
/* Memory is often short for a moment, until the next flush. */
#define SHORT_OF_MEMORY_MS 500
/* A sweep takes a few commits, and has a sixth of the retention. */
#define COMMITS_PER_RETENTION 24

size_t leat__lane_writer_bytes(const leat__lane *lane)
{
    return lane->node->config.held_bytes / lane->writer_count;
}

static bool is_pressed(const leat__lane *lane, const leat__slot *slot, int64_t now_ms)
{
    const leat_node *node = lane->node;
    size_t bytes = leat__task_open_bytes(slot->task), room = leat__lane_writer_bytes(lane);
    if (slot->pressed || bytes >= room || now_ms >= slot->refresh_ms) return true;
    if (bytes && now_ms - lane->had_memory_ms >= SHORT_OF_MEMORY_MS) return true;
    int64_t retention_ms = node->retentions_ms[slot->copy->subtopology->changelog];
    int64_t sealed_ms = slot->refresh_ms - node->config.offsets_refresh_ms;
    return retention_ms &&
           (bytes >= room / 2 || now_ms - sealed_ms >= retention_ms / COMMITS_PER_RETENTION);
}

static void turn_slot(leat__lane *lane, leat__slot *slot, leat__sink_turn turn)
{
    turn.pressed = slot->writes && is_pressed(lane, slot, turn.now_ms);
    turn.leaving = slot->finishing;
    atomic_store_explicit(&lane->traced, slot->copy, memory_order_relaxed);
    leat_error *error = leat__task_turn_sinks(slot->task, &turn);
    if (error && slot->writes)
        leat__slot_break(lane, slot, error);
    else if (error)
        leat__slot_finish(lane, slot, error);
    lane->eager |= turn.wants_commit;
    if (!slot->writes) return;
    slot->copy->round_ms = leat__task_last_round_ms(slot->task);
    lane->retiring |= slot->finishing && !leat__task_holds(slot->task);
}

void leat__lane_turn_sinks(leat__lane *lane, int64_t now_ms, bool no_memory)
{
    leat_node *node = lane->node;
    leat__sink_turn turn = {
        .now_ms = now_ms, .wall_ms = leat__wall_ms(node), .broker_ms = leat__broker_ms(node)};
    turn.flushing = node->bounds && node->bounds->flushing;
    if (!no_memory) lane->had_memory_ms = now_ms;
    bool notes = now_ms - lane->noted_ms >= NOTE_INTERVAL_MS;
    if (notes) lane->noted_ms = now_ms;
    for (size_t i = 0; i < lane->active_count; i++) {
        leat__slot *slot = lane->active[i];
        if (slot->broken || !(slot->writes || slot->copy->subtopology->publishes)) continue;
        turn_slot(lane, slot, turn);
        if (notes) leat__sinks_note(node, slot->task, true);
    }
}
