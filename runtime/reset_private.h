/** What the parts of a reset share. */
#ifndef LEAT_RUNTIME_RESET_PRIVATE_H
#define LEAT_RUNTIME_RESET_PRIVATE_H

#include "runtime/reset.h"

/** How long Kafka gets to deliver the plan, or to forget a topic. */
#define LEAT__RESET_PATIENCE_MS 30000

/* reset_topics.c */

typedef struct leat__reset_input {
    const char *topic;
    const char *changelog; /**< Of the sub-topology that reads it. NULL: unknown, or gone. */
} leat__reset_input;

/** Fills in the plan and the lists of topics, and returns the inputs that exist, each once. */
leat_error *leat__reset_find_topics(leat__reset *reset, leat__reset_input **inputs, size_t *count);

/* reset_offsets.c */

leat_error *leat__reset_find_moves(leat__reset *reset, const leat__reset_input *inputs,
                                   size_t count);

/* reset_lake.c */

/** Finds the lake sinks, and refuses unless it is told what becomes of each one's table. Comes
 *  last, since it takes back steps and moves offsets further. */
leat_error *leat__reset_find_tables(leat__reset *reset);
leat_error *leat__reset_release_tables(leat__reset *reset);
void leat__reset_close_tables(leat__reset *reset);

/* rdkafka_reset.c. No node needs these, so they are not in the platform. They take the real one. */

/** Every topic's name, sorted. */
leat_error *leat__kafka_list_topics(leat__platform *platform, leat_arena *arena, leat__names *out);

/** It is no error that the topic is gone already. */
leat_error *leat__kafka_delete_topic(leat__platform *platform, const char *topic);

/** Commits as no member, which Kafka allows only while the group is empty. */
leat_error *leat__kafka_set_offsets(leat__platform *platform, const leat__place *places,
                                    size_t count);

#endif
