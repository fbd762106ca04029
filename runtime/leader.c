/* The leader's term:
 *
 *   1. Open the transactional id that all leaders share. That ends an earlier leader's transaction.
 *   2. Commit a marker, and wait until this node has read it. The plan read by then is the latest.
 *   3. Plan from a Stable listing of the group and its members' statuses, for as long as it leads.
 *
 * Plans are committed under the rules of commit.h. On any doubt the term ends and a new one begins
 * at step 1, so plans form one chain even while two nodes believe that they lead. Nodes report
 * again when they read a marker, so no status from before the term is needed. */
#include "base/error.h"
#include "runtime/commit.h"
#include "runtime/planner.h"
#include "runtime/roster.h"
#include "runtime/stamp.h"
#include "runtime/tail.h"
#include "runtime/trials.h"
#include "runtime/trimmer.h"
#include <inttypes.h>
#include <stdlib.h>

#define TICK_MS 25
#define RESTING_TICK_MS 250
#define RETRY_MS 50
#define REJOIN_MS 10
#define MINOR_PLAN_WAIT_MS 300
#define LISTING_INTERVAL_MS 3000
#define MARKER_WAIT_MS 10000
/* How long a plan waits for the first status of one of its nodes, and of a newcomer. */
#define SILENCE_MS 2000
#define NEWCOMER_MS 150
#define TRIM_INTERVAL_MS 500

typedef struct term {
    leat_node *node;
    leat__identity identity;
    leat__writer *writer;
    leat__tail statuses;
    leat__roster roster;
    leat__plan *plan;
    int32_t listed_generation;
    int64_t listed_ms;
    bool unlisted; /* A listing is due, and none has been had. */
    int64_t regrouped_ms;
    int64_t waiting_since_ms; /* 0 unless the plan is waiting for missing nodes. */
    bool wait_over;
    int64_t published_ms;
    bool deferred; /* A plan was made and held back. */
    leat__trim *trims;
    size_t member_count;
    int64_t trim_ms;
} term;

static bool leading(const leat_node *node)
{
    return node->leads && !node->leader.stopping;
}

/* A rebalance is no reason to end the term, provided that the abort was clean. */
static leat__outcome send_offset(term *current)
{
    leat_node *node = current->node;
    leat__platform *platform = node->platform;
    leat__place place = {.topic = node->topic_names[node->layout->plan]};
    leat__stamp_write((leat__stamp){0}, &place);
    leat__outcome outcome;
    do {
        leat__identity identity;
        platform->member_identity(node->member, &identity);
        outcome = leat__commit_membership(&identity, current->identity.member_id);
        if (outcome != LEAT__DONE) continue;
        if ((outcome = platform->writer_begin(current->writer)) != LEAT__DONE) return outcome;
        outcome = platform->writer_send_offsets(current->writer, &identity, &place, 1);
        if (outcome != LEAT__DONE && platform->writer_abort(current->writer) != LEAT__DONE)
            return outcome;
    } while (outcome == LEAT__ILLEGAL_GENERATION && leat__worker_sleep(&node->leader, REJOIN_MS) &&
             leading(node));
    return outcome;
}

static leat_error *commit_record(term *current, leat_bytes key, const leat_buf *value)
{
    leat_node *node = current->node;
    leat__platform *platform = node->platform;
    leat__writer *writer = current->writer;
    if (value->failed) return leat_error_no_memory();
    leat__output output = {
        {key, leat_buf_bytes(value), leat__wall_ms(node), NULL, 0}, node->layout->plan, 0};
    leat__outcome outcome = send_offset(current);
    if (outcome == LEAT__DONE) {
        outcome = platform->writer_send(writer, &output, 1, NULL);
        if (outcome == LEAT__DONE)
            outcome = platform->writer_commit(writer);
        else
            platform->writer_abort(writer);
    }
    if (outcome == LEAT__DONE) return NULL;

    int32_t topic, partition;
    const char *reason = platform->writer_failure(writer, &topic, &partition);
    leat_error *error =
        leat_error_new(outcome == LEAT__REFUSED ? LEAT_ERR_KAFKA : LEAT_ERR_UNAVAILABLE, "%s",
                       reason[0] ? reason : "the group has changed");
    platform->writer_close(writer); /* It may still point into `value`. */
    current->writer = NULL;
    return error;
}

