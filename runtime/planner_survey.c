/* Turns the previous plan and the statuses, which are by node, into placement's view, which is by
 * task. This is the one place where a task loses its owner. */
#include <stdlib.h>
#include <xxhash.h>

#include "base/arena.h"
#include "runtime/planner_draft.h"
#include "runtime/shape.h"

static uint64_t name_hash(const Leat__Member *node)
{
    return *node->name ? XXH64(node->name, strlen(node->name), 0) | LEAT__FRESH_CLAIM : 0;
}

typedef struct racked {
    const char *rack;
    size_t node;
} racked;

static int compare_racks(const void *a, const void *b)
{
    return strcmp(((const racked *)a)->rack, ((const racked *)b)->rack);
}

static bool number_racks(leat__draft *draft)
{
    size_t count = draft->plan->n_nodes;
    racked *sorted = leat__arena_array(draft->arena, count, sizeof *sorted);
    if (!sorted) return false;
    for (size_t node = 0; node < count; node++)
        sorted[node] = (racked){draft->plan->nodes[node]->rack, node};
    qsort(sorted, count, sizeof *sorted, compare_racks);

    uint32_t rack = 0;
    for (size_t i = 0; i < count; i++) {
        if (i && (!*sorted[i].rack || strcmp(sorted[i].rack, sorted[i - 1].rack))) rack++;
        draft->placement.nodes[sorted[i].node].rack = rack;
    }
    draft->placement.rack_count = count ? rack + 1 : 0;
    return true;
}

/* Fills in one node, and returns the plan's index for each shape of its status. */
static size_t *survey_node(leat__draft *draft, size_t node)
{
    const Leat__Plan *plan = draft->plan;
    const Leat__Member *member = plan->nodes[node];
    const Leat__Status *status = draft->statuses[node];
    size_t shape_count = status ? status->n_shapes : 0;
    size_t *shapes = leat__arena_array(draft->arena, shape_count, sizeof *shapes);
    bool *takes = leat__arena_array(draft->arena, plan->n_shapes, sizeof *takes);
    if (!shapes || !takes) return NULL;

    for (size_t i = 0; i < shape_count; i++) {
        size_t shape = leat__shape_index(plan->shapes, plan->n_shapes, status->shapes[i]->name, i);
        shapes[i] = shape;
        if (shape == plan->n_shapes || member->draining || takes[shape]) continue;
        takes[shape] = true;
        draft->placement.takers[shape]++;
    }
    draft->placement.nodes[node] = (leat__site){
        .name = name_hash(member),
        .capacity = member->capacity ? member->capacity : 1,
        .silent = !status,
        .takes = takes,
    };
    return shapes;
}

/* NULL if the copy is of no task in the plan. */
static leat__placed *task_of(const leat__draft *draft, const Leat__Status *status,
                             const size_t *shapes, const Leat__CopyStatus *copy)
{
    if (copy->shape >= status->n_shapes) return NULL;
    size_t shape = shapes[copy->shape];
    if (shape == draft->plan->n_shapes || copy->partition >= draft->plan->shapes[shape]->partitions)
        return NULL;
    return &draft->placement.tasks[draft->placement.first_task[shape] + copy->partition];
}

/* Counts each task's copies, and lists them too if it has room for them. */
static void visit_copies(leat__draft *draft, size_t *const *shapes)
{
    for (size_t node = 0; node < draft->plan->n_nodes; node++) {
        const Leat__Status *status = draft->statuses[node];
        for (size_t i = 0; status && i < status->n_copies; i++) {
            const Leat__CopyStatus *copy = status->copies[i];
            leat__placed *task = task_of(draft, status, shapes[node], copy);
            if (!task) continue;
            if (task->copies)
                task->copies[task->copy_count] =
                    (leat__holding){(int32_t)node, copy->warm,     copy->sequence,
                                    copy->running, copy->released, copy->parked};
            task->copy_count++;
        }
    }
}

static bool gather_copies(leat__draft *draft, size_t *const *shapes)
{
    visit_copies(draft, shapes);
    for (size_t i = 0; i < draft->placement.task_count; i++) {
        leat__placed *task = &draft->placement.tasks[i];
        task->copies = leat__arena_array(draft->arena, task->copy_count, sizeof *task->copies);
        if (!task->copies) return false;
        task->copy_count = 0;
    }
    visit_copies(draft, shapes);
    return true;
}

