/* The metadata of an offset of Kafka Streams is the base64 of this, with Java's numbers:
 *
 *     version: 1 | the partition's stream time: 8 | count: 4 | { size: 4 | name | time: 8 } ...
 *
 * The list came with version 2, and is left out if it is empty. */
#include "runtime/import_private.h"

#include "base/url.h"
#include "topology/times.h"

enum {
    LATEST_VERSION = 2,
    INT_BYTES = 4
};

static bool find_store(leat_bytes bytes, const char *store, int64_t *time_ms)
{
    const char *data = bytes.data;
    for (size_t at = 1 + LEAT__TIME_BYTES + INT_BYTES; at + INT_BYTES <= bytes.size;) {
        int32_t size = 0;
        leat_int32_decode((leat_bytes){data + at, INT_BYTES}, &size);
        at += INT_BYTES;
        if (size < 0 || (size_t)size + LEAT__TIME_BYTES > bytes.size - at) return false;
        leat_bytes name = {data + at, (size_t)size};
        at += name.size + LEAT__TIME_BYTES;
        if (!leat_bytes_equal(name, leat_text(store))) continue;
        *time_ms = leat__time_at(bytes, at - LEAT__TIME_BYTES);
        return true;
    }
    return false;
}

bool leat__streams_time(const char *metadata, const char *store, leat_arena *arena,
                        int64_t *time_ms)
{
    leat_bytes bytes = metadata ? leat__base64_decode(arena, leat_text(metadata)) : LEAT_NULL;
    if (!bytes.data || bytes.size < 1 + LEAT__TIME_BYTES) return false;
    uint8_t version = *(const uint8_t *)bytes.data;
    if (version < 1 || version > LATEST_VERSION) return false;
    if (store) return find_store(bytes, store, time_ms);
    *time_ms = leat__time_at(bytes, 1);
    return true;
}
