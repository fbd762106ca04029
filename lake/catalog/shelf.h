/** The tables of one lake that have Iceberg metadata. Each is a folder directly below its URL.
 *  It only reads, and lists no table's data. Any thread may call. */
#ifndef LEAT_LAKE_CATALOG_SHELF_H
#define LEAT_LAKE_CATALOG_SHELF_H

#include <leat/arena.h>
#include <leat/error.h>

typedef struct leat__shelf leat__shelf;

/** Makes no request yet. */
leat_error *leat__shelf_open(const char *url, leat__shelf **out);
void leat__shelf_interrupt(leat__shelf *shelf);
void leat__shelf_close(leat__shelf *shelf);

typedef struct leat__name_page {
    const char **names; /**< In byte order. */
    size_t count;
    bool has_more;
} leat__name_page;

/** The first `most` tables whose names are greater than `after`. The page lies in `arena`. */
leat_error *leat__shelf_list(leat__shelf *shelf, const char *after, size_t most, leat_arena *arena,
                             leat__name_page *out);

typedef struct leat__shelf_table {
    const char *location; /**< Of the metadata. */
    leat_bytes metadata;  /**< A JSON object. */
} leat__shelf_table;

/** The newest metadata, in `arena`. `name` may be anything. Since engines fold case, a name that
 *  differs only in that from one table's stands for it. Otherwise LEAT_ERR_NOT_FOUND. */
leat_error *leat__shelf_load(leat__shelf *shelf, leat_bytes name, leat_arena *arena,
                             leat__shelf_table *out);

#endif
