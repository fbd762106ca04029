/** The leader's decision, as a pure function: plan, members, statuses → plan. */
#ifndef LEAT_RUNTIME_PLANNER_H
#define LEAT_RUNTIME_PLANNER_H

#include "runtime/control.pb-c.h"
#include <leat/arena.h>
#include <leat/error.h>

typedef struct leat__candidate {
    const char *member_id;
    const Leat__Status *status; /**< Its latest; NULL if this leader has had none from it. */
} leat__candidate;

typedef struct leat__planning {
    const Leat__Plan *previous; /**< NULL before the first. */
    const char *leader;
    /** A listing of the group in state Stable, taken after `previous` was read. A node of
     *  `previous` that it lacks is dead. */
    const leat__candidate *members;
    size_t member_count;
    const char *const *fenced; /**< Dead members whose transactions have been ended. */
    size_t fenced_count;
    uint32_t standby_replicas;
    bool wait_over;  /**< Plans have said `waiting` for long enough. */
    int64_t wall_ms; /**< Only noted, for nodes that leave. */
} leat__planning;

/** `*out` is NULL if nothing needs to change. Otherwise it lives in `arena`, and may point into the
 *  arguments. */
leat_error *leat__plan_next(const leat__planning *planning, leat_arena *arena, Leat__Plan **out);

/** Whether a copy of this task that the plan does not ask for may be deleted: the plan is settled,
 *  and the task has an owner and is not parked. */
bool leat__plan_spares_copy(const Leat__Plan *plan, const char *subtopology, int32_t partition);

#endif
