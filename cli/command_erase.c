/* `leat erase`. Every node is asked, and each answers for the tasks that it runs, until all those
 * that may hold the key have. Erasing twice does no harm, so a task that moves is asked again. */
#include "cli/command_erase.h"

#include "base/arena.h"
#include "base/url.h"
#include "cli/command_flags.h"
#include "cli/command_list.h"
#include "cli/command_print.h"
#include "runtime/system.h"
#include <inttypes.h>

enum {
    PAUSE_MS = 250,
    CONNECT_MS = 2000,
    SHORTEST_WAIT_MS = 5000,
    LONGEST_WAIT_MS = 3600000,
    HTTP_BAD_REQUEST = 400,
    HTTP_NOT_FOUND = 404
};

typedef struct request {
    const char *key, *url, *timeout;
    const char **stores;
    size_t store_count;
    bool escaped, yes, report, waits;
} request;

static leat_error *add_answer(const json_t *node, leat__http_call *call, json_t *answers)
{
    bool refused = call->status == HTTP_BAD_REQUEST || call->status == HTTP_NOT_FOUND;
    json_t *answer = NULL;
    leat_error *error = leat__remote_answer(call, "tasks", &answer);
    if (refused || leat_error_get_code(error) == LEAT_ERR_DENIED) return leat__remote_advise(error);
    json_t *item = json_pack("{ss so* ss*}", "name", leat__text_in(node, "name"), "answer", answer,
                             "error", error ? leat_error_message(error) : NULL);
    leat_error_free(error);
    return json_array_append_new(answers, item) == 0 ? NULL : leat_error_no_memory();
}

leat_error *leat__erase_ask_nodes(const leat__erase_run *run, leat__http_call call,
                                  int64_t timeout_ms, json_t **answers)
{
    json_t *routes = NULL;
    leat_error *error = leat__remote_routes(&run->remote, run->url, &routes);
    if (error) return error;
    leat_arena arena = {0};
    const json_t *nodes = json_object_get(routes, "nodes");
    size_t count = json_array_size(nodes);
    leat__http_call *calls = leat__arena_array(&arena, count + 1, sizeof *calls);
    for (size_t i = 0; calls && i < count; i++) {
        const char *url = leat__text_in(json_array_get(nodes, i), "url");
        calls[i] = call;
        calls[i].token = run->remote.token;
        calls[i].url = leat_arena_printf(&arena, "%s%s", url, call.url).data;
    }
    json_t *all = json_array();
    if (!calls || arena.failed || !all) error = leat_error_no_memory();
    leat__http_limits limits = {timeout_ms, LEAT__REMOTE_LIMITS.body_bytes, CONNECT_MS};
    if (!error) leat__http_run(run->remote.http, calls, count, limits);
    for (size_t i = 0; calls && i < count; i++) {
        if (!error) error = add_answer(json_array_get(nodes, i), &calls[i], all);
        leat__http_release(&calls[i]);
    }
    if (!error) *answers = json_incref(all);
    json_decref(all);
    json_decref(routes);
    leat__arena_release(&arena);
    return error;
}

bool leat__erase_pause(const leat__erase_run *run)
{
    if (leat__system_now_ms() >= run->until_ms) return false;
    leat__system_sleep(PAUSE_MS);
    return true;
}

leat_error *leat__erase_print_json(const json_t *document)
{
    leat_buf out = {0};
    char *text = json_dumps(document, JSON_COMPACT);
    leat_buf_append(&out, leat_text(text));
    leat_error *error = text ? leat__print_document(&out) : leat_error_no_memory();
    leat_buf_free(&out);
    free(text);
    return error;
}

/* `tasks` has, by name, the first count that each gave, or else why it has given none. */
static void note_tasks(const json_t *answers, json_t *tasks)
{
    for (size_t n = 0; n < json_array_size(answers); n++) {
        const json_t *list =
            json_object_get(json_object_get(json_array_get(answers, n), "answer"), "tasks");
        for (size_t i = 0; i < json_array_size(list); i++) {
            const json_t *task = json_array_get(list, i);
            const char *name = leat__text_in(task, "task");
            const json_t *known = json_object_get(tasks, name);
            if (json_is_integer(known)) continue;
            if (leat__number_in(task, "entries") >= 0)
                json_object_set(tasks, name, json_object_get(task, "entries"));
            else if (*leat__text_in(task, "error"))
                json_object_set(tasks, name, json_object_get(task, "error"));
            else if (!known)
                json_object_set_new(tasks, name, json_string("no node that answers runs it"));
        }
    }
}

