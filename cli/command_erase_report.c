/* `leat erase --report`. A task's active copy says how far its scrub has got, and each copy how far
 * its own disk has. What nobody can vouch for is listed too. */
#include "cli/command_erase.h"

#include "cli/command_print.h"
#include <time.h>

typedef struct survey {
    const json_t *answers;
    json_t *remaining;
    long long last_asked_ms; /* Of any task; -1 if nothing was ever erased. */
    bool failed;             /* Memory ran out. */
} survey;

/* One task, as its active copy has it. */
typedef struct standing {
    const char *task;
    const json_t *node, *copy;
    long long due_ms; /* -1: nothing is pending. */
} standing;

static void add(survey *all, const standing *of, const char *what, const char *node,
                const char *why)
{
    json_t *due = of->due_ms < 0 ? json_null() : json_integer(of->due_ms);
    json_t *item = json_pack("{ss? ss ss? so ss}", "task", of->task, "what", what, "node", node,
                             "due_ms", due, "why", why);
    all->failed |= json_array_append_new(all->remaining, item) != 0;
}

static const json_t *answer_of(const survey *all, size_t node)
{
    return json_object_get(json_array_get(all->answers, node), "answer");
}

/* Nodes of one build list the same tasks in the same order. */
static const json_t *copy_of(const survey *all, size_t node, const char *task, size_t hint)
{
    const json_t *tasks = json_object_get(answer_of(all, node), "tasks");
    const json_t *likely = json_array_get(tasks, hint);
    if (strcmp(leat__text_in(likely, "task"), task) == 0) return likely;
    return leat__remote_find(tasks, "task", task);
}

static bool is_at(const standing *of, const char *stage)
{
    return strcmp(leat__text_in(of->copy, "stage"), stage) == 0;
}

static bool is_waiting(const standing *of)
{
    return leat__number_in(of->copy, "waiting_ms") >= 0;
}

static const char *why_logged(const standing *of)
{
    if (is_at(of, "cold")) return "it waits for the cold files to be rewritten";
    if (is_at(of, "base")) return "a new sweep or snapshot is under way";
    if (is_at(of, "release")) return "it is being trimmed, which needs Delete on the topic";
    if (!is_at(of, "segment")) return "the scrub has not begun, so that it serves more erasures";
    if (leat__number_in(of->copy, "segment_ms") > leat__number_in(of->node, "longest_segment_ms"))
        return "the topic's segment.ms is above an eighth of erase.deadline.ms";
    return "it waits for Kafka to begin a new segment, and for the active's disk";
}

static const char *why_archived(const standing *of)
{
    if (*leat__text_in(of->copy, "error")) return leat__text_in(of->copy, "error");
    if (is_at(of, "cold")) return "cold files are being rewritten";
    if (is_at(of, "release")) return "old objects are deleted after their grace";
    return "the snapshots have yet to be replaced";
}

static void add_disk(survey *all, const standing *of, const char *node, const json_t *copy)
{
    long long clean = leat__number_in(of->copy, "clean_sequence");
    long long scrubbed = leat__number_in(copy, "scrubbed_sequence");
    bool early = is_waiting(of) || is_at(of, "cold");
    if (scrubbed >= 0 && (early || scrubbed < clean))
        add(all, of, "disk", node,
            *leat__text_in(copy, "error") ? leat__text_in(copy, "error")
                                          : "the copy has yet to be rewritten");
    if ((early || clean > 0) && leat__true_in(copy, "set_aside"))
        add(all, of, "old folder", node, "it is deleted once the task no longer may need it");
}

/* A key's records may have gone through any partition, whichever task erased it. */
static void add_repartitions(survey *all, standing of)
{
    const json_t *topics = json_object_get(of.copy, "repartitions");
    if (all->last_asked_ms < 0 || leat__number_in(of.copy, "rinsed_ms") > all->last_asked_ms)
        return;
    of.due_ms = all->last_asked_ms + leat__number_in(of.node, "deadline_ms");
    for (size_t i = 0; i < json_array_size(topics); i++) {
        leat_buf why = {0};
        leat_buf_printf(&why, "'%s' has yet to begin a new segment, and be purged up to it",
                        json_string_value(json_array_get(topics, i)));
        add(all, &of, "repartition", NULL, why.failed ? NULL : why.data);
        leat_buf_free(&why);
    }
}

static void add_task(survey *all, const char *task, size_t hint)
{
    standing of = {task, .due_ms = -1};
    for (size_t n = 0; n < json_array_size(all->answers) && !of.copy; n++) {
        if (!leat__true_in(copy_of(all, n, task, hint), "active")) continue;
        of.node = answer_of(all, n);
        of.copy = copy_of(all, n, task, hint);
    }
    if (!of.copy) {
        add(all, &of, "unknown", NULL, "no node that answers runs the task");
        return;
    }
    long long asked_ms = leat__number_in(of.copy, "asked_ms");
    if (asked_ms < 0) asked_ms = leat__number_in(of.copy, "waiting_ms");
    if (asked_ms >= 0) {
        of.due_ms = asked_ms + leat__number_in(of.node, "deadline_ms");
        add(all, &of, "changelog", NULL, why_logged(&of));
        if (leat__true_in(of.node, "archive")) add(all, &of, "archive", NULL, why_archived(&of));
    }
    add_repartitions(all, of);
    for (size_t n = 0; n < json_array_size(all->answers); n++)
        add_disk(all, &of, leat__text_in(json_array_get(all->answers, n), "name"),
                 copy_of(all, n, task, hint));
}

