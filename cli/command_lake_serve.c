/* `leat lake serve`: a catalog, until a signal ends it. */
#include "base/arena.h"
#include "cli/command_flags.h"
#include "cli/command_lake.h"
#include "cli/command_print.h"
#include "queryserver/iceberg.h"
#include <signal.h>

#define DEFAULT_NAME "lake"

static leat_error *read_lake(const char *argument, leat_arena *arena, leat__catalog_lake *lake)
{
    size_t size = strcspn(argument, "=/");
    if (argument[size] != '=' || !argument[size + 1])
        return leat_error_fix(leat_error_new(LEAT__ERR_USAGE, "a lake needs a name and a place"),
                              "write NAME=FOLDER or NAME=s3://BUCKET/PREFIX");
    leat_objects *objects = NULL;
    leat_error *error = leat__lake_place_open(argument + size + 1, &objects);
    if (error) return leat_error_wrap(error, "the lake '%.*s'", (int)size, argument);
    lake->name = leat_arena_printf(arena, "%.*s", (int)size, argument).data;
    lake->url = leat__arena_string(arena, leat_objects_url(objects));
    leat_objects_close(objects);
    return arena->failed ? leat_error_no_memory() : NULL;
}

/* `lakes` has room for one more than `argc`. */
static leat_error *read_lakes(const leat_settings *settings, int argc, char **argv,
                              leat_arena *arena, leat__catalog_lake *lakes, size_t *count)
{
    if (!argc) {
        lakes[(*count)++] =
            (leat__catalog_lake){DEFAULT_NAME, leat_settings_get(settings, "lake.url")};
        if (lakes->url && *lakes->url) return NULL;
        return leat_error_fix(leat_error_new(LEAT__ERR_USAGE, "there is no lake to serve"),
                              "give NAME=LAKE, or set lake.url");
    }
    const char **arguments = leat__arena_array(arena, (size_t)argc, sizeof *arguments);
    if (!arguments) return leat_error_no_memory();
    const leat__flag flags[] = {{"NAME=LAKE", .value = arguments, .count = count}, {0}};
    leat_error *error = leat__flags_read(flags, argc, argv);
    for (size_t i = 0; !error && i < *count; i++)
        error = read_lake(arguments[i], arena, &lakes[i]);
    return error;
}

static leat_error *serve(const leat_settings *settings, const leat__catalog_lake *lakes,
                         size_t count)
{
    leat__log log = {leat_log_to_stderr,
                     .level = leat__log_level(leat_settings_get(settings, "log.level"))};
    sigset_t stops, before;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGINT);
    pthread_sigmask(SIG_BLOCK, &stops, &before);
    (void)signal(SIGPIPE, SIG_IGN);

    leat__catalog *catalog = NULL;
    leat_error *error = leat__catalog_start(settings, log, lakes, count, &catalog);
    if (!error) {
        leat__log_printf(&log, LEAT_LOG_INFO, "serving %zu lake%s at %s", count,
                         leat__plural(count), leat__catalog_url(catalog));
        int number;
        sigwait(&stops, &number);
    }
    /* A second signal ends the process, should a hung mount hold a thread. */
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    leat__catalog_stop(catalog);
    return error;
}

leat_error *leat__command_lake_serve(const leat_settings *settings, int argc, char **argv)
{
    leat_arena arena = {0};
    size_t count = 0;
    leat__catalog_lake *lakes = leat__arena_array(&arena, (size_t)argc + 1, sizeof *lakes);
    leat_error *error =
        lakes ? read_lakes(settings, argc, argv, &arena, lakes, &count) : leat_error_no_memory();
    if (!error) error = serve(settings, lakes, count);
    leat__arena_release(&arena);
    return error;
}
