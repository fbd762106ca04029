/* Refusals come from the checks that nodes make, so the two cannot disagree. The rest is what nodes
 * accept, and an operator should know. */
#include "runtime/diff.h"

#include "base/buf.h"
#include "base/options.h"
#include "topology/graph.h"

#define FIX_MARK ". To fix: "

void leat__diff_note(leat__diff *diff, leat_diff_verdict verdict, const char *advice,
                     const char *format, ...)
{
    leat_buf what = leat_arena_buf(&diff->arena);
    va_list arguments;
    va_start(arguments, format);
    leat__buf_vprintf(&what, format, arguments);
    va_end(arguments);
    leat_difference difference = {verdict, leat__buf_string(&what),
                                  leat__arena_string(&diff->arena, advice)};
    leat_buf_append(&diff->differences, (leat_bytes){&difference, sizeof difference});
}

leat_error *leat__diff_refuse(leat__diff *diff, leat_error *error)
{
    leat_error_code code = leat_error_get_code(error);
    if (code != LEAT_ERR_TOPOLOGY && code != LEAT_ERR_DATA_LOSS) return error;
    const char *text = leat_error_message(error), *fix = strstr(text, FIX_MARK);
    leat__diff_note(diff, LEAT_DIFF_REFUSAL, fix ? fix + strlen(FIX_MARK) : "undo the change",
                    "%.*s", (int)(fix ? (size_t)(fix - text) : strlen(text)), text);
    leat_error_free(error);
    return NULL;
}

bool leat__diff_is_repartition(const leat__diff *diff, const char *topic)
{
    size_t size = strlen(diff->layout->application);
    return !strncmp(topic, diff->layout->application, size) &&
           !strncmp(topic + size, LEAT__REPARTITION_INFIX, strlen(LEAT__REPARTITION_INFIX));
}

static void note_conflict(const leat__conflict *conflict, void *diff)
{
    if (conflict->is_of_partitions)
        leat__diff_note(diff, LEAT_DIFF_MIGRATION, LEAT__RESCALE_ADVICE, "%s", conflict->what);
    else
        leat__diff_note(diff, LEAT_DIFF_REFUSAL, conflict->fix, "%s", conflict->what);
}

static const Leat__Shape *find_shape(Leat__Shape *const *shapes, size_t count, const char *name)
{
    size_t index = leat__shape_index(shapes, count, name, 0);
    return index < count ? shapes[index] : NULL;
}

/* A node of a later build may have joined, and have been given no task. */
static uint32_t held_version(const leat__diff *diff, const Leat__Shape *shape,
                             const Leat__StoreShape *store)
{
    if (!diff->plan) return store->value_version;
    Leat__Assignment *const *tasks = leat__plan_tasks(diff->plan->body, shape->name, &shape);
    return leat__held_version(shape, tasks, store->name);
}

static void compare_versions(leat__diff *diff, const Leat__Shape *shape,
                             const Leat__StoreShape *theirs, const Leat__StoreShape *ours)
{
    uint32_t from = held_version(diff, shape, theirs), to = ours->value_version;
    leat_diff_verdict verdict = LEAT_DIFF_ROLLING;
    const char *advice = "either build reads what the other writes";
    if (from > ours->reads_up_to) {
        verdict = LEAT_DIFF_REFUSAL;
        advice = "this build cannot run a task that has them; give it a `reads_up_to` that high";
    } else if (to > theirs->reads_up_to) {
        verdict = LEAT_DIFF_MIGRATION;
        advice = "restart one node at a time, but a task that a new node has run cannot go back to "
                 "an old one, unless the old build is first given that `reads_up_to`";
    }
    if (from != to)
        leat__diff_note(diff, verdict, advice, "store '%s' has values of version %u here and %u %s",
                        ours->name, to, from, diff->place);
}

static bool has_store(Leat__Shape *const *shapes, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (leat__shape_store(shapes[i], name)) return true;
    return false;
}

static void compare_stores(leat__diff *diff, const Leat__Shape *theirs, const Leat__Shape *ours)
{
    for (size_t i = 0; i < ours->n_stores; i++) {
        const Leat__StoreShape *store = ours->stores[i];
        const Leat__StoreShape *other = leat__shape_store(theirs, store->name);
        if (!has_store(diff->theirs, diff->their_count, store->name))
            leat__diff_note(diff, LEAT_DIFF_ROLLING,
                            "it starts empty, and misses the records that old nodes process",
                            "store '%s' is new", store->name);
        if (!other) continue;
        compare_versions(diff, theirs, other, store);
        if (strcmp(other->partitioner, store->partitioner) != 0)
            leat__diff_note(diff, LEAT_DIFF_ROLLING, "each task checks its keys as it starts",
                            "store '%s' has the partitioner '%s' here and '%s' %s", store->name,
                            store->partitioner, other->partitioner, diff->place);
    }
    for (size_t i = 0; i < theirs->n_stores; i++)
        if (!has_store(diff->ours, diff->layout->subtopology_count, theirs->stores[i]->name))
            leat__diff_note(diff, LEAT_DIFF_ROLLING, "its data is kept for a rollback",
                            "store '%s' is not in this build", theirs->stores[i]->name);
}

