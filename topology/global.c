/* The copy's progress has one input for each partition of the topic, in order. */
#include "topology/global.h"

#include "base/error.h"
#include "topology/levers.h"
#include "topology/task_private.h"
#include <inttypes.h>
#include <stdlib.h>

#define PART_BYTES ((size_t)1 << 20)

struct leat__global {
    const leat__global_layout *layout;
    const leat__topic *topic;
    const char *copy_name;
    leat__state *state;
    leat_store *store;
    leat__access access;
    leat__progress progress;
    leat_buf encoded_progress;
    leat_arena arena;
    leat__log log;
    uint64_t skipped;
};

/* LEAT_ERR_CORRUPT if the copy is of no use. */
static leat_error *resume(leat__global *global)
{
    leat__progress stored;
    leat__position position = leat__state_position(global->state, &global->encoded_progress);
    if (global->encoded_progress.failed) return leat_error_no_memory();
    leat_error *error =
        leat__progress_decode(leat_buf_bytes(&global->encoded_progress), &global->arena, &stored);
    if (error) return error;
    if (!leat__topic_id_equal(position.changelog_id, global->topic->id) ||
        stored.input_count > global->progress.input_count)
        return leat_error_new(LEAT_ERR_CORRUPT, "it is a copy of another topic");
    for (size_t i = 0; i < stored.input_count; i++)
        global->progress.inputs[i].next = stored.inputs[i].next;
    return NULL;
}

static leat_error *open_copy(leat__global *global, leat__storage *storage)
{
    const leat__topic *topic = global->topic;
    for (size_t i = 0; i < global->progress.input_count; i++)
        global->progress.inputs[i] = (leat__input_progress){topic->name, topic->id, {-1, 0}};
    leat_error *error = leat__state_open(storage, global->copy_name, topic->id, &global->state);
    if (!error) error = resume(global);
    leat__store_options options = {.name = global->layout->name, .access = &global->access};
    return error ? error : leat__state_store(global->state, &options, &global->store);
}

leat_error *leat__global_empty(leat__global *global, leat__storage *storage)
{
    leat__state_close(global->state);
    global->state = NULL;
    leat_error *error = leat__storage_remove(storage, global->copy_name);
    return error ? error : open_copy(global, storage);
}

static leat_error *open_state(leat__global *global, leat__storage *storage)
{
    leat_error *error = open_copy(global, storage);
    if (leat_error_get_code(error) != LEAT_ERR_CORRUPT) return error;

    leat__log_printf(&global->log, LEAT_LOG_WARNING, "loading the global table '%s' afresh: %s",
                     global->layout->name, leat_error_message(error));
    leat_error_free(error);
    return leat__global_empty(global, storage);
}

static leat_error *prepare(leat__global *global, leat__storage *storage)
{
    const leat__topic *topic = global->topic;
    leat__progress *progress = &global->progress;
    progress->input_count = (size_t)topic->partitions;
    progress->inputs =
        leat__arena_array(&global->arena, progress->input_count, sizeof *progress->inputs);
    /* A task's name ends with a number, so this is none. */
    global->copy_name = leat_arena_printf(&global->arena, "%s.global", global->layout->name).data;
    if (!progress->inputs || !global->copy_name) return leat_error_no_memory();
    return open_state(global, storage);
}

leat_error *leat__global_open(const leat__layout *layout, size_t index, leat__storage *storage,
                              leat__log log, leat__global **out)
{
    leat__global *global = calloc(1, sizeof *global);
    if (!global) return leat_error_no_memory();
    global->layout = &layout->globals[index];
    global->topic = &layout->topics[global->layout->topic];
    global->log = log;
    leat_error *error = prepare(global, storage);
    if (error)
        leat__global_close(global);
    else
        *out = global;
    return leat_error_wrap(error, "the global table '%s'", layout->globals[index].name);
}

void leat__global_close(leat__global *global)
{
    if (!global) return;
    leat__state_close(global->state);
    leat_buf_free(&global->encoded_progress);
    leat__arena_release(&global->arena);
    free(global);
}

