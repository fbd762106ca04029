#include "runtime/topic_rules.h"

#include <inttypes.h>
#include <stdio.h>

/* Only leat knows what is still needed in these, so Kafka must delete nothing by itself. */
#define KEEP_ALL "cleanup.policy=delete", "retention.ms=-1", "retention.bytes=-1"
#define SMALL_SEGMENTS "segment.bytes=67108864"

/* Shows two-phase sinks the broker's clock, and lets a node write however wrong its own is. */
#define BROKER_TIME "message.timestamp.type=LogAppendTime"

/* Kafka deletes whole segments, so they must be short beside the retention. */
#define SEGMENTS_PER_RETENTION 4
#define LONGEST_SEGMENT_MS 86400000
#define USUAL_RETENTION_MS 604800000

const char *const *leat__retention_settings(const leat__config *config, int64_t retention_ms,
                                            leat__topic_settings *room)
{
    int64_t longest_ms = config->erase_wait_ms; /* Erased bytes too go by segments. */
    if (longest_ms > LONGEST_SEGMENT_MS) longest_ms = LONGEST_SEGMENT_MS;
    int64_t segment_ms = retention_ms / SEGMENTS_PER_RETENTION;
    if (segment_ms <= 0 || segment_ms > longest_ms) segment_ms = longest_ms;
    *room = (leat__topic_settings){.list = {room->retention, room->segment}};
    (void)snprintf(room->retention, sizeof room->retention, "retention.ms=%" PRId64,
                   retention_ms > 0 ? retention_ms : -1);
    (void)snprintf(room->segment, sizeof room->segment, "segment.ms=%" PRId64, segment_ms);
    return room->list;
}

static void append(leat__topic_settings *room, const char *const *settings)
{
    const char **end = room->list;
    while (*end)
        end++;
    while (*settings)
        *end++ = *settings++;
}

static void describe_state_topic(const leat__topic *topic, const leat__config *config,
                                 leat__topic_settings *room)
{
    bool is_changelog = topic->kind == LEAT__TOPIC_CHANGELOG;
    int64_t retention_ms = config->by_retention ? config->repartition_retention_ms : 0;
    if (is_changelog) retention_ms = config->retention_ms;
    if (!retention_ms && config->by_retention) retention_ms = USUAL_RETENTION_MS;
    leat__retention_settings(config, retention_ms, room);
    append(room, LEAT_LIST("cleanup.policy=delete", "retention.bytes=-1"));
    if (topic->two_phase) append(room, LEAT_LIST(BROKER_TIME));
    if (is_changelog)
        append(room, LEAT_LIST("segment.bytes=16777216"));
    else
        append(room, LEAT_LIST(SMALL_SEGMENTS, LEAT__LARGE_RECORDS));
}

const char *const *leat__topic_settings_of(const leat__topic *topic, const leat__config *config,
                                           leat__topic_settings *room)
{
    static const char *const none[] = {NULL};
    static const char *const letters[] = {KEEP_ALL, SMALL_SEGMENTS, LEAT__LARGE_RECORDS, NULL};
    static const char *const plan[] = {"cleanup.policy=compact", "segment.bytes=4194304",
                                       "segment.ms=600000", NULL};
    static const char *const status[] = {"cleanup.policy=delete", "retention.ms=600000",
                                         "segment.ms=600000", NULL};
    switch (topic->kind) {
    case LEAT__TOPIC_CHANGELOG:
    case LEAT__TOPIC_REPARTITION: describe_state_topic(topic, config, room); return room->list;
    case LEAT__TOPIC_DEAD_LETTERS: return letters;
    case LEAT__TOPIC_PLAN: return plan;
    case LEAT__TOPIC_STATUS: return status;
    case LEAT__TOPIC_GLOBAL:
    case LEAT__TOPIC_SOURCE:
    case LEAT__TOPIC_SINK: break;
    }
    return topic->config ? topic->config : none;
}

const char *leat__right_take(uint32_t *rights)
{
    uint32_t right = *rights & -*rights;
    *rights ^= right;
    switch (right) {
    case LEAT__READ: return "Read";
    case LEAT__WRITE: return "Write";
    case LEAT__CREATE: return "Create";
    case LEAT__DELETE: return "Delete";
    case LEAT__DESCRIBE: return "Describe";
    default: return "DescribeConfigs";
    }
}

/* A writer reads max.message.bytes, so that a record which is too large is found before a commit.
 */
uint32_t leat__topic_rights(const leat__topic *topic, const leat__config *config)
{
    const uint32_t writing = LEAT__WRITE | LEAT__DESCRIBE_CONFIGS;
    if (leat__topic_is_input(topic)) return topic->written ? LEAT__READ | writing : LEAT__READ;
    if (topic->kind == LEAT__TOPIC_SINK || topic->kind == LEAT__TOPIC_DEAD_LETTERS) return writing;
    bool trims = leat__topic_holds_state(topic) && !config->by_retention;
    return LEAT__READ | writing | (trims ? LEAT__DELETE : 0);
}
