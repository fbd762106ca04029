/* A task is read as a node that was granted it would: the stable offsets, then the ends of the
 * logs, then a base and the changelog; and start.c decides whether that is all of it. */
#include "runtime/stopped.h"

#include "runtime/config.h"
#include "runtime/seeder.h"
#include "runtime/shape.h"
#include "runtime/stamp.h"
#include <inttypes.h>

static leat_error *describe_topics(leat__stopped *self)
{
    leat__layout *layout = self->layout;
    for (leat__topic *topic = layout->topics; topic < layout->topics + layout->topic_count;
         topic++) {
        leat__topic_info info = {0};
        leat_error *error = self->platform->describe_topic(self->platform, topic->name, &info);
        if (error) return leat_error_wrap(error, "looking for topic '%s'", topic->name);
        topic->partitions = info.partitions;
        topic->id = info.id;
    }
    for (size_t i = 0; i < layout->subtopology_count; i++)
        layout->subtopologies[i].partitions =
            layout->topics[layout->subtopologies[i].changelog].partitions;
    const leat__topic *plans = &layout->topics[layout->plan];
    return plans->partitions ? leat__offline_read_plan(self->platform, plans->name, &self->plan)
                             : NULL;
}

leat_error *leat__layout_of_other(const leat_topology *topology, const leat_settings *settings,
                                  const char *application, leat__layout **out)
{
    leat_settings *theirs = leat_settings_new();
    if (!theirs) return leat_error_no_memory();
    leat_error *error = leat_settings_set(theirs, "application.id", application);
    if (!error)
        error = leat_settings_set(theirs, "input.partitioner",
                                  leat_settings_get(settings, "input.partitioner"));
    if (!error) error = leat__layout_new(topology, theirs, out);
    leat_settings_free(theirs);
    return error;
}

leat_error *leat__stopped_look(leat__stopped *self, const leat_topology *topology,
                               const leat_settings *settings, const char *application)
{
    *self = (leat__stopped){.settings = settings};
    if (!application) application = leat_settings_get(settings, "application.id");
    leat_error *error = leat__layout_of_other(topology, settings, application, &self->layout);
    if (error) return error;
    application = self->layout->application;
    if ((error = leat__platform_open(settings, application, (leat__log){0}, &self->platform)))
        return error;
    self->reading.platform = self->platform;
    return describe_topics(self);
}

leat_error *leat__stopped_open(leat__stopped *self, const leat_topology *topology,
                               const leat_settings *settings, const char *application)
{
    leat_error *error = leat__stopped_look(self, topology, settings, application);
    return error ? error : leat__check_stopped(self->platform, self->layout->application);
}

void leat__stopped_close(leat__stopped *self)
{
    leat__inspection_close(&self->inspection);
    leat_objects_close(self->objects);
    leat__read_through_close(&self->reading);
    if (self->platform) self->platform->close(self->platform);
    leat__plan_release(self->plan);
    leat__layout_free(self->layout);
    leat__arena_release(&self->arena);
    *self = (leat__stopped){0};
}

leat_error *leat__stopped_check(leat__stopped *self)
{
    const leat__layout *layout = self->layout;
    bool has_run = false;
    for (size_t i = 0; i < layout->subtopology_count; i++)
        has_run |= layout->subtopologies[i].partitions > 0;
    if (!has_run)
        return leat_error_fix(
            leat_error_new(LEAT_ERR_NOT_FOUND, "'%s' has no changelog", layout->application),
            "give the settings that the application's nodes have");
    if (!self->plan) return NULL;
    Leat__Shape **shapes = leat__shapes_of(layout, &self->arena);
    if (!shapes) return leat_error_no_memory();
    /* A rescale may come with other inputs. */
    const Leat__Plan *plan = self->plan->body;
    for (size_t i = 0; i < layout->subtopology_count; i++) {
        size_t known = leat__shape_index(plan->shapes, plan->n_shapes, shapes[i]->name, i);
        if (known == plan->n_shapes) continue;
        shapes[i]->inputs = plan->shapes[known]->inputs;
        shapes[i]->n_inputs = plan->shapes[known]->n_inputs;
    }
    return leat__shapes_check(plan->shapes, plan->n_shapes, shapes, layout->subtopology_count);
}

