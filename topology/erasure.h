/** A task's part in erasing a key: removing its entries, a slice at a time between records. */
#ifndef LEAT_TOPOLOGY_ERASURE_H
#define LEAT_TOPOLOGY_ERASURE_H

#include "topology/task.h"

/** Whether only an operator or a sink knows what its entries mean, so that none can be erased. */
bool leat__store_is_private(const leat__layout *layout, const leat__store_layout *store);

/** Whether it is private, and yet loses a key together with some other store. */
bool leat__store_is_attached(const leat__layout *layout, const leat__store_layout *store);

typedef enum leat__removal_phase {
    LEAT__REMOVAL_FLUSHES,
    LEAT__REMOVAL_MOVING,
    LEAT__REMOVAL_HOT,
    LEAT__REMOVAL_COLD,
    LEAT__REMOVAL_FLUSHES_AGAIN,
    LEAT__REMOVAL_UNLISTS,
    LEAT__REMOVAL_COMMITS,
    LEAT__REMOVAL_DONE
} leat__removal_phase;

/** The caller fills in the first three, zeroes the rest, and frees `next`. */
typedef struct leat__removal {
    const leat__store_layout *store;
    leat_bytes key; /**< Without times. */
    bool only_counts;

    leat__removal_phase phase;
    uint64_t entries; /**< Found in `store`. */
    bool in_aid;      /**< It has gone on to the store that an operator keeps beside that. */
    uint64_t awaited_sequence;
    leat_buf next;
} leat__removal;

/** An error is the removal's, which ends with it; the task can go on. */
leat_error *leat__removal_step(leat__removal *removal, leat__task *task, leat__turn *turn);

#endif
