/* The body, in varints:
 *
 *     progress size, progress
 *     [0, echo size, echo]
 *     for each store: name size, name, number of changes
 *         for each change: flags, key size, key, [value size, value], [timestamp], [write time]
 *
 * A timestamp is a difference from the one before, and a write time from the time of sealing; the
 * flags leave out those that are zero. A reader refuses flags that it does not know, so a later
 * release can add kinds of change and still write records that this one reads. */
#include "state/changelog.h"

#include "base/arena.h"
#include "state/changelog.pb-c.h"
#include <endian.h>
#include <inttypes.h>
#include <xxhash.h>

enum {
    FORMAT_VERSION = 1,
    LARGEST_PART_BYTES = 1 << 30,
    KEPT_BYTES = 4096,

    CHANGE_DELETES = 1,
    CHANGE_HAS_TIMESTAMP = 2,
    CHANGE_HAS_WRITE_TIME = 4,
    MARKS_SHIFT = 3,
    SHIFTED_MARKS = 7,
    CHANGE_IS_UPKEEP = 64,
    CHANGE_HAS_VERSION = 128,
    KNOWN_CHANGE_FLAGS = 255
};

typedef Leat__State__ChangelogRecord record_message;

static uint64_t checksum_of(const record_message *message)
{
    const uint64_t fields[] = {
        htole64(message->version), htole64(message->sequence),
        htole64(message->grant),   htole64((uint64_t)message->sealed_ms),
        htole64(message->part),    htole64(message->part_count),
    };
    uint64_t seed = XXH3_64bits(fields, sizeof fields);
    return XXH3_64bits_withSeed(message->body.data, message->body.len, seed);
}

static size_t append_record(leat_buf *out, const leat__envelope *envelope)
{
    record_message message = LEAT__STATE__CHANGELOG_RECORD__INIT;
    message.version = FORMAT_VERSION;
    message.sequence = envelope->sequence;
    message.grant = envelope->grant;
    message.sealed_ms = envelope->sealed_ms;
    message.part = envelope->part;
    message.part_count = envelope->part_count;
    message.body = (ProtobufCBinaryData){envelope->body.size, (uint8_t *)envelope->body.data};
    message.checksum = checksum_of(&message);

    char *start = leat_buf_reserve(out, envelope->body.size + LEAT__ENVELOPE_BYTES);
    size_t size = start ? leat__state__changelog_record__pack(&message, (uint8_t *)start) : 0;
    out->size += size;
    return size;
}

void leat__changelog_begin(leat__changelog_writer *writer, int64_t sealed_ms, leat_bytes progress)
{
    leat_buf *body = &writer->body;
    writer->sealed_ms = writer->timestamp_ms = sealed_ms;
    leat_buf_clear(body);
    char *out = leat_buf_reserve(body, LEAT__VARINT_MAX_BYTES + progress.size);
    if (out) body->size = (size_t)(leat__varint_put_bytes(out, progress) - body->data);
}

void leat__changelog_echo(leat__changelog_writer *writer, leat_bytes echo)
{
    leat_buf *body = &writer->body;
    char *out = echo.size ? leat_buf_reserve(body, 1 + LEAT__VARINT_MAX_BYTES + echo.size) : NULL;
    if (!out) return;
    out = leat__varint_put_bytes(leat__varint_put(out, 0), echo);
    body->size = (size_t)(out - body->data);
}

void leat__changelog_store(leat__changelog_writer *writer, leat_bytes name, size_t change_count)
{
    leat_buf *body = &writer->body;
    char *out = leat_buf_reserve(body, 2 * LEAT__VARINT_MAX_BYTES + name.size);
    if (!out) return;
    out = leat__varint_put(leat__varint_put_bytes(out, name), change_count);
    body->size = (size_t)(out - body->data);
}

static char *put_small_bytes(char *out, leat_bytes bytes)
{
    out = leat__varint_put(out, bytes.size);
    leat__copy_small(out, bytes.data, bytes.size);
    return out + bytes.size;
}

