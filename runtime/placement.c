/* Placement starts from the places that tasks have, and mends them in stages:
 *
 *     homes:    give back to nodes that returned -> fill the vacant -> balance
 *     keepers:  fill the vacant -> spread over racks -> balance
 *
 * Any node can be a home, since the keepers are then fitted around it. How fresh a copy is decides
 * only which change is made, never whether one is. */
#include "runtime/placement.h"

#include "runtime/placement_ledger.h"

/* A node for a place. The fields after the first are in order of priority. */
typedef struct choice {
    int32_t node;
    size_t crowding;
    uint64_t freshness;
    int64_t shape_excess;
    int64_t excess;
} choice;

static bool is_better(const choice *a, const choice *b)
{
    if (b->node == LEAT__NOWHERE) return true;
    if (a->crowding != b->crowding) return a->crowding < b->crowding;
    if (a->freshness != b->freshness) return a->freshness > b->freshness;
    if (a->shape_excess != b->shape_excess) return a->shape_excess < b->shape_excess;
    return a->excess < b->excess;
}

/* 1 if the task's other places are in every rack, so that no node for `slot` could do better. */
static size_t least_crowding(const leat__placement *placement, const leat__placed *task,
                             size_t slot)
{
    size_t racks = 0;
    for (size_t i = 0; slot && i < task->place_count; i++) {
        bool first = i != slot;
        for (size_t j = 0; first && j < i; j++)
            first = j == slot || placement->nodes[task->places[j]].rack !=
                                     placement->nodes[task->places[i]].rack;
        racks += first;
    }
    return racks == placement->rack_count;
}

/* `next` comes with its node, its freshness, and the least that its crowding can be. */
static inline void consider(const leat__ledger *ledger, const leat__placed *task, size_t slot,
                            choice next, choice *best)
{
    /* Among copies, the total load comes first: evening it out later would cost a second move. */
    int32_t node = next.node;
    if (!slot && !next.freshness) next.shape_excess = leat__shape_excess(ledger, task->shape)[node];
    next.excess = ledger->excess[node];
    if (!is_better(&next, best) || !leat__may_hold(ledger->placement, task, node)) return;
    if (slot) {
        if (leat__among(task->places, task->place_count, node)) return;
        next.crowding = leat__crowding(ledger->placement, task, slot, node);
    }
    if (is_better(&next, best)) *best = next;
}

static choice choose(const leat__ledger *ledger, const leat__placed *task, size_t slot)
{
    const leat__placement *placement = ledger->placement;
    choice best = {.node = LEAT__NOWHERE};
    size_t least = least_crowding(placement, task, slot);
    for (const leat__holding *copy = task->copies; copy < task->copies + task->copy_count; copy++)
        consider(
            ledger, task, slot,
            (choice){.node = copy->node, .crowding = least, .freshness = leat__freshness(copy)},
            &best);
    if (best.node != LEAT__NOWHERE && best.crowding == least) return best;
    if (placement->waiting && task->granted) return best;

    size_t node = leat__search_start(placement, task);
    for (size_t i = 0; i < placement->node_count; i++) {
        consider(ledger, task, slot, (choice){.node = (int32_t)node, .crowding = least}, &best);
        if (++node == placement->node_count) node = 0;
    }
    return best;
}

static void give_back(leat__ledger *homes, leat__placed *task)
{
    const leat__placement *placement = homes->placement;
    for (int32_t node = 0; task->origin && (size_t)node < placement->node_count; node++) {
        if (placement->nodes[node].name != (task->origin | LEAT__FRESH_CLAIM)) continue;
        if (!leat__may_hold(placement, task, node)) continue;
        if (task->places[0] != node) leat__ledger_move(homes, task, 0, node);
        task->bound_for = node;
        task->given_back = true;
        task->origin = 0;
    }
}

static void fill_homes(leat__ledger *homes)
{
    const leat__placement *placement = homes->placement;
    /* Those with no choice go first, so that the others see the true loads. */
    for (size_t i = 0; i < placement->task_count; i++) {
        leat__placed *task = &placement->tasks[i];
        give_back(homes, task);
        if (task->places[0] == LEAT__NOWHERE && leat__may_hold(placement, task, task->owner))
            leat__ledger_move(homes, task, 0, task->owner);
    }
    for (size_t i = 0; i < placement->task_count; i++) {
        leat__placed *task = &placement->tasks[i];
        if (task->places[0] != LEAT__NOWHERE || !placement->takers[task->shape]) continue;
        int32_t node = choose(homes, task, 0).node;
        if (node != LEAT__NOWHERE) leat__ledger_move(homes, task, 0, node);
    }
}

static void fill_keepers(leat__ledger *keepers, leat__placed *task)
{
    while (task->places[0] != LEAT__NOWHERE && task->place_count < keepers->placement->width) {
        int32_t node = choose(keepers, task, task->place_count).node;
        if (node == LEAT__NOWHERE) return;
        task->places[task->place_count++] = LEAT__NOWHERE;
        leat__ledger_move(keepers, task, task->place_count - 1, node);
    }
}

static void spread_over_racks(leat__ledger *keepers, leat__placed *task)
{
    const leat__placement *placement = keepers->placement;
    if (task->places[0] == LEAT__NOWHERE) return;
    for (size_t slot = task->place_count - 1; slot > 0; slot--) {
        int32_t keeper = task->places[slot];
        size_t crowding = leat__crowding(placement, task, slot, keeper);
        if (crowding == least_crowding(placement, task, slot) || placement->nodes[keeper].silent)
            continue;
        choice other = choose(keepers, task, slot);
        if (other.node != LEAT__NOWHERE && other.crowding < crowding)
            leat__ledger_move(keepers, task, slot, other.node);
    }
}

/* Shares cannot be known while nodes are silent, or may yet return. */
static bool can_balance(const leat__placement *placement)
{
    for (size_t node = 0; node < placement->node_count; node++)
        if (placement->nodes[node].silent) return false;
    return !placement->waiting;
}

bool leat__placement_choose(leat__placement *placement, leat_arena *scratch)
{
    if (!placement->node_count) return true;
    bool balance = can_balance(placement);
    leat__ledger homes, keepers;

    if (!leat__ledger_open(placement, false, scratch, &homes)) return false;
    fill_homes(&homes);
    if (balance && !leat__balance(&homes)) return false;

    if (!leat__ledger_open(placement, true, scratch, &keepers)) return false;
    for (size_t i = 0; i < placement->task_count; i++) {
        spread_over_racks(&keepers, &placement->tasks[i]);
        fill_keepers(&keepers, &placement->tasks[i]);
    }
    return !balance || leat__balance(&keepers);
}
