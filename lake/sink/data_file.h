/** Writing rows as a base file or a log, behind Hudi's five columns. */
#ifndef LEAT_LAKE_SINK_DATA_FILE_H
#define LEAT_LAKE_SINK_DATA_FILE_H

#include "lake/erase/sieve.h"
#include "lake/parquet/parquet.h"
#include "lake/sink/dater.h"
#include "lake/sink/merge.h"
#include "lake/sink/staging.h"
#include <stdatomic.h>

/** Fill in the fields up to `outlet`, and zero the rest. */
typedef struct leat__data_file {
    const leat__lake *lake;
    const leat__schema *stored; /**< With Hudi's columns. */
    const char *partition;
    const char *name; /**< Of a base file; for a log, the file id. */
    /** Of the blocks of a log. NULL: it is a base file. */
    const char *log_instant;
    /** Dates and numbers new rows. NULL if it has none; a base file's name can then be patched. */
    leat__staging *staging;
    bool redates; /**< Every row counts as new. It must be set in a table with no key. */
    leat__outlet outlet;

    uint64_t rows, deletes;
    leat__parquet_summary summary; /**< Of a base file that has ended. */
    leat__parquet_writer *parquet;
    leat__dater dater;
    leat_buf head, place, blank, block;
    size_t block_bytes; /**< At which it is written. */
    uint32_t block_rows;
} leat__data_file;

/** For a file that is cut at that size. A small one needs small pages, since the size of a page is
 *  a guess until it is compressed. */
static inline size_t leat__row_group_for(uint64_t file_bytes)
{
    return file_bytes < 2 << 20 ? 8 * file_bytes : 0;
}

/** An erasure becomes a delete with a blank row. */
leat_error *leat__data_file_add(leat__data_file *file, const leat__outcome *outcome);

/** A log with no rows has no bytes either. */
leat_error *leat__data_file_end(leat__data_file *file);

void leat__data_file_release(leat__data_file *file);

/** Writes the whole merge, and ends the files: live rows to `base`, and deletes to `tombstones` if
 *  the table keeps them. What `sieve` catches is left out. That and `stop` may be NULL. */
leat_error *leat__write_slice(leat__merge *merge, leat__sieve *sieve, leat__data_file *base,
                              leat__data_file *tombstones, const atomic_bool *stop);

#endif
