/** The control thread: the body of leat_node_run(). */
#ifndef LEAT_RUNTIME_CONTROL_H
#define LEAT_RUNTIME_CONTROL_H

#include "runtime/status.h"
#include "runtime/tail.h"

typedef struct leat__control {
    leat_node *node;
    leat__tail plans;
    leat__reporter reporter;
    leat__identity identity;
    leat__plan *plan; /**< The latest read, which the node's other threads may not have yet. */
    uint64_t marker;  /**< Likewise. */
    bool plan_changed;
    bool placed;               /**< The plan lists this member. */
    int64_t handover_until_ms; /**< 0 until the node is asked to stop. */
    int64_t leave_until_ms;    /**< 0 until it is leaving. */
} leat__control;

/** Makes the topics, reads the plan and joins the group, waiting for Kafka and the input topics.
 *  Leaves `node->member` NULL if the node is stopped first. */
leat_error *leat__control_prepare(leat__control *control);

/** Reads the plan topic. An error means that this node cannot be part of the cluster. */
leat_error *leat__control_read_plans(leat__control *control);

/** Takes part in the cluster, until the node has handed over or has run out of time to. */
void leat__control_run(leat__control *control);

#endif
