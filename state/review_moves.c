/* The part of a review that changes the archive. review_private.h has the design. */
#include "state/review_private.h"

#include "state/disk_format.h"
#include "state/ledger.h"
#include "state/pairs.h"

enum {
    MOST_MOVES = 4,      /* On a node, since each holds a few files in memory. */
    SMALL_FRACTION = 16, /* Of a full file. So small a batch or file costs next to nothing. */
    WORTHWHILE_FRACTION = 8
};

static bool take_turn(leat__review *review)
{
    atomic_int *counter = &review->store->state->storage->move_count;
    if (review->move->counter) return true;
    if (++*counter <= MOST_MOVES)
        review->move->counter = counter;
    else
        --*counter;
    return review->move->counter != NULL;
}

void leat__review_end_move(leat__review *review)
{
    if (review->move) leat__job_drop(&review->move->job);
    review->move = NULL;
    review->store->moving_since = 0;
    review->phase = LEAT__REVIEW_GATHERS;
}

static bool is_dormant(const leat_store *store, const leat__value *value)
{
    const leat__policy *policy = &store->policy;
    int64_t now_ms =
        policy->archive_by_wall ? store->access->latest_wall_ms : store->access->stream_time_ms;
    int64_t touched_ms = policy->archive_by_wall ? value->written_ms : value->timestamp_ms;
    return policy->archive_after_ms && now_ms >= 0 &&
           touched_ms <= now_ms - policy->archive_after_ms;
}

static leat_error *shed(leat__review *review, leat_bytes key)
{
    review->turn->changed = true;
    return leat__store_shed(review->store, key);
}

static leat_error *add_to_batch(leat__review *review, leat__walk *walk, leat_bytes key,
                                leat_bytes stored)
{
    size_t file_bytes = review->options.pace.cold_file_bytes;
    if (review->archive_is_down) return NULL;
    if (!review->move && !(review->move = leat__move_new(&review->store->state->archive)))
        return leat_error_no_memory();
    leat__move *move = review->move;
    walk->pause = move->batch.size >= file_bytes ||
                  (move->batch.size >= file_bytes / SMALL_FRACTION && !take_turn(review));
    if (walk->pause) return NULL;
    leat__pairs_add(&move->batch, key, stored);
    move->batch_count++;
    return move->batch.failed ? leat_error_no_memory() : NULL;
}

/* This mask is in the batch alone. No entry is the same as it, so the one that is here stays. */
leat_error *leat__review_supersede(leat__review *review, leat__walk *walk, leat_bytes key)
{
    size_t block;
    if (!review->purges || !leat__catalogue_find(review->store->catalogue, key, &block))
        return NULL;
    char stored[LEAT__DISK_VALUE_HEADER_BYTES];
    leat__value mask = {.bytes = LEAT_LITERAL(""), .marks = LEAT__MARK_MASK};
    size_t size = (size_t)(leat__disk_value_put(stored, &mask) - stored);
    return add_to_batch(review, walk, key, (leat_bytes){stored, size});
}

leat_error *leat__review_gather(leat__review *review, leat__walk *walk, const leat__walked *entry)
{
    leat_store *store = review->store;
    size_t block;
    bool mask = entry->value.marks == LEAT__MARK_MASK;
    if (mask && !leat__catalogue_find(store->catalogue, entry->key, &block))
        return shed(review, entry->key);
    if (mask || is_dormant(store, &entry->value))
        return add_to_batch(review, walk, entry->key, entry->stored.value);
    return leat__review_supersede(review, walk, entry->key);
}

/* The policy's shorter age, within the time that purging allows. */
static int64_t patience_ms(const leat__review *review, int64_t divisor)
{
    const leat__policy *policy = &review->store->policy;
    int64_t least = review->options.pace.purge_stage_ms;
    if (policy->ttl_ms && policy->ttl_ms / divisor < least) least = policy->ttl_ms / divisor;
    if (policy->archive_after_ms && policy->archive_after_ms / divisor < least)
        least = policy->archive_after_ms / divisor;
    return least;
}

