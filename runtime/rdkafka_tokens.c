/* Keeps every client of a platform supplied with an OAuth token.
 *
 * librdkafka would ask for one per client, in a poll that some of leat's clients never make. A node
 * has a dozen clients and replaces its producers often, so one thread fetches for them all and
 * pushes. A new client gets the current token at once, and never waits for the provider. */
#include "base/arena.h"
#include "base/kafka_token.h"
#include "base/settings.h"
#include "runtime/rdkafka_platform.h"
#include <stdlib.h>
#include <strings.h>

#define LEAST_PAUSE_MS 250
#define LONGEST_RETRY_MS 10000
/* How soon a token that Kafka refuses is replaced, and a jump of the clock is noticed. */
#define LOOK_MS 1000
#define WARNING_INTERVAL_MS 60000

struct leat__tokens {
    leat__kafka *kafka;
    leat_settings *settings; /* A copy, since a producer outlives its caller's. */
    leat__http_pool *pool;   /* To wait on, and to interrupt. */
    leat__thread *thread;
    int64_t due_ms; /* On the wall clock. */
    int64_t retry_ms;
    int64_t warned_ms; /* 0: the last fetch worked. */

    pthread_mutex_t lock; /* For what follows. */
    leat__client *clients;
    leat_arena arena; /* Holds the token. */
    leat_kafka_token token;
    const char **pairs; /* Its extensions, as librdkafka takes them. */
    size_t pair_count;
};

static int64_t wall_ms(const leat__tokens *tokens)
{
    return tokens->kafka->platform.wall_ms(&tokens->kafka->platform);
}

/* It fails only for a token that has expired meanwhile. The next will be pushed too. */
static void push(const leat__tokens *tokens, const leat__client *client)
{
    char reason[LEAT__REASON_BYTES];
    if (tokens->token.value)
        rd_kafka_oauthbearer_set_token(client->handle, tokens->token.value,
                                       tokens->token.expires_ms, "leat", tokens->pairs,
                                       tokens->pair_count, reason, sizeof reason);
}

static leat_error *adopt(leat__tokens *tokens, leat_kafka_token token, leat_arena *arena)
{
    size_t count = 0;
    while (token.extensions && token.extensions[count])
        count++;
    const char **pairs = leat__arena_array(arena, 2 * count + 1, sizeof *pairs);
    for (size_t i = 0; pairs && i < count; i++) {
        char *key = leat__arena_string(arena, token.extensions[i]);
        if (!key) break;
        char *equals = key + strcspn(key, "=");
        *equals = '\0';
        pairs[2 * i] = key;
        pairs[2 * i + 1] = equals + 1;
    }
    token.value = leat__arena_string(arena, token.value);
    if (arena->failed) return leat_error_no_memory();

    pthread_mutex_lock(&tokens->lock);
    leat_arena replaced = tokens->arena;
    tokens->arena = *arena;
    *arena = replaced;
    tokens->token = token;
    tokens->pairs = pairs;
    tokens->pair_count = 2 * count;
    for (const leat__client *client = tokens->clients; client; client = client->next_supplied)
        push(tokens, client);
    pthread_mutex_unlock(&tokens->lock);
    return NULL;
}

static leat_error *renew(leat__tokens *tokens)
{
    leat_arena arena = {0};
    leat_kafka_token token;
    leat_error *error = leat__token_fetch(tokens->settings, tokens->pool, &arena, &token);
    if (!error) error = adopt(tokens, token, &arena);
    leat__arena_release(&arena);

    int64_t now_ms = wall_ms(tokens);
    int64_t pause_ms = error ? 2 * tokens->retry_ms : (token.expires_ms - now_ms) / 2;
    if (error && pause_ms > LONGEST_RETRY_MS) pause_ms = LONGEST_RETRY_MS;
    if (pause_ms < LEAST_PAUSE_MS) pause_ms = LEAST_PAUSE_MS;
    tokens->retry_ms = error ? pause_ms : 0;
    tokens->due_ms = now_ms + pause_ms;
    return error;
}

/* Takes `error`, which may be NULL. */
static void report(leat__tokens *tokens, leat_error *error)
{
    leat__kafka *kafka = tokens->kafka;
    int64_t now_ms = leat__system_now_ms();
    if (!error && tokens->warned_ms)
        leat__log_printf(&kafka->log, LEAT_LOG_INFO, "there is a new token for Kafka");
    if (!error) tokens->warned_ms = 0;
    if (error && !tokens->token.value) leat__reach_blame(kafka, leat_error_message(error));
    if (error && !leat__http_pool_is_interrupted(tokens->pool) &&
        (!tokens->warned_ms || now_ms - tokens->warned_ms >= WARNING_INTERVAL_MS)) {
        tokens->warned_ms = now_ms;
        leat__log_printf(&kafka->log, LEAT_LOG_WARNING, "%s", leat_error_message(error));
    }
    leat_error_free(error);
}

