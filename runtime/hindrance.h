/** What keeps a granted task from starting, other than the work of its restore. An earlier owner's
 *  open transaction does so in any failover, but one that the broker has lost does so for ever. */
#ifndef LEAT_RUNTIME_HINDRANCE_H
#define LEAT_RUNTIME_HINDRANCE_H

#include <leat/node.h>

struct leat__copy;

/** Part of a copy, under the node's lock. */
typedef struct leat__hindrance {
    leat_error *reason; /**< NULL if there is none. */
    uint64_t grant;     /**< It says nothing of any other. */
    int64_t since_ms;
    bool logged;
} leat__hindrance;

/** Takes `reason`, and the lock. Warns once it has outlasted what Kafka ends by itself. */
void leat__hindrance_note(leat_node *node, struct leat__copy *copy, leat_error *reason);

/* With the lock held. */

void leat__hindrance_clear(struct leat__copy *copy);

/** NULL unless it has lasted a few seconds. */
const char *leat__hindrance_reason(const leat_node *node, const struct leat__copy *copy);

#endif
