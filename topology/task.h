/** A task: one sub-topology on one partition. It is given records and the time, and seals epochs.
 *  It knows nothing of Kafka, threads or clocks. One thread owns it, and its state. */
#ifndef LEAT_TOPOLOGY_TASK_H
#define LEAT_TOPOLOGY_TASK_H

#include "state/state.h"
#include "state/upkeep.h"
#include "topology/layout.h"
#include "topology/progress.h"
#include <stdatomic.h>

typedef struct leat__task leat__task;

/** Where a task's thread is, for a watchdog or a signal handler. The task writes it, relaxed. */
typedef struct leat__trace {
    _Atomic(const char *) step; /**< NULL outside the topology's callbacks. */
    _Atomic uint64_t units;     /**< Grows with each record, `open`, `flush` and `close`. */
    _Atomic int32_t input;      /**< Of the sub-topology; -1 outside a record. */
    _Atomic int32_t index;
    _Atomic int64_t offset;
    atomic_bool yield; /**< Any thread sets it, to have leat__task_process() take no more. */
} leat__trace;

/** A record as Kafka holds it. On a repartition topic it packs many. */
typedef struct leat__message {
    leat_record record;
    int64_t offset;
} leat__message;

/** The messages of one input that wait for the task. The task moves `next` past those that it has
 *  finished, and keeps no pointer to them. */
typedef struct leat__inbox {
    const leat__message *next;
    const leat__message *end;
    /** Kafka has more for this input, so the merge must wait for it rather than let another input
     *  run ahead. */
    bool more;
} leat__inbox;

/** A record that must not reach the callbacks, since it has killed nodes. */
typedef struct leat__poison {
    int32_t input;
    leat__offset at;
    const char *reason;
    bool park; /**< Stop in front of it, rather than make it a dead letter. */
} leat__poison;

/** Where a task has its slow work done. One that is zero runs a job as it starts. */
typedef struct leat__launchers {
    leat__launcher jobs; /**< Of leat_job_start(), which may take long. */
    leat__launcher prepares;
    leat__launcher publishes;
} leat__launchers;

typedef struct leat__task_options {
    const leat__layout *layout;
    const leat_settings *settings; /**< For those on bad records and on time. */
    size_t subtopology;
    int32_t partition;
    leat__state *state;          /**< Restored. It outlives the task. */
    leat__state *const *globals; /**< By the layout's global tables. They outlive the task. */
    const leat__offset *start;   /**< One per input. NULL: as the state has it, or else 0. */
    uint64_t grant;
    uint64_t random; /**< Needed only with a two-phase sink. */
    int64_t wall_ms;
    bool keeps_time_zero;        /**< Its outputs do not go through librdkafka. */
    const leat__poison *poisons; /**< Copied. */
    size_t poison_count;
    leat__trace *trace; /**< May be NULL. */
    leat__log log;
    leat__pace pace;
    leat__launcher launcher; /**< Needed only with an archive. */
    leat__launchers launchers;
} leat__task_options;

/** Since the task opened, committed or not. */
typedef struct leat__task_counts {
    uint64_t records; /**< Read, bad ones too. Each record of a pack counts. */
    uint64_t outputs; /**< To sinks and repartitions. */
    uint64_t dead_letters;
    uint64_t zero_timestamps; /**< Outputs to a sink whose time of 0 was written as 1. */
    uint64_t late;
} leat__task_counts;

/** How many records one step was given in an epoch. */
typedef struct leat__step_count {
    size_t step; /**< Its index in the topology. */
    uint64_t records;
} leat__step_count;

/** What one transaction must hold for a task. Any thread may read it until it is committed or the
 *  task is closed. */
typedef struct leat__epoch {
    uint64_t sequence;
    uint64_t grant;
    const leat__output *outputs; /**< The changelog records come last; there is at least one. */
    size_t output_count;
    const leat__offset *offsets; /**< One per input. */
    bool misplaced;              /**< It adds a key to a store that belongs in another partition. */
    leat__task_counts counts;    /**< As they stood when it was sealed. */
    const leat__step_count *steps;
    size_t step_count;
} leat__epoch;

leat_error *leat__task_open(const leat__task_options *options, leat__task **out);

/** Discards the epochs that are not committed. The state stays open. */
void leat__task_close(leat__task *task);

/** Replaces the poisons with a copy of these. If memory runs out, the next leat__task_process()
 *  says so. */
void leat__task_set_poisons(leat__task *task, const leat__poison *poisons, size_t count);

/** Processes from `inboxes` (one per input), lowest timestamp first, until they are empty, the
 *  merge must wait, a record stalls, or the open epoch has reached `limit_bytes`. An epoch takes at
 * least one record, whatever the limit. Records before the task's position are passed over.
 *
 *  After an error the record at fault has been undone and stays unread. The open epoch holds all
 *  that came before it and may still be sealed, but the task takes no more input. The code is
 *  LEAT_ERR_BAD_RECORD only where `on.bad.record` forbade a dead letter. */
leat_error *leat__task_process(leat__task *task, leat__inbox *inboxes, int64_t wall_ms,
                               size_t limit_bytes);

/** Whether leat__task_process() stopped for a unit of work that needs the archive; and whether that
 *  is yet to answer. */
bool leat__task_stalled(const leat__task *task);
bool leat__task_awaits(const leat__task *task);

/** Says whether Kafka has nothing more for any input, without which a task is never idle. */
void leat__task_set_drained(leat__task *task, bool drained, int64_t wall_ms);

/** Runs a batch of the timers that are due. Errors are as in leat__task_process(). */
leat_error *leat__task_ring(leat__task *task, leat__turn *turn);

/** The same, and takes a step in carrying out each store's policy. */
leat_error *leat__task_tend(leat__task *task, leat__turn *turn);

/** Makes every store's walk due. */
void leat__task_hurry_policies(leat__task *task);

/** Why some store's entries are not being archived; or NULL. */
const leat_error *leat__task_archive_trouble(const leat__task *task);

/** Something other than the task has added to the open epoch. */
void leat__task_touch(leat__task *task);

/** There is nothing more to read before `offset` (commit markers, aborted records). It moves the
 *  position forward only, and counts as a change for leat__task_dirty(). */
void leat__task_skip_to(leat__task *task, size_t input, int64_t offset);

leat__offset leat__task_offset(const leat__task *task, size_t input);

/** Whether the open epoch differs from the last one sealed. */
bool leat__task_dirty(const leat__task *task);

/** The memory that the open epoch takes, with the outputs that sealing it will add, roughly. */
size_t leat__task_open_bytes(const leat__task *task);

/** Runs the `flush` callbacks and seals the open epoch, even an empty one. The epoch before it must
 *  have been committed. After an error the task can only be closed. */
leat_error *leat__task_seal(leat__task *task, int64_t wall_ms, const leat__epoch **epoch);

/** Kafka has committed the sealed epoch, whose changelog records lie before `next_offset`. */
void leat__task_commit(leat__task *task, int64_t next_offset);

#endif
