/** C strings and counts in the JSON that describes a table. */
#ifndef LEAT_LAKE_JSON_H
#define LEAT_LAKE_JSON_H

#include <leat/json.h>

static inline void leat__json_put_text(leat_buf *out, const char *name, const char *text)
{
    leat_json_put_string(out, name, leat_text(text));
}

static inline void leat__json_put_count(leat_buf *out, const char *name, uint64_t count)
{
    leat_json_put_int64(out, name, (int64_t)count);
}

/** A copy with a NUL. Empty for anything but a string, and if the arena fails. */
static inline const char *leat__json_text(leat_json value, leat_arena *arena)
{
    leat_bytes text;
    if (!leat_json_to_string(value, arena, &text)) return "";
    text = leat_arena_printf(arena, "%.*s", LEAT_FORMAT(text));
    return text.data ? text.data : "";
}

/** 0 for anything but a whole number above it. */
static inline uint64_t leat__json_count(leat_json value)
{
    int64_t count = 0;
    return leat_json_to_int64(value, &count) && count > 0 ? (uint64_t)count : 0;
}

#endif
