/* The plan's shapes are the union of all that its nodes have had. They point into the previous plan
 * and the statuses, which must not change, so a shape is copied before it is added to.
 *
 * A store counts as scattered from when a node says so, or its partitioner changes or is disputed,
 * until all nodes agree on the partitioner and the owner of every task vouches for its keys. */
#include "base/arena.h"
#include "runtime/planner_draft.h"
#include "runtime/shape.h"

/* A copy of `size` bytes, with `extra` bytes of room after them. */
static void *copy_of(leat_arena *arena, const void *bytes, size_t size, size_t extra)
{
    void *copy = leat__arena_aligned(arena, size + extra);
    return copy && size ? memcpy(copy, bytes, size) : copy;
}

static bool store_is_news(const Leat__StoreShape *known, const Leat__StoreShape *store,
                          bool from_leader)
{
    return !known || store->value_version > known->value_version ||
           (from_leader && strcmp(known->partitioner, store->partitioner));
}

static bool is_news(const Leat__Shape *known, const Leat__Shape *shape, bool from_leader)
{
    for (size_t i = 0; i < shape->n_inputs; i++)
        if (!leat__shape_reads(known, shape->inputs[i])) return true;
    for (size_t i = 0; i < leat__shape_lasting_inputs(known); i++)
        if (!leat__shape_reads(shape, known->inputs[i])) return true;
    for (size_t i = 0; i < shape->n_stores; i++) {
        const Leat__StoreShape *store = shape->stores[i];
        if (store_is_news(leat__shape_store(known, store->name), store, from_leader)) return true;
    }
    return shape->changelog_id.len && !known->changelog_id.len;
}

static bool merge_store(leat_arena *arena, Leat__Shape *merged, Leat__StoreShape *store,
                        bool from_leader)
{
    for (size_t i = 0; i < merged->n_stores; i++) {
        if (strcmp(merged->stores[i]->name, store->name)) continue;
        /* Nodes disagree during an upgrade, and one voice keeps the routes from flapping. */
        if (!store_is_news(merged->stores[i], store, from_leader)) return true;
        Leat__StoreShape *copy = copy_of(arena, merged->stores[i], sizeof *copy, 0);
        if (!copy) return false;
        if (from_leader && strcmp(copy->partitioner, store->partitioner)) {
            copy->partitioner = store->partitioner;
            copy->scattered = true;
        }
        if (store->value_version > copy->value_version) {
            copy->value_version = store->value_version;
            copy->value_format = store->value_format;
        }
        merged->stores[i] = copy;
        return true;
    }
    merged->stores[merged->n_stores++] = store;
    return true;
}

static void merge_inputs(Leat__Shape *merged, const Leat__Shape *shape)
{
    size_t lasting = 0;
    for (size_t i = 0; i < leat__shape_lasting_inputs(merged); i++) {
        char *input = merged->inputs[i];
        if (!leat__shape_reads(shape, input)) continue;
        merged->inputs[i] = merged->inputs[lasting];
        merged->inputs[lasting++] = input;
    }
    for (size_t i = 0; i < shape->n_inputs; i++)
        if (!leat__shape_reads(merged, shape->inputs[i]))
            merged->inputs[merged->n_inputs++] = shape->inputs[i];
    merged->passing_inputs = (uint32_t)(merged->n_inputs - lasting);
}

static Leat__Shape *merge(leat_arena *arena, const Leat__Shape *known, const Leat__Shape *shape,
                          bool from_leader)
{
    Leat__Shape *merged = copy_of(arena, known, sizeof *merged, 0);
    if (!merged) return NULL;
    merged->inputs = copy_of(arena, known->inputs, known->n_inputs * sizeof *known->inputs,
                             shape->n_inputs * sizeof *shape->inputs);
    merged->stores = copy_of(arena, known->stores, known->n_stores * sizeof *known->stores,
                             shape->n_stores * sizeof *shape->stores);
    if (!merged->inputs || !merged->stores) return NULL;

    if (!merged->changelog_id.len) merged->changelog_id = shape->changelog_id;
    merge_inputs(merged, shape);
    for (size_t i = 0; i < shape->n_stores; i++)
        if (!merge_store(arena, merged, shape->stores[i], from_leader)) return NULL;
    return merged;
}

