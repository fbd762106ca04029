/* A changelog has one name, and Kafka can neither rename it nor take partitions from it. So the new
 * state waits in a staging topic, and the plan records the phase:
 *
 *   phase      step                                         the state is in
 *   STAGING    sort the old tasks' entries into staging     the old changelog
 *   STAGED     wait for the user to change the inputs       both
 *   REPLACING  delete the old topics, and seed new ones     staging
 *              delete the old snapshots, and staging        the new changelog
 *   none
 *
 * Nodes refuse a plan with a record. Each phase can begin again from its start. A new changelog has
 * a new topic id, so no folder, peer or snapshot of the old one is ever taken for its own.
 *
 * The plans are written under the leaders' transactional id, so a second rescale fences the first.
 * Each deletion is of a topic id that was known before a plan gave that topic up, and has a guard
 * (rescale_delete.c). */
#include "runtime/rescale_private.h"

#include "base/options.h"
#include "topology/graph.h"
#include <inttypes.h>

#define BATCH_BYTES ((size_t)512 << 10)

static bool is_held(const leat__rescaling *self)
{
    return self->old.plan->body->rescale.len > 0;
}

static leat_error *connect_and_recall(leat__rescaling *self)
{
    leat__stopped *old = &self->old;
    const char *application = old->layout->application;
    if (!old->plan)
        return leat_error_fix(leat_error_new(LEAT_ERR_NOT_FOUND, "'%s' has no plan", application),
                              "give the settings that its nodes have, and run one at least once");
    self->topics[LEAT__TO_PLAN] = old->layout->topics[old->layout->plan].name;
    self->topics[LEAT__TO_STAGING] =
        leat_arena_printf(&old->arena, "%s" LEAT__RESCALE_SUFFIX, application).data;
    self->outbox = (leat__outbox){
        .platform = old->platform,
        .options = {leat_arena_printf(&old->arena, "%s-leat-leader", application).data,
                    self->topics, 2, BATCH_BYTES},
        .plan = &old->plan};
    if (old->arena.failed) return leat_error_no_memory();
    if (!self->applies) return leat__rescale_recall(self);
    /* That settles any plan which was on its way. */
    leat_error *error = leat__outbox_connect(&self->outbox);
    if (!error)
        error = leat__offline_read_plan(old->platform, self->topics[LEAT__TO_PLAN], &old->plan);
    return error ? error : leat__rescale_recall(self);
}

static leat_error *describe_staging(const leat__rescaling *self, leat__topic_info *info)
{
    leat__platform *platform = self->old.platform;
    return platform->describe_topic(platform, self->topics[LEAT__TO_STAGING], info);
}

static leat_error *delete_staging(leat__rescaling *self, leat__topic_id id)
{
    return leat__rescale_delete(self, self->topics[LEAT__TO_STAGING], id);
}

/* Enters STAGING, with no staging topic. */
static leat_error *start_over(leat__rescaling *self)
{
    leat__topic_info info = {0};
    leat_error *error = describe_staging(self, &info);
    if (!error) error = leat__rescale_hold(self, LEAT__RESCALE__PHASE__STAGING);
    return error || !info.partitions ? error : delete_staging(self, info.id);
}

static leat_error *give_up(leat__rescaling *self)
{
    leat_error *error = start_over(self);
    return error ? error : leat__rescale_release(self, NULL);
}

static leat_error *cancel(leat__rescaling *self)
{
    if (self->record.phase == LEAT__RESCALE__PHASE__REPLACING)
        return leat_error_fix(
            leat_error_new(LEAT_ERR_TOPOLOGY, "the rescale has begun to replace the old state"),
            "finish it, by running it again");
    bool held = is_held(self);
    leat_error *error = held && self->applies ? give_up(self) : NULL;
    if (error) return error;
    leat__log_printf(&self->log, LEAT_LOG_INFO, "%s",
                     !held           ? "no rescale has begun"
                     : self->applies ? "the rescale is cancelled, and the old state stands"
                                     : "the rescale would be cancelled");
    return NULL;
}

