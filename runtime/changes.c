/* Reading starts at the last stable offset, since a transaction that is open there may yet commit.
 */
#include "runtime/changes.h"

#include "state/changelog.h"
#include <stdlib.h>

#define PREFETCH_BYTES ((size_t)2 << 20)

typedef struct followed_log {
    bool reading;
    uint64_t sequence; /* The last epoch visited; 0: none. */
    leat__changelog_assembly assembly;
} followed_log;

struct leat__changes {
    leat_node *node;
    leat__reader *reader;
    followed_log logs[]; /* By task. */
};

leat_error *leat__changes_open(leat_node *node, leat__bell *bell, leat__changes **out)
{
    leat__changes *changes =
        calloc(1, sizeof *changes + node->layout->task_count * sizeof *changes->logs);
    if (!changes) return leat_error_no_memory();
    changes->node = node;
    leat_error *error =
        node->platform->reader_open(node->platform, PREFETCH_BYTES, bell, &changes->reader);
    if (error)
        free(changes);
    else
        *out = changes;
    return error;
}

static void forget(followed_log *log)
{
    leat_buf_free(&log->assembly.body);
    *log = (followed_log){0};
}

void leat__changes_close(leat__changes *changes)
{
    if (!changes) return;
    changes->node->platform->reader_close(changes->reader);
    for (size_t i = 0; i < changes->node->layout->task_count; i++)
        forget(&changes->logs[i]);
    free(changes);
}

leat_error *leat__changes_follow(leat__changes *changes, const bool *wanted)
{
    leat_node *node = changes->node;
    leat__platform *platform = node->platform;
    size_t task_count = node->layout->task_count, count = 0;
    leat__place *places = calloc(task_count, sizeof *places);
    if (!places) return leat_error_no_memory();
    for (size_t i = 0; i < task_count; i++) {
        const leat__copy *task = &node->copies[i];
        int32_t topic = task->subtopology->changelog;
        if (wanted[i] && !changes->logs[i].reading)
            places[count++] =
                (leat__place){.topic = node->topic_names[topic], .partition = task->partition};
        if (wanted[i] || !changes->logs[i].reading) continue;
        platform->reader_unassign(changes->reader, topic, task->partition);
        forget(&changes->logs[i]);
    }
    leat_error *error =
        count ? platform->list_offsets(platform, LEAT__LAST_STABLE, places, count) : NULL;
    const leat__place *place = places;
    for (size_t i = 0; i < task_count && !error; i++) {
        if (!wanted[i] || changes->logs[i].reading) continue;
        error = platform->reader_assign(changes->reader, node->copies[i].subtopology->changelog,
                                        place++);
        changes->logs[i].reading = !error;
    }
    free(places);
    return error;
}

static leat_error *visit_epoch(size_t task, leat_bytes body, int64_t sealed_ms,
                               const leat__change_visitor *visitor)
{
    leat__changelog_reader reader = leat__changelog_read(body, sealed_ms);
    for (leat_bytes name, key; leat__changelog_next_store(&reader, &name);) {
        bool wanted = visitor->store(visitor->user, task, name, reader.progress);
        for (leat__value value; leat__changelog_next_change(&reader, &key, &value);)
            if (wanted && value.author != LEAT__BY_UPKEEP)
                visitor->change(visitor->user, key, leat__value_content(&value),
                                leat__value_version(&value));
    }
    return leat__changelog_read_error(&reader);
}

static leat_error *take_record(followed_log *log, size_t task, const leat__envelope *envelope,
                               const leat__change_visitor *visitor)
{
    bool begun_earlier = !log->sequence && !log->assembly.next_part && envelope->part;
    if (begun_earlier || envelope->sequence <= log->sequence) return NULL;
    if (log->sequence && envelope->sequence != log->sequence + 1) {
        visitor->gap(visitor->user, task, "epochs are missing from the changelog");
        log->sequence = envelope->sequence - 1;
    }
    leat_bytes body;
    leat_error *error = leat__changelog_assemble(&log->assembly, envelope, &body);
    if (error || !body.data) return error;
    error = visit_epoch(task, body, envelope->sealed_ms, visitor);
    forget(log);
    *log = (followed_log){.reading = true, .sequence = envelope->sequence};
    return error;
}

static void take_messages(followed_log *log, size_t task, const leat__fetch *fetch,
                          const leat__change_visitor *visitor)
{
    leat_arena arena = {0};
    for (size_t i = 0; i < fetch->message_count; i++, leat_arena_reset(&arena)) {
        leat__envelope envelope = {0};
        leat_error *error =
            leat__changelog_open(fetch->messages[i].record.value, &arena, &envelope);
        if (!error) error = take_record(log, task, &envelope, visitor);
        if (!error) continue;
        visitor->gap(visitor->user, task, leat_error_message(error));
        leat_error_free(error);
        forget(log);
        log->reading = true;
    }
    leat__arena_release(&arena);
}

static leat_error *take(leat__changes *changes, const leat__fetch *fetch,
                        const leat__change_visitor *visitor)
{
    if (fetch->kind == LEAT__FETCH_GONE)
        return leat_error_new(LEAT_ERR_UNAVAILABLE, "the changelog was trimmed before it was read");
    if (fetch->kind == LEAT__FETCH_ERROR)
        return leat_error_new(LEAT_ERR_KAFKA, "%s", fetch->reason);
    const leat__layout *layout = changes->node->layout;
    for (size_t i = 0; fetch->kind == LEAT__FETCH_MESSAGES && i < layout->subtopology_count; i++) {
        if (layout->subtopologies[i].changelog != fetch->topic) continue;
        size_t task = layout->subtopologies[i].first_task + (size_t)fetch->partition;
        take_messages(&changes->logs[task], task, fetch, visitor);
    }
    return NULL;
}

leat_error *leat__changes_poll(leat__changes *changes, const leat__change_visitor *visitor,
                               bool *more)
{
    leat__platform *platform = changes->node->platform;
    leat__batch *batch = NULL;
    leat_error *error = platform->reader_poll(changes->reader, &batch);
    *more = batch != NULL;
    for (size_t i = 0; batch && i < batch->fetch_count && !error; i++)
        error = take(changes, &batch->fetches[i], visitor);
    if (batch) platform->reader_release(changes->reader, batch);
    return error;
}
