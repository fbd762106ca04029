/* From the ledger's entries to the fields of the copy and its stores that readers use. */
#include "state/ledger.h"

#include "base/text.h"
#include "state/walk.h"

/** What an epoch does to one store, or with none, to the copy. */
typedef struct leat__ledger_effect {
    struct leat__ledger_effect *next;
    leat_store *store;
    bool expires;
    leat__expiry expiry;
    leat__catalogue *catalogue; /* NULL: it stays. */
    leat__bases bases;
} effect;

static effect *effect_on(leat__state *state, leat_store *store)
{
    effect *found = state->ledger_effects;
    while (found && found->store != store)
        found = found->next;
    if (found || !(found = calloc(1, sizeof *found))) return found;
    found->next = state->ledger_effects;
    found->store = store;
    found->bases = state->bases;
    return state->ledger_effects = found;
}

static bool strip(leat_bytes *key, leat_bytes prefix)
{
    if (key->size < prefix.size || memcmp(key->data, prefix.data, prefix.size) != 0) return false;
    *key = (leat_bytes){(const char *)key->data + prefix.size, key->size - prefix.size};
    return true;
}

/* Takes the store's name off the front of `key`. */
static leat_error *effect_on_named(leat__state *state, leat_bytes *key, effect **out)
{
    leat_bytes name = leat__next_field(key, '/');
    if (!name.size || memchr(name.data, 0, name.size))
        return leat_error_new(LEAT_ERR_CORRUPT, "the ledger of '%s' names no store", state->name);
    leat_store *store = leat__state_find_store(state, name);
    return store && (*out = effect_on(state, store)) ? NULL : leat_error_no_memory();
}

static leat_error *take_file(leat__state *state, leat_bytes key, const leat__ledger_entry *entry)
{
    effect *change = NULL;
    leat_error *error = effect_on_named(state, &key, &change);
    if (!change) return error;
    if (!change->catalogue && !(change->catalogue = leat__catalogue_copy(change->store->catalogue)))
        return leat_error_no_memory();
    /* The first files that a store gets are all different. */
    if (change->store->catalogue) leat__catalogue_remove(change->catalogue, key);
    if (!entry || entry->body_case != LEAT__STATE__LEDGER_ENTRY__BODY_COLD_FILE) return NULL;
    leat__cold_file *file = NULL;
    error = leat__cold_file_new(state->archive.prefix, entry->cold_file, &file);
    return error ? error : leat__catalogue_add(change->catalogue, file);
}

static leat_error *take_expiry(leat__state *state, leat_bytes key, const Leat__State__Expiry *read)
{
    effect *change = NULL;
    leat_error *error = effect_on_named(state, &key, &change);
    if (!change) return error;
    change->expires = true;
    change->expiry = leat__expiry_read(read);
    return NULL;
}

static leat_error *take_bases(leat__state *state, const leat__ledger_entry *entry)
{
    effect *change = effect_on(state, NULL);
    if (!change) return leat_error_no_memory();
    if (entry->body_case == LEAT__STATE__LEDGER_ENTRY__BODY_SWEEP) {
        change->bases.swept = leat__base_read(entry->sweep->swept);
        return NULL;
    }
    const Leat__State__Snapshots *snapshots = entry->snapshots;
    change->bases.snapshot_floor = snapshots->floor;
    change->bases.oldest_snapshot = snapshots->n_kept ? snapshots->kept[0]->sequence : 0;
    return NULL;
}

/* An entry of a kind that is unknown here is carried like any other value. */
static leat_error *take_entry(leat__state *state, leat_bytes key, const leat__ledger_entry *entry)
{
    if (strip(&key, LEAT_LITERAL(LEAT__COLD_KEY_PREFIX))) return take_file(state, key, entry);
    switch (entry ? entry->body_case : LEAT__STATE__LEDGER_ENTRY__BODY__NOT_SET) {
    case LEAT__STATE__LEDGER_ENTRY__BODY_EXPIRY:
        if (!strip(&key, LEAT_LITERAL(LEAT__EXPIRY_KEY_PREFIX))) return NULL;
        return take_expiry(state, key, entry->expiry);
    case LEAT__STATE__LEDGER_ENTRY__BODY_SWEEP:
    case LEAT__STATE__LEDGER_ENTRY__BODY_SNAPSHOTS: return take_bases(state, entry);
    default: return NULL;
    }
}

static leat_error *take(leat__state *state, leat_bytes key, leat_bytes value)
{
    leat_arena arena = {0};
    leat__ledger_entry *entry = NULL;
    leat_error *error = value.data ? leat__ledger_decode(state, value, &arena, &entry) : NULL;
    if (!error) error = take_entry(state, key, entry);
    leat__arena_release(&arena);
    return error;
}

static leat_error *finish(leat__state *state, leat_error *error)
{
    if (error) leat__ledger_drop(state);
    for (effect *each = state->ledger_effects; each; each = each->next)
        if (each->catalogue) leat__catalogue_finish(each->catalogue);
    return error;
}

leat_error *leat__ledger_prepare(leat__state *state)
{
    const leat_store *ledger = leat__state_known_store(state, LEAT_LITERAL(LEAT__LEDGER));
    leat_error *error = NULL;
    for (size_t i = 0; ledger && i < ledger->open.count && !error; i++) {
        const leat__write *write = &ledger->open.items[i];
        error =
            take(state, leat__entry_key(write->entry), leat__version_value(write->version).bytes);
    }
    return finish(state, error);
}

static leat_error *take_stored(leat__walk *walk, const leat__walked *entry)
{
    return take(walk->store->state, entry->key, entry->value.bytes);
}

leat_error *leat__ledger_load(leat__state *state)
{
    leat_buf next = {0};
    leat__walk walk = {.store = leat__state_known_store(state, LEAT_LITERAL(LEAT__LEDGER)),
                       .next = &next,
                       .most_bytes = SIZE_MAX,
                       .visit = take_stored};
    leat_error *error = finish(state, walk.store ? leat__walk_slice(&walk) : NULL);
    leat_buf_free(&next);
    leat__ledger_adopt(state);
    return error;
}

static void adopt_catalogue(leat_store *store, effect *change)
{
    leat__catalogue *replaced = store->catalogue;
    store->catalogue = change->catalogue->count ? leat__catalogue_retain(change->catalogue) : NULL;
    store->state->changed_sequence = store->state->position.sequence;
    store->state->catalogue_bytes += change->catalogue->memory_bytes;
    if (replaced) store->state->catalogue_bytes -= replaced->memory_bytes;
    leat__catalogue_release(replaced);
}

void leat__ledger_adopt(leat__state *state)
{
    for (effect *each = state->ledger_effects; each; each = each->next) {
        if (!each->store) {
            state->bases = each->bases;
            continue;
        }
        if (each->catalogue) adopt_catalogue(each->store, each);
        if (each->expires) each->store->expiry = each->expiry;
        each->store->expires |= each->expires;
    }
    leat__ledger_drop(state);
}

void leat__ledger_drop(leat__state *state)
{
    while (state->ledger_effects) {
        effect *first = state->ledger_effects;
        state->ledger_effects = first->next;
        leat__catalogue_release(first->catalogue);
        free(first);
    }
}
