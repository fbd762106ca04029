/** Finding, making and checking an application's topics. LEAT_ERR_UNAVAILABLE means try again. */
#ifndef LEAT_RUNTIME_TOPICS_H
#define LEAT_RUNTIME_TOPICS_H

#include "runtime/node.h"

/** Fills the layout in from the topics that exist. LEAT_ERR_NOT_FOUND names a missing source. */
leat_error *leat__topics_describe(leat_node *node);

/** The same for a node that is about to run. LEAT_ERR_KAFKA names a right that it lacks. */
leat_error *leat__topics_describe_to_run(leat_node *node);

/** Makes a topic of the resolved layout if it is missing, and checks that its settings are safe. */
leat_error *leat__topics_ensure(leat_node *node, int32_t index);

/** LEAT_ERR_TOPOLOGY if a source is not what it was when the node started. */
leat_error *leat__topics_check_sources(leat_node *node);

/** The same for every topic that the state depends on. */
leat_error *leat__topics_check_all(leat_node *node);

/** Learns the retentions again, and brings the changelogs' to the setting. It is shortened only
 * once every task has said that it is ready for that. */
leat_error *leat__topics_keep_retention(leat_node *node);

#endif
