/** A sink that writes somewhere other than Kafka, exactly once.
 *
 *      stream ─► topic ─► writers ─► topic, 1 partition ─► publisher ─► published rounds
 *
 *  Time is cut into rounds. A writer gathers a round's records, and at its end *prepares* them: it
 *  makes them durable where no reader looks, and gives a receipt. leat *commits* the receipt with
 *  the writer's offsets. Once every writer is past the round, one task *publishes* its receipts.
 *
 *  A node may die, or be replaced while it still runs, at any step. So:
 *  - what `prepare` writes must have a name of its own, such as one with the round's `attempt`;
 *  - `publish` may be repeated, even beside or after the publishing of later rounds;
 *  - once a round is published, whatever else was prepared for it or before it is garbage. */
#ifndef LEAT_TWO_PHASE_H
#define LEAT_TWO_PHASE_H

#include <leat/processor.h>

LEAT_BEGIN

#define LEAT_MAX_RECEIPT_BYTES 67108864

/** The library makes these, and they may gain fields. */
typedef struct leat_round {
    /** Names the round. It is a whole second, close to the broker's clock, and above that of each
     *  round that this writer has committed. */
    int64_t time_ms;
    int64_t writer; /**< From 0. */
    /** Up to 48 letters, digits and '-' that differ each time that a writer is opened. */
    const char *attempt;
    /** If each input partition is in time order, this writer has had all of its records with an
     *  earlier timestamp. It never falls. -1 until every partition has been heard from. */
    int64_t watermark_ms;
} leat_round;

/** Likewise. */
typedef struct leat_publication {
    int64_t time_ms;
    int64_t previous_ms; /**< Of the last round before it that had receipts. 0: none. */
    /** The same for the whole life of the sink, and another after a reset. Made as `attempt` is. */
    const char *identity;
    /** By writer, without empty ones. With none, it says only that the round has passed. */
    const leat_bytes *receipts;
    size_t receipt_count;
    const char *attempt; /**< As a round's, but for each time that the publisher is opened. */
    leat_bytes note;     /**< What `published` last returned. Empty before that. */
} leat_publication;

typedef struct leat_two_phase {
    size_t struct_size;
    int64_t interval_ms;                 /**< Of rounds, rounded up to seconds. 0: 60,000. */
    int64_t writers;                     /**< 0: as many as the stream has partitions. */
    const leat_partitioner *partitioner; /**< Takes a key to its writer. NULL: murmur2. */

    /* A writer. Its callbacks never overlap, but for `interrupt`. */
    const char *const *stores;
    /** As a processor's. What it returns is `writer` below. NULL: that is `user`. */
    void *(*open)(leat_context *context, void *user);
    /** Required. What it keeps in memory cannot be undone, so check records in an earlier step:
     *  here any failure parks the task, which starts again from its last round. */
    leat_handler *write;
    /** Required. Runs on another thread at the end of every round, even one with no records, while
     *  the writer's input waits. An error parks the task likewise. */
    leat_error *(*prepare)(const leat_round *round, leat_buf *receipt, void *writer);
    /** Follows it on the task's thread. What it writes to stores commits with the receipt. */
    void (*prepared)(leat_context *context, void *writer);
    /** Asks a `prepare` to give up, since the task is leaving. */
    void (*interrupt)(void *writer);
    void (*close)(void *writer); /**< On any thread. */

    /* The publisher, likewise. */
    /** Must not wait for anything. NULL: `publisher` is `user`. */
    leat_error *(*open_publisher)(void *user, void **publisher);
    /** Required. Runs on another thread, for one round at a time, in order. After an error it is
     *  called again with the same round, less and less often. */
    leat_error *(*publish)(const leat_publication *publication, void *publisher);
    /** Follows one that has succeeded, on the task's thread, and may start jobs. What it forwards
     *  is the sink's stream, and commits exactly once together with the note that it returns. */
    leat_bytes (*published)(leat_context *context, const leat_publication *publication,
                            void *publisher);
    void (*interrupt_publisher)(void *publisher);
    void (*close_publisher)(void *publisher);

    void (*destroy)(void *user); /**< As a processor's. */
} leat_two_phase;
#define LEAT_TWO_PHASE(...) LEAT_OPTIONS(leat_two_phase, __VA_ARGS__)

/** Adds the sub-topologies NAME.write and NAME.publish. Unless there is a `published`, the stream
 *  that it returns has a record for each round with receipts, once that is published; the record's
 *  timestamp is the round's time. */
LEAT_API leat_stream *leat_two_phase_sink(leat_stream *stream, const char *name,
                                          const leat_two_phase *sink, void *user);

/** For a `write` that is full: ends the writer's round after this record. */
LEAT_API void leat_end_round(leat_context *context);

LEAT_END
#endif
