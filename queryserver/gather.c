/* A round puts every open question to the holder of one rank, with one request to each node. Those
 * nodes answer from their own copies alone, so no request waits for a third. */
#include "queryserver/gather.h"

#include "queryserver/peer.h"
#include "runtime/system.h"
#include <leat/json.h>

enum {
    CONNECT_MS = 1000,
    ANSWER_MS = 2000, /* Beyond the wait that was asked for. */
    AGAIN_MS = 100,
    SHUN_MS = 5000,
    HTTP_OK = 200
};

#define REPLY_BYTES ((size_t)LEAT_MAX_VALUE_BYTES + 16 * LEAT__PAGE_BYTES)

typedef struct visit {
    const Leat__Member *node;
    size_t *questions;
    size_t count;
} visit;

typedef struct round_plan {
    visit *visits;
    size_t visit_count;
    bool *here;
    bool has_holders; /* Some open question has a holder of this rank, or a later one may. */
    bool shuns;       /* It leaves out the nodes that did not answer lately, */
    bool has_shunned; /* and there were some. */
} round_plan;

static _Atomic int64_t *shunned_until(leat__service *service, const Leat__Member *node)
{
    int32_t slot =
        leat_partitioner_murmur2()->partition(leat_text(node->url), LEAT__SHUNNED_SLOTS, NULL);
    return &service->shunned_until_ms[slot];
}

bool leat__holder_at(const leat__plan *plan, const leat__subtopology *subtopology,
                     int32_t partition, size_t rank, const Leat__Member **holder)
{
    const Leat__Shape *shape = NULL;
    Leat__Assignment *const *tasks =
        plan ? leat__plan_tasks(plan->body, subtopology->name, &shape) : NULL;
    if (!tasks || (uint32_t)partition >= shape->partitions || rank > tasks[partition]->n_standbys)
        return false;
    int32_t index = rank ? (int32_t)tasks[partition]->standbys[rank - 1] : tasks[partition]->active;
    *holder = index < 0 ? NULL : plan->body->nodes[index];
    return true;
}

leat_error *leat__peers_call(leat__exchange *exchange, leat__http_call *calls, size_t count,
                             int64_t wait_ms)
{
    if (count == 0) return NULL;
    const leat__service *service = exchange->service;
    leat__peer_link *link = exchange->link;
    uint64_t generation = leat__keyring_generation(service->keyring);
    if (link->http && link->generation != generation) { /* The authorities may have changed. */
        leat__http_close(link->http);
        link->http = NULL;
    }
    link->generation = generation;
    leat__http_options options = {leat_settings_get(service->node->settings, "http.tls.ca.file"),
                                  .direct = true};
    leat_error *error = link->http ? NULL : leat__http_open(options, &link->http);
    if (error) return error;
    const char *token = leat__keyring_peer_token(service->keyring, exchange->arena);
    for (size_t i = 0; i < count; i++)
        calls[i].token = token;
    leat__http_run(link->http, calls, count,
                   (leat__http_limits){wait_ms + ANSWER_MS, REPLY_BYTES, CONNECT_MS});
    return NULL;
}

const char *leat__peers_trouble(leat_arena *arena, const leat__http_call *call)
{
    if (call->status == HTTP_OK) return NULL;
    leat_json problem = {0};
    leat_bytes detail = leat_text(leat_error_message(call->error));
    leat_error_free(leat_json_parse(leat_buf_bytes(&call->body), &problem));
    if (!call->error && !leat_json_to_string(leat_json_field(problem, "detail"), arena, &detail))
        detail = leat_arena_printf(arena, "HTTP status %d", call->status);
    const char *text = leat_arena_printf(arena, "%s: %.*s", call->url, LEAT_FORMAT(detail)).data;
    return text ? text : "no memory";
}

static visit *visit_to(round_plan *round, const Leat__Member *node)
{
    for (size_t i = 0; i < round->visit_count; i++)
        if (round->visits[i].node == node) return &round->visits[i];
    round->visits[round->visit_count].node = node;
    return &round->visits[round->visit_count++];
}

static leat_error *plan_round(leat__service *service, const leat__inquiry *inquiry,
                              const leat__plan *plan, size_t rank, round_plan *round)
{
    leat_arena *arena = inquiry->arena;
    visit **visit_of = leat__arena_array(arena, inquiry->count, sizeof(visit *));
    round->visits = leat__arena_array(arena, plan->body->n_nodes, sizeof *round->visits);
    round->here = leat__arena_array(arena, inquiry->count, sizeof *round->here);
    if (!visit_of || !round->visits || !round->here) return leat_error_no_memory();
    for (size_t i = 0; i < inquiry->count; i++) {
        const leat__question *question = &inquiry->questions[i];
        const Leat__Member *holder = NULL;
        if (question->answered ||
            !leat__holder_at(plan, inquiry->subtopology, question->partition, rank, &holder))
            continue;
        round->has_holders = true;
        round->here[i] = holder && strcmp(holder->url, inquiry->node->url) == 0;
        if (!holder || !holder->url[0] || round->here[i]) continue;
        if (round->shuns && *shunned_until(service, holder) > inquiry->demands.asked_ms)
            round->has_shunned = true;
        else
            (visit_of[i] = visit_to(round, holder))->count++;
    }
    for (visit *each = round->visits; each < round->visits + round->visit_count; each++) {
        if (!(each->questions = leat__arena_array(arena, each->count, sizeof *each->questions)))
            return leat_error_no_memory();
        each->count = 0;
    }
    for (size_t i = 0; i < inquiry->count; i++)
        if (visit_of[i]) visit_of[i]->questions[visit_of[i]->count++] = i;
    return NULL;
}

