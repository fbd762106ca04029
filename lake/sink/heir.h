/** A sink that takes on the table of the one from before a reset. */
#ifndef LEAT_LAKE_SINK_HEIR_H
#define LEAT_LAKE_SINK_HEIR_H

#include "lake/sink/sink.h"

/** Whether the table was released to this sink. */
leat_error *leat__heir_check(leat_objects *table, const leat_publication *publication,
                             bool *is_heir);

/** A new writer's first rounds may have times that the earlier sink has used. It then gets
 *  LEAT_ERR_UNAVAILABLE, until the next interval begins. */
leat_error *leat__heir_check_round(leat_objects *table, const leat_round *round);

#endif
