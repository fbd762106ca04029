/** A running node as queries see it. Any thread may call; nothing here waits on Kafka. */
#ifndef LEAT_RUNTIME_VIEW_H
#define LEAT_RUNTIME_VIEW_H

#include "runtime/sinks.h"
#include <leat/query.h>

const char *leat__role_name(leat_role role);

/** What a copy is, for an answer that was read from it. */
typedef struct leat__standing {
    leat_role role;
    int64_t staleness_ms; /**< -1 if it holds no epoch and has proved nothing. */
} leat__standing;

typedef struct leat__task_view {
    const leat__copy *copy; /**< Only its constant fields may be read. */
    leat__standing standing;
    bool granted;
    uint64_t sequence;
    leat__progress progress;
    int64_t lag; /**< Input offsets beyond those committed; -1 if unknown. */
    const char *parked;
    leat__behind behind; /**< Zero unless it is granted. */
    bool paused;
    bool over_limit;      /**< It paused itself, for its dead letters. */
    bool pause_pending;   /**< It has yet to stop, or to commit what it did before. */
    int64_t paused_ms;    /**< Since when, on the wall clock. */
    const char *stuck_at; /**< The record in front of a paused or parked task; or NULL. */
    bool skip_pending;
    const char *disk_error;
    leat__task_counts counts;
    const char *archive_error;
    leat__safety safety;
    int64_t survivable_ms; /**< -1: any outage, or it is not active. */
    bool at_risk;
    bool snapshot_pending;      /**< One that was asked for has yet to be taken. */
    const char *restored_from;  /**< May be NULL. */
    const char *restore_source; /**< NULL: the changelog. */
    int64_t restore_done;       /**< In the changelog's offsets, or another source's bytes. */
    int64_t restore_total;      /**< -1 if unknown. */
    int64_t restore_left_ms;    /**< -1 if unknown. */
} leat__task_view;

typedef struct leat__node_view {
    leat__plan *plan; /**< NULL before the first. The caller releases it. */
    const char *member_id;
    bool placed; /**< The plan names this node. */
    bool leads;
    bool draining;
    /** Every task runs somewhere, every standby is warm, and this node's copies are current. */
    bool caught_up;
    /** Over the granted tasks. Where it is not exact it is at least 1, so 0 always means done. */
    int64_t lag;
    bool lag_exact;
    leat__task_view *tasks; /**< Those with a copy or a grant here. */
    size_t task_count;
    leat__sink_view *sinks; /**< The two-phase ones, whose input is no part of `lag`. */
    size_t sink_count;
} leat__node_view;

/** The result lives in `arena`. */
leat_error *leat__node_view_take(leat_node *node, leat_arena *arena, leat__node_view *view);

/** Lends the state of `copy` until leat__copy_unpin(); NULL if this node has none. Whatever is then
 *  read from it is no staler than `*standing` says, as of `asked_ms` on the steady clock. */
leat__state *leat__node_borrow(leat_node *node, leat__copy *copy, int64_t asked_ms,
                               leat__standing *standing);

/** The same for a global table, which needs no unpinning; NULL until it is loaded. */
leat__state *leat__node_global(leat_node *node, size_t index, int64_t asked_ms,
                               leat__standing *standing);

/** Has the copies prove soon, and not just within a second, that they are current. */
void leat__node_hurry_probe(leat_node *node);

/** Whether any node has found a key of this store outside its partition. `plan` may be NULL. */
bool leat__node_scattered(leat_node *node, const leat__plan *plan, const leat__store_layout *store);

/** Before leat_node_run(): the URL that others are sent to. */
leat_error *leat__node_advertise(leat_node *node, const char *url, bool loopback);

/** Has each task that is active here take a snapshot that shares nothing with earlier ones.
 *  Errors: LEAT_ERR_ARGUMENT if there is no archive. */
leat_error *leat__node_request_snapshots(leat_node *node);

/** Has the leader move every task off this node, or lets them come back. */
void leat__node_drain(leat_node *node, bool draining);

#endif
