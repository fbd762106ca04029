/** The SQL that registers a table with an engine. */
#ifndef LEAT_LAKE_CATALOG_DDL_H
#define LEAT_LAKE_CATALOG_DDL_H

#include "lake/read/view.h"

/** All but `engine` may be NULL. docs/lake-catalog.md has their meanings and defaults. */
typedef struct leat__ddl_options {
    const char *engine, *connector, *catalog, *database, *name, *location;
} leat__ddl_options;

/** Appends statements, each of which ends a line with ';', and lines of comment.
 *  Errors: LEAT_ERR_SETTING for the options; LEAT_ERR_VERSION if the engine cannot have it. */
leat_error *leat__ddl_write(const leat_lake_view *view, leat__ddl_options options, leat_buf *out);

/* Between ddl.c and the dialects. */

typedef struct leat__ddl {
    leat__ddl_options options; /**< Checked, and with the defaults. */
    bool creates_database;
    const leat_lake_table *table;
    const leat_lake_view *view;
    leat_arena arena;
    leat_buf *out;
} leat__ddl;

leat_error *leat__ddl_for_hive(leat__ddl *ddl);
leat_error *leat__ddl_for_spark(leat__ddl *ddl);

void leat__put_hive_type(leat_buf *out, const leat__column *column);

/** As Spark's JSON, in the way of json.h. `out` lies in an arena. */
void leat__put_spark_type(leat_buf *out, const char *name, const leat__column *column);

#endif
