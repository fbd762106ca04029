/** Which task an entry belongs to, at any number of partitions. */
#ifndef LEAT_TOPOLOGY_HOME_H
#define LEAT_TOPOLOGY_HOME_H

#include "topology/layout.h"

typedef enum leat__home_kind {
    LEAT__HOME_UNKNOWN,
    LEAT__HOME_BY_KEY,
    /** Every task has these few keys. Of a key's values, the greatest in byte order suits all. */
    LEAT__HOME_EVERYWHERE,
    LEAT__HOME_DERIVED /**< An agenda, which is made again from its store. */
} leat__home_kind;

typedef struct leat__home {
    leat__home_kind kind;
    const leat_partitioner *partitioner;
    /** The key that the partitioner takes; null if any task will do. */
    leat_bytes (*key_of)(leat_bytes key, leat_bytes value);
    /** Two tasks may have the same key, whose end nothing reads. */
    bool numbered;
} leat__home;

leat__home leat__home_of(const leat__layout *layout, const leat__store_layout *store);

/** Whether the store tells what a two-phase sink has written, and so belongs with that. */
bool leat__is_of_sink(const leat__layout *layout, const leat__store_layout *store);

/** For LEAT__HOME_BY_KEY. False if any task will do. */
bool leat__home_partition(const leat__home *home, leat_bytes key, leat_bytes value,
                          int32_t partitions, int32_t *partition);

#endif