static void run(void *user)
{
    leat__tokens *tokens = user;
    int64_t replaced_ms = leat__system_now_ms(); /* A token that was refused. */
    for (;;) {
        int64_t left_ms = tokens->due_ms - wall_ms(tokens);
        if (!leat__http_pool_wait(tokens->pool, -1, left_ms < LOOK_MS ? left_ms : LOOK_MS)) return;
        bool refused = tokens->kafka->reach.refused_since_ms &&
                       leat__system_now_ms() - replaced_ms >= LONGEST_RETRY_MS;
        if (refused) replaced_ms = leat__system_now_ms();
        if (refused || wall_ms(tokens) >= tokens->due_ms) report(tokens, renew(tokens));
    }
}

static bool has_value(const rd_kafka_conf_t *config, const char *key, const char *start)
{
    char value[32];
    size_t size = sizeof value;
    return rd_kafka_conf_get(config, key, value, &size) == RD_KAFKA_CONF_OK &&
           strncasecmp(value, start, strlen(start)) == 0;
}

/* A callback is for wherever the application runs, so only a setting can be out of place. */
static leat_error *decide(const leat__kafka *kafka, bool *wanted)
{
    rd_kafka_conf_t *config = NULL;
    leat_error *error = leat__config_new(kafka, NULL, NULL, &config);
    if (error) return error;
    bool oauth = has_value(config, "security.protocol", "sasl_") &&
                 has_value(config, "sasl.mechanisms", "OAUTHBEARER");
    bool built_in = has_value(config, "sasl.oauthbearer.method", "oidc") ||
                    has_value(config, "enable.sasl.oauthbearer.unsecure.jwt", "true");
    rd_kafka_conf_destroy(config);

    const char *key = leat__token_setting(kafka->settings);
    *wanted = oauth && !built_in;
    if (key && !*wanted)
        return leat_error_fix(
            leat_error_new(LEAT_ERR_SETTING, "%s is set, but its token would not be used", key),
            "%s",
            oauth ? "remove it, or the setting that has librdkafka get tokens"
                  : "set kafka.security.protocol=SASL_SSL and kafka.sasl.mechanism=OAUTHBEARER");
    if (!*wanted || key || leat__settings_token_source(kafka->settings, &(void *){0})) return NULL;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_SETTING, "kafka.sasl.mechanism is OAUTHBEARER, but nothing gives "
                                         "a token"),
        "set oauth.token.file, oauth.token.command or kafka.sasl.oauthbearer.method=oidc");
}

leat_error *leat__tokens_open(leat__kafka *kafka)
{
    bool wanted = false;
    leat_error *error = decide(kafka, &wanted);
    if (error || !wanted) return error;
    leat__tokens *tokens = kafka->tokens = calloc(1, sizeof *tokens);
    if (!tokens) return leat_error_no_memory();
    tokens->kafka = kafka;
    pthread_mutex_init(&tokens->lock, NULL);
    if (!(tokens->settings = leat__settings_copy(kafka->settings))) return leat_error_no_memory();
    if ((error = leat__http_pool_open(NULL, NULL, &tokens->pool))) return error;
    error = renew(tokens);
    if (error && !leat_error_retriable(error)) return error;
    report(tokens, error);
    return kafka->platform.thread_start(&kafka->platform, "leat-token", run, tokens,
                                        &tokens->thread);
}

void leat__tokens_close(leat__tokens *tokens)
{
    if (!tokens) return;
    if (tokens->thread) {
        leat__http_pool_interrupt(tokens->pool);
        tokens->kafka->platform.thread_join(&tokens->kafka->platform, tokens->thread);
    }
    if (tokens->pool) leat__http_pool_close(tokens->pool);
    leat_settings_free(tokens->settings);
    leat__arena_release(&tokens->arena);
    pthread_mutex_destroy(&tokens->lock);
    free(tokens);
}

void leat__tokens_supply(leat__tokens *tokens, leat__client *client)
{
    if (!tokens) return;
    pthread_mutex_lock(&tokens->lock);
    client->next_supplied = tokens->clients;
    tokens->clients = client;
    push(tokens, client);
    pthread_mutex_unlock(&tokens->lock);
}

void leat__tokens_forget(leat__tokens *tokens, leat__client *client)
{
    if (!tokens) return;
    pthread_mutex_lock(&tokens->lock);
    leat__client **link = &tokens->clients;
    while (*link != client)
        link = &(*link)->next_supplied;
    *link = client->next_supplied;
    pthread_mutex_unlock(&tokens->lock);
}

bool leat__tokens_greeting(leat__tokens *tokens, leat_buf *out)
{
    pthread_mutex_lock(&tokens->lock);
    bool has_token = tokens->token.value != NULL;
    if (has_token) {
        leat_buf_printf(out, "n,,\001auth=Bearer %s\001", tokens->token.value);
        for (size_t i = 0; i < tokens->pair_count; i += 2)
            leat_buf_printf(out, "%s=%s\001", tokens->pairs[i], tokens->pairs[i + 1]);
        leat_buf_printf(out, "\001");
    }
    pthread_mutex_unlock(&tokens->lock);
    return has_token;
}
