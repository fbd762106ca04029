#include "queryserver/watcher.h"

#include <stdlib.h>

/* An event that is larger is taken when nothing else is pending. */
#define PENDING_BYTES ((size_t)256 << 10)

leat__watcher *leat__watcher_new(leat__watch_filter filter, leat_bytes token, leat__valve valve)
{
    leat__watcher *watcher = calloc(1, sizeof *watcher);
    if (!watcher) return NULL;
    pthread_mutex_init(&watcher->lock, NULL);
    watcher->filter = filter;
    watcher->filter.key = leat_arena_copy(&watcher->arena, filter.key);
    watcher->token = leat_arena_copy(&watcher->arena, token);
    watcher->valve = valve;
    if (!watcher->arena.failed) return watcher;
    leat__watcher_free(watcher);
    return NULL;
}

void leat__watcher_free(leat__watcher *watcher)
{
    leat__arena_release(&watcher->arena);
    leat_buf_free(&watcher->sending);
    leat_buf_free(&watcher->pending);
    pthread_mutex_destroy(&watcher->lock);
    free(watcher);
}

bool leat__watcher_write(leat__watcher *watcher, leat_bytes event)
{
    pthread_mutex_lock(&watcher->lock);
    leat_buf *pending = &watcher->pending;
    bool over = watcher->ended || watcher->closed;
    bool fits = pending->size == 0 || pending->size + event.size <= PENDING_BYTES;
    if (fits && !over) leat_buf_append(pending, event);
    watcher->ended |= pending->failed != 0;
    pthread_mutex_unlock(&watcher->lock);
    return fits || over;
}

bool leat__watcher_is_drained(leat__watcher *watcher)
{
    pthread_mutex_lock(&watcher->lock);
    bool drained = watcher->pending.size == 0;
    pthread_mutex_unlock(&watcher->lock);
    return drained;
}

bool leat__watcher_flush(leat__watcher *watcher)
{
    pthread_mutex_lock(&watcher->lock);
    if (watcher->paused && (watcher->pending.size || watcher->ended)) {
        watcher->paused = false;
        watcher->valve.resume(watcher->valve.connection);
    }
    bool closed = watcher->closed;
    pthread_mutex_unlock(&watcher->lock);
    return closed;
}

void leat__watcher_end(leat__watcher *watcher)
{
    pthread_mutex_lock(&watcher->lock);
    watcher->ended = true;
    pthread_mutex_unlock(&watcher->lock);
    leat__watcher_flush(watcher);
}

/* Returns whether the stream goes on. */
static bool take_pending(leat__watcher *watcher)
{
    leat_buf_free(&watcher->sending);
    watcher->sent = 0;
    pthread_mutex_lock(&watcher->lock);
    watcher->sending = watcher->pending;
    watcher->pending = (leat_buf){0};
    bool going = watcher->sending.size || !watcher->ended;
    if (going && watcher->sending.size == 0) {
        watcher->paused = true;
        watcher->valve.pause(watcher->valve.connection);
    }
    pthread_mutex_unlock(&watcher->lock);
    return going;
}

ptrdiff_t leat__watcher_read(leat__watcher *watcher, char *out, size_t most)
{
    if (watcher->sent == watcher->sending.size && !take_pending(watcher)) return -1;
    size_t left = watcher->sending.size - watcher->sent, size = left < most ? left : most;
    if (size) memcpy(out, watcher->sending.data + watcher->sent, size);
    watcher->sent += size;
    return (ptrdiff_t)size;
}

void leat__watcher_close(leat__watcher *watcher)
{
    pthread_mutex_lock(&watcher->lock);
    watcher->closed = true;
    watcher->paused = false;
    pthread_mutex_unlock(&watcher->lock);
}
