/* A plan is drafted in stages, and dropped if it says what the previous one said:
 *
 *     members  who is a node, who is dead or refused, and the union of their shapes
 *     survey   the statuses by task, and which tasks have lost their owner
 *     place    where each task's copies should end up, which the plan remembers in `places`
 *     steps    the grants, releases and standbys that lead there
 *     scatter  which stores a lookup cannot trust the partitioner for
 *
 * Places are chosen again only when the nodes, their shapes or the settings change, which
 * `placed_for` detects. Between such changes the goal stands still however the statuses move, and
 * the steps only approach it. That is why plans converge, and why most calls are cheap. */
#include "runtime/planner.h"

#include <xxhash.h>

#include "base/arena.h"
#include "runtime/plan.h"
#include "runtime/planner_draft.h"

static bool is_node_or_nowhere(const Leat__Plan *plan, int32_t node)
{
    return node == LEAT__NOWHERE || (node >= 0 && (size_t)node < plan->n_nodes);
}

static bool is_sound(const Leat__Plan *plan)
{
    uint64_t tasks = 0;
    for (size_t i = 0; i < plan->n_shapes; i++)
        tasks += plan->shapes[i]->partitions;
    if (tasks != plan->n_tasks) return false;
    for (size_t i = 0; i < plan->n_tasks; i++) {
        const Leat__Assignment *task = plan->tasks[i];
        if (!is_node_or_nowhere(plan, task->active) || !is_node_or_nowhere(plan, task->target))
            return false;
        if (task->active != LEAT__NOWHERE && !task->grant) return false;
        for (size_t j = 0; j < task->n_standbys; j++)
            if (task->standbys[j] >= plan->n_nodes) return false;
        for (size_t j = 0; j < task->n_places; j++)
            if (!is_node_or_nowhere(plan, task->places[j])) return false;
    }
    return true;
}

/* Whether a node of the previous plan is still there, and is known not to be stopping. */
static bool cluster_goes_on(const leat__draft *draft)
{
    for (size_t i = 0; i < draft->previous->n_nodes; i++) {
        int32_t node = draft->renumbered[i];
        if (node != LEAT__NOWHERE && draft->statuses[node] && !draft->plan->nodes[node]->draining)
            return true;
    }
    return false;
}

/* A node that was told to release may be gone before its last status is read. */
static bool handed_over(const Leat__Plan *previous, size_t node)
{
    for (size_t i = 0; i < previous->n_tasks; i++)
        if (previous->tasks[i]->active == (int32_t)node && !previous->tasks[i]->releasing)
            return false;
    return true;
}

static void count_nodes(leat__draft *draft)
{
    const Leat__Plan *previous = draft->previous;
    uint64_t expected = previous->expected_nodes, present = draft->plan->n_nodes;
    if (previous->waiting) {
        if (draft->planning->wait_over) expected = present;
    } else if (cluster_goes_on(draft)) {
        for (size_t i = 0; i < previous->n_nodes && expected; i++)
            expected -= draft->renumbered[i] == LEAT__NOWHERE && previous->nodes[i]->draining &&
                        handed_over(previous, i);
    }
    if (expected < present) expected = present;
    draft->plan->expected_nodes = (uint32_t)expected;
    draft->plan->waiting = draft->placement.waiting = 3 * (expected - present) > expected;
}

static uint64_t hash_text(uint64_t seed, const char *text)
{
    return XXH64(text, strlen(text) + 1, seed);
}

/* Covers all that decides whether places are good, and nothing that a copy reports. */
static uint64_t hash_conditions(const leat__draft *draft)
{
    const leat__placement *placement = &draft->placement;
    uint64_t hash = 4 * placement->width + placement->waiting;
    for (size_t i = 0; i < placement->node_count; i++) {
        const leat__site *site = &placement->nodes[i];
        const Leat__Member *node = draft->plan->nodes[i];
        hash = hash_text(hash, node->member_id) + site->capacity;
        hash = hash_text(hash, node->rack) + (node->draining ? 2 : 0) + site->silent;
        hash = XXH64(site->takes, placement->shape_count * sizeof *site->takes, hash);
    }
    return hash;
}

static bool place(leat__draft *draft)
{
    draft->plan->placed_for = hash_conditions(draft);
    /* While it waits, a copy that turns up can fill a vacant place. */
    bool stands = draft->plan->placed_for == draft->previous->placed_for && !draft->plan->waiting;
    return stands || leat__placement_choose(&draft->placement, draft->arena);
}

