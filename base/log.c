/* Lines are built on the stack, so that running out of memory can still be logged. */
#include "base/log.h"

#include <stdio.h>
#include <time.h>

#include "base/text.h"

static const char *const level_names[] = {
    [LEAT_LOG_ERROR] = "error",
    [LEAT_LOG_WARNING] = "warning",
    [LEAT_LOG_INFO] = "info",
    [LEAT_LOG_DEBUG] = "debug",
};

void leat__log_printf(const leat__log *log, leat_log_level level, const char *format, ...)
{
    if (!log || !log->write || level > log->level) return;
    char line[LEAT__LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    leat__format_line(line, format, arguments);
    va_end(arguments);
    log->write(level, line, log->user);
}

leat_log_level leat__log_level(const char *name)
{
    for (int level = LEAT_LOG_ERROR; name && level <= LEAT_LOG_DEBUG; level++)
        if (strcmp(name, level_names[level]) == 0) return (leat_log_level)level;
    return LEAT_LOG_INFO;
}

void leat_log_to_stderr(leat_log_level level, const char *message, void *user)
{
    (void)user;
    struct timespec now;
    struct tm calendar;
    char time_text[32] = "";
    clock_gettime(CLOCK_REALTIME, &now);
    if (gmtime_r(&now.tv_sec, &calendar))
        strftime(time_text, sizeof time_text, "%Y-%m-%dT%H:%M:%S", &calendar);
    if (level < LEAT_LOG_ERROR || level > LEAT_LOG_DEBUG) level = LEAT_LOG_INFO;
    /* One call, which holds the stream's lock, so lines from different threads do not mix. */
    fprintf(stderr, "%s.%03ldZ %-7s %s\n", time_text, now.tv_nsec / 1000000, level_names[level],
            message);
}
