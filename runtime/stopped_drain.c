/* Whether a stopped application has read all that was sent to it. The records after each offset are
 * read, since the end of a log also counts markers and aborted records. */
#include "runtime/stopped.h"

#include "runtime/seeder.h"
#include "topology/graph.h"
#include "topology/levers.h"
#include "topology/pack.h"
#include "topology/two_phase_rules.h"
#include <inttypes.h>

typedef struct excuse {
    const leat_partitioner *partitioner;
    int32_t partition, partitions;
    bool packed, of_sink, of_reports;
} excuse;

static bool is_mark(leat_bytes pack)
{
    char head[LEAT__PACK_HEAD_BYTES];
    leat__pack_write_head(head, 0);
    return pack.size >= sizeof head && memcmp(pack.data, head, sizeof head) == 0;
}

/* A writer's next report promises as much. */
static bool lacks_receipts(leat_bytes pack)
{
    for (size_t at = LEAT__PACK_HEAD_BYTES; at < pack.size;) {
        leat_record record;
        leat__report report = {0};
        if (!(at = leat__pack_read(pack, at, NULL, &record))) return false;
        leat_error *error = leat__report_read(record.value, INT64_MAX, &report);
        bool is_empty = !error && !report.piece.size;
        leat_error_free(error);
        if (!is_empty) return false;
    }
    return true;
}

static leat_error *refuse_unread(const leat__message *message, void *user)
{
    const excuse *rule = user;
    const leat_partitioner *by = rule->partitioner;
    leat_bytes key = message->record.key, value = message->record.value;
    if (rule->packed && (is_mark(value) || (rule->of_reports && lacks_receipts(value))))
        return NULL;
    /* A replayed dead letter is meant for the state as it is now. */
    if (!by || !by->partition || leat__is_replayed(&message->record))
        return leat_error_fix(
            leat_error_new(LEAT_ERR_TOPOLOGY,
                           "the application is not drained: it has not read this record"),
            "stop whatever writes to the inputs, run the nodes until `leat status` shows no "
            "lag%s, and stop them",
            rule->of_sink ? " and the sinks have published since" : "");
    if (!key.data || by->partition(key, rule->partitions, by->user) == rule->partition) return NULL;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_TOPOLOGY,
                       "the application is not drained: it has not read this record, whose key "
                       "belongs in another partition now that the topic has %" PRId32,
                       rule->partitions),
        "write the unread records to the topic again, and move the group's offsets past the old "
        "ones, after cancelling any rescale that has begun; or start afresh with `leat reset`");
}

static void know_topic(const leat__layout *layout, const char *name, excuse *rule)
{
    int32_t index = leat__layout_topic(layout, name);
    if (index < 0) return;
    rule->packed = layout->topics[index].kind == LEAT__TOPIC_REPARTITION;
    rule->of_sink = rule->of_reports = layout->topics[index].two_phase;
    for (size_t i = 0; i < layout->subtopology_count; i++)
        if (layout->subtopologies[i].writes && layout->subtopologies[i].inputs[0] == index)
            rule->of_reports = false;
}

leat_error *leat__stopped_check_read(leat__stopped *self, leat__place from,
                                     const leat_partitioner *partitioner, int32_t partitions)
{
    if (from.offset < 0) return NULL;
    excuse rule = {partitioner, from.partition, .partitions = partitions};
    know_topic(self->layout, from.topic, &rule);
    leat__place end = from;
    leat_error *error = self->platform->list_offsets(self->platform, LEAT__HIGH_WATERMARK, &end, 1);
    return error ? error
                 : leat__read_through_to(&self->reading, from, end.offset, refuse_unread, &rule);
}

leat_error *leat__stopped_check_drained(leat__stopped *self, const leat__stopped_task *task,
                                        bool with_sinks)
{
    leat_error *error = NULL;
    for (size_t i = 0; i < task->subtopology->input_count && !error; i++) {
        const leat__topic *topic = &self->layout->topics[task->subtopology->inputs[i]];
        leat__place from = {topic->name, task->partition, task->offsets[i].offset, ""};
        if (topic->kind == LEAT__TOPIC_REPARTITION && (with_sinks || !topic->two_phase))
            error = leat__stopped_check_read(self, from, NULL, 0);
    }
    return error;
}

/* No node has a task before a new plan has given it one. */
leat_error *leat__stopped_check_still(leat__stopped *self)
{
    const leat__layout *layout = self->layout;
    const leat__topic *plans = &layout->topics[layout->plan];
    leat__plan *latest = leat__plan_retain(self->plan);
    leat_error *error = leat__check_stopped(self->platform, layout->application);
    if (!error && plans->partitions)
        error = leat__offline_read_plan(self->platform, plans->name, &latest);
    if (!error && latest != self->plan)
        error = leat_error_fix(
            leat_error_new(LEAT_ERR_KAFKA, "'%s' has run while it was read", layout->application),
            "keep its nodes stopped, and run the command again");
    leat__plan_release(latest);
    return error;
}