bool leat__draft_shapes(leat__draft *draft, const Leat__Status *status, bool from_leader)
{
    Leat__Plan *plan = draft->plan;
    bool copied = false;
    for (size_t i = 0; i < status->n_shapes; i++) {
        Leat__Shape *shape = status->shapes[i];
        size_t index = leat__shape_index(plan->shapes, plan->n_shapes, shape->name, i);
        bool known = index < plan->n_shapes;
        if (known && !is_news(plan->shapes[index], shape, from_leader)) continue;

        if (!copied)
            plan->shapes = copy_of(draft->arena, plan->shapes, plan->n_shapes * sizeof shape,
                                   status->n_shapes * sizeof shape);
        copied = true;
        if (!plan->shapes) return false;
        if (known) shape = merge(draft->arena, plan->shapes[index], shape, from_leader);
        if (!shape) return false;
        plan->shapes[index] = shape;
        plan->n_shapes += !known;
    }
    return true;
}

const Leat__Shape *leat__draft_shape_on(const leat__draft *draft, int32_t node, size_t index)
{
    const Leat__Status *status = node == LEAT__NOWHERE ? NULL : draft->statuses[node];
    if (!status) return NULL;
    index = leat__shape_index(status->shapes, status->n_shapes, draft->plan->shapes[index]->name,
                              index);
    return index < status->n_shapes ? status->shapes[index] : NULL;
}

/* What a node says of a store of the plan's shape `index`; NULL if it is silent or lacks it. */
static const Leat__StoreShape *store_on(const leat__draft *draft, size_t node, size_t index,
                                        const char *name)
{
    const Leat__Shape *shape = leat__draft_shape_on(draft, (int32_t)node, index);
    return shape ? leat__shape_store(shape, name) : NULL;
}

/* A node that runs a task has restored it, and so knows what its progress says of the store. */
static bool owners_vouch(const leat__draft *draft, size_t shape, const char *name)
{
    const leat__placement *placement = &draft->placement;
    for (size_t i = placement->first_task[shape]; i < placement->first_task[shape + 1]; i++) {
        const Leat__Assignment *task = draft->plan->tasks[i];
        const leat__holding *copy = leat__copy_on(&placement->tasks[i], task->active);
        if (!copy || copy->running != task->grant || !copy->warm || copy->parked) return false;
        if (!store_on(draft, (size_t)task->active, shape, name)) return false;
    }
    return true;
}

static bool is_scattered(const leat__draft *draft, size_t shape, const Leat__StoreShape *store)
{
    for (size_t node = 0; node < draft->plan->n_nodes; node++) {
        if (store->scattered && !draft->statuses[node]) return true;
        const Leat__StoreShape *theirs = store_on(draft, node, shape, store->name);
        if (theirs && (theirs->scattered || strcmp(theirs->partitioner, store->partitioner)))
            return true;
    }
    return store->scattered && !owners_vouch(draft, shape, store->name);
}

/* A copy of a store's shape, in its place in the plan. NULL if memory ran out. */
static Leat__StoreShape *edit_store(leat__draft *draft, size_t index, size_t at)
{
    Leat__Plan *plan = draft->plan;
    leat_arena *arena = draft->arena;
    const Leat__Shape *known = plan->shapes[index];
    Leat__Shape **shapes = copy_of(arena, plan->shapes, plan->n_shapes * sizeof *shapes, 0);
    Leat__Shape *shape = copy_of(arena, known, sizeof *shape, 0);
    Leat__StoreShape **stores = copy_of(arena, known->stores, known->n_stores * sizeof *stores, 0);
    Leat__StoreShape *store = copy_of(arena, known->stores[at], sizeof *store, 0);
    if (!shapes || !shape || !stores || !store) return NULL;
    stores[at] = store;
    shape->stores = stores;
    shapes[index] = shape;
    plan->shapes = shapes;
    return store;
}

static uint32_t read_by_all(const leat__draft *draft, size_t shape, const Leat__StoreShape *store)
{
    uint32_t least = UINT32_MAX;
    for (size_t node = 0; node < draft->plan->n_nodes; node++) {
        if (!draft->statuses[node]) return store->reads_up_to;
        const Leat__StoreShape *theirs = store_on(draft, node, shape, store->name);
        if (theirs && theirs->reads_up_to < least) least = theirs->reads_up_to;
    }
    return least == UINT32_MAX ? store->reads_up_to : least;
}

bool leat__draft_scattered(leat__draft *draft)
{
    const Leat__Plan *plan = draft->plan;
    for (size_t shape = 0; shape < plan->n_shapes; shape++) {
        for (size_t i = 0; i < plan->shapes[shape]->n_stores; i++) {
            const Leat__StoreShape *store = plan->shapes[shape]->stores[i];
            bool scattered = is_scattered(draft, shape, store);
            uint32_t reads_up_to = read_by_all(draft, shape, store);
            if (scattered == (bool)store->scattered && reads_up_to == store->reads_up_to) continue;
            Leat__StoreShape *edited = edit_store(draft, shape, i);
            if (!edited) return false;
            edited->scattered = scattered;
            edited->reads_up_to = reads_up_to;
        }
    }
    return true;
}
