/** The subcommands of `leat`. Each is run with no topology. */
#ifndef LEAT_CLI_COMMAND_LIST_H
#define LEAT_CLI_COMMAND_LIST_H

#include <leat/main.h>

/** In the order of the help. Applications know the names from here, and link none of the code. */
#define LEAT__COMMANDS(X)                                                                          \
    X(get, "get")                                                                                  \
    X(scan, "scan")                                                                                \
    X(history, "history")                                                                          \
    X(watch, "watch")                                                                              \
    X(status, "status")                                                                            \
    X(drain, "drain")                                                                              \
    X(pause, "pause")                                                                              \
    X(resume, "resume")                                                                            \
    X(skip, "skip")                                                                                \
    X(dead_letters, "dead-letters")                                                                \
    X(snapshot, "snapshot")                                                                        \
    X(erase, "erase")                                                                              \
    X(lake, "lake")                                                                                \
    X(reset, "reset")                                                                              \
    X(new, "new")

#define LEAT__DECLARE_COMMAND(id, name) extern const leat_command leat__command_##id;
LEAT__COMMANDS(LEAT__DECLARE_COMMAND)

#endif
