/* Reads a file by row groups. One read takes the end of the file, which mostly has all the footer,
 * and a small file is served from that alone. For each row group the chunks that the schema needs
 * are then fetched, neighbours in one read, since on S3 every read is a request. */
#include "lake/parquet/parquet.h"

#include <stdlib.h>

#include "base/error.h"
#include "lake/parquet/assemble.h"

enum {
    TAIL_BYTES = 32 << 10,
    MAGIC_BYTES = 4,
    TRAILER_BYTES = 4 + MAGIC_BYTES
};

struct leat__parquet_reader {
    leat__blob blob;
    const leat__schema *schema;
    leat__schema *own_schema;
    leat__pq_footer footer;
    leat__pq_assembler assembler;
    size_t next_group;
    uint64_t group_left; /**< Rows. */
    leat_buf tail, chunks, row;
    leat_error *error; /**< The first, which every later call repeats. */
    leat_arena arena;
};

static leat_error *damaged(const char *what)
{
    return leat_error_new(LEAT_ERR_CORRUPT, "%s", what);
}

static leat_error *read_tail(const leat__blob *blob, uint64_t size, leat_buf *tail)
{
    leat_buf_clear(tail);
    return leat__blob_read(blob, blob->size - size, size, tail);
}

static leat_error *read_footer(const leat__blob *blob, leat_buf *tail, leat_arena *arena,
                               leat__pq_footer *footer)
{
    uint64_t size = blob->size;
    if (size < MAGIC_BYTES + TRAILER_BYTES) return damaged("it is too short to be Parquet");
    leat_error *error = read_tail(blob, size < TAIL_BYTES ? size : TAIL_BYTES, tail);
    if (error) return error;

    const char *trailer = tail->data + tail->size - TRAILER_BYTES;
    if (memcmp(trailer + 4, "PARE", MAGIC_BYTES) == 0)
        return leat_error_fix(leat_error_new(LEAT_ERR_VERSION, "it is encrypted"),
                              "write it without Parquet's encryption");
    if (memcmp(trailer + 4, PQ_MAGIC, MAGIC_BYTES) != 0)
        return damaged("it is cut short, or is not Parquet");
    size_t footer_size = leat__pq_load32(trailer);
    if (footer_size > size - MAGIC_BYTES - TRAILER_BYTES)
        return damaged("its footer is said to be larger than the file");
    if (footer_size + TRAILER_BYTES > tail->size &&
        (error = read_tail(blob, footer_size + TRAILER_BYTES, tail)))
        return error;

    leat_bytes bytes = {tail->data + tail->size - TRAILER_BYTES - footer_size, footer_size};
    if (leat__pq_footer_parse(bytes, arena, footer)) return NULL;
    return arena->failed ? leat_error_no_memory() : damaged("its footer is damaged");
}

leat_error *leat__pq_open(const leat__blob *blob, leat_buf *tail, leat_arena *arena,
                          leat__pq_footer *footer, const leat__pq_field **root, size_t *leaf_count)
{
    leat_error *error;
    if ((error = read_footer(blob, tail, arena, footer)) ||
        (error = leat__pq_fields(footer, arena, root, leaf_count)))
        return error;
    for (size_t i = 0; i < footer->group_count; i++)
        if (footer->groups[i].chunk_count != *leaf_count)
            return damaged("a row group has other columns than the schema");
    return NULL;
}

static leat_error *open_file(leat__parquet_reader *reader)
{
    const leat__pq_field *root;
    size_t leaf_count;
    leat_error *error = leat__pq_open(&reader->blob, &reader->tail, &reader->arena, &reader->footer,
                                      &root, &leaf_count);
    if (error) return error;
    if (reader->tail.size == reader->blob.size)
        reader->blob = leat__blob_of_bytes(leat_buf_bytes(&reader->tail), reader->blob.name);
    if (!reader->schema) {
        if ((error = leat__pq_fields_schema(root, &reader->arena, &reader->own_schema)))
            return error;
        reader->schema = reader->own_schema;
    }
    return leat__pq_assembler_init(&reader->assembler, root, leaf_count, reader->schema,
                                   &reader->arena);
}

leat_error *leat__parquet_reader_new(const leat__blob *blob, const leat__schema *schema,
                                     leat__parquet_reader **out)
{
    leat__parquet_reader *reader = calloc(1, sizeof *reader);
    if (!reader) return leat_error_no_memory();
    reader->blob = *blob;
    reader->blob.name = leat__arena_string(&reader->arena, blob->name);
    reader->schema = schema;
    leat_error *error = reader->arena.failed ? leat_error_no_memory() : open_file(reader);
    if (error)
        leat__parquet_reader_free(reader);
    else
        *out = reader;
    return leat_error_wrap(error, "reading %s", blob->name);
}

