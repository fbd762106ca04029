/* GET /metrics. docs/metrics.md lists them. */
#include "queryserver/routes.h"

#include "queryserver/traffic.h"
#include "queryserver/watchers.h"
#include "runtime/globals.h"
#include "state/scrub.h"
#include "topology/graph.h"
#include <stdlib.h>

typedef enum task_figure {
    RECORDS,
    OUTPUTS,
    DEAD_LETTERS,
    LATE,
    LAG,
    STALENESS,
    PARKED,
    PAUSED,
    OVER_LIMIT,
    BEHIND,
    RESTORE_DONE,
    RESTORE_TOTAL,
    RESTORE_LEFT,
    CACHE_HITS,
    CACHE_MISSES,
    DISK,
    ARCHIVED_ENTRIES,
    ARCHIVED_BYTES,
    SNAPSHOTS,
    SWEEPS,
    SURVIVABLE,
    ERASURE_AGE,
    TASK_FIGURES
} task_figure;

static const struct {
    const char *name;
    const char *type;
    const char *help;
    int scale;
} FAMILIES[TASK_FIGURES] = {
    [RECORDS] = {"leat_records_total", "counter", "Input records committed.", 0},
    [OUTPUTS] = {"leat_outputs_total", "counter", "Records committed to sinks and repartitions.",
                 0},
    [DEAD_LETTERS] = {"leat_dead_letters_total", "counter", "Bad records set aside.", 0},
    [LATE] = {"leat_late_records_total", "counter", "Records that came too late to be used.", 0},
    [LAG] = {"leat_task_lag", "gauge", "Input offsets that an active task has yet to commit.", 0},
    [STALENESS] = {"leat_task_staleness_seconds", "gauge",
                   "Since the copy last proved that it was current.", 3},
    [PARKED] = {"leat_task_parked", "gauge", "1 while the copy is stopped by an error.", 0},
    [PAUSED] = {"leat_task_paused", "gauge", "1 while an active task is paused.", 0},
    [OVER_LIMIT] = {"leat_task_over_dead_letter_limit", "gauge",
                    "1 while it is paused for its dead letters.", 0},
    [BEHIND] = {"leat_task_behind_seconds", "gauge",
                "How long an active task's oldest uncommitted input has waited.", 3},
    [RESTORE_DONE] = {"leat_restore_done_offsets", "gauge", "Changelog offsets restored.", 0},
    [RESTORE_TOTAL] = {"leat_restore_offsets", "gauge", "Changelog offsets in the restore.", 0},
    [RESTORE_LEFT] = {"leat_restore_left_seconds", "gauge", "Until the restore should end.", 3},
    [CACHE_HITS] = {"leat_cache_hits_total", "counter", "Processors' gets served from memory.", 0},
    [CACHE_MISSES] = {"leat_cache_misses_total", "counter", "Those that went to the disk.", 0},
    [DISK] = {"leat_disk_bytes", "gauge", "The size of the copy's tables.", 0},
    [ARCHIVED_ENTRIES] = {"leat_archived_entries", "gauge", "In the task's cold files.", 0},
    [ARCHIVED_BYTES] = {"leat_archived_bytes", "gauge", "The size of those files.", 0},
    [SNAPSHOTS] = {"leat_snapshots_total", "counter", "Snapshots taken here.", 0},
    [SWEEPS] = {"leat_sweeps_total", "counter", "Sweeps finished here.", 0},
    [SURVIVABLE] = {"leat_survivable_outage_seconds", "gauge",
                    "Until the changelog's retention would take what a restore needs.", 3},
    [ERASURE_AGE] = {"leat_erasure_age_seconds", "gauge",
                     "Since the oldest erasure whose scrub has not ended.", 3},
};

static int64_t erasure_age_ms(leat_node *node, leat__state *state)
{
    leat__scrub scrub;
    leat_error_free(leat__scrub_read(state, &scrub)); /* The copy's holder will meet it too. */
    int64_t owed_ms = leat__scrub_owed_ms(&scrub);
    return owed_ms ? llabs(leat__wall_ms(node) - owed_ms) : 0;
}

