#include "cli/command_lake_rewrite.h"

#include "lake/cluster/foreground.h"
#include "lake/mirror/mirror.h"
#include "lake/read/table.h"
#include "lake/upkeep/tenure.h"
#include "lake/upkeep/turn.h"

leat_error *leat__lake_begin_change(const leat_lake_table *table, leat__inventory *inventory,
                                    bool dry_run)
{
    bool is_replica = false;
    leat_error *error = leat__tenure_demand(table, &is_replica);
    if (!error && is_replica)
        error = leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "the table is a replica"),
                               "change the original, and the replica will follow");
    if (!error) error = leat__inventory_update(inventory, table->objects);
    return error || dry_run ? error : leat__turn_finish(table->objects, inventory);
}

leat_error *leat__lake_rewrite(leat__clustering *clustering, leat__inventory *inventory,
                               int64_t timeout_seconds, leat__replacement *result)
{
    leat_error *error = leat__foreground_stage(clustering, inventory, "lake");
    if (!error)
        error = leat__foreground_commit(clustering, inventory, timeout_seconds * 1000, result);
    if (error || *result != LEAT__REPLACED) return error;
    return leat__mirrors_refresh(clustering->table, inventory, 0);
}
