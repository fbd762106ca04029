/** Finding the rows that a request to erase means, in every file that a table still has. */
#ifndef LEAT_LAKE_ERASE_SEARCH_H
#define LEAT_LAKE_ERASE_SEARCH_H

#include "lake/erase/request.h"
#include "lake/upkeep/inventory.h"

/** Lists of these are by path. Only `path`, `bytes` and `rows` are set. */
typedef struct leat__found_files {
    leat__stock *files;
    size_t count;
} leat__found_files;

typedef struct leat__search {
    /* Fill in these, and zero the rest. */
    leat_objects *table;
    const leat__inventory *inventory;
    const leat__schema *schema; /**< The latest commit's. */
    const char *keys;           /**< Fields, with commas between; or NULL. */
    const char *ordering;
    leat__erasure erasure; /**< Defined. With a key, the search adds its groups and keys. */

    uint64_t rows; /**< That a query of the latest commit gives. */
    /** The files that hold such a row, even one that has lost to a later: those of the latest
     *  commit, those that only earlier ones need, and those that a savepoint keeps. */
    leat__found_files current, superseded, pinned;
    leat_arena arena; /**< Holds all that was found. */
} leat__search;

/** LEAT_ERR_NOT_FOUND if a file of the latest commit has gone. */
leat_error *leat__search_run(leat__search *search);

#endif
