/** Formatting lines for the user's logger. */
#ifndef LEAT_BASE_LOG_H
#define LEAT_BASE_LOG_H

#include <leat/log.h>

typedef struct leat__log {
    leat_logger *write; /**< NULL: no log. */
    void *user;
    leat_log_level level; /**< The least severe that is written. */
} leat__log;

/** Control characters in the result are escaped, so that a key cannot forge a line. */
void leat__log_printf(const leat__log *log, leat_log_level level, const char *format, ...)
    LEAT_PRINTF(3, 4);

/** The level that the setting `log.level` names. */
leat_log_level leat__log_level(const char *name);

#endif
