/* The column says what to expect, so a value is checked and converted as it is scanned. Usual are:
 * ASCII with no escapes, numbers that are short and have no exponent, booleans, and null.
 *
 * Each put_* function moves the pass over one value, or gives false. Room for all cells is made
 * first, and nothing reads at or past `end`. */
#include "lake/rows/usual_json.h"

#include <float.h>

#include "base/ahead.h"
#include "base/avro.h"
#include "base/json_plain.h"

enum {
    MOST_INTEGER_DIGITS = 18,
    MOST_REAL_DIGITS = 15, /* They make an exact double, so one division rounds correctly. */
    MOST_CELL_BYTES = 1 + LEAT__BINARY_VARINT_BYTES /* Without a string's own. */
};

typedef struct pass {
    const uint8_t *at, *end;
    char *to;
} pass;

LEAT__INLINE size_t left(const pass *p)
{
    return (size_t)(p->end - p->at);
}

LEAT__INLINE bool take(pass *p, uint8_t byte)
{
    if (p->at == p->end || *p->at != byte) return false;
    p->at++;
    return true;
}

LEAT__INLINE bool take_word(pass *p, leat_bytes word)
{
    if (left(p) < word.size || memcmp(p->at, word.data, word.size) != 0) return false;
    p->at += word.size;
    return true;
}

/* Up to its value. Many writers put a space after a comma and a colon. */
LEAT__INLINE bool take_name(pass *p, uint8_t before, leat_bytes name)
{
    if (!name.size || left(p) < name.size + sizeof ", \"\":" || *p->at != before) return false;
    const uint8_t *at = p->at + 1;
    if (LEAT__UNLIKELY(*at != '"') && (*at++ != ' ' || *at != '"')) return false;
    if (!leat__same_short(at + 1, name.data, name.size)) return false;
    at += 1 + name.size;
    if (memcmp(at, "\":", 2) != 0) return false;
    p->at = at + 2;
    while (LEAT__UNLIKELY(p->at < p->end && *p->at == ' '))
        p->at++;
    return true;
}

/* Appends them to `*sum`, which may wrap, and returns how many they were. */
LEAT__INLINE size_t take_digits(pass *p, uint64_t *sum)
{
    static const uint32_t powers[] = {1,      10,      100,      1000,     10000,
                                      100000, 1000000, 10000000, 100000000};
    const uint64_t each = 0x0101010101010101;
    const uint8_t *start = p->at;
    for (uint64_t word; left(p) >= sizeof word;) {
        memcpy(&word, p->at, sizeof word);
        word = le64toh(word) ^ each * '0';
        uint64_t others = ((word + each * (0x80 - 10)) | word) & LEAT__HIGH_BITS;
        unsigned count = others ? (unsigned)__builtin_ctzll(others) / 8 : 8;
        if (!count) break;
        /* Behind leading zeros, neighbours are joined into pairs, fours and an eight. */
        word <<= 64 - 8 * count;
        word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
        word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
        *sum = *sum * powers[count] + (uint32_t)(word * 10000 + (word >> 32));
        p->at += count;
        if (others) return (size_t)(p->at - start);
    }
    for (; p->at < p->end && leat__is_digit(*p->at); p->at++)
        *sum = *sum * 10 + (uint64_t)(*p->at - '0');
    return (size_t)(p->at - start);
}

/* The digits before a point. 0 if JSON does not allow them. */
LEAT__INLINE size_t take_whole(pass *p, uint64_t *sum)
{
    const uint8_t *start = p->at;
    size_t count = take_digits(p, sum);
    return !count || (*start == '0' && count > 1) ? 0 : count;
}

LEAT__INLINE bool ends_number(const pass *p)
{
    return p->at < p->end && *p->at != '.' && (*p->at | 0x20) != 'e';
}

