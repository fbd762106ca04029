/* Evens out one ledger, by a local search. Every step lowers the sum of the squared excesses (a
 * trade: of those by shape, keeping the totals even), so the search ends, and a placement that is
 * even stays as it is.
 *
 * Single moves come first, cheapest first. Then homes are traded to mix each node's sub-topologies,
 * and keepers are passed along chains where the rack rule bars a direct move. */
#include "base/arena.h"
#include "runtime/placement_ledger.h"

/* The cost of a move is a sum of these, so each matters more than all those below it. */
enum {
    COST_ROUNDABOUT = 1 << 9,   /* For each end that did not have to give, or to take. */
    COST_ABANDONS = 1 << 8,     /* It gives up a warm-up. */
    COST_DISTURBS = 1 << 7,     /* It changes a place that was settled. */
    COST_REHOMES = 1 << 6,      /* The same, for a task that moves anyway if its origin returns. */
    COST_CLUMPS_HOMES = 1 << 3, /* Up to four times: see clumping(). */
    COST_BUILDS = 1 << 2,       /* The taker has no copy. */
    COST_WASTES = 1 << 1,       /* The giver has one. */
    COST_DISPLACES = 1 << 0,    /* The new home is in a keeper's rack. */
    COST_IMPOSSIBLE = UINT16_MAX
};

/* Two nodes may differ by this much in one shape before tasks are paused only to mend that. With
 * less, a node that comes or goes would move tasks between the others. */
#define BORNE_GAP (3 * LEAT__ONE_TASK)

typedef struct move {
    int32_t node;
    unsigned cost;
} move;

static unsigned giver_reluctance(int64_t excess)
{
    return excess >= LEAT__ONE_TASK ? 0 : excess > 0 ? 1 : 2;
}

static unsigned taker_reluctance(int64_t excess)
{
    return giver_reluctance(-excess);
}

/* Nothing for a place that was chosen just now, since no node has acted on it. */
static unsigned upheaval(const leat__placed *task, size_t slot)
{
    int32_t node = task->places[slot];
    if (node == task->owner) return !slot && task->origin ? COST_REHOMES : COST_DISTURBS;
    if (!slot) return node == task->bound_for ? COST_ABANDONS : 0;
    if (!leat__among(task->followers, task->follower_count, node)) return 0;
    return leat__warm_on(task, node) ? COST_DISTURBS : COST_ABANDONS;
}

/* Leaving a task with its owner is no upheaval. But a node that returns before others should keep
 * its own tasks, and pass on theirs, since it has no claim once it is back. */
static unsigned saving(const leat__placed *task)
{
    unsigned saved = upheaval(task, 0);
    return task->given_back && saved == COST_ABANDONS ? saved - COST_DISTURBS : saved;
}

/* How far one end of a move is from needing it for the sake of the task's sub-topology. */
static unsigned clumping(size_t slot, unsigned reluctance)
{
    return slot ? 0 : reluctance * COST_CLUMPS_HOMES;
}

static unsigned cost_to_give(const leat__ledger *ledger, const leat__placed *task, size_t slot)
{
    int32_t node = task->places[slot];
    return giver_reluctance(ledger->excess[node]) * COST_ROUNDABOUT + upheaval(task, slot) +
           clumping(slot, giver_reluctance(leat__shape_excess(ledger, task->shape)[node])) +
           (leat__copy_on(task, node) ? COST_WASTES : 0);
}

/* `cost` is what the move costs apart from who takes it. */
static inline void consider(const leat__ledger *ledger, const leat__placed *task, size_t slot,
                            int32_t node, unsigned cost, move *best)
{
    if (!leat__evens_out(ledger->excess[task->places[slot]], ledger->excess[node])) return;
    cost += taker_reluctance(ledger->excess[node]) * COST_ROUNDABOUT +
            clumping(slot, taker_reluctance(leat__shape_excess(ledger, task->shape)[node]));
    if (cost >= best->cost || !leat__may_move(ledger->placement, task, slot, node)) return;
    if (!slot && leat__crowding(ledger->placement, task, 0, node)) cost += COST_DISPLACES;
    if (cost < best->cost) *best = (move){node, cost};
}

static move cheapest_move(const leat__ledger *ledger, const leat__placed *task, size_t slot)
{
    const leat__placement *placement = ledger->placement;
    unsigned cost = cost_to_give(ledger, task, slot);
    move best = {LEAT__NOWHERE, COST_IMPOSSIBLE};
    for (size_t i = 0; i < task->copy_count; i++) {
        int32_t node = task->copies[i].node;
        bool calls_off_a_move = !slot && node == task->owner;
        consider(ledger, task, slot, node, cost - (calls_off_a_move ? saving(task) : 0), &best);
    }
    cost += COST_BUILDS;
    uint32_t barred = leat__barred_rack(placement, task, slot);
    size_t node = leat__search_start(placement, task);
    for (size_t i = 0; i < placement->node_count && best.cost > cost; i++) {
        if (placement->nodes[node].rack != barred)
            consider(ledger, task, slot, (int32_t)node, cost, &best);
        if (++node == placement->node_count) node = 0;
    }
    return best;
}

