/* leat_main(): finds the subcommand, reads the settings, and turns an error into an exit status.
 * Help comes before the settings are read, so that a wrong one never stands in its way. */
#include "cli/app.h"

#include "base/setting_rules.h"
#include "cli/command_list.h"
#include <stdlib.h>

enum {
    EXIT_USAGE = 2,
    MAX_GIVEN = 64,
    MAX_BUILT_IN = 16 /* Apart from the others, so that a new one takes no application's room. */
};

struct app {
    const char *program;
    bool tool; /* It is `leat` itself, which has no topology. */
    leat_topology *topology;
    leat_main_options options;
    leat_settings *settings;
    leat_command commands[MAX_GIVEN + MAX_BUILT_IN];
    size_t count, own_count;     /* The application's own come first. */
    const leat_command *misused; /* The command whose arguments are wrong. */
    const char *action;          /* Its first argument, or NULL. */
    int status;                  /* Unless there is an error. */
};

static const char run_help[] =
    "Run a node until SIGTERM or Ctrl-C, then hand its tasks over\n\n"
    "  --until BOUND  Read up to there, flush and exit: 'end' (as it is now), 'committed' (read "
    "no\n"
    "                 more), a time such as 2024-05-17T09:30:00Z, or TOPIC:PARTITION:OFFSET,...\n"
    "  --from BOUND   Where an application that has read nothing begins: 'earliest', a time or\n"
    "                 offsets\n\n"
    "A bounded run that is interrupted goes on to the same end when it is repeated.";

static const leat_command state_command = {
    .struct_size = sizeof(leat_command),
    .name = "state",
    .arguments = "dump [STORE] [--archive]",
    .help = "Print the entries in a stopped node's folder, or in the archive, as JSON lines\n\n"
            "  STORE      By default, every store\n"
            "  --archive  Read the newest snapshots in archive.url, and not state.dir\n\n"
            "Standard error says which tasks and epochs it covers, and which it lacks.",
    .run = leat__app_state,
};

static const leat_command describe_command = {
    .struct_size = sizeof(leat_command),
    .name = "describe",
    .arguments = "[--mermaid]",
    .help = "Show the topology: its steps, stores and topics\n\n"
            "  --mermaid  As a Mermaid flowchart, and not as text",
    .run = leat__app_describe,
};

static const leat_command diff_command = {
    .struct_size = sizeof(leat_command),
    .name = "diff",
    .arguments = "[FILE] [--json] | --save",
    .help = "Say whether deploying this build is a rolling change, a migration or a refusal\n\n"
            "  FILE    Compare with a saved description, and not with the deployed application\n"
            "  --save  Print this build's description, for a later one to compare with\n\n"
            "It exits with 0 for a rolling change, 3 for a migration and 4 for a refusal.",
    .run = leat__app_diff,
};

/* `ours` is zeroed, and the caller may have been compiled against another release. */
static leat_error *read_struct(void *ours, size_t size, const void *theirs, const char *type)
{
    size_t given = *(const size_t *)theirs;
    bool known = given >= sizeof given;
    for (size_t i = size; known && i < given; i++)
        known = ((const char *)theirs)[i] == 0;
    if (!known)
        return leat_error_new(LEAT_ERR_ARGUMENT,
                              "a %s has no struct_size, or fields from a later release", type);
    memcpy(ours, theirs, given < size ? given : size);
    return NULL;
}

static const leat_command *find_command(const struct app *app, const char *name)
{
    for (size_t i = 0; i < app->count; i++)
        if (strcmp(app->commands[i].name, name) == 0) return &app->commands[i];
    return NULL;
}

static leat_error *add_command(struct app *app, const leat_command *given)
{
    leat_command command = {0};
    leat_error *error = read_struct(&command, sizeof command, given, "leat_command");
    if (error) return error;
    if (!command.name || !command.run)
        return leat_error_new(LEAT_ERR_ARGUMENT, "a leat_command needs a name and a function");
    if (find_command(app, command.name))
        return leat_error_new(LEAT_ERR_ARGUMENT, "there are two commands called '%s'",
                              command.name);
    if (app->count == MAX_GIVEN)
        return leat_error_new(LEAT_ERR_ARGUMENT, "there are more than %d commands", MAX_GIVEN);
    app->commands[app->count++] = command;
    return NULL;
}

static leat_error *add_commands(struct app *app, const leat_command *const *given)
{
    leat_error *error = NULL;
    for (; given && *given && !error; given++)
        error = add_command(app, *given);
    return error;
}

/* The application's own command wins, so a later release can add to these and break no program. */
static void add_built_ins(struct app *app)
{
    leat_command diff = diff_command;
    diff.user = &app->status;
    app->own_count = app->count;
    const leat_command ours[] = {
        *LEAT_COMMAND(.name = "run", .run = leat__app_run, .user = (void *)app->program,
                      .arguments = "[[--from BOUND] --until BOUND]", .help = run_help),
        state_command,
        leat__app_rescale(),
        leat__app_clone(&app->options),
        leat__app_export(&app->options),
        describe_command,
        leat__app_backfill(app->program),
        leat__app_import(&app->options),
        leat__app_plan,
        leat__app_check,
        diff,
        *LEAT_COMMAND(.name = "settings", .run = leat__app_settings,
                      .help = "Show every setting, its value and its meaning"),
    };
    _Static_assert(sizeof ours / sizeof *ours <= MAX_BUILT_IN, "raise MAX_BUILT_IN");
    for (size_t i = 0; i < sizeof ours / sizeof *ours; i++)
        if (!find_command(app, ours[i].name)) app->commands[app->count++] = ours[i];
}

static bool is_built_in_help(const struct app *app, const char *name)
{
    return strcmp(name, "help") == 0 && !find_command(app, name);
}

