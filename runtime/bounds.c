/* Agreeing on a run's bounds. Nodes that start together each propose, and the first record wins. */
#include "runtime/bounds.h"

#include "runtime/read_through.h"
#include "runtime/stamp.h"
#include <stdlib.h>

/* One try. */
typedef struct agreeing {
    leat_node *node;
    leat_arena *arena;
    Leat__Bounds asked;
    Leat__Bounds *latest; /* On the plan topic; or NULL. */
    leat__read_through reading;
    int64_t read_to;
} agreeing;

leat_error *leat__bounds_new(leat_node *node, const leat_bound *from, const leat_bound *until)
{
    if (!until)
        return leat_error_fix(
            leat_error_new(LEAT_ERR_SETTING, "the run has a beginning but no end"),
            "give it one, or move the application with `leat reset --to`");
    leat__bounds *bounds = node->bounds = calloc(1, sizeof *bounds);
    if (!bounds) return leat_error_no_memory();
    bounds->purpose = "";
    bounds->has_from = from != NULL;
    leat_error *error = leat__bound_read(until, true, &bounds->arena, &bounds->until);
    if (!error && from) error = leat__bound_read(from, false, &bounds->arena, &bounds->from);
    return error ? error : leat__worker_init(&bounds->closer, node->platform);
}

void leat__bounds_free(leat__bounds *bounds)
{
    if (!bounds) return;
    leat__worker_free(&bounds->closer);
    leat__arena_release(&bounds->arena);
    free(bounds);
}

leat_error *leat__bounds_publish(leat_node *node, Leat__Bounds record)
{
    Leat__Control control = LEAT__CONTROL__INIT;
    control.body_case = LEAT__CONTROL__BODY_BOUNDS;
    control.bounds = &record;
    leat_buf bytes = {0};
    leat__control_encode(&control, &bytes);
    leat_error *error =
        bytes.failed
            ? leat_error_no_memory()
            : node->platform->publish(node->platform, node->topic_names[node->layout->plan],
                                      LEAT_LITERAL("bounds"), leat_buf_bytes(&bytes));
    leat_buf_free(&bytes);
    return error;
}

static leat_error *take_record(const leat__message *message, void *user)
{
    agreeing *self = user;
    if (!leat_bytes_equal(message->record.key, LEAT_LITERAL("bounds"))) return NULL;
    Leat__Control *control = NULL;
    leat_error *error = leat__control_decode(message->record.value, self->arena, &control);
    if (error || control->body_case != LEAT__CONTROL__BODY_BOUNDS) return error;
    if (!self->latest || control->bounds->serial > self->latest->serial)
        self->latest = control->bounds;
    if (control->bounds->serial == self->latest->serial)
        self->latest->finished |= control->bounds->finished;
    return NULL;
}

static leat_error *read_on(agreeing *self)
{
    leat__platform *platform = self->node->platform;
    leat__place from = {self->node->topic_names[self->node->layout->plan], 0, self->read_to, ""};
    leat__place end = from;
    leat_error *error = platform->list_offsets(platform, LEAT__HIGH_WATERMARK, &end, 1);
    self->read_to = end.offset;
    return error ? error
                 : leat__read_through_to(&self->reading, from, end.offset, take_record, self);
}

static const Leat__InputBounds *input_of(const Leat__Bounds *record, const leat__topic *topic)
{
    for (size_t i = 0; record && i < record->n_inputs; i++) {
        const Leat__InputBounds *input = record->inputs[i];
        if (strcmp(input->topic, topic->name) == 0 && input->n_ends == (size_t)topic->partitions &&
            (!input->n_starts || input->n_starts == input->n_ends))
            return input;
    }
    return NULL;
}

/* `leat reset` leaves offsets that no task has committed. */
static bool is_unread(const leat__place *committed)
{
    leat__stamp stamp;
    return committed->offset < 0 || (leat__stamp_read(committed, &stamp) && !stamp.sequence);
}

/* `*fits`: the latest run has ends for every input, and nothing has since read past them. */
static leat_error *survey(agreeing *self, bool *has_read, bool *fits)
{
    leat__platform *platform = self->node->platform;
    const leat__layout *layout = self->node->layout;
    leat_error *error = NULL;
    for (size_t i = 0; i < layout->topic_count && !error; i++) {
        const leat__topic *topic = &layout->topics[i];
        if (!leat__topic_is_bounded(topic)) continue;
        const Leat__InputBounds *input = input_of(self->latest, topic);
        leat__place *places = NULL;
        error = leat__topic_offsets(platform, topic->name, topic->partitions, LEAT__LOG_START,
                                    self->arena, &places);
        if (!error)
            error = platform->committed_offsets(platform, places, (size_t)topic->partitions);
        for (int32_t at = 0; !error && at < topic->partitions; at++) {
            *has_read |= !is_unread(&places[at]);
            *fits &= input && (is_unread(&places[at]) || places[at].offset <= input->ends[at]);
        }
    }
    return error;
}

