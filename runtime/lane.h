/** A lane: one thread that processes its share of a node's active tasks, with its own reader and
 *  committer. It fills epoch n+1 while the committer sends epoch n. */
#ifndef LEAT_RUNTIME_LANE_H
#define LEAT_RUNTIME_LANE_H

#include "runtime/committer.h"
#include "runtime/feed.h"
#include "runtime/upkeep.h"

/** A task in a lane. */
typedef struct leat__slot {
    leat__copy *copy;
    leat__state *state;
    leat__task *task;
    leat__feed *feed;
    leat__upkeep *upkeep;
    leat__offset *committed; /**< One per input. */
    uint64_t grant;
    size_t open_bytes;    /**< Of the lane's room. A writer takes none. */
    int64_t refresh_ms;   /**< When it seals an epoch even if nothing has changed. */
    int64_t sampled_ms;   /**< When its keys last were, by the wall clock. */
    size_t sampled_count; /**< The size of that batch. */
    leat__head head;
    bool paused;
    bool flying;
    bool stalled;      /**< Its input waits for the archive, or for a writer's next round. */
    bool writes;       /**< It is a writer of a two-phase sink. */
    bool pressed;      /**< Its upkeep cannot wait for the round to end. */
    bool sealed;       /**< At least once. */
    bool finishing;    /**< It takes no more input, commits what it has, and leaves. */
    bool broken;       /**< It leaves with no further commit. */
    bool lost;         /**< And its grant is released. */
    leat_error *error; /**< What it is parked with once it has left. */

    /* At the end of a bounded run. */
    uint64_t asked;         /**< The closer's question that the other two are for. */
    int64_t last_round_ms;  /**< That its publishers must reach. */
    uint64_t rest_sequence; /**< The epoch that it must commit; 0 while it has more to do. */
} leat__slot;

struct leat__lane {
    leat_node *node;
    leat__worker worker;
    leat__committer committer;
    size_t load; /**< How many copies it holds. Under the node's lock. */
    leat__glimpses glimpses;

    /** The newest first. Written under the node's lock. */
    _Atomic(struct leat__erase_order *) erase_orders;

    /* For the watchdog and the crash handler. */
    leat__trace trace;
    _Atomic(leat__copy *) traced;
    _Atomic(pthread_t) thread;

    /* The watchdog's own. */
    leat__pulse callback_pulse, lane_pulse, committer_pulse;
    int64_t callback_resident_bytes; /**< When the callback was first seen to last; else 0. */
    bool stuck;                      /**< One of its two threads will not come back. */

    /* The lane's own. */
    leat__source source;
    leat__slot *slots; /**< By the layout's tasks; unused where `copy` is NULL. */
    leat__slot **active;
    size_t active_count;
    size_t turn; /**< Where the next pass over a backlog starts. */
    size_t open_bytes;
    bool backlog;  /**< Some feed holds messages that did not fit in the open epoch. */
    bool flying;   /**< A flight has been launched and not yet landed. */
    bool retiring; /**< Some slot is finishing or broken. */
    bool eager;    /**< A task that has just arrived, or a two-phase sink, has work to commit. */
    int64_t launched_ms;
    int64_t tidy_ms;
    bool stalled;   /**< Some slot is. */
    bool had_input; /**< In its last turn. */
    bool walking;   /**< Some task's upkeep has more to do. */
    bool starved;   /**< Upkeep has filled an epoch, and input has had no turn since. */
    int64_t tended_ms;
    int64_t spared_ms; /**< When a walk last got time that it was not owed. */
    size_t walker;     /**< Whose upkeep comes first next. */
    size_t writer_count;
    int64_t had_memory_ms;
    int64_t noted_ms; /**< When its publishers last showed how they stand. */
    char member_id[LEAT__MEMBER_ID_BYTES];
};

leat_error *leat__lanes_start(leat_node *node);

/** Makes them drop their tasks, committed or not. */
void leat__lanes_stop(leat_node *node);

void leat__lanes_free(leat_node *node);
void leat__lanes_wake(leat_node *node);
void leat__lanes_ring(leat_node *node);

/** Gives a restored copy to the least loaded lane. With the node's lock held. */
void leat__lanes_give(leat_node *node, leat__copy *copy);

/* Between the files of the lane, on its own thread. */

void leat__lane_run(void *lane);

/** Opens the tasks that the lane has been given, and marks those that must leave. */
void leat__lane_take_news(leat__lane *lane);

/** Has its tasks follow the orders that they have now, and clears `trace.yield`. */
void leat__lane_obey(leat__lane *lane);
void leat__slot_obey(leat__lane *lane, leat__slot *slot);

/** Shows the record that the slot's task has stopped in front of. */
void leat__slot_note_head(leat__lane *lane, leat__slot *slot);

/** Lets its writers and publishers go on. */
void leat__lane_turn_sinks(leat__lane *lane, int64_t now_ms, bool no_memory);

/** In a bounded run: tells the closer which of its tasks are at rest. */
void leat__lane_rest(leat__lane *lane);

/** The limit on the open epoch of each of its writers. */
size_t leat__lane_writer_bytes(const leat__lane *lane);

/** Sends the committer's parcels. */
void leat__lane_fly(leat__lane *lane);

/** Gives back the copies of slots that have nothing left to commit. */
void leat__lane_retire(leat__lane *lane);

/** Makes a slot finish, and takes `error` (or NULL) to park it with. */
void leat__slot_finish(leat__lane *lane, leat__slot *slot, leat_error *error);

/** The same, without committing what it has. */
void leat__slot_break(leat__lane *lane, leat__slot *slot, leat_error *error);

#endif
