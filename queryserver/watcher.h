/** One stream of server-sent events: what it asks for, and a bounded buffer between the thread that
 *  finds its changes and the one that sends them. */
#ifndef LEAT_QUERYSERVER_WATCHER_H
#define LEAT_QUERYSERVER_WATCHER_H

#include "queryserver/exchange.h"

typedef struct leat__watch_filter {
    const leat__store_layout *store;
    int32_t partition; /**< -1: all. */
    leat_bytes key;
    bool is_prefix;
    bool raw;
} leat__watch_filter;

typedef struct leat__watcher {
    /* Constant. */
    leat__watch_filter filter;
    leat_bytes token;
    leat__valve valve;
    leat_arena arena;

    /* The finder's own. */
    struct leat__watcher *next;
    bool greeted;
    const char *missed; /**< Why it has lost changes, until it has been told; or NULL. */
    int64_t kept_alive_ms;
    uint64_t keyring_generation; /**< When its token was last checked. */

    /* The sender's own. */
    leat_buf sending;
    size_t sent;

    pthread_mutex_t lock;
    leat_buf pending;
    bool paused;
    bool ended;  /**< Nothing more will be written. */
    bool closed; /**< The sender has let go of it. */
} leat__watcher;

/** Copies the key and the token. NULL if memory ran out. */
leat__watcher *leat__watcher_new(leat__watch_filter filter, leat_bytes token, leat__valve valve);
void leat__watcher_free(leat__watcher *watcher);

/* For the finder. */

/** False, with nothing written, if the buffer is full. */
bool leat__watcher_write(leat__watcher *watcher, leat_bytes event);

/** Whether the sender has taken all that was written. */
bool leat__watcher_is_drained(leat__watcher *watcher);

/** Has what was written sent. Returns whether the watcher is closed. */
bool leat__watcher_flush(leat__watcher *watcher);
void leat__watcher_end(leat__watcher *watcher);

/* For the sender. */

/** Copies up to `most` bytes. With none to give it pauses the valve and returns 0; or at the end,
 * -1.
 */
ptrdiff_t leat__watcher_read(leat__watcher *watcher, char *out, size_t most);
void leat__watcher_close(leat__watcher *watcher);

#endif
