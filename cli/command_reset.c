/* `leat reset`: its arguments, and its account of what it does. runtime/reset.c has the steps. */
#include "cli/command_flags.h"
#include "cli/command_list.h"
#include "cli/command_print.h"
#include "lake/overwrite/overwrite.h"
#include "runtime/reset.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define LAST_TIME_MS INT64_C(253402300799999) /* The end of the year 9999. */

static leat_error *read_target(const char *text, int64_t *to)
{
    *to = LEAT__LOG_START;
    if (!text || strcmp(text, "earliest") == 0) return NULL;
    if (leat__flags_time(text, to) && *to <= LAST_TIME_MS) return NULL;
    return leat_error_fix(leat_error_new(LEAT__ERR_USAGE, "--to cannot be '%s'", text),
                          "give 'earliest', a time from 1970 on such as 2024-05-17T09:30:00Z, or "
                          "milliseconds since 1970");
}

/* The id becomes part of a path, so it must be one that a node would accept. */
static leat_error *check_application(const char *application)
{
    leat_settings *scratch = leat_settings_new();
    if (!scratch) return leat_error_no_memory();
    leat_error *error = leat_settings_set(scratch, "application.id", application);
    leat_settings_free(scratch);
    return error;
}

static void print_target(const leat__reset *reset)
{
    char target[64] = "the start of its input", clock[32] = "";
    time_t seconds = reset->options.to / 1000;
    struct tm parts;
    if (reset->options.to >= 0 && gmtime_r(&seconds, &parts) &&
        strftime(clock, sizeof clock, "%Y-%m-%dT%H:%M:%S", &parts))
        (void)snprintf(target, sizeof target, "%s.%03dZ", clock, (int)(reset->options.to % 1000));
    leat__print_line("Reset '%s' on %s to %s, %s:", reset->options.application,
                     leat_settings_get(reset->settings, "bootstrap.servers"), target,
                     reset->options.keep_state ? "keeping its state" : "with empty stores");
}

static void print_names(const char *action, leat__names topics, const char *remark)
{
    for (size_t i = 0; i < topics.count; i++)
        leat__print_line("  %s %s%s", action, topics.items[i], remark);
}

static void print_move(const leat__reset_move *move)
{
    char from[32] = "no offset";
    if (move->from >= 0) (void)snprintf(from, sizeof from, "%" PRId64, move->from);
    leat__print_line("  move %s partition %" PRId32 " from %s to %" PRId64 "%s", move->to.topic,
                     move->to.partition, from, move->to.offset,
                     move->past_all ? " (its end: no record is that late)" : "");
}

static void print_table(const leat__reset_table *table)
{
    int64_t rows = 0;
    const char *kept = table->release ? leat__release_foresee(table->release, &rows) : NULL;
    if (table->mode == LEAT__LAKE_APPEND)
        leat__print_line("  leave table %s and its sink: what is read again is written again",
                         table->name);
    else if (!table->release)
        leat__print_line("  skip table %s: there is none at %s", table->name, table->url);
    else if (kept)
        leat__print_line("  roll table %s back to the commit %s, which drops %" PRId64 " row%s",
                         table->url, kept, rows, leat__plural((size_t)rows));
    else
        leat__print_line("  drop every row of table %s", table->url);
}

/* In the order in which they are taken. */
static void print_steps(const leat__reset *reset)
{
    print_target(reset);
    if (reset->plan) leat__print_line("  abort any transaction that its nodes left open");
    print_names("delete topic", reset->changelogs, "");
    print_names("delete topic", reset->others, "");
    for (size_t i = 0; i < reset->move_count; i++)
        print_move(&reset->moves[i]);
    if (reset->folder && !reset->folder_in_use)
        leat__print_line("  remove folder %s/tasks", reset->folder);
    if (reset->archived.object_count)
        leat__print_line("  delete %zu object%s (%s) under %s/ in the archive %s",
                         reset->archived.object_count, leat__plural(reset->archived.object_count),
                         leat__size_text(reset->archived.bytes).text, reset->options.application,
                         leat_objects_url(reset->archive));
    for (size_t i = 0; i < reset->table_count; i++)
        print_table(&reset->tables[i]);
    if (reset->plan_topic) leat__print_line("  delete topic %s", reset->plan_topic);

    if (reset->folder_in_use)
        leat__print_line("  leave folder %s: a node has it locked", reset->folder);
    print_names("leave topic", reset->doubtful, ": only its name suggests that it belongs here");
    print_names("skip input", reset->gone_inputs, ": it does not exist");
}

static leat_error *carry_out(leat__reset *reset, bool agreed)
{
    print_steps(reset);
    if (!agreed) {
        leat__print_line("This was a dry run, and nothing has changed. Add --yes to do it.");
        return NULL;
    }
    (void)fflush(stdout);
    leat_error *error = leat__reset_apply(reset);
    if (!error) leat__print_line("Done.");
    return leat_error_wrap(error, "the reset is unfinished, and can be run again");
}

static leat_error *run(leat_topology *topology, const leat_settings *settings, int argc,
                       char **argv, void *user)
{
    (void)topology;
    (void)user;
    size_t room = (size_t)argc + 1;
    const char **inputs = calloc(3 * room, sizeof *inputs);
    if (!inputs) return leat_error_no_memory();
    const char **modes = inputs + room, **urls = modes + room;
    leat__reset_options options = {.inputs = inputs, .lake_modes = modes, .lake_urls = urls};
    const char *to = NULL;
    bool agreed = false;
    const leat__flag flags[] = {{"APPLICATION", .value = &options.application},
                                {"--to", .value = &to},
                                {"--keep-state", .given = &options.keep_state},
                                {"--input", .value = inputs, .count = &options.input_count},
                                {"--lake", .value = modes, .count = &options.lake_mode_count},
                                {"--lake-url", .value = urls, .count = &options.lake_url_count},
                                {"--yes", .given = &agreed},
                                {0}};
    leat__reset *reset = NULL;

    leat_error *error = leat__flags_read(flags, argc, argv);
    if (!error) error = check_application(options.application);
    if (!error) error = read_target(to, &options.to);
    if (!error) error = leat__reset_survey(settings, options, &reset);
    if (!error) error = carry_out(reset, agreed);
    leat__reset_free(reset);
    free(inputs);
    return error;
}

const leat_command leat__command_reset = {
    .struct_size = sizeof(leat_command),
    .name = "reset",
    .arguments = "APPLICATION [--to earliest|TIME] [--keep-state] [--input TOPIC]... "
                 "[--lake [TABLE=]MODE]... [--lake-url TABLE=URL]... [--yes]",
    .help =
        "Make a stopped application read its input again; a dry run without --yes\n\n"
        "  APPLICATION    Its application.id\n"
        "  --to TIME      As 2024-05-17T09:30:00Z, or in milliseconds; by default 'earliest'\n"
        "  --keep-state   Move only the offsets, and keep the stores, topics and archive\n"
        "  --input TOPIC  An input, for when the plan topic that names them is gone\n"
        "  --lake MODE    What becomes of its lake tables, or with TABLE= of one: rollback\n"
        "                 (drop the rows that are read again), overwrite (drop all) or append\n"
        "  --lake-url TABLE=URL  For a table that is not below lake.url\n"
        "  --yes          Do it\n\n"
        "It reads the settings bootstrap.servers, state.dir, archive.url, lake.url and kafka.*.",
    .run = run,
};
