/** A clean's plan and result, as Hudi's timeline has them. */
#ifndef LEAT_LAKE_UPKEEP_CLEAN_INSTANT_H
#define LEAT_LAKE_UPKEEP_CLEAN_INSTANT_H

#include "lake/hudi/timeline.h"

typedef struct leat__clean_facts {
    const char *time;
    const leat__instant *earliest; /**< The oldest commit that is kept. */
    const char *latest;
    const char **paths; /**< Within the table. They get sorted. */
    size_t path_count;
} leat__clean_facts;

leat_error *leat__write_clean_instant(leat_objects *table, const leat__clean_facts *facts,
                                      leat_arena *arena);

#endif
