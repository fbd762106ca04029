#include "lake/cluster/background.h"

#include "lake/upkeep/workshop.h"
#include <inttypes.h>
#include <stdlib.h>

#define QUIET_ROUNDS 30
#define SORT_BUFFERS 4   /* Of a writer's size. */
#define MOST_DOUBLINGS 6 /* Of the pause after a failure, which starts at a round. */

typedef struct leat__background_work {
    leat__clustering clustering;
    leat_arena plan;
} background_work;

static leat_error *run(void *user)
{
    return leat__clustering_write(user);
}

static void interrupt(void *user)
{
    leat__clustering *clustering = user;
    clustering->stop = true;
    leat_objects_interrupt(clustering->table);
}

static void destroy(void *user)
{
    background_work *work = user;
    leat_objects_close(work->clustering.table);
    leat__clustering_release(&work->clustering);
    leat__arena_release(&work->plan);
    free(work);
}

static void drop_work(leat__background *self)
{
    if (self->job)
        leat_job_free(self->job);
    else if (self->work)
        destroy(self->work);
    self->work = NULL;
    self->job = NULL;
}

static void note_failure(leat__background *self, const leat__lake *lake, int64_t now_ms,
                         leat_error *error)
{
    if (!error) return;
    leat_error_free(self->failure);
    self->failure = error;
    self->resume_ms = now_ms + (lake->interval_ms << self->failures);
    self->failures += self->failures < MOST_DOUBLINGS;
}

static leat_error *plan(leat__background *self, const leat__lake *lake,
                        const leat__inventory *inventory, const leat_publication *publication)
{
    background_work *work = self->work = calloc(1, sizeof *work);
    if (!work) return leat_error_no_memory();
    leat__clustering *clustering = &work->clustering;
    char quiet_since[LEAT__INSTANT_BYTES];
    leat__instant_format(publication->time_ms - QUIET_ROUNDS * lake->interval_ms, quiet_since);
    clustering->shape = leat__file_shape_for(lake);
    clustering->spill_folder = lake->spill_folder;
    clustering->buffer_bytes = SORT_BUFFERS * lake->buffer_bytes;
    clustering->bundles =
        leat__plan_upkeep(inventory, &clustering->shape,
                          (leat__cadence){lake->cluster_files, quiet_since}, &work->plan);
    for (const leat__bundle *bundle = clustering->bundles; bundle; bundle = bundle->next)
        clustering->bundle_count++;
    leat_bytes attempt =
        leat_arena_printf(&work->plan, "%s-%" PRIu64, publication->attempt, self->started++);
    leat_error *error = work->plan.failed ? leat_error_no_memory() : NULL;
    if (!error && clustering->bundles &&
        !(error = leat__clustering_begin(clustering, inventory, attempt.data)))
        error = leat__lake_open_storage(lake, 0, &clustering->table);
    if (error || !clustering->bundles) drop_work(self);
    return error;
}

/* Its commit is tried once. One that has taken its turn is finished by whoever finds it, and the
 * rest are swept away once their commit is cleaned. */
static leat_error *conclude(leat__background *self, leat_objects *table, leat__inventory *inventory,
                            bool commits)
{
    leat__clustering *clustering = &self->work->clustering;
    leat__replacement result = LEAT__DEFERRED;
    leat_error *error = NULL;
    if (commits) {
        leat_objects *own = clustering->table;
        clustering->table = table; /* This is the one that is interrupted as the task leaves. */
        error = leat__clustering_commit(clustering, inventory, &result);
        clustering->table = own;
    }
    if (!error && result == LEAT__DEFERRED)
        error = leat__workshop_remove(table, clustering->workshop);
    if (!error && result == LEAT__REPLACED) self->failures = 0;
    if (!error && result == LEAT__OVERTAKEN && inventory->commit_count &&
        leat__workshop_is_stale(inventory, clustering->workshop))
        error = leat_error_fix(
            leat_error_new(LEAT_ERR_UNAVAILABLE, "it took longer than commits are kept"),
            "raise `lake.retention.ms` or `lake.commit.interval.ms`, or lower `lake.file.bytes`");
    drop_work(self);
    return error;
}

leat_error *leat__background_turn(leat__background *self, const leat__lake *lake,
                                  leat_objects *table, leat__inventory *inventory,
                                  const leat_publication *publication, bool yields)
{
    int64_t now_ms = publication->time_ms;
    leat_error *error = NULL;
    if (self->job && leat_job_finished(self->job, &error)) {
        bool commits = !error && !yields;
        note_failure(self, lake, now_ms, error);
        note_failure(self, lake, now_ms, conclude(self, table, inventory, commits));
        if (!inventory->commit_count && (error = leat__inventory_update(inventory, table)))
            return error;
    }
    if (!self->work && !yields && lake->cluster_files && inventory->commit_count &&
        now_ms >= self->resume_ms)
        note_failure(self, lake, now_ms, plan(self, lake, inventory, publication));
    return NULL;
}

void leat__background_start(leat__background *self, leat_context *context, const leat__lake *lake)
{
    if (self->failure)
        leat_context_log(context, LEAT_LOG_WARNING, "the lake table '%s' cannot be clustered: %s",
                         lake->spec.name, leat_error_message(self->failure));
    leat_error_free(self->failure);
    self->failure = NULL;
    if (!self->work || self->job) return;
    self->job = leat_job_start(
        context, LEAT_WORK(.run = run, .interrupt = interrupt, .destroy = destroy), self->work);
    if (!self->job) self->work = NULL;
}

void leat__background_release(leat__background *self)
{
    drop_work(self);
    leat_error_free(self->failure);
}
