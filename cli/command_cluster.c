/* The plan says who the nodes are, and each node says what it holds. They are asked at slightly
 * different moments, so a task that is moving may show with no owner. */
#include "cli/command_cluster.h"

#include "base/arena.h"
#include <stdlib.h>

typedef struct gathering {
    const leat__remote *remote;
    leat_arena *arena;
    json_t *cluster;
    json_t *tasks;    /* By name. */
    json_t *warnings; /* The keys are the texts. */
    bool failed;      /* Memory ran out. */
} gathering;

/* Both take `value`. */
static void set(gathering *all, json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) != 0) all->failed = true;
}

static void append(gathering *all, json_t *object, const char *key, json_t *value)
{
    if (json_array_append_new(json_object_get(object, key), value) != 0) all->failed = true;
}

static void copy_members(gathering *all, json_t *to, const json_t *from, const char *const *keys)
{
    for (; *keys; keys++) {
        json_t *value = json_object_get(from, *keys);
        set(all, to, *keys, value ? json_incref(value) : json_null());
    }
}

static json_t *task_of(gathering *all, const json_t *held)
{
    const char *name = leat__text_in(held, "task");
    if (!json_object_get(all->tasks, name))
        set(all, all->tasks, name,
            json_pack("{ss ss sI sn sn sn sn sn sn s[]}", "task", name, "subtopology",
                      leat__text_in(held, "subtopology"), "partition",
                      leat__number_in(held, "partition"), "active", "lag", "parked", "behind",
                      "paused", "stuck_at", "copies"));
    return json_object_get(all->tasks, name);
}

static void add_copy(gathering *all, const char *node, const json_t *held)
{
    json_t *task = task_of(all, held), *copy = json_pack("{ss}", "node", node);
    copy_members(all, copy, held,
                 (const char *const[]){"role", "granted", "lag", "staleness_ms", "restore",
                                       "parked", "snapshot", "snapshot_pending", "archive_error",
                                       NULL});
    append(all, task, "copies", copy);
    if (!leat__true_in(held, "granted")) return;
    set(all, task, "active", json_string(node));
    copy_members(all, task, held,
                 (const char *const[]){"lag", "parked", "behind", "paused", "stuck_at",
                                       "pause_pending", "skip_pending", NULL});
}

/* A node repeats among its warnings why a task is parked, which is shown with the task. */
static void add_warnings(gathering *all, const json_t *status)
{
    const json_t *warnings = json_object_get(status, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        const char *text = json_string_value(json_array_get(warnings, i));
        if (text && !leat__remote_find(json_object_get(status, "tasks"), "parked", text))
            set(all, all->warnings, text, json_null());
    }
}

static void add_status(gathering *all, json_t *node, const json_t *status)
{
    const json_t *tasks = json_object_get(status, "tasks");
    json_int_t active = 0, standby = 0, restoring = 0;
    for (size_t i = 0; i < json_array_size(tasks); i++) {
        const json_t *held = json_array_get(tasks, i);
        add_copy(all, leat__text_in(node, "name"), held);
        if (strcmp(leat__text_in(held, "role"), "restoring") == 0)
            restoring++;
        else if (leat__true_in(held, "granted"))
            active++;
        else
            standby++;
    }
    set(all, node, "active", json_integer(active));
    set(all, node, "standby", json_integer(standby));
    set(all, node, "restoring", json_integer(restoring));
    copy_members(all, node, status, (const char *const[]){"draining", "lag", "lag_exact", NULL});
    copy_members(all, all->cluster, status, (const char *const[]){"application", NULL});
    add_warnings(all, status);
}

/* `status` is NULL if there is an `error`. */
static void add_node(gathering *all, const json_t *member, const json_t *status,
                     const leat_error *error)
{
    json_t *node = json_object();
    copy_members(all, node, member,
                 (const char *const[]){"name", "url", "rack", "leader", "draining", NULL});
    set(all, node, "error", error ? json_string(leat_error_message(error)) : json_null());
    if (status) add_status(all, node, status);
    append(all, all->cluster, "nodes", node);
}

static void add_answer(gathering *all, const json_t *member, leat__http_call *call)
{
    json_t *status = NULL;
    leat_error *error = call ? leat__remote_answer(call, "tasks", &status)
                             : leat_error_new(LEAT_ERR_NOT_FOUND, "it has no HTTP server");
    /* As when the URL is another machine's loopback, or the node has been replaced. */
    if (!error && strcmp(leat__text_in(status, "node"), leat__text_in(member, "name")) != 0)
        error = leat_error_new(LEAT_ERR_NOT_FOUND, "another node has that address");
    add_node(all, member, error ? NULL : status, error);
    leat_error_free(error);
    json_decref(status);
}

