/** Whether a table is still leat's to change. */
#ifndef LEAT_LAKE_UPKEEP_TENURE_H
#define LEAT_LAKE_UPKEEP_TENURE_H

#include "base/arena.h"
#include <leat/lake_reader.h>

typedef struct leat__tenure {
    const char *stranger; /**< In words, what shows that it is not; or NULL. */
    bool is_replica;
} leat__tenure;

/** It goes by names and properties. The inventory also checks who made each commit.
 *  LEAT_ERR_VERSION for a table of a later release. */
leat_error *leat__tenure_read(const leat_lake_table *table, leat_arena *arena, leat__tenure *out);

/** The same, but a table that is not leat's is a LEAT_ERR_DATA_LOSS. `is_replica` may be NULL. */
leat_error *leat__tenure_demand(const leat_lake_table *table, bool *is_replica);

#endif
