/** Reading an application's stores from another program, over HTTP. The client keeps the routes,
 *  asks a node that holds the key, and tries the other copies if that fails. One thread at a time.
 *
 *  Results live in the `arena` that is passed. Errors: LEAT_ERR_UNAVAILABLE once no copy has
 * answered within the timeout, LEAT_ERR_NOT_FOUND for no such store, LEAT_ERR_DENIED,
 * LEAT_ERR_ARGUMENT, LEAT_ERR_TOO_LARGE, and LEAT_ERR_SETTING for a wrong address or an untrusted
 * certificate. */
#ifndef LEAT_CLIENT_H
#define LEAT_CLIENT_H

#include <leat/partitioner.h>
#include <leat/query.h>

LEAT_BEGIN

typedef struct leat_client leat_client;

typedef enum leat_client_flag {
    /** Asks only the addresses given, such as a load balancer's; see `http.proxy.lookups`. */
    LEAT_CLIENT_NO_ROUTING = 1
} leat_client_flag;

typedef struct leat_client_options {
    size_t struct_size;
    const char *token;   /**< A bearer token with the scope `read`. */
    const char *ca_file; /**< Authorities for https, in PEM. NULL: the system's. */
    const char *rack;    /**< Copies there are asked first, unless a read must be fresh. */
    int64_t timeout_ms;  /**< For a call with all its attempts. 0: 30,000. */
    /** The application's own, ending with NULL. A store whose partitioner or key serde the client
     *  does not know costs a redirect. */
    const leat_partitioner *const *partitioners;
    uint64_t flags; /**< Any of leat_client_flag. */
} leat_client_options;
#define LEAT_CLIENT(...) LEAT_OPTIONS(leat_client_options, __VA_ARGS__)

/** `urls` has one or more nodes, as URLs or host:port, with commas between. This fetches the
 * routes, and fails at once if none of them can be reached. */
LEAT_API LEAT_NODISCARD leat_error *
leat_client_open(const char *urls, const leat_client_options *options, leat_client **out);

/** For later requests. NULL: no token. */
LEAT_API LEAT_NODISCARD leat_error *leat_client_set_token(leat_client *client, const char *token);

/** An absent key is no error: its row has a null value. The row's key is the one given. */
LEAT_API LEAT_NODISCARD leat_error *leat_client_get(leat_client *client, const char *store,
                                                    leat_bytes key,
                                                    const leat_read_options *options,
                                                    leat_arena *arena, const leat_row **row);

/** The same for up to LEAT_MAX_BATCH_KEYS keys, in one request to each node that holds any.
 *  `rows` has room for `count`. */
LEAT_API LEAT_NODISCARD leat_error *leat_client_get_many(leat_client *client, const char *store,
                                                         const leat_bytes *keys, size_t count,
                                                         const leat_read_options *options,
                                                         leat_arena *arena, const leat_row **rows);

/** One page of the whole cluster's entries, in key order; or of one key's windows, sessions or
 *  versions. */
LEAT_API LEAT_NODISCARD leat_error *leat_client_scan(leat_client *client, const char *store,
                                                     const leat_scan_options *options,
                                                     leat_arena *arena, const leat_page **page);

/** To mirror keys, read them after READY and after each MISSED, with a `max_staleness_ms` of
 *  LEAT_ZERO_MS. A staler copy could lack a change that the stream began after. */
typedef enum leat_watch_event {
    LEAT_WATCH_READY = 1, /**< Every change committed from now on will come, or be called missed. */
    LEAT_WATCH_CHANGE = 2, /**< A row with its key, position and value, which is null if deleted. */
    LEAT_WATCH_MISSED = 3, /**< Some did not come, and later ones will: read the keys again. */
    LEAT_WATCH_IDLE = 4    /**< About once a second while nothing happens: a chance to stop. */
} leat_watch_event;

/** `row` is NULL but for a change, and is borrowed for the call. False ends the watch. Ignore
 * events that you do not know. It must not use the client that calls it. */
typedef bool leat_watch_handler(leat_watch_event event, const leat_row *row, void *user);

typedef struct leat_watch_options {
    size_t struct_size;
    leat_bytes key;    /**< One key; or else */
    leat_bytes prefix; /**< all that begin with this; or else the whole store. */
    uint64_t flags;    /**< LEAT_READ_TEXT_KEYS and LEAT_READ_JSON. */
} leat_watch_options;
#define LEAT_WATCH(...) LEAT_OPTIONS(leat_watch_options, __VA_ARGS__)

/** Calls `handle` until that returns false. If the node is lost it goes on with another. */
LEAT_API LEAT_NODISCARD leat_error *leat_client_watch(leat_client *client, const char *store,
                                                      const leat_watch_options *options,
                                                      leat_watch_handler *handle, void *user);

LEAT_API void leat_client_close(leat_client *client);

LEAT_END
#endif
