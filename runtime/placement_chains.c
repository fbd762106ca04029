/* A node with too many keepers may have none that a node with too few can take, because that node
 * or its rack has those tasks already. A third node can then take one and give another. This finds
 * the shortest such chain by a breadth-first search from the fullest node. Where a search fails,
 * every node that it reached is no fuller and reaches no further, so those are not searched again.
 */
#include "base/arena.h"
#include "runtime/placement_ledger.h"

#define END SIZE_MAX

typedef struct search {
    leat__ledger *keepers;
    /* A place is numbered task * width + slot. Each node's places form a list. */
    size_t *first_place, *next_place;
    size_t *arrived_by; /* By node: the place that it would take; END for the start. */
    bool *exhausted;
    /* The nodes that are not exhausted: first those reached, in that order, then the others. */
    int32_t *nodes;
    size_t reached, count;
} search;

static leat__placed *task_of(const search *chains, size_t place)
{
    return &chains->keepers->placement->tasks[place / chains->keepers->placement->width];
}

static size_t slot_of(const search *chains, size_t place)
{
    return place % chains->keepers->placement->width;
}

static int32_t holder_of(const search *chains, size_t place)
{
    return task_of(chains, place)->places[slot_of(chains, place)];
}

static void list_places(search *chains)
{
    const leat__placement *placement = chains->keepers->placement;
    for (size_t node = 0; node < placement->node_count; node++)
        chains->first_place[node] = END;
    for (size_t i = 0; i < placement->task_count; i++) {
        for (size_t slot = 1; slot < placement->tasks[i].place_count; slot++) {
            size_t *first = &chains->first_place[placement->tasks[i].places[slot]];
            chains->next_place[i * placement->width + slot] = *first;
            *first = i * placement->width + slot;
        }
    }
}

static void reach(search *chains, size_t index, size_t place)
{
    int32_t node = chains->nodes[index];
    chains->nodes[index] = chains->nodes[chains->reached];
    chains->nodes[chains->reached++] = node;
    chains->arrived_by[node] = place;
}

/* Starts at the fullest node. False if no chain could even anything out. */
static bool begin(search *chains)
{
    const int64_t *excess = chains->keepers->excess;
    size_t fullest = 0;
    int64_t lowest = INT64_MAX;
    chains->reached = chains->count = 0;
    for (int32_t node = 0; (size_t)node < chains->keepers->placement->node_count; node++) {
        if (chains->exhausted[node]) continue;
        chains->nodes[chains->count] = node;
        if (excess[node] > excess[chains->nodes[fullest]]) fullest = chains->count;
        if (excess[node] < lowest) lowest = excess[node];
        chains->count++;
    }
    if (!chains->count || !leat__evens_out(excess[chains->nodes[fullest]], lowest)) return false;
    reach(chains, fullest, END);
    return true;
}

/* Two moves of one task, each allowed alone, could together break the rack rule. */
static bool chain_moves(const search *chains, int32_t node, const leat__placed *task)
{
    for (size_t place; (place = chains->arrived_by[node]) != END; node = holder_of(chains, place))
        if (task_of(chains, place) == task) return true;
    return false;
}

/* The node at the end of a chain, or LEAT__NOWHERE. */
static int32_t find_taker(search *chains)
{
    const leat__placement *placement = chains->keepers->placement;
    const int64_t *excess = chains->keepers->excess;
    for (size_t visited = 0; visited < chains->reached; visited++) {
        int32_t giver = chains->nodes[visited];
        for (size_t place = chains->first_place[giver]; place != END;
             place = chains->next_place[place]) {
            const leat__placed *task = task_of(chains, place);
            size_t slot = slot_of(chains, place);
            if (chain_moves(chains, giver, task)) continue;
            uint32_t barred = leat__barred_rack(placement, task, slot);
            for (size_t i = chains->reached; i < chains->count; i++) {
                int32_t node = chains->nodes[i];
                if (placement->nodes[node].rack == barred ||
                    !leat__may_move(placement, task, slot, node))
                    continue;
                reach(chains, i, place);
                if (leat__evens_out(excess[chains->nodes[0]], excess[node])) return node;
            }
        }
    }
    return LEAT__NOWHERE;
}

static void pass_along(search *chains, int32_t taker)
{
    for (size_t place; (place = chains->arrived_by[taker]) != END;) {
        int32_t giver = holder_of(chains, place);
        leat__ledger_move(chains->keepers, task_of(chains, place), slot_of(chains, place), taker);
        taker = giver;
    }
}

bool leat__pass_along_chains(leat__ledger *keepers)
{
    const leat__placement *placement = keepers->placement;
    size_t nodes = placement->node_count, places = placement->task_count * placement->width;
    search chains = {
        .keepers = keepers,
        .first_place = leat__arena_array(keepers->scratch, nodes, sizeof(size_t)),
        .next_place = leat__arena_array(keepers->scratch, places, sizeof(size_t)),
        .arrived_by = leat__arena_array(keepers->scratch, nodes, sizeof(size_t)),
        .exhausted = leat__arena_array(keepers->scratch, nodes, sizeof(bool)),
        .nodes = leat__arena_array(keepers->scratch, nodes, sizeof(int32_t)),
    };
    if (!chains.first_place || !chains.next_place || !chains.arrived_by || !chains.exhausted ||
        !chains.nodes)
        return false;

    list_places(&chains);
    while (begin(&chains)) {
        int32_t taker = find_taker(&chains);
        if (taker == LEAT__NOWHERE) {
            for (size_t i = 0; i < chains.reached; i++)
                chains.exhausted[chains.nodes[i]] = true;
            continue;
        }
        pass_along(&chains, taker);
        list_places(&chains);
    }
    return true;
}
