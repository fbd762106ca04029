/** A subcommand's own arguments. Errors are LEAT__ERR_USAGE. */
#ifndef LEAT_CLI_FLAGS_H
#define LEAT_CLI_FLAGS_H

#include <leat/bound.h>
#include <leat/error.h>
#include <stddef.h>
#include <stdint.h>

/** The arguments are wrong, as opposed to a setting, so the usage line follows the message. It is
 *  no public code: only subcommands return it, and leat_main() turns it into an exit status. */
#define LEAT__ERR_USAGE ((leat_error_code)1000)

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

/** Reads milliseconds since 1970, or an ISO 8601 date or time from then on. No zone means UTC. */
bool leat__flags_time(const char *text, int64_t *time_ms);

/** Reads a word, a time or offsets into `room`. `*bound` is that, or NULL if `text` is. */
leat_error *leat__flags_bound(const char *flag, const char *text, leat_bound *room,
                              const leat_bound **bound);

#endif
