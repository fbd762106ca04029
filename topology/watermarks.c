/* A step's watermark is the least of those that flow into it. It is worked out step by step, so an
 * input that does not lead to the sink holds nothing back, and a foreign-key join, whose tasks feed
 * one another, does not wait for itself. */
#include "topology/watermarks.h"

#include "topology/progress.pb-c.h"
#include "topology/times.h"
#include <stdlib.h>

enum {
    /* A mark goes to every partition, so they are far fewer than epochs. */
    MARKS_PER_ROUND = 8,
    MARK_BYTES = LEAT__PACK_HEAD_BYTES + sizeof(int64_t) + 1
};

typedef Leat__Stored__InputMarks input_marks;
typedef Leat__Stored__TimerWait timer_wait;

typedef struct mark {
    int64_t time_ms;
    bool idle; /* By `idle.timeout.ms`. It holds nothing back. */
} mark;

#define UNKNOWN ((mark){-1, false})
#define NOTHING ((mark){-1, true})

typedef struct inflow {
    input_marks *senders; /* A source has one. NULL if the input leads to no sink. */
    mark least;
    int64_t seen_offset, seen_ms; /* Where a source stands, and since when. */
} inflow;

typedef struct passage {
    bool wanted;
    mark now, sent;
    timer_wait *wait;
} passage;

typedef struct leat__watermarks {
    Leat__Stored__Watermarks stored;
    inflow *inflows;   /* By input. */
    passage *passages; /* By step. */
    int64_t pause_ms, sent_ms;
    bool due, hurried;
    bool held; /* It is paused, or has yet to catch up since. */
    bool parks;
} watermarks;

/* Once all are idle, nothing is expected before the latest of them. */
static mark meet(mark a, mark b)
{
    if (a.idle != b.idle) return a.idle ? b : a;
    return (a.time_ms < b.time_ms) != a.idle ? a : b;
}

static mark least_of(const input_marks *senders)
{
    mark least = NOTHING;
    for (size_t i = 0; i < senders->n_times_ms; i++)
        least = meet(least, (mark){senders->times_ms[i], senders->idle[i]});
    return least;
}

/* `passed` marks the nodes from which the writer cannot be reached. Rounds carry no event time, so
 * the way does not lead through another sink. */
static bool leads_to(const leat_topology *topology, const leat__node *node,
                     const leat__node *writer, bool *passed)
{
    if (node == writer) return true;
    if (passed[node->index]) return false;
    for (const leat__sink *sink = topology->sinks; sink; sink = sink->next)
        if (node == sink->writer || node == sink->publisher) return false;
    if (node->kind == LEAT__NODE_PACK && leads_to(topology, node->next, writer, passed))
        return true;
    for (size_t i = 0; i < node->output_count; i++)
        for (const leat__edge *edge = node->outputs[i] ? node->outputs[i]->readers : NULL; edge;
             edge = edge->next)
            if (leads_to(topology, edge->node, writer, passed)) return true;
    passed[node->index] = true;
    return false;
}

static void find_passages(leat__task *task, watermarks *self)
{
    const leat_topology *topology = task->layout->topology;
    for (const leat__sink *sink = topology->sinks; sink; sink = sink->next) {
        bool *passed = leat__arena_array(&task->arena, topology->node_count, sizeof *passed);
        int64_t pause_ms = sink->calls.interval_ms / MARKS_PER_ROUND;
        for (size_t i = 0; passed && i < task->step_count; i++) {
            if (!leads_to(topology, task->steps[i].node, sink->writer, passed)) continue;
            self->passages[i] = (passage){.wanted = true, .sent = UNKNOWN};
            if (!self->pause_ms || pause_ms < self->pause_ms) self->pause_ms = pause_ms;
        }
    }
}

static bool is_wanted(const leat__task *task, const watermarks *self, const leat__input *input)
{
    for (size_t i = 0; input->next.offset >= 0 && i < input->readers.count; i++)
        if (self->passages[input->readers.steps[i] - task->steps].wanted) return true;
    return false;
}

static input_marks *resume_senders(leat__task *task, const Leat__Stored__Watermarks *stored,
                                   const leat__input *input)
{
    size_t count = input->packed ? leat__sender_count(task->layout, input->topic) : 1;
    for (size_t i = 0; stored && i < stored->n_inputs; i++) {
        input_marks *known = stored->inputs[i];
        if (strcmp(known->topic, input->topic->name) == 0 && known->n_times_ms == count &&
            known->n_idle == count)
            return known;
    }
    input_marks *senders = leat_arena_alloc(&task->arena, sizeof *senders);
    if (!senders) return NULL;
    leat__stored__input_marks__init(senders);
    senders->topic = (char *)input->topic->name;
    senders->times_ms = leat__arena_array(&task->arena, count, sizeof *senders->times_ms);
    senders->idle = leat__arena_array(&task->arena, count, sizeof *senders->idle);
    if (task->arena.failed) return NULL;
    senders->n_times_ms = senders->n_idle = count;
    for (size_t i = 0; i < count; i++)
        senders->times_ms[i] = -1;
    return senders;
}

