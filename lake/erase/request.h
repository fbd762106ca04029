/** How rows leave a table that has a key, whose files only its writers may replace:
 *
 *   1. The command searches the table, and leaves requests in a folder of it.
 *   2. The first checker finds each there, and sends it to every writer, in line with the rows.
 *   3. A resolver erases the keys that it names. With no resolver, the writers sift the rows.
 *   4. The writers rewrite the groups that it names, and the first one deletes its file.
 *
 *  So a request is in the folder until it is in Kafka, and may come twice. */
#ifndef LEAT_LAKE_ERASE_REQUEST_H
#define LEAT_LAKE_ERASE_REQUEST_H

#include "lake/erasure.pb-c.h"
#include "lake/sink/sink.h"
#include <leat/job.h>

#define LEAT__ERASURES_FOLDER LEAT__PRIVATE_FOLDER "erasures/"

/** One travels as a single record. */
#define LEAT__ERASURE_BYTES ((size_t)256 << 10)

typedef Leat__Erasure__Request leat__erasure;

leat_error *leat__erasure_decode(leat_bytes bytes, leat_arena *arena, leat__erasure **out);

/** Leaves it in the table, as several if it is too large for one. */
leat_error *leat__erasure_file(leat_objects *table, const leat__erasure *erasure);

/** How many the sink has yet to take. */
leat_error *leat__erasures_waiting(leat_objects *table, size_t *count);

/** The checker's look-out for requests. `{0}` is idle. */
typedef struct leat__lookout {
    leat_job *job;
    struct leat__look *look;
    int64_t next_ms;
    bool has_warned;
    leat_buf sent; /**< The hashes of the names that were sent, and are still listed. */
} leat__lookout;

/** How often to call leat__lookout_turn(). */
int64_t leat__lookout_tick_ms(const leat__lake *lake);

/** Forwards what its job has found, and starts the next once a round has passed. */
void leat__lookout_turn(leat__lookout *lookout, leat_context *context, const leat__lake *lake);

void leat__lookout_release(leat__lookout *lookout);

#endif