static bool warn(leat__draft *draft)
{
    Leat__Plan *plan = draft->plan;
    bool *seen = leat__arena_array(draft->arena, plan->n_nodes, sizeof *seen);
    plan->warnings = leat__arena_array(draft->arena, 4, sizeof *plan->warnings);
    if (!seen || !plan->warnings) return false;
    size_t nodes = 0, racks = 0, standbys = draft->planning->standby_replicas;
    for (size_t i = 0; i < plan->n_nodes; i++) {
        if (plan->nodes[i]->draining) continue;
        nodes++;
        racks += !seen[draft->placement.nodes[i].rack];
        seen[draft->placement.nodes[i].rack] = true;
    }

    leat_bytes lines[4] = {leat__draft_version_warning(draft)};
    plan->n_warnings += lines[0].data != NULL;
    if (draft->twin)
        lines[plan->n_warnings++] = leat_arena_printf(
            draft->arena,
            "two members have the name %s and the address %s, so one is given no tasks. That ends "
            "by itself after a restart; if it lasts, a state folder was copied. To fix: give each "
            "node its own state.dir, and its own http.listen or http.advertise",
            draft->twin->name, draft->twin->address);
    if (nodes > 1 && nodes <= standbys)
        lines[plan->n_warnings++] = leat_arena_printf(
            draft->arena,
            "standby.replicas is %zu, but %zu nodes can keep only %zu for each task. "
            "To fix: add nodes, or lower standby.replicas",
            standbys, nodes, nodes - 1);
    if (racks < nodes && racks <= standbys)
        lines[plan->n_warnings++] = leat_arena_printf(
            draft->arena,
            "copies of a task share a rack, since each task has %zu and the nodes are in %zu %s. "
            "To fix: add nodes in other racks, or lower standby.replicas",
            nodes <= standbys ? nodes : standbys + 1, racks, racks == 1 ? "rack" : "racks");
    for (size_t i = 0; i < plan->n_warnings; i++)
        if (!(plan->warnings[i] = (char *)lines[i].data)) return false;
    return true;
}

static bool same_bytes(const void *a, const void *b, size_t size)
{
    return !size || !memcmp(a, b, size);
}

static bool same_assignment(const Leat__Assignment *a, const Leat__Assignment *b)
{
    return a->active == b->active && a->grant == b->grant && a->releasing == b->releasing &&
           a->parked == b->parked && a->target == b->target && a->origin == b->origin &&
           a->n_standbys == b->n_standbys && a->n_places == b->n_places &&
           same_bytes(a->standbys, b->standbys, a->n_standbys * sizeof *a->standbys) &&
           same_bytes(a->places, b->places, a->n_places * sizeof *a->places);
}

/* All but the version and the tasks, which are many and quicker to compare as they are. */
static leat_bytes pack_rest(Leat__Plan plan, leat_arena *arena)
{
    plan.version = plan.parent = 0;
    plan.n_tasks = 0;
    uint8_t *bytes = leat__arena_bytes(arena, leat__plan__get_packed_size(&plan));
    return bytes ? (leat_bytes){bytes, leat__plan__pack(&plan, bytes)} : LEAT_NULL;
}

static bool is_unchanged(const leat__draft *draft)
{
    const Leat__Plan *plan = draft->plan, *previous = draft->previous;
    if (plan->n_tasks != previous->n_tasks) return false;
    for (size_t i = 0; i < plan->n_tasks; i++)
        if (!same_assignment(plan->tasks[i], previous->tasks[i])) return false;
    leat_bytes now = pack_rest(*plan, draft->arena), before = pack_rest(*previous, draft->arena);
    return now.data && before.data && now.size == before.size &&
           same_bytes(now.data, before.data, now.size);
}

leat_error *leat__plan_next(const leat__planning *planning, leat_arena *arena, Leat__Plan **out)
{
    const Leat__Plan empty = LEAT__PLAN__INIT;
    const Leat__Plan *previous = planning->previous ? planning->previous : &empty;
    /* A node may join just as a rescale begins. Its plan would end that, and lose the state. */
    leat_error *error = leat__plan_check_open(previous);
    if (error) return error;
    if (!is_sound(previous))
        return leat_error_fix(
            leat_error_new(LEAT_ERR_CORRUPT,
                           "the tasks of plan %llu do not fit its nodes or shapes",
                           (unsigned long long)previous->version),
            "stop every node and delete the plan topic");

    Leat__Plan *plan = leat__arena_array(arena, 1, sizeof *plan);
    if (!plan) return leat_error_no_memory();
    leat__plan__init(plan);
    plan->version = previous->version + 1;
    plan->parent = previous->version;
    plan->leader = (char *)planning->leader;

    leat__draft draft = {.planning = planning, .previous = previous, .arena = arena, .plan = plan};
    if (!leat__draft_members(&draft) || !leat__draft_survey(&draft)) return leat_error_no_memory();
    count_nodes(&draft);
    if (!place(&draft) || !leat__draft_steps(&draft) || !leat__draft_scattered(&draft) ||
        !leat__draft_departures(&draft) || !warn(&draft))
        return leat_error_no_memory();
    *out = planning->previous && is_unchanged(&draft) ? NULL : plan;
    return NULL;
}

bool leat__plan_spares_copy(const Leat__Plan *plan, const char *subtopology, int32_t partition)
{
    const Leat__Shape *shape = NULL;
    Leat__Assignment *const *tasks = leat__plan_tasks(plan, subtopology, &shape);
    if (!plan->settled || !tasks || (uint32_t)partition >= shape->partitions) return false;
    return tasks[partition]->active != LEAT__NOWHERE && !tasks[partition]->parked;
}
