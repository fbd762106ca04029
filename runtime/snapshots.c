/* Naming a snapshot takes an epoch, which that snapshot lacks. Under a finite retention an idle
 * task would chase its own tail, so a snapshot that changes nothing but the position waits to be
 * named by whatever epoch comes next. A restore finds it all the same. */
#include "runtime/snapshots.h"

#include "base/error.h"
#include <stdio.h>

enum {
    FIRST_PAUSE_MS = 1000,
    LONGEST_PAUSE_MS = 16000,
    LONGEST_COLLECT_PAUSE_MS = 600000,
    RETENTION_FRACTION = 4,
    LOG_PER_DISK_BYTE = 2,
    EPOCHS_PER_SNAPSHOT = 8 /* More than naming one and collecting behind it take. */
};

static const leat__kept_snapshot *newest_of(const leat__snapshotter *snapshotter)
{
    return snapshotter->kept_count ? &snapshotter->kept[snapshotter->kept_count - 1] : NULL;
}

static void keep(leat__snapshotter *snapshotter, leat__base base, const char *name)
{
    size_t most = snapshotter->node->config.snapshot_keep;
    leat__kept_snapshot *kept = snapshotter->kept;
    if (snapshotter->kept_count == most)
        memmove(kept, kept + 1, --snapshotter->kept_count * sizeof *kept);
    kept += snapshotter->kept_count++;
    kept->base = base;
    (void)snprintf(kept->name.text, sizeof kept->name.text, "%s", name);
}

static void show(leat__snapshotter *snapshotter, uint64_t taken)
{
    const leat__kept_snapshot *newest = newest_of(snapshotter);
    leat__copy *copy = snapshotter->copy;
    leat__lock(snapshotter->node);
    copy->safety.snapshot_sequence = newest ? newest->base.sequence : 0;
    copy->safety.snapshot_ms = newest ? newest->base.wall_ms : 0;
    copy->safety.snapshots += taken;
    if (snapshotter->requests > copy->snapshot_requests_met)
        copy->snapshot_requests_met = snapshotter->requests;
    leat__unlock(snapshotter->node);
}

leat_error *leat__snapshotter_open(leat__snapshotter *snapshotter, const leat__turn *turn)
{
    leat_arena arena = {0};
    leat__ledger_entry *entry = NULL;
    leat_error *error = leat__ledger_read(
        snapshotter->state, NULL, LEAT__STATE__LEDGER_ENTRY__BODY_SNAPSHOTS, &arena, &entry);
    uint64_t sequence;
    for (size_t i = 0; entry && i < entry->snapshots->n_kept; i++) {
        const Leat__State__Base *kept = entry->snapshots->kept[i];
        if (leat__archived_sequence(kept->manifest, &sequence))
            keep(snapshotter, leat__base_read(kept), kept->manifest);
    }
    if (entry) snapshotter->floor = entry->snapshots->floor;
    leat__arena_release(&arena);

    const leat__kept_snapshot *newest = newest_of(snapshotter);
    snapshotter->taken_ms = leat__turn_steady_ms(turn, newest ? newest->base.wall_ms : 0);
    snapshotter->covered_ms = snapshotter->taken_ms;
    snapshotter->distrusts = atomic_exchange(&snapshotter->copy->met_damaged_snapshot, false);
    snapshotter->requests = snapshotter->copy->snapshot_requests_met;
    /* The first collection also finds out whether the archive is back, and has the snapshots. */
    snapshotter->collect_failure = leat__error_copy(snapshotter->copy->archive_failure);
    snapshotter->ripening.wall_ms = newest || snapshotter->collect_failure ? 0 : INT64_MAX;
    show(snapshotter, 0);
    return error;
}

void leat__snapshotter_close(leat__snapshotter *snapshotter, bool farewell)
{
    const leat__kept_snapshot *newest = newest_of(snapshotter);
    if (snapshotter->taking) leat__job_drop(&snapshotter->taking->job);
    if (snapshotter->collection) leat__job_drop(&snapshotter->collection->job);
    if (farewell && snapshotter->state->position.sequence > (newest ? newest->base.sequence : 0)) {
        leat__taking *last = leat__taking_new(snapshotter, 0);
        leat__job_drop(snapshotter->copy->farewell);
        snapshotter->copy->farewell = last ? &last->job : NULL;
    }
    leat__manifest_free(snapshotter->newest);
    leat_error_free(snapshotter->failure);
    leat_error_free(snapshotter->collect_failure);
}

static bool is_outdated(const leat__snapshotter *snapshotter)
{
    return snapshotter->kept_count < snapshotter->node->config.snapshot_keep ||
           snapshotter->state->changed_sequence > snapshotter->kept[0].base.sequence;
}

