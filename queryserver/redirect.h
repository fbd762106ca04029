/** Sending a lookup on to a node that should have a suitable copy. */
#ifndef LEAT_QUERYSERVER_REDIRECT_H
#define LEAT_QUERYSERVER_REDIRECT_H

#include "queryserver/exchange.h"
#include "queryserver/inquiry.h"

/** Answers 307 for an inquiry of one question, whose key the request spells as `spelled`. False if
 *  no node is left to try. */
bool leat__redirect(leat__exchange *exchange, const leat__inquiry *inquiry, const leat__plan *plan,
                    leat_bytes spelled);

#endif
