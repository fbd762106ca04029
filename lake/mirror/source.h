/** What both formats say of a table and its files, found once for each update. */
#ifndef LEAT_LAKE_MIRROR_SOURCE_H
#define LEAT_LAKE_MIRROR_SOURCE_H

#include "lake/mirror/steps.h"
#include "lake/parquet/statistics.h"

/** So many scalars of a schema have statistics, since every file's entry holds them. */
#define LEAT__MEASURED_COLUMNS 200
#define LEAT__UUID_BYTES 37

/** Fill in the first two, and zero the rest. */
typedef struct leat__source {
    leat_objects *table;
    const leat__inventory *inventory;

    /* Of the step that was entered last. */
    leat__schema *schema; /**< Without Hudi's columns. */
    const leat__column **partitions;
    size_t partition_count;

    uint64_t schema_hash;
    const char *partition_names;     /**< With commas between. */
    leat__file_statistics *measured; /**< For each of the inventory's files. */
    leat_arena arena, measures, scratch;
} leat__source;

/** A base file. */
typedef struct leat__source_file {
    const leat__stock *stock;
    leat__file_statistics statistics;
    const leat_bytes *partition; /**< The texts in its path, without escapes; or nulls. */
} leat__source_file;

leat_error *leat__source_enter(leat__source *source, const leat__step *step);
void leat__source_release(leat__source *source);

/** `*out` lasts until the next call. Only a file of the inventory can be measured. */
leat_error *leat__source_describe(leat__source *source, const leat__stock *stock, bool measure,
                                  leat__source_file *out);

/** The table's, wherever it lies. */
void leat__source_uuid(const leat__inventory *inventory, char out[LEAT__UUID_BYTES]);

/** Appends the whole object. */
static inline leat_error *leat__get_all(leat_objects *table, const char *name, leat_buf *out)
{
    leat_error *error = name ? leat_objects_get(table, name, 0, LEAT_TO_END, out) : NULL;
    return !error && (!name || out->failed) ? leat_error_no_memory() : error;
}

/** Whether `error` says that there is no such object. It is then freed. */
bool leat__is_absence(leat_error **error);

/** Creates the next version. LEAT_ERR_NOT_FOUND, as for all that calls for another look, if some
 *  other process has. */
leat_error *leat__create_version(leat_objects *table, const char *name, const leat_buf *content);

/** Deletes the objects of an array of leat__listed, in order. */
leat_error *leat__delete_listed(leat_objects *table, const leat_buf *objects);

/** LEAT_ERR_DATA_LOSS: the object `name` in a mirror's folder is not of leat's making. */
leat_error *leat__foreign_metadata(leat_objects *table, const char *name);

/** Compares the files that a mirror names with those of a commit. */
typedef struct leat__roll {
    const leat__inventory *inventory;
    const char *time;
    bool *called;
} leat__roll;

/** `mark` is not after the inventory's latest commit. */
leat_error *leat__roll_begin(const leat__inventory *inventory, leat__mark mark, leat_arena *arena,
                             leat__roll *out);
leat_error *leat__roll_call(const leat__roll *roll, const char *path, uint64_t bytes);
leat_error *leat__roll_end(const leat__roll *roll);

#endif
