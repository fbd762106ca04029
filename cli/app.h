/** The parts of leat_main(). They reach nodes and their state only through the public API. */
#ifndef LEAT_CLI_APP_H
#define LEAT_CLI_APP_H

#include "cli/flags.h"
#include <leat/main.h>
#include <stdio.h>

/** leat_main() for the `leat` command: only `commands`, which ends with NULL, and no topology. */
int leat__app_tool_main(const leat_command *const *commands, int argc, char **argv);

/** The subcommand `run`. `user` is the program's name. */
leat_error *leat__app_run(leat_topology *topology, const leat_settings *settings, int argc,
                          char **argv, void *user);

void leat__app_raise_file_limit(void);

/** After LEAT_ERR_CALLBACK a thread may still be in the callback, using whatever exit() would tear
 *  down. So this prints that error, and ends the process at once. */
void leat__app_exit_if_stuck(const leat_error *error, const char *program);

/** The subcommand `state`. */
leat_error *leat__app_state(leat_topology *topology, const leat_settings *settings, int argc,
                            char **argv, void *user);

/** The subcommand `import`. `options` outlives it. */
leat_command leat__app_import(const leat_main_options *options);

/** The subcommand `backfill`. */
leat_command leat__app_backfill(const char *program);

/** The subcommand `describe`. */
leat_error *leat__app_describe(leat_topology *topology, const leat_settings *settings, int argc,
                               char **argv, void *user);

/** The subcommands that move state. `options` outlives them. */
leat_command leat__app_rescale(void);
leat_command leat__app_clone(const leat_main_options *options);
leat_command leat__app_export(const leat_main_options *options);
/** The subcommands `plan` and `check`. */
extern const leat_command leat__app_plan, leat__app_check;

/** The subcommand `diff`. `user` is an int, which it sets to the exit status of its verdict. */
leat_error *leat__app_diff(leat_topology *topology, const leat_settings *settings, int argc,
                           char **argv, void *user);

/** The subcommand `settings`. */
leat_error *leat__app_settings(leat_topology *topology, const leat_settings *settings, int argc,
                               char **argv, void *user);

/** Lists each command with the first paragraph of its help. */
void leat__app_help(FILE *out, const char *program, const leat_command *commands, size_t count);
void leat__app_usage(FILE *out, const char *program, const leat_command *command);

/** The usage of just `action`, which may be NULL, if the command's arguments begin with ACTION and
 *  its help has lines for that one. Otherwise the command's. */
void leat__app_action_usage(FILE *out, const char *program, const leat_command *command,
                            const char *action);

/** The name of the command that `typed` is likely a slip for; NULL if none is near. */
const char *leat__app_suggest(const char *typed, const leat_command *commands, size_t count);

#endif
