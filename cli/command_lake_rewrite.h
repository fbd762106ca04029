/** What the actions that replace a table's files share. They take turns with its sink, whether
 *  that runs or not. */
#ifndef LEAT_CLI_COMMAND_LAKE_REWRITE_H
#define LEAT_CLI_COMMAND_LAKE_REWRITE_H

#include "lake/cluster/clustering.h"
#include <leat/lake_reader.h>

/** Refuses a replica and another writer's table, and reads the inventory. But for a dry run, it
 *  finishes what was cut short. */
leat_error *leat__lake_begin_change(const leat_lake_table *table, leat__inventory *inventory,
                                    bool dry_run);

/** Runs a clustering that is filled in, from its beginning to Iceberg and Delta. It waits so long
 *  for a round that is being published, so the result is never LEAT__DEFERRED. */
leat_error *leat__lake_rewrite(leat__clustering *clustering, leat__inventory *inventory,
                               int64_t timeout_seconds, leat__replacement *result);

#endif
