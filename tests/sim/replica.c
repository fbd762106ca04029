#include "replica.h"

#include "base/text.h"
#include "broker.h"
#include "state/ledger.h"
#include <stdio.h>

#define BUCKETS 512

typedef struct version {
    struct version *older;
    uint64_t sequence;
    leat__value value;
} version;

/* One key of one store of one task. */
typedef struct cell {
    struct cell *next;
    leat_bytes name;
    version *newest;
} cell;

static struct {
    cell *buckets[BUCKETS];
    leat_arena arena, scratch;
    leat__changelog_assembly assembly;
    replica_counts counts;
} replica;

void replica_close(void)
{
    leat__arena_release(&replica.arena);
    leat__arena_release(&replica.scratch);
    leat_buf_free(&replica.assembly.body);
    memset(&replica, 0, sizeof replica);
}

replica_counts replica_count(void)
{
    return replica.counts;
}

static cell *cell_of(leat_bytes task, leat_bytes store, leat_bytes key)
{
    char text[4 * NAME_BYTES];
    (void)snprintf(text, sizeof text, "%.*s %.*s %.*s", LEAT_FORMAT(task), LEAT_FORMAT(store),
                   LEAT_FORMAT(key));
    leat_bytes name = leat_text(text);
    cell **link = &replica.buckets[XXH3_64bits(name.data, name.size) % BUCKETS];
    while (*link && !leat_bytes_equal((*link)->name, name))
        link = &(*link)->next;
    if (*link) return *link;
    SIM_CHECK((*link = leat__arena_array(&replica.arena, 1, sizeof **link)), "out of memory");
    (*link)->name = leat_arena_copy(&replica.arena, name);
    return *link;
}

static leat__value value_at(const cell *of, uint64_t sequence)
{
    const version *found = of->newest;
    while (found && found->sequence > sequence)
        found = found->older;
    return found ? found->value : (leat__value){0};
}

static const leat__ledger_entry *decode(leat_bytes bytes)
{
    ProtobufCAllocator allocator = leat__arena_allocator(&replica.scratch);
    return bytes.data ? leat__state__ledger_entry__unpack(&allocator, bytes.size, bytes.data)
                      : NULL;
}

static const leat__ledger_entry *ledger_at(leat_bytes task, leat_bytes key, uint64_t sequence)
{
    return decode(value_at(cell_of(task, LEAT_LITERAL(LEAT__LEDGER), key), sequence).bytes);
}

static void note_ledger(leat_bytes task, leat_bytes key, leat_bytes bytes)
{
    const leat__ledger_entry *entry = decode(bytes), *before = ledger_at(task, key, UINT64_MAX);
    if (!entry) return;
    replica.counts.cold_files += entry->body_case == LEAT__STATE__LEDGER_ENTRY__BODY_COLD_FILE;
    replica.counts.snapshots += entry->body_case == LEAT__STATE__LEDGER_ENTRY__BODY_SNAPSHOTS;
    if (entry->body_case == LEAT__STATE__LEDGER_ENTRY__BODY_SWEEP)
        replica.counts.sweeps +=
            entry->sweep->swept->sequence > (before ? before->sweep->swept->sequence : 0);
    if (entry->body_case != LEAT__STATE__LEDGER_ENTRY__BODY_EXPIRY || !before) return;
    leat__expiry now = leat__expiry_read(entry->expiry), then = leat__expiry_read(before->expiry);
    SIM_CHECK(now.now.stream_ms >= then.now.stream_ms && now.now.wall_ms >= then.now.wall_ms &&
                  now.horizon.stream_ms >= then.horizon.stream_ms &&
                  now.horizon.wall_ms >= then.horizon.wall_ms,
              "a horizon of %.*s goes back", LEAT_FORMAT(task));
}

