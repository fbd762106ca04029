/** The inside of a server, between server.c, which starts it, and request.c, which serves. */
#ifndef LEAT_QUERYSERVER_SERVER_H
#define LEAT_QUERYSERVER_SERVER_H

#include "queryserver/deferral.h"
#include "queryserver/listener.h"
#include "queryserver/traffic.h"
#include <leat/server.h>
#include <microhttpd.h>

struct leat_server {
    leat__service service;
    leat__listener listener;
    struct MHD_Daemon *daemon;
    leat__certificate *first_certificate; /**< The daemon needs one to start with. */
    leat__lobby *lobby;
    /* Apart, since callers' errands wait for other nodes' peer errands, which wait for nobody. */
    leat__errands *errands, *peer_errands;
    size_t body_bytes;
    atomic_int serving;   /**< Routes that are running on the daemon's threads. */
    atomic_int lingering; /**< Requests that were set aside, and streams, until they are sent. */
    atomic_size_t unsent_bytes; /**< The memory of large answers, until they are sent. */
    leat__traffic traffic;
};

/* The steps that a node's server shares with a catalog, in their order. */

/** For a zeroed server: opens the keyring and the socket. The last three steps follow even an
 * error. */
leat_error *leat__server_listen(leat_server *server, const leat_settings *settings,
                                leat__platform *platform, const leat__log *log, leat__scope needed);
leat_error *leat__server_serve(leat_server *server, const leat_settings *settings);
/** Afterwards no request is set aside. The caller then resumes those that are. */
void leat__server_refuse(leat_server *server);
/** Closes the connections and the socket. The caller then frees what the routes used. */
void leat__server_hang_up(leat_server *server);
void leat__server_release(leat_server *server);

/* libmicrohttpd's callbacks. Each takes the server first. */
void leat__connection_notify(void *server, struct MHD_Connection *connection, void **context,
                             enum MHD_ConnectionNotificationCode code);
void *leat__request_begin(void *server, const char *target, struct MHD_Connection *connection);
enum MHD_Result leat__request_handle(void *server, struct MHD_Connection *connection,
                                     const char *path, const char *method, const char *version,
                                     const char *upload, size_t *upload_size, void **context);
void leat__request_end(void *server, struct MHD_Connection *connection, void **context,
                       enum MHD_RequestTerminationCode code);

#endif
