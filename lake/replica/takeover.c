#include "lake/replica/takeover.h"

#include "lake/listing.h"
#include "lake/replica/marker.h"
#include "lake/sink/receipts.h"
#include "lake/upkeep/turn.h"

#define CATCH_UP "run `leat lake replicate` into it once more, or set `lake.url` to the original"

static leat_error *refuse(leat_objects *table, const char *reason, const char *fix)
{
    return leat_error_fix(
        leat_error_new(LEAT_ERR_DATA_LOSS, "%s is a replica %s", leat_objects_url(table), reason),
        "%s", fix);
}

static leat_error *read_whole(leat_objects *table, bool has_properties, leat_arena *arena,
                              leat__marker *marker)
{
    leat_error *error = leat__marker_read(table, arena, marker);
    if (error || !marker->identity) return error;
    if (leat__filter_is_set(&marker->filter))
        return refuse(table, "of only some partitions",
                      "set `lake.url` to the original, or to a replica of all of it");
    return has_properties ? NULL : refuse(table, "whose first copy is unfinished", CATCH_UP);
}

leat_error *leat__takeover_check(leat_objects *table, bool has_properties)
{
    leat_arena arena = {0};
    leat_error *error = read_whole(table, has_properties, &arena, &(leat__marker){0});
    leat__arena_release(&arena);
    return error;
}

/* Each writer may have staged its files in either place. */
static leat_error *has_staged(leat_objects *table, leat__commit_notes notes,
                              const leat_publication *publication, leat_arena *arena, bool *has)
{
    leat__commit_facts facts = {0};
    leat__listing staged = {0};
    leat_error *error =
        publication->receipt_count ? leat__receipts_read(publication, arena, &notes, &facts) : NULL;
    if (!error) error = leat__list(table, LEAT__STAGING_FOLDER, arena, &staged);
    *has = true;
    for (size_t i = 0; !error && i < facts.file_count; i++)
        *has &= leat__listing_find(staged, facts.files[i]->file->staged) != NULL;
    return error;
}

static leat_error *check_current(leat_objects *table, const leat__inventory *inventory,
                                 const leat_publication *publication, leat_arena *arena)
{
    char previous[LEAT__INSTANT_BYTES] = "", instant[LEAT__INSTANT_BYTES];
    if (publication->previous_ms) leat__instant_format(publication->previous_ms, previous);
    leat__instant_format(publication->time_ms, instant);
    const leat__kept_commit *latest = leat__inventory_latest(inventory);
    const char *round = latest ? latest->notes.round : "";
    if (strcmp(round, instant) >= 0) return NULL;

    bool has_previous = latest && strcmp(round, previous) == 0, is_ready = false;
    leat_error *error =
        has_previous ? has_staged(table, latest->notes, publication, arena, &is_ready) : NULL;
    if (error || is_ready) return error;
    const char *reason =
        leat_arena_printf(arena, "that lacks the commit %s", has_previous ? instant : previous)
            .data;
    if (!reason) return leat_error_no_memory();
    return refuse(table, reason, CATCH_UP);
}

/* The marker goes last, so that the next claim finishes this. */
static leat_error *unmark(leat_objects *table, leat_arena *arena)
{
    leat__listing found;
    leat_error *error = leat__list(table, LEAT__REPLICA_FOLDER, arena, &found);
    for (size_t i = 0; !error && i < found.count; i++)
        error = leat_objects_delete(table, found.objects[i].name);
    return error ? error : leat_objects_delete(table, LEAT__REPLICA_FILE);
}

leat_error *leat__takeover(leat_objects *table, bool has_properties,
                           const leat_publication *publication)
{
    leat_arena arena = {0};
    leat__inventory inventory = {0};
    leat__marker marker;
    leat_error *error = read_whole(table, has_properties, &arena, &marker);
    if (error || !marker.identity) goto done;
    if (strcmp(marker.identity, publication->identity) != 0)
        error = refuse(table, "of another sink's table", "give this sink an empty folder");
    if (!error) error = leat__inventory_update(&inventory, table);
    if (!error) error = leat__turn_finish(table, &inventory);
    if (!error) error = check_current(table, &inventory, publication, &arena);
    if (!error) error = unmark(table, &arena);
done:
    leat__inventory_release(&inventory);
    leat__arena_release(&arena);
    return error;
}
