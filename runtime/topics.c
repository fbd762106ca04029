#include "runtime/topics.h"

#include "runtime/topic_rules.h"
#include <inttypes.h>
#include <stdlib.h>

static bool exists(const leat__topic *topic)
{
    return !leat__topic_id_equal(topic->id, (leat__topic_id){{0}});
}

/* Without Delete a node can work, though its topics grow. */
static leat_error *check_rights(const leat_node *node, const leat__topic *topic, uint32_t denied)
{
    uint32_t lacking = leat__topic_rights(topic, &node->config) & denied & ~(uint32_t)LEAT__DELETE;
    if (!lacking) return NULL;
    return leat_error_fix(leat_error_new(LEAT_ERR_KAFKA, "this Kafka user lacks %s on topic '%s'",
                                         leat__right_take(&lacking), topic->name),
                          LEAT__ACL_FIX);
}

static leat_error *describe_all(leat_node *node, bool to_run)
{
    for (size_t i = 0; i < node->layout->topic_count; i++) {
        leat__topic *topic = &node->layout->topics[i];
        leat__topic_info info = {0};
        leat_error *error = node->platform->describe_topic(node->platform, topic->name, &info);
        if (error) return leat_error_wrap(error, "looking for topic '%s'", topic->name);
        if (to_run && (error = check_rights(node, topic, info.denied))) return error;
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

leat_error *leat__topics_describe(leat_node *node)
{
    return describe_all(node, false);
}

leat_error *leat__topics_describe_to_run(leat_node *node)
{
    return describe_all(node, true);
}

/* Hosted Kafka caps the record size that a topic may ask for; the broker's own is then used. */
static leat_error *create_with_config(const leat_node *node, const leat__topic *topic)
{
    leat__platform *platform = node->platform;
    leat__topic_settings room;
    const char *const *config = leat__topic_settings_of(topic, &node->config, &room);
    leat_error *error = platform->create_topic(platform, topic->name, topic->partitions, config);
    bool ours = topic->kind != LEAT__TOPIC_SINK && !leat__topic_is_input(topic);
    if (!error || leat_error_retriable(error) || !ours) return error;

    const char *modest[LEAT__TOPIC_SETTINGS_MOST] = {0};
    size_t count = 0;
    for (; config[count] && strcmp(config[count], LEAT__LARGE_RECORDS) != 0; count++)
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
    bool count_matters = leat__topic_holds_state(topic) || topic->kind == LEAT__TOPIC_PLAN ||
                         leat__topic_is_input(topic);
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
    bool is_set = topic->kind == LEAT__TOPIC_CHANGELOG && node->config.retention_ms > 0;
    int64_t least_ms = is_set ? node->config.retention_ms : 0;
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
    if (topic->kind != LEAT__TOPIC_CHANGELOG) return NULL;
    bool shortens = wanted_ms > 0 && (has_ms < 0 || wanted_ms < has_ms);
    if (!wanted_ms || wanted_ms == has_ms || !node->leads || (shortens && !all_outrun(node, topic)))
        return NULL;
    leat__topic_settings config;
    leat__retention_settings(&node->config, wanted_ms, &config);
    if ((error = node->platform->alter_topic(node->platform, topic->name, config.list)))
        return error;
    leat__log_printf(&node->log, LEAT_LOG_INFO, "'%s' now has %s, as changelog.retention.ms says",
                     topic->name, config.retention);
    return NULL;
}

leat_error *leat__topics_keep_retention(leat_node *node)
{
    leat_arena arena = {0};
    leat_error *first = NULL;
    /* A topic that may not be altered must not hide the others' retention. */
    for (size_t i = 0; i < node->layout->topic_count && !leat_error_retriable(first); i++) {
        const leat__topic *topic = &node->layout->topics[i];
        bool expires = node->config.by_retention || node->retentions_ms[i];
        if (topic->kind != LEAT__TOPIC_CHANGELOG &&
            !(topic->kind == LEAT__TOPIC_REPARTITION && expires))
            continue;
        leat_error *error = keep_retention(node, topic, &arena);
        bool replaces = !first || leat_error_retriable(error);
        leat_error_free(replaces ? first : error);
        if (replaces) first = error;
    }
    leat__arena_release(&arena);
    return first;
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
    if (leat__topic_holds_state(topic) && strstr(policy, "compact"))
        return leat_error_fix(
            leat_error_new(LEAT_ERR_TOPOLOGY, "it is compacted, which would lose records"),
            "set its cleanup.policy to delete");
    bool holds_state = leat__topic_holds_state(topic);
    bool is_endless = holds_state && note_retention(node, topic, values[RETENTION_MS]) < 0;
    if (is_endless && node->config.by_retention)
        leat__log_printf(&node->log, LEAT_LOG_WARNING,
                         "'%s' will grow for ever, since topics.trimmed.by is retention and it has "
                         "none. To fix: give it the retention.ms that the command `plan` prints",
                         topic->name);
    bool may_age =
        topic->kind == LEAT__TOPIC_CHANGELOG || (holds_state && node->config.by_retention);
    bool expires = (!may_age && values[RETENTION_MS] && values[RETENTION_MS][0] != '-') ||
                   (values[RETENTION_BYTES] && values[RETENTION_BYTES][0] != '-');
    if (expires && strstr(policy, "delete") && (holds_state || topic->kind == LEAT__TOPIC_PLAN))
        leat__log_printf(&node->log, LEAT_LOG_WARNING,
                         "Kafka may delete records of '%s' that are still needed. To fix: set its "
                         "%sretention.bytes to -1",
                         topic->name, may_age ? "" : "retention.ms and ");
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
        bool internal = leat__topic_holds_state(topic) || topic->kind == LEAT__TOPIC_PLAN;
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
