/* Noticing a store that holds keys which its partitioner puts in other tasks, and saying why. */
#include "topology/task_private.h"

#include <stdio.h>

enum {
    SAMPLED_KEYS = 1000,
    ADVICE_BYTES = 96
};

static bool fits(const leat__task *task, leat_store *store, const leat_partitioner *partitioner)
{
    leat_iterator *changes = leat_store_changes(store);
    leat_entry entry;
    for (size_t seen = 0; seen < SAMPLED_KEYS && leat_iterator_next(changes, &entry); seen++)
        if (partitioner->partition(entry.key, task->subtopology->partitions, partitioner->user) !=
            task->partition)
            return false;
    return true;
}

/* NULL unless just one built-in partitioner puts the epoch's keys here. */
static const char *fitting_partitioner(leat__task *task, const leat__task_store *store)
{
    const leat_partitioner *built_in[] = {leat_partitioner_murmur2(), leat_partitioner_crc32(),
                                          leat_partitioner_fnv1a()};
    const char *name = NULL;
    size_t count = 0;
    for (size_t i = 0; i < sizeof built_in / sizeof built_in[0]; i++) {
        if (built_in[i] == store->layout->partitioner || !fits(task, store->handle, built_in[i]))
            continue;
        name = built_in[i]->name;
        count++;
    }
    leat_error *error = leat__unit_end_callback(task);
    bool sure = count == 1 && !error;
    leat_error_free(error);
    return sure ? name : NULL;
}

static void warn(leat__task *task, const leat__task_store *store)
{
    char advice[ADVICE_BYTES] = "";
    const char *fitting = fitting_partitioner(task, store);
    if (fitting)
        (void)snprintf(advice, sizeof advice, " (the keys seen fit input.partitioner=%s)", fitting);
    leat__log_printf(
        &task->log, LEAT_LOG_WARNING,
        "task %s-%d: the store '%s' holds keys that its partitioner, %s, puts in other "
        "partitions, so lookups will ask every partition. To fix: set "
        "`input.partitioner` to what the input's producers use%s; or, if the store's "
        "keys are not the input's, give it a `partitioner` option, or call "
        "leat_repartition() before the step",
        task->subtopology->name, task->partition, store->layout->name,
        store->layout->partitioner->name, advice);
}

static bool known(const leat__progress *progress, const char *name)
{
    for (size_t i = 0; i < progress->misplaced_count; i++)
        if (strcmp(progress->misplaced[i], name) == 0) return true;
    return false;
}

bool leat__note_misplaced(leat__task *task)
{
    bool any = false;
    for (size_t i = 0; i < task->store_count; i++) {
        const leat__task_store *store = &task->stores[i];
        if (!leat__store_misplaced(store->handle)) continue;
        any = true;
        if (known(&task->progress, store->layout->name)) continue;
        task->progress.misplaced[task->progress.misplaced_count++] = store->layout->name;
        warn(task, store);
    }
    return any;
}
