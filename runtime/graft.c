#include "runtime/graft.h"

#include "base/text.h"
#include "runtime/stamp.h"
#include "topology/task_private.h"

#define TRANSACTION_BYTES ((size_t)4 << 20)
#define PART_BYTES ((size_t)256 << 10)

static void release_batch(leat__graft_batch *batch)
{
    leat_buf_free(&batch->outputs);
    leat_buf_free(&batch->places);
    leat__arena_release(&batch->bytes);
}

/* A changelog may have been made with a small limit on its records. */
static leat_error *read_limits(leat__stopped *stopped, size_t *least)
{
    static const char *const keys[] = {"max.message.bytes", NULL};
    leat_error *error = NULL;
    for (size_t i = 0; i < stopped->layout->topic_count && !error; i++) {
        leat__topic *topic = &stopped->layout->topics[i];
        const char *value = NULL;
        int64_t bytes = 0;
        if (topic->kind != LEAT__TOPIC_CHANGELOG || !topic->partitions) continue;
        error = stopped->platform->topic_config(stopped->platform, topic->name, keys,
                                                &stopped->arena, &value);
        if (leat__whole_number(leat_text(value), &bytes)) topic->max_record_bytes = (size_t)bytes;
        if (topic->max_record_bytes < *least) *least = topic->max_record_bytes;
    }
    return error;
}

leat_error *leat__graft_connect(leat__graft *graft)
{
    leat__stopped *stopped = graft->stopped;
    const leat__layout *layout = stopped->layout;
    const char **names = leat__arena_array(&stopped->arena, layout->topic_count, sizeof *names);
    leat__writer_options options = {
        leat_arena_printf(&stopped->arena, "%s-leat-seeder", layout->application).data, names,
        layout->topic_count, SIZE_MAX};
    if (stopped->arena.failed) return leat_error_no_memory();
    for (size_t i = 0; i < layout->topic_count; i++)
        names[i] = layout->topics[i].name;
    stopped->platform->writer_close(graft->writer);
    graft->writer = NULL;
    leat_error *error = read_limits(stopped, &options.batch_bytes);
    return error ? error
                 : stopped->platform->writer_open(stopped->platform, &options, &graft->writer);
}

/* An operator may have moved the group's offsets, so the epochs keep those that count. */
leat_error *leat__graft_load(leat__stopped *stopped, leat__graft_task *self)
{
    leat__stopped_task *task = &self->task;
    leat_error *error = leat__stopped_load(stopped, task, true);
    bool resumes = leat_error_get_code(error) == LEAT_ERR_TOPOLOGY && task->state &&
                   leat__state_position(task->state, NULL).grant == LEAT__GRAFTING_GRANT;
    if (error && !resumes) return error;
    leat_error_free(error);
    for (size_t i = 0; i < task->subtopology->input_count; i++) {
        const char *topic = stopped->layout->topics[task->subtopology->inputs[i]].name;
        leat__input_progress *known = (void *)leat__progress_input(&task->progress, topic);
        if (resumes)
            task->offsets[i] = known ? known->next : (leat__offset){-1, 0};
        else if (known)
            known->next = task->offsets[i];
    }
    self->access.stream_time_ms = task->progress.stream_time_ms;
    self->access.latest_wall_ms = stopped->platform->wall_ms(stopped->platform);
    return NULL;
}

void leat__graft_unload(leat__stopped *stopped, leat__graft_task *self)
{
    if (self->task.state) leat__state_discard(self->task.state);
    leat__stopped_unload(&stopped->inspection, &self->task);
    leat_error_free(self->access.error);
    self->access = (leat__access){0};
}

leat_store *leat__graft_store(leat__graft_task *self, const leat__store_layout *store)
{
    leat__store_options options = {.name = store->name,
                                   .access = &self->access,
                                   .partitioner = store->partitioner,
                                   .partition = self->task.partition,
                                   .partitions = self->task.subtopology->partitions,
                                   .value_version = store->value_version,
                                   .policy = leat__policy_of(store)};
    options.policy.reports = false;
    leat_store *handle = NULL;
    if (!self->access.error)
        self->access.error = leat__state_store(self->task.state, &options, &handle);
    return handle;
}

static leat_error *settle(leat__graft_task *self)
{
    leat_error *error = self->access.error;
    self->access.error = NULL;
    leat__state_settle(self->task.state);
    return error;
}