const leat__schema *leat__parquet_schema(const leat__parquet_reader *reader)
{
    return reader->schema;
}

uint64_t leat__parquet_rows(const leat__parquet_reader *reader)
{
    return reader->footer.rows;
}

/** Takes the error of the cursor that has one. */
static leat_error *cursor_error(const leat__parquet_reader *reader)
{
    leat__pq_cursor *const *cursors = reader->assembler.cursors;
    while (!*cursors || !(*cursors)->error)
        cursors++;
    return leat__pq_field_wrap((*cursors)->error, (*cursors)->field);
}

static leat_error *fetch_chunks(leat__parquet_reader *reader, const leat__pq_chunk *chunks)
{
    leat__pq_cursor *const *cursors = reader->assembler.cursors;
    size_t count = reader->assembler.leaf_count;
    uint64_t total = 0, size = reader->blob.size;
    for (size_t i = 0; i < count; i++) {
        if (!cursors[i]) continue;
        if (chunks[i].size > size - total || chunks[i].offset > size - chunks[i].size)
            return leat__pq_field_wrap(damaged("it lies outside the file"), cursors[i]->field);
        total += chunks[i].size;
    }
    leat_buf_free(&reader->chunks);
    if (!leat__buf_reserve(&reader->chunks, (size_t)total + PQ_SLACK_BYTES))
        return leat_error_no_memory();

    for (size_t i = 0; i < count;) {
        uint64_t start = chunks[i].offset, end = start;
        for (; i < count && cursors[i] && chunks[i].offset == end; i++)
            end += chunks[i].size;
        leat_error *error = leat__blob_read(&reader->blob, start, end - start, &reader->chunks);
        if (error) return error;
        while (i < count && !cursors[i])
            i++;
    }
    return leat__pq_pad(&reader->chunks) ? NULL : leat_error_no_memory();
}

static leat_error *start_group(leat__parquet_reader *reader, const leat__pq_group *group)
{
    if (!group->rows) return NULL;
    leat_error *error = fetch_chunks(reader, group->chunks);
    if (error) return error;
    const char *at = reader->chunks.data;
    for (size_t i = 0; i < group->chunk_count; i++) {
        leat__pq_cursor *cursor = reader->assembler.cursors[i];
        if (!cursor) continue;
        leat_bytes bytes = {at, (size_t)group->chunks[i].size};
        if (!leat__pq_cursor_start(cursor, &group->chunks[i], bytes)) return cursor_error(reader);
        at += bytes.size;
    }
    reader->group_left = group->rows;
    return NULL;
}

static leat_error *check_group_end(const leat__parquet_reader *reader)
{
    for (size_t i = 0; i < reader->assembler.leaf_count; i++) {
        const leat__pq_cursor *cursor = reader->assembler.cursors[i];
        if (cursor && cursor->definition >= 0)
            return leat__pq_field_wrap(damaged("it has more values than there are rows"),
                                       cursor->field);
    }
    return NULL;
}

static leat_error *read_row(leat__parquet_reader *reader, leat_bytes *row)
{
    leat_error *error;
    while (!reader->group_left) {
        if (reader->next_group == reader->footer.group_count) {
            *row = LEAT_NULL;
            return NULL;
        }
        if ((error = start_group(reader, &reader->footer.groups[reader->next_group++])))
            return error;
    }
    reader->row.size = 0;
    error = leat__pq_assemble(&reader->assembler, &reader->row) ? NULL : cursor_error(reader);
    if (reader->row.failed) {
        leat_error_free(error);
        return leat_error_no_memory();
    }
    if (!error && !--reader->group_left) error = check_group_end(reader);
    if (!error) *row = (leat_bytes){reader->row.data, reader->row.size};
    return error;
}

leat_error *leat__parquet_read(leat__parquet_reader *reader, leat_bytes *row)
{
    if (!reader->error) {
        leat_error *error = read_row(reader, row);
        if (!error) return NULL;
        reader->error = leat_error_wrap(error, "reading %s", reader->blob.name);
    }
    return leat__error_copy(reader->error);
}

void leat__parquet_reader_free(leat__parquet_reader *reader)
{
    if (!reader) return;
    leat__pq_assembler_release(&reader->assembler);
    leat__schema_free(reader->own_schema);
    leat_buf_free(&reader->tail);
    leat_buf_free(&reader->chunks);
    leat_buf_free(&reader->row);
    leat_error_free(reader->error);
    leat__arena_release(&reader->arena);
    free(reader);
}
