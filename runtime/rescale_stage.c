/* Sorting the old tasks' entries among the new ones. Each partition of the staging topic is a list
 * of state/pairs.h, cut into records at any byte:
 *
 *     move: varint | new partition: varint | store, 00, key   ->   the value as the disk has it
 *
 * Every entry is first checked to lie where its rule puts it among the old partitions. That is the
 * only evidence that the rule is the one by which its records will arrive. */
#include "runtime/rescale_private.h"

#include "runtime/carry.h"
#include "state/disk_format.h"
#include "state/ledger.h"
#include "state/pairs.h"
#include "state/scrub.h"
#include "topology/home.h"
#include <endian.h>
#include <inttypes.h>

#define RECORD_BYTES ((size_t)256 << 10)

/* An entry that every new task gets. */
typedef struct common_entry {
    const leat__store_layout *store;
    leat_bytes key;
    leat__value value;
    struct common_entry *next;
} common_entry;

typedef struct sorter {
    leat__rescaling *rescaling;
    leat_arena *arena;
    size_t move_index;
    Leat__RescaleMove *move;
    leat__stopped_task task;
    const leat__store_layout *store;
    leat__home home;
    common_entry *common;
    leat__scrub scrub; /* Nodes' disks, and the repartitions that stay, may hold what was erased. */
    leat__expiry *expiries; /* By store, as are the counts. */
    uint64_t *counts;
    leat_buf pairs, key, value;
} sorter;

/* Unless `all`, less than a record may be left. */
static leat_error *send_pairs(sorter *self, bool all)
{
    leat__rescaling *rescaling = self->rescaling;
    leat_bytes rest = leat_buf_bytes(&self->pairs);
    if (!rest.size || (!all && rest.size < RECORD_BYTES)) return NULL;
    rescaling->record.staged_bytes += rest.size;
    int64_t now_ms = rescaling->old.platform->wall_ms(rescaling->old.platform);
    leat_error *error = NULL;
    while (rest.size && !error) {
        leat_bytes part = {rest.data, rest.size < RECORD_BYTES ? rest.size : RECORD_BYTES};
        error = leat__outbox_add(&rescaling->outbox,
                                 (leat__output){{.value = part, .timestamp_ms = now_ms},
                                                LEAT__TO_STAGING,
                                                self->task.partition});
        rest = (leat_bytes){(const char *)rest.data + part.size, rest.size - part.size};
    }
    leat_buf_clear(&self->pairs);
    return error;
}

static leat_error *stage(sorter *self, int32_t partition, const char *store, leat_bytes key,
                         const leat__value *value)
{
    if (!self->rescaling->applies) return NULL;
    char head[2 * LEAT__VARINT_MAX_BYTES];
    char *end = leat__varint_put(leat__varint_put(head, self->move_index), (uint64_t)partition);
    leat_buf_clear(&self->key);
    leat_buf_append(&self->key, (leat_bytes){head, (size_t)(end - head)});
    leat_buf_append(&self->key, (leat_bytes){store, strlen(store) + 1});
    leat_buf_append(&self->key, key);
    if (self->home.numbered)
        leat_buf_append(
            &self->key,
            (leat_bytes){&(uint32_t){htobe32((uint32_t)self->task.partition)}, sizeof(uint32_t)});
    char *room = leat_buf_reserve(&self->value, LEAT__DISK_VALUE_HEADER_BYTES + value->bytes.size);
    if (!room || self->key.failed) return leat_error_no_memory();
    leat__pairs_add(&self->pairs, leat_buf_bytes(&self->key),
                    (leat_bytes){room, (size_t)(leat__disk_value_put(room, value) - room)});
    return self->pairs.failed ? leat_error_no_memory() : send_pairs(self, false);
}

static leat_error *stage_everywhere(sorter *self, const char *store, leat_bytes key,
                                    const leat__value *value)
{
    leat_error *error = NULL;
    for (int32_t partition = 0; partition < self->move->to && !error; partition++)
        error = stage(self, partition, store, key, value);
    return error;
}

static leat_error *stage_in_ledgers(leat_bytes key, const leat__value *value, void *user)
{
    return stage_everywhere(user, LEAT__LEDGER, key, value);
}

static leat_error *keep_greatest(leat_bytes key, const leat__value *value, void *user)
{
    sorter *self = user;
    common_entry **entry = &self->common;
    while (*entry && !((*entry)->store == self->store && leat_bytes_equal((*entry)->key, key)))
        entry = &(*entry)->next;
    if (*entry && leat_bytes_compare(value->bytes, (*entry)->value.bytes) <= 0) return NULL;
    if (!*entry && !(*entry = leat__arena_array(self->arena, 1, sizeof **entry)))
        return leat_error_no_memory();
    **entry =
        (common_entry){self->store, leat_arena_copy(self->arena, key), *value, (*entry)->next};
    (*entry)->value.bytes = leat_arena_copy(self->arena, value->bytes);
    return self->arena->failed ? leat_error_no_memory() : NULL;
}

