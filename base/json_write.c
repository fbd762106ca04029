/* The writer keeps no state: the last byte in the buffer says whether a comma is due.
 *
 * A put reserves once, for the comma, the name and the value, and writes through a pointer. Text is
 * copied on the guess that it needs no escapes, and written again, slowly, when it does. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/buf.h"
#include "base/hints.h"
#include "base/json.h"
#include "base/text.h"

/* A decimal that would need more zeros than this is written with an exponent. */
#define MOST_ZEROS 24
#define NUMBER_BYTES 64

LEAT__INLINE uint64_t copy_word(char *to, const char *from)
{
    uint64_t word;
    memcpy(&word, from, sizeof word);
    memcpy(to, &word, sizeof word);
    return word;
}

LEAT__INLINE uint64_t copy_half_word(char *to, const char *from)
{
    uint32_t half;
    memcpy(&half, from, sizeof half);
    memcpy(to, &half, sizeof half);
    return half;
}

/* Copies, and says whether no byte was special. The last word overlaps the one before it. */
LEAT__INLINE bool copy_plain(char *to, leat_bytes text)
{
    const char *from = text.data;
    uint64_t special = 0;
    if (text.size >= 8) {
        size_t last = text.size - 8;
        for (size_t i = 0; i < last; i += 8)
            special |= leat__json_special_bits(copy_word(to + i, from + i));
        special |= leat__json_special_bits(copy_word(to + last, from + last));
    } else if (text.size >= 4) {
        size_t last = text.size - 4;
        uint64_t first_half = copy_half_word(to, from);
        special =
            leat__json_special_bits(first_half << 32 | copy_half_word(to + last, from + last));
    } else {
        for (size_t i = 0; i < text.size; i++)
            special |= leat__json_is_special((uint8_t)(to[i] = from[i]));
    }
    return !special;
}

