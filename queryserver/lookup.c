/* GET /v1/stores/{store}/keys/{key}. "Absent" is said only by copies that are complete, and only
 * once every partition that could hold the key has said it.
 *
 * A redirect adds two parameters. `leat_plan` is the version of the plan that chose the target, and
 * `leat_absent` marks the partitions that have been searched. A node redirects again only with a
 * later plan or with more partitions marked, so redirects cannot loop. A settled plan
 * needs no mention: its owners have all read their grants, so they have no earlier opinion. */
#include "queryserver/routes.h"

#include "queryserver/demands.h"
#include "queryserver/render.h"
#include <inttypes.h>

#define PLAN_PARAMETER "leat_plan"
#define ABSENT_PARAMETER "leat_absent"

typedef struct lookup {
    const leat__store_layout *store;
    const leat__subtopology *subtopology;
    leat_bytes key;
    leat__demands demands;
    leat__plan *plan;
    char *absent; /* A '0' or a '1' for each partition; NULL where the key has just one. */
    leat__reading reading;
    leat__progress progress;
    leat__standing standing;
} lookup;

leat_bytes leat__position_text(const leat__input_progress *input, int32_t partition,
                               leat_arena *arena)
{
    return leat_arena_printf(arena, "%s:%" PRId32 ":%" PRId64, input->topic, partition,
                             input->next.offset - 1);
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
    query->subtopology = &exchange->node->layout->subtopologies[query->store->subtopology];
    const leat_serde *serde = query->store->key;
    query->key = exchange->captures[1];
    if (!serde->from_text) return true;
    leat_buf key = leat_arena_buf(exchange->arena);
    leat_error *error = serde->from_text(query->key, &key, serde->user);
    bool understood = !error;
    if (error) leat__exchange_problem(exchange, 400, "Bad key", "%s", leat_error_message(error));
    leat_error_free(error);
    query->key = leat_buf_bytes(&key);
    return understood;
}

/* `*usable`: this node's copy of the partition gave an answer that the caller can take. */
static leat_error *read_here(leat__exchange *exchange, lookup *query, int32_t partition,
                             bool *usable)
{
    *usable = false;
    leat_error *error = leat__node_read(exchange->node, query->store, partition, query->key,
                                        &query->reading, &query->standing);
    if (leat_error_get_code(error) == LEAT_ERR_NOT_FOUND) {
        leat_error_free(error);
        return NULL;
    }
    if (!error)
        error = leat__progress_decode(leat_buf_bytes(&query->reading.progress), exchange->arena,
                                      &query->progress);
    if (error) return error;
    *usable = (query->reading.found || query->standing.role != LEAT__RESTORING) &&
              leat__demands_met(&query->demands, query->standing, &query->progress, partition);
    return NULL;
}

static void describe_copy(leat__exchange *exchange, const lookup *query, int32_t partition)
{
    leat_arena *arena = exchange->arena;
    leat_buf positions = leat_arena_buf(arena);
    for (size_t i = 0; i < query->progress.input_count; i++) {
        if (query->progress.inputs[i].next.offset < 0) continue;
        leat_bytes position = leat__position_text(&query->progress.inputs[i], partition, arena);
        leat_buf_printf(&positions, "%s%.*s", positions.size ? "," : "", LEAT_FORMAT(position));
    }
    leat__exchange_header(exchange, "Leat-Role", leat__role_name(query->standing.role));
    leat__exchange_header(exchange, "Leat-Position", positions.size ? positions.data : NULL);
    leat__exchange_header(exchange, "Leat-Staleness-Ms",
                          leat_arena_printf(arena, "%" PRId64, query->standing.staleness_ms).data);
}

static const char *owner_url(const lookup *query, int32_t partition)
{
    const Leat__Shape *shape = NULL;
    Leat__Assignment *const *tasks =
        query->plan ? leat__plan_tasks(query->plan->body, query->subtopology->name, &shape) : NULL;
    if (!tasks || (uint32_t)partition >= shape->partitions || tasks[partition]->active < 0)
        return "";
    return query->plan->body->nodes[tasks[partition]->active]->url;
}

