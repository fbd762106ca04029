/** One request and its answer, with nothing of the HTTP library in it.
 *
 *  A route runs on a thread that serves many connections, so it must not wait. Instead it says what
 * it needs, and is run again from the start once it has that. */
#ifndef LEAT_QUERYSERVER_EXCHANGE_H
#define LEAT_QUERYSERVER_EXCHANGE_H

#include "base/http.h"
#include "queryserver/keyring.h"
#include "runtime/view.h"

#define LEAT__HEADERS_MOST 8
#define LEAT__CAPTURES_MOST 2
#define LEAT__PARAMETERS_MOST 24
#define LEAT__SHUNNED_SLOTS 1024

struct leat__exchange;

/** What the routes share. */
typedef struct leat__service {
    const struct leat__route_entry *routes; /**< They end with a NULL method. */
    const char *route_hint;                 /**< For a request that matches none. */
    /** Writes a problem into the empty body. NULL: as RFC 9457 has it. */
    void (*put_problem)(struct leat__exchange *exchange, const char *title, const char *detail);
    struct leat__catalog *catalog; /**< It has either this, or a node with watchers and traffic. */
    leat_node *node;
    leat__keyring *keyring;
    struct leat__watchers *watchers;
    struct leat__traffic *traffic;
    bool proxies;
    atomic_bool stopping;
    /** Until when a node that did not answer is asked last, by the hash of its URL. */
    _Atomic int64_t shunned_until_ms[LEAT__SHUNNED_SLOTS];
} leat__service;

/** An errand thread's connections to other nodes. */
typedef struct leat__peer_link {
    leat__http *http;
    uint64_t generation; /**< Of the keyring, when `http` was opened. */
} leat__peer_link;

typedef enum leat__need {
    LEAT__NEEDS_NOTHING, /**< The answer is complete. */
    LEAT__NEEDS_NEWS,    /**< Of the node's copies, or else for `until_ms` to come. */
    LEAT__NEEDS_THREAD
} leat__need;

typedef struct leat__answer_header {
    const char *name;
    const char *value;
} leat__answer_header;

typedef struct leat__parameter {
    leat_bytes name;
    leat_bytes value;
} leat__parameter;

/** Lets a stream rest while it has nothing to send. `resume` may be called from any thread. */
typedef struct leat__valve {
    void (*pause)(void *connection);
    void (*resume)(void *connection);
    void *connection;
} leat__valve;

typedef struct leat__exchange {
    leat__service *service;
    leat_node *node;
    leat_arena *arena;     /**< Holds everything below. */
    leat__peer_link *link; /**< NULL unless the route has a thread of its own. */
    leat__valve valve;

    /* The request. */
    int64_t asked_ms;
    const char *method;
    const char *path;  /**< As it was sent, still percent-encoded. */
    const char *query; /**< Likewise, without the '?'. */
    leat_bytes token;
    unsigned scopes;
    bool accepts_bytes;     /**< It asks for application/octet-stream. */
    bool reconnects;        /**< It has a Last-Event-ID. */
    const char *known_tags; /**< Its If-None-Match, or NULL. */
    leat_bytes payload;
    const struct leat__route_entry *route;
    leat_bytes captures[LEAT__CAPTURES_MOST]; /**< The route's variable segments, decoded. */
    leat__parameter *parameters;
    size_t parameter_count;

    /* The answer. */
    leat__need need;
    struct leat__errands *errands; /**< Whose thread it needs. NULL: the node's. */
    int64_t until_ms;
    unsigned status;
    const char *content_type; /**< NULL if there is no body. */
    leat_buf body;
    struct leat__watcher *watcher; /**< Gives the body instead, unless it is NULL. */
    leat__answer_header headers[LEAT__HEADERS_MOST];
    size_t header_count;
} leat__exchange;

/** Makes the answer a 200 with an empty JSON body. */
void leat__exchange_reset(leat__exchange *exchange);

/** Fills in the parameters from `query`. Errors: LEAT_ERR_ARGUMENT. */
leat_error *leat__exchange_read_query(leat__exchange *exchange);

/** Null if it is absent. A NUL follows it. */
leat_bytes leat__exchange_parameter(const leat__exchange *exchange, const char *name);

/** Whether the route may wait. If not it should return, and will be run again where it may. */
bool leat__exchange_may_wait(leat__exchange *exchange);

/** False once `until_ms` has come. Otherwise the route should return, and will be run again. */
bool leat__exchange_await_news(leat__exchange *exchange, int64_t until_ms);

/** `value` must hold no user's text that has not been encoded. NULL or empty adds nothing. */
void leat__exchange_header(leat__exchange *exchange, const char *name, const char *value);
void leat__exchange_number_header(leat__exchange *exchange, const char *name, int64_t number);

/** The node's plan, for the caller to release. If there is none, NULL, and the answer is a 503. */
leat__plan *leat__exchange_need_plan(leat__exchange *exchange);

/** Replaces the body with a problem. A 503 also says when to try again. */
void leat__exchange_problem(leat__exchange *exchange, unsigned status, const char *title,
                            const char *format, ...) LEAT_PRINTF(4, 5);

/** Takes `error`, and answers with the status that its code stands for. True unless it is NULL. */
bool leat__exchange_fail(leat__exchange *exchange, leat_error *error);

#endif
