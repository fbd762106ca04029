/** Counts of the server's requests, for /metrics. Any thread may add to them. */
#ifndef LEAT_QUERYSERVER_TRAFFIC_H
#define LEAT_QUERYSERVER_TRAFFIC_H

#include "base/metrics.h"
#include "queryserver/routes.h"

#define LEAT__STATUSES 10

/** `{0}` is empty. Rows go by the routes, and the row after them is for requests that have none. */
typedef struct leat__traffic {
    _Atomic uint64_t answers[LEAT__ROUTES_MOST][LEAT__STATUSES];
    leat__histogram durations[LEAT__ROUTES_MOST];
    atomic_int connections;
} leat__traffic;

/** `route` may be NULL. */
void leat__traffic_count(leat__traffic *traffic, const leat__route_entry *route, unsigned status,
                         int64_t duration_us);

void leat__traffic_write(const leat__traffic *traffic, leat_buf *out);

#endif
