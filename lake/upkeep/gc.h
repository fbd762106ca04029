/** Removing what no retained commit or savepoint needs, and no commit to come will. It is safe at
 *  any grace, beside anything else that leat does to the table. */
#ifndef LEAT_LAKE_UPKEEP_GC_H
#define LEAT_LAKE_UPKEEP_GC_H

#include "lake/upkeep/survey.h"

typedef enum leat__fate {
    LEAT__FATE_GARBAGE, /**< It has been removed, unless this is a dry run. */
    LEAT__FATE_RECENT,  /**< Garbage within the grace. */
    LEAT__FATE_PENDING,
    LEAT__FATE_FOREIGN,
    LEAT__FATES
} leat__fate;

typedef struct leat__gc {
    int64_t now_ms, grace_ms;
    bool removes;
    /** Is told of each spare object, which it only borrows. */
    void (*tell)(const leat__spare *spare, leat__fate fate, void *user);
    void *user;

    /* What it found half done, and has finished unless this is a dry run. */
    const char *found_commit; /**< "clustering" or "replication"; or NULL. */
    bool found_clean;
} leat__gc;

/** It removes nothing from a table that is not leat's, or that lacks a commit or a needed file. */
leat_error *leat__gc_run(const leat_lake_table *table, leat__gc *gc);

#endif
