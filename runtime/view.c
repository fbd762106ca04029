#include "runtime/view.h"

#include "runtime/globals.h"
#include <unistd.h>

const char *leat__role_name(leat_role role)
{
    static const char *const names[] = {"active", "standby", "restoring"};
    return names[role - LEAT_ROLE_ACTIVE];
}

/* With the lock held. */
static leat__standing standing_of(const leat_node *node, leat__copy *copy, leat__position position,
                                  int64_t asked_ms)
{
    leat__standing standing = {LEAT_ROLE_RESTORING, -1};
    /* The end of what can be read may have passed for the end, behind an open transaction. */
    bool short_of_start = copy->grant && !copy->lane && !copy->warm && !copy->parked;
    if (copy->restored && !short_of_start)
        standing.role =
            copy->grant && copy->running == copy->grant ? LEAT_ROLE_ACTIVE : LEAT_ROLE_STANDBY;
    leat__copy_reached(copy, position.sequence);
    if (copy->proved_ms >= 0) {
        /* Rounded up, so that 0 means a proof that was made after the asking. */
        standing.staleness_ms = asked_ms < copy->proved_ms ? 0 : asked_ms - copy->proved_ms + 1;
    } else if (position.sequence > 0) {
        int64_t age_ms = leat__wall_ms(node) - position.sealed_ms;
        standing.staleness_ms = age_ms > 0 ? age_ms : 0;
    }
    return standing;
}

static int64_t lag_of(const leat_node *node, const leat__copy *copy, const leat__progress *progress,
                      bool with_sinks)
{
    int64_t lag = 0;
    for (size_t i = 0; i < copy->subtopology->input_count; i++) {
        if (!leat__copy_reads(node, copy, i)) continue;
        if (!with_sinks && node->layout->topics[copy->subtopology->inputs[i]].two_phase) continue;
        const leat__input_progress *known =
            leat__progress_input(progress, leat__copy_place(node, copy, i).topic);
        int64_t next = known ? known->next.offset : -1, end = copy->inputs[i].end;
        if (copy->lane || copy->survey) next = copy->inputs[i].next.offset;
        if (next < 0 || end < 0) return -1;
        if (end > next) lag += end - next;
    }
    return lag;
}

static void view_restore(const leat_node *node, const leat__restoring *restoring,
                         leat__task_view *task)
{
    int64_t done = restoring->next - restoring->first;
    bool known = restoring->started_ms > 0 && restoring->end >= restoring->next;
    task->restore_source = restoring->source;
    task->restore_done = done;
    task->restore_total = known ? restoring->end - restoring->first : -1;
    task->restore_left_ms = -1;
    if (known && done > 0)
        task->restore_left_ms =
            (int64_t)((double)(leat__now_ms(node) - restoring->started_ms) *
                      (double)(restoring->end - restoring->next) / (double)done);
}

static const char *text_of(const leat_error *error, leat_arena *arena)
{
    return error ? leat__arena_string(arena, leat_error_message(error)) : NULL;
}

static void view_levers(const leat_node *node, const leat__copy *copy, leat_arena *arena,
                        leat__task_view *task)
{
    const leat__levers *levers = &copy->levers;
    task->paused = leat__levers_paused(levers);
    task->over_limit = task->paused && (levers->over_limit || levers->trip_id);
    task->paused_ms = levers->paused_ms;
    if (!task->granted) return;
    bool at_rest = levers->stopped && copy->counts.records >= levers->stopped_records;
    task->pause_pending = task->paused && ((copy->lane && !at_rest) || levers->trip_id);
    task->skip_pending = leat__levers_skipping(copy);
    leat__head head = leat__levers_head(copy);
    if (head.known) task->stuck_at = leat__levers_place(node, copy, head.input, head.at, arena);
    task->behind = leat__arrears_explain(node, copy, arena);
}

static leat_error *view_task(leat_node *node, leat__copy *copy, leat_arena *arena,
                             leat__task_view *task)
{
    leat_buf progress = leat_arena_buf(arena);
    leat__position position = {0};
    if (copy->state) position = leat__state_position(copy->state, &progress);
    leat_error *error = leat__progress_decode(leat_buf_bytes(&progress), arena, &task->progress);
    if (error) return error;
    task->copy = copy;
    task->standing = standing_of(node, copy, position, leat__now_ms(node));
    task->granted = copy->grant && copy->grant != copy->released;
    task->sequence = position.sequence;
    task->lag = lag_of(node, copy, &task->progress, true);
    task->parked = text_of(copy->parked, arena);
    task->disk_error = text_of(copy->flush_failure, arena);
    task->counts = copy->counts;
    task->archive_error = copy->grant ? text_of(copy->archive_failure, arena) : NULL;
    task->safety = copy->safety;
    task->survivable_ms = leat__copy_survivable_ms(node, copy, leat__now_ms(node));
    task->at_risk = leat__copy_at_risk(node, copy, leat__now_ms(node));
    task->snapshot_pending = task->granted && copy->snapshot_requests > copy->snapshot_requests_met;
    task->restored_from = copy->state ? copy->restored_from : NULL;
    view_restore(node, &copy->restoring, task);
    view_levers(node, copy, arena, task);
    return NULL;
}

/* A commit here may have added to an input here, which only the next probe will show. */
static bool feeds_itself(const leat__layout *layout)
{
    for (size_t i = 0; i < layout->topic_count; i++) {
        const leat__topic *topic = &layout->topics[i];
        if (topic->kind == LEAT__TOPIC_REPARTITION) return true;
        if (topic->kind == LEAT__TOPIC_SOURCE && topic->written) return true;
    }
    return false;
}

