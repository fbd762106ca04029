/* A request goes to each suitable node in turn, and then the routes are fetched and it begins
 * again, until its time is up. Otherwise the routes are fetched only when an answer names a later
 * plan, so in a steady cluster a lookup is one request. */
#include "queryserver/client.h"

#include "base/error.h"
#include "base/options.h"
#include "base/setting_rules.h"
#include "base/text.h"
#include "base/url.h"
#include "runtime/system.h"
#include <stdlib.h>

enum {
    DEFAULT_TIMEOUT_MS = 30000,
    ROUTES_TIMEOUT_MS = 2000,
    FETCH_INTERVAL_MS = 50,
    DOWN_MS = 10000,
    OUTDONE_MS = 3000,
    FIRST_PAUSE_MS = 5,
    LONGEST_PAUSE_MS = 200,
    MOST_REDIRECTS = 8,
    MOST_PARTITIONERS = 1024
};

/* Why an answer will not do. */
static leat_error *refusal_of(const leat__http_call *call)
{
    if (call->error) return leat__error_copy(call->error);
    leat_error_code code = LEAT_ERR_UNAVAILABLE;
    if (call->status == 400) code = LEAT_ERR_ARGUMENT;
    if (call->status == 401 || call->status == 403) code = LEAT_ERR_DENIED;
    if (call->status == 404) code = LEAT_ERR_NOT_FOUND;
    if (call->status == 413 || call->status == 414 || call->status == 431)
        code = LEAT_ERR_TOO_LARGE;
    if (call->status == 500) code = LEAT_ERR_IO;
    leat_arena arena = {0};
    leat_json problem = {0};
    leat_bytes detail;
    leat_error_free(leat_json_parse(leat_buf_bytes(&call->body), &problem));
    leat_error *error = leat_json_to_string(leat_json_field(problem, "detail"), &arena, &detail)
                            ? leat_error_new(code, "%.*s", LEAT_FORMAT(detail))
                            : leat_error_new(code, "HTTP status %d", call->status);
    leat__arena_release(&arena);
    return error;
}

static void send_to(leat_client *client, leat__known_node *node, const char *url,
                    leat__http_call *call, int64_t timeout_ms)
{
    leat__http_release(call);
    call->url = url;
    call->token = client->token;
    leat__http_run(
        client->http, call, 1,
        (leat__http_limits){timeout_ms, LEAT__CLIENT_BODY_BYTES, LEAT__CLIENT_CONNECT_MS});
    /* A stream ends only when something is wrong, so its node is not the first to be asked again.
     */
    node->down_until_ms = call->error || call->stream ? leat__system_now_ms() + DOWN_MS : 0;
}

/* `*reached`: it answered, if only that it has no plan yet. */
static leat_error *fetch_from(leat_client *client, leat__known_node *node, leat_arena *arena,
                              bool *reached)
{
    const char *url = leat_arena_printf(arena, "%s/v1/routes", node->url).data;
    if (!url) return leat_error_no_memory();
    leat__http_call call = {.method = "GET"};
    leat__routing routing;
    send_to(client, node, url, &call, ROUTES_TIMEOUT_MS);
    *reached |= call.status == 200 || call.status == 503;
    leat_error *error = call.status == 200
                            ? leat__routing_read(client, leat_buf_bytes(&call.body), &routing)
                            : refusal_of(&call);
    if (call.status == 200 && error) *reached = false;
    leat__http_release(&call);
    if (error) return leat_error_wrap(error, "GET %s", url);
    leat__arena_release(&client->routing.arena);
    client->routing = routing;
    client->outdated = false;
    client->better_url = NULL;
    return NULL;
}

static leat_error *fetch_routes(leat_client *client, bool *reached)
{
    leat_arena arena = {0};
    leat__known_node **order =
        leat__arena_array(&arena, client->routing.node_count, sizeof(leat__known_node *));
    leat_error *error = leat_error_no_memory();
    client->turn++;
    size_t count =
        order ? leat__routing_order(client, (leat__aim){0}, leat__system_now_ms(), order) : 0;
    for (size_t i = 0; i < count; i++) {
        leat__known_node *node = order[i];
        if (node->url != client->better_url) continue;
        order[i] = order[0];
        order[0] = node;
    }
    for (size_t i = 0; i < count && error; i++) {
        leat_error_free(error);
        error = fetch_from(client, order[i], &arena, reached);
    }
    client->fetched_ms = leat__system_now_ms();
    leat__arena_release(&arena);
    return error;
}

void leat__client_freshen(leat_client *client)
{
    if (!client->outdated || (client->options.flags & LEAT_CLIENT_NO_ROUTING) ||
        leat__system_now_ms() - client->fetched_ms < FETCH_INTERVAL_MS)
        return;
    bool reached = false;
    leat_error_free(fetch_routes(client, &reached)); /* The request will meet it too. */
}

