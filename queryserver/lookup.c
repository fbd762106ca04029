/* GET /v1/stores/{store}/keys/{key}. "Absent" is said only by copies that are complete, and only
 * once every partition that could hold the key has said it. */
#include "queryserver/routes.h"

#include "queryserver/render.h"
#include <inttypes.h>
#include <stdlib.h>

#define DEFAULT_STALENESS_MS 30000

typedef struct lookup {
    const leat__store_layout *store;
    leat_bytes key;
    int64_t max_staleness_ms;
    bool active_only;
    leat__plan *plan;
    leat__reading reading;
    leat__standing standing;
} lookup;

leat_bytes leat__position_text(const leat__input_progress *input, int32_t partition,
                               leat_arena *arena)
{
    return leat_arena_printf(arena, "%s:%" PRId32 ":%" PRId64, input->topic, partition,
                             input->next.offset - 1);
}

static bool read_parameters(leat__exchange *exchange, lookup *query)
{
    leat_bytes role = leat__exchange_parameter(exchange, "role");
    leat_bytes staleness = leat__exchange_parameter(exchange, "max_staleness_ms");
    query->active_only = role.data != NULL;
    if (role.data && !leat_bytes_equal(role, LEAT_LITERAL("active"))) {
        leat__exchange_problem(exchange, 400, "Bad parameter", "role can only be 'active'");
        return false;
    }
    query->max_staleness_ms = DEFAULT_STALENESS_MS;
    if (!staleness.data) return true;
    if (staleness.size == 0 || staleness.size > 18 ||
        strspn(staleness.data, "0123456789") != staleness.size) {
        leat__exchange_problem(exchange, 400, "Bad parameter",
                               "max_staleness_ms must be a whole number of milliseconds");
        return false;
    }
    query->max_staleness_ms = strtoll(staleness.data, NULL, 10);
    return true;
}

static bool read_key(leat__exchange *exchange, lookup *query)
{
    leat_bytes name = exchange->captures[0];
    if (strlen(name.data) == name.size)
        query->store = leat__layout_store(exchange->node->layout, name.data);
    if (!query->store) {
        leat__exchange_problem(exchange, 404, "No such store",
                               "there is no store '%.*s'; /v1/routes lists them",
                               LEAT_FORMAT(name));
        return false;
    }
    const leat_serde *serde = query->store->key;
    query->key = exchange->captures[1];
    if (!serde->from_text) return true;
    leat_buf key = leat_arena_buf(exchange->arena);
    leat_error *error = serde->from_text(query->key, &key, serde->user);
    if (error) leat__exchange_problem(exchange, 400, "Bad key", "%s", leat_error_message(error));
    leat_error_free(error);
    query->key = leat_buf_bytes(&key);
    return !error;
}

/* Whether this node's copy of the partition gave an answer that the caller can use. */
static bool read_here(leat__exchange *exchange, lookup *query, int32_t partition,
                      leat_error **error)
{
    *error = leat__node_read(exchange->node, query->store, partition, query->key, &query->reading,
                             &query->standing);
    if (leat_error_get_code(*error) == LEAT_ERR_NOT_FOUND) {
        leat_error_free(*error);
        *error = NULL;
        return false;
    }
    leat__standing standing = query->standing;
    if (*error || (query->active_only && standing.role != LEAT__ACTIVE)) return false;
    if (standing.role == LEAT__RESTORING && !query->reading.found) return false;
    return standing.staleness_ms >= 0 && standing.staleness_ms <= query->max_staleness_ms;
}