/* A figure that does not apply is -1. */
static void measure(leat_node *node, const leat__task_view *task, int64_t figures[TASK_FIGURES])
{
    leat__copy *copy = &node->copies[task->copy - node->copies];
    leat__state_usage usage = {0};
    leat__state *state = leat__copy_pin(node, copy);
    if (state) usage = leat__state_measure(state);
    figures[ERASURE_AGE] = state ? erasure_age_ms(node, state) : -1;
    if (state) leat__copy_unpin(node, copy);
    bool restoring = task->standing.role == LEAT_ROLE_RESTORING;
    figures[RECORDS] = (int64_t)task->counts.records;
    figures[OUTPUTS] = (int64_t)task->counts.outputs;
    figures[DEAD_LETTERS] = (int64_t)task->counts.dead_letters;
    figures[LATE] = (int64_t)task->counts.late;
    figures[LAG] = task->granted ? task->lag : -1;
    figures[STALENESS] = task->standing.staleness_ms;
    figures[PARKED] = task->parked != NULL;
    figures[PAUSED] = task->granted ? task->paused : -1;
    figures[OVER_LIMIT] = task->granted ? task->over_limit : -1;
    figures[BEHIND] = task->granted ? task->behind.by_ms : -1;
    figures[RESTORE_DONE] = restoring && !task->restore_source ? task->restore_done : -1;
    figures[RESTORE_TOTAL] = restoring && !task->restore_source ? task->restore_total : -1;
    figures[RESTORE_LEFT] = restoring ? task->restore_left_ms : -1;
    figures[CACHE_HITS] = (int64_t)(usage.reads - usage.disk_reads);
    figures[CACHE_MISSES] = (int64_t)usage.disk_reads;
    figures[DISK] = (int64_t)usage.disk_bytes;
    figures[ARCHIVED_ENTRIES] = (int64_t)usage.archived_entries;
    figures[ARCHIVED_BYTES] = (int64_t)usage.archived_bytes;
    figures[SNAPSHOTS] = (int64_t)task->safety.snapshots;
    figures[SWEEPS] = (int64_t)task->safety.sweeps;
    figures[SURVIVABLE] = task->survivable_ms;
}

static void write_tasks(leat__exchange *exchange, const leat__node_view *view)
{
    leat_buf *out = &exchange->body;
    int64_t(*figures)[TASK_FIGURES] =
        leat__arena_array(exchange->arena, view->task_count, sizeof *figures);
    if (!figures) return;
    leat__metric_family(out, "leat_task_role", "gauge", "1 for each copy, with its role.");
    for (size_t i = 0; i < view->task_count; i++) {
        const leat__task_view *task = &view->tasks[i];
        measure(exchange->node, task, figures[i]);
        leat__metric_sample(
            out, "leat_task_role",
            LEAT_LIST("task", task->copy->name, "role", leat__role_name(task->standing.role)), 1,
            0);
    }
    for (size_t f = 0; f < TASK_FIGURES; f++) {
        leat__metric_family(out, FAMILIES[f].name, FAMILIES[f].type, FAMILIES[f].help);
        for (size_t i = 0; i < view->task_count; i++)
            if (figures[i][f] >= 0)
                leat__metric_sample(out, FAMILIES[f].name,
                                    LEAT_LIST("task", view->tasks[i].copy->name), figures[i][f],
                                    FAMILIES[f].scale);
    }
}

static void write_steps(leat__exchange *exchange)
{
    const leat_node *node = exchange->node;
    leat__metric_family(&exchange->body, "leat_step_records_total", "counter",
                        "Records that a step was given, in committed epochs.");
    for (const leat__node *step = node->layout->topology->nodes; step; step = step->next) {
        const char *id = leat_arena_printf(exchange->arena, "%zu", step->index).data;
        if (id)
            leat__metric_sample(&exchange->body, "leat_step_records_total",
                                LEAT_LIST("id", id, "step", step->label),
                                (int64_t)node->step_records[step->index], 0);
    }
}