static void resume_inflows(leat__task *task, watermarks *self,
                           const Leat__Stored__Watermarks *stored)
{
    for (size_t i = 0; i < task->input_count; i++) {
        leat__input *input = &task->inputs[i];
        input_marks *senders =
            is_wanted(task, self, input) ? resume_senders(task, stored, input) : NULL;
        self->inflows[i] = (inflow){senders, senders ? least_of(senders) : NOTHING,
                                    input->next.offset, task->busy_ms};
        if (!senders) continue;
        input->reached_ms = senders->times_ms[0];
        self->stored.inputs[self->stored.n_inputs++] = senders;
    }
}

static void resume_waits(leat__task *task, watermarks *self, const Leat__Stored__Watermarks *stored)
{
    for (size_t i = 0; i < task->step_count; i++) {
        leat__step *step = &task->steps[i];
        if (!self->passages[i].wanted || !step->node->processor.on_timer) continue;
        timer_wait *wait = leat_arena_alloc(&task->arena, sizeof *wait);
        if (!wait) return;
        leat__stored__timer_wait__init(wait);
        wait->step = (char *)step->node->name;
        for (size_t at = 0; stored && at < stored->n_waits; at++)
            if (strcmp(stored->waits[at]->step, wait->step) == 0)
                step->longest_wait_ms = leat__later(stored->waits[at]->longest_ms, 0);
        self->stored.waits[self->stored.n_waits++] = self->passages[i].wait = wait;
    }
}

leat_error *leat__watermarks_open(leat__task *task, const leat__progress *stored)
{
    if (!task->layout->topology->sinks) return NULL;
    leat_arena *arena = &task->arena;
    watermarks *self = leat__arena_array(arena, 1, sizeof *self);
    if (!self) return leat_error_no_memory();
    leat__stored__watermarks__init(&self->stored);
    self->stored.round_ms = stored->watermarks ? stored->watermarks->round_ms : -1;
    self->stored.inputs = leat__arena_array(arena, task->input_count, sizeof(input_marks *));
    self->stored.waits = leat__arena_array(arena, task->step_count, sizeof(timer_wait *));
    self->inflows = leat__arena_array(arena, task->input_count, sizeof *self->inflows);
    self->passages = leat__arena_array(arena, task->step_count, sizeof *self->passages);
    if (!arena->failed) find_passages(task, self);
    if (!arena->failed && self->pause_ms) {
        resume_inflows(task, self, stored->watermarks);
        resume_waits(task, self, stored->watermarks);
        task->watermarks = self;
        task->progress.watermarks = &self->stored;
    }
    return arena->failed ? leat_error_no_memory() : NULL;
}

bool leat__watermarks_take(leat__task *task, const leat__input *input, const leat_record *message)
{
    char head[LEAT__PACK_HEAD_BYTES];
    leat__pack_write_head(head, 0);
    const unsigned char *bytes = message->value.data;
    if (message->value.size != MARK_BYTES || memcmp(bytes, head, sizeof head) != 0) return false;
    inflow *from = task->watermarks ? &task->watermarks->inflows[input - task->inputs] : NULL;
    uint32_t sender = leat__pack_sender(message->key);
    if (!from || !from->senders || sender >= from->senders->n_times_ms) return true;

    uint64_t little;
    memcpy(&little, bytes + sizeof head, sizeof little);
    int64_t *time_ms = &from->senders->times_ms[sender];
    *time_ms = leat__later(*time_ms, (int64_t)le64toh(little));
    from->senders->idle[sender] = bytes[MARK_BYTES - 1] != 0;
    from->least = least_of(from->senders);
    return true;
}

/* It stays idle while the task works on its other inputs. */
static void watch_source(const leat__task *task, const leat__input *input, inflow *from)
{
    if (input->next.offset != from->seen_offset) {
        from->seen_offset = input->next.offset;
        from->seen_ms = task->wall_ms;
        from->least.idle = false;
    } else if (task->idle_ms && task->drained && task->wall_ms - from->seen_ms >= task->idle_ms) {
        from->least.idle = true;
    }
    from->senders->times_ms[0] = from->least.time_ms = input->reached_ms;
}

/* A timer may stand for a record that is held back, such as a window's result. That record is no
 * older than the one that set the timer. */
static mark held_by_timers(leat__step *step)
{
    int64_t first_ms = leat__timers_floor_ms(step);
    if (first_ms == INT64_MAX) step->longest_wait_ms = 0;
    if (!step->longest_wait_ms) return NOTHING;
    return (mark){leat__later(first_ms - step->longest_wait_ms, -1), false};
}

