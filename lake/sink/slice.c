#include "lake/sink/slice.h"

#include <inttypes.h>
#include <leat/protobuf.h>
#include <stdio.h>
#include <xxhash.h>

#define WRITE_TOKEN "0-0-0"
#define MOST_LOGS 32

void leat__file_id(leat_bytes seed, int64_t bucket, char out[LEAT__FILE_ID_BYTES])
{
    XXH128_hash_t hash = XXH3_128bits_withSeed(seed.data, seed.size, (uint64_t)bucket);
    snprintf(out, LEAT__FILE_ID_BYTES, bucket < 0 ? "%08" PRIx32 : "%08" PRIu32,
             bucket < 0 ? (uint32_t)(hash.high64 >> 32) : (uint32_t)bucket);
    snprintf(out + 8, LEAT__FILE_ID_BYTES - 8, "-%04x-4%03x-8%03x-%012" PRIx64 "-0",
             (unsigned)(hash.high64 >> 16 & 0xFFFF), (unsigned)(hash.high64 & 0xFFF),
             (unsigned)(hash.low64 >> 48 & 0xFFF), hash.low64 & UINT64_C(0xFFFFFFFFFFFF));
}

const char *leat__base_path(leat_arena *arena, const char *partition, const char *file_id,
                            const char *instant)
{
    return leat_arena_printf(arena, "%s%s%s_" WRITE_TOKEN "_%s.parquet", partition,
                             *partition ? "/" : "", file_id, instant)
        .data;
}

const char *leat__log_path(leat_arena *arena, const char *partition, const char *file_id,
                           const char *base_instant, size_t number)
{
    return leat_arena_printf(arena, "%s%s.%s_%s.log.%zu_" WRITE_TOKEN, partition,
                             *partition ? "/" : "", file_id, base_instant, number)
        .data;
}

const char *leat__path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

leat_bytes leat__path_partition(const char *path)
{
    size_t size = (size_t)(leat__path_name(path) - path);
    return (leat_bytes){path, size ? size - 1 : 0};
}

leat__lake_slice *leat__slice_new(leat_arena *arena, const char *instant, size_t logs)
{
    leat__lake_slice *slice = leat_arena_alloc(arena, sizeof *slice);
    if (!slice) return NULL;
    leat__sink__slice__init(slice);
    slice->format = LEAT__LAKE_FORMAT;
    slice->instant = slice->last_instant = leat__arena_string(arena, instant);
    slice->logs = leat__arena_array(arena, logs, sizeof(leat__lake_file *));
    return arena->failed ? NULL : slice;
}

leat_bytes leat__slice_encode(const leat__lake_slice *slice, leat_arena *arena)
{
    return leat_protobuf_encode(arena, (const ProtobufCMessage *)slice);
}

leat_error *leat__slice_decode(leat_bytes bytes, leat_arena *arena, leat__lake_slice **out)
{
    ProtobufCAllocator allocator = leat__arena_allocator(arena);
    leat__lake_slice *slice =
        bytes.data ? leat__sink__slice__unpack(&allocator, bytes.size, bytes.data) : NULL;
    if (!bytes.data || arena->failed) return leat_error_no_memory();
    if (!slice || slice->format != LEAT__LAKE_FORMAT || !slice->base_file)
        return leat__lake_format_error("a file group's entry", slice ? slice->format : 0);
    *out = slice;
    return NULL;
}

/* Waiting for as many rows as the base has keeps the work for each row the same at any size. */
bool leat__slice_needs_compaction(const leat__lake_slice *slice)
{
    uint64_t logged = 0, kept = slice->base_file->rows;
    if (slice->tombstones) kept += slice->tombstones->rows;
    for (size_t i = 0; i < slice->n_logs; i++)
        logged += slice->logs[i]->rows;
    return slice->n_logs >= MOST_LOGS || (slice->n_logs && logged >= kept);
}
