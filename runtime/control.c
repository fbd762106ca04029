/* A node stops in two steps. First it drains: it says so in its status, and the leader moves its
 * tasks one by one to warm copies. Then it leaves: the lanes commit and release whatever is left. A
 * node that has failed, that has no heir, or whose time is nearly up goes straight to leaving. */
#include "runtime/control.h"

#include "runtime/deaths.h"
#include "runtime/grants.h"
#include "runtime/shape.h"
#include "runtime/watchdog.h"

#define TICK_MS 50
#define LAST_COMMIT_MS 5000

static leat_error *take_plan(leat__control *control, ProtobufCBinaryData compressed)
{
    leat__plan *plan = NULL;
    leat_error *error = leat__plan_decode(compressed, &plan);
    if (error) return error;
    if (!control->plan || plan->body->version > control->plan->body->version) {
        leat__plan *replaced = control->plan;
        control->plan = plan;
        plan = replaced;
        control->plan_changed = true;
    }
    leat__plan_release(plan);
    return NULL;
}

static leat_error *take_record(const Leat__Control *record, leat_bytes bytes, void *user)
{
    (void)bytes;
    leat__control *control = user;
    leat_node *node = control->node;
    switch (record->body_case) {
    case LEAT__CONTROL__BODY_PLAN: return take_plan(control, record->plan);
    case LEAT__CONTROL__BODY_DEATHS: return leat__deaths_note(node, record->deaths);
    case LEAT__CONTROL__BODY_PAUSE: leat__levers_note_pause(node, record->pause); return NULL;
    case LEAT__CONTROL__BODY_SKIP: leat__levers_note_skip(node, record->skip); return NULL;
    case LEAT__CONTROL__BODY_MARKER: /* A new leader has heard from nobody yet. */
        control->reporter.due_ms = 0;
        control->marker = record->marker;
        return NULL;
    default: return NULL;
    }
}

leat_error *leat__control_read_plans(leat__control *control)
{
    return leat__tail_read(&control->plans, take_record, control);
}

static leat_error *check_admitted(const leat__control *control)
{
    const leat_node *node = control->node;
    const Leat__Plan *plan = control->plan->body;
    leat_error *error = leat__plan_check_open(plan);
    if (!error)
        error = leat__shapes_check(plan->shapes, plan->n_shapes, node->shapes,
                                   node->layout->subtopology_count);
    for (size_t i = 0; i < plan->n_refused && !error; i++)
        if (strcmp(plan->refused[i]->member_id, control->identity.member_id) == 0)
            error = leat_error_new(LEAT_ERR_TOPOLOGY, "%s", plan->refused[i]->reason);
    return leat_error_wrap(error, "the cluster refuses this node");
}

static void follow_group(leat__control *control)
{
    leat_node *node = control->node;
    bool leads = false;
    leat_error *error = node->platform->member_poll(node->member, &leads);
    if (error && !leat_error_retriable(error))
        leat__node_fail(node, leat_error_wrap(error, "joining the group"));
    else
        leat_error_free(error);
    if (atomic_exchange(&node->leads, leads) != leads) {
        leat__worker_wake(&node->leader);
        leat__worker_wake(&node->janitor);
    }

    leat__identity identity;
    node->platform->member_identity(node->member, &identity);
    if (strcmp(identity.member_id, control->identity.member_id) != 0) control->plan_changed = true;
    /* After a rebalance the leader may have to choose among copies, by their latest positions. */
    if (identity.generation != control->identity.generation) {
        control->reporter.due_ms = 0;
        leat__worker_ring(&node->leader);
    }
    control->identity = identity;
}

/* Either may come first: a plan without this member, or a new id for it. */
static void note_place(leat__control *control)
{
    bool placed = leat__plan_node(control->plan->body, control->identity.member_id) >= 0;
    if (control->placed && !placed && !control->leave_until_ms)
        leat__log_printf(&control->node->log, LEAT_LOG_WARNING,
                         "this node has lost its place in the group, and its tasks with it; "
                         "it will join again");
    control->placed = placed;
    if (placed) control->node->was_placed = true;
}

