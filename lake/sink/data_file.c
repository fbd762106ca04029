/* A log is a run of Avro blocks, each framed by big-endian numbers:
 *
 *      magic  size-14:8  format:4  kind:4  header  content_size:8  content  footer:4  size-8:8
 *
 * where the content is its version, its count of records, and each record behind its size. */
#include "lake/sink/data_file.h"

#include "lake/hudi/log.h"
#include "lake/rows/row.h"
#include "lake/sink/encoding.h"
#include <endian.h>

/* A block stays in the CPU's cache, unless its header would then be a large part of it. */
#define BLOCK_BYTES ((size_t)224 << 10)
#define HEADERS_IN_BLOCK 64
#define NOT_NULL 2 /* The second branch of a union. */

static void put_meta(leat_buf *out, leat_bytes text)
{
    leat__buf_put(out, NOT_NULL);
    leat__put_sized(out, text);
}

static void put_word(leat_buf *out, uint64_t value, size_t size)
{
    value = htobe64(value);
    leat_buf_append(out, (leat_bytes){(const char *)&value + sizeof value - size, size});
}

static void put_header(leat_buf *out, uint32_t key, const char *text)
{
    put_word(out, key, 4);
    put_word(out, strlen(text), 4);
    leat_buf_append(out, leat_text(text));
}

static leat_error *write_block(leat__data_file *file)
{
    if (!file->block_rows) return NULL;
    size_t header_bytes = 4 + 8 + strlen(file->log_instant) + 8 + strlen(file->stored->text);
    size_t content_bytes = 8 + file->block.size;
    size_t whole = 6 + 8 + 4 + 4 + header_bytes + 8 + content_bytes + 4 + 8;
    leat_buf front = {0};
    leat_buf_append(&front, LEAT_LITERAL(LEAT__LOG_MAGIC));
    put_word(&front, whole - 14, 8);
    put_word(&front, LEAT__LOG_FORMAT, 4);
    put_word(&front, LEAT__BLOCK_AVRO, 4);
    put_word(&front, 2, 4);
    put_header(&front, LEAT__HEADER_INSTANT, file->log_instant);
    put_header(&front, LEAT__HEADER_SCHEMA, file->stored->text);
    put_word(&front, content_bytes, 8);
    put_word(&front, LEAT__LOG_CONTENT_VERSION, 4);
    put_word(&front, file->block_rows, 4);
    put_word(&file->block, 0, 4);
    put_word(&file->block, whole - 8, 8);

    leat__outlet outlet = file->outlet;
    leat_error *error = front.failed || file->block.failed ? leat_error_no_memory() : NULL;
    if (!error) error = outlet.write(leat_buf_bytes(&front), outlet.user);
    if (!error) error = outlet.write(leat_buf_bytes(&file->block), outlet.user);
    leat_buf_free(&front);
    leat_buf_clear(&file->block);
    file->block_rows = 0;
    return error;
}

static leat_error *begin(leat__data_file *file)
{
    put_meta(&file->place, leat_text(file->partition));
    put_meta(&file->place, leat_text(file->name));
    if (file->place.failed) return leat_error_no_memory();
    if (file->log_instant) {
        file->block_bytes = HEADERS_IN_BLOCK * strlen(file->stored->text);
        if (file->block_bytes < BLOCK_BYTES) file->block_bytes = BLOCK_BYTES;
        return NULL;
    }
    const leat__table_spec *spec = &file->lake->spec;
    leat__parquet_options options = {
        .schema = file->stored,
        .outlet = file->outlet,
        .compression = (leat_lake_compression)spec->options.compression,
        .row_group_bytes = spec->key_count ? 0 : leat__row_group_for(file->lake->file_bytes),
        .bloom_column = spec->key_count ? LEAT__KEY_COLUMN : NULL,
        .patchable_column = file->staging ? NULL : LEAT__FILE_NAME_COLUMN};
    return leat__parquet_writer_new(&options, &file->parquet);
}

static char *place_number(char *end, uint64_t number)
{
    do
        *--end = (char)('0' + number % 10);
    while (number /= 10);
    return end;
}

