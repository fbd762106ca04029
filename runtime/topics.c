#include "runtime/topics.h"

#include "runtime/erase_pace.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Only leat knows what is still needed in these, so Kafka must delete nothing by itself. */
#define KEEP_ALL "cleanup.policy=delete", "retention.ms=-1", "retention.bytes=-1"
#define SMALL_SEGMENTS "segment.bytes=67108864"
/* A record too large for its sink must still fit here. It is last, so that it can be left out. */
#define LARGE_RECORDS "max.message.bytes=67108864"

/* Shows two-phase sinks the broker's clock, and lets a node write however wrong its own is. */
#define BROKER_TIME "message.timestamp.type=LogAppendTime"

#define CONFIG_MOST 8

/* Kafka deletes whole segments, so they must be short beside the retention. */
#define SEGMENTS_PER_RETENTION 4
#define LONGEST_SEGMENT_MS 86400000

typedef struct retention_config {
    char retention[48], segment[48], carrier_segment[48];
    const char *list[CONFIG_MOST], *repartition[CONFIG_MOST];
} retention_config;

/* The first two of the list are what depends on the retention. Erased bytes too go by segments. */
static void describe_changelog(const leat_settings *settings, int64_t retention_ms,
                               retention_config *config)
{
    int64_t longest_ms = leat__erase_wait_ms(settings);
    if (longest_ms > LONGEST_SEGMENT_MS) longest_ms = LONGEST_SEGMENT_MS;
    int64_t segment_ms = retention_ms / SEGMENTS_PER_RETENTION;
    if (segment_ms <= 0 || segment_ms > longest_ms) segment_ms = longest_ms;
    *config = (retention_config){
        .list = {config->retention, config->segment, "cleanup.policy=delete", "retention.bytes=-1",
                 "segment.bytes=16777216"},
        .repartition = {KEEP_ALL, SMALL_SEGMENTS, config->carrier_segment, LARGE_RECORDS}};
    (void)snprintf(config->retention, sizeof config->retention, "retention.ms=%" PRId64,
                   retention_ms ? retention_ms : -1);
    (void)snprintf(config->segment, sizeof config->segment, "segment.ms=%" PRId64, segment_ms);
    (void)snprintf(config->carrier_segment, sizeof config->carrier_segment, "segment.ms=%" PRId64,
                   longest_ms);
}

static const char *const *config_for(const leat__topic *topic, const retention_config *changelog)
{
    static const char *const none[] = {NULL};
    static const char *const carrier[] = {KEEP_ALL, SMALL_SEGMENTS, LARGE_RECORDS, NULL};
    static const char *const plan[] = {"cleanup.policy=compact", "segment.bytes=4194304",
                                       "segment.ms=600000", NULL};
    static const char *const status[] = {"cleanup.policy=delete", "retention.ms=600000",
                                         "segment.ms=600000", NULL};
    switch (topic->kind) {
    case LEAT__TOPIC_CHANGELOG: return changelog->list;
    case LEAT__TOPIC_REPARTITION: return changelog->repartition;
    case LEAT__TOPIC_DEAD_LETTERS: return carrier;
    case LEAT__TOPIC_PLAN: return plan;
    case LEAT__TOPIC_STATUS: return status;
    case LEAT__TOPIC_GLOBAL:
    case LEAT__TOPIC_SOURCE:
    case LEAT__TOPIC_SINK: break;
    }
    return topic->config ? topic->config : none;
}

static bool holds_state(const leat__topic *topic)
{
    return topic->kind == LEAT__TOPIC_CHANGELOG || topic->kind == LEAT__TOPIC_REPARTITION;
}

static bool exists(const leat__topic *topic)
{
    return !leat__topic_id_equal(topic->id, (leat__topic_id){{0}});
}

leat_error *leat__topics_describe(leat_node *node)
{
    for (size_t i = 0; i < node->layout->topic_count; i++) {
        leat__topic *topic = &node->layout->topics[i];
        leat__topic_info info = {0};
        leat_error *error = node->platform->describe_topic(node->platform, topic->name, &info);
        if (error) return leat_error_wrap(error, "looking for topic '%s'", topic->name);
        bool is_planned = topic->written && topic->partitions && !exists(topic);
        if (info.partitions == 0 && leat__topic_is_input(topic) && !is_planned)
            return leat_error_fix(
                leat_error_new(LEAT_ERR_NOT_FOUND, "the input topic '%s' does not exist",
                               topic->name),
                "create it, or check bootstrap.servers; the node starts work once it is there");
        if (info.partitions == 0) continue;
        topic->partitions = info.partitions;
        topic->id = info.id;
    }
    return NULL;
}

