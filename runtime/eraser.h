/** Orders to erase a key, on their way from any thread to the lane that runs the task. They live in
 *  memory only, so no key is stored for the sake of erasing it. */
#ifndef LEAT_RUNTIME_ERASER_H
#define LEAT_RUNTIME_ERASER_H

#include "runtime/scrubber.h"
#include "topology/erasure.h"

/** Once its job is no longer running, it has either an error or `removal.entries`. */
typedef struct leat__erase_order {
    leat__job job;
    leat__copy *copy;
    leat__lane *lane;
    struct leat__erase_order *next;
    leat__removal removal;
    char key[];
} leat__erase_order;

/** Copies the key. `*out` stays NULL unless the task runs here. Any thread. */
leat_error *leat__erase_order_post(leat_node *node, leat__copy *copy, const leat__removal *removal,
                                   leat__erase_order **out);

/** False once it has ended, or can no longer begin. */
bool leat__erase_order_is_pending(leat_node *node, leat__erase_order *order);

/** Lets go of it, and gives its outcome. One that has begun goes on. */
leat_error *leat__erase_order_end(leat_node *node, leat__erase_order *order, uint64_t *entries);

/** The caller fills in the scrubber, and zeroes the rest. */
typedef struct leat__eraser {
    leat__scrubber scrubber;
    leat__erase_order *order; /**< The one being carried out. */
} leat__eraser;

/** These are for the lane. An error is the task's. */
leat_error *leat__eraser_step(leat__eraser *eraser, leat__turn *turn);
void leat__eraser_close(leat__eraser *eraser);

#endif
