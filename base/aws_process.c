/* A profile's credential_process. Its output holds secrets, so no message quotes it. */
#include "base/arena.h"
#include "base/aws_credentials.h"
#include "base/json.h"
#include "base/process.h"

static const char *string_of(leat_json value, leat_arena *arena)
{
    leat_bytes text;
    if (!leat_json_to_string(value, arena, &text)) return NULL;
    return leat_arena_printf(arena, "%.*s", LEAT_FORMAT(text)).data;
}

leat_error *leat__aws_process_output(leat_bytes output, leat_arena *arena, leat_credentials *keys)
{
    enum {
        VERSION,
        KEY_ID,
        SECRET,
        TOKEN,
        EXPIRATION,
        FIELDS
    };
    static const char *const names[] = {"Version",      "AccessKeyId", "SecretAccessKey",
                                        "SessionToken", "Expiration",  NULL};
    leat_json fields[FIELDS];
    int64_t version = 0;
    leat_error *error = leat_json_pick(leat__json_without_mark(output), names, fields);
    bool is_known = !error && leat_json_to_int64(fields[VERSION], &version) && version == 1;
    leat_error_free(error);
    if (!is_known)
        return leat_error_fix(
            leat_error_new(LEAT_ERR_SETTING, "it did not print credentials"),
            "make it print only {\"Version\": 1, \"AccessKeyId\": ..., \"SecretAccessKey\": ...}");
    *keys = (leat_credentials){string_of(fields[KEY_ID], arena), string_of(fields[SECRET], arena),
                               string_of(fields[TOKEN], arena), 0};
    const char *expiration = string_of(fields[EXPIRATION], arena);
    if (arena->failed) return leat_error_no_memory();
    if (fields[EXPIRATION].type <= LEAT_JSON_NULL) return NULL;
    if (expiration && (!*expiration || leat__aws_time(expiration, &keys->expires_ms))) return NULL;
    return leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "its Expiration is not a time"),
                          "make it print one such as \"2030-01-31T12:00:00Z\"");
}

leat_error *leat__aws_run_process(const char *command, leat__http_pool *pool, leat_arena *arena,
                                  leat_credentials *keys)
{
    leat_buf output = leat_arena_buf(arena);
    leat_error *error = leat__process_run(command, pool, &output);
    return error ? error : leat__aws_process_output(leat_buf_bytes(&output), arena, keys);
}
