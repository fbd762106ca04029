/** How far a table has come in each Kafka partition that its rows were read from. */
#ifndef LEAT_LAKE_SINK_POSITIONS_H
#define LEAT_LAKE_SINK_POSITIONS_H

#include "base/arena.h"
#include "lake/sink.pb-c.h"
#include <leat/json.h>

/** `{0}` has none. */
typedef struct leat__positions {
    Leat__Sink__Position **items; /**< By topic and partition. */
    size_t count, capacity;
    size_t recent;    /**< The index that was last reached, and so is tried first. */
    leat_arena arena; /**< It has `failed` set if memory ran out. */
} leat__positions;

/** Moves that partition's position forward, if it is behind. NULL if memory ran out. */
Leat__Sink__Position *leat__positions_reach(leat__positions *positions, leat_bytes topic,
                                            int64_t partition, int64_t next_offset);

/** Moves it back, if it is ahead. */
void leat__positions_lower(leat__positions *positions, leat_bytes topic, int64_t partition,
                           int64_t next_offset);

/** As `{"TOPIC":{"PARTITION":OFFSET}}`. What is not of that form is passed over. */
void leat__positions_read(leat__positions *positions, leat_bytes json);
void leat__positions_write(const leat__positions *positions, leat_buf *json);

void leat__positions_release(leat__positions *positions);

#endif
