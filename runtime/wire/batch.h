/** Kafka's record batch, format 2.
 *
 *     batch:  base offset (8) | length (4) | leader epoch (4) | format (1) | CRC-32C of the rest
 * (4) | attributes (2) | last offset - base (4) | base time (8) | greatest time (8) | producer (8)
 * | its epoch (2) | sequence (4) | count (4) | records, maybe compressed record: length |
 * attributes (1) | time - base | offset - base | key | value | headers
 *
 *  A record's numbers and lengths are zigzag varints, and null has the length -1. */
#ifndef LEAT_RUNTIME_WIRE_BATCH_H
#define LEAT_RUNTIME_WIRE_BATCH_H

#include "base/message.h"
#include "runtime/wire/codec.h"
#include "runtime/wire/frame.h"

#define LEAT__WIRE_FORMAT 2
#define LEAT__WIRE_HEADER_BYTES 61

/** Bits of the attributes. */
enum {
    LEAT__WIRE_CODEC_BITS = 7,
    LEAT__WIRE_APPEND_TIME = 8,
    LEAT__WIRE_TRANSACTIONAL = 16,
    LEAT__WIRE_CONTROL = 32
};

typedef struct leat__wire_batch {
    int64_t base_offset;
    int64_t end_offset; /**< After its last, which compaction may have removed. */
    int64_t base_time_ms;
    int64_t greatest_time_ms;
    int64_t producer;
    int32_t leader_epoch;
    int32_t attributes;
    int32_t count;
    uint32_t checksum;
    leat_bytes checked; /**< What the checksum covers. */
    leat_bytes records;
} leat__wire_batch;

typedef enum leat__wire_found {
    LEAT__WIRE_BATCH,
    LEAT__WIRE_NO_MORE, /**< An answer may end in the middle of a batch. */
    LEAT__WIRE_OTHER_FORMAT,
    LEAT__WIRE_DAMAGED
} leat__wire_found;

/** Reads the header of the batch at `in`, and moves past it only if that is LEAT__WIRE_BATCH. */
leat__wire_found leat__wire_batch_next(leat__unpacker *in, leat__wire_batch *batch);

typedef struct leat__wire_producer {
    int64_t id;
    int32_t epoch;
} leat__wire_producer;

/** What encoding needs between calls. Start from `{.codec = ...}`. */
typedef struct leat__wire_packer {
    leat__wire_codec codec;
    leat__wire_codecs codecs;
    leat_buf plain;
    int64_t wall_ms; /**< Stands in for the timestamp 0. */
} leat__wire_packer;

/** Appends one transactional batch of the first of `outputs`, and of as many more as keep it within
 *  `limit_bytes`. Returns how many it holds; 0, with `out->failed` set, if memory ran out. */
size_t leat__wire_batch_write(leat__wire_packer *packer, leat__wire_producer producer,
                              int32_t sequence, const leat__output *const *outputs, size_t count,
                              size_t limit_bytes, leat_buf *out);

void leat__wire_packer_release(leat__wire_packer *packer);

#endif
