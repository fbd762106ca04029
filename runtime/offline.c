#include "runtime/offline.h"

#include "runtime/reset_private.h"
#include "runtime/system.h"

#define RETRY_MS 100
#define TRANSACTION_BYTES ((size_t)8 << 20)

static leat_error *take_plan(const leat__message *message, void *user)
{
    leat__plan **latest = user, *plan = NULL;
    if (!message->record.value.data) return NULL;
    leat_arena arena = {0};
    Leat__Control *control = NULL;
    leat_error *error = leat__control_decode(message->record.value, &arena, &control);
    if (!error && control->body_case == LEAT__CONTROL__BODY_PLAN)
        error = leat__plan_decode(control->plan, &plan);
    if (plan && (!*latest || plan->body->version > (*latest)->body->version)) {
        leat__plan_release(*latest);
        *latest = leat__plan_retain(plan);
    }
    leat__plan_release(plan);
    leat__arena_release(&arena);
    if (leat_error_get_code(error) != LEAT_ERR_CORRUPT) return error;
    leat_error_free(error); /* Nodes pass over a damaged record too. */
    return NULL;
}

leat_error *leat__offline_read_plan(leat__platform *platform, const char *topic, leat__plan **plan)
{
    leat__read_through reading = {.platform = platform};
    leat__place start = {.topic = topic, .offset = LEAT__LOG_START}, end = start;
    leat_error *error = platform->list_offsets(platform, LEAT__LAST_STABLE, &end, 1);
    if (!error) error = leat__read_through_to(&reading, start, end.offset, take_plan, plan);
    leat__read_through_close(&reading);
    return leat_error_wrap(error, "reading the topic '%s'", topic);
}

static leat_error *fence_member(leat__platform *platform, const char *application,
                                const Leat__Member *member)
{
    leat_arena arena = {0};
    const char **ids = leat__arena_array(&arena, member->lanes + (size_t)1, sizeof *ids);
    for (uint32_t lane = 0; ids && lane < member->lanes; lane++) {
        leat_buf id = leat_arena_buf(&arena);
        leat__transactional_id(application, member->member_id, lane, &id);
        ids[lane] = id.data;
    }
    leat_error *error =
        arena.failed ? leat_error_no_memory() : platform->fence(platform, ids, member->lanes);
    leat__arena_release(&arena);
    return error;
}

leat_error *leat__offline_fence(leat__platform *platform, const char *application,
                                const leat__plan *plan)
{
    leat_error *error = NULL;
    for (size_t i = 0; plan && i < plan->body->n_nodes && !error; i++)
        error = fence_member(platform, application, plan->body->nodes[i]);
    for (size_t i = 0; plan && i < plan->body->n_dead && !error; i++)
        error = fence_member(platform, application, plan->body->dead[i]);
    return error;
}

leat_error *leat__offline_offsets(leat__platform *platform, const leat_settings *settings,
                                  leat__place *places, size_t count)
{
    int64_t until_ms = leat__system_now_ms() + LEAT__RESET_PATIENCE_MS +
                       leat_settings_get_int(settings, "transaction.timeout.ms");
    for (;;) {
        leat_error *error = platform->stable_offsets(platform, places, count);
        if (!leat_error_retriable(error) || leat__system_now_ms() > until_ms) return error;
        leat_error_free(error);
        leat__system_sleep(RETRY_MS);
    }
}

/* Brokers hear of a deletion after the controller has answered, and the order of steps matters. */
leat_error *leat__offline_delete_topic(leat__platform *platform, const char *topic,
                                       const leat__topic_id *only)
{
    leat__topic_info before = {0}, now = {0};
    leat_error *error = platform->describe_topic(platform, topic, &before);
    if (!error && only && !leat__topic_id_equal(*only, before.id)) return NULL;
    if (!error) error = leat__kafka_delete_topic(platform, topic);
    int64_t until_ms = leat__system_now_ms() + LEAT__RESET_PATIENCE_MS;
    while (!error && !(error = platform->describe_topic(platform, topic, &now))) {
        if (now.partitions == 0 || !leat__topic_id_equal(now.id, before.id)) break;
        if (leat__system_now_ms() > until_ms)
            error = leat_error_new(LEAT_ERR_UNAVAILABLE, "it is still there");
        leat__system_sleep(RETRY_MS);
    }
    return leat_error_wrap(error, "deleting the topic '%s'", topic);
}

