/** A job that looks for a base which is further on than a task's local copy, and installs it beside
 *  that: a peer's copy that the changelog still links to, else a snapshot, else any peer's copy.
 *  A source that fails is passed over for the next. */
#ifndef LEAT_RUNTIME_COURIER_H
#define LEAT_RUNTIME_COURIER_H

#include "runtime/node.h"
#include "state/snapshot.h"

#define LEAT__INCOMING_SUFFIX ".incoming"
#define LEAT__STALE_SUFFIX ".stale"

typedef struct leat__courier {
    leat__job job; /**< It fails only if Kafka does not answer. */
    leat_node *node;
    leat__copy *copy;
    uint64_t beyond; /**< The last epoch that is of no use. */
    bool quiet;      /**< It has all been logged before. */
    char name[sizeof(((leat__copy *)0)->name) + sizeof LEAT__INCOMING_SUFFIX];

    leat__transfer transfer;
    _Atomic(const char *) source; /**< What it is fetching, or has installed. */

    bool installed;
    bool unsure; /**< The archive may have a snapshot, and did not give it. */
    leat__extent log;
    leat_error *trouble; /**< With the first source that failed. */
} leat__courier;

/** NULL if memory ran out. */
leat__courier *leat__courier_send(leat_node *node, leat__copy *copy, uint64_t beyond, bool quiet);

#endif