static void pass_on(const leat__task *task, const leat__port *port, mark given)
{
    for (size_t i = 0; i < port->count; i++) {
        passage *next = &task->watermarks->passages[port->steps[i] - task->steps];
        next->now = meet(next->now, given);
    }
}

static void work_out(leat__task *task)
{
    watermarks *self = task->watermarks;
    for (size_t i = 0; i < task->step_count; i++)
        self->passages[i].now = NOTHING;
    self->held = task->paused || self->parks || (self->held && !task->drained);
    for (size_t i = 0; i < task->input_count; i++) {
        inflow *from = &self->inflows[i];
        if (from->senders && !task->inputs[i].packed) watch_source(task, &task->inputs[i], from);
        /* An input that was idle may have records again, which a paused task does not take. */
        mark given = {from->least.time_ms, from->least.idle && !(self->held && from->senders)};
        pass_on(task, &task->inputs[i].readers, given);
    }
    for (size_t i = 0; i < task->step_count; i++) {
        leat__step *step = &task->steps[i];
        passage *here = &self->passages[i];
        if (here->wait) {
            here->now = meet(here->now, held_by_timers(step));
            here->wait->longest_ms = step->longest_wait_ms;
        }
        for (size_t port = 0; here->wanted && port < step->port_count; port++)
            pass_on(task, &step->ports[port], here->now);
    }
}

static bool has_news(const leat__task *task, size_t step)
{
    const passage *here = &task->watermarks->passages[step];
    return here->wanted && task->steps[step].node->kind == LEAT__NODE_PACK &&
           (here->now.time_ms > here->sent.time_ms || here->now.idle != here->sent.idle);
}

void leat__watermarks_look(leat__task *task)
{
    watermarks *self = task->watermarks;
    if (!self || self->due || task->writer) return;
    if (!self->hurried && llabs(task->wall_ms - self->sent_ms) < self->pause_ms) return;
    work_out(task);
    for (size_t i = 0; i < task->step_count; i++)
        self->due |= has_news(task, i);
    task->dirty |= self->due;
}

void leat__watermarks_hurry(leat__task *task, bool hurry)
{
    if (task->watermarks) task->watermarks->hurried = hurry;
}

void leat__watermarks_park(leat__task *task)
{
    watermarks *self = task->watermarks;
    if (!self || task->writer) return;
    self->parks = true;
    work_out(task);
    for (size_t i = 0; i < task->step_count; i++)
        self->due |= has_news(task, i) && self->passages[i].sent.idle;
    task->dirty |= self->due;
}

static leat_bytes encode_mark(leat_arena *arena, mark given)
{
    char *bytes = leat__arena_bytes(arena, MARK_BYTES);
    if (!bytes) return LEAT_NULL;
    uint64_t little = htole64((uint64_t)given.time_ms);
    leat__pack_write_head(bytes, 0);
    memcpy(bytes + LEAT__PACK_HEAD_BYTES, &little, sizeof little);
    bytes[MARK_BYTES - 1] = (char)given.idle;
    return (leat_bytes){bytes, MARK_BYTES};
}

leat_bytes leat__blank_mark(leat_arena *arena)
{
    return encode_mark(arena, NOTHING);
}

static bool send_mark(leat__task *task, const leat__step *writer, mark given)
{
    leat_bytes value = encode_mark(&task->open->arena, given);
    if (!value.data) return false;
    for (int32_t partition = 0; partition < writer->partitions; partition++) {
        leat__output *output = leat__draft_add(task->open, writer->topic, partition);
        if (!output) return false;
        output->record = (leat_record){.key = {task->pack_key, sizeof task->pack_key},
                                       .value = value,
                                       .timestamp_ms = task->wall_ms};
    }
    return true;
}

leat_error *leat__watermarks_seal(leat__task *task)
{
    watermarks *self = task->watermarks;
    if (!self) return NULL;
    work_out(task);
    if (!self->due) return NULL;
    for (size_t i = 0; i < task->step_count; i++) {
        if (!has_news(task, i)) continue;
        passage *here = &self->passages[i];
        here->sent = (mark){leat__later(here->sent.time_ms, here->now.time_ms), here->now.idle};
        if (!send_mark(task, &task->steps[i], here->sent)) return leat_error_no_memory();
    }
    self->due = false;
    self->sent_ms = task->wall_ms;
    return NULL;
}

int64_t leat__watermark_of_round(leat__task *task, const leat__step *writer)
{
    watermarks *self = task->watermarks;
    work_out(task);
    int64_t now_ms = self->passages[writer - task->steps].now.time_ms;
    return self->stored.round_ms = leat__later(self->stored.round_ms, now_ms);
}
