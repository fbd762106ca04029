#include "lake/sink/heir.h"

#include "lake/upkeep/inventory.h"

/* What keeps the table from being read is for the checks of its owner and timeline to tell. */
leat_error *leat__heir_check(leat_objects *table, const leat_publication *publication,
                             bool *is_heir)
{
    leat__inventory inventory = {0};
    leat_error *error = leat__inventory_update(&inventory, table);
    const leat__kept_commit *latest = leat__inventory_latest(&inventory);
    *is_heir = latest && leat__is_heir(&latest->notes, publication);
    leat__inventory_release(&inventory);
    if (leat_error_retriable(error)) return error;
    leat_error_free(error);
    return NULL;
}

static leat_error *refuse_if_released(leat_objects *table)
{
    leat__inventory inventory = {0};
    leat_error *error = leat__inventory_update(&inventory, table);
    const leat__kept_commit *latest = leat__inventory_latest(&inventory);
    if (latest && leat__is_released(&latest->notes))
        error = leat_error_new(LEAT_ERR_UNAVAILABLE,
                               "its rounds must follow the commit %s from before the reset, and "
                               "will once the next interval begins",
                               latest->time);
    leat__inventory_release(&inventory);
    return error;
}

leat_error *leat__heir_check_round(leat_objects *table, const leat_round *round)
{
    char instant[LEAT__INSTANT_BYTES];
    leat__instant_format(round->time_ms, instant);
    leat_arena arena = {0};
    leat__timeline timeline = {0};
    leat_error *error = leat__timeline_load(table, 6, &arena, &timeline);
    bool is_early = false;
    for (size_t i = 0; !error && i < timeline.count; i++)
        is_early |= timeline.instants[i].action == LEAT__ACTION_REPLACECOMMIT &&
                    strcmp(timeline.instants[i].time, instant) > 0;
    leat__arena_release(&arena);
    if (leat_error_get_code(error) != LEAT_ERR_SETTING)
        return is_early ? refuse_if_released(table) : error;
    leat_error_free(error); /* Its folder is yet to be made. */
    return NULL;
}
