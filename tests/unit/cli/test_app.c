/* leat_main(), up to the point where it would start a node. */
#include "cli/command_list.h"
#include <criterion/criterion.h>
#include <leat/leat.h>
#include <stdio.h>
#include <unistd.h>

#define RUN(...) run_app((char *[]){"/opt/shop", __VA_ARGS__, NULL})

static char printed[1 << 15], complained[1 << 15];
static const char *topic = "orders";
static const char *own_name = "greet";
static int copies = 1;
static bool has_store;

static leat_error *greet(leat_topology *topology, const leat_settings *settings, int argc,
                         char **argv, void *user)
{
    (void)topology;
    if (argc != 1) return leat_error_new(LEAT_ERR_SETTING, "NAME is missing");
    if (strcmp(argv[0], "nobody") == 0) return leat_error_new(LEAT_ERR_IO, "nobody is there");
    printf("%s %s%s", leat_settings_get(settings, "shop.greeting"), argv[0], (const char *)user);
    return NULL;
}

struct capture {
    int descriptor, saved;
    FILE *file;
};

static struct capture begin_capture(int descriptor)
{
    struct capture capture = {descriptor, dup(descriptor), tmpfile()};
    cr_assert(capture.file && dup2(fileno(capture.file), descriptor) >= 0);
    return capture;
}

static void end_capture(struct capture capture, char *text, size_t size)
{
    dup2(capture.saved, capture.descriptor);
    close(capture.saved);
    rewind(capture.file);
    text[fread(text, 1, size - 1, capture.file)] = '\0';
    (void)fclose(capture.file);
}

static int run_with(const leat_command *const *commands, char **argv)
{
    int argc = 0;
    while (argv[argc])
        argc++;
    leat_topology *topology = leat_topology_new("shop");
    leat_sink(leat_source(topology, topic, NULL), "copies", NULL);
    if (has_store) leat_count(leat_source(topology, "visits", NULL), "counts", NULL);
    const leat_setting *const settings[] = {
        LEAT_SETTING(.key = "shop.greeting", .fallback = "Hello", .help = "What to say"), NULL};

    struct capture out = begin_capture(STDOUT_FILENO), err = begin_capture(STDERR_FILENO);
    int status =
        leat_main(topology, argc, argv, LEAT_MAIN(.commands = commands, .settings = settings));
    end_capture(err, complained, sizeof complained);
    end_capture(out, printed, sizeof printed);
    return status;
}

static int run_app(char **argv)
{
    const leat_command *own = LEAT_COMMAND(.name = own_name, .arguments = "NAME",
                                           .help = "Say hello", .run = greet, .user = "!");
    return run_with((const leat_command *[]){own, copies > 1 ? own : NULL, NULL}, argv);
}

static void expect_text(const char *text, const char *part)
{
    cr_expect(strstr(text, part), "wanted '%s' in: %s", part, text);
}

Test(app, a_command_gets_its_arguments_and_settings)
{
    cr_expect_eq(RUN("greet", "Ada"), 0);
    cr_expect_str_eq(printed, "Hello Ada!");
    setenv("LEAT_SHOP_GREETING", "Hi", 1);
    cr_expect_eq(RUN("greet", "Ada"), 0);
    cr_expect_str_eq(printed, "Hi Ada!");
    cr_expect_eq(RUN("greet", "--set", "shop.greeting=Ahoy", "Ada"), 0);
    cr_expect_str_eq(printed, "Ahoy Ada!");
    cr_expect_str_empty(complained);
}

Test(app, the_exit_status_tells_misuse_from_failure)
{
    cr_expect_eq(RUN("greet", "nobody"), 1);
    cr_expect_str_eq(complained, "shop: nobody is there\n");
    cr_expect_eq(RUN("greet"), 2);
    cr_expect_str_eq(complained, "shop: NAME is missing\nUsage: shop greet NAME\n");
    cr_expect_eq(RUN("settings", "--set", "state.dri=x"), 2);
    expect_text(complained, "state.dir");
    cr_expect_eq(RUN("--set", "threads=1", "settings"), 2);
    expect_text(complained, "after the command");
    cr_expect_eq(RUN(NULL), 2);
    expect_text(complained, "Commands:");
    cr_expect_str_empty(printed);
}

