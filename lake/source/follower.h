/** The slow half of a lake source: it reads ahead of the stored cursor, a batch at a time. Calls
 *  block. One thread at a time. */
#ifndef LEAT_LAKE_SOURCE_FOLLOWER_H
#define LEAT_LAKE_SOURCE_FOLLOWER_H

#include "base/arena.h"
#include "lake/source/cursor.h"
#include <leat/record.h>

/** One move of the cursor: to `place`, or if that is NULL, past a record. */
typedef struct leat__move {
    const leat__lake_cursor *place;
    leat_bytes key, value, instant;
    int64_t timestamp_ms;
} leat__move;

/** `{0}` is an empty one. */
typedef struct leat__moves {
    leat_buf list; /**< Of leat__move. */
    bool has_more;
    /** Why nothing can follow them; or NULL. */
    const char *gap;
    const char *earliest; /**< With a gap: the table's oldest commit. */
    bool is_another_table;
    leat_arena arena;
} leat__moves;

typedef struct leat__lake_follower leat__lake_follower;

/** It takes `table`, even if it fails, and asks nothing of it yet. */
leat_error *leat__lake_follower_new(leat_objects *table, const leat__lake_cursor *cursor,
                                    leat__lake_follower **out);

/** Fills an empty batch. After an error the batch is still good, and the next call goes on behind
 *  it. LEAT_ERR_UNAVAILABLE if the table does not reach the instant `announced` yet. */
leat_error *leat__lake_follower_read(leat__lake_follower *self, const char *announced,
                                     leat__moves *out);

/** From any thread. */
void leat__lake_follower_interrupt(leat__lake_follower *self);
void leat__lake_follower_free(leat__lake_follower *self);

static inline size_t leat__moves_count(const leat__moves *moves)
{
    return moves->list.size / sizeof(leat__move);
}

void leat__moves_release(leat__moves *moves);

#endif
