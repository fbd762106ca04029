/** A thread of the node, with the bell that wakes it. */
#ifndef LEAT_RUNTIME_WORKER_H
#define LEAT_RUNTIME_WORKER_H

#include "runtime/platform.h"

typedef struct leat__worker {
    leat__platform *platform;
    leat__bell *bell;
    leat__thread *thread;
    void (*run)(void *user);
    void *user;
    atomic_bool news; /**< Something that it acts on has changed. */
    atomic_bool stopping;
    atomic_bool finished;
} leat__worker;

/** From here until leat__worker_free() any thread may wake it, running or not. */
leat_error *leat__worker_init(leat__worker *worker, leat__platform *platform);
leat_error *leat__worker_start(leat__worker *worker, const char *name, void (*run)(void *),
                               void *user);

/** Ends its wait. */
void leat__worker_ring(leat__worker *worker);

/** Sets `news` and rings. Safe in a signal handler. */
void leat__worker_wake(leat__worker *worker);

/** For the worker itself: whether there is news, which is then cleared. */
bool leat__worker_news(leat__worker *worker);

/** For the worker itself: until the bell rings or the time is up. False once it should stop. */
bool leat__worker_wait(leat__worker *worker, int64_t timeout_ms);

/** The same, but only being stopped cuts it short. */
bool leat__worker_sleep(leat__worker *worker, int64_t duration_ms);

void leat__worker_stop(leat__worker *worker);
bool leat__worker_running(const leat__worker *worker);

/** Stops it, and waits for it. */
void leat__worker_join(leat__worker *worker);
void leat__worker_free(leat__worker *worker);

#endif
