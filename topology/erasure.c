/* A removal walks the key's range on the disk, which shows expired entries too, and then in the
 * archive. In that order it cannot miss an entry that is archived meanwhile. Last it takes the key
 * out of the agenda, whose lists would otherwise keep it until their time. Like a policy's, its
 * writes are no changes of a table.
 *
 * A session takes its content along to a new stored key with every record, and would stay ahead of
 * any walk. So what a processor can see of sessions and sliding windows goes first, all at once. */
#include "topology/erasure.h"

#include "base/text.h"
#include "state/cold_read.h"
#include "state/walk.h"
#include "topology/task_private.h"
#include "topology/times.h"

/* Times before the year 10889 begin with two zero bytes, which keeps longer keys out of a range. */
#define BEYOND_USUAL_TIMES_MS ((int64_t)1 << 48)

enum {
    SLICE_BYTES = 128 << 10
};

/* One store's turn in one step. */
typedef struct pass {
    leat__removal *removal;
    leat__task *task;
    leat__turn *turn;
    const leat__store_layout *layout;
    leat_store *store;
} pass;

static bool is_ours(const leat_serde *serde)
{
    return serde->name && leat__starts_with(serde->name, "leat-");
}

bool leat__store_is_private(const leat__layout *layout, const leat__store_layout *store)
{
    const leat__subtopology *place = &layout->subtopologies[store->subtopology];
    return place->writes || place->publishes || is_ours(store->key) || is_ours(store->value);
}

/* A table's open sessions, or the records of its sliding windows; or NULL. */
static const leat__store_layout *aid_of(const leat__layout *layout, const leat__store_layout *store)
{
    size_t size = strlen(store->name);
    for (const leat__store_layout *other = layout->stores;
         other < layout->stores + layout->store_count; other++)
        if (strncmp(other->name, store->name, size) == 0 && is_ours(other->value) &&
            (strcmp(other->name + size, ".open") == 0 ||
             strcmp(other->name + size, ".records") == 0))
            return other;
    return NULL;
}

bool leat__store_is_attached(const leat__layout *layout, const leat__store_layout *store)
{
    for (const leat__store_layout *owner = layout->stores;
         owner < layout->stores + layout->store_count; owner++) {
        if (!leat__starts_with(store->name, owner->name) || leat__store_is_private(layout, owner))
            continue;
        const leat__store_layout *aid = aid_of(layout, owner);
        if (store == aid || store->declared == owner->declared->agenda ||
            (aid && store->declared == aid->declared->agenda))
            return true;
    }
    return false;
}

static bool is_erased(const pass *now, leat_bytes stored_key)
{
    leat_bytes key = now->removal->key;
    return stored_key.size == key.size + leat__time_bytes(now->layout->kind) &&
           memcmp(stored_key.data, key.data, key.size) == 0;
}

static bool has_content(const leat__value *value)
{
    return leat__value_content(value).data != NULL;
}

static leat_error *stage(const pass *now, leat_store *store, leat_bytes key, leat__value value)
{
    value.written_ms = LEAT__NOT_YET_MS;
    value.author = LEAT__BY_POLICY;
    now->turn->changed = true;
    return leat__store_stage(store, key, &value) ? NULL : leat_error_no_memory();
}

/* The key may be on its way to the archive, so the catalogue cannot say that no mask is needed. */
static leat_error *remove_entry(const pass *now, leat_bytes key)
{
    now->removal->entries += now->layout == now->removal->store;
    if (now->removal->only_counts) return NULL;
    leat__value mask = {.bytes = LEAT_LITERAL(""), .marks = LEAT__MARK_MASK}, nothing = {0};
    bool masks = now->store->policy.archive_after_ms || now->store->catalogue;
    return stage(now, now->store, key, masks ? mask : nothing);
}

/* Removed in the epoch that wrote it, it would reach a table's readers as a deletion. The lane
 * comes back to a walk right after it seals, so even the busiest key gets its turn. */
static bool must_wait(const leat__value *value)
{
    return has_content(value) && value->written_ms == LEAT__NOT_YET_MS;
}

static leat_error *visit_hot(leat__walk *walk, const leat__walked *entry)
{
    const pass *now = walk->user;
    if (!is_erased(now, entry->key) || !has_content(&entry->value)) return NULL;
    walk->pause = must_wait(&entry->value);
    return walk->pause ? NULL : remove_entry(now, entry->key);
}

