/** Hudi's savepoints, each of which keeps one commit readable. They need no lock: cleaner.c says
 *  why. */
#ifndef LEAT_LAKE_UPKEEP_SAVEPOINT_H
#define LEAT_LAKE_UPKEEP_SAVEPOINT_H

#include "lake/hudi/timeline.h"
#include <leat/lake_reader.h>

#define LEAT__COMMENT_BYTES 1024

typedef enum leat__savepoint_state {
    LEAT__SAVEPOINT_UNFINISHED, /**< It holds back the cleaner, but promises nothing. */
    LEAT__SAVEPOINT_COMPLETED,
    LEAT__SAVEPOINT_DAMAGED /**< Only its comment and its list of files are lost. */
} leat__savepoint_state;

typedef struct leat__savepoint {
    char time[LEAT__INSTANT_BYTES]; /**< Of its commit. */
    leat__savepoint_state state;
    const char *author, *comment; /**< Empty if it has none. */
    int64_t made_ms;              /**< 0 unless it is completed. */
} leat__savepoint;

typedef struct leat__savepoints {
    const leat__savepoint *items; /**< Oldest first. */
    size_t count;
} leat__savepoints;

/** Those of the timeline that are still there, whoever wrote the table. They lie in `arena`. */
leat_error *leat__savepoints_read(leat_objects *table, const leat__timeline *timeline,
                                  leat_arena *arena, leat__savepoints *out);

/** Pins the last commit at or before the instant `as_of`, or the latest if that is NULL, and sets
 *  the savepoint's `time`. `*created` is false if that commit had one, which stays as it is. */
leat_error *leat__savepoint_create(const leat_lake_table *table, const char *as_of,
                                   leat__savepoint *savepoint, bool *created);

/** LEAT_ERR_NOT_FOUND if there is none at `time`. The next clean removes its files. */
leat_error *leat__savepoint_delete(const leat_lake_table *table, const char *time);

#endif
