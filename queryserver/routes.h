/** The server's routes. Each fills in the answer, which starts as 200 with an empty JSON body. */
#ifndef LEAT_QUERYSERVER_ROUTES_H
#define LEAT_QUERYSERVER_ROUTES_H

#include "queryserver/exchange.h"

#define LEAT__ROUTES_MOST 40

typedef struct leat__route_entry {
    const char *method;
    const char *pattern; /**< A {name} stands for one segment, which may be empty. */
    leat__scope scope;
    void (*answer)(leat__exchange *exchange);
} leat__route_entry;

/** Ends with a NULL method. */
extern const leat__route_entry leat__routes[];

/** Finds the route, checks the token and reads the query, none of which needs the body. False, with
 *  the exchange answered, if the request is refused. */
bool leat__routes_admit(leat__exchange *exchange);

void leat__route_key(leat__exchange *exchange);
void leat__route_batch(leat__exchange *exchange);
void leat__route_entries(leat__exchange *exchange);
void leat__route_watch(leat__exchange *exchange);
void leat__route_stores(leat__exchange *exchange);
void leat__route_topology(leat__exchange *exchange);
void leat__route_table(leat__exchange *exchange);
void leat__route_cluster(leat__exchange *exchange);
void leat__route_peer_read(leat__exchange *exchange);
void leat__route_status(leat__exchange *exchange);
void leat__route_health(leat__exchange *exchange);
void leat__route_ready(leat__exchange *exchange);
void leat__route_drain(leat__exchange *exchange);
void leat__route_pause(leat__exchange *exchange);
void leat__route_skip(leat__exchange *exchange);
void leat__route_snapshots(leat__exchange *exchange);
void leat__route_peer_copy(leat__exchange *exchange);
void leat__route_metrics(leat__exchange *exchange);
void leat__route_asset(leat__exchange *exchange);

/** Appends the body of /v1/status to the empty `out`. */
leat_error *leat__status_write(const leat__service *service, leat_arena *arena, leat_buf *out);

#endif
