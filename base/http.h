/** A small HTTP client. It speaks only http and https, follows no redirect, and uses the
 *  environment's proxy for every host but loopback. */
#ifndef LEAT_BASE_HTTP_H
#define LEAT_BASE_HTTP_H

#include <leat/bytes.h>
#include <leat/error.h>
#include <stdint.h>

typedef struct leat__http_limits {
    int64_t timeout_ms; /**< For each call, from connecting to the last byte. */
    size_t body_bytes;
} leat__http_limits;

/** A request with no body. The caller fills in the first two fields, and zeroes the rest. */
typedef struct leat__http_call {
    const char *method;
    const char *url;
    /** Why there is no answer: LEAT_ERR_UNAVAILABLE, LEAT_ERR_TOO_LARGE, or LEAT_ERR_ARGUMENT for a
     *  bad URL. An answer with any status is no error. */
    leat_error *error;
    int status;
    leat_buf body;
} leat__http_call;

/** Makes the calls, many at a time, and returns when each has an answer or an error. */
void leat__http_run(leat__http_call *calls, size_t count, leat__http_limits limits);

/** Frees a call's error and body. */
void leat__http_release(leat__http_call *call);

#endif
