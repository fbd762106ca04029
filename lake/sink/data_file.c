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

enum {
    TIME_COLUMN = 0,
    PARTITION_COLUMN = 3,
    NAME_COLUMN = 4
};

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

/* Each row's key is its sequence number. */
static bool is_keyed_by_number(const leat__data_file *file)
{
    return file->redates && !file->lake->spec.key_count;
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
    const leat__column *meta = file->stored->root.children;
    leat__parquet_implied implied[4] = {{meta[PARTITION_COLUMN].name, file->partition},
                                        {meta[NAME_COLUMN].name, file->name}};
    size_t count = 2;
    if (file->redates)
        implied[count++] = (leat__parquet_implied){meta[TIME_COLUMN].name, file->staging->instant};
    if (is_keyed_by_number(file))
        implied[count++] = (leat__parquet_implied){LEAT__KEY_COLUMN, NULL};
    leat__parquet_options options = {
        .schema = file->stored,
        .outlet = file->outlet,
        .compression = (leat_lake_compression)spec->options.compression,
        .row_group_bytes = spec->key_count ? 0 : leat__row_group_for(file->lake->file_bytes),
        .bloom_column = spec->key_count ? LEAT__KEY_COLUMN : NULL,
        .patchable_column = file->staging ? NULL : LEAT__FILE_NAME_COLUMN,
        .implied = implied,
        .implied_count = count};
    return leat__parquet_writer_new(&options, &file->parquet);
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

/* The cells up to the key. There must be room for them and LEAT__BINARY_VARINT_BYTES more. */
LEAT__INLINE char *place_head(char *at, leat_bytes origin, leat_bytes key)
{
    at = mempcpy(at, origin.data, origin.size);
    *at++ = NOT_NULL;
    return leat__copy_short(leat__place_long(at, (int64_t)key.size), key.data, key.size);
}

static leat_error *add_to_base(leat__data_file *file, leat_bytes origin, leat_bytes key,
                               leat_bytes row)
{
    if (file->redates) origin = leat__dater_number(&file->dater);
    if (is_keyed_by_number(file)) return leat__parquet_write(file->parquet, origin, row);
    char *head =
        leat__buf_reserve(&file->head, origin.size + 1 + LEAT__BINARY_VARINT_BYTES + key.size);
    if (!head) return leat_error_no_memory();
    size_t size = (size_t)(place_head(head, origin, key) - head);
    return leat__parquet_write(file->parquet, (leat_bytes){head, size}, row);
}

static leat_error *add_to_log(leat__data_file *file, leat_bytes origin, leat_bytes key,
                              leat_bytes row)
{
    uint32_t size;
    char *start =
        leat__buf_reserve(&file->block, sizeof size + origin.size + 1 + LEAT__BINARY_VARINT_BYTES +
                                            key.size + file->place.size + row.size);
    if (!start) return leat_error_no_memory();
    char *at = place_head(start + sizeof size, origin, key);
    at = mempcpy(mempcpy(at, file->place.data, file->place.size), row.data, row.size);
    size = htobe32((uint32_t)((size_t)(at - start) - sizeof size));
    memcpy(start, &size, sizeof size);
    file->block.size += (size_t)(at - start);
    file->block_rows++;
    return file->block.size < file->block_bytes ? NULL : write_block(file);
}

leat_error *leat__data_file_add(leat__data_file *file, const leat__outcome *outcome)
{
    leat_error *error = file->place.size ? NULL : begin(file);
    if (error) return error;
    leat_bytes row = outcome->row.data ? outcome->row : blank_delete(file);
    if (!row.data) return leat_error_no_memory();
    file->rows++;
    file->deletes += outcome->deleted || !outcome->row.data;
    bool is_new = !outcome->origin.data || file->redates;
    leat_bytes origin = is_new ? leat__dater_cells(&file->dater, file->staging) : outcome->origin;
    error = file->parquet ? add_to_base(file, origin, outcome->key, row)
                          : add_to_log(file, origin, outcome->key, row);
    if (is_new) leat__dater_count(&file->dater, file->staging);
    return error;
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
