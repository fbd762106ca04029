/* The owner's reads and writes of a store whose stored values are not the whole truth.
 *
 * What this node stores under a key hides the archive, even if it has expired. So a deletion leaves
 * a mask wherever the archive may have the key, or may be about to get it. */
#include "state/cold_read.h"
#include "state/copy.h"
#include "state/upgrade.h"

static int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static int64_t sum_ms(int64_t a, int64_t b)
{
    int64_t sum;
    if (!__builtin_add_overflow(a, b, &sum)) return sum;
    return b > 0 ? INT64_MAX : INT64_MIN;
}

leat__expiry leat__store_expiry(const leat_store *store)
{
    leat__expiry expiry = store->expiry;
    const leat__policy *policy = &store->policy;
    if (!policy->ttl_ms) return expiry;
    leat__times *now = &expiry.now, *horizon = &expiry.horizon;
    now->stream_ms = later(now->stream_ms, store->access->stream_time_ms);
    now->wall_ms = later(now->wall_ms, store->access->latest_wall_ms);
    if (policy->ttl_ms == LEAT_FOREVER) return expiry;
    if (policy->ttl_by_wall)
        horizon->wall_ms = later(horizon->wall_ms, sum_ms(now->wall_ms, 1 - policy->ttl_ms));
    else
        horizon->stream_ms = later(horizon->stream_ms, sum_ms(now->stream_ms, 1 - policy->ttl_ms));
    return expiry;
}

void leat__state_release_blocks(leat__state *state)
{
    leat__cold_block **blocks = (void *)state->blocks.data;
    for (size_t i = 0; i < state->blocks.size / sizeof(void *); i++)
        leat__cold_cache_unpin(&state->storage->cold, blocks[i]);
    leat_buf_clear(&state->blocks);
}

void leat__state_hold_blocks(leat__state *state, bool hold)
{
    state->holds_blocks = hold;
}

bool leat__state_awaits_blocks(leat__state *state)
{
    leat__cold_block **blocks = (void *)state->blocks.data;
    for (size_t i = state->blocks.size / sizeof(void *); i-- > 0;)
        if (leat__cold_block_awaited(blocks[i])) return true;
    return false;
}

/* A unit that runs again asks for them in the same order. */
static leat__cold_block *pinned_block(leat__state *state, const leat__cold_file *file, size_t index)
{
    leat__cold_block **blocks = (void *)state->blocks.data;
    size_t count = state->blocks.size / sizeof(void *);
    for (size_t i = 0; i < count; i++) {
        size_t at = (state->last_block + i) % count;
        if (leat__cold_block_is(blocks[at], file, index)) return blocks[state->last_block = at];
    }
    return NULL;
}

leat_error *leat__store_block(void *store, leat__cold_file *file, size_t index, size_t ahead,
                              leat_bytes *pairs)
{
    leat__state *state = ((leat_store *)store)->state;
    leat__access *access = ((leat_store *)store)->access;
    leat__cold_block *block = pinned_block(state, file, index);
    if (!block || (!access->may_stall && leat__cold_block_awaited(block))) {
        if (!leat_buf_reserve(&state->blocks, sizeof(void *))) return leat_error_no_memory();
        leat_error *error =
            leat__cold_cache_pin(&state->storage->cold, file, index, ahead,
                                 access->may_stall ? LEAT__FETCH_LATER : LEAT__FETCH_NOW, &block);
        if (error) return error;
        leat_buf_append(&state->blocks, (leat_bytes){&block, sizeof(void *)});
    }
    if (!leat__cold_block_awaited(block)) return leat__cold_block_pairs(block, pairs);
    access->stalled = true;
    return leat_error_new(LEAT_ERR_UNAVAILABLE, "waiting for the archive");
}

static leat_error *read_archive(leat_store *store, leat_bytes key, leat__value *value)
{
    size_t index;
    leat_bytes pairs = {0};
    leat__cold_file *file = leat__catalogue_find(store->catalogue, key, &index);
    leat_error *error = file ? leat__store_block(store, file, index, 0, &pairs) : NULL;
    if (file && !error) leat__cold_find(pairs, key, value);
    return leat_error_wrap(error, "reading the store '%s'", store->name);
}

leat_error *leat__store_upgrade(leat_store *store, const leat__value *value, leat_bytes *content)
{
    uint32_t from = leat__value_version(value);
    if (!content->data || from == leat__writes_version(store->value_version)) return NULL;
    return leat__upgrade(store->value_version, store->name, from,
                         leat__state_unit_arena(store->state), content);
}

static leat_error *read_as_of(leat_store *store, leat_bytes key, const leat__expiry *expiry,
                              leat__value *value)
{
    leat_error *error = value->bytes.data ? NULL : read_archive(store, key, value);
    leat_bytes content = leat__visible(expiry, value);
    if (!error) error = leat__store_upgrade(store, value, &content);
    value->bytes = content;
    return error;
}

leat_error *leat__filter_read(leat_store *store, leat_bytes key, leat__value *value)
{
    leat__expiry expiry = leat__store_expiry(store);
    return read_as_of(store, key, &expiry, value);
}

leat_error *leat__filter_read_committed(leat_store *store, leat_bytes key, leat__value *value)
{
    return read_as_of(store, key, &store->expiry, value);
}

bool leat__store_has_archived(const leat_store *store)
{
    return store->catalogue != NULL;
}

