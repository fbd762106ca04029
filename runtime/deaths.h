/** Keeping one record from killing node after node.
 *
 *  A node whose callback crashes or hangs writes where it was to the plan topic before it dies, so
 *  the task's next owner reads that ahead of its grant. Each task has one record there, with the
 *  latest places and how often each has killed. */
#ifndef LEAT_RUNTIME_DEATHS_H
#define LEAT_RUNTIME_DEATHS_H

#include "runtime/lane.h"

/** Keeps a record that was read from the plan topic. */
leat_error *leat__deaths_note(leat_node *node, const Leat__Deaths *deaths);

/** Logs and publishes that `lane` will not come back from its callback, and returns that as an
 *  error; NULL if it is in none. `cause` is such as "crashed with SIGSEGV". */
leat_error *leat__deaths_report(leat_node *node, leat__lane *lane, const char *cause);

/** With the lock held: sets the poisons in `options`, or says why the task must not run at all. */
leat_error *leat__deaths_poisons(const leat_node *node, const leat__copy *copy, leat_arena *arena,
                                 leat__task_options *options);

#endif