static leat_error *check_staging_is_free(leat__rescaling *self)
{
    const char *topic = self->topics[LEAT__TO_STAGING];
    leat__topic_info info = {0};
    leat_error *error = describe_staging(self, &info);
    if (error || !info.partitions || is_held(self)) return error;
    return leat_error_fix(leat_error_new(LEAT_ERR_TOPOLOGY,
                                         "the topic '%s' exists, and no rescale has made it",
                                         topic),
                          "delete it, if nothing else needs it");
}

static leat_error *make_staging(leat__rescaling *self)
{
    int32_t partitions = 1;
    for (size_t i = 0; i < self->record.n_moves; i++)
        if (self->record.moves[i]->from > partitions) partitions = self->record.moves[i]->from;
    leat__topic_info info = {0};
    leat_error *error = leat__offline_create_topic(
        self->old.platform, self->topics[LEAT__TO_STAGING], partitions,
        LEAT_LIST("cleanup.policy=delete", "retention.ms=-1", "retention.bytes=-1"), &info);
    self->record.staging_id = leat__keep_topic_id(&self->old.arena, info.id);
    return error;
}

/* What cannot be rescaled should be left able to run. */
static leat_error *stage_or_give_up(leat__rescaling *self)
{
    leat__stopped *old = &self->old;
    const char *application = old->layout->application;
    leat_error *error = start_over(self);
    if (error) return error;
    error = leat__check_stopped(old->platform, application);
    if (!error) error = leat__offline_fence(old->platform, application, old->plan);
    if (!error) error = make_staging(self);
    if (!error) error = leat__rescale_stage(self);
    if (!error) return leat__rescale_hold(self, LEAT__RESCALE__PHASE__STAGED);
    if (leat_error_retriable(error)) return error;
    leat_error *second = leat__outbox_connect(&self->outbox);
    leat_error_free(second ? second : give_up(self));
    return error;
}

static leat_error *warn_of_dead_letters(leat__rescaling *self)
{
    leat__stopped *old = &self->old;
    const leat__topic *topic = &old->layout->topics[old->layout->dead_letters];
    leat__place end = {.topic = topic->name};
    leat_error *error =
        topic->partitions
            ? old->platform->list_offsets(old->platform, LEAT__HIGH_WATERMARK, &end, 1)
            : NULL;
    if (!error && end.offset > 0)
        leat__log_printf(&self->log, LEAT_LOG_WARNING,
                         "the dead letters in '%s' cannot be replayed into the new state",
                         topic->name);
    return error;
}

static leat_error *begin(leat__rescaling *self)
{
    leat_error *error = leat__stopped_check(&self->old);
    if (!error) error = leat__rescale_list_moves(self);
    if (error) return error;
    if (!self->record.n_moves && is_held(self))
        return leat_error_fix(
            leat_error_new(LEAT_ERR_TOPOLOGY, "a rescale was interrupted before it had the state"),
            "run it again with its number of partitions, or cancel it");
    if (!self->record.n_moves || (error = check_staging_is_free(self))) return error;
    if ((error = warn_of_dead_letters(self))) return error;
    return self->applies ? stage_or_give_up(self) : leat__rescale_stage(self);
}

/* The old state is about to go, and records may have come since it was read. */
static leat_error *check_staged(leat__rescaling *self)
{
    leat__topic_info info = {0};
    const char *topic = self->topics[LEAT__TO_STAGING];
    leat_error *error = describe_staging(self, &info);
    if (!error && !leat__is_topic_id(self->record.staging_id, info.id))
        error = leat_error_new(LEAT_ERR_DATA_LOSS, "the topic '%s' was deleted", topic);
    leat__place *starts = NULL;
    if (!error)
        error = leat__topic_offsets(self->old.platform, topic, info.partitions, LEAT__LOG_START,
                                    &self->old.arena, &starts);
    for (int32_t i = 0; !error && i < info.partitions; i++)
        if (starts[i].offset > 0)
            error = leat_error_new(LEAT_ERR_DATA_LOSS, "records of '%s' were deleted", topic);
    for (size_t m = 0; m < self->record.n_moves; m++) {
        const Leat__RescaleMove *move = self->record.moves[m];
        for (size_t i = 0; i < move->n_inputs; i++)
            for (size_t at = 0; at < move->inputs[i]->n_offsets && !error; at++)
                error = leat__rescale_check_read(self, move->inputs[i], at);
    }
    return leat_error_wrap(error, "the rescale cannot go on, but can be cancelled");
}

