/** One connection to a broker, with one request out at a time. Calls block; one thread makes them.
 *
 *  Each request has one fixed version, which Kafka has had since 2.8. Codes are librdkafka's, whose
 *  positive ones are Kafka's. */
#ifndef LEAT_RUNTIME_WIRE_LINK_H
#define LEAT_RUNTIME_WIRE_LINK_H

#include "runtime/wire/frame.h"
#include "runtime/wire/profile.h"

typedef rd_kafka_resp_err_t leat__code;

#define LEAT__WIRE_OK RD_KAFKA_RESP_ERR_NO_ERROR
#define LEAT__WIRE_NO_MEMORY RD_KAFKA_RESP_ERR__CRIT_SYS_RESOURCE

typedef struct leat__wire_api {
    const char *name;
    int key;
    int version;
} leat__wire_api;

/** Every request but those of logging in. Ends with a NULL name. */
extern const leat__wire_api leat__wire_apis[];

typedef struct leat__link {
    leat__kafka *kafka;
    leat__address address;
    /** A descriptor that cuts any wait short while it can be read, or -1. With none, waits look at
     *  the platform's interrupt instead. */
    int alarm;
    int64_t patience_ms; /**< For an answer. */

    void *multi; /**< libcurl's handles. */
    void *easy;
    int socket;
    int api; /**< Of the request that is out. */
    int32_t correlation;
    int64_t due_ms;
    int64_t renew_ms;       /**< When the login is about to lapse; 0 if it never does. */
    int64_t muted_until_ms; /**< A quota keeps the broker from reading until then. */
    int64_t refused_since_ms;
    /** A request went out, at least in part, and no answer has come. It may yet take effect. The
     *  owner clears this. */
    bool in_doubt;
    leat_buf answer;
    char reason[LEAT__REASON_BYTES]; /**< Of the latest failure. */
} leat__link;

leat__link leat__link_to(leat__kafka *kafka, leat__address address, int alarm);

/** If the address is another, the next request connects anew. The latest answer stays. */
void leat__link_move(leat__link *link, const leat__address *address);

/** Empties `request`, and writes the header. */
void leat__wire_request(leat_buf *request, const leat__kafka *kafka, int api);

/** Connects and logs in if need be. A failure of this or the next call closes the connection. */
leat__code leat__link_send(leat__link *link, leat_buf *request, leat__deadline *deadline);

/** `*answer` starts after the header, and lasts until the next request. */
leat__code leat__link_receive(leat__link *link, leat__deadline *deadline, leat__unpacker *answer);

leat__code leat__link_ask(leat__link *link, leat_buf *request, leat__deadline *deadline,
                          leat__unpacker *answer);

/** Closes the connection, notes why, and returns `code`. */
leat__code leat__link_fail(leat__link *link, leat__code code, const char *format, ...)
    LEAT_PRINTF(3, 4);

/** Fails the link if the answer was read past its end. */
leat__code leat__link_check(leat__link *link, const leat__unpacker *answer);

/** Takes an answer's throttle time. */
void leat__link_mute(leat__link *link, int32_t duration_ms);

/** The link can be used again, and then connects anew. */
void leat__link_close(leat__link *link);

/* For link.c, from socket.c and login.c. */

leat__code leat__socket_open(leat__link *link, leat__deadline *deadline);
/** Whether it is open, and the broker has not hung up. */
bool leat__socket_alive(const leat__link *link);
leat__code leat__socket_write(leat__link *link, leat_bytes bytes, leat__deadline *deadline);
leat__code leat__socket_read(leat__link *link, void *into, size_t size, leat__deadline *deadline);
void leat__socket_close(leat__link *link);

/** One request on a connection that is open. */
leat__code leat__link_exchange(leat__link *link, leat_buf *request, leat__deadline *deadline,
                               leat__unpacker *answer);

/** Checks the broker's versions, and authenticates. */
leat__code leat__link_log_in(leat__link *link, leat__deadline *deadline);

#endif
