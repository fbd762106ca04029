#include "runtime/worker.h"

leat_error *leat__worker_init(leat__worker *worker, leat__platform *platform)
{
    worker->platform = platform;
    worker->bell = platform->bell_new(platform);
    return worker->bell ? NULL : leat_error_no_memory();
}

static void run_worker(void *user)
{
    leat__worker *worker = user;
    worker->run(worker->user);
    worker->finished = true;
}

leat_error *leat__worker_start(leat__worker *worker, const char *name, void (*run)(void *),
                               void *user)
{
    worker->run = run;
    worker->user = user;
    return worker->platform->thread_start(worker->platform, name, run_worker, worker,
                                          &worker->thread);
}

void leat__worker_ring(leat__worker *worker)
{
    if (worker->bell) worker->platform->bell_ring(worker->platform, worker->bell);
}

void leat__worker_wake(leat__worker *worker)
{
    worker->news = true;
    leat__worker_ring(worker);
}

bool leat__worker_news(leat__worker *worker)
{
    return worker->news && atomic_exchange(&worker->news, false);
}

bool leat__worker_wait(leat__worker *worker, int64_t timeout_ms)
{
    worker->beats++;
    if (!worker->stopping && timeout_ms > 0)
        worker->platform->bell_wait(worker->platform, worker->bell, timeout_ms);
    return !worker->stopping;
}

bool leat__worker_sleep(leat__worker *worker, int64_t duration_ms)
{
    leat__platform *platform = worker->platform;
    int64_t until_ms = platform->now_ms(platform) + duration_ms;
    while (duration_ms > 0 && leat__worker_wait(worker, duration_ms))
        duration_ms = until_ms - platform->now_ms(platform);
    return !worker->stopping;
}

void leat__worker_stop(leat__worker *worker)
{
    worker->stopping = true;
    leat__worker_wake(worker);
}

int64_t leat__pulse_take(leat__pulse *pulse, uint64_t count, bool busy, int64_t elapsed_ms)
{
    pulse->still_ms = busy && count == pulse->count ? pulse->still_ms + elapsed_ms : 0;
    pulse->count = count;
    return pulse->still_ms;
}

bool leat__worker_running(const leat__worker *worker)
{
    return worker->thread && !worker->finished;
}

void leat__worker_join(leat__worker *worker)
{
    leat__worker_stop(worker);
    if (worker->thread) worker->platform->thread_join(worker->platform, worker->thread);
    worker->thread = NULL;
}

void leat__worker_free(leat__worker *worker)
{
    leat__worker_join(worker);
    if (worker->bell) worker->platform->bell_close(worker->platform, worker->bell);
    worker->bell = NULL;
}
