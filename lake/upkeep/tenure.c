#include "lake/upkeep/tenure.h"

#include "base/text.h"
#include "lake/listing.h"
#include "lake/read/table.h"
#include "lake/replica/marker.h"
#include "lake/sink/owner.h"
#include "lake/upkeep/cleaner.h"
#include "lake/upkeep/turn.h"

/* A clustering stays within the second of the round before it, but a replica's catching up does
 * not. Once complete, either says who made it. An import always stays within it. */
static bool is_ours(const leat__timeline *timeline, const leat__instant *instant, bool is_replica)
{
    if (instant->action == LEAT__ACTION_SAVEPOINT || leat__is_own_clean(instant)) return true;
    if (instant->action > LEAT__ACTION_REPLACECOMMIT) return false;
    if (!leat__follows_round(instant)) return strlen(instant->time) == LEAT__SECOND_DIGITS;
    if (instant->action == LEAT__ACTION_REPLACECOMMIT && (is_replica || leat__is_commit(instant)))
        return true;
    for (const leat__instant *at = instant; at-- > timeline->instants;)
        if (leat__is_commit(at)) return strncmp(at->time, instant->time, LEAT__SECOND_DIGITS) == 0;
    return true;
}

static const leat__instant *find_foreign(const leat__timeline *timeline, bool is_replica)
{
    for (size_t i = 0; i < timeline->count; i++)
        if (!is_ours(timeline, &timeline->instants[i], is_replica)) return &timeline->instants[i];
    return NULL;
}

/* A listing can miss a round that is just completing, so it takes two to accuse an instant. */
static leat_error *judge_timeline(leat_objects *table, leat_arena *arena, leat__tenure *out)
{
    const leat__instant *foreign = NULL;
    for (int looks = 0; looks < 2; looks++) {
        leat__timeline timeline;
        leat_error *error = leat__timeline_load(table, 6, arena, &timeline);
        if (error || !(foreign = find_foreign(&timeline, out->is_replica))) return error;
    }
    out->stranger =
        leat_arena_printf(arena, "another writer has made the instant %s", foreign->time).data;
    return out->stranger ? NULL : leat_error_no_memory();
}

leat_error *leat__tenure_read(const leat_lake_table *table, leat_arena *arena, leat__tenure *out)
{
    leat__listing replica;
    bool has_owner = false;
    leat_error *error = leat__owner_check_format(table->objects, &has_owner);
    if (error || (error = leat__list(table->objects, LEAT__REPLICA_FILE, arena, &replica)))
        return error;
    *out = (leat__tenure){.is_replica = leat__listing_find(replica, LEAT__REPLICA_FILE)};
    if (!out->is_replica && !has_owner)
        out->stranger = "leat did not write it, or " LEAT__OWNER_FILE " is gone";
    else if (table->version != 6)
        out->stranger = "another writer has upgraded it";
    else if (leat_lake_property(table, "hoodie.table.metadata.partitions"))
        out->stranger = "another writer has given it a metadata table";
    return out->stranger ? NULL : judge_timeline(table->objects, arena, out);
}

leat_error *leat__tenure_demand(const leat_lake_table *table, bool *is_replica)
{
    leat_arena arena = {0};
    leat__tenure tenure = {0};
    leat_error *error = leat__tenure_read(table, &arena, &tenure);
    if (!error && tenure.stranger)
        error = leat_error_fix(leat_error_new(LEAT_ERR_DATA_LOSS, "%s is not leat's to change: %s",
                                              leat_objects_url(table->objects), tenure.stranger),
                               "use the tools of the program that writes it");
    if (!error && is_replica) *is_replica = tenure.is_replica;
    leat__arena_release(&arena);
    return error;
}
