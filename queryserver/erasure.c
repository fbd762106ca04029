/* POST /v1/stores/{store}/erase and GET /v1/erasures. Each concerns this node's copies alone. The
 * key comes as the body, since paths end up in the logs of proxies. */
#include "queryserver/erasure.h"

#include "base/text.h"
#include "queryserver/store_request.h"
#include "runtime/courier.h"
#include "runtime/erase_pace.h"
#include "runtime/eraser.h"
#include "runtime/rinser.h"
#include "runtime/system.h"
#include <leat/json.h>

enum {
    POLL_MS = 10,
    USUAL_WAIT_MS = 60000,
    LONGEST_WAIT_MS = 86400000
};

static leat_error *check_store(const leat__inquiry *inquiry)
{
    const char *name = inquiry->store->name;
    if (inquiry->global)
        return leat_error_fix(
            leat_error_new(LEAT_ERR_ARGUMENT, "'%s' is a global table, a copy of a topic", name),
            "write the key to that topic with a null value");
    if (!leat__store_is_private(inquiry->node->layout, inquiry->store)) return NULL;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_ARGUMENT, "the store '%s' is an operator's own", name),
        "name the table that it serves, if any; else its entries go with time");
}

static leat_error *read_removal(leat__exchange *exchange, leat__store_request *request,
                                leat__removal *removal)
{
    leat_error *error =
        leat__store_request_read(exchange, LEAT_LIST("dry_run", "timeout_ms"), request);
    if (error || (error = check_store(&request->inquiry))) return error;
    *removal =
        (leat__removal){.store = request->inquiry.store,
                        .key = exchange->payload.data ? exchange->payload : LEAT_LITERAL(""),
                        .only_counts = leat__exchange_parameter(exchange, "dry_run").data != NULL};
    if (!request->raw_keys) error = leat__inquiry_key_from_text(&request->inquiry, &removal->key);
    if (error || removal->key.size <= LEAT_MAX_KEY_BYTES) return error;
    return leat_error_new(LEAT_ERR_ARGUMENT, "a key has at most %d bytes", LEAT_MAX_KEY_BYTES);
}

static void put_outcome(leat__exchange *exchange, const leat__copy *copy, leat__erase_order *order,
                        int64_t until_ms)
{
    leat_node *node = exchange->node;
    while (order && leat__erase_order_is_pending(node, order) && !exchange->service->stopping &&
           leat__system_now_ms() < until_ms)
        leat__system_sleep(POLL_MS);
    uint64_t entries = 0;
    leat_error *error = order ? leat__erase_order_end(node, order, &entries) : NULL;
    leat_buf *out = &exchange->body;
    leat_json_begin_object(out, NULL);
    leat_json_put_string(out, "task", leat_text(copy->name));
    leat__put_if_known(out, "entries", order && !error ? (int64_t)entries : -1);
    leat_json_put_string(out, "error", leat_text(error ? leat_error_message(error) : NULL));
    leat_json_end_object(out);
    leat_error_free(error);
}

static leat_error *erase(leat__exchange *exchange, const leat__plan *plan)
{
    leat_node *node = exchange->node;
    leat__store_request request;
    leat__removal removal;
    int32_t partition = -1;
    int64_t wait_ms = USUAL_WAIT_MS;
    leat_error *error = read_removal(exchange, &request, &removal);
    if (!error) error = leat__number_parameter(exchange, "timeout_ms", LONGEST_WAIT_MS, &wait_ms);
    if (error || (error = leat__inquiry_place(&request.inquiry, plan, removal.key, &partition)))
        return error;

    const leat__subtopology *place = request.inquiry.subtopology;
    size_t count = partition < 0 ? (size_t)place->partitions : 1;
    leat__copy *copies = &node->copies[place->first_task + (size_t)(partition < 0 ? 0 : partition)];
    leat__erase_order **orders = leat__arena_array(exchange->arena, count, sizeof(void *));
    if (!orders) return leat_error_no_memory();
    for (size_t i = 0; i < count && !error; i++)
        error = leat__erase_order_post(node, &copies[i], &removal, &orders[i]);

    leat_json_begin_object(&exchange->body, NULL);
    leat_json_begin_array(&exchange->body, "tasks");
    for (size_t i = 0; i < count; i++)
        put_outcome(exchange, &copies[i], orders[i], exchange->asked_ms + wait_ms);
    leat_json_end_array(&exchange->body);
    leat_json_end_object(&exchange->body);
    return error;
}