static leat_error *commit_marker(term *current, uint64_t token)
{
    Leat__Control control = LEAT__CONTROL__INIT;
    control.body_case = LEAT__CONTROL__BODY_MARKER;
    control.marker = token;
    leat_buf value = {0};
    leat__control_encode(&control, &value);
    leat_error *error = commit_record(current, LEAT_LITERAL("marker"), &value);
    leat_buf_free(&value);
    return error;
}

static leat_error *await_marker(term *current, uint64_t token)
{
    leat_node *node = current->node;
    int64_t until_ms = leat__now_ms(node) + MARKER_WAIT_MS;
    while (leading(node) && leat__now_ms(node) < until_ms) {
        leat__lock(node);
        bool read = node->marker == token;
        if (read) current->plan = leat__plan_retain(node->plan);
        leat__unlock(node);
        if (read) return NULL;
        leat__worker_wait(&node->leader, TICK_MS);
    }
    return leat_error_new(LEAT_ERR_UNAVAILABLE, "its marker did not come back");
}

static leat_error *open_writer(term *current)
{
    leat_node *node = current->node;
    leat_buf id = {0};
    leat_buf_printf(&id, "%s-leat-leader", node->layout->application);
    leat__writer_options options = {id.data, node->topic_names, node->layout->topic_count,
                                    node->batch_bytes};
    leat_error *error =
        id.failed ? leat_error_no_memory()
                  : node->platform->writer_open(node->platform, &options, &current->writer);
    leat_buf_free(&id);
    /* A node that has never had a plan has nothing to go on with. */
    if (leat__kafka_forbade(error) && !node->was_placed)
        leat__node_fail(node, leat__error_copy(error));
    return error;
}

static leat_error *begin_term(term *current)
{
    leat_node *node = current->node;
    leat__platform *platform = node->platform;
    platform->member_identity(node->member, &current->identity);
    if (current->identity.generation <= 0)
        return leat_error_new(LEAT_ERR_UNAVAILABLE, "the group is changing");

    leat__log_printf(&node->log, LEAT_LOG_DEBUG, "beginning a term in generation %" PRId32,
                     current->identity.generation);
    uint64_t token = platform->random(platform) | 1;
    leat__place end = {.topic = node->topic_names[node->layout->status]};
    leat_error *error = platform->list_offsets(platform, LEAT__HIGH_WATERMARK, &end, 1);
    if (!error)
        error = leat__tail_open(node, node->layout->status, end.offset, node->leader.bell,
                                &current->statuses);
    if (!error) error = open_writer(current);
    if (!error) error = commit_marker(current, token);
    return error ? error : await_marker(current, token);
}

/* False until the term has a Stable listing. */
static bool list_members(term *current, int64_t now_ms)
{
    leat_node *node = current->node;
    leat__identity identity;
    node->platform->member_identity(node->member, &identity);
    bool regrouped = identity.generation != current->listed_generation;
    if (!regrouped && current->listed_ms && now_ms - current->listed_ms < LISTING_INTERVAL_MS)
        return true;

    leat_arena arena = {0};
    leat__listing listing = {0};
    leat_error *error = node->platform->describe_group(node->platform, &arena, &listing);
    if (!error && listing.stable) error = leat__roster_list(&current->roster, &listing);
    current->unlisted = error || !listing.stable;
    if (!current->unlisted) {
        current->listed_generation = identity.generation;
        current->listed_ms = now_ms;
        if (regrouped) current->regrouped_ms = now_ms;
    }
    leat__arena_release(&arena);
    leat__node_setback(node, error, "listing the group", &current->statuses.logged_ms);
    /* A rebalance can last a session timeout. Moves among those listed before it go on. */
    return current->listed_ms != 0;
}

