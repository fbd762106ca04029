/* A task's side of its stores' policies: the callbacks and records that they lead to. */
#include "topology/task_private.h"

#include "base/error.h"
#include "state/upgrade.h"
#include "topology/pack.h"
#include <inttypes.h>
#include <stdlib.h>

enum {
    DEEPEST_LAPSE = 8,
    SHORTEST_TICK_MS = 100,
    LONGEST_TICK_MS = 1000
};

leat__policy leat__policy_of(const leat__store_layout *store)
{
    const leat_policy *policy = store->policy;
    return (leat__policy){.ttl_ms = policy->ttl_ms,
                          .archive_after_ms = policy->archive_after_ms,
                          .interval_ms = policy->interval_ms,
                          .ttl_by_wall = policy->ttl_clock == LEAT_WALL_CLOCK,
                          .archive_by_wall = policy->archive_clock == LEAT_WALL_CLOCK,
                          .compacts = policy->compact != NULL,
                          .reports = store->expired != NULL};
}

/* With the entry's own time it would be too old for many a topic's retention, and any TTL as long.
 */
static leat_record record_of(const leat__task_store *store, const leat_entry *entry)
{
    leat__task *task = store->task;
    bool by_wall = store->layout->policy->ttl_clock == LEAT_WALL_CLOCK;
    int64_t now_ms = by_wall ? task->wall_ms : task->access.stream_time_ms;
    leat_record record = {
        .key = entry->key, .value = entry->value, .timestamp_ms = now_ms > 0 ? now_ms : 0};
    leat_record_set_header(&record, &task->scratch, LEAT_HEADER_ENTRY_TIMESTAMP,
                           leat_arena_printf(&task->scratch, "%" PRId64, entry->timestamp_ms));
    return record;
}

static void lapse(leat__access *access, leat_store *handle, const leat_entry *entry)
{
    leat__task *task = (leat__task *)((char *)access - offsetof(leat__task, access));
    const leat__task_store *store = task->stores;
    while (store->handle != handle)
        store++;
    if (task->lapse_depth == DEEPEST_LAPSE) {
        access->error = leat_error_fix(
            leat_error_new(LEAT_ERR_CALLBACK,
                           "expired entries of '%s' have led to one another more than %d times",
                           store->layout->name, DEEPEST_LAPSE),
            "let the steps after leat_expired() write another store");
        return;
    }
    leat_record record = record_of(store, entry);
    store->expired->records++;
    task->lapse_depth++;
    leat__forward_apart(task, store->expired->ports, &record);
    task->lapse_depth--;
}

static leat_error *report(void *user, const leat_entry *entry, bool *later)
{
    const leat__task_store *store = user;
    leat__task *task = store->task;
    leat_record record = record_of(store, entry);
    task->access.may_stall = true;
    leat_error *error = leat__unit_expired(task, store, &record);
    task->access.may_stall = false;
    if (!(*later = task->stalled)) return error;
    leat_error_free(error);
    return NULL;
}

static leat_error *compact(void *user, const leat_entry *entry, leat_bytes *content)
{
    leat__task_store *store = user;
    leat__task *task = store->task;
    const leat_policy *policy = store->layout->policy;
    leat_arena_reset(&task->scratch);
    leat__task_tick(task);
    leat__task_enter(task, &store->compactor);
    *content = policy->compact(&task->context, entry, policy->compact_user);
    return leat_error_wrap(leat__unit_take_failure(task), "%s", store->compactor.label);
}

