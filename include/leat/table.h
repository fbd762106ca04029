/** Tables: the latest row of each key, or of each key and window, kept in the store `name`.
 *
 *  Records with a null key are skipped. A stream whose keys may have changed is first
 *  repartitioned, under `name`. Operators name their other steps and stores NAME.SOMETHING. */
#ifndef LEAT_TABLE_H
#define LEAT_TABLE_H

#include <leat/stream.h>
#include <leat/window.h>

LEAT_BEGIN

typedef struct leat_table leat_table;

typedef enum leat_emit {
    LEAT_EMIT_LATEST = 0,  /**< Each key's last update in a commit, without headers. */
    LEAT_EMIT_EVERY = 1,   /**< Every update, with its record's headers. */
    LEAT_EMIT_ON_CLOSE = 2 /**< Each window once, when it closes, without headers. */
} leat_emit;

/** Returns the row after `record` is added to it, in memory such as a leat_mapper may return.
 *  Null deletes the row. */
typedef leat_bytes leat_aggregator(leat_context *context, leat_bytes row, const leat_record *record,
                                   void *user);

typedef struct leat_table_options {
    size_t struct_size;
    const leat_serde *key;               /**< Without any window. NULL: strings. */
    const leat_serde *value;             /**< NULL: bytes; for a count, int64. */
    const leat_partitioner *partitioner; /**< As in leat_store_options. */
    int64_t emit;                        /**< A leat_emit. */
    const leat_policy *policy;           /**< What it does to rows is no update of the table. */
    const leat_window *window;           /**< For aggregates of streams. NULL: none. */
    /** Adds a later session's row, as the record's value, to an earlier one's. Sessions need it,
     *  except in a count or a reduce. */
    leat_aggregator *merge;
    /** For leat_to_table(): keeps versions that were current within this much stream time, and
     *  emits every update. 0: none are kept. It may be LEAT_ZERO_MS. */
    int64_t history_ms;
    const leat_value_version *value_version; /**< Of its rows. NULL: 0. */
} leat_table_options;
#define LEAT_TABLE(...) LEAT_OPTIONS(leat_table_options, __VA_ARGS__)

/** Each key's last record. A null value deletes the row. */
LEAT_API leat_table *leat_to_table(leat_stream *stream, const char *name,
                                   const leat_table_options *options);

/* Aggregates. A row's timestamp is the largest that it has seen. Null values are skipped, except in
 * hopping windows and sessions, which count and add them as Kafka Streams does. */

/** How many records each key has had, as Java's long. */
LEAT_API leat_table *leat_count(leat_stream *stream, const char *name,
                                const leat_table_options *options);

/** A key's first value is its row, and `add` is called for the later ones. */
LEAT_API leat_table *leat_reduce(leat_stream *stream, const char *name, leat_aggregator *add,
                                 void *user, const leat_table_options *options);

/** `add` is called for every record, with a null row for a key's first. */
LEAT_API leat_table *leat_aggregate(leat_stream *stream, const char *name, leat_aggregator *add,
                                    void *user, const leat_table_options *options);

/** One input of a cogroup. Its layout is fixed for good. */
typedef struct leat_group {
    leat_stream *stream;
    leat_aggregator *add;
    void *user; /**< The first group's is also given to `merge`. */
} leat_group;

/** leat_aggregate() of several streams into one table. Their order is durable. Each has its own
 *  stream time, so it cannot emit on close; use leat_suppress(). */
LEAT_API leat_table *leat_cogroup(const leat_group *groups, size_t count, const char *name,
                                  const leat_table_options *options);

typedef struct leat_grouping {
    size_t struct_size;
    /** Required, and pure. Sets a row's group as its key, and may change its value. A null key or
     *  value leaves the row out. Go by the key and value alone: an old row comes with the timestamp
     *  and headers of the update that replaces it. */
    leat_editor *group;
    leat_aggregator *add; /**< Both or neither. Neither: the rows are counted. */
    leat_aggregator *subtract;
    void *user;
} leat_grouping;
#define LEAT_GROUPING(...) LEAT_OPTIONS(leat_grouping, __VA_ARGS__)

/** Aggregates a table's rows by group. An update subtracts the old row and adds the new one. */
LEAT_API leat_table *leat_regroup(leat_table *table, const char *name,
                                  const leat_grouping *grouping, const leat_table_options *options);

/* Views, which store nothing. Their callbacks must be pure, since they also run on old rows and for
 * joins; they never see a null value. To query one, store it: leat_to_table(leat_changes(view)). */

/** The rows for which `keep` is true. */
LEAT_API leat_table *leat_filter_rows(leat_table *table, leat_predicate *keep, void *user);

/** Each row with a new value. */
LEAT_API leat_table *leat_map_rows(leat_table *table, leat_mapper *value, void *user);

typedef struct leat_suppress_options {
    size_t struct_size;
    /** How much stream time a key's first update waits for later ones. It may be LEAT_ZERO_MS.
     *  0: until its window closes, and deletions are never passed on. */
    int64_t limit_ms;
} leat_suppress_options;
#define LEAT_SUPPRESS(...) LEAT_OPTIONS(leat_suppress_options, __VA_ARGS__)

/** Holds updates back, in the store `name`, and passes on only each key's latest. */
LEAT_API leat_table *leat_suppress(leat_table *table, const char *name,
                                   const leat_suppress_options *options);

/** The table's updates. A deleted row has a null value. A windowed row's key is that of
 *  leat_window_key_encode(). */
LEAT_API leat_stream *leat_changes(leat_table *table);

/** The records that were too late for all their windows, or for a versioned table's history. */
LEAT_API leat_stream *leat_late(leat_table *table);

LEAT_END
#endif