static leat_error *sum_up(json_t *tasks, json_int_t *entries)
{
    *entries = 0;
    for (void *at = json_object_iter(tasks); at; at = json_object_iter_next(tasks, at)) {
        const json_t *outcome = json_object_iter_value(at);
        if (json_is_string(outcome))
            return leat_error_new(LEAT_ERR_UNAVAILABLE, "task %s: %s", json_object_iter_key(at),
                                  json_string_value(outcome));
        *entries += json_integer_value(outcome);
    }
    return json_object_size(tasks) ? NULL : leat_error_new(LEAT_ERR_UNAVAILABLE, "no node answers");
}

static leat_error *ask_once(const leat__erase_run *run, const char *path, leat_bytes key,
                            json_t *tasks)
{
    int64_t wait_ms = run->until_ms - leat__system_now_ms();
    if (wait_ms < SHORTEST_WAIT_MS) wait_ms = SHORTEST_WAIT_MS;
    if (wait_ms > LONGEST_WAIT_MS) wait_ms = LONGEST_WAIT_MS;
    leat_buf whole = {0};
    leat_buf_printf(&whole, "%stimeout_ms=%" PRId64, path, wait_ms);
    leat__http_call call = {.method = "POST",
                            .url = whole.data,
                            .header = "Content-Type: application/octet-stream",
                            .payload = key};
    json_t *answers = NULL;
    leat_error *error = whole.failed
                            ? leat_error_no_memory()
                            : leat__erase_ask_nodes(run, call, wait_ms + CONNECT_MS, &answers);
    note_tasks(answers, tasks);
    json_decref(answers);
    leat_buf_free(&whole);
    return error;
}

static leat_error *erase_from(const leat__erase_run *run, const char *path, leat_bytes key,
                              json_int_t *entries)
{
    json_t *tasks = json_object();
    leat_error *error = NULL, *unfinished = NULL;
    do {
        leat_error_free(unfinished);
        error = tasks ? ask_once(run, path, key, tasks) : leat_error_no_memory();
        unfinished = error ? NULL : sum_up(tasks, entries);
    } while (unfinished && leat__erase_pause(run));
    json_decref(tasks);
    if (error) return error;
    return leat_error_fix(unfinished, "see `leat status`, and run this again");
}

static leat_error *erase_from_all(const leat__erase_run *run, const request *asked, bool dry,
                                  leat_arena *arena, json_t *counts)
{
    leat_bytes key = leat_text(asked->key);
    if (asked->escaped && !(key = leat__percent_decode(arena, key, false)).data)
        return leat_error_new(LEAT__ERR_USAGE, "with --raw-key, a '%%' needs two hex digits");
    for (size_t i = 0; i < asked->store_count; i++) {
        const char *store = asked->stores[i];
        leat_buf path = leat_arena_buf(arena);
        leat_buf_printf(&path, "/v1/stores/");
        leat__percent_encode(leat_text(store), "", &path);
        leat_buf_printf(&path, "/erase?%s%s", dry ? "dry_run&" : "",
                        asked->escaped ? "keys=raw&" : "");
        json_int_t entries = 0;
        leat_error *error =
            path.failed ? leat_error_no_memory() : erase_from(run, path.data, key, &entries);
        if (error) return leat_error_wrap(error, "store '%s'", store);
        if (json_object_set_new(counts, store, json_integer(entries)) != 0)
            return leat_error_no_memory();
    }
    return NULL;
}

