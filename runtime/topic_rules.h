/** The settings that each of an application's topics should have, and the rights that a node needs
 *  on it. Nodes, `plan` and `check` all go by these. */
#ifndef LEAT_RUNTIME_TOPIC_RULES_H
#define LEAT_RUNTIME_TOPIC_RULES_H

#include "runtime/config.h"
#include "topology/layout.h"

/** A record too large for its sink must still fit here. It is last, so that it can be left out. */
#define LEAT__LARGE_RECORDS "max.message.bytes=67108864"
#define LEAT__TOPIC_SETTINGS_MOST 8

/** Room for a topic's settings. It points into itself. */
typedef struct leat__topic_settings {
    char retention[48], segment[48];
    const char *list[LEAT__TOPIC_SETTINGS_MOST];
} leat__topic_settings;

/** A list of "key=value" that ends with NULL, in `room` or in the topology. */
const char *const *leat__topic_settings_of(const leat__topic *topic, const leat__config *config,
                                           leat__topic_settings *room);

/** Only the settings that depend on the retention. 0 or less is none. */
const char *const *leat__retention_settings(const leat__config *config, int64_t retention_ms,
                                            leat__topic_settings *room);

static inline bool leat__topic_holds_state(const leat__topic *topic)
{
    return topic->kind == LEAT__TOPIC_CHANGELOG || topic->kind == LEAT__TOPIC_REPARTITION;
}

/** Operations of ACLs, as the bits that Kafka reports. Read, Write and Delete imply Describe. */
enum {
    LEAT__READ = 1 << 3,
    LEAT__WRITE = 1 << 4,
    LEAT__CREATE = 1 << 5,
    LEAT__DELETE = 1 << 6,
    LEAT__DESCRIBE = 1 << 8,
    LEAT__DESCRIBE_CONFIGS = 1 << 10
};

/** Takes the lowest right out of `*rights`, which is not 0, and returns its name. */
const char *leat__right_take(uint32_t *rights);

uint32_t leat__topic_rights(const leat__topic *topic, const leat__config *config);

#endif