static void append_escape(leat_buf *out, uint8_t byte)
{
    static const char named[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    const char *found = memchr(named, byte, sizeof named - 1);
    char escape[] = {'\\', 'u', '0', '0', (char)('0' + (byte >> 4)), "0123456789abcdef"[byte & 15]};
    if (found) escape[1] = letters[found - named];
    leat_buf_append(out, (leat_bytes){escape, found ? 2 : sizeof escape});
}

static void append_escaped(leat_buf *out, leat_bytes text)
{
    const uint8_t *at = text.data, *end = at + text.size, *run = at;
    leat__buf_put(out, '"');
    while (at < end) {
        size_t size = *at < 0x80 ? !leat__json_is_special(*at) : leat__utf8_character(at, end);
        at += size;
        if (size) continue;
        leat_buf_append(out, (leat_bytes){run, (size_t)(at - run)});
        if (*at < 0x80)
            append_escape(out, *at);
        else
            leat_buf_append(out, LEAT_LITERAL("\xEF\xBF\xBD"));
        run = ++at;
    }
    leat_buf_append(out, (leat_bytes){run, (size_t)(at - run)});
    leat__buf_put(out, '"');
}

LEAT__INLINE void written(leat_buf *out, const char *end)
{
    out->size = (size_t)(end - out->data);
}

/* Writes a comma if one is due, and `name` unless it is null. Returns where `room` bytes of value
 * may go, or NULL. The caller ends with written(). */
LEAT__INLINE char *start_value(leat_buf *out, leat_bytes name, size_t room)
{
    char *at = leat__buf_reserve(out, name.size + sizeof ",\"\":" + room);
    if (!at) return NULL;
    if (out->size && at[-1] != '{' && at[-1] != '[' && at[-1] != ':') *at++ = ',';
    if (!name.data) return at;
    if (copy_plain(at + 1, name)) {
        at[0] = at[name.size + 1] = '"';
        at[name.size + 2] = ':';
        return at + name.size + 3;
    }
    written(out, at);
    append_escaped(out, name);
    leat__buf_put(out, ':');
    return leat__buf_reserve(out, room);
}

static void put_text(leat_buf *out, const char *name, leat_bytes text)
{
    char *at = start_value(out, leat_text(name), text.size);
    if (at) written(out, mempcpy(at, text.data, text.size));
}

LEAT__INLINE void put_opener(leat_buf *out, const char *name, char opener)
{
    char *at = start_value(out, leat_text(name), 1);
    if (!at) return;
    *at = opener;
    written(out, at + 1);
}

void leat_json_begin_object(leat_buf *out, const char *name)
{
    put_opener(out, name, '{');
}

void leat_json_end_object(leat_buf *out)
{
    leat__buf_put(out, '}');
}

void leat_json_begin_array(leat_buf *out, const char *name)
{
    put_opener(out, name, '[');
}

void leat_json_end_array(leat_buf *out)
{
    leat__buf_put(out, ']');
}

void leat_json_put_name(leat_buf *out, leat_bytes name)
{
    char *at = start_value(out, name.data ? name : LEAT_LITERAL(""), 0);
    if (at) written(out, at);
}

void leat_json_put_null(leat_buf *out, const char *name)
{
    put_text(out, name, LEAT_LITERAL("null"));
}

void leat_json_put_bool(leat_buf *out, const char *name, bool value)
{
    put_text(out, name, value ? LEAT_LITERAL("true") : LEAT_LITERAL("false"));
}

void leat_json_put_raw(leat_buf *out, const char *name, leat_bytes json)
{
    /* The text of an absent field is null, and must still leave a valid document. */
    put_text(out, name,
             json.data && json.size ? leat__json_without_mark(json) : LEAT_LITERAL("null"));
}

void leat_json_put_string(leat_buf *out, const char *name, leat_bytes value)
{
    if (!value.data) {
        leat_json_put_null(out, name);
        return;
    }
    char *at = start_value(out, leat_text(name), value.size + 2);
    if (!at) return;
    if (copy_plain(at + 1, value)) {
        at[0] = at[value.size + 1] = '"';
        written(out, at + value.size + 2);
        return;
    }
    written(out, at);
    append_escaped(out, value);
}

LEAT__INLINE size_t count_digits(uint64_t value)
{
    static const uint64_t powers[] = {
        1U,
        10U,
        100U,
        1000U,
        10000U,
        100000U,
        1000000U,
        10000000U,
        100000000U,
        1000000000U,
        10000000000U,
        100000000000U,
        1000000000000U,
        10000000000000U,
        100000000000000U,
        1000000000000000U,
        10000000000000000U,
        100000000000000000U,
        1000000000000000000U,
        10000000000000000000U,
    };
    /* 1233 / 4096 is just under log10(2). */
    size_t guess = (size_t)(64 - __builtin_clzll(value | 1)) * 1233 >> 12;
    return guess + ((value | 1) >= powers[guess]);
}

LEAT__INLINE char *write_digits(char *at, uint64_t value)
{
    static const char pairs[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";
    char *end = at + count_digits(value), *next = end;
    for (; value >= 10000; value /= 10000) {
        size_t four = (size_t)(value % 10000);
        next -= 4;
        memcpy(next, pairs + four / 100 * 2, 2);
        memcpy(next + 2, pairs + four % 100 * 2, 2);
    }
    if (value >= 100) {
        memcpy(next - 2, pairs + value % 100 * 2, 2);
        value /= 100;
    }
    if (value >= 10)
        memcpy(at, pairs + value * 2, 2);
    else
        *at = (char)('0' + value);
    return end;
}

LEAT__INLINE uint64_t magnitude_of(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

void leat_json_put_int64(leat_buf *out, const char *name, int64_t value)
{
    char *at = start_value(out, leat_text(name), sizeof "-9223372036854775808");
    if (!at) return;
    *at = '-';
    written(out, write_digits(at + (value < 0), magnitude_of(value)));
}

static char *write_zeros(char *at, int64_t count)
{
    memset(at, '0', (size_t)count);
    return at + count;
}

static char *write_decimal(char *at, uint64_t magnitude, int64_t scale)
{
    for (; scale > 0 && magnitude % 10 == 0; scale--)
        magnitude /= 10;
    int64_t whole_digits = (int64_t)count_digits(magnitude) - scale;
    if (scale < -MOST_ZEROS || whole_digits < -MOST_ZEROS) {
        at = stpcpy(write_digits(at, magnitude), scale > 0 ? "e-" : "e");
        return write_digits(at, magnitude_of(scale));
    }
    if (scale <= 0) return write_zeros(write_digits(at, magnitude), -scale);
    if (whole_digits <= 0)
        return write_digits(write_zeros(stpcpy(at, "0."), -whole_digits), magnitude);

    char *end = write_digits(at + 1, magnitude);
    memmove(at, at + 1, (size_t)whole_digits);
    at[whole_digits] = '.';
    return end;
}

void leat_json_put_decimal(leat_buf *out, const char *name, int64_t value, int scale)
{
    char *at = start_value(out, leat_text(name), NUMBER_BYTES);
    if (!at) return;
    *at = '-';
    written(out, write_decimal(at + (value < 0), magnitude_of(value), value ? scale : 0));
}

/* The fewest of 15, 16 or 17 digits that read back as `value`. */
static leat_bytes print_double(char text[NUMBER_BYTES], double value)
{
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, NUMBER_BYTES, "%.*g", digits, value);
        if (strtod(text, NULL) == value) break;
    }
    /* Both of those used the locale's decimal point, which may be of several bytes. */
    char *point = text + strspn(text, "0123456789+-e");
    if (*point) {
        const char *fraction = point + strcspn(point, "0123456789");
        *point = '.';
        memmove(point + 1, fraction, strlen(fraction) + 1);
    }
    return leat_text(text);
}

void leat_json_put_double(leat_buf *out, const char *name, double value)
{
    char text[NUMBER_BYTES];
    /* Prices and measurements have few decimals, and need no printf. Below 10^15 the millionths are
     * an exact double, so the division rounds just as a reader will. */
    int64_t millionths = fabs(value) < 1e9 ? llrint(value * 1e6) : 0;
    if (!isfinite(value))
        leat_json_put_null(out, name);
    else if (value == 0 && signbit(value))
        put_text(out, name, LEAT_LITERAL("-0.0"));
    else if ((double)millionths / 1e6 == value)
        leat_json_put_decimal(out, name, millionths, 6);
    else
        put_text(out, name, print_double(text, value));
}

static bool is_listed(leat_json name, const char *const *list)
{
    for (; list && *list; list++)
        if (leat__json_spells(name.text, *list)) return true;
    return false;
}

void leat_json_begin_edit(leat_buf *out, const char *name, leat_json object,
                          const char *const *without)
{
    leat_json_begin_object(out, name);
    if (object.type != LEAT_JSON_OBJECT) return;
    leat_json field, value;
    for (size_t cursor = 0; leat_json_next(object, &cursor, &field, &value);) {
        if (is_listed(field, without)) continue;
        const char *start = field.text.data, *end = (const char *)value.text.data + value.text.size;
        put_text(out, NULL, (leat_bytes){start, (size_t)(end - start)});
    }
}