bool leat__store_fetch_ahead(leat_store *store, leat_bytes key)
{
    size_t index;
    leat__cold_file *file = key.data ? leat__catalogue_find(store->catalogue, key, &index) : NULL;
    if (!file) return true;
    leat__value value = {0};
    leat_error_free(leat__store_stored(store, key, &value)); /* The read will meet it again. */
    return value.bytes.data || leat__cold_cache_hint(&store->state->storage->cold, file, index);
}

static leat__value removal(bool masks, leat__author author)
{
    return (leat__value){.bytes = masks ? LEAT_LITERAL("") : LEAT_NULL,
                         .written_ms = LEAT__NOT_YET_MS,
                         .marks = masks ? LEAT__MARK_MASK : 0,
                         .author = (uint8_t)author};
}

/* Only the walk sends keys to the archive, so a policy, unlike a user, can rely on the catalogue.
 */
leat_error *leat__store_erase(leat_store *store, leat_bytes key)
{
    size_t index;
    leat__value value =
        removal(leat__catalogue_find(store->catalogue, key, &index), LEAT__BY_POLICY);
    return leat__store_write(store, key, &value);
}

leat_error *leat__store_shed(leat_store *store, leat_bytes key)
{
    leat__value value = removal(false, LEAT__BY_UPKEEP);
    return leat__store_stage(store, key, &value) ? NULL : leat_error_no_memory();
}

/* The entry goes first, so that whatever is done about it cannot find it again. */
static leat_error *report_lapse(leat_store *store, leat_bytes key, const leat__expiry *expiry)
{
    leat__value old = {0};
    leat_error *error = leat__store_stored(store, key, &old);
    if (!error && !old.bytes.data) error = read_archive(store, key, &old);
    leat_entry entry = {key, leat__value_content(&old), old.timestamp_ms};
    if (error || !entry.value.data || !leat__expired(expiry, &old)) return error;
    if ((error = leat__store_upgrade(store, &old, &entry.value))) return error;
    leat__value mask = removal(true, LEAT__BY_POLICY);
    if ((error = leat__store_write(store, key, &mask))) return error;
    store->access->lapse(store->access, store, &entry);
    error = store->access->error;
    store->access->error = NULL;
    return error;
}

static leat_error *add_version(leat_store *store, leat__value *value)
{
    uint32_t version = leat__writes_version(store->value_version);
    if (!version || leat__value_set_version(value, version, leat__state_unit_arena(store->state)))
        return NULL;
    return leat_error_no_memory();
}

static leat_error *add_deadline(leat_store *store, int64_t deadline_ms, uint8_t mark,
                                leat__value *value)
{
    uint64_t stored = htole64((uint64_t)deadline_ms);
    size_t size = value->bytes.size;
    char *bytes = leat__arena_bytes(leat__state_unit_arena(store->state), size + sizeof stored);
    if (!bytes) return leat_error_no_memory();
    memcpy(bytes, value->bytes.data, size);
    memcpy(bytes + size, &stored, sizeof stored);
    value->bytes = (leat_bytes){bytes, size + sizeof stored};
    value->marks |= mark;
    return NULL;
}

leat_error *leat__store_rewrite(leat_store *store, leat_bytes key, const leat__value *old,
                                leat_bytes content, leat__author author)
{
    if (content.size > LEAT_MAX_VALUE_BYTES)
        return leat_error_new(LEAT_ERR_CALLBACK, "a value of %zu bytes is past the limit of %d",
                              content.size, LEAT_MAX_VALUE_BYTES);
    leat__value value = {content, old->timestamp_ms, old->written_ms, 0, (uint8_t)author};
    uint8_t mark = old->marks & LEAT__DEADLINE_MARKS;
    leat_error *error = add_version(store, &value);
    if (!error && mark) error = add_deadline(store, leat__value_deadline(old), mark, &value);
    return error ? error : leat__store_write(store, key, &value);
}

leat_error *leat__filter_write(leat_store *store, leat_bytes key, int64_t ttl_ms,
                               leat__value *value)
{
    const leat__policy *policy = &store->policy;
    leat__expiry expiry = leat__store_expiry(store);
    leat_error *error = policy->reports ? report_lapse(store, key, &expiry) : NULL;
    if (error) return error;
    if (!value->bytes.data) {
        int64_t timestamp_ms = value->timestamp_ms;
        *value = removal(policy->archive_after_ms || store->catalogue, LEAT__BY_USER);
        value->timestamp_ms = timestamp_ms;
        return NULL;
    }
    if ((error = add_version(store, value))) return error;
    /* The horizon may be that of a shorter TTL than today's, which must not claim a new entry. */
    if (!ttl_ms && value->timestamp_ms >= expiry.horizon.stream_ms) return NULL;
    if (!ttl_ms) ttl_ms = policy->ttl_ms ? policy->ttl_ms : LEAT_FOREVER;
    int64_t from_ms = policy->ttl_by_wall ? expiry.now.wall_ms : value->timestamp_ms;
    return add_deadline(store, ttl_ms == LEAT_FOREVER ? INT64_MAX : sum_ms(from_ms, ttl_ms),
                        policy->ttl_by_wall ? LEAT__MARK_WALL_DEADLINE : LEAT__MARK_STREAM_DEADLINE,
                        value);
}