static leat_error *ask_members(gathering *all, const json_t *members)
{
    size_t count = json_array_size(members), asked = 0;
    leat__http_call *calls = leat__arena_array(all->arena, count + 1, sizeof *calls);
    for (size_t i = 0; calls && i < count; i++) {
        const char *url = leat__text_in(json_array_get(members, i), "url");
        if (!*url) continue;
        calls[asked].method = "GET";
        calls[asked].token = all->remote->token;
        calls[asked++].url = leat_arena_printf(all->arena, "%s/v1/status", url).data;
    }
    if (!calls || all->arena->failed) return leat_error_no_memory();
    leat__http_run(all->remote->http, calls, asked, LEAT__REMOTE_LIMITS);
    for (size_t i = 0; i < count; i++) {
        const json_t *member = json_array_get(members, i);
        add_answer(all, member, *leat__text_in(member, "url") ? calls++ : NULL);
    }
    return NULL;
}

/* A node with no plan knows only itself. */
static leat_error *ask_alone(gathering *all, const char *url)
{
    json_t *status = NULL;
    leat_error *error = leat__remote_status(all->remote, "GET", url, "/v1/status", &status);
    if (error) return error;
    set(all, status, "name", json_string(leat__text_in(status, "node")));
    add_node(all, status, status, NULL);
    json_decref(status);
    return NULL;
}

/* The plan's routes are all that tells of a task which no answering node holds. */
static void add_unserved(gathering *all, const char *store, const json_t *partitions)
{
    const json_t *nodes = json_object_get(all->cluster, "nodes");
    for (size_t i = 0; i < json_array_size(partitions); i++) {
        const char *url =
            json_string_value(json_object_get(json_array_get(partitions, i), "active"));
        const json_t *owner = url ? leat__remote_find(nodes, "url", url) : NULL;
        if (owner && !*leat__text_in(owner, "error")) continue;
        append(all, all->cluster, "unserved",
               json_pack("{ss sI sO?}", "store", store, "partition", (json_int_t)i, "active",
                         json_object_get(owner, "name")));
    }
}

static int by_place(const void *a, const void *b)
{
    const json_t *first = *(json_t *const *)a, *second = *(json_t *const *)b;
    int order = strcmp(leat__text_in(first, "subtopology"), leat__text_in(second, "subtopology"));
    long long x = leat__number_in(first, "partition"), y = leat__number_in(second, "partition");
    return order ? order : (x > y) - (x < y);
}

static leat_error *conclude(gathering *all, json_t *stores)
{
    json_t **tasks =
        leat__arena_array(all->arena, json_object_size(all->tasks) + 1, sizeof(json_t *));
    if (!tasks) return leat_error_no_memory();
    size_t count = 0;
    for (void *at = json_object_iter(all->tasks); at; at = json_object_iter_next(all->tasks, at))
        tasks[count++] = json_object_iter_value(at);
    qsort(tasks, count, sizeof(json_t *), by_place);
    for (size_t i = 0; i < count; i++)
        append(all, all->cluster, "tasks", json_incref(tasks[i]));

    for (void *at = json_object_iter(stores); at; at = json_object_iter_next(stores, at))
        add_unserved(all, json_object_iter_key(at),
                     json_object_get(json_object_iter_value(at), "partitions"));
    json_t *warnings = all->warnings;
    for (void *at = json_object_iter(warnings); at; at = json_object_iter_next(warnings, at))
        append(all, all->cluster, "warnings", json_string(json_object_iter_key(at)));
    return all->failed ? leat_error_no_memory() : NULL;
}

leat_error *leat__cluster_read(const leat__remote *remote, const char *url, leat_arena *arena,
                               json_t **cluster)
{
    json_t *routes = NULL;
    leat_error *error = leat__remote_routes(remote, url, &routes);
    if (error) return error;
    gathering all = {
        .remote = remote, .arena = arena, .tasks = json_object(), .warnings = json_object()};
    all.cluster =
        json_pack("{sn sO? sb s[] s[] s[] s[]}", "application", "plan_version",
                  json_object_get(routes, "version"), "settled", leat__true_in(routes, "settled"),
                  "nodes", "tasks", "unserved", "warnings");
    error = routes ? ask_members(&all, json_object_get(routes, "nodes")) : ask_alone(&all, url);
    if (!error) error = conclude(&all, json_object_get(routes, "stores"));
    if (!error) *cluster = json_incref(all.cluster);
    json_decref(all.cluster);
    json_decref(all.tasks);
    json_decref(all.warnings);
    json_decref(routes);
    return error;
}
