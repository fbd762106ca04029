/* The reader of packs. What passes the check must read to its end, and write back to a pack with
 * the same records. The input is also tried behind a valid head, which is hard to find by chance.
 */
#include "topology/pack.h"
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool same_record(const leat_record *a, const leat_record *b)
{
    if (!leat_bytes_equal(a->key, b->key) || !leat_bytes_equal(a->value, b->value) ||
        a->timestamp_ms != b->timestamp_ms || a->header_count != b->header_count)
        return false;
    for (size_t i = 0; i < a->header_count; i++)
        if (!leat_bytes_equal(a->headers[i].name, b->headers[i].name) ||
            !leat_bytes_equal(a->headers[i].value, b->headers[i].value))
            return false;
    return true;
}

static void write_back(const leat_record *record, leat_arena *arena)
{
    size_t bound = leat__pack_bound(record);
    char *room = leat_arena_alloc(arena, bound);
    if (!room) abort();
    leat_bytes written = {room, leat__pack_write(room, record)};
    leat_record back;
    if (written.size > bound || leat__pack_read(written, 0, arena, &back) != written.size) abort();
    if (!same_record(record, &back)) abort();
}

static void read_pack(leat_bytes pack, leat_arena *arena)
{
    int32_t count = 0;
    leat_error *error = leat__pack_check(pack, &count);
    int32_t read = 0;
    leat_record record;
    for (size_t at = LEAT__PACK_HEAD_BYTES; (at = leat__pack_read(pack, at, arena, &record));
         read++)
        write_back(&record, arena);
    if (!error && read != count) abort();
    leat_error_free(error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    leat_arena *arena = leat_arena_new();
    char *headed = malloc(LEAT__PACK_HEAD_BYTES + size);
    if (!arena || !headed) abort();
    read_pack((leat_bytes){data, size}, arena);

    leat__pack_write_head(headed, 1 + (uint32_t)(size % 3));
    if (size) memcpy(headed + LEAT__PACK_HEAD_BYTES, data, size);
    read_pack((leat_bytes){headed, LEAT__PACK_HEAD_BYTES + size}, arena);
    free(headed);
    leat_arena_free(arena);
    return 0;
}