static int64_t lowest_excess(const leat__ledger *ledger)
{
    int64_t lowest = 0;
    for (size_t node = 0; node < ledger->placement->node_count; node++)
        if (ledger->excess[node] < lowest) lowest = ledger->excess[node];
    return lowest;
}

/* Makes the moves that cost at most `limit`, and returns the next limit worth trying. `costs` holds
 * what each place's move cost when last looked at; moves seldom get cheaper. */
static unsigned sweep(leat__ledger *ledger, uint16_t *costs, unsigned limit, bool *moved)
{
    const leat__placement *placement = ledger->placement;
    int64_t lowest = lowest_excess(ledger);
    unsigned next = COST_IMPOSSIBLE;
    for (size_t i = 0; i < placement->task_count; i++) {
        leat__placed *task = &placement->tasks[i];
        for (size_t slot = ledger->keepers; slot < (ledger->keepers ? task->place_count : 1);
             slot++) {
            int32_t giver = task->places[slot];
            if (giver == LEAT__NOWHERE || !leat__evens_out(ledger->excess[giver], lowest)) continue;
            uint16_t *cost = &costs[i * placement->width + slot];
            if (*cost <= limit) {
                move best = cheapest_move(ledger, task, slot);
                *cost = (uint16_t)best.cost;
                if (best.cost <= limit) {
                    leat__ledger_move(ledger, task, slot, best.node);
                    lowest = lowest_excess(ledger);
                    *moved = true;
                    continue;
                }
            }
            if (*cost < next) next = *cost;
        }
    }
    return next;
}

static bool move_singly(leat__ledger *ledger)
{
    size_t count = ledger->placement->task_count * ledger->placement->width;
    uint16_t *costs = leat__arena_array(ledger->scratch, count, sizeof *costs);
    if (!costs) return false;
    for (bool moved = true; moved;) {
        moved = false;
        memset(costs, 0, count * sizeof *costs);
        for (unsigned limit = 0; limit != COST_IMPOSSIBLE;)
            limit = sweep(ledger, costs, limit, &moved);
    }
    return true;
}

/* The task among `first` to `end` that is cheapest to move from `giver` to `taker`, of those whose
 * shape the giver has at least `gap` more of. NULL if there is none. */
static leat__placed *pick_for_trade(const leat__ledger *homes, size_t first, size_t end,
                                    int32_t giver, int32_t taker, int64_t gap)
{
    leat__placed *best = NULL;
    unsigned lowest = COST_IMPOSSIBLE;
    for (size_t i = first; i < end; i++) {
        leat__placed *task = &homes->placement->tasks[i];
        if (task->places[0] != giver || !leat__may_move(homes->placement, task, 0, taker)) continue;
        const int64_t *excess = leat__shape_excess(homes, task->shape);
        if (excess[giver] - excess[taker] < gap) continue;
        unsigned cost = upheaval(task, 0) + (leat__copy_on(task, taker) ? 0 : COST_BUILDS);
        if (cost >= lowest) continue;
        lowest = cost;
        best = task;
    }
    return best;
}

/* Orders nodes by their excess of one shape, and then of all. */
static bool is_fuller(const leat__ledger *homes, const int64_t *of_shape, int32_t a, int32_t b)
{
    if (of_shape[a] != of_shape[b]) return of_shape[a] > of_shape[b];
    return homes->excess[a] > homes->excess[b];
}

/* Moves one task of a shape from the node with the most to the node with the least, and another
 * back unless the totals can do without. */
static bool trade(leat__ledger *homes, size_t shape)
{
    const leat__placement *placement = homes->placement;
    const int64_t *excess = leat__shape_excess(homes, shape);
    int32_t most = LEAT__NOWHERE, least = LEAT__NOWHERE;
    for (int32_t node = 0; (size_t)node < placement->node_count; node++) {
        if (!placement->nodes[node].takes[shape]) continue;
        if (most == LEAT__NOWHERE || is_fuller(homes, excess, node, most)) most = node;
        if (least == LEAT__NOWHERE || is_fuller(homes, excess, least, node)) least = node;
    }
    int64_t gap = most == LEAT__NOWHERE ? 0 : excess[most] - excess[least];
    if (gap <= LEAT__ONE_TASK) return false;

    bool gross = gap > BORNE_GAP;
    leat__placed *given = pick_for_trade(homes, placement->first_task[shape],
                                         placement->first_task[shape + 1], most, least, gap);
    if (!given || (!gross && upheaval(given, 0))) return false;
    if (homes->excess[most] <= 0 || homes->excess[least] >= 0) {
        leat__placed *taken = pick_for_trade(homes, 0, placement->task_count, least, most,
                                             2 * LEAT__ONE_TASK - gap + 1);
        if (!taken || (!gross && upheaval(taken, 0))) return false;
        leat__ledger_move(homes, taken, 0, most);
    }
    leat__ledger_move(homes, given, 0, least);
    return true;
}

static void mix_shapes(leat__ledger *homes)
{
    for (bool traded = true; traded;) {
        traded = false;
        for (size_t shape = 0; shape < homes->placement->shape_count; shape++)
            while (trade(homes, shape))
                traded = true;
    }
}

bool leat__balance(leat__ledger *ledger)
{
    if (!move_singly(ledger)) return false;
    if (ledger->keepers) return leat__pass_along_chains(ledger);
    mix_shapes(ledger);
    return true;
}
