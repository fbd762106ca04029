/* A seeding is many transactions, and must count as one. So every epoch but a task's last has the
 * grant LEAT__SEEDING_GRANT, at which start.c refuses to begin:
 *
 *   transaction   epochs                          grant
 *   first         one for every task, empty       seeding
 *   any number    for the tasks that got entries  seeding
 *   last          one for every task; offsets     seeded
 *
 * A repeat deletes, in further epochs, all that the earlier one put. That needs no right to delete
 * topics or records, and a copy which has read the earlier epochs stays valid. */
#include "runtime/seeder_private.h"

#include "runtime/offline.h"
#include "runtime/stamp.h"
#include "runtime/system.h"
#include "runtime/topics.h"
#include "topology/graph.h"
#include <stdlib.h>

#define TOPIC_PATIENCE_MS 30000
#define RETRY_MS 200

leat_error *leat__check_stopped(leat__platform *platform, const char *group)
{
    leat_arena arena = {0};
    leat__listing listing = {0};
    leat_error *error = platform->describe_group(platform, &arena, &listing);
    leat__arena_release(&arena);
    if (error || listing.member_count == 0) return error;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_KAFKA, "'%s' is running: its group has %zu member%s", group,
                       listing.member_count, listing.member_count == 1 ? "" : "s"),
        "stop every node; one that was killed stays a member for session.timeout.ms");
}

static leat_error *list_tasks(leat__seeder *seeder, const bool *kept)
{
    leat_node *node = &seeder->node;
    const leat__layout *layout = node->layout;
    size_t topics = layout->topic_count;
    seeder->tasks = leat__arena_array(&node->arena, layout->task_count + 1, sizeof *seeder->tasks);
    seeder->offsets = leat__arena_array(&node->arena, topics, sizeof *seeder->offsets);
    node->topic_names = leat__arena_array(&node->arena, topics, sizeof *node->topic_names);
    node->retentions_ms = leat__arena_array(&node->arena, topics, sizeof *node->retentions_ms);
    for (size_t i = 0; i < topics && !node->arena.failed; i++) {
        size_t count = (size_t)layout->topics[i].partitions;
        node->topic_names[i] = layout->topics[i].name;
        seeder->offsets[i] = leat__arena_array(&node->arena, count + 1, sizeof(int64_t));
        for (size_t at = 0; seeder->offsets[i] && at < count; at++)
            seeder->offsets[i][at] = -1;
    }
    if (node->arena.failed) return leat_error_no_memory();
    for (size_t i = 0; i < layout->subtopology_count; i++) {
        const leat__subtopology *subtopology = &layout->subtopologies[i];
        for (int32_t at = 0; at < subtopology->partitions; at++)
            seeder->tasks[subtopology->first_task + (size_t)at] =
                (leat__seeded_task){.subtopology = subtopology,
                                    .partition = at,
                                    .is_kept = kept && kept[i],
                                    .progress.stream_time_ms = -1,
                                    .progress.partitions = (uint32_t)subtopology->partitions};
    }
    return NULL;
}

/* Its changelogs may be gone or half filled, and it would take these seeds for its own. */
static leat_error *check_no_rescale(leat_node *node)
{
    const char *topic = node->layout->topics[node->layout->plan].name;
    leat__topic_info info = {0};
    leat__plan *plan = NULL;
    leat_error *error = node->platform->describe_topic(node->platform, topic, &info);
    if (!error && info.partitions) error = leat__offline_read_plan(node->platform, topic, &plan);
    if (!error && plan) error = leat__plan_check_open(plan->body);
    leat__plan_release(plan);
    return error;
}

leat_error *leat__seeder_open(leat_topology *topology, const leat_settings *settings, leat__log log,
                              leat__seeder **out)
{
    return leat__seeder_open_part(topology, settings, log, NULL, out);
}

