/** The routes that erase a key, and say what is left of those that were. */
#ifndef LEAT_QUERYSERVER_ERASURE_H
#define LEAT_QUERYSERVER_ERASURE_H

#include "queryserver/exchange.h"

void leat__route_erase(leat__exchange *exchange);
void leat__route_erasures(leat__exchange *exchange);

#endif
