/** One request and its answer, with nothing of the HTTP library in it. */
#ifndef LEAT_QUERYSERVER_EXCHANGE_H
#define LEAT_QUERYSERVER_EXCHANGE_H

#include "runtime/view.h"

#define LEAT__HEADERS_MOST 8
#define LEAT__CAPTURES_MOST 2

typedef struct leat__answer_header {
    const char *name;
    const char *value;
} leat__answer_header;

typedef struct leat__exchange {
    leat_node *node;
    leat_arena *arena; /**< Holds everything below. */

    const char *method;
    const char *path;                         /**< As it was sent, still percent-encoded. */
    const char *query;                        /**< Likewise, without the '?'. */
    leat_bytes captures[LEAT__CAPTURES_MOST]; /**< The route's variable segments, decoded. */

    unsigned status;
    const char *content_type;
    leat_buf body;
    leat__answer_header headers[LEAT__HEADERS_MOST];
    size_t header_count;
} leat__exchange;

/** Resolves %XX. Null if an escape is malformed. A NUL follows the result. */
leat_bytes leat__percent_decode(leat_arena *arena, leat_bytes text);

/** A query parameter, decoded; null if it is absent. */
leat_bytes leat__exchange_parameter(leat__exchange *exchange, const char *name);

/** `value` must hold no user's text that has not been encoded. */
void leat__exchange_header(leat__exchange *exchange, const char *name, const char *value);

/** Replaces the body with an RFC 9457 problem. A 503 also says when to try again. */
void leat__exchange_problem(leat__exchange *exchange, unsigned status, const char *title,
                            const char *format, ...) LEAT_PRINTF(4, 5);

/** Takes `error`, and answers with it. True unless it is NULL. */
bool leat__exchange_fail(leat__exchange *exchange, leat_error *error);

#endif
