#include "queryserver/routes.h"

typedef struct route {
    const char *method;
    const char *pattern; /* A '*' stands for one segment, which may be empty. */
    void (*answer)(leat__exchange *exchange);
} route;

static const route ROUTES[] = {
    {"GET", "/v1/stores/*/keys/*", leat__route_key}, {"GET", "/v1/routes", leat__route_table},
    {"GET", "/v1/status", leat__route_status},       {"GET", "/healthz", leat__route_health},
    {"GET", "/readyz", leat__route_ready},           {"PUT", "/v1/drain", leat__route_drain},
    {"DELETE", "/v1/drain", leat__route_drain},
};

static bool matches(const char *pattern, const char *path, leat_bytes *captures)
{
    for (; *pattern; pattern++) {
        if (*pattern != '*') {
            if (*pattern != *path++) return false;
            continue;
        }
        *captures = (leat_bytes){path, strcspn(path, "/")};
        path += captures++->size;
    }
    return *path == '\0';
}

static void run(const route *found, const leat_bytes *captures, leat__exchange *exchange)
{
    for (size_t i = 0; i < LEAT__CAPTURES_MOST && captures[i].data; i++) {
        exchange->captures[i] = leat__percent_decode(exchange->arena, captures[i]);
        if (exchange->captures[i].data) continue;
        leat__exchange_problem(exchange, 400, "Malformed path",
                               "a '%%' must be followed by two hex digits; write '%%' as %%25");
        return;
    }
    found->answer(exchange);
}

void leat__routes_answer(leat__exchange *exchange)
{
    const char *method = strcmp(exchange->method, "HEAD") == 0 ? "GET" : exchange->method;
    leat_buf allowed = leat_arena_buf(exchange->arena);
    for (size_t i = 0; i < sizeof ROUTES / sizeof *ROUTES; i++) {
        leat_bytes captures[LEAT__CAPTURES_MOST] = {{0}};
        if (!matches(ROUTES[i].pattern, exchange->path, captures)) continue;
        if (strcmp(ROUTES[i].method, method) == 0) {
            run(&ROUTES[i], captures, exchange);
            return;
        }
        leat_buf_printf(&allowed, "%s%s", allowed.size ? ", " : "", ROUTES[i].method);
    }
    if (allowed.size == 0) {
        leat__exchange_problem(exchange, 404, "No such route",
                               "try /v1/status, or /v1/stores/STORE/keys/KEY with any '/' in the "
                               "key written as %%2F");
        return;
    }
    leat__exchange_header(exchange, "Allow", allowed.data);
    leat__exchange_problem(exchange, 405, "Method not allowed", "use %s", allowed.data);
}
