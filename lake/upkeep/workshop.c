/* The collector's verdict is empty. A verdict is removed last, so a clustering that creates its own
 * after the collector's has gone finds files missing. */
#include "lake/upkeep/workshop.h"

#include "base/buf.h"
#include "lake/listing.h"

#define VERDICT "verdict"

bool leat__workshop_is_stale(const leat__inventory *inventory, const char *name)
{
    char planned[LEAT__INSTANT_BYTES];
    const leat__kept_commit *latest = leat__inventory_latest(inventory);
    return latest && leat__instant_take(name + strlen(LEAT__WORKSHOPS_FOLDER), planned) &&
           strcmp(planned, latest->notes.earliest) < 0;
}

/* Gives the verdict that stands. */
static leat_error *judge(leat_objects *table, const char *folder, leat_arena *arena,
                         const char **verdict)
{
    const char *name = leat_arena_printf(arena, "%s" VERDICT, folder).data;
    if (!name) return leat_error_no_memory();
    bool created = false;
    leat_error *error = leat_objects_create(table, name, leat_text(*verdict), &created);
    if (error || created) return error;
    leat_buf content = leat_arena_buf(arena);
    if ((error = leat_objects_get(table, name, 0, LEAT_TO_END, &content))) return error;
    return (*verdict = leat__buf_string(&content)) ? NULL : leat_error_no_memory();
}

leat_error *leat__workshop_close(leat_objects *table, const char *folder, const char *replaced,
                                 size_t file_count)
{
    leat_arena arena = {0};
    leat__listing found = {0};
    leat_error *error = judge(table, folder, &arena, &replaced);
    if (!error && *replaced) error = leat__list(table, folder, &arena, &found);
    if (leat_error_get_code(error) == LEAT_ERR_NOT_FOUND || (!error && found.count <= file_count)) {
        leat_error_free(error);
        leat_error_free(
            leat__workshop_remove(table, folder)); /* Its verdict would guard the rest. */
        error = leat_error_fix(
            leat_error_new(LEAT_ERR_UNAVAILABLE, "its files were collected before it had finished"),
            "keep commits for longer, and give `leat lake gc` a longer grace");
    }
    leat__arena_release(&arena);
    return error;
}

/* The verdict's name comes after those of the files, which are numbers. */
leat_error *leat__workshop_remove(leat_objects *table, const char *folder)
{
    leat_arena arena = {0};
    leat__listing found;
    leat_error *error = leat__list(table, folder, &arena, &found);
    for (size_t i = 0; i < found.count && !error; i++)
        error = leat_objects_delete(table, found.objects[i].name);
    leat__arena_release(&arena);
    return error;
}

/* The inventory knows every file that a clustering planned at one of its commits replaces. */
static bool is_outrun(const leat__inventory *inventory, const char *folder, const char *replaced)
{
    char planned[LEAT__INSTANT_BYTES];
    const leat__kept_commit *latest = leat__inventory_latest(inventory);
    if (!latest || !leat__instant_take(folder + strlen(LEAT__WORKSHOPS_FOLDER), planned) ||
        strcmp(planned, latest->time) > 0 || strcmp(replaced, LEAT__REPLACES_NONE) == 0)
        return false;
    if (strcmp(replaced, LEAT__FOLLOWS_AT_ONCE) == 0) return strcmp(planned, latest->time) < 0;
    const leat__stock *file = leat__inventory_find(inventory, replaced);
    return !file || file->removed;
}

leat_error *leat__workshop_collect(leat_objects *table, const leat__inventory *inventory,
                                   const char *folder, bool *removed)
{
    leat_arena arena = {0};
    const char *verdict = "";
    leat_error *error =
        leat__workshop_is_stale(inventory, folder) ? NULL : judge(table, folder, &arena, &verdict);
    if (leat_error_get_code(error) == LEAT_ERR_NOT_FOUND) { /* Another has just removed it. */
        leat_error_free(error);
        error = NULL;
        verdict = NULL;
    }
    *removed = !error && verdict && (!*verdict || is_outrun(inventory, folder, verdict));
    leat__arena_release(&arena);
    return *removed ? leat__workshop_remove(table, folder) : error;
}

leat_error *leat__workshop_foresee(leat_objects *table, const leat__inventory *inventory,
                                   const char *folder, bool *removed)
{
    leat_arena arena = {0};
    leat_buf content = leat_arena_buf(&arena);
    const char *name = leat_arena_printf(&arena, "%s" VERDICT, folder).data;
    leat_error *error = name ? leat_objects_get(table, name, 0, LEAT_TO_END, &content) : NULL;
    if (leat_error_get_code(error) == LEAT_ERR_NOT_FOUND) {
        leat_error_free(error);
        error = NULL;
    }
    const char *verdict = name ? leat__buf_string(&content) : NULL;
    *removed = verdict && (!*verdict || leat__workshop_is_stale(inventory, folder) ||
                           is_outrun(inventory, folder, verdict));
    leat__arena_release(&arena);
    return error || verdict ? error : leat_error_no_memory();
}
