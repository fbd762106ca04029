/** Turning the plan into what this node's copies should be. For the control thread. */
#ifndef LEAT_RUNTIME_GRANTS_H
#define LEAT_RUNTIME_GRANTS_H

#include "runtime/node.h"

/** Makes `plan` (or NULL) and `member_id` the node's. Grants to another id are void. */
void leat__grants_apply(leat_node *node, leat__plan *plan, const char *member_id);

typedef struct leat__grant_counts {
    size_t held;     /**< Not released, though they could be. */
    size_t released; /**< And not yet given to anyone else. */
} leat__grant_counts;

/** Releases the grants that must go and that no lane is using. */
leat__grant_counts leat__grants_release(leat_node *node);

/** Whether a node that is not itself leaving could take any task that this one holds. */
bool leat__grants_have_heir(leat_node *node);

#endif
