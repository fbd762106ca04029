/** A producer for loaders: idempotent, LZ4, and partitioned as Java's is. One thread at a time. */
#ifndef LEAT_PRODUCER_H
#define LEAT_PRODUCER_H

#include <leat/log.h>
#include <leat/partitioner.h>
#include <leat/record.h>
#include <leat/settings.h>

LEAT_BEGIN

typedef struct leat_producer leat_producer;

typedef struct leat_producer_options {
    size_t struct_size;
    const leat_partitioner *partitioner; /**< NULL: murmur2. Null keys are spread evenly. */
    int64_t partitions;              /**< Creates a missing topic with so many. 0: it must exist. */
    const char *const *topic_config; /**< For that, such as `LEAT_LIST("retention.ms=-1")`. */
    int64_t timeout_ms;              /**< How long Kafka may stay silent. 0: 30,000. */
    leat_logger *log;                /**< NULL: no log. */
    void *log_user;
} leat_producer_options;
#define LEAT_PRODUCER(...) LEAT_OPTIONS(leat_producer_options, __VA_ARGS__)

/** Connects with the settings `bootstrap.servers` and `kafka.*`.
 *  Errors: LEAT_ERR_UNAVAILABLE, LEAT_ERR_NOT_FOUND, LEAT_ERR_SETTING, LEAT_ERR_KAFKA. */
LEAT_API LEAT_NODISCARD leat_error *leat_producer_open(const leat_settings *settings,
                                                       const char *topic,
                                                       const leat_producer_options *options,
                                                       leat_producer **out);

LEAT_API int32_t leat_producer_partitions(const leat_producer *producer);

/** Copies and queues `record`, waiting while the queue is full. A timestamp of 0 means now.
 *  An error may be that of an earlier record; nothing is sent after one. */
LEAT_API LEAT_NODISCARD leat_error *leat_producer_send(leat_producer *producer,
                                                       const leat_record *record);

/** Sends `record`, and waits until Kafka has it and all before it. `*position` is where it lies, as
 *  "topic:partition:offset" for a read's `min_position`; it is borrowed until the next call. */
LEAT_API LEAT_NODISCARD leat_error *
leat_producer_write(leat_producer *producer, const leat_record *record, const char **position);

/** Waits until Kafka has every record sent so far. */
LEAT_API LEAT_NODISCARD leat_error *leat_producer_flush(leat_producer *producer);

/** Drops what has not been flushed. */
LEAT_API void leat_producer_close(leat_producer *producer);

LEAT_END
#endif
