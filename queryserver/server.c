/* Joins the routes to libmicrohttpd. The request target is taken before the library decodes it,
 * since a key may hold any byte. */
#include <leat/server.h>

#include "queryserver/listener.h"
#include "queryserver/routes.h"
#include <microhttpd.h>
#include <stdlib.h>
#include <unistd.h>

#define THREADS 2
#define CONNECTIONS_MOST 1024
#define IDLE_SECONDS 60
/* Room for the longest key with every byte percent-encoded, and for a redirect to it. */
#define CONNECTION_BYTES ((size_t)512 << 10)

struct leat_server {
    leat_node *node;
    leat__listener listener;
    struct MHD_Daemon *daemon;
};

typedef struct request {
    leat_arena arena;
    char *target;
    bool started;
} request;

static void *begin_request(void *user, const char *target, struct MHD_Connection *connection)
{
    (void)user;
    (void)connection;
    request *begun = calloc(1, sizeof *begun);
    if (begun) begun->target = leat__arena_string(&begun->arena, target);
    return begun;
}

static void end_request(void *user, struct MHD_Connection *connection, void **context,
                        enum MHD_RequestTerminationCode code)
{
    (void)user;
    (void)connection;
    (void)code;
    request *ended = *context;
    if (ended) leat__arena_release(&ended->arena);
    free(ended);
    *context = NULL;
}

static enum MHD_Result send_answer(struct MHD_Connection *connection,
                                   const leat__exchange *exchange)
{
    struct MHD_Response *response = MHD_create_response_from_buffer(
        exchange->body.size, exchange->body.data, MHD_RESPMEM_PERSISTENT);
    if (!response) return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, exchange->content_type);
    for (size_t i = 0; i < exchange->header_count; i++)
        MHD_add_response_header(response, exchange->headers[i].name, exchange->headers[i].value);
    enum MHD_Result result = MHD_queue_response(connection, exchange->status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result handle(void *user, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **context)
{
    (void)path;
    (void)version;
    (void)upload;
    const leat_server *server = user;
    request *current = *context;
    if (!current || !current->target) return MHD_NO;
    /* Answering before the request has been read whole would close the connection. */
    if (!current->started || *upload_size > 0) {
        current->started = true;
        *upload_size = 0;
        return MHD_YES;
    }
    char *query = strchr(current->target, '?');
    if (query) *query++ = '\0';
    leat__exchange exchange = {.node = server->node,
                               .arena = &current->arena,
                               .method = method,
                               .path = current->target,
                               .query = query ? query : "",
                               .status = MHD_HTTP_OK,
                               .content_type = "application/json",
                               .body = leat_arena_buf(&current->arena)};
    leat__routes_answer(&exchange);
    leat_buf_append(&exchange.body, LEAT_LITERAL("\n"));
    return current->arena.failed ? MHD_NO : send_answer(connection, &exchange);
}

static leat_error *start_daemon(leat_server *server)
{
    server->daemon = MHD_start_daemon(
        MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, handle, server,
        MHD_OPTION_LISTEN_SOCKET, server->listener.socket, MHD_OPTION_THREAD_POOL_SIZE, THREADS,
        MHD_OPTION_CONNECTION_LIMIT, CONNECTIONS_MOST, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES, MHD_OPTION_URI_LOG_CALLBACK,
        begin_request, NULL, MHD_OPTION_NOTIFY_COMPLETED, end_request, NULL, MHD_OPTION_END);
    return server->daemon ? NULL : leat_error_new(LEAT_ERR_IO, "the HTTP server did not start");
}

leat_error *leat_server_start(leat_node *node, leat_server **out)
{
    leat_server *server = calloc(1, sizeof *server);
    if (!server) return leat_error_no_memory();
    server->node = node;
    server->listener.socket = -1;
    leat_error *error = leat__listener_open(node->settings, &server->listener);
    if (!error)
        error = leat__node_advertise(node, server->listener.url.data, server->listener.loopback);
    if (!error) error = start_daemon(server);
    if (error)
        leat_server_stop(server);
    else
        *out = server;
    return error;
}

const char *leat_server_url(const leat_server *server)
{
    return server->listener.url.data;
}

void leat_server_stop(leat_server *server)
{
    if (!server) return;
    if (server->daemon)
        MHD_stop_daemon(server->daemon); /* It closes the socket. */
    else if (server->listener.socket >= 0)
        close(server->listener.socket);
    leat_buf_free(&server->listener.url);
    free(server);
}
