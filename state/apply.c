/* Following the changelog. Parts are gathered until an epoch is whole. Its changes then take the
 * path of the active copy's own: into the open epoch, sealed, committed. So readers see all of it
 * or none, and an epoch that turns out to be unreadable is simply discarded.
 *
 * Only a partial copy takes an epoch's echo. It is whole once it has every epoch of a sweep. */
#include "state/copy.h"
#include "state/disk_format.h"
#include "state/pairs.h"

#include <inttypes.h>

enum {
    BATCH_CHANGES = 32
};

static leat_error *lost(leat_error *error)
{
    return leat_error_fix(error, LEAT__LOST_STATE_FIX);
}

static leat_error *diverged(const leat__envelope *envelope, uint64_t grant)
{
    leat_error *error = leat_error_new(LEAT_ERR_CORRUPT,
                                       "the changelog has epoch %" PRIu64 " under grant %" PRIu64
                                       ", and this copy has it under grant %" PRIu64,
                                       envelope->sequence, envelope->grant, grant);
    return leat_error_fix(error, "delete the copy's folder, and it is restored");
}

typedef struct change {
    leat_store *store;
    leat_bytes key;
    leat__value value;
    uint64_t hash;
} change;

/** The cache misses of a batch overlap. False if memory ran out. */
static bool stage_batch(change *batch, size_t count)
{
    for (change *each = batch; each < batch + count; each++) {
        each->hash = leat__hash_key(&each->store->table, each->key);
        leat__store_prefetch_slot(each->store, each->hash);
    }
    for (size_t i = 0; i < count; i++)
        leat__store_prefetch_entry(batch[i].store, batch[i].hash);
    for (size_t i = 0; i < count; i++)
        if (!leat__store_stage(batch[i].store, batch[i].key, &batch[i].value)) return false;
    return true;
}

static bool stage_store(leat_store *store, leat__changelog_reader *reader)
{
    change batch[BATCH_CHANGES];
    for (size_t count = BATCH_CHANGES; count == BATCH_CHANGES;) {
        for (count = 0; count < BATCH_CHANGES; count++) {
            batch[count].store = store;
            if (!leat__changelog_next_change(reader, &batch[count].key, &batch[count].value)) break;
        }
        if (!stage_batch(batch, count)) return false;
    }
    return true;
}

/** What cannot be read is left for leat__changelog_read_error() to say. */
static bool stage_echo(leat__state *state, leat__changelog_reader *reader)
{
    change batch[BATCH_CHANGES];
    size_t count = 0;
    leat_store *store = NULL;
    leat__unpacker in = leat__pairs_of(reader->echo);
    for (leat__pair pair; leat__pairs_next(&in, &pair);) {
        leat_bytes name;
        leat_error_code code = leat__stored_value(pair.value, &batch[count].value);
        reader->unknown_flags = code == LEAT_ERR_VERSION;
        if ((in.failed = code || !leat__disk_key_split(pair.key, &name, &batch[count].key))) break;
        if (!store || !leat_bytes_equal(name, (leat_bytes){store->name, store->name_size}))
            store = leat__state_find_store(state, name);
        if (!(batch[count++].store = store)) return false;
        if (count < BATCH_CHANGES) continue;
        if (!stage_batch(batch, count)) return false;
        count = 0;
    }
    reader->in.failed |= in.failed;
    return stage_batch(batch, count);
}

static leat_error *stage_epoch(leat__state *state, const leat__envelope *envelope, leat_bytes body)
{
    leat__position position = {.sequence = envelope->sequence,
                               .grant = envelope->grant,
                               .sealed_ms = envelope->sealed_ms,
                               .partial_since = state->position.partial_since};
    if (!state->position.sequence && position.sequence > 1)
        position.partial_since = position.sequence;
    leat__changelog_reader reader = leat__changelog_read(body, envelope->sealed_ms);
    if (position.partial_since && !stage_echo(state, &reader)) return leat_error_no_memory();
    for (leat_bytes name; leat__changelog_next_store(&reader, &name);) {
        leat_store *store = leat__state_find_store(state, name);
        if (!store || !stage_store(store, &reader)) return leat_error_no_memory();
    }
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
    bool begins = state->begins_anywhere && !held->sequence;
    if (begins && envelope->part && !state->assembly.next_part) return NULL;
    if (!begins && envelope->sequence - 1 > held->sequence)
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

void leat__state_begin_anywhere(leat__state *state)
{
    state->begins_anywhere = true;
}