void leat__route_erase(leat__exchange *exchange)
{
    if (!leat__exchange_may_wait(exchange)) return;
    leat__plan *plan = leat__exchange_need_plan(exchange);
    if (plan) leat__exchange_fail(exchange, erase(exchange, plan));
    leat__plan_release(plan);
}

static void put_scrub(leat_buf *out, const leat__scrub *scrub, uint64_t scrubbed)
{
    static const char *const stages[] = {NULL, "cold", "segment", "base", "release"};
    size_t stage = (size_t)scrub->stage < sizeof stages / sizeof *stages ? scrub->stage : 0;
    leat_json_put_string(out, "stage", leat_text(stages[stage]));
    leat__put_if_known(out, "asked_ms", stage ? scrub->asked_ms : -1);
    leat__put_if_known(out, "waiting_ms", scrub->waiting_ms ? scrub->waiting_ms : -1);
    leat__put_if_known(out, "done_ms", scrub->done_ms ? scrub->done_ms : -1);
    leat__put_if_known(out, "last_asked_ms", scrub->last_asked_ms ? scrub->last_asked_ms : -1);
    leat_json_put_int64(out, "rinsed_ms", scrub->rinsed_ms);
    leat__put_if_known(out, "segment_ms", scrub->segment_ms ? scrub->segment_ms : -1);
    leat_json_put_int64(out, "clean_sequence", (int64_t)scrub->clean_sequence);
    leat_json_put_int64(out, "scrubbed_sequence",
                        scrubbed < INT64_MAX ? (int64_t)scrubbed : INT64_MAX);
}

static bool has_folder(leat__exchange *exchange, const leat__copy *copy, const char *suffix)
{
    const char *name = leat_arena_printf(exchange->arena, "%s%s", copy->name, suffix).data;
    return name && leat__storage_has(exchange->node->storage, name);
}

static leat_error *put_task(leat__exchange *exchange, leat__copy *copy)
{
    leat_node *node = exchange->node;
    leat_buf *out = &exchange->body;
    leat_json_begin_object(out, NULL);
    leat_json_put_string(out, "task", leat_text(copy->name));
    leat__lock(node);
    leat_json_put_bool(out, "active", copy->lane != NULL);
    const leat_error *trouble = copy->flush_failure ? copy->flush_failure : copy->archive_failure;
    leat_json_put_string(out, "error", leat_text(trouble ? leat_error_message(trouble) : NULL));
    leat__unlock(node);
    leat_json_begin_array(out, "repartitions");
    for (size_t i = 0; i < copy->subtopology->input_count; i++)
        if (leat__copy_rinses(node, copy, i))
            leat_json_put_string(out, NULL,
                                 leat_text(node->topic_names[copy->subtopology->inputs[i]]));
    leat_json_end_array(out);

    leat__scrub scrub;
    leat__state *state = leat__copy_pin(node, copy);
    leat_error *error = state ? leat__scrub_read(state, &scrub) : NULL;
    if (state) put_scrub(out, &scrub, leat__scrubbed_sequence(state));
    if (state) leat__copy_unpin(node, copy);
    leat_json_put_bool(out, "set_aside",
                       (!state && has_folder(exchange, copy, "")) ||
                           has_folder(exchange, copy, LEAT__STALE_SUFFIX) ||
                           has_folder(exchange, copy, LEAT__INCOMING_SUFFIX));
    leat_json_end_object(out);
    return error;
}