static const char *location_at(leat__exchange *exchange, const lookup *query, const char *url)
{
    const Leat__Plan *plan = query->plan->body;
    leat_buf location = leat_arena_buf(exchange->arena);
    leat_buf_printf(&location, "%s%s", url, exchange->path);
    char joint = '?';
    for (const char *at = exchange->query; *at;) {
        int size = (int)strcspn(at, "&");
        if (size > 0 && strncmp(at, "leat_", strlen("leat_")) != 0) {
            leat_buf_printf(&location, "%c%.*s", joint, size, at);
            joint = '&';
        }
        at += size + (at[size] == '&');
    }
    if (!plan->settled || query->absent)
        leat_buf_printf(&location, "%c" PLAN_PARAMETER "=%" PRIu64, joint, plan->version);
    if (query->absent) leat_buf_printf(&location, "&" ABSENT_PARAMETER "=%s", query->absent);
    return location.data;
}

static void send_elsewhere(leat__exchange *exchange, const lookup *query, int32_t partition,
                           bool searched_more)
{
    const char *url = owner_url(query, partition);
    int64_t sent_by = 0;
    leat__whole_number(leat__exchange_parameter(exchange, PLAN_PARAMETER), &sent_by);
    if (!url[0] || strcmp(url, exchange->node->url) == 0 ||
        (query->plan->body->version <= (uint64_t)sent_by && !searched_more)) {
        leat__exchange_problem(exchange, 503, "No suitable copy",
                               "no copy of task %s-%" PRId32 " can answer just now",
                               query->subtopology->name, partition);
        return;
    }
    leat__exchange_header(exchange, "Location", location_at(exchange, query, url));
    leat__exchange_problem(exchange, 307, "Ask another node", "%s has task %s-%" PRId32, url,
                           query->subtopology->name, partition);
}

static leat_error *search(leat__exchange *exchange, lookup *query, int32_t first, int32_t end)
{
    int32_t unanswered = -1, answered = -1;
    for (int32_t partition = first; partition < end; partition++) {
        if (query->absent && query->absent[partition] == '1') continue;
        bool usable;
        leat_error *error = read_here(exchange, query, partition, &usable);
        if (error) return error;
        if (usable && query->reading.found) {
            describe_copy(exchange, query, partition);
            return leat__render(query->store->value, leat_buf_bytes(&query->reading.value),
                                &exchange->body);
        }
        *(usable ? &answered : &unanswered) = partition;
        if (usable && query->absent) query->absent[partition] = '1';
    }
    if (unanswered >= 0) {
        send_elsewhere(exchange, query, unanswered, answered >= 0);
        return NULL;
    }
    if (answered >= 0) describe_copy(exchange, query, answered);
    leat__exchange_problem(exchange, 404, "No such key", "store '%s' does not hold this key",
                           query->store->name);
    return NULL;
}

static leat_error *search_everywhere(leat__exchange *exchange, lookup *query)
{
    size_t count = (size_t)query->subtopology->partitions;
    leat_bytes marks = leat__exchange_parameter(exchange, ABSENT_PARAMETER);
    if (!(query->absent = leat__arena_array(exchange->arena, count + 1, 1)))
        return leat_error_no_memory();
    if (marks.size == count && strspn(marks.data, "01") == count)
        memcpy(query->absent, marks.data, count);
    else
        memset(query->absent, '0', count);
    return search(exchange, query, 0, (int32_t)count);
}

static leat_error *find(leat__exchange *exchange, lookup *query)
{
    const leat_partitioner *partitioner = query->store->partitioner;
    if (!partitioner->partition || leat__node_scattered(exchange->node, query->plan, query->store))
        return search_everywhere(exchange, query);
    int32_t count = query->subtopology->partitions;
    int32_t partition = partitioner->partition(query->key, count, partitioner->user);
    if (partition < 0 || partition >= count)
        return leat_error_new(LEAT_ERR_CALLBACK, "partitioner '%s' gave partition %" PRId32,
                              partitioner->name, partition);
    if (!query->demands.topic || query->demands.partition == partition)
        return search(exchange, query, partition, partition + 1);
    leat__exchange_problem(exchange, 400, "Bad parameter",
                           "min_position names partition %" PRId32 ", but the key is in %" PRId32,
                           query->demands.partition, partition);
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
    if (!read_key(exchange, &query) ||
        !leat__demands_read(exchange, query.subtopology, &query.demands))
        return;
    query.plan = leat__node_plan(exchange->node);
    leat__exchange_fail(exchange, find(exchange, &query));
    leat__plan_release(query.plan);
}
