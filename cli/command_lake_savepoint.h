/** How `leat lake savepoint list` and `leat lake show` both print savepoints. */
#ifndef LEAT_CLI_COMMAND_LAKE_SAVEPOINT_H
#define LEAT_CLI_COMMAND_LAKE_SAVEPOINT_H

#include "lake/upkeep/savepoint.h"

/** Appends the field "savepoints". */
void leat__put_savepoints(leat_buf *out, leat__savepoints savepoints);

leat_error *leat__print_savepoints(leat__savepoints savepoints);

#endif
