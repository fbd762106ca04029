#include "cli/command_lake.h"

leat_error *leat__command_lake_savepoint(const leat_settings *settings, int argc, char **argv)
{
    (void)settings, (void)argc, (void)argv;
    return leat_error_new(LEAT_ERR_SETTING, "this action is not built yet");
}
