/** Merging slices into new base files, as a job beside the writer. The results lie on tapes until a
 *  round adopts them, since only then is it known what the files are called. */
#ifndef LEAT_LAKE_SINK_COMPACTION_H
#define LEAT_LAKE_SINK_COMPACTION_H

#include "lake/sink/slice.h"
#include "lake/sink/tape.h"
#include <leat/job.h>
#include <stdatomic.h>

/** One slice, as it was when the job began, and what has been made of it. */
typedef struct leat__compacted {
    const char *partition;
    char file_id[LEAT__FILE_ID_BYTES];
    leat__lake_slice *slice;
    leat__blob base, tombstones;
    uint64_t rows, deletes;
    const uint64_t *name_offsets; /**< Where the base file holds its own name. */
    size_t name_count;
    struct leat__compacted *next;
} leat__compacted;

typedef struct leat__compaction {
    const leat__lake *lake;
    leat_objects *table;
    leat__schema *stored;
    leat__compacted *items;
    size_t count, input_files;
    uint64_t input_bytes;
    leat__tape bases, tombstones;
    atomic_bool stop;
    leat_arena arena;
} leat__compaction;

leat_error *leat__compaction_new(const leat__lake *lake, const leat__schema *schema,
                                 leat__compaction **out);

bool leat__compaction_is_full(const leat__compaction *compaction);

/** Copies its arguments. */
leat_error *leat__compaction_add(leat__compaction *compaction, const char *partition,
                                 const char *file_id, const leat__lake_slice *slice,
                                 const leat__compacted **item);

/** The job's `user` is the compaction. */
extern const leat_work leat__compaction_work;

/** Writes out a finished base file, with `name` in it. */
leat_error *leat__compacted_write_base(const leat__compacted *item, const char *name,
                                       leat__outlet outlet);
leat_error *leat__compacted_write_tombstones(const leat__compacted *item, leat__outlet outlet);

#endif