/* Tasks that are held back may yet come to this node. */
static bool awaits_owners(const Leat__Plan *plan)
{
    for (size_t i = 0; plan->waiting && i < plan->n_tasks; i++)
        if (plan->tasks[i]->active < 0) return true;
    return false;
}

static leat_error *view_tasks(leat_node *node, leat_arena *arena, leat__node_view *view)
{
    view->tasks = leat__arena_array(arena, node->layout->task_count, sizeof *view->tasks);
    view->lag_exact = view->placed && !awaits_owners(view->plan->body) &&
                      (!feeds_itself(node->layout) || node->probed_ms > node->fed_ms);
    view->caught_up = view->placed && view->plan->body->settled && leat__globals_loaded(node);
    for (size_t i = 0; view->tasks && i < node->layout->task_count; i++) {
        leat__copy *copy = &node->copies[i];
        if (!copy->state && !copy->grant && !copy->wanted) continue;
        leat__task_view *task = &view->tasks[view->task_count++];
        leat_error *error = view_task(node, copy, arena, task);
        if (error) return error;
        if (copy->wanted && !copy->warm && !(copy->parked && copy->grant)) view->caught_up = false;
        if (!task->granted) continue;
        int64_t lag = lag_of(node, copy, &task->progress, false);
        if (lag > 0) view->lag += lag;
        if (lag < 0 || (!copy->lane && !copy->halted)) view->lag_exact = false;
    }
    return arena->failed ? leat_error_no_memory() : NULL;
}

static leat_error *view_sinks(const leat_node *node, leat_arena *arena, leat__node_view *view)
{
    const leat_topology *topology = node->layout->topology;
    view->sinks = leat__arena_array(arena, topology->sink_count, sizeof *view->sinks);
    for (const leat__sink *sink = topology->sinks; sink && view->sinks; sink = sink->next)
        view->sinks[view->sink_count++] = leat__sink_view_take(node, sink, arena);
    return arena->failed ? leat_error_no_memory() : NULL;
}

leat_error *leat__node_view_take(leat_node *node, leat_arena *arena, leat__node_view *view)
{
    *view = (leat__node_view){.member_id = "",
                              .leads = node->leads,
                              .draining = node->draining || node->stop_requests > 0};
    leat_error *error = NULL;
    if (node->ready) {
        leat__lock(node);
        view->member_id = leat__arena_string(arena, node->member_id);
        view->plan = leat__plan_retain(node->plan);
        view->placed = view->plan && leat__plan_node(view->plan->body, node->member_id) >= 0;
        error = view_tasks(node, arena, view);
        if (!error) error = view_sinks(node, arena, view);
        leat__unlock(node);
    }
    if (!view->lag_exact && view->lag == 0) view->lag = 1;
    if (error) leat__plan_release(view->plan);
    return error;
}

leat__state *leat__node_borrow(leat_node *node, leat__copy *copy, int64_t asked_ms,
                               leat__standing *standing)
{
    leat__state *state = leat__copy_pin(node, copy);
    if (!state) return NULL;
    leat__position position = leat__state_position(state, NULL);
    leat__lock(node);
    *standing = standing_of(node, copy, position, asked_ms);
    leat__unlock(node);
    return state;
}

leat__state *leat__node_global(leat_node *node, size_t index, int64_t asked_ms,
                               leat__standing *standing)
{
    *standing = (leat__standing){LEAT_ROLE_RESTORING, -1};
    if (!node->globals[index].loaded) return NULL;
    int64_t proved_ms = node->globals[index].proved_ms;
    *standing =
        (leat__standing){LEAT_ROLE_ACTIVE, asked_ms < proved_ms ? 0 : asked_ms - proved_ms + 1};
    return node->global_states[index];
}

void leat__node_hurry_probe(leat_node *node)
{
    if (!atomic_exchange(&node->probe_wanted, true)) leat__worker_ring(&node->surveyor);
}

bool leat__node_scattered(leat_node *node, const leat__plan *plan, const leat__store_layout *store)
{
    const leat__subtopology *subtopology = &node->layout->subtopologies[store->subtopology];
    const Leat__Shape *shape = NULL;
    if (plan && leat__plan_tasks(plan->body, subtopology->name, &shape))
        for (size_t i = 0; i < shape->n_stores; i++)
            if (shape->stores[i]->scattered && strcmp(shape->stores[i]->name, store->name) == 0)
                return true;
    return node->scattered[store - node->layout->stores];
}

leat_error *leat__node_advertise(leat_node *node, const char *url, bool loopback)
{
    if (node->ran)
        return leat_error_new(LEAT_ERR_ARGUMENT, "the server must start before the node runs");
    char host[256] = "";
    if (loopback && gethostname(host, sizeof host - 1) != 0) host[0] = '\0';
    const char *address =
        leat_arena_printf(&node->arena, "%s%s%s", url, host[0] ? " on " : "", host).data;
    const char *kept = leat__arena_string(&node->arena, url);
    if (!address || !kept) return leat_error_no_memory();
    node->url = kept;
    node->address = address;
    return NULL;
}

leat_error *leat__node_request_snapshots(leat_node *node)
{
    if (!node->archive)
        return leat_error_fix(leat_error_new(LEAT_ERR_ARGUMENT, "this node has no archive"),
                              "set archive.url");
    if (!node->ready) return leat_error_new(LEAT_ERR_UNAVAILABLE, "the node is starting");
    leat__lock(node);
    for (size_t i = 0; i < node->layout->task_count; i++)
        node->copies[i].snapshot_requests += node->copies[i].grant != 0;
    leat__unlock(node);
    return NULL;
}

void leat__node_drain(leat_node *node, bool draining)
{
    node->draining = draining;
    leat__worker_wake(&node->control);
}