static void follow_plan(leat__control *control)
{
    leat_node *node = control->node;
    leat_error *error = leat__control_read_plans(control);
    if (!error && control->plan_changed && control->plan) error = check_admitted(control);
    if (error) leat__node_fail(node, error);
    if (control->plan_changed) {
        if (control->plan) note_place(control);
        leat__grants_apply(node, control->plan, control->identity.member_id);
        leat__worker_wake(&node->janitor);
    }
    control->plan_changed = false;

    /* The leader takes the plan to be the latest once it sees its marker, so that comes second. */
    if (error || control->marker == node->marker) return;
    leat__lock(node);
    node->marker = control->marker;
    leat__unlock(node);
    leat__worker_wake(&node->leader);
}

static bool should_leave(leat__control *control, int64_t now_ms, size_t held)
{
    leat_node *node = control->node;
    leat__lock(node);
    bool failed = node->failure != NULL;
    leat__unlock(node);
    if (failed || node->stop_requests > 1) return true;
    if (node->stop_requests == 0) return false;
    if (!control->handover_until_ms) {
        int64_t time_ms = node->config.handover_timeout_ms;
        int64_t reserved_ms = time_ms / 2 < LAST_COMMIT_MS ? time_ms / 2 : LAST_COMMIT_MS;
        control->handover_until_ms = now_ms + time_ms - reserved_ms;
        leat__log_printf(&node->log, LEAT_LOG_INFO, "stopping, with %zu tasks to hand over", held);
    }
    return held == 0 || now_ms >= control->handover_until_ms || !leat__grants_have_heir(node);
}

static void start_leaving(leat__control *control, int64_t now_ms)
{
    leat_node *node = control->node;
    control->leave_until_ms = now_ms + LAST_COMMIT_MS;
    leat__lock(node);
    node->leaving = true;
    leat__unlock(node);
    leat__lanes_wake(node);
    leat__worker_ring(&node->control);
}

/* It stays until its tasks have new owners. If it leads, nobody else could give them any before the
 * group has noticed that it is gone. */
static bool may_go(leat__control *control, int64_t now_ms, leat__grant_counts grants)
{
    if (now_ms >= control->leave_until_ms) return true;
    return grants.held == 0 && (grants.released == 0 || !leat__grants_have_heir(control->node));
}

/* A status takes work for every task, so a node with many looks less often for changes that have
 * not woken it: a millisecond for each, up to a second. */
static int64_t report_interval_ms(const leat_node *node)
{
    return node->layout->task_count < 1000 ? (int64_t)node->layout->task_count : 1000;
}

void leat__control_run(leat__control *control)
{
    leat_node *node = control->node;
    int64_t watched_ms = leat__now_ms(node), report_ms = 0;
    for (bool woken = true;;) {
        leat__watchdog_report_crash(node);
        follow_group(control);
        follow_plan(control);
        int64_t now_ms = leat__now_ms(node);
        leat__watchdog_look(node, now_ms - watched_ms);
        watched_ms = now_ms;
        leat__arrears_look(node, now_ms);
        leat__grant_counts grants = leat__grants_release(node);
        bool leaving = control->leave_until_ms != 0;
        if (!leaving && should_leave(control, now_ms, grants.held)) start_leaving(control, now_ms);
        if (leaving && may_go(control, now_ms, grants)) return;
        if (woken || now_ms >= report_ms) {
            leat__status_report(node, &control->reporter);
            report_ms = now_ms + report_interval_ms(node);
        }
        int64_t slept_ms = leat__now_ms(node);
        leat__worker_wait(&node->control, TICK_MS);
        woken = leat__now_ms(node) - slept_ms < TICK_MS;
    }
}
