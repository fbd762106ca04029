/** Choosing the files of a query: one slice of each file group. */
#ifndef LEAT_LAKE_READ_SLICES_H
#define LEAT_LAKE_READ_SLICES_H

#include "lake/read/history.h"

typedef struct leat__data_file {
    leat_lake_file shown;
    char instant[LEAT__INSTANT_BYTES]; /**< In its name. */
    int64_t version;                   /**< Of a log. */
    const leat__instant *commit;       /**< One in the view that names it; or NULL. */
} leat__data_file;

/** Whether the path ends in ID_TOKEN_INSTANT.parquet, or in .ID_INSTANT.log.VERSION_TOKEN. */
bool leat__parse_data_name(const char *name, leat_arena *arena, leat__data_file *file);

/** By group: the base file if there is one, then the logs in the order in which they apply. */
typedef struct leat__slices {
    const leat__data_file *files;
    size_t count;
    leat_lake_file newest_base; /**< Of all groups, changed or not. Zeroed if there is none. */
} leat__slices;

/** Lists the table, confirms the history, and checks that no file of the view is missing. */
leat_error *leat__slices_choose(leat__history *history, leat_arena *arena, leat__slices *out);

/** How many of the `count` files, which are not 0, are of the first one's group. */
size_t leat__group_size(const leat__data_file *files, size_t count);

#endif
