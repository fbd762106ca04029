/* The golden bytes are what nodes of other releases read and write. They must never change. */
#include "runtime/plan.h"

#include <criterion/criterion.h>
#include <zstd.h>

static leat_arena *arena;

static void set_up(void)
{
    arena = leat_arena_new();
}

static void tear_down(void)
{
    leat_arena_free(arena);
}

TestSuite(plan, .init = set_up, .fini = tear_down);

#define MEMBER_BYTES                                                                               \
    "\x0a\x02m1"                                                                                   \
    "\x12\x01n"                                                                                    \
    "\x1a\x01u"                                                                                    \
    "\x22\x01h"                                                                                    \
    "\x2a\x01r"                                                                                    \
    "\x30\x02\x38\x03\x40\x01"
#define SHAPE_BYTES                                                                                \
    "\x0a\x02in"                                                                                   \
    "\x10\x01"                                                                                     \
    "\x1a\x01t"                                                                                    \
    "\x22\x0e\x0a\x01s\x12\x01k\x1a\x01v\x22\x01p\x28\x01"                                         \
    "\x2a\x01\x09"
#define PLAN_BYTES                                                                                 \
    "\x08\x07\x10\x06\x1a\x02m1"                                                                   \
    "\x22\x1c" SHAPE_BYTES "\x2a\x16" MEMBER_BYTES                                                 \
    "\x32\x15\x10\x05\x18\x01\x22\x01\x00\x28\x01\x72\x01\x01\x79\x0b\0\0\0\0\0\0\0"               \
    "\x3a\x04\x0a\x02m0"                                                                           \
    "\x42\x07\x0a\x02m2\x12\x01x"                                                                  \
    "\x48\x01\x50\x01\x5a\x01w\x60\x04\x79\x0c\0\0\0\0\0\0\0"

static Leat__Member *sample_member(void)
{
    static Leat__Member member = LEAT__MEMBER__INIT;
    member.member_id = "m1";
    member.name = "n";
    member.url = "u";
    member.address = "h";
    member.rack = "r";
    member.capacity = 2;
    member.lanes = 3;
    member.draining = true;
    return &member;
}

static Leat__Shape **sample_shapes(void)
{
    static Leat__StoreShape store = LEAT__STORE_SHAPE__INIT, *stores[] = {&store};
    static Leat__Shape shape = LEAT__SHAPE__INIT, *shapes[] = {&shape};
    static char *inputs[] = {"t"};
    store.name = "s";
    store.key_format = "k";
    store.value_format = "v";
    store.partitioner = "p";
    store.scattered = true;
    shape.name = "in";
    shape.partitions = 1;
    shape.inputs = inputs;
    shape.stores = stores;
    shape.n_inputs = shape.n_stores = 1;
    shape.changelog_id = (ProtobufCBinaryData){1, (uint8_t *)"\x09"};
    return shapes;
}

static void check_golden(Leat__Control *control, leat_bytes golden)
{
    leat_buf written = leat_arena_buf(arena), again = leat_arena_buf(arena);
    leat__control_encode(control, &written);
    cr_assert(leat_bytes_equal(leat_buf_bytes(&written), golden));
    Leat__Control *read = NULL;
    cr_assert_null(leat__control_decode(golden, arena, &read));
    cr_assert_eq(read->body_case, control->body_case);
    leat__control_encode(read, &again);
    cr_assert(leat_bytes_equal(leat_buf_bytes(&again), golden));
}

Test(plan, golden_marker)
{
    Leat__Control control = LEAT__CONTROL__INIT;
    control.body_case = LEAT__CONTROL__BODY_MARKER;
    control.marker = 0x0807060504030201;
    check_golden(&control, LEAT_LITERAL("\x08\x01\x19\x01\x02\x03\x04\x05\x06\x07\x08"));
}

Test(plan, golden_status)
{
    Leat__CopyStatus copy = LEAT__COPY_STATUS__INIT, *copies[] = {&copy};
    copy.shape = 1;
    copy.partition = 2;
    copy.sequence = 300;
    copy.warm = true;
    copy.running = 5;
    copy.released = 4;
    Leat__Status status = LEAT__STATUS__INIT;
    status.node = sample_member();
    status.plan_version = 7;
    status.shapes = sample_shapes();
    status.copies = copies;
    status.n_shapes = status.n_copies = 1;
    Leat__Control control = LEAT__CONTROL__INIT;
    control.body_case = LEAT__CONTROL__BODY_STATUS;
    control.status = &status;
    check_golden(&control,
                 LEAT_LITERAL("\x08\x01\x2a\x47\x0a\x16" MEMBER_BYTES "\x10\x07\x1a\x1c" SHAPE_BYTES
                              "\x22\x0d\x08\x01\x10\x02\x18\xac\x02\x20\x01\x28\x05\x30\x04"));
}

Test(plan, golden_deaths)
{
    Leat__Death death = LEAT__DEATH__INIT, *places[] = {&death};
    death.topic = "t";
    death.offset = 9;
    death.index = 2;
    death.step = "s";
    death.cause = "x";
    death.count = 3;
    death.last_ms = 50;
    Leat__Deaths deaths = LEAT__DEATHS__INIT;
    deaths.subtopology = "in";
    deaths.partition = 1;
    deaths.places = places;
    deaths.n_places = 1;
    Leat__Control control = LEAT__CONTROL__INIT;
    control.body_case = LEAT__CONTROL__BODY_DEATHS;
    control.deaths = &deaths;
    check_golden(&control,
                 LEAT_LITERAL("\x08\x01\x22\x19\x0a\x02in\x10\x01\x1a\x11\x0a\x01t\x10\x12\x18\x02"
                              "\x22\x01s\x2a\x01x\x30\x03\x38\x64"));
}

