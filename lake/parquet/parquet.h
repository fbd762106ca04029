/** Parquet files, written from rows and read into rows. One thread at a time for each. */
#ifndef LEAT_LAKE_PARQUET_PARQUET_H
#define LEAT_LAKE_PARQUET_PARQUET_H

#include "lake/blob.h"
#include "lake/rows/schema.h"
#include <leat/lake.h>

/** A top-level string for which rows have no cell, since the writer can tell its values. */
typedef struct leat__parquet_implied {
    const char *column;
    /** Of every row. NULL: each row's is that of the column before, which is of the same type and
     *  has a cell. */
    const char *value;
} leat__parquet_implied;

typedef struct leat__parquet_options {
    const leat__schema *schema; /**< It must outlive the writer. */
    leat__outlet outlet;
    leat_lake_compression compression;
    size_t row_group_bytes;   /**< Roughly what it holds in memory. 0: 16 MB. */
    const char *bloom_column; /**< A top-level one that gets a bloom filter; or NULL. */
    /** A top-level string with one value in the whole file; or NULL. Each row group holds that
     * once, with no compression, checksum or statistics, so it can be overwritten in place. */
    const char *patchable_column;
    const leat__parquet_implied *implied;
    size_t implied_count;
} leat__parquet_options;

typedef struct leat__parquet_summary {
    uint64_t rows, bytes;
    const uint64_t *patch_offsets; /**< Of the value's first byte. They are the writer's. */
    size_t patch_count;
} leat__parquet_summary;

typedef struct leat__parquet_writer leat__parquet_writer;

leat_error *leat__parquet_writer_new(const leat__parquet_options *options,
                                     leat__parquet_writer **out);

/** The row is `head`, which is any number of whole cells, and then `rest`. After an error the
 *  writer can only be freed. */
leat_error *leat__parquet_write(leat__parquet_writer *writer, leat_bytes head, leat_bytes rest);

/** About how large the file would be if it ended here. */
uint64_t leat__parquet_size(const leat__parquet_writer *writer);

leat_error *leat__parquet_finish(leat__parquet_writer *writer, leat__parquet_summary *summary);
void leat__parquet_writer_free(leat__parquet_writer *writer);

typedef struct leat__parquet_reader leat__parquet_reader;

/** Reads the footer. Rows come in `schema`, which must outlive the reader: columns match by name,
 *  are widened as needed, and are null if the file lacks them. NULL: in the file's own. The blob
 *  is copied. It holds one row group's compressed bytes at most. */
leat_error *leat__parquet_reader_new(const leat__blob *blob, const leat__schema *schema,
                                     leat__parquet_reader **out);
const leat__schema *leat__parquet_schema(const leat__parquet_reader *reader);
uint64_t leat__parquet_rows(const leat__parquet_reader *reader);

/** The next row, until the next call; null at the end. */
leat_error *leat__parquet_read(leat__parquet_reader *reader, leat_bytes *row);
void leat__parquet_reader_free(leat__parquet_reader *reader);

#endif
