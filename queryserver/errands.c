#include "queryserver/deferral.h"

#include "queryserver/routes.h"
#include <stdlib.h>

#define MOST_THREADS 32
#define STOPPING "the server is stopping"
#define CROWDED "too many requests like this one are waiting"

struct leat__errands {
    leat__platform *platform;
    const char *thread_name;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    leat__deferred *first, *last;
    size_t queued, running, most_requests;
    size_t idle;
    bool stopped;
    leat__thread *threads[MOST_THREADS];
    size_t thread_count;
};

static void finish(const leat__deferred *request, const char *refusal)
{
    leat__exchange *exchange = request->exchange;
    exchange->link = NULL;
    if (refusal) leat__exchange_problem(exchange, 503, "Unavailable", "%s", refusal);
    exchange->valve.resume(exchange->valve.connection);
}

/* With the lock held. NULL once they have stopped. */
static leat__deferred *next_request(leat__errands *errands)
{
    errands->idle++;
    while (!errands->first && !errands->stopped)
        pthread_cond_wait(&errands->changed, &errands->lock);
    errands->idle--;
    leat__deferred *request = errands->first;
    if (!request) return NULL;
    errands->first = request->next;
    errands->queued--;
    errands->running++;
    return request;
}

static void serve(void *user)
{
    leat__errands *errands = user;
    leat__peer_link link = {0};
    pthread_mutex_lock(&errands->lock);
    for (leat__deferred *request; (request = next_request(errands));) {
        bool refused = errands->stopped;
        pthread_mutex_unlock(&errands->lock);
        request->exchange->link = &link;
        if (!refused) request->exchange->route->answer(request->exchange);
        pthread_mutex_lock(&errands->lock);
        errands->running--;
        finish(request, refused ? STOPPING : NULL);
    }
    pthread_mutex_unlock(&errands->lock);
    leat__http_close(link.http);
}

leat_error *leat__errands_open(leat__platform *platform, const char *thread_name,
                               size_t most_requests, leat__errands **out)
{
    leat__errands *errands = calloc(1, sizeof *errands);
    if (!errands) return leat_error_no_memory();
    errands->platform = platform;
    errands->most_requests = most_requests;
    errands->thread_name = thread_name;
    pthread_mutex_init(&errands->lock, NULL);
    pthread_cond_init(&errands->changed, NULL);
    *out = errands;
    return NULL;
}

/* With the lock held. */
static leat_error *add_thread(leat__errands *errands)
{
    leat__platform *platform = errands->platform;
    leat_error *error = platform->thread_start(platform, errands->thread_name, serve, errands,
                                               &errands->threads[errands->thread_count]);
    errands->thread_count += !error;
    if (errands->thread_count == 0) return error;
    leat_error_free(error); /* The request can wait for one of the others. */
    return NULL;
}

void leat__errands_run(leat__errands *errands, leat__deferred *request)
{
    pthread_mutex_lock(&errands->lock);
    const char *refusal = errands->stopped ? STOPPING : NULL;
    if (errands->queued + errands->running >= errands->most_requests) refusal = CROWDED;
    bool short_handed = errands->queued >= errands->idle && errands->thread_count < MOST_THREADS;
    bool failed =
        !refusal && short_handed && leat__exchange_fail(request->exchange, add_thread(errands));
    if (refusal || failed) {
        finish(request, refusal);
    } else {
        request->next = NULL;
        *(errands->first ? &errands->last->next : &errands->first) = request;
        errands->last = request;
        errands->queued++;
        pthread_cond_signal(&errands->changed);
    }
    pthread_mutex_unlock(&errands->lock);
}

void leat__errands_stop(leat__errands *errands)
{
    if (!errands) return;
    pthread_mutex_lock(&errands->lock);
    errands->stopped = true;
    pthread_cond_broadcast(&errands->changed);
    pthread_mutex_unlock(&errands->lock);
    for (size_t i = 0; i < errands->thread_count; i++)
        errands->platform->thread_join(errands->platform, errands->threads[i]);
}

void leat__errands_free(leat__errands *errands)
{
    if (!errands) return;
    pthread_cond_destroy(&errands->changed);
    pthread_mutex_destroy(&errands->lock);
    free(errands);
}
