#include <inttypes.h>
#include <leat/json.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>

#include "base/arena.h"
#include "tests/unit/base/support.h"

static leat_arena arena;
static leat_buf out;

static void release(void)
{
    leat__arena_release(&arena);
    leat_buf_free(&out);
}

TestSuite(json, .fini = release);

static leat_json parsed(const char *text)
{
    leat_json value = {0};
    assert_ok(leat_json_parse(leat_text(text), &value));
    return value;
}

static void assert_written(const char *expected)
{
    assert_text(leat_buf_bytes(&out), expected);
    leat_buf_clear(&out);
}

Test(json, picks_top_level_fields_without_allocating)
{
    leat_json values[4];
    leat_bytes text = LEAT_LITERAL("\xEF\xBB\xBF{\"a\":1,\"in\":{\"b\":2},\"\\u0061\":[3], "
                                   "\"pr\\u00efce\":\"x\\ty\",\"b\\u0000\":4}");
    fail_allocation_after(0);
    leat_error *error = leat_json_pick(text, LEAT_LIST("a", "b", "prïce", "in"), values);
    cr_assert_not(allocation_failed());
    assert_ok(error);
    assert_text(values[0].text, "[3]");
    cr_assert_eq(values[1].type, LEAT_JSON_ABSENT);
    cr_assert(leat_json_to_string(values[2], &arena, &text));
    assert_text(text, "x\ty");
    assert_text(leat_json_field(values[3], "b").text, "2");
    cr_assert_eq(leat_json_field(values[0], "b").type, LEAT_JSON_ABSENT);
}

