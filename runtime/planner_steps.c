/* Takes each task one step towards its places:
 *
 *     its home is not its active -> the home follows the changelog, as `target`
 *     the target is ready        -> `releasing`
 *     its owner has parked it    -> `releasing`, if another copy is further on: its new home
 *     it has no owner            -> a new grant, to the target or else to the freshest copy
 *
 * Nothing that a status shows can undo a step: `releasing` lasts as long as its grant, and a
 * standby that is not among the places can only be dropped. So changing statuses cause no cycle. */
#include "base/arena.h"
#include "runtime/planner_draft.h"

typedef struct stepper {
    leat__draft *draft;
    const leat__placement *placement;
    uint64_t *actives; /* By node, counting those on their way to it. */
} stepper;

static bool is_less_loaded(const stepper *steps, int32_t a, int32_t b)
{
    return (steps->actives[a] + 1) * steps->placement->nodes[b].capacity <
           (steps->actives[b] + 1) * steps->placement->nodes[a].capacity;
}

static bool may_run(const stepper *steps, const leat__placed *task, int32_t node)
{
    return leat__may_hold(steps->placement, task, node) &&
           !leat__draft_bars(steps->draft, task, node);
}

/* The freshest copy that may take the task; among equals its home, and else the least loaded. */
static int32_t freshest(const stepper *steps, const leat__placed *task)
{
    int32_t best = LEAT__NOWHERE, home = task->places[0];
    uint64_t highest = 0;
    for (size_t i = 0; i < task->copy_count; i++) {
        int32_t node = task->copies[i].node;
        uint64_t freshness = leat__freshness(&task->copies[i]);
        if (freshness < highest || !may_run(steps, task, node)) continue;
        if (best != LEAT__NOWHERE && freshness == highest && node != home &&
            (best == home || !is_less_loaded(steps, node, best)))
            continue;
        best = node;
        highest = freshness;
    }
    return best;
}

static int32_t least_loaded(const stepper *steps, const leat__placed *task)
{
    int32_t best = LEAT__NOWHERE;
    for (int32_t node = 0; (size_t)node < steps->placement->node_count; node++)
        if (may_run(steps, task, node) &&
            (best == LEAT__NOWHERE || is_less_loaded(steps, node, best)))
            best = node;
    return best;
}

static bool has_silent_follower(const stepper *steps, const leat__placed *task)
{
    for (size_t i = 0; i < task->follower_count; i++)
        if (steps->placement->nodes[task->followers[i]].silent) return true;
    return false;
}

/* Who gets a task that has no owner. `promised` is the node that it was released for. */
static int32_t successor(const stepper *steps, const leat__placed *task, int32_t promised)
{
    const leat__placement *placement = steps->placement;
    leat__draft *draft = steps->draft;
    if (!placement->takers[task->shape]) return LEAT__NOWHERE;
    if (may_run(steps, task, promised)) return promised;
    int32_t node = freshest(steps, task);
    if (node != LEAT__NOWHERE || (placement->waiting && task->granted)) return node;

    /* A standby that a new leader has yet to hear from is sooner ready than a restore. */
    bool wait_over = draft->planning->wait_over && draft->previous->waiting;
    if (!wait_over && has_silent_follower(steps, task)) {
        draft->plan->waiting = true;
        return LEAT__NOWHERE;
    }
    return may_run(steps, task, task->places[0]) ? task->places[0] : least_loaded(steps, task);
}

static bool has_state(const leat__placed *task)
{
    for (size_t i = 0; i < task->copy_count; i++)
        if (task->copies[i].sequence) return true;
    return false;
}

/* Whether the task would lose nothing by moving now. */
static bool is_ready(const stepper *steps, const leat__placed *task, const Leat__Assignment *next)
{
    if (steps->placement->nodes[next->active].silent) return false;
    if (!may_run(steps, task, next->target)) return false;
    const leat__holding *owner = leat__copy_on(task, next->active);
    const leat__holding *target = leat__copy_on(task, next->target);
    if ((target && target->warm) || !has_state(task)) return true;
    if (owner && !next->parked && (owner->warm || owner->running == next->grant)) return false;
    return (target ? target->sequence : 0) >= (owner ? owner->sequence : 0);
}

static int32_t destination(const stepper *steps, const leat__placed *task, int32_t active)
{
    if (steps->draft->plan->nodes[active]->draining) {
        int32_t node = freshest(steps, task);
        if (leat__warm_on(task, node)) return node;
    }
    bool stays = task->places[0] == active || leat__draft_bars(steps->draft, task, task->places[0]);
    return stays ? LEAT__NOWHERE : task->places[0];
}

