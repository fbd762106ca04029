/* What Kafka and the lake hold of an application: its latest plan, its topics, its offsets and its
 * tables. It joins no group, and makes no topic. */
#include "runtime/diff.h"

#include "lake/sink/fit.h"
#include "runtime/offline.h"
#include "runtime/stamp.h"
#include "runtime/topics.h"
#include "topology/graph.h"

typedef struct look {
    leat__diff *diff;
    leat_node node;
    leat_arena scratch;
} look;

static bool exists(const leat__topic *topic)
{
    return !leat__topic_id_equal(topic->id, (leat__topic_id){{0}});
}

/* A node stops at the first internal topic with another count than it needs. */
static leat_error *resolve(look *self)
{
    leat__diff *diff = self->diff;
    leat__layout *layout = diff->layout;
    int32_t *counts = leat__arena_array(&diff->arena, layout->topic_count, sizeof *counts);
    if (!counts) return leat_error_no_memory();
    for (size_t i = 0; i < layout->topic_count; i++) {
        leat__topic *topic = &layout->topics[i];
        if (topic->kind != LEAT__TOPIC_CHANGELOG && topic->kind != LEAT__TOPIC_REPARTITION)
            continue;
        counts[i] = topic->partitions;
        topic->partitions = 0;
    }
    leat_error *error = leat__layout_resolve(layout);
    if (error) return leat__diff_refuse(diff, error);
    for (size_t i = 0; i < layout->topic_count; i++) {
        const leat__topic *topic = &layout->topics[i];
        bool is_in_plan = topic->kind == LEAT__TOPIC_CHANGELOG && diff->plan;
        if (counts[i] && counts[i] != topic->partitions && !is_in_plan)
            leat__diff_note(diff, LEAT_DIFF_MIGRATION, LEAT__RESCALE_ADVICE,
                            "the topic '%s' has %d partitions, and this build needs %d",
                            topic->name, counts[i], topic->partitions);
    }
    return (diff->ours = leat__shapes_of(layout, &diff->arena)) ? NULL : leat_error_no_memory();
}

/* The log's ends and the group's offsets. There are none if there is no such topic. */
static leat_error *survey(look *self, const char *topic, leat__place **ends,
                          leat__place **committed, size_t *count)
{
    leat__platform *platform = self->node.platform;
    leat__topic_info info = {0};
    leat_error *error = platform->describe_topic(platform, topic, &info);
    if (error || !(*count = (size_t)info.partitions)) return error;
    error = leat__topic_offsets(platform, topic, info.partitions, LEAT__HIGH_WATERMARK,
                                &self->scratch, ends);
    if (error) return error;
    if (!(*committed = leat__arena_array(&self->scratch, *count, sizeof **committed)))
        return leat_error_no_memory();
    memcpy(*committed, *ends, *count * sizeof **ends);
    return platform->committed_offsets(platform, *committed, *count);
}

static leat_error *check_foreign(look *self, const leat__subtopology *subtopology)
{
    const leat__layout *layout = self->diff->layout;
    if (exists(&layout->topics[subtopology->changelog]) ||
        strstr(leat_settings_get(self->diff->settings, "start.accept"), "foreign-offsets"))
        return NULL;
    for (size_t i = 0; i < subtopology->input_count; i++) {
        const char *topic = layout->topics[subtopology->inputs[i]].name;
        leat__place *ends = NULL, *committed = NULL;
        size_t count = 0, at = 0;
        leat_error *error = survey(self, topic, &ends, &committed, &count);
        if (error) return error;
        while (at < count &&
               (committed[at].offset < 0 || leat__stamp_read(&committed[at], &(leat__stamp){0})))
            at++;
        if (at < count)
            leat__diff_note(
                self->diff, LEAT_DIFF_MIGRATION,
                "nodes refuse that, so run `import`, or set start.accept=foreign-offsets",
                "the group has another application's offsets for '%s'", topic);
    }
    return NULL;
}

