/** A lane's second thread, which sends epochs to Kafka while the lane fills the next ones. */
#ifndef LEAT_RUNTIME_COMMITTER_H
#define LEAT_RUNTIME_COMMITTER_H

#include "runtime/commit.h"
#include "runtime/node.h"

/** One task's epoch in a flight. */
typedef struct leat__parcel {
    leat__copy *copy;
    const leat__epoch *epoch;
    /* The committer's answer. */
    leat__commit_action ending;
    int64_t last_offset; /**< Of its last changelog record, if it is committed. */
    leat_error *refusal; /**< For the lane to take, if it is refused. */
} leat__parcel;

typedef struct leat__committer {
    leat_node *node;
    uint32_t lane;
    leat__worker worker;
    leat__worker *owner; /**< Woken when a flight has landed. */

    /* The lane's while `flying` is false, and the committer's while it is true. */
    atomic_bool flying;
    char member_id[LEAT__MEMBER_ID_BYTES];
    leat__parcel *parcels; /**< Room for one from every task. */
    size_t parcel_count;

    /* The committer's own. */
    leat__commit commit;
    leat__writer *writer;
    char writer_member_id[LEAT__MEMBER_ID_BYTES];
    leat_arena arena;
    int64_t logged_ms;
} leat__committer;

/** Sends the parcels. Each gets an ending, which is LEAT__COMMIT_LOST if the committer is stopped.
 *  With none it only connects, so that the first real flight need not. */
void leat__committer_launch(leat__committer *committer);

/** The thread's body. */
void leat__committer_run(void *committer);

#endif
