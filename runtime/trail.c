#include "runtime/follower.h"
#include "runtime/globals.h"

#include "base/error.h"
#include "runtime/erase_pace.h"
#include "runtime/lane.h"
#include "runtime/planner.h"
#include <inttypes.h>
#include <stdlib.h>

/* A copy that falls behind stays warm this long, so that a burst does not change the plan. */
#define WARM_MS 3000
/* An unwanted copy stays on the disk this long, in case its task comes back. */
#define KEEP_MS ((int64_t)10 * 60 * 1000)

static const leat__topic *changelog_of(const leat_node *node, const leat__copy *copy)
{
    return &node->layout->topics[copy->subtopology->changelog];
}

void leat__trail_stop_reading(leat__follower *follower, leat__trail *trail)
{
    if (trail->reading)
        follower->node->platform->reader_unassign(
            follower->reader, trail->copy->subtopology->changelog, trail->copy->partition);
    if (trail->state) leat__state_discard(trail->state);
    trail->reading = trail->at_end = false;
}

leat_error *leat__trail_read_from(leat__follower *follower, leat__trail *trail, int64_t offset)
{
    leat_node *node = follower->node;
    leat__platform *platform = node->platform;
    leat__copy *copy = trail->copy;
    leat__trail_stop_reading(follower, trail);
    leat__place place = {
        .topic = changelog_of(node, copy)->name, .partition = copy->partition, .offset = offset};
    leat_error *error = follower->reader
                            ? NULL
                            : platform->reader_open(platform, node->config.prefetch_bytes,
                                                    node->follower.bell, &follower->reader);
    if (!error)
        error = platform->reader_assign(follower->reader, copy->subtopology->changelog, &place);
    trail->reading = !error;
    trail->read_to = offset > 0 ? offset : 0;
    trail->adrift = offset < 0;
    trail->applied = 0;
    leat__lock(node);
    copy->restoring =
        (leat__restoring){leat__now_ms(node), trail->read_to, trail->read_to, -1, NULL};
    leat__unlock(node);
    return error;
}

static void close_state(leat__follower *follower, leat__trail *trail, bool keep)
{
    leat_node *node = follower->node;
    leat__copy *copy = trail->copy;
    leat__state *state = trail->state;
    leat__trail_stop_reading(follower, trail);
    if (state) leat__state_interrupt(state);
    trail->state = NULL;
    trail->weighed = false;
    trail->current_ms = trail->read_to = 0;

    leat__lock(node);
    copy->state = NULL;
    copy->sequence = keep && state ? leat__state_whole_sequence(state) : 0;
    copy->warm = copy->restored = false;
    copy->proved_ms = copy->probe_ms = -1;
    while (copy->pins > 0) {
        leat__unlock(node);
        node->platform->bell_wait(node->platform, node->follower.bell, 1);
        leat__lock(node);
    }
    leat_error_free(copy->damage);
    copy->damage = NULL;
    leat__unlock(node);

    leat_error *error = keep && state ? leat__state_flush(state) : NULL;
    if (state) leat__state_close(state);
    if (!keep) error = leat__storage_remove(node->storage, copy->name);
    leat__node_setback(node, error, copy->name, &follower->logged_ms);
}

void leat__trail_close(leat__follower *follower, leat__trail *trail)
{
    if (trail->state) close_state(follower, trail, true);
}

void leat__trail_discard(leat__follower *follower, leat__trail *trail)
{
    close_state(follower, trail, false);
}

/* A damaged copy may yet be the best that there is, so it is kept until another is whole. */
static void drop(leat__follower *follower, leat__trail *trail, const char *reason, bool damaged)
{
    leat__log_printf(&follower->node->log, LEAT_LOG_WARNING,
                     "task %s: dropping the local copy, to restore it: %s", trail->copy->name,
                     reason);
    leat_error *error = damaged && trail->state ? leat__restore_set_aside(follower, trail) : NULL;
    leat__node_setback(follower->node, error, trail->copy->name, &follower->logged_ms);
    close_state(follower, trail, false);
    leat__worker_wake(&follower->node->follower);
}