/* The offset after a partition's last record is a commit marker. Offsets that have expired count
 * as read if the log has been purged. */
static leat_error *has_unread(look *self, const char *topic, bool *unread)
{
    leat__place *ends = NULL, *committed = NULL, *starts = NULL;
    size_t count = 0;
    leat_error *error = survey(self, topic, &ends, &committed, &count);
    if (!error && count)
        error = leat__topic_offsets(self->node.platform, topic, (int32_t)count, LEAT__LOG_START,
                                    &self->scratch, &starts);
    for (size_t i = 0; !error && i < count; i++)
        *unread |=
            committed[i].offset + 1 < ends[i].offset && starts[i].offset + 1 < ends[i].offset;
    return error;
}

/* The plan remembers what builds had long ago. */
static leat_error *find_spent(look *self, size_t index, bool is_running)
{
    leat__diff *diff = self->diff;
    const Leat__Shape *shape = diff->theirs[index];
    Leat__Assignment *const *tasks = leat__plan_tasks(diff->plan->body, shape->name, &shape);
    bool is_busy = false;
    leat_error *error = NULL;
    for (size_t i = 0; i < shape->n_inputs && !error; i++) {
        const char *topic = shape->inputs[i];
        if (!leat__diff_is_repartition(diff, topic) || leat__layout_topic(diff->layout, topic) >= 0)
            continue;
        for (size_t p = 0;
             is_running && i < leat__shape_lasting_inputs(shape) && p < shape->partitions; p++)
            is_busy |= tasks[p]->active >= 0;
        error = has_unread(self, topic, &is_busy);
    }
    diff->is_spent[index] = !is_busy;
    return error;
}

static leat_error *take_shapes(look *self)
{
    leat__diff *diff = self->diff;
    leat__platform *platform = self->node.platform;
    diff->theirs = diff->plan->body->shapes;
    diff->their_count = diff->plan->body->n_shapes;
    diff->is_spent = leat__arena_array(&diff->arena, diff->their_count + 1, sizeof *diff->is_spent);
    if (!diff->is_spent) return leat_error_no_memory();
    leat__listing group = {0};
    leat_error *error = platform->describe_group(platform, &self->scratch, &group);
    for (size_t i = 0; i < diff->their_count && !error; i++)
        error = find_spent(self, i, group.member_count > 0);
    return error;
}

static leat_error *examine(look *self)
{
    leat__diff *diff = self->diff;
    const leat__layout *layout = diff->layout;
    leat_error *error = leat__topics_describe(&self->node);
    if (!error && exists(&layout->topics[layout->plan]))
        error = leat__offline_read_plan(self->node.platform, layout->topics[layout->plan].name,
                                        &diff->plan);
    if (!error) error = resolve(self);
    if (!error && diff->plan) error = take_shapes(self);
    if (!error && !diff->plan)
        leat__diff_note(diff, LEAT_DIFF_ROLLING,
                        "if it should have, check application.id and bootstrap.servers",
                        "'%s' has not run on this Kafka cluster", layout->application);
    for (size_t i = 0; i < layout->subtopology_count && !error; i++)
        error = check_foreign(self, &layout->subtopologies[i]);
    for (const leat__sink *sink = layout->topology->sinks; sink && !error; sink = sink->next)
        if (leat__is_lake_sink(&sink->calls))
            error = leat__diff_refuse(diff, leat__lake_fits_table(sink->user));
    return error;
}

leat_error *leat__diff_deployed(leat__diff *diff)
{
    look self = {diff, .node = {.layout = diff->layout}};
    diff->place = "in the cluster";
    leat_error *error = leat__platform_open(diff->settings, diff->layout->application,
                                            (leat__log){0}, &self.node.platform);
    if (!error) error = examine(&self);
    if (self.node.platform) self.node.platform->close(self.node.platform);
    leat__arena_release(&self.scratch);
    return error;
}