void replica_take(const char *task, const leat__envelope *envelope)
{
    leat_bytes body;
    leat_arena_reset(&replica.scratch);
    sim_must(leat__changelog_assemble(&replica.assembly, envelope, &body));
    if (!body.data) return;
    leat__changelog_reader reader = leat__changelog_read(body, envelope->sealed_ms);
    for (leat_bytes store, key; leat__changelog_next_store(&reader, &store);) {
        bool is_ledger = leat_bytes_equal(store, LEAT_LITERAL(LEAT__LEDGER));
        for (leat__value value; leat__changelog_next_change(&reader, &key, &value);) {
            if (is_ledger) note_ledger(leat_text(task), key, value.bytes);
            if (!is_ledger && value.author == LEAT__BY_UPKEEP) {
                replica.counts.evictions++;
                continue;
            }
            cell *changed = cell_of(leat_text(task), store, key);
            version *added = leat_arena_alloc(&replica.arena, sizeof *added);
            SIM_CHECK(added, "out of memory");
            value.bytes = leat_arena_copy(&replica.arena, value.bytes);
            *added = (version){changed->newest, envelope->sequence, value};
            changed->newest = added;
        }
    }
    sim_must(leat__changelog_read_error(&reader));
}

leat_bytes replica_value(const char *task, const char *store, leat_bytes key, uint64_t sequence)
{
    leat_arena_reset(&replica.scratch);
    const leat__ledger_entry *entry = ledger_at(
        leat_text(task), leat_arena_printf(&replica.scratch, LEAT__EXPIRY_KEY_PREFIX "%s", store),
        sequence);
    leat__expiry expiry = entry ? leat__expiry_read(entry->expiry) : LEAT__NO_EXPIRY;
    leat__value value = value_at(cell_of(leat_text(task), leat_text(store), key), sequence);
    return leat__visible(&expiry, &value);
}

static bool has_chunk(const memory_object *manifest, const char *chunk)
{
    return memmem(manifest->content.data, manifest->content.size, chunk, strlen(chunk)) != NULL;
}

/* At any epoch from `oldest` on. */
static bool was_catalogued(leat_bytes task, const char *file, uint64_t oldest)
{
    for (const char *const *store = LEAT_LIST("tallies", "notes", "totals"); *store; store++) {
        leat_bytes key =
            leat_arena_printf(&replica.scratch, LEAT__COLD_KEY_PREFIX "%s/%s", *store, file);
        const version *last = cell_of(task, LEAT_LITERAL(LEAT__LEDGER), key)->newest;
        if (last && (last->value.bytes.data || last->sequence > oldest)) return true;
    }
    return false;
}

void replica_check_unneeded(memory_objects *archive, const char *name)
{
    leat_bytes rest = leat_text(name);
    (void)leat__next_field(&rest, '/');
    leat_bytes task = leat__next_field(&rest, '/');
    (void)leat__next_field(&rest, '/');
    leat_bytes prefix = {name, strlen(name) - rest.size};
    const char *last = strrchr(name, '/') + 1;

    leat_arena_reset(&replica.scratch);
    const leat__ledger_entry *entry = ledger_at(task, LEAT_LITERAL("snapshots"), UINT64_MAX);
    uint64_t oldest = entry ? entry->snapshots->kept[0]->sequence : UINT64_MAX;
    SIM_CHECK(!was_catalogued(task, last, oldest), "%s is deleted, and is still needed", name);
    for (size_t i = 0; entry && i < entry->snapshots->n_kept; i++) {
        const char *kept = entry->snapshots->kept[i]->manifest;
        const memory_object *manifest = memory_objects_find(
            archive, leat_arena_printf(&replica.scratch, "%.*s" LEAT__SNAPSHOTS_FOLDER "%s",
                                       LEAT_FORMAT(prefix), kept)
                         .data);
        SIM_CHECK(manifest && strcmp(kept, last) != 0 && !has_chunk(manifest, last),
                  "%s is deleted, and the snapshot %s needs it", name, kept);
    }
}
