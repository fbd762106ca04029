/* A request goes to the server that answered last, and on to the others while there is no answer.
 * It is not tried again beyond that: a task that meets an outage is retried as a whole.
 *
 * Callers are threads that have other tasks to run, and whose callbacks are timed. So a call has a
 * deadline, and after a timeout all calls fail at once for as long as it took. */
#include "base/registry_http.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <strings.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/http_pool.h"
#include "base/options.h"
#include "base/text.h"
#include "base/url.h"

#define MEDIA_TYPE "application/vnd.schemaregistry.v1+json"
#define DEFAULT_TIMEOUT_MS 5000
#define TIMEOUTS_PER_CALL 3
#define MOST_SERVERS 16
#define OWN_HEADERS 3
#define EXTRA_HEADERS (LEAT__EXCHANGE_HEADERS - OWN_HEADERS)
#define LONGEST_SHOWN 600

struct leat__registry_http {
    leat_arena arena;
    leat_registry_options options; /* With strings of its own, and no `headers`. */
    const char *headers[EXTRA_HEADERS];
    const char *servers[MOST_SERVERS];
    size_t server_count;
    atomic_size_t preferred;
    _Atomic int64_t resting_until_ms;
    leat__http_pool *pool;
};

static leat_error *mistake(const char *what, const char *fix)
{
    return leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "%s", what), "%s", fix);
}

static bool has_control(leat_bytes text)
{
    for (size_t i = 0; i < text.size; i++)
        if (((const uint8_t *)text.data)[i] < ' ') return true;
    return false;
}

/* No message shows a URL before it is known to hold no password or token. */
static leat_error *add_server(leat__registry_http *http, leat_bytes given)
{
    while (given.size && ((const char *)given.data)[given.size - 1] == '/')
        given.size--;
    const char *url = leat_arena_printf(&http->arena, "%.*s", LEAT_FORMAT(given)).data;
    if (!url) return leat_error_no_memory();
    bool schemed = strncasecmp(url, "http://", 7) == 0 || strncasecmp(url, "https://", 8) == 0;
    if (!schemed || strpbrk(url, " ?#") || has_control(given))
        return mistake("one of its addresses is no plain URL",
                       "write http://HOST:PORT or https://HOST:PORT, with commas between servers");
    if (http->server_count == MOST_SERVERS)
        return leat_error_new(LEAT_ERR_SETTING, "it has over %d servers", MOST_SERVERS);
    http->servers[http->server_count++] = url;
    return NULL;
}

static leat_error *add_servers(leat__registry_http *http, const char *urls)
{
    if (urls && strchr(urls, '@'))
        return mistake("its address has an '@'",
                       "give the options `username` and `password` instead");
    leat_error *error = NULL;
    for (leat_bytes rest = leat_text(urls); rest.size && !error;) {
        leat_bytes url = leat__trim(leat__next_field(&rest, ','));
        if (url.size) error = add_server(http, url);
    }
    return error || http->server_count ? error : mistake("it has no address", "give its URL");
}

static leat_error *keep_options(leat__registry_http *http)
{
    leat_registry_options *options = &http->options;
    if (!!options->username + !!options->token + !!options->token_source > 1)
        return mistake("it has two ways to log in",
                       "give one of `username`, `token` and `token_source`");
    if (options->username ? strchr(options->username, ':') != NULL : options->password != NULL)
        return mistake("its login is not a name and a password",
                       "give `username` and `password` apart");
    if (options->timeout_ms < 0 || options->timeout_ms > INT32_MAX)
        return mistake("`timeout_ms` is out of range", "give milliseconds, or 0 for the default");
    if (!options->timeout_ms) options->timeout_ms = DEFAULT_TIMEOUT_MS;
    for (size_t i = 0; options->headers && options->headers[i]; i++) {
        const char *header = options->headers[i];
        if (i == EXTRA_HEADERS || !strchr(header, ':') || has_control(leat_text(header)))
            return mistake("`headers` is malformed", "give up to three lines of \"Name: value\"");
        http->headers[i] = leat__arena_string(&http->arena, header);
    }
    options->headers = NULL;
    options->username = leat__arena_string(&http->arena, options->username);
    options->password = leat__arena_string(&http->arena, options->password);
    options->token = leat__arena_string(&http->arena, options->token);
    options->ca_file = leat__arena_string(&http->arena, options->ca_file);
    return http->arena.failed ? leat_error_no_memory() : NULL;
}