static bool is_parked(const stepper *steps, const leat__placed *task,
                      const Leat__Assignment *before)
{
    if (steps->placement->nodes[task->owner].silent) return before->parked;
    const leat__holding *copy = leat__copy_on(task, task->owner);
    return copy && copy->parked && copy->running == before->grant;
}

/* The copy that is furthest beyond the owner's. It may hold epochs that the changelog has lost.
 * Each such move is to a higher sequence, so a task that parks everywhere comes to rest. */
static int32_t rescuer(const stepper *steps, const leat__placed *task)
{
    const leat__holding *owner = leat__copy_on(task, task->owner), *best = owner;
    for (size_t i = 0; owner && i < task->copy_count; i++)
        if (task->copies[i].sequence > best->sequence && may_run(steps, task, task->copies[i].node))
            best = &task->copies[i];
    return best == owner ? LEAT__NOWHERE : best->node;
}

/* Or the task would go straight back to a home that cannot run it. */
static void make_home(const leat__placed *task, int32_t node)
{
    for (size_t i = 1; i < task->place_count; i++)
        if (task->places[i] == node) task->places[i] = task->places[0];
    task->places[0] = node;
}

/* Placement knows nothing of value versions. */
static void leave_barred_home(const stepper *steps, const leat__placed *task)
{
    if (!leat__draft_bars(steps->draft, task, task->places[0])) return;
    int32_t node = may_run(steps, task, task->owner) ? task->owner : freshest(steps, task);
    if (node == LEAT__NOWHERE) node = least_loaded(steps, task);
    if (node != LEAT__NOWHERE) make_home(task, node);
}

static void step_ownership(stepper *steps, const leat__placed *task, const Leat__Assignment *before,
                           Leat__Assignment *next)
{
    const leat__draft *draft = steps->draft;
    bool releasing = before && before->releasing;
    int32_t promised = releasing ? leat__renumber(draft, before->target) : LEAT__NOWHERE;
    if (promised != LEAT__NOWHERE && draft->plan->nodes[promised]->draining)
        promised = LEAT__NOWHERE;
    next->grant = before ? before->grant : 0;
    next->active = task->owner;
    next->target = LEAT__NOWHERE;

    if (!before || task->owner == LEAT__NOWHERE) {
        next->active = successor(steps, task, promised);
        if (next->active == LEAT__NOWHERE) return;
        next->grant = draft->plan->version;
        next->target = destination(steps, task, next->active);
        steps->actives[next->active]++;
        return;
    }
    next->parked = is_parked(steps, task, before);
    int32_t rescue = next->parked && !releasing ? rescuer(steps, task) : LEAT__NOWHERE;
    if (rescue != LEAT__NOWHERE) make_home(task, promised = rescue);
    next->target = promised != LEAT__NOWHERE ? promised : destination(steps, task, next->active);
    next->releasing = releasing || rescue != LEAT__NOWHERE || is_ready(steps, task, next);
    if (next->releasing && !releasing) steps->actives[next->target]++;
}

static bool is_standby(const Leat__Assignment *next, int32_t node)
{
    for (size_t i = 0; i < next->n_standbys; i++)
        if (next->standbys[i] == (uint32_t)node) return true;
    return false;
}

/* Keeps them in order, so that equal sets are equal lists. */
static void add_standby(Leat__Assignment *next, int32_t node)
{
    if (node == LEAT__NOWHERE || node == next->active || is_standby(next, node)) return;
    size_t at = next->n_standbys++;
    for (; at && next->standbys[at - 1] > (uint32_t)node; at--)
        next->standbys[at] = next->standbys[at - 1];
    next->standbys[at] = (uint32_t)node;
}

/* How many warm standbys the task would lack if it had only those listed so far. */
static size_t shortfall(const stepper *steps, const leat__placed *task,
                        const Leat__Assignment *next)
{
    size_t copies = leat__copies_wanted(steps->placement, task->shape), have = 1;
    if (copies < task->place_count) copies = task->place_count;
    for (size_t i = 0; i < next->n_standbys; i++)
        have += leat__warm_on(task, (int32_t)next->standbys[i]);
    return copies > have ? copies - have : 0;
}

/* The freshest of the followers, and of the owner that has just let go, that is not listed yet. */
static int32_t best_stand_in(const leat__placed *task, const Leat__Assignment *next,
                             int32_t old_owner)
{
    int32_t best = LEAT__NOWHERE;
    uint64_t highest = 0;
    for (size_t i = 0; i <= task->follower_count; i++) {
        int32_t node = i < task->follower_count ? task->followers[i] : old_owner;
        uint64_t freshness = leat__freshness(leat__copy_on(task, node));
        if (freshness <= highest || node == next->active || is_standby(next, node)) continue;
        best = node;
        highest = freshness;
    }
    return best;
}

