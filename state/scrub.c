#include "state/scrub.h"

#include "state/ledger.h"
#include "state/rocks_scrub.h"

#define KEY LEAT_LITERAL("scrub")

enum {
    FORMAT_VERSION = 1, /* The ledger's, which refuses a later one before it gets here. */
    MOST_BYTES = 2 * sizeof(leat__scrub) /* A field's tag and varint are less than twice it. */
};

static leat_error *decode(const leat__state *state, leat_bytes value, leat__scrub *scrub)
{
    leat__scrub *read = leat__state__scrub__unpack(NULL, value.size, value.data);
    if (!read)
        return leat_error_new(LEAT_ERR_CORRUPT, "the ledger of '%s' is damaged", state->name);
    ProtobufCMessage blank = scrub->base;
    *scrub = *read;
    scrub->base = blank;
    leat__state__scrub__free_unpacked(read, NULL);
    return NULL;
}

static void make_blank(leat__scrub *scrub)
{
    leat__state__scrub__init(scrub);
    scrub->version = FORMAT_VERSION;
}

leat_error *leat__scrub_read(leat__state *state, leat__scrub *scrub)
{
    make_blank(scrub);
    leat__reading reading = {.bare = true};
    leat_error *error = leat__state_read(state, LEAT__LEDGER, KEY, &reading);
    if (!error && reading.found) error = decode(state, leat_buf_bytes(&reading.value), scrub);
    leat_buf_free(&reading.value);
    leat_buf_free(&reading.progress);
    return error;
}

leat_error *leat__scrub_write(leat__state *state, const leat__scrub *scrub)
{
    uint8_t bytes[MOST_BYTES];
    leat__value value = {.bytes = {bytes, leat__state__scrub__pack(scrub, bytes)},
                         .written_ms = LEAT__NOT_YET_MS,
                         .author = LEAT__BY_UPKEEP};
    leat_store *ledger = leat__state_find_store(state, LEAT_LITERAL(LEAT__LEDGER));
    return ledger && leat__store_stage(ledger, KEY, &value) ? NULL : leat_error_no_memory();
}

leat_error *leat__scrub_ask(leat__state *state, leat__scrub *scrub, int64_t wall_ms)
{
    if (!scrub->waiting_ms) scrub->waiting_ms = wall_ms;
    scrub->last_asked_ms = wall_ms;
    return leat__scrub_write(state, scrub);
}

leat_error *leat__scrub_bequeath(leat__state *state, leat__scrub *heir)
{
    leat__scrub own;
    leat_error *error = leat__scrub_read(state, &own);
    int64_t owed_ms = leat__scrub_owed_ms(&own);
    if (owed_ms && (!heir->waiting_ms || owed_ms < heir->waiting_ms)) heir->waiting_ms = owed_ms;
    if (own.last_asked_ms > heir->last_asked_ms) heir->last_asked_ms = own.last_asked_ms;
    return error;
}

leat_error *leat__scrub_visit_heir(const leat__scrub *heir, leat__contents_visitor *visit,
                                   void *user)
{
    if (!heir->last_asked_ms) return NULL;
    leat__scrub scrub;
    make_blank(&scrub);
    scrub.waiting_ms = heir->waiting_ms;
    scrub.last_asked_ms = heir->last_asked_ms;
    uint8_t bytes[MOST_BYTES];
    leat__value value = {.bytes = {bytes, leat__state__scrub__pack(&scrub, bytes)},
                         .author = LEAT__BY_UPKEEP};
    return visit(KEY, &value, user);
}

/* Only RocksDB keeps what was deleted. */
uint64_t leat__scrubbed_sequence(leat__state *state)
{
    return state->disk && state->storage->rocks ? leat__rocks_scrubbed(state->disk) : UINT64_MAX;
}

uint64_t leat__scrub_disk_due(leat__state *state)
{
    uint64_t scrubbed = leat__scrubbed_sequence(state);
    if (scrubbed == UINT64_MAX) return 0;
    leat__scrub scrub;
    leat_error_free(leat__scrub_read(state, &scrub)); /* The copy's holder will meet it too. */
    if (scrub.clean_sequence <= scrubbed) return 0;
    return leat__state_want_durable(state, scrub.clean_sequence) ? scrub.clean_sequence : 0;
}

leat_error *leat__scrub_disk(leat__state *state)
{
    uint64_t sequence = leat__scrub_disk_due(state);
    return sequence ? leat__rocks_scrub(state->disk, sequence) : NULL;
}
