/* Writing a plan for a stopped application, in its leader's place. */
#include "runtime/offline.h"

#include "runtime/system.h"

#define SHOWING_MS 30000
#define RETRY_MS 20

/* A node that starts next reads only as far as the commit's marker has let it. */
static leat_error *await_marker(const leat__outbox *outbox)
{
    leat__platform *platform = outbox->platform;
    leat__place stable = {.topic = outbox->options.topics[0]};
    for (int64_t until_ms = leat__system_now_ms() + SHOWING_MS;; leat__system_sleep(RETRY_MS)) {
        leat_error *error = platform->list_offsets(platform, LEAT__LAST_STABLE, &stable, 1);
        if (error || stable.offset > outbox->last_offset) return error;
        if (leat__system_now_ms() > until_ms)
            return leat_error_new(LEAT_ERR_UNAVAILABLE, "Kafka does not show the new plan");
    }
}

leat_error *leat__outbox_check_plan(const leat__outbox *outbox)
{
    leat__plan *latest = leat__plan_retain(*outbox->plan);
    leat_error *error =
        leat__offline_read_plan(outbox->platform, outbox->options.topics[0], &latest);
    if (!error && latest != *outbox->plan)
        error =
            leat_error_fix(leat_error_new(LEAT_ERR_KAFKA,
                                          "a node or another command has written a plan meanwhile"),
                           "see that neither is running, and run this again");
    leat__plan_release(latest);
    return error;
}

leat_error *leat__outbox_publish_plan(leat__outbox *outbox)
{
    leat_error *error = leat__outbox_check_plan(outbox);
    if (error) return error;
    Leat__Plan *plan = (*outbox->plan)->body;
    plan->parent = plan->version++;
    leat_buf value = {0};
    error = leat__plan_encode(plan, &value);
    leat_record record = {.key = LEAT_LITERAL("plan"),
                          .value = leat_buf_bytes(&value),
                          .timestamp_ms = outbox->platform->wall_ms(outbox->platform)};
    if (!error) error = leat__outbox_add(outbox, (leat__output){record, 0, 0});
    leat_buf_free(&value);
    if (!error) error = leat__outbox_commit(outbox);
    return error ? error : await_marker(outbox);
}