static leat_iterator *visible_entries(const pass *now)
{
    leat_arena *scratch = &now->task->scratch;
    leat_bytes key = now->removal->key;
    size_t times = leat__time_bytes(now->layout->kind) / LEAT__TIME_BYTES;
    leat_bytes from = leat__timed_key(scratch, key, (int64_t[]){0, 0}, times);
    leat_bytes to = leat__timed_key(scratch, key, (int64_t[]){BEYOND_USUAL_TIMES_MS}, 1);
    return scratch->failed ? NULL : leat__store_range_alike(now->store, from, to);
}

/* With `waits`, it only finds out whether any of them must. */
static leat_error *remove_visible(const pass *now, bool *waits)
{
    leat_iterator *entries = visible_entries(now);
    leat_error *error = now->task->scratch.failed ? leat_error_no_memory() : NULL;
    for (leat_entry entry; !error && leat_iterator_next(entries, &entry);) {
        leat__value value = {0};
        if (!is_erased(now, entry.key)) continue;
        error = waits ? leat__store_stored(now->store, entry.key, &value)
                      : remove_entry(now, entry.key);
        if (waits) *waits |= must_wait(&value);
    }
    return error ? error : leat__unit_take_failure(now->task);
}

static leat_error *remove_moving(const pass *now, const leat__store_layout *aid, bool *ended)
{
    *ended = true;
    if (now->removal->only_counts || !(aid || now->layout->kind == LEAT_STORE_SESSIONS))
        return NULL;
    pass beside = *now;
    beside.layout = aid;
    beside.store = aid ? leat__task_find_store(now->task, aid->name) : NULL;
    /* A list of open sessions is one plain entry, which stays where it is. */
    bool both = aid && aid->kind != LEAT_STORE_PLAIN, waits = false;
    leat_error *error = remove_visible(now, &waits);
    if (!error && both) error = remove_visible(&beside, &waits);
    if (error || !(*ended = !waits)) return error;
    error = remove_visible(now, NULL);
    return error || !both ? error : remove_visible(&beside, NULL);
}

/* Starts at the key, unless an earlier slice has got further. Returns where its entries end. */
static leat_bytes bound_range(const pass *now)
{
    leat__removal *removal = now->removal;
    leat_arena *scratch = &now->task->scratch;
    if (!removal->next.size) leat_buf_append(&removal->next, removal->key);
    if (now->layout->kind != LEAT_STORE_PLAIN) return leat__beyond_prefix(scratch, removal->key);
    leat_buf to = leat_arena_buf(scratch);
    leat_buf_append(&to, removal->key);
    leat_buf_append(&to, LEAT_LITERAL("\0"));
    return leat_buf_bytes(&to);
}

static leat_error *walk_slice(pass *now, leat__walk walk, bool *ended)
{
    walk.next = &now->removal->next;
    walk.most_bytes = SLICE_BYTES;
    walk.user = now;
    if (walk.next->failed || now->task->scratch.failed) return leat_error_no_memory();
    leat_error *error = leat__walk_slice(&walk);
    now->turn->walked |= walk.bytes > 0;
    *ended = walk.ended;
    return error;
}

static leat_error *visit_cold(const pass *now, leat_bytes key, bool *pause)
{
    leat__value hot;
    if (!is_erased(now, key)) return NULL;
    leat_error *error = leat__store_stored(now->store, key, &hot);
    if (error || (hot.bytes.data && (now->removal->only_counts || !has_content(&hot))))
        return error;
    *pause = must_wait(&hot);
    return *pause ? NULL : remove_entry(now, key);
}

static leat_error *cold_slice(const pass *now, bool *ended)
{
    leat_buf *next = &now->removal->next;
    leat_arena *scratch = &now->task->scratch;
    leat__cold_cursor cursor = {.catalogue = now->store->catalogue,
                                .to = bound_range(now),
                                .source = leat__store_block,
                                .user = now->store};
    cursor.from = leat_arena_copy(scratch, leat_buf_bytes(next));
    leat_error *error = next->failed || scratch->failed ? leat_error_no_memory() : NULL;
    bool pause = false;
    for (size_t bytes = 0; !error && !pause && cursor.catalogue;) {
        if ((error = leat__cold_cursor_next(&cursor)) || !cursor.key.data) break;
        now->turn->walked |= pause = bytes >= SLICE_BYTES;
        if (!pause) error = visit_cold(now, cursor.key, &pause);
        bytes += cursor.key.size + cursor.value.bytes.size;
    }
    leat_buf_clear(next);
    if (pause) leat_buf_append(next, cursor.key);
    *ended = !pause;
    return error;
}

