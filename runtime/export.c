/* An export checks, then writes each task's stores, and last of all hands the offsets over. */
#include "runtime/export_private.h"

#include "base/options.h"
#include "runtime/foreign_group.h"
#include "runtime/reset_private.h"
#include "runtime/seeder.h"
#include "topology/graph.h"
#include "topology/home.h"
#include <inttypes.h>

#define BATCH_BYTES ((size_t)512 << 10)

static leat_error *check_store(const leat__exporting *self, const leat__store_layout *store,
                               const char *name)
{
    const leat__layout *layout = self->stopped.layout;
    if (!store || !layout->subtopologies[store->subtopology].partitions)
        return leat_error_fix(
            leat_error_new(LEAT_ERR_NOT_FOUND, "'%s' has no store '%s'", layout->application, name),
            "name one that it has run with, as `describe` shows them");
    if (self->options.flags & LEAT_EXPORT_JSON && !store->value->to_json)
        return leat_error_fix(
            leat_error_new(LEAT_ERR_TOPOLOGY, "the serde of the store '%s' gives no JSON", name),
            "give it a `to_json`, or export the bytes as they are");
    return NULL;
}

static leat_error *add_job(leat__exporting *self, const char *given)
{
    const leat__layout *layout = self->stopped.layout;
    leat_arena *arena = &self->stopped.arena;
    size_t size = self->options.to ? strcspn(given, "=") : strlen(given);
    const char *name = leat_arena_printf(arena, "%.*s", (int)size, given).data;
    const char *topic = self->options.topic;
    if (!topic)
        topic = leat_arena_printf(arena, "%s-%s-changelog", self->options.to,
                                  given[size] ? given + size + 1 : given)
                    .data;
    leat_bytes origin = leat_arena_printf(arena, "%s/%.*s", layout->application, (int)size, given);
    if (arena->failed) return leat_error_no_memory();
    const leat__store_layout *store = leat__layout_store(layout, name);
    leat_error *error = check_store(self, store, name);
    if (error || !store || (error = leat__check_topic(topic))) return error;
    for (size_t i = 0; i < self->job_count; i++)
        if (strcmp(self->jobs[i].topic, topic) == 0)
            return leat_error_new(LEAT_ERR_ARGUMENT, "two stores would go to '%s'", topic);
    self->jobs[self->job_count++] =
        (leat__export_job){store, topic, layout->subtopologies[store->subtopology].partitions,
                           .header = {LEAT_LITERAL(LEAT_HEADER_EXPORT), origin}};
    return NULL;
}

static leat_error *list_jobs(leat__exporting *self)
{
    leat_arena *arena = &self->stopped.arena;
    size_t count = 0;
    while (self->options.stores[count])
        count++;
    self->jobs = leat__arena_array(arena, count, sizeof *self->jobs);
    const char **topics = leat__arena_array(arena, count, sizeof *topics);
    const char *id =
        leat_arena_printf(arena, "%s-leat-export", self->stopped.layout->application).data;
    if (arena->failed) return leat_error_no_memory();
    self->outbox =
        (leat__outbox){self->stopped.platform, .options = {id, topics, count, BATCH_BYTES}};
    leat_error *error = NULL;
    for (size_t i = 0; i < count && !error; i++)
        if (!(error = add_job(self, self->options.stores[i]))) topics[i] = self->jobs[i].topic;
    return error;
}

static void note_offsets(const leat__layout *layout, const leat__stopped_task *task,
                         leat_buf *places)
{
    for (size_t i = 0; i < task->subtopology->input_count; i++) {
        const leat__topic *topic = &layout->topics[task->subtopology->inputs[i]];
        leat__place place = {topic->name, task->partition, task->offsets[i].offset, ""};
        if (topic->kind == LEAT__TOPIC_SOURCE && place.offset >= 0)
            leat_buf_append(places, (leat_bytes){&place, sizeof place});
    }
}

/* Kafka Streams reads what is left in the inputs, but not what is left in leat's repartitions. */
static leat_error *gather_offsets(leat__exporting *self, leat_buf *places)
{
    leat__stopped *stopped = &self->stopped;
    const leat__layout *layout = stopped->layout;
    leat_error *error = NULL;
    for (size_t i = 0; i < layout->subtopology_count; i++) {
        leat__stopped_task task = {.subtopology = &layout->subtopologies[i]};
        for (; task.partition < task.subtopology->partitions && !error; task.partition++) {
            error = leat__stopped_load(stopped, &task, false);
            if (!error) error = leat__stopped_check_drained(stopped, &task, false);
            if (!error) note_offsets(layout, &task, places);
            leat__stopped_unload(&stopped->inspection, &task);
        }
    }
    return !error && places->failed ? leat_error_no_memory() : error;
}

static leat_error *export_subtopology(leat__exporting *self, size_t index)
{
    leat__stopped_task task = {.subtopology = &self->stopped.layout->subtopologies[index]};
    leat_error *error = NULL;
    for (; task.partition < task.subtopology->partitions && !error; task.partition++) {
        for (leat__export_job *job = self->jobs; job < self->jobs + self->job_count && !error;
             job++) {
            if (job->store->subtopology != index) continue;
            if (!task.state) error = leat__stopped_load(&self->stopped, &task, true);
            if (!error) error = leat__export_task(self, job, &task);
        }
        leat__stopped_unload(&self->stopped.inspection, &task);
    }
    return error;
}