leat_error *leat__registry_http_open(const char *urls, const leat_registry_options *options,
                                     leat__registry_http **out)
{
    leat__registry_http *http = calloc(1, sizeof *http);
    if (!http) return leat_error_no_memory();
    leat_error *error = LEAT__OPTIONS_READ(leat_registry_options, &http->options, options);
    if (!error) error = add_servers(http, urls);
    if (!error) error = keep_options(http);
    if (!error) error = leat__http_pool_open(http->options.ca_file, "`ca_file`", &http->pool);
    if (error)
        leat__registry_http_close(http);
    else
        *out = http;
    return leat_error_wrap(error, "cannot use the schema registry");
}

void leat__registry_http_close(leat__registry_http *http)
{
    if (!http) return;
    leat__http_pool_close(http->pool);
    leat__arena_release(&http->arena);
    free(http);
}

typedef struct request {
    leat__registry_http *http;
    leat_arena *arena;
    leat_bytes credential; /* As the header has it; or null. */
    leat__exchange exchange;
} request;

static leat_error *log_in(request *r)
{
    const leat_registry_options *options = &r->http->options;
    leat_buf text = leat_arena_buf(r->arena);
    if (options->username) {
        const char *password = options->password ? options->password : "";
        leat__base64_encode(leat_arena_printf(r->arena, "%s:%s", options->username, password),
                            false, &text);
    } else if (options->token) {
        leat_buf_append(&text, leat_text(options->token));
    } else if (options->token_source) {
        leat_error *error = options->token_source(&text, options->token_user);
        /* Whatever its code, it says nothing about a schema or a record. */
        leat_error *failure = NULL;
        if (error)
            failure =
                leat_error_new(leat_error_retriable(error) ? LEAT_ERR_UNAVAILABLE : LEAT_ERR_DENIED,
                               "no token for the schema registry: %s", leat_error_message(error));
        leat_error_free(error);
        if (failure) return failure;
    } else {
        return NULL;
    }
    /* A token that was read from a file ends with its line. */
    r->credential = leat__trim(leat_buf_bytes(&text));
    if (has_control(r->credential))
        return mistake("the schema registry's token has a control character", "give one line");
    r->exchange.lines[2] =
        leat_arena_printf(r->arena, "Authorization: %s %.*s",
                          options->username ? "Basic" : "Bearer", LEAT_FORMAT(r->credential))
            .data;
    return r->arena->failed ? leat_error_no_memory() : NULL;
}

static bool holds(leat_bytes text, leat_bytes secret)
{
    return secret.size && memmem(text.data, text.size, secret.data, secret.size);
}

/* The server's own words, unless they repeat a secret. */
static leat_bytes reason_in(const request *r, leat_json answer)
{
    leat_bytes text;
    if (!leat_json_to_string(leat_json_field(answer, "message"), r->arena, &text))
        return LEAT_LITERAL("no reason");
    bool leaks = holds(text, r->credential) || holds(text, leat_text(r->http->options.password));
    for (size_t i = 0; i < EXTRA_HEADERS && r->http->headers[i]; i++)
        leaks = leaks || holds(text, leat__trim(leat_text(strchr(r->http->headers[i], ':') + 1)));
    if (text.size > LONGEST_SHOWN) text.size = LONGEST_SHOWN;
    return leaks ? LEAT_LITERAL("a reason that repeats the login") : text;
}

static leat_error *judge(const request *r, leat_json answer)
{
    int status = r->exchange.status;
    if (status == 200 && answer.type == LEAT_JSON_OBJECT) return NULL;
    if (status == 401 || status == 403)
        return leat_error_fix(leat_error_new(LEAT_ERR_DENIED, "it refuses with status %d", status),
                              "give a `username` and `password`, or a `token`, that may do this");
    /* A proxy or a wrong path answers 404 too, but without a code from 40401 up. */
    int64_t code = 0;
    leat_json_to_int64(leat_json_field(answer, "error_code"), &code);
    bool passing = status >= 500 || status == 408 || status == 429;
    bool missing = status == 404 && code / 100 == 404;
    leat_bytes reason = reason_in(r, answer);
    leat_error *error = leat_error_new(passing   ? LEAT_ERR_UNAVAILABLE
                                       : missing ? LEAT_ERR_NOT_FOUND
                                                 : LEAT_ERR_SETTING,
                                       "it answers %d with %.*s", status, LEAT_FORMAT(reason));
    if (status == 409)
        return leat_error_fix(error, "make the schema compatible with the subject's versions");
    if (passing || missing || status == 422) return error;
    return leat_error_fix(error, "give the URL under which the registry serves /subjects");
}

