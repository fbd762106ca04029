/* What to tell someone who gave an unknown key. In order of certainty: it is a Kafka Streams name,
 * a slip of the fingers, a librdkafka name without its prefix, or part of a real key. */
#include <stdio.h>

#include "base/setting_rules.h"
#include "base/settings.h"
#include "base/text.h"

typedef struct foreign_key {
    const char *theirs;
    const char *ours; /* NULL: there is no such thing to set, and `why` says so. */
    const char *why;
} foreign_key;

static const foreign_key foreign_keys[] = {
    {"num.stream.threads", .ours = "threads"},
    {"num.standby.replicas", .ours = "standby.replicas"},
    {"application.server", .ours = "http.advertise"},
    {"cache.max.bytes.buffering", .ours = "memory.bytes"},
    {"statestore.cache.max.bytes", .ours = "memory.bytes"},
    {"rocksdb.config.setter", .ours = "memory.bytes"},
    {"auto.offset.reset", .ours = "start.from"},
    {"group.id", .ours = "application.id"},
    {"client.rack", .ours = "rack"},
    {"rack.aware.assignment.tags", .ours = "rack"},
    {"default.deserialization.exception.handler", .ours = "on.bad.record"},
    {"deserialization.exception.handler", .ours = "on.bad.record"},
    {"processing.exception.handler", .ours = "on.bad.record"},
    {"max.poll.interval.ms", .ours = "callback.timeout.ms"},
    {"metadata.broker.list", .ours = "bootstrap.servers"},
    {"brokers", .ours = "bootstrap.servers"},
    {"partitioner", .ours = "input.partitioner"},
    {"port", .ours = "http.listen"},
    {"http.port", .ours = "http.listen"},
    {"processing.guarantee", .why = "leat is always exactly once"},
    {"isolation.level", .why = "leat always reads committed records only"},
    {"default.key.serde", .why = "serdes are given in the topology"},
    {"default.value.serde", .why = "serdes are given in the topology"},
    {"sasl.jaas.config", .why = "set kafka.sasl.username and kafka.sasl.password instead"},
};

/* How librdkafka's keys begin. */
static const char *const client_prefixes[] = {
    "security.", "sasl.",    "ssl.",       "socket.",  "client.", "compression.", "linger.",
    "batch.",    "fetch.",   "queue",      "message.", "enable.", "metadata.",    "reconnect.",
    "retry.",    "request.", "heartbeat.", "broker.",  "api.",    "connections.", "statistics.",
    "delivery.", "max.",     "receive.",   "acks",     "retries", "debug",
};

static const foreign_key *find_foreign(const char *key)
{
    for (size_t i = 0; i < sizeof foreign_keys / sizeof *foreign_keys; i++)
        if (strcmp(key, foreign_keys[i].theirs) == 0) return &foreign_keys[i];
    return NULL;
}

static bool is_client_key(const char *key)
{
    for (size_t i = 0; i < sizeof client_prefixes / sizeof *client_prefixes; i++)
        if (leat__starts_with(key, client_prefixes[i])) return true;
    return false;
}

static const char *find_near(const leat_settings *settings, const char *key, size_t most_edits)
{
    const char *best = NULL, *known;
    for (size_t cursor = 0; leat_settings_next(settings, &cursor, &known, NULL, NULL);) {
        size_t edits = leat__edit_distance(key, known);
        if (edits > most_edits) continue;
        best = known;
        if (!edits) break;
        most_edits = edits - 1;
    }
    return best;
}

static const char *find_overlapping(const leat_settings *settings, const char *key)
{
    const char *known;
    for (size_t cursor = 0; leat_settings_next(settings, &cursor, &known, NULL, NULL);)
        if (strlen(key) >= 4 && (strstr(known, key) || strstr(key, known))) return known;
    return NULL;
}

/* `key` is in lower case. The answer may be in `space`. */
static const char *find_nearest(const leat_settings *settings, const char *key, char *space,
                                size_t capacity)
{
    if (leat__settings_knows(settings, key)) return key;
    const char *nearest = find_near(settings, key, strlen(key) < 4 ? 1 : 2);
    if (nearest) return nearest;

    const char *dot = strchr(key, '.');
    bool for_client = leat__starts_with(key, "producer.") || leat__starts_with(key, "consumer.");
    if (for_client || is_client_key(key)) {
        snprintf(space, capacity, LEAT__KAFKA_PREFIX "%s", for_client ? dot + 1 : key);
        return space;
    }
    nearest = find_overlapping(settings, key);
    return nearest ? nearest : find_near(settings, key, strlen(key) / 2);
}

void leat__settings_variable(const char *key, char variable[LEAT__VARIABLE_BYTES])
{
    char *out = stpcpy(variable, LEAT__VARIABLE_PREFIX);
    for (size_t i = 0; key[i] && i < LEAT__LONGEST_KEY; i++) {
        char byte = key[i];
        if (byte == '_') *out++ = '_';
        if (byte == '.' || byte == '-') byte = '_';
        *out++ = (char)(byte >= 'a' && byte <= 'z' ? byte - ('a' - 'A') : byte);
    }
    *out = '\0';
}

leat_error *leat__settings_unknown(const leat_settings *settings, const char *key, bool as_variable)
{
    /* Only what can be a key is shown: the rest may be a password after a mistyped '='. */
    char lower[LEAT__LONGEST_KEY + 1] = "";
    int size = 0;
    for (; size < LEAT__LONGEST_KEY && key[size]; size++) {
        if (!strchr(LEAT__KEY_CHARACTERS, leat__to_lower(key[size]))) break;
        lower[size] = leat__to_lower(key[size]);
    }
    leat_error *error = as_variable ? leat_error_new(LEAT_ERR_SETTING, "no setting has this name")
                                    : leat_error_new(LEAT_ERR_SETTING, "unknown setting '%.*s%s'",
                                                     size, key, key[size] ? "..." : "");

    const foreign_key *foreign = find_foreign(lower);
    if (foreign && !foreign->ours) return leat_error_fix(error, "remove it: %s", foreign->why);
    char space[sizeof LEAT__KAFKA_PREFIX + LEAT__LONGEST_KEY], variable[LEAT__VARIABLE_BYTES];
    const char *nearest =
        foreign ? foreign->ours : find_nearest(settings, lower, space, sizeof space);
    if (!nearest)
        return leat_error_fix(error, "remove it, or use one that the 'settings' subcommand lists");
    leat__settings_variable(nearest, variable);
    return leat_error_fix(error, "did you mean '%s'?", as_variable ? variable : nearest);
}
