#include "base/proto_path.h"

#include "base/arena.h"
#include "base/comments.h"
#include "base/protobuf.h"
#include "base/text.h"
#include "base/url.h"

/* Field numbers in protobuf's descriptor.proto. */
enum {
    FILE_MESSAGES = 4,
    MESSAGE_NAME = 1,
    MESSAGE_NESTED = 3,
    MESSAGE_OPTIONS = 7,
    MAP_ENTRY = 7
};

static bool is_word(char byte)
{
    char lower = leat__to_lower(byte);
    return (lower >= 'a' && lower <= 'z') || leat__is_digit(byte) || byte == '_' || byte == '.';
}

/* A word, a string or one character; empty at the end. */
static leat_bytes next_token(const char **at)
{
    const char *start = *at + strspn(*at, " \t\r\n\f\v"), *end = start;
    while (is_word(*end))
        end++;
    if (end == start && *start) end = strchr("\"'", *start) ? leat__skip_quoted(start) : start + 1;
    *at = end;
    return (leat_bytes){start, (size_t)(end - start)};
}

static bool is(leat_bytes token, const char *text)
{
    return leat_bytes_equal(token, leat_text(text));
}

/* Looks among the messages declared at `*at`, and leaves that inside the one it finds. */
static bool step_in_text(const char **at, leat_bytes name, int64_t *step, int64_t *other_step)
{
    leat_bytes before[2] = {LEAT_NULL, LEAT_NULL};
    int64_t depth = 0;
    for (leat_bytes token; depth >= 0 && (token = next_token(at)).size;) {
        if (!depth && is(token, "{") && is(before[1], "message")) {
            if (leat_bytes_equal(before[0], name)) return true;
            ++*step;
            ++*other_step;
        }
        *other_step += !depth && is(token, "<") && is(before[0], "map");
        depth += is(token, "{") - is(token, "}");
        before[1] = before[0];
        before[0] = token;
    }
    return false;
}

/* Zeroed if the message has no such field. */
static leat__protobuf_item field_of(leat_bytes message, uint32_t number)
{
    leat__protobuf_item item;
    for (leat__binary wire = leat__binary_of(message); !leat__protobuf_next(&wire, &item);)
        if (item.number == number) return item;
    return (leat__protobuf_item){0};
}

static bool step_in_descriptor(leat_bytes *scope, uint32_t number, leat_bytes name, int64_t *step,
                               int64_t *other_step)
{
    leat__protobuf_item item;
    for (leat__binary wire = leat__binary_of(*scope); !leat__protobuf_next(&wire, &item);) {
        if (item.number != number) continue;
        *scope = item.content;
        if (leat_bytes_equal(field_of(item.content, MESSAGE_NAME).content, name)) return true;
        ++*step;
        *other_step += !field_of(field_of(item.content, MESSAGE_OPTIONS).content, MAP_ENTRY).bits;
    }
    return false;
}

bool leat__proto_path_find(const char *schema, const char *name, leat_arena *arena,
                           leat__proto_path *out)
{
    leat_bytes descriptor = leat__base64_decode(arena, leat_text(schema));
    char *text = leat__arena_string(arena, schema);
    if (arena->failed) return false;
    leat__blank_comments(text);
    const char *at = text;
    *out = (leat__proto_path){0};
    for (leat_bytes rest = leat_text(name); rest.size; out->count++) {
        if (out->count == LEAT__PROTO_PATH_STEPS) return false;
        leat_bytes part = leat__next_field(&rest, '.');
        int64_t *step = &out->steps[out->count], *other_step = &out->other_steps[out->count];
        uint32_t number = out->count ? MESSAGE_NESTED : FILE_MESSAGES;
        if (descriptor.size ? !step_in_descriptor(&descriptor, number, part, step, other_step)
                            : !step_in_text(&at, part, step, other_step))
            return false;
    }
    return out->count > 0;
}

/* The commonest path, to a file's first message, is written as no indexes at all. */
static bool is_first(const leat__proto_path *path)
{
    return path->count == 1 && path->steps[0] == 0;
}

char *leat__proto_path_write(const leat__proto_path *path, char *at)
{
    size_t count = is_first(path) ? 0 : path->count;
    at = leat__binary_put_long(at, (int64_t)count);
    for (size_t i = 0; i < count; i++)
        at = leat__binary_put_long(at, path->steps[i]);
    return at;
}

bool leat__proto_path_matches(const leat__proto_path *path, leat__binary *wire)
{
    uint64_t bits;
    if (!leat__binary_varint(wire, &bits)) return false;
    if (!bits) return is_first(path);
    if (leat__binary_unzigzag(bits) != (int64_t)path->count) return false;
    bool same = true, other = true;
    for (size_t i = 0; i < path->count; i++) {
        if (!leat__binary_varint(wire, &bits)) return false;
        same = same && leat__binary_unzigzag(bits) == path->steps[i];
        other = other && leat__binary_unzigzag(bits) == path->other_steps[i];
    }
    return same || other;
}
