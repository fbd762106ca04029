/** A stream of the changes to a table that a lake sink writes, in this application or another,
 *  exactly once. docs/lake-events.md is the manual.
 *
 *      leat_lake_source(topology, "orders", LEAT_LAKE_SOURCE(.topic = "shop-lake-events"));
 */
#ifndef LEAT_LAKE_SOURCE_H
#define LEAT_LAKE_SOURCE_H

#include <leat/lake.h>

LEAT_BEGIN

/** Where the topology's own lake sinks publish their events; NULL if they publish none. For a
 *  leat_builder that reads `application.id` and `lake.events.topic`. It lasts as the topology does.
 */
LEAT_API const char *leat_lake_events_topic(leat_topology *topology, const leat_settings *settings);

/** On each record: the instant of the commit that made the change. */
#define LEAT_HEADER_INSTANT "leat.instant"

typedef enum leat_lake_start {
    LEAT_LAKE_FROM_SNAPSHOT = 0, /**< With every row that the table has. */
    LEAT_LAKE_FROM_NOW = 1       /**< After the commit that is the latest when it first looks. */
} leat_lake_start;

/** Changes that can no longer be read. The library makes these, and they may gain fields. */
typedef struct leat_lake_gap {
    const char *table;
    const char *after;    /**< The last instant that has been given whole; or NULL. */
    const char *earliest; /**< The oldest commit that the table still has. */
    /** The records that have been given since `after`, whose rows would come again. */
    int64_t repeats;
    const char *reason; /**< In words. */
} leat_lake_gap;

/** True: the source goes on from a snapshot, with the rows that last changed after `gap->after`,
 *  and without the deletes. False: the task parks. What it forwards comes ahead of those rows. */
typedef bool leat_lake_gap_handler(leat_context *context, const leat_lake_gap *gap, void *user);

typedef struct leat_lake_source_options {
    size_t struct_size;
    const char *topic; /**< Required. That of the table's events, such as "APP-lake-events". */
    const char *table; /**< NULL: the source's name. */
    const char *url;   /**< The table's folder. NULL: its name, below `lake.url`. */
    leat_lake_storage *storage; /**< In place of a URL. */

    /* These two count only the first time that it runs. */
    int64_t start;     /**< A leat_lake_start. */
    const char *after; /**< In place of that: an instant, exclusive. */

    leat_lake_gap_handler *on_gap; /**< NULL: the task parks. */
    void *user;                    /**< For `storage` and `on_gap`. */
} leat_lake_source_options;
#define LEAT_LAKE_SOURCE(...) LEAT_OPTIONS(leat_lake_source_options, __VA_ARGS__)

/** A record for each row that a commit has added or changed, in the order of the commits. Its value
 *  is the row as JSON, or null for a delete; its key is the row's, or null if the table has none;
 *  and its timestamp is the commit's. The stream has one partition, in the sub-topology
 *  lake-source.NAME. */
LEAT_API leat_stream *leat_lake_source(leat_topology *topology, const char *name,
                                       const leat_lake_source_options *options);

LEAT_END
#endif
