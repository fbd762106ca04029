/** What the parts of an import share. */
#ifndef LEAT_RUNTIME_IMPORT_PRIVATE_H
#define LEAT_RUNTIME_IMPORT_PRIVATE_H

#include "runtime/read_through.h"
#include "runtime/reset.h"
#include "runtime/seeder.h"
#include "runtime/start.h"
#include "topology/graph.h"
#include "topology/operators/table.h"
#include <leat/import.h>

/** A topic that the source reads, and where its group stands. */
typedef struct leat__import_feed {
    const char *topic;
    int32_t index; /**< In the layout; -1 for a repartition topic of the source's. */
    int32_t partitions;
    bool is_new; /**< The user wants none of its offsets. */
    leat__place *places;
    const char **metadata; /**< Whole, as that of `places` may not be. */
    /** Of an input: where the nodes go on, and the end of its log. */
    leat__place *nexts, *ends;
} leat__import_feed;

/** One store, and where it comes from. */
typedef struct leat__import_job {
    leat_import_store told;
    const leat__store_layout *store;
    const char *theirs; /**< Its name in Kafka Streams, if it comes from a changelog. */
    int32_t partitions; /**< Of the topic. */
    leat__place *starts, *ends;
    int64_t *times_ms; /**< By the store's partition: the latest that its entries show, or -1. */
    int64_t *their_times_ms; /**< The same by the topic's partition, before any conversion. */
    bool moves;              /**< Some entry goes to another partition than it comes from. */
} leat__import_job;

typedef struct leat__importer {
    leat_import_options options;
    leat__seeder *seeder;
    const leat__layout *layout;
    leat__start_rules rules;
    int64_t latest_ms;      /**< A later timestamp is a mistake, and moves no stream time. */
    bool is_stopped;        /**< The source is known to be. */
    bool replays;           /**< Some input takes no offsets, and has records to read. */
    leat__platform *source; /**< Its group is the one whose offsets are adopted. */
    leat__read_through reading;
    leat__names changelogs, repartitions; /**< The source's, less "APP-" and the ending. */
    leat__import_job *jobs;
    size_t job_count;
    leat__import_feed *feeds;
    size_t feed_count;
    leat_arena arena;
} leat__importer;

/* import_match.c */

bool leat__import_listed(const char *const *list, const char *name);

/** Finds the source's topics, and makes a job of each store that is the user's. */
leat_error *leat__import_match(leat__importer *import);

/* import_source.c */

/** Fills in the feeds, anew if it has done so before. */
leat_error *leat__import_read_offsets(leat__importer *import);

/** An error if the source has a node. It needs the feeds. */
leat_error *leat__import_check_stopped(leat__importer *import);

/** Checks that the source is drained, and finds each job's range of offsets. */
leat_error *leat__import_survey(leat__importer *import);

/** An error if the source has run since. */
leat_error *leat__import_check_unchanged(leat__importer *import);

/** NULL if `topic` is no input. */
const leat__import_feed *leat__import_feed_of(const leat__importer *import, const char *topic);

/* import_metadata.c */

/** From the metadata that Kafka Streams gives an offset: with a NULL `store` the partition's stream
 *  time, and otherwise how far that store has emitted its closed windows. False if it has none. */
bool leat__streams_time(const char *metadata, const char *store, leat_arena *arena,
                        int64_t *time_ms);

/* import_copy.c */

/** Reads a job's topic. Unless it `writes`, it only checks, counts, and learns the times. */
leat_error *leat__import_copy(leat__importer *import, leat__import_job *job, bool writes);

/* import_windows.c */

/** What a windowed table keeps beside its rows. */
typedef struct leat__import_windows {
    leat__importer *import;
    const leat__import_job *job;
    const leat_table *table; /**< NULL: the store is no such table's. */
    const leat__store_layout *timers, *lists;
    int64_t emitted_ms; /**< The source has emitted the windows that had closed by then. */
    leat_buf sessions;
    size_t settled;
    leat_arena keys;
} leat__import_windows;

leat__import_windows leat__import_windows_of(leat__importer *import, const leat__import_job *job);

/** Rows now come from this partition of the topic. */
void leat__import_windows_enter(leat__import_windows *windows, int32_t partition);

leat_error *leat__import_windows_take(leat__import_windows *windows, int32_t partition,
                                      const leat_entry *row, leat_arena *scratch);

/** No later row has the partition and key of an earlier one. */
leat_error *leat__import_windows_flush(leat__import_windows *windows);

void leat__import_windows_free(leat__import_windows *windows);

#endif
