/** A lane's questions to Kafka about one of its task's partitions. Each is a job, so the lane never
 *  waits. One is out at a time. */
#ifndef LEAT_RUNTIME_PROBER_H
#define LEAT_RUNTIME_PROBER_H

#include "runtime/node.h"

typedef enum leat__probe_kind {
    /** The topic's segment.ms. One that is too long for `erase.deadline.ms` is then lowered. */
    LEAT__ASK_SEGMENT_MS,
    LEAT__ASK_START,
    LEAT__ASK_END
} leat__probe_kind;

/** The caller fills in the first two, and zeroes the rest. */
typedef struct leat__prober {
    leat_node *node;
    int32_t partition;

    struct leat__probe *probe;
    int64_t next_ms;
    int64_t logged_ms;
} leat__prober;

/** Asks, and asks again after a pause, for as long as it is called. True when an answer has come.
 *  Failures are logged. */
bool leat__prober_poll(leat__prober *prober, leat__probe_kind question, int32_t topic,
                       int64_t now_ms, int64_t *answer);

/** Drops the question that is out. Call it before another is asked, and at the end. */
void leat__prober_reset(leat__prober *prober);

#endif
