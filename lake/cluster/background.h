/** The publisher's clustering: one job at a time, which the round after its end commits. Whatever
 *  goes wrong with it is a warning, and never holds up a round. */
#ifndef LEAT_LAKE_CLUSTER_BACKGROUND_H
#define LEAT_LAKE_CLUSTER_BACKGROUND_H

#include "lake/cluster/clustering.h"
#include <leat/job.h>

/** `{0}` is idle. */
typedef struct leat__background {
    struct leat__background_work *work; /**< The job's, once there is one. */
    leat_job *job;
    uint64_t started, failures;
    int64_t resume_ms;
    leat_error *failure; /**< That has not been logged. */
} leat__background;

/** In `publish`, once the round is committed: commits a job that has ended, and plans the next.
 *  Neither happens if it `yields` to the command. It returns only the inventory's errors. */
leat_error *leat__background_turn(leat__background *self, const leat__lake *lake,
                                  leat_objects *table, leat__inventory *inventory,
                                  const leat_publication *publication, bool yields);

/** In `published`: starts what has been planned. */
void leat__background_start(leat__background *self, leat_context *context, const leat__lake *lake);

void leat__background_release(leat__background *self);

#endif
