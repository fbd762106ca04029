/* The reading half of Iceberg's REST specification, with no prefix and one level of namespaces.
 * A problem's title is its Iceberg type, if it has one of its own. */
#include "queryserver/iceberg_routes.h"

#include "base/text.h"
#include "base/url.h"
#include "lake/json.h"
#include <inttypes.h>
#include <strings.h>
#include <xxhash.h>

#define NAMESPACES "/namespaces"
#define NAMESPACE NAMESPACES "/{namespace}"
#define TABLES NAMESPACE "/tables"
#define TABLE TABLES "/{table}"
#define DEFAULT_PAGE_SIZE 1000

static const char *type_of(unsigned status)
{
    switch (status) {
    case 401: return "NotAuthorizedException";
    case 403: return "ForbiddenException";
    case 404: return "NotFoundException";
    case 405: return "UnsupportedOperationException";
    case 500: return "InternalServerError";
    case 503: return "ServiceUnavailableException";
    default: return "BadRequestException";
    }
}

static void put_problem(leat__exchange *exchange, const char *title, const char *detail)
{
    leat_buf *out = &exchange->body;
    exchange->content_type = "application/json";
    leat_json_begin_object(out, NULL);
    leat_json_begin_object(out, "error");
    leat__json_put_text(out, "message", detail);
    leat__json_put_text(out, "type",
                        strstr(title, "Exception") ? title : type_of(exchange->status));
    leat_json_put_int64(out, "code", exchange->status);
    leat_json_end_object(out);
    leat_json_end_object(out);
}

static void answer_nothing(leat__exchange *exchange, unsigned status)
{
    exchange->status = status;
    exchange->content_type = NULL;
}

/* The specification's way to ask whether something exists. */
static bool answer_head(leat__exchange *exchange)
{
    bool is_head = strcmp(exchange->method, "HEAD") == 0;
    if (is_head) answer_nothing(exchange, 204);
    return is_head;
}

/* The storage's own words may name keys, hosts and programs, so only the log has them. */
static void blame_storage(leat__exchange *exchange, const leat__namespace *space, leat_error *error)
{
    bool may_pass = leat_error_get_code(error) == LEAT_ERR_UNAVAILABLE;
    if (!exchange->service->stopping)
        leat__log_printf(&exchange->service->catalog->log, LEAT_LOG_WARNING, "the lake '%s': %s",
                         space->name, leat_error_message(error));
    leat__exchange_problem(exchange, may_pass ? 503 : 500, "",
                           "reading the lake '%s' failed; the catalog's log says why", space->name);
    leat_error_free(error);
}

/* `name` has a NUL after it. NULL, with the exchange answered, if there is none. */
static const leat__namespace *find_namespace(leat__exchange *exchange, leat_bytes name)
{
    const leat__catalog *catalog = exchange->service->catalog;
    for (size_t i = 0; i < catalog->count && strlen(name.data) == name.size; i++)
        if (strcasecmp(catalog->namespaces[i].name, name.data) == 0) return &catalog->namespaces[i];
    leat__exchange_problem(exchange, 404, "NoSuchNamespaceException",
                           "there is no namespace '%.300s'", (const char *)name.data);
    return NULL;
}

/* Whether the route is on one of the lake's threads. If not it should return, to be run there. */
static bool may_read(leat__exchange *exchange, const leat__namespace *space)
{
    exchange->errands = space->errands;
    return leat__exchange_may_wait(exchange);
}

static void put_namespace(leat_buf *out, const char *field, const leat__namespace *space)
{
    leat_json_begin_array(out, field);
    leat__json_put_text(out, NULL, space->name);
    leat_json_end_array(out);
}

typedef struct paging {
    const char *after; /* A token is the last name of the page before. */
    size_t most;
} paging;