/* Hosted Kafka caps the record size that a topic may ask for; the broker's own is then used. */
static leat_error *create_with_config(const leat_node *node, const leat__topic *topic)
{
    leat__platform *platform = node->platform;
    retention_config changelog;
    describe_changelog(node->settings, node->config.retention_ms, &changelog);
    const char *const *config = config_for(topic, &changelog);
    const char *timed[CONFIG_MOST] = {BROKER_TIME};
    for (size_t i = 0; topic->two_phase && config[i]; i++)
        timed[i + 1] = config[i];
    if (topic->two_phase) config = timed;
    leat_error *error = platform->create_topic(platform, topic->name, topic->partitions, config);
    if (!error || leat_error_retriable(error) || topic->kind == LEAT__TOPIC_SINK) return error;

    const char *modest[CONFIG_MOST] = {0};
    size_t count = 0;
    for (; config[count] && strcmp(config[count], LARGE_RECORDS) != 0; count++)
        modest[count] = config[count];
    if (!config[count]) return error;
    leat_error_free(error);
    return platform->create_topic(platform, topic->name, topic->partitions, modest);
}

static leat_error *create(leat_node *node, leat__topic *topic)
{
    leat__topic_info info = {0};
    leat_error *error = create_with_config(node, topic);
    if (!error) error = node->platform->describe_topic(node->platform, topic->name, &info);
    if (error) return error;
    if (info.partitions == 0) return leat_error_new(LEAT_ERR_UNAVAILABLE, "it is not there yet");
    bool count_matters =
        holds_state(topic) || topic->kind == LEAT__TOPIC_PLAN || leat__topic_is_input(topic);
    if (count_matters && info.partitions != topic->partitions)
        return leat_error_fix(leat_error_new(LEAT_ERR_TOPOLOGY,
                                             "another node made it with %" PRId32
                                             " partitions, and this one needs %" PRId32,
                                             info.partitions, topic->partitions),
                              "run the same topology on every node");
    topic->partitions = info.partitions;
    topic->id = info.id;
    return NULL;
}

/* Returns the topic's retention, or -1. Sweeps go by that or the setting, whichever is shorter. */
static int64_t note_retention(leat_node *node, const leat__topic *topic, const char *value)
{
    int64_t has_ms = value && value[0] != '-' ? strtoll(value, NULL, 10) : -1;
    int64_t least_ms = node->config.retention_ms > 0 ? node->config.retention_ms : 0;
    if (has_ms >= 0 && (!least_ms || has_ms < least_ms)) least_ms = has_ms ? has_ms : 1;
    node->retentions_ms[topic - node->layout->topics] = least_ms;
    return has_ms;
}

static bool all_outrun(leat_node *node, const leat__topic *topic)
{
    bool ready = true;
    leat__lock(node);
    for (const leat__copy *copy = node->copies; copy < node->copies + node->layout->task_count;
         copy++)
        if (&node->layout->topics[copy->subtopology->changelog] == topic)
            ready &= copy->outruns_ms > 0 && copy->outruns_ms <= node->config.retention_ms;
    leat__unlock(node);
    return ready;
}

static leat_error *keep_retention(leat_node *node, const leat__topic *topic, leat_arena *arena)
{
    const char *value = NULL;
    leat_error *error = node->platform->topic_config(node->platform, topic->name,
                                                     LEAT_LIST("retention.ms"), arena, &value);
    if (error) return error;
    int64_t has_ms = note_retention(node, topic, value), wanted_ms = node->config.retention_ms;
    bool shortens = wanted_ms > 0 && (has_ms < 0 || wanted_ms < has_ms);
    if (!wanted_ms || wanted_ms == has_ms || !node->leads || (shortens && !all_outrun(node, topic)))
        return NULL;
    retention_config config;
    describe_changelog(node->settings, wanted_ms, &config);
    config.list[2] = NULL;
    if ((error = node->platform->alter_topic(node->platform, topic->name, config.list)))
        return error;
    leat__log_printf(&node->log, LEAT_LOG_INFO, "'%s' now has %s, as changelog.retention.ms says",
                     topic->name, config.retention);
    return NULL;
}

leat_error *leat__topics_keep_retention(leat_node *node)
{
    leat_arena arena = {0};
    leat_error *error = NULL;
    for (size_t i = 0; i < node->layout->topic_count && !error; i++)
        if (node->layout->topics[i].kind == LEAT__TOPIC_CHANGELOG)
            error = keep_retention(node, &node->layout->topics[i], &arena);
    leat__arena_release(&arena);
    return error;
}