static const char **list_fenced(leat_node *node, leat_arena *arena, size_t *count)
{
    leat__lock(node);
    leat_bytes text = leat_arena_copy(arena, leat_buf_bytes(&node->fenced));
    leat__unlock(node);
    const char **ids = leat__arena_array(arena, text.size / 2 + 1, sizeof *ids);
    for (size_t at = 0; ids && text.data && at < text.size; at += strlen(ids[(*count)++]) + 1)
        ids[*count] = (const char *)text.data + at;
    return ids;
}

static leat_error *publish(term *current, const Leat__Plan *next, leat_arena *arena)
{
    leat_buf value = leat_arena_buf(arena);
    Leat__Control *control = NULL;
    leat__plan *kept = NULL;
    leat_error *error = leat__plan_encode(next, &value);
    if (!error) error = leat__control_decode(leat_buf_bytes(&value), arena, &control);
    if (!error) error = leat__plan_decode(control->plan, &kept);
    if (!error) error = commit_record(current, LEAT_LITERAL("plan"), &value);
    if (error) {
        leat__plan_release(kept);
        return error;
    }
    leat__log_printf(&current->node->log, LEAT_LOG_DEBUG, "plan %" PRIu64 ", for %zu nodes",
                     next->version, next->n_nodes);
    leat__plan_release(current->plan);
    current->plan = kept;
    current->published_ms = leat__now_ms(current->node);
    current->roster.changed = true; /* A plan may lead to another with nothing new heard. */
    return NULL;
}

/* A released task stands idle until the next plan, which must not queue behind one that can wait.
 */
static bool can_wait(const term *current, const Leat__Plan *next, int64_t now_ms)
{
    if (!current->plan || now_ms - current->published_ms >= MINOR_PLAN_WAIT_MS) return false;
    const Leat__Plan *plan = current->plan->body;
    if (next->n_tasks != plan->n_tasks || next->n_dead > plan->n_dead) return false;
    bool releasing = false;
    for (size_t i = 0; i < plan->n_tasks; i++) {
        if (next->tasks[i]->grant != plan->tasks[i]->grant) return false;
        releasing |= plan->tasks[i]->releasing;
    }
    return releasing;
}

static leat_error *make_plan(term *current, int64_t now_ms)
{
    leat_node *node = current->node;
    leat_arena arena = {0};
    leat__planning planning = {
        .previous = current->plan ? current->plan->body : NULL,
        .leader = current->identity.member_id,
        .standby_replicas = node->config.standby_replicas,
        .wait_over = current->wait_over,
        .wall_ms = leat__wall_ms(node),
    };
    planning.members = leat__roster_candidates(&current->roster, &arena, &planning.member_count);
    planning.fenced = list_fenced(node, &arena, &planning.fenced_count);
    current->roster.changed = false;
    Leat__Plan *next = NULL;
    leat_error *error =
        arena.failed ? leat_error_no_memory() : leat__plan_next(&planning, &arena, &next);
    current->deferred = !error && next && can_wait(current, next, now_ms);
    if (!error && next && !current->deferred) error = publish(current, next, &arena);
    leat__arena_release(&arena);
    return error;
}

static void watch_wait(term *current, int64_t now_ms)
{
    bool waiting = current->plan && current->plan->body->waiting;
    if (waiting && !current->waiting_since_ms) {
        current->waiting_since_ms = now_ms;
        leat__log_printf(&current->node->log, LEAT_LOG_INFO,
                         "many nodes are missing; tasks with no other copy wait %" PRId64
                         " ms (return.wait.ms) for them",
                         current->node->config.return_wait_ms);
    }
    if (!waiting) current->waiting_since_ms = 0;
    bool over =
        waiting && now_ms - current->waiting_since_ms >= current->node->config.return_wait_ms;
    current->roster.changed |= over != current->wait_over;
    current->wait_over = over;
}

