/** Checking a table against its timeline. It changes nothing, and whatever a writer or the cleaner
 *  could have caused is looked at again before it is called a fault. */
#ifndef LEAT_LAKE_UPKEEP_VERIFY_H
#define LEAT_LAKE_UPKEEP_VERIFY_H

#include "lake/hudi/timeline.h"
#include <leat/lake_reader.h>

typedef struct leat__finding {
    bool is_fault;       /**< Otherwise it does no harm as yet. */
    const char *kind;    /**< One word. */
    const char *object;  /**< Within the table; or NULL. */
    const char *problem; /**< It names the object too. */
    const char *fix;     /**< Never NULL for a fault. */
} leat__finding;

typedef struct leat__verify {
    bool quick; /**< It opens no data file. */
    /** Is told of each finding, which it only borrows. */
    void (*tell)(const leat__finding *finding, void *user);
    void *user;

    /* What it has checked. */
    bool by_reading; /**< The table is not leat's, so all that could be done was to read it. */
    char commit[LEAT__INSTANT_BYTES];
    uint64_t commits, savepoints, files, bytes, rows, faults;
} leat__verify;

/** An error means that it could not look, and never that the table is damaged. */
leat_error *leat__verify_run(const leat_lake_table *table, leat__verify *verify);

/** The part of that which is about commits, cleans and savepoints. */
leat_error *leat__verify_timeline(leat_objects *table, bool is_replica, leat__verify *verify);

/* For its two files. */

#define LEAT__RESTORE_IT "restore it from a copy of the table"

/** The format gives the finding's `problem`. */
void leat__verify_tell(leat__verify *verify, leat__finding finding, const char *format, ...)
    LEAT_PRINTF(3, 4);

static inline bool leat__is_damage(const leat_error *error)
{
    leat_error_code code = leat_error_get_code(error);
    return code == LEAT_ERR_CORRUPT || code == LEAT_ERR_DATA_LOSS || code == LEAT_ERR_NOT_FOUND;
}

/** Takes an error. One that is damage is told as a fault, and gives NULL. */
leat_error *leat__verify_blame(leat__verify *verify, const char *kind, const char *object,
                               leat_error *error);

#endif
