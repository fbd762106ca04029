/*     [(] [sign] [currency] [sign] digits [mark digits] [e exponent] [currency] [-] [)]
 *
 * Thousands separators must stand exactly where thousands are. That is what lets a cell such as
 * 2,55 or 0.001 prove which mark its file uses. */
#include "csv_number.h"

enum {
    MAX_DIGITS = 64,
    MAX_WHOLE_DIGITS = 15,
    NOISE_DIGITS = 6 /* So many zeros or nines after the third decimal come from a double. */
};

struct scan {
    const char *at, *end;
    char digits[MAX_DIGITS];
    int count;
    int point; /* How many of the digits are before the mark. */
    int signs;
    bool negative;
    const char *currency;
};

static inline bool take(struct scan *scan, const char *text)
{
    if (scan->at == scan->end || *scan->at != *text) return false;
    size_t size = strlen(text);
    if ((size_t)(scan->end - scan->at) < size || memcmp(scan->at, text, size) != 0) return false;
    scan->at += size;
    return true;
}

static bool at_digit(const struct scan *scan)
{
    return scan->at < scan->end && *scan->at >= '0' && *scan->at <= '9';
}

static bool take_space(struct scan *scan)
{
    return take(scan, " ") || take(scan, "\u00a0") || take(scan, "\u202f") || take(scan, "\u2009");
}

static bool take_currency(struct scan *scan)
{
    static const char *const signs[][2] = {{"£", "GBP"}, {"€", "EUR"}, {"$", "USD"},
                                           {"¥", "JPY"}, {"₹", "INR"}, {"Fr.", "CHF"}};
    for (size_t i = 0; !scan->currency && i < sizeof signs / sizeof *signs; i++) {
        if (!take(scan, signs[i][0]) && !take(scan, signs[i][1])) continue;
        scan->currency = signs[i][1];
        return true;
    }
    return false;
}

/* Signs, a currency and spaces, in any order. */
static void take_trimmings(struct scan *scan)
{
    while (scan->at < scan->end && !at_digit(scan)) {
        if (take(scan, "-") || take(scan, "\u2212") || take(scan, "\u2013")) {
            scan->negative = true;
            scan->signs++;
        } else if (take(scan, "+")) {
            scan->signs++;
        } else if (!take_space(scan) && !take_currency(scan)) {
            return;
        }
    }
}

static int take_digits(struct scan *scan)
{
    int start = scan->count;
    while (at_digit(scan) && scan->count < MAX_DIGITS)
        scan->digits[scan->count++] = (char)(*scan->at++ - '0');
    return scan->count - start;
}

static bool take_whole_part(struct scan *scan, const char *separator)
{
    int leading = take_digits(scan);
    if (leading < 1 || leading > 3 || scan->digits[0] == 0) return true;
    while (scan->at < scan->end) {
        const char *before = scan->at;
        bool separated =
            take(scan, separator) || take_space(scan) || take(scan, "'") || take(scan, "\u2019");
        if (!separated || !at_digit(scan)) {
            scan->at = before;
            break;
        }
        if (take_digits(scan) != 3) return false;
    }
    return true;
}

static void take_exponent(struct scan *scan)
{
    const char *before = scan->at;
    if (!take(scan, "e") && !take(scan, "E")) return;
    bool negative = !take(scan, "+") && take(scan, "-");
    if (!at_digit(scan)) { /* The E of EUR. */
        scan->at = before;
        return;
    }
    int exponent = 0;
    while (at_digit(scan) && exponent < 100)
        exponent = exponent * 10 + (*scan->at++ - '0');
    scan->point += negative ? -exponent : exponent;
}

static int digit_at(const struct scan *scan, int index)
{
    return index >= 0 && index < scan->count ? scan->digits[index] : 0;
}

static void evaluate(const struct scan *scan, struct csv_number *number)
{
    *number = (struct csv_number){.currency = scan->currency};
    int end = scan->point + 3, first = 0;
    while (first < scan->count && scan->digits[first] == 0)
        first++;
    if (first == scan->count) return;
    if ((number->too_large = scan->point - first > MAX_WHOLE_DIGITS)) return;

    for (int i = first; i < end; i++)
        number->milli = number->milli * 10 + digit_at(scan, i);
    if (end < scan->count) {
        int filler = digit_at(scan, end) == 9 ? 9 : 0;
        for (int i = end; i < end + NOISE_DIGITS; i++)
            number->too_precise |= digit_at(scan, i) != filler;
        number->milli += filler == 9;
        number->too_precise |= number->milli == 0;
    }
    if (scan->negative) number->milli = -number->milli;
}

bool csv_number_parse(leat_bytes text, enum decimal_mark mark, struct csv_number *number)
{
    if (!text.size) return false;
    struct scan scan = {.at = text.data, .end = (const char *)text.data + text.size};
    take_currency(&scan);
    while (take_space(&scan)) {
    }
    if (scan.at < scan.end && scan.end[-1] == ')' && take(&scan, "(")) {
        scan.end--;
        scan.negative = true;
        scan.signs++;
    }
    take_trimmings(&scan);
    if (!take_whole_part(&scan, mark == DECIMAL_COMMA ? "." : ",")) return false;
    scan.point = scan.count;
    if (take(&scan, mark == DECIMAL_COMMA ? "," : ".") && !take_digits(&scan)) return false;
    take_exponent(&scan);
    take_trimmings(&scan);
    if (scan.at != scan.end || scan.count == 0 || scan.signs > 1) return false;
    evaluate(&scan, number);
    return true;
}