static bool may_stay(const leat__draft *draft, const leat__placed *task, int32_t node)
{
    if (node == LEAT__NOWHERE || draft->plan->nodes[node]->draining) return false;
    return draft->placement.nodes[node].silent || draft->placement.nodes[node].takes[task->shape];
}

/* When nodes stop together, a task may be granted to one whose stop the leader has yet to hear of.
 * So a later home takes over the claim only once the cluster has settled on it. */
static bool takes_claim(const Leat__Assignment *before)
{
    if (!before->origin) return true;
    return !(before->origin & LEAT__FRESH_CLAIM) && before->places[0] == before->active;
}

static void recall_places(const leat__draft *draft, leat__placed *task,
                          const Leat__Assignment *before)
{
    task->origin = before->origin;
    if (!before->n_places) return;
    int32_t old_home = before->places[0], home = leat__renumber(draft, old_home);
    if (may_stay(draft, task, home))
        task->places[0] = task->bound_for = home;
    else if (old_home >= 0 && takes_claim(before))
        task->origin = name_hash(draft->previous->nodes[old_home]);

    for (size_t i = 1; i < before->n_places && task->place_count < draft->placement.width; i++) {
        int32_t keeper = leat__renumber(draft, before->places[i]);
        if (may_stay(draft, task, keeper) && !leat__among(task->places, task->place_count, keeper))
            task->places[task->place_count++] = keeper;
    }
}

static bool recall_task(const leat__draft *draft, leat__placed *task,
                        const Leat__Assignment *before)
{
    size_t width = draft->placement.width, standbys = before ? before->n_standbys : 0;
    task->places = leat__arena_array(draft->arena, width + standbys, sizeof *task->places);
    if (!task->places) return false;
    task->followers = task->places + width;
    task->places[0] = task->owner = task->bound_for = LEAT__NOWHERE;
    task->place_count = 1;
    if (!before) return true;

    task->granted = before->grant != 0;
    task->owner = leat__renumber(draft, before->active);
    const leat__holding *copy = leat__copy_on(task, task->owner);
    if (copy && copy->released == before->grant) task->owner = LEAT__NOWHERE;

    for (size_t i = 0; i < standbys; i++) {
        int32_t follower = draft->renumbered[before->standbys[i]];
        if (follower != LEAT__NOWHERE) task->followers[task->follower_count++] = follower;
    }
    recall_places(draft, task, before);
    return true;
}

static bool list_tasks(leat__draft *draft)
{
    const Leat__Plan *plan = draft->plan;
    leat__placement *placement = &draft->placement;
    size_t *first = leat__arena_array(draft->arena, plan->n_shapes + 1, sizeof *first);
    if (!first) return false;
    for (size_t shape = 0; shape < plan->n_shapes; shape++)
        first[shape + 1] = first[shape] + plan->shapes[shape]->partitions;
    placement->first_task = first;
    placement->shape_count = plan->n_shapes;
    placement->task_count = first[plan->n_shapes];

    placement->tasks = leat__arena_array(draft->arena, placement->task_count, sizeof(leat__placed));
    if (!placement->tasks) return false;
    for (size_t shape = 0; shape < plan->n_shapes; shape++)
        for (size_t i = first[shape]; i < first[shape + 1]; i++)
            placement->tasks[i].shape = shape;
    return true;
}

bool leat__draft_survey(leat__draft *draft)
{
    leat__placement *placement = &draft->placement;
    size_t nodes = draft->plan->n_nodes, standbys = draft->planning->standby_replicas;
    size_t others = nodes ? nodes - 1 : 0;
    placement->width = 1 + (standbys < others ? standbys : others);
    placement->node_count = nodes;
    placement->nodes = leat__arena_array(draft->arena, nodes, sizeof *placement->nodes);
    placement->takers = leat__arena_array(draft->arena, draft->plan->n_shapes, sizeof(size_t));
    size_t **shapes = leat__arena_array(draft->arena, nodes, sizeof *shapes);
    if (!placement->nodes || !placement->takers || !shapes) return false;

    for (size_t node = 0; node < nodes; node++)
        if (!(shapes[node] = survey_node(draft, node))) return false;
    if (!number_racks(draft) || !list_tasks(draft) || !gather_copies(draft, shapes)) return false;
    for (size_t i = 0; i < placement->task_count; i++)
        if (!recall_task(draft, &placement->tasks[i], leat__assigned_before(draft, i)))
            return false;
    return true;
}
