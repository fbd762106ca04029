/* A backfill writes values as a task's owner would. So the plan learns their versions first, as it
 * does from a grant, and keeps those tasks from builds that could not read them. */
#include "runtime/backfill_private.h"

#include "runtime/offline.h"
#include "runtime/shape.h"

#define BATCH_BYTES ((size_t)512 << 10)

/* The store's index in the plan's shape, which gains it if it is new. */
static size_t merge_store(Leat__Shape *shape, Leat__StoreShape *store, leat_arena *arena)
{
    size_t index = 0;
    while (index < shape->n_stores && strcmp(shape->stores[index]->name, store->name) != 0)
        index++;
    if (index == shape->n_stores) {
        Leat__StoreShape **stores = leat__arena_array(arena, index + 1, sizeof(void *));
        if (!stores) return index;
        if (index) memcpy(stores, shape->stores, index * sizeof(void *));
        shape->stores = stores;
        stores[shape->n_stores++] = store;
    } else if (store->value_version > shape->stores[index]->value_version) {
        shape->stores[index]->value_version = store->value_version;
        shape->stores[index]->value_format = store->value_format;
    }
    return index;
}

/* True if that changed the plan. */
static bool raise_version(Leat__Plan *plan, const Leat__Shape *ours, const char *name,
                          leat_arena *arena)
{
    Leat__StoreShape *store = leat__shape_store(ours, name);
    Leat__Assignment *const *tasks = leat__plan_tasks(plan, ours->name, NULL);
    if (!store->value_version || !tasks) return false;
    Leat__Shape *shape =
        plan->shapes[leat__shape_index(plan->shapes, plan->n_shapes, ours->name, 0)];
    size_t index = merge_store(shape, store, arena);
    bool raised = false;
    for (uint32_t i = 0; i < shape->partitions; i++) {
        if (leat__task_version(tasks[i], index) >= store->value_version) continue;
        uint32_t *versions = leat__arena_array(arena, shape->n_stores, sizeof *versions);
        for (size_t at = 0; versions && at < shape->n_stores; at++)
            versions[at] = at == index ? store->value_version : leat__task_version(tasks[i], at);
        tasks[i]->value_versions = versions;
        tasks[i]->n_value_versions = versions ? shape->n_stores : 0;
        raised = true;
    }
    return raised;
}

leat_error *leat__backfill_raise_versions(leat__backfill *self)
{
    leat__stopped *real = &self->real;
    const leat__layout *layout = real->layout;
    Leat__Shape **shapes = leat__shapes_of(layout, &real->arena);
    bool raised = false;
    for (size_t i = 0; shapes && real->plan && i < layout->store_count; i++)
        if (self->copied[i])
            raised |= raise_version(real->plan->body, shapes[layout->stores[i].subtopology],
                                    layout->stores[i].name, &real->arena);
    leat__outbox outbox = {
        .platform = real->platform,
        .options = {leat_arena_printf(&real->arena, "%s-leat-leader", layout->application).data,
                    &layout->topics[layout->plan].name, 1, BATCH_BYTES},
        .plan = &real->plan};
    if (real->arena.failed) return leat_error_no_memory();
    if (!raised) return NULL;
    leat_error *error = leat__outbox_connect(&outbox);
    if (!error) error = leat__outbox_publish_plan(&outbox);
    leat__outbox_close(&outbox);
    return error;
}
