/** The subcommands that customer360 adds to those of leat_main, and what they share. */
#ifndef CUSTOMER360_COMMANDS_H
#define CUSTOMER360_COMMANDS_H

#include "csv_sales.h"
#include <leat/main.h>

#define CSV_ARGUMENTS "[--dates dmy|mdy|ymd] [--decimal comma|point] [--encoding NAME]"

typedef leat_error *command_function(leat_topology *topology, const leat_settings *settings,
                                     int argc, char **argv, void *user);
command_function load_command, local_command, generate_command;

/** For `import`. */
leat_import_converter convert_profile;

/** An option, given as `--name VALUE` or `--name=VALUE`. */
struct flag {
    const char *name;
    const char **value; /**< Left alone if the option is not given. */
};

/** Reads `flags`, which end with a NULL name, and exactly one other argument, called `what`. */
leat_error *arguments_read(int argc, char **argv, const struct flag *flags, const char *what,
                           const char **operand);

leat_error *arguments_number(const char *name, const char *text, int64_t least, int64_t most,
                             int64_t *number);

/** Reads FILE and CSV_ARGUMENTS, and `--partitions` unless `partitions` is NULL. */
leat_error *arguments_read_csv(int argc, char **argv, const char **path,
                               struct csv_options *options, int64_t *partitions);

#endif
