/** A lake source's steps.
 *
 *      events ─► those of its table ─► topic, 1 partition ─► giver.c ◄─ jobs: follower.c
 *
 *  The topic gives each source a task of its own, however the events are partitioned or shared. */
#ifndef LEAT_LAKE_SOURCE_SOURCE_H
#define LEAT_LAKE_SOURCE_SOURCE_H

#include "lake/source/cursor.h"
#include <leat/lake_source.h>

/** It lies in the topology's arena, and never changes once that is finished. */
typedef struct leat__lake_source {
    leat_lake_source_options options; /**< With a `table`, and a `url` or `storage`. */
    const char *name;
    const char *step, *store;
    leat__lake_cursor start;
} leat__lake_source;

/** A new handle on the table's folder. */
leat_error *leat__source_open_storage(const leat__lake_source *source, leat_objects **out);

/** Names the source in `error`, which may be NULL. */
leat_error *leat__source_error(const leat__lake_source *source, leat_error *error);

leat_stream *leat__add_giver(leat_stream *events, leat__lake_source *source);

#endif