static leat_error *export_stores(leat__exporting *self)
{
    /* That ends any transaction which an interrupted export left open in the topics. */
    leat_error *error = self->applies ? leat__outbox_connect(&self->outbox) : NULL;
    for (size_t i = 0; i < self->job_count && !error; i++)
        error = leat__export_check_topic(self, &self->jobs[i]);
    for (size_t i = 0; i < self->job_count && self->applies && !error; i++)
        error = leat__export_make_topic(self, &self->jobs[i]);
    for (size_t i = 0; i < self->stopped.layout->subtopology_count && !error; i++)
        error = export_subtopology(self, i);
    if (!error) error = leat__outbox_commit(&self->outbox);
    if (!error) error = leat__stopped_check_still(&self->stopped);
    for (const leat__export_job *job = self->jobs; job < self->jobs + self->job_count && !error;
         job++)
        leat__log_printf(&self->log, LEAT_LOG_INFO,
                         "%s: %" PRIu64 " entries and %" PRIu64 " tombstones for the topic '%s'",
                         job->store->name, job->records, job->tombstones, job->topic);
    return error;
}

static void tell_the_rest(const leat__exporting *self)
{
    const leat__layout *layout = self->stopped.layout;
    for (const leat__store_layout *store = layout->stores;
         store < layout->stores + layout->store_count; store++) {
        bool is_left = !leat__is_of_sink(layout, store) &&
                       leat__home_of(layout, store).kind != LEAT__HOME_DERIVED;
        for (size_t i = 0; i < self->job_count; i++)
            is_left &= self->jobs[i].store != store;
        if (is_left) leat__log_printf(&self->log, LEAT_LOG_INFO, "%s: stays behind", store->name);
    }
}

/* One that runs has its changelogs, in which an offset would mean nothing to it. */
static leat_error *check_heir_stopped(leat__exporting *self, leat__platform *theirs)
{
    leat__topic_info info = {0};
    leat__place place = {0};
    bool runs = false;
    leat_error *error = leat__check_stopped(theirs, self->options.to);
    for (size_t i = 0; i < self->job_count && !error && !info.partitions; i++)
        error = theirs->describe_topic(theirs, place.topic = self->jobs[i].topic, &info);
    if (!error && info.partitions)
        error = leat__kafka_has_hidden_members(theirs, place, NULL, &self->stopped.arena, &runs);
    if (error || !runs) return error;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_KAFKA, "'%s' is running: its group has members", self->options.to),
        "stop it; an instance that has not left the group stays a member until its session ends");
}

static leat_error *hand_over(leat__exporting *self)
{
    const char *group = self->options.to;
    leat__platform *theirs = NULL;
    leat_buf places = {0};
    leat_error *error = leat__platform_open(self->stopped.settings, group, (leat__log){0}, &theirs);
    if (!error) error = check_heir_stopped(self, theirs);
    if (!error) error = gather_offsets(self, &places);
    if (!error) error = export_stores(self);
    size_t count = places.size / sizeof(leat__place);
    if (!error && self->applies && count)
        error = leat_error_wrap(leat__kafka_set_offsets(theirs, (const void *)places.data, count),
                                "setting the offsets of '%s'", group);
    if (!error) {
        tell_the_rest(self);
        leat__log_printf(&self->log, LEAT_LOG_INFO,
                         "the group '%s' %s the offsets of %zu partitions", group,
                         self->applies ? "has" : "would get", count);
    }
    if (theirs) theirs->close(theirs);
    leat_buf_free(&places);
    return error;
}

static leat_error *check_options(const leat_export_options *options)
{
    if (options->flags & ~(uint64_t)(LEAT_EXPORT_APPLY | LEAT_EXPORT_REPLACE | LEAT_EXPORT_JSON))
        return leat_error_new(LEAT_ERR_ARGUMENT, "an export's flag is no leat_export_flag");
    if (!options->stores || !options->stores[0])
        return leat_error_new(LEAT_ERR_ARGUMENT, "an export needs a store");
    if (!options->topic == !options->to)
        return leat_error_new(LEAT_ERR_ARGUMENT, "an export needs a `topic` or a `to`, not both");
    return NULL;
}

leat_error *leat_export(leat_topology *topology, const leat_settings *settings,
                        const leat_export_options *options)
{
    if (!settings) return leat_error_new(LEAT_ERR_ARGUMENT, "an export needs settings");
    leat__exporting self = {0};
    leat_error *error = LEAT__OPTIONS_READ(leat_export_options, &self.options, options);
    self.applies = self.options.flags & LEAT_EXPORT_APPLY;
    self.log = (leat__log){self.options.log, self.options.log_user, LEAT_LOG_INFO};
    if (!error) error = check_options(&self.options);
    if (!error) error = leat_topology_finish(topology, settings);
    if (!error) error = leat__stopped_open(&self.stopped, topology, settings, NULL);
    if (!error && self.stopped.plan) error = leat__plan_check_open(self.stopped.plan->body);
    if (!error) error = leat__stopped_check(&self.stopped);
    if (!error) error = list_jobs(&self);
    if (!error) error = self.options.to ? hand_over(&self) : export_stores(&self);
    leat__outbox_close(&self.outbox);
    leat__stopped_close(&self.stopped);
    return error;
}
