/* Each commit lists the files that it has superseded, so cleaning lists no folder. The order is:
 *
 *   1. a clean instant, from which readers learn that earlier times cannot be queried;
 *   2. the files that the commits before the earliest have superseded;
 *   3. a checkpoint of the inventory;
 *   4. those instants, oldest first and each one's completed file last.
 *
 * Readers take a file that is older than the timeline as committed. That is right, since a file
 * enters the table only for a commit that will be completed. They bear no hole in the timeline, so
 * it is kept from the first savepoint on.
 *
 * The savepoints are listed after the commit that chose the earliest is seen, and whoever makes one
 * looks for such a commit after it has written its first file. So one of the two sees the other. */
#include "lake/upkeep/cleaner.h"

#include "lake/upkeep/checkpoint.h"
#include "lake/upkeep/clean_instant.h"

#define CLEAN_SUFFIX "001" /* After its commit's instant, it comes before the next second's. */
#define FEWEST_COMMITS 10
#define MOST_COMMITS 360
#define COMMITS_PER_CLEAN 5

bool leat__is_own_clean(const leat__instant *instant)
{
    return instant->action == LEAT__ACTION_CLEAN && strlen(instant->time) > LEAT__SECOND_DIGITS &&
           strcmp(instant->time + LEAT__SECOND_DIGITS, CLEAN_SUFFIX) == 0;
}

static void format_before(int64_t time_ms, int64_t span_ms, char out[LEAT__INSTANT_BYTES])
{
    leat__instant_format(span_ms < time_ms ? (time_ms - span_ms) / 1000 * 1000 : 0, out);
}

/* A query that began at the start of the retention reads the last commit before that. */
const char *leat__choose_earliest(const leat__inventory *inventory, int64_t time_ms,
                                  int64_t retention_ms, int64_t oldest_ms)
{
    char start[LEAT__INSTANT_BYTES], limit[LEAT__INSTANT_BYTES];
    format_before(time_ms, retention_ms, start);
    format_before(time_ms, oldest_ms, limit);
    const char *choice = NULL, *earliest = leat__inventory_latest(inventory)->notes.earliest;
    size_t kept = 1, dropped = 0;
    for (size_t i = inventory->commit_count; i-- > 0;) {
        const leat__kept_commit *commit = &inventory->commits[i];
        if (commit->action == LEAT__ACTION_REPLACECOMMIT || strcmp(commit->time, earliest) < 0)
            continue;
        if (strcmp(commit->time, limit) <= 0) return choice ? choice : commit->time;
        if (choice)
            dropped++;
        else if (++kept >= MOST_COMMITS ||
                 (kept >= FEWEST_COMMITS && strcmp(commit->time, start) <= 0))
            choice = commit->time;
    }
    return dropped >= COMMITS_PER_CLEAN ? choice : earliest;
}

/* How many instants may go. */
static size_t count_trimmed(const leat__timeline *timeline, const char *earliest)
{
    size_t count = 0;
    for (; count < timeline->count && strcmp(timeline->instants[count].time, earliest) < 0; count++)
        if (timeline->instants[count].action == LEAT__ACTION_SAVEPOINT)
            return count - (count && strcmp(timeline->instants[count - 1].time,
                                            timeline->instants[count].time) == 0);
    return count;
}

bool leat__clean_is_due(const leat__inventory *inventory)
{
    if (!inventory->commit_count) return false;
    const char *earliest = leat__inventory_latest(inventory)->notes.earliest;
    if (strcmp(inventory->commits[0].time, earliest) < 0 ||
        count_trimmed(&inventory->timeline, earliest))
        return true;
    for (size_t i = 0; i < inventory->file_count; i++)
        if (!leat__inventory_keeps(inventory, &inventory->files[i])) return true;
    return false;
}

/* It follows the first commit that chose this earliest. */
static leat_error *announce(leat_objects *table, const leat__inventory *inventory,
                            leat__clean_facts *facts, leat_arena *arena)
{
    const leat__kept_commit *chooser = leat__inventory_latest(inventory);
    const char *earliest = chooser->notes.earliest;
    while (chooser > inventory->commits && strcmp(chooser[-1].notes.earliest, earliest) == 0)
        chooser--;
    facts->latest = chooser->notes.round;
    facts->time = leat_arena_printf(arena, "%s" CLEAN_SUFFIX, facts->latest).data;
    facts->earliest = leat__timeline_find(&inventory->timeline, earliest);
    if (!facts->time) return leat_error_no_memory();
    const leat__instant *clean = leat__timeline_find(&inventory->timeline, facts->time);
    if (!facts->earliest || (clean && clean->state == LEAT__INSTANT_COMPLETED)) return NULL;
    return leat__write_clean_instant(table, facts, arena);
}

static leat_error *delete_files(leat_objects *table, const leat__inventory *inventory)
{
    leat_arena arena = {0};
    leat__clean_facts facts = {
        .paths = leat__arena_array(&arena, inventory->file_count + 1, sizeof *facts.paths)};
    if (!facts.paths) return leat_error_no_memory();
    for (size_t i = 0; i < inventory->file_count; i++)
        if (!leat__inventory_keeps(inventory, &inventory->files[i]))
            facts.paths[facts.path_count++] = inventory->files[i].path;
    leat_error *error = announce(table, inventory, &facts, &arena);
    for (size_t i = 0; i < facts.path_count && !error; i++)
        error = leat_objects_delete(table, facts.paths[i]);
    leat__arena_release(&arena);
    return error;
}

static leat_error *trim(leat_objects *table, const leat__timeline *timeline, const char *earliest)
{
    leat_error *error = NULL;
    for (size_t i = 0, count = count_trimmed(timeline, earliest); i < count; i++)
        for (leat__instant_state state = 0; state <= LEAT__INSTANT_COMPLETED && !error; state++)
            if (timeline->instants[i].files[state])
                error = leat_objects_delete(table, timeline->instants[i].files[state]);
    return error;
}

static leat_error *clean(leat_objects *table, leat__inventory *inventory)
{
    char earliest[LEAT__INSTANT_BYTES] = "";
    leat__instant_take(leat__inventory_latest(inventory)->notes.earliest, earliest);
    leat_error *error = leat__inventory_update(inventory, table);
    const leat__kept_commit *latest = leat__inventory_latest(inventory);
    /* Whoever has moved the earliest on since then will clean. */
    if (error || !latest || strcmp(latest->notes.earliest, earliest) != 0) return error;

    if ((error = delete_files(table, inventory)) || (error = leat__inventory_forget(inventory)))
        return error;
    error = leat__checkpoint_write(table, earliest, inventory->files, inventory->file_count);
    if (!error) error = trim(table, &inventory->timeline, earliest);
    return error ? error : leat__inventory_update(inventory, table);
}

leat_error *leat__clean(leat_objects *table, leat__inventory *inventory)
{
    if (!leat__clean_is_due(inventory)) return NULL;
    leat_error *error = clean(table, inventory);
    if (error) leat__inventory_release(inventory); /* It may have forgotten what is left to do. */
    return leat_error_wrap(error, "cleaning");
}