static bool is_worth_rewriting(const leat__review *review, const leat__cold_file *file)
{
    const leat_store *store = review->store;
    const leat__move *move = review->move;
    leat__expiry expiry = leat__store_expiry(store);
    /* A time in the future, from a wrong clock, must not put the work off until then. */
    int64_t age_ms = llabs(review->turn->wall_ms - file->written_ms);
    if (move && review->purges) return true;
    if (move && (file->raw_bytes <= review->options.pace.cold_file_bytes / SMALL_FRACTION ||
                 move->batch.size * WORTHWHILE_FRACTION >= file->raw_bytes ||
                 move->batch_count * WORTHWHILE_FRACTION >= file->entries ||
                 age_ms >= patience_ms(review, 1)))
        return true;
    if (leat__cold_file_has_expired(file, &expiry))
        return age_ms >= patience_ms(review, store->policy.reports ? 10 : 1);
    return store->policy.compacts && age_ms >= review->options.pace.purge_stage_ms;
}

static leat_bytes first_key(const leat__move *move)
{
    leat__unpacker in = leat__pairs_of(leat_buf_bytes(&move->batch));
    return leat__varint_get_bytes(&in);
}

leat_error *leat__review_decide(leat__review *review, leat__cold_file *file)
{
    size_t half = review->options.pace.cold_file_bytes / 2;
    const leat__move *move = review->move;
    if (review->archive_is_down || !(file ? is_worth_rewriting(review, file) : move != NULL)) {
        leat__review_end_move(review);
        return NULL;
    }
    /* A large batch that lies beyond a large file becomes a file of its own. */
    if (file && move && file->raw_bytes >= half && move->batch.size >= half &&
        leat_bytes_compare(first_key(move), file->last_key) > 0)
        file = NULL;
    if (!move && !(review->move = leat__move_new(&review->store->state->archive)))
        return leat_error_no_memory();
    review->move->old = leat__cold_file_retain(file);
    review->phase = LEAT__REVIEW_QUEUES;
    return NULL;
}

static void launch(leat__review *review, leat_error *(*run)(leat__job *), leat__review_phase phase)
{
    review->phase = phase;
    review->move->job.run = run;
    leat__job_launch(&review->move->job, review->options.launcher);
}

static void begin_writing(leat__review *review)
{
    leat__move *move = review->move;
    move->sequence = review->store->moving_since = review->store->state->position.sequence;
    move->grant = review->options.grant;
    move->wall_ms = review->turn->wall_ms;
    move->file_bytes = review->options.pace.cold_file_bytes;
    launch(review, leat__move_write, LEAT__REVIEW_WRITES);
}

/** Whether the job has finished, and well. If it has failed, so has the move. */
static bool has_succeeded(leat__review *review)
{
    if (review->move->job.running) return false;
    leat_error *error = leat__job_take_error(&review->move->job);
    if (!error) return true;
    leat_error_code code = leat_error_get_code(error);
    review->archive_is_down = code != LEAT_ERR_CORRUPT && code != LEAT_ERR_NOT_FOUND;
    review->was_troubled = true;
    leat_error_free(review->trouble);
    review->trouble = leat_error_wrap(error, "archiving the store '%s'", review->store->name);
    leat__review_end_move(review);
    return false;
}

/* What has merely expired needs no write: the merge leaves it out. */
static leat_error *reconsider_entry(leat__review *review, leat__pair pair, bool *later)
{
    leat_store *store = review->store;
    leat__expiry expiry = leat__store_expiry(store);
    leat__value value = {0}, hot = {0};
    (void)leat__stored_value(pair.value, &value);
    if (!(leat__expired(&expiry, &value) ? store->policy.reports : store->policy.compacts))
        return NULL;
    bool kept;
    leat_error *error = leat__store_stored(store, pair.key, &hot);
    if (error || hot.bytes.data) return error;
    return leat__review_apply(review, pair.key, &value, &kept, later);
}

