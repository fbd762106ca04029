/* With an archive the log is kept short by snapshots, and sweeps only stand in while those fail or
 * lag. */
#include "runtime/upkeep.h"

#include "base/error.h"
#include "runtime/eraser.h"
#include "runtime/rinser.h"
#include "state/sweep.h"
#include <inttypes.h>

#define LOOK_INTERVAL_MS 250

struct leat__upkeep {
    leat_node *node;
    leat__copy *copy;
    leat__state *state;
    leat__task *task;
    leat__sweeper sweeper;
    leat__snapshotter snapshotter; /* Unused without an archive. */
    leat__eraser eraser;
    leat__rinser rinser;

    uint64_t changed_sequence;
    int64_t changed_ms;
    uint64_t swept_sequence;
    uint64_t disk_bytes;
    int64_t look_ms;
    bool at_risk;
};

leat_error *leat__upkeep_open(leat_node *node, leat__copy *copy, leat__task *task, uint64_t grant,
                              leat__upkeep **out)
{
    leat__upkeep *upkeep = malloc(sizeof *upkeep);
    if (!upkeep) return leat_error_no_memory();
    leat__turn turn = {.now_ms = leat__now_ms(node), .wall_ms = leat__wall_ms(node)};
    leat__state *state = copy->state; /* It stays while a lane holds the copy. */
    *upkeep =
        (leat__upkeep){.node = node,
                       .copy = copy,
                       .state = state,
                       .task = task,
                       .snapshotter = {.node = node, .copy = copy, .state = state, .grant = grant},
                       .changed_ms = turn.now_ms,
                       .swept_sequence = state->bases.swept.sequence};
    upkeep->eraser.scrubber =
        (leat__scrubber){node, copy, task, &upkeep->sweeper,
                         .snapshotter = node->archive ? &upkeep->snapshotter : NULL};
    upkeep->rinser = (leat__rinser){node, copy, task, .scrub = &upkeep->eraser.scrubber.scrub};
    leat_error *error = leat__scrubber_open(&upkeep->eraser.scrubber);
    if (!error) error = leat__rinser_open(&upkeep->rinser, &turn);
    if (!error) error = leat__sweeper_open(&upkeep->sweeper, state, node->config.pace, &turn);
    if (!error && node->archive) error = leat__snapshotter_open(&upkeep->snapshotter, &turn);
    if (error)
        leat__upkeep_close(upkeep, false, NULL);
    else
        *out = upkeep;
    return error;
}

static void show_trouble(leat__upkeep *upkeep, const leat_error *trouble)
{
    leat_node *node = upkeep->node;
    leat__copy *copy = upkeep->copy;
    leat_error *shown = copy->archive_failure; /* Only the copy's lane writes it. */
    if (strcmp(leat_error_message(shown), leat_error_message(trouble)) == 0) return;
    if (!shown)
        leat__log_printf(&node->log, LEAT_LOG_WARNING, "task %s: %s", copy->name,
                         leat_error_message(trouble));
    leat_error *copied = leat__error_copy(trouble);
    leat__lock(node);
    copy->archive_failure = copied;
    leat__unlock(node);
    leat_error_free(shown);
}

static int64_t retention_ms(const leat__upkeep *upkeep)
{
    return upkeep->node->retentions_ms[upkeep->copy->subtopology->changelog];
}

void leat__upkeep_close(leat__upkeep *upkeep, bool farewell, const leat_error *reason)
{
    if (!upkeep) return;
    farewell = farewell && !leat__scrubber_forbids_snapshots(&upkeep->eraser.scrubber);
    leat__eraser_close(&upkeep->eraser);
    leat__rinser_close(&upkeep->rinser);
    leat__sweeper_close(&upkeep->sweeper);
    leat__snapshotter_close(&upkeep->snapshotter,
                            farewell && upkeep->node->archive && retention_ms(upkeep));
    /* A task that needs a cold entry stops and starts all through an outage. */
    bool outage = leat_error_retriable(reason) && leat__storage_fetches_fail(upkeep->node->storage);
    show_trouble(upkeep, outage ? reason : NULL);
    free(upkeep);
}

