/*     [weekday] part part part [T] [h:mm[:ss[.f]] [AM|PM] [zone]]
 *
 * where a part is a number or a month's English name. A cell that is one number is told by its
 * length: a spreadsheet's serial day, yyyymmdd, or seconds or milliseconds since 1970. */
#include "csv_date.h"
#include "iso_time.h"
#include <ctype.h>
#include <strings.h>

#define SERIAL_OF_1970 25569

struct scan {
    const char *at, *end;
};

struct part {
    int value;
    int digits; /* 0: a month's name. */
};

static int peek(const struct scan *scan)
{
    return scan->at < scan->end ? (unsigned char)*scan->at : 0;
}

static bool take(struct scan *scan, const char *text)
{
    size_t size = strlen(text);
    if (tolower(peek(scan)) != (unsigned char)*text || (size_t)(scan->end - scan->at) < size ||
        strncasecmp(scan->at, text, size) != 0)
        return false;
    scan->at += size;
    return true;
}

static void skip(struct scan *scan, const char *punctuation)
{
    for (;;) {
        if (peek(scan) && strchr(punctuation, peek(scan)))
            scan->at++;
        else if (!take(scan, "\u00a0") && !take(scan, "\u202f"))
            return;
    }
}

/* Returns how many digits it took. */
static int take_number(struct scan *scan, int most_digits, int64_t *value)
{
    int digits = 0;
    for (*value = 0; digits < most_digits && isdigit(peek(scan)); digits++)
        *value = *value * 10 + (*scan->at++ - '0');
    return digits;
}

/* The digits after a decimal mark, as that share of `whole`, rounded down. */
static int64_t take_fraction(struct scan *scan, int64_t whole)
{
    int64_t numerator, denominator = 1;
    for (int digits = take_number(scan, 10, &numerator); digits; digits--)
        denominator *= 10;
    while (isdigit(peek(scan)))
        scan->at++;
    return numerator * whole / denominator;
}

/* The number, from 1, of the name that the next word is three or more letters of; else 0. */
static int take_name(struct scan *scan, const char *const *names)
{
    size_t size = 0;
    while (scan->at + size < scan->end && isalpha((unsigned char)scan->at[size]))
        size++;
    for (int i = 0; size >= 3 && names[i]; i++) {
        if (strncasecmp(scan->at, names[i], size) != 0) continue;
        scan->at += size;
        return i + 1;
    }
    return 0;
}

static bool take_part(struct scan *scan, struct part *part)
{
    static const char *const months[] = {"january",  "february", "march",  "april",     "may",
                                         "june",     "july",     "august", "september", "october",
                                         "november", "december", NULL};
    int64_t value;
    skip(scan, " ,./-");
    part->digits = take_number(scan, 4, &value);
    part->value = part->digits ? (int)value : take_name(scan, months);
    if (!part->digits) return part->value != 0;
    if (isalpha(peek(scan)))
        (void)(take(scan, "st") || take(scan, "nd") || take(scan, "rd") || take(scan, "th"));
    return !isdigit(peek(scan)) && peek(scan) != ':';
}

static bool take_date(struct scan *scan, enum date_order order, int64_t *midnight_ms)
{
    static const char *const weekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                           "friday", "saturday", "sunday",    NULL};
    struct part parts[3];
    take_name(scan, weekdays);
    for (int i = 0; i < 3; i++)
        if (!take_part(scan, &parts[i])) return false;

    if (parts[0].digits == 4)
        order = DATES_YMD;
    else if (parts[0].digits == 0)
        order = DATES_MDY;
    else if (parts[1].digits == 0 && (order != DATES_YMD || parts[2].digits == 4))
        order = DATES_DMY;
    struct part year = parts[order == DATES_YMD ? 0 : 2];
    struct part month = parts[order == DATES_MDY ? 0 : 1];
    struct part day = parts[order == DATES_YMD ? 2 : order == DATES_MDY ? 1 : 0];

    if (year.digits == 2) year.value += year.value < 70 ? 2000 : 1900;
    return (year.digits == 2 || year.digits == 4) && month.digits <= 2 && day.digits >= 1 &&
           day.digits <= 2 && iso_time_of_day(year.value, month.value, day.value, midnight_ms);
}

