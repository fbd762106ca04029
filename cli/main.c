/* The `leat` command, for the operator of any application. */
#include "cli/app.h"
#include "cli/command_list.h"

int main(int argc, char **argv)
{
    const leat_command *const commands[] = {&leat__command_get,      &leat__command_scan,
                                            &leat__command_history,  &leat__command_watch,
                                            &leat__command_status,   &leat__command_drain,
                                            &leat__command_pause,    &leat__command_resume,
                                            &leat__command_skip,     &leat__command_dead_letters,
                                            &leat__command_snapshot, &leat__command_erase,
                                            &leat__command_lake,     &leat__command_reset,
                                            &leat__command_new,      NULL};
    return leat__app_tool_main(commands, argc, argv);
}
