#include <errno.h>

#include "base/error.h"
#include "base/log.h"
#include "base/options.h"
#include "base/text.h"
#include "tests/unit/base/support.h"

Test(error, says_where_what_and_how)
{
    leat_error *error = leat_error_new(LEAT_ERR_UNAVAILABLE, "no broker %d", 3);
    error = leat_error_wrap(leat_error_fix(error, "start it"), "task %s", "a");
    cr_assert_str_eq(leat_error_message(error), "task a: no broker 3. To fix: start it");
    cr_assert(leat_error_retriable(error));
    assert_error(leat__error_recode(leat__error_copy(error), LEAT_ERR_IO), LEAT_ERR_IO, "task a");
    leat_error_free(error);
    assert_error(leat__error_errno(ENOENT, "opening"), LEAT_ERR_IO, "opening: No such file");
}

Test(error, null_is_success)
{
    cr_assert_null(leat_error_fix(leat_error_wrap(leat__error_copy(NULL), "a"), "b"));
    cr_assert_str_eq(leat_error_message(NULL), "");
    cr_assert(leat_error_get_code(NULL) == LEAT_OK && !leat_error_retriable(NULL));
}

Test(error, stays_one_bounded_line_of_text)
{
    assert_error(leat_error_new(LEAT_ERR_IO, "%s", "a\n\x1b\xff£\xc2\x9b"), LEAT_ERR_IO,
                 "a\\n\\x1b\\xff£\\xc2\\x9b");
    leat_error *error = leat_error_new(LEAT_ERR_IO, "%100000d", 1);
    cr_assert_lt(strlen(leat_error_message(error)), LEAT__LINE_BYTES);
    assert_error(error, LEAT_ERR_IO, " ...");
}

Test(error, survives_running_out_of_memory)
{
    fail_allocation_after(0);
    leat_error *error = leat_error_new(LEAT_ERR_IO, "lost");
    cr_assert(allocation_failed());
    error = leat__error_recode(leat_error_wrap(error, "here"), LEAT_ERR_BAD_RECORD);
    assert_error(error, LEAT_ERR_NO_MEMORY, "here: out of memory");

    fail_allocation_after(1);
    error = leat_error_wrap(leat_error_new(LEAT_ERR_IO, "cause"), "here");
    cr_assert(allocation_failed());
    assert_error(error, LEAT_ERR_IO, "cause");
}

typedef struct older {
    size_t struct_size;
    int64_t a;
} older;

typedef struct newer {
    size_t struct_size;
    int64_t a, b;
} newer;

Test(options, cross_releases_in_both_directions)
{
    newer large = {1, 1, 1};
    older small;
    assert_ok(LEAT__OPTIONS_READ(newer, &large, LEAT_OPTIONS(older, .a = 5)));
    cr_assert(large.struct_size == sizeof large && large.a == 5 && large.b == 0);
    assert_ok(LEAT__OPTIONS_READ(newer, &large, NULL));
    cr_assert_eq(large.a, 0);
    assert_ok(LEAT__OPTIONS_READ(older, &small, LEAT_OPTIONS(newer, .a = 6)));
    cr_assert_eq(small.a, 6);
    assert_error(LEAT__OPTIONS_READ(older, &small, LEAT_OPTIONS(newer, .b = 1)), LEAT_ERR_ARGUMENT,
                 "sets a field");
    assert_error(LEAT__OPTIONS_READ(older, &small, &(older){.a = 1}), LEAT_ERR_ARGUMENT,
                 "sizeof(older)");
}

static void collect(leat_log_level level, const char *message, void *lines)
{
    leat_buf_printf(lines, "%d %s;", (int)level, message);
}

Test(log, filters_and_escapes)
{
    leat_buf lines = {0};
    leat__log log = {collect, &lines, leat__log_level("warning")};
    leat__log_printf(&log, LEAT_LOG_INFO, "quiet");
    leat__log_printf(&log, LEAT_LOG_WARNING, "key %s", "a\r\nerror forged");
    leat__log_printf(&(leat__log){.level = LEAT_LOG_DEBUG}, LEAT_LOG_ERROR, "nowhere");
    assert_text(leat_buf_bytes(&lines), "2 key a\\r\\nerror forged;");
    leat_buf_free(&lines);
}

Test(version, is_the_headers)
{
    cr_assert_str_eq(leat_version(), LEAT_VERSION);
}