static void note_dropped_input(leat__diff *diff, size_t shape, const char *topic)
{
    if (leat__layout_topic(diff->layout, topic) >= 0 && leat__diff_is_repartition(diff, topic))
        return; /* It has moved, which is a conflict. */
    if (!leat__diff_is_repartition(diff, topic))
        leat__diff_note(diff, LEAT_DIFF_ROLLING, "its offsets are kept for a rollback",
                        "sub-topology '%s' no longer reads '%s'", diff->theirs[shape]->name, topic);
    else if (!diff->is_spent || !diff->is_spent[shape])
        leat__diff_note(diff, LEAT_DIFF_MIGRATION,
                        "records that wait in it would stay unread, so let the old build work them "
                        "off before its last node stops",
                        "the repartition '%s' is not in this build", topic);
}

static void compare_shapes(leat__diff *diff)
{
    size_t count = diff->layout->subtopology_count;
    diff->differences.failed |= !leat__shapes_conflicts(diff->theirs, diff->their_count, diff->ours,
                                                        count, diff->place, note_conflict, diff);
    for (size_t i = 0; i < count; i++) {
        const Leat__Shape *ours = diff->ours[i];
        const Leat__Shape *theirs = find_shape(diff->theirs, diff->their_count, ours->name);
        if (!theirs) {
            leat__diff_note(diff, LEAT_DIFF_ROLLING, "it runs on new nodes only",
                            "sub-topology '%s' is new", ours->name);
            continue;
        }
        compare_stores(diff, theirs, ours);
        for (size_t at = 0; at < ours->n_inputs; at++)
            if (!leat__shape_reads(theirs, ours->inputs[at]))
                leat__diff_note(diff, LEAT_DIFF_ROLLING, "only new nodes read it",
                                "sub-topology '%s' now reads '%s'", ours->name, ours->inputs[at]);
    }
    for (size_t i = 0; i < diff->their_count; i++) {
        const Leat__Shape *theirs = diff->theirs[i];
        const Leat__Shape *ours = find_shape(diff->ours, count, theirs->name);
        if (!ours)
            leat__diff_note(diff, LEAT_DIFF_ROLLING, "its state is kept for a rollback",
                            "sub-topology '%s' is not in this build", theirs->name);
        for (size_t at = 0; at < theirs->n_inputs; at++) {
            const char *topic = theirs->inputs[at];
            if (ours ? !leat__shape_reads(ours, topic) : leat__diff_is_repartition(diff, topic))
                note_dropped_input(diff, i, topic);
        }
    }
}

static leat_diff_verdict report(const leat__diff *diff, const leat_diff_options *options)
{
    const leat_difference *all = (const void *)diff->differences.data;
    size_t count = diff->differences.size / sizeof *all;
    int64_t gravest = LEAT_DIFF_ROLLING;
    for (int64_t verdict = LEAT_DIFF_REFUSAL; verdict >= LEAT_DIFF_ROLLING; verdict--) {
        for (size_t i = 0; i < count; i++) {
            if (all[i].verdict != verdict) continue;
            if (verdict > gravest) gravest = verdict;
            if (options->visit) options->visit(&all[i], options->user);
        }
    }
    return (leat_diff_verdict)gravest;
}

static leat_error *open_diff(leat_topology *topology, const leat_settings *settings,
                             leat__diff *diff)
{
    if (!(diff->settings = settings))
        return leat_error_new(LEAT_ERR_ARGUMENT, "a diff needs settings");
    leat_error *error = leat_topology_finish(topology, settings);
    return error ? error : leat__layout_new(topology, settings, &diff->layout);
}

static void close_diff(leat__diff *diff)
{
    leat__plan_release(diff->plan);
    leat__layout_free(diff->layout);
    leat_buf_free(&diff->differences);
    leat__arena_release(&diff->arena);
}

leat_error *leat_diff(leat_topology *topology, const leat_settings *settings,
                      const leat_diff_options *options, leat_diff_verdict *verdict)
{
    leat_diff_options ours;
    leat__diff diff = {0};
    leat_error *error = LEAT__OPTIONS_READ(leat_diff_options, &ours, options);
    if (!error) error = open_diff(topology, settings, &diff);
    if (!error)
        error = ours.saved.data ? leat__diff_saved(&diff, ours.saved) : leat__diff_deployed(&diff);
    if (!error && diff.ours && diff.their_count) compare_shapes(&diff);
    if (!error && (diff.arena.failed || diff.differences.failed)) error = leat_error_no_memory();
    if (!error) *verdict = report(&diff, &ours);
    close_diff(&diff);
    return error;
}

leat_error *leat_diff_save(leat_topology *topology, const leat_settings *settings, leat_buf *out)
{
    leat__diff diff = {0};
    leat_error *error = open_diff(topology, settings, &diff);
    if (!error) error = leat__diff_describe(&diff, out);
    close_diff(&diff);
    return error;
}