static leat_error *check_config(leat_node *node, leat__topic *topic, leat_arena *arena)
{
    enum {
        MAX_BYTES,
        POLICY,
        RETENTION_MS,
        RETENTION_BYTES,
        COUNT
    };
    static const char *const keys[] = {"max.message.bytes", "cleanup.policy", "retention.ms",
                                       "retention.bytes", NULL};
    const char *values[COUNT] = {0};
    leat_error *error =
        node->platform->topic_config(node->platform, topic->name, keys, arena, values);
    if (error) return error;
    if (values[MAX_BYTES]) topic->max_record_bytes = strtoull(values[MAX_BYTES], NULL, 10);

    const char *policy = values[POLICY] ? values[POLICY] : "";
    if (holds_state(topic) && strstr(policy, "compact"))
        return leat_error_fix(
            leat_error_new(LEAT_ERR_TOPOLOGY, "it is compacted, which would lose records"),
            "set its cleanup.policy to delete");
    bool is_changelog = topic->kind == LEAT__TOPIC_CHANGELOG;
    if (is_changelog) note_retention(node, topic, values[RETENTION_MS]);
    bool expires = (!is_changelog && values[RETENTION_MS] && values[RETENTION_MS][0] != '-') ||
                   (values[RETENTION_BYTES] && values[RETENTION_BYTES][0] != '-');
    if (expires && strstr(policy, "delete") &&
        (holds_state(topic) || topic->kind == LEAT__TOPIC_PLAN))
        leat__log_printf(&node->log, LEAT_LOG_WARNING,
                         "Kafka may delete records of '%s' that are still needed. To fix: set its "
                         "%sretention.bytes to -1",
                         topic->name, is_changelog ? "" : "retention.ms and ");
    return NULL;
}

leat_error *leat__topics_ensure(leat_node *node, int32_t index)
{
    leat__topic *topic = &node->layout->topics[index];
    if (leat__topic_is_input(topic) && !topic->written) return NULL;
    leat_arena arena = {0};
    leat_error *error = exists(topic) ? NULL : create(node, topic);
    if (!error) error = check_config(node, topic, &arena);
    leat__arena_release(&arena);
    return leat_error_wrap(error, "topic '%s'", topic->name);
}

static leat_error *check_unchanged(leat_node *node, const leat__topic *topic)
{
    leat__topic_info info = {0};
    leat_error *error = node->platform->describe_topic(node->platform, topic->name, &info);
    if (error) return error;
    /* A broker that has only just started may not know the topic yet, or all of its partitions. */
    if (info.partitions == 0)
        return leat_error_new(LEAT_ERR_UNAVAILABLE, "topic '%s' is missing", topic->name);
    bool remade = !leat__topic_id_equal(info.id, topic->id);
    if (topic->kind == LEAT__TOPIC_GLOBAL && (remade || info.partitions > topic->partitions))
        return leat_error_fix(leat_error_new(LEAT_ERR_TOPOLOGY, "topic '%s' of a global table %s",
                                             topic->name,
                                             remade ? "was deleted and made again" : "has grown"),
                              "start the node again, and it will load what the topic has now");
    if (remade)
        return leat_error_fix(
            leat_error_new(LEAT_ERR_TOPOLOGY, "topic '%s' was deleted and made again", topic->name),
            "start the node again, and it will say what can be kept");
    if (info.partitions <= topic->partitions) return NULL;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_TOPOLOGY,
                       "topic '%s' has grown from %" PRId32 " to %" PRId32
                       " partitions, which moves keys away from their state",
                       topic->name, topic->partitions, info.partitions),
        "stop the other nodes and run this program's `rescale`, which moves the state; or build it "
        "again under a new application.id or after `leat reset`");
}

static leat_error *check_topics(leat_node *node, bool internal_too)
{
    leat_error *error = NULL;
    for (size_t i = 0; i < node->layout->topic_count && !error; i++) {
        const leat__topic *topic = &node->layout->topics[i];
        bool internal = holds_state(topic) || topic->kind == LEAT__TOPIC_PLAN;
        if (leat__topic_is_input(topic) || (internal && internal_too))
            error = check_unchanged(node, topic);
    }
    return error;
}

leat_error *leat__topics_check_sources(leat_node *node)
{
    return check_topics(node, false);
}

leat_error *leat__topics_check_all(leat_node *node)
{
    return check_topics(node, true);
}
