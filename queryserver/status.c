/* The routes about the node itself: /v1/status, /v1/drain, /v1/snapshots, /healthz and /readyz. */
#include "queryserver/routes.h"

#include "base/text.h"
#include "queryserver/demands.h"
#include "queryserver/render.h"
#include "runtime/backlog.h"
#include "runtime/globals.h"
#include "topology/graph.h"
#include <leat/json.h>

static void put_restore(leat_buf *out, const leat__task_view *task)
{
    if (task->standing.role != LEAT_ROLE_RESTORING) {
        leat_json_put_null(out, "restore");
        return;
    }
    leat_json_begin_object(out, "restore");
    leat_json_put_string(out, "source",
                         leat_text(task->restore_source ? task->restore_source : "log"));
    leat_json_put_int64(out, "done", task->restore_done);
    leat__put_if_known(out, "total", task->restore_total);
    if (task->restore_left_ms < 0)
        leat_json_put_null(out, "seconds_left");
    else
        leat_json_put_decimal(out, "seconds_left", task->restore_left_ms, 3);
    leat_json_end_object(out);
}

static void put_safety(leat_buf *out, const leat__task_view *task)
{
    const leat__safety *safety = &task->safety;
    leat_json_put_string(out, "restored_from", leat_text(task->restored_from));
    leat_json_put_string(out, "archive_error", leat_text(task->archive_error));
    leat__put_if_known(out, "survivable_outage_ms", task->survivable_ms);
    leat_json_put_bool(out, "snapshot_pending", task->snapshot_pending);
    if (!task->granted || !safety->snapshot_sequence) {
        leat_json_put_null(out, "snapshot");
        return;
    }
    leat_json_begin_object(out, "snapshot");
    leat_json_put_int64(out, "sequence", (int64_t)safety->snapshot_sequence);
    leat_json_put_int64(out, "time_ms", safety->snapshot_ms);
    leat_json_end_object(out);
}

static void put_behind(leat_buf *out, const leat__behind *behind)
{
    if (!behind->cause) {
        leat_json_put_null(out, "behind");
        return;
    }
    leat_json_begin_object(out, "behind");
    leat_json_put_string(out, "cause", leat_text(leat__cause_name(behind->cause)));
    leat_json_put_decimal(out, "seconds", behind->by_ms, 3);
    leat_json_put_string(out, "step", leat_text(behind->step));
    leat_json_put_string(out, "key", leat_text(behind->key));
    leat_json_put_string(out, "detail", leat_text(behind->detail));
    leat_json_end_object(out);
}

static void put_levers(leat_buf *out, const leat__task_view *task)
{
    leat_json_put_bool(out, "pause_pending", task->pause_pending);
    leat_json_put_bool(out, "skip_pending", task->skip_pending);
    leat_json_put_string(out, "stuck_at", leat_text(task->stuck_at));
    if (!task->paused) {
        leat_json_put_null(out, "paused");
        return;
    }
    leat_json_begin_object(out, "paused");
    leat_json_put_string(out, "by", leat_text(task->over_limit ? "dead-letters" : "operator"));
    leat_json_put_int64(out, "since_ms", task->paused_ms);
    leat_json_end_object(out);
}

static void put_task(const leat__task_view *task, leat_arena *arena, leat_buf *out)
{
    leat_json_begin_object(out, NULL);
    leat_json_put_string(out, "task", leat_text(task->copy->name));
    leat_json_put_string(out, "subtopology", leat_text(task->copy->subtopology->name));
    leat_json_put_int64(out, "partition", task->copy->partition);
    leat_json_put_string(out, "role", leat_text(leat__role_name(task->standing.role)));
    leat_json_put_bool(out, "granted", task->granted);
    leat_json_put_int64(out, "sequence", (int64_t)task->sequence);
    leat_json_begin_array(out, "position");
    leat_bytes positions =
        leat_text(leat__position_text(&task->progress, task->copy->partition, arena));
    while (positions.size)
        leat_json_put_string(out, NULL, leat__next_field(&positions, ','));
    leat_json_end_array(out);
    leat__put_if_known(out, "lag", task->lag);
    leat__put_if_known(out, "staleness_ms", task->standing.staleness_ms);
    leat_json_put_string(out, "parked", leat_text(task->parked));
    leat_json_put_string(out, "disk_error", leat_text(task->disk_error));
    leat_json_put_int64(out, "records", (int64_t)task->counts.records);
    leat_json_put_int64(out, "outputs", (int64_t)task->counts.outputs);
    leat_json_put_int64(out, "dead_letters", (int64_t)task->counts.dead_letters);
    leat_json_put_int64(out, "late", (int64_t)task->counts.late);
    leat_json_put_int64(out, "zero_timestamps", (int64_t)task->counts.zero_timestamps);
    put_behind(out, &task->behind);
    put_levers(out, task);
    put_restore(out, task);
    put_safety(out, task);
    leat_json_end_object(out);
}

