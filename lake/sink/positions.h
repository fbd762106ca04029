/** How far a table has come in each Kafka partition that its rows were read from. */
#ifndef LEAT_LAKE_SINK_POSITIONS_H
#define LEAT_LAKE_SINK_POSITIONS_H

#include "base/arena.h"
#include "lake/sink.pb-c.h"
#include <leat/json.h>

#define LEAT__LABEL_MARK '@'
/** Kafka's longest name, the mark, and 8 digits. */
#define LEAT__LABEL_BYTES (249 + 1 + 8 + 1)

/** Positions name a topic by its label, "NAME@1a2b3c4d", with the first 4 bytes of its id. So one
 *  that was made again is another. With a null `id` it is the name. `room` gets a string. */
leat_bytes leat__topic_label(const char *name, leat_bytes id, char room[LEAT__LABEL_BYTES]);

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

/** As `{"LABEL":{"PARTITION":OFFSET}}`. What is not of that form is passed over. */
void leat__positions_read(leat__positions *positions, leat_bytes json);
void leat__positions_write(const leat__positions *positions, leat_buf *json);

void leat__positions_release(leat__positions *positions);

#endif
