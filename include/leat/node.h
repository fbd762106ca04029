/** A node: one member of an application's cluster, for programs that own their `main`.
 *
 *      leat_node_new, leat_server_open, leat_node_run, leat_server_close, leat_node_free */
#ifndef LEAT_NODE_H
#define LEAT_NODE_H

#include <leat/bound.h>
#include <leat/log.h>
#include <leat/query.h>
#include <leat/settings.h>
#include <leat/topology.h>

LEAT_BEGIN

typedef struct leat_node leat_node;

typedef struct leat_node_options {
    size_t struct_size;
    leat_logger *log; /**< NULL: no log. */
    void *log_user;
    /** Makes the run bounded: it reads up to here, flushes, and returns. NULL: it has no end. */
    const leat_bound *until;
    /** Where a bounded run of an application that has read nothing yet begins. May be NULL. */
    const leat_bound *from;
} leat_node_options;
#define LEAT_NODE(...) LEAT_OPTIONS(leat_node_options, __VA_ARGS__)

/** Checks the settings and locks the state folder. `topology` and `settings` must outlive the node,
 *  unchanged. */
LEAT_API LEAT_NODISCARD leat_error *leat_node_new(leat_topology *topology,
                                                  const leat_settings *settings,
                                                  const leat_node_options *options,
                                                  leat_node **out);

/** Joins the cluster and works until it is stopped, or meets an error that waiting cannot mend.
 *  It waits for a broker or an input topic that is not there. Call it once.
 *  A bounded run that is stopped before its end gives LEAT_ERR_UNAVAILABLE, and the next with the
 *  same bounds goes on to the same end.
 *  After LEAT_ERR_CALLBACK a thread may still be inside a call that never returned: end the
 *  process without freeing anything. */
LEAT_API LEAT_NODISCARD leat_error *leat_node_run(leat_node *node);

/** Makes leat_node_run() commit, hand its tasks over and return. A second call cuts the handover
 *  short. Any thread may call it, and so may a signal handler. */
LEAT_API void leat_node_stop(leat_node *node);

/** For a handler of SIGSEGV and the like. If this thread was in a callback, tells the cluster which
 *  record it was on, so that one record cannot kill node after node. Waits up to three seconds; let
 *  the signal end the process then. */
LEAT_API void leat_node_report_crash(leat_node *node, int signal_number);

/* Reading this node's own copies, active or not, with no HTTP. Any number of threads may call until
 * the node is freed, but no callback of the topology: these may wait for its commit. Results live
 * in `arena`. Errors: LEAT_ERR_UNAVAILABLE if no copy here is suitable, which <leat/client.h> is
 * for; LEAT_ERR_NOT_FOUND for no such store; LEAT_ERR_ARGUMENT. */

/** An absent key is no error: its row has a null value. */
LEAT_API LEAT_NODISCARD leat_error *leat_node_get(leat_node *node, const char *store,
                                                  leat_bytes key, const leat_read_options *options,
                                                  leat_arena *arena, const leat_row **row);

/** With LEAT_READ_PARTIAL, the partitions that other nodes hold are listed as missing. */
LEAT_API LEAT_NODISCARD leat_error *leat_node_scan(leat_node *node, const char *store,
                                                   const leat_scan_options *options,
                                                   leat_arena *arena, const leat_page **page);

/** Close the node's server first. */
LEAT_API void leat_node_free(leat_node *node);

LEAT_END
#endif
