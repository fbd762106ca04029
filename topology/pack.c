/* The format that pack.h draws. Every read is checked against the end of the pack. */
#include "topology/pack.h"

#include "base/arena.h"
#include "base/short.h"
#include <endian.h>

enum {
    PACK_VERSION = 1,
    TIMESTAMP_BYTES = 8,
    VARINT_BYTES = 5
};

static const unsigned char magic[3] = {0xF5, 'L', 'P'};

uint32_t leat__pack_sender(leat_bytes key)
{
    uint32_t little = UINT32_MAX;
    if (key.data && key.size == sizeof little) memcpy(&little, key.data, sizeof little);
    return le32toh(little);
}

void leat__pack_write_head(char *out, uint32_t count)
{
    uint32_t little = htole32(count);
    memcpy(out, magic, sizeof magic);
    out[sizeof magic] = PACK_VERSION;
    memcpy(out + sizeof magic + 1, &little, sizeof little);
}

static size_t field_bound(leat_bytes field)
{
    return VARINT_BYTES + (field.data ? field.size : 0);
}

size_t leat__pack_bound(const leat_record *record)
{
    size_t size =
        TIMESTAMP_BYTES + field_bound(record->key) + field_bound(record->value) + VARINT_BYTES;
    for (size_t i = 0; i < record->header_count; i++)
        size += field_bound(record->headers[i].name) + field_bound(record->headers[i].value);
    return size;
}

static inline char *write_varint(char *out, size_t number)
{
    for (; number >= 0x80; number >>= 7)
        *out++ = (char)(number | 0x80);
    *out++ = (char)number;
    return out;
}

static inline char *write_field(char *out, leat_bytes field)
{
    if (!field.data) return write_varint(out, 0);
    return leat__copy_short(write_varint(out, field.size + 1), field.data, field.size);
}

size_t leat__pack_write(char *out, const leat_record *record)
{
    uint64_t little = htole64((uint64_t)record->timestamp_ms);
    memcpy(out, &little, sizeof little);
    char *at = write_field(out + sizeof little, record->key);
    at = write_field(at, record->value);
    at = write_varint(at, record->header_count);
    for (size_t i = 0; i < record->header_count; i++) {
        at = write_field(at, record->headers[i].name);
        at = write_field(at, record->headers[i].value);
    }
    return (size_t)(at - out);
}

typedef struct cursor {
    const unsigned char *at;
    const unsigned char *end;
} cursor;

static inline bool read_varint(cursor *from, uint64_t *number)
{
    *number = 0;
    for (unsigned shift = 0; shift < 7 * VARINT_BYTES && from->at < from->end; shift += 7) {
        unsigned char byte = *from->at++;
        *number |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) return true;
    }
    return false;
}

static inline bool read_field(cursor *from, leat_bytes *field)
{
    uint64_t tag = 0;
    if (!read_varint(from, &tag) || tag > (uint64_t)(from->end - from->at) + 1) return false;
    *field = tag ? (leat_bytes){from->at, (size_t)tag - 1} : LEAT_NULL;
    from->at += field->size;
    return true;
}

static bool read_headers(cursor *from, uint64_t count, leat_arena *arena, leat_record *record)
{
    /* A header takes two bytes at least, so a damaged count cannot ask for much memory. */
    if (count > (uint64_t)(from->end - from->at) / 2) return false;
    leat_header *headers = arena ? leat_arena_alloc(arena, count * sizeof *headers) : NULL;
    if (arena && !headers) return false;
    for (size_t i = 0; i < count; i++) {
        leat_header header;
        if (!read_field(from, &header.name) || !read_field(from, &header.value)) return false;
        if (headers) headers[i] = header;
    }
    record->headers = headers;
    record->header_count = headers ? count : 0;
    return true;
}

static inline bool has_timestamp(leat_bytes pack, size_t position)
{
    return position <= pack.size && pack.size - position >= TIMESTAMP_BYTES;
}

int64_t leat__pack_timestamp(leat_bytes pack, size_t position)
{
    uint64_t little = 0;
    if (!has_timestamp(pack, position)) return -1;
    memcpy(&little, (const char *)pack.data + position, sizeof little);
    return (int64_t)le64toh(little);
}

size_t leat__pack_read(leat_bytes pack, size_t position, leat_arena *arena, leat_record *record)
{
    if (!has_timestamp(pack, position)) return 0;
    const unsigned char *start = pack.data;
    cursor from = {start + position + TIMESTAMP_BYTES, start + pack.size};
    uint64_t header_count = 0;
    record->timestamp_ms = leat__pack_timestamp(pack, position);
    record->headers = NULL;
    record->header_count = 0;
    if (!read_field(&from, &record->key) || !read_field(&from, &record->value) ||
        !read_varint(&from, &header_count))
        return 0;
    if (header_count && !read_headers(&from, header_count, arena, record)) return 0;
    return (size_t)(from.at - start);
}

static leat_error *undecodable(const char *why)
{
    return leat_error_new(LEAT_ERR_BAD_RECORD, "the record is no pack of repartitioned records: %s",
                          why);
}

leat_error *leat__pack_check(leat_bytes pack, int32_t *count)
{
    const unsigned char *bytes = pack.data;
    if (!bytes || pack.size <= sizeof magic || memcmp(bytes, magic, sizeof magic) != 0 ||
        bytes[sizeof magic] == 0)
        return undecodable("leat did not write it");
    if (bytes[sizeof magic] > PACK_VERSION)
        return leat_error_fix(
            leat_error_new(LEAT_ERR_VERSION,
                           "repartitioned records have format %d, and this release reads up to %d",
                           bytes[sizeof magic], PACK_VERSION),
            "run the release of leat that wrote them, or a later one");
    if (pack.size < LEAT__PACK_HEAD_BYTES) return undecodable("it is cut short");

    uint32_t claimed = 0;
    memcpy(&claimed, bytes + sizeof magic + 1, sizeof claimed);
    claimed = le32toh(claimed);
    if (claimed == 0 || claimed > INT32_MAX) return undecodable("its count is out of range");

    size_t position = LEAT__PACK_HEAD_BYTES;
    for (uint32_t i = 0; i < claimed; i++) {
        leat_record record;
        if (!(position = leat__pack_read(pack, position, NULL, &record)))
            return undecodable("it is cut short");
    }
    if (position != pack.size) return undecodable("bytes follow its last record");
    *count = (int32_t)claimed;
    return NULL;
}
