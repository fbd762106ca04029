/** A node's threads, and what they share.
 *
 *  control    the caller of leat_node_run(): membership, the plan, status, the watchdog
 *  leader     plans, while this node holds the plan topic's partition
 *  surveyor   asks Kafka where granted tasks stand, and how fresh copies are
 *  follower   restores copies, and keeps standbys warm
 *  global     loads the global tables and follows their topics, if there are any
 *  lanes      process records; each has a committer
 *  flusher    writes committed state to the disk
 *  janitor    fences dead members, trims topics, notices changed ones
 *
 *  and crews: fetchers read archived entries, porters write the archive and compact disks, couriers
 *  bring the bases of restores, jobbers run processors' jobs, and preparers and publishers run
 *  those callbacks of two-phase sinks.
 *
 *  They meet only in the fields under `lock`, which is never held across a wait or taken per
 * record. */
#ifndef LEAT_RUNTIME_NODE_H
#define LEAT_RUNTIME_NODE_H

#include "base/metrics.h"
#include "runtime/config.h"
#include "runtime/copy.h"
#include "runtime/crew.h"
#include "runtime/news.h"
#include "runtime/plan.h"
#include "runtime/worker.h"
#include <pthread.h>

/** A way to put a question to another node's lender. */
typedef struct leat__peers {
    /** Replaces `reply`. It gives up soon after `*abandoned` is set. */
    leat_error *(*ask)(void *user, const Leat__Member *peer, leat_bytes question, leat_buf *reply,
                       const atomic_bool *abandoned);
    void *user;
} leat__peers;

struct leat_node {
    /* Constant once the node is ready. */
    const leat_settings *settings;
    leat__config config;
    leat__log log;
    leat__platform *platform;
    leat__storage *storage;
    leat_objects *archive; /**< NULL if there is none. */
    struct leat__folder *folder;
    leat__layout *layout;
    leat_arena arena;
    const char *name;
    const char *url;
    const char *address;
    const char **topic_names;
    size_t batch_bytes; /**< What every topic that the node writes to will take. */
    Leat__Shape **shapes;
    leat__copy *copies;                /**< By the layout's tasks. */
    struct leat__global_copy *globals; /**< These two go by the layout's global tables. */
    leat__state **global_states;
    struct leat__bounds *bounds; /**< NULL unless the run is bounded. */
    leat__member *member;
    leat__lane *lanes;
    leat__worker control, leader, surveyor, follower, flusher, janitor, global_reader;
    leat__crew fetchers, porters, couriers, jobbers, preparers, publishers;

    atomic_bool ready;      /**< The topics exist, the layout is resolved, and `copies` is there. */
    atomic_bool *scattered; /**< By store: a copy here holds keys that belong elsewhere. */
    _Atomic int64_t *retentions_ms;         /**< By topic that holds state; 0 if it has none. */
    _Atomic(const char *) endangered_topic; /**< See backlog.h. NULL: none. */
    atomic_bool was_placed;                 /**< Some plan has named this node. */
    atomic_bool ran;
    atomic_bool leads;
    atomic_bool draining;
    atomic_bool stuck; /**< A lane or its committer will not come back. */
    atomic_int stop_requests;
    _Atomic(leat__lane *) crashed_lane;
    atomic_int crash_signal;
    atomic_bool crash_reported;

    /* The broker's clock, for two-phase sinks. */
    _Atomic int64_t broker_ahead_ms; /**< Of the steady one. */
    atomic_bool broker_told;
    atomic_bool broker_withholds; /**< A commit has passed without telling. */

    /* For queries. */
    leat__news news;
    atomic_bool probe_wanted;       /**< One waits for a copy to prove that it is current. */
    _Atomic uint64_t *step_records; /**< Committed here, by the topology's steps. */
    leat__histogram commit_time;
    int64_t glimpsed_ms; /**< The control thread's: when it last sampled the lanes. */

    pthread_mutex_t lock;
    char member_id[LEAT__MEMBER_ID_BYTES]; /**< That the copies' grants were made to. */
    leat__plan *plan;                      /**< The one that the copies' grants come from. */
    uint64_t marker;                       /**< The last leader's marker on the plan topic. */
    leat_buf fenced;   /**< Dead members that this node has fenced, each ending with a NUL. */
    bool stock_taken;  /**< Every copy on the disk has been opened, or has failed to. */
    bool leaving;      /**< Lanes commit and give their tasks back. */
    int64_t fed_ms;    /**< When a lane last committed. */
    int64_t probed_ms; /**< When the surveyor last asked for the ends of the inputs. */
    leat_error *failure;
    leat__peers peers; /**< Zero without a server. */
    size_t peer_calls; /**< That are under way. */
    struct leat__loan_of_copy *loans;
    struct leat__sink_note *sinks; /**< By the topology's two-phase sinks. */
};

/** What leat_node_new() makes from the settings, and what a simulation gives instead. */
typedef struct leat__node_parts {
    leat__platform *platform; /**< The node closes it, even if it cannot be made. */
    leat_objects *archive;    /**< Likewise. May be NULL. */
    const leat__disks *disks;
    const char *folder;
    const char *name;
    leat__log log;
} leat__node_parts;

leat_error *leat__node_assemble(leat_topology *topology, const leat_settings *settings,
                                const leat__node_parts *parts, leat_node **out);

/** Takes `error`, and makes leat_node_run() end with it, unless another came first. */
void leat__node_fail(leat_node *node, leat_error *error);

/** Takes `error`, from something that will be tried again. Logs it unless Kafka is merely out of
 *  reach or `*logged_ms` is recent. True if there was one. */
bool leat__node_setback(leat_node *node, leat_error *error, const char *doing, int64_t *logged_ms);

/** The current plan or NULL, to be released. */
leat__plan *leat__node_plan(leat_node *node);

static inline int64_t leat__now_ms(const leat_node *node)
{
    return node->platform->now_ms(node->platform);
}

static inline int64_t leat__wall_ms(const leat_node *node)
{
    return node->platform->wall_ms(node->platform);
}

static inline void leat__lock(leat_node *node)
{
    pthread_mutex_lock(&node->lock);
}

static inline void leat__unlock(leat_node *node)
{
    pthread_mutex_unlock(&node->lock);
}

/* The threads' bodies. Each takes the node. */
void leat__leader_run(void *node);
void leat__surveyor_run(void *node);
void leat__follower_run(void *node);
void leat__flusher_run(void *node);
void leat__janitor_run(void *node);

#endif
