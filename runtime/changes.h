/** Committed changes of any task, read from its changelog from now on. This needs no copy, takes
 *  nothing from a lane, and is not disturbed when a task moves. One thread uses it. */
#ifndef LEAT_RUNTIME_CHANGES_H
#define LEAT_RUNTIME_CHANGES_H

#include "runtime/node.h"

typedef struct leat__changes leat__changes;

/** Tasks are numbered as in the layout. Bytes are borrowed for the call. */
typedef struct leat__change_visitor {
    /** The changes of one store in one epoch follow. False skips them. */
    bool (*store)(void *user, size_t task, leat_bytes name, leat_bytes progress);
    /** A null value is a deletion. `version` is the leat_value_version that it has. */
    void (*change)(void *user, leat_bytes key, leat_bytes value, uint32_t version);
    /** Some of the task's changes cannot be read, and later ones will follow. */
    void (*gap)(void *user, size_t task, const char *reason);
    void *user;
} leat__change_visitor;

/** `bell` is rung when there is something to poll. The node is ready. */
leat_error *leat__changes_open(leat_node *node, leat__bell *bell, leat__changes **out);
void leat__changes_close(leat__changes *changes);

/** Follows the tasks marked in `wanted`, and no others. Once it has succeeded, all that they commit
 *  from then on will be visited. It may wait for Kafka. */
leat_error *leat__changes_follow(leat__changes *changes, const bool *wanted);

/** Visits what has arrived, and sets `*more` if there was any. After an error, close it. */
leat_error *leat__changes_poll(leat__changes *changes, const leat__change_visitor *visitor,
                               bool *more);

#endif
