/* Each sub-topology's tasks are shared by capacity among the nodes that take it, and a node's share
 * is the sum of those. So a sub-topology that only some nodes have, as in a rolling upgrade, does
 * not push their other tasks away. */
#include "runtime/placement_ledger.h"

#include "base/arena.h"

static void charge(leat__ledger *ledger, size_t shape, int32_t node, int64_t amount)
{
    if (node == LEAT__NOWHERE) return;
    ledger->excess[node] += amount;
    leat__shape_excess(ledger, shape)[node] += amount;
}

static int64_t fixed_point(double tasks)
{
    return (int64_t)(tasks * (double)(2 * LEAT__ONE_TASK) + 1) / 2;
}

static void share_out(leat__ledger *ledger, size_t shape, double *shares)
{
    const leat__placement *placement = ledger->placement;
    if (!placement->takers[shape]) return;
    size_t places = placement->first_task[shape + 1] - placement->first_task[shape];
    if (ledger->keepers) places *= leat__copies_wanted(placement, shape) - 1;

    double capacity = 0;
    for (size_t node = 0; node < placement->node_count; node++)
        if (placement->nodes[node].takes[shape]) capacity += placement->nodes[node].capacity;
    for (size_t node = 0; node < placement->node_count; node++) {
        if (!placement->nodes[node].takes[shape]) continue;
        double share = (double)places * placement->nodes[node].capacity / capacity;
        leat__shape_excess(ledger, shape)[node] = -fixed_point(share);
        shares[node] += share;
    }
}

bool leat__ledger_open(leat__placement *placement, bool keepers, leat_arena *scratch,
                       leat__ledger *out)
{
    size_t nodes = placement->node_count;
    double *shares = leat__arena_array(scratch, nodes, sizeof *shares);
    leat__ledger ledger = {
        .placement = placement,
        .scratch = scratch,
        .keepers = keepers,
        .excess = leat__arena_array(scratch, nodes, sizeof(int64_t)),
        .by_shape = leat__arena_array(scratch, nodes * placement->shape_count, sizeof(int64_t)),
    };
    if (!shares || !ledger.excess || !ledger.by_shape) return false;

    for (size_t shape = 0; shape < placement->shape_count; shape++)
        share_out(&ledger, shape, shares);
    /* Rounded once, so that three thirds make exactly one task. */
    for (size_t node = 0; node < nodes; node++)
        ledger.excess[node] = -fixed_point(shares[node]);

    for (size_t i = 0; i < placement->task_count; i++) {
        const leat__placed *task = &placement->tasks[i];
        for (size_t slot = keepers; slot < (keepers ? task->place_count : 1); slot++)
            charge(&ledger, task->shape, task->places[slot], LEAT__ONE_TASK);
    }
    *out = ledger;
    return true;
}

/* The keeper whose place the old home takes when `node` becomes the home, or 0 for none. */
static size_t displaced_keeper(const leat__placement *placement, const leat__placed *task,
                               int32_t node)
{
    for (size_t slot = 1; slot < task->place_count; slot++)
        if (task->places[slot] == node) return slot;
    int32_t old = task->places[0];
    if (old == LEAT__NOWHERE) return 0;

    bool clash = leat__crowding(placement, task, 0, node) > leat__crowding(placement, task, 0, old);
    for (size_t slot = 1; slot < task->place_count; slot++) {
        const leat__site *keeper = &placement->nodes[task->places[slot]];
        if (clash) {
            if (keeper->rack == placement->nodes[node].rack) return slot;
        } else if (!keeper->silent && leat__warm_on(task, old) &&
                   !leat__warm_on(task, task->places[slot]) &&
                   !leat__crowding(placement, task, 0, old) &&
                   placement->nodes[old].rack != placement->nodes[node].rack) {
            return slot; /* A warm copy is worth more than one that is still being built. */
        }
    }
    return 0;
}

void leat__ledger_move(leat__ledger *ledger, leat__placed *task, size_t slot, int32_t node)
{
    int32_t old = task->places[slot];
    charge(ledger, task->shape, old, -LEAT__ONE_TASK);
    charge(ledger, task->shape, node, LEAT__ONE_TASK);
    size_t keeper = slot ? 0 : displaced_keeper(ledger->placement, task, node);
    if (keeper)
        task->places[keeper] = old == LEAT__NOWHERE ? task->places[--task->place_count] : old;
    task->places[slot] = node;
}
