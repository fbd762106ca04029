/** A round's rows. They gather in one buffer, whichever file group they are for. When that is full
 *  they are spilled to a tape, as a run for each group: sorted and with each key once, if they have
 *  keys. So memory does not grow with the partitions, and files are as large as the round allows.
 */
#ifndef LEAT_LAKE_SINK_SPOOL_H
#define LEAT_LAKE_SINK_SPOOL_H

#include "lake/sink/merge.h"
#include "lake/sink/schemas.h"
#include "lake/sink/tape.h"

/** One group's part of a spool. `{0}` is empty. */
typedef struct leat__pile {
    leat_buf extents;        /**< Of its runs on the tape. */
    uint32_t buffered;       /**< Its rows in the buffer, */
    uint32_t place;          /**< and where the next goes while they are sorted. */
    struct leat__pile *next; /**< With rows in the buffer. */
} leat__pile;

typedef struct leat__spool {
    bool keyed;
    size_t limit_bytes;
    leat_buf buffer;
    size_t row_count;
    leat__pile *piles;
    leat__tape tape;
    size_t spills;
} leat__spool;

leat__spool leat__spool_for(const leat__lake *lake);

/** `schema` is the row's index among the writer's schemas. */
leat_error *leat__spool_add(leat__spool *spool, leat__pile *pile, const leat__outcome *row,
                            size_t schema);

leat_error *leat__spool_spill(leat__spool *spool);

/** Adds the runs that have been spilled. Their rows come in the joined schema; or with NULL
 *  `schemas`, as they were added. */
leat_error *leat__spool_read(const leat__spool *spool, const leat__pile *pile,
                             leat__schemas *schemas, leat__merge *merge);

/** Ends a round, whose rows have all been spilled. Its piles must be released too. If the round
 *  filled the buffer, that and the tape's file are kept for the next. */
void leat__spool_clear(leat__spool *spool);

void leat__spool_release(leat__spool *spool);
void leat__pile_release(leat__pile *pile);

#endif
