/** Shares a transaction's records out into rounds, in which no partition gets more than one batch.
 *
 *  librdkafka keeps one batch of a partition in flight, and while another is ready behind it, its
 *  thread spins. So what would start a second batch waits here until the first is delivered. */
#ifndef LEAT_RUNTIME_ROUNDS_H
#define LEAT_RUNTIME_ROUNDS_H

#include "base/message.h"

typedef struct leat__deferred {
    const leat__output *output;
    int64_t *offset;
} leat__deferred;

typedef struct leat__rounds {
    size_t batch_bytes;
    size_t topic_count;
    leat_buf *bytes;   /**< By topic, then a size_t by partition: what this round has for it. */
    leat_buf deferred; /**< leat__deferred items, in their order. */
    size_t admitted;   /**< Records in this round. */
} leat__rounds;

/** False if memory ran out. */
bool leat__rounds_init(leat__rounds *rounds, size_t topic_count, size_t batch_bytes);
void leat__rounds_free(leat__rounds *rounds);

/** Whether the record belongs to this round. If not it is added to `deferred`, like every later one
 *  of its partition; `deferred.failed` is set if memory ran out. */
bool leat__rounds_admit(leat__rounds *rounds, leat__deferred record);

/** Starts the next round, and hands over `deferred`, to be offered again and then freed. */
leat_buf leat__rounds_next(leat__rounds *rounds);

#endif