static leat_error *seal(leat__graft *graft, leat__stopped_task *task, uint64_t grant,
                        leat__graft_batch *batch)
{
    const leat__stopped *stopped = graft->stopped;
    const leat__topic *topics = stopped->layout->topics;
    int32_t changelog = task->subtopology->changelog;
    size_t room = topics[changelog].max_record_bytes / 2;
    leat_buf progress = leat_arena_buf(&batch->bytes);
    leat__progress_encode(&task->progress, &progress);
    if (progress.failed) return leat_error_no_memory();
    leat__seal wanted = {grant, stopped->platform->wall_ms(stopped->platform),
                         leat_buf_bytes(&progress), room < PART_BYTES ? room : PART_BYTES};
    leat__sealed sealed;
    leat_error *error = leat__state_seal(task->state, &wanted, &sealed);
    if (error) return error;
    for (size_t i = 0; i < sealed.part_count; i++) {
        leat__output output = {{.value = leat_arena_copy(&batch->bytes, sealed.parts[i]),
                                .timestamp_ms = wanted.wall_ms},
                               changelog,
                               task->partition};
        leat_buf_append(&batch->outputs, (leat_bytes){&output, sizeof output});
    }
    for (size_t i = 0; i < task->subtopology->input_count; i++) {
        leat__offset next = task->offsets[i];
        leat__place place = {topics[task->subtopology->inputs[i]].name, task->partition,
                             next.offset, ""};
        leat__stamp_write((leat__stamp){sealed.sequence, grant, next.index}, &place);
        if (next.offset >= 0) leat_buf_append(&batch->places, (leat_bytes){&place, sizeof place});
    }
    bool failed = batch->bytes.failed || batch->outputs.failed || batch->places.failed;
    return failed ? leat_error_no_memory() : NULL;
}

static bool is_done(leat__outcome outcome)
{
    return outcome == LEAT__DONE || outcome == LEAT__DONE_AFTER_RETRY;
}

static leat_error *commit(leat__graft *graft, const leat__graft_batch *batch, int64_t *last_offset)
{
    leat__platform *platform = graft->stopped->platform;
    leat__writer *writer = graft->writer;
    leat__outcome outcome = platform->writer_begin(writer);
    if (is_done(outcome))
        outcome = platform->writer_send_offsets(writer, &(leat__identity){.generation = -1},
                                                (const void *)batch->places.data,
                                                batch->places.size / sizeof(leat__place));
    /* A node that joins from now on waits for these offsets. */
    leat_error *error = is_done(outcome) ? leat__stopped_check_still(graft->stopped) : NULL;
    if (error) {
        (void)platform->writer_abort(writer);
        return error;
    }
    if (is_done(outcome))
        outcome = platform->writer_send(writer, (const void *)batch->outputs.data,
                                        batch->outputs.size / sizeof(leat__output), last_offset);
    if (is_done(outcome)) outcome = platform->writer_commit(writer);
    if (is_done(outcome)) return outcome == LEAT__DONE ? NULL : leat__graft_connect(graft);
    error =
        leat_error_new(outcome == LEAT__REFUSED ? LEAT_ERR_KAFKA : LEAT_ERR_UNAVAILABLE,
                       "writing the changelogs: %s", platform->writer_failure(writer, NULL, NULL));
    platform->writer_close(writer); /* It has borrowed the batch. */
    graft->writer = NULL;
    return leat_error_fix(error, "mend that, and run the command again");
}

leat_error *leat__graft_go_on(leat__graft *graft, leat__graft_task *self, bool always)
{
    leat__state *state = self->task.state;
    leat_error *error = settle(self);
    if (error || (!always && leat__state_open_bytes(state) < TRANSACTION_BYTES)) return error;
    leat__graft_batch batch = {0};
    int64_t last_offset = 0;
    if (!(error = seal(graft, &self->task, LEAT__GRAFTING_GRANT, &batch)))
        error = commit(graft, &batch, &last_offset);
    release_batch(&batch);
    if (error) return error;
    leat__state_commit(state, last_offset + 1);
    if (leat__storage_crowded(graft->stopped->inspection.storage)) error = leat__state_flush(state);
    leat__state_tidy(state);
    return error;
}

leat_error *leat__graft_hold(leat__graft *graft, leat__graft_task *self)
{
    leat_error *error = settle(self);
    return error ? error : seal(graft, &self->task, LEAT__GRAFTED_GRANT, &graft->held);
}

leat_error *leat__graft_finish(leat__graft *graft)
{
    int64_t last_offset = 0;
    return commit(graft, &graft->held, &last_offset);
}

void leat__graft_close(leat__graft *graft)
{
    if (graft->writer) graft->stopped->platform->writer_close(graft->writer);
    release_batch(&graft->held);
}
