#include "runtime/news.h"

#include <time.h>

void leat__news_init(leat__news *news)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&news->posted, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&news->lock, NULL);
}

void leat__news_free(leat__news *news)
{
    pthread_cond_destroy(&news->posted);
    pthread_mutex_destroy(&news->lock);
}

void leat__news_post(leat__news *news)
{
    news->count++;
    if (news->waiters == 0) return;
    pthread_mutex_lock(&news->lock);
    pthread_cond_broadcast(&news->posted);
    pthread_mutex_unlock(&news->lock);
}

void leat__news_wait(leat__news *news, uint64_t seen, int64_t timeout_ms)
{
    if (timeout_ms <= 0) return;
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    int64_t nanoseconds = until.tv_nsec + timeout_ms % 1000 * 1000000;
    until.tv_sec += timeout_ms / 1000 + nanoseconds / 1000000000;
    until.tv_nsec = nanoseconds % 1000000000;

    pthread_mutex_lock(&news->lock);
    news->waiters++;
    while (news->count == seen && !pthread_cond_timedwait(&news->posted, &news->lock, &until)) {
    }
    news->waiters--;
    pthread_mutex_unlock(&news->lock);
}
