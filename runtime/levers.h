/** An operator's orders to tasks: pause, resume and skip.
 *
 *  An order is a record on the plan topic. So it outlasts every node, and a task's next owner reads
 *  it ahead of its grant. A node acts only on what it reads there, its own orders included, but for
 *  the pause of a task that has tripped the limit on dead letters, which cannot wait. */
#ifndef LEAT_RUNTIME_LEVERS_H
#define LEAT_RUNTIME_LEVERS_H

#include "runtime/control.pb-c.h"
#include "topology/levers.h"
#include <leat/node.h>

struct leat__copy;

/** Part of a copy, under the node's lock. */
typedef struct leat__levers {
    /* As the plan topic has it. An id is random, and names one order. */
    uint64_t pause_id;
    bool paused;
    bool over_limit; /**< It was its dead letters that paused it. */
    int64_t paused_ms;
    uint64_t skip_id; /**< 0: there is none, or it is spent. */
    leat__skip skip;

    /* A pause that began here, until it comes back from the plan topic. */
    uint64_t trip_id;
    bool trip_sent;

    /* From its lane. */
    bool stopped;
    uint64_t stopped_records; /**< How many it had taken by then. */
    leat__head head;
} leat__levers;

static inline bool leat__levers_paused(const leat__levers *levers)
{
    return levers->paused || levers->trip_id;
}

/** NULL if there is no such task. The node is ready. */
struct leat__copy *leat__levers_find(leat_node *node, leat_bytes task);

/* Giving orders. These wait for Kafka. */

/** NULL stands for every task. Resuming also has a parked task try again. */
leat_error *leat__levers_pause(leat_node *node, struct leat__copy *copy, bool paused);

/** Skips the one record at `place`, or else all before it. `place` is as leat__levers_place() has
 *  it. What the task has passed already is no error.
 *  Errors: LEAT_ERR_ARGUMENT, with why that cannot be done. */
leat_error *leat__levers_skip(leat_node *node, struct leat__copy *copy, leat_bytes place,
                              bool just_one);

/** Publishes the trips of this node's tasks, and that their skips are spent. */
leat_error *leat__levers_report(leat_node *node);

/* Hearing them, on the control thread. */

void leat__levers_note_pause(leat_node *node, const Leat__Pause *pause);
void leat__levers_note_skip(leat_node *node, const Leat__Skip *skip);

/* With the lock held. */

/** "topic:partition:offset", and ":index" within a pack. */
const char *leat__levers_place(const leat_node *node, const struct leat__copy *copy, int32_t input,
                               leat__offset at, leat_arena *arena);

/** Not known unless the task is paused or parked here, in front of a record. */
leat__head leat__levers_head(const struct leat__copy *copy);

/** Whether it has a skip that is yet to be committed. */
bool leat__levers_skipping(const struct leat__copy *copy);

#endif
