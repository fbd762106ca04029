/* A sweep is short and comes late, rather than all the time: for the same work, that halves the
 * log. The disk is flushed up to the base first, so an entry that is dirty when the walk meets it
 * was logged after the base, and needs no echo. */
#include "state/sweep.h"

#include "state/disk_format.h"
#include "state/ledger.h"
#include "state/pairs.h"
#include "state/walk.h"

/* With these the oldest record that is needed is at most half as old as the retention. */
enum {
    BEGINS_AT_FRACTION = 3,
    LASTS_FRACTION = 6
};

leat_error *leat__sweeper_open(leat__sweeper *sweeper, leat__state *state, leat__pace pace,
                               const leat__turn *turn)
{
    *sweeper = (leat__sweeper){.state = state, .pace = pace, .rested_ms = turn->now_ms};
    leat_arena arena = {0};
    leat__ledger_entry *entry = NULL;
    leat_error *error =
        leat__ledger_read(state, NULL, LEAT__STATE__LEDGER_ENTRY__BODY_SWEEP, &arena, &entry);
    if (entry) {
        const Leat__State__Sweep *noted = entry->sweep;
        sweeper->swept = leat__base_read(noted->swept);
        sweeper->begun = leat__base_read(noted->begun);
        sweeper->swept_bytes = noted->swept_bytes;
        sweeper->walked_bytes = noted->walked_bytes;
        sweeper->noted_bytes = noted->logged_bytes;
        leat_buf_append(&sweeper->next, (leat_bytes){noted->next_key.data, noted->next_key.len});
    }
    state->logged_bytes = sweeper->noted_bytes;
    sweeper->swept_ms = leat__turn_steady_ms(turn, sweeper->swept.wall_ms);
    sweeper->begun_ms = leat__turn_steady_ms(turn, sweeper->begun.wall_ms);
    leat__arena_release(&arena);
    return !error && sweeper->next.failed ? leat_error_no_memory() : error;
}

void leat__sweeper_close(leat__sweeper *sweeper)
{
    leat_buf_free(&sweeper->next);
}

static leat_error *note(leat__sweeper *sweeper)
{
    Leat__State__Base swept = leat__base_message(sweeper->swept);
    Leat__State__Base begun = leat__base_message(sweeper->begun);
    Leat__State__Sweep message = LEAT__STATE__SWEEP__INIT;
    message.swept = &swept;
    message.begun = &begun;
    message.swept_bytes = sweeper->swept_bytes;
    message.walked_bytes = sweeper->walked_bytes;
    message.logged_bytes = sweeper->noted_bytes = sweeper->state->logged_bytes;
    message.next_key = (ProtobufCBinaryData){sweeper->next.size, (uint8_t *)sweeper->next.data};
    leat__ledger_entry entry = leat__ledger_entry_of(LEAT__STATE__LEDGER_ENTRY__BODY_SWEEP);
    entry.sweep = &message;
    return leat__ledger_write(sweeper->state, NULL, &entry);
}

static uint64_t state_bytes(const leat__sweeper *sweeper, leat__sweep_needs needs)
{
    return sweeper->swept_bytes > needs.disk_bytes ? sweeper->swept_bytes : needs.disk_bytes;
}

static bool is_due(const leat__sweeper *sweeper, leat__sweep_needs needs, int64_t now_ms)
{
    const leat__state *state = sweeper->state;
    if (!state->position.sequence) return false;
    if (sweeper->swept.sequence < needs.least_base) return true;
    if (needs.retention_ms &&
        (!sweeper->swept.sequence ||
         now_ms - sweeper->swept_ms >= needs.retention_ms / BEGINS_AT_FRACTION))
        return true;
    if (!needs.by_size) return false;
    /* The log was trimmed behind snapshots, and there is no archive any more. */
    if (sweeper->swept.next_offset < state->bases.snapshot_floor) return true;

    const leat__pace *pace = &sweeper->pace;
    uint64_t logged = leat__excess(state->logged_bytes, sweeper->swept.logged_bytes);
    uint64_t size = state_bytes(sweeper, needs);
    if (!pace->sweep_ratio || now_ms - sweeper->rested_ms < pace->idle_ms) return false;
    if (needs.idle) return logged >= pace->short_log_bytes / 64 && logged >= size / 3;
    return logged >= pace->short_log_bytes && logged / (uint64_t)pace->sweep_ratio >= size;
}

