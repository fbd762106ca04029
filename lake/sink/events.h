/** Telling Kafka what has become visible in a table. docs/lake-events.md has the format. */
#ifndef LEAT_LAKE_SINK_EVENTS_H
#define LEAT_LAKE_SINK_EVENTS_H

#include "lake/upkeep/inventory.h"

/** What waits to be told. `{0}` is nothing. */
typedef struct leat__events {
    const char *table;
    leat_buf records; /**< A line for each. */
    leat_buf note;
} leat__events;

/** The last step of `publish`: works out what has happened since the publication's note. */
leat_error *leat__events_gather(leat__events *events, const leat__lake *lake, leat_objects *table,
                                const leat__inventory *inventory,
                                const leat_publication *publication);

/** For `published`. Returns the next note. */
leat_bytes leat__events_forward(leat__events *events, leat_context *context,
                                const leat_publication *publication);

void leat__events_release(leat__events *events);

#endif
