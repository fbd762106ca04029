/* A task takes each run as it comes, unless it waits for the archive, or its merge for another
 * input. An input that piles up meanwhile is held at the reader until its queue has shrunk. */
#include "runtime/feed.h"

#include <stdlib.h>

/* Each run keeps a whole batch alive, so it is runs that are counted. */
#define HOLD_AT_RUNS 8
#define RESUME_AT_RUNS 2

struct leat__loan {
    leat__batch *batch;
    size_t users;
    leat__loan *next_spare;
};

typedef struct run {
    leat__loan *loan; /* NULL: the input ends at `end`. */
    const leat__message *messages;
    size_t count;
    int64_t end;
} run;

typedef struct queue {
    run *runs;
    size_t head, count, capacity;
    int64_t bound; /* The offset that it is read up to. */
    int32_t topic;
    bool cut; /* It has reached that, and stays held. */
    bool assigned;
    bool head_loaded; /* The inbox points into the first run. */
    bool at_end;
    bool held;
} queue;

struct leat__feed {
    leat__source *source;
    int32_t partition;
    size_t input_count;
    leat__inbox *inboxes;
    queue queues[];
};

leat_error *leat__source_poll(leat__source *source, leat__loan **loan, const leat__batch **batch)
{
    if (!source->spare && !(source->spare = calloc(1, sizeof *source->spare)))
        return leat_error_no_memory();
    leat__batch *polled = NULL;
    leat_error *error = source->platform->reader_poll(source->reader, &polled);
    if (error || !polled) return error;
    *loan = source->spare;
    source->spare = source->spare->next_spare;
    **loan = (leat__loan){.batch = polled, .users = 1};
    *batch = polled;
    return NULL;
}

void leat__source_return(leat__source *source, leat__loan *loan)
{
    if (!loan || --loan->users > 0) return;
    source->platform->reader_release(source->reader, loan->batch);
    loan->next_spare = source->spare;
    source->spare = loan;
}

void leat__source_close(leat__source *source)
{
    while (source->spare) {
        leat__loan *loan = source->spare;
        source->spare = loan->next_spare;
        free(loan);
    }
    source->platform->reader_close(source->reader);
    source->reader = NULL;
}

leat_error *leat__feed_open(leat__source *source, const leat__layout *layout,
                            const leat__subtopology *subtopology, int32_t partition,
                            const leat__offset *start, leat__feed **out)
{
    size_t count = subtopology->input_count;
    leat__feed *feed = calloc(1, sizeof *feed + count * sizeof *feed->queues);
    if (!feed) return leat_error_no_memory();
    feed->source = source;
    feed->partition = partition;
    feed->input_count = count;
    feed->inboxes = calloc(count, sizeof *feed->inboxes);

    leat_error *error = feed->inboxes ? NULL : leat_error_no_memory();
    for (size_t i = 0; i < count && !error; i++) {
        queue *input = &feed->queues[i];
        input->topic = subtopology->inputs[i];
        input->bound = INT64_MAX;
        input->at_end = start[i].offset < 0;
        if (input->at_end) continue;
        leat__place place = {.topic = layout->topics[input->topic].name,
                             .partition = partition,
                             .offset = start[i].offset};
        error = source->platform->reader_assign(source->reader, input->topic, &place);
        input->assigned = !error;
    }
    if (error)
        leat__feed_close(feed);
    else
        *out = feed;
    return error;
}

static void pop(leat__feed *feed, queue *input)
{
    leat__source_return(feed->source, input->runs[input->head].loan);
    input->head = --input->count ? input->head + 1 : 0;
    input->head_loaded = false;
}

void leat__feed_close(leat__feed *feed)
{
    if (!feed) return;
    for (size_t i = 0; i < feed->input_count; i++) {
        queue *input = &feed->queues[i];
        while (input->count)
            pop(feed, input);
        if (input->assigned)
            feed->source->platform->reader_unassign(feed->source->reader, input->topic,
                                                    feed->partition);
        free(input->runs);
    }
    free(feed->inboxes);
    free(feed);
}

