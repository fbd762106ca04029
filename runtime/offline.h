/** What the commands that work on a stopped application ask of Kafka. They take the real platform.
 */
#ifndef LEAT_RUNTIME_OFFLINE_H
#define LEAT_RUNTIME_OFFLINE_H

#include "runtime/plan.h"
#include "runtime/read_through.h"

/** The topic in which a rescale keeps the state follows the application's id with this. */
#define LEAT__RESCALE_SUFFIX "-leat-rescale"

/** Replaces `*plan`, which may be NULL, with any later one in the topic. */
leat_error *leat__offline_read_plan(leat__platform *platform, const char *topic, leat__plan **plan);

/** A node that is paused or cut off has left the group, but may still commit a transaction. */
leat_error *leat__offline_fence(leat__platform *platform, const char *application,
                                const leat__plan *plan);

/** `stable_offsets`, which waits as long as a dead node's transaction may stay open. */
leat_error *leat__offline_offsets(leat__platform *platform, const leat_settings *settings,
                                  leat__place *places, size_t count);

/** These two wait until the brokers know of it. With `only`, a topic of another id stays. */
leat_error *leat__offline_delete_topic(leat__platform *platform, const char *topic,
                                       const leat__topic_id *only);
leat_error *leat__offline_create_topic(leat__platform *platform, const char *topic,
                                       int32_t partitions, const char *const *config,
                                       leat__topic_info *info);

/** Records for one transaction after another. Fill in the first three, and zero the rest. */
typedef struct leat__outbox {
    leat__platform *platform;
    leat__writer_options options;
    /** If it writes in the leader's place: the plan that it goes by, whose topic is its first. */
    leat__plan *const *plan;
    leat__writer *writer;
    leat_buf outputs;
    leat_arena bytes;
    int64_t last_offset; /**< Of the last record that was committed. */
} leat__outbox;

/** Fences any other user of the transactional id. */
leat_error *leat__outbox_connect(leat__outbox *outbox);

/** Copies a record, but for its headers, and commits once a few megabytes wait. */
leat_error *leat__outbox_add(leat__outbox *outbox, leat__output output);
leat_error *leat__outbox_commit(leat__outbox *outbox);

/** An error if the plan topic has a later plan than the outbox's. */
leat_error *leat__outbox_check_plan(const leat__outbox *outbox);

/** Checks that, and commits the outbox's plan, as it is now, under the next version. */
leat_error *leat__outbox_publish_plan(leat__outbox *outbox);

/** Drops what has not been committed. It may be connected again. */
void leat__outbox_close(leat__outbox *outbox);

#endif
