#include "lake/cluster/foreground.h"

#include "base/random.h"
#include "lake/upkeep/turn.h"
#include "lake/upkeep/workshop.h"
#include <stdio.h>

leat_error *leat__foreground_stage(leat__clustering *clustering, const leat__inventory *inventory,
                                   const char *kind)
{
    char digits[17], attempt[64];
    leat_error *error = leat__random_hex(digits, sizeof digits);
    if (error) return error;
    snprintf(attempt, sizeof attempt, "%s" LEAT__COMMAND_MARK "%s", kind, digits);
    if ((error = leat__clustering_begin(clustering, inventory, attempt))) return error;
    if ((error = leat__clustering_write(clustering)))
        leat_error_free(leat__workshop_remove(clustering->table, clustering->workshop));
    return error;
}

leat_error *leat__foreground_commit(leat__clustering *clustering, leat__inventory *inventory,
                                    int64_t timeout_ms, leat__replacement *result)
{
    leat_error *error = NULL;
    while (!error && !(error = leat__clustering_commit(clustering, inventory, result)) &&
           *result == LEAT__DEFERRED)
        error = leat__turn_wait(clustering->table, clustering->workshop, &timeout_ms);
    return error;
}
