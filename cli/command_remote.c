#include "cli/command_remote.h"

#include "base/error.h"
#include "base/url.h"

enum {
    HTTP_OK = 200,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_UNAVAILABLE = 503
};

leat_error *leat__remote_token(const leat_settings *settings, leat__scope scope, leat_arena *arena,
                               const char **token)
{
    const char *path = leat_settings_get(settings, "http.tokens.file");
    if ((*token = leat_settings_get(settings, "http.token")) || !path) return NULL;
    leat_buf text = leat_arena_buf(arena);
    leat__tokens tokens = {0};
    leat_error *error = leat__secrets_read(path, &text);
    if (!error)
        error =
            leat_error_wrap(leat__tokens_parse(leat_buf_bytes(&text), arena, &tokens), "%s", path);
    *token = leat__tokens_first(&tokens, scope);
    return leat_error_wrap(error, "http.tokens.file");
}

leat_error *leat__remote_open(const leat_settings *settings, leat__scope scope, leat_arena *arena,
                              leat__remote *remote)
{
    leat__http_options options = {.ca_file = leat_settings_get(settings, "http.tls.ca.file")};
    leat_error *error = leat__remote_token(settings, scope, arena, &remote->token);
    return error ? error : leat__http_open(options, &remote->http);
}

leat_error *leat__remote_failure(leat_error *error)
{
    if (leat_error_get_code(error) != LEAT_ERR_SETTING) return error;
    return leat__error_recode(error, LEAT_ERR_IO);
}

leat_error *leat__remote_advise(leat_error *error)
{
    if (leat_error_get_code(error) != LEAT_ERR_DENIED) return error;
    return leat_error_fix(error, "put a token in the variable LEAT_HTTP_TOKEN");
}

static leat_error *listening_url(const char *address, const char *scheme, leat_arena *arena,
                                 const char **url)
{
    const char *port = strrchr(address, ':'); /* The setting has been checked. */
    if (!port || !port[1 + strspn(port + 1, "0")])
        return leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "http.listen names no fixed port"),
                              "give the node's address with --url");
    leat_bytes host = {address, (size_t)(port - address)};
    if (host.size == 0 || leat_bytes_equal(host, LEAT_LITERAL("0.0.0.0")))
        host = LEAT_LITERAL("127.0.0.1");
    if (leat_bytes_equal(host, LEAT_LITERAL("[::]"))) host = LEAT_LITERAL("[::1]");
    *url = leat_arena_printf(arena, "%s://%.*s%s", scheme, LEAT_FORMAT(host), port).data;
    return *url ? NULL : leat_error_no_memory();
}

leat_error *leat__remote_url(const leat_settings *settings, const char *given, leat_arena *arena,
                             const char **url)
{
    bool tls = leat_settings_get(settings, "http.tls.cert.file") ||
               leat_settings_get(settings, "http.tls.ca.file");
    const char *scheme = tls ? "https" : "http";
    if (!given) given = leat_settings_get(settings, "http.advertise");
    if (given && *given) return leat__url_of_node(leat_text(given), scheme, arena, url);
    return listening_url(leat_settings_get(settings, "http.listen"), scheme, arena, url);
}

static leat_error *check_answer(int status, const json_t *body, const char *list)
{
    const char *detail = leat__text_in(body, "detail");
    leat_error_code code = status == HTTP_UNAVAILABLE ? LEAT_ERR_NOT_FOUND : LEAT_ERR_IO;
    if (status == HTTP_UNAUTHORIZED || status == HTTP_FORBIDDEN) code = LEAT_ERR_DENIED;
    if (status != HTTP_OK)
        return leat_error_new(code, "HTTP status %d%s%s", status, *detail ? ": " : "", detail);
    const json_t *found = json_object_get(body, list);
    if (json_is_array(found)) return NULL;
    return leat_error_new(LEAT_ERR_CORRUPT, "the answer is not that of a leat node");
}

leat_error *leat__remote_answer(leat__http_call *call, const char *list, json_t **answer)
{
    json_t *body = NULL;
    leat_error *error = leat__remote_failure(leat__error_copy(call->error));
    if (!error) {
        body = json_loadb(call->body.data, call->body.size, 0, NULL);
        error = check_answer(call->status, body, list);
    }
    leat__http_release(call);
    if (error)
        json_decref(body);
    else
        *answer = body;
    return error;
}

static leat_error *ask(const leat__remote *remote, const char *method, const char *url,
                       const char *path, const char *list, json_t **answer)
{
    leat_buf whole = {0};
    leat_buf_printf(&whole, "%s%s", url, path);
    leat__http_call call = {.method = method, .url = whole.data, .token = remote->token};
    if (whole.failed)
        call.error = leat_error_no_memory();
    else
        leat__http_run(remote->http, &call, 1, LEAT__REMOTE_LIMITS);
    leat_error *error = leat__remote_answer(&call, list, answer);
    leat_buf_free(&whole);

    error = leat_error_wrap(error, "%s %s%s", method, url, path);
    if (leat_error_get_code(error) == LEAT_ERR_ARGUMENT)
        return leat__error_recode(error, LEAT_ERR_SETTING);
    if (!leat_error_retriable(error)) return leat__remote_advise(error);
    return leat_error_fix(error, "check that a node runs at that address");
}

leat_error *leat__remote_routes(const leat__remote *remote, const char *url, json_t **routes)
{
    leat_error *error = ask(remote, "GET", url, "/v1/routes", "nodes", routes);
    if (leat_error_get_code(error) != LEAT_ERR_NOT_FOUND) return error;
    leat_error_free(error);
    *routes = NULL;
    return NULL;
}

leat_error *leat__remote_status(const leat__remote *remote, const char *method, const char *url,
                                const char *path, json_t **status)
{
    return ask(remote, method, url, path, "tasks", status);
}

json_t *leat__remote_find(const json_t *list, const char *key, const char *text)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *item = json_array_get(list, i);
        if (strcmp(leat__text_in(item, key), text) == 0) return item;
    }
    return NULL;
}
