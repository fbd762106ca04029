/* The configuration of every client, and the check of the user's `kafka.*` settings.
 *
 * A value may be a secret, so no message made here holds one. librdkafka's own messages repeat a
 * value only where it must be a number or one of a few words. */
#include "base/settings.h"
#include "runtime/rdkafka_platform.h"
#include <inttypes.h>
#include <stdio.h>

static const leat__property common_tuning[] = {
    {"client.id", "leat", 0},
    {"socket.nagle.disable", "true", 0},
    {"socket.keepalive.enable", "true", 0},
    {"socket.connection.setup.timeout.ms", NULL, 10000},
    {"reconnect.backoff.ms", NULL, 50},
    {"reconnect.backoff.max.ms", NULL, 500},
    /* A transaction that follows another is told to wait until the markers are written. */
    {"retry.backoff.ms", NULL, 2},
    {"retry.backoff.max.ms", NULL, 250},
    {"topic.metadata.refresh.fast.interval.ms", NULL, 10},
    {"topic.metadata.refresh.interval.ms", NULL, 30000},
    {"topic.metadata.propagation.max.ms", NULL, LEAT__PROPAGATION_MS},
    {"allow.auto.create.topics", "false", 0},
    /* Closing a client would wait for the last push. */
    {"enable.metrics.push", "false", 0},
    {NULL, NULL, 0}};

static const struct {
    const char *keys; /* With a space on both sides of each. */
    const char *reason;
} owned[] = {
    {" bootstrap.servers metadata.broker.list ", "leat has its own setting, 'bootstrap.servers'"},
    {" session.timeout.ms ", "leat has its own setting, 'session.timeout.ms'"},
    {" transaction.timeout.ms ", "leat has its own setting, 'transaction.timeout.ms'"},
    {" group.id ", "the group is named by the setting 'application.id'"},
    {" transactional.id ", "leat gives each producer an id by which its successor can fence it"},
    {" isolation.level ", "exactly-once processing must read committed records only"},
    {" enable.auto.commit auto.commit.enable enable.auto.offset.store offset.store.method ",
     "leat commits offsets in the transaction that holds their results"},
    {" acks request.required.acks enable.idempotence enable.gapless.guarantee queuing.strategy ",
     "records could be lost, repeated or reordered"},
    {" auto.offset.reset ", "leat never skips or repeats input without being told where to go"},
    {" group.protocol group.protocol.type group.remote.assignor group.instance.id "
     "partition.assignment.strategy ",
     "leat's fencing needs the classic protocol, with a new member id after each expulsion"},
    {" allow.auto.create.topics ", "a topic made that way would have the wrong partitions"},
    {" partitioner ", "leat chooses partitions itself, with the partitioner given in the code"},
    {" enable.partition.eof delivery.report.only.error enabled_events log.queue ",
     "leat depends on these events"},
};

static leat_error *check_not_owned(const char *key)
{
    /* librdkafka accepts a topic's properties with this prefix too. */
    const char *bare = strncmp(key, "topic.", 6) == 0 ? key + 6 : key;
    char word[64];
    if (snprintf(word, sizeof word, " %s ", bare) >= (int)sizeof word) return NULL;
    for (size_t i = 0; i < sizeof owned / sizeof *owned; i++) {
        if (!strstr(owned[i].keys, word)) continue;
        return leat_error_fix(
            leat_error_new(LEAT_ERR_SETTING, "'kafka.%s' cannot be set: %s", key, owned[i].reason),
            "remove it");
    }
    return NULL;
}

static leat_error *set(rd_kafka_conf_t *config, const char *key, const char *value)
{
    char reason[LEAT__REASON_BYTES];
    rd_kafka_conf_res_t result = rd_kafka_conf_set(config, key, value, reason, sizeof reason);
    if (result == RD_KAFKA_CONF_OK) return NULL;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_SETTING, "librdkafka refuses 'kafka.%s': %s", key, reason),
        "see CONFIGURATION.md of librdkafka %s for its %s", rd_kafka_version_str(),
        result == RD_KAFKA_CONF_UNKNOWN ? "properties, which differ from Java's" : "values");
}

static leat_error *set_all(rd_kafka_conf_t *config, const leat__property *properties)
{
    leat_error *error = NULL;
    for (const leat__property *next = properties; next && next->key && !error; next++) {
        char number[24];
        (void)snprintf(number, sizeof number, "%" PRId64, next->number);
        error = set(config, next->key, next->text ? next->text : number);
    }
    return error;
}

static leat_error *set_users(rd_kafka_conf_t *config, const leat_settings *settings)
{
    leat_error *error = NULL;
    const char *key;
    const char *value;
    size_t cursor = 0;
    while (!error && leat__settings_next_kafka(settings, &cursor, &key, &value)) {
        error = check_not_owned(key);
        if (!error) error = set(config, key, value);
    }
    return error;
}

leat_error *leat__config_new(const leat__kafka *kafka, const leat__property *tuning,
                             const leat__property *fixed, rd_kafka_conf_t **out)
{
    rd_kafka_conf_t *config = rd_kafka_conf_new();
    leat_error *error = set(config, "bootstrap.servers", kafka->bootstrap);
    if (!error) error = set_all(config, common_tuning);
    if (!error) error = set_all(config, tuning);
    if (!error) error = set_users(config, kafka->settings);
    if (!error) error = set_all(config, fixed);
    if (error) {
        rd_kafka_conf_destroy(config);
        return error;
    }
    *out = config;
    return NULL;
}
