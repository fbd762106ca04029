/** Getting one OAuth token for Kafka: from a file, a command or the application's callback. No
 *  message quotes a token. */
#ifndef LEAT_BASE_KAFKA_TOKEN_H
#define LEAT_BASE_KAFKA_TOKEN_H

#include "base/http_pool.h"
#include <leat/kafka.h>

/** The callback that was set, or NULL. */
leat_kafka_token_source *leat__settings_token_source(const leat_settings *settings, void **user);

/** The one of `oauth.token.file` and `oauth.token.command` that is set, or NULL. */
const char *leat__token_setting(const leat_settings *settings);

/** A token that has not expired, with `expires_ms` set. Interrupting `pool` ends a command. */
leat_error *leat__token_fetch(const leat_settings *settings, leat__http_pool *pool,
                              leat_arena *arena, leat_kafka_token *token);

/** Reads a bare token, or the JSON of a token endpoint. `now_ms` is the wall clock's. */
leat_error *leat__token_parse(leat_bytes text, int64_t now_ms, leat_arena *arena,
                              leat_kafka_token *token);

/** Checks a token, and fills in `expires_ms` if that is 0. */
leat_error *leat__token_finish(leat_kafka_token *token, int64_t now_ms, leat_arena *arena);

#endif
