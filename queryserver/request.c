/* Joins the routes to libmicrohttpd. The request target is taken before the library decodes it,
 * since a key may hold any byte. A connection keeps one request's memory for the next. */
#include "queryserver/server.h"

#include "queryserver/watcher.h"
#include "runtime/system.h"
#include <stdlib.h>
#include <strings.h>

enum {
    STREAM_BLOCK_BYTES = 16 << 10,
    KEPT_ARENA_BYTES = 16 << 10,
    LARGE_ANSWER_BYTES = 256 << 10,
    MOST_UNSENT_BYTES = 256 << 20,
    /* A peer's questions may take more room than the batch that led to them. */
    PEER_BODY_FACTOR = 4,
    /* So much is read and dropped, so that the sender sees the refusal. */
    DISCARDED_BODY_FACTOR = 16
};

typedef enum request_phase {
    PHASE_NEW,
    PHASE_READING,
    PHASE_ANSWERED
} request_phase;

typedef struct request {
    leat__certificate *certificate;
    leat_arena arena;
    request_phase phase;
    char *target;
    int64_t began_us;
    size_t payload_bytes; /* Kept or not. */
    leat_buf payload;
    bool lingers; /* These two are its part in the server's counts. */
    size_t unsent_bytes;
    leat__exchange exchange;
    leat__deferred deferred;
} request;

void leat__connection_notify(void *user, struct MHD_Connection *connection, void **context,
                             enum MHD_ConnectionNotificationCode code)
{
    leat_server *server = user;
    request *current = *context;
    if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
        server->traffic.connections--;
        if (!current) return;
        leat__certificate_release(current->certificate);
        leat__arena_release(&current->arena);
        free(current);
        return;
    }
    server->traffic.connections++;
    if (!(*context = current = calloc(1, sizeof *current)) || !server->first_certificate) return;
    /* The handshake has yet to begin, so it takes the latest certificate. */
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION);
    current->certificate = leat__keyring_certificate(server->service.keyring);
    if (info)
        gnutls_credentials_set(info->tls_session, GNUTLS_CRD_CERTIFICATE,
                               current->certificate->credentials);
}

void *leat__request_begin(void *user, const char *target, struct MHD_Connection *connection)
{
    (void)user;
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT);
    request *current = info ? info->socket_context : NULL;
    if (!current) return NULL;
    current->phase = PHASE_NEW;
    current->target = leat__arena_string(&current->arena, target);
    current->payload_bytes = 0;
    current->payload = leat_arena_buf(&current->arena);
    return current;
}

void leat__request_end(void *user, struct MHD_Connection *connection, void **context,
                       enum MHD_RequestTerminationCode code)
{
    (void)connection, (void)code;
    leat_server *server = user;
    request *ended = *context;
    if (!ended) return;
    if (ended->lingers) server->lingering--;
    if (ended->unsent_bytes) server->unsent_bytes -= ended->unsent_bytes;
    ended->lingers = false;
    ended->unsent_bytes = 0;
    if (ended->arena.reserved_bytes > KEPT_ARENA_BYTES) leat__arena_release(&ended->arena);
    leat_arena_reset(&ended->arena);
    *context = NULL;
}

static void linger(leat_server *server, request *current)
{
    if (!current->lingers) server->lingering++;
    current->lingers = true;
}

/* Callers that are slow to read must not pile up answers. One alone may be of any size. */
static void reserve_room(leat_server *server, request *current)
{
    size_t bytes = current->arena.reserved_bytes;
    if (bytes < LARGE_ANSWER_BYTES || current->exchange.status != 200) return;
    size_t others = atomic_fetch_add(&server->unsent_bytes, bytes);
    current->unsent_bytes = bytes;
    if (others > 0 && others + bytes > MOST_UNSENT_BYTES && !current->exchange.watcher)
        leat__exchange_problem(&current->exchange, 503, "Unavailable",
                               "too many large answers are waiting to be read");
}

static void pause_connection(void *connection)
{
    MHD_suspend_connection(connection);
}

static void resume_connection(void *connection)
{
    MHD_resume_connection(connection);
}

static ssize_t read_stream(void *watcher, uint64_t position, char *out, size_t most)
{
    (void)position;
    ptrdiff_t size = leat__watcher_read(watcher, out, most);
    return size < 0 ? MHD_CONTENT_READER_END_OF_STREAM : size;
}

static void close_stream(void *watcher)
{
    leat__watcher_close(watcher);
}

static struct MHD_Response *make_response(leat__exchange *exchange)
{
    if (exchange->watcher) {
        struct MHD_Response *stream = MHD_create_response_from_callback(
            MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES, read_stream, exchange->watcher, close_stream);
        if (!stream) leat__watcher_close(exchange->watcher);
        return stream;
    }
    if (exchange->content_type && strstr(exchange->content_type, "json"))
        leat_buf_append(&exchange->body, LEAT_LITERAL("\n"));
    if (exchange->arena->failed) return NULL;
    return MHD_create_response_from_buffer(exchange->body.size, exchange->body.data,
                                           MHD_RESPMEM_PERSISTENT);
}

static enum MHD_Result send_answer(leat_server *server, struct MHD_Connection *connection,
                                   request *current)
{
    leat__exchange *exchange = &current->exchange;
    reserve_room(server, current);
    if (exchange->watcher) linger(server, current);
    struct MHD_Response *response = make_response(exchange);
    if (!response) return MHD_NO;
    if (exchange->content_type)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, exchange->content_type);
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    for (size_t i = 0; i < exchange->header_count; i++)
        MHD_add_response_header(response, exchange->headers[i].name, exchange->headers[i].value);
    if (server->service.traffic)
        leat__traffic_count(server->service.traffic, exchange->route, exchange->status,
                            leat__system_now_us() - current->began_us);
    enum MHD_Result result = MHD_queue_response(connection, exchange->status, response);
    MHD_destroy_response(response);
    return result;
}

