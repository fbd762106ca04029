#include "lake/sink/envelope.h"

#include "lake/sink/encoding.h"
#include <endian.h>

#define FIXED_BYTES (2 + 8 + 8 * LEAT__BINARY_VARINT_BYTES)

static int32_t writer_of(leat_bytes key, int32_t partitions, void *user)
{
    (void)user;
    uint32_t writer = 0;
    if (key.size == sizeof writer) memcpy(&writer, key.data, sizeof writer);
    return (int32_t)(le32toh(writer) % (uint32_t)partitions);
}

const leat_partitioner *leat__envelope_partitioner(void)
{
    static const leat_partitioner partitioner = {sizeof partitioner, "lake-writer", writer_of,
                                                 NULL};
    return &partitioner;
}

void leat__envelope_forward(leat_context *context, const leat__envelope *envelope, uint32_t writer,
                            int64_t timestamp_ms)
{
    size_t most = FIXED_BYTES + envelope->key.size + envelope->partition.size +
                  envelope->former_partition.size + envelope->topic.size + envelope->row.size;
    char *start = leat__arena_bytes(leat_scratch(context), most), *at = start;
    if (!start) return;
    *at++ = LEAT__LAKE_FORMAT;
    *at++ = (char)envelope->kind;
    uint64_t fingerprint = htole64(envelope->fingerprint);
    at = mempcpy(at, &fingerprint, sizeof fingerprint);
    at = leat__place_long(at, envelope->bucket);
    at = leat__place_long(at, envelope->order);
    at = leat__place_text(at, envelope->key);
    at = leat__place_text(at, envelope->partition);
    at = leat__place_text(at, envelope->former_partition);
    at = leat__place_text(at, envelope->topic);
    at = leat__place_long(at, envelope->topic_partition);
    at = leat__place_long(at, envelope->offset);
    if (envelope->row.size) at = mempcpy(at, envelope->row.data, envelope->row.size);

    writer = htole32(writer);
    leat_forward(context, &(leat_record){.key = {&writer, sizeof writer},
                                         .value = {start, (size_t)(at - start)},
                                         .timestamp_ms = timestamp_ms});
}

leat_error *leat__envelope_read(leat_bytes value, leat__envelope *out)
{
    leat__binary wire = leat__binary_of(value);
    uint8_t format = value.size > 1 ? *wire.at++ : 0;
    if (format == LEAT__LAKE_FORMAT) {
        out->kind = *wire.at++;
        if ((out->kind < LEAT__EDIT_NONE || out->kind == LEAT__ANNOUNCEMENT ||
             out->kind == LEAT__ERASURE) &&
            leat__binary_word(&wire, 8, &out->fingerprint) &&
            leat__take_long(&wire, &out->bucket) && leat__take_long(&wire, &out->order) &&
            leat__take_text(&wire, &out->key) && leat__take_text(&wire, &out->partition) &&
            leat__take_text(&wire, &out->former_partition) && leat__take_text(&wire, &out->topic) &&
            leat__take_long(&wire, &out->topic_partition) && leat__take_long(&wire, &out->offset)) {
            out->row = leat__binary_rest(&wire);
            return NULL;
        }
    }
    return leat__lake_format_error("a row on its way to the lake", format);
}
