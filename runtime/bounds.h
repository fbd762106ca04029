/** A bounded run. Its ends are worked out once and kept on the plan topic, so every node, and every
 *  repeat until it has finished, has the same. Feeds stop there, and the closer finds out when
 *  nothing more will follow. */
#ifndef LEAT_RUNTIME_BOUNDS_H
#define LEAT_RUNTIME_BOUNDS_H

#include "runtime/node.h"

typedef struct leat__bounds {
    /* What was asked. */
    const char *purpose; /**< Empty for the application's own run. */
    leat_bound from, until;
    bool has_from;

    /* Constant once the node is ready. */
    Leat__Bounds *agreed;
    const Leat__InputBounds **by_topic; /**< NULL for one that is followed to its end. */

    /* Between the closer and the lanes. */
    leat__worker closer;
    atomic_bool flushing;     /**< Only two-phase sinks have had records left to read. */
    _Atomic uint64_t asked;   /**< Grows whenever earlier answers are void. 0: nothing is asked. */
    _Atomic uint64_t *rested; /**< By task: the last question that found it at rest. */
    atomic_bool finished;
    leat_arena arena;
} leat__bounds;

/** Checks and copies them. `from` may be NULL. Errors: LEAT_ERR_SETTING. */
leat_error *leat__bounds_new(leat_node *node, const leat_bound *from, const leat_bound *until);
void leat__bounds_free(leat__bounds *bounds);

/** Takes up the unfinished run that has these bounds, or begins one. The topics exist. */
leat_error *leat__bounds_agree(leat_node *node);

leat_error *leat__bounds_publish(leat_node *node, Leat__Bounds record);

/** The offset that an input is read up to; INT64_MAX if there is none. */
int64_t leat__bounds_end(const leat_node *node, int32_t topic, int32_t partition);

/** Makes the group's offset of an input that no task has read yet the run's beginning. */
void leat__bounds_begin(const leat_node *node, int32_t topic, leat__place *committed);

/* bounds_places.c */

/** As a message may cite it. NULL if memory ran out. */
const char *leat__bound_text(const leat_bound *bound, leat_arena *arena);

/** Checks and copies it. */
leat_error *leat__bound_read(const leat_bound *given, bool is_end, leat_arena *arena,
                             leat_bound *out);

/** Whether a bound applies: what the topology writes itself is read until none is left. */
static inline bool leat__topic_is_bounded(const leat__topic *topic)
{
    return topic->kind == LEAT__TOPIC_SOURCE && !topic->written;
}

/** Refuses offsets of partitions that are no input's. */
leat_error *leat__bound_check(const leat_bound *bound, const leat__layout *layout);

/** The bound's offset in each of the topic's partitions, as things stand. */
leat_error *leat__bound_offsets(const leat_bound *bound, leat__platform *platform,
                                const leat__topic *topic, leat_arena *arena, int64_t **offsets);

/* closer.c */

/** The body of the thread that ends the run. */
void leat__closer_run(void *node);

#endif