static void step_standbys(const stepper *steps, const leat__placed *task,
                          const Leat__Assignment *before, Leat__Assignment *next)
{
    const leat__placement *placement = steps->placement;
    for (size_t i = 0; i < task->follower_count; i++)
        if (placement->nodes[task->followers[i]].silent) add_standby(next, task->followers[i]);
    if (next->active == LEAT__NOWHERE) return;

    for (size_t i = 0; i < task->place_count; i++)
        if (task->places[i] != LEAT__NOWHERE && !placement->nodes[task->places[i]].silent)
            add_standby(next, task->places[i]);
    if (next->target != LEAT__NOWHERE && placement->nodes[next->target].silent &&
        !is_standby(next, next->target))
        next->target = LEAT__NOWHERE;
    add_standby(next, next->target);

    /* Standbys that are being replaced stay until their replacements are warm. */
    int32_t old_owner = before ? leat__renumber(steps->draft, before->active) : LEAT__NOWHERE;
    if (!leat__may_hold(placement, task, old_owner)) old_owner = LEAT__NOWHERE;
    for (size_t lacking = shortfall(steps, task, next); lacking; lacking--)
        add_standby(next, best_stand_in(task, next, old_owner));
}

/* Whether some node, draining or not, has the task's sub-topology. */
static bool is_anyones(const leat__draft *draft, size_t shape)
{
    for (size_t node = 0; node < draft->plan->n_nodes; node++) {
        const Leat__Status *status = draft->statuses[node];
        for (size_t i = 0; status && i < status->n_shapes; i++)
            if (!strcmp(status->shapes[i]->name, draft->plan->shapes[shape]->name)) return true;
    }
    return false;
}

static bool is_at_rest(const stepper *steps, const leat__placed *task, const Leat__Assignment *next)
{
    const leat__holding *copy = leat__copy_on(task, next->active);
    if (!copy || copy->running != next->grant || next->releasing) return false;
    /* Restarts wait for a settled plan, and it may take one to mend the task. */
    if (next->parked) return true;
    return next->active == task->places[0] && next->n_standbys == task->place_count - 1 &&
           !shortfall(steps, task, next);
}

static bool is_settled(const stepper *steps)
{
    const leat__placement *placement = steps->placement;
    const Leat__Plan *plan = steps->draft->plan;
    /* Balancing is put off while the plan waits, but a lone node has nothing to balance. */
    if (!plan->n_nodes || (plan->waiting && plan->n_nodes > 1)) return false;
    for (size_t node = 0; node < placement->node_count; node++)
        if (placement->nodes[node].silent) return false;
    for (size_t shape = 0; shape < placement->shape_count; shape++) {
        if (!is_anyones(steps->draft, shape)) continue;
        for (size_t i = placement->first_task[shape]; i < placement->first_task[shape + 1]; i++)
            if (!is_at_rest(steps, &placement->tasks[i], plan->tasks[i])) return false;
    }
    return true;
}

bool leat__draft_steps(leat__draft *draft)
{
    const leat__placement *placement = &draft->placement;
    Leat__Plan *plan = draft->plan;
    size_t count = placement->task_count;
    stepper steps = {draft, placement,
                     leat__arena_array(draft->arena, placement->node_count, sizeof(uint64_t))};
    Leat__Assignment *assignments = leat__arena_array(draft->arena, count, sizeof *assignments);
    plan->tasks = leat__arena_array(draft->arena, count, sizeof *plan->tasks);
    if (!steps.actives || !assignments || !plan->tasks) return false;
    for (size_t i = 0; i < count; i++)
        if (placement->tasks[i].owner != LEAT__NOWHERE) steps.actives[placement->tasks[i].owner]++;

    for (size_t i = 0; i < count; i++) {
        const leat__placed *task = &placement->tasks[i];
        Leat__Assignment *next = plan->tasks[plan->n_tasks++] = &assignments[i];
        leat__assignment__init(next);
        next->places = task->places;
        next->n_places = task->place_count;
        next->origin = task->origin;
        /* Beside the places and the followers, there may be a target and an old owner. */
        next->standbys = leat__arena_array(
            draft->arena, task->place_count + task->follower_count + 2, sizeof *next->standbys);
        if (!next->standbys) return false;
        leave_barred_home(&steps, task);
        step_ownership(&steps, task, leat__assigned_before(draft, i), next);
        if (!leat__draft_versions(draft, task, next)) return false;
        step_standbys(&steps, task, leat__assigned_before(draft, i), next);
    }
    plan->settled = is_settled(&steps);
    for (size_t i = 0; plan->settled && !plan->waiting && i < count; i++)
        assignments[i].origin &= ~LEAT__FRESH_CLAIM;
    return true;
}
