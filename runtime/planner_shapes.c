/* The plan's shapes are the union of all that its nodes have had. They point into the previous plan
 * and the statuses, which must not change, so a shape is copied before it is added to. */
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
    return !known || (store->scattered && !known->scattered) ||
           (from_leader && strcmp(known->partitioner, store->partitioner));
}

static bool is_news(const Leat__Shape *known, const Leat__Shape *shape, bool from_leader)
{
    for (size_t i = 0; i < shape->n_inputs; i++)
        if (!leat__shape_reads(known, shape->inputs[i])) return true;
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
        Leat__StoreShape *copy = copy_of(arena, merged->stores[i], sizeof *copy, 0);
        if (!copy) return false;
        copy->scattered = copy->scattered || store->scattered;
        /* Nodes disagree during an upgrade, and one voice keeps the routes from flapping. */
        if (from_leader) copy->partitioner = store->partitioner;
        merged->stores[i] = copy;
        return true;
    }
    merged->stores[merged->n_stores++] = store;
    return true;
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
    for (size_t i = 0; i < shape->n_inputs; i++)
        if (!leat__shape_reads(merged, shape->inputs[i]))
            merged->inputs[merged->n_inputs++] = shape->inputs[i];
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
