/* The steps of a reset are in an order that makes it safe to stop after any of them:
 *
 *   step                            a node that starts after it
 *   1 fence the last plan's nodes   goes on as before
 *   2 delete the changelogs         refuses, since the plan names changelogs that are gone. With no
 *                                   plan its tasks refuse, as their offsets name lost epochs
 *   3 delete repartitions, status   refuses, as above
 *   4 set the offsets               refuses, as above. With no plan, it starts afresh
 *   5 remove the local state        as after 4
 *   6 empty the archive             as after 4
 *   7 overwrite the lake tables     as after 4
 *   8 delete the plan               starts at the new offsets, with empty stores
 *
 * The plan is also what names the inputs, so until step 8 the same command can be run again. */
#include "runtime/folder_lock.h"
#include "runtime/offline.h"
#include "runtime/reset_private.h"
#include "runtime/seeder.h"
#include "state/folder.h"
#include <stdlib.h>
#include <unistd.h>

static leat_error *check_stopped(leat__reset *reset)
{
    return leat__check_stopped(reset->platform, reset->options.application);
}

static leat_error *lock_folder(leat__reset *reset)
{
    const char *state_dir = leat_settings_get(reset->settings, "state.dir");
    const char *folder =
        leat_arena_printf(&reset->arena, "%s/%s", state_dir, reset->options.application).data;
    if (!folder) return leat_error_no_memory();
    leat_error *error = leat__folder_lock_existing(folder, &reset->lock, &reset->folder_in_use);
    if (reset->lock >= 0) reset->folder = folder;
    return error;
}

static leat_error *survey_archive(leat__reset *reset)
{
    const char *url = leat_settings_get(reset->settings, "archive.url");
    if (!url) return NULL;
    leat_error *error = leat_objects_open(url, NULL, &reset->archive);
    if (!error)
        error = leat__inventory_take(reset->archive, reset->options.application, &reset->arena,
                                     &reset->archived);
    return leat_error_wrap(error, "archive.url");
}

leat_error *leat__reset_survey(const leat_settings *settings, leat__reset_options options,
                               leat__reset **out)
{
    leat__reset *reset = malloc(sizeof *reset);
    if (!reset) return leat_error_no_memory();
    *reset = (leat__reset){.options = options, .settings = settings, .lock = -1};
    leat__reset_input *inputs = NULL;
    size_t input_count = 0;

    leat_error *error =
        leat__platform_open(settings, options.application, (leat__log){0}, &reset->platform);
    if (!error) error = check_stopped(reset);
    if (!error) error = leat__reset_find_topics(reset, &inputs, &input_count);
    if (!error) error = leat__reset_find_moves(reset, inputs, input_count);
    if (!error && !options.keep_state) error = lock_folder(reset);
    if (!error && !options.keep_state) error = survey_archive(reset);
    if (!error && !options.ignores_lake) error = leat__reset_find_tables(reset);
    if (error)
        leat__reset_free(reset);
    else
        *out = reset;
    return error;
}

static leat_error *fence_nodes(leat__reset *reset)
{
    return leat__offline_fence(reset->platform, reset->options.application, reset->plan);
}

static leat__place *new_offsets(leat__reset *reset)
{
    leat__place *places = leat__arena_array(&reset->arena, reset->move_count + 1, sizeof *places);
    for (size_t i = 0; places && i < reset->move_count; i++)
        places[i] = reset->moves[i].to;
    return places;
}

/* Those of nodes that no plan names cannot be fenced, and have to time out. */
static leat_error *await_transactions(leat__reset *reset)
{
    leat__place *places = new_offsets(reset);
    if (!places) return leat_error_no_memory();
    return leat__offline_offsets(reset->platform, reset->settings, places, reset->move_count);
}

static leat_error *delete_topic(leat__reset *reset, const char *topic)
{
    return leat__offline_delete_topic(reset->platform, topic, NULL);
}

static leat_error *delete_topics(leat__reset *reset)
{
    leat_error *error = NULL;
    for (size_t i = 0; i < reset->changelogs.count && !error; i++)
        error = delete_topic(reset, reset->changelogs.items[i]);
    for (size_t i = 0; i < reset->others.count && !error; i++)
        error = delete_topic(reset, reset->others.items[i]);
    return error;
}

static leat_error *set_offsets(leat__reset *reset)
{
    const leat__place *places = new_offsets(reset);
    if (!places) return leat_error_no_memory();
    return leat_error_wrap(leat__kafka_set_offsets(reset->platform, places, reset->move_count),
                           "setting the offsets");
}

/* The file `node` stays: without it, the lock that is held on it would keep nobody out. */
static leat_error *remove_state(leat__reset *reset)
{
    if (!reset->folder || reset->folder_in_use) return NULL;
    leat_error *error = leat__folder_prepare(reset->folder);
    return error ? error : leat__folder_remove(reset->folder, "tasks");
}

static leat_error *empty_archive(leat__reset *reset)
{
    return leat_error_wrap(leat__inventory_delete(&reset->archived), "emptying the archive");
}

static leat_error *delete_plan(leat__reset *reset)
{
    return reset->plan_topic ? delete_topic(reset, reset->plan_topic) : NULL;
}

leat_error *leat__reset_apply(leat__reset *reset)
{
    static leat_error *(*const steps[])(leat__reset *) = {
        fence_nodes, await_transactions, check_stopped, delete_topics,
        set_offsets, remove_state,       empty_archive, leat__reset_release_tables,
        delete_plan};
    leat_error *error = NULL;
    for (size_t i = 0; i < sizeof steps / sizeof *steps && !error; i++)
        error = steps[i](reset);
    return error;
}

void leat__reset_free(leat__reset *reset)
{
    if (!reset) return;
    if (reset->lock >= 0) close(reset->lock);
    if (reset->platform) reset->platform->close(reset->platform);
    leat__reset_close_tables(reset);
    leat_objects_close(reset->archive);
    leat__plan_release(reset->plan);
    leat__arena_release(&reset->arena);
    free(reset);
}