void leat__changelog_change(leat__changelog_writer *writer, leat_bytes key,
                            const leat__value *value)
{
    leat_buf *body = &writer->body;
    size_t most = 5 * LEAT__VARINT_MAX_BYTES + key.size + value->bytes.size;
    if (body->capacity - body->size < most && !leat_buf_reserve(body, most)) return;

    unsigned marks = value->marks;
    unsigned flags = (marks & SHIFTED_MARKS) << MARKS_SHIFT;
    if (marks & LEAT__MARK_VERSION) flags |= CHANGE_HAS_VERSION;
    if (!value->bytes.data) flags = CHANGE_DELETES;
    if (value->author == LEAT__BY_UPKEEP) flags |= CHANGE_IS_UPKEEP;
    if (value->timestamp_ms != writer->timestamp_ms) flags |= CHANGE_HAS_TIMESTAMP;
    if (value->written_ms != writer->sealed_ms) flags |= CHANGE_HAS_WRITE_TIME;

    char *out = put_small_bytes(leat__varint_put(body->data + body->size, flags), key);
    if (value->bytes.data) out = put_small_bytes(out, value->bytes);
    if (flags & CHANGE_HAS_TIMESTAMP)
        out = leat__varint_put_delta(out, value->timestamp_ms, writer->timestamp_ms);
    if (flags & CHANGE_HAS_WRITE_TIME)
        out = leat__varint_put_delta(out, value->written_ms, writer->sealed_ms);
    writer->timestamp_ms = value->timestamp_ms;
    body->size = (size_t)(out - body->data);
}

leat_error *leat__changelog_finish(leat__changelog_writer *writer, uint64_t sequence,
                                   uint64_t grant, size_t part_bytes, leat__sealed *sealed)
{
    if (writer->body.failed) return leat_error_no_memory();
    if (part_bytes <= LEAT__ENVELOPE_BYTES)
        return leat_error_new(LEAT_ERR_ARGUMENT,
                              "a changelog record needs more than %d bytes, and may have %zu",
                              LEAT__ENVELOPE_BYTES, part_bytes);
    if (part_bytes > LARGEST_PART_BYTES) part_bytes = LARGEST_PART_BYTES;
    size_t slice = part_bytes - LEAT__ENVELOPE_BYTES;
    size_t size = writer->body.size;
    size_t count = (size + slice - 1) / slice;
    if (count > UINT32_MAX)
        return leat_error_new(LEAT_ERR_TOO_LARGE, "an epoch of %zu bytes has too many parts", size);

    /* Reserved at once, so that the records do not move under the parts that point at them. */
    leat_buf_clear(&writer->records);
    leat_buf_clear(&writer->parts);
    leat_bytes *parts = (void *)leat_buf_reserve(&writer->parts, count * sizeof *parts);
    char *records = leat_buf_reserve(&writer->records, size + count * LEAT__ENVELOPE_BYTES);
    if (!parts || !records) return leat_error_no_memory();

    leat__envelope envelope = {.sequence = sequence,
                               .grant = grant,
                               .sealed_ms = writer->sealed_ms,
                               .part_count = (uint32_t)count};
    for (size_t start = 0; start < size; start += slice, envelope.part++) {
        envelope.body.data = writer->body.data + start;
        envelope.body.size = size - start < slice ? size - start : slice;
        parts[envelope.part].data = records + writer->records.size;
        parts[envelope.part].size = append_record(&writer->records, &envelope);
    }
    if (writer->body.capacity > KEPT_BYTES) leat_buf_free(&writer->body);
    *sealed = (leat__sealed){.sequence = sequence, .parts = parts, .part_count = count};
    return NULL;
}

void leat__changelog_committed(leat__changelog_writer *writer)
{
    if (writer->records.capacity > KEPT_BYTES) leat_buf_free(&writer->records);
}

size_t leat__changelog_writer_bytes(const leat__changelog_writer *writer)
{
    return writer->body.capacity + writer->records.capacity + writer->parts.capacity;
}

void leat__changelog_writer_free(leat__changelog_writer *writer)
{
    leat_buf_free(&writer->body);
    leat_buf_free(&writer->records);
    leat_buf_free(&writer->parts);
    *writer = (leat__changelog_writer){0};
}

static leat_error *damaged(const char *how)
{
    return leat_error_fix(leat_error_new(LEAT_ERR_CORRUPT, "the changelog record %s", how),
                          "make sure that nothing but this application writes to the topic");
}

static leat_error *from_later_release(leat_error *error)
{
    return leat_error_fix(error, "run the release of leat that wrote it, or a later one");
}

leat_error *leat__changelog_open(leat_bytes record, leat_arena *arena, leat__envelope *envelope)
{
    if (!record.data || !record.size) return damaged("is empty");
    ProtobufCAllocator allocator = leat__arena_allocator(arena);
    const record_message *message =
        leat__state__changelog_record__unpack(&allocator, record.size, record.data);
    if (!message && arena->failed) return leat_error_no_memory();
    if (!message || !message->version) return damaged("is not one of leat's");
    if (message->version > FORMAT_VERSION)
        return from_later_release(leat_error_new(LEAT_ERR_VERSION,
                                                 "the changelog record has format %" PRIu32
                                                 ", and the latest known is %d",
                                                 message->version, FORMAT_VERSION));
    if (message->checksum != checksum_of(message)) return damaged("does not match its checksum");
    if (!message->sequence) return damaged("names no epoch");
    if (message->part >= message->part_count)
        return damaged("has a part number beyond its last part");

    *envelope = (leat__envelope){
        .sequence = message->sequence,
        .grant = message->grant,
        .sealed_ms = message->sealed_ms,
        .part = message->part,
        .part_count = message->part_count,
        .body = {message->body.data, message->body.len},
    };
    return NULL;
}

