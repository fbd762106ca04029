/** Reads the control records on the one partition of the plan topic or the status topic. */
#ifndef LEAT_RUNTIME_TAIL_H
#define LEAT_RUNTIME_TAIL_H

#include "runtime/node.h"

typedef struct leat__tail {
    leat_node *node;
    leat__reader *reader;
    int32_t topic;
    bool reached_end; /**< At some time since it was opened. */
    int64_t logged_ms;
} leat__tail;

/** `control` lasts until the call returns, and `bytes` is its encoding. */
typedef leat_error *leat__tail_visitor(const Leat__Control *control, leat_bytes bytes, void *user);

/** `offset` may be LEAT__LOG_START. `bell` rings when there is something to read. */
leat_error *leat__tail_open(leat_node *node, int32_t topic, int64_t offset, leat__bell *bell,
                            leat__tail *tail);

/** Visits what has arrived, without waiting. Damaged records, and statuses of a later format, are
 *  logged and passed over. */
leat_error *leat__tail_read(leat__tail *tail, leat__tail_visitor *visit, void *user);

void leat__tail_close(leat__tail *tail);

#endif