static long long last_erasure_ms(const survey *all)
{
    long long last_ms = -1;
    for (size_t n = 0; n < json_array_size(all->answers); n++) {
        const json_t *tasks = json_object_get(answer_of(all, n), "tasks");
        for (size_t i = 0; i < json_array_size(tasks); i++) {
            long long asked_ms = leat__number_in(json_array_get(tasks, i), "last_asked_ms");
            if (asked_ms > last_ms) last_ms = asked_ms;
        }
    }
    return last_ms;
}

/* A list that every node has alike, from the first that answered. */
static json_t *common_list(const survey *all, const char *name)
{
    for (size_t n = 0; n < json_array_size(all->answers); n++)
        if (json_object_get(answer_of(all, n), name))
            return json_incref(json_object_get(answer_of(all, n), name));
    return json_array();
}

/* The document of --json; NULL if memory ran out. */
static json_t *make_report(const json_t *answers)
{
    survey all = {answers, .remaining = json_array()};
    all.last_asked_ms = last_erasure_ms(&all);
    json_t *seen = json_object();
    const standing nowhere = {.due_ms = -1};
    if (!json_array_size(answers)) add(&all, &nowhere, "unknown", NULL, "there is no plan yet");
    for (size_t n = 0; n < json_array_size(answers); n++) {
        const json_t *node = json_array_get(answers, n), *answer = answer_of(&all, n);
        if (!answer)
            add(&all, &nowhere, "unknown", leat__text_in(node, "name"),
                leat__text_in(node, "error"));
        const json_t *tasks = json_object_get(answer, "tasks");
        for (size_t i = 0; i < json_array_size(tasks); i++) {
            const char *task = leat__text_in(json_array_get(tasks, i), "task");
            if (!json_object_get(seen, task)) add_task(&all, task, i);
            all.failed |= json_object_set_new(seen, task, json_null()) != 0;
        }
    }
    json_t *report = all.failed ? NULL
                                : json_pack("{sO so so}", "remaining", all.remaining, "departed",
                                            common_list(&all, "departed"), "not_covered",
                                            common_list(&all, "not_covered"));
    json_decref(all.remaining);
    json_decref(seen);
    return report;
}

static void add_cell(leat__text_table *table, const json_t *item, const char *key)
{
    leat__text_table_add(table, "%s", *leat__text_in(item, key) ? leat__text_in(item, key) : "-");
}

static leat_error *print_remaining(const json_t *remaining)
{
    if (!json_array_size(remaining)) {
        leat__print_line(
            "Nothing that was erased remains in the changelogs, the repartition topics, "
            "the archive or the folders of running nodes.");
        return NULL;
    }
    leat__text_table table = {.columns = 5};
    for (const char *const *heading = LEAT_LIST("TASK", "WHAT", "NODE", "DUE", "WHY"); *heading;
         heading++)
        leat__text_table_add(&table, "%s", *heading);
    for (size_t i = 0; i < json_array_size(remaining); i++) {
        const json_t *item = json_array_get(remaining, i);
        long long due_ms = leat__number_in(item, "due_ms");
        add_cell(&table, item, "task");
        add_cell(&table, item, "what");
        add_cell(&table, item, "node");
        leat__text_table_add(&table, "%s%s", due_ms < 0 ? "-" : leat__time_text(due_ms).text,
                             due_ms >= 0 && due_ms / 1000 < time(NULL) ? " (overdue)" : "");
        add_cell(&table, item, "why");
    }
    return leat__text_table_print(&table);
}

static void print_departed(const json_t *departed)
{
    if (!json_array_size(departed)) return;
    leat__print_line("%s", "");
    leat__print_line("These nodes have left, with their folders as they were. Start them, or "
                     "delete their state.dir:");
    for (size_t i = 0; i < json_array_size(departed); i++) {
        const json_t *item = json_array_get(departed, i);
        leat__print_line("  %s %s, at %s", leat__text_in(item, "node"), leat__text_in(item, "url"),
                         leat__time_text(leat__number_in(item, "left_ms")).text);
    }
}

static leat_error *print_report(const json_t *report)
{
    leat_error *error = print_remaining(json_object_get(report, "remaining"));
    if (!error) print_departed(json_object_get(report, "departed"));
    const json_t *uncovered = json_object_get(report, "not_covered");
    if (error || !json_array_size(uncovered)) return error;
    leat__print_line("%s", "");
    leat__print_line("Erasing does not cover:");
    for (size_t i = 0; i < json_array_size(uncovered); i++) {
        const json_t *item = json_array_get(uncovered, i);
        leat__print_line("  %s %s: %s", leat__text_in(item, "kind"), leat__text_in(item, "name"),
                         leat__text_in(item, "why"));
    }
    return NULL;
}

leat_error *leat__erase_report(const leat__erase_run *run, bool waits)
{
    json_t *report = NULL;
    leat_error *error = NULL;
    bool remains = false;
    do {
        json_t *answers = NULL;
        error =
            leat__erase_ask_nodes(run, (leat__http_call){.method = "GET", .url = "/v1/erasures"},
                                  LEAT__REMOTE_LIMITS.timeout_ms, &answers);
        json_decref(report);
        report = error ? NULL : make_report(answers);
        if (!error && !report) error = leat_error_no_memory();
        json_decref(answers);
        remains = json_array_size(json_object_get(report, "remaining")) > 0;
    } while (waits && remains && leat__erase_pause(run));
    if (!error) error = run->as_json ? leat__erase_print_json(report) : print_report(report);
    json_decref(report);
    if (error || !waits || !remains) return error;
    return leat_error_fix(leat_error_new(LEAT_ERR_UNAVAILABLE, "erased bytes may still remain"),
                          "give a longer --timeout; the nodes go on meanwhile");
}
