#include "runtime/plan.h"

#include "base/repack.h"
#include <inttypes.h>
#include <stdlib.h>
#include <zstd.h>

#define CONTROL_FORMAT 1
#define PLAN_MAX_BYTES ((size_t)64 << 20) /* Ten thousand tasks take a third of a megabyte. */

static leat_error *damaged(const char *what)
{
    return leat_error_fix(leat_error_new(LEAT_ERR_CORRUPT, "%s is damaged", what),
                          "see that only leat writes to its plan and status topics");
}

void leat__control_encode(Leat__Control *control, leat_buf *out)
{
    control->format = CONTROL_FORMAT;
    char *room = leat_buf_reserve(out, leat__control__get_packed_size(control));
    if (room) out->size += leat__control__pack(control, (uint8_t *)room);
}

leat_error *leat__control_decode(leat_bytes bytes, leat_arena *arena, Leat__Control **out)
{
    ProtobufCAllocator allocator = leat__arena_allocator(arena);
    Leat__Control *control = leat__control__unpack(&allocator, bytes.size, bytes.data);
    if (arena->failed) return leat_error_no_memory();
    if (!control || control->format == 0) return damaged("a control record");
    if (control->format > CONTROL_FORMAT)
        return leat_error_fix(leat_error_new(LEAT_ERR_VERSION,
                                             "a control record has format %" PRIu32
                                             ", and this release reads up to %d",
                                             control->format, CONTROL_FORMAT),
                              "run the release that the other nodes run");
    if (!leat__can_repack(&control->base)) return damaged("a control record");
    *out = control;
    return NULL;
}

leat_error *leat__plan_encode(const Leat__Plan *plan, leat_buf *out)
{
    size_t size = leat__plan__get_packed_size(plan);
    size_t bound = ZSTD_compressBound(size);
    uint8_t *packed = malloc(size + bound);
    if (!packed) return leat_error_no_memory();
    leat__plan__pack(plan, packed);

    Leat__Control control = LEAT__CONTROL__INIT;
    control.body_case = LEAT__CONTROL__BODY_PLAN;
    control.plan.data = packed + size;
    control.plan.len = ZSTD_compress(control.plan.data, bound, packed, size, 1);
    bool compressed = !ZSTD_isError(control.plan.len);
    if (compressed) leat__control_encode(&control, out);
    free(packed);
    return compressed && !out->failed ? NULL : leat_error_no_memory();
}

static bool is_sound(const Leat__Plan *plan)
{
    uint64_t tasks = 0;
    for (size_t i = 0; i < plan->n_shapes; i++)
        tasks += plan->shapes[i]->partitions;
    if (tasks != plan->n_tasks) return false;
    int64_t nodes = (int64_t)plan->n_nodes;
    for (size_t i = 0; i < plan->n_tasks; i++) {
        const Leat__Assignment *task = plan->tasks[i];
        if (task->active < -1 || task->active >= nodes) return false;
        if (task->target < -1 || task->target >= nodes) return false;
        for (size_t s = 0; s < task->n_standbys; s++)
            if (task->standbys[s] >= nodes) return false;
    }
    return leat__can_repack(&plan->base);
}

leat_error *leat__plan_decode(ProtobufCBinaryData compressed, leat__plan **out)
{
    unsigned long long size = ZSTD_getFrameContentSize(compressed.data, compressed.len);
    if (size > PLAN_MAX_BYTES) return damaged("a plan");

    leat_arena arena = {0};
    ProtobufCAllocator allocator = leat__arena_allocator(&arena);
    uint8_t *packed = malloc(size + 1);
    Leat__Plan *body = NULL;
    if (packed && ZSTD_decompress(packed, size, compressed.data, compressed.len) == size)
        body = leat__plan__unpack(&allocator, size, packed);
    bool broken = packed && !arena.failed && !(body && is_sound(body));
    free(packed);
    leat__plan *plan = body && !broken ? malloc(sizeof *plan) : NULL;
    if (!plan) {
        leat__arena_release(&arena);
        return broken ? damaged("a plan") : leat_error_no_memory();
    }
    *plan = (leat__plan){.body = body, .arena = arena, .users = 1};
    *out = plan;
    return NULL;
}

leat_error *leat__plan_check_open(const Leat__Plan *plan)
{
    if (!plan->rescale.len) return NULL;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_TOPOLOGY, "a rescale has begun, and has not finished"),
        "run `rescale` again as before, or `rescale --cancel`");
}

leat__plan *leat__plan_retain(leat__plan *plan)
{
    if (plan) plan->users++;
    return plan;
}

void leat__plan_release(leat__plan *plan)
{
    if (!plan || --plan->users > 0) return;
    leat__arena_release(&plan->arena);
    free(plan);
}

Leat__Assignment *const *leat__plan_tasks(const Leat__Plan *plan, const char *name,
                                          const Leat__Shape **shape)
{
    size_t first = 0;
    for (size_t i = 0; i < plan->n_shapes; first += plan->shapes[i++]->partitions) {
        if (strcmp(plan->shapes[i]->name, name) != 0) continue;
        if (shape) *shape = plan->shapes[i];
        return plan->tasks + first;
    }
    return NULL;
}

int32_t leat__plan_node(const Leat__Plan *plan, const char *member_id)
{
    for (size_t i = 0; i < plan->n_nodes; i++)
        if (strcmp(plan->nodes[i]->member_id, member_id) == 0) return (int32_t)i;
    return -1;
}

void leat__transactional_id(const char *application, const char *member_id, uint32_t lane,
                            leat_buf *out)
{
    leat_buf_printf(out, "%s-leat-%s-%" PRIu32, application, member_id, lane);
}
