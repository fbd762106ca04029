/** A task's side of the two-phase sinks that it writes or publishes, as its owner drives it.
 *
 *  A writer is the only reader in its task. From its round's first record until its report, it
 *  holds the open epoch: that must not be sealed, since the offsets would pass records that only
 *  the writer's memory has. */
#ifndef LEAT_TOPOLOGY_TWO_PHASE_H
#define LEAT_TOPOLOGY_TWO_PHASE_H

#include "topology/graph.h"
#include "topology/task.h"

typedef struct leat__sink_turn {
    int64_t now_ms; /**< Steady. */
    int64_t wall_ms;
    int64_t broker_ms; /**< -1 until a commit has shown it. */
    bool pressed;      /**< A held epoch should be sealed soon. */
    bool leaving;      /**< The same, at once; and nothing else should begin. */
    bool unpaced;      /**< The clock stands still, so an early round must not wait for it. */
    bool flushing;     /**< A writer that has no more input ends a round every second. */

    bool wants_commit; /**< The answer: something waits for the open epoch to be committed. */
} leat__sink_turn;

/** Ends a round, or decides and publishes one, as far as that needs no waiting. Errors are as in
 *  leat__task_process(), but after one a writer's open epoch can only be discarded. */
leat_error *leat__task_turn_sinks(leat__task *task, leat__sink_turn *turn);

bool leat__task_holds(const leat__task *task);

/** Whether leat__task_process() takes nothing, since a writer is between rounds. */
bool leat__task_between_rounds(const leat__task *task);

/** The time of a writer's last round, committed or not; 0 if it has had none. */
int64_t leat__task_last_round_ms(const leat__task *task);

/** Has a writer's round end under this time, which is above the last. */
void leat__task_end_round_at(leat__task *task, int64_t time_ms);

typedef struct leat__publishing {
    const leat__sink *sink;
    int64_t published_ms; /**< 0: no round yet. */
    int64_t
        lagging_writer;  /**< One with the lowest promise; -1 while a round is being published. */
    leat_error *failure; /**< Of the last `publish`. */
    struct leat__publishing *next;
} leat__publishing;

/** The task's publishers; NULL if it has none. */
const leat__publishing *leat__task_publishers(const leat__task *task);

/** Makes them try a failed `publish` again at once, and pass a round that has no receipts. */
void leat__task_hurry_publishers(leat__task *task, bool hurry);

/* A round that a command adds to the stores of a stopped sink. */

/** From and to a writer's store NAME.promise. 0: it has had no round. */
int64_t leat__writer_promise(leat_store *store);
void leat__writer_set_promise(leat_store *store, int64_t round_ms);

/** Puts a writer's report into the store NAME.rounds. */
void leat__publisher_add_report(leat_store *store, const leat_round *round, leat_bytes receipt,
                                leat_arena *scratch);

/* Between the sink's own files. The processors' `user` is the leat__sink. */

enum {
    LEAT__REPORT_OUTPUT = 1, /**< Of a writer's step, so that the user's forwards go nowhere. */
    LEAT__ATTEMPT_BYTES = 49
};

void *leat__writer_open(leat_context *context, void *sink);
void leat__writer_write(leat_context *context, const leat_record *record, void *writer);
void leat__writer_close(void *writer);
leat_error *leat__writer_turn(leat__task *task, leat__sink_turn *turn);
void leat__writer_sealed(leat__task *task);

void *leat__publisher_open(leat_context *context, void *sink);
void leat__publisher_read(leat_context *context, const leat_record *record, void *publisher);
void leat__publisher_close(void *publisher);
leat_error *leat__publishers_turn(leat__task *task, leat__sink_turn *turn);

/** Has them pass every round that has no receipts. True once they have reached `round_ms`, and hold
 *  no receipt. */
bool leat__publishers_flush(leat__task *task, int64_t round_ms);

/** A name that differs each time that a task is opened. */
void leat__task_attempt(const leat__task *task, char out[LEAT__ATTEMPT_BYTES]);

#endif