static bool is_help_flag(const char *argument)
{
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

#define NAME_AND_COMMA(id, name) name ","

/* Users mix up the commands of `leat` and those of their program. */
static bool belongs_to_other(const struct app *app, const char *name)
{
    if (!app->tool) return leat__list_has(LEAT__COMMANDS(NAME_AND_COMMA), leat_text(name));
    struct app program = {0};
    add_built_ins(&program);
    return find_command(&program, name) != NULL;
}

static leat_error *unknown_command(const struct app *app, const char *name)
{
    if (name[0] == '-')
        return leat_error_fix(
            leat_error_new(LEAT_ERR_SETTING, "expected a command, but got '%s'", name),
            "put options after the command, as in `%s %s --set KEY=VALUE`", app->program,
            app->commands[0].name);
    const char *near = leat__app_suggest(name, app->commands, app->count);
    leat_error *error = leat_error_new(LEAT_ERR_SETTING, "unknown command '%s'", name);
    if (belongs_to_other(app, name))
        return leat_error_fix(error, "%s has it, as `%s %s`",
                              app->tool ? "your application" : "the leat command",
                              app->tool ? "PROGRAM" : "leat", name);
    return near ? leat_error_fix(error, "did you mean '%s'?", near)
                : leat_error_fix(error, "`%s --help` lists the commands", app->program);
}

static leat_error *show_help(const struct app *app, const char *name)
{
    if (!name || is_built_in_help(app, name)) {
        leat__app_help(stdout, app->program, app->commands, app->count);
        return NULL;
    }
    const leat_command *command = find_command(app, name);
    if (!command) return unknown_command(app, name);
    leat__app_usage(stdout, app->program, command);
    if (command->help) printf("%s\n", command->help);
    return NULL;
}

/* An application's commands have one public code for both their arguments and their settings. */
static bool is_misuse(const struct app *app, const leat_command *command, const leat_error *error)
{
    leat_error_code code = leat_error_get_code(error);
    if (command >= app->commands + app->own_count) return code == LEAT__ERR_USAGE;
    return code == LEAT_ERR_SETTING && command->arguments;
}

/* `argv` starts at the command's name. */
static leat_error *run_command(struct app *app, const leat_command *command, int argc, char **argv)
{
    leat_error *error = NULL;
    if (!(app->settings = leat_settings_new())) return leat_error_no_memory();
    leat_kafka_set_token_source(app->settings, app->options.token_source, app->options.token_user);
    for (const leat_setting *const *own = app->options.settings; own && *own; own++)
        if ((error = leat_settings_define(app->settings, *own))) return error;
    if ((error = leat_settings_read_arguments(app->settings, &argc, argv))) return error;
    if (!app->tool && (error = leat_topology_finish(app->topology, app->settings))) return error;

    error = command->run(app->topology, app->settings, argc - 1, argv + 1, command->user);
    if (is_misuse(app, command, error)) app->misused = command;
    app->action = argc > 1 ? argv[1] : NULL;
    return error;
}

static leat_error *dispatch(struct app *app, int argc, char **argv)
{
    if (argc < 2) {
        leat__app_help(stderr, app->program, app->commands, app->count);
        return leat_error_new(LEAT_ERR_SETTING, "a command is needed");
    }
    if (is_built_in_help(app, argv[1]) || is_help_flag(argv[1]))
        return show_help(app, argc > 2 ? argv[2] : NULL);
    if (strcmp(argv[1], "--version") == 0) {
        if (app->tool)
            printf("leat %s\n", leat_version());
        else
            printf("%s (leat %s)\n", app->program, leat_version());
        return NULL;
    }
    const leat_command *command = find_command(app, argv[1]);
    if (!command) return unknown_command(app, argv[1]);
    for (int i = 2; i < argc && strcmp(argv[i], "--") != 0; i++)
        if (is_help_flag(argv[i])) return show_help(app, command->name);
    return run_command(app, command, argc - 1, argv + 1);
}

static const char *program_name(int argc, char **argv)
{
    if (argc < 1 || !argv[0] || !argv[0][0]) return "application";
    const char *slash = strrchr(argv[0], '/');
    return slash ? slash + 1 : argv[0];
}

/* Takes `error`, and returns the exit status. */
static int finish(struct app *app, leat_error *error)
{
    if ((fflush(stdout) != 0 || ferror(stdout)) && !error)
        error = leat_error_new(LEAT_ERR_IO, "cannot write to standard output");

    int status = app->status;
    if (error) {
        (void)fprintf(stderr, "%s: %s\n", app->program, leat_error_message(error));
        bool is_wrong = app->misused || leat_error_get_code(error) == LEAT_ERR_SETTING;
        status = is_wrong ? EXIT_USAGE : EXIT_FAILURE;
    }
    if (app->misused) leat__app_action_usage(stderr, app->program, app->misused, app->action);
    leat_error_free(error);
    leat_topology_free(app->topology);
    leat_settings_free(app->settings);
    return status;
}

int leat__app_tool_main(const leat_command *const *commands, int argc, char **argv)
{
    struct app app = {.program = "leat", .tool = true};
    leat_error *error = add_commands(&app, commands);
    if (!error) error = dispatch(&app, argc, argv);
    return finish(&app, error);
}

int leat_main(leat_topology *topology, int argc, char **argv, const leat_main_options *options)
{
    struct app app = {.program = program_name(argc, argv), .topology = topology};
    leat_error *error = NULL;
    if (options)
        error = read_struct(&app.options, sizeof app.options, options, "leat_main_options");
    if (!error) error = add_commands(&app, app.options.commands);
    if (!error) add_built_ins(&app);
    if (!error) error = dispatch(&app, argc, argv);
    return finish(&app, error);
}