static bool make_room(queue *input)
{
    if (input->head + input->count < input->capacity) return true;
    if (input->head > 0) {
        memmove(input->runs, input->runs + input->head, input->count * sizeof *input->runs);
        input->head = 0;
        return true;
    }
    size_t capacity = input->capacity ? input->capacity * 2 : 4;
    run *runs = realloc(input->runs, capacity * sizeof *runs);
    if (!runs) return false;
    input->runs = runs;
    input->capacity = capacity;
    return true;
}

void leat__feed_bound(leat__feed *feed, size_t input, int64_t start, int64_t end)
{
    queue *target = &feed->queues[input];
    target->bound = end;
    target->cut = target->assigned && start >= end;
    target->at_end |= target->cut;
}

static bool push(queue *input, run added)
{
    if (!make_room(input)) return false;
    input->runs[input->head + input->count++] = added;
    if (added.loan) added.loan->users++;
    return true;
}

leat_error *leat__feed_add(leat__feed *feed, size_t input, const leat__fetch *fetch,
                           leat__loan *loan)
{
    queue *target = &feed->queues[input];
    if (target->cut) return NULL;
    size_t count = fetch->kind == LEAT__FETCH_MESSAGES ? fetch->message_count : 0;
    int64_t end = count ? fetch->messages[count - 1].offset + 1 : fetch->offset;
    bool ends = !count || end >= target->bound;
    while (count && fetch->messages[count - 1].offset >= target->bound)
        count--;
    target->cut = end >= target->bound;
    if ((count && !push(target, (run){loan, fetch->messages, count, 0})) ||
        (ends && !push(target, (run){.end = target->cut ? target->bound : end})))
        return leat_error_no_memory();
    return NULL;
}

/* Moves an input on to its next messages. True if its inbox is other than it was. */
static bool advance(leat__feed *feed, size_t index, leat__task *task)
{
    queue *input = &feed->queues[index];
    leat__inbox *inbox = &feed->inboxes[index];
    leat__inbox before = *inbox;
    while (input->count && inbox->next == inbox->end) {
        const run *head = &input->runs[input->head];
        input->at_end = !head->loan;
        if (head->loan && !input->head_loaded) {
            inbox->next = head->messages;
            inbox->end = head->messages + head->count;
            input->head_loaded = true;
            continue;
        }
        if (!head->loan) leat__task_skip_to(task, index, head->end);
        inbox->next = inbox->end = NULL;
        pop(feed, input);
    }
    inbox->more = !input->at_end;
    /* Not `next`, since a run may begin at the address where the last one ended. */
    return inbox->end != before.end || inbox->more != before.more;
}

static void regulate(leat__feed *feed, queue *input)
{
    bool hold = input->cut || input->count > (input->held ? RESUME_AT_RUNS : HOLD_AT_RUNS);
    if (hold == input->held) return;
    input->held = hold;
    feed->source->platform->reader_hold(feed->source->reader, input->topic, feed->partition, hold);
}

leat_error *leat__feed_run(leat__feed *feed, leat__task *task, int64_t wall_ms, size_t limit_bytes)
{
    leat_error *error = NULL;
    for (bool first = true; !error; first = false) {
        bool changed = first, waiting = false;
        for (size_t i = 0; i < feed->input_count; i++) {
            changed |= advance(feed, i, task);
            waiting |= feed->inboxes[i].next != feed->inboxes[i].end;
        }
        if (!changed || !waiting) break;
        error = leat__task_process(task, feed->inboxes, wall_ms, limit_bytes);
    }
    bool drained = true;
    for (size_t i = 0; i < feed->input_count; i++) {
        regulate(feed, &feed->queues[i]);
        /* Kafka may have more past a bound, so time must not move on as if it had none. */
        drained &= feed->queues[i].at_end && !feed->queues[i].count && !feed->queues[i].cut;
    }
    leat__task_set_drained(task, drained, wall_ms);
    return error;
}
