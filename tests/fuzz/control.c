/* What a node reads from the plan and status topics, and from the metadata of offsets. A plan or a
 * status that decodes goes on to the planner, whose result must be a plan that decodes. */
#include "runtime/plan.h"
#include "runtime/planner.h"
#include "runtime/shape.h"
#include "runtime/stamp.h"
#include <stdlib.h>
#include <zstd.h>

/* More would only make runs slow. */
#define TASKS_MOST 1000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void plan_next(const Leat__Plan *previous, const Leat__Status *status, leat_arena *arena)
{
    const char *id = previous && previous->n_nodes ? previous->nodes[0]->member_id : "member";
    leat__planning planning = {.previous = previous,
                               .leader = id,
                               .members = &(leat__candidate){id, status},
                               .member_count = 1,
                               .standby_replicas = 1};
    Leat__Plan *next = NULL;
    leat_error_free(leat__plan_next(&planning, arena, &next));
    if (!next) return;
    leat_buf record = leat_arena_buf(arena);
    Leat__Control *control = NULL;
    leat__plan *again = NULL;
    if (leat__plan_encode(next, &record) ||
        leat__control_decode(leat_buf_bytes(&record), arena, &control) ||
        leat__plan_decode(control->plan, &again))
        abort();
    leat__plan_release(again);
}

static void read_plan(ProtobufCBinaryData compressed, leat_arena *arena)
{
    leat__plan *plan = NULL;
    leat_error_free(leat__plan_decode(compressed, &plan));
    if (!plan) return;
    const Leat__Plan *body = plan->body;
    leat_error_free(leat__shapes_check(body->shapes, body->n_shapes, body->shapes, body->n_shapes));
    plan_next(body, NULL, arena);
    leat__plan_release(plan);
}

static void read_status(const Leat__Status *status, leat_arena *arena)
{
    uint64_t tasks = 0;
    for (size_t i = 0; i < status->n_shapes; i++)
        tasks += status->shapes[i]->partitions;
    if (tasks <= TASKS_MOST) plan_next(NULL, status, arena);
}

static void read_stamp(const uint8_t *data, size_t size)
{
    leat__place place = {0};
    leat__stamp stamp, again;
    memcpy(place.metadata, data, size < sizeof place.metadata ? size : sizeof place.metadata - 1);
    if (!leat__stamp_read(&place, &stamp)) return;
    leat__stamp_write(stamp, &place);
    if (!leat__stamp_read(&place, &again) || again.sequence != stamp.sequence ||
        again.grant != stamp.grant || again.index != stamp.index)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    leat_arena *arena = leat_arena_new();
    if (!arena) abort();
    Leat__Control *control = NULL;
    leat_error_free(leat__control_decode((leat_bytes){data, size}, arena, &control));
    if (control && control->body_case == LEAT__CONTROL__BODY_PLAN) read_plan(control->plan, arena);
    if (control && control->body_case == LEAT__CONTROL__BODY_STATUS)
        read_status(control->status, arena);

    /* Chance seldom makes a whole zstd frame, so the bytes are also tried as a plan's inside. */
    ProtobufCBinaryData frame = {ZSTD_compressBound(size), NULL};
    if (!(frame.data = leat_arena_alloc(arena, frame.len))) abort();
    frame.len = ZSTD_compress(frame.data, frame.len, data, size, 1);
    read_plan(frame, arena);
    read_stamp(data, size);
    leat_arena_free(arena);
    return 0;
}