static leat_bytes bearer_token(const char *authorization)
{
    static const char scheme[] = "Bearer ";
    if (strncasecmp(authorization, scheme, strlen(scheme)) != 0) return LEAT_NULL;
    const char *token = authorization + strlen(scheme);
    token += strspn(token, " ");
    return (leat_bytes){token, strcspn(token, " \t")};
}

static enum MHD_Result read_header(void *user, enum MHD_ValueKind kind, const char *name,
                                   const char *value)
{
    (void)kind;
    request *current = user;
    leat__exchange *exchange = &current->exchange;
    if (!value) return MHD_YES;
    if (strcasecmp(name, MHD_HTTP_HEADER_AUTHORIZATION) == 0)
        exchange->token = bearer_token(value);
    else if (strcasecmp(name, MHD_HTTP_HEADER_ACCEPT) == 0)
        exchange->accepts_bytes = strcasecmp(value, "application/octet-stream") == 0;
    else if (strcasecmp(name, "Last-Event-ID") == 0)
        exchange->reconnects = true;
    else if (strcasecmp(name, MHD_HTTP_HEADER_IF_NONE_MATCH) == 0)
        exchange->known_tags = value;
    return MHD_YES;
}

static void admit(leat_server *server, struct MHD_Connection *connection, const char *method,
                  request *current)
{
    char *query = strchr(current->target, '?');
    if (query) *query++ = '\0';
    current->began_us = leat__system_now_us();
    current->exchange = (leat__exchange){.service = &server->service,
                                         .node = server->service.node,
                                         .arena = &current->arena,
                                         .valve = {pause_connection, resume_connection, connection},
                                         .asked_ms = leat__system_now_ms(),
                                         .method = method,
                                         .path = current->target,
                                         .query = query ? query : ""};
    MHD_get_connection_values(connection, MHD_HEADER_KIND, read_header, current);
    leat__exchange_reset(&current->exchange);
    current->phase = leat__routes_admit(&current->exchange) ? PHASE_READING : PHASE_ANSWERED;
}

/* False if the connection should be closed. */
static bool take_upload(const leat_server *server, request *current, leat_bytes upload)
{
    leat__exchange *exchange = &current->exchange;
    bool from_peer = exchange->route && exchange->route->scope == LEAT__SCOPE_PEER;
    size_t most = server->body_bytes * (from_peer ? PEER_BODY_FACTOR : 1);
    current->payload_bytes += upload.size;
    if (current->phase == PHASE_READING && current->payload_bytes > most) {
        leat__exchange_problem(exchange, 413, "Too large",
                               "a body has at most %zu bytes; see http.max.body.bytes", most);
        current->phase = PHASE_ANSWERED;
    }
    if (current->phase == PHASE_READING) leat_buf_append(&current->payload, upload);
    return current->payload_bytes <= most * DISCARDED_BODY_FACTOR;
}

/* Runs the route. False if it has been set aside, with the connection paused. */
static bool run_route(leat_server *server, request *current)
{
    leat__exchange *exchange = &current->exchange;
    leat__arena_mark mark = leat__arena_here(&current->arena);
    current->deferred = (leat__deferred){.exchange = exchange};
    if (exchange->node) current->deferred.news_seen = exchange->node->news.count;
    exchange->payload = leat_buf_bytes(&current->payload);
    exchange->route->answer(exchange);
    leat__need need = exchange->need;
    if (need == LEAT__NEEDS_NOTHING) return true;

    leat__arena_rewind(&current->arena, mark);
    leat__exchange_reset(exchange);
    linger(server, current);
    pause_connection(exchange->valve.connection);
    if (need == LEAT__NEEDS_NEWS) {
        leat__lobby_enter(server->lobby, &current->deferred);
        return false;
    }
    current->phase = PHASE_ANSWERED;
    if (!exchange->errands)
        exchange->errands =
            exchange->route->scope == LEAT__SCOPE_PEER ? server->peer_errands : server->errands;
    leat__errands_run(exchange->errands, &current->deferred);
    return false;
}

/* The daemon must not be stopped while a connection is paused, so none begins to be once the server
 * is stopping, and that waits for those that are past this check. */
static bool serve(leat_server *server, request *current)
{
    server->serving++;
    bool answered = server->service.stopping;
    if (answered)
        leat__exchange_problem(&current->exchange, 503, "Unavailable", "the server is stopping");
    else
        answered = run_route(server, current);
    server->serving--;
    return answered;
}

enum MHD_Result leat__request_handle(void *user, struct MHD_Connection *connection,
                                     const char *path, const char *method, const char *version,
                                     const char *upload, size_t *upload_size, void **context)
{
    (void)path, (void)version;
    leat_server *server = user;
    request *current = *context;
    if (!current || !current->target) return MHD_NO;
    /* Answering before the request has been read whole would close the connection. */
    if (current->phase == PHASE_NEW) {
        admit(server, connection, method, current);
        return MHD_YES;
    }
    if (*upload_size > 0) {
        bool going = take_upload(server, current, (leat_bytes){upload, *upload_size});
        *upload_size = 0;
        return going ? MHD_YES : MHD_NO;
    }
    if (current->phase == PHASE_READING && !serve(server, current)) return MHD_YES;
    return send_answer(server, connection, current);
}
