/* The two versions of a data page:
 *
 *     1  header  compressed( [size, repetitions]  [size, definitions]  values )
 *     2  header with both sizes  repetitions  definitions  perhaps compressed( values )
 *
 * A header's checksum covers what follows it, as it is stored. */
#include "lake/parquet/cursor.h"

#include <zlib.h>

#include "lake/parquet/thrift.h"

typedef struct page_header {
    int type;
    uint64_t size, stored_size, count;
    bool has_checksum, uncompressed;
    uint32_t checksum;
    int encoding, definition_encoding, repetition_encoding;
    uint64_t definition_size, repetition_size;
} page_header;

void leat__pq_cursor_init(leat__pq_cursor *cursor, const leat__pq_field *field,
                          leat__pq_codecs *codecs)
{
    static const size_t widths[] = {
        [PQ_BOOLEAN] = 1, [PQ_INT32] = 4,  [PQ_INT64] = 8,     [PQ_INT96] = 12,
        [PQ_FLOAT] = 4,   [PQ_DOUBLE] = 8, [PQ_BYTE_ARRAY] = 0};
    int type = field->element->type;
    size_t width = type == PQ_FIXED ? (size_t)field->element->length : widths[type];
    *cursor = (leat__pq_cursor){.definition = -1,
                                .max_definition = field->definition,
                                .max_repetition = field->repetition,
                                .values = {.type = type, .width = width},
                                .field = field,
                                .codecs = codecs};
}

static leat_error *damaged(const char *what)
{
    return leat_error_new(LEAT_ERR_CORRUPT, "%s", what);
}

bool leat__pq_cursor_fail(leat__pq_cursor *cursor, const char *what)
{
    cursor->error = damaged(what);
    return false;
}

bool leat__pq_cursor_start(leat__pq_cursor *cursor, const leat__pq_chunk *chunk, leat_bytes bytes)
{
    if (chunk->type != cursor->values.type)
        return leat__pq_cursor_fail(cursor, "a row group gives it another type than the schema");
    cursor->codec = chunk->codec;
    cursor->pages = leat__binary_of(bytes);
    cursor->chunk_left = chunk->entries;
    cursor->page_left = 0;
    cursor->values.entry_count = 0;
    return leat__pq_cursor_advance(cursor);
}

/** The header of a dictionary is the start of that of version 1. */
static void read_details(leat__thrift_field field, bool version_1, page_header *header)
{
    while (leat__thrift_next(&field)) {
        if (field.id == 1)
            header->count = leat__thrift_size(&field);
        else if (field.id == 2)
            header->encoding = leat__thrift_i32(&field);
        else if (field.id == 3 && version_1)
            header->definition_encoding = leat__thrift_i32(&field);
        else if (field.id == 4 && version_1)
            header->repetition_encoding = leat__thrift_i32(&field);
        else
            leat__thrift_skip(&field);
    }
}

static void read_details_v2(leat__thrift_field field, page_header *header)
{
    while (leat__thrift_next(&field)) {
        switch (field.id) {
        case 1: header->count = leat__thrift_size(&field); break;
        case 4: header->encoding = leat__thrift_i32(&field); break;
        case 5: header->definition_size = leat__thrift_size(&field); break;
        case 6: header->repetition_size = leat__thrift_size(&field); break;
        case 7: header->uncompressed = !leat__thrift_bool(&field); break;
        default: leat__thrift_skip(&field);
        }
    }
}

static bool read_header(leat__binary *wire, page_header *header)
{
    leat__thrift_in in = {.wire = *wire};
    *header = (page_header){.type = -1};
    for (leat__thrift_field field = {.in = &in}; leat__thrift_next(&field);) {
        switch (field.id) {
        case 1: header->type = leat__thrift_i32(&field); break;
        case 2: header->size = leat__thrift_size(&field); break;
        case 3: header->stored_size = leat__thrift_size(&field); break;
        case 4:
            header->checksum = (uint32_t)leat__thrift_i32(&field);
            header->has_checksum = true;
            break;
        case 5:
        case 7: read_details(leat__thrift_struct(&field), field.id == 5, header); break;
        case 8: read_details_v2(leat__thrift_struct(&field), header); break;
        default: leat__thrift_skip(&field);
        }
    }
    *wire = in.wire;
    return !in.failed && header->type >= 0 && header->size <= INT32_MAX &&
           header->stored_size <= INT32_MAX && header->count <= INT32_MAX;
}

