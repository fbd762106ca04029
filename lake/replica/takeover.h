/** Failing over: a sink that is pointed at a replica of its table. Errors are LEAT_ERR_DATA_LOSS.
 */
#ifndef LEAT_LAKE_REPLICA_TAKEOVER_H
#define LEAT_LAKE_REPLICA_TAKEOVER_H

#include <leat/objects.h>
#include <leat/two_phase.h>

/** Refuses a replica that lacks partitions, or whose first copy is unfinished. */
leat_error *leat__takeover_check(leat_objects *table, bool has_properties);

/** If the table is a replica, makes it an ordinary table. But one from which the sink could not go
 *  on with this publication is refused, and stays a replica that can catch up. */
leat_error *leat__takeover(leat_objects *table, bool has_properties,
                           const leat_publication *publication);

#endif
