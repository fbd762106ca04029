/** A subcommand's own arguments. Errors are LEAT_ERR_SETTING. */
#ifndef LEAT_CLI_COMMAND_FLAGS_H
#define LEAT_CLI_COMMAND_FLAGS_H

#include <leat/error.h>
#include <stddef.h>
#include <stdint.h>

/** Lists of these end with `{0}`. */
typedef struct leat__flag {
    const char *name;   /**< "--url"; or "NODE", for an argument that is required. */
    bool *given;        /**< For a flag with no value. */
    const char **value; /**< For the others. It starts as NULL. */
    size_t *count;      /**< If set it may be repeated, and `value` has room for `argc` of them. */
    bool may_be_empty;
    bool is_optional; /**< For the last argument. */
} leat__flag;

/** A value is the next argument, or follows a '='. Nothing after "--" is an option. */
leat_error *leat__flags_read(const leat__flag *flags, int argc, char **argv);

/** Whether `text` is 1 to 18 digits. */
bool leat__flags_number(const char *text, int64_t *number);

/** The --timeout of a command that waits for the cluster's work: ten minutes if `text` is NULL. */
leat_error *leat__flags_long_timeout(const char *text, int64_t *seconds);

/** Reads 0, or a whole number with s, m, h or d after it, up to 100 years. */
bool leat__flags_duration(const char *text, int64_t *duration_ms);

/** Reads milliseconds since 1970, or an ISO 8601 date or time from then on. No zone means UTC. */
bool leat__flags_time(const char *text, int64_t *time_ms);

#endif