static const char *why_uncovered(leat__topic_kind kind)
{
    switch (kind) {
    case LEAT__TOPIC_SOURCE: return "an input topic: its own retention decides";
    case LEAT__TOPIC_SINK: return "an output topic: its own retention decides";
    case LEAT__TOPIC_GLOBAL: return "the topic of a global table, of which every node has a copy";
    case LEAT__TOPIC_DEAD_LETTERS: return "dead letters are kept until somebody deletes them";
    default: return NULL;
    }
}

static void put_uncovered(leat_buf *out, const char *kind, const char *name, const char *why)
{
    if (!why) return;
    leat_json_begin_object(out, NULL);
    leat_json_put_string(out, "kind", leat_text(kind));
    leat_json_put_string(out, "name", leat_text(name));
    leat_json_put_string(out, "why", leat_text(why));
    leat_json_end_object(out);
}

static void put_all_uncovered(const leat__layout *layout, leat_buf *out)
{
    leat_json_begin_array(out, "not_covered");
    for (size_t i = 0; i < layout->topic_count; i++)
        put_uncovered(out, "topic", layout->topics[i].name, why_uncovered(layout->topics[i].kind));
    for (const leat__store_layout *store = layout->stores;
         store < layout->stores + layout->store_count; store++)
        if (leat__store_is_private(layout, store) && !leat__store_is_attached(layout, store))
            put_uncovered(out, "store", store->name,
                          "an operator's own: an entry stays until the operator is done with it");
    for (const leat__sink *sink = layout->topology->sinks; sink; sink = sink->next)
        put_uncovered(out, "sink", sink->name,
                      leat__starts_with(sink->name, "lake.")
                          ? "`leat lake erase` erases its table, and reports on it"
                          : "what it has written is outside leat");
    put_uncovered(out, "backups", "of disks, topics or the archive",
                  "old versions in a bucket are among them");
    leat_json_end_array(out);
}

static void put_departed(leat_node *node, leat_buf *out)
{
    leat__plan *plan = leat__node_plan(node);
    leat_json_begin_array(out, "departed");
    for (size_t i = 0; plan && i < plan->body->n_departed; i++) {
        const Leat__Departure *departure = plan->body->departed[i];
        leat_json_begin_object(out, NULL);
        leat_json_put_string(out, "node", leat_text(departure->name));
        leat_json_put_string(out, "url", leat_text(departure->url));
        leat_json_put_int64(out, "left_ms", departure->left_ms);
        leat_json_end_object(out);
    }
    leat_json_end_array(out);
    leat__plan_release(plan);
}

void leat__route_erasures(leat__exchange *exchange)
{
    leat_node *node = exchange->node;
    leat_buf *out = &exchange->body;
    if (!leat__exchange_may_wait(exchange)) return;
    leat_error *error =
        node->ready ? NULL : leat_error_new(LEAT_ERR_UNAVAILABLE, "the node is starting");
    if (leat__exchange_fail(exchange, error)) return;
    leat_json_begin_object(out, NULL);
    leat_json_put_string(out, "node", leat_text(node->name));
    leat_json_put_int64(out, "deadline_ms",
                        leat_settings_get_int(node->settings, "erase.deadline.ms"));
    leat_json_put_int64(out, "longest_segment_ms", leat__erase_wait_ms(node->settings));
    leat_json_put_bool(out, "archive", node->archive != NULL);
    leat_json_begin_array(out, "tasks");
    for (size_t i = 0; i < node->layout->task_count && !error; i++)
        error = put_task(exchange, &node->copies[i]);
    leat_json_end_array(out);
    put_departed(node, out);
    put_all_uncovered(node->layout, out);
    leat_json_end_object(out);
    leat__exchange_fail(exchange, error);
}
