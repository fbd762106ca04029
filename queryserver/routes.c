#include "queryserver/routes.h"

#include "base/url.h"
#include "queryserver/erasure.h"

const leat__route_entry leat__routes[] = {
    {"GET", "/v1/stores/{store}/keys/{key}", LEAT__SCOPE_READ, leat__route_key},
    {"POST", "/v1/stores/{store}/keys", LEAT__SCOPE_READ, leat__route_batch},
    {"GET", "/v1/stores/{store}/entries", LEAT__SCOPE_READ, leat__route_entries},
    {"GET", "/v1/stores/{store}/history/{key}", LEAT__SCOPE_READ, leat__route_entries},
    {"GET", "/v1/stores/{store}/watch", LEAT__SCOPE_READ, leat__route_watch},
    {"GET", "/v1/stores", LEAT__SCOPE_READ, leat__route_stores},
    {"GET", "/v1/routes", LEAT__SCOPE_READ, leat__route_table},
    {"GET", "/v1/status", LEAT__SCOPE_READ, leat__route_status},
    {"GET", "/v1/cluster", LEAT__SCOPE_READ, leat__route_cluster},
    {"GET", "/v1/topology", LEAT__SCOPE_READ, leat__route_topology},
    {"GET", "/metrics", LEAT__SCOPE_READ, leat__route_metrics},
    {"PUT", "/v1/drain", LEAT__SCOPE_ADMIN, leat__route_drain},
    {"DELETE", "/v1/drain", LEAT__SCOPE_ADMIN, leat__route_drain},
    {"PUT", "/v1/pause", LEAT__SCOPE_ADMIN, leat__route_pause},
    {"DELETE", "/v1/pause", LEAT__SCOPE_ADMIN, leat__route_pause},
    {"PUT", "/v1/tasks/{task}/pause", LEAT__SCOPE_ADMIN, leat__route_pause},
    {"DELETE", "/v1/tasks/{task}/pause", LEAT__SCOPE_ADMIN, leat__route_pause},
    {"POST", "/v1/tasks/{task}/skip", LEAT__SCOPE_ADMIN, leat__route_skip},
    {"POST", "/v1/snapshots", LEAT__SCOPE_ADMIN, leat__route_snapshots},
    {"POST", "/v1/stores/{store}/erase", LEAT__SCOPE_ADMIN, leat__route_erase},
    {"GET", "/v1/erasures", LEAT__SCOPE_READ, leat__route_erasures},
    {"POST", "/v1/peer/copy", LEAT__SCOPE_PEER, leat__route_peer_copy},
    {"POST", "/v1/peer/read", LEAT__SCOPE_PEER, leat__route_peer_read},
    {"GET", "/v1/peer/status", LEAT__SCOPE_PEER, leat__route_status},
    {"GET", "/healthz", LEAT__SCOPE_NONE, leat__route_health},
    {"GET", "/readyz", LEAT__SCOPE_NONE, leat__route_ready},
    {"GET", "/", LEAT__SCOPE_NONE, leat__route_asset},
    {"GET", "/assets/{file}", LEAT__SCOPE_NONE, leat__route_asset},
    {"GET", "/openapi.json", LEAT__SCOPE_NONE, leat__route_asset},
    {0},
};
_Static_assert(sizeof leat__routes / sizeof *leat__routes <= LEAT__ROUTES_MOST, "too many routes");

static bool matches(const char *pattern, const char *path, leat_bytes *captures)
{
    for (; *pattern; pattern++) {
        if (*pattern != '{') {
            if (*pattern != *path++) return false;
            continue;
        }
        pattern += strcspn(pattern, "}");
        *captures = (leat_bytes){path, strcspn(path, "/")};
        path += captures++->size;
    }
    return *path == '\0';
}

static bool find_route(leat__exchange *exchange)
{
    const char *method = strcmp(exchange->method, "HEAD") == 0 ? "GET" : exchange->method;
    leat_buf allowed = leat_arena_buf(exchange->arena);
    for (const leat__route_entry *route = exchange->service->routes; route->method; route++) {
        memset(exchange->captures, 0, sizeof exchange->captures);
        if (!matches(route->pattern, exchange->path, exchange->captures)) continue;
        if (strcmp(route->method, method) == 0) {
            exchange->route = route;
            return true;
        }
        leat_buf_printf(&allowed, "%s%s", allowed.size ? ", " : "", route->method);
    }
    if (allowed.size == 0) {
        leat__exchange_problem(exchange, 404, "No such route", "%s", exchange->service->route_hint);
        return false;
    }
    leat__exchange_header(exchange, "Allow", allowed.data);
    leat__exchange_problem(exchange, 405, "Method not allowed", "use %s", allowed.data);
    return false;
}

static bool authorise(leat__exchange *exchange)
{
    leat__scope needed = exchange->route->scope;
    exchange->scopes = leat__keyring_scopes(exchange->service->keyring, exchange->token);
    if ((exchange->scopes & needed) == needed) return true;
    if (exchange->scopes) {
        leat__exchange_header(exchange, "WWW-Authenticate", "Bearer error=\"insufficient_scope\"");
        leat__exchange_problem(exchange, 403, "Forbidden", "the token lacks the scope '%s'",
                               leat__scope_name(needed));
        return false;
    }
    leat__exchange_header(exchange, "WWW-Authenticate", "Bearer");
    leat__exchange_problem(exchange, 401, "Unauthorized", "%s",
                           exchange->token.data
                               ? "this node does not know the token"
                               : "send a token, as the header \"Authorization: Bearer TOKEN\"");
    return false;
}

bool leat__routes_admit(leat__exchange *exchange)
{
    if (!find_route(exchange) || !authorise(exchange)) return false;
    for (size_t i = 0; i < LEAT__CAPTURES_MOST && exchange->captures[i].data; i++) {
        exchange->captures[i] = leat__percent_decode(exchange->arena, exchange->captures[i], false);
        if (exchange->captures[i].data) continue;
        leat__exchange_problem(exchange, 400, "Malformed path",
                               "a '%%' must be followed by two hex digits; write '%%' as %%25");
        return false;
    }
    return !leat__exchange_fail(exchange, leat__exchange_read_query(exchange));
}
