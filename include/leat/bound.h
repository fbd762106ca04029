/** Where a bounded run, or a backfill, begins or ends in each partition of its inputs. */
#ifndef LEAT_BOUND_H
#define LEAT_BOUND_H

#include <leat/api.h>
#include <stddef.h>
#include <stdint.h>

LEAT_BEGIN

typedef enum leat_bound_kind {
    LEAT_BOUND_END = 0,       /**< As it is when the run first starts. */
    LEAT_BOUND_EARLIEST = 1,  /**< The first record that Kafka still has. */
    LEAT_BOUND_COMMITTED = 2, /**< Where the application stands. */
    LEAT_BOUND_TIME = 3,      /**< The first record with a Kafka timestamp of `time_ms` or later. */
    LEAT_BOUND_OFFSETS = 4
} leat_bound_kind;

/** The record at a beginning is read, and the one at an end is not. */
typedef struct leat_bound {
    size_t struct_size;
    int64_t kind;    /**< A leat_bound_kind. */
    int64_t time_ms; /**< It must have passed. */
    /** "TOPIC:PARTITION:OFFSET,...". A partition that a beginning leaves out is read from its first
     *  record, and one that an end leaves out is not read. */
    const char *offsets;
} leat_bound;
#define LEAT_BOUND(...) LEAT_OPTIONS(leat_bound, __VA_ARGS__)

LEAT_END
#endif
