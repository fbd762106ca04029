/* A rescale's record in the plan, and the plan that it leaves behind. */
#include "runtime/rescale_private.h"

#include "runtime/shape.h"
#include <inttypes.h>

#define RECORD_VERSION 1

leat_error *leat__rescale_recall(leat__rescaling *self)
{
    ProtobufCBinaryData bytes = self->old.plan->body->rescale;
    if (!bytes.len) return NULL;
    ProtobufCAllocator allocator = leat__arena_allocator(&self->old.arena);
    const Leat__Rescale *record = leat__rescale__unpack(&allocator, bytes.len, bytes.data);
    if (self->old.arena.failed) return leat_error_no_memory();
    if (!record) return leat_error_new(LEAT_ERR_CORRUPT, "the plan's rescale is damaged");
    if (record->version > RECORD_VERSION)
        return leat_error_fix(leat_error_new(LEAT_ERR_VERSION,
                                             "the rescale that has begun has format %" PRIu32,
                                             record->version),
                              "finish it with the release that began it");
    self->record = *record;
    return NULL;
}

static leat_error *publish(leat__rescaling *self)
{
    if (self->old.arena.failed) return leat_error_no_memory();
    return leat__outbox_publish_plan(&self->outbox);
}

leat_error *leat__rescale_hold(leat__rescaling *self, Leat__Rescale__Phase phase)
{
    self->record.version = RECORD_VERSION;
    self->record.phase = phase;
    uint8_t *bytes =
        leat__arena_bytes(&self->old.arena, leat__rescale__get_packed_size(&self->record));
    if (!bytes) return leat_error_no_memory();
    self->old.plan->body->rescale =
        (ProtobufCBinaryData){leat__rescale__pack(&self->record, bytes), bytes};
    leat_error *error = publish(self);
    return error ? error : leat__rescale_await_deletions(self);
}

/* Any new task may get the values of any old one. */
static void carry_versions(const Leat__Shape *old, Leat__Assignment *const *tasks,
                           const Leat__Shape *shape, Leat__Assignment *next, leat_arena *arena)
{
    uint32_t *versions = leat__arena_array(arena, shape->n_stores + 1, sizeof *versions);
    next->value_versions = versions;
    for (size_t i = 0; versions && i < shape->n_stores; i++) {
        versions[i] = leat__held_version(old, tasks, shape->stores[i]->name);
        if (versions[i]) next->n_value_versions = i + 1;
    }
}

/* Its tasks are nobody's, like those of a sub-topology that is new. */
static void replace_shape(Leat__Plan *plan, Leat__Shape *shape, leat_arena *arena)
{
    size_t index = leat__shape_index(plan->shapes, plan->n_shapes, shape->name, 0), first = 0;
    if (index == plan->n_shapes) return;
    for (size_t i = 0; i < index; i++)
        first += plan->shapes[i]->partitions;
    size_t after = first + plan->shapes[index]->partitions, rest = plan->n_tasks - after;
    size_t count = first + shape->partitions + rest;
    Leat__Assignment **tasks = leat__arena_array(arena, count, sizeof(Leat__Assignment *));
    Leat__Assignment *unplaced = leat__arena_array(arena, 1, sizeof *unplaced);
    if (!tasks || !unplaced) return;
    leat__assignment__init(unplaced);
    unplaced->active = unplaced->target = -1;
    carry_versions(plan->shapes[index], plan->tasks + first, shape, unplaced, arena);
    for (size_t i = 0; i < count; i++)
        tasks[i] = i < first           ? plan->tasks[i]
                   : i >= count - rest ? plan->tasks[after + i - (count - rest)]
                                       : unplaced;
    const Leat__Shape *old = plan->shapes[index];
    shape->former_partitions =
        old->partitions > old->former_partitions ? old->partitions : old->former_partitions;
    plan->shapes[index] = shape;
    plan->tasks = tasks;
    plan->n_tasks = count;
    plan->settled = false;
    plan->placed_for = 0;
}

leat_error *leat__rescale_release(leat__rescaling *self, Leat__Shape *const *shapes)
{
    Leat__Plan *plan = self->old.plan->body;
    for (size_t i = 0; shapes && i < self->record.n_moves; i++)
        replace_shape(plan, shapes[leat__rescale_subtopology(self->wanted, self->record.moves[i])],
                      &self->old.arena);
    plan->rescale = (ProtobufCBinaryData){0};
    return publish(self);
}