static leat_error *take_status(const Leat__Control *control, leat_bytes bytes, void *user)
{
    term *current = user;
    if (control->body_case != LEAT__CONTROL__BODY_STATUS || !control->status->node) return NULL;
    return leat__roster_hear(&current->roster, control->status->node->member_id, bytes);
}

static bool has_heard_enough(const term *current, int64_t now_ms)
{
    int64_t waited_ms = now_ms - current->regrouped_ms;
    const Leat__Plan *among =
        waited_ms >= NEWCOMER_MS && current->plan ? current->plan->body : NULL;
    return waited_ms >= SILENCE_MS || leat__roster_complete(&current->roster, among);
}

/* A node that has gone may be restarting, and would rather read on than restore. */
static void decide_trims(term *current, int64_t now_ms)
{
    leat_node *node = current->node;
    size_t tasks = node->layout->task_count, count = 0;
    if (now_ms < current->trim_ms || !leat__roster_complete(&current->roster, NULL)) return;
    if (!current->trims && !(current->trims = calloc(tasks, sizeof *current->trims))) return;
    leat_arena arena = {0};
    const leat__candidate *members = leat__roster_candidates(&current->roster, &arena, &count);
    bool shrunk = count < current->member_count;
    current->member_count = count;
    current->trim_ms = now_ms + (shrunk ? node->config.return_wait_ms : TRIM_INTERVAL_MS);
    if (members && !shrunk)
        leat__trims_decide(node->layout, members, count, now_ms, node->config.trim_wait_ms,
                           current->trims);
    leat__arena_release(&arena);

    bool news = false;
    leat__lock(node);
    for (size_t i = 0; i < tasks; i++) {
        node->copies[i].outruns_ms = current->trims[i].outruns_ms;
        if (current->trims[i].to <= node->copies[i].trim_to) continue;
        node->copies[i].trim_to = current->trims[i].to;
        news = true;
    }
    leat__unlock(node);
    if (news) leat__worker_ring(&node->janitor);
}

/* A status or a rebalance wakes the leader, so it looks often only while it times something. */
static int64_t tick_ms(const term *current)
{
    bool timing = current->unlisted || current->roster.changed || current->deferred ||
                  current->waiting_since_ms;
    return timing ? TICK_MS : RESTING_TICK_MS;
}

static leat_error *serve_term(term *current)
{
    leat_node *node = current->node;
    leat__log_printf(&node->log, LEAT_LOG_INFO, "this node leads the cluster");
    leat_error *error = NULL;
    current->member_count = current->plan ? current->plan->body->n_nodes : 0;
    while (leading(node) && !error) {
        int64_t now_ms = leat__now_ms(node);
        bool listed = list_members(current, now_ms);
        error = leat__tail_read(&current->statuses, take_status, current);
        current->roster.changed |= leat__worker_news(&node->leader);
        current->roster.changed |=
            current->deferred && now_ms - current->published_ms >= MINOR_PLAN_WAIT_MS;
        watch_wait(current, now_ms);
        if (listed) decide_trims(current, now_ms);
        if (!error && listed && current->roster.changed && has_heard_enough(current, now_ms))
            error = make_plan(current, now_ms);
        else
            leat__worker_wait(&node->leader, tick_ms(current));
    }
    return error;
}

void leat__leader_run(void *user)
{
    leat_node *node = user;
    int64_t logged_ms = 0;
    do {
        while (leading(node)) {
            term current = {.node = node};
            leat_error *error = begin_term(&current);
            if (!error) error = serve_term(&current);
            node->platform->writer_close(current.writer);
            leat__tail_close(&current.statuses);
            leat__roster_free(&current.roster);
            free(current.trims);
            leat__plan_release(current.plan);
            if (leat__node_setback(node, error, "leading the cluster", &logged_ms))
                leat__worker_sleep(&node->leader, RETRY_MS);
        }
    } while (leat__worker_wait(&node->leader, 60000));
}