leat_error *leat__seeder_open_part(leat_topology *topology, const leat_settings *settings,
                                   leat__log log, const bool *kept, leat__seeder **out)
{
    leat__seeder *seeder = calloc(1, sizeof *seeder);
    if (!seeder) return leat_error_no_memory();
    leat_node *node = &seeder->node;
    node->settings = settings;
    node->config = leat__config_read(settings);
    node->log = log;
    leat_error *error = leat_topology_finish(topology, settings);
    if (!error) error = leat__layout_new(topology, settings, &node->layout);
    if (!error)
        error = leat__platform_open(settings, node->layout->application, log, &node->platform);
    seeder->reading.platform = node->platform;
    if (!error) error = leat__check_stopped(node->platform, node->layout->application);
    if (!error && !kept) error = check_no_rescale(node);
    if (!error) error = leat__topics_describe(node);
    if (!error) error = leat__layout_resolve(node->layout);
    if (!error) error = list_tasks(seeder, kept);
    if (!error) error = leat__seeder_survey(seeder);
    if (error)
        leat__seeder_close(seeder);
    else
        *out = seeder;
    return error;
}

const leat__layout *leat__seeder_layout(const leat__seeder *seeder)
{
    return seeder->node.layout;
}

leat__platform *leat__seeder_platform(const leat__seeder *seeder)
{
    return seeder->node.platform;
}

leat__seeding leat__seeder_found(const leat__seeder *seeder)
{
    return seeder->found;
}

static leat_error *make_topics(leat_node *node)
{
    int64_t until_ms = leat__system_now_ms() + TOPIC_PATIENCE_MS;
    for (size_t i = 0; i < node->layout->topic_count;) {
        leat_error *error = leat__topics_ensure(node, (int32_t)i);
        if (!error) {
            until_ms = leat__system_now_ms() + TOPIC_PATIENCE_MS;
            i++;
            continue;
        }
        if (!leat_error_retriable(error) || leat__system_now_ms() > until_ms) return error;
        leat_error_free(error);
        leat__system_sleep(RETRY_MS);
    }
    return NULL;
}

leat_error *leat__seeder_begin(leat__seeder *seeder)
{
    leat_node *node = &seeder->node;
    leat_error *error = make_topics(node);
    if (!error) error = leat__seeder_connect(seeder);
    if (!error) error = leat__check_stopped(node->platform, node->layout->application);
    if (!error) error = leat__seeder_survey(seeder);
    if (error) return error;
    if (seeder->found == LEAT__SEEDING_FINISHED)
        return leat_error_fix(leat_error_new(LEAT_ERR_TOPOLOGY, "'%s' has been given its state",
                                             node->layout->application),
                              "start its nodes; or, to do it again, run `leat reset` first");
    error = seeder->found == LEAT__SEEDING_NONE ? leat__seeder_commit(seeder, true, NULL, 0)
                                                : leat__seeder_undo(seeder);
    /* A node that joins from now on will refuse. */
    return error ? error : leat__check_stopped(node->platform, node->layout->application);
}

void leat__seeder_set_offset(leat__seeder *seeder, int32_t topic, int32_t partition, int64_t offset)
{
    if (partition < seeder->node.layout->topics[topic].partitions)
        seeder->offsets[topic][partition] = offset;
}

static leat__step_time *find_time(const leat__seeded_task *task, const char *step)
{
    leat__step_time *times = (void *)task->times.data;
    for (size_t i = 0; i < task->times.size / sizeof *times; i++)
        if (strcmp(times[i].step, step) == 0) return &times[i];
    return NULL;
}

leat_error *leat__seeder_set_time(leat__seeder *seeder, size_t task, const char *step,
                                  int64_t time_ms)
{
    leat__seeded_task *own = &seeder->tasks[task];
    if (step && !find_time(own, step)) {
        leat__step_time added = {leat__arena_string(&seeder->node.arena, step), -1};
        leat_buf_append(&own->times, (leat_bytes){&added, sizeof added});
        if (!added.step || own->times.failed) return leat_error_no_memory();
    }
    int64_t *known_ms = step ? &find_time(own, step)->time_ms : &own->progress.stream_time_ms;
    if (time_ms > *known_ms) *known_ms = time_ms;
    return NULL;
}

void leat__seeder_set_watermarks(leat__seeder *seeder, size_t task,
                                 struct Leat__Stored__Watermarks *watermarks)
{
    seeder->tasks[task].progress.watermarks = watermarks;
}

