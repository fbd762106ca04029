#include "support.h"

#include "base/url.h"

Test(url, any_bytes_survive_escaping_and_base64)
{
    leat_arena *arena = leat_arena_new();
    for (uint64_t round = 0, seed = 1; round < 2000; round++, leat_arena_reset(arena)) {
        unsigned char data[20];
        leat_bytes bytes = {data, random_below(&seed, sizeof data)};
        for (size_t i = 0; i < bytes.size; i++)
            data[i] = (unsigned char)random_below(&seed, 256);
        leat_buf escaped = leat_arena_buf(arena), encoded = leat_arena_buf(arena);
        leat__percent_encode(bytes, "", &escaped);
        leat__base64_encode(bytes, round % 2, &encoded);
        cr_assert(leat_bytes_equal(leat__percent_decode(arena, leat_buf_bytes(&escaped), round % 2),
                                   bytes));
        cr_assert(leat_bytes_equal(leat__base64_decode(arena, leat_buf_bytes(&encoded)), bytes));
    }
    leat_arena_free(arena);
}

Test(url, a_plus_is_a_space_only_in_a_query_and_bad_text_is_refused)
{
    leat_arena *arena = leat_arena_new();
    assert_text(leat__percent_decode(arena, LEAT_LITERAL("a+%2b%2F"), false), "a++/");
    assert_text(leat__percent_decode(arena, LEAT_LITERAL("a+%2b%2F"), true), "a +/");
    for (const char *const *bad = LEAT_LIST("%", "a%4", "%g0", "%0g"); *bad; bad++)
        cr_assert_null(leat__percent_decode(arena, leat_text(*bad), false).data, "%s", *bad);
    assert_text(leat__base64_decode(arena, LEAT_LITERAL("Zm9vYg==")), "foob");
    for (const char *const *bad = LEAT_LIST("Z", "Zm9v!", "Zm=v", "Zm9 v"); *bad; bad++)
        cr_assert_null(leat__base64_decode(arena, leat_text(*bad)).data, "%s", *bad);
    leat_arena_free(arena);
}

Test(url, only_the_host_decides_what_is_loopback)
{
    for (const char *const *url =
             LEAT_LIST("http://localhost:1", "https://127.0.0.2/x", "http://[::1]:7070");
         *url; url++)
        cr_assert(leat__url_is_loopback(*url), "%s", *url);
    for (const char *const *url = LEAT_LIST("http://localhost.example", "http://127.0.0.1.example",
                                            "http://127.0.0.1@node.example", "nonsense");
         *url; url++)
        cr_assert(!leat__url_is_loopback(*url), "%s", *url);
}
