/* What an application says about itself: its commands, its settings and its topology. */
#include "cli/app.h"

#include "base/text.h"
#include <leat/describe.h>

void leat__app_usage(FILE *out, const char *program, const leat_command *command)
{
    (void)fprintf(out, "Usage: %s %s%s%s\n", program, command->name, command->arguments ? " " : "",
                  command->arguments ? command->arguments : "");
}

/* In the help a form is indented by 2, its meaning by 6, and the rest of a long form by more. */
void leat__app_action_usage(FILE *out, const char *program, const leat_command *command,
                            const char *action)
{
    bool has_actions = command->arguments && leat__starts_with(command->arguments, "ACTION");
    leat_bytes rest = action && has_actions ? leat_text(command->help) : LEAT_NULL;
    bool shown = false;
    for (bool is_form = false; rest.size;) {
        leat_bytes line = leat__next_field(&rest, '\n'), form = leat__trim(line), words = form;
        size_t indent = strspn(line.data, " ");
        if (indent <= 6)
            is_form =
                indent == 2 && leat_bytes_equal(leat__next_field(&words, ' '), leat_text(action));
        if (!is_form) continue;
        if (indent == 2)
            (void)fprintf(out, "%s %s %s ", shown ? "      " : "Usage:", program, command->name);
        (void)fprintf(out, "%*s%.*s\n", indent == 2 ? 0 : 11, "", LEAT_FORMAT(form));
        shown = true;
    }
    if (!shown) leat__app_usage(out, program, command);
}

void leat__app_help(FILE *out, const char *program, const leat_command *commands, size_t count)
{
    (void)fprintf(out, "Usage: %s COMMAND [--config FILE] [--set KEY=VALUE]...\n\nCommands:\n",
                  program);
    for (const leat_command *command = commands; command < commands + count; command++) {
        (void)fprintf(out, "  %s%s%s\n", command->name, command->arguments ? " " : "",
                      command->arguments ? command->arguments : "");
        if (!command->help) continue;
        const char *rest = strstr(command->help, "\n\n");
        size_t size = rest ? (size_t)(rest - command->help) : strlen(command->help);
        (void)fprintf(out, "      %.*s\n", (int)size, command->help);
    }
    (void)fputs("  help [COMMAND], --help, --version\n\n"
                "Settings come from --config FILE (properties), then from variables such as\n"
                "LEAT_STATE_DIR, then from --set KEY=VALUE. The last one counts.\n",
                out);
}

/* A properties file's syntax, so that the output can start one. */
static void print_value(const char *value)
{
    for (; *value; value++) {
        if (*value == '\\')
            printf("\\\\");
        else if ((unsigned char)*value < ' ')
            printf("\\u%04x", (unsigned)*value);
        else
            putchar(*value);
    }
}

leat_error *leat__app_settings(leat_topology *topology, const leat_settings *settings, int argc,
                               char **argv, void *user)
{
    (void)topology;
    (void)user;
    if (argc) return leat_error_new(LEAT__ERR_USAGE, "unexpected argument '%s'", argv[0]);
    const char *key, *value, *help;
    for (size_t cursor = 0; leat_settings_next(settings, &cursor, &key, &value, &help);) {
        if (*help) printf("# %s\n", help);
        printf("%s%s=", !value || strcmp(value, "(hidden)") == 0 ? "#" : "", key);
        print_value(value ? value : "");
        printf("\n\n");
    }
    return NULL;
}

leat_error *leat__app_describe(leat_topology *topology, const leat_settings *settings, int argc,
                               char **argv, void *user)
{
    (void)settings;
    (void)user;
    bool mermaid = false;
    const leat__flag flags[] = {{"--mermaid", .given = &mermaid}, {0}};
    leat_error *error = leat__flags_read(flags, argc, argv);
    if (error) return error;
    leat_buf description = {0};
    error = leat_topology_describe(topology, mermaid ? LEAT_NOTATION_MERMAID : LEAT_NOTATION_TEXT,
                                   &description);
    if (!error) (void)fputs(description.data, stdout);
    leat_buf_free(&description);
    return error;
}

const char *leat__app_suggest(const char *typed, const leat_command *commands, size_t count)
{
    size_t size = strlen(typed), least = 3;
    const char *nearest = NULL;
    for (size_t i = 0; i <= count; i++) {
        const char *name = i < count ? commands[i].name : "help";
        bool shortened = size >= 3 && strncmp(typed, name, size) == 0;
        size_t steps = shortened ? 1 : leat__edit_distance(typed, name);
        if (steps >= least) continue;
        least = steps;
        nearest = name;
    }
    return nearest;
}