static void put_warnings(const leat__service *service, const leat__node_view *view,
                         leat_arena *arena, leat_buf *out)
{
    const leat__layout *layout = service->node->layout;
    const char *trouble = leat__keyring_trouble(service->keyring, arena);
    leat_json_begin_array(out, "warnings");
    if (trouble) leat_json_put_string(out, NULL, leat_text(trouble));
    const char *endangered = service->node->endangered_topic;
    if (endangered)
        leat_json_put_string(out, NULL, leat_arena_printf(arena, LEAT__BACKLOG_FORMAT, endangered));
    if (!view->placed)
        leat_json_put_string(
            out, NULL,
            LEAT_LITERAL("this node is not in the cluster's plan; if that lasts, its log "
                         "says why, such as a missing input topic"));
    for (size_t i = 0; view->plan && i < view->plan->body->n_warnings; i++)
        leat_json_put_string(out, NULL, leat_text(view->plan->body->warnings[i]));
    for (size_t i = 0; view->placed && i < layout->global_count; i++)
        if (!service->node->globals[i].loaded)
            leat_json_put_string(
                out, NULL,
                leat_arena_printf(
                    arena, "the global table '%s' is loading, and this node's tasks wait for it",
                    layout->globals[i].name));
    for (size_t i = 0; view->placed && i < layout->store_count; i++)
        if (leat__node_scattered(service->node, view->plan, &layout->stores[i]))
            leat_json_put_string(
                out, NULL,
                leat_arena_printf(arena,
                                  "store '%s' has keys that '%s' puts in other partitions, so "
                                  "lookups ask them all; see the setting input.partitioner",
                                  layout->stores[i].name, layout->stores[i].partitioner->name));
    for (size_t i = 0; i < view->sink_count; i++)
        if (view->sinks[i].warning)
            leat_json_put_string(out, NULL, leat_text(view->sinks[i].warning));
    for (size_t i = 0; i < view->task_count; i++) {
        const leat__task_view *task = &view->tasks[i];
        if (task->parked) leat_json_put_string(out, NULL, leat_text(task->parked));
        if (task->granted && task->over_limit)
            leat_json_put_string(
                out, NULL,
                leat_arena_printf(arena,
                                  "task %s is paused, for more dead letters than "
                                  "dead.letters.per.minute allows. To fix: see `leat dead-letters "
                                  "list %s`, mend the cause, and run `leat resume %s`",
                                  task->copy->name, layout->application, task->copy->name));
        if (task->disk_error) leat_json_put_string(out, NULL, leat_text(task->disk_error));
        if (task->archive_error)
            leat_json_put_string(
                out, NULL,
                leat_arena_printf(arena, "task %s: %s", task->copy->name, task->archive_error));
        if (task->at_risk)
            leat_json_put_string(out, NULL,
                                 leat_arena_printf(arena, LEAT__AT_RISK_FORMAT, task->copy->name));
    }
    leat_json_end_array(out);
}

static bool take_view(leat__exchange *exchange, leat__node_view *view)
{
    return !leat__exchange_fail(exchange,
                                leat__node_view_take(exchange->node, exchange->arena, view));
}

static void put_steps(const leat_node *node, leat_buf *out)
{
    leat_json_begin_array(out, "steps");
    for (const leat__node *step = node->layout->topology->nodes; step; step = step->next) {
        leat_json_begin_object(out, NULL);
        leat_json_put_int64(out, "id", (int64_t)step->index);
        leat_json_put_string(out, "label", leat_text(step->label));
        leat_json_put_int64(out, "records", (int64_t)node->step_records[step->index]);
        leat_json_end_object(out);
    }
    leat_json_end_array(out);
}

static void put_globals(leat_node *node, leat_buf *out)
{
    leat_json_begin_array(out, "globals");
    for (size_t i = 0; node->ready && i < node->layout->global_count; i++) {
        leat__standing standing;
        bool loaded = leat__node_global(node, i, leat__now_ms(node), &standing) != NULL;
        leat_json_begin_object(out, NULL);
        leat_json_put_string(out, "store", leat_text(node->globals[i].store.name));
        leat_json_put_bool(out, "loaded", loaded);
        leat__put_if_known(out, "lag", node->globals[i].lag);
        leat__put_if_known(out, "staleness_ms", standing.staleness_ms);
        leat_json_end_object(out);
    }
    leat_json_end_array(out);
}

