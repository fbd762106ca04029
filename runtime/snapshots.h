/** An active task's snapshots: when to take one, naming it in the ledger, and collecting what is no
 *  longer needed. The lane calls these, and the waiting is done on other threads. */
#ifndef LEAT_RUNTIME_SNAPSHOTS_H
#define LEAT_RUNTIME_SNAPSHOTS_H

#include "runtime/node.h"
#include "state/collect.h"
#include "state/snapshot.h"

#define LEAT__MOST_SNAPSHOTS 32

typedef struct leat__kept_snapshot {
    leat__base base;
    leat__archived_name name;
} leat__kept_snapshot;

typedef struct leat__backoff {
    int64_t until_ms;
    int64_t pause_ms;
} leat__backoff;

/** The job that takes one. */
typedef struct leat__taking leat__taking;

typedef struct leat__snapshotter {
    leat_node *node;
    leat__copy *copy;
    leat__state *state;
    uint64_t grant;

    leat__kept_snapshot kept[LEAT__MOST_SNAPSHOTS]; /**< The oldest first. */
    size_t kept_count;
    int64_t floor;
    uint64_t newest_bytes;  /**< The disk's size when it was taken here; else 0. */
    leat__manifest *newest; /**< NULL until it is needed. */
    int64_t taken_ms;       /**< These are on the steady clock. */
    int64_t covered_ms;     /**< When the newest snapshot last held every committed epoch. */
    int64_t begun_ms;
    leat__backoff retry, collect_retry;
    bool distrusts; /**< The next snapshot must use no chunk of an earlier one. */

    leat__taking *taking;
    uint64_t named_in; /**< The epoch that names the newest, until it has been committed. */
    uint64_t requests; /**< That will be met once it has. */
    leat__collection *collection;
    leat__ripening ripening;
    uint64_t collected_behind; /**< The oldest snapshot that the last collection spared. */
    leat_error *failure;       /**< Of the last attempt at a snapshot. */
    leat_error *collect_failure;
} leat__snapshotter;

/** What decides when a snapshot is due. */
typedef struct leat__snapshot_needs {
    bool idle;
    int64_t retention_ms; /**< 0: unlimited. */
    uint64_t disk_bytes;
    uint64_t least_base; /**< Unless 0, all that are kept must be of this epoch, or later. */
    bool forbidden;
} leat__snapshot_needs;

/** The caller has filled in the first four fields. */
leat_error *leat__snapshotter_open(leat__snapshotter *snapshotter, const leat__turn *turn);

/** An error is the task's. Trouble with the archive is kept in `failure`, and tried again. */
leat_error *leat__snapshotter_step(leat__snapshotter *snapshotter, leat__snapshot_needs needs,
                                   leat__turn *turn);

/** With `farewell`, leaves the copy a job that takes a last one. */
void leat__snapshotter_close(leat__snapshotter *snapshotter, bool farewell);

/** Takes those, once the lanes and the flusher have stopped. */
void leat__snapshots_take_farewells(leat_node *node);

/* snapshot_taking.c */

struct leat__taking {
    leat__job job;
    leat_node *node;
    leat__copy *copy;
    leat__archive archive;
    uint64_t grant;
    leat__base base; /**< What the disk must hold first; afterwards, what it did. */
    leat__archived_name previous_name; /**< Empty: it builds on none. */
    leat__manifest *manifest;          /**< That one, if it has been read; afterwards, its own. */
    uint64_t disk_bytes;
    bool launched;
    bool eager; /**< It is worth an epoch to name it. */
    uint64_t requests;
};

/** NULL if memory ran out. */
leat__taking *leat__taking_new(leat__snapshotter *snapshotter, int64_t wall_ms);

#endif
