/** Lets queries wait until a copy may have moved on: a commit, a replayed epoch, a probe or a plan.
 *  The node's own threads only post. Waiting goes by the real clock. */
#ifndef LEAT_RUNTIME_NEWS_H
#define LEAT_RUNTIME_NEWS_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

typedef struct leat__news {
    _Atomic uint64_t count; /**< Of posts. */
    atomic_int waiters;
    pthread_mutex_t lock;
    pthread_cond_t posted;
} leat__news;

void leat__news_init(leat__news *news);
void leat__news_free(leat__news *news);
void leat__news_post(leat__news *news);

/** Returns once the count is no longer `seen`, or the time is up. */
void leat__news_wait(leat__news *news, uint64_t seen, int64_t timeout_ms);

#endif
