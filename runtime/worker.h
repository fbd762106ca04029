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
    _Atomic uint64_t beats; /**< Grows with every wait, and whenever it otherwise shows life. */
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

/** For the one thread that watches a worker. Start from `{0}`. */
typedef struct leat__pulse {
    uint64_t count;
    int64_t still_ms;
} leat__pulse;

/** For how long `count` has stood still while `busy`, `elapsed_ms` after the last look. */
int64_t leat__pulse_take(leat__pulse *pulse, uint64_t count, bool busy, int64_t elapsed_ms);

bool leat__worker_running(const leat__worker *worker);

/** Stops it, and waits for it. */
void leat__worker_join(leat__worker *worker);
void leat__worker_free(leat__worker *worker);

#endif