static void write_globals(leat__exchange *exchange)
{
    leat_node *node = exchange->node;
    leat_buf *out = &exchange->body;
    size_t count = node->ready ? node->layout->global_count : 0;
    leat__metric_family(out, "leat_global_lag", "gauge",
                        "Offsets that a global table has yet to read.");
    for (size_t i = 0; i < count; i++) {
        int64_t lag = node->globals[i].lag;
        if (lag >= 0)
            leat__metric_sample(out, "leat_global_lag",
                                LEAT_LIST("store", node->globals[i].store.name), lag, 0);
    }
    leat__metric_family(out, "leat_global_staleness_seconds", "gauge",
                        "Since a loaded global table last proved that it was current.");
    for (size_t i = 0; i < count; i++) {
        leat__standing standing;
        if (leat__node_global(node, i, leat__now_ms(node), &standing))
            leat__metric_sample(out, "leat_global_staleness_seconds",
                                LEAT_LIST("store", node->globals[i].store.name),
                                standing.staleness_ms, 3);
    }
}

static void write_sinks(leat_buf *out, const leat__node_view *view)
{
    static const char *const names[] = {"leat_sink_delay_seconds", "leat_sink_lagging_writer",
                                        "leat_sink_failing"};
    static const char *const helps[] = {"Since the last round that a two-phase sink has passed.",
                                        "The writer that it waits for.",
                                        "1 while its last attempt to publish has failed."};
    for (size_t f = 0; f < sizeof names / sizeof *names; f++) {
        leat__metric_family(out, names[f], "gauge", helps[f]);
        for (size_t i = 0; i < view->sink_count; i++) {
            const leat__sink_view *sink = &view->sinks[i];
            int64_t figures[] = {sink->delay_ms, sink->lagging_writer,
                                 sink->publishes ? sink->error != NULL : -1};
            if (figures[f] >= 0)
                leat__metric_sample(out, names[f], LEAT_LIST("sink", sink->name), figures[f],
                                    f == 0 ? 3 : 0);
        }
    }
}

static void write_single(leat_buf *out, const char *name, const char *type, const char *help,
                         int64_t value)
{
    leat__metric_family(out, name, type, help);
    leat__metric_sample(out, name, NULL, value, 0);
}

static void write_node(leat__exchange *exchange, const leat__node_view *view)
{
    const leat_node *node = exchange->node;
    leat_buf *out = &exchange->body;
    leat__metric_family(out, "leat_node_info", "gauge", "1, with the node's names.");
    leat__metric_sample(out, "leat_node_info",
                        LEAT_LIST("application", node->layout->application, "node", node->name,
                                  "rack", node->config.rack, "version", leat_version()),
                        1, 0);
    write_single(out, "leat_leader", "gauge", "1 on the node that plans.", view->leads);
    write_single(out, "leat_plan_version", "gauge", "The plan that the node follows.",
                 view->plan ? (int64_t)view->plan->body->version : 0);
    write_single(out, "leat_lag", "gauge", "Input offsets that the node has yet to commit.",
                 view->lag);
    write_single(out, "leat_cache_bytes", "gauge", "Memory in the stores' caches.",
                 (int64_t)leat__storage_memory_bytes(node->storage));
    write_single(out, "leat_archive_reads_total", "counter", "Requests to the archive for entries.",
                 (int64_t)leat__storage_fetch_count(node->storage));
    leat__metric_family(out, "leat_commit_duration_seconds", "histogram",
                        "From beginning a transaction to its commit, retries included.");
    leat__metric_histogram(out, "leat_commit_duration_seconds", NULL, &node->commit_time);

    leat__watcher_counts watchers = leat__watchers_count(exchange->service->watchers);
    write_single(out, "leat_watchers", "gauge", "Streams of changes that are open.", watchers.open);
    write_single(out, "leat_watch_misses_total", "counter",
                 "Times that a watcher was told that it had missed changes.", watchers.misses);
}

void leat__route_metrics(leat__exchange *exchange)
{
    leat__node_view view;
    if (leat__exchange_fail(exchange, leat__node_view_take(exchange->node, exchange->arena, &view)))
        return;
    exchange->content_type = "text/plain; version=0.0.4; charset=utf-8";
    write_node(exchange, &view);
    write_tasks(exchange, &view);
    write_globals(exchange);
    write_sinks(&exchange->body, &view);
    write_steps(exchange);
    leat__traffic_write(exchange->service->traffic, &exchange->body);
    leat__plan_release(view.plan);
}