static leat_error *propose_input(agreeing *self, const leat__topic *topic, Leat__InputBounds *input)
{
    const leat__bounds *bounds = self->node->bounds;
    leat__platform *platform = self->node->platform;
    leat__input_bounds__init(input);
    input->topic = (char *)topic->name;
    input->n_ends = (size_t)topic->partitions;
    leat_error *error =
        leat__bound_offsets(&bounds->until, platform, topic, self->arena, &input->ends);
    for (size_t i = 0; !error && i < input->n_ends; i++)
        if (input->ends[i] < 0) input->ends[i] = 0;
    if (error || !bounds->has_from) return error;
    int64_t *firsts = NULL;
    input->n_starts = input->n_ends;
    error = leat__bound_offsets(&bounds->from, platform, topic, self->arena, &input->starts);
    if (!error)
        error = leat__bound_offsets(LEAT_BOUND(.kind = LEAT_BOUND_EARLIEST), platform, topic,
                                    self->arena, &firsts);
    for (size_t i = 0; !error && i < input->n_starts; i++)
        if (input->starts[i] < 0) input->starts[i] = firsts[i];
    return error;
}

static leat_error *propose(agreeing *self)
{
    const leat__layout *layout = self->node->layout;
    Leat__Bounds record = self->asked;
    record.serial = self->latest ? self->latest->serial + 1 : 1;
    record.inputs = leat__arena_array(self->arena, layout->topic_count, sizeof(void *));
    Leat__InputBounds *inputs = leat__arena_array(self->arena, layout->topic_count, sizeof *inputs);
    leat_error *error = record.inputs && inputs ? NULL : leat_error_no_memory();
    for (size_t i = 0; i < layout->topic_count && !error; i++)
        if (leat__topic_is_bounded(&layout->topics[i]))
            error = propose_input(self, &layout->topics[i],
                                  record.inputs[record.n_inputs++] = &inputs[i]);
    if (error || (error = leat__bounds_publish(self->node, record)) || (error = read_on(self)))
        return error;
    /* Compaction keeps the last record, which may be a loser's. */
    return self->latest ? leat__bounds_publish(self->node, *self->latest) : NULL;
}

static bool has_same_start(const agreeing *self)
{
    return self->latest && strcmp(self->latest->purpose, self->asked.purpose) == 0 &&
           strcmp(self->latest->from, self->asked.from) == 0;
}

static bool is_same(const agreeing *self)
{
    return has_same_start(self) && strcmp(self->latest->until, self->asked.until) == 0;
}

static leat_error *refuse_beginning(const agreeing *self)
{
    if (*self->asked.purpose && self->latest)
        return leat_error_fix(leat_error_new(LEAT_ERR_TOPOLOGY,
                                             "the backfill of %s from %s is unfinished",
                                             self->latest->purpose, self->latest->from),
                              "repeat that command, or drop its work with `backfill --cancel`");
    return leat_error_fix(
        leat_error_new(LEAT_ERR_TOPOLOGY, "'%s' has read input already, so it cannot begin at %s",
                       self->node->layout->application, self->asked.from),
        "leave out the beginning to go on, move it with `leat reset --to`, or choose another "
        "application.id");
}

static leat_error *agree(agreeing *self)
{
    leat__bounds *bounds = self->node->bounds;
    const leat__layout *layout = self->node->layout;
    bool has_read = false, fits = true;
    leat_error *error = leat__bound_check(&bounds->until, layout);
    if (!error && bounds->has_from) error = leat__bound_check(&bounds->from, layout);
    if (error || (error = read_on(self)) || (error = survey(self, &has_read, &fits))) return error;
    if (bounds->has_from && has_read && !has_same_start(self)) return refuse_beginning(self);
    if ((!is_same(self) || self->latest->finished || !fits) && (error = propose(self)))
        return error;
    fits = is_same(self);
    for (size_t i = 0; fits && i < layout->topic_count; i++)
        if (leat__topic_is_bounded(&layout->topics[i]))
            fits = (bounds->by_topic[i] = input_of(self->latest, &layout->topics[i])) != NULL;
    bounds->agreed = self->latest;
    if (fits) return NULL;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_TOPOLOGY, "another node has just begun a run with other bounds"),
        "give every node the same");
}

leat_error *leat__bounds_agree(leat_node *node)
{
    leat__bounds *bounds = node->bounds;
    leat_arena *arena = &bounds->arena;
    agreeing self = {node, arena, LEAT__BOUNDS__INIT, .reading.platform = node->platform,
                     .read_to = LEAT__LOG_START};
    self.asked.purpose = (char *)bounds->purpose;
    self.asked.until = (char *)leat__bound_text(&bounds->until, arena);
    if (bounds->has_from) self.asked.from = (char *)leat__bound_text(&bounds->from, arena);
    bounds->by_topic = leat__arena_array(arena, node->layout->topic_count, sizeof(void *));
    bounds->rested = leat__arena_array(arena, node->layout->task_count, sizeof *bounds->rested);
    leat_error *error = arena->failed ? leat_error_no_memory() : agree(&self);
    leat__read_through_close(&self.reading);
    return error;
}

int64_t leat__bounds_end(const leat_node *node, int32_t topic, int32_t partition)
{
    const Leat__InputBounds *input = node->bounds ? node->bounds->by_topic[topic] : NULL;
    return input && (size_t)partition < input->n_ends ? input->ends[partition] : INT64_MAX;
}

void leat__bounds_begin(const leat_node *node, int32_t topic, leat__place *committed)
{
    const Leat__InputBounds *input = node->bounds ? node->bounds->by_topic[topic] : NULL;
    if (!input || !input->n_starts || !is_unread(committed)) return;
    committed->offset = input->starts[committed->partition];
    leat__stamp_write((leat__stamp){0}, committed);
}
