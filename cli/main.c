/* The `leat` command, for the operator of any application. */
#include "cli/app.h"
#include "cli/command_list.h"

#define ADDRESS(id, name) &leat__command_##id,

int main(int argc, char **argv)
{
    const leat_command *const commands[] = {LEAT__COMMANDS(ADDRESS) NULL};
    return leat__app_tool_main(commands, argc, argv);
}
