/* The subcommands that move a stopped application's state: `rescale`, `clone` and `export`. */
#include "cli/app.h"
#include "cli/flags.h"
#include <leat/clone.h>
#include <leat/export.h>
#include <leat/rescale.h>
#include <stdlib.h>

static void print_line(leat_log_level level, const char *message, void *user)
{
    (void)user;
    printf("%s%s\n", level == LEAT_LOG_WARNING ? "warning: " : "", message);
    (void)fflush(stdout);
}

static leat_error *conclude(leat_error *error, bool applied)
{
    if (!error && !applied) printf("This was a dry run. Add --yes to do it.\n");
    return error;
}

/* Room for every argument, and a NULL. */
static const char **new_list(int argc)
{
    return calloc((size_t)argc + 1, sizeof(const char *));
}

static leat_error *rescale(leat_topology *topology, const leat_settings *settings, int argc,
                           char **argv, void *user)
{
    (void)user;
    const char **inputs = new_list(argc), **dropped = new_list(argc), *count = NULL;
    size_t input_count = 0, dropped_count = 0;
    bool yes = false, cancels = false;
    const leat__flag flags[] = {{"--partitions", .value = &count},
                                {"--input", .value = inputs, .count = &input_count},
                                {"--drop", .value = dropped, .count = &dropped_count},
                                {"--cancel", .given = &cancels},
                                {"--yes", .given = &yes},
                                {0}};
    leat_error *error =
        inputs && dropped ? leat__flags_read(flags, argc, argv) : leat_error_no_memory();
    leat_rescale_options options =
        *LEAT_RESCALE(.inputs = inputs, .dropped_stores = dropped, .log = print_line,
                      .flags =
                          (yes ? LEAT_RESCALE_APPLY : 0U) | (cancels ? LEAT_RESCALE_CANCEL : 0U));
    if (!error && count && !(leat__flags_number(count, &options.partitions) && options.partitions))
        error = leat_error_new(LEAT__ERR_USAGE, "--partitions takes 1 or more, not '%s'", count);
    if (!error && input_count && !count)
        error = leat_error_new(LEAT__ERR_USAGE, "--input needs --partitions");
    if (!error) error = leat_rescale(topology, settings, &options);
    free((void *)inputs);
    free((void *)dropped);
    return conclude(error, yes);
}

/* `names` are those of the values from 1 on. */
static leat_error *choose(const char *flag, const char *text, const char *const *names,
                          const char *expected, int64_t *value)
{
    if (!text) return NULL;
    for (*value = 1; names[*value - 1]; ++*value)
        if (strcmp(names[*value - 1], text) == 0) return NULL;
    return leat_error_new(LEAT__ERR_USAGE, "%s takes %s, not '%s'", flag, expected, text);
}

/* Nothing comes from the clone's settings, so its secrets never reach the other cluster. */
static leat_error *read_original(const leat_main_options *program, const char *file,
                                 const char *const *pairs, leat_settings **out)
{
    if (!file && !*pairs) return NULL;
    if (!(*out = leat_settings_new())) return leat_error_no_memory();
    leat_error *error = NULL;
    for (const leat_setting *const *own = program->settings; own && *own && !error; own++)
        error = leat_settings_define(*out, *own);
    if (!error && file) error = leat_settings_read_file(*out, file);
    for (; *pairs && !error; pairs++) {
        const char *equals = strchr(*pairs, '=');
        if (!equals) return leat_error_new(LEAT__ERR_USAGE, "--from-set takes KEY=VALUE");
        char *key = strndup(*pairs, (size_t)(equals - *pairs));
        error = key ? leat_settings_set(*out, key, equals + 1) : leat_error_no_memory();
        free(key);
    }
    return leat_error_wrap(error, "the original's settings");
}

static leat_error *clone_state(leat_topology *topology, const leat_settings *settings, int argc,
                               char **argv, void *user)
{
    leat_clone_options options = *LEAT_CLONE(.log = print_line);
    const char **pairs = new_list(argc), *file = NULL, *offsets = NULL, *sinks = NULL;
    size_t pair_count = 0;
    bool yes = false, from_snapshots = false, is_drained = false;
    const leat__flag flags[] = {{"--from", .value = &options.from},
                                {"--from-config", .value = &file},
                                {"--from-set", .value = pairs, .count = &pair_count},
                                {"--offsets", .value = &offsets},
                                {"--sinks", .value = &sinks},
                                {"--snapshots-only", .given = &from_snapshots},
                                {"--assume-drained", .given = &is_drained},
                                {"--yes", .given = &yes},
                                {0}};
    if (!pairs) return leat_error_no_memory();
    leat_settings *original = NULL;
    leat_error *error = leat__flags_read(flags, argc, argv);
    if (!error && !options.from && !file && !pair_count)
        error = leat_error_new(LEAT__ERR_USAGE, "--from, --from-config or --from-set is needed");
    if (!error && is_drained && !from_snapshots)
        error = leat_error_new(LEAT__ERR_USAGE, "--assume-drained needs --snapshots-only");
    if (!error)
        error = choose("--offsets", offsets, LEAT_LIST("same", "start", "end", "group"),
                       "same, start, end or group", &options.offsets);
    if (!error)
        error =
            choose("--sinks", sinks, LEAT_LIST("fresh", "keep"), "fresh or keep", &options.sinks);
    if (!error) error = read_original(user, file, pairs, &original);
    options.from_settings = original;
    options.flags = (yes ? LEAT_CLONE_APPLY : 0U) |
                    (from_snapshots ? LEAT_CLONE_SNAPSHOTS_ONLY : 0U) |
                    (is_drained ? LEAT_CLONE_ASSUME_DRAINED : 0U);
    if (!error) error = leat_clone(topology, settings, &options);
    leat_settings_free(original);
    free((void *)pairs);
    return conclude(error, yes);
}

