/* The scratch application of a backfill: the real one's id with LEAT__BACKFILL_SUFFIX, one node,
 * and no archive. Its plan topic has what it is for, and is the last of it in Kafka to go. */
#include "runtime/backfill_private.h"

#include "base/settings.h"
#include "runtime/bounds.h"
#include "runtime/reset.h"
#include "runtime/seeder.h"
#include "runtime/system.h"

#define WAIT_MS 100
#define SLACK_MS 5000

leat_error *leat__scratch_prepare(leat__backfill *self)
{
    const char *id =
        leat_arena_printf(&self->arena, "%s" LEAT__BACKFILL_SUFFIX, self->real.layout->application)
            .data;
    leat_settings *settings = self->scratch_settings = leat__settings_copy(self->real.settings);
    if (!id || !settings) return leat_error_no_memory();
    leat_error *error = leat_settings_set(settings, "application.id", id);
    if (!error) error = leat_settings_set(settings, "archive.url", NULL);
    if (!error) error = leat_settings_set(settings, "dead.letters.per.minute", "0");
    if (!error) error = leat_settings_set(settings, "standby.replicas", "0");
    return error ? error : leat_settings_set(settings, "return.wait.ms", "0");
}

/* The node of a command that was killed is a member until its session ends. */
leat_error *leat__scratch_look(leat__backfill *self, leat__stopped *scratch)
{
    leat_error *error = leat__stopped_look(scratch, self->topology, self->scratch_settings, NULL);
    if (error) return error;
    int64_t until_ms = leat__system_now_ms() + SLACK_MS +
                       2 * leat_settings_get_int(self->scratch_settings, "session.timeout.ms");
    while ((error = leat__check_stopped(scratch->platform, scratch->layout->application))) {
        if (leat__system_now_ms() > until_ms) return leat_error_wrap(error, "another backfill");
        leat_error_free(error);
        leat__system_sleep(WAIT_MS);
    }
    return NULL;
}

static leat_error *remove_tables(const leat__backfill *self)
{
    leat_error *error = NULL;
    for (const leat__sink *sink = self->topology->sinks; sink && !error; sink = sink->next) {
        const struct leat__lake *lake = leat__lake_of(&sink->calls, sink->user);
        if (lake) error = leat__scratch_remove(lake);
    }
    return error;
}

static leat_error *reset_scratch(leat__backfill *self, const leat__layout *layout)
{
    const char **inputs = leat__arena_array(&self->arena, layout->topic_count, sizeof *inputs);
    if (!inputs) return leat_error_no_memory();
    leat__reset_options options = {.application = layout->application,
                                   .inputs = inputs,
                                   .to = LEAT__LOG_START,
                                   .ignores_lake = true};
    for (size_t i = 0; i < layout->topic_count; i++)
        if (layout->topics[i].kind == LEAT__TOPIC_SOURCE && layout->topics[i].partitions)
            inputs[options.input_count++] = layout->topics[i].name;
    leat__reset *reset = NULL;
    leat_error *error = leat__reset_survey(self->scratch_settings, options, &reset);
    if (!error) error = leat__reset_apply(reset);
    leat__reset_free(reset);
    return error;
}

static leat_error *weigh_dead_letters(leat__backfill *self, leat__stopped *scratch)
{
    const leat__topic *topic = &scratch->layout->topics[scratch->layout->dead_letters];
    leat__place end = {.topic = topic->name};
    if (!topic->partitions) return NULL;
    leat_error *error =
        scratch->platform->list_offsets(scratch->platform, LEAT__HIGH_WATERMARK, &end, 1);
    if (error || !end.offset)
        return error ? error : leat__offline_delete_topic(scratch->platform, topic->name, NULL);
    self->report.dead_letters = leat__arena_string(&self->arena, topic->name);
    return NULL;
}

static leat_error *discard(leat__backfill *self, leat__stopped *scratch)
{
    const leat__layout *layout = scratch->layout;
    leat_error *error =
        layout->topics[layout->plan].partitions ? reset_scratch(self, layout) : NULL;
    if (!error) error = remove_tables(self);
    return error ? error : weigh_dead_letters(self, scratch);
}

leat_error *leat__scratch_discard(leat__backfill *self)
{
    leat__stopped scratch;
    leat_error *error = leat__scratch_look(self, &scratch);
    if (!error) error = discard(self, &scratch);
    leat__stopped_close(&scratch);
    return leat_error_wrap(error, "removing the backfill's work");
}

/* Finishes a removal that was interrupted. */
static leat_error *clear_remains(leat__backfill *self)
{
    leat__stopped scratch;
    leat_error *error = leat__scratch_look(self, &scratch);
    leat_error *damage = !error && scratch.plan ? leat__stopped_check(&scratch) : NULL;
    leat_error_code code = leat_error_get_code(damage);
    if (code == LEAT_ERR_DATA_LOSS || code == LEAT_ERR_NOT_FOUND)
        error = discard(self, &scratch);
    else if (!error && !scratch.plan)
        error = remove_tables(self);
    leat_error_free(damage);
    leat__stopped_close(&scratch);
    return error;
}

static leat_error *run_node(leat__backfill *self)
{
    leat_node *node = NULL;
    leat_error *error = leat_node_new(
        self->topology, self->scratch_settings,
        LEAT_NODE(.log = self->options.log, .log_user = self->options.log_user, .from = &self->from,
                  .until = LEAT_BOUND(.kind = LEAT_BOUND_OFFSETS, .offsets = self->ends)),
        &node);
    if (error) return error;
    node->bounds->purpose = self->purpose;
    for (size_t i = 0; i < node->layout->topic_count; i++)
        if (node->layout->topics[i].kind == LEAT__TOPIC_SOURCE)
            node->layout->topics[i].written = false;
    error = leat_node_run(node);
    leat_node_free(node);
    return error;
}

leat_error *leat__scratch_run(leat__backfill *self)
{
    leat_error *error = clear_remains(self);
    return error ? error : leat__backfill_narrowed(self, run_node);
}
