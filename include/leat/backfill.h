/** Computes stores, or a lake table's partitions, again from the input, and puts the result in the
 *  place of what is there. docs/backfill.md describes it. */
#ifndef LEAT_BACKFILL_H
#define LEAT_BACKFILL_H

#include <leat/bound.h>
#include <leat/log.h>
#include <leat/settings.h>
#include <leat/topology.h>

LEAT_BEGIN

typedef enum leat_backfill_flag {
    LEAT_BACKFILL_APPLY = 1, /**< Without it, it only looks, and reports what it would read. */
    LEAT_BACKFILL_CANCEL = 2 /**< Drops the work of an unfinished backfill. It takes no target. */
} leat_backfill_flag;

/** The library makes it, and it may gain fields. */
typedef struct leat_backfill_report {
    int64_t offsets;            /**< Of the inputs, from the beginning to the end. */
    int64_t trimmed_partitions; /**< That it reads from their first record, which is not at 0. */
    int64_t partitions;         /**< Of a table with no key, that lose or gain rows. */
    int64_t dropped;            /**< Rows of such a table; or entries, but not in a dry run. */
    int64_t added;              /**< Rows or entries. 0 in a dry run. */
    int64_t awaits_start;       /**< 1: the table has a key, so the next run publishes its rows. */
    const char *dead_letters;   /**< The topic with the records that it rejected; or NULL. */
} leat_backfill_report;

/** Give `stores` or `table`. Lists end with NULL. */
typedef struct leat_backfill_options {
    size_t struct_size;
    const char *const *stores;
    const char *table;
    /** With `table`: paths such as "month=2011-03", with the shell's wildcards. A table with a key
     *  takes only "*". */
    const char *const *partitions;
    const leat_bound *from; /**< NULL: the earliest. */
    /** NULL: where the application stands. Only a table with no key takes an earlier end. */
    const leat_bound *until;
    uint64_t flags; /**< Any of leat_backfill_flag. */
    /* These may be NULL. */
    leat_logger *log;
    void *log_user;
    /** Called once, on success. The report is borrowed until it returns. */
    void (*report)(const leat_backfill_report *report, void *user);
    void *user;
} leat_backfill_options;
#define LEAT_BACKFILL(...) LEAT_OPTIONS(leat_backfill_options, __VA_ARGS__)

/** Runs the steps that lead to the target in a node of its own, so nothing else may use `topology`
 *  meanwhile. After an error or a crash, the same call goes on where it was.
 *  Errors: LEAT_ERR_SETTING for a wrong target or bound; LEAT_ERR_TOPOLOGY if the application is
 * not drained, or has written to the partitions meanwhile; LEAT_ERR_KAFKA if stores or a keyed
 * table are ready but for the application, which must stop; and those of leat_node_run(). */
LEAT_API LEAT_NODISCARD leat_error *leat_backfill(leat_topology *topology,
                                                  const leat_settings *settings,
                                                  const leat_backfill_options *options);

LEAT_END
#endif
