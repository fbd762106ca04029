/** Each query adds its sources and steps to a topology, and returns its results. */
#ifndef NEXMARK_QUERIES_H
#define NEXMARK_QUERIES_H

#include <leat/leat.h>

#define WINDOW_MS 10000

leat_stream *nexmark_in_euros(leat_topology *topology);
leat_stream *nexmark_selection(leat_topology *topology);
leat_stream *nexmark_local_items(leat_topology *topology);
leat_stream *nexmark_hot_items(leat_topology *topology);
leat_stream *nexmark_highest_bids(leat_topology *topology);
leat_stream *nexmark_new_sellers(leat_topology *topology);

#endif
