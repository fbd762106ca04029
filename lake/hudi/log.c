/* A block, with big-endian numbers:
 *
 *     #HUDI#  size:8  format:4  type:4  header  content size:8  content  footer  size + 6:8
 *
 * Both ends are checked before a block is handed out. Everything is read through one window, so a
 * log that fits in it costs one request. */
#include "lake/hudi/log.h"

#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    MAGIC_BYTES = sizeof LEAT__LOG_MAGIC - 1,
    LEAST_WINDOW_BYTES = 64,
    KEPT_HEADERS = LEAT__HEADER_SCHEMA + 1,
    HEADER_COMPACTED_TIMES = 4,
    HEADER_PARTIAL = 7,
    LAST_HEADER = 8
};

/* What is left to read of a part of the log. Once it runs short, it gives zeros and nulls. */
typedef struct span {
    uint64_t at, end;
    bool short_of_bytes;
} span;

struct leat__log_reader {
    leat__blob blob;
    size_t window_bytes;
    leat_buf window;
    uint64_t window_start;
    leat_error *failure; /* Of the storage, until the running call returns it. */
    uint64_t block_start, next_block;
    leat_buf headers[KEPT_HEADERS], tail;
    span records;
    uint64_t records_left;
};

static bool in_window(const leat__log_reader *reader, uint64_t offset, uint64_t size)
{
    return offset >= reader->window_start &&
           offset + size <= reader->window_start + reader->window.size;
}

/* Appends bytes without moving the window. */
static leat_error *read_aside(const leat__log_reader *reader, uint64_t offset, size_t size,
                              leat_buf *out)
{
    if (!in_window(reader, offset, size)) return leat__blob_read(&reader->blob, offset, size, out);
    leat_buf_append(out, (leat_bytes){reader->window.data + (offset - reader->window_start), size});
    return out->failed ? leat_error_no_memory() : NULL;
}

static leat_error *read_content(const leat__blob *blob, uint64_t offset, size_t size, leat_buf *out)
{
    return read_aside(blob->source, offset, size, out);
}

/* The bytes last until the next call. */
static leat_bytes take(leat__log_reader *reader, span *from, uint64_t size)
{
    from->short_of_bytes |= reader->failure || size > from->end - from->at;
    if (from->short_of_bytes) return LEAT_NULL;
    if (!size) return LEAT_LITERAL("");
    if (!in_window(reader, from->at, size)) {
        uint64_t left = reader->blob.size - from->at;
        uint64_t wanted = size > reader->window_bytes ? size : reader->window_bytes;
        leat_buf_clear(&reader->window);
        reader->window_start = from->at;
        reader->failure = leat__blob_read(&reader->blob, from->at, wanted < left ? wanted : left,
                                          &reader->window);
        if (reader->failure) {
            leat_buf_clear(&reader->window);
            from->short_of_bytes = true;
            return LEAT_NULL;
        }
    }
    leat_bytes bytes = {reader->window.data + (from->at - reader->window_start), (size_t)size};
    from->at += size;
    return bytes;
}

static uint64_t number_of(leat_bytes bytes)
{
    uint64_t number = 0;
    for (size_t i = 0; i < bytes.size; i++)
        number = number << 8 | ((const uint8_t *)bytes.data)[i];
    return number;
}

static uint64_t take_number(leat__log_reader *reader, span *from, size_t size)
{
    return number_of(take(reader, from, size));
}

/* Whether the block that ends at `end` repeats its size there, before another block or nothing. */
static bool ends_well(leat__log_reader *reader, uint64_t end)
{
    uint64_t left = reader->blob.size - end;
    size_t following = left < MAGIC_BYTES ? (size_t)left : MAGIC_BYTES;
    leat_buf_clear(&reader->tail);
    reader->failure = read_aside(reader, end - 8, 8 + following, &reader->tail);
    return !reader->failure &&
           number_of((leat_bytes){reader->tail.data, 8}) == end - 8 - reader->block_start &&
           memcmp(reader->tail.data + 8, LEAT__LOG_MAGIC, following) == 0;
}

/* Returns a key that changes the meaning of the block in a way that we do not know, or 0. */
static uint64_t read_header(leat__log_reader *reader, span *from, leat__log_block *block)
{
    leat_bytes *const kept[KEPT_HEADERS] = {&block->instant, &block->target_instant,
                                            &block->schema};
    uint64_t refused = 0;
    for (uint64_t left = take_number(reader, from, 4); left; left--) {
        uint64_t key = take_number(reader, from, 4);
        leat_bytes value = take(reader, from, take_number(reader, from, 4));
        if (from->short_of_bytes) break;
        if (key == HEADER_COMPACTED_TIMES || key > LAST_HEADER ||
            (key == HEADER_PARTIAL && !leat_bytes_equal(value, LEAT_LITERAL("false"))))
            refused = key;
        if (key >= KEPT_HEADERS) continue;
        leat_buf_clear(&reader->headers[key]);
        leat_buf_append(&reader->headers[key], value);
        *kept[key] = leat_buf_bytes(&reader->headers[key]);
        if (kept[key]->data) continue;
        reader->failure = leat_error_no_memory();
        break;
    }
    return refused;
}

static uint64_t find_magic(leat__log_reader *reader, uint64_t offset)
{
    for (;; offset++) {
        span rest = {offset, reader->blob.size, false};
        leat_bytes bytes = take(reader, &rest, MAGIC_BYTES);
        if (!bytes.data) return reader->blob.size;
        if (memcmp(bytes.data, LEAT__LOG_MAGIC, MAGIC_BYTES) == 0) return offset;
    }
}

