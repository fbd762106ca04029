/** Files on their way into a table. A writer puts them in the staging folder, where no reader
 * looks, under names that begin with their round's instant. The publisher copies them into the
 * table and then removes them, so at any moment a committed file is in one of the two places. */
#ifndef LEAT_LAKE_SINK_STAGING_H
#define LEAT_LAKE_SINK_STAGING_H

#include "lake/blob.h"
#include "lake/hudi/timeline.h"
#include "lake/sink.pb-c.h"
#include "lake/sink/sink.h"

typedef Leat__Sink__File leat__lake_file;

/** One writer's files of one round. */
typedef struct leat__staging {
    leat_objects *table;
    const leat_round *round;
    const char *folder; /**< NULL: the staging folder. */
    char instant[LEAT__INSTANT_BYTES];
    uint64_t files, rows; /**< So far. They number the next. */
} leat__staging;

/** A file that is being staged. Nothing is asked of the storage before its first byte. */
typedef struct leat__staged {
    leat_objects *table;
    leat__lake_file *file; /**< Its `bytes` and `checksum` follow what has been written. */
    leat_upload *upload;
    struct XXH3_state_s *hash;
} leat__staged;

/** A file with that path, and a new name in the staging folder. NULL if memory ran out. */
leat__lake_file *leat__staging_name(leat__staging *staging, const char *path, leat_arena *arena);

/** As an outlet's `write`. */
leat_error *leat__staged_write(leat_bytes piece, void *staged);

/** Makes the file durable, unless there has been an `error`, which it passes on. */
leat_error *leat__staged_end(leat__staged *staged, leat_error *error);

/** Stages a committed file again, as `copy`. */
leat_error *leat__staging_copy(leat_objects *table, const leat__lake_file *file,
                               leat__lake_file *copy);

/** A committed file, wherever it is. */
typedef struct leat__whereabouts {
    leat_objects *table;
    const leat__lake_file *file;
} leat__whereabouts;

leat__blob leat__blob_of_file(const leat__whereabouts *whereabouts);

#endif
