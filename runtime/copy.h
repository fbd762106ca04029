/** What a node knows of one task, and its copy of that task's state if it has one.
 *
 *                    open                    restored, granted
 *      (no state) ──────────► follower ───────────────────────────► lane
 *                 ◄──────────          ◄───────────────────────────
 *                  unwanted              released, lost or parked
 *
 *  Whoever holds the copy is the owner of its state. The node's lock guards every field that is not
 *  constant or atomic. */
#ifndef LEAT_RUNTIME_COPY_H
#define LEAT_RUNTIME_COPY_H

#include "runtime/arrears.h"
#include "runtime/control.pb-c.h"
#include "runtime/hindrance.h"
#include "runtime/levers.h"
#include "runtime/start.h"
#include <leat/node.h>

typedef struct leat__lane leat__lane;

typedef struct leat__copy_input {
    leat__offset next;   /**< Where the lane starts, then what it has committed. */
    _Atomic int64_t end; /**< The furthest that anyone has seen the log reach; -1 if unknown. */
} leat__copy_input;

/** A restore's way through a base, in bytes, and then through the changelog, in offsets. */
typedef struct leat__restoring {
    int64_t started_ms;
    int64_t first;
    int64_t next;
    int64_t end;
    const char *source; /**< "peer" or "snapshot" while a base is on its way; else NULL. */
} leat__restoring;

/** What stands between an active task and the loss of every disk. */
typedef struct leat__safety {
    bool has_base; /**< Some sweep or snapshot has ended. */
    bool needs_log;
    int64_t needed_since_ms; /**< When the oldest record needed was written, on the steady clock. */
    uint64_t snapshot_sequence; /**< Of the newest; 0: none. */
    int64_t snapshot_ms;        /**< On the wall clock. */
    uint64_t snapshots;         /**< Taken here. */
    uint64_t sweeps;
} leat__safety;

typedef struct leat__copy {
    /* Constant. */
    const leat__subtopology *subtopology;
    int32_t partition;
    char name[128]; /**< <sub-topology>-<partition> */
    leat__copy_input *inputs;

    /* What the plan asks. */
    bool wanted;    /**< As a standby, or because it is granted. */
    uint64_t grant; /**< To this node's present member id; else 0. */
    bool releasing;
    bool expected; /**< It is on its way to this node. */
    Leat__Deaths *deaths;
    leat__levers levers;

    /* What is so. */
    leat__state *state;
    size_t pins;       /**< Threads other than the owner that are using `state`. */
    uint64_t sequence; /**< While there is no `state`: of the copy on the disk. */
    leat__lane *lane;  /**< NULL while the follower holds it. */
    uint64_t running;  /**< The grant that a lane runs it under, or that it is parked under. */
    uint64_t released; /**< The last grant let go of. It is never taken up again. */
    leat__survey *survey;
    leat__hindrance hindrance;
    leat_error *parked; /**< Why it does not run, or does not follow. Kept while it tries again. */
    bool halted;        /**< It is parked, and is not trying again. */
    int64_t retry_ms;   /**< When it will; 0: not under this grant. */
    leat_error *flush_failure;
    leat_error *damage;         /**< That a reader has met in `state`, for its holder to take. */
    _Atomic int64_t rebuilt_ms; /**< When it was last replaced as damaged; 0: never. */
    bool warm;
    bool restored; /**< It has caught up at least once since it was opened. */
    leat__restoring restoring;
    leat__task_counts counts;
    leat__arrears arrears;
    const char *restored_from; /**< The base that it last began from. */

    _Atomic int64_t round_ms; /**< The last of a two-phase sink's writer that runs here; or 0. */

    /* Its upkeep. */
    leat__safety safety;
    leat_error *archive_failure;
    _Atomic uint64_t snapshot_requests;
    _Atomic uint64_t snapshot_requests_met;
    atomic_bool met_damaged_snapshot;
    leat__job *farewell; /**< Its lane's, and then the control thread's. */
    int64_t trim_to;     /**< On the leader: the changelog offset that the janitor may trim to, */
    int64_t outruns_ms;  /**< and the retention that the active copy is ready for, or 0. */

    /* How fresh it is, on the steady clock. */
    int64_t proved_ms; /**< It held all that was committed then; -1: never proved. */
    int64_t probe_ms;  /**< When the group's offsets named `probe_sequence`; -1: no probe. */
    uint64_t probe_sequence;
} leat__copy;

leat_error *leat__copies_new(leat_node *node);
void leat__copies_free(leat_node *node);

/** Whether the copy's partition exists in one of its sub-topology's inputs. */
bool leat__copy_reads(const leat_node *node, const leat__copy *copy, size_t input);

/** That input's topic and partition. */
leat__place leat__copy_place(const leat_node *node, const leat__copy *copy, size_t input);

void leat__copy_saw_end(leat__copy *copy, size_t input, int64_t end);

/** Lends the state to a thread that does not own it; NULL if there is none. These take the lock. */
leat__state *leat__copy_pin(leat_node *node, leat__copy *copy);
void leat__copy_unpin(leat_node *node, leat__copy *copy);

/** Takes `error`, logs it, and stops the task (or, as the error demands, the node). Takes the lock.
 */
void leat__copy_park(leat_node *node, leat__copy *copy, leat_error *error);

/** The same, for state that is missing and may yet turn up. */
void leat__copy_park_for_state(leat_node *node, leat__copy *copy, leat_error *error);

/** Whether it was replaced as damaged so lately that doing so again is unlikely to help. */
bool leat__copy_rebuilt(const leat__copy *copy, int64_t now_ms);

/** If `error` says that the copy's disk is damaged, has its holder replace it. Takes the lock. */
void leat__copy_report(leat_node *node, leat__copy *copy, const leat_error *error);

/** Reads from the committed progress of some copy's `state` which stores are scattered, or are not
 *  yet checked under this build's partitioner. Takes the lock. */
void leat__copy_note_scattered(leat_node *node, leat__state *state);

/* With the lock held. */

/** Takes back that a store is scattered once no open copy says so. The plan remembers the rest. */
void leat__copies_review_scattered(leat_node *node);

/** Whether the plan wants it processed here. */
bool leat__copy_runnable(const leat_node *node, const leat__copy *copy);

/** For how long an active task could stop, and still be restored with no disk; -1: for ever. */
int64_t leat__copy_survivable_ms(const leat_node *node, const leat__copy *copy, int64_t now_ms);

/** Whether that is so short that somebody should look. The format takes the task's name. */
bool leat__copy_at_risk(const leat_node *node, const leat__copy *copy, int64_t now_ms);
#define LEAT__AT_RISK_FORMAT                                                                       \
    "task %s: Kafka will soon delete changelog records that a restore needs, since no sweep or "   \
    "snapshot has ended in time. To fix: raise the topic's retention.ms, or set or mend "          \
    "archive.url; keep the state folders meanwhile"

/** Counts a probe as proof once the copy has reached `sequence`. */
void leat__copy_reached(leat__copy *copy, uint64_t sequence);

#endif
