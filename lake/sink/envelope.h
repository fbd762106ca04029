/** The records on a sink's own topics. The key is the writer's number, in 4 bytes. The value is
 *
 *      format:u8  kind:u8  fingerprint:u64  bucket  order  key  partition  former_partition
 *      topic  topic_partition  offset  row
 *
 *  in Avro's longs and strings. A row names its schema by fingerprint. Each sender first announces
 *  that schema to every writer, so nodes of several releases can work on one table. */
#ifndef LEAT_LAKE_SINK_ENVELOPE_H
#define LEAT_LAKE_SINK_ENVELOPE_H

#include "lake/sink/sink.h"

/** Beside those of leat__edit_kind. Its `row` is the schema's text. */
#define LEAT__ANNOUNCEMENT 16
/** Its `row` is a request to erase, and its `key` that one's file. */
#define LEAT__ERASURE 17

typedef struct leat__envelope {
    int kind;
    uint64_t fingerprint;
    int64_t bucket, order;
    leat_bytes key, partition;
    leat_bytes former_partition; /**< That the row leaves; or null. */
    leat_bytes topic;            /**< The label of the one that it was read from; or null. */
    int64_t topic_partition, offset;
    leat_bytes row;
} leat__envelope;

const leat_partitioner *leat__envelope_partitioner(void);

void leat__envelope_forward(leat_context *context, const leat__envelope *envelope, uint32_t writer,
                            int64_t timestamp_ms);

leat_error *leat__envelope_read(leat_bytes value, leat__envelope *out);

#endif
