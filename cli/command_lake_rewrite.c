#include "cli/command_lake_rewrite.h"

#include "base/error.h"
#include "lake/mirror/mirror.h"
#include "lake/read/table.h"
#include "lake/upkeep/tenure.h"
#include "lake/upkeep/turn.h"
#include "lake/upkeep/workshop.h"
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

#define WAIT_STEP_MS 50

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

static leat_error *commit(leat__clustering *clustering, leat__inventory *inventory,
                          int64_t timeout_seconds, leat__replacement *result)
{
    for (int64_t waited_ms = 0;; waited_ms += WAIT_STEP_MS) {
        leat_error *error = leat__clustering_commit(clustering, inventory, result);
        if (error || *result != LEAT__DEFERRED) return error;
        if (waited_ms / 1000 >= timeout_seconds) break;
        usleep(WAIT_STEP_MS * 1000);
    }
    leat_error_free(leat__workshop_remove(clustering->table, clustering->workshop));
    return leat_error_fix(
        leat_error_new(LEAT_ERR_UNAVAILABLE, "the sink has begun a commit, and does not finish it"),
        "start the application, or see what `leat status` says of it");
}

leat_error *leat__lake_update_mirrors(leat_objects *table, leat__inventory *inventory)
{
    leat__mirrors mirrors = {0};
    leat_error *error = leat__mirrors_find(table, &mirrors.formats);
    if (!error) error = leat__mirrors_update(&mirrors, table, inventory);
    leat__mirrors_release(&mirrors);
    return error;
}

leat_error *leat__lake_rewrite(leat__clustering *clustering, leat__inventory *inventory,
                               int64_t timeout_seconds, leat__replacement *result)
{
    uint64_t random = 0;
    if (getrandom(&random, sizeof random, 0) < 0) return leat__error_errno(errno, "getrandom");
    char attempt[48];
    snprintf(attempt, sizeof attempt, "lake" LEAT__COMMAND_MARK "%016" PRIx64, random);
    leat_error *error = leat__clustering_begin(clustering, inventory, attempt);
    if (error) return error;
    if ((error = leat__clustering_write(clustering))) {
        leat_error_free(leat__workshop_remove(clustering->table, clustering->workshop));
        return error;
    }
    error = commit(clustering, inventory, timeout_seconds, result);
    if (error || *result != LEAT__REPLACED) return error;
    return leat__lake_update_mirrors(clustering->table, inventory);
}
