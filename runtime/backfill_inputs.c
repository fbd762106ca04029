/* Where a backfill ends, and that the real application has passed all before that on to the target.
 * A record that is still on its way would otherwise count twice. */
#include "runtime/backfill_private.h"

#include "runtime/bounds.h"
#include "runtime/system.h"
#include <inttypes.h>

#define WAIT_MS 100

leat_error *leat__backfill_unready(leat_error *error)
{
    leat_error *told =
        leat_error_new(LEAT_ERR_TOPOLOGY, "the application is not ready for it: %.*s",
                       (int)strcspn(leat_error_message(error), "\n"), leat_error_message(error));
    leat_error_free(error);
    return leat_error_fix(told, "run this build with `run --until committed`, which reads no more "
                                "input, and repeat the command");
}

static leat_error *committed_of(leat__backfill *self, const leat__topic *topic,
                                leat__place **places)
{
    leat__stopped *real = &self->real;
    if (!topic->partitions)
        return leat__backfill_unready(
            leat_error_new(LEAT_ERR_NOT_FOUND, "the topic '%s' does not exist", topic->name));
    leat_error *error = leat__topic_offsets(real->platform, topic->name, topic->partitions,
                                            LEAT__LOG_START, &self->arena, places);
    if (!error)
        error = leat__offline_offsets(real->platform, real->settings, *places,
                                      (size_t)topic->partitions);
    for (int32_t i = 0; !error && i < topic->partitions; i++)
        if ((*places)[i].offset < 0)
            error = leat__backfill_unready(
                leat_error_new(LEAT_ERR_NOT_FOUND, "it has not begun to read '%s'", topic->name));
    return error;
}

static leat_error *end_input(leat__backfill *self, const leat__topic *topic, leat_buf *text)
{
    leat__platform *platform = self->real.platform;
    leat__place *committed = NULL;
    int64_t *ends = NULL, *starts = NULL, *firsts = NULL;
    leat_error *error = committed_of(self, topic, &committed);
    if (!error && self->until.kind != LEAT_BOUND_COMMITTED)
        error = leat__bound_offsets(&self->until, platform, topic, &self->arena, &ends);
    if (!error) error = leat__bound_offsets(&self->from, platform, topic, &self->arena, &starts);
    if (!error)
        error = leat__bound_offsets(LEAT_BOUND(.kind = LEAT_BOUND_EARLIEST), platform, topic,
                                    &self->arena, &firsts);
    for (int32_t i = 0; !error && i < topic->partitions; i++) {
        int64_t end = !ends ? committed[i].offset : ends[i] < 0 ? 0 : ends[i];
        int64_t start = starts[i] < 0 ? firsts[i] : starts[i];
        if (end > committed[i].offset)
            return leat_error_fix(
                leat_error_new(LEAT_ERR_SETTING,
                               "the application has yet to read partition %" PRId32
                               " of '%s' up to that end, and would add those rows again",
                               i, topic->name),
                "give an earlier end, or none");
        leat_buf_printf(text, "%s%s:%" PRId32 ":%" PRId64, text->size ? "," : "", topic->name, i,
                        end);
        self->report.offsets += end > start ? end - start : 0;
        self->report.trimmed_partitions += firsts[i] > 0 && start <= firsts[i];
    }
    return error;
}

leat_error *leat__backfill_find_ends(leat__backfill *self)
{
    leat__layout *layout = self->real.layout;
    bool *seen = leat__arena_array(&self->arena, layout->topic_count, sizeof *seen);
    if (!seen) return leat_error_no_memory();
    /* The scratch application writes no topic of the user's, so each input has an end. */
    for (size_t i = 0; i < layout->topic_count; i++)
        if (layout->topics[i].kind == LEAT__TOPIC_SOURCE) layout->topics[i].written = false;
    leat_buf text = leat_arena_buf(&self->arena);
    leat_error *error = leat__bound_check(&self->from, layout);
    if (!error) error = leat__bound_check(&self->until, layout);
    for (const leat__node *node = self->topology->nodes; node && !error; node = node->next) {
        int32_t topic;
        for (size_t i = 0; !error && (topic = leat__backfill_input(self, node, i)) >= 0; i++) {
            if (node->kind == LEAT__NODE_SOURCE && !seen[topic])
                error = end_input(self, &layout->topics[topic], &text);
            seen[topic] = true;
        }
    }
    self->ends = text.data;
    return error || !text.failed ? error : leat_error_no_memory();
}

static leat_error *check_read(leat__backfill *self, const leat__topic *topic)
{
    leat__place *committed = NULL;
    leat_error *error = committed_of(self, topic, &committed);
    if (error) return error;
    for (int32_t i = 0; !error && i < topic->partitions; i++)
        error = leat__stopped_check_read(&self->real, committed[i], NULL, 0);
    if (leat_error_get_code(error) != LEAT_ERR_TOPOLOGY) return error;
    leat_error_free(error);
    return leat__backfill_unready(
        leat_error_new(LEAT_ERR_TOPOLOGY, "records wait in '%s'", topic->name));
}

/* A running application that stops leaves things as they are. */
static leat_error *pause_a_little(leat__backfill *self)
{
    leat_arena arena = {0};
    leat__listing group = {0};
    leat__system_sleep(WAIT_MS);
    leat_error *error = self->real.platform->describe_group(self->real.platform, &arena, &group);
    self->is_running = group.member_count > 0;
    leat__arena_release(&arena);
    return error;
}

static leat_error *await_read(leat__backfill *self, const leat__topic *topic)
{
    leat__platform *platform = self->real.platform;
    leat__place *ends = NULL;
    leat_error *error = topic->partitions
                            ? leat__topic_offsets(platform, topic->name, topic->partitions,
                                                  LEAT__HIGH_WATERMARK, &self->arena, &ends)
                            : NULL;
    for (int32_t i = 0; !error && i < topic->partitions && self->is_running;) {
        leat__place read = ends[i];
        if ((error = platform->committed_offsets(platform, &read, 1))) break;
        if (read.offset >= ends[i].offset)
            i++;
        else
            error = pause_a_little(self);
    }
    return error;
}

/* Nodes come after those that feed them, so each topic has by then got all that matters. */
leat_error *leat__backfill_settle(leat__backfill *self)
{
    leat_error *error = NULL;
    for (const leat__node *node = self->topology->nodes; node && !error; node = node->next) {
        int32_t index = leat__backfill_input(self, node, 0);
        if (node->kind != LEAT__NODE_UNPACK || index < 0) continue;
        const leat__topic *topic = &self->real.layout->topics[index];
        if (self->is_running) error = await_read(self, topic);
        if (!error && !self->is_running) error = check_read(self, topic);
    }
    if (!self->lake || leat__lake_outline_of(self->lake).is_keyed) return error;
    for (bool settled = false;
         !error && !(error = leat__swap_is_settled(self->swap, &settled)) && !settled;)
        error = self->is_running
                    ? pause_a_little(self)
                    : leat__backfill_unready(leat_error_new(
                          LEAT_ERR_TOPOLOGY, "the sink has rows that it has not published"));
    return error;
}
