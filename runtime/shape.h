/** Whether two builds of a topology can share a cluster and its state. */
#ifndef LEAT_RUNTIME_SHAPE_H
#define LEAT_RUNTIME_SHAPE_H

#include "runtime/control.pb-c.h"
#include "topology/layout.h"

/** One shape for each sub-topology of a resolved layout, in its order. NULL if memory ran out. */
Leat__Shape **leat__shapes_of(const leat__layout *layout, leat_arena *arena);

/** Sub-topologies, stores and inputs may come and go, and a store's partitioner may change.
 *  Anything else is an error that spells out every difference, and what to do: LEAT_ERR_DATA_LOSS
 *  for a changelog that is gone or was made again, and otherwise LEAT_ERR_TOPOLOGY (another
 *  partition count, a store moved or retyped, an input moved). */
leat_error *leat__shapes_check(Leat__Shape *const *cluster, size_t cluster_count,
                               Leat__Shape *const *ours, size_t our_count);

/** One of the differences for which that refuses. */
typedef struct leat__conflict {
    const char *what, *fix;
    bool is_of_partitions;
} leat__conflict;

/** Visits them one by one. `place` is such as "in the cluster". False if memory ran out. */
bool leat__shapes_conflicts(Leat__Shape *const *theirs, size_t their_count,
                            Leat__Shape *const *ours, size_t our_count, const char *place,
                            void (*visit)(const leat__conflict *conflict, void *user), void *user);

/** For a node that starts: LEAT_ERR_TOPOLOGY if it cannot read the values of any of a
 *  sub-topology's tasks. While it can read some, an upgrade is under way, and it is of use. */
leat_error *leat__shapes_check_versions(const Leat__Plan *plan, Leat__Shape *const *ours,
                                        size_t our_count);

/** Of the store at `index` of the task's shape in the plan. */
static inline uint32_t leat__task_version(const Leat__Assignment *task, size_t index)
{
    return index < task->n_value_versions ? task->value_versions[index] : 0;
}

/** The highest among `tasks`, which are all of the shape's; 0 if it lacks that store. */
uint32_t leat__held_version(const Leat__Shape *planned, Leat__Assignment *const *tasks,
                            const char *store);

/** The name of a store of `task` whose values the build of `ours` cannot read; or NULL. */
const char *leat__unreadable_store(const Leat__Shape *planned, const Leat__Assignment *task,
                                   const Leat__Shape *ours);

/** Where the shape called `name` is, or `count` if there is none. It looks at `hint` first. */
size_t leat__shape_index(Leat__Shape *const *shapes, size_t count, const char *name, size_t hint);

/** NULL if there is none. */
Leat__StoreShape *leat__shape_store(const Leat__Shape *shape, const char *name);

bool leat__shape_reads(const Leat__Shape *shape, const char *topic);

/** How many of its first inputs every build has read. */
size_t leat__shape_lasting_inputs(const Leat__Shape *shape);

/** Of a leat_store_kind: "plain", "windows", "sessions" or "versions". */
const char *leat__kind_name(uint32_t kind);

#endif
