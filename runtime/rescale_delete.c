/* Kafka deletes a topic by name, and nothing fences that. A request that came late would take the
 * topic that a second rescale has made in its place. So each deletion has a guard: a transaction
 * with an offset pending for the plan topic, which is never committed.
 *
 *   the one that deletes   opens the guard, and then checks that its plan is the latest
 *   its successor          writes a plan, and then waits until no offset is pending
 *
 * At least one of them sees the other. The broker ends a guard after transaction.timeout.ms. */
#include "runtime/rescale_private.h"

#include <inttypes.h>

static bool is_done(leat__outcome outcome)
{
    return outcome == LEAT__DONE || outcome == LEAT__DONE_AFTER_RETRY;
}

/* Its id is its own, so that no other rescale ends it by connecting. */
static leat_error *open_guard(leat__rescaling *self, leat__outbox *guard)
{
    leat__platform *platform = self->old.platform;
    guard->options.transactional_id =
        leat_arena_printf(&self->old.arena, "%s-%016" PRIx64, self->topics[LEAT__TO_STAGING],
                          platform->random(platform))
            .data;
    leat_error *error =
        guard->options.transactional_id ? leat__outbox_connect(guard) : leat_error_no_memory();
    if (error) return error;
    leat__place place = {.topic = self->topics[LEAT__TO_PLAN]};
    leat__outcome outcome = platform->writer_begin(guard->writer);
    if (is_done(outcome))
        outcome = platform->writer_send_offsets(guard->writer, &(leat__identity){.generation = -1},
                                                &place, 1);
    if (is_done(outcome)) return NULL;
    return leat_error_fix(
        leat_error_new(outcome == LEAT__REFUSED ? LEAT_ERR_KAFKA : LEAT_ERR_UNAVAILABLE,
                       "keeping other rescales out: %s",
                       platform->writer_failure(guard->writer, NULL, NULL)),
        "mend that, and run the command again");
}

leat_error *leat__rescale_delete(leat__rescaling *self, const char *topic, leat__topic_id id)
{
    leat__platform *platform = self->old.platform;
    if (leat__topic_id_equal(id, (leat__topic_id){{0}})) return NULL;
    leat__outbox guard = {.platform = platform, .options = self->outbox.options};
    leat_error *error = open_guard(self, &guard);
    bool is_open = !error;
    if (!error) error = leat__outbox_check_plan(&self->outbox);
    /* A request that has failed may still be on its way, so its guard is left to run out. */
    if (!error) is_open = !(error = leat__offline_delete_topic(platform, topic, &id));
    if (is_open) (void)platform->writer_abort(guard.writer);
    leat__outbox_close(&guard);
    return error;
}

leat_error *leat__rescale_await_deletions(leat__rescaling *self)
{
    leat__place place = {.topic = self->topics[LEAT__TO_PLAN]};
    return leat_error_wrap(leat__offline_offsets(self->old.platform, self->old.settings, &place, 1),
                           "waiting for another rescale to finish deleting a topic");
}
