/** What the JSON reader and writer share. */
#ifndef LEAT_BASE_JSON_H
#define LEAT_BASE_JSON_H

#include "base/hints.h"
#include "base/text.h"
#include <leat/json.h>

/** In `leat_json.flags`: the string has escapes. */
#define LEAT__JSON_ESCAPED 1u

/** Whether a byte of a string needs more than copying: a quote, a backslash, a control character,
 *  or part of a character beyond ASCII. */
static inline bool leat__json_is_special(uint8_t byte)
{
    return byte < 0x20 || byte >= 0x80 || byte == '"' || byte == '\\';
}

/** Zero if none of eight bytes is special. Otherwise its lowest set bit is in the lowest that is;
 *  borrows may set false ones above. */
static inline uint64_t leat__json_special_bits(uint64_t word)
{
    const uint64_t each = 0x0101010101010101;
    uint64_t control = word - each * 0x20;
    uint64_t quote = (word ^ each * '"') - each;
    uint64_t backslash = (word ^ each * '\\') - each;
    return (word | control | quote | backslash) & each * 0x80;
}

/** Reads the escape whose backslash is at `at`. Returns its size, or 0 if it is malformed. */
size_t leat__json_escape(const uint8_t *at, const uint8_t *end, uint32_t *code_point);

/** Whether a string, as written, spells `name`, once its escapes are resolved. */
bool leat__json_spells(leat_bytes quoted, const char *name);

/** leat_json_next() on an object's text, if its next field is `name`, written with no escapes.
 *  Otherwise the cursor stays. `name` has no special bytes. */
bool leat__json_next_is(leat_bytes object, size_t *cursor, leat_bytes name, leat_json *value);

/** The usual number, in one pass: too short to overflow, and with no exponent. */
LEAT__INLINE bool leat__json_read_short(leat_bytes text, uint64_t *magnitude, int64_t *exponent)
{
    if (text.size > 19) return false;
    const char *at = text.data, *end = at + text.size;
    uint64_t sum = 0;
    *exponent = 0;
    for (at += *at == '-'; at < end; at++) {
        if (leat__is_digit(*at))
            sum = sum * 10 + (uint64_t)(*at - '0');
        else if (*at == '.')
            *exponent = at + 1 - end;
        else
            return false;
    }
    *magnitude = sum;
    return true;
}

/** leat_json_to_int64(), with the usual number inline. */
LEAT__INLINE bool leat__json_to_int64(const leat_json *value, int64_t *out)
{
    uint64_t magnitude;
    int64_t exponent;
    if (value->type != LEAT_JSON_NUMBER ||
        !leat__json_read_short(value->text, &magnitude, &exponent) || exponent ||
        magnitude > INT64_MAX)
        return leat_json_to_decimal(*value, 0, out);
    *out = *(const char *)value->text.data == '-' ? -(int64_t)magnitude : (int64_t)magnitude;
    return true;
}

static inline leat_bytes leat__json_without_mark(leat_bytes text)
{
    if (text.size < 3 || memcmp(text.data, "\xEF\xBB\xBF", 3) != 0) return text;
    return (leat_bytes){(const char *)text.data + 3, text.size - 3};
}

#endif
