#include "base/kafka_token.h"

#include "base/arena.h"
#include "base/settings.h"
#include "support.h"

#define NOW_MS 1000000
/* Its claims are {"exp":2000}. */
#define JWT "e30.eyJleHAiOjIwMDB9."

static leat_arena arena;
static leat_kafka_token token;
static leat_settings *settings;
static leat__http_pool *pool;

static void set_up(void)
{
    settings = leat_settings_new();
    assert_ok(leat__http_pool_open(NULL, NULL, &pool));
}

static void tear_down(void)
{
    leat__arena_release(&arena);
    leat_settings_free(settings);
    leat__http_pool_close(pool);
}

TestSuite(kafka_token, .init = set_up, .fini = tear_down);

static leat_error *take(const char *text)
{
    token = (leat_kafka_token){0};
    leat_error *error = leat__token_parse(leat_text(text), NOW_MS, &arena, &token);
    return error ? error : leat__token_finish(&token, NOW_MS, &arena);
}

Test(kafka_token, its_end_is_the_earliest_that_is_named)
{
    static const struct {
        const char *text, *value;
        int64_t expires_ms;
    } cases[] = {
        {"\xEF\xBB\xBF " JWT "\r\n", JWT, 2000000},
        {"opaque", "opaque", NOW_MS + 600000},
        {"not.a.jwt", "not.a.jwt", NOW_MS + 600000},
        {"{\"access_token\": \"a\", \"expires_in\": 30}", "a", NOW_MS + 30000},
        {"{\"access_token\": \"a\", \"expires_in\": \"30\"}", "a", NOW_MS + 30000},
        {"{\"access_token\": \"" JWT "\", \"expires_in\": 3600}", JWT, 2000000},
        {"{\"access_token\": \"a\", \"expires_in\": 1e99}", "a", NOW_MS + 31536000000},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_ok(take(cases[i].text));
        cr_expect_str_eq(token.value, cases[i].value);
        cr_expect_eq(token.expires_ms, cases[i].expires_ms, "%s", cases[i].text);
    }
    assert_ok(take("{\"access_token\": \"a\", \"extensions\": {\"pool\": \"p=1\"}}"));
    cr_expect_str_eq(token.extensions[0], "pool=p=1");
    cr_expect_null(token.extensions[1]);
}

Test(kafka_token, a_bad_one_is_refused_and_never_quoted)
{
    static const char *const cases[][2] = {
        {"", "no token"},
        {"Bearer hunter2", "has a blank"},
        {"{\"access_token\": \"hunter2", "no \"access_token\""},
        {"{\"error\": \"hunter2\"}", "no \"access_token\""},
        {"{\"access_token\": \"a\", \"extensions\": [\"hunter2\"]}", "not an object"},
        {"{\"access_token\": \"a\", \"extensions\": {\"auth\": \"hunter2\"}}", "extension 1"},
        {"{\"access_token\": \"a\", \"extensions\": {\"a\": \"\", \"b_\": \"\"}}", "extension 2"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        leat_error *error = take(cases[i][0]);
        cr_expect_null(strstr(leat_error_message(error), "hunter2"));
        assert_error(error, LEAT_ERR_SETTING, cases[i][1]);
    }
    token = (leat_kafka_token){.value = JWT};
    assert_error(leat__token_finish(&token, 2005000, &arena), LEAT_ERR_DENIED, "expired 5 s ago");
}

static leat_error *give(const leat_settings *given, leat_arena *memory, leat_kafka_token *out,
                        void *user)
{
    (void)given, (void)memory;
    out->value = user;
    return NULL;
}

Test(kafka_token, a_setting_comes_before_the_callback)
{
    leat_kafka_set_token_source(settings, give, "called");
    leat_settings *copy = leat__settings_copy(settings);
    assert_ok(leat__token_fetch(copy, pool, &arena, &token));
    cr_expect_str_eq(token.value, "called");
    leat_settings_free(copy);

    assert_ok(leat_settings_set(settings, "oauth.token.command", "echo printed"));
    assert_ok(leat__token_fetch(settings, pool, &arena, &token));
    cr_expect_str_eq(token.value, "printed");
    assert_ok(leat_settings_set(settings, "oauth.token.command", "exit 3"));
    assert_error(leat__token_fetch(settings, pool, &arena, &token), LEAT_ERR_DENIED,
                 "from oauth.token.command: it ended with status 3");

    make_folder();
    assert_ok(leat_settings_set(settings, "oauth.token.file", write_file("t", leat_text("kept"))));
    assert_error(leat__token_fetch(settings, pool, &arena, &token), LEAT_ERR_SETTING, "keep one");
    assert_ok(leat_settings_set(settings, "oauth.token.command", NULL));
    assert_ok(leat__token_fetch(settings, pool, &arena, &token));
    cr_expect_str_eq(token.value, "kept");
    remove_folder();
    assert_error(leat__token_fetch(settings, pool, &arena, &token), LEAT_ERR_SETTING,
                 "cannot read");
}