static void note_plan(leat_client *client, const leat__known_node *node,
                      const leat__http_call *call)
{
    int64_t version = 0;
    leat__whole_number(leat__http_header(call, "Leat-Plan"), &version);
    if (version <= client->routing.version) return;
    client->outdated = true;
    client->better_url = node->url;
}

/* NULL unless it is one of the cluster's nodes, since the token goes with the request. */
static const char *redirect_of(const leat_client *client, const leat__http_call *call,
                               leat_arena *arena, leat__known_node **node)
{
    leat_bytes location = leat__http_header(call, "Location");
    const char *url = leat_arena_printf(arena, "%.*s", LEAT_FORMAT(location)).data;
    for (size_t i = 0; url && call->status == 307 && i < client->routing.node_count; i++) {
        *node = &client->routing.nodes[i];
        if (leat__starts_with(url, (*node)->url) && url[strlen((*node)->url)] == '/') return url;
    }
    return NULL;
}

static leat_error *attempt(leat_client *client, leat__request *request, leat__known_node *node,
                           int64_t left_ms, leat_arena *arena)
{
    leat__http_call *call = &request->call;
    bool routed = leat__routing_place(&client->routing, request->aim) != NULL;
    int64_t timeout_ms = request->timeout_ms < left_ms ? request->timeout_ms : left_ms;
    const char *url = leat_arena_printf(arena, "%s%s", node->url, request->target).data;
    if (!url) return leat_error_no_memory();
    const char *asked = NULL;
    for (int hops = 0; url && hops <= MOST_REDIRECTS; hops++) {
        asked = node->url;
        send_to(client, node, url, call, timeout_ms);
        note_plan(client, node, call);
        url = routed ? NULL : redirect_of(client, call, arena, &node);
    }
    leat_error *error = NULL;
    if (call->status == 200 && request->check)
        error = request->check(request);
    else if (call->status == 307 && (client->options.flags & LEAT_CLIENT_NO_ROUTING))
        error = leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "it redirects to another node"),
                               "set http.proxy.lookups=true on the nodes");
    else if (call->status != 200 &&
             (call->status != 404 || !leat__http_header(call, "Leat-Role").data))
        error = refusal_of(call);
    return leat_error_wrap(error, "%s", asked);
}

/* Such as its disk, its certificate or its tokens. Another node may be sound. */
static bool is_nodes_own(const leat_error *error)
{
    leat_error_code code = leat_error_get_code(error);
    return code == LEAT_ERR_IO || code == LEAT_ERR_SETTING || code == LEAT_ERR_DENIED;
}

/* Copies that refused what another then answered would make the next reads wait too. */
static void demote(leat__known_node **refusers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!refusers[i]->down_until_ms)
            refusers[i]->down_until_ms = leat__system_now_ms() + OUTDONE_MS;
}

/* Returns the last refusal. `*hopeless`: asking again would not change it. */
static leat_error *ask_each(leat_client *client, leat__request *request, int64_t until_ms,
                            leat_arena *arena, bool *hopeless)
{
    leat__known_node **order =
        leat__arena_array(arena, client->routing.node_count, sizeof(leat__known_node *));
    *hopeless = !order;
    if (!order) return leat_error_no_memory();
    int64_t now_ms = leat__system_now_ms();
    client->turn++;
    size_t count = leat__routing_order(client, request->aim, now_ms, order), broken = 0;
    if (count == 0 && request->anywhere)
        count = leat__routing_order(client, (leat__aim){0}, now_ms, order);
    leat_error *error = leat_error_new(LEAT_ERR_UNAVAILABLE, "no node holds the key's partition");
    for (size_t i = 0; i < count && error && !*hopeless; i++) {
        int64_t left_ms = until_ms - leat__system_now_ms();
        if (left_ms <= 0) break;
        leat_error_free(error);
        error = attempt(client, request, order[i], left_ms, arena);
        if (!error) demote(order, i);
        bool is_broken = is_nodes_own(error);
        broken += is_broken;
        *hopeless = broken == count || (!is_broken && !leat_error_retriable(error));
    }
    return error;
}

leat_error *leat__client_ask(leat_client *client, leat__request *request)
{
    leat_arena arena = {0};
    int64_t until_ms = leat__system_now_ms() + client->options.timeout_ms,
            pause_ms = FIRST_PAUSE_MS;
    leat_error *error;
    for (bool hopeless = false;; leat_arena_reset(&arena)) {
        leat__client_freshen(client);
        error = ask_each(client, request, until_ms, &arena, &hopeless);
        if (!error || hopeless || leat__system_now_ms() + pause_ms >= until_ms) break;
        leat_error_free(error);
        client->outdated = true;
        leat__system_sleep(pause_ms);
        pause_ms = 2 * pause_ms < LONGEST_PAUSE_MS ? 2 * pause_ms : LONGEST_PAUSE_MS;
    }
    leat__arena_release(&arena);
    return error;
}