void leat__trail_fail(leat__follower *follower, leat__trail *trail, leat_error *error)
{
    leat_node *node = follower->node;
    leat__trail_stop_reading(follower, trail);
    if (leat_error_get_code(error) == LEAT_ERR_CORRUPT &&
        !leat__copy_rebuilt(trail->copy, leat__now_ms(node))) {
        trail->copy->rebuilt_ms = leat__now_ms(node);
        drop(follower, trail, leat_error_message(error), true);
        leat_error_free(error);
        return;
    }
    trail->current_ms = 0;
    leat__lock(node);
    trail->copy->warm = false;
    leat__unlock(node);
    leat__copy_park(node, trail->copy, error);
}

leat_error *leat__trail_open(leat__follower *follower, leat__trail *trail)
{
    leat_node *node = follower->node;
    leat__copy *copy = trail->copy;
    leat__topic_id id = changelog_of(node, copy)->id;
    leat_error *error = leat__state_open(node->storage, copy->name, id, &trail->state);
    if (!error &&
        !leat__topic_id_equal(leat__state_position(trail->state, NULL).changelog_id, id)) {
        drop(follower, trail, "it comes from an earlier changelog topic of the same name", false);
        error = leat__state_open(node->storage, copy->name, id, &trail->state);
    }
    if (error) return error;
    trail->closed_ms = 0;
    leat__state_begin_anywhere(trail->state);
    leat__lock(node);
    copy->state = trail->state;
    copy->restored_from = leat__state_position(trail->state, NULL).sequence ? "disk" : "log";
    leat__unlock(node);
    leat__copy_note_scattered(node, trail->state);
    return NULL;
}

/* Only while another node runs the task, since this could be its last copy. */
static void remove_if_stale(leat__follower *follower, leat__trail *trail, int64_t now_ms)
{
    if (!trail->closed_ms) return;
    int64_t kept_ms = now_ms - trail->closed_ms;
    if (kept_ms < KEEP_MS && kept_ms < leat__erase_wait_ms(follower->node->settings)) return;
    leat__plan *plan = leat__node_plan(follower->node);
    trail->closed_ms = now_ms;
    const leat__copy *copy = trail->copy;
    if (plan && leat__plan_spares_copy(plan->body, copy->subtopology->name, copy->partition)) {
        close_state(follower, trail, false);
        leat__restore_forget(follower, trail);
        trail->closed_ms = 0;
    }
    leat__plan_release(plan);
}

/* With the lock held, so that the grant cannot change between the decision and the handover. */
static leat_error *hand_over(leat__follower *follower, leat__trail *trail, leat__position position,
                             leat_bytes progress_bytes, leat_arena *arena)
{
    leat_node *node = follower->node;
    leat__copy *copy = trail->copy;
    size_t count = copy->subtopology->input_count;
    leat__progress progress;
    leat__offset *offsets = leat__arena_array(arena, count, sizeof *offsets);
    leat_error *error = arena->failed ? leat_error_no_memory()
                                      : leat__progress_decode(progress_bytes, arena, &progress);
    if (!error)
        error = leat__start_offsets(copy->survey, node->config.start, position, &progress, offsets);
    free(copy->survey);
    copy->survey = NULL;
    if (error) return error;
    for (size_t i = 0; i < count; i++)
        copy->inputs[i].next = offsets[i];
    leat__hindrance_clear(copy);
    leat__lanes_give(node, copy);
    trail->state = NULL;
    return NULL;
}

static bool may_start(const leat_node *node, const leat__trail *trail)
{
    const leat__copy *copy = trail->copy;
    return leat__copy_runnable(node, copy) && copy->survey && leat__globals_loaded(node) &&
           leat__start_restored(copy->survey, leat__state_position(trail->state, NULL),
                                trail->read_to);
}

/* With the lock held. What an operator has accepted counts only once nothing better has turned up.
 */
static leat_error *check_state(const leat_node *node, const leat__trail *trail,
                               leat__position position)
{
    if (position.partial_since) return leat__restore_partial(position);
    const leat__survey *survey = trail->copy->survey;
    bool accepts = trail->searched && !trail->unsure;
    leat_error *error = leat__start_check_state(
        survey, accepts ? node->config.start : (leat__start_rules){0}, position);
    if (error || position.sequence || !survey->changelog.start || !trail->unsure) return error;
    return leat_error_fix(leat_error_new(LEAT_ERR_DATA_LOSS,
                                         "changelog offsets 0 to %" PRId64 " are gone",
                                         survey->changelog.start - 1),
                          "mend the archive, which may have a snapshot");
}

