/* `leat pause`, `leat resume` and `leat skip`. An order is kept in Kafka once a node has taken it,
 * so each command may be interrupted while it waits, and run again. */
#include "base/arena.h"
#include "base/url.h"
#include "cli/command_cluster.h"
#include "cli/command_flags.h"
#include "cli/command_list.h"
#include "cli/command_print.h"
#include "runtime/system.h"
#include <inttypes.h>

#define POLL_MS 200

typedef struct order {
    const char *task; /* NULL: every task. */
    const char *given_url, *timeout;
    bool pauses;

    leat_arena arena;
    leat__remote remote;
    const char *url;
    int64_t timeout_s;
    json_t *cluster; /* The latest look. */
    json_t *before;  /* The one before the order. */
} order;

static leat_error *open_order(const leat_settings *settings, order *given)
{
    leat_error *error = leat__flags_long_timeout(given->timeout, &given->timeout_s);
    if (!error) error = leat__remote_url(settings, given->given_url, &given->arena, &given->url);
    if (!error)
        error = leat__remote_open(settings, LEAT__SCOPE_ADMIN, &given->arena, &given->remote);
    return error;
}

static void close_order(order *given)
{
    json_decref(given->cluster);
    json_decref(given->before);
    leat__http_close(given->remote.http);
    leat__arena_release(&given->arena);
}

static leat_error *look(order *given)
{
    leat_arena arena = {0};
    json_decref(given->cluster);
    given->cluster = NULL;
    leat_error *error = leat__cluster_read(&given->remote, given->url, &arena, &given->cluster);
    leat__arena_release(&arena);
    return error;
}

static const json_t *task_in(const json_t *cluster, const char *name)
{
    return leat__remote_find(json_object_get(cluster, "tasks"), "task", name);
}

static const json_t *task_of(const order *given)
{
    return task_in(given->cluster, given->task);
}

/* Whether a task's `member` is set, and is not what it was before the order. */
static bool is_new(const order *given, const json_t *task, const char *member)
{
    const json_t *now = json_object_get(task, member);
    const json_t *then =
        json_object_get(task_in(given->before, leat__text_in(task, "task")), member);
    return now && !json_is_null(now) && !json_equal(now, then);
}

static bool is_concerned(const order *given, const json_t *task)
{
    return !given->task || strcmp(leat__text_in(task, "task"), given->task) == 0;
}

/* `place` is the value of the query that `action` ends with, or NULL. */
static leat_error *send_order(order *given, const char *method, const char *url, const char *action,
                              const char *place)
{
    leat_buf path = leat_arena_buf(&given->arena);
    leat_buf_printf(&path, given->task ? "/v1/tasks/" : "/v1");
    if (given->task) leat__percent_encode(leat_text(given->task), "", &path);
    leat_buf_printf(&path, "/%s", action);
    if (place) leat__percent_encode(leat_text(place), ":", &path);
    if (path.failed) return leat_error_no_memory();
    json_t *status = NULL;
    given->before = json_incref(given->cluster);
    leat_error *error = leat__remote_status(&given->remote, method, url, path.data, &status);
    json_decref(status);
    return error;
}

static leat_error *await(order *given, bool (*is_done)(const order *given))
{
    int64_t until_ms = leat__system_now_ms() + given->timeout_s * 1000;
    for (;; leat__system_sleep(POLL_MS)) {
        leat_error *error = look(given);
        if (error) return leat_error_wrap(error, "the order stands, but its effect is not known");
        if (is_done(given)) return NULL;
        if (leat__system_now_ms() >= until_ms)
            return leat_error_fix(leat_error_new(LEAT_ERR_UNAVAILABLE,
                                                 "the order stands, but has yet to take effect "
                                                 "after %" PRId64 " s",
                                                 given->timeout_s),
                                  "see why in `leat status`");
    }
}

/* A task with no owner that answers will read the order before it runs again. */
static bool all_obey(const order *given)
{
    const json_t *tasks = json_object_get(given->cluster, "tasks");
    for (size_t i = 0; i < json_array_size(tasks); i++) {
        const json_t *task = json_array_get(tasks, i);
        if (!is_concerned(given, task) || !*leat__text_in(task, "active")) continue;
        if (!given->pauses && is_new(given, task, "paused")) continue;
        bool paused = json_is_object(json_object_get(task, "paused"));
        if (paused != given->pauses || leat__true_in(task, "pause_pending")) return false;
    }
    return true;
}

