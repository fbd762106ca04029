/** A node's HTTP server: queries, status, metrics and the dashboard. */
#ifndef LEAT_SERVER_H
#define LEAT_SERVER_H

#include <leat/node.h>

LEAT_BEGIN

typedef struct leat_server leat_server;

/** Listens at the node's `http.listen`, on threads of its own. Call it before leat_node_run(),
 *  since the node tells the cluster this address. */
LEAT_API LEAT_NODISCARD leat_error *leat_server_open(leat_node *node, leat_server **out);

/** Where others reach it, such as "http://127.0.0.1:7070". Borrowed from the server. */
LEAT_API const char *leat_server_url(const leat_server *server);

/** Waits for the requests under way, and frees the server. */
LEAT_API void leat_server_close(leat_server *server);

LEAT_END
#endif
