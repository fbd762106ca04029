/** An overwrite that a command makes, as a clustering whose rows come from elsewhere. */
#ifndef LEAT_LAKE_OVERWRITE_REPLACEMENT_H
#define LEAT_LAKE_OVERWRITE_REPLACEMENT_H

#include "lake/cluster/clustering.h"
#include "lake/overwrite/overwrite.h"

/** What one try is to do, in `arena`. */
typedef struct leat__draft_overwrite {
    leat__overwriting overwriting;
    leat_buf replaced; /**< Of paths. */
    leat_buf brought;  /**< Of leat__stock, in order of path. */
    bool is_needed;
    leat_arena arena;
} leat__draft_overwrite;

/** Fills in a draft from the inventory as it is now. */
typedef leat_error *leat__overwrite_planner(leat__draft_overwrite *draft, void *user);

leat_error *leat__draft_replace(leat__draft_overwrite *draft, const leat__stock *file);
leat_error *leat__draft_bring(leat__draft_overwrite *draft, const leat__stock *file);

/** Plans and commits, again if a clustering comes between, and then updates the mirrors. */
leat_error *leat__overwrite(leat_objects *table, leat__inventory *inventory,
                            const char *spill_folder, leat__overwrite_planner *plan, void *user);

#endif