static leat__plan *golden_plan(void)
{
    uint8_t frame[512];
    leat_bytes packed = LEAT_LITERAL(PLAN_BYTES);
    size_t size = ZSTD_compress(frame, sizeof frame, packed.data, packed.size, 1);
    leat__plan *plan = NULL;
    cr_assert_null(leat__plan_decode((ProtobufCBinaryData){size, frame}, &plan));
    return plan;
}

static ProtobufCBinaryData compress(const Leat__Plan *plan)
{
    leat_buf record = leat_arena_buf(arena);
    Leat__Control *control = NULL;
    cr_assert_null(leat__plan_encode(plan, &record));
    cr_assert_arr_eq(record.data, "\x08\x01\x12", 3);
    cr_assert_null(leat__control_decode(leat_buf_bytes(&record), arena, &control));
    return control->plan;
}

/* The compressed bytes depend on zstd's release, so it is those within that are golden. */
Test(plan, golden_plan)
{
    leat__plan *plan = golden_plan();
    const Leat__Plan *body = plan->body;
    cr_assert(body->version == 7 && body->parent == 6 && body->settled && body->waiting);
    cr_assert(body->expected_nodes == 4 && body->placed_for == 12);
    cr_assert_str_eq(body->leader, "m1");
    cr_assert_str_eq(body->dead[0]->member_id, "m0");
    cr_assert_str_eq(body->refused[0]->reason, "x");
    cr_assert_str_eq(body->warnings[0], "w");
    cr_assert_eq(leat__plan_node(body, "m1"), 0);
    cr_assert_eq(leat__plan_node(body, "m0"), -1);
    cr_assert_null(leat__plan_tasks(body, "out", NULL));
    const Leat__Assignment *task = leat__plan_tasks(body, "in", NULL)[0];
    cr_assert(task->active == 0 && task->grant == 5 && task->releasing && task->target == -1);
    cr_assert(task->n_standbys == 1 && task->places[0] == -1 && task->origin == 11);

    char packed[512];
    ProtobufCBinaryData frame = compress(body);
    size_t size = ZSTD_decompress(packed, sizeof packed, frame.data, frame.len);
    cr_assert(leat_bytes_equal((leat_bytes){packed, size}, LEAT_LITERAL(PLAN_BYTES)));
    leat__plan_release(plan);
}

static void check_code(leat_error *error, leat_error_code code)
{
    cr_assert_eq(leat_error_get_code(error), code);
    leat_error_free(error);
}

Test(plan, indexes_that_point_nowhere_are_refused)
{
    for (int flaw = 0; flaw < 5; flaw++) {
        leat__plan *plan = golden_plan(), *read = NULL;
        Leat__Assignment *task = plan->body->tasks[0];
        if (flaw == 0) task->active = 1;
        if (flaw == 1) task->active = -2;
        if (flaw == 2) task->target = 1;
        if (flaw == 3) task->standbys[0] = 1;
        if (flaw == 4) plan->body->shapes[0]->partitions = 2;
        check_code(leat__plan_decode(compress(plan->body), &read), LEAT_ERR_CORRUPT);
        cr_assert_null(read);
        leat__plan_release(plan);
    }
}

Test(plan, a_plan_cut_short_is_refused)
{
    leat__plan *plan = golden_plan(), *read = NULL;
    for (ProtobufCBinaryData frame = compress(plan->body); frame.len-- > 0;)
        check_code(leat__plan_decode(frame, &read), LEAT_ERR_CORRUPT);
    leat__plan_release(plan);
}

Test(plan, new_fields_are_passed_over_and_a_new_format_is_refused)
{
    Leat__Control *control = NULL;
    cr_assert_null(leat__control_decode(LEAT_LITERAL("\x08\x01\x78\x05"), arena, &control));
    cr_assert_eq(control->body_case, LEAT__CONTROL__BODY__NOT_SET);
    check_code(leat__control_decode(LEAT_LITERAL("\x08\x02"), arena, &control), LEAT_ERR_VERSION);
    check_code(leat__control_decode(LEAT_LITERAL(""), arena, &control), LEAT_ERR_CORRUPT);
    check_code(leat__control_decode(LEAT_LITERAL("\xff"), arena, &control), LEAT_ERR_CORRUPT);
}

Test(plan, a_field_numbered_0_is_damage)
{
    Leat__Control *control = NULL;
    leat_bytes in_a_status = LEAT_LITERAL("\x08\x01\x2a\x05\x0a\x03\x80\x00\x00");
    check_code(leat__control_decode(in_a_status, arena, &control), LEAT_ERR_CORRUPT);

    leat_bytes in_a_dead_member = LEAT_LITERAL("\x3a\x03\x80\x00\x00");
    uint8_t frame[64];
    size_t size =
        ZSTD_compress(frame, sizeof frame, in_a_dead_member.data, in_a_dead_member.size, 1);
    cr_assert_not(ZSTD_isError(size));
    leat__plan *plan = NULL;
    check_code(leat__plan_decode((ProtobufCBinaryData){size, frame}, &plan), LEAT_ERR_CORRUPT);
}

Test(plan, golden_transactional_id)
{
    leat_buf id = leat_arena_buf(arena);
    leat__transactional_id("shop", "m1", 2, &id);
    cr_assert_str_eq(id.data, "shop-leat-m1-2");
}
