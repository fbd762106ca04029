/* Noticing a store that holds keys which its partitioner puts in other tasks, and saying why.
 *
 * Each new key is checked as it is written. The progress names the partitioner that this was done
 * with, so a task that opens under another one knows to check the keys that it holds already. */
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

static leat_error *check_again(leat__task *task, const leat__task_store *store,
                               const leat__store_check *before, leat__store_check *check)
{
    if (before)
        leat__log_printf(
            &task->log, LEAT_LOG_INFO,
            "task %s-%d: checking the keys of the store '%s' against %s, in place of %s",
            task->subtopology->name, task->partition, check->store, check->partitioner,
            before->partitioner);
    leat_error *error = leat__store_check_keys(store->handle, &check->misplaced);
    if (!error && check->misplaced) warn(task, store);
    return error;
}

leat_error *leat__resume_checks(leat__task *task, const leat__progress *stored)
{
    leat__progress *progress = &task->progress;
    for (const leat__task_store *store = task->stores; store < task->stores + task->store_count;
         store++) {
        const leat__store_check *before = leat__progress_store(stored, store->layout->name);
        leat__store_check *check = &progress->stores[progress->store_count++];
        *check = (leat__store_check){store->layout->name,
                                     .partitioner = store->layout->partitioner->name};
        leat_error *error = NULL;
        if (before && strcmp(before->partitioner, check->partitioner) == 0)
            check->misplaced = before->misplaced;
        else if ((error = check_again(task, store, before, check)))
            return error;
    }
    for (size_t i = 0; i < stored->store_count; i++)
        if (!leat__task_find_store(task, stored->stores[i].store))
            progress->stores[progress->store_count++] = stored->stores[i];
    return NULL;
}

bool leat__note_misplaced(leat__task *task)
{
    bool any = false;
    for (size_t i = 0; i < task->store_count; i++) {
        if (!leat__store_misplaced(task->stores[i].handle)) continue;
        any = true;
        if (!task->progress.stores[i].misplaced) warn(task, &task->stores[i]);
        task->progress.stores[i].misplaced = true;
    }
    return any;
}
