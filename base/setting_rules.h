/** The built-in settings, and what their values may be. */
#ifndef LEAT_BASE_SETTING_RULES_H
#define LEAT_BASE_SETTING_RULES_H

#include <leat/bytes.h>
#include <leat/error.h>
#include <stdint.h>

#define LEAT__KAFKA_PREFIX "kafka."
#define LEAT__MOST_THREADS 256

typedef enum leat__setting_type {
    LEAT__SETTING_TEXT,    /**< One line, of `least` to `most` bytes. */
    LEAT__SETTING_NAME,    /**< As the names in a topology. */
    LEAT__SETTING_NUMBER,  /**< From `least` to `most`. */
    LEAT__SETTING_FACTOR,  /**< The same, or -1. */
    LEAT__SETTING_SIZE,    /**< The same, with a unit. */
    LEAT__SETTING_CHOICE,  /**< One of `choices`. */
    LEAT__SETTING_CHOICES, /**< Any of `choices`, with commas between. */
    LEAT__SETTING_SECRET,  /**< A token, which no error may quote. */
    LEAT__SETTING_BROKERS,
    LEAT__SETTING_LISTEN,
    LEAT__SETTING_ADVERTISE
} leat__setting_type;

typedef struct leat__setting_rule {
    const char *key;
    leat__setting_type type;
    const char *fallback; /**< NULL: unset, or worked out from the machine. */
    const char *help;
    int64_t least;
    int64_t most;
    const char *choices; /**< With ", " between them. */
} leat__setting_rule;

/** Ends with a NULL key. */
extern const leat__setting_rule leat__setting_rules[];

/** Says why `value` will not do, without naming the key. */
leat_error *leat__setting_check(const leat__setting_rule *rule, const char *value);

/** Says why `token` cannot be a bearer token, without quoting it. */
leat_error *leat__token_check(leat_bytes token);

/** Reads a whole number, or a size such as "256M" or "1.5 GiB". */
bool leat__setting_number(const char *text, int64_t *number);

/** Takes the next item that is not empty off a comma-separated list, without its blanks. */
bool leat__list_next(const char **list, leat_bytes *item);

/** Whether a comma-separated list holds `item`, in any case. */
bool leat__list_has(const char *list, leat_bytes item);

#endif
