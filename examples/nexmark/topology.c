/* The query qN is the application nexmark-qN, and writes to the topic of that name. */
#include "nexmark.h"
#include "queries.h"

static const struct {
    const char *query;
    const char *name;
    leat_stream *(*build)(leat_topology *topology);
} queries[] = {
    {"q1", "nexmark-q1", nexmark_in_euros},     {"q2", "nexmark-q2", nexmark_selection},
    {"q3", "nexmark-q3", nexmark_local_items},  {"q5", "nexmark-q5", nexmark_hot_items},
    {"q7", "nexmark-q7", nexmark_highest_bids}, {"q8", "nexmark-q8", nexmark_new_sellers},
};

leat_topology *nexmark_topology(const char *query)
{
    for (size_t i = 0; i < sizeof queries / sizeof *queries; i++) {
        if (strcmp(query, queries[i].query) != 0) continue;
        leat_topology *topology = leat_topology_new(queries[i].name);
        leat_sink(queries[i].build(topology), queries[i].name, NULL);
        return topology;
    }
    return NULL;
}
