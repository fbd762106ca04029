/* The versions of stores' values: declaring them, and a task's account of those that it holds. */
#include "topology/task_private.h"

#include "base/options.h"
#include "state/upgrade.h"
#include "topology/timed_stores.h"
#include <inttypes.h>

/* In a store of versions, a byte before the value says whether there is one. */
static leat_error *upgrade_in_history(leat_bytes stored, int64_t from, leat_buf *out, void *user)
{
    const leat_value_version *inner = user;
    leat_bytes content = leat__version_content(stored);
    leat_buf upgraded = leat_arena_buf(out->arena);
    leat_error *error = content.data ? inner->upgrade(content, from, &upgraded, inner->user) : NULL;
    leat_buf_append(out, (leat_bytes){stored.data, stored.size - content.size});
    leat_buf_append(out, leat_buf_bytes(&upgraded));
    out->failed |= upgraded.failed;
    return error;
}

leat_error *leat__read_value_version(leat__declared_store *store)
{
    leat_value_version *version = &store->value_version;
    if (!store->options.value_version) return NULL;
    leat_error *error =
        LEAT__OPTIONS_READ(leat_value_version, version, store->options.value_version);
    if (error) return error;
    version->struct_size = sizeof *version;
    if (!version->reads_up_to) version->reads_up_to = version->number;
    if (version->number < 0 || version->reads_up_to < version->number ||
        version->reads_up_to > LEAT_MAX_VALUE_VERSION)
        return leat_error_fix(leat_error_new(LEAT_ERR_TOPOLOGY,
                                             "its values cannot have the version %" PRId64
                                             " and be read up to %" PRId64,
                                             version->number, version->reads_up_to),
                              "give a `number` from 0 to %d, and no lower `reads_up_to`",
                              LEAT_MAX_VALUE_VERSION);
    if (version->reads_up_to && !version->upgrade)
        return LEAT__MISTAKE("set `upgrade`", "its `value_version` has no callback");
    store->options.value_version = version;
    store->stored_version = *version;
    if (store->options.kind != LEAT_STORE_VERSIONS) return NULL;
    store->stored_version.upgrade = upgrade_in_history;
    store->stored_version.user = version;
    return NULL;
}

leat_error *leat__resume_versions(leat__task *task, const leat__progress *stored)
{
    for (size_t i = 0; i < task->store_count; i++) {
        const leat__store_layout *store = task->stores[i].layout;
        const leat__store_check *before = leat__progress_store(stored, store->name);
        leat__store_check *check = &task->progress.stores[i];
        uint32_t own = leat__writes_version(store->value_version);
        check->oldest_version = check->newest_version = own;
        if (!before && task->sequence) check->oldest_version = 0; /* It may have been seeded. */
        if (!before) continue;
        leat_error *error =
            leat__check_version(store->value_version, store->name, before->newest_version);
        if (error) return error;
        if (before->oldest_version < own) check->oldest_version = before->oldest_version;
        if (before->newest_version > own) check->newest_version = before->newest_version;
    }
    return NULL;
}

void leat__note_upgraded(void *user)
{
    const leat__task_store *store = user;
    leat__task *task = store->task;
    uint32_t version = leat__writes_version(store->layout->value_version);
    task->progress.stores[store - task->stores].oldest_version = version;
    leat__log_printf(&task->log, LEAT_LOG_INFO,
                     "task %s-%d: the store '%s' has been upgraded to version %" PRIu32 "%s",
                     task->subtopology->name, task->partition, store->layout->name, version,
                     leat__store_has_archived(store->handle) ? ", but for its archive" : "");
}
