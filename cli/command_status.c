/* `leat status`. The text is made from the document that --json prints, so the two agree. */
#include "base/arena.h"
#include "base/text.h"
#include "cli/command_cluster.h"
#include "cli/command_flags.h"
#include "cli/command_list.h"
#include "cli/command_print.h"

typedef struct page {
    const json_t *cluster;
    const json_t *nodes;
    const json_t *tasks;
    size_t silent; /* Nodes that do not answer. */
    leat_arena *arena;
} page;

static const char *text_of(const leat_buf *buf, const char *fallback)
{
    return buf->size && !buf->failed ? buf->data : fallback;
}

static void separate(leat_buf *list, const char *separator)
{
    if (list->size) leat_buf_printf(list, "%s", separator);
}

static const char *address_of(const json_t *node)
{
    const char *url = leat__text_in(node, "url");
    if (!*url) return leat__text_in(node, "name");
    return leat__starts_with(url, "http://") ? url + strlen("http://") : url;
}

static const char *address_named(const page *shown, const char *name)
{
    return address_of(leat__remote_find(shown->nodes, "name", name));
}

static leat__text_table table_of(const char *const *headings)
{
    leat__text_table table = {0};
    while (headings[table.columns])
        table.columns++;
    for (; *headings; headings++)
        leat__text_table_add(&table, "%s", *headings);
    putchar('\n');
    return table;
}

static void add_number(leat__text_table *table, long long number, const char *suffix)
{
    if (number < 0)
        leat__text_table_add(table, "?");
    else
        leat__text_table_add(table, "%lld%s", number, suffix);
}

static void add_node(const page *shown, leat__text_table *table, const json_t *node)
{
    const char *rack = leat__text_in(node, "rack"), *error = leat__text_in(node, "error");
    leat_buf notes = leat_arena_buf(shown->arena);
    if (leat__true_in(node, "leader")) leat_buf_printf(&notes, "leader");
    if (leat__true_in(node, "draining")) {
        separate(&notes, ", ");
        leat_buf_printf(&notes, "draining");
    }
    if (*error) {
        separate(&notes, ", ");
        leat_buf_printf(&notes, "no answer: %s", error);
    }
    leat__text_table_add(table, "%s", address_of(node));
    leat__text_table_add(table, "%s", leat__text_in(node, "name"));
    leat__text_table_add(table, "%s", *rack ? rack : "-");
    add_number(table, leat__number_in(node, "active"), "");
    add_number(table, leat__number_in(node, "standby"), "");
    add_number(table, leat__number_in(node, "restoring"), "");
    add_number(table, leat__number_in(node, "lag"), leat__true_in(node, "lag_exact") ? "" : "~");
    leat__text_table_add(table, "%s", text_of(&notes, ""));
}

static void note_restore(leat_buf *notes, const char *address, const json_t *restore)
{
    separate(notes, "; ");
    leat_buf_printf(notes, "restoring on %s: %lld", address, leat__number_in(restore, "done"));
    long long total = leat__number_in(restore, "total");
    if (total >= 0) leat_buf_printf(notes, " of %lld", total);
    const json_t *left = json_object_get(restore, "seconds_left");
    if (!json_is_number(left)) return;
    double seconds = json_number_value(left);
    if (seconds < 120)
        leat_buf_printf(notes, ", %.0f s left", seconds);
    else
        leat_buf_printf(notes, ", %.0f min left", seconds / 60);
}

/* That a task is parked is said with its copy. */
static void note_behind(leat_buf *notes, const json_t *task)
{
    const json_t *behind = json_object_get(task, "behind");
    const char *cause = leat__text_in(behind, "cause");
    if (!*cause) return;
    leat_buf_printf(notes, "%.0f s behind", json_number_value(json_object_get(behind, "seconds")));
    if (strcmp(cause, "parked") != 0)
        leat_buf_printf(notes, " (%s): %s", cause, leat__text_in(behind, "detail"));
    if (*leat__text_in(task, "stuck_at"))
        leat_buf_printf(notes, ", at %s", leat__text_in(task, "stuck_at"));
}

static void add_task(const page *shown, leat__text_table *table, const json_t *task)
{
    leat_buf standbys = leat_arena_buf(shown->arena), notes = leat_arena_buf(shown->arena);
    const json_t *copies = json_object_get(task, "copies");
    note_behind(&notes, task);
    for (size_t i = 0; i < json_array_size(copies); i++) {
        const json_t *copy = json_array_get(copies, i);
        const json_t *restore = json_object_get(copy, "restore");
        const char *address = address_named(shown, leat__text_in(copy, "node"));
        if (!leat__true_in(copy, "granted")) {
            separate(&standbys, ", ");
            leat_buf_printf(&standbys, "%s", address);
        }
        if (*leat__text_in(copy, "parked")) {
            separate(&notes, "; ");
            leat_buf_printf(&notes, "parked on %s: %s", address, leat__text_in(copy, "parked"));
        } else if (json_is_object(restore)) {
            note_restore(&notes, address, restore);
        }
    }
    const char *active = leat__text_in(task, "active");
    const char *nobody = shown->silent ? "?" : "no owner";
    leat__text_table_add(table, "%s", leat__text_in(task, "task"));
    leat__text_table_add(table, "%s", *active ? address_named(shown, active) : nobody);
    leat__text_table_add(table, "%s", text_of(&standbys, "-"));
    add_number(table, leat__number_in(task, "lag"), "");
    leat__text_table_add(table, "%s", text_of(&notes, ""));
}

