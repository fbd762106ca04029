/** A finished topology laid out on topics: every topic that it touches, and its tasks.
 *
 *  Make one, fill in what is known of the topics that exist, and resolve it. From then on it does
 *  not change, and any thread may read it. */
#ifndef LEAT_TOPOLOGY_LAYOUT_H
#define LEAT_TOPOLOGY_LAYOUT_H

#include "base/message.h"
#include <leat/settings.h>
#include <leat/topology.h>

typedef enum leat__topic_kind {
    LEAT__TOPIC_SOURCE,       /**< The user's. It may be a sink of this topology too. */
    LEAT__TOPIC_SINK,         /**< The user's, created if it is missing. */
    LEAT__TOPIC_REPARTITION,  /**< <application>-leat-repartition-<name>; its records are packed. */
    LEAT__TOPIC_CHANGELOG,    /**< <application>-leat-changelog-<sub-topology> */
    LEAT__TOPIC_DEAD_LETTERS, /**< <application>-dead-letters */
    LEAT__TOPIC_PLAN,         /**< <application>-leat-plan */
    LEAT__TOPIC_STATUS,       /**< <application>-leat-status */
    LEAT__TOPIC_GLOBAL        /**< The user's, which a global table reads. It may be a sink too. */
} leat__topic_kind;

typedef struct leat__topic {
    const char *name;
    leat__topic_kind kind;
    bool written; /**< Whether the topology writes to it. */
    /** A two-phase sink's writers or publisher read it, or it is their changelog. Its records take
     *  the broker's time, and what waits in it is no lag. */
    bool two_phase;
    const char *const *config; /**< A sink's `topic_config`, or NULL. */
    int32_t partitions;        /**< 0 until it is filled in or resolved. */
    size_t max_record_bytes;   /**< Its max.message.bytes; Kafka's default until filled in. */
    leat__topic_id id;
} leat__topic;

/** Whether it is one of the user's that must exist before work starts. */
static inline bool leat__topic_is_input(const leat__topic *topic)
{
    return topic->kind == LEAT__TOPIC_SOURCE || topic->kind == LEAT__TOPIC_GLOBAL;
}

typedef struct leat__store_layout {
    const char *name;
    const leat_serde *key; /**< These three are never NULL. */
    const leat_serde *value;
    const leat_partitioner *partitioner;
    size_t subtopology;
    const leat_policy *policy; /**< Never NULL. */
    const struct leat__node *expired;
    leat_store_kind kind;
    /** As `partitioner`, but of a key without the times that its kind adds. */
    const leat_partitioner *plain_partitioner;
    const struct leat__declared_store *declared;
    const leat_value_version *value_version; /**< Of values as they are stored; or NULL. */
} leat__store_layout;

typedef struct leat__global_layout {
    const char *name;
    const leat_serde *key; /**< Never NULL. */
    const leat_serde *value;
    int32_t topic;
} leat__global_layout;

typedef struct leat__subtopology {
    const char *name;
    const int32_t *inputs; /**< Topics, in the byte order of their names. */
    size_t input_count;
    int32_t changelog;
    const struct leat__sink *writes; /**< The two-phase sink whose writers it is; or NULL. */
    bool publishes;
    /** Those of its largest input. Inputs differ only where there is no store, and a task then
     *  reads those that have its partition. */
    int32_t partitions;
    size_t first_task; /**< Tasks are numbered across the layout: first_task + partition. */
} leat__subtopology;

typedef struct leat__layout {
    const leat_topology *topology;
    const char *application;
    leat__topic *topics;
    size_t topic_count;
    int32_t dead_letters, plan, status; /**< Topics; each has one partition when leat makes it. */
    leat__subtopology *subtopologies;   /**< In the byte order of their names. */
    size_t subtopology_count;
    leat__store_layout *stores;
    size_t store_count;
    leat__global_layout *globals;
    size_t global_count;
    size_t task_count;
    struct leat__layout_private *own;
} leat__layout;

/** Reads `application.id` and `input.partitioner`. `topology` is finished, and outlives it. */
leat_error *leat__layout_new(const leat_topology *topology, const leat_settings *settings,
                             leat__layout **out);

/** Needs `partitions` for every source and global table, and derives it for the other topics where
 * it is 0. LEAT_ERR_TOPOLOGY, with what to do, where inputs that share a store are not
 * co-partitioned, or where an existing internal topic has another count than it needs (an input has
 * grown). */
leat_error *leat__layout_resolve(leat__layout *layout);

void leat__layout_free(leat__layout *layout);

/** -1 and NULL if there is none. */
int32_t leat__layout_topic(const leat__layout *layout, const char *name);
const leat__store_layout *leat__layout_store(const leat__layout *layout, const char *name);

const char *leat__topology_name(const leat_topology *topology);

#endif
