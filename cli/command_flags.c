#include "cli/command_flags.h"

#include "base/setting_rules.h"
#include "base/text.h"
#include "cli/formats.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_DAYS = 36500,
    DEFAULT_TIMEOUT_S = 600,
    MOST_TIMEOUT_S = 7 * 24 * 3600
};

leat_error *leat__flags_long_timeout(const char *text, int64_t *seconds)
{
    *seconds = DEFAULT_TIMEOUT_S;
    if (!text || (leat__flags_number(text, seconds) && *seconds <= MOST_TIMEOUT_S)) return NULL;
    return leat_error_new(LEAT__ERR_USAGE, "--timeout takes 0 to %d seconds, not '%s'",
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

/* As it would be typed, such as "64K". */
static leat__short_text spell_size(int64_t bytes)
{
    static const char *const units[] = {"", "K", "M", "G"};
    size_t unit = 0;
    for (; bytes % 1024 == 0 && unit + 1 < sizeof units / sizeof *units; unit++)
        bytes /= 1024;
    leat__short_text spelled;
    (void)snprintf(spelled.text, sizeof spelled.text, "%" PRId64 "%s", bytes, units[unit]);
    return spelled;
}

leat_error *leat__flags_size(const char *flag, const char *text, int64_t least, int64_t most,
                             int64_t *bytes)
{
    if (!text || (leat__setting_number(text, bytes) && *bytes >= least && *bytes <= most))
        return NULL;
    bool has_most = most < INT64_MAX;
    return leat_error_fix(leat_error_new(LEAT__ERR_USAGE, "%s cannot be '%s'", flag, text),
                          "give a size from %s%s%s, such as 128M", spell_size(least).text,
                          has_most ? " to " : " up", has_most ? spell_size(most).text : "");
}
