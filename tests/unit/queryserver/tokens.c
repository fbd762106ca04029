#include "queryserver/tokens.h"

#include <criterion/criterion.h>

#define ONE "0123456789abcdef"
#define TWO "Zm9v+/_-.~0123456789=="

Test(tokens, scopes_come_from_every_line_that_has_the_token)
{
    leat_arena *arena = leat_arena_new();
    leat__tokens tokens;
    leat_bytes text = LEAT_LITERAL("# ours\r\n\r\n  Read\t" ONE " # for the shop\r"
                                   "peer , admin " TWO "\npeer " ONE);
    cr_assert_null(leat__tokens_parse(text, arena, &tokens));
    cr_assert_eq(leat__tokens_scopes(&tokens, LEAT_LITERAL(ONE)),
                 LEAT__SCOPE_READ | LEAT__SCOPE_PEER);
    cr_assert_eq(leat__tokens_scopes(&tokens, LEAT_LITERAL(TWO)), LEAT__SCOPE_ALL);
    cr_assert_str_eq(leat__tokens_first(&tokens, LEAT__SCOPE_PEER), TWO);
    const leat_bytes strangers[] = {LEAT_NULL, LEAT_LITERAL(""), {ONE, 15}, LEAT_LITERAL(ONE "0")};
    for (size_t i = 0; i < sizeof strangers / sizeof *strangers; i++)
        cr_assert_eq(leat__tokens_scopes(&tokens, strangers[i]), 0);
    leat_arena_free(arena);
}

Test(tokens, a_wrong_line_is_named_and_not_quoted)
{
    static const char *const lines[] = {ONE,          "write " ONE,          "read",
                                        "read 01234", "read " ONE " " TWO,   ONE " read",
                                        "read=" ONE,  "read \"" ONE "\x01\""};
    leat_arena *arena = leat_arena_new();
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++) {
        leat__tokens tokens;
        leat_error *error = leat__tokens_parse(
            leat_arena_printf(arena, "peer " TWO "\r\n\n%s\n", lines[i]), arena, &tokens);
        const char *message = leat_error_message(error);
        cr_assert(strstr(message, "line 3") && !strstr(message, "01234"), "%zu: %s", i, message);
        leat_error_free(error);
    }
    leat_arena_free(arena);
}
