/* What the follower does when a copy cannot simply read on in the changelog, or has far to go.
 *
 *   1. A courier looks for a base that is further on. If it finds one, that replaces the copy.
 *   2. If the log has moved past the copy, it is set aside, and an empty one reads what there is.
 *      That is enough if it holds a whole sweep.
 *   3. The task is parked, with what is missing, and the copy that was set aside comes back. After
 *      a while it all begins again, since a node or the archive may have returned. */
#include "runtime/follower.h"

#include "base/error.h"
#include <inttypes.h>
#include <stdio.h>

/* Below this the log is as quick as any base. An empty copy has far to go sooner, and a restart
 * replays up to 64 MB as a matter of course. */
#define LONG_LOG_OFFSETS 10000
#define LONG_TAIL_FACTOR 32

typedef struct sibling {
    char name[sizeof(((leat__copy *)0)->name) + sizeof LEAT__INCOMING_SUFFIX];
} sibling;

static sibling sibling_of(const leat__copy *copy, const char *suffix)
{
    sibling made;
    (void)snprintf(made.name, sizeof made.name, "%s%s", copy->name, suffix);
    return made;
}

/* Of the copy that was set aside; 0 if there is none that opens. */
static uint64_t stale_sequence(const leat_node *node, const leat__copy *copy)
{
    sibling stale = sibling_of(copy, LEAT__STALE_SUFFIX);
    leat__state *state = NULL;
    if (leat__storage_has(node->storage, stale.name))
        leat_error_free(leat__state_open(node->storage, stale.name, (leat__topic_id){{0}}, &state));
    leat__position position = state ? leat__state_position(state, NULL) : (leat__position){0};
    leat__state_close(state);
    leat__topic_id id = node->layout->topics[copy->subtopology->changelog].id;
    return leat__topic_id_equal(position.changelog_id, id) ? position.sequence : 0;
}

static void keep_loss(leat__trail *trail, leat_error *error)
{
    leat_error_free(trail->loss);
    trail->loss = error;
}

void leat__restore_forget(leat__follower *follower, leat__trail *trail)
{
    leat__storage *storage = follower->node->storage;
    const char *const suffixes[] = {LEAT__STALE_SUFFIX, LEAT__INCOMING_SUFFIX};
    for (size_t i = 0; i < 2 && !trail->courier; i++) {
        sibling other = sibling_of(trail->copy, suffixes[i]);
        if (leat__storage_has(storage, other.name))
            leat__node_setback(follower->node, leat__storage_remove(storage, other.name),
                               other.name, &follower->logged_ms);
    }
    keep_loss(trail, NULL);
    trail->searched = trail->gapped = trail->unsure = false;
    trail->refused_end = 0;
}

static leat_error *send_courier(leat__follower *follower, leat__trail *trail, bool for_loss)
{
    leat__trail_stop_reading(follower, trail);
    trail->for_loss = for_loss;
    trail->current_ms = 0;
    trail->courier =
        leat__courier_send(follower->node, trail->copy, leat__state_whole_sequence(trail->state),
                           trail->refused_end != 0);
    leat__lock(follower->node);
    leat__hindrance_clear(trail->copy);
    trail->copy->warm = false;
    trail->copy->restoring =
        (leat__restoring){.started_ms = leat__now_ms(follower->node), .end = -1};
    leat__unlock(follower->node);
    return trail->courier ? NULL : leat_error_no_memory();
}

leat_error *leat__restore_weigh(leat__follower *follower, leat__trail *trail)
{
    return send_courier(follower, trail, false);
}

bool leat__restore_is_long(const leat__follower *follower, const leat__trail *trail,
                           const leat__fetch *fetch)
{
    const leat_node *node = follower->node;
    int64_t first = fetch->messages->offset;
    int64_t left =
        node->platform->reader_end(follower->reader, fetch->topic, fetch->partition) - first;
    if (trail->weighed || left <= (int64_t)fetch->message_count + 1) return false;
    double bytes = 0;
    for (size_t i = 0; i < fetch->message_count; i++)
        bytes += (double)fetch->messages[i].record.value.size;
    bytes *= (double)left / (double)(fetch->messages[fetch->message_count - 1].offset + 2 - first);
    double short_log = (double)node->config.pace.short_log_bytes;
    if (!leat__state_position(trail->state, NULL).sequence)
        return bytes > short_log || left > LONG_LOG_OFFSETS;
    return bytes > LONG_TAIL_FACTOR * short_log &&
           bytes > (double)leat__state_measure(trail->state).disk_bytes;
}

