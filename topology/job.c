/* A processor's jobs: the user's callbacks around those of state/job.h. */
#include "topology/task_private.h"

#include "base/options.h"
#include <leat/job.h>
#include <stdlib.h>

struct leat_job {
    leat__job job;
    leat_work work;
    void *user;
};

static leat_error *run(leat__job *inner)
{
    const leat_job *job = (const leat_job *)inner;
    return job->work.run(job->user);
}

static void destroy(leat__job *inner)
{
    leat_job *job = (leat_job *)inner;
    if (job->work.destroy) job->work.destroy(job->user);
    free(job);
}

leat_job *leat_job_start(leat_context *context, const leat_work *work, void *user)
{
    leat_work ours;
    leat_error *error = LEAT__OPTIONS_READ(leat_work, &ours, work);
    /* A later release's table is refused, but has its `destroy` where ours is. */
    if (error && work->struct_size > sizeof ours) ours.destroy = work->destroy;
    if (!error && !ours.run)
        error = leat_error_fix(leat_error_new(LEAT_ERR_ARGUMENT, "the job has no `run` callback"),
                               "set it, as in LEAT_WORK(.run = my_function)");
    leat_fail(context, error);
    leat_job *job = !ours.run || leat_failed(context) ? NULL : malloc(sizeof *job);
    if (!job) {
        leat_fail(context, leat_error_no_memory());
        if (ours.destroy) ours.destroy(user);
        return NULL;
    }
    *job = (leat_job){.job = {.run = run, .destroy = destroy}, .work = ours, .user = user};
    leat__job_launch(&job->job, leat__task_of(context)->launchers.jobs);
    return job;
}

void leat_set_busy(leat_context *context, bool busy)
{
    context->step->busy = busy;
}

bool leat_job_finished(leat_job *job, leat_error **error)
{
    if (job->job.running) return false;
    *error = leat__job_take_error(&job->job);
    return true;
}

void leat_job_free(leat_job *job)
{
    if (!job) return;
    job->job.abandoned = true;
    if (job->job.running && job->work.interrupt) job->work.interrupt(job->user);
    leat__job_drop(&job->job);
}
