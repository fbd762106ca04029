/** The inside of leat_diff(). One of two sources describes the other side as a plan's shapes, and
 *  diff.c compares those with ours. */
#ifndef LEAT_RUNTIME_DIFF_H
#define LEAT_RUNTIME_DIFF_H

#include "base/arena.h"
#include "runtime/plan.h"
#include "runtime/shape.h"
#include <leat/diff.h>

#define LEAT__RESCALE_ADVICE                                                                       \
    "nodes refuse that, so drain and stop the application, and run `rescale`"

typedef struct leat__diff {
    const leat_settings *settings;
    leat__layout *layout;
    /** By the layout's sub-topologies. NULL if they cannot be laid out, which has been noted. */
    Leat__Shape **ours;
    leat__plan *plan; /**< That `theirs` are of; or NULL. */
    Leat__Shape **theirs;
    size_t their_count;
    bool *is_spent;       /**< By `theirs`, or NULL: no record waits for it, and no node runs it. */
    const char *place;    /**< Such as "in the cluster". */
    leat_buf differences; /**< Of leat_difference. */
    leat_arena arena;
} leat__diff;

LEAT_PRINTF(4, 5)
void leat__diff_note(leat__diff *diff, leat_diff_verdict verdict, const char *advice,
                     const char *format, ...);

/** Takes an error with which a node would exit or park, and notes it. Any other is returned. */
leat_error *leat__diff_refuse(leat__diff *diff, leat_error *error);

/** Whether `topic` is one of the application's repartitions. */
bool leat__diff_is_repartition(const leat__diff *diff, const char *topic);

/* The sources. They fill in all from `ours` to `place`, and note what shapes cannot show. */

leat_error *leat__diff_deployed(leat__diff *diff);
leat_error *leat__diff_saved(leat__diff *diff, leat_bytes saved);

leat_error *leat__diff_describe(leat__diff *diff, leat_buf *out);

#endif