static leat_error *reconsider(leat__review *review, size_t *bytes)
{
    bool later = false;
    leat__pair pair;
    for (leat__unpacker in = review->pairs; leat__pairs_next(&in, &pair); review->pairs = in) {
        if (*bytes >= review->options.pace.slice_bytes) return NULL;
        leat_error *error = reconsider_entry(review, pair, &later);
        if (error || later) return error;
        *bytes += pair.key.size + pair.value.size;
    }
    begin_writing(review);
    return NULL;
}

static leat_error *swap(leat__review *review)
{
    const leat__move *move = review->move;
    leat_store *store = review->store;
    leat_error *error = move->old ? leat__ledger_remove_file(store, move->old->name) : NULL;
    for (size_t i = 0; i < move->file_count && !error; i++) {
        leat__ledger_entry entry = leat__ledger_entry_of(LEAT__STATE__LEDGER_ENTRY__BODY_COLD_FILE);
        entry.cold_file = &move->files[i];
        error = leat__ledger_write(store->state, store, &entry);
    }
    review->turn->changed = true;
    review->awaited_sequence = leat__state_open_sequence(store->state);
    review->phase = LEAT__REVIEW_SWAPS;
    return error;
}

static bool is_same(const leat__value *now, leat_bytes stored)
{
    leat__value then = {0};
    (void)leat__stored_value(stored, &then);
    return now->written_ms == then.written_ms && now->timestamp_ms == then.timestamp_ms &&
           now->marks == then.marks && leat_bytes_equal(now->bytes, then.bytes);
}

static leat_error *shed_if_same(leat__walk *walk, const leat__walked *entry)
{
    leat__review *review = walk->user;
    leat__pair pair;
    for (leat__unpacker in = review->pairs; leat__pairs_next(&in, &pair);) {
        int order = leat_bytes_compare(pair.key, entry->key);
        if (order > 0) return NULL;
        review->pairs = in;
        if (order == 0) return is_same(&entry->value, pair.value) ? shed(review, entry->key) : NULL;
    }
    walk->pause = true;
    return NULL;
}

static leat_error *shed_batch(leat__review *review, size_t *bytes)
{
    leat__unpacker in = review->pairs;
    leat_buf_clear(&review->shed_next);
    leat_buf_append(&review->shed_next, leat__varint_get_bytes(&in));
    leat__walk walk = {.store = review->store,
                       .next = &review->shed_next,
                       .most_bytes = review->options.pace.slice_bytes,
                       .visit = shed_if_same,
                       .user = review};
    leat_error *error = review->shed_next.failed ? leat_error_no_memory() : NULL;
    if (!error && review->pairs.left) error = leat__walk_slice(&walk);
    *bytes = walk.bytes + 1;
    if (walk.ended || !review->pairs.left) leat__review_end_move(review);
    return error;
}

leat_error *leat__review_move(leat__review *review, bool may_walk, size_t *bytes)
{
    leat__move *move = review->move;
    switch (review->phase) {
    case LEAT__REVIEW_QUEUES:
        if (!take_turn(review)) return NULL;
        move->expiry = leat__store_expiry(review->store);
        if (move->old)
            launch(review, leat__move_load, LEAT__REVIEW_LOADS);
        else
            begin_writing(review);
        return NULL;
    case LEAT__REVIEW_LOADS:
        if (!has_succeeded(review)) return NULL;
        review->pairs = leat__pairs_of(leat_buf_bytes(&move->old_pairs));
        review->phase = LEAT__REVIEW_RECONSIDERS;
        return NULL;
    case LEAT__REVIEW_RECONSIDERS: return may_walk ? reconsider(review, bytes) : NULL;
    case LEAT__REVIEW_WRITES: return has_succeeded(review) ? swap(review) : NULL;
    case LEAT__REVIEW_SWAPS:
        if (review->store->state->position.sequence < review->awaited_sequence) return NULL;
        review->pairs = leat__pairs_of(leat_buf_bytes(&move->batch));
        review->phase = LEAT__REVIEW_SHEDS;
        return NULL;
    case LEAT__REVIEW_SHEDS: return may_walk ? shed_batch(review, bytes) : NULL;
    default: return NULL;
    }
}
