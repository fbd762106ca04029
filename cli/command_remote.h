/** Asking nodes over HTTP. An answer may have any shape, so it is read with the getters here and
 *  with jansson's own, which all accept NULL and the wrong type. */
#ifndef LEAT_CLI_COMMAND_REMOTE_H
#define LEAT_CLI_COMMAND_REMOTE_H

#include "base/http.h"
#include "queryserver/tokens.h"
#include <jansson.h>
#include <leat/arena.h>
#include <leat/settings.h>

/** The status of a node with ten thousand tasks takes 4 MiB. */
#define LEAT__REMOTE_LIMITS ((leat__http_limits){5000, (size_t)64 << 20, 0})

/** The way to nodes. */
typedef struct leat__remote {
    leat__http *http;
    const char *token; /**< Or NULL. */
} leat__remote;

/** `http.token`, or else the first token in `http.tokens.file` that has `scope`, or else NULL. */
leat_error *leat__remote_token(const leat_settings *settings, leat__scope scope, leat_arena *arena,
                               const char **token);

/** The caller closes `remote->http`. */
leat_error *leat__remote_open(const leat_settings *settings, leat__scope scope, leat_arena *arena,
                              leat__remote *remote);

/** A node's URL with no '/' at its end, from a URL or host:port. If `given` is NULL, that of the
 *  node which `settings` describe. */
leat_error *leat__remote_url(const leat_settings *settings, const char *given, leat_arena *arena,
                             const char **url);

/** For the error of a request, so that an untrusted certificate is not taken for a usage error. */
leat_error *leat__remote_failure(leat_error *error);

/** Adds how to give a token, if that is what `error` is about. */
leat_error *leat__remote_advise(leat_error *error);

/** Releases a finished call, and returns its answer: an object with the array `list`.
 *  LEAT_ERR_NOT_FOUND: the node answers, but is not ready. */
leat_error *leat__remote_answer(leat__http_call *call, const char *list, json_t **answer);

/** GET /v1/routes. `*routes` is NULL if the node has no plan yet. */
leat_error *leat__remote_routes(const leat__remote *remote, const char *url, json_t **routes);

/** A request that is answered with the node's status. */
leat_error *leat__remote_status(const leat__remote *remote, const char *method, const char *url,
                                const char *path, json_t **status);

/** "" unless the member is a string. */
static inline const char *leat__text_in(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/** -1 unless the member is an integer. */
static inline long long leat__number_in(const json_t *object, const char *key)
{
    const json_t *number = json_object_get(object, key);
    return json_is_integer(number) ? json_integer_value(number) : -1;
}

static inline bool leat__true_in(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_true(value);
}

/** The first object in `list` whose `key` is `text`, or NULL. */
json_t *leat__remote_find(const json_t *list, const char *key, const char *text);

#endif
