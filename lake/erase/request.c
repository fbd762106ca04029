#include "lake/erase/request.h"

#include "base/random.h"
#include "lake/listing.h"
#include <leat/protobuf.h>

#define ITEM_OVERHEAD_BYTES 32

leat_error *leat__erasure_decode(leat_bytes bytes, leat_arena *arena, leat__erasure **out)
{
    ProtobufCAllocator allocator = leat__arena_allocator(arena);
    *out = leat__erasure__request__unpack(&allocator, bytes.size, bytes.data);
    if (arena->failed) return leat_error_no_memory();
    if (*out && (*out)->format == LEAT__LAKE_FORMAT) return NULL;
    return leat__lake_format_error("a request to erase", *out ? (*out)->format : 0);
}

static leat_error *file_piece(leat_objects *table, const leat__erasure *piece, const char *stem,
                              size_t number)
{
    leat_arena arena = {0};
    leat_bytes name = leat_arena_printf(&arena, LEAT__ERASURES_FOLDER "%s-%08zu", stem, number);
    leat_bytes content = leat_protobuf_encode(&arena, &piece->base);
    leat_error *error =
        arena.failed ? leat_error_no_memory() : leat_objects_put(table, name.data, content);
    leat__arena_release(&arena);
    return error;
}

/* Keys come before groups, so that a group is rewritten after its rows have been erased. */
leat_error *leat__erasure_file(leat_objects *table, const leat__erasure *erasure)
{
    char stem[17];
    leat_error *error = leat__random_hex(stem, sizeof stem);
    for (size_t keys = 0, groups = 0, number = 0;
         !error && (keys < erasure->n_keys || groups < erasure->n_groups); number++) {
        leat__erasure piece = *erasure;
        piece.n_keys = piece.n_groups = 0;
        size_t bytes = leat__erasure__request__get_packed_size(&piece);
        if (keys < erasure->n_keys) piece.keys += keys;
        if (groups < erasure->n_groups) piece.groups += groups;
        for (; keys < erasure->n_keys && bytes < LEAT__ERASURE_BYTES; piece.n_keys++)
            bytes += erasure->keys[keys++]->key.len + ITEM_OVERHEAD_BYTES;
        for (; groups < erasure->n_groups && bytes < LEAT__ERASURE_BYTES; piece.n_groups++)
            bytes += strlen(erasure->groups[groups++]->partition) + ITEM_OVERHEAD_BYTES;
        error = file_piece(table, &piece, stem, number);
    }
    return error;
}

leat_error *leat__erasures_waiting(leat_objects *table, size_t *count)
{
    leat_arena arena = {0};
    leat__listing found;
    leat_error *error = leat__list(table, LEAT__ERASURES_FOLDER, &arena, &found);
    *count = found.count;
    leat__arena_release(&arena);
    return error;
}