static leat_error *ask_one(request *r, const char *server, const char *path, leat_json *answer)
{
    r->exchange.url = leat_arena_printf(r->arena, "%s%s", server, path).data;
    if (!r->exchange.url) return leat_error_no_memory();
    leat_error *error = leat__http_pool_exchange(r->http->pool, &r->exchange);
    if (!error) {
        leat_bytes body = leat_arena_copy(r->arena, leat_buf_bytes(&r->exchange.body));
        *answer = (leat_json){0};
        leat_error_free(leat_json_parse(body, answer));
        error = body.data ? judge(r, *answer) : leat_error_no_memory();
    }
    leat__exchange_release(&r->exchange);
    /* In a callback that code would reject the record. */
    if (leat_error_get_code(error) == LEAT_ERR_TOO_LARGE)
        error = leat__error_recode(error, LEAT_ERR_SETTING);
    return leat_error_wrap(error, "the schema registry at %s", server);
}

static leat_error *ask_in_turn(request *r, const char *path, int64_t deadline_ms, leat_json *answer)
{
    leat__registry_http *http = r->http;
    leat_error *verdict = NULL;
    for (size_t first = atomic_load(&http->preferred), i = 0; i < http->server_count; i++) {
        size_t server = (first + i) % http->server_count;
        if (leat__clock_ms(CLOCK_MONOTONIC) >= deadline_ms) {
            atomic_store(&http->preferred, server);
            if (leat_error_retriable(verdict)) return verdict;
            leat_error_free(verdict);
            return leat_error_new(LEAT_ERR_UNAVAILABLE, "the schema registry answers too slowly");
        }
        leat_error *error = ask_one(r, http->servers[server], path, answer);
        bool silent = leat_error_retriable(error);
        if (!silent && leat_error_get_code(error) != LEAT_ERR_NOT_FOUND) {
            if (!error) atomic_store(&http->preferred, server);
            leat_error_free(verdict);
            return error;
        }
        /* What one server lacks, a silent one may have. */
        bool replaces = silent || !verdict;
        leat_error_free(replaces ? verdict : error);
        if (replaces) verdict = error;
    }
    return verdict;
}

int64_t leat__registry_deadline_ms(const leat__registry_http *http)
{
    return leat__clock_ms(CLOCK_MONOTONIC) + TIMEOUTS_PER_CALL * http->options.timeout_ms;
}

leat_error *leat__registry_ask(leat__registry_http *http, const char *path, leat_bytes payload,
                               int64_t deadline_ms, leat_arena *arena, leat_json *answer)
{
    int64_t start_ms = leat__clock_ms(CLOCK_MONOTONIC);
    if (start_ms < atomic_load(&http->resting_until_ms))
        return leat_error_new(LEAT_ERR_UNAVAILABLE, "the schema registry timed out just now");
    request r = {http, arena,
                 .exchange = {
                     .method = payload.data ? "POST" : "GET",
                     .lines = {"Accept: " MEDIA_TYPE ", application/json",
                               payload.data ? "Content-Type: " MEDIA_TYPE : NULL},
                     .payload = payload,
                     .stall_ms = http->options.timeout_ms,
                     .parting_ms = http->options.timeout_ms,
                 }};
    memcpy(r.exchange.lines + OWN_HEADERS, http->headers, sizeof http->headers);
    leat_error *error = log_in(&r);
    if (!error) error = ask_in_turn(&r, path, deadline_ms, answer);
    int64_t now_ms = leat__clock_ms(CLOCK_MONOTONIC), lost_ms = now_ms - start_ms;
    if (leat_error_retriable(error) && lost_ms >= http->options.timeout_ms / 2)
        atomic_store(&http->resting_until_ms, now_ms + lost_ms);
    return error;
}