leat_error *leat_client_set_token(leat_client *client, const char *token)
{
    if (!client) return leat_error_new(LEAT_ERR_ARGUMENT, "there is no client");
    leat_error *error = token ? leat__token_check(leat_text(token)) : NULL;
    char *copy = token && !error ? strdup(token) : NULL;
    if (token && !copy) return error ? error : leat_error_no_memory();
    free(client->token);
    client->token = copy;
    return NULL;
}

static leat_error *read_seeds(leat_client *client, const char *urls)
{
    client->seeds = leat__arena_array(&client->arena, strlen(urls), sizeof(char *));
    if (!client->seeds) return leat_error_no_memory();
    const char *scheme = client->options.ca_file ? "https" : "http";
    for (leat_bytes item; leat__list_next(&urls, &item);) {
        leat_error *error =
            leat__url_of_node(item, scheme, &client->arena, &client->seeds[client->seed_count++]);
        if (error) return error;
    }
    return client->seed_count ? NULL
                              : leat_error_new(LEAT_ERR_SETTING, "no node's address is given");
}

static leat_error *copy_partitioners(leat_client *client)
{
    const leat_partitioner *const *theirs = client->options.partitioners;
    size_t count = 0;
    while (theirs && theirs[count] && count < MOST_PARTITIONERS)
        count++;
    const leat_partitioner **list =
        leat__arena_array(&client->arena, count + 1, sizeof(leat_partitioner *));
    leat_partitioner *ours = leat__arena_array(&client->arena, count, sizeof *ours);
    if (!list || !ours) return leat_error_no_memory();
    for (size_t i = 0; i < count; i++) {
        leat_error *error = LEAT__OPTIONS_READ(leat_partitioner, &ours[i], theirs[i]);
        if (error) return error;
        if (!ours[i].name) return leat_error_new(LEAT_ERR_ARGUMENT, "a partitioner needs a name");
        ours[i].name = leat__arena_string(&client->arena, ours[i].name);
        list[i] = &ours[i];
    }
    client->options.partitioners = list;
    return client->arena.failed ? leat_error_no_memory() : NULL;
}

static leat_error *prepare(leat_client *client, const char *urls, const leat_client_options *theirs)
{
    leat_client_options *options = &client->options;
    leat_error *error = LEAT__OPTIONS_READ(leat_client_options, options, theirs);
    if (error) return error;
    if (options->timeout_ms < 0 || (options->flags & ~(uint64_t)LEAT_CLIENT_NO_ROUTING))
        return leat_error_new(LEAT_ERR_ARGUMENT, "the client's `timeout_ms` or `flags` is wrong");
    if (options->timeout_ms == 0) options->timeout_ms = DEFAULT_TIMEOUT_MS;
    if (options->timeout_ms > INT32_MAX) options->timeout_ms = INT32_MAX;
    options->rack = leat__arena_string(&client->arena, options->rack);
    if ((error = leat_client_set_token(client, options->token)) ||
        (error = copy_partitioners(client)) || (error = read_seeds(client, urls)) ||
        (error =
             leat__http_open((leat__http_options){.ca_file = options->ca_file}, &client->http)) ||
        (error = leat__routing_read(client, LEAT_NULL, &client->routing)))
        return error;
    if (options->flags & LEAT_CLIENT_NO_ROUTING) return NULL;
    bool reached = false;
    error = fetch_routes(client, &reached);
    client->outdated = error != NULL;
    if (!reached && leat_error_retriable(error))
        return leat_error_fix(error, "check that a node runs at that address");
    if (!reached) return error;
    leat_error_free(error);
    return NULL;
}

leat_error *leat_client_open(const char *urls, const leat_client_options *options,
                             leat_client **out)
{
    if (!urls || !out) return leat_error_new(LEAT_ERR_ARGUMENT, "a client needs a node's address");
    leat_client *client = calloc(1, sizeof *client);
    if (!client) return leat_error_no_memory();
    leat_error *error = prepare(client, urls, options);
    if (error)
        leat_client_close(client);
    else
        *out = client;
    return error;
}

void leat_client_close(leat_client *client)
{
    if (!client) return;
    leat__http_close(client->http);
    leat__arena_release(&client->routing.arena);
    leat__arena_release(&client->arena);
    free(client->token);
    free(client);
}
