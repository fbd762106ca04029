/** How far a lake source has come. It reads a table as **ranges**, each of which is a commit or a
 *  snapshot, and a range as **parts**. Both depend only on files that never change, so a place in
 *  them is a count, whatever the table does meanwhile. It is stored as JSON, with a `format`. */
#ifndef LEAT_LAKE_SOURCE_CURSOR_H
#define LEAT_LAKE_SOURCE_CURSOR_H

#include "lake/hudi/timeline.h"

#define LEAT__IDENTITY_BYTES 49

typedef enum leat__range_kind {
    LEAT__RANGE_COMMIT,
    LEAT__RANGE_SNAPSHOT, /**< The rows that last changed after `after`. */
    LEAT__RANGE_SKIPPED   /**< All that the table has when it is first seen. */
} leat__range_kind;

typedef struct leat__lake_cursor {
    uint64_t serial;                     /**< Counts its moves. */
    char identity[LEAT__IDENTITY_BYTES]; /**< Of the table's sink. Empty until it is seen. */
    char after[LEAT__INSTANT_BYTES];     /**< All up to here has been given. */
    leat__range_kind kind;               /**< Of the range that follows that. */
    char until[LEAT__INSTANT_BYTES];     /**< Where it ends. Empty until it is begun. */
    uint64_t part;
    uint64_t of_part, of_range; /**< The records that have been given. */
} leat__lake_cursor;

/** Notes that a record has been given. */
static inline void leat__cursor_count(leat__lake_cursor *cursor)
{
    cursor->of_part++;
    cursor->of_range++;
}

/** Leaves the range, for one of that kind. */
void leat__cursor_leave(leat__lake_cursor *cursor, leat__range_kind next);

leat_bytes leat__cursor_encode(const leat__lake_cursor *cursor, leat_arena *arena);
leat_error *leat__cursor_decode(leat_bytes bytes, leat_arena *arena, leat__lake_cursor *out);

#endif
