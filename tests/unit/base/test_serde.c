#include <leat/serde.h>

#include "base/arena.h"
#include "tests/unit/base/support.h"

Test(serde, numbers_are_javas)
{
    leat_arena arena = {0};
    leat_bytes small = leat_int32_encode(&arena, -2), real = leat_double_encode(&arena, -1.5);
    leat_bytes large = leat_int64_encode(&arena, 0x0102030405060708);
    assert_text(small, "\xff\xff\xff\xfe");
    assert_text(large, "\1\2\3\4\5\6\7\x08");
    cr_assert(leat_bytes_equal(real, LEAT_LITERAL("\xbf\xf8\0\0\0\0\0\0")));

    int32_t int32;
    int64_t int64;
    double number;
    cr_assert(leat_int32_decode(small, &int32) && int32 == -2);
    cr_assert(leat_int64_decode(large, &int64) && int64 == 0x0102030405060708);
    cr_assert(leat_double_decode(real, &number) && number == -1.5);
    cr_assert(!leat_int32_decode(large, &int32) && !leat_int64_decode(LEAT_NULL, &int64));
    leat__arena_release(&arena);
}

/* A NULL `json` means that the text is refused. */
static void assert_typed(const leat_serde *serde, const char *text, const char *json)
{
    leat_buf bytes = {0}, shown = {0};
    leat_error *error = serde->from_text(leat_text(text), &bytes, NULL);
    if (json) {
        assert_ok(error);
        assert_ok(serde->check(leat_buf_bytes(&bytes), NULL));
        assert_ok(serde->to_json(leat_buf_bytes(&bytes), &shown, NULL));
        assert_text(leat_buf_bytes(&shown), json);
    } else {
        assert_error(error, LEAT_ERR_BAD_RECORD, text);
    }
    leat_buf_free(&bytes);
    leat_buf_free(&shown);
}

Test(serde, typed_keys_come_back_as_json)
{
    assert_typed(leat_serde_int32(), "-2147483648", "-2147483648");
    assert_typed(leat_serde_int32(), "+007", "7");
    assert_typed(leat_serde_int32(), "17850.0", "17850");
    assert_typed(leat_serde_int32(), "2147483648", NULL);
    assert_typed(leat_serde_int64(), "-9223372036854775808", "-9223372036854775808");
    assert_typed(leat_serde_double(), "-2.55", "-2.55");
    assert_typed(leat_serde_double(), "NaN", "\"NaN\"");
    assert_typed(leat_serde_double(), "-Infinity", "\"-Infinity\"");
    assert_typed(leat_serde_double(), "2,55", NULL);
    const char *const wrong[] = {"", "-", "--1", "1.5", "12x", "0x10", "9223372036854775808"};
    for (size_t i = 0; i < COUNT(wrong); i++)
        assert_typed(leat_serde_int64(), wrong[i], NULL);
}

Test(serde, checks_say_what_is_wrong)
{
    leat_bytes bytes = LEAT_LITERAL("\"123456789£\xc0\x80\"");
    assert_error(leat_serde_string()->check(bytes, NULL), LEAT_ERR_BAD_RECORD, "at byte 12");
    assert_error(leat_serde_json()->check(bytes, NULL), LEAT_ERR_BAD_RECORD, "at byte 12");
    assert_error(leat_serde_int64()->check(bytes, NULL), LEAT_ERR_BAD_RECORD, "but found 15");
    cr_assert(!leat_serde_bytes()->check);
}

Test(serde, text_and_json_are_shown_as_one_value)
{
    leat_buf out = {0};
    assert_ok(leat_serde_json()->to_json(LEAT_LITERAL("\xEF\xBB\xBF [1] \n"), &out, NULL));
    assert_text(leat_buf_bytes(&out), "[1]");
    leat_buf_clear(&out);
    assert_error(leat_serde_json()->to_json(LEAT_LITERAL("1,2"), &out, NULL), LEAT_ERR_BAD_RECORD,
                 "text follows");
    assert_ok(leat_serde_string()->to_json(LEAT_LITERAL("a\"b"), &out, NULL));
    assert_text(leat_buf_bytes(&out), "\"a\\\"b\"");
    leat_buf_free(&out);
}
