/** The library writes no log of its own: it calls yours. */
#ifndef LEAT_LOG_H
#define LEAT_LOG_H

#include <leat/api.h>

LEAT_BEGIN

typedef enum leat_log_level {
    LEAT_LOG_ERROR = 1,
    LEAT_LOG_WARNING = 2,
    LEAT_LOG_INFO = 3,
    LEAT_LOG_DEBUG = 4
} leat_log_level;

/** Takes one line, with no newline or other control character. Any thread may call it. */
typedef void leat_logger(leat_log_level level, const char *message, void *user);

/** A ready logger: the time, the level and the message, on standard error. */
LEAT_API void leat_log_to_stderr(leat_log_level level, const char *message, void *user);

LEAT_END
#endif
