/** How far a task has come: the part of an epoch that is not in its stores. It travels in the
 *  changelog and rests on the disk, as the versioned message of progress.proto. */
#ifndef LEAT_TOPOLOGY_PROGRESS_H
#define LEAT_TOPOLOGY_PROGRESS_H

#include "base/message.h"
#include <leat/arena.h>
#include <leat/error.h>

/** The next record to read. */
typedef struct leat__offset {
    int64_t offset; /**< -1: the task does not read this input. */
    int32_t index;  /**< Within a packed record; else 0. */
} leat__offset;

typedef struct leat__input_progress {
    const char *topic;
    leat__topic_id id;
    leat__offset next;
} leat__input_progress;

typedef struct leat__step_time {
    const char *step;
    int64_t time_ms;
} leat__step_time;

/** What is known of where a store's keys lie, and of its values. */
typedef struct leat__store_check {
    const char *store;
    const char *partitioner; /**< The name of the one that every key was checked against. */
    bool misplaced;          /**< It puts some key in another partition. */
    /** Its values' versions lie between these, though archived ones may be older. */
    uint32_t oldest_version, newest_version;
} leat__store_check;

typedef struct leat__progress {
    leat__input_progress *inputs;
    size_t input_count;
    /** So many more follow in `inputs`: those that an earlier topology read, and the last did not.
     */
    size_t dormant_count;
    int64_t stream_time_ms; /**< The task's; -1 before its first record. */
    leat__step_time *times;
    size_t time_count;
    leat__store_check *stores; /**< Every store that the task has ever had. */
    size_t store_count;
    uint32_t partitions; /**< Of its sub-topology; 0 before its first epoch. */
    struct Leat__Stored__Watermarks *watermarks; /**< NULL if it leads to no two-phase sink. */
} leat__progress;

void leat__progress_encode(const leat__progress *progress, leat_buf *out);

/** Empty bytes give the progress of a task that has never run. The result lives in `arena`. */
leat_error *leat__progress_decode(leat_bytes bytes, leat_arena *arena, leat__progress *progress);

/** NULL if it has none for `topic`, dormant or not. */
const leat__input_progress *leat__progress_input(const leat__progress *progress, const char *topic);

/** NULL if the task has never had `store`. */
const leat__store_check *leat__progress_store(const leat__progress *progress, const char *store);

/** Whether a lookup by `partitioner` might miss a key of `store` that this task holds: one is known
 *  to be misplaced, or the keys have yet to be checked against it. */
bool leat__progress_scatters(const leat__progress *progress, const char *store,
                             const char *partitioner);

#endif
