/* Nobody can scrub the disk of a node that has left, so the plan remembers it for the report of
 * `leat erase`. A node is known by its name, which lives in its state folder. */
#include "base/arena.h"
#include "runtime/planner_draft.h"

enum {
    MOST_DEPARTURES = 32
};

static bool is_wanted(const Leat__Plan *plan, const char *name)
{
    for (size_t i = 0; i < plan->n_nodes; i++)
        if (strcmp(plan->nodes[i]->name, name) == 0) return false;
    for (size_t i = 0; i < plan->n_departed; i++)
        if (strcmp(plan->departed[i]->name, name) == 0) return false;
    return plan->n_departed < MOST_DEPARTURES;
}

bool leat__draft_departures(leat__draft *draft)
{
    const Leat__Plan *previous = draft->previous;
    Leat__Plan *plan = draft->plan;
    plan->departed = leat__arena_array(draft->arena, MOST_DEPARTURES, sizeof(Leat__Departure *));
    if (!plan->departed) return false;
    for (size_t i = 0; i < previous->n_nodes; i++) {
        const Leat__Member *node = previous->nodes[i];
        if (draft->renumbered[i] != LEAT__NOWHERE || !is_wanted(plan, node->name)) continue;
        Leat__Departure *departure = leat__arena_array(draft->arena, 1, sizeof *departure);
        if (!departure) return false;
        leat__departure__init(departure);
        departure->name = node->name;
        departure->url = node->url;
        departure->left_ms = draft->planning->wall_ms;
        plan->departed[plan->n_departed++] = departure;
    }
    for (size_t i = 0; i < previous->n_departed; i++)
        if (is_wanted(plan, previous->departed[i]->name))
            plan->departed[plan->n_departed++] = previous->departed[i];
    return true;
}
