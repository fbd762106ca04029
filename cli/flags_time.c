#include "cli/flags.h"

#include "base/text.h"
#include <time.h>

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

leat_error *leat__flags_bound(const char *flag, const char *text, leat_bound *room,
                              const leat_bound **bound)
{
    static const char *const words[] = {"end", "earliest", "committed"};
    *bound = text ? room : NULL;
    *room = *LEAT_BOUND(.kind = LEAT_BOUND_TIME);
    if (!text || leat__flags_time(text, &room->time_ms)) return NULL;
    for (room->kind = 0; room->kind < LEAT_BOUND_TIME; room->kind++)
        if (strcmp(text, words[room->kind]) == 0) return NULL;
    *room = *LEAT_BOUND(.kind = LEAT_BOUND_OFFSETS, .offsets = text);
    if (strchr(text, ':')) return NULL;
    return leat_error_fix(leat_error_new(LEAT__ERR_USAGE, "%s cannot be '%s'", flag, text),
                          "give earliest, end or committed, a time such as 2024-05-17T09:30:00Z, "
                          "or offsets such as sales:0:1200,sales:1:1350");
}
