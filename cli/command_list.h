/** The subcommands of `leat`. Each is run with no topology. */
#ifndef LEAT_CLI_COMMAND_LIST_H
#define LEAT_CLI_COMMAND_LIST_H

#include <leat/main.h>

extern const leat_command leat__command_get;
extern const leat_command leat__command_scan;
extern const leat_command leat__command_history;
extern const leat_command leat__command_watch;
extern const leat_command leat__command_status;
extern const leat_command leat__command_drain;
extern const leat_command leat__command_pause;
extern const leat_command leat__command_resume;
extern const leat_command leat__command_skip;
extern const leat_command leat__command_dead_letters;
extern const leat_command leat__command_snapshot;
extern const leat_command leat__command_erase;
extern const leat_command leat__command_lake;
extern const leat_command leat__command_reset;
extern const leat_command leat__command_new;

#endif
