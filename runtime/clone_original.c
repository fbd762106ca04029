/* Reading a clone's original, and finding the clone's place in its own inputs. */
#include "runtime/clone_private.h"

#include "topology/graph.h"
#include <inttypes.h>

static leat_error *check_repartitions(const leat__cloning *self)
{
    const leat__layout *layout = self->original.layout;
    if (self->options.flags & LEAT_CLONE_ASSUME_DRAINED) return NULL;
    for (const leat__topic *topic = layout->topics; topic < layout->topics + layout->topic_count;
         topic++)
        if (topic->kind == LEAT__TOPIC_REPARTITION &&
            (!topic->two_phase || self->options.sinks == LEAT_CLONE_KEEP_SINKS))
            return leat_error_fix(
                leat_error_new(LEAT_ERR_TOPOLOGY,
                               "snapshots cannot show that nothing was on its way through '%s'",
                               topic->name),
                "clone with the original's Kafka; or, if `leat snapshot take` ran while it was "
                "drained, add --assume-drained");
    return NULL;
}

leat_error *leat__clone_open_original(leat__cloning *self, const leat_topology *topology,
                                      const leat_settings *settings)
{
    leat__stopped *original = &self->original;
    leat_error *error = NULL;
    if (self->options.flags & LEAT_CLONE_SNAPSHOTS_ONLY) {
        error = leat__layout_of_other(topology, settings, self->options.from, &original->layout);
        if (!error) error = check_repartitions(self);
        if (!error) error = leat__remains_open(settings, self->options.from, true, &self->remains);
    } else {
        error = leat__stopped_open(original, topology, settings, self->options.from);
        if (!error && original->plan) error = leat__plan_check_open(original->plan->body);
        if (!error) error = leat__stopped_check(original);
    }
    return leat_error_wrap(error, "the original");
}

static leat_error *load_snapshot(leat__cloning *self, leat__stopped_task *task, int32_t *partitions)
{
    const leat__subtopology *subtopology = task->subtopology;
    const char *remark = NULL;
    leat_error *error = leat__remains_load(self->remains, subtopology->name, task->partition,
                                           &task->state, &remark);
    /* An older snapshot would be of another moment than the other tasks'. */
    if (!error && remark)
        error = leat_error_fix(leat_error_new(LEAT_ERR_DATA_LOSS, "%s", remark),
                               "check archive.url and the original's id, and that `leat snapshot "
                               "take` ran before it stopped");
    if (!error) error = leat__stopped_read_progress(task);
    if (error)
        return leat_error_wrap(error, "task %s-%" PRId32, subtopology->name, task->partition);
    task->offsets =
        leat__arena_array(&task->arena, subtopology->input_count, sizeof *task->offsets);
    for (size_t i = 0; task->offsets && i < subtopology->input_count; i++) {
        leat__topic *topic = &self->original.layout->topics[subtopology->inputs[i]];
        const leat__input_progress *known = leat__progress_input(&task->progress, topic->name);
        task->offsets[i] = known ? known->next : (leat__offset){-1, 0};
        if (known) topic->id = known->id;
    }
    *partitions = (int32_t)task->progress.partitions;
    return task->offsets ? NULL : leat_error_no_memory();
}

leat_error *leat__clone_load(leat__cloning *self, leat__stopped_task *task, bool needs_state)
{
    size_t index = (size_t)(task->subtopology - self->original.layout->subtopologies);
    int32_t had = task->subtopology->partitions,
            has = self->layout->subtopologies[index].partitions;
    leat_error *error = self->remains ? load_snapshot(self, task, &had) : NULL;
    if (!error && had != has)
        return leat_error_fix(
            leat_error_new(LEAT_ERR_TOPOLOGY,
                           "'%s' has %" PRId32 " partitions in the original, and %" PRId32 " here",
                           task->subtopology->name, had, has),
            "give the clone's inputs as many as the original's, and rescale it afterwards");
    return error || self->remains ? error : leat__stopped_load(&self->original, task, needs_state);
}

