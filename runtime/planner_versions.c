/* Keeps a task away from nodes that could not read its values. The plan that grants a task raises
 * its `value_versions` to those that the new owner writes, so they are never behind its state. */
#include "base/arena.h"
#include "runtime/planner_draft.h"
#include "runtime/shape.h"

bool leat__draft_bars(const leat__draft *draft, const leat__placed *task, int32_t node)
{
    const Leat__Assignment *before =
        leat__assigned_before(draft, (size_t)(task - draft->placement.tasks));
    if (!before || !before->n_value_versions) return false;
    const Leat__Shape *ours = leat__draft_shape_on(draft, node, task->shape);
    return ours && leat__unreadable_store(draft->plan->shapes[task->shape], before, ours);
}

bool leat__draft_versions(const leat__draft *draft, const leat__placed *task,
                          Leat__Assignment *next)
{
    const Leat__Assignment *before =
        leat__assigned_before(draft, (size_t)(task - draft->placement.tasks));
    if (before) {
        next->value_versions = before->value_versions;
        next->n_value_versions = before->n_value_versions;
    }
    if (before && before->grant == next->grant) return true;
    const Leat__Shape *shape = draft->plan->shapes[task->shape];
    const Leat__Shape *owners = leat__draft_shape_on(draft, next->active, task->shape);
    for (size_t i = 0; owners && i < shape->n_stores; i++) {
        const Leat__StoreShape *store = leat__shape_store(owners, shape->stores[i]->name);
        if (!store || store->value_version <= leat__task_version(next, i)) continue;
        uint32_t *raised = leat__arena_array(draft->arena, shape->n_stores, sizeof *raised);
        if (!raised) return false;
        for (size_t at = 0; at < shape->n_stores; at++)
            raised[at] = at == i ? store->value_version : leat__task_version(next, at);
        next->value_versions = raised;
        next->n_value_versions = shape->n_stores;
    }
    return true;
}

leat_bytes leat__draft_version_warning(const leat__draft *draft)
{
    const leat__placement *placement = &draft->placement;
    for (size_t i = 0; i < placement->task_count; i++) {
        const leat__placed *task = &placement->tasks[i];
        const Leat__Assignment *next = draft->plan->tasks[i];
        const Leat__Shape *shape = draft->plan->shapes[task->shape];
        const char *store = NULL;
        bool stranded = next->active == LEAT__NOWHERE && next->n_value_versions;
        for (int32_t node = 0; stranded && (size_t)node < placement->node_count; node++) {
            const Leat__Shape *ours = leat__draft_shape_on(draft, node, task->shape);
            if (ours && placement->nodes[node].takes[task->shape])
                stranded = (store = leat__unreadable_store(shape, next, ours)) != NULL;
        }
        if (stranded && store)
            return leat_arena_printf(
                draft->arena,
                "task %s-%zu waits, since no node reads the value version of its store '%s'. To "
                "fix: start a node of the later build, or of one with a higher `reads_up_to`",
                shape->name, i - placement->first_task[task->shape], store);
    }
    return LEAT_NULL;
}
