#include "lake/source/cursor.h"

#include "lake/json.h"
#include "lake/sink/sink.h"
#include <stdio.h>

enum {
    FORMAT,
    SERIAL,
    IDENTITY,
    AFTER,
    KIND,
    UNTIL,
    PART,
    OF_PART,
    OF_RANGE,
    FIELDS
};

static const char *const names[] = {"format", "serial", "identity", "after",    "kind",
                                    "until",  "part",   "of_part",  "of_range", NULL};
static const char *const kinds[] = {"commit", "snapshot", "skipped"};

void leat__cursor_leave(leat__lake_cursor *cursor, leat__range_kind next)
{
    cursor->kind = next;
    *cursor->until = '\0';
    cursor->part = cursor->of_part = cursor->of_range = 0;
}

leat_bytes leat__cursor_encode(const leat__lake_cursor *cursor, leat_arena *arena)
{
    leat_buf out = leat_arena_buf(arena);
    leat_json_begin_object(&out, NULL);
    leat__json_put_count(&out, names[FORMAT], LEAT__LAKE_FORMAT);
    leat__json_put_count(&out, names[SERIAL], cursor->serial);
    leat__json_put_text(&out, names[IDENTITY], cursor->identity);
    leat__json_put_text(&out, names[AFTER], cursor->after);
    leat__json_put_text(&out, names[KIND], kinds[cursor->kind]);
    leat__json_put_text(&out, names[UNTIL], cursor->until);
    leat__json_put_count(&out, names[PART], cursor->part);
    leat__json_put_count(&out, names[OF_PART], cursor->of_part);
    leat__json_put_count(&out, names[OF_RANGE], cursor->of_range);
    leat_json_end_object(&out);
    return leat_buf_bytes(&out);
}

leat_error *leat__cursor_decode(leat_bytes bytes, leat_arena *arena, leat__lake_cursor *out)
{
    leat_json values[FIELDS] = {0};
    leat_error_free(leat_json_pick(bytes, names, values));
    leat__lake_cursor cursor = {.serial = leat__json_count(values[SERIAL]),
                                .part = leat__json_count(values[PART]),
                                .of_part = leat__json_count(values[OF_PART]),
                                .of_range = leat__json_count(values[OF_RANGE])};
    snprintf(cursor.identity, sizeof cursor.identity, "%s",
             leat__json_text(values[IDENTITY], arena));
    leat__instant_take(leat__json_text(values[AFTER], arena), cursor.after);
    leat__instant_take(leat__json_text(values[UNTIL], arena), cursor.until);
    const char *kind = leat__json_text(values[KIND], arena);
    while (cursor.kind <= LEAT__RANGE_SKIPPED && strcmp(kind, kinds[cursor.kind]) != 0)
        cursor.kind++;
    if (arena->failed) return leat_error_no_memory();
    uint64_t format = leat__json_count(values[FORMAT]);
    if (format != LEAT__LAKE_FORMAT || cursor.kind > LEAT__RANGE_SKIPPED)
        return leat__lake_format_error("its cursor", format);
    *out = cursor;
    return NULL;
}
