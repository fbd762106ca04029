/** File groups: the names of their files, and reading their newest slice back. */
#ifndef LEAT_LAKE_SINK_SLICE_H
#define LEAT_LAKE_SINK_SLICE_H

#include "lake/sink/merge.h"
#include "lake/sink/staging.h"

typedef Leat__Sink__Slice leat__lake_slice;

/** A UUID and "-0". */
#define LEAT__FILE_ID_BYTES 39

/** A UUID made from `seed`, which begins with `bucket` unless that is negative. */
void leat__file_id(leat_bytes seed, int64_t bucket, char out[LEAT__FILE_ID_BYTES]);

/* Paths within the table, in `arena`. NULL if memory ran out. */
const char *leat__base_path(leat_arena *arena, const char *partition, const char *file_id,
                            const char *instant);
const char *leat__log_path(leat_arena *arena, const char *partition, const char *file_id,
                           const char *base_instant, size_t number);

/** What follows the last '/'. */
const char *leat__path_name(const char *path);

/** What precedes it. */
leat_bytes leat__path_partition(const char *path);

/** An empty slice with room for `logs` logs. NULL if memory ran out. */
leat__lake_slice *leat__slice_new(leat_arena *arena, const char *instant, size_t logs);

leat_bytes leat__slice_encode(const leat__lake_slice *slice, leat_arena *arena);
leat_error *leat__slice_decode(leat_bytes bytes, leat_arena *arena, leat__lake_slice **out);

/** Whether its logs have come to cost readers more than compacting them would. */
bool leat__slice_needs_compaction(const leat__lake_slice *slice);

/** Adds its files as runs, whose rows come in `stored` less Hudi's columns. The arguments must
 *  outlive the merge. */
leat_error *leat__slice_read(const leat__lake *lake, leat_objects *table,
                             const leat__lake_slice *slice, const leat__schema *stored,
                             leat__merge *merge);

#endif