LEAT__INLINE bool put_integer(pass *p, const leat__rule *rule, leat__column_kind kind)
{
    bool negative = take(p, '-');
    uint64_t magnitude = 0;
    size_t count = take_whole(p, &magnitude);
    if (!count || count > MOST_INTEGER_DIGITS || !ends_number(p)) return false;
    int64_t value = negative ? -(int64_t)magnitude : (int64_t)magnitude;
    if ((kind == LEAT__COLUMN_INT && value != (int32_t)value) ||
        (kind == LEAT__COLUMN_DATE && !leat__date_is_usual(value)) ||
        (kind == LEAT__COLUMN_TIMESTAMP &&
         !(leat__timestamp_from_count(value, rule->unit, &value) &&
           leat__timestamp_is_usual(value))))
        return false;
    p->to = leat__place_long(p->to, value);
    return true;
}

LEAT__INLINE bool put_double(pass *p)
{
    static const double powers[MOST_REAL_DIGITS] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
    bool negative = take(p, '-');
    uint64_t digits = 0, bits;
    size_t whole = take_whole(p, &digits), fraction = 0;
    if (!whole || (take(p, '.') && !(fraction = take_digits(p, &digits))) ||
        whole + fraction > MOST_REAL_DIGITS || !ends_number(p) || FLT_EVAL_METHOD != 0)
        return false;
    double value = (double)(int64_t)digits / powers[fraction];
    memcpy(&bits, &value, sizeof bits);
    bits = htole64(bits | (uint64_t)negative << 63);
    p->to = mempcpy(p->to, &bits, sizeof bits);
    return true;
}

LEAT__INLINE bool put_string(pass *p, const leat_avro_type *type)
{
    if ((type && (type->kind == LEAT_AVRO_ENUM || type->logical == LEAT_AVRO_UUID)) ||
        !take(p, '"'))
        return false;
    const uint8_t *text = p->at;
    p->at = leat__json_skip_plain(text, p->end);
    size_t size = (size_t)(p->at - text);
    if (!take(p, '"')) return false;
    p->to = leat__copy_ahead(leat__place_long(p->to, (int64_t)size), text, size,
                             (size_t)(p->end - text));
    return true;
}

LEAT__INLINE bool put_boolean(pass *p)
{
    bool value = take_word(p, LEAT_LITERAL("true"));
    *p->to++ = (char)value;
    return value || take_word(p, LEAT_LITERAL("false"));
}

LEAT__INLINE bool put_value(pass *p, const leat__rule *rule)
{
    if (rule->column->nullable) {
        bool is_null = take_word(p, LEAT_LITERAL("null"));
        *p->to++ = is_null ? LEAT__CELL_NULL : LEAT__CELL_PRESENT;
        if (is_null) return true;
    }
    leat__column_kind kind = rule->column->kind;
    if (kind == LEAT__COLUMN_STRING) return put_string(p, rule->type);
    if (leat__is_integer_kind(kind)) return put_integer(p, rule, kind);
    if (kind == LEAT__COLUMN_DOUBLE) return put_double(p);
    return kind == LEAT__COLUMN_BOOLEAN && put_boolean(p);
}

const leat__rule *leat__put_usual_fields(const leat__rule *parent, const leat__rule *next,
                                         leat_bytes object, size_t *cursor, leat_buf *out,
                                         leat__span *spans)
{
    const leat__rule *end = parent->children + parent->column->child_count;
    const uint8_t *start = object.data, *done = start + *cursor;
    size_t most = object.size - *cursor + (size_t)(end - next) * MOST_CELL_BYTES;
    pass p = {done, start + object.size, leat__buf_reserve(out, most + LEAT__AHEAD_BYTES)};
    if (!p.to) return next;
    const char *base = out->data;
    size_t size = out->size;
    spans += next - parent->children;
    for (uint8_t before = *cursor ? ',' : '{';
         next < end && take_name(&p, before, next->name) && put_value(&p, next); next++) {
        *spans++ = (leat__span){size, (size_t)(p.to - base) - size};
        size = (size_t)(p.to - base);
        done = p.at;
        before = ',';
    }
    out->size = size;
    *cursor = (size_t)(done - start);
    return next;
}