leat_error *leat__offline_create_topic(leat__platform *platform, const char *topic,
                                       int32_t partitions, const char *const *config,
                                       leat__topic_info *info)
{
    for (int64_t until_ms = leat__system_now_ms() + LEAT__RESET_PATIENCE_MS;;) {
        leat_error *error = platform->create_topic(platform, topic, partitions, config);
        if (!error) error = platform->describe_topic(platform, topic, info);
        if (!error && !info->partitions)
            error = leat_error_new(LEAT_ERR_UNAVAILABLE, "it is not there yet");
        if (!leat_error_retriable(error) || leat__system_now_ms() > until_ms)
            return leat_error_wrap(error, "creating the topic '%s'", topic);
        leat_error_free(error);
        leat__system_sleep(RETRY_MS);
    }
}

leat_error *leat__outbox_connect(leat__outbox *outbox)
{
    leat__outbox_close(outbox);
    return outbox->platform->writer_open(outbox->platform, &outbox->options, &outbox->writer);
}

leat_error *leat__outbox_add(leat__outbox *outbox, leat__output output)
{
    output.record.key = leat_arena_copy(&outbox->bytes, output.record.key);
    output.record.value = leat_arena_copy(&outbox->bytes, output.record.value);
    leat_buf_append(&outbox->outputs, (leat_bytes){&output, sizeof output});
    if (outbox->bytes.failed || outbox->outputs.failed) return leat_error_no_memory();
    bool full = outbox->bytes.reserved_bytes + outbox->outputs.size >= TRANSACTION_BYTES;
    return full ? leat__outbox_commit(outbox) : NULL;
}

static bool is_done(leat__outcome outcome)
{
    return outcome == LEAT__DONE || outcome == LEAT__DONE_AFTER_RETRY;
}

/* That takes over from whoever may have fenced it meanwhile. */
static leat_error *reconnect(leat__outbox *outbox)
{
    leat_error *error = leat__outbox_connect(outbox);
    return error || !outbox->plan ? error : leat__outbox_check_plan(outbox);
}

leat_error *leat__outbox_commit(leat__outbox *outbox)
{
    leat__platform *platform = outbox->platform;
    size_t count = outbox->outputs.size / sizeof(leat__output);
    if (!count) return NULL;
    leat__outcome outcome = platform->writer_begin(outbox->writer);
    if (is_done(outcome))
        outcome = platform->writer_send(outbox->writer, (const void *)outbox->outputs.data, count,
                                        &outbox->last_offset);
    if (is_done(outcome)) outcome = platform->writer_commit(outbox->writer);
    if (outcome == LEAT__DONE_AFTER_RETRY) return reconnect(outbox);
    if (outcome == LEAT__DONE) {
        leat_buf_clear(&outbox->outputs);
        leat_arena_reset(&outbox->bytes);
        return NULL;
    }
    return leat_error_fix(
        leat_error_new(outcome == LEAT__REFUSED ? LEAT_ERR_KAFKA : LEAT_ERR_UNAVAILABLE,
                       "writing to Kafka: %s",
                       platform->writer_failure(outbox->writer, NULL, NULL)),
        "mend that, see that the command is not running twice, and run it again");
}

void leat__outbox_close(leat__outbox *outbox)
{
    if (outbox->writer) outbox->platform->writer_close(outbox->writer);
    outbox->writer = NULL;
    leat_buf_free(&outbox->outputs);
    leat__arena_release(&outbox->bytes);
}
