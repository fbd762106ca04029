#include "lake/overwrite/overwrite.h"

#include "lake/upkeep/survey.h"

struct leat__lake *leat__lake_of(const leat_two_phase *calls, void *user)
{
    leat_two_phase ours = {0};
    leat__describe_publisher(&ours);
    return calls->publish == ours.publish ? user : NULL;
}

leat__lake_outline leat__lake_outline_of(const leat__lake *lake)
{
    return (leat__lake_outline){.table = lake->spec.name,
                                .url = lake->url,
                                .is_keyed = lake->spec.key_count > 0,
                                .is_imported = lake->is_imported,
                                .has_own_storage = lake->spec.options.storage != NULL,
                                .keys_store = lake->resolver_store,
                                .writer_store = lake->writer_store};
}

static const char *scratch_url(const leat__lake *lake, leat_arena *arena)
{
    size_t size = strlen(lake->url);
    size -= size && lake->url[size - 1] == '/';
    return leat_arena_printf(arena, "%.*s/" LEAT__SCRATCH_FOLDER, (int)size, lake->url).data;
}

const leat__lake *leat__lake_divert(leat__lake *lake, const char *application, leat_arena *arena)
{
    leat__lake *saved = leat__arena_array(arena, 1, sizeof *saved);
    const char *url = scratch_url(lake, arena);
    if (!saved || !url) return NULL;
    *saved = *lake;
    lake->url = url;
    lake->application = application;
    lake->events_topic = NULL;
    lake->is_imported = false;
    lake->mirrors = 0;
    lake->cluster_files = 0;
    return saved;
}

void leat__lake_restore(leat__lake *lake, const leat__lake *saved)
{
    *lake = *saved;
}

leat_error *leat__scratch_open(const leat__lake *lake, leat_objects **out)
{
    leat_arena arena = {0};
    const char *url = scratch_url(lake, &arena);
    leat_error *error = url ? leat_objects_open(url, NULL, out) : leat_error_no_memory();
    leat__arena_release(&arena);
    return error;
}

leat_error *leat__scratch_remove(const leat__lake *lake)
{
    leat_arena arena = {0};
    leat_objects *table = NULL;
    leat__listing found = {0};
    leat_error *error = leat__lake_open_storage(lake, 0, &table);
    if (!error) error = leat__list(table, LEAT__SCRATCH_FOLDER "/", &arena, &found);
    for (size_t i = 0; i < found.count && !error; i++)
        error = leat_objects_delete(table, found.objects[i].name);
    leat_objects_close(table);
    leat__arena_release(&arena);
    if (leat_error_get_code(error) != LEAT_ERR_SETTING) return leat__lake_error(lake, error);
    leat_error_free(error); /* The table has no folder yet. */
    return NULL;
}
