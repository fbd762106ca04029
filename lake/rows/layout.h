/** A table's schema with all that an intake works out from it once: which columns play which part,
 *  and how each is read. A wider schema gets a new layout.
 *
 *      a record --from_json, from_avro, from_protobuf--> cells in any order, and their spans
 *               --edit, keys, partitions--> a row, its key and its partition path
 */
#ifndef LEAT_LAKE_ROWS_LAYOUT_H
#define LEAT_LAKE_ROWS_LAYOUT_H

#include "lake/rows/cells.h"
#include "lake/rows/columns.h"
#include "lake/rows/intake.h"

/** How a column is read. */
typedef struct leat__rule {
    const leat__column *column;
    leat_bytes name;            /**< Empty if no input may set it. */
    const leat_avro_type *type; /**< In the sink's own schema, without its null. May be NULL. */
    leat_bytes absent;          /**< The cell for a missing field. Null: it is required. */
    bool takes_any;             /**< An adopted string, which holds other values as their JSON. */
    bool needed;                /**< A key, ordering or partition field. */
    bool added;                 /**< The intake computes it. */
    /* How JSON encodes it. */
    leat__time_unit unit;
    bool base64;
    int scale;

    struct leat__rule *children;
    uint16_t *places; /**< A struct's hash table of its children's indexes, plus 1. */
    size_t place_mask;
} leat__rule;

#define LEAT__SPELLED_DAYS 128

typedef struct leat__partition_columns {
    size_t field, column; /**< They are the same unless the column is added. */
    /** Dates that have been spelled out, by their day's low bits. Late rows go back months. */
    struct leat__spelled_day {
        int32_t day;
        char text[sizeof "2010-12-01"];
    } days[LEAT__SPELLED_DAYS];
} leat__partition_columns;

typedef struct leat__layout {
    const leat__table_spec *spec;
    const leat__schema *schema;
    const leat_avro_type *declared; /**< The sink's own record. May be NULL. */
    /** The table's columns, and then LEAT__DELETED_COLUMN if it has none. Those that no input may
     *  set have an empty name. */
    leat__column input;
    leat__rule rule;

    /* Indexes of columns. */
    size_t *keys;
    leat__partition_columns *partitions;
    size_t ordering; /**< SIZE_MAX: none. */
    size_t deleted;

    /* The record at hand. */
    leat_buf row, key, path;
    leat__span *spans; /**< In `row`, by the columns of `input`. */

    /* What the formats remember. */
    struct leat__avro_writer *writers;
    leat_buf connect_schema;

    leat_arena arena;
} leat__layout;

/** The schema of a table whose records have the columns `own`. */
leat_error *leat__table_schema(const leat__table_spec *spec, const leat__column *own,
                               leat__schema **out);

/** Input can only set the columns that `open` has too; NULL: all. All arguments must outlive it. */
leat_error *leat__row_layout_new(const leat__table_spec *spec, const leat__schema *schema,
                                 const leat__schema *open, const leat_avro_type *declared,
                                 leat__layout **out);
void leat__row_layout_free(leat__layout *layout);

/** Sets how JSON encodes a column to what the sink's own schema implies. */
void leat__rule_reset_encoding(leat__rule *rule, const leat__table_spec *spec);

/** A struct's child, or NULL. */
leat__rule *leat__rule_find(const leat__rule *parent, leat_bytes name);

/** It lasts until `row` grows. */
static inline leat_bytes leat__layout_cell(const leat__layout *layout, size_t index)
{
    return (leat_bytes){layout->row.data + layout->spans[index].start, layout->spans[index].size};
}

#endif
