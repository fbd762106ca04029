/** The batches that a reader hands out, and their reuse. One thread at a time. */
#ifndef LEAT_RUNTIME_RDKAFKA_BATCH_H
#define LEAT_RUNTIME_RDKAFKA_BATCH_H

#include "base/arena.h"
#include "runtime/rdkafka_platform.h"

#define LEAT__BATCH_MESSAGES 1024
#define LEAT__BATCH_SIZES 3

typedef struct leat__polled {
    leat__batch batch; /**< First, so that a pointer to one is a pointer to the other. */
    struct leat__polled *next_spare;
    size_t size_class;
    leat__fetch *fetches;
    leat__message *messages;
    size_t message_count;
    rd_kafka_message_t **sources; /**< They own the bytes. */
    size_t source_count;
    leat_arena arena; /**< Headers and reasons. */
} leat__polled;

/** `{0}` is an empty pool. */
typedef struct leat__batch_pool {
    leat__polled *spares[LEAT__BATCH_SIZES];
    size_t spare_counts[LEAT__BATCH_SIZES];
} leat__batch_pool;

/** An empty batch that owns `sources`, with room for a fetch and a message for each, and for at
 *  least one. If memory runs out it destroys them and returns NULL. */
leat__polled *leat__batch_take(leat__batch_pool *pool, rd_kafka_message_t **sources, size_t count);

leat__fetch *leat__batch_add(leat__polled *polled, leat__fetch_kind kind, int32_t topic,
                             int32_t partition);

/** Adds one run of messages. False: memory ran out, or headers are damaged, and nothing is added.
 */
bool leat__batch_add_run(leat__polled *polled, int32_t topic, rd_kafka_message_t *const *sources,
                         size_t count);

void leat__batch_return(leat__batch_pool *pool, leat__polled *polled);
void leat__batch_pool_release(leat__batch_pool *pool);

#endif
