/** A file's schema as a tree of columns, whichever way its writer spelt lists and maps. */
#ifndef LEAT_LAKE_PARQUET_FIELDS_H
#define LEAT_LAKE_PARQUET_FIELDS_H

#include "lake/blob.h"
#include "lake/parquet/footer.h"
#include "lake/rows/schema.h"

typedef struct leat__pq_field {
    const leat__pq_element *element;
    const struct leat__pq_field *parent;
    struct leat__pq_field *children;
    size_t child_count;
    leat__column_kind kind;
    bool nullable;
    const char *foreign; /**< What it is, if no kind holds it. Only reading it is an error. */
    int precision, scale;
    int definition; /**< When it is not null. */
    int repetition; /**< Of its later elements, or else of the nearest list or map above it. */
    size_t leaf;    /**< The index of its first chunk. */
} leat__pq_field;

leat_error *leat__pq_fields(const leat__pq_footer *footer, leat_arena *arena,
                            const leat__pq_field **root, size_t *leaf_count);

/** Reads a file's footer, whose statistics point into `tail`, and finds its fields. */
leat_error *leat__pq_open(const leat__blob *blob, leat_buf *tail, leat_arena *arena,
                          leat__pq_footer *footer, const leat__pq_field **root, size_t *leaf_count);

leat_error *leat__pq_fields_schema(const leat__pq_field *root, leat_arena *arena,
                                   leat__schema **out);

/** Says that `error` is in this column. NULL stays NULL. */
leat_error *leat__pq_field_wrap(leat_error *error, const leat__pq_field *field);

/** Why a foreign field cannot be read. */
leat_error *leat__pq_field_refuse(const leat__pq_field *field);

#endif
