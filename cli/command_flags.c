#include "cli/command_flags.h"

#include "base/text.h"
#include <stdlib.h>
#include <time.h>

enum {
    MOST_DAYS = 36500,
    DEFAULT_TIMEOUT_S = 600,
    MOST_TIMEOUT_S = 7 * 24 * 3600
};

leat_error *leat__flags_long_timeout(const char *text, int64_t *seconds)
{
    *seconds = DEFAULT_TIMEOUT_S;
    if (!text || (leat__flags_number(text, seconds) && *seconds <= MOST_TIMEOUT_S)) return NULL;
    return leat_error_new(LEAT_ERR_SETTING, "--timeout takes 0 to %d seconds, not '%s'",
                          MOST_TIMEOUT_S, text);
}

bool leat__flags_duration(const char *text, int64_t *duration_ms)
{
    static const char units[] = "smhd";
    static const int64_t units_ms[] = {1000, 60000, 3600000, 86400000};
    if (strcmp(text, "0") == 0) text = "0s";
    size_t digits = strspn(text, "0123456789");
    const char *unit = text[digits] && !text[digits + 1] ? strchr(units, text[digits]) : NULL;
    int64_t count = 0;
    if (!unit || !leat__whole_number((leat_bytes){text, digits}, &count) ||
        count > MOST_DAYS * units_ms[3] / units_ms[unit - units])
        return false;
    *duration_ms = count * units_ms[unit - units];
    return true;
}

static bool skip(const char **at, char byte)
{
    if (**at != byte) return false;
    ++*at;
    return true;
}

static bool read_field(const char **at, int digits, int most, int *value)
{
    for (*value = 0; digits > 0; digits--, ++*at) {
        if (!leat__is_digit(**at)) return false;
        *value = *value * 10 + (**at - '0');
    }
    return *value <= most;
}

static bool read_date(const char **at, int64_t *time_ms)
{
    int year = 0, month = 0, day = 0;
    if (!read_field(at, 4, 9999, &year) || !skip(at, '-') || !read_field(at, 2, 12, &month) ||
        !skip(at, '-') || !read_field(at, 2, 31, &day))
        return false;
    struct tm date = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    *time_ms = (int64_t)timegm(&date) * 1000;
    return date.tm_mon == month - 1; /* timegm() turns 30 February into a day in March. */
}

static bool add_clock(const char **at, int64_t *time_ms)
{
    int hour = 0, minute = 0, second = 0;
    if (!read_field(at, 2, 23, &hour) || !skip(at, ':') || !read_field(at, 2, 59, &minute))
        return false;
    *time_ms += (int64_t)(hour * 60 + minute) * 60000;
    if (!skip(at, ':')) return true;
    if (!read_field(at, 2, 59, &second)) return false;
    *time_ms += (int64_t)second * 1000;
    if (!skip(at, '.')) return true;
    if (!leat__is_digit(**at)) return false;
    for (int64_t weight_ms = 100; leat__is_digit(**at); ++*at, weight_ms /= 10)
        *time_ms += (**at - '0') * weight_ms;
    return true;
}

static bool add_zone(const char **at, int64_t *time_ms)
{
    if (!**at || skip(at, 'Z')) return true;
    int hours = 0, minutes = 0;
    bool east = skip(at, '+');
    if ((!east && !skip(at, '-')) || !read_field(at, 2, 23, &hours)) return false;
    if ((skip(at, ':') || **at) && !read_field(at, 2, 59, &minutes)) return false;
    *time_ms += (int64_t)(hours * 60 + minutes) * (east ? -60000 : 60000);
    return true;
}

bool leat__flags_time(const char *text, int64_t *time_ms)
{
    if (leat__flags_number(text, time_ms)) return true;
    int64_t read_ms = 0;
    if (!text || !read_date(&text, &read_ms)) return false;
    bool has_clock = skip(&text, 'T') || skip(&text, ' ');
    if (has_clock && !(add_clock(&text, &read_ms) && add_zone(&text, &read_ms))) return false;
    if (*text || read_ms < 0) return false;
    *time_ms = read_ms;
    return true;
}
