/* The walk itself, and what needs no archive. review_private.h has the design. */
#include "state/review_private.h"

#include "state/ledger.h"
#include "state/review_purge.h"
#include "state/upgrade.h"

enum {
    FIRST_WALK_MS = 5000,
    INTERVAL_WITHOUT_POLICY_MS = 60000,
    /* A walk that kept pace with the writes, and no more, would let the store grow for ever. */
    WALKED_PER_LOGGED_BYTE = 2
};

static leat_error *resume(leat__review *review)
{
    leat_arena arena = {0};
    leat__ledger_entry *entry = NULL;
    leat_error *error = leat__ledger_read(review->store->state, review->store,
                                          LEAT__STATE__LEDGER_ENTRY__BODY_NEXT_KEY, &arena, &entry);
    if (entry)
        leat_buf_append(&review->next, (leat_bytes){entry->next_key.data, entry->next_key.len});
    review->is_noted = review->next.size > 0;
    leat__arena_release(&arena);
    return error;
}

static bool has_work(const leat__review_options *options)
{
    return options->store->ages || options->store->policy.compacts || options->upgraded;
}

leat_error *leat__review_open(const leat__review_options *options, leat__review **out)
{
    leat_store *store = options->store;
    if (!has_work(options)) return NULL;
    leat__review *review = calloc(1, sizeof *review);
    if (!review) return leat_error_no_memory();
    review->options = *options;
    review->store = store;
    review->due_ms = INT64_MAX;
    leat_error *error = resume(review);
    if (error)
        leat__review_close(review);
    else
        *out = review;
    return error;
}

void leat__review_close(leat__review *review)
{
    if (!review) return;
    leat__review_end_move(review);
    leat_buf_free(&review->next);
    leat_buf_free(&review->shed_next);
    leat__arena_release(&review->upgraded);
    leat_error_free(review->trouble);
    free(review);
}

void leat__review_hurry(leat__review *review)
{
    review->due_ms = INT64_MIN;
}

void leat__review_purge(leat__review *review)
{
    review->wants_purge = true;
}

bool leat__review_is_purged(const leat__review *review)
{
    return !review->wants_purge;
}

const leat_error *leat__review_trouble(const leat__review *review)
{
    return review->trouble;
}

leat_error *leat__review_apply(leat__review *review, leat_bytes key, const leat__value *value,
                               bool *kept, bool *later)
{
    leat_store *store = review->store;
    const leat__review_options *options = &review->options;
    leat__expiry expiry = leat__store_expiry(store);
    leat_entry entry = {key, leat__value_content(value), value->timestamp_ms};
    leat_bytes content = leat__visible(&expiry, value);
    /* Removed in the epoch that wrote it, it would reach a table's readers as a deletion. */
    bool fresh = value->written_ms == LEAT__NOT_YET_MS;
    if ((*kept = fresh && !content.data)) return NULL;
    uint32_t version = leat__value_version(value);
    bool outdated = content.data && version < leat__writes_version(store->value_version);
    leat_error *error = NULL;
    if (store->value_version) leat_arena_reset(&review->upgraded);
    if (content.data ? outdated || store->policy.compacts : store->policy.reports)
        error = leat__upgrade(store->value_version, store->name, version, &review->upgraded,
                              &entry.value);
    if (error) return error;
    if (!content.data && store->policy.reports) {
        review->turn->changed = true;
        return options->report(options->user, &entry, later);
    }
    if (content.data) content = entry.value;
    if (content.data && store->policy.compacts)
        error = options->compact(options->user, &entry, &content);
    *kept = content.data == entry.value.data ? content.size == entry.value.size
                                             : leat_bytes_equal(content, entry.value);
    leat__author author = *kept ? LEAT__BY_UPKEEP : LEAT__BY_POLICY;
    *kept = (*kept && !outdated) || (fresh && !content.data);
    if (error || *kept) return error;
    error = content.data ? leat__store_rewrite(store, key, value, content, author)
                         : leat__store_erase(store, key);
    leat__state_settle(store->state);
    review->turn->changed = true;
    return error;
}

static leat_error *visit(leat__walk *walk, const leat__walked *entry)
{
    leat__review *review = walk->user;
    bool kept = true;
    leat_error *error = NULL;
    if (entry->value.marks != LEAT__MARK_MASK)
        error = leat__review_apply(review, entry->key, &entry->value, &kept, &walk->pause);
    if (error || walk->pause) return error;
    if (!kept || !entry->stored.key.data) return leat__review_supersede(review, walk, entry->key);
    return leat__review_gather(review, walk, entry);
}

