/* A list of headers may be shared by many records, so a change always makes a new list. */
#include <leat/record.h>

#include "base/arena.h"

leat_bytes leat_record_header(const leat_record *record, const char *name)
{
    leat_bytes wanted = leat_text(name);
    for (size_t i = record->header_count; i > 0; i--)
        if (leat_bytes_equal(record->headers[i - 1].name, wanted))
            return record->headers[i - 1].value;
    return LEAT_NULL;
}

void leat_record_set_header(leat_record *record, leat_arena *arena, const char *name,
                            leat_bytes value)
{
    leat_header added = {leat_arena_copy(arena, leat_text(name)), leat_arena_copy(arena, value)};
    leat_header *headers = leat__arena_array(arena, record->header_count + 1, sizeof *headers);
    if (!headers || !added.name.data || (value.data && !added.value.data)) return;

    size_t count = 0;
    for (size_t i = 0; i < record->header_count; i++)
        if (!leat_bytes_equal(record->headers[i].name, added.name))
            headers[count++] = record->headers[i];
    if (value.data) headers[count++] = added;
    record->headers = headers;
    record->header_count = count;
}