static leat_error *sort_entry(leat_bytes key, const leat__value *value, void *user)
{
    sorter *self = user;
    const Leat__RescaleMove *move = self->move;
    leat_bytes content = leat__value_content(value);
    int32_t was = self->task.partition, goes = was % move->to;
    if (leat__home_partition(&self->home, key, content, move->from, &was))
        leat__home_partition(&self->home, key, content, move->to, &goes);
    if (was != self->task.partition || goes < 0 || goes >= move->to)
        return leat_error_fix(
            leat_error_new(LEAT_ERR_TOPOLOGY,
                           "task %s-%" PRId32 " has a key that the partitioner %s puts elsewhere, "
                           "so nothing says where it goes",
                           move->subtopology, self->task.partition, self->home.partitioner->name),
            "set input.partitioner, or the store's `partitioner`, to what placed its keys; or drop "
            "the store, and it starts empty");
    self->counts[self->store - self->rescaling->wanted->stores]++;
    return stage(self, goes, self->store->name, key, value);
}

static leat_error *refuse_unknown(leat_bytes key, const leat__value *value, void *user)
{
    (void)key, (void)value, (void)user;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_TOPOLOGY, "it has entries, but this topology does not declare it"),
        "rescale with the build and settings that do, or drop the store");
}

static leat_error *sort_store(sorter *self, const char *name)
{
    const leat__layout *layout = self->rescaling->wanted;
    leat__state *state = self->task.state;
    if (leat__rescale_drops(self->rescaling, name)) return NULL;
    if (!(self->store = leat__layout_store(layout, name)))
        return leat__carry_store(state, &(leat__store_layout){.name = name}, refuse_unknown, NULL);
    self->home = leat__home_of(layout, self->store);
    if (self->home.kind == LEAT__HOME_DERIVED) return NULL;
    leat__carry_raise_expiry(state, name, &self->expiries[self->store - layout->stores]);
    return leat__carry_store(state, self->store,
                             self->home.kind == LEAT__HOME_BY_KEY ? sort_entry : keep_greatest,
                             self);
}

static leat_error *sort_task(sorter *self)
{
    leat__stopped *old = &self->rescaling->old;
    leat_error *error = leat__stopped_load(old, &self->task, true);
    if (!error) error = leat__rescale_note_progress(self->rescaling, self->move, &self->task);
    if (!error) error = leat__scrub_bequeath(self->task.state, &self->scrub);
    for (leat_store *held = error ? NULL : self->task.state->stores; held && !error;
         held = held->next)
        if (!leat__is_ledger(held))
            error = leat_error_wrap(sort_store(self, held->name), "the store '%s'", held->name);
    leat__stopped_unload(&old->inspection, &self->task);
    return error ? error : send_pairs(self, true);
}

static leat_error *finish_move(sorter *self, size_t subtopology)
{
    const leat__rescaling *rescaling = self->rescaling;
    self->task.partition = 0;
    self->home = (leat__home){.kind = LEAT__HOME_EVERYWHERE};
    leat_error *error = leat__scrub_visit_heir(&self->scrub, stage_in_ledgers, self);
    self->scrub = (leat__scrub){0};
    for (; self->common && !error; self->common = self->common->next)
        error = stage_everywhere(self, self->common->store->name, self->common->key,
                                 &self->common->value);
    for (size_t i = 0; i < rescaling->wanted->store_count && !error; i++) {
        const leat__store_layout *store = &rescaling->wanted->stores[i];
        if (store->subtopology != subtopology) continue;
        error = leat__carry_expiry(store->name, self->expiries[i], stage_in_ledgers, self);
        if (leat__rescale_drops(rescaling, store->name))
            leat__log_printf(&rescaling->log, LEAT_LOG_INFO, "  %s: dropped", store->name);
        else if (leat__home_of(rescaling->wanted, store).kind == LEAT__HOME_BY_KEY)
            leat__log_printf(&rescaling->log, LEAT_LOG_INFO, "  %s: %" PRIu64 " entries",
                             store->name, self->counts[i]);
    }
    return error ? error : send_pairs(self, true);
}

static leat_error *sort_move(sorter *self)
{
    const leat__layout *old = self->rescaling->old.layout;
    const Leat__RescaleMove *move = self->move = self->rescaling->record.moves[self->move_index];
    size_t subtopology = leat__rescale_subtopology(old, move);
    leat__log_printf(&self->rescaling->log, LEAT_LOG_INFO,
                     "%s: from %" PRId32 " to %" PRId32 " partitions", move->subtopology,
                     move->from, move->to);
    leat_error *error = NULL;
    self->task.subtopology = &old->subtopologies[subtopology];
    for (self->task.partition = 0; self->task.partition < move->from && !error;
         self->task.partition++)
        error = sort_task(self);
    return error ? error : finish_move(self, subtopology);
}

leat_error *leat__rescale_stage(leat__rescaling *self)
{
    size_t stores = self->wanted->store_count;
    leat_arena *arena = &self->old.arena;
    sorter sorting = {.rescaling = self,
                      .arena = arena,
                      .expiries = leat__arena_array(arena, stores + 1, sizeof(leat__expiry)),
                      .counts = leat__arena_array(arena, stores + 1, sizeof(uint64_t))};
    if (arena->failed) return leat_error_no_memory();
    for (size_t i = 0; i < stores; i++)
        sorting.expiries[i] = LEAT__NO_EXPIRY;
    leat_error *error = NULL;
    for (; sorting.move_index < self->record.n_moves && !error; sorting.move_index++)
        error = sort_move(&sorting);
    leat_buf_free(&sorting.pairs);
    leat_buf_free(&sorting.key);
    leat_buf_free(&sorting.value);
    return error ? error : leat__outbox_commit(&self->outbox);
}