static void put_sinks(const leat__node_view *view, leat_buf *out)
{
    leat_json_begin_array(out, "sinks");
    for (size_t i = 0; i < view->sink_count; i++) {
        const leat__sink_view *sink = &view->sinks[i];
        leat_json_begin_object(out, NULL);
        leat_json_put_string(out, "sink", leat_text(sink->name));
        leat_json_put_bool(out, "publisher", sink->publishes);
        leat__put_if_known(out, "published_ms", sink->published_ms);
        if (sink->delay_ms < 0)
            leat_json_put_null(out, "delay_seconds");
        else
            leat_json_put_decimal(out, "delay_seconds", sink->delay_ms, 3);
        leat__put_if_known(out, "lagging_writer", sink->lagging_writer);
        leat_json_put_string(out, "error", leat_text(sink->error));
        leat_json_end_object(out);
    }
    leat_json_end_array(out);
}

leat_error *leat__status_write(const leat__service *service, leat_arena *arena, leat_buf *out)
{
    leat_node *node = service->node;
    leat__node_view view;
    leat_error *error = leat__node_view_take(node, arena, &view);
    if (error) return error;
    leat_json_begin_object(out, NULL);
    leat_json_put_string(out, "application", leat_text(node->layout->application));
    leat_json_put_string(out, "node", leat_text(node->name));
    leat_json_put_string(out, "url", leat_text(node->url));
    leat_json_put_string(out, "rack", leat_text(node->config.rack[0] ? node->config.rack : NULL));
    leat_json_put_string(out, "member_id", leat_text(view.member_id));
    leat_json_put_bool(out, "leader", view.leads);
    leat_json_put_int64(out, "plan_version", view.plan ? (int64_t)view.plan->body->version : 0);
    leat_json_put_bool(out, "draining", view.draining);
    leat_json_put_int64(out, "lag", view.lag);
    leat_json_put_bool(out, "lag_exact", view.lag_exact);
    put_warnings(service, &view, arena, out);
    put_steps(node, out);
    put_globals(node, out);
    put_sinks(&view, out);
    leat_json_begin_array(out, "tasks");
    for (size_t i = 0; i < view.task_count; i++)
        put_task(&view.tasks[i], arena, out);
    leat_json_end_array(out);
    leat_json_end_object(out);
    leat__plan_release(view.plan);
    return NULL;
}

void leat__route_status(leat__exchange *exchange)
{
    leat__exchange_fail(exchange,
                        leat__status_write(exchange->service, exchange->arena, &exchange->body));
}

void leat__route_drain(leat__exchange *exchange)
{
    leat__node_drain(exchange->node, strcmp(exchange->method, "PUT") == 0);
    leat__route_status(exchange);
}

void leat__route_snapshots(leat__exchange *exchange)
{
    if (!leat__exchange_fail(exchange, leat__node_request_snapshots(exchange->node)))
        leat__route_status(exchange);
}

static int64_t survivable_ms(const leat__node_view *view)
{
    int64_t least_ms = -1;
    for (size_t i = 0; i < view->task_count; i++) {
        int64_t own_ms = view->tasks[i].survivable_ms;
        if (own_ms >= 0 && (least_ms < 0 || own_ms < least_ms)) least_ms = own_ms;
    }
    return least_ms;
}

static int64_t paused_tasks(const leat__node_view *view)
{
    int64_t count = 0;
    for (size_t i = 0; i < view->task_count; i++)
        count += view->tasks[i].granted && view->tasks[i].paused;
    return count;
}

void leat__route_health(leat__exchange *exchange)
{
    leat__node_view view;
    if (exchange->node->stuck) {
        leat__exchange_problem(exchange, 503, "Stuck", "a lane has stopped making progress");
        return;
    }
    if (!take_view(exchange, &view)) return;
    leat_json_begin_object(&exchange->body, NULL);
    leat_json_put_bool(&exchange->body, "healthy", true);
    leat__put_if_known(&exchange->body, "survivable_outage_ms", survivable_ms(&view));
    leat_json_put_int64(&exchange->body, "paused_tasks", paused_tasks(&view));
    if (exchange->scopes & LEAT__SCOPE_READ) /* A warning may quote a record. */
        put_warnings(exchange->service, &view, exchange->arena, &exchange->body);
    leat_json_end_object(&exchange->body);
    leat__plan_release(view.plan);
}

void leat__route_ready(leat__exchange *exchange)
{
    leat__node_view view;
    if (!take_view(exchange, &view)) return;
    leat__plan_release(view.plan);
    /* One that has lost its place, as all do while Kafka is down, still answers or redirects. */
    if (!view.placed && !exchange->node->was_placed) {
        leat__exchange_problem(exchange, 503, "Not ready", "the node is in no plan yet");
    } else if (leat__exchange_parameter(exchange, "caught_up").data && !view.caught_up) {
        leat__exchange_problem(exchange, 503, "Not caught up",
                               "tasks are still moving, or copies are still restoring or loading");
    } else {
        leat_json_begin_object(&exchange->body, NULL);
        leat_json_put_bool(&exchange->body, "ready", true);
        leat_json_end_object(&exchange->body);
    }
}