static bool is_behind(const leat__sweeper *sweeper, leat__sweep_needs needs, int64_t now_ms)
{
    uint64_t logged = leat__excess(sweeper->state->logged_bytes, sweeper->begun.logged_bytes);
    if (sweeper->walked_bytes < logged) return true;
    if (!needs.retention_ms) return false;
    int64_t due_ms = sweeper->swept_ms + needs.retention_ms / BEGINS_AT_FRACTION;
    double share = (double)(now_ms - due_ms) * LASTS_FRACTION / (double)needs.retention_ms;
    return share >= 1 ||
           (double)sweeper->walked_bytes < share * (double)state_bytes(sweeper, needs);
}

static leat_error *echo(leat__walk *walk, const leat__walked *entry)
{
    if (entry->stored.key.data)
        leat__pairs_add(&walk->store->state->echo, entry->stored.key, entry->stored.value);
    return NULL;
}

static void finish(leat__sweeper *sweeper, int64_t now_ms)
{
    sweeper->swept = sweeper->begun;
    sweeper->swept_ms = sweeper->begun_ms;
    sweeper->swept_bytes = sweeper->walked_bytes;
    sweeper->rested_ms = now_ms;
    sweeper->begun = (leat__base){0};
    sweeper->walked_bytes = 0;
}

static leat_error *walk_slice(leat__sweeper *sweeper, int64_t now_ms)
{
    leat_bytes name = LEAT_NULL, from = LEAT_NULL;
    if (sweeper->next.size)
        (void)leat__disk_key_split(leat_buf_bytes(&sweeper->next), &name, &from);
    leat_store *store = sweeper->state->stores;
    while (store && leat_bytes_compare((leat_bytes){store->name, store->name_size}, name) < 0)
        store = store->next;

    leat_buf key = {0};
    if (store && leat_bytes_equal((leat_bytes){store->name, store->name_size}, name))
        leat_buf_append(&key, from);
    leat_error *error = key.failed ? leat_error_no_memory() : NULL;
    for (size_t room = sweeper->pace.slice_bytes; store && !error; store = store->next) {
        leat__walk walk = {.store = store, .next = &key, .most_bytes = room, .visit = echo};
        error = leat__walk_slice(&walk);
        sweeper->walked_bytes += walk.bytes;
        room = leat__excess(room, walk.bytes);
        if (!walk.ended) break;
        leat_buf_clear(&key);
    }
    leat_buf_clear(&sweeper->next);
    if (store) leat__disk_key(store, leat_buf_bytes(&key), &sweeper->next);
    leat_buf_free(&key);
    if (!error && sweeper->next.failed) error = leat_error_no_memory();
    if (!error && !store) finish(sweeper, now_ms);
    return error ? error : note(sweeper);
}

leat_error *leat__sweeper_step(leat__sweeper *sweeper, leat__sweep_needs needs, leat__turn *turn)
{
    leat__state *state = sweeper->state;
    if (!needs.by_size && !needs.retention_ms && sweeper->begun.sequence) {
        sweeper->begun = (leat__base){0}; /* A snapshot has done the job. */
        sweeper->walked_bytes = 0;
        leat_buf_clear(&sweeper->next);
        return note(sweeper);
    }
    if (!sweeper->begun.sequence) {
        if (!is_due(sweeper, needs, turn->now_ms)) {
            bool outdated =
                state->logged_bytes - sweeper->noted_bytes >= sweeper->pace.short_log_bytes / 64;
            return outdated ? note(sweeper) : NULL;
        }
        sweeper->begun = leat__state_base(state, turn->wall_ms);
        sweeper->begun_ms = leat__turn_steady_ms(turn, sweeper->begun.wall_ms);
    }
    if (!leat__state_want_durable(state, sweeper->begun.sequence)) {
        turn->wants_flush = true;
        return NULL;
    }
    turn->has_more = true;
    if (!turn->spare && !is_behind(sweeper, needs, turn->now_ms)) return NULL;
    turn->changed = turn->walked = true;
    return walk_slice(sweeper, turn->now_ms);
}