/* A caller that sends no token, not even an empty one, may know nothing of pages, and gets all. */
static bool read_paging(leat__exchange *exchange, paging *out)
{
    leat_bytes token = leat__exchange_parameter(exchange, "pageToken");
    leat_bytes size = leat__exchange_parameter(exchange, "pageSize");
    leat_bytes after = token.size ? leat__base64_decode(exchange->arena, token) : LEAT_LITERAL("");
    int64_t most = DEFAULT_PAGE_SIZE;
    const char *fault = NULL;
    if (!after.data) fault = "pageToken must be empty, or the next-page-token of an answer";
    if (size.data && (!leat__whole_number(size, &most) || !most))
        fault = "pageSize must be a whole number above 0";
    if (fault) {
        leat__exchange_problem(exchange, 400, "", "%s", fault);
        return false;
    }
    out->after = leat_arena_printf(exchange->arena, "%.*s", LEAT_FORMAT(after)).data;
    out->most = token.data ? (size_t)most : SIZE_MAX;
    return out->after || !leat__exchange_fail(exchange, leat_error_no_memory());
}

/* `last` is NULL on the last page. */
static void end_page(leat__exchange *exchange, const char *last)
{
    leat_buf token = leat_arena_buf(exchange->arena);
    if (last) leat__base64_encode(leat_text(last), true, &token);
    leat_json_end_array(&exchange->body);
    leat_json_put_string(&exchange->body, "next-page-token",
                         last ? leat_buf_bytes(&token) : LEAT_NULL);
    leat_json_end_object(&exchange->body);
}

static void route_config(leat__exchange *exchange)
{
    static const char *const endpoints[] = {
        "GET /v1/{prefix}" NAMESPACES, "GET /v1/{prefix}" NAMESPACE, "HEAD /v1/{prefix}" NAMESPACE,
        "GET /v1/{prefix}" TABLES,     "GET /v1/{prefix}" TABLE,     "HEAD /v1/{prefix}" TABLE};
    leat_buf *out = &exchange->body;
    leat_json_begin_object(out, NULL);
    leat_json_put_raw(out, "defaults", LEAT_LITERAL("{}"));
    leat_json_put_raw(out, "overrides", LEAT_LITERAL("{}"));
    leat_json_begin_array(out, "endpoints");
    for (size_t i = 0; i < sizeof endpoints / sizeof *endpoints; i++)
        leat__json_put_text(out, NULL, endpoints[i]);
    leat_json_end_array(out);
    leat_json_end_object(out);
}

static void route_namespaces(leat__exchange *exchange)
{
    const leat__catalog *catalog = exchange->service->catalog;
    leat_bytes parent = leat__exchange_parameter(exchange, "parent");
    paging page;
    if (!read_paging(exchange, &page) || (parent.size && !find_namespace(exchange, parent))) return;
    const leat__namespace *next = catalog->namespaces;
    const leat__namespace *end = next + (parent.size ? 0 : catalog->count);
    while (next < end && strcmp(next->name, page.after) <= 0)
        next++;
    leat_json_begin_object(&exchange->body, NULL);
    leat_json_begin_array(&exchange->body, "namespaces");
    for (; next < end && page.most > 0; page.most--)
        put_namespace(&exchange->body, NULL, next++);
    end_page(exchange, next < end ? next[-1].name : NULL);
}

static void route_namespace(leat__exchange *exchange)
{
    const leat__namespace *space = find_namespace(exchange, exchange->captures[0]);
    if (!space || answer_head(exchange)) return;
    leat_json_begin_object(&exchange->body, NULL);
    put_namespace(&exchange->body, "namespace", space);
    leat_json_put_raw(&exchange->body, "properties", LEAT_LITERAL("{}"));
    leat_json_end_object(&exchange->body);
}

static void route_tables(leat__exchange *exchange)
{
    const leat__namespace *space = find_namespace(exchange, exchange->captures[0]);
    paging asked;
    if (!space || !read_paging(exchange, &asked) || !may_read(exchange, space)) return;
    leat__name_page page;
    leat_error *error =
        leat__shelf_list(space->shelf, asked.after, asked.most, exchange->arena, &page);
    if (error) {
        blame_storage(exchange, space, error);
        return;
    }
    leat_buf *out = &exchange->body;
    leat_json_begin_object(out, NULL);
    leat_json_begin_array(out, "identifiers");
    for (size_t i = 0; i < page.count; i++) {
        leat_json_begin_object(out, NULL);
        put_namespace(out, "namespace", space);
        leat__json_put_text(out, "name", page.names[i]);
        leat_json_end_object(out);
    }
    end_page(exchange, page.has_more ? page.names[page.count - 1] : NULL);
}