leat_error *leat__changelog_assemble(leat__changelog_assembly *assembly,
                                     const leat__envelope *envelope, leat_bytes *body)
{
    *body = LEAT_NULL;
    if (!envelope->part) {
        leat_buf_clear(&assembly->body);
        assembly->first = *envelope;
        assembly->first.body = LEAT_NULL;
        assembly->next_part = 0;
    }
    const leat__envelope *first = &assembly->first;
    bool continues = envelope->sequence == first->sequence && envelope->grant == first->grant &&
                     envelope->sealed_ms == first->sealed_ms &&
                     envelope->part_count == first->part_count;
    uint32_t expected = continues ? assembly->next_part : 0;
    if (envelope->part < expected) return NULL;
    if (envelope->part > expected)
        return leat_error_new(LEAT_ERR_DATA_LOSS,
                              "parts %" PRIu32 " to %" PRIu32 " of epoch %" PRIu64
                              " are missing from the changelog",
                              expected, envelope->part - 1, envelope->sequence);

    if (envelope->part_count > 1) leat_buf_append(&assembly->body, envelope->body);
    if (assembly->body.failed) return leat_error_no_memory();
    if (++assembly->next_part < envelope->part_count) return NULL;
    *body =
        envelope->part || !envelope->body.size ? leat_buf_bytes(&assembly->body) : envelope->body;
    return NULL;
}

leat__changelog_reader leat__changelog_read(leat_bytes body, int64_t sealed_ms)
{
    leat__changelog_reader reader = {
        .in = {.next = body.data, .left = body.size},
        .sealed_ms = sealed_ms,
        .timestamp_ms = sealed_ms,
    };
    reader.progress = leat__varint_get_bytes(&reader.in);
    if (reader.in.left && !*reader.in.next) { /* No store has an empty name. */
        (void)leat__varint_get(&reader.in);
        reader.echo = leat__varint_get_bytes(&reader.in);
    }
    return reader;
}

bool leat__changelog_next_store(leat__changelog_reader *reader, leat_bytes *name)
{
    if (reader->in.failed || !reader->in.left) return false;
    *name = leat__varint_get_bytes(&reader->in);
    reader->changes_left = leat__varint_get(&reader->in);
    if (!name->size || memchr(name->data, 0, name->size)) reader->in.failed = true;
    return !reader->in.failed;
}

bool leat__changelog_next_change(leat__changelog_reader *reader, leat_bytes *key,
                                 leat__value *value)
{
    leat__unpacker *in = &reader->in;
    if (in->failed || !reader->changes_left) return false;
    reader->changes_left--;

    uint64_t flags = leat__varint_get(in);
    if (flags > KNOWN_CHANGE_FLAGS) {
        reader->unknown_flags = in->failed = true;
        return false;
    }
    *key = leat__varint_get_bytes(in);
    value->bytes = flags & CHANGE_DELETES ? LEAT_NULL : leat__varint_get_bytes(in);
    if (flags & CHANGE_HAS_TIMESTAMP)
        reader->timestamp_ms = leat__varint_get_delta(in, reader->timestamp_ms);
    value->timestamp_ms = reader->timestamp_ms;
    value->written_ms = reader->sealed_ms;
    if (flags & CHANGE_HAS_WRITE_TIME)
        value->written_ms = leat__varint_get_delta(in, reader->sealed_ms);
    value->marks = flags >> MARKS_SHIFT & SHIFTED_MARKS;
    if (flags & CHANGE_HAS_VERSION) value->marks |= LEAT__MARK_VERSION;
    value->author = flags & CHANGE_IS_UPKEEP ? LEAT__BY_UPKEEP : LEAT__BY_USER;
    if (key->size > LEAT_MAX_KEY_BYTES || !leat__marks_fit(value->marks, value->bytes.size) ||
        (value->marks && !value->bytes.data))
        in->failed = true;
    return !in->failed;
}

leat_error *leat__changelog_read_error(const leat__changelog_reader *reader)
{
    if (reader->unknown_flags)
        return from_later_release(
            leat_error_new(LEAT_ERR_VERSION, "the changelog record has an unknown kind of change"));
    return reader->in.failed ? damaged("has changes that cannot be read") : NULL;
}
