/** What the footer of a file that leat wrote says about its columns, over all its row groups. */
#ifndef LEAT_LAKE_PARQUET_STATISTICS_H
#define LEAT_LAKE_PARQUET_STATISTICS_H

#include "lake/blob.h"
#include "lake/rows/schema.h"

typedef struct leat__column_statistics {
    int32_t id;
    leat__column_kind kind; /**< In the file, which may be narrower than in the table. */
    uint64_t bytes;
    uint64_t nulls; /**< With the rows in which a struct above it is null. */
    /** Plain values, without a length. Those of long strings and bytes only enclose the values.
     *  Null if it has no value, or a NaN. */
    leat_bytes min, max;
} leat__column_statistics;

typedef struct leat__file_statistics {
    uint64_t rows;
    /** The scalars that have statistics and lie in no list or map, by id. */
    const leat__column_statistics *columns;
    size_t column_count;
} leat__file_statistics;

/** All of it lies in `arena`. */
leat_error *leat__parquet_statistics(const leat__blob *blob, leat_arena *arena,
                                     leat__file_statistics *out);

/** NULL if it has none for that column. */
const leat__column_statistics *leat__statistics_of(const leat__file_statistics *file,
                                                   const leat__column *column);

#endif