/* Takes `error`. */
static void refuse(leat__follower *follower, leat__trail *trail, leat_error *error)
{
    leat_node *node = follower->node;
    leat__copy *copy = trail->copy;
    sibling stale = sibling_of(copy, LEAT__STALE_SUFFIX);
    leat__position position = leat__state_position(trail->state, NULL);
    bool swaps = stale_sequence(node, copy) > leat__state_whole_sequence(trail->state);
    if (swaps && trail->loss)
        leat_error_free(error);
    else
        keep_loss(trail, error);
    leat__trail_stop_reading(follower, trail);
    if (swaps || position.partial_since) leat__trail_discard(follower, trail);
    if (swaps)
        leat__node_setback(node, leat__storage_rename(node->storage, stale.name, copy->name),
                           copy->name, &follower->logged_ms);
    if (!trail->state) leat_error_free(leat__trail_open(follower, trail)); /* For queries. */

    error = leat__error_copy(trail->loss);
    if (trail->trouble)
        error = leat_error_wrap(error, "after failing with %s", leat_error_message(trail->trouble));
    trail->refused_end = trail->log.end + 1;
    trail->searched = trail->weighed = false;
    trail->current_ms = 0;
    leat__lock(node);
    copy->warm = false;
    leat__unlock(node);
    leat__copy_park_for_state(node, copy, error);
}

leat_error *leat__restore_lack(leat__follower *follower, leat__trail *trail, leat_error *error,
                               bool gapped)
{
    if (trail->searched) {
        refuse(follower, trail, error);
        return NULL;
    }
    /* What the copy that was set aside lacks says more than what its stand-in does. */
    if (trail->loss && leat__storage_has(follower->node->storage,
                                         sibling_of(trail->copy, LEAT__STALE_SUFFIX).name))
        leat_error_free(error);
    else
        keep_loss(trail, error);
    trail->gapped = gapped;
    return send_courier(follower, trail, true);
}

leat_error *leat__restore_partial(leat__position position)
{
    return leat_error_fix(leat_error_new(LEAT_ERR_DATA_LOSS,
                                         "epochs 1 to %" PRIu64
                                         " are missing from the changelog, and it holds no "
                                         "whole sweep since",
                                         position.partial_since - 1),
                          LEAT__LOST_STATE_FIX);
}

static leat_error *adopt(leat__follower *follower, leat__trail *trail, const leat__courier *courier)
{
    leat_node *node = follower->node;
    leat__trail_discard(follower, trail);
    leat_error *error = leat__storage_rename(node->storage, courier->name, trail->copy->name);
    if (!error) error = leat__trail_open(follower, trail);
    leat__lock(node);
    trail->copy->restored_from = courier->source;
    trail->copy->restoring.source = NULL;
    trail->copy->restoring.end = -1;
    leat__unlock(node);
    trail->weighed = true;
    trail->searched = false;
    return error;
}

leat_error *leat__restore_set_aside(leat__follower *follower, leat__trail *trail)
{
    if (leat__state_whole_sequence(trail->state) <= stale_sequence(follower->node, trail->copy)) {
        leat__trail_discard(follower, trail);
        return NULL;
    }
    leat__trail_close(follower, trail);
    return leat__storage_rename(follower->node->storage, trail->copy->name,
                                sibling_of(trail->copy, LEAT__STALE_SUFFIX).name);
}

static leat_error *start_afresh(leat__follower *follower, leat__trail *trail)
{
    leat_error *error = leat__restore_set_aside(follower, trail);
    if (!error) error = leat__trail_open(follower, trail);
    trail->weighed = true;
    return error;
}

/* Unless this does something, the copy meets the same loss again, and is then refused. */
static leat_error *do_without(leat__follower *follower, leat__trail *trail)
{
    bool log_is_new = trail->log.end + 1 != trail->refused_end;
    trail->weighed = true;
    trail->searched = trail->for_loss;
    if (trail->for_loss) return trail->gapped && log_is_new ? start_afresh(follower, trail) : NULL;
    if (!log_is_new && trail->loss && !leat__state_position(trail->state, NULL).sequence &&
        trail->log.start < trail->log.end)
        refuse(follower, trail, leat__error_copy(trail->loss));
    return NULL;
}

leat_error *leat__restore_receive(leat__follower *follower, leat__trail *trail, bool wanted)
{
    leat__courier *courier = trail->courier;
    if (!wanted) courier->job.abandoned = true;
    bool running = courier->job.running;
    leat__lock(follower->node);
    leat__restoring *restoring = &trail->copy->restoring;
    restoring->source = running || courier->installed ? courier->source : NULL;
    restoring->next = (int64_t)courier->transfer.done_bytes;
    restoring->end = restoring->source ? (int64_t)courier->transfer.total_bytes : -1;
    leat__unlock(follower->node);
    if (running) return NULL;

    trail->courier = NULL;
    trail->log = courier->log;
    trail->unsure = courier->unsure;
    leat_error_free(trail->trouble);
    trail->trouble = courier->trouble;
    courier->trouble = NULL;
    leat_error *error = NULL;
    if (courier->installed)
        error = adopt(follower, trail, courier);
    else if (!courier->job.abandoned &&
             !leat__node_setback(follower->node, leat__error_copy(courier->job.error), "restoring",
                                 &follower->logged_ms))
        error = do_without(follower, trail);
    leat__job_drop(&courier->job);
    return error;
}
