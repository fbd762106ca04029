/** Turns records into checked edits of a table. */
#ifndef LEAT_LAKE_ROWS_INTAKE_H
#define LEAT_LAKE_ROWS_INTAKE_H

#include "lake/rows/schema.h"
#include <leat/lake.h>

typedef enum leat__period {
    LEAT__PERIOD_NONE = 0,
    LEAT__PERIOD_YEAR,
    LEAT__PERIOD_MONTH,
    LEAT__PERIOD_DAY,
    LEAT__PERIOD_HOUR
} leat__period;

/** A partition column is its field, or else is added and holds the period that the field lies in.
 */
typedef struct leat__partition_rule {
    const char *field;
    leat__period period;
} leat__partition_rule;

/** What a sink's options come to. It never changes. */
typedef struct leat__table_spec {
    const char *name;
    /** With `type`, `buckets` and `writers` filled in. Under LEAT_LAKE_DEBEZIUM, `ordering` may
     *  name a column that the intake adds. `key` and `partition_by` are never NULL. */
    leat_lake_options options;
    size_t key_count;
    const char *const *partition_columns; /**< Their names, with those of added ones. */
    size_t partition_count;
    const leat__partition_rule *partition_rules;
    const char *order; /**< Of `cluster_by` and `curve`, as lake/cluster/order.h has it. */
    const char *source_ordering; /**< The FIELD of an ordering by "source.FIELD", or NULL. */
} leat__table_spec;

/** Checks all that can be without a registry, and copies it into `arena`. LEAT_ERR_TOPOLOGY. */
leat_error *leat__table_spec_read(const char *name, const leat_lake_options *options,
                                  leat_arena *arena, leat__table_spec *out);

typedef enum leat__edit_kind {
    LEAT__EDIT_PUT = 0,
    LEAT__EDIT_DELETE = 1,
    /** A null value: it deletes whatever its key has, and has no order, partition or row. */
    LEAT__EDIT_ERASE = 2,
    LEAT__EDIT_SOFT_DELETE = 3, /**< A put whose nulls must not be filled. */
    LEAT__EDIT_NONE = 4
} leat__edit_kind;

typedef struct leat__edit {
    leat__edit_kind kind;
    leat_bytes key;       /**< Hudi's record key. Empty in an append-only table. */
    leat_bytes partition; /**< Its path: hive style, escaped, and a valid name of an object. */
    uint32_t bucket;      /**< As Java's bucket index has it; 0 with no key. */
    int64_t order;        /**< 0 with no ordering field. */
    /** The intake's, until that is freed. With a key and merge-on-read it has the nullable boolean
     *  LEAT__DELETED_COLUMN, which is true in a delete's row and otherwise null. For a null value
     * or a record that makes no edit it is leat__intake_schema(), and so may be NULL. */
    const leat__schema *schema;
    /** A delete's has its key, ordering and partition fields, and is otherwise blank. */
    leat_bytes row;
} leat__edit;

/** Settles the type of a column that is being adopted: the first kind proposed by any task wins.
 *  It must refuse a name that differs only in case from one that it has settled. Its error becomes
 *  the record's. */
typedef leat_error *leat__column_claim(const char *name, leat__column_kind *kind, void *user);

/** One thread at a time. */
typedef struct leat__intake leat__intake;

/** Waits for nothing. `spec` must outlive it. With no `claim`, a column has the first kind seen. */
leat_error *leat__intake_new(const leat__table_spec *spec, leat__column_claim *claim, void *user,
                             leat__intake **out);
void leat__intake_free(leat__intake *intake);

/** The schema of the next edit, unless its record widens that; NULL while only a registry could
 *  tell. */
const leat__schema *leat__intake_schema(const leat__intake *intake);

/** Joins in the schema that the task had before, so that later edits have its columns too. An
 *  error says why the two are incompatible. */
leat_error *leat__intake_resume(leat__intake *intake, leat_bytes schema_text);

/** The edit lasts until the next call, or as long as `record` and `scratch` if that is less.
 *  LEAT_ERR_BAD_RECORD names the field and the reason. It is built in place, so after an error
 *  `*out` means nothing. */
leat_error *leat__intake_take(leat__intake *intake, const leat_record *record,
                              leat_lake_action action, leat_arena *scratch, leat__edit *out);

/** Appends the row of a delete, made from any row of its key. False if that is damaged. Running
 *  out of memory shows in `out`. */
bool leat__row_put_tombstone(leat_buf *out, const leat__table_spec *spec,
                             const leat__schema *schema, leat_bytes row);

#endif
