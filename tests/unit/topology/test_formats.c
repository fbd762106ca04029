/* The stored formats, byte for byte. These bytes are in users' topics: they may never change. */
#include "support.h"

#include "topology/pack.h"

static const char golden_pack[] = "\xF5LP\x01\x02\0\0\0"
                                  "\x02\x01\0\0\0\0\0\0"
                                  "\x02k\x01\x02"
                                  "\x02h\x03xy\x02i\0"
                                  "\0\0\0\0\0\0\0\0"
                                  "\0\0\0";

Test(formats, a_pack_has_these_bytes)
{
    leat_header headers[] = {{LEAT_LITERAL("h"), LEAT_LITERAL("xy")},
                             {LEAT_LITERAL("i"), LEAT_NULL}};
    leat_record records[] = {{LEAT_LITERAL("k"), LEAT_LITERAL(""), 258, headers, 2}, {.key = {0}}};
    leat_bytes golden = {golden_pack, sizeof golden_pack - 1};
    cr_assert(leat_bytes_equal(pack_of(records, 2), golden));

    leat_record read[2];
    size_t second = leat__pack_read(golden, LEAT__PACK_HEAD_BYTES, test_arena(), &read[0]);
    cr_assert_eq(leat__pack_read(golden, second, test_arena(), &read[1]), golden.size);
    cr_assert(leat_bytes_equal(pack_of(read, 2), golden));
    cr_assert_eq(read[0].key.data, golden_pack + 17, "keys are borrowed, not copied");

    leat_bytes long_value = pack_of(&(leat_record){.value = filler(299)}, 1);
    cr_assert_arr_eq((const char *)long_value.data + 16, "\0\xAC\x02xx", 5);
}

Test(formats, a_pack_that_is_cut_or_padded_is_refused)
{
    int32_t count = 0;
    for (size_t size = 0; size <= sizeof golden_pack; size++) {
        leat_error *error = leat__pack_check((leat_bytes){golden_pack, size}, &count);
        if (size == sizeof golden_pack - 1)
            OK(error);
        else
            FAILS(error, LEAT_ERR_BAD_RECORD, "no pack");
    }
    cr_assert_eq(count, 2);
    FAILS(leat__pack_check(LEAT_LITERAL("\xF5LP\x01\0\0\0\0"), &count), LEAT_ERR_BAD_RECORD,
          "count");
    FAILS(leat__pack_check(LEAT_LITERAL("\xF5LP\x02"), &count), LEAT_ERR_VERSION, "format 2");
}

static const char golden_progress[] = "\x08\x01"
                                      "\x12\x1B\x0A\x02in\x12\x10"
                                      "0123456789abcdef"
                                      "\x18\xD8\x04\x20\x03"
                                      "\x18\x14"
                                      "\x22\x05\x0A\x01t\x10\x01"
                                      "\x32\x08\x0A\x01s\x12\x01p\x18\x01";

Test(formats, progress_has_these_bytes)
{
    leat__input_progress input = {.topic = "in", .next = {300, 3}};
    memcpy(input.id.bytes, "0123456789abcdef", sizeof input.id.bytes);
    leat__progress progress = {.inputs = &input,
                               .input_count = 1,
                               .stream_time_ms = 10,
                               .times = &(leat__step_time){"t", -1},
                               .time_count = 1,
                               .stores = &(leat__store_check){"s", "p", .misplaced = true},
                               .store_count = 1};
    leat_bytes golden = {golden_progress, sizeof golden_progress - 1};
    for (int run = 0; run < 2; run++) {
        leat_buf out = leat_arena_buf(test_arena());
        leat__progress_encode(&progress, &out);
        cr_assert(leat_bytes_equal(leat_buf_bytes(&out), golden));
        OK(leat__progress_decode(golden, test_arena(), &progress));
    }
    cr_assert_null(leat__progress_input(&progress, "other"));
}

Test(formats, progress_may_be_empty_newer_or_damaged)
{
    leat_arena *arena = test_arena();
    leat__progress progress;
    OK(leat__progress_decode(LEAT_NULL, arena, &progress));
    cr_assert(progress.stream_time_ms == -1 && progress.input_count == 0);
    OK(leat__progress_decode(LEAT_LITERAL("\x08\x01\x18\x02\x78\x01"), arena, &progress));
    cr_assert_eq(progress.stream_time_ms, 1, "an unknown field is passed over");
    FAILS(leat__progress_decode(LEAT_LITERAL("\x08\x02"), arena, &progress), LEAT_ERR_VERSION,
          "format 2");
    const leat_bytes damaged[] = {LEAT_LITERAL("\x18\x02"),
                                  LEAT_LITERAL("\x08\x01\x12\x05"),
                                  LEAT_LITERAL("\x08\x01\x12\x00"),
                                  LEAT_LITERAL("\x08\x01\x18\x03"),
                                  LEAT_LITERAL("\x08\x01\x42\x03\x80\x00\x00"),
                                  LEAT_LITERAL("\x08\x01\x42\x05\x0a\x03\x80\x00\x00")};
    for (size_t i = 0; i < COUNT_OF(damaged); i++)
        FAILS(leat__progress_decode(damaged[i], arena, &progress), LEAT_ERR_CORRUPT, "damaged");
}
