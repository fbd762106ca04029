/** Slow work that a processor has another thread do, so that its lane goes on. The task may leave
 *  at any moment, so a job owns all that it uses. The test driver runs a job as it starts. */
#ifndef LEAT_JOB_H
#define LEAT_JOB_H

#include <leat/processor.h>

LEAT_BEGIN

typedef struct leat_job leat_job;

typedef struct leat_work {
    size_t struct_size;
    leat_error *(*run)(void *user); /**< Required. */
    /** Asks `run` to give up, from another thread, when a job that has not finished is freed. */
    void (*interrupt)(void *user);
    /** Frees `user`, on any thread, once the job has been freed and `run` is not running. */
    void (*destroy)(void *user);
} leat_work;
#define LEAT_WORK(...) LEAT_OPTIONS(leat_work, __VA_ARGS__)

/** NULL if the task has failed, and `user` has then been destroyed. */
LEAT_API leat_job *leat_job_start(leat_context *context, const leat_work *work, void *user);

/** Once this is true, `user` may be used again, and `*error` is what `run` returned: yours, and
 *  given only once. One thread at a time. */
LEAT_API bool leat_job_finished(leat_job *job, leat_error **error);

/** Lets go of it without waiting, whether it has finished or not. */
LEAT_API void leat_job_free(leat_job *job);

/** Says whether the step has work under way that no record or timer shows, such as a job whose
 *  result it will forward. A bounded run does not end while it has. */
LEAT_API void leat_set_busy(leat_context *context, bool busy);

LEAT_END
#endif