static bool take_clock(struct scan *scan, int64_t *clock_ms)
{
    int64_t hour, minute = 0, second = 0, milli = 0;
    if (!take_number(scan, 2, &hour)) return false;
    bool has_minutes = take(scan, ":") || take(scan, ".");
    if (has_minutes && take_number(scan, 2, &minute) != 2) return false;
    if (take(scan, ":") || take(scan, ".")) {
        if (take_number(scan, 2, &second) != 2) return false;
        if (take(scan, ".") || take(scan, ",")) milli = take_fraction(scan, 1000);
    }
    skip(scan, " ");
    bool afternoon = take(scan, "pm") || take(scan, "p.m.");
    if (afternoon || take(scan, "am") || take(scan, "a.m.")) {
        if (hour < 1 || hour > 12) return false;
        hour = hour % 12 + (afternoon ? 12 : 0);
    } else if (!has_minutes) {
        return false;
    }
    *clock_ms = ((hour * 60 + minute) * 60 + second) * 1000 + milli;
    return hour <= 23 && minute <= 59 && second <= 60;
}

/* Names such as CST or IST each mean several zones, and are not read. */
static bool take_zone(struct scan *scan, int64_t *offset_ms)
{
    int64_t hours, minutes = 0;
    skip(scan, " ");
    (void)(take(scan, "z") || take(scan, "utc") || take(scan, "gmt"));
    bool west = take(scan, "-") || take(scan, "\u2212");
    if (!west && !take(scan, "+")) return true;
    if (!take_number(scan, 2, &hours)) return false;
    if ((take(scan, ":") || isdigit(peek(scan))) && take_number(scan, 2, &minutes) != 2)
        return false;
    *offset_ms = (hours * 60 + minutes) * (west ? -60000 : 60000);
    return hours <= 23 && minutes <= 59;
}

static bool parse_one_number(struct scan scan, int64_t *time_ms)
{
    int64_t value;
    int digits = take_number(&scan, 13, &value);
    if (digits == 5 && value >= SERIAL_OF_1970 && value < 73051) { /* Up to 2099. */
        int64_t milli = take(&scan, ".") || take(&scan, ",") ? take_fraction(&scan, MS_PER_DAY) : 0;
        /* A fraction of a day seldom hits its second exactly. */
        *time_ms = (value - SERIAL_OF_1970) * MS_PER_DAY + (milli + 500) / 1000 * 1000;
    } else if (digits == 8) {
        int date = (int)value;
        if (!iso_time_of_day(date / 10000, date / 100 % 100, date % 100, time_ms)) return false;
    } else if ((digits == 10 && value < 1970000000) || digits == 13) { /* Not yyyymmddhh. */
        *time_ms = digits == 10 ? value * 1000 : value;
    } else {
        return false;
    }
    return scan.at == scan.end;
}

bool csv_date_parse(leat_bytes text, enum date_order order, int64_t *time_ms)
{
    if (!text.size) return false;
    struct scan scan = {text.data, (const char *)text.data + text.size};
    if (iso_time_parse(text, time_ms) || parse_one_number(scan, time_ms)) return true;

    int64_t midnight_ms, clock_ms = 0, offset_ms = 0;
    if (!take_date(&scan, order, &midnight_ms)) return false;
    skip(&scan, " ,.Tt");
    take(&scan, "at ");
    if (scan.at < scan.end && (!take_clock(&scan, &clock_ms) || !take_zone(&scan, &offset_ms)))
        return false;
    *time_ms = midnight_ms + clock_ms - offset_ms;
    return scan.at == scan.end;
}

bool csv_date_hides_year(leat_bytes text)
{
    static const char shape[] = "00-00-00";
    const unsigned char *cell = text.data;
    if (text.size < 8 || (text.size > 8 && isdigit(cell[8]))) return false;
    for (int i = 0; i < 8; i++)
        if (shape[i] == '-' ? cell[i] != '-' : !isdigit(cell[i])) return false;
    return true;
}