static leat_error *find_extent(leat__platform *platform, leat__place place, leat__extent *extent)
{
    leat_error *error = platform->list_offsets(platform, LEAT__LOG_START, &place, 1);
    extent->start = place.offset;
    if (!error) error = platform->list_offsets(platform, LEAT__HIGH_WATERMARK, &place, 1);
    extent->end = place.offset;
    return error;
}

static leat_error *survey_task(leat__stopped *self, const leat__stopped_task *task,
                               leat__survey *survey)
{
    const leat__topic *topics = self->layout->topics;
    leat_error *error = NULL;
    survey->input_count = task->subtopology->input_count;
    for (size_t i = 0; i < survey->input_count && !error; i++) {
        const leat__topic *topic = &topics[task->subtopology->inputs[i]];
        leat__surveyed_input *input = &survey->inputs[i];
        *input = (leat__surveyed_input){.read = task->partition < topic->partitions,
                                        .internal = topic->kind == LEAT__TOPIC_REPARTITION,
                                        .id = topic->id,
                                        .committed = {topic->name, task->partition, -1, ""}};
        if (!input->read) continue;
        error = leat__offline_offsets(self->platform, self->settings, &input->committed, 1);
        if (!error) error = find_extent(self->platform, input->committed, &input->log);
    }
    leat__place log = {topics[task->subtopology->changelog].name, task->partition, 0, ""};
    return error ? error : find_extent(self->platform, log, &survey->changelog);
}

/* False unless a node has committed them all. */
static bool take_offsets(const leat__survey *survey, leat__offset *offsets)
{
    for (size_t i = 0; i < survey->input_count; i++) {
        const leat__surveyed_input *input = &survey->inputs[i];
        leat__stamp stamp = {0};
        if (input->read && !leat__stamp_read(&input->committed, &stamp)) return false;
        offsets[i] = (leat__offset){input->committed.offset, stamp.index};
    }
    return true;
}

static leat_error *open_folder(leat__stopped *self)
{
    if (self->inspection.storage) return NULL;
    const char *url = leat_settings_get(self->settings, "archive.url");
    leat_error *error = url ? leat_objects_open(url, NULL, &self->objects) : NULL;
    if (error) return leat_error_wrap(error, "archive.url");
    leat__storage_options options = {
        .memory_bytes = (size_t)leat_settings_get_int(self->settings, "memory.bytes"),
        .archive = self->objects,
        .application = self->layout->application};
    return leat__inspection_open(options, &self->inspection);
}

typedef struct replay {
    leat__storage *storage;
    leat__state *state;
} replay;

static leat_error *apply_record(const leat__message *message, void *user)
{
    const replay *self = user;
    leat_error *error = leat__state_apply(self->state, message->offset, message->record.value);
    if (!error && leat__storage_crowded(self->storage)) error = leat__state_flush(self->state);
    leat__state_tidy(self->state);
    return error;
}

static leat_error *read_log(leat__stopped *self, const leat__stopped_task *task,
                            const leat__survey *survey, leat__start_rules rules)
{
    leat__place from = {self->layout->topics[task->subtopology->changelog].name, task->partition,
                        leat__state_position(task->state, NULL).next_offset, ""};
    if (from.offset < survey->changelog.start) from.offset = survey->changelog.start;
    leat_error *error =
        leat__read_through_to(&self->reading, from, survey->changelog.end, apply_record,
                              &(replay){self->inspection.storage, task->state});
    if (error) return error;
    leat__position position = leat__state_position(task->state, NULL);
    if (position.partial_since || (!position.sequence && survey->changelog.start > 0))
        return leat_error_fix(
            leat_error_new(LEAT_ERR_DATA_LOSS,
                           "the changelog has been trimmed, and no snapshot reaches it"),
            "give archive.url as the nodes have it; or run a node that has the task on its disk, "
            "and then `leat snapshot take`");
    error = leat__start_check_state(survey, rules, position);
    return error ? error : leat__state_flush(task->state);
}

