/** What a caller demands of the copy that answers: `role`, `max_staleness_ms` and `min_position`.
 */
#ifndef LEAT_QUERYSERVER_DEMANDS_H
#define LEAT_QUERYSERVER_DEMANDS_H

#include "queryserver/exchange.h"

typedef struct leat__demands {
    bool active_only;
    int64_t max_staleness_ms;
    const char *topic; /**< With the next two, a record that must have been applied; or NULL. */
    int32_t partition;
    int64_t offset;
} leat__demands;

/** False, with the exchange answered, if a parameter is wrong for a store of `subtopology`. */
bool leat__demands_read(leat__exchange *exchange, const leat__subtopology *subtopology,
                        leat__demands *demands);

bool leat__demands_met(const leat__demands *demands, leat__standing standing,
                       const leat__progress *progress, int32_t partition);

/** False, and `*number` untouched, unless `text` is 1 to 18 digits. */
bool leat__whole_number(leat_bytes text, int64_t *number);

#endif