static bool awaits_inputs(const leat__rescaling *self)
{
    bool waits = false;
    for (size_t i = 0; i < self->wanted->topic_count; i++) {
        const leat__topic *topic = &self->wanted->topics[i];
        int32_t has = self->old.layout->topics[i].partitions;
        if (topic->kind != LEAT__TOPIC_SOURCE || has == topic->partitions) continue;
        waits = true;
        leat__log_printf(&self->log, LEAT_LOG_INFO,
                         "%s %s the topic '%s'%s %" PRId32 " partitions, and run this again",
                         self->applies ? "now" : "you would then",
                         !has                      ? "create"
                         : has < topic->partitions ? "grow"
                                                   : "delete",
                         topic->name,
                         !has                      ? " with"
                         : has < topic->partitions ? " to"
                                                   : ", create it with",
                         topic->partitions);
    }
    return waits;
}

static leat_error *replace(leat__rescaling *self)
{
    Leat__Shape **shapes = NULL;
    leat__topic_info staging = {0};
    leat_error *error = leat__rescale_hold(self, LEAT__RESCALE__PHASE__REPLACING);
    if (!error) error = leat__rescale_pour(self, &shapes);
    if (!error) error = leat__rescale_clear_archive(self);
    if (!error) error = describe_staging(self, &staging);
    if (!error && leat__is_topic_id(self->record.staging_id, staging.id))
        error = delete_staging(self, staging.id);
    if (!error) error = leat__rescale_release(self, shapes);
    if (!error) leat__log_printf(&self->log, LEAT_LOG_INFO, "rescaled: the nodes can start");
    return error;
}

static leat_error *advance(leat__rescaling *self, bool *waits)
{
    Leat__Rescale__Phase found = self->record.phase;
    leat_error *error = leat__rescale_want(self);
    if (!error)
        error =
            found == LEAT__RESCALE__PHASE__STAGING ? begin(self) : leat__rescale_check_moves(self);
    if (!error && found == LEAT__RESCALE__PHASE__STAGED) error = check_staged(self);
    if (error) return error;
    if (!self->record.n_moves) {
        leat__log_printf(&self->log, LEAT_LOG_INFO, "the state has those partitions already");
        return NULL;
    }
    if ((*waits = awaits_inputs(self))) return NULL;
    if (self->applies) return replace(self);
    leat__log_printf(&self->log, LEAT_LOG_INFO,
                     "the inputs have their partitions, so the old state would be replaced");
    return NULL;
}

leat_error *leat_rescale(leat_topology *topology, const leat_settings *settings,
                         const leat_rescale_options *options)
{
    if (!settings) return leat_error_new(LEAT_ERR_ARGUMENT, "a rescale needs settings");
    leat__rescaling self = {.topology = topology, .record = LEAT__RESCALE__INIT};
    leat_error *error = LEAT__OPTIONS_READ(leat_rescale_options, &self.options, options);
    if (error) return error;
    if (self.options.flags & ~(uint64_t)(LEAT_RESCALE_APPLY | LEAT_RESCALE_CANCEL))
        return leat_error_new(LEAT_ERR_ARGUMENT, "a rescale's flag is no leat_rescale_flag");
    if (self.options.partitions < 0 || self.options.partitions > LEAT__MAX_PARTITIONS)
        return leat_error_new(LEAT_ERR_ARGUMENT, "a topic can have from 1 to %d partitions",
                              LEAT__MAX_PARTITIONS);
    self.applies = self.options.flags & LEAT_RESCALE_APPLY;
    self.log = (leat__log){self.options.log, self.options.log_user, LEAT_LOG_INFO};

    bool waiting = false;
    error = leat_topology_finish(topology, settings);
    if (!error) error = leat__stopped_open(&self.old, topology, settings, NULL);
    if (!error) error = connect_and_recall(&self);
    if (!error)
        error = self.options.flags & LEAT_RESCALE_CANCEL ? cancel(&self) : advance(&self, &waiting);
    if (!error && self.options.report)
        self.options.report(&(leat_rescale_report){.awaits_inputs = waiting}, self.options.user);
    leat__outbox_close(&self.outbox);
    leat__layout_free(self.wanted);
    leat__stopped_close(&self.old);
    return error;
}
