/** What the parts of a backfill share.
 *
 *  The steps that lead to the target run as a scratch application, bounded by the offsets that the
 *  real one has committed. Its result then takes the target's place, and it is removed. */
#ifndef LEAT_RUNTIME_BACKFILL_PRIVATE_H
#define LEAT_RUNTIME_BACKFILL_PRIVATE_H

#include "lake/overwrite/overwrite.h"
#include "runtime/graft.h"
#include "topology/graph.h"
#include <leat/backfill.h>

#define LEAT__BACKFILL_SUFFIX "-leat-backfill"

typedef struct leat__backfill {
    leat_topology *topology;
    leat_backfill_options options;
    leat_bound from, until;
    leat_backfill_report report;

    /* The target. */
    const char *purpose; /**< In words. */
    bool *needed;        /**< By node: it leads to the target. */
    bool *copied;        /**< By the layout's stores: the scratch's takes the real one's place. */
    const leat__sink *sink; /**< These three for a table. */
    struct leat__lake *lake;
    leat__swap *swap;

    leat__stopped real; /**< It may be running. */
    bool is_running;
    const char *ends; /**< As a leat_bound's offsets. */
    leat_settings *scratch_settings;
    leat_arena arena;
} leat__backfill;

/* backfill_graph.c */

/** Checks the target, and fills in its fields but for `swap`. */
leat_error *leat__backfill_aim(leat__backfill *self);

/** The topic that a needed node reads as its `index`th; -1 past the last, and for other nodes. */
int32_t leat__backfill_input(const leat__backfill *self, const leat__node *node, size_t index);

/** Calls `run` while the topology does nothing but what the target needs. */
leat_error *leat__backfill_narrowed(leat__backfill *self, leat_error *(*run)(leat__backfill *));

/* backfill_inputs.c */

/** Sets `ends`, and counts what lies before them. */
leat_error *leat__backfill_find_ends(leat__backfill *self);

/** Sees that all before the ends has reached the target: waits if the application runs, and else
 *  refuses. */
leat_error *leat__backfill_settle(leat__backfill *self);

/** Takes `error`, and says to run the application without reading more. */
leat_error *leat__backfill_unready(leat_error *error);

/* backfill_scratch.c */

leat_error *leat__scratch_prepare(leat__backfill *self);
leat_error *leat__scratch_run(leat__backfill *self);

/** Opens it once its node has left the group. Close it even after an error. */
leat_error *leat__scratch_look(leat__backfill *self, leat__stopped *scratch);

/** Removes its topics, its folder and its table. */
leat_error *leat__scratch_discard(leat__backfill *self);

/* backfill_state.c */

/** Puts the scratch's stores, and the buckets of a keyed table, in the place of the real ones. */
leat_error *leat__backfill_graft(leat__backfill *self);

/* backfill_versions.c */

/** Has the plan say that the stores which are copied hold this build's value versions. */
leat_error *leat__backfill_raise_versions(leat__backfill *self);

#endif
