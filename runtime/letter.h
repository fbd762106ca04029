/** One dead letter, taken apart. Nothing here needs Kafka. */
#ifndef LEAT_RUNTIME_LETTER_H
#define LEAT_RUNTIME_LETTER_H

#include "topology/levers.h"

/** Its place in the dead-letter topic, written PARTITION:OFFSET. */
typedef struct leat__letter_id {
    int64_t partition, offset;
} leat__letter_id;

/** It borrows from its message. Texts that it lacks are null, and numbers -1. */
typedef struct leat__letter {
    leat__letter_id id;
    int64_t written_ms;
    leat_record record; /**< As it was before it became a letter. */
    leat_bytes reason, step, topic, changelog;
    int64_t partition, partitions, offset, index;
    leat_bytes obstacle; /**< Why it cannot be replayed. */
    bool replayed;
} leat__letter;

leat__letter leat__letter_read(const leat__message *message, int32_t partition);

bool leat__letter_id_read(leat_bytes text, leat__letter_id *id);

/** For qsort(). */
int leat__letter_id_compare(const void *a, const void *b);

/** A letter must meet all that is set. */
typedef struct leat__letter_filter {
    const leat__letter_id *ids;
    size_t id_count;
    const char *topic, *step, *key;
    const char *reason;         /**< A part of it. */
    int64_t partition;          /**< Of its task; -1: any. */
    int64_t since_ms, until_ms; /**< When it was written. `until_ms` is left out; 0: no end. */
} leat__letter_filter;

bool leat__letter_matches(const leat__letter *letter, const leat__letter_filter *filter);

/** The record to write to the letter's topic and partition. False if `arena` ran out. */
bool leat__letter_replay(const leat__letter *letter, int64_t wall_ms, leat_arena *arena,
                         leat_record *record);

#endif
