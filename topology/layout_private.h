/** What a layout keeps for the rest of this module. */
#ifndef LEAT_TOPOLOGY_LAYOUT_PRIVATE_H
#define LEAT_TOPOLOGY_LAYOUT_PRIVATE_H

#include "topology/graph.h"
#include "topology/layout.h"

/** Where a sink or either half of a repartition meets its topic. */
typedef struct leat__route {
    int32_t topic;
    const leat_partitioner *partitioner;
} leat__route;

struct leat__layout_private {
    leat_arena arena;
    const leat_partitioner *input_partitioner;
    leat__route *routes; /**< By node. */
};

bool leat__layout_has_store(const leat__layout *layout, size_t subtopology);
bool leat__layout_reads_sources(const leat__layout *layout, size_t subtopology);

#endif
