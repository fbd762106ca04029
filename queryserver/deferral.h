/** Requests that are set aside, so that they do not hold up the others on their thread. */
#ifndef LEAT_QUERYSERVER_DEFERRAL_H
#define LEAT_QUERYSERVER_DEFERRAL_H

#include "queryserver/exchange.h"

/** Lives in its request, and is in at most one list. */
typedef struct leat__deferred {
    struct leat__deferred *next;
    leat__exchange *exchange; /**< Its valve is resumed when its turn has come. */
    uint64_t news_seen;
} leat__deferred;

/* The lobby: requests that wait for news, with no thread each. */

typedef struct leat__lobby leat__lobby;

leat_error *leat__lobby_open(leat_node *node, leat__lobby **out);

/** For a request whose valve is paused. Once the lobby has stopped, it is resumed at once. */
void leat__lobby_enter(leat__lobby *lobby, leat__deferred *request);

/** Resumes every request. */
void leat__lobby_stop(leat__lobby *lobby);
void leat__lobby_free(leat__lobby *lobby);

/* Errands: routes that are run on threads which may wait. Threads are made as they are needed. */

typedef struct leat__errands leat__errands;

/** A request is refused while `most_requests` are waiting or being run. */
leat_error *leat__errands_open(leat__platform *platform, const char *thread_name,
                               size_t most_requests, leat__errands **out);

/** For a request whose valve is paused. It is resumed with its answer, which may be a 503. */
void leat__errands_run(leat__errands *errands, leat__deferred *request);

/** Waits for those under way, and refuses the rest. */
void leat__errands_stop(leat__errands *errands);
void leat__errands_free(leat__errands *errands);

#endif
