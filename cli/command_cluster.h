/** What all the nodes of a cluster say, in one document: that of `leat status --json`. */
#ifndef LEAT_CLI_COMMAND_CLUSTER_H
#define LEAT_CLI_COMMAND_CLUSTER_H

#include "cli/command_remote.h"

/** Only the node at `url` has to answer. docs/command.md has the document's fields. */
leat_error *leat__cluster_read(const leat__remote *remote, const char *url, leat_arena *arena,
                               json_t **cluster);

#endif
