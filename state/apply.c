/* Following the changelog. Parts are gathered until an epoch is whole. Its changes then take the
 * path of the active copy's own: into the open epoch, sealed, committed. So readers see all of it
 * or none, and an epoch that turns out to be unreadable is simply discarded. */
#include "state/copy.h"

#include <inttypes.h>

enum {
    BATCH_CHANGES = 32
};

static leat_error *lost(leat_error *error)
{
    return leat_error_fix(error, "start from the state folder of a node that holds them, or reset "
                                 "the application and process its input again");
}

static leat_error *diverged(const leat__envelope *envelope, uint64_t grant)
{
    leat_error *error = leat_error_new(LEAT_ERR_CORRUPT,
                                       "the changelog has epoch %" PRIu64 " under grant %" PRIu64
                                       ", and this copy has it under grant %" PRIu64,
                                       envelope->sequence, envelope->grant, grant);
    return leat_error_fix(error, "delete the copy's folder, and it is restored from the changelog");
}

/** Works in batches, so that the cache misses of a batch overlap. False if memory ran out. */
static bool stage_store(leat_store *store, leat__changelog_reader *reader)
{
    struct {
        leat_bytes key;
        leat__value value;
        uint64_t hash;
    } batch[BATCH_CHANGES];

    for (size_t count = BATCH_CHANGES; count == BATCH_CHANGES;) {
        for (count = 0; count < BATCH_CHANGES; count++) {
            if (!leat__changelog_next_change(reader, &batch[count].key, &batch[count].value)) break;
            batch[count].hash = leat__hash_key(batch[count].key, store->state->hash_seed);
            leat__store_prefetch_slot(store, batch[count].hash);
        }
        for (size_t i = 0; i < count; i++)
            leat__store_prefetch_entry(store, batch[i].hash);
        for (size_t i = 0; i < count; i++)
            if (!leat__store_stage(store, batch[i].key, &batch[i].value)) return false;
    }
    return true;
}

static leat_error *stage_epoch(leat__state *state, const leat__envelope *envelope, leat_bytes body)
{
    leat__changelog_reader reader = leat__changelog_read(body, envelope->sealed_ms);
    for (leat_bytes name; leat__changelog_next_store(&reader, &name);) {
        leat_store *store = leat__state_find_store(state, name);
        if (!store || !stage_store(store, &reader)) return leat_error_no_memory();
    }
    leat__position position = {
        .sequence = envelope->sequence, .grant = envelope->grant, .sealed_ms = envelope->sealed_ms};
    leat_error *error = leat__changelog_read_error(&reader);
    return error ? error : leat__state_close_epoch(state, position, reader.progress, body.size);
}

/** Takes a part of the epoch that comes next. */
static leat_error *take_part(leat__state *state, const leat__envelope *envelope, int64_t offset)
{
    leat__changelog_assembly *assembly = &state->assembly;
    leat_bytes body;
    leat_error *error = leat__changelog_assemble(assembly, envelope, &body);
    if (error) return leat_error_get_code(error) == LEAT_ERR_DATA_LOSS ? lost(error) : error;
    if (!body.data) {
        leat__state_report_memory(state);
        return NULL;
    }
    error = stage_epoch(state, envelope, body);
    leat_buf_free(&assembly->body);
    *assembly = (leat__changelog_assembly){0};
    if (error)
        leat__state_discard(state);
    else
        leat__state_commit(state, offset < INT64_MAX ? offset + 1 : offset);
    return error;
}

static leat_error *take_record(leat__state *state, const leat__envelope *envelope, int64_t offset)
{
    const leat__position *held = &state->position;
    if (envelope->sequence == held->sequence && envelope->grant != held->grant)
        return diverged(envelope, held->grant);
    if (envelope->sequence <= held->sequence) return NULL;
    if (envelope->sequence - 1 > held->sequence)
        return lost(leat_error_new(
            LEAT_ERR_DATA_LOSS, "epochs %" PRIu64 " to %" PRIu64 " are missing from the changelog",
            held->sequence + 1, envelope->sequence - 1));
    if (state->has_sealed || state->open_bytes)
        return leat_error_new(LEAT_ERR_ARGUMENT,
                              "a copy with uncommitted writes cannot follow the changelog");
    leat__state_settle(state);
    return take_part(state, envelope, offset);
}

leat_error *leat__state_apply(leat__state *state, int64_t offset, leat_bytes value)
{
    leat_arena arena = {0};
    leat__envelope envelope = {0};
    leat_error *error = leat__changelog_open(value, &arena, &envelope);
    if (!error) error = take_record(state, &envelope, offset);
    leat__arena_release(&arena);
    return leat_error_wrap(error, "restoring '%s' at changelog offset %" PRId64, state->name,
                           offset);
}