/** Replaces `*bytes` with what they stand for. */
static leat_error *expand(leat__pq_cursor *cursor, uint64_t size, leat_bytes *bytes)
{
    if (cursor->codec == PQ_UNCOMPRESSED || !bytes->size) return NULL;
    leat_error *error =
        leat__pq_decompress(cursor->codecs, cursor->codec, *bytes, (size_t)size, &cursor->page);
    *bytes = leat_buf_bytes(&cursor->page);
    return error;
}

static bool take_levels(leat__binary *wire, uint64_t size, int max, leat__pq_runs *out)
{
    leat_bytes bytes;
    if (!leat__binary_take(wire, size, &bytes)) return false;
    *out = (leat__pq_runs){.wire = leat__binary_of(bytes), .width = leat__pq_bits((uint64_t)max)};
    return true;
}

static bool take_sized_levels(leat__binary *wire, int max, leat__pq_runs *out)
{
    uint64_t size;
    return !max || (leat__binary_word(wire, 4, &size) && take_levels(wire, size, max, out));
}

static leat_error *open_v1(leat__pq_cursor *cursor, const page_header *header, leat_bytes bytes)
{
    if ((cursor->max_definition && header->definition_encoding != PQ_RLE) ||
        (cursor->max_repetition && header->repetition_encoding != PQ_RLE))
        return leat_error_fix(leat_error_new(LEAT_ERR_VERSION, "a page's levels are not in RLE"),
                              "write the file again with a current writer");
    leat_error *error = expand(cursor, header->size, &bytes);
    if (error) return error;
    leat__binary wire = leat__binary_of(bytes);
    if (!take_sized_levels(&wire, cursor->max_repetition, &cursor->repetitions) ||
        !take_sized_levels(&wire, cursor->max_definition, &cursor->definitions))
        return damaged("a page's levels are cut short");
    return leat__pq_values_start(&cursor->values, header->encoding,
                                 (leat_bytes){wire.at, leat__binary_left(&wire)});
}

static leat_error *open_v2(leat__pq_cursor *cursor, const page_header *header, leat_bytes bytes)
{
    leat__binary wire = leat__binary_of(bytes);
    uint64_t levels = header->repetition_size + header->definition_size;
    if (levels > header->size ||
        !take_levels(&wire, header->repetition_size, cursor->max_repetition,
                     &cursor->repetitions) ||
        !take_levels(&wire, header->definition_size, cursor->max_definition, &cursor->definitions))
        return damaged("a page's levels are cut short");
    bytes = (leat_bytes){wire.at, leat__binary_left(&wire)};
    leat_error *error = header->uncompressed ? NULL : expand(cursor, header->size - levels, &bytes);
    return error ? error : leat__pq_values_start(&cursor->values, header->encoding, bytes);
}

static leat_error *open_dictionary(leat__pq_cursor *cursor, const page_header *header,
                                   leat_bytes bytes)
{
    if (header->encoding != PQ_PLAIN && header->encoding != PQ_PLAIN_DICTIONARY)
        return leat_error_new(LEAT_ERR_VERSION, "its dictionary has the unknown encoding %d",
                              header->encoding);
    leat_error *error = expand(cursor, header->size, &bytes);
    if (!error) error = leat__pq_values_dictionary(&cursor->values, bytes, (size_t)header->count);
    leat_buf_free(&cursor->page);
    return error;
}

static leat_error *open_page(leat__pq_cursor *cursor)
{
    page_header header;
    leat_bytes bytes;
    if (!read_header(&cursor->pages, &header) ||
        !leat__binary_take(&cursor->pages, header.stored_size, &bytes))
        return damaged("a page is missing, or its header is damaged");
    if (header.has_checksum && crc32(0, bytes.data, (uInt)bytes.size) != header.checksum)
        return damaged("a page does not match its checksum");
    if (header.type == PQ_DICTIONARY_PAGE) return open_dictionary(cursor, &header, bytes);
    if (header.type != PQ_DATA_PAGE && header.type != PQ_DATA_PAGE_V2) return NULL;
    if (header.count > cursor->chunk_left)
        return damaged("its pages have more values than the footer says");
    cursor->chunk_left -= cursor->page_left = header.count;
    return header.type == PQ_DATA_PAGE ? open_v1(cursor, &header, bytes)
                                       : open_v2(cursor, &header, bytes);
}

bool leat__pq_cursor_turn(leat__pq_cursor *cursor)
{
    while (!cursor->page_left)
        if ((cursor->error = open_page(cursor))) return false;
    return true;
}

void leat__pq_cursor_release(leat__pq_cursor *cursor)
{
    leat__pq_values_release(&cursor->values);
    leat_buf_free(&cursor->page);
}