Test(json, errors_name_the_byte_and_leave_the_values)
{
    static const char *const cases[][2] = {
        {NULL, "found null"},
        {"", "byte 0, where it ends: expected an object"},
        {"[1]", "byte 0: expected an object"},
        {"{\"a\":1,}", "byte 7: expected a field's name"},
        {"{\"a\" 1}", "byte 5: expected ':'"},
        {"{\"a\":01}", "byte 6: expected ',' or '}'"},
        {"{\"a\":1.}", "byte 7: expected a digit"},
        {"{\"a\":NaN}", "byte 5: expected a value"},
        {"{\"a\":\"\\ud800\"}", "byte 6: a malformed escape"},
        {"{\"a\":\"\\udc00\\ud800\"}", "byte 6: a malformed escape"},
        {"{\"a\":\"\xed\xa0\x80\"}", "byte 6: the text is not UTF-8"},
        {"{\"a\":\"\n\"}", "byte 6: a control character"},
        {"{\"a\":\"b", "where it ends: expected a closing quote"},
        {"{\"a\":1} x", "byte 8: text follows"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        leat_json value = {.type = LEAT_JSON_BOOL};
        assert_error(leat_json_pick(leat_text(cases[i][0]), LEAT_LIST("a"), &value),
                     LEAT_ERR_BAD_RECORD, cases[i][1]);
        cr_assert_eq(value.type, LEAT_JSON_BOOL);
    }
}

static leat_bytes nested(int depth)
{
    leat_buf_clear(&out);
    for (int i = 0; i < depth; i++)
        leat_json_begin_object(&out, i ? "a" : NULL);
    for (int i = 0; i < depth; i++)
        leat_json_end_object(&out);
    return leat_buf_bytes(&out);
}

Test(json, depth_is_limited)
{
    leat_json value;
    assert_ok(leat_json_parse(nested(LEAT_JSON_MAX_DEPTH), &value));
    assert_ok(leat_json_pick(nested(LEAT_JSON_MAX_DEPTH), LEAT_LIST("a"), &value));
    assert_error(leat_json_pick(nested(LEAT_JSON_MAX_DEPTH + 1), LEAT_LIST("a"), &value),
                 LEAT_ERR_BAD_RECORD, "more than 256 deep");
    assert_error(leat_json_parse(nested(100000), &value), LEAT_ERR_BAD_RECORD, "byte 1280");
}

Test(json, decimals_are_exact_or_refused)
{
    static const struct {
        const char *text;
        int scale;
        int64_t value;
    } exact[] = {
        {"6.0", 0, 6},
        {"6e0", 0, 6},
        {"600E-2", 0, 6},
        {"-0", 0, 0},
        {"2.55", 3, 2550},
        {"-0.001", 3, -1},
        {"1200", -2, 12},
        {"0e99999999999999999999", 0, 0},
        {"2.550000000000000000000000", 3, 2550},
        {"0.00000000000000000000001e23", 0, 1},
        {"9223372036854775807", 0, INT64_MAX},
        {"-9223372036854775.808", 3, INT64_MIN},
    };
    int64_t value;
    for (size_t i = 0; i < COUNT(exact); i++) {
        cr_assert(leat_json_to_decimal(parsed(exact[i].text), exact[i].scale, &value));
        cr_assert_eq(value, exact[i].value, "%s", exact[i].text);
    }
    const char *const inexact[] = {"6.5",
                                   "\"6\"",
                                   "1e19",
                                   "1e-99999999999999999999",
                                   "9223372036854775808",
                                   "-9223372036854775809",
                                   "18446744073709551617"};
    for (size_t i = 0; i < COUNT(inexact); i++)
        cr_assert_not(leat_json_to_int64(parsed(inexact[i]), &value), "%s", inexact[i]);
}

Test(json, the_last_of_many_digits_can_decide_a_double)
{
    double value;
    leat_buf_printf(&out, "9007199254740993.%02000d", 0);
    cr_assert(leat_json_to_double(parsed(out.data), &value) && value == 9007199254740992.0);
    leat_buf_printf(&out, "1");
    cr_assert(leat_json_to_double(parsed(out.data), &value) && value == 9007199254740994.0);
    cr_assert_not(leat_json_to_double(parsed("1e309"), &value));
}

Test(json, doubles_ignore_the_locale, .fini = remove_folder)
{
    const char *folder = make_folder();
    leat_buf_printf(&out, "localedef -i de_DE -f ISO-8859-1 %s/comma 2>/dev/null", folder);
    setenv("LOCPATH", folder, 1);
    if (system(out.data) != 0) cr_skip_test("localedef cannot make de_DE: install `locales`");
    cr_assert_not_null(setlocale(LC_NUMERIC, "comma"));
    cr_assert_str_eq(localeconv()->decimal_point, ",");

    double value;
    cr_assert(leat_json_to_double(parsed("1.2345678901234566e-40"), &value));
    leat_buf_clear(&out);
    leat_json_put_double(&out, NULL, value);
    assert_written("1.2345678901234566e-40");
    setlocale(LC_NUMERIC, "C");
}

Test(json, writes_commas_names_and_escapes)
{
    leat_json_begin_object(&out, NULL);
    leat_json_put_string(&out, "a\"", LEAT_LITERAL("£\\\n\0\xff"));
    leat_json_begin_array(&out, "list");
    leat_json_put_bool(&out, NULL, true);
    leat_json_put_string(&out, NULL, LEAT_NULL);
    leat_json_put_raw(&out, NULL, LEAT_NULL);
    leat_json_put_double(&out, NULL, INFINITY);
    leat_json_put_double(&out, NULL, -0.0);
    leat_json_put_double(&out, NULL, 0.1);
    leat_json_end_array(&out);
    leat_json_put_name(&out, LEAT_LITERAL(""));
    leat_json_put_int64(&out, NULL, INT64_MIN);
    leat_json_end_object(&out);
    assert_written("{\"a\\\"\":\"£\\\\\\n\\u0000\xEF\xBF\xBD\","
                   "\"list\":[true,null,null,null,-0.0,0.1],\"\":-9223372036854775808}");
}

Test(json, writes_integers_of_every_length)
{
    for (uint64_t power = 1; power < INT64_MAX; power *= 10) {
        for (int64_t value = (int64_t)power - 1; value <= (int64_t)power; value++) {
            leat_json_put_int64(&out, NULL, -value);
            assert_written(leat_arena_printf(&arena, "%" PRId64, -value).data);
        }
    }
}

Test(json, writes_decimals_exactly)
{
    static const struct {
        int64_t value;
        int scale;
        const char *text;
    } cases[] = {{2550, 3, "2.55"},
                 {-5, 3, "-0.005"},
                 {3000, 3, "3"},
                 {0, -3, "0"},
                 {12, -2, "1200"},
                 {15, 2, "0.15"},
                 {7, 100, "7e-100"},
                 {7, INT32_MIN, "7e2147483648"},
                 {INT64_MIN, 1, "-922337203685477580.8"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        leat_json_put_decimal(&out, NULL, cases[i].value, cases[i].scale);
        assert_written(cases[i].text);
    }
}

Test(json, editing_keeps_other_fields_as_they_were)
{
    leat_json object = parsed("{\"n\":1, \"x\" : [1.50, \"\\u00a3\"],\"\\u006e\":2}");
    leat_json_begin_edit(&out, NULL, object, LEAT_LIST("n"));
    leat_json_put_int64(&out, "n", 3);
    leat_json_end_object(&out);
    assert_written("{\"x\" : [1.50, \"\\u00a3\"],\"n\":3}");
}

Test(json, writing_notes_each_failed_allocation)
{
    bool failed = true;
    for (int count = 0; failed; count++) {
        leat_buf_free(&out);
        fail_allocation_after(count);
        leat_json_begin_object(&out, NULL);
        for (int i = 0; i < 100; i++) {
            leat_json_put_string(&out, "\1\2\3\4", LEAT_LITERAL("\5\6\7"));
            leat_json_put_decimal(&out, "\1", i, 2);
        }
        leat_json_end_object(&out);
        failed = allocation_failed();
        cr_assert_eq(failed, !leat_buf_bytes(&out).data);
    }
}
