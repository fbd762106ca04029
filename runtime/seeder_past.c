/* What a seeder finds in the changelogs, and taking back a seeding that was interrupted. */
#include "runtime/seeder_private.h"

#include "runtime/stamp.h"
#include <inttypes.h>

typedef struct past {
    leat__seeder *seeder;
    leat__seeded_task *task;
    leat_arena arena;
    leat__changelog_assembly assembly;
    leat__store_layout *store; /* The one that was last met. */
} past;

static leat_error *refuse_state(const leat__seeded_task *task)
{
    return leat_error_fix(leat_error_new(LEAT_ERR_TOPOLOGY, "task %s-%" PRId32 " has state already",
                                         task->subtopology->name, task->partition),
                          "choose another application.id, or drop that state with `leat reset`");
}

static leat_error *note_epoch(const leat__message *message, void *user)
{
    past *self = user;
    leat__envelope envelope;
    leat_arena_reset(&self->arena);
    leat_error *error = leat__changelog_open(message->record.value, &self->arena, &envelope);
    if (error) return error;
    if (envelope.grant < LEAT__SEEDED_GRANT) return refuse_state(self->task);
    self->task->sequence = envelope.sequence;
    self->task->grant = envelope.grant;
    return NULL;
}

/* Before the seeder has connected, an earlier one's last transaction may still be open. */
static leat_error *survey_changelog(past *self, const leat__subtopology *subtopology)
{
    leat__seeder *seeder = self->seeder;
    leat_node *node = &seeder->node;
    const leat__topic *topic = &node->layout->topics[subtopology->changelog];
    if (leat__topic_id_equal(topic->id, (leat__topic_id){{0}})) return NULL;
    leat__place *starts = NULL, *ends = NULL;
    leat_error *error = leat__topic_offsets(node->platform, topic->name, topic->partitions,
                                            LEAT__LOG_START, &node->arena, &starts);
    if (!error)
        error = leat__topic_offsets(node->platform, topic->name, topic->partitions,
                                    seeder->writer ? LEAT__HIGH_WATERMARK : LEAT__LAST_STABLE,
                                    &node->arena, &ends);
    for (int32_t i = 0; !error && i < subtopology->partitions; i++) {
        leat__seeded_task *task = self->task = &seeder->tasks[subtopology->first_task + (size_t)i];
        if (starts[i].offset > 0) return refuse_state(task);
        starts[i].offset = task->read_to;
        error =
            leat__read_through_to(&seeder->reading, starts[i], ends[i].offset, note_epoch, self);
        if (ends[i].offset > task->read_to) task->read_to = ends[i].offset;
    }
    return error;
}

leat_error *leat__seeder_survey(leat__seeder *seeder)
{
    const leat__layout *layout = seeder->node.layout;
    past self = {.seeder = seeder};
    leat_error *error = NULL;
    for (size_t i = 0; i < layout->subtopology_count && !error; i++)
        if (!seeder->tasks[layout->subtopologies[i].first_task].is_kept)
            error = survey_changelog(&self, &layout->subtopologies[i]);
    leat__arena_release(&self.arena);
    for (size_t i = 0; i < layout->task_count && seeder->found != LEAT__SEEDING_FINISHED; i++)
        if (seeder->tasks[i].sequence)
            seeder->found = seeder->tasks[i].grant == LEAT__SEEDED_GRANT
                                ? LEAT__SEEDING_FINISHED
                                : LEAT__SEEDING_INTERRUPTED;
    return error;
}

/* The build that was interrupted may have had other stores. */
static bool meet_store(past *self, leat_bytes name)
{
    leat_node *node = &self->seeder->node;
    if (!(self->store = leat__arena_array(&node->arena, 1, sizeof *self->store))) return false;
    self->store->subtopology = (size_t)(self->task->subtopology - node->layout->subtopologies);
    self->store->name =
        leat_arena_printf(&node->arena, "%.*s", (int)name.size, (const char *)name.data).data;
    return self->store->name != NULL;
}

static leat_error *delete_changes(past *self, leat_bytes body, int64_t sealed_ms)
{
    leat__changelog_reader reader = leat__changelog_read(body, sealed_ms);
    const leat__value deletion = {.written_ms = LEAT__NOT_YET_MS};
    leat_error *error = NULL;
    for (leat_bytes name, key; !error && leat__changelog_next_store(&reader, &name);) {
        if (!meet_store(self, name)) return leat_error_no_memory();
        for (leat__value value; !error && leat__changelog_next_change(&reader, &key, &value);)
            if (value.bytes.data)
                error = leat__seeder_put(self->seeder, self->store, self->task->partition, key,
                                         &deletion);
    }
    return error ? error : leat__changelog_read_error(&reader);
}

static leat_error *undo_part(const leat__message *message, void *user)
{
    past *self = user;
    leat__envelope envelope;
    leat_bytes body = LEAT_NULL;
    leat_arena_reset(&self->arena);
    leat_error *error = leat__changelog_open(message->record.value, &self->arena, &envelope);
    if (!error) error = leat__changelog_assemble(&self->assembly, &envelope, &body);
    return error || !body.data ? error : delete_changes(self, body, envelope.sealed_ms);
}

leat_error *leat__seeder_undo(leat__seeder *seeder)
{
    const leat__layout *layout = seeder->node.layout;
    /* The visitor may survey, which needs the seeder's own reader. */
    leat__read_through reading = {.platform = seeder->node.platform};
    past self = {.seeder = seeder};
    leat_error *error = NULL;
    for (size_t i = 0; i < layout->task_count && !error; i++) {
        self.task = &seeder->tasks[i];
        leat__place start = {layout->topics[self.task->subtopology->changelog].name,
                             self.task->partition, 0, ""};
        error = leat__read_through_to(&reading, start, self.task->read_to, undo_part, &self);
    }
    leat__read_through_close(&reading);
    leat_buf_free(&self.assembly.body);
    leat__arena_release(&self.arena);
    return error ? error : leat__seeder_commit(seeder, true, NULL, 0);
}