static void print_outcome(const order *given)
{
    const json_t *nodes = json_object_get(given->cluster, "nodes");
    const char *at = given->task ? leat__text_in(task_of(given), "stuck_at") : "";
    leat__print_line("%s %s%s%s", given->pauses ? "Paused" : "Resumed",
                     given->task ? given->task : "every task", given->pauses && *at ? " at " : "",
                     given->pauses ? at : "");
    const json_t *tasks = json_object_get(given->cluster, "tasks");
    for (size_t i = 0; !given->pauses && i < json_array_size(tasks); i++) {
        const json_t *task = json_array_get(tasks, i);
        if (is_concerned(given, task) && is_new(given, task, "paused"))
            leat__print_remark("Task %s is paused again: %s", leat__text_in(task, "task"),
                               leat__text_in(json_object_get(task, "behind"), "detail"));
    }
    for (size_t i = 0; i < json_array_size(nodes); i++)
        if (*leat__text_in(json_array_get(nodes, i), "error"))
            leat__print_remark("The node %s does not answer, so it is not known to have obeyed",
                               leat__text_in(json_array_get(nodes, i), "name"));
}

static leat_error *pause_or_resume(const leat_settings *settings, int argc, char **argv,
                                   bool pauses)
{
    order given = {.pauses = pauses};
    bool all = false;
    const leat__flag flags[] = {{"TASK", .value = &given.task, .is_optional = true},
                                {"--all", .given = &all},
                                {"--url", .value = &given.given_url},
                                {"--timeout", .value = &given.timeout},
                                {0}};
    leat_error *error = leat__flags_read(flags, argc, argv);
    if (!error && all == (given.task != NULL))
        error = leat_error_new(LEAT__ERR_USAGE, "give either a TASK or --all");
    if (!error) error = open_order(settings, &given);
    if (!error) error = look(&given);
    if (!error) error = send_order(&given, pauses ? "PUT" : "DELETE", given.url, "pause", NULL);
    if (!error) error = await(&given, all_obey);
    if (!error) print_outcome(&given);
    close_order(&given);
    return error;
}

static leat_error *run_pause(leat_topology *topology, const leat_settings *settings, int argc,
                             char **argv, void *user)
{
    (void)topology;
    (void)user;
    return pause_or_resume(settings, argc, argv, true);
}

static leat_error *run_resume(leat_topology *topology, const leat_settings *settings, int argc,
                              char **argv, void *user)
{
    (void)topology;
    (void)user;
    return pause_or_resume(settings, argc, argv, false);
}

static leat_error *find_owner(order *given, const char **url)
{
    leat_error *error = look(given);
    if (error) return error;
    const json_t *owner = leat__remote_find(json_object_get(given->cluster, "nodes"), "name",
                                            leat__text_in(task_of(given), "active"));
    if (!owner)
        return leat_error_fix(leat_error_new(LEAT_ERR_NOT_FOUND,
                                             "no node that answers runs a task '%s'", given->task),
                              "give a name that `leat status` shows with an owner");
    *url = leat__arena_string(&given->arena, leat__text_in(owner, "url"));
    return *url ? NULL : leat_error_no_memory();
}

static leat_error *propose_skip(const order *given, const char *at, const char *to)
{
    const json_t *task = task_of(given), *behind = json_object_get(task, "behind");
    const char *stuck_at = leat__text_in(task, "stuck_at");
    if (!*leat__text_in(task, "parked") && !json_is_object(json_object_get(task, "paused")))
        return leat_error_fix(leat_error_new(LEAT_ERR_ARGUMENT, "task %s is running", given->task),
                              "pause it first");
    leat__print_line("Task %s is %s%s%s: %s", given->task, leat__text_in(behind, "cause"),
                     *stuck_at ? " at " : "", stuck_at, leat__text_in(behind, "detail"));
    if (!to && (!*stuck_at || (at && strcmp(at, stuck_at) != 0)))
        return leat_error_new(LEAT_ERR_NOT_FOUND, "it is not stuck at %s", at ? at : "a record");
    if (to)
        leat__print_line(
            "Every record that it has yet to take before %s would become a dead letter.", to);
    else
        leat__print_line("That record would become a dead letter.");
    leat__print_line("This was a dry run, and nothing has changed. To do it:");
    leat__print_line("  leat skip %s %s %s --yes", given->task, to ? "--to" : "--at",
                     to ? to : stuck_at);
    return NULL;
}