/* `snapshot` is NULL for none. */
static leat_error *open_base(leat__stopped *self, const leat__shelf *shelf, const char *snapshot,
                             leat__state **state)
{
    leat__manifest *manifest = NULL;
    leat_error *error = snapshot ? leat__manifest_load(&shelf->archive, snapshot, &manifest)
                                 : leat__state_open(self->inspection.storage, shelf->task,
                                                    shelf->changelog_id, state);
    if (error) return error;
    if (manifest)
        error = leat__inspection_load(&self->inspection, shelf, manifest, state);
    else
        leat__state_begin_anywhere(*state);
    leat__manifest_free(manifest);
    return error;
}

static bool is_lacking(const leat_error *error)
{
    return leat__is_damage(error) || leat_error_get_code(error) == LEAT_ERR_DATA_LOSS;
}

/* Each snapshot from the newest, and then the log alone. The first failure says most. */
static leat_error *restore(leat__stopped *self, leat__stopped_task *task, const char *name,
                           const leat__survey *survey, leat__start_rules rules)
{
    leat__shelf shelf = {.task = name,
                         .changelog_id = self->layout->topics[task->subtopology->changelog].id};
    leat_error *error = open_folder(self), *first = NULL;
    shelf.archive =
        leat__archive_of(self->objects, self->layout->application, name, shelf.changelog_id);
    if (!error && self->objects)
        error = leat__archive_list(&shelf.archive, LEAT__SNAPSHOTS_FOLDER, &task->arena,
                                   &shelf.snapshots);
    if (error) return error;
    for (size_t left = shelf.snapshots.count + 1; left-- > 0;) {
        error = open_base(self, &shelf, left ? shelf.snapshots.items[left - 1].name : NULL,
                          &task->state);
        if (!error) error = read_log(self, task, survey, rules);
        if (!is_lacking(error)) {
            leat_error_free(first);
            return error;
        }
        leat__inspection_unload(&self->inspection, task->state);
        task->state = NULL;
        if (first)
            leat_error_free(error);
        else
            first = error;
    }
    return first;
}

leat_error *leat__stopped_read_progress(leat__stopped_task *task)
{
    leat_buf bytes = leat_arena_buf(&task->arena);
    leat__state_position(task->state, &bytes);
    if (bytes.failed) return leat_error_no_memory();
    return leat__progress_decode(leat_buf_bytes(&bytes), &task->arena, &task->progress);
}

leat_error *leat__stopped_load(leat__stopped *self, leat__stopped_task *task, bool needs_state)
{
    size_t count = task->subtopology->input_count;
    leat__start_rules rules = leat__config_read(self->settings).start;
    leat__survey *survey =
        leat__arena_array(&task->arena, 1, sizeof *survey + count * sizeof *survey->inputs);
    task->offsets = leat__arena_array(&task->arena, count, sizeof *task->offsets);
    const char *name =
        leat_arena_printf(&task->arena, "%s-%" PRId32, task->subtopology->name, task->partition)
            .data;
    if (task->arena.failed) return leat_error_no_memory();
    leat_error *error = survey_task(self, task, survey);
    if (!error && !needs_state && take_offsets(survey, task->offsets)) return NULL;
    if (!error) error = restore(self, task, name, survey, rules);
    if (!error) error = leat__stopped_read_progress(task);
    if (!error)
        error = leat__start_offsets(survey, rules, leat__state_position(task->state, NULL),
                                    &task->progress, task->offsets);
    return leat_error_wrap(error, "task %s", name);
}

void leat__stopped_unload(const leat__inspection *inspection, leat__stopped_task *task)
{
    leat__inspection_unload(inspection, task->state);
    leat__arena_release(&task->arena);
    *task = (leat__stopped_task){.subtopology = task->subtopology, .partition = task->partition};
}
