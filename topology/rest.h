/** Bringing a task to rest, at the end of a bounded run. */
#ifndef LEAT_TOPOLOGY_REST_H
#define LEAT_TOPOLOGY_REST_H

#include "topology/task.h"

/** Has its watermarks and publishers go on with no pause. True if it has nothing to do without more
 *  input but to commit, and has published every receipt and some round of `round_ms` or later. */
bool leat__task_come_to_rest(leat__task *task, int64_t round_ms);

#endif
