/** What the stages of placement share: each node's load against its fair share. */
#ifndef LEAT_RUNTIME_PLACEMENT_LEDGER_H
#define LEAT_RUNTIME_PLACEMENT_LEDGER_H

#include "runtime/placement.h"

/** One task, in the fixed point of a ledger. */
#define LEAT__ONE_TASK ((int64_t)1 << 20)

/** The homes, or the keepers, that each node has beyond its share. */
typedef struct leat__ledger {
    leat__placement *placement;
    leat_arena *scratch;
    bool keepers;
    int64_t *excess;   /**< By node. */
    int64_t *by_shape; /**< By shape, then node. */
} leat__ledger;

/** False if memory ran out, here and below. */
bool leat__ledger_open(leat__placement *placement, bool keepers, leat_arena *scratch,
                       leat__ledger *out);

/** Puts `node` in one of the ledger's places of `task`. A new home may displace a keeper. */
void leat__ledger_move(leat__ledger *ledger, leat__placed *task, size_t slot, int32_t node);

/** Moves places until every node is within one task of its share, where the rules allow. */
bool leat__balance(leat__ledger *ledger);

/** The last stage of balancing keepers. */
bool leat__pass_along_chains(leat__ledger *keepers);

/** Whether a place should move between nodes with these excesses. */
static inline bool leat__evens_out(int64_t giver, int64_t taker)
{
    return giver - taker > LEAT__ONE_TASK && (giver >= LEAT__ONE_TASK || taker <= -LEAT__ONE_TASK);
}

static inline int64_t *leat__shape_excess(const leat__ledger *ledger, size_t shape)
{
    return ledger->by_shape + shape * ledger->placement->node_count;
}

/** How many of the task's places, other than `slot`, are in the rack of `node`. */
static inline size_t leat__crowding(const leat__placement *placement, const leat__placed *task,
                                    size_t slot, int32_t node)
{
    size_t count = 0;
    for (size_t i = 0; i < task->place_count; i++) {
        if (i == slot || task->places[i] == LEAT__NOWHERE) continue;
        count += placement->nodes[task->places[i]].rack == placement->nodes[node].rack;
    }
    return count;
}

/** Whether the rules let one place of `task` move to `node`. */
static inline bool leat__may_move(const leat__placement *placement, const leat__placed *task,
                                  size_t slot, int32_t node)
{
    if (!placement->nodes[node].takes[task->shape]) return false;
    return !slot || (!leat__among(task->places, task->place_count, node) &&
                     leat__crowding(placement, task, slot, node) <=
                         leat__crowding(placement, task, slot, task->places[slot]));
}

/** A rack that the place cannot move to, or UINT32_MAX. Where racks are few, testing for it first
 *  spares a search most of its calls to leat__may_move(). */
static inline uint32_t leat__barred_rack(const leat__placement *placement, const leat__placed *task,
                                         size_t slot)
{
    size_t own = leat__crowding(placement, task, slot, task->places[slot]);
    for (size_t i = 0; slot && i < task->place_count; i++)
        if (i != slot && task->places[i] != LEAT__NOWHERE &&
            leat__crowding(placement, task, slot, task->places[i]) > own)
            return placement->nodes[task->places[i]].rack;
    return UINT32_MAX;
}

/** Where a search of the nodes starts. It differs from task to task, so that the standbys of one
 *  node's tasks lie on many nodes, which then share its work if it dies. */
static inline size_t leat__search_start(const leat__placement *placement, const leat__placed *task)
{
    uint64_t mixed = (uint64_t)(task - placement->tasks) * UINT64_C(0x9e3779b97f4a7c15);
    return (size_t)((mixed >> 32) * placement->node_count >> 32);
}

#endif
