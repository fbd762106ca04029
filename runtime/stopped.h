/** Reading the committed state of an application that has no node running: a task at a time, in a
 *  temporary folder, within `memory.bytes`. */
#ifndef LEAT_RUNTIME_STOPPED_H
#define LEAT_RUNTIME_STOPPED_H

#include "runtime/offline.h"
#include "state/inspection.h"

typedef struct leat__stopped {
    const leat_settings *settings;
    /** Its topics are as Kafka has them, with no partitions where missing. It is not resolved, but
     *  each sub-topology has the partitions of its changelog. */
    leat__layout *layout;
    leat__platform *platform;
    leat__plan *plan; /**< NULL if there is none. */
    leat__read_through reading;
    leat_objects *objects;
    leat__inspection inspection;
    leat_arena arena;
} leat__stopped;

/** Refuses while the group has members. `topology` is finished; it and `settings` outlive `self`,
 *  which must be closed even after an error. `application`, unless NULL, replaces the settings'. */
leat_error *leat__stopped_open(leat__stopped *self, const leat_topology *topology,
                               const leat_settings *settings, const char *application);

/** The same for an application that may be running, of which only the topics can be asked. */
leat_error *leat__stopped_look(leat__stopped *self, const leat_topology *topology,
                               const leat_settings *settings, const char *application);
void leat__stopped_close(leat__stopped *self);

/** Refuses unless every sub-topology's changelog is the one that the plan names, if it names any,
 *  and some sub-topology has one. */
leat_error *leat__stopped_check(leat__stopped *self);

/** The layout that another application of this topology and these settings has. */
leat_error *leat__layout_of_other(const leat_topology *topology, const leat_settings *settings,
                                  const char *application, leat__layout **out);

typedef struct leat__stopped_task {
    const leat__subtopology *subtopology;
    int32_t partition;
    leat__state *state; /**< Flushed. */
    leat__progress progress;
    leat__offset *offsets; /**< Where a node would go on, by input of the sub-topology. */
    leat_arena arena;
} leat__stopped_task;

/** Fills in the rest of a task of which the first two fields are set, from its newest sound
 *  snapshot and the changelog. Unless `needs_state`, it sets only `offsets` if the group has them.
 *  Unload it even after an error. */
leat_error *leat__stopped_load(leat__stopped *self, leat__stopped_task *task, bool needs_state);
void leat__stopped_unload(const leat__inspection *inspection, leat__stopped_task *task);

/** Sets `progress` from `state`. */
leat_error *leat__stopped_read_progress(leat__stopped_task *task);

/* stopped_drain.c */

/** Refuses if a committed record lies at or after `from`. With a `partitioner`, it lets those pass
 *  that are where that puts them among so many partitions. Watermarks, and reports of rounds that
 *  had no receipts, do not count. */
leat_error *leat__stopped_check_read(leat__stopped *self, leat__place from,
                                     const leat_partitioner *partitioner, int32_t partitions);

/** The same for each repartition topic that a loaded task reads. Those of two-phase sinks count
 *  only `with_sinks`. */
leat_error *leat__stopped_check_drained(leat__stopped *self, const leat__stopped_task *task,
                                        bool with_sinks);

/** Refuses if a node has run since `self` was opened, for the tasks are then of different moments.
 */
leat_error *leat__stopped_check_still(leat__stopped *self);

#endif