static bool is_restore_long(const leat__snapshotter *snapshotter, leat__snapshot_needs needs)
{
    const leat__config *config = &snapshotter->node->config;
    const leat__kept_snapshot *newest = newest_of(snapshotter);
    uint64_t logged = snapshotter->state->logged_bytes, least = config->pace.short_log_bytes;
    uint64_t tail = leat__excess(logged, newest ? newest->base.logged_bytes : 0);
    /* Each snapshot logs the list of condemned objects again, which must not call for the next. */
    bool outdated = is_outdated(snapshotter);
    if (!outdated && newest &&
        snapshotter->state->position.sequence < newest->base.sequence + EPOCHS_PER_SNAPSHOT)
        tail = 0;
    if (tail >= 4 * least && tail >= LOG_PER_DISK_BYTE * needs.disk_bytes) return true;
    if (snapshotter->kept_count == config->snapshot_keep)
        logged = leat__excess(logged, snapshotter->kept[0].base.logged_bytes);
    if (!needs.idle) return false;
    if (snapshotter->newest_bytes >= needs.disk_bytes / 4 * 5 + least / 16) return true;
    return outdated && logged >= least / 4 && logged >= needs.disk_bytes / 3;
}

typedef enum urgency {
    NOT_DUE,
    LAZY,
    EAGER
} urgency;

static urgency how_due(const leat__snapshotter *snapshotter, leat__snapshot_needs needs,
                       int64_t now_ms)
{
    const leat__config *config = &snapshotter->node->config;
    const leat__kept_snapshot *newest = newest_of(snapshotter);
    int64_t age_ms = now_ms - snapshotter->taken_ms;
    if (needs.forbidden) return NOT_DUE;
    if (needs.least_base && (snapshotter->kept[0].base.sequence < needs.least_base ||
                             snapshotter->floor < snapshotter->kept[0].base.next_offset))
        return EAGER;
    /* What was deleted stays in the archive until every snapshot that is kept came after it. */
    bool outdated = is_outdated(snapshotter);
    if (snapshotter->distrusts || (outdated && age_ms >= config->snapshot_interval_ms) ||
        age_ms * (int64_t)config->snapshot_keep >= config->pace.purge_stage_ms ||
        is_restore_long(snapshotter, needs))
        return EAGER;
    if (!needs.retention_ms) return NOT_DUE;
    if (newest && now_ms - snapshotter->covered_ms < needs.retention_ms / RETENTION_FRACTION)
        return NOT_DUE;
    return outdated ? EAGER : LAZY;
}

static leat_error *name_newest(leat__snapshotter *snapshotter)
{
    Leat__State__Base bases[LEAT__MOST_SNAPSHOTS], *list[LEAT__MOST_SNAPSHOTS];
    for (size_t i = 0; i < snapshotter->kept_count; i++) {
        bases[i] = leat__base_message(snapshotter->kept[i].base);
        bases[i].manifest = snapshotter->kept[i].name.text;
        list[i] = &bases[i];
    }
    /* Until there are enough, the log itself is what a damaged one falls back on. */
    if (snapshotter->kept_count == snapshotter->node->config.snapshot_keep)
        snapshotter->floor = snapshotter->kept[0].base.next_offset;
    Leat__State__Snapshots message = LEAT__STATE__SNAPSHOTS__INIT;
    message.kept = list;
    message.n_kept = snapshotter->kept_count;
    message.floor = snapshotter->floor;
    leat__ledger_entry entry = leat__ledger_entry_of(LEAT__STATE__LEDGER_ENTRY__BODY_SNAPSHOTS);
    entry.snapshots = &message;
    snapshotter->named_in = leat__state_open_sequence(snapshotter->state);
    return leat__ledger_write(snapshotter->state, NULL, &entry);
}

static void back_off(leat__backoff *backoff, bool failed, int64_t longest_ms, int64_t now_ms)
{
    int64_t pause_ms = backoff->pause_ms ? 2 * backoff->pause_ms : FIRST_PAUSE_MS;
    backoff->pause_ms = pause_ms < longest_ms ? pause_ms : longest_ms;
    if (!failed) backoff->pause_ms = 0;
    backoff->until_ms = now_ms + backoff->pause_ms;
}

static leat_error *finish_taking(leat__snapshotter *snapshotter, leat__turn *turn)
{
    leat__taking *taking = snapshotter->taking;
    leat_error *error = leat_error_wrap(leat__job_take_error(&taking->job), "taking a snapshot");
    leat__manifest_free(snapshotter->newest);
    snapshotter->newest = taking->manifest;
    taking->manifest = NULL;
    if (!error) {
        keep(snapshotter, taking->base, snapshotter->newest->name);
        snapshotter->newest_bytes = taking->disk_bytes;
        snapshotter->taken_ms = turn->now_ms;
        snapshotter->covered_ms = leat__turn_steady_ms(turn, taking->base.wall_ms);
        snapshotter->requests = taking->requests;
        snapshotter->distrusts = false;
        turn->changed |= taking->eager;
    }
    leat__job_drop(&taking->job);
    snapshotter->taking = NULL;
    if (leat_error_get_code(error) == LEAT_ERR_CORRUPT) return error;
    leat_error_free(snapshotter->failure);
    snapshotter->failure = error;
    back_off(&snapshotter->retry, error, LONGEST_PAUSE_MS, turn->now_ms);
    if (error) snapshotter->ripening = (leat__ripening){0}; /* It may have left chunks behind. */
    if (!error) snapshotter->collect_retry.until_ms = turn->now_ms;
    return error ? NULL : name_newest(snapshotter);
}

