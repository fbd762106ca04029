/* From checked JSON text to C values. Integers and decimals never pass through a double, and
 * strtod() only ever sees digits and an exponent, which every locale reads alike. */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/json.h"
#include "base/text.h"

/* Further than any document's digits can make up for, and far from overflow. */
#define LARGEST_EXPONENT ((int64_t)1 << 48)
/* Which way a double rounds can depend on 768 digits; of the rest, only whether any is not 0. */
#define DECIDING_DIGITS 800

/* Its value is the digits, read as a whole number without their point, times 10^exponent. */
typedef struct number {
    const char *digits;
    const char *digits_end;
    int64_t exponent;
    bool negative;
} number;

size_t leat__json_escape(const uint8_t *at, const uint8_t *end, uint32_t *code_point)
{
    switch (end - at < 2 ? 0 : at[1]) {
    case '"':
    case '\\':
    case '/': *code_point = at[1]; return 2;
    case 'b': *code_point = '\b'; return 2;
    case 'f': *code_point = '\f'; return 2;
    case 'n': *code_point = '\n'; return 2;
    case 'r': *code_point = '\r'; return 2;
    case 't': *code_point = '\t'; return 2;
    default: return leat__unicode_escape(at, end, code_point);
    }
}

/* Resolves one byte or escape into 1 to 4 bytes, which are never more than it took up. */
static size_t resolve_next(const uint8_t **at, const uint8_t *end, char *out)
{
    uint32_t code_point;
    size_t size = **at == '\\' ? leat__json_escape(*at, end, &code_point) : 0;
    if (!size) {
        *out = (char)*(*at)++;
        return 1;
    }
    *at += size;
    return leat__utf8_encode(code_point, out);
}

bool leat__json_spells(leat_bytes quoted, const char *name)
{
    const uint8_t *at = (const uint8_t *)quoted.data + 1, *end = at + quoted.size - 2;
    while (at < end) {
        char bytes[4];
        size_t size = resolve_next(&at, end, bytes);
        for (size_t i = 0; i < size; i++, name++)
            if (!*name || *name != bytes[i]) return false;
    }
    return !*name;
}

bool leat_json_to_string(leat_json value, leat_arena *arena, leat_bytes *out)
{
    if (value.type != LEAT_JSON_STRING) return false;
    const uint8_t *at = (const uint8_t *)value.text.data + 1;
    size_t size = value.text.size - 2;
    if (!(value.flags & LEAT__JSON_ESCAPED)) {
        *out = (leat_bytes){at, size};
        return true;
    }
    char *text = arena ? leat__arena_bytes(arena, size) : NULL;
    if (!text) return false;
    *out = (leat_bytes){text, 0};
    for (const uint8_t *end = at + size; at < end;)
        out->size += resolve_next(&at, end, text + out->size);
    return true;
}

bool leat_json_to_bool(leat_json value, bool *out)
{
    if (value.type != LEAT_JSON_BOOL) return false;
    *out = *(const char *)value.text.data == 't';
    return true;
}

static number split_number(leat_bytes text)
{
    const char *at = text.data, *end = at + text.size, *point = NULL;
    number parts = {.negative = *at == '-'};
    parts.digits = at += parts.negative;
    for (; at < end && (*at | 0x20) != 'e'; at++)
        if (*at == '.') point = at;
    parts.digits_end = at;

    bool shrinks = false;
    for (; at < end; at++) {
        shrinks = shrinks || *at == '-';
        if (leat__is_digit(*at) && parts.exponent < LARGEST_EXPONENT)
            parts.exponent = parts.exponent * 10 + (*at - '0');
    }
    if (shrinks) parts.exponent = -parts.exponent;
    if (point) parts.exponent -= parts.digits_end - point - 1;
    return parts;
}

/* Moves the zeros at the end of the digits into the exponent. */
static number without_trailing_zeros(number parts)
{
    for (; parts.digits_end > parts.digits && parts.digits_end[-1] <= '0'; parts.digits_end--)
        parts.exponent += parts.digits_end[-1] == '0';
    return parts;
}

static bool read_digits(number parts, uint64_t *out)
{
    uint64_t sum = 0;
    for (const char *at = parts.digits; at < parts.digits_end; at++) {
        if (*at == '.') continue;
        if (__builtin_mul_overflow(sum, 10, &sum) || __builtin_add_overflow(sum, *at - '0', &sum))
            return false;
    }
    *out = sum;
    return true;
}

static bool read_long(leat_bytes text, uint64_t *magnitude, int64_t *exponent)
{
    number parts = without_trailing_zeros(split_number(text));
    *exponent = parts.exponent;
    return read_digits(parts, magnitude);
}

bool leat_json_to_decimal(leat_json value, int scale, int64_t *out)
{
    uint64_t magnitude;
    int64_t exponent;
    if (value.type != LEAT_JSON_NUMBER) return false;
    if (!leat__json_read_short(value.text, &magnitude, &exponent) &&
        !read_long(value.text, &magnitude, &exponent))
        return false;

    for (exponent += scale; magnitude && exponent > 0; exponent--)
        if (__builtin_mul_overflow(magnitude, 10, &magnitude)) return false;
    for (; magnitude && exponent < 0; exponent++, magnitude /= 10)
        if (magnitude % 10) return false;

    bool negative = *(const char *)value.text.data == '-';
    if (magnitude > (uint64_t)INT64_MAX + negative) return false;
    *out = (int64_t)(negative ? -magnitude : magnitude);
    return true;
}

bool leat_json_to_int64(leat_json value, int64_t *out)
{
    return leat__json_to_int64(&value, out);
}

/* Where the digits and the power of ten are both exact doubles, one operation rounds correctly. */
static bool read_exact_double(leat_bytes text, double *out)
{
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    uint64_t digits;
    int64_t exponent;
    if (FLT_EVAL_METHOD != 0) return false;
    if (!leat__json_read_short(text, &digits, &exponent) && !read_long(text, &digits, &exponent))
        return false;
    if (digits >> DBL_MANT_DIG || exponent < -22 || exponent > 22) return false;
    *out = exponent < 0 ? (double)digits / powers[-exponent] : (double)digits * powers[exponent];
    return true;
}

static double read_any_double(leat_bytes text)
{
    /* With the zeros gone, the last digit is not 0, and so can stand for all that are left out. */
    number parts = without_trailing_zeros(split_number(text));
    char plain[DECIDING_DIGITS + 32] = "0";
    size_t size = 1;
    for (const char *at = parts.digits; at < parts.digits_end; at++) {
        if (*at == '.' || (*at == '0' && size == 1)) continue;
        if (size <= DECIDING_DIGITS || at + 1 == parts.digits_end)
            plain[size++] = *at;
        else
            parts.exponent++;
    }
    snprintf(plain + size, sizeof plain - size, "e%" PRId64, parts.exponent);
    return strtod(plain, NULL);
}

bool leat_json_to_double(leat_json value, double *out)
{
    double magnitude;
    if (value.type != LEAT_JSON_NUMBER) return false;
    if (!read_exact_double(value.text, &magnitude)) magnitude = read_any_double(value.text);
    if (isinf(magnitude)) return false;
    *out = *(const char *)value.text.data == '-' ? -magnitude : magnitude;
    return true;
}