static void put_table(leat__exchange *exchange, const leat__shelf_table *table)
{
    uint64_t hash = XXH3_64bits(table->metadata.data, table->metadata.size);
    const char *tag = leat_arena_printf(exchange->arena, "\"%016" PRIx64 "\"", hash).data;
    const char *known = exchange->known_tags;
    leat__exchange_header(exchange, "ETag", tag);
    leat__exchange_header(exchange, "Cache-Control", "no-cache");
    if (tag && known && (strstr(known, tag) || strcmp(known, "*") == 0)) {
        answer_nothing(exchange, 304);
        return;
    }
    leat_buf *out = &exchange->body;
    leat_json_begin_object(out, NULL);
    leat__json_put_text(out, "metadata-location", table->location);
    leat_json_put_raw(out, "metadata", table->metadata);
    leat_json_put_raw(out, "config", LEAT_LITERAL("{}"));
    leat_json_end_object(out);
}

/* `snapshots=refs` gets them all too, which spares its caller a second request. */
static void route_table(leat__exchange *exchange)
{
    const leat__namespace *space = find_namespace(exchange, exchange->captures[0]);
    if (!space || !may_read(exchange, space)) return;
    leat_bytes name = exchange->captures[1];
    leat__shelf_table table;
    leat_error *error = leat__shelf_load(space->shelf, name, exchange->arena, &table);
    if (leat_error_get_code(error) == LEAT_ERR_NOT_FOUND) {
        leat_error_free(error);
        leat__exchange_problem(exchange, 404, "NoSuchTableException",
                               "the lake '%s' has no table '%.300s' with Iceberg metadata",
                               space->name, (const char *)name.data);
    } else if (error) {
        blame_storage(exchange, space, error);
    } else if (!answer_head(exchange)) {
        put_table(exchange, &table);
    }
}

/* Older clients report every scan, whatever `endpoints` says, and log a refusal. */
static void route_nothing(leat__exchange *exchange)
{
    answer_nothing(exchange, 204);
}

static void route_health(leat__exchange *exchange)
{
    leat_json_put_raw(&exchange->body, NULL, LEAT_LITERAL("{\"status\":\"ok\"}"));
}

static void route_write(leat__exchange *exchange)
{
    leat__exchange_problem(exchange, 403, "",
                           "this catalog is read-only: only a table's own sink writes to it");
}

static const leat__route_entry routes[] = {
    {"GET", "/v1/config", LEAT__SCOPE_READ, route_config},
    {"GET", "/v1" NAMESPACES, LEAT__SCOPE_READ, route_namespaces},
    {"GET", "/v1" NAMESPACE, LEAT__SCOPE_READ, route_namespace},
    {"GET", "/v1" TABLES, LEAT__SCOPE_READ, route_tables},
    {"GET", "/v1" TABLE, LEAT__SCOPE_READ, route_table},
    {"POST", "/v1" TABLE "/metrics", LEAT__SCOPE_READ, route_nothing},
    {"GET", "/healthz", LEAT__SCOPE_NONE, route_health},
    {"POST", "/v1" NAMESPACES, LEAT__SCOPE_READ, route_write},
    {"DELETE", "/v1" NAMESPACE, LEAT__SCOPE_READ, route_write},
    {"POST", "/v1" NAMESPACE "/properties", LEAT__SCOPE_READ, route_write},
    {"POST", "/v1" NAMESPACE "/register", LEAT__SCOPE_READ, route_write},
    {"POST", "/v1" NAMESPACE "/views", LEAT__SCOPE_READ, route_write},
    {"POST", "/v1" TABLES, LEAT__SCOPE_READ, route_write},
    {"POST", "/v1" TABLE, LEAT__SCOPE_READ, route_write},
    {"DELETE", "/v1" TABLE, LEAT__SCOPE_READ, route_write},
    {"POST", "/v1/tables/rename", LEAT__SCOPE_READ, route_write},
    {"POST", "/v1/transactions/commit", LEAT__SCOPE_READ, route_write},
    {0},
};

void leat__catalog_routes_install(leat__service *service)
{
    service->routes = routes;
    service->route_hint = "this Iceberg catalog has no such route; /v1/config lists them";
    service->put_problem = put_problem;
}
