/* `leat lake`: choosing the action, and opening the table for it. */
#include "cli/command_lake.h"

#include "base/error.h"
#include "base/url.h"
#include "cli/command_flags.h"
#include "cli/command_list.h"
#include "lake/hudi/timeline.h"
#include <errno.h>
#include <stdlib.h>

leat_error *leat__lake_place_open(const char *place, leat_objects **out)
{
    if (strstr(place, "://") || strncmp(place, "file:/", 6) == 0)
        return leat_objects_open(place, NULL, out);
    char *path = realpath(place, NULL);
    if (!path)
        return leat_error_fix(leat__error_errno(errno, "%s", place),
                              "give the table's folder, or s3://BUCKET/PREFIX");
    leat_buf url = {0};
    leat_buf_printf(&url, "file://");
    leat__percent_encode(leat_text(path), "/=", &url);
    leat_error *error =
        url.failed ? leat_error_no_memory() : leat_objects_open(url.data, NULL, out);
    leat_buf_free(&url);
    free(path);
    return error;
}

/* Milliseconds since 1970 have 13 digits until the year 2286, so 14 or more are an instant. Few
 * digits are more likely a date than a moment of 1970, but 0 is the usual way to say the start. */
leat_error *leat__lake_time(const leat_lake_table *table, const char *flag, const char **limit,
                            char room[LEAT_LAKE_INSTANT_BYTES])
{
    int64_t time_ms;
    if (!*limit || leat__instant_parse(*limit, &time_ms)) return NULL;
    size_t size = strlen(*limit);
    bool unclear =
        strspn(*limit, "0123456789") == size && size != 13 && strspn(*limit, "0") != size;
    if (unclear || !leat__flags_time(*limit, &time_ms))
        return leat_error_fix(leat_error_new(LEAT__ERR_USAGE, "%s cannot be '%s'", flag, *limit),
                              "write an instant such as 20240517093000, a time such as "
                              "2024-05-17T09:30:00Z, or 13 digits of milliseconds since 1970");
    leat_lake_instant_at(table, time_ms, room);
    *limit = room;
    return NULL;
}

leat_error *leat__lake_reading_open(const char *place, leat_lake_query query,
                                    leat__lake_reading *reading)
{
    char rooms[3][LEAT_LAKE_INSTANT_BYTES];
    query.struct_size = sizeof query;
    leat_error *error = leat__lake_place_open(place, &reading->objects);
    if (!error) error = leat_lake_open(reading->objects, &reading->table);
    if (!error) error = leat__lake_time(reading->table, "--as-of", &query.as_of, rooms[0]);
    if (!error) error = leat__lake_time(reading->table, "--since", &query.since, rooms[1]);
    if (!error) error = leat__lake_time(reading->table, "--until", &query.until, rooms[2]);
    if (error) return error;
    error = leat_lake_view_new(reading->table, &query, &reading->view);
    if (leat_error_get_code(error) != LEAT_ERR_ARGUMENT) return error;
    return leat__error_recode(error, LEAT__ERR_USAGE); /* The query is the command line. */
}

void leat__lake_reading_close(leat__lake_reading *reading)
{
    leat_lake_view_free(reading->view);
    leat_lake_close(reading->table);
    leat_objects_close(reading->objects);
}

static const struct {
    const char *name;
    leat_error *(*run)(const leat_settings *settings, int argc, char **argv);
} actions[] = {
    {"read", leat__command_lake_read},
    {"show", leat__command_lake_show},
    {"cluster", leat__command_lake_cluster},
    {"erase", leat__command_lake_erase},
    {"import", leat__command_lake_import},
    {"gc", leat__command_lake_gc},
    {"verify", leat__command_lake_verify},
    {"savepoint", leat__command_lake_savepoint},
    {"replicate", leat__command_lake_replicate},
    {"serve", leat__command_lake_serve},
    {"ddl", leat__command_lake_ddl},
};

static leat_error *run(leat_topology *topology, const leat_settings *settings, int argc,
                       char **argv, void *user)
{
    (void)topology;
    (void)user;
    for (size_t i = 0; argc && i < sizeof actions / sizeof *actions; i++)
        if (strcmp(argv[0], actions[i].name) == 0)
            return actions[i].run(settings, argc - 1, argv + 1);
    leat_error *error = argc ? leat_error_new(LEAT__ERR_USAGE, "there is no action '%s'", argv[0])
                             : leat_error_new(LEAT__ERR_USAGE, "expected an action");
    return leat_error_fix(error, "`leat help lake` lists them");
}

const leat_command leat__command_lake = {
    .struct_size = sizeof(leat_command),
    .name = "lake",
    .arguments = "ACTION [ARGUMENT]...",
    .help =
        "Read Hudi tables, and look after those that leat wrote\n\n"
        "  read TABLE [--as-of TIME] [--read-optimized] [--meta] [--format json|csv]\n"
        "      Every row. --read-optimized leaves out the logs, and --meta adds Hudi's columns\n"
        "  read TABLE [--since TIME] [--until TIME] [--meta] [--format json|csv]\n"
        "      The rows that changed after the first time, as they were at the second\n"
        "  show TABLE [--as-of TIME] [--json]\n"
        "      Its schema, timeline and files\n"
        "  verify TABLE [--quick] [--json]\n"
        "      Checks its files against its timeline, and exits with 1 after a fault\n"
        "  gc TABLE [--grace 1d] [--yes] [--json]\n"
        "      Removes the files that no retained commit needs. A dry run without --yes\n"
        "  savepoint create TABLE [TIME] [--comment TEXT] | list TABLE | delete TABLE INSTANT\n"
        "      Keeps a commit readable through any cleaning\n"
        "  cluster TABLE [--by COLUMNS] [--curve linear|z-order|hilbert] [--file-bytes SIZE]\n"
        "          [--partition PATTERN]... [--buffer-bytes SIZE] [--timeout SECONDS] [--dry-run]\n"
        "      Merges and sorts the files of an append-only table\n"
        "  erase TABLE --column NAME --value VALUE... [--yes] [--timeout SECONDS] [--json]\n"
        "      Removes the rows with that value, and says where it remains. A dry run without "
        "--yes\n"
        "  import SOURCE TABLE [--key FIELDS] [--ordering FIELD] [--partition-by RULES] [--yes]\n"
        "         [--buckets N] [--type TYPE] [--schema FILE] [--without COLUMNS]\n"
        "         [--commit-bytes SIZE] [--buffer-bytes SIZE] [--timeout SECONDS]\n"
        "      Load Parquet files or a Hudi table. Without --yes, it only checks them\n"
        "  replicate SOURCE DESTINATION [--partition PATTERN]... [--exclude PATTERN]... [--jobs "
        "N]\n"
        "          [--grace 5m] [--follow [--topic TOPIC | --no-events] [--interval 30s]]\n"
        "          [--src-endpoint URL] [--src-region NAME] [--src-profile NAME], and so with "
        "--dst-\n"
        "      Brings a copy up to date, whole commits at a time\n"
        "  serve [NAME=LAKE]...\n"
        "      A read-only Iceberg REST catalog at http.listen, with a namespace for each lake.\n"
        "      By default it serves lake.url, as `lake`\n"
        "  ddl TABLE --engine hive|trino|presto|spark [--database NAME] [--name NAME] [--location "
        "URL]\n"
        "      The SQL that registers it. Trino also takes --connector delta|iceberg|hudi, "
        "--catalog NAME\n"
        "\n"
        "TABLE is a folder, or a file:// or s3:// URL. TIME is an instant such as\n"
        "20240517093000, or a time such as 2024-05-17T09:30:00Z.",
    .run = run,
};