static leat_error *describe_copy(leat__exchange *exchange, const lookup *query, int32_t partition)
{
    leat_arena *arena = exchange->arena;
    leat__progress progress;
    leat_error *error =
        leat__progress_decode(leat_buf_bytes(&query->reading.progress), arena, &progress);
    if (error) return error;
    leat_buf positions = leat_arena_buf(arena);
    for (size_t i = 0; i < progress.input_count; i++)
        if (progress.inputs[i].next.offset >= 0)
            leat_buf_printf(
                &positions, "%s%.*s", positions.size ? "," : "",
                LEAT_FORMAT(leat__position_text(&progress.inputs[i], partition, arena)));
    leat__exchange_header(exchange, "Leat-Role", leat__role_name(query->standing.role));
    leat__exchange_header(exchange, "Leat-Position", positions.size ? positions.data : NULL);
    leat__exchange_header(exchange, "Leat-Staleness-Ms",
                          leat_arena_printf(arena, "%" PRId64, query->standing.staleness_ms).data);
    return NULL;
}

static leat_error *answer(leat__exchange *exchange, const lookup *query, int32_t partition)
{
    leat_error *error = describe_copy(exchange, query, partition);
    if (error) return error;
    if (!query->reading.found) {
        leat__exchange_problem(exchange, 404, "No such key", "store '%s' does not hold this key",
                               query->store->name);
        return NULL;
    }
    return leat__render(query->store->value, leat_buf_bytes(&query->reading.value),
                        &exchange->body);
}

static void send_elsewhere(leat__exchange *exchange, const lookup *query, int32_t partition)
{
    const leat_node *node = exchange->node;
    const char *name = node->layout->subtopologies[query->store->subtopology].name;
    Leat__Assignment *const *tasks =
        query->plan ? leat__plan_tasks(query->plan->body, name, NULL) : NULL;
    int32_t owner = tasks ? tasks[partition]->active : -1;
    const char *url = owner >= 0 ? query->plan->body->nodes[owner]->url : "";
    if (!url[0] || strcmp(url, node->url) == 0) {
        leat__exchange_problem(exchange, 503, "No suitable copy",
                               "no copy of task %s-%" PRId32 " can answer just now", name,
                               partition);
        return;
    }
    leat_bytes location = leat_arena_printf(exchange->arena, "%s%s%s%s", url, exchange->path,
                                            exchange->query[0] ? "?" : "", exchange->query);
    leat__exchange_header(exchange, "Location", location.data);
    leat__exchange_problem(exchange, 307, "Ask another node", "%s has this key's partition", url);
}

static leat_error *find(leat__exchange *exchange, lookup *query)
{
    leat_node *node = exchange->node;
    const leat_partitioner *partitioner = query->store->partitioner;
    int32_t count = node->layout->subtopologies[query->store->subtopology].partitions;
    int32_t first = 0, end = count;
    if (partitioner->partition && !leat__node_scattered(node, query->plan, query->store)) {
        first = partitioner->partition(query->key, count, partitioner->user);
        end = first + 1;
        if (first < 0 || first >= count)
            return leat_error_new(LEAT_ERR_CALLBACK, "partitioner '%s' gave partition %" PRId32,
                                  partitioner->name, first);
    }
    int32_t unanswered = -1;
    for (int32_t partition = first; partition < end; partition++) {
        leat_error *error = NULL;
        bool usable = read_here(exchange, query, partition, &error);
        if (error) return error;
        if (usable && query->reading.found) return answer(exchange, query, partition);
        if (!usable) unanswered = partition;
    }
    if (unanswered < 0) return answer(exchange, query, end - 1);
    if (end - first == 1)
        send_elsewhere(exchange, query, unanswered);
    else
        leat__exchange_problem(exchange, 503, "No suitable copy",
                               "keys of store '%s' may be in any partition, and this node lacks "
                               "some; see the setting input.partitioner",
                               query->store->name);
    return NULL;
}

void leat__route_key(leat__exchange *exchange)
{
    if (!exchange->node->ready) {
        leat__exchange_problem(exchange, 503, "Not ready", "the node has not joined the cluster");
        return;
    }
    lookup query = {.reading = {.value = leat_arena_buf(exchange->arena),
                                .progress = leat_arena_buf(exchange->arena)}};
    if (!read_parameters(exchange, &query) || !read_key(exchange, &query)) return;
    query.plan = leat__node_plan(exchange->node);
    leat__exchange_fail(exchange, find(exchange, &query));
    leat__plan_release(query.plan);
}