/* One line for those of a store's partitions that have an owner, or for those that have none. */
static void print_partitions(const page *shown, size_t first, size_t end, bool owned)
{
    const json_t *unserved = json_object_get(shown->cluster, "unserved");
    leat_buf list = leat_arena_buf(shown->arena);
    size_t count = 0;
    for (size_t i = first; i < end; i++) {
        const json_t *item = json_array_get(unserved, i);
        if ((*leat__text_in(item, "active") != '\0') != owned) continue;
        leat_buf_printf(&list, "%s%lld", count++ ? ", " : "", leat__number_in(item, "partition"));
    }
    if (count == 0) return;
    leat__print_line("%s: store '%s', partition%s %s", owned ? "Owner does not answer" : "No owner",
                     leat__text_in(json_array_get(unserved, first), "store"), leat__plural(count),
                     text_of(&list, ""));
}

static void print_troubles(const page *shown)
{
    const json_t *unserved = json_object_get(shown->cluster, "unserved");
    const json_t *warnings = json_object_get(shown->cluster, "warnings");
    size_t count = json_array_size(unserved);
    if (count || json_array_size(warnings)) putchar('\n');
    for (size_t first = 0, end = 0; first < count; first = end) {
        const char *store = leat__text_in(json_array_get(unserved, first), "store");
        while (end < count &&
               strcmp(leat__text_in(json_array_get(unserved, end), "store"), store) == 0)
            end++;
        print_partitions(shown, first, end, false);
        print_partitions(shown, first, end, true);
    }
    for (size_t i = 0; i < json_array_size(warnings); i++)
        leat__print_line("Warning: %s", json_string_value(json_array_get(warnings, i)));
}

static void print_summary(const page *shown)
{
    leat_buf line = leat_arena_buf(shown->arena);
    const char *application = leat__text_in(shown->cluster, "application");
    size_t nodes = json_array_size(shown->nodes), tasks = json_array_size(shown->tasks);
    long long version = leat__number_in(shown->cluster, "plan_version");
    leat_buf_printf(&line, "%s: %zu node%s", *application ? application : "?", nodes,
                    leat__plural(nodes));
    if (shown->silent) leat_buf_printf(&line, " (%zu not answering)", shown->silent);
    leat_buf_printf(&line, ", %zu task%s, ", tasks, leat__plural(tasks));
    if (version < 0)
        leat_buf_printf(&line, "no plan yet");
    else
        leat_buf_printf(&line, "plan %lld, %s", version,
                        leat__true_in(shown->cluster, "settled") ? "settled" : "not settled");
    leat__print_line("%s", text_of(&line, ""));
}

static leat_error *print_text(const json_t *cluster, leat_arena *arena)
{
    page shown = {cluster, json_object_get(cluster, "nodes"), json_object_get(cluster, "tasks"), 0,
                  arena};
    for (size_t i = 0; i < json_array_size(shown.nodes); i++)
        shown.silent += *leat__text_in(json_array_get(shown.nodes, i), "error") != '\0';
    print_summary(&shown);

    leat__text_table table = table_of((const char *const[]){
        "NODE", "NAME", "RACK", "ACTIVE", "STANDBY", "RESTORING", "LAG", "", NULL});
    for (size_t i = 0; i < json_array_size(shown.nodes); i++)
        add_node(&shown, &table, json_array_get(shown.nodes, i));
    leat_error *error = leat__text_table_print(&table);
    if (!error && json_array_size(shown.tasks) > 0) {
        table = table_of((const char *const[]){"TASK", "ACTIVE", "STANDBYS", "LAG", "", NULL});
        for (size_t i = 0; i < json_array_size(shown.tasks); i++)
            add_task(&shown, &table, json_array_get(shown.tasks, i));
        error = leat__text_table_print(&table);
    }
    if (error) return error;
    print_troubles(&shown);
    return arena->failed ? leat_error_no_memory() : NULL;
}

static leat_error *print_json(const json_t *cluster)
{
    /* In ASCII, since some terminals obey the control characters above it. */
    size_t flags = JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15);
    if (json_dumpf(cluster, stdout, flags) != 0)
        return leat_error_new(LEAT_ERR_IO, "cannot write to standard output");
    putchar('\n');
    return NULL;
}

static leat_error *run(leat_topology *topology, const leat_settings *settings, int argc,
                       char **argv, void *user)
{
    (void)topology;
    (void)user;
    const char *given = NULL, *url = NULL;
    bool as_json = false;
    const leat__flag flags[] = {{"--url", .value = &given}, {"--json", .given = &as_json}, {0}};
    leat_arena arena = {0};
    leat__remote remote = {0};
    json_t *cluster = NULL;

    leat_error *error = leat__flags_read(flags, argc, argv);
    if (!error) error = leat__remote_url(settings, given, &arena, &url);
    if (!error) error = leat__remote_open(settings, LEAT__SCOPE_READ, &arena, &remote);
    if (!error) error = leat__cluster_read(&remote, url, &arena, &cluster);
    if (!error) error = as_json ? print_json(cluster) : print_text(cluster, &arena);
    json_decref(cluster);
    leat__http_close(remote.http);
    leat__arena_release(&arena);
    return error;
}

const leat_command leat__command_status = {
    .struct_size = sizeof(leat_command),
    .name = "status",
    .arguments = "[--url URL] [--json]",
    .help = "Show a cluster's nodes, its tasks, and why any is behind\n\n"
            "  --url URL  Any one node; by default from http.advertise, or else http.listen\n"
            "  --json     Print the same as JSON",
    .run = run,
};
