/** Windows: how an aggregate divides time, and the keys of its rows. docs/operators.md has the
 *  rules, which are those of Kafka Streams. */
#ifndef LEAT_WINDOW_H
#define LEAT_WINDOW_H

#include <leat/arena.h>
#include <leat/partitioner.h>

LEAT_BEGIN

typedef enum leat_window_kind {
    /** From each multiple of `advance_ms`, up to but not including the end. */
    LEAT_WINDOW_HOPPING = 0,
    /** One for each distinct set of a key's records; both ends included. */
    LEAT_WINDOW_SLIDING = 1,
    /** From a key's first record to its last, with no gap over `gap_ms`. */
    LEAT_WINDOW_SESSIONS = 2
} leat_window_kind;

typedef enum leat_window_flag {
    /** A record that is too late for all its windows is a dead letter too. */
    LEAT_DEAD_LETTER_LATE = 1
} leat_window_flag;

typedef struct leat_window {
    size_t struct_size;
    int64_t kind;       /**< A leat_window_kind. */
    int64_t length_ms;  /**< Required, except for sessions. */
    int64_t advance_ms; /**< For hopping ones. 0: `length_ms`, which makes tumbling windows. */
    int64_t gap_ms;     /**< Required for sessions. */
    int64_t grace_ms;   /**< How long a window stays open after its end. */
    int64_t keep_ms;    /**< How long, at least, queries still find a closed one. */
    uint64_t flags;     /**< Any of leat_window_flag. */
} leat_window;
#define LEAT_WINDOW(...) LEAT_OPTIONS(leat_window, __VA_ARGS__)

/** A key with its window. Its layout is fixed for good. */
typedef struct leat_windowed {
    leat_bytes key;
    int64_t start_ms;
    int64_t end_ms;
} leat_windowed;

/** The key of a windowed row, as Kafka Streams' serdes write it: the key and then the start; or,
 *  for sessions, the key, the end and the start. Times are Java's longs. */
LEAT_API leat_bytes leat_window_key_encode(const leat_window *window, leat_arena *arena,
                                           const leat_windowed *windowed);

/** Borrows from `key`. False if that is null or too short. */
LEAT_API bool leat_window_key_decode(const leat_window *window, leat_bytes key,
                                     leat_windowed *windowed);

/** For a sink: murmur2 of the key without its window, as Kafka Streams places such keys. */
LEAT_API const leat_partitioner *leat_partitioner_windowed(const leat_window *window);

LEAT_END
#endif
