/** Changing the stores of a stopped application, in further epochs of its tasks.
 *
 *  Large changes take many transactions, whose epochs have the grant LEAT__GRAFTING_GRANT, at which
 *  nodes refuse to start. Each task's last epoch is held back, and all of those commit together.
 *  Every transaction stamps the group's offsets, or a node would take its own copy for current. */
#ifndef LEAT_RUNTIME_GRAFT_H
#define LEAT_RUNTIME_GRAFT_H

#include "runtime/stopped.h"

/** Changelog records and offsets for one transaction. */
typedef struct leat__graft_batch {
    leat_buf outputs, places;
    leat_arena bytes;
} leat__graft_batch;

/** Fill in `stopped`, and zero the rest. */
typedef struct leat__graft {
    leat__stopped *stopped;
    leat__writer *writer;
    leat__graft_batch held;
} leat__graft;

/** A task that is loaded to be changed. Fill in the first two fields of `task`, and zero the rest.
 */
typedef struct leat__graft_task {
    leat__stopped_task task;
    leat__access access;
} leat__graft_task;

/** Fences any other graft or seeder. The application's nodes must have been fenced. */
leat_error *leat__graft_connect(leat__graft *graft);

/** As leat__stopped_load(), but takes up an interrupted graft. */
leat_error *leat__graft_load(leat__stopped *stopped, leat__graft_task *task);
void leat__graft_unload(leat__stopped *stopped, leat__graft_task *task);

/** A failure of this or of the store's calls is kept, and given by the next call for the task. */
leat_store *leat__graft_store(leat__graft_task *task, const leat__store_layout *store);

/** Ends a unit of work, and commits the changes if they are many, or with `always`. */
leat_error *leat__graft_go_on(leat__graft *graft, leat__graft_task *task, bool always);

/** Seals the task's last epoch, with its `progress`. */
leat_error *leat__graft_hold(leat__graft *graft, leat__graft_task *task);

leat_error *leat__graft_finish(leat__graft *graft);
void leat__graft_close(leat__graft *graft);

#endif
