/* Starting and stopping the server. */
#include "queryserver/server.h"

#include "queryserver/gather.h"
#include "queryserver/watchers.h"
#include "runtime/lender.h"
#include "runtime/system.h"
#include <stdlib.h>
#include <unistd.h>

#define LINGER_MS 1000
#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

/* The library clears a connection's memory after every request, so much more would slow them all.
 */
leat_error *leat__server_serve(leat_server *server, const leat_settings *settings)
{
    int64_t connections = leat_settings_get_int(settings, "http.max.connections");
    int64_t threads = leat_settings_get_int(settings, "http.threads");
    if (threads > connections) threads = connections; /* They share the limit out. */
    leat__certificate *certificate = server->first_certificate;
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, server->listener.socket, NULL},
        {MHD_OPTION_THREAD_POOL_SIZE, threads > 1 ? threads : 0, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, connections, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT,
         (leat_settings_get_int(settings, "http.idle.timeout.ms") + 999) / 1000, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT,
         leat_settings_get_int(settings, "http.max.header.bytes"), NULL},
        {certificate ? MHD_OPTION_HTTPS_PRIORITIES : MHD_OPTION_END, 0, TLS_PRIORITIES},
        {MHD_OPTION_HTTPS_MEM_CERT, 0, certificate ? certificate->chain_pem : NULL},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, certificate ? certificate->key_pem : NULL},
        {MHD_OPTION_END, 0, NULL}};
    unsigned flags = MHD_USE_AUTO_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME;
    server->daemon = MHD_start_daemon(
        certificate ? flags | MHD_USE_TLS : flags, 0, NULL, NULL, leat__request_handle, server,
        MHD_OPTION_NOTIFY_CONNECTION, leat__connection_notify, server, MHD_OPTION_URI_LOG_CALLBACK,
        leat__request_begin, server, MHD_OPTION_NOTIFY_COMPLETED, leat__request_end, server,
        MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    return server->daemon ? NULL : leat_error_new(LEAT_ERR_IO, "the HTTP server did not start");
}

leat_error *leat__server_listen(leat_server *server, const leat_settings *settings,
                                leat__platform *platform, const leat__log *log, leat__scope needed)
{
    leat__service *service = &server->service;
    server->listener.socket = -1;
    server->body_bytes = (size_t)leat_settings_get_int(settings, "http.max.body.bytes");
    leat_error *error = leat__keyring_open(settings, platform, log, needed, &service->keyring);
    if (error || (error = leat__listener_open(settings, &server->listener))) return error;
    server->first_certificate = leat__keyring_certificate(service->keyring);
    if (server->listener.exposed && !server->first_certificate &&
        leat_settings_get(settings, "http.tokens.file"))
        leat__log_printf(log, LEAT_LOG_WARNING,
                         "tokens will cross the network unencrypted; see http.tls.cert.file");
    return NULL;
}

void leat__server_refuse(leat_server *server)
{
    server->service.stopping = true;
    while (server->serving > 0)
        leat__system_sleep(1);
}

void leat__server_hang_up(leat_server *server)
{
    for (int waited_ms = 0; server->lingering > 0 && waited_ms < LINGER_MS; waited_ms++)
        leat__system_sleep(1);
    if (server->daemon)
        MHD_stop_daemon(server->daemon); /* It closes the socket. */
    else if (server->listener.socket >= 0)
        close(server->listener.socket);
}

void leat__server_release(leat_server *server)
{
    leat__certificate_release(server->first_certificate);
    leat__keyring_close(server->service.keyring);
    leat_buf_free(&server->listener.url);
}

static leat_error *open_parts(leat_server *server, leat_node *node)
{
    const leat_settings *settings = node->settings;
    leat__platform *platform = node->platform;
    leat__service *service = &server->service;
    service->routes = leat__routes;
    service->route_hint = "/openapi.json lists them; write any '/' in a key as %2F";
    service->node = node;
    service->traffic = &server->traffic;
    service->proxies = strcmp(leat_settings_get(settings, "http.proxy.lookups"), "true") == 0;
    leat_error *error =
        leat__server_listen(server, settings, platform, &node->log, LEAT__SCOPE_PEER);
    if (!error)
        error = leat__node_advertise(node, server->listener.url.data, server->listener.loopback);
    if (!error) error = leat__watchers_open(node, service->keyring, &service->watchers);
    if (!error) error = leat__lobby_open(node, &server->lobby);
    if (!error) error = leat__errands_open(platform, "leat-errand", SIZE_MAX, &server->errands);
    if (!error) error = leat__errands_open(platform, "leat-peer", SIZE_MAX, &server->peer_errands);
    if (!error) leat__node_set_peers(node, (leat__peers){leat__ask_lender, service});
    return error;
}

leat_error *leat_server_open(leat_node *node, leat_server **out)
{
    leat_server *server = calloc(1, sizeof *server);
    if (!server) return leat_error_no_memory();
    leat_error *error = open_parts(server, node);
    if (!error) error = leat__server_serve(server, node->settings);
    if (error)
        leat_server_close(server);
    else
        *out = server;
    return error;
}

const char *leat_server_url(const leat_server *server)
{
    return server->listener.url.data;
}

void leat_server_close(leat_server *server)
{
    if (!server) return;
    leat__service *service = &server->service;
    leat__server_refuse(server);
    leat__node_set_peers(service->node, (leat__peers){0});
    leat__lobby_stop(server->lobby);
    leat__watchers_stop(service->watchers);
    leat__errands_stop(server->errands);
    leat__errands_stop(server->peer_errands);
    leat__server_hang_up(server);

    leat__errands_free(server->peer_errands);
    leat__errands_free(server->errands);
    leat__lobby_free(server->lobby);
    leat__watchers_free(service->watchers);
    leat__server_release(server);
    free(server);
}
