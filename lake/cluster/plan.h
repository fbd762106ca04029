/** Choosing the files to cluster, as pure functions of an inventory. */
#ifndef LEAT_LAKE_CLUSTER_PLAN_H
#define LEAT_LAKE_CLUSTER_PLAN_H

#include "lake/upkeep/inventory.h"

/** What files should be like. Each round's commit notes the sink's. */
typedef struct leat__file_shape {
    const char *order; /**< As order.h has it. */
    uint64_t bytes;
    leat_lake_compression compression;
} leat__file_shape;

static inline leat__file_shape leat__file_shape_for(const leat__lake *lake)
{
    return (leat__file_shape){lake->spec.order, lake->file_bytes,
                              (leat_lake_compression)lake->spec.options.compression};
}

const char *leat__file_shape_text(const leat__file_shape *shape, leat_arena *arena);

/** What `text` lacks has its default. */
leat__file_shape leat__file_shape_of(const char *text, leat_arena *arena);

/** Files of one partition that are written anew together. */
typedef struct leat__bundle {
    const leat__stock *files; /**< Oldest first. Only `path`, `bytes` and `rows` are set. */
    size_t count;
    uint64_t bytes, rows;
    struct leat__bundle *next;
} leat__bundle;

typedef struct leat__cadence {
    size_t least_files; /**< That a busy partition gathers before they are merged. */
    /** A partition is quiet if none of its files was added after this instant. */
    const char *quiet_since;
} leat__cadence;

/* These give a list in order of partition, which lies in `arena` with all that it points to. They
 * may leave out anything if that fails. */

/** For the background: a bounded piece of work, such that a row is rewritten only a few times. */
leat__bundle *leat__plan_upkeep(const leat__inventory *inventory, const leat__file_shape *shape,
                                leat__cadence cadence, leat_arena *arena);

/** For the command: each partition that is not in that shape. */
leat__bundle *leat__plan_whole(const leat__inventory *inventory, const leat__file_shape *shape,
                               leat_arena *arena);

#endif