Test(app, only_wrong_arguments_are_followed_by_the_usage_line)
{
    cr_expect_eq(RUN("run", "--untl", "end"), 2);
    expect_text(complained, "did you mean '--until'?\nUsage: shop run [");
    cr_expect_eq(RUN("diff", "--jsn"), 2);
    expect_text(complained, "did you mean '--json'?\nUsage: shop diff [");
    cr_expect_eq(RUN("settings", "all"), 2);
    expect_text(complained, "'all'\nUsage: shop settings\n");

    has_store = true;
    cr_expect_eq(RUN("state", "dump", "--archive"), 2);
    expect_text(complained, "archive.url");
    cr_expect_null(strstr(complained, "Usage"), "%s", complained);
}

#define OWN_NAME(id, listed) leat__command_##id.name,

Test(app, each_command_of_leat_itself_is_named_as_such)
{
    for (const char *const *name = (const char *[]){LEAT__COMMANDS(OWN_NAME) NULL}; *name; name++) {
        cr_expect_eq(RUN((char *)*name), 2);
        expect_text(complained, "the leat command has it, as `leat ");
    }
}

Test(app, a_mistyped_command_gets_a_suggestion)
{
    cr_expect_eq(RUN("gret"), 2);
    expect_text(complained, "did you mean 'greet'?");
    cr_expect_eq(RUN("set"), 2);
    expect_text(complained, "did you mean 'settings'?");
    cr_expect_eq(RUN("hlep"), 2);
    expect_text(complained, "did you mean 'help'?");
    cr_expect_eq(RUN("status"), 2);
    expect_text(complained, "as `leat status`");
    cr_expect_eq(RUN("frobnicate"), 2);
    expect_text(complained, "`shop --help` lists");
}

Test(app, help_works_whatever_the_settings)
{
    setenv("LEAT_THREADS", "many", 1);
    cr_expect_eq(RUN("--help"), 0);
    expect_text(printed, "  greet NAME\n      Say hello\n");
    cr_expect_eq(RUN("greet", "Ada", "-h"), 0);
    cr_expect_str_eq(printed, "Usage: shop greet NAME\nSay hello\n");
    cr_expect_eq(RUN("--version"), 0);
    cr_expect_str_eq(printed, "shop (leat " LEAT_VERSION ")\n");
}

Test(app, settings_are_listed_without_secrets)
{
    cr_expect_eq(RUN("settings", "--set", "kafka.sasl.password=hunter2"), 0);
    expect_text(printed, "# What to say\nshop.greeting=Hello\n");
    expect_text(printed, "\ncommit.interval.ms=100\n");
    expect_text(printed, "#kafka.sasl.password=(hidden)\n");
    cr_expect_null(strstr(printed, "hunter2"));
}

Test(app, the_topology_is_described_with_no_broker)
{
    cr_expect_eq(RUN("describe"), 0);
    cr_expect_str_eq(printed, "topology shop\n\nsub-topology orders\n"
                              "  0 source orders -> 1\n  1 sink copies\n");
    cr_expect_eq(RUN("describe", "--mermaid"), 0);
    expect_text(printed, "flowchart TD\n");
    cr_expect_eq(RUN("describe", "--dot"), 2);
    expect_text(complained, "'--dot'\nUsage: shop describe [--mermaid]\n");
    cr_expect_str_empty(printed);
}

Test(app, the_programmer_s_mistakes_are_reported)
{
    topic = "no spaces";
    cr_expect_eq(RUN("greet", "Ada"), 1);
    expect_text(complained, "no spaces");
    copies = 2;
    cr_expect_eq(RUN("help"), 1);
    expect_text(complained, "two commands called 'greet'");
}

Test(app, the_application_s_command_wins_over_a_built_in)
{
    char *names[] = {"settings", "describe", "run", "help"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        own_name = names[i];
        cr_expect_eq(RUN(names[i], "Ada"), 0);
        cr_expect_str_eq(printed, "Hello Ada!");
        cr_expect_eq(RUN("--help", names[i]), 0);
        expect_text(printed, " NAME\nSay hello\n");
    }
    own_name = "describe";
    cr_expect_eq(RUN("help"), 0);
    expect_text(printed, "  describe NAME\n");
    cr_expect_null(strstr(printed, "--mermaid"));
}

Test(app, built_ins_take_none_of_the_application_s_room)
{
    char names[65][16];
    leat_command own[65];
    const leat_command *commands[66] = {0};
    for (int count = 1; count <= 65; count++) {
        (void)snprintf(names[count - 1], sizeof *names, "own%d", count);
        own[count - 1] = *LEAT_COMMAND(.name = names[count - 1], .run = greet);
        commands[count - 1] = &own[count - 1];
        if (count < 64) continue;
        char *argv[] = {"shop", "help", "settings", NULL};
        cr_expect_eq(run_with(commands, argv), count == 64 ? 0 : 1);
    }
    expect_text(complained, "more than 64 commands");
}