/* A key that has been written again since needs its place. */
static leat_error *visit_list(leat__walk *walk, const leat__walked *entry)
{
    const pass *now = walk->user;
    leat_bytes list = entry->value.bytes;
    leat_buf kept = leat_arena_buf(&now->task->scratch);
    leat_buf_append(&kept, LEAT_LITERAL(""));
    for (leat__unpacker in = {list.data, list.size, false}; in.left && !in.failed;) {
        const uint8_t *start = in.next;
        leat_bytes key = leat__varint_get_bytes(&in);
        leat__value value = {0};
        bool erased = !in.failed && is_erased(now, key);
        leat_error *error = erased ? leat__store_stored(now->store, key, &value) : NULL;
        if (error) return error;
        if (!erased || has_content(&value))
            leat_buf_append(&kept, (leat_bytes){start, (size_t)(in.next - start)});
    }
    if (kept.failed) return leat_error_no_memory();
    if (kept.size == list.size) return NULL;
    return stage(now, walk->store, entry->key,
                 (leat__value){.bytes = kept.size ? leat_buf_bytes(&kept) : LEAT_NULL,
                               .timestamp_ms = entry->value.timestamp_ms});
}

static leat_error *unlist_slice(pass *now, bool *ended)
{
    const leat__declared_store *agenda = now->layout->declared->agenda;
    *ended = !agenda;
    if (!agenda || !now->turn->spare) return NULL;
    leat__walk walk = {.store = leat__task_find_store(now->task, agenda->name),
                       .visit = visit_list};
    return walk_slice(now, walk, ended);
}

/* Whether all that was written when it first asked is committed, or is even on the disk. */
static bool has_settled(const pass *now, bool on_disk)
{
    leat__state *state = now->task->state;
    uint64_t *awaited = &now->removal->awaited_sequence;
    if (!*awaited) *awaited = leat__state_open_sequence(state);
    now->turn->changed |= *awaited == leat__state_open_sequence(state);
    if (state->position.sequence < *awaited) return false;
    if (!on_disk || leat__state_want_durable(state, *awaited)) return true;
    now->turn->wants_flush = true;
    return false;
}

static leat_error *run_phase(pass *now, const leat__store_layout *aid, bool *ended)
{
    leat__removal_phase phase = now->removal->phase;
    if (phase == LEAT__REMOVAL_MOVING) return remove_moving(now, aid, ended);
    if (phase == LEAT__REMOVAL_COLD) return cold_slice(now, ended);
    if (phase == LEAT__REMOVAL_UNLISTS) return unlist_slice(now, ended);
    if (phase == LEAT__REMOVAL_HOT)
        return walk_slice(
            now, (leat__walk){.store = now->store, .to = bound_range(now), .visit = visit_hot},
            ended);
    *ended = has_settled(now, phase != LEAT__REMOVAL_COMMITS);
    return NULL;
}

static void end_phase(leat__removal *removal, bool has_aid)
{
    leat_buf_clear(&removal->next);
    removal->awaited_sequence = 0;
    bool cold = removal->phase == LEAT__REMOVAL_COLD;
    if (cold && removal->only_counts) {
        removal->phase = LEAT__REMOVAL_DONE;
        return;
    }
    if (cold || removal->phase == LEAT__REMOVAL_UNLISTS)
        removal->in_aid = has_aid && !removal->in_aid;
    if (!removal->in_aid || removal->phase == LEAT__REMOVAL_HOT)
        removal->phase++;
    else if (cold)
        removal->phase = LEAT__REMOVAL_HOT;
}

leat_error *leat__removal_step(leat__removal *removal, leat__task *task, leat__turn *turn)
{
    const leat__store_layout *aid = aid_of(task->layout, removal->store);
    leat_error *error = NULL;
    for (bool ended = true; !error && ended && removal->phase != LEAT__REMOVAL_DONE;) {
        pass now = {removal, task, turn, removal->in_aid && aid ? aid : removal->store, NULL};
        now.store = leat__task_find_store(task, now.layout->name);
        error = run_phase(&now, aid, &ended);
        if (!error && ended) end_phase(removal, aid != NULL);
    }
    leat__state_settle(task->state);
    leat_arena_reset(&task->scratch);
    turn->has_more |= removal->phase != LEAT__REMOVAL_DONE;
    return leat_error_wrap(error, "erasing from the store '%s'", removal->store->name);
}