/* Its sequence number is INSTANT_WRITER_N, which is also the key of a row that has none. */
static void put_new_row(leat__data_file *file, leat_bytes key)
{
    leat__staging *staging = file->staging;
    size_t instant_bytes = strlen(staging->instant);
    char text[LEAT__INSTANT_BYTES + 2 * 21], *end = text + sizeof text;
    char *at = place_number(end, staging->rows++);
    *--at = '_';
    at = place_number(at, (uint64_t)staging->round->writer);
    *--at = '_';
    at = memcpy(at - instant_bytes, staging->instant, instant_bytes);
    leat_bytes number = {at, (size_t)(end - at)};
    put_meta(&file->head, (leat_bytes){at, instant_bytes});
    put_meta(&file->head, number);
    put_meta(&file->head, key.size ? key : number);
}

static leat_bytes blank_delete(leat__data_file *file)
{
    const leat__column *root = &file->stored->root;
    leat_buf_clear(&file->blank);
    for (size_t i = LEAT__META_COLUMNS; i < root->child_count; i++) {
        if (strcmp(root->children[i].name, LEAT__DELETED_COLUMN) == 0)
            leat_buf_append(&file->blank, (leat_bytes){(char[]){NOT_NULL, 1}, 2});
        else
            leat__cell_put_blank(&file->blank, &root->children[i]);
    }
    return leat_buf_bytes(&file->blank);
}

leat_error *leat__data_file_add(leat__data_file *file, const leat__outcome *outcome)
{
    leat_error *error = file->place.size ? NULL : begin(file);
    if (error) return error;
    leat_buf_clear(&file->head);
    if (outcome->origin.data && !file->redates) {
        leat_buf_append(&file->head, outcome->origin);
        put_meta(&file->head, outcome->key);
    } else {
        put_new_row(file, outcome->key);
    }
    leat_buf_append(&file->head, (leat_bytes){file->place.data, file->place.size});
    leat_bytes head = {file->head.data, file->head.size};
    leat_bytes row = outcome->row.data ? outcome->row : blank_delete(file);
    if (file->head.failed || !row.data) return leat_error_no_memory();
    file->rows++;
    file->deletes += outcome->deleted || !outcome->row.data;
    if (file->parquet) return leat__parquet_write(file->parquet, head, row);

    put_word(&file->block, head.size + row.size, 4);
    leat_buf_append(&file->block, head);
    leat_buf_append(&file->block, row);
    file->block_rows++;
    return file->block.size < file->block_bytes ? NULL : write_block(file);
}

leat_error *leat__data_file_end(leat__data_file *file)
{
    if (file->log_instant) return write_block(file);
    leat_error *error = file->parquet ? NULL : begin(file);
    return error ? error : leat__parquet_finish(file->parquet, &file->summary);
}

void leat__data_file_release(leat__data_file *file)
{
    leat__parquet_writer_free(file->parquet);
    leat_buf_free(&file->head);
    leat_buf_free(&file->place);
    leat_buf_free(&file->blank);
    leat_buf_free(&file->block);
}

leat_error *leat__write_slice(leat__merge *merge, leat__sieve *sieve, leat__data_file *base,
                              leat__data_file *tombstones, const atomic_bool *stop)
{
    leat_error *error = NULL;
    bool keeps_tombstones = leat__lake_keeps_tombstones(base->lake);
    for (leat__outcome outcome; !error && leat__merge_next(merge, &outcome, &error);) {
        if (stop && atomic_load_explicit(stop, memory_order_relaxed))
            error = leat_error_new(LEAT_ERR_UNAVAILABLE, "it was called off");
        else if (outcome.row.data && (keeps_tombstones || !outcome.deleted) &&
                 !(sieve && leat__sieve_catches(sieve, outcome.row, outcome.deleted)))
            error = leat__data_file_add(outcome.deleted ? tombstones : base, &outcome);
    }
    if (!error) error = leat__data_file_end(base);
    return error ? error : leat__data_file_end(tombstones);
}
