/** The timeline as one query sees it: which commits count, and what they say. */
#ifndef LEAT_LAKE_READ_HISTORY_H
#define LEAT_LAKE_READ_HISTORY_H

#include "lake/hudi/timeline.h"
#include "lake/read/table.h"

/** A file that a commit in the view names. */
typedef struct leat__written {
    const char *name;
    uint64_t bytes;
    const leat__instant *commit;
} leat__written;

typedef struct leat__group_name {
    const char *partition, *id;
} leat__group_name;

typedef struct leat__history {
    const leat_lake_table *table;
    leat_lake_query query;
    leat__timeline timeline;
    const leat__instant *oldest, *newest; /**< Of the commits in the view; or NULL. */
    /** What is older than this and not on the timeline was committed, and has been trimmed. */
    const char *horizon;
    bool stale;        /**< It missed a commit, and must be loaded again. */
    leat_bytes schema; /**< Null if no commit has one. */
    leat_buf written;  /**< Of leat__written. */
    leat_buf replaced; /**< Of leat__group_name. */
} leat__history;

/** The query's text must outlive it. Everything else is in `arena`. */
leat_error *leat__history_load(const leat_lake_table *table, const leat_lake_query *query,
                               leat_arena *arena, leat__history *out);

/** Call it once the files are listed. LEAT_ERR_UNAVAILABLE if the timeline had changed while it was
 *  read, and LEAT_ERR_DATA_LOSS if a clean has overtaken the view. */
leat_error *leat__history_confirm(leat__history *history, leat_arena *arena);

/** The second of those checks, for later. */
leat_error *leat__history_check_cleans(const leat__history *history);

/** Whether what was written at `time` is in the view. */
bool leat__history_shows(const leat__history *history, const char *time);

/** Whether it lies after the query's `since`, if there is one. */
bool leat__history_is_new(const leat__history *history, const char *time);

#endif