static leat_error *go_on_taking(leat__snapshotter *snapshotter, leat__turn *turn)
{
    leat__taking *taking = snapshotter->taking;
    if (taking->launched) return taking->job.running ? NULL : finish_taking(snapshotter, turn);
    taking->launched = leat__state_want_durable(snapshotter->state, taking->base.sequence);
    turn->wants_flush |= !taking->launched;
    if (taking->launched)
        leat__job_launch(&taking->job, leat__crew_launcher(&snapshotter->node->porters));
    return NULL;
}

static leat_error *finish_collecting(leat__snapshotter *snapshotter, const leat__turn *turn)
{
    leat__collection *collection = snapshotter->collection;
    if (collection->job.running) return NULL;
    leat_error *failure = leat__job_take_error(&collection->job), *error = NULL;
    leat_error_free(snapshotter->collect_failure);
    snapshotter->collect_failure = leat_error_wrap(failure, "tidying the archive");
    back_off(&snapshotter->collect_retry, failure,
             leat_error_retriable(snapshotter->collect_failure) ? LONGEST_PAUSE_MS
                                                                : LONGEST_COLLECT_PAUSE_MS,
             turn->now_ms);
    if (!failure)
        error = leat__collection_record(collection, snapshotter->state, &snapshotter->ripening);
    if (!failure) snapshotter->collected_behind = collection->oldest;
    if (!failure && collection->newest_is_broken) {
        leat__log_printf(&snapshotter->node->log, LEAT_LOG_WARNING,
                         "task %s: its snapshot %s is not whole in the archive; taking another",
                         snapshotter->copy->name, collection->newest);
        snapshotter->distrusts = true;
    }
    leat__job_drop(&collection->job);
    snapshotter->collection = NULL;
    return error;
}

static leat_error *collect_if_due(leat__snapshotter *snapshotter, leat__turn *turn)
{
    leat_node *node = snapshotter->node;
    if (turn->wall_ms < snapshotter->ripening.wall_ms ||
        turn->now_ms < snapshotter->collect_retry.until_ms)
        return NULL;
    if (snapshotter->state->position.sequence < snapshotter->ripening.sequence) {
        turn->changed |=
            leat__state_open_sequence(snapshotter->state) == snapshotter->ripening.sequence;
        return NULL;
    }
    const leat__kept_snapshot *newest = newest_of(snapshotter);
    leat_error *error =
        leat__collection_new(snapshotter->state, newest ? newest->name.text : NULL, turn->wall_ms,
                             node->config.archive_grace_ms, &snapshotter->collection);
    if (snapshotter->collection)
        leat__job_launch(&snapshotter->collection->job, leat__crew_launcher(&node->porters));
    return error;
}

leat_error *leat__snapshotter_step(leat__snapshotter *snapshotter, leat__snapshot_needs needs,
                                   leat__turn *turn)
{
    uint64_t committed = snapshotter->state->position.sequence;
    const leat__kept_snapshot *newest = newest_of(snapshotter);
    if (newest && newest->base.sequence == committed) snapshotter->covered_ms = turn->now_ms;
    if (snapshotter->taking) return go_on_taking(snapshotter, turn);
    if (snapshotter->collection) return finish_collecting(snapshotter, turn);
    if (snapshotter->named_in && committed >= snapshotter->named_in) {
        snapshotter->named_in = 0;
        snapshotter->ripening = (leat__ripening){0};
        show(snapshotter, 1);
    }
    if (!committed) return NULL;

    leat_error *error = collect_if_due(snapshotter, turn);
    if (error || snapshotter->collection || turn->now_ms < snapshotter->retry.until_ms)
        return error;
    uint64_t requests = snapshotter->copy->snapshot_requests;
    snapshotter->distrusts |= requests > snapshotter->requests;
    urgency due = how_due(snapshotter, needs, turn->now_ms);
    if (due == NOT_DUE) return NULL;
    if (snapshotter->named_in) {
        turn->changed |= leat__state_open_sequence(snapshotter->state) == snapshotter->named_in;
        return NULL;
    }
    if (!(snapshotter->taking = leat__taking_new(snapshotter, turn->wall_ms)))
        return leat_error_no_memory();
    snapshotter->begun_ms = turn->now_ms;
    snapshotter->taking->eager = due == EAGER;
    snapshotter->taking->requests = requests;
    return go_on_taking(snapshotter, turn);
}