/* A task parks anew if it cannot write a letter. */
static bool skip_has_ended(const order *given)
{
    const json_t *task = task_of(given);
    return *leat__text_in(task, "active") &&
           (!leat__true_in(task, "skip_pending") || is_new(given, task, "parked"));
}

static leat_error *skip(order *given, const char *url, const char *at, const char *to)
{
    leat_error *error = send_order(given, "POST", url, at ? "skip?at=" : "skip?to=", at ? at : to);
    if (error || (error = await(given, skip_has_ended))) return error;
    if (leat__true_in(task_of(given), "skip_pending"))
        return leat_error_new(LEAT_ERR_UNAVAILABLE, "the order stands, but the task is parked: %s",
                              leat__text_in(task_of(given), "parked"));
    leat__print_line("Task %s %s %s. What it skipped is in its dead letters.", given->task,
                     at ? "is past" : "has reached", at ? at : to);
    if (json_is_object(json_object_get(task_of(given), "paused")))
        leat__print_line("It stays paused until `leat resume %s`.", given->task);
    return NULL;
}

static leat_error *run_skip(leat_topology *topology, const leat_settings *settings, int argc,
                            char **argv, void *user)
{
    (void)topology;
    (void)user;
    order given = {0};
    const char *at = NULL, *to = NULL, *url = NULL;
    bool agreed = false;
    const leat__flag flags[] = {{"TASK", .value = &given.task},
                                {"--at", .value = &at},
                                {"--to", .value = &to},
                                {"--yes", .given = &agreed},
                                {"--url", .value = &given.given_url},
                                {"--timeout", .value = &given.timeout},
                                {0}};
    leat_error *error = leat__flags_read(flags, argc, argv);
    if (!error && at && to) error = leat_error_new(LEAT__ERR_USAGE, "give --at or --to, not both");
    if (!error && agreed && !at && !to)
        error = leat_error_fix(
            leat_error_new(LEAT__ERR_USAGE,
                           "--yes needs --at or --to, so that a repeat skips no more"),
            "run it without --yes, which shows the position");
    if (!error) error = open_order(settings, &given);
    if (!error) error = find_owner(&given, &url);
    if (!error) error = agreed ? skip(&given, url, at, to) : propose_skip(&given, at, to);
    close_order(&given);
    return error;
}

#define TASK_HELP "  TASK               Its name in `leat status`\n"
#define ALL_HELP "  --all              Every task\n"
#define COMMON_HELP                                                                                \
    "  --url URL          Any one node; by default as for `leat status`\n"                         \
    "  --timeout SECONDS  How long to wait (600); the order stands after that"

const leat_command leat__command_pause = {
    .struct_size = sizeof(leat_command),
    .name = "pause",
    .arguments = "TASK|--all [--url URL] [--timeout SECONDS]",
    .help =
        "Stop a task's input and timers until it is resumed; it still answers queries\n\n" TASK_HELP
            ALL_HELP COMMON_HELP,
    .run = run_pause,
};

const leat_command leat__command_resume = {
    .struct_size = sizeof(leat_command),
    .name = "resume",
    .arguments = "TASK|--all [--url URL] [--timeout SECONDS]",
    .help = "Let a paused task go on, or have a parked one try again\n\n" TASK_HELP ALL_HELP
        COMMON_HELP,
    .run = run_resume,
};

const leat_command leat__command_skip = {
    .struct_size = sizeof(leat_command),
    .name = "skip",
    .arguments = "TASK [--at POSITION|--to POSITION] [--yes] [--url URL] [--timeout SECONDS]",
    .help = "Make dead letters of what a parked or paused task is stuck at; a dry run without --yes"
            "\n\n" TASK_HELP
            "  --at POSITION      The one record, as TOPIC:PARTITION:OFFSET. A dry run shows it\n"
            "  --to POSITION      Every record before this one\n"
            "  --yes              Do it\n" COMMON_HELP,
    .run = run_skip,
};
