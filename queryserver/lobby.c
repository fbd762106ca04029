#include "queryserver/deferral.h"

#include "runtime/system.h"
#include <stdlib.h>

enum {
    LOOK_INTERVAL_MS = 10, /* For deadlines, and for changes of role, which are no news. */
    REST_MS = 1,           /* Between rounds, since a restore brings news without a pause. */
    IDLE_MS = 60000,
    LOOKS_PER_RETRY = 5
};

struct leat__lobby {
    leat__news *news;
    leat__worker worker;
    pthread_mutex_t lock;
    leat__deferred *waiting;
    bool stopped;
};

static void resume(const leat__deferred *request)
{
    request->exchange->valve.resume(request->exchange->valve.connection);
}

/* Returns whether any request still waits. */
static bool release_due(leat__lobby *lobby, uint64_t news, bool all)
{
    int64_t now_ms = leat__system_now_ms();
    pthread_mutex_lock(&lobby->lock);
    for (leat__deferred **link = &lobby->waiting; *link;) {
        leat__deferred *request = *link;
        if (!all && request->news_seen >= news && now_ms < request->exchange->until_ms) {
            link = &request->next;
            continue;
        }
        *link = request->next;
        resume(request);
    }
    bool any = lobby->waiting != NULL;
    pthread_mutex_unlock(&lobby->lock);
    return any;
}

static void tend(void *user)
{
    leat__lobby *lobby = user;
    for (unsigned looks = 1; !lobby->worker.stopping; looks++) {
        uint64_t news = lobby->news->count;
        if (!release_due(lobby, news, looks % LOOKS_PER_RETRY == 0)) {
            leat__worker_wait(&lobby->worker, IDLE_MS);
            looks = 0;
            continue;
        }
        leat__system_sleep(REST_MS);
        leat__news_wait(lobby->news, news, LOOK_INTERVAL_MS);
    }
}

leat_error *leat__lobby_open(leat_node *node, leat__lobby **out)
{
    leat__lobby *lobby = calloc(1, sizeof *lobby);
    if (!lobby) return leat_error_no_memory();
    lobby->news = &node->news;
    pthread_mutex_init(&lobby->lock, NULL);
    leat_error *error = leat__worker_init(&lobby->worker, node->platform);
    if (!error) error = leat__worker_start(&lobby->worker, "leat-lobby", tend, lobby);
    if (error)
        leat__lobby_free(lobby);
    else
        *out = lobby;
    return error;
}

void leat__lobby_enter(leat__lobby *lobby, leat__deferred *request)
{
    pthread_mutex_lock(&lobby->lock);
    if (lobby->stopped) {
        resume(request);
    } else {
        if (!lobby->waiting) leat__worker_ring(&lobby->worker);
        request->next = lobby->waiting;
        lobby->waiting = request;
    }
    pthread_mutex_unlock(&lobby->lock);
}

void leat__lobby_stop(leat__lobby *lobby)
{
    if (!lobby) return;
    pthread_mutex_lock(&lobby->lock);
    lobby->stopped = true;
    pthread_mutex_unlock(&lobby->lock);
    leat__worker_join(&lobby->worker);
    release_due(lobby, 0, true);
}

void leat__lobby_free(leat__lobby *lobby)
{
    if (!lobby) return;
    leat__worker_free(&lobby->worker);
    pthread_mutex_destroy(&lobby->lock);
    free(lobby);
}
