/** A plan in the making, as the stages of the planner hand it on. */
#ifndef LEAT_RUNTIME_PLANNER_DRAFT_H
#define LEAT_RUNTIME_PLANNER_DRAFT_H

#include "runtime/placement.h"
#include "runtime/planner.h"

/** A member whose sub-topologies would take the cluster past this many tasks is refused. */
#define LEAT__MOST_TASKS 1000000

typedef struct leat__draft {
    const leat__planning *planning;
    const Leat__Plan *previous; /**< An empty one before the first. */
    leat_arena *arena;
    Leat__Plan *plan;

    const Leat__Status **statuses; /**< By node; NULL for a silent one. */
    int32_t *renumbered;           /**< By node of `previous`: its index now, or LEAT__NOWHERE. */
    const Leat__Member *twin;      /**< An applicant that waits for its namesake to go, or NULL. */
    leat__placement placement;
} leat__draft;

/** Decides `nodes`, `dead`, `refused` and `shapes`, and fills in `statuses` and `renumbered`.
 *  False if memory ran out, here and below. */
bool leat__draft_members(leat__draft *draft);

/** Decides `departed`, once `nodes` are known. */
bool leat__draft_departures(leat__draft *draft);

/** Adds what `status` knows to the plan's shapes. It has passed leat__shapes_check(). */
bool leat__draft_shapes(leat__draft *draft, const Leat__Status *status, bool from_leader);

/** Fills in `placement`, with the places that the previous plan had and that are still good. */
bool leat__draft_survey(leat__draft *draft);

/** Decides `tasks` and `settled`: one safe step from the previous plan towards the places. */
bool leat__draft_steps(leat__draft *draft);

/** Decides each store's `scattered` and `reads_up_to`, once `tasks` are known. */
bool leat__draft_scattered(leat__draft *draft);

/** What a node says of the plan's shape `index`; NULL if it is silent, or lacks it. */
const Leat__Shape *leat__draft_shape_on(const leat__draft *draft, int32_t node, size_t index);

/** Whether `node` cannot read the task's values. It may keep a copy, but not run it. */
bool leat__draft_bars(const leat__draft *draft, const leat__placed *task, int32_t node);

/** Decides the `value_versions` of `next`, once its owner is known. */
bool leat__draft_versions(const leat__draft *draft, const leat__placed *task,
                          Leat__Assignment *next);

/** Names a task from which every node is barred; null if there is none. */
leat_bytes leat__draft_version_warning(const leat__draft *draft);

/** The index now of a node of the previous plan; LEAT__NOWHERE stays so. */
static inline int32_t leat__renumber(const leat__draft *draft, int32_t node)
{
    return node < 0 ? LEAT__NOWHERE : draft->renumbered[node];
}

/** NULL for a task that is new. */
static inline const Leat__Assignment *leat__assigned_before(const leat__draft *draft, size_t task)
{
    return task < draft->previous->n_tasks ? draft->previous->tasks[task] : NULL;
}

#endif
