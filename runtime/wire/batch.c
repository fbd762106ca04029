#include "runtime/wire/batch.h"

#include "base/crc32c.h"

#define LENGTH_AT 8
#define LENGTH_END 12
#define CHECKSUM_AT 17
#define CHECKSUM_END 21
#define LOOKAHEAD 8

leat__wire_found leat__wire_batch_next(leat__unpacker *in, leat__wire_batch *batch)
{
    leat__unpacker rest = *in;
    batch->base_offset = leat__frame_i64(&rest);
    int32_t length = leat__frame_i32(&rest);
    if (!rest.failed && length <= 0) return LEAT__WIRE_DAMAGED;
    leat__unpacker body = leat__frame_of(leat__frame_take(&rest, (uint32_t)length));
    if (rest.failed) return LEAT__WIRE_NO_MORE;

    batch->leader_epoch = leat__frame_i32(&body);
    if (leat__frame_number(&body, 1) != LEAT__WIRE_FORMAT) return LEAT__WIRE_OTHER_FORMAT;
    batch->checksum = (uint32_t)leat__frame_i32(&body);
    batch->checked = (leat_bytes){body.next, body.left};
    batch->attributes = leat__frame_i16(&body);
    int32_t last_delta = leat__frame_i32(&body);
    batch->base_time_ms = leat__frame_i64(&body);
    batch->greatest_time_ms = leat__frame_i64(&body);
    batch->producer = leat__frame_i64(&body);
    leat__frame_take(&body, 2 + 4); /* The producer's epoch, and the sequence. */
    batch->count = leat__frame_i32(&body);
    batch->records = (leat_bytes){body.next, body.left};
    if (body.failed || last_delta < 0 || batch->count < 0 || batch->base_offset < 0 ||
        batch->base_offset > INT64_MAX - 1 - last_delta)
        return LEAT__WIRE_DAMAGED;
    batch->end_offset = batch->base_offset + last_delta + 1;
    *in = rest;
    return LEAT__WIRE_BATCH;
}

LEAT__INLINE uint64_t zigzag(uint64_t value)
{
    return value << 1 ^ (0 - (value >> 63));
}

LEAT__INLINE size_t varint_size(uint64_t value)
{
    return (size_t)(70 - __builtin_clzll(value | 1)) / 7;
}

LEAT__INLINE size_t field_size(leat_bytes bytes)
{
    return bytes.data ? varint_size(bytes.size << 1) + bytes.size : 1;
}

LEAT__INLINE char *store_field(char *at, leat_bytes bytes)
{
    if (!bytes.data) return leat__varint_put(at, 1);
    at = leat__varint_put(at, bytes.size << 1);
    memcpy(at, bytes.data, bytes.size);
    return at + bytes.size;
}

/* Kafka has no null name. */
static leat_bytes name_of(const leat_header *header)
{
    return header->name.data ? header->name : LEAT_LITERAL("");
}

/* False if it does not fit, or memory ran out. */
LEAT__INLINE bool add_record(leat_buf *plain, const leat_record *record, uint64_t time_delta,
                             size_t index, size_t room)
{
    uint64_t time = zigzag(time_delta);
    size_t size = 1 + varint_size(time) + varint_size(index << 1) + field_size(record->key) +
                  field_size(record->value) + varint_size(record->header_count << 1);
    for (size_t i = 0; i < record->header_count; i++)
        size += field_size(name_of(&record->headers[i])) + field_size(record->headers[i].value);
    size_t whole = varint_size(size << 1) + size;
    if (index > 0 && plain->size + whole > room) return false;
    if (LEAT__UNLIKELY(whole > plain->capacity - plain->size) && !leat_buf_reserve(plain, whole))
        return false;

    char *at = leat__varint_put(plain->data + plain->size, size << 1);
    *at++ = 0;
    at = leat__varint_put(at, time);
    at = leat__varint_put(at, index << 1);
    at = store_field(store_field(at, record->key), record->value);
    at = leat__varint_put(at, record->header_count << 1);
    for (size_t i = 0; i < record->header_count; i++)
        at = store_field(store_field(at, name_of(&record->headers[i])), record->headers[i].value);
    plain->size += whole;
    return true;
}

LEAT__INLINE int64_t time_of(const leat__wire_packer *packer, const leat__output *output)
{
    return output->record.timestamp_ms ? output->record.timestamp_ms : packer->wall_ms;
}

/* Another thread wrote the records, so they are not in this core's cache. */
LEAT__INLINE void look_ahead(const leat__output *const *outputs, size_t left)
{
    if (left <= 2 * LOOKAHEAD) return;
    leat__prefetch(outputs[2 * LOOKAHEAD]);
    leat__prefetch(outputs[LOOKAHEAD]->record.key.data);
    leat__prefetch(outputs[LOOKAHEAD]->record.value.data);
}

size_t leat__wire_batch_write(leat__wire_packer *packer, leat__wire_producer producer,
                              int32_t sequence, const leat__output *const *outputs, size_t count,
                              size_t limit_bytes, leat_buf *out)
{
    size_t room = limit_bytes > LEAT__WIRE_HEADER_BYTES ? limit_bytes - LEAT__WIRE_HEADER_BYTES : 0;
    int64_t base_ms = time_of(packer, outputs[0]);
    int64_t greatest_ms = base_ms;
    size_t taken = 0;
    leat_buf_clear(&packer->plain);
    for (; taken < count; taken++) {
        look_ahead(outputs + taken, count - taken);
        int64_t time_ms = time_of(packer, outputs[taken]);
        if (!add_record(&packer->plain, &outputs[taken]->record,
                        (uint64_t)time_ms - (uint64_t)base_ms, taken, room))
            break;
        if (time_ms > greatest_ms) greatest_ms = time_ms;
    }
    if (packer->plain.failed) out->failed = true;

    size_t start = out->size;
    leat__wire_number(out, 0, 8);
    leat__wire_number(out, 0, 4);
    leat__wire_number(out, -1, 4);
    leat__wire_number(out, LEAT__WIRE_FORMAT, 1);
    leat__wire_number(out, 0, 4 + 2);
    leat__wire_number(out, (int64_t)taken - 1, 4);
    leat__wire_number(out, base_ms, 8);
    leat__wire_number(out, greatest_ms, 8);
    leat__wire_number(out, producer.id, 8);
    leat__wire_number(out, producer.epoch, 2);
    leat__wire_number(out, sequence, 4);
    leat__wire_number(out, (int64_t)taken, 4);
    if (out->failed) return 0;
    leat_bytes plain = leat_buf_bytes(&packer->plain);
    bool compressed = leat__wire_compress(&packer->codecs, packer->codec, plain, out);
    if (!compressed) leat_buf_append(out, plain);
    if (out->failed) return 0;

    char *batch = out->data + start;
    size_t size = out->size - start;
    leat__wire_store(batch + LENGTH_AT, (int64_t)(size - LENGTH_END), 4);
    leat__wire_store(batch + CHECKSUM_END,
                     LEAT__WIRE_TRANSACTIONAL | (compressed ? (int)packer->codec : 0), 2);
    leat__wire_store(batch + CHECKSUM_AT,
                     leat__crc32c(0, (leat_bytes){batch + CHECKSUM_END, size - CHECKSUM_END}), 4);
    return taken;
}

void leat__wire_packer_release(leat__wire_packer *packer)
{
    leat__wire_codecs_release(&packer->codecs);
    leat_buf_free(&packer->plain);
}
