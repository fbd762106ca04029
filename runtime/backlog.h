/** Watches for records of repartition topics that their retention is about to delete unread. */
#ifndef LEAT_RUNTIME_BACKLOG_H
#define LEAT_RUNTIME_BACKLOG_H

#include "runtime/node.h"

#define LEAT__BACKLOG_FORMAT                                                                       \
    "records in '%s' have waited for over half of its retention, and their task will be parked "   \
    "if Kafka deletes them unread. To fix: raise its retention.ms, or let the task catch up"

/** Looks at the tasks that are granted here, and sets `node->endangered_topic`. */
leat_error *leat__backlog_watch(leat_node *node, leat_arena *arena);

#endif
