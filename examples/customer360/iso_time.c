/* Parsing is on the record path, where strptime and timegm would cost more than the rest of a sale.
 * The date and the minute are at fixed places; only what follows them varies. */
#include "iso_time.h"

static bool is_leap(int year)
{
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

/* Days from 1970 to the first of `month`, where 13 is the end of the year. */
static inline int days_before(int year, int month)
{
    static const short in_year[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    unsigned past = (unsigned)year - 1;
    int since_year_one = (int)(past * 365 + past / 4 - past / 100 + past / 400);
    return since_year_one - 719162 + in_year[month - 1] + (month > 2 && is_leap(year));
}

bool iso_time_of_day(int year, int month, int day, int64_t *time_ms)
{
    if (year < 1 || year > 9999 || month < 1 || month > 12 || day < 1) return false;
    int first = days_before(year, month);
    if (day > 28 && day > days_before(year, month + 1) - first) return false;
    *time_ms = (first + day - 1) * MS_PER_DAY;
    return true;
}

/* Anything but two digits gives a number too large for any field. */
static inline int two_digits(const char *at)
{
    unsigned tens = (unsigned)(at[0] - '0'), ones = (unsigned)(at[1] - '0');
    return tens > 9 || ones > 9 ? 10000 : (int)(tens * 10 + ones);
}

static bool parse_zone(const char *at, const char *end, int *offset_minutes)
{
    *offset_minutes = 0;
    ptrdiff_t size = end - at;
    if (size == 0 || (size == 1 && (*at == 'Z' || *at == 'z'))) return true;
    if (*at != '+' && *at != '-') return false;
    if (size != 3 && size != 5 && (size != 6 || at[3] != ':')) return false;
    int hours = two_digits(at + 1), minutes = size == 3 ? 0 : two_digits(end - 2);
    *offset_minutes = (*at == '-' ? -1 : 1) * (hours * 60 + minutes);
    return hours <= 23 && minutes <= 59;
}

bool iso_time_parse(leat_bytes text, int64_t *time_ms)
{
    if (text.size < 16) return false;
    const char *at = text.data, *end = at + text.size;
    if (at[4] != '-' || at[7] != '-' || at[13] != ':') return false;
    if (at[10] != 'T' && at[10] != ' ' && at[10] != 't') return false;

    int64_t midnight_ms;
    int year = two_digits(at) * 100 + two_digits(at + 2);
    if (!iso_time_of_day(year, two_digits(at + 5), two_digits(at + 8), &midnight_ms)) return false;
    int hour = two_digits(at + 11), minute = two_digits(at + 14), second = 0, milli = 0, offset;

    at += 16;
    if (end - at >= 3 && *at == ':') {
        second = two_digits(at + 1);
        at += 3;
        if (at < end && (*at == '.' || *at == ',')) {
            const char *first = ++at;
            for (int weight = 100; at < end && *at >= '0' && *at <= '9'; at++, weight /= 10)
                milli += (*at - '0') * weight;
            if (at == first) return false;
        }
    }
    if (hour > 23 || minute > 59 || second > 60 || !parse_zone(at, end, &offset)) return false;
    *time_ms = midnight_ms + ((int64_t)(hour * 60 + minute - offset) * 60 + second) * 1000 + milli;
    return true;
}

static char *put_digits(char *out, int number, int width, char after)
{
    for (int i = width - 1; i >= 0; i--, number /= 10)
        out[i] = (char)('0' + number % 10);
    out[width] = after;
    return out + width + 1;
}

leat_bytes iso_time_format(int64_t time_ms, char out[ISO_TIME_SIZE])
{
    int days = (int)(time_ms / MS_PER_DAY), milli = (int)(time_ms % MS_PER_DAY);
    int year = 1970 + days / 366, month = 1;
    while (days_before(year, 13) <= days)
        year++;
    while (days_before(year, month + 1) <= days)
        month++;

    char *at = put_digits(out, year, 4, '-');
    at = put_digits(at, month, 2, '-');
    at = put_digits(at, days - days_before(year, month) + 1, 2, 'T');
    at = put_digits(at, milli / 3600000, 2, ':');
    at = put_digits(at, milli / 60000 % 60, 2, ':');
    at = put_digits(at, milli / 1000 % 60, 2, milli % 1000 ? '.' : 'Z');
    if (milli % 1000) at = put_digits(at, milli % 1000, 3, 'Z');
    *at = '\0';
    return (leat_bytes){out, (size_t)(at - out)};
}
