#include "runtime/carry.h"

#include "state/ledger.h"
#include "topology/times.h"

typedef struct sieve {
    leat__expiry expiry;
    leat__contents_visitor *visit;
    void *user;
} sieve;

static leat_error *sift(leat_bytes key, const leat__value *value, void *user)
{
    const sieve *self = user;
    return leat__expired(&self->expiry, value) ? NULL : self->visit(key, value, self->user);
}

leat_error *leat__carry_store(leat__state *state, const leat__store_layout *store,
                              leat__contents_visitor *visit, void *user)
{
    leat_store *held = leat__state_known_store(state, leat_text(store->name));
    if (!held) return NULL;
    sieve self = {store->expired ? LEAT__NO_EXPIRY : held->expiry, visit, user};
    return leat__contents_visit(held, sift, &self);
}

static void raise_times(leat__times *times, leat__times least)
{
    times->stream_ms = leat__later(times->stream_ms, least.stream_ms);
    times->wall_ms = leat__later(times->wall_ms, least.wall_ms);
}

void leat__carry_raise_expiry(leat__state *state, const char *store, leat__expiry *expiry)
{
    const leat_store *held = leat__state_known_store(state, leat_text(store));
    if (!held || !held->expires) return;
    raise_times(&expiry->now, held->expiry.now);
    raise_times(&expiry->horizon, held->expiry.horizon);
}

leat_error *leat__carry_expiry(const char *store, leat__expiry expiry,
                               leat__contents_visitor *visit, void *user)
{
    if (expiry.now.stream_ms == INT64_MIN && expiry.now.wall_ms == INT64_MIN) return NULL;
    Leat__State__Expiry message = leat__expiry_message(expiry);
    leat__ledger_entry entry = leat__ledger_entry_of(LEAT__STATE__LEDGER_ENTRY__BODY_EXPIRY);
    entry.expiry = &message;
    leat_arena arena = {0};
    leat_bytes key = leat_arena_printf(&arena, LEAT__EXPIRY_KEY_PREFIX "%s", store);
    uint8_t *bytes = leat__arena_bytes(&arena, leat__state__ledger_entry__get_packed_size(&entry));
    leat__value value = {.bytes = {bytes, 0}, .author = LEAT__BY_UPKEEP};
    if (bytes) value.bytes.size = leat__state__ledger_entry__pack(&entry, bytes);
    leat_error *error = arena.failed ? leat_error_no_memory() : visit(key, &value, user);
    leat__arena_release(&arena);
    return error;
}
