/** Runs a command that prints a secret. No message quotes the command or its output; what it writes
 *  to standard error goes to ours. */
#ifndef LEAT_BASE_PROCESS_H
#define LEAT_BASE_PROCESS_H

#include "base/http_pool.h"

/** Has /bin/sh run `command` for at most a minute, and appends up to 1 MiB of what it prints.
 *  Interrupting `pool` ends it. */
leat_error *leat__process_run(const char *command, leat__http_pool *pool, leat_buf *output);

#endif
