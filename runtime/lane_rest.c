/* A lane's answers to the closer. A task rests once it has nothing to do, and has committed the
 * epochs that were open or in flight when that was first so. */
#include "runtime/lane.h"

#include "runtime/bounds.h"
#include "runtime/sinks.h"
#include "topology/rest.h"

static bool rests(leat__lane *lane, leat__slot *slot, uint64_t asked)
{
    if (slot->asked != asked) {
        /* That round ends after the question, and so has the last watermark. */
        slot->last_round_ms = leat__broker_ms(lane->node);
        slot->rest_sequence = 0;
        if (slot->copy->subtopology->publishes && slot->last_round_ms < 0) return false;
        slot->asked = asked;
    }
    if (!leat__task_come_to_rest(slot->task, slot->last_round_ms)) {
        slot->rest_sequence = 0;
        return false;
    }
    uint64_t committed = leat__state_position(slot->state, NULL).sequence;
    if (!slot->rest_sequence)
        slot->rest_sequence = committed + slot->flying + leat__task_dirty(slot->task);
    lane->eager |= committed < slot->rest_sequence;
    return slot->sealed && committed >= slot->rest_sequence;
}

void leat__lane_rest(leat__lane *lane)
{
    leat__bounds *bounds = lane->node->bounds;
    uint64_t asked = bounds->asked;
    for (size_t i = 0; asked && i < lane->active_count; i++) {
        leat__slot *slot = lane->active[i];
        _Atomic uint64_t *rested = &bounds->rested[slot - lane->slots];
        if (*rested != asked && !slot->finishing && rests(lane, slot, asked)) *rested = asked;
    }
}