static leat_error *export_stores(leat_topology *topology, const leat_settings *settings, int argc,
                                 char **argv, void *user)
{
    const leat_main_options *program = user;
    const char **stores = new_list(argc);
    leat_export_options options =
        *LEAT_EXPORT(.stores = stores, .convert = program->export_converter,
                     .convert_user = program->export_user, .log = print_line);
    size_t count = 0;
    bool yes = false, replaces = false, as_json = false;
    const leat__flag flags[] = {{"STORE", .value = stores, .count = &count},
                                {"--topic", .value = &options.topic},
                                {"--to", .value = &options.to},
                                {"--json", .given = &as_json},
                                {"--replace", .given = &replaces},
                                {"--yes", .given = &yes},
                                {0}};
    leat_error *error = stores ? leat__flags_read(flags, argc, argv) : leat_error_no_memory();
    if (!error && !options.topic == !options.to)
        error = leat_error_new(LEAT__ERR_USAGE, "give either --topic or --to");
    if (!error && options.topic && count > 1)
        error = leat_error_new(LEAT__ERR_USAGE, "--topic takes one store");
    options.flags = (yes ? LEAT_EXPORT_APPLY : 0U) | (replaces ? LEAT_EXPORT_REPLACE : 0U) |
                    (as_json ? LEAT_EXPORT_JSON : 0U);
    if (!error) error = leat_export(topology, settings, &options);
    free((void *)stores);
    return conclude(error, yes);
}

leat_command leat__app_rescale(void)
{
    return *LEAT_COMMAND(
            .name = "rescale", .run = rescale,
            .arguments = "[--partitions N [--input TOPIC]...] [--drop STORE]... [--cancel] [--yes]",
            .help =
                "Split or merge the state of a stopped, drained application\n\n"
                "  --partitions N  That the inputs are to have. By default, what they have now\n"
                "  --input TOPIC   Only this input changes\n"
                "  --drop STORE    Start this store empty\n"
                "  --cancel        Give up a rescale that has not replaced the old state\n"
                "  --yes           Do it. Without this, all is only read and checked\n\n"
                "It never changes an input: it says when you should, and is then run again.");
}

leat_command leat__app_clone(const leat_main_options *options)
{
    return *LEAT_COMMAND(
            .name = "clone", .run = clone_state, .user = (void *)options,
            .arguments = "[--from APPLICATION] [--from-config FILE] [OPTION]... [--yes]",
            .help =
                "Take the first state from a stopped, drained application of this topology\n\n"
                "  --from APPLICATION    The original's application.id\n"
                "  --from-config FILE    Its settings, if its Kafka or archive is another\n"
                "  --from-set KEY=VALUE  One of those\n"
                "  --offsets WHERE       In inputs that are other topics: start, end, same, or\n"
                "                        group, for those that the clone's group has\n"
                "  --sinks fresh|keep    Lake and two-phase sinks begin anew, or are taken over\n"
                "  --snapshots-only      Read the original's archive, and not its Kafka\n"
                "  --assume-drained      Those snapshots are of a drained application\n"
                "  --yes                 Do it. Without this, all is only read and checked\n\n"
                "The other settings are the clone's.");
}

leat_command leat__app_export(const leat_main_options *options)
{
    return *LEAT_COMMAND(
            .name = "export", .run = export_stores, .user = (void *)options,
            .arguments = "STORE... --topic TOPIC|--to APPLICATION [--json] [--replace] [--yes]",
            .help = "Write a stopped application's stores to compacted topics\n\n"
                    "  --topic TOPIC     For one store\n"
                    "  --to APPLICATION  Give Kafka Streams the stores as changelogs, and the "
                    "offsets.\n"
                    "                    STORE=NAME says what it calls a store\n"
                    "  --json            Values as JSON, and not as they are stored\n"
                    "  --replace         A topic has other records: delete the keys that the store "
                    "lacks\n"
                    "  --yes             Do it. Without this, all is only read and checked");
}
