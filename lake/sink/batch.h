/** Writing and staging the files of one writer's round. */
#ifndef LEAT_LAKE_SINK_BATCH_H
#define LEAT_LAKE_SINK_BATCH_H

#include "lake/sink/groups.h"

typedef struct leat__lake_batch {
    const leat__lake *lake;
    leat__staging staging;
    const leat__spool *spool; /**< With all of its rows spilled. */
    leat__schemas *schemas;
    const leat__schema *stored; /**< The joined one, with Hudi's columns. */
    struct leat__sieve *sieve;  /**< What a rewrite leaves out; or NULL. */
    const atomic_bool *stop;
    leat_arena *arena;   /**< For what the two lists point to. */
    leat_buf written;    /**< Pointers to Leat__Sink__Written. */
    leat_buf superseded; /**< Pointers to paths. */
} leat__lake_batch;

/** Writes the group's rows, and moves its slice on. With `adopts`, its compaction has finished. */
leat_error *leat__batch_write_group(leat__lake_batch *batch, leat__group *group, bool adopts);

/** Gives the group the rows of a slice of another table, as new ones; or with NULL, none. */
leat_error *leat__batch_replace_group(leat__lake_batch *batch, leat__group *group,
                                      leat_objects *table, const leat__lake_slice *slice);

#endif
