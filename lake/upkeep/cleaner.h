/** Removing old commits, and the files that only they need. */
#ifndef LEAT_LAKE_UPKEEP_CLEANER_H
#define LEAT_LAKE_UPKEEP_CLEANER_H

#include "lake/upkeep/inventory.h"

/** Whether the cleaner would have named a clean so. */
bool leat__is_own_clean(const leat__instant *instant);

/** The oldest commit to keep once a round's commit is made at `time_ms`. Whatever else holds, it
 *  is the only one of those before `oldest_ms` ago. */
const char *leat__choose_earliest(const leat__inventory *inventory, int64_t time_ms,
                                  int64_t retention_ms, int64_t oldest_ms);

/** Whether leat__clean() has anything to do. */
bool leat__clean_is_due(const leat__inventory *inventory);

/** Removes what lies before the earliest commit, as the inventory's latest has decided, unless a
 *  savepoint needs it. It goes on from wherever an earlier call was cut short, and any number may
 *  run at once. Iceberg and Delta must have been brought up to that commit. Afterwards the
 *  inventory has its clean, and lacks what has gone. */
leat_error *leat__clean(leat_objects *table, leat__inventory *inventory);

#endif