static leat_error *start(leat__follower *follower, leat__trail *trail)
{
    leat_node *node = follower->node;
    leat__copy *copy = trail->copy;
    if (trail->applied > 0)
        leat__log_printf(&node->log, LEAT_LOG_INFO,
                         "task %s restored %" PRIu64 " changelog records", copy->name,
                         trail->applied);
    bool followed = trail->applied > 0;
    trail->applied = 0;
    leat__trail_stop_reading(follower, trail);
    leat__copy_note_scattered(node, trail->state);
    leat_arena arena = {0};
    leat_buf progress = leat_arena_buf(&arena);
    leat__position position = leat__state_position(trail->state, &progress);

    leat__lock(node);
    leat_error *error = NULL;
    /* Epochs beyond the survey are a successor's, of whom this node has yet to hear. */
    if (followed && copy->survey && position.next_offset > copy->survey->changelog.end) {
        free(copy->survey);
        copy->survey = NULL;
    }
    bool ready = may_start(node, trail);
    bool weighs =
        ready && !trail->weighed && !position.sequence && copy->survey->changelog.start > 0;
    if (ready && !weighs) error = check_state(node, trail, position);
    bool lacks = leat_error_get_code(error) == LEAT_ERR_DATA_LOSS;
    if (ready && !weighs && !error) {
        error = hand_over(follower, trail, position, leat_buf_bytes(&progress), &arena);
        /* A node that has the task may yet return. */
        lacks = leat_error_get_code(error) == LEAT_ERR_DATA_LOSS && !position.sequence &&
                trail->log.start > 0;
    } else if (error && (!lacks || trail->searched)) {
        free(copy->survey);
        copy->survey = NULL;
    }
    leat__unlock(node);
    leat__arena_release(&arena);
    leat__worker_wake(&node->control);
    if (weighs) return leat__restore_weigh(follower, trail);
    if (lacks) return leat__restore_lack(follower, trail, error, false);
    if (!trail->state) leat__restore_forget(follower, trail);
    return error;
}

/* With the lock held. Being at the end of the log is not enough: the log may have lost epochs, or
 * the follower may have stopped reading it. The probes show both. */
static bool is_warm(const leat__trail *trail, int64_t now_ms)
{
    const leat__copy *copy = trail->copy;
    if (!trail->current_ms || now_ms - trail->current_ms >= WARM_MS) return false;
    if (leat__state_position(trail->state, NULL).partial_since) return false;
    if (copy->probe_ms >= 0 && now_ms - copy->probe_ms >= WARM_MS) return false;
    return !trail->adrift || trail->read_to == 0 ||
           (copy->proved_ms >= 0 && now_ms - copy->proved_ms < WARM_MS);
}

static void note_progress(leat__follower *follower, leat__trail *trail, int64_t now_ms)
{
    leat_node *node = follower->node;
    leat__copy *copy = trail->copy;
    int64_t end =
        node->platform->reader_end(follower->reader, copy->subtopology->changelog, copy->partition);
    /* The offset after an epoch holds the commit marker, which no reader is given. */
    if (trail->at_end || (end >= 0 && trail->read_to + 1 >= end)) trail->current_ms = now_ms;

    leat__lock(node);
    leat__copy_reached(copy, leat__state_position(trail->state, NULL).sequence);
    bool warm = is_warm(trail, now_ms);
    bool changed = warm != copy->warm, granted = copy->grant != 0;
    copy->warm = warm;
    copy->restored |= warm;
    copy->restoring.next = trail->read_to;
    copy->restoring.end = copy->survey ? copy->survey->changelog.end : end;
    leat_error *mended = warm && !copy->grant ? copy->parked : NULL;
    if (mended) copy->parked = NULL;
    leat__unlock(node);
    leat_error_free(mended);
    if (changed) leat__worker_wake(&node->control);
    if (changed && warm && !trail->adrift && !granted) leat__restore_forget(follower, trail);
}

/* A reader's end is the first record of an open transaction, and a survey's is the log's. But the
 * reader's may only be old, as when the follower waits for memory. */
static void note_open_transaction(leat_node *node, const leat__trail *trail)
{
    leat__copy *copy = trail->copy;
    bool at_end = trail->at_end && !leat__storage_crowded(node->storage);
    leat__lock(node);
    bool held_back = copy->survey && at_end &&
                     !leat__start_restored(copy->survey, leat__state_position(trail->state, NULL),
                                           trail->read_to);
    if (copy->survey && !held_back) leat__hindrance_clear(copy);
    leat__unlock(node);
    if (!held_back) return;
    leat_error *reason =
        leat_error_new(LEAT_ERR_UNAVAILABLE,
                       "Kafka holds back '%s', partition %d, from offset %" PRId64
                       ", probably for an open transaction",
                       changelog_of(node, copy)->name, copy->partition, trail->read_to);
    leat__hindrance_note(node, copy, leat_error_fix(reason, LEAT__OPEN_TRANSACTION_FIX));
}