static leat_error *open_policy(leat__task_store *store, const leat__task_options *options)
{
    static const leat__node no_node = {.kind = LEAT__NODE_PROCESSOR};
    static leat__port nowhere;
    leat__task *task = store->task;
    for (leat__step *step = task->steps; step < task->steps + task->step_count; step++)
        if (step->node == store->layout->expired) store->expired = step;
    const char *label =
        leat_arena_printf(&task->arena, "the compactor of '%s'", store->layout->name).data;
    if (!label) return leat_error_no_memory();
    store->compactor = (leat__step){
        .node = &no_node, .label = label, .time_ms = INT64_MAX, .ports = &nowhere, .port_count = 1};

    const leat_policy *policy = store->layout->policy;
    if (policy->ttl_ms && policy->ttl_clock == LEAT_WALL_CLOCK) {
        int64_t tick_ms = policy->ttl_ms / 10;
        if (tick_ms < SHORTEST_TICK_MS) tick_ms = SHORTEST_TICK_MS;
        if (!task->tick_ms) task->tick_ms = LONGEST_TICK_MS;
        if (tick_ms < task->tick_ms) task->tick_ms = tick_ms;
    }
    leat__review_options review = {.store = store->handle,
                                   .grant = task->grant,
                                   .pace = options->pace,
                                   .launcher = options->launcher,
                                   .report = report,
                                   .compact = compact,
                                   .user = store};
    if (task->progress.stores[store - task->stores].oldest_version <
        leat__writes_version(store->layout->value_version))
        review.upgraded = leat__note_upgraded;
    return leat__review_open(&review, &store->review);
}

leat_error *leat__policies_open(leat__task *task, const leat__task_options *options)
{
    leat_error *error = NULL;
    task->access.lapse = lapse;
    for (size_t i = 0; i < task->store_count && !error; i++)
        error = open_policy(&task->stores[i], options);
    return error;
}

void leat__policies_close(leat__task *task)
{
    for (size_t i = 0; i < task->store_count; i++)
        leat__review_close(task->stores[i].review);
}

leat_error *leat__task_tend(leat__task *task, leat__turn *turn)
{
    leat_error *error = leat__task_ring(task, turn);
    if (error) return error;
    /* Queries go by the committed horizon, so that they too never see an entry come back. */
    turn->changed |= task->tick_ms && llabs(turn->wall_ms - task->sealed_wall_ms) >= task->tick_ms;
    for (size_t i = 0; i < task->store_count && !error && !leat__task_awaits(task); i++)
        if (task->stores[i].review) error = leat__review_step(task->stores[i].review, turn);
    leat_arena_reset(&task->scratch);
    task->dirty |= turn->changed;
    task->failure = leat__task_error(task, error);
    return leat__error_copy(task->failure);
}

void leat__task_hurry_policies(leat__task *task)
{
    for (size_t i = 0; i < task->store_count; i++)
        if (task->stores[i].review) leat__review_hurry(task->stores[i].review);
}

const leat_error *leat__task_archive_trouble(const leat__task *task)
{
    const leat_error *trouble = NULL;
    for (size_t i = 0; i < task->store_count && !trouble; i++)
        if (task->stores[i].review) trouble = leat__review_trouble(task->stores[i].review);
    return trouble;
}

void leat__task_touch(leat__task *task)
{
    task->dirty = true;
}

static bool fetch_key(const leat__input *input, leat_bytes key)
{
    for (size_t i = 0; i < input->keyed_store_count; i++)
        if (!leat__store_fetch_ahead(input->keyed_stores[i], key)) return false;
    return true;
}

static bool fetch_pack(leat__input *input, leat_bytes pack)
{
    leat_record record;
    for (size_t after; (after = leat__pack_read(pack, input->fetched_position, NULL, &record));) {
        if (!fetch_key(input, record.key)) return false;
        input->fetched_position = after;
    }
    return true;
}

void leat__fetch_ahead(leat__input *input, const leat__inbox *inbox)
{
    const leat__message *message = inbox->next;
    for (const leat__message *end = inbox->end; message != end;) {
        const leat__message *middle = message + (end - message) / 2;
        if (middle->offset < input->fetched_offset)
            message = middle + 1;
        else
            end = middle;
    }
    for (; message != inbox->end && input->keyed_store_count; message++) {
        if (message->offset > input->fetched_offset || !input->fetched_position)
            input->fetched_position = message->offset == input->pack_offset ? input->pack_position
                                                                            : LEAT__PACK_HEAD_BYTES;
        input->fetched_offset = message->offset;
        if (!(input->packed ? fetch_pack(input, message->record.value)
                            : fetch_key(input, message->record.key)))
            return;
    }
}