static void print_counts(json_t *counts, bool erased)
{
    for (void *at = json_object_iter(counts); at; at = json_object_iter_next(counts, at)) {
        long long entries = json_integer_value(json_object_iter_value(at));
        leat__print_line("%s %lld %s from '%s'", erased ? "Erased" : "Would erase", entries,
                         entries == 1 ? "entry" : "entries", json_object_iter_key(at));
    }
    leat__print_line("%s", erased
                               ? "The bytes go within erase.deadline.ms: see `leat erase --report`"
                               : "Nothing was changed. To go ahead, add --yes");
}

/* The dry run comes first either way, so that a wrong store or key changes nothing. */
static leat_error *erase(const leat__erase_run *run, const request *asked, leat_arena *arena)
{
    json_t *document = json_pack("{sb s{}}", "erased", asked->yes, "entries");
    json_t *counts = json_object_get(document, "entries");
    leat_error *error = erase_from_all(run, asked, true, arena, counts);
    if (!error && asked->yes) {
        json_object_clear(counts);
        error = erase_from_all(run, asked, false, arena, counts);
    }
    if (!error && run->as_json) error = leat__erase_print_json(document);
    if (!error && !run->as_json) print_counts(counts, asked->yes);
    json_decref(document);
    return error;
}

static leat_error *check_request(const request *asked)
{
    const char *fault = NULL;
    if (asked->report && (asked->key || asked->store_count || asked->yes || asked->escaped))
        fault = "--report covers every erasure, so it takes no key and no store";
    else if (!asked->report && asked->waits)
        fault = "--wait goes with --report";
    else if (!asked->report && !asked->key)
        fault = "KEY is missing";
    else if (!asked->report && !asked->store_count)
        fault = "name each store to erase it from, with --store";
    return fault ? leat_error_new(LEAT__ERR_USAGE, "%s", fault) : NULL;
}

static leat_error *run_command(leat_topology *topology, const leat_settings *settings, int argc,
                               char **argv, void *user)
{
    (void)topology;
    (void)user;
    leat_arena arena = {0};
    leat__erase_run run = {0};
    request asked = {.stores = leat__arena_array(&arena, (size_t)argc + 1, sizeof(char *))};
    const leat__flag flags[] = {
        {"--store", .value = asked.stores, .count = &asked.store_count},
        {"--raw-key", .given = &asked.escaped},
        {"--yes", .given = &asked.yes},
        {"--report", .given = &asked.report},
        {"--wait", .given = &asked.waits},
        {"--url", .value = &asked.url},
        {"--timeout", .value = &asked.timeout},
        {"--json", .given = &run.as_json},
        {"KEY", .value = &asked.key, .may_be_empty = true, .is_optional = true},
        {0}};
    int64_t timeout_s = 0;
    leat_error *error = asked.stores ? leat__flags_read(flags, argc, argv) : leat_error_no_memory();
    if (!error) error = check_request(&asked);
    if (!error) error = leat__flags_long_timeout(asked.timeout, &timeout_s);
    run.until_ms = leat__system_now_ms() + timeout_s * 1000;
    leat__scope scope = asked.report ? LEAT__SCOPE_READ : LEAT__SCOPE_ADMIN;
    if (!error) error = leat__remote_open(settings, scope, &arena, &run.remote);
    if (!error) error = leat__remote_url(settings, asked.url, &arena, &run.url);
    if (!error)
        error = asked.report ? leat__erase_report(&run, asked.waits) : erase(&run, &asked, &arena);
    leat__http_close(run.remote.http);
    leat__arena_release(&arena);
    return error;
}

const leat_command leat__command_erase = {
    .struct_size = sizeof(leat_command),
    .name = "erase",
    .arguments = "KEY --store STORE... [--yes] | --report [--wait]",
    .help = "Remove a key from stores for good, or show what is left of those that were\n\n"
            "  --store STORE      Once for each. Windows, sessions and versions of the key go too\n"
            "  --raw-key          KEY is the stored bytes, with %XX for any of them\n"
            "  --yes              Do it. Otherwise it only counts the entries\n"
            "  --report           List the copies that still have erased bytes, and why\n"
            "  --wait             Until there is none\n"
            "  --url URL          Any node; by default as for `leat status`\n"
            "  --timeout SECONDS  How long to wait (600)\n"
            "  --json             Print JSON",
    .run = run_command,
};