leat__state *leat__global_state(const leat__global *global)
{
    return global->state;
}

int64_t leat__global_offset(const leat__global *global, int32_t partition)
{
    return global->progress.inputs[partition].next.offset;
}

static leat_error *put(leat__global *global, const leat_record *record)
{
    leat_error *error = leat__check_bytes(global->layout->key, record->key, "key");
    if (error || (error = leat__check_bytes(global->layout->value, record->value, "value")))
        return error;
    leat_store_put_entry(global->store,
                         &(leat_entry){record->key, record->value, record->timestamp_ms});
    leat__state_settle(global->state);
    error = global->access.error;
    global->access.error = NULL;
    return error;
}

leat_error *leat__global_apply(leat__global *global, int32_t partition,
                               const leat__message *messages, size_t count)
{
    for (const leat__message *message = messages; message < messages + count; message++) {
        leat_error *error =
            leat__is_replayed(&message->record) ? NULL : put(global, &message->record);
        if (error && leat_error_get_code(error) != LEAT_ERR_BAD_RECORD)
            return leat_error_wrap(error, "the global table '%s'", global->layout->name);
        if (error && leat__worth_logging(++global->skipped))
            leat__log_printf(&global->log, LEAT_LOG_WARNING,
                             "the global table '%s' passes over the record at %s:%d:%" PRId64
                             ": %s (bad record %" PRIu64 ")",
                             global->layout->name, global->topic->name, partition, message->offset,
                             leat_error_message(error), global->skipped);
        leat_error_free(error);
        global->progress.inputs[partition].next.offset = message->offset + 1;
    }
    return NULL;
}

void leat__global_skip_to(leat__global *global, int32_t partition, int64_t offset)
{
    leat__offset *next = &global->progress.inputs[partition].next;
    if (offset > next->offset) next->offset = offset;
}

leat_error *leat__global_visit(leat__global *global, leat_entry_visitor *visit, void *user)
{
    leat_error *error = NULL;
    leat_iterator *rows = leat_store_range(global->store, LEAT_NULL, LEAT_NULL);
    for (leat_entry row; !error && leat_iterator_next(rows, &row);)
        error = visit(&row, user);
    leat__state_settle(global->state);
    if (!error) error = global->access.error;
    global->access.error = NULL;
    return error;
}

leat_error *leat__global_commit(leat__global *global, int64_t wall_ms)
{
    leat_buf_clear(&global->encoded_progress);
    leat__progress_encode(&global->progress, &global->encoded_progress);
    leat__seal seal = {.wall_ms = wall_ms,
                       .progress = leat_buf_bytes(&global->encoded_progress),
                       .part_bytes = PART_BYTES};
    leat__sealed sealed;
    leat_error *error = seal.progress.data ? leat__state_seal(global->state, &seal, &sealed)
                                           : leat_error_no_memory();
    if (!error) leat__state_commit(global->state, 0);
    return error;
}

leat_bytes leat_global_get(leat_context *context, const leat_global *table, leat_bytes key)
{
    leat__task *task = leat__task_of(context);
    if (task->access.error) return LEAT_NULL;
    if (!table || table->topology != task->layout->topology) {
        leat_fail(context, LEAT__MISTAKE("pass what leat_global_table() returned",
                                         "the topology has no such global table"));
        return LEAT_NULL;
    }
    leat__reading *reading = &task->global_reading;
    reading->bare = true;
    leat_error *error = leat__state_read(task->globals[table->index], table->name, key, reading);
    /* As LEAT_ERR_CORRUPT it would have the task's own copy replaced. */
    if (leat_error_get_code(error) == LEAT_ERR_CORRUPT)
        error = leat_error_fix(leat__error_recode(error, LEAT_ERR_IO),
                               "stop the node, and delete %s.global from its state folder",
                               table->name);
    if (leat_fail(context, leat_error_wrap(error, "the global table '%s'", table->name)) ||
        !reading->found)
        return LEAT_NULL;
    return leat_arena_copy(&task->scratch, leat_buf_bytes(&reading->value));
}