static leat_error *settle_times(leat__seeder *seeder, size_t index)
{
    const leat__layout *layout = seeder->node.layout;
    leat__seeded_task *task = &seeder->tasks[index];
    leat_error *error = NULL;
    for (const leat__node *node = layout->topology->nodes; node && !error; node = node->next)
        if (node->kind == LEAT__NODE_PROCESSOR && node->name &&
            &layout->subtopologies[node->subtopology] == task->subtopology &&
            !find_time(task, node->name))
            error = leat__seeder_set_time(seeder, index, node->name, task->progress.stream_time_ms);
    task->progress.times = (void *)task->times.data;
    task->progress.time_count = task->times.size / sizeof(leat__step_time);
    return error;
}

static leat_error *default_offsets(leat__seeder *seeder, size_t index)
{
    leat_node *node = &seeder->node;
    const leat__topic *topic = &node->layout->topics[index];
    if (topic->kind != LEAT__TOPIC_SOURCE && topic->kind != LEAT__TOPIC_REPARTITION) return NULL;
    leat__place *starts = NULL;
    leat_error *error = leat__topic_offsets(node->platform, topic->name, topic->partitions,
                                            LEAT__LOG_START, &node->arena, &starts);
    for (int32_t i = 0; !error && i < topic->partitions; i++)
        if (seeder->offsets[index][i] < 0) seeder->offsets[index][i] = starts[i].offset;
    return error;
}

static leat_error *settle_inputs(leat__seeder *seeder, leat__seeded_task *task, leat_buf *places)
{
    size_t count = task->subtopology->input_count;
    leat__input_progress *inputs = leat__arena_array(&seeder->node.arena, count, sizeof *inputs);
    for (size_t i = 0; inputs && i < count; i++) {
        int32_t index = task->subtopology->inputs[i];
        const leat__topic *topic = &seeder->node.layout->topics[index];
        inputs[i] = (leat__input_progress){topic->name, topic->id, {-1, 0}};
        if (task->partition >= topic->partitions) continue;
        inputs[i].next.offset = seeder->offsets[index][task->partition];
        leat__place place = {topic->name, task->partition, inputs[i].next.offset, ""};
        leat__stamp_write((leat__stamp){task->sequence + 1, LEAT__SEEDED_GRANT, 0}, &place);
        leat_buf_append(places, (leat_bytes){&place, sizeof place});
    }
    task->progress.inputs = inputs;
    task->progress.input_count = count;
    return inputs && !places->failed ? NULL : leat_error_no_memory();
}

leat_error *leat__seeder_finish(leat__seeder *seeder)
{
    const leat__layout *layout = seeder->node.layout;
    leat_buf places = {0};
    leat_error *error = NULL;
    for (size_t i = 0; i < layout->topic_count && !error; i++)
        error = default_offsets(seeder, i);
    for (size_t i = 0; i < layout->task_count && !error; i++)
        if (!seeder->tasks[i].is_kept && !(error = settle_times(seeder, i)))
            error = settle_inputs(seeder, &seeder->tasks[i], &places);
    if (!error) error = leat__check_stopped(seeder->node.platform, layout->application);
    if (!error)
        error = leat__seeder_commit(seeder, true, (const void *)places.data,
                                    places.size / sizeof(leat__place));
    leat_buf_free(&places);
    return error;
}

void leat__seeder_close(leat__seeder *seeder)
{
    if (!seeder) return;
    leat__platform *platform = seeder->node.platform;
    leat__read_through_close(&seeder->reading);
    if (platform && seeder->writer) platform->writer_close(seeder->writer);
    if (platform) platform->close(platform);
    for (size_t i = 0; seeder->tasks && i < seeder->node.layout->task_count; i++) {
        leat_buf_free(&seeder->tasks[i].times);
        leat_buf_free(&seeder->tasks[i].checks);
    }
    leat__layout_free(seeder->node.layout);
    leat__changelog_writer_free(&seeder->epoch);
    leat_buf_free(&seeder->seeds);
    leat__arena_release(&seeder->bytes);
    leat__arena_release(&seeder->node.arena);
    free(seeder);
}
