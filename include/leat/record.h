/** The record that flows through a topology. The layouts here are fixed for good. */
#ifndef LEAT_RECORD_H
#define LEAT_RECORD_H

#include <leat/bytes.h>
#include <stdint.h>

LEAT_BEGIN

typedef struct leat_header {
    leat_bytes name;
    leat_bytes value;
} leat_header;

/** Everything in it is borrowed. To change one, copy the struct and set the fields. */
typedef struct leat_record {
    leat_bytes key;
    leat_bytes value;
    int64_t timestamp_ms; /**< Since 1970, in UTC. */
    const leat_header *headers;
    size_t header_count;
} leat_record;

/* The headers that a dead letter has after its own. Their values are text. */
#define LEAT_HEADER_REASON "leat.reason"       /**< What was wrong. */
#define LEAT_HEADER_STEP "leat.step"           /**< Absent if no step is at fault. */
#define LEAT_HEADER_TOPIC "leat.topic"         /**< Absent after a `flush` or an expiry. */
#define LEAT_HEADER_PARTITION "leat.partition" /**< Of the task that set it aside. */
#define LEAT_HEADER_OFFSET "leat.offset"       /**< Absent after a `flush` or an expiry. */
#define LEAT_HEADER_INDEX "leat.index"         /**< Its place in a repartition's pack, if any. */
#define LEAT_HEADER_TIMESTAMP "leat.timestamp" /**< The record's own, in milliseconds. */
/* One that can be replayed has the first two of these, and any other the third. */
#define LEAT_HEADER_CHANGELOG "leat.changelog"   /**< Of the state that lacks it, as NAME:ID. */
#define LEAT_HEADER_PARTITIONS "leat.partitions" /**< How many its topic had. */
#define LEAT_HEADER_NO_REPLAY "leat.no.replay"   /**< Why it cannot be. */

/** The last header of a record that is replayed to a source topic: its letter's changelog. State
 *  that is built anew has another, and has read the original record for itself. */
#define LEAT_HEADER_REPLAY "leat.replay"

/** The value of the last header called `name`; null if there is none. */
LEAT_API leat_bytes leat_record_header(const leat_record *record, const char *name);

/** Gives `record` a new list of headers, in `arena`, where `name` has just this value.
 *  A null `value` removes the header. */
LEAT_API void leat_record_set_header(leat_record *record, struct leat_arena *arena,
                                     const char *name, leat_bytes value);

LEAT_END
#endif
