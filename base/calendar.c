#include "base/calendar.h"

#include <stdio.h>

#include "base/binary.h"
#include "base/text.h"

#define DAY_SECONDS 86400
#define DAYS_BEFORE_1970 719162
#define DAYS_IN_400_YEARS 146097

static int days_in(int year, int month)
{
    if (month == 2) return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 29 : 28;
    return month == 4 || month == 6 || month == 9 || month == 11 ? 30 : 31;
}

/* Days from 1970 to the start of `year`. */
static int64_t start_of(int year)
{
    int64_t past = year - 1;
    return past * 365 + past / 4 - past / 100 + past / 400 - DAYS_BEFORE_1970;
}

/* Days from the start of `year` to that of `month`, which may be 13. */
static int days_before(int year, int month)
{
    static const short common[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    return common[month - 1] + (month > 2 && days_in(year, 2) == 29);
}

static char *format_pair(char *at, int number)
{
    *at++ = (char)('0' + number / 10);
    *at++ = (char)('0' + number % 10);
    return at;
}

/* Each guess is right, or one too low. */
static char *format_date(char *at, int64_t days)
{
    int year = (int)((days + DAYS_BEFORE_1970) * 400 / DAYS_IN_400_YEARS) + 1;
    year += start_of(year + 1) <= days;
    int day = (int)(days - start_of(year)), month = day / 32 + 1;
    month += days_before(year, month + 1) <= day;
    at = format_pair(format_pair(at, year / 100), year % 100);
    *at++ = '-';
    at = format_pair(at, month);
    *at++ = '-';
    return format_pair(at, day - days_before(year, month) + 1);
}

leat_bytes leat__calendar_format(char text[LEAT__CALENDAR_BYTES], leat__moment moment, int parts)
{
    int64_t days = moment.seconds / DAY_SECONDS - (moment.seconds % DAY_SECONDS < 0);
    bool dated = parts & LEAT__CALENDAR_DATE;
    if (dated ? days < start_of(1) || days >= start_of(10000) : days != 0) return LEAT_NULL;
    char *at = dated ? format_date(text, days) : text;
    if (parts & LEAT__CALENDAR_TIME) {
        int second = (int)(moment.seconds - days * DAY_SECONDS), decimals = 9, part = moment.nanos;
        if (dated) *at++ = 'T';
        at += sprintf(at, "%02d:%02d:%02d", second / 3600, second / 60 % 60, second % 60);
        for (; decimals && part % 1000 == 0; decimals -= 3)
            part /= 1000;
        if (decimals) at += sprintf(at, ".%0*d", decimals, part);
    }
    if (parts & LEAT__CALENDAR_ZONE) *at++ = 'Z';
    return (leat_bytes){text, (size_t)(at - text)};
}

static bool skip(leat__binary *text, char byte)
{
    bool found = text->at < text->end && *text->at == (uint8_t)byte;
    text->at += found;
    return found;
}

static inline bool read_number(leat__binary *text, size_t digits, int least, int most, int *out)
{
    if (leat__binary_left(text) < digits) return false;
    int number = 0;
    for (size_t i = 0; i < digits; i++) {
        if (!leat__is_digit(text->at[i])) return false;
        number = number * 10 + (text->at[i] - '0');
    }
    text->at += digits;
    *out = number;
    return number >= least && number <= most;
}

static bool read_date(leat__binary *text, leat__moment *moment)
{
    int year, month, day;
    if (!read_number(text, 4, 1, 9999, &year) || !skip(text, '-') ||
        !read_number(text, 2, 1, 12, &month) || !skip(text, '-') ||
        !read_number(text, 2, 1, days_in(year, month), &day))
        return false;
    moment->seconds = (start_of(year) + days_before(year, month) + day - 1) * DAY_SECONDS;
    return true;
}

static bool read_minutes(leat__binary *text, int *minutes)
{
    int hour, minute;
    if (!read_number(text, 2, 0, 23, &hour) || !skip(text, ':') ||
        !read_number(text, 2, 0, 59, &minute))
        return false;
    *minutes = hour * 60 + minute;
    return true;
}

static bool read_time(leat__binary *text, leat__moment *moment)
{
    int minutes, second = 0, digit;
    if (!read_minutes(text, &minutes)) return false;
    bool has_seconds = skip(text, ':');
    if (has_seconds && !read_number(text, 2, 0, 59, &second)) return false;
    moment->seconds += minutes * 60 + second;
    if (!has_seconds || !skip(text, '.')) return true;
    int32_t unit = 100000000;
    do {
        if (!read_number(text, 1, 0, unit ? 9 : 0, &digit)) return false;
        moment->nanos += digit * unit;
        unit /= 10;
    } while (text->at < text->end && leat__is_digit(*text->at));
    return true;
}

static bool read_zone(leat__binary *text, leat__moment *moment)
{
    int minutes;
    if (skip(text, 'Z')) return true;
    bool behind = skip(text, '-');
    if ((!behind && !skip(text, '+')) || !read_minutes(text, &minutes)) return false;
    moment->seconds += (behind ? minutes : -minutes) * 60;
    return true;
}

bool leat__calendar_parse(leat_bytes text, int parts, leat__moment *out)
{
    leat__binary rest = leat__binary_of(text);
    bool dated = parts & LEAT__CALENDAR_DATE, timed = parts & LEAT__CALENDAR_TIME;
    *out = (leat__moment){0};
    if (dated && !read_date(&rest, out)) return false;
    if (dated && timed && !skip(&rest, 'T') && !skip(&rest, ' ')) return false;
    if (timed && !read_time(&rest, out)) return false;
    if (parts & LEAT__CALENDAR_ZONE && !read_zone(&rest, out)) return false;
    return rest.at == rest.end;
}