static leat__blob part_of(const leat__log_reader *reader, uint64_t start, uint64_t size)
{
    return (leat__blob){read_content, reader, reader->blob.name, start, size};
}

static leat_error *unknown(const char *what, uint64_t number)
{
    return leat_error_fix(
        leat_error_new(LEAT_ERR_VERSION, "leat does not read blocks with %s %" PRIu64, what,
                       number),
        "compact the table with the program that wrote it, or read it read-optimized");
}

static leat_error *damaged(void)
{
    return leat_error_new(LEAT_ERR_CORRUPT, "its records do not add up to its size");
}

static leat_error *begin_records(leat__log_reader *reader, leat__blob content)
{
    span *records = &reader->records;
    *records = (span){content.start, content.start + content.size, false};
    uint64_t version = take_number(reader, records, 4), count = take_number(reader, records, 4);
    if (records->short_of_bytes) return damaged();
    if (version != LEAT__LOG_CONTENT_VERSION) return unknown("content version", version);
    reader->records_left = count;
    return NULL;
}

static leat_error *read_block(leat__log_reader *reader, leat__log_block *block)
{
    span rest = {reader->block_start, reader->blob.size, false};
    rest.short_of_bytes =
        !leat_bytes_equal(take(reader, &rest, MAGIC_BYTES), LEAT_LITERAL(LEAT__LOG_MAGIC));
    uint64_t size = take_number(reader, &rest, 8);
    bool whole = !rest.short_of_bytes && size >= 8 && size <= rest.end - rest.at &&
                 ends_well(reader, rest.at + size);
    if (whole) rest.end = rest.at + size - 8;
    uint64_t format = take_number(reader, &rest, 4), type = take_number(reader, &rest, 4);
    uint64_t refused = read_header(reader, &rest, block);
    uint64_t content_size = take_number(reader, &rest, 8);

    if (!whole || rest.short_of_bytes || content_size > rest.end - rest.at) {
        reader->next_block = whole ? rest.end + 8 : find_magic(reader, reader->block_start + 1);
        block->kind = LEAT__BLOCK_CORRUPT;
        block->content =
            part_of(reader, reader->block_start, reader->next_block - reader->block_start);
        return NULL;
    }
    reader->next_block = rest.end + 8;
    if (format != LEAT__LOG_FORMAT) return unknown("format", format);
    if (type > LEAT__BLOCK_AVRO && type != LEAT__BLOCK_PARQUET) return unknown("type", type);
    if (refused) return unknown("header key", refused);
    block->kind = (leat__block_kind)type;
    block->content = part_of(reader, rest.at, content_size);
    return type == LEAT__BLOCK_AVRO ? begin_records(reader, block->content) : NULL;
}

/* A failure of the storage explains whatever else went wrong. */
static leat_error *conclude(leat__log_reader *reader, leat_error *error)
{
    if (reader->failure) {
        leat_error_free(error);
        error = reader->failure;
        reader->failure = NULL;
    }
    if (!error) return NULL;
    return leat_error_wrap(error, "%s, the block at byte %" PRIu64, reader->blob.name,
                           reader->block_start);
}

leat_error *leat__log_next_block(leat__log_reader *reader, leat__log_block *block)
{
    leat__log_block found = {.kind = LEAT__BLOCK_END};
    reader->block_start = reader->next_block;
    reader->records = (span){0};
    reader->records_left = 0;
    leat_error *error = NULL;
    if (reader->block_start < reader->blob.size)
        error = conclude(reader, read_block(reader, &found));
    if (!error) *block = found;
    return error;
}

/* The usual case: it lies whole in the window. */
static bool take_record_at_hand(leat__log_reader *reader, leat_bytes *record)
{
    span *records = &reader->records;
    uint32_t size;
    if (records->short_of_bytes || !in_window(reader, records->at, sizeof size)) return false;
    const char *at = reader->window.data + (records->at - reader->window_start);
    memcpy(&size, at, sizeof size);
    uint64_t whole = sizeof size + (uint64_t)be32toh(size);
    if (whole > records->end - records->at || !in_window(reader, records->at, whole)) return false;
    *record = (leat_bytes){at + sizeof size, be32toh(size)};
    records->at += whole;
    return true;
}

leat_error *leat__log_next_record(leat__log_reader *reader, leat_bytes *record)
{
    span *records = &reader->records;
    leat_bytes found = LEAT_NULL;
    if (reader->records_left) {
        reader->records_left--;
        if (take_record_at_hand(reader, record)) return NULL;
        found = take(reader, records, take_number(reader, records, 4));
    }
    if (!found.data && (records->short_of_bytes || records->at != records->end))
        return conclude(reader, damaged());
    *record = found;
    return NULL;
}

leat_error *leat__log_reader_new(const leat__blob *blob, size_t window_bytes,
                                 leat__log_reader **out)
{
    leat__log_reader *reader = calloc(1, sizeof *reader);
    if (!reader) return leat_error_no_memory();
    reader->blob = *blob;
    reader->window_bytes = window_bytes > LEAST_WINDOW_BYTES ? window_bytes : LEAST_WINDOW_BYTES;
    *out = reader;
    return NULL;
}

void leat__log_reader_free(leat__log_reader *reader)
{
    if (!reader) return;
    for (size_t i = 0; i < KEPT_HEADERS; i++)
        leat_buf_free(&reader->headers[i]);
    leat_buf_free(&reader->window);
    leat_buf_free(&reader->tail);
    free(reader);
}