/* When the oldest changelog record that a restore would need was written; -1 if it needs none. */
static int64_t needed_since_ms(const leat__upkeep *upkeep)
{
    const leat__snapshotter *snapshotter = &upkeep->snapshotter;
    const leat__sweeper *sweeper = &upkeep->sweeper;
    if (!snapshotter->kept_count) return sweeper->swept_ms;
    const leat__base *newest = &snapshotter->kept[snapshotter->kept_count - 1].base;
    if (newest->sequence == upkeep->state->position.sequence) return -1;
    return newest->sequence > sweeper->swept.sequence ? snapshotter->covered_ms : sweeper->swept_ms;
}

static void look(leat__upkeep *upkeep, int64_t now_ms)
{
    leat_node *node = upkeep->node;
    leat__copy *copy = upkeep->copy;
    upkeep->look_ms = now_ms + LOOK_INTERVAL_MS;
    upkeep->disk_bytes = leat__state_measure(upkeep->state).disk_bytes;
    const leat_error *trouble = upkeep->snapshotter.failure;
    if (!trouble) trouble = upkeep->snapshotter.collect_failure;
    show_trouble(upkeep, trouble ? trouble : leat__task_archive_trouble(upkeep->task));

    int64_t since_ms = needed_since_ms(upkeep);
    leat__lock(node);
    copy->safety.has_base = upkeep->state->bases.swept.sequence || upkeep->snapshotter.kept_count;
    copy->safety.needs_log = since_ms != -1;
    copy->safety.needed_since_ms = since_ms;
    copy->safety.sweeps += upkeep->state->bases.swept.sequence != upkeep->swept_sequence;
    bool at_risk = leat__copy_at_risk(node, copy, now_ms);
    leat__unlock(node);
    upkeep->swept_sequence = upkeep->state->bases.swept.sequence;
    if (at_risk && !upkeep->at_risk)
        leat__log_printf(&node->log, LEAT_LOG_WARNING, LEAT__AT_RISK_FORMAT, copy->name);
    upkeep->at_risk = at_risk;
}

static bool snapshots_lag(const leat__upkeep *upkeep, int64_t now_ms)
{
    const leat__snapshotter *snapshotter = &upkeep->snapshotter;
    bool slow = snapshotter->taking && now_ms - snapshotter->begun_ms >= retention_ms(upkeep) / 4;
    bool failing = snapshotter->failure || leat_error_retriable(snapshotter->collect_failure);
    return (slow || failing) && needed_since_ms(upkeep) != -1;
}

leat_error *leat__upkeep_step(leat__upkeep *upkeep, leat__turn *turn)
{
    leat_node *node = upkeep->node;
    if (turn->now_ms >= upkeep->look_ms ||
        upkeep->snapshotter.taken_ms > upkeep->look_ms - LOOK_INTERVAL_MS)
        look(upkeep, turn->now_ms);
    if (upkeep->state->changed_sequence != upkeep->changed_sequence) {
        upkeep->changed_sequence = upkeep->state->changed_sequence;
        upkeep->changed_ms = turn->now_ms;
    }
    bool idle = turn->now_ms - upkeep->changed_ms >= node->config.pace.idle_ms;
    const leat__scrubber *scrubber = &upkeep->eraser.scrubber;
    leat__snapshot_needs needs = {idle, retention_ms(upkeep), upkeep->disk_bytes,
                                  leat__scrubber_least_base(scrubber),
                                  leat__scrubber_forbids_snapshots(scrubber)};
    leat__sweep_needs sweeps = {.by_size = !node->archive,
                                .idle = idle,
                                .disk_bytes = needs.disk_bytes,
                                .least_base = node->archive ? 0 : needs.least_base};
    if (!node->archive || snapshots_lag(upkeep, turn->now_ms))
        sweeps.retention_ms = needs.retention_ms;

    leat_error *error = leat__task_tend(upkeep->task, turn);
    if (!error) error = leat__eraser_step(&upkeep->eraser, turn);
    if (!error) error = leat__rinser_step(&upkeep->rinser, turn);
    if (!error) error = leat__sweeper_step(&upkeep->sweeper, sweeps, turn);
    if (!error && node->archive) error = leat__snapshotter_step(&upkeep->snapshotter, needs, turn);
    if (turn->changed) leat__task_touch(upkeep->task);
    return error;
}
