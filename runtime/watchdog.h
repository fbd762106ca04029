/** Noticing lanes that will not come back. The broker checks membership, not ownership, so a node
 *  that cannot run its tasks must leave by itself. For the control thread. */
#ifndef LEAT_RUNTIME_WATCHDOG_H
#define LEAT_RUNTIME_WATCHDOG_H

#include "runtime/node.h"

/** Fails the node if a callback, a lane or a committer has stood still for too long. */
void leat__watchdog_look(leat_node *node, int64_t elapsed_ms);

/** Tells the cluster of a crash that leat_node_report_crash() is waiting on. */
void leat__watchdog_report_crash(leat_node *node);

/* Once the lanes have been stopped. A thread that does not end is left, and fails the node. */

/** False if one is left, which may still use the group's member. */
bool leat__watchdog_join_committers(leat_node *node);
void leat__watchdog_join_lanes(leat_node *node);

#endif
