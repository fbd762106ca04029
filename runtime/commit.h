/** Committing epochs in one transaction, as a step function: an event in, the next action out.
 *
 *      CHECK_MEMBER ─► BEGIN ─► SEND_OFFSETS ─► SEND_RECORDS ─► END ─► COMMITTED
 *        ▲  │  └─► OPEN_WRITER       └──────► ABORT ◄──┘         │ in doubt
 *        │  └─► READ_OFFSETS                    │                │
 *        └────────────────── PAUSE ◄────────────┴────────────────┘
 *
 *  Three rules keep it exactly once:
 *  1. Offsets go out only under the member id that the tasks were granted to, and a generation
 * above 0. The broker would accept a rejoined member's new id, or generation -1, from a former
 * owner.
 *  2. Every epoch sends real offsets, changed or not, since only they make the broker check the
 *     member. They go first: an expelled node then writes nothing, and whoever reads stable offsets
 *     waits for every transaction that could still commit.
 *  3. A producer whose commit or abort did not go through at the first try is replaced. Its request
 *     may still arrive, and would end the next transaction halfway (KAFKA-17754). */
#ifndef LEAT_RUNTIME_COMMIT_H
#define LEAT_RUNTIME_COMMIT_H

#include "runtime/platform.h"

typedef enum leat__commit_action {
    LEAT__COMMIT_CHECK_MEMBER, /**< Answer with leat__commit_membership(). */
    LEAT__COMMIT_OPEN_WRITER,  /**< Close the writer, if any, and open one under the same id. */
    LEAT__COMMIT_READ_OFFSETS, /**< Read stable offsets, and answer with leat__commit_finding(). */
    LEAT__COMMIT_BEGIN,
    LEAT__COMMIT_SEND_OFFSETS,
    LEAT__COMMIT_SEND_RECORDS,
    LEAT__COMMIT_END,
    LEAT__COMMIT_ABORT,
    LEAT__COMMIT_PAUSE, /**< For leat__commit_pause_ms(). */
    /* The endings. After any of them, nothing that was sent can change what a stable read finds. */
    LEAT__COMMIT_COMMITTED,
    LEAT__COMMIT_LOST,   /**< The tasks are no longer ours. They may or may not have committed. */
    LEAT__COMMIT_REFUSED /**< Kafka will never take this transaction. */
} leat__commit_action;

/** What the stable offsets say of a transaction in doubt. */
typedef enum leat__finding {
    LEAT__FOUND_NOTHING,
    LEAT__FOUND_OURS,
    LEAT__FOUND_EARLIER,
    LEAT__FOUND_SUCCESSOR
} leat__finding;

typedef struct leat__commit_event {
    leat__outcome outcome;
    leat__finding finding; /**< After LEAT__COMMIT_READ_OFFSETS. */
} leat__commit_event;

/** Start from `{0}`, and again whenever the transactional id changes. */
typedef struct leat__commit {
    leat__commit_action action;
    bool writer_sound;
    bool in_doubt;
    bool refused;
    bool expelled;
    uint32_t pauses;
} leat__commit;

leat__commit_action leat__commit_start(leat__commit *commit);
leat__commit_action leat__commit_step(leat__commit *commit, leat__commit_event event);
int64_t leat__commit_pause_ms(const leat__commit *commit);

static inline bool leat__commit_ended(leat__commit_action action)
{
    return action >= LEAT__COMMIT_COMMITTED;
}

/** Rule 1: whether `identity` may commit what was granted to `member_id`. */
leat__outcome leat__commit_membership(const leat__identity *identity, const char *member_id);

/** Compares the offsets that were sent with the stable ones, place by place. */
leat__finding leat__commit_finding(const leat__place *sent, const leat__place *stable,
                                   size_t count);

#endif