void leat__clone_unload(leat__cloning *self, leat__stopped_task *task)
{
    leat__stopped_unload(self->remains ? &self->remains->inspection : &self->original.inspection,
                         task);
}

static leat_error *check_choice(int64_t choice, bool is_same_topic)
{
    if (choice == LEAT_CLONE_SAME_TOPICS && !is_same_topic)
        return leat_error_fix(
            leat_error_new(LEAT_ERR_TOPOLOGY, "it is not the topic that the original read"),
            "say where to go on in it, with --offsets start, end, same or group");
    if (choice == LEAT_CLONE_FROM_START && is_same_topic)
        return leat_error_fix(leat_error_new(LEAT_ERR_TOPOLOGY,
                                             "it is the topic that the original "
                                             "read, so records would count twice"),
                              "leave out --offsets");
    return NULL;
}

/* `place` comes with the original's offset. */
static leat_error *choose_offset(const leat__cloning *self, leat__place *place)
{
    leat__platform *platform = leat__seeder_platform(self->seeder);
    int64_t choice = self->options.offsets;
    leat__place start = *place, end = *place;
    leat_error *error = platform->list_offsets(platform, LEAT__LOG_START, &start, 1);
    if (!error) error = platform->list_offsets(platform, LEAT__HIGH_WATERMARK, &end, 1);
    if (!error && choice == LEAT_CLONE_FROM_GROUP)
        error = platform->stable_offsets(platform, place, 1);
    if (error) return error;
    if (choice == LEAT_CLONE_FROM_START) place->offset = start.offset;
    if (choice == LEAT_CLONE_FROM_END) place->offset = end.offset;
    if (place->offset < 0 && start.offset == end.offset) place->offset = end.offset;
    if (place->offset < 0)
        return leat_error_fix(leat_error_new(LEAT_ERR_NOT_FOUND, "the group has no offset for it"),
                              "set the offsets of the clone's group, or choose other --offsets");
    if (place->offset >= start.offset && place->offset <= end.offset) return NULL;
    return leat_error_fix(leat_error_new(LEAT_ERR_DATA_LOSS,
                                         "the clone would go on at offset %" PRId64
                                         ", but the log runs from %" PRId64 " to %" PRId64,
                                         place->offset, start.offset, end.offset),
                          "wait for the mirror, or choose other --offsets");
}

static leat_error *place_input(leat__cloning *self, int32_t topic, leat__place place)
{
    int64_t choice = self->options.offsets;
    leat_error *error =
        check_choice(choice, leat__topic_id_equal(self->layout->topics[topic].id,
                                                  self->original.layout->topics[topic].id));
    /* Otherwise the clone reads what the original has not. */
    bool needs_drained = choice == LEAT_CLONE_FROM_START || choice == LEAT_CLONE_FROM_END;
    if (!error && needs_drained && !self->remains)
        error = leat__stopped_check_read(&self->original, place, NULL, 0);
    if (!error) error = choose_offset(self, &place);
    if (!error) leat__seeder_set_offset(self->seeder, topic, place.partition, place.offset);
    return leat_error_wrap(error, "the input '%s', partition %" PRId32, place.topic,
                           place.partition);
}

leat_error *leat__clone_place_inputs(leat__cloning *self, const leat__stopped_task *task)
{
    leat_error *error = NULL;
    if (!self->remains)
        error = leat__stopped_check_drained(&self->original, task,
                                            self->options.sinks == LEAT_CLONE_KEEP_SINKS);
    for (size_t i = 0; i < task->subtopology->input_count && !error; i++) {
        int32_t index = task->subtopology->inputs[i];
        const leat__topic *topic = &self->layout->topics[index];
        leat__place place = {topic->name, task->partition, task->offsets[i].offset, ""};
        if (topic->kind == LEAT__TOPIC_SOURCE && place.offset >= 0)
            error = place_input(self, index, place);
    }
    return error;
}
