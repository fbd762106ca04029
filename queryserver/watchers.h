/** All of a server's watchers, and the thread that finds their changes in the changelogs. */
#ifndef LEAT_QUERYSERVER_WATCHERS_H
#define LEAT_QUERYSERVER_WATCHERS_H

#include "queryserver/watcher.h"

typedef struct leat__watchers leat__watchers;

typedef struct leat__watcher_counts {
    int64_t open;
    int64_t misses;
} leat__watcher_counts;

leat_error *leat__watchers_open(leat_node *node, leat__keyring *keyring, leat__watchers **out);

/** Takes `watcher`, which stays valid until it is closed; or frees it, after an error. The node is
 *  ready. Errors: LEAT_ERR_UNAVAILABLE, when there are too many. */
leat_error *leat__watchers_add(leat__watchers *watchers, leat__watcher *watcher);

leat__watcher_counts leat__watchers_count(const leat__watchers *watchers);

/** Ends every stream. */
void leat__watchers_stop(leat__watchers *watchers);

/** Once no sender is left. */
void leat__watchers_free(leat__watchers *watchers);

#endif
