/** Turning the plan into what this node's copies should be. For the control thread. */
#ifndef LEAT_RUNTIME_GRANTS_H
#define LEAT_RUNTIME_GRANTS_H

#include "runtime/node.h"

/** Makes `plan` (or NULL) and `member_id` the node's. Grants to another id are void. */
void leat__grants_apply(leat_node *node, leat__plan *plan, const char *member_id);

/** Releases the grants that must go and that no lane is using. Returns how many are still held. */
size_t leat__grants_release(leat_node *node);

/** Whether a node that is not itself leaving could take any task that this one holds. */
bool leat__grants_have_heir(leat_node *node);

#endif
