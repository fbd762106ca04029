/* Finding out that a bounded run is over.
 *
 * A task commits its offsets with its outputs. So if the group's offsets have reached the bounds,
 * and the ends that the topics between tasks have afterwards, then no record is on its way. Those
 * ends and the plan make a fingerprint. While that stays the same:
 *
 *   1. the publishers must read the reports that there were;
 *   2. each task here must say that it is at rest, and has committed;
 *   3. the node tells the others so, on the plan topic.
 *
 * Whoever sees that all of the plan's nodes rest under its own fingerprint marks the run finished,
 * and every node then leaves. */
#include "runtime/bounds.h"

#include "runtime/lane.h"
#include "runtime/tail.h"
#include <inttypes.h>
#include <xxhash.h>

#define READING_TICK_MS 250
#define CLOSING_TICK_MS 50
#define TELL_INTERVAL_MS 10000

typedef enum role {
    BOUNDED,
    BETWEEN, /* A repartition topic, or an input that the topology writes. */
    TO_WRITERS,
    TO_PUBLISHER,
    ROLES
} role;

typedef struct watched {
    role role;
    int64_t target;
} watched;

typedef struct rester {
    char member_id[LEAT__MEMBER_ID_BYTES];
    uint64_t fingerprint;
} rester;

typedef struct closer {
    leat_node *node;
    leat__bounds *bounds;
    leat__tail plans;
    leat__place *offsets, *ends;
    watched *watched;
    size_t count;
    int64_t left[ROLES];  /* Offsets. */
    uint64_t fingerprint; /* 0 while records are on their way. */
    uint64_t told;        /* The last that it rested under. */
    uint64_t questions;
    bool has_asked;
    leat_buf resters;
    leat_arena arena;
} closer;

static role role_of(const leat__subtopology *subtopology, const leat__topic *topic)
{
    if (leat__topic_is_bounded(topic)) return BOUNDED;
    if (!topic->two_phase) return BETWEEN;
    return subtopology->writes ? TO_WRITERS : TO_PUBLISHER;
}

static leat_error *list_inputs(closer *self)
{
    leat_node *node = self->node;
    size_t room = 0;
    for (size_t i = 0; i < node->layout->task_count; i++)
        room += node->copies[i].subtopology->input_count;
    self->offsets = leat__arena_array(&self->arena, room, sizeof *self->offsets);
    self->ends = leat__arena_array(&self->arena, room, sizeof *self->ends);
    self->watched = leat__arena_array(&self->arena, room, sizeof *self->watched);
    if (self->arena.failed) return leat_error_no_memory();
    for (leat__copy *copy = node->copies; copy < node->copies + node->layout->task_count; copy++) {
        for (size_t i = 0; i < copy->subtopology->input_count; i++) {
            int32_t topic = copy->subtopology->inputs[i];
            if (!leat__copy_reads(node, copy, i)) continue;
            self->offsets[self->count] = self->ends[self->count] = leat__copy_place(node, copy, i);
            self->watched[self->count++] =
                (watched){role_of(copy->subtopology, &node->layout->topics[topic]),
                          leat__bounds_end(node, topic, copy->partition)};
        }
    }
    return NULL;
}

static rester *find_rester(const closer *self, const char *member_id)
{
    rester *resters = (void *)self->resters.data;
    for (size_t i = 0; i < self->resters.size / sizeof *resters; i++)
        if (strcmp(resters[i].member_id, member_id) == 0) return &resters[i];
    return NULL;
}

static leat_error *take_record(const Leat__Control *control, leat_bytes bytes, void *user)
{
    (void)bytes;
    closer *self = user;
    const Leat__Bounds *record = control->bounds;
    if (control->body_case != LEAT__CONTROL__BODY_BOUNDS ||
        record->serial != self->bounds->agreed->serial)
        return NULL;
    if (record->finished) self->bounds->finished = true;
    rester heard = {.fingerprint = record->fingerprint};
    strncpy(heard.member_id, record->resting_member, sizeof heard.member_id - 1);
    rester *known = find_rester(self, heard.member_id);
    if (known)
        *known = heard;
    else
        leat_buf_append(&self->resters, (leat_bytes){&heard, sizeof heard});
    return self->resters.failed ? leat_error_no_memory() : NULL;
}

/* Whether every task of this topology has a node that keeps it. */
static bool is_placed(const leat__layout *layout, const Leat__Plan *plan)
{
    for (size_t i = 0; i < layout->subtopology_count; i++) {
        const Leat__Shape *shape = NULL;
        Leat__Assignment *const *tasks =
            leat__plan_tasks(plan, layout->subtopologies[i].name, &shape);
        if (!tasks) return false;
        for (size_t at = 0; at < shape->partitions; at++)
            if (tasks[at]->active < 0 || tasks[at]->releasing) return false;
    }
    return true;
}

static int64_t left_of(const closer *self, size_t index)
{
    int64_t offset = self->offsets[index].offset, target = self->watched[index].target;
    return offset < target ? target - offset : 0;
}