static leat_error *gather(leat__review *review, size_t *bytes)
{
    const leat__catalogue *catalogue = review->store->catalogue;
    size_t at = catalogue ? leat__catalogue_nearest(catalogue, leat_buf_bytes(&review->next)) : 0;
    leat__walk walk = {.store = review->store,
                       .next = &review->next,
                       .most_bytes = review->options.pace.slice_bytes,
                       .visit = visit,
                       .user = review};
    if (catalogue && at + 1 < catalogue->count)
        walk.to = catalogue->files[at + 1]->blocks[0].first_key;
    leat_error *error = leat__walk_slice(&walk);
    *bytes = walk.bytes + walk.ended;
    if (walk.ended) {
        leat_buf_clear(&review->next);
        leat_buf_append(&review->next, walk.to);
        review->has_ended = !walk.to.data;
    }
    if (!error && review->next.failed) error = leat_error_no_memory();
    bool full = review->move && review->move->batch.size >= review->options.pace.cold_file_bytes;
    if (error || !(walk.ended || full)) return error;
    return leat__review_decide(review, catalogue ? catalogue->files[at] : NULL);
}

/* It goes with the next epoch, but is not worth one. */
static leat_error *note_place(leat__review *review)
{
    if (!review->next.size && !review->is_noted) return NULL;
    review->is_noted = review->next.size > 0;
    leat__ledger_entry entry = leat__ledger_entry_of(LEAT__STATE__LEDGER_ENTRY__BODY_NEXT_KEY);
    entry.next_key = (ProtobufCBinaryData){review->next.size, (uint8_t *)review->next.data};
    return leat__ledger_write(review->store->state, review->store, &entry);
}

static int64_t interval_ms(const leat__review *review)
{
    int64_t interval = review->store->policy.interval_ms;
    int64_t stage = review->options.pace.purge_stage_ms;
    if (!interval) interval = INTERVAL_WITHOUT_POLICY_MS;
    return review->store->catalogue && stage / 4 < interval ? stage / 4 : interval;
}

static void begin_walk(leat__review *review)
{
    const leat__state *state = review->store->state;
    review->phase = LEAT__REVIEW_GATHERS;
    review->awaited_sequence = state->changed_sequence;
    review->logged_before = state->logged_bytes;
    review->walked_bytes = 0;
    review->is_whole = !review->next.size;
    review->has_ended = review->was_troubled = false;
    review->purges = review->wants_purge && !review->next.size;
    review->archive_is_down = !state->archive.objects;
}

static void end_walk(leat__review *review)
{
    review->phase = LEAT__REVIEW_RESTS;
    review->due_ms = review->turn->now_ms + interval_ms(review);
    if (review->options.upgraded && review->is_whole) {
        review->options.upgraded(review->options.user);
        review->options.upgraded = NULL;
        review->turn->changed = true;
    }
    if (review->was_troubled) return;
    if (review->purges) review->wants_purge = false;
    leat_error_free(review->trouble);
    review->trouble = NULL;
}

static bool is_flushed(leat__review *review)
{
    if (review->walked_bytes) return true;
    bool flushed = leat__state_want_durable(review->store->state, review->awaited_sequence);
    review->turn->wants_flush |= !flushed;
    return flushed;
}

leat_error *leat__review_step(leat__review *review, leat__turn *turn)
{
    review->turn = turn;
    if (review->phase == LEAT__REVIEW_RESTS) {
        int64_t first_ms =
            interval_ms(review) < FIRST_WALK_MS ? interval_ms(review) : FIRST_WALK_MS;
        if (review->due_ms == INT64_MAX) review->due_ms = turn->now_ms + first_ms;
        bool pressed = review->wants_purge && !review->was_troubled;
        if (!pressed && (turn->now_ms < review->due_ms || !has_work(&review->options))) return NULL;
        begin_walk(review);
    }
    if (!is_flushed(review)) return NULL;

    uint64_t logged = leat__excess(review->store->state->logged_bytes, review->logged_before);
    bool may_walk = turn->spare || review->walked_bytes < WALKED_PER_LOGGED_BYTE * logged;
    bool gathers = review->phase == LEAT__REVIEW_GATHERS;
    size_t bytes = 0;
    leat_error *error = NULL;
    if (!gathers)
        error = leat__review_move(review, may_walk, &bytes);
    else if (may_walk)
        error = gather(review, &bytes);
    review->walked_bytes += bytes;
    turn->walked |= bytes > 0;

    bool between_ranges = review->phase == LEAT__REVIEW_GATHERS && !review->move;
    if (!error && bytes && between_ranges) error = note_place(review);
    if (between_ranges && review->has_ended) end_walk(review);
    bool walks = review->phase == LEAT__REVIEW_GATHERS || review->phase == LEAT__REVIEW_SHEDS ||
                 review->phase == LEAT__REVIEW_RECONSIDERS;
    turn->has_more |= walks && (bytes || !may_walk || !gathers);
    return error;
}
