#include "base/kafka_token.h"

#include "base/arena.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"
#include "base/process.h"
#include "base/url.h"
#include <inttypes.h>

#define FILE_KEY "oauth.token.file"
#define COMMAND_KEY "oauth.token.command"
#define FILE_BYTES ((size_t)1 << 20)
#define ASSUMED_LIFE_MS 600000
/* Well within what librdkafka can count in microseconds. */
#define LONGEST_LIFE_MS ((int64_t)365 * 86400000)

const char *leat__token_setting(const leat_settings *settings)
{
    if (leat_settings_get(settings, FILE_KEY)) return FILE_KEY;
    return leat_settings_get(settings, COMMAND_KEY) ? COMMAND_KEY : NULL;
}

/* Some providers quote the number. 0 if it is none. */
static int64_t seconds_as_ms(leat_json value, leat_arena *arena)
{
    double seconds = 0;
    leat_bytes text;
    int64_t whole = 0;
    if (leat_json_to_string(value, arena, &text) && leat__whole_number(text, &whole))
        seconds = (double)whole;
    else if (!leat_json_to_double(value, &seconds))
        return 0;
    if (seconds < 0.001) return 1;
    return seconds > 1e12 ? (int64_t)1e15 : (int64_t)(seconds * 1000);
}

static const char *string_of(leat_json value, leat_arena *arena)
{
    leat_bytes text;
    if (!leat_json_to_string(value, arena, &text)) return NULL;
    return leat_arena_printf(arena, "%.*s", LEAT_FORMAT(text)).data;
}

static leat_error *parse_extensions(leat_json object, leat_arena *arena, leat_kafka_token *token)
{
    if (object.type <= LEAT_JSON_NULL) return NULL;
    const char **list = leat__arena_array(arena, object.text.size, sizeof *list);
    if (!list) return leat_error_no_memory();
    token->extensions = list;
    bool sound = object.type == LEAT_JSON_OBJECT;
    leat_json name, value;
    for (size_t cursor = 0; sound && leat_json_next(object, &cursor, &name, &value);) {
        const char *key = string_of(name, arena), *text = string_of(value, arena);
        sound = key && text;
        if (sound) *list++ = leat_arena_printf(arena, "%s=%s", key, text).data;
    }
    if (sound) return NULL;
    return leat_error_new(LEAT_ERR_SETTING, "its \"extensions\" is not an object of strings");
}

leat_error *leat__token_parse(leat_bytes text, int64_t now_ms, leat_arena *arena,
                              leat_kafka_token *token)
{
    text = leat__trim(leat__json_without_mark(text));
    if (!text.size || *(const char *)text.data != '{') {
        token->value = leat_arena_printf(arena, "%.*s", LEAT_FORMAT(text)).data;
        return arena->failed ? leat_error_no_memory() : NULL;
    }
    leat_json fields[3];
    leat_error *error =
        leat_json_pick(text, LEAT_LIST("access_token", "expires_in", "extensions"), fields);
    token->value = error ? NULL : string_of(fields[0], arena);
    leat_error_free(error);
    if (!token->value)
        return leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "it gave no \"access_token\""),
                              "make it give the bare token, or JSON with that field");
    int64_t life_ms = seconds_as_ms(fields[1], arena);
    if (life_ms) token->expires_ms = now_ms + life_ms;
    error = parse_extensions(fields[2], arena, token);
    return !error && arena->failed ? leat_error_no_memory() : error;
}

/* 0 unless it is a JWT that names its end. */
static int64_t claimed_end_ms(const char *value, leat_arena *arena)
{
    leat_bytes rest = leat_text(value);
    leat__next_field(&rest, '.');
    leat_bytes claims = leat__base64_decode(arena, leat__next_field(&rest, '.'));
    if (!claims.size) return 0;
    leat_json end;
    leat_error *error = leat_json_pick(claims, LEAT_LIST("exp"), &end);
    int64_t end_ms = error ? 0 : seconds_as_ms(end, arena);
    leat_error_free(error);
    return end_ms;
}

static leat_error *check_text(const leat_kafka_token *token)
{
    if (!token->value || !*token->value)
        return leat_error_new(LEAT_ERR_SETTING, "it gave no token");
    for (const char *at = token->value; *at; at++)
        if (*at <= ' ' || *at > '~')
            return leat_error_fix(
                leat_error_new(LEAT_ERR_SETTING, "its token has a blank, or is not ASCII"),
                "make it give only the token, with no \"Bearer\" before it");
    for (const char *const *next = token->extensions; next && *next; next++) {
        const char *at = *next;
        while (leat__to_lower(*at) >= 'a' && leat__to_lower(*at) <= 'z')
            at++;
        bool sound = at > *next && *at == '=' && !leat__starts_with(*next, "auth=");
        for (; sound && *at; at++)
            sound = *at >= ' ' && *at <= '~';
        if (!sound)
            return leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "its extension %td is malformed",
                                                 next - token->extensions + 1),
                                  "give each a key of letters, other than auth, and ASCII text");
    }
    return NULL;
}

leat_error *leat__token_finish(leat_kafka_token *token, int64_t now_ms, leat_arena *arena)
{
    leat_error *error = check_text(token);
    if (error) return error;
    /* A file's "expires_in" counts from whenever it was written, so the token's own word rules. */
    int64_t claimed_ms = claimed_end_ms(token->value, arena);
    if (claimed_ms && (!token->expires_ms || claimed_ms < token->expires_ms))
        token->expires_ms = claimed_ms;
    if (!token->expires_ms) token->expires_ms = now_ms + ASSUMED_LIFE_MS;
    if (token->expires_ms > now_ms + LONGEST_LIFE_MS) token->expires_ms = now_ms + LONGEST_LIFE_MS;
    if (token->expires_ms > now_ms) return NULL;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_DENIED, "its token expired %" PRId64 " s ago",
                       now_ms / 1000 - token->expires_ms / 1000),
        "renew it, and check this machine's clock; an expires_ms is in milliseconds since 1970");
}

static leat_error *fetch_text(const leat_settings *settings, leat__http_pool *pool,
                              leat_arena *arena, leat_kafka_token *token)
{
    const char *file = leat_settings_get(settings, FILE_KEY);
    const char *command = leat_settings_get(settings, COMMAND_KEY);
    if (file && command)
        return leat_error_fix(leat_error_new(LEAT_ERR_SETTING, COMMAND_KEY " is set too"),
                              "keep one");
    int64_t asked_ms = leat__clock_ms(CLOCK_REALTIME);
    leat_buf text = leat_arena_buf(arena);
    leat_error *error =
        file ? leat__file_read(file, FILE_BYTES, &text) : leat__process_run(command, pool, &text);
    if (!error && text.size > FILE_BYTES)
        error = leat_error_new(LEAT_ERR_SETTING, "it has over %zu bytes", FILE_BYTES);
    return error ? error : leat__token_parse(leat_buf_bytes(&text), asked_ms, arena, token);
}

leat_error *leat__token_fetch(const leat_settings *settings, leat__http_pool *pool,
                              leat_arena *arena, leat_kafka_token *token)
{
    void *user = NULL;
    leat_kafka_token_source *source = leat__settings_token_source(settings, &user);
    const char *key = leat__token_setting(settings);
    *token = (leat_kafka_token){0};
    leat_error *error =
        key ? fetch_text(settings, pool, arena, token) : source(settings, arena, token, user);
    if (!error) error = leat__token_finish(token, leat__clock_ms(CLOCK_REALTIME), arena);
    return leat_error_wrap(error, "getting a token for Kafka from %s",
                           key ? key : "the application's callback");
}
