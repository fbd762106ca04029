/** The socket of `http.listen`, and the URL that others reach it by. */
#ifndef LEAT_QUERYSERVER_LISTENER_H
#define LEAT_QUERYSERVER_LISTENER_H

#include <leat/bytes.h>
#include <leat/settings.h>

typedef struct leat__listener {
    int socket;
    leat_buf url;
    bool loopback; /**< The URL means something else on another host. */
    bool exposed;  /**< Other hosts can connect. */
} leat__listener;

/** The caller closes the socket and frees the URL. */
leat_error *leat__listener_open(const leat_settings *settings, leat__listener *listener);

#endif