static leat_error *survey(closer *self, const leat__plan *plan)
{
    leat__platform *platform = self->node->platform;
    leat_error *error = platform->committed_offsets(platform, self->offsets, self->count);
    if (!error)
        error = platform->list_offsets(platform, LEAT__HIGH_WATERMARK, self->ends, self->count);
    if (error) return error;
    uint64_t fingerprint = plan->body->version;
    memset(self->left, 0, sizeof self->left);
    for (size_t i = 0; i < self->count; i++) {
        watched *input = &self->watched[i];
        if (input->role == TO_PUBLISHER) continue; /* Idle writers go on reporting. */
        if (input->role != BOUNDED) input->target = self->ends[i].offset;
        self->left[input->role] += left_of(self, i);
        fingerprint = XXH3_64bits_withSeed(&input->target, sizeof input->target, fingerprint) | 1;
    }
    bool is_read = !self->left[BOUNDED] && !self->left[BETWEEN];
    if (is_read) self->bounds->flushing = true;
    if (!is_read || self->left[TO_WRITERS] || !is_placed(self->node->layout, plan->body))
        fingerprint = 0;
    for (size_t i = 0; i < self->count; i++) {
        if (self->watched[i].role != TO_PUBLISHER) continue;
        if (!fingerprint || fingerprint != self->fingerprint)
            self->watched[i].target = self->ends[i].offset;
        self->left[TO_PUBLISHER] += left_of(self, i);
    }
    if (fingerprint != self->fingerprint) self->has_asked = false;
    self->fingerprint = fingerprint;
    return NULL;
}

/* A task that will not try again would keep the run waiting for ever. */
static leat_error *look_at_tasks(closer *self, bool *rests, char member_id[LEAT__MEMBER_ID_BYTES])
{
    leat_node *node = self->node;
    leat_error *error = NULL;
    *rests = self->has_asked;
    leat__lock(node);
    memcpy(member_id, node->member_id, LEAT__MEMBER_ID_BYTES);
    for (size_t i = 0; i < node->layout->task_count; i++) {
        const leat__copy *copy = &node->copies[i];
        if (!copy->grant) continue;
        *rests &= self->bounds->rested[i] == self->questions;
        if (copy->halted && copy->parked && !copy->retry_ms && !error)
            error = leat_error_new(leat_error_get_code(copy->parked), "%s",
                                   leat_error_message(copy->parked));
    }
    leat__unlock(node);
    return error;
}

static leat_error *rest(closer *self, const Leat__Plan *plan, char *member_id)
{
    if (leat__plan_node(plan, member_id) < 0) return NULL;
    Leat__Bounds record = *self->bounds->agreed;
    record.resting_member = member_id;
    record.fingerprint = self->fingerprint;
    record.finished = true;
    for (size_t i = 0; i < plan->n_nodes; i++) {
        const rester *other = find_rester(self, plan->nodes[i]->member_id);
        record.finished &= strcmp(plan->nodes[i]->member_id, member_id) == 0 ||
                           (other && other->fingerprint == self->fingerprint);
    }
    if (!record.finished && self->told == self->fingerprint) return NULL;
    leat_error *error = leat__bounds_publish(self->node, record);
    if (error) return error;
    self->told = self->fingerprint;
    self->bounds->finished = record.finished;
    return NULL;
}

/* The tasks' answers are read before the survey, so it shows whatever they wrote before them. */
static leat_error *take_turn(closer *self)
{
    leat_node *node = self->node;
    char member_id[LEAT__MEMBER_ID_BYTES];
    bool rests = false;
    leat_error *error = leat__tail_read(&self->plans, take_record, self);
    if (error || self->bounds->finished) return error;
    if ((error = look_at_tasks(self, &rests, member_id))) {
        leat__node_fail(node, error);
        return NULL;
    }
    leat__plan *plan = leat__node_plan(node);
    if (plan && !(error = survey(self, plan)) && self->fingerprint && !self->left[TO_PUBLISHER]) {
        if (rests && self->has_asked) error = rest(self, plan->body, member_id);
        if (!self->has_asked) self->bounds->asked = ++self->questions;
        self->has_asked = true;
        leat__lanes_ring(node);
    }
    leat__plan_release(plan);
    return error;
}

static void tell_progress(const closer *self)
{
    const leat__log *log = &self->node->log;
    if (self->left[BOUNDED])
        leat__log_printf(log, LEAT_LOG_INFO, "the run has %" PRId64 " offsets of its input left",
                         self->left[BOUNDED]);
    else if (self->left[BETWEEN])
        leat__log_printf(log, LEAT_LOG_INFO, "the run is draining its repartitions");
    else if (self->told && self->told == self->fingerprint)
        leat__log_printf(log, LEAT_LOG_INFO,
                         "the run waits for other nodes, which need its bounds");
    else
        leat__log_printf(log, LEAT_LOG_INFO, "the run waits for its tasks and sinks to finish");
}

void leat__closer_run(void *user)
{
    leat_node *node = user;
    closer self = {.node = node, .bounds = node->bounds};
    leat__worker *worker = &self.bounds->closer;
    leat_error *error = list_inputs(&self);
    if (!error)
        error =
            leat__tail_open(node, node->layout->plan, LEAT__LOG_START, worker->bell, &self.plans);
    if (error) leat__node_fail(node, error);
    int64_t logged_ms = 0, told_ms = leat__now_ms(node);
    while (!error && !self.bounds->finished &&
           leat__worker_sleep(worker, self.bounds->flushing ? CLOSING_TICK_MS : READING_TICK_MS)) {
        leat__node_setback(node, take_turn(&self), "looking for the run's end", &logged_ms);
        if (leat__now_ms(node) - told_ms < TELL_INTERVAL_MS) continue;
        told_ms = leat__now_ms(node);
        tell_progress(&self);
    }
    if (self.bounds->finished) {
        leat__log_printf(&node->log, LEAT_LOG_INFO, "the run has reached its end");
        leat_node_stop(node);
        leat_node_stop(node); /* There is nobody to hand over to. */
    }
    leat__tail_close(&self.plans);
    leat_buf_free(&self.resters);
    leat__arena_release(&self.arena);
}
