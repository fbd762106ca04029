/** The server's routes. Each fills in the answer, which starts as 200 with an empty JSON body. */
#ifndef LEAT_QUERYSERVER_ROUTES_H
#define LEAT_QUERYSERVER_ROUTES_H

#include "queryserver/exchange.h"

/** Finds the route for the method and path, and runs it. */
void leat__routes_answer(leat__exchange *exchange);

void leat__route_key(leat__exchange *exchange);
void leat__route_table(leat__exchange *exchange);
void leat__route_status(leat__exchange *exchange);
void leat__route_health(leat__exchange *exchange);
void leat__route_ready(leat__exchange *exchange);
void leat__route_drain(leat__exchange *exchange);

/** "topic:partition:offset" for the last record of `input` that has been applied. */
leat_bytes leat__position_text(const leat__input_progress *input, int32_t partition,
                               leat_arena *arena);

#endif