static leat_error *take_reply(leat__exchange *exchange, leat__inquiry *inquiry, const visit *made,
                              const leat__http_call *call)
{
    const char *trouble = leat__peers_trouble(exchange->arena, call);
    if (trouble && call->status == 413) return leat_error_new(LEAT_ERR_TOO_LARGE, "%s", trouble);
    leat_error *error = trouble ? NULL
                                : leat__peer_read_reply(inquiry, made->questions, made->count,
                                                        leat_buf_bytes(&call->body));
    leat_error_code code = leat_error_get_code(error);
    if (code == LEAT_ERR_CORRUPT || code == LEAT_ERR_VERSION) {
        trouble =
            leat_arena_printf(inquiry->arena, "%s: %s", call->url, leat_error_message(error)).data;
        leat_error_free(error);
        error = NULL;
    }
    if (trouble) inquiry->trouble = trouble;
    return error;
}

static leat_error *make_visits(leat__exchange *exchange, leat__inquiry *inquiry,
                               const round_plan *round)
{
    leat_arena *arena = inquiry->arena;
    leat__http_call *calls = leat__arena_array(arena, round->visit_count, sizeof *calls);
    for (size_t i = 0; calls && i < round->visit_count; i++) {
        const visit *each = &round->visits[i];
        calls[i] = (leat__http_call){
            .method = "POST",
            .url = leat_arena_printf(arena, "%s/v1/peer/read", each->node->url).data,
            .header = "Content-Type: " LEAT__PEER_MEDIA_TYPE,
            .payload = leat__peer_write_ask(inquiry, each->questions, each->count)};
    }
    if (!calls || arena->failed) return leat_error_no_memory();
    leat_error *error =
        leat__peers_call(exchange, calls, round->visit_count, inquiry->demands.wait_ms);
    for (size_t i = 0; i < round->visit_count; i++) {
        *shunned_until(exchange->service, round->visits[i].node) =
            calls[i].error ? leat__system_now_ms() + SHUN_MS : 0;
        if (!error) error = take_reply(exchange, inquiry, &round->visits[i], &calls[i]);
        leat__http_release(&calls[i]);
    }
    return error;
}

/* `*shuns` is cleared unless some node was left out. */
static leat_error *ask_ranks(leat__exchange *exchange, leat__inquiry *inquiry,
                             const leat__plan *plan, bool *shuns)
{
    const leat__demands *demands = &inquiry->demands;
    leat_error *error = NULL;
    bool has_shunned = false;
    for (size_t rank = 0; plan && !error && (rank == 0 || !demands->active_only); rank++) {
        round_plan round = {.shuns = *shuns};
        error = plan_round(exchange->service, inquiry, plan, rank, &round);
        if (error || !round.has_holders) break;
        has_shunned |= round.has_shunned;
        error = leat__inquiry_wait_here(inquiry, round.here, demands->asked_ms + demands->wait_ms);
        if (!error) error = make_visits(exchange, inquiry, &round);
    }
    *shuns = has_shunned;
    return error;
}

/* A hung node would hold every errand thread, so it is asked only for what no other has. */
static leat_error *ask_holders(leat__exchange *exchange, leat__inquiry *inquiry,
                               const leat__plan *plan)
{
    const leat__demands *demands = &inquiry->demands;
    if (inquiry->global)
        return leat__inquiry_wait_here(inquiry, NULL, demands->asked_ms + demands->wait_ms);
    bool shuns = true;
    leat_error *error = ask_ranks(exchange, inquiry, plan, &shuns);
    if (!error && shuns) error = ask_ranks(exchange, inquiry, plan, &(bool){false});
    /* A node that has lost its place keeps copies that no plan lists. */
    return error ? error : leat__inquiry_ask_here(inquiry, NULL);
}

static bool is_complete(const leat__inquiry *inquiry)
{
    for (size_t i = 0; i < inquiry->count; i++)
        if (!inquiry->questions[i].answered) return false;
    return true;
}

leat_error *leat__gather_answers(leat__exchange *exchange, leat__inquiry *inquiry)
{
    for (;; leat__system_sleep(AGAIN_MS)) {
        leat__plan *plan = leat__node_plan(inquiry->node);
        leat_error *error = ask_holders(exchange, inquiry, plan);
        leat__plan_release(plan);
        int64_t until_ms = inquiry->demands.asked_ms + inquiry->demands.wait_ms;
        if (error || is_complete(inquiry) || exchange->service->stopping ||
            leat__system_now_ms() + AGAIN_MS >= until_ms)
            return error;
    }
}
