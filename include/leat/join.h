/** Joins. Except with a foreign key or a global table, the two sides must be co-partitioned, which
 *  is checked at the start; a stream whose keys may have changed is repartitioned first.
 *  docs/operators.md has the rules, which are those of Kafka Streams. */
#ifndef LEAT_JOIN_H
#define LEAT_JOIN_H

#include <leat/global.h>
#include <leat/table.h>

LEAT_BEGIN

/** Returns the joined value, in memory such as a leat_mapper may return. A side with no match is
 *  null. */
typedef leat_bytes leat_joiner(leat_context *context, leat_bytes key, leat_bytes left,
                               leat_bytes right, void *user);

typedef enum leat_join_type {
    LEAT_JOIN_INNER = 0,
    LEAT_JOIN_LEFT = 1,
    LEAT_JOIN_OUTER = 2 /**< Only of two streams, or of two tables by their keys. */
} leat_join_type;

/** A field that a join has no use for must be left out. */
typedef struct leat_join_options {
    size_t struct_size;
    leat_joiner *join; /**< Required. */
    void *user;        /**< For `join` and `key`. */
    int64_t type;      /**< A leat_join_type. */
    /** The key of the right row for a left record or row; null if it has none. It must be pure. */
    leat_mapper *key;
    int64_t before_ms;
    int64_t after_ms;
    int64_t grace_ms;
    const leat_table_options *table; /**< Of the result. */
} leat_join_options;
#define LEAT_JOIN(...) LEAT_OPTIONS(leat_join_options, __VA_ARGS__)

/** Pairs each left record with the right ones of its key from `before_ms` before it to `after_ms`
 *  after it. One with no match is given up once stream time is `grace_ms` beyond that. */
LEAT_API leat_stream *leat_join_streams(leat_stream *left, leat_stream *right, const char *name,
                                        const leat_join_options *options);

/** Looks each record's key up in `table`: its current row, or, if it has a history, its row at the
 *  record's time. With a history, `grace_ms` makes records wait for that much stream time first. */
LEAT_API leat_stream *leat_join_table(leat_stream *stream, leat_table *table, const char *name,
                                      const leat_join_options *options);

/** Looks each record up in `table`, by `key` if that is given, or else by its own key. */
LEAT_API leat_stream *leat_join_global(leat_stream *stream, const leat_global *table,
                                       const leat_join_options *options);

/** Joins the rows with equal keys; or, with `key`, each left row with the right row that it points
 *  to. The result has the left keys, and is kept in the store `name`. */
LEAT_API leat_table *leat_join_tables(leat_table *left, leat_table *right, const char *name,
                                      const leat_join_options *options);

LEAT_END
#endif