/* For a copy at the end of the log. A standby has no survey to tell it, but its probes do. */
static leat_error *find_lack(leat_node *node, const leat__trail *trail, int64_t now_ms)
{
    leat__position position = leat__state_position(trail->state, NULL);
    if (position.partial_since) return leat__restore_partial(position);
    leat__lock(node);
    const leat__copy *copy = trail->copy;
    bool behind =
        trail->adrift && !copy->grant && copy->probe_ms >= 0 && now_ms - copy->probe_ms >= WARM_MS;
    uint64_t committed = copy->probe_sequence;
    leat__unlock(node);
    if (!behind) return NULL;
    return leat_error_fix(leat_error_new(LEAT_ERR_DATA_LOSS,
                                         "epochs %" PRIu64 " to %" PRIu64
                                         " were committed, but the changelog no longer has them",
                                         position.sequence + 1, committed),
                          LEAT__LOST_STATE_FIX);
}

static leat_error *follow(leat__follower *follower, leat__trail *trail, int64_t now_ms)
{
    leat_node *node = follower->node;
    leat_error *error = trail->state ? NULL : leat__trail_open(follower, trail);
    if (error) return error;
    leat__lock(node);
    bool ready = may_start(node, trail);
    leat__unlock(node);
    if (ready) return start(follower, trail);
    if (!trail->reading) {
        leat__position position = leat__state_position(trail->state, NULL);
        error = leat__trail_read_from(follower, trail, position.next_offset);
    }
    if (error) return error;
    note_progress(follower, trail, now_ms);
    note_open_transaction(node, trail);
    error = trail->at_end ? find_lack(node, trail, now_ms) : NULL;
    return error ? leat__restore_lack(follower, trail, error, false) : NULL;
}

static bool take_disk_turn(leat__follower *follower)
{
    follower->postponed |= follower->disk_turns == 0;
    if (follower->disk_turns == 0) return false;
    follower->disk_turns--;
    return true;
}

void leat__trail_tend(leat__follower *follower, leat__trail *trail, int64_t now_ms)
{
    leat_node *node = follower->node;
    leat__copy *copy = trail->copy;
    leat__lock(node);
    bool held = copy->lane != NULL, wanted = copy->wanted;
    bool returned = !held && copy->state && !trail->state;
    if (returned) trail->state = copy->state;
    leat_error *damage = NULL;
    if (!held && copy->damage) {
        damage = copy->damage;
        copy->damage = NULL;
    } else if (!held && copy->halted && !leat__copy_rebuilt(copy, now_ms) &&
               leat_error_get_code(copy->parked) == LEAT_ERR_CORRUPT) {
        damage = leat__error_copy(copy->parked);
    }
    if (!held && copy->halted && (damage || (copy->retry_ms && now_ms >= copy->retry_ms)))
        copy->halted = false;
    bool halted = copy->halted;
    bool unsurveyed = !held && !halted && !copy->survey && leat__copy_runnable(node, copy);
    leat__unlock(node);
    if (held) return;
    if (returned) trail->current_ms = now_ms;
    if (trail->courier) {
        leat_error *error = leat__restore_receive(follower, trail, wanted);
        if (error) leat__trail_fail(follower, trail, error);
        leat_error_free(damage); /* Whoever met it will meet it again. */
        if (!trail->courier) leat__worker_wake(&node->follower);
        return;
    }
    if (damage) leat__trail_fail(follower, trail, damage);
    if (unsurveyed) leat__worker_ring(&node->surveyor);

    bool needs_disk = wanted ? !trail->state && !halted : trail->state != NULL;
    if (needs_disk && !take_disk_turn(follower)) return;
    if (!wanted && trail->state) {
        leat__trail_close(follower, trail);
        trail->closed_ms = now_ms;
    } else if (!wanted) {
        remove_if_stale(follower, trail, now_ms);
    } else if (!halted) {
        leat_error *error = follow(follower, trail, now_ms);
        if (error) leat__trail_fail(follower, trail, error);
    }
}
