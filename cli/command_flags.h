/** The spans and sizes that the `leat` command takes. Errors are LEAT__ERR_USAGE. */
#ifndef LEAT_CLI_COMMAND_FLAGS_H
#define LEAT_CLI_COMMAND_FLAGS_H

#include "cli/flags.h"

/** The --timeout of a command that waits for the cluster's work: ten minutes if `text` is NULL. */
leat_error *leat__flags_long_timeout(const char *text, int64_t *seconds);

/** Reads 0, or a whole number with s, m, h or d after it, up to 100 years. */
bool leat__flags_duration(const char *text, int64_t *duration_ms);

/** Reads a size such as 128M, from `least` to `most`. If `text` is NULL, `*bytes` stays. */
leat_error *leat__flags_size(const char *flag, const char *text, int64_t least, int64_t most,
                             int64_t *bytes);

#endif
