/** What a scrub needs of its task. For the task's owner, between units of work. */
#ifndef LEAT_TOPOLOGY_SCRUBBING_H
#define LEAT_TOPOLOGY_SCRUBBING_H

#include "state/scrub.h"
#include "topology/task.h"

/** Where leat_scrub() notes its requests from now on; NULL for nowhere. */
void leat__task_set_scrub(leat__task *task, leat__scrub *scrub);

/** Puts a request into the epoch that is being sealed, if there has been one. */
leat_error *leat__task_seal_scrub(leat__task *task);

/** leat__review_purge() and leat__review_is_purged(), for all the task's stores. */
void leat__task_purge(leat__task *task);
bool leat__task_is_purged(const leat__task *task);

/** Has the open epoch write a record that means nothing to one of the task's own repartitions. */
leat_error *leat__task_pad_input(leat__task *task, size_t input, int64_t wall_ms);

#endif
