/* `leat lake import`. */
#include "cli/command_lake.h"

#include "base/buf.h"
#include "base/file.h"
#include "base/random.h"
#include "base/setting_rules.h"
#include "base/url.h"
#include "cli/command_flags.h"
#include "cli/command_print.h"
#include "lake/import/import.h"
#include "lake/mirror/mirror.h"
#include "lake/rows/columns.h"
#include "lake/upkeep/survey.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

#define MOST_SCHEMA_BYTES ((size_t)16 << 20)

typedef struct arguments {
    const char *source, *table, *key, *ordering, *partition_by, *buckets, *type, *schema, *without;
    const char *commit_bytes, *buffer_bytes, *timeout;
    bool yes;
} arguments;

/* NULL stays NULL. */
static const char *const *list_of(const char *text, leat_arena *arena)
{
    const char **items = text ? leat__arena_array(arena, strlen(text) + 1, sizeof *items) : NULL;
    leat_bytes item;
    for (size_t i = 0; items && leat__list_next(&text, &item); i++)
        items[i] = leat_arena_printf(arena, "%.*s", LEAT_FORMAT(item)).data;
    return items;
}

static leat_error *read_layout(const arguments *given, leat__import *import)
{
    leat_lake_options *asked = &import->asked;
    asked->key = list_of(given->key, &import->arena);
    asked->partition_by = list_of(given->partition_by, &import->arena);
    asked->ordering = given->ordering;
    import->without = list_of(given->without ? given->without : "", &import->arena);
    if (given->buckets && (!leat__flags_number(given->buckets, &asked->buckets) || !asked->buckets))
        return leat_error_new(LEAT__ERR_USAGE, "--buckets cannot be '%s'", given->buckets);
    if (given->type && strcmp(given->type, "copy-on-write") == 0)
        asked->type = LEAT_LAKE_COPY_ON_WRITE;
    if (given->type && strcmp(given->type, "merge-on-read") == 0)
        asked->type = LEAT_LAKE_MERGE_ON_READ;
    if (given->type && !asked->type)
        return leat_error_fix(leat_error_new(LEAT__ERR_USAGE, "--type cannot be '%s'", given->type),
                              "use copy-on-write or merge-on-read");
    if (!given->schema) return NULL;
    leat_buf text = leat_arena_buf(&import->arena);
    leat_error *error = leat__file_read(given->schema, MOST_SCHEMA_BYTES, &text);
    asked->schema = leat__buf_string(&text);
    if (error || text.size) return error;
    return leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "%s is empty", given->schema),
                          "give an Avro record, or leave --schema out");
}

static leat_error *read_limits(const arguments *given, const leat_settings *settings,
                               leat__import *import)
{
    int64_t commit_bytes = 1 << 30, buffer_bytes = 64 << 20, seconds = 0;
    leat_error *error =
        leat__flags_size("--commit-bytes", given->commit_bytes, 1, INT64_MAX, &commit_bytes);
    if (!error)
        error = leat__flags_size("--buffer-bytes", given->buffer_bytes, 64 << 10, INT64_MAX,
                                 &buffer_bytes);
    if (!error) error = leat__flags_long_timeout(given->timeout, &seconds);
    if (!error) error = leat__random(&import->random);
    import->commit_bytes = (uint64_t)commit_bytes;
    import->timeout_ms = seconds * 1000;
    import->now_ms = (int64_t)time(NULL) * 1000;
    import->lake =
        (leat__lake){.spill_folder = getenv("TMPDIR"),
                     .buffer_bytes = (size_t)buffer_bytes,
                     .file_bytes = (uint64_t)leat_settings_get_int(settings, "lake.file.bytes"),
                     .mirrors = leat__mirrors_wanted(settings)};
    return error;
}

/* Sets `*name` to the last part of a path or URL, and returns what comes before that. */
static const char *split_place(const char *place, leat_arena *arena, const char **name)
{
    size_t end = strlen(place), start;
    while (end > 1 && place[end - 1] == '/')
        end--;
    for (start = end; start && place[start - 1] != '/';)
        start--;
    *name = leat_arena_printf(arena, "%.*s", (int)(end - start), place + start).data;
    return start ? leat_arena_printf(arena, "%.*s", (int)(start - (start > 1)), place).data : ".";
}

/* Spark's folders are often called NAME.parquet too. */
static leat_error *open_source(const char *place, leat__import *import)
{
    const char *name, *parent = split_place(place, &import->arena, &name);
    if (import->arena.failed) return leat_error_no_memory();
    struct stat status;
    bool is_file = stat(place, &status) == 0 && S_ISREG(status.st_mode);
    bool may_be_object = strstr(parent, "://") && strstr(name, ".parquet");
    leat_error *error =
        is_file || may_be_object ? leat__lake_place_open(parent, &import->source) : NULL;
    if (!error && may_be_object) error = leat__object_exists(import->source, name, &is_file);
    if (is_file) import->only = name;
    if (error || is_file) return error;
    leat_objects_close(import->source);
    import->source = NULL;
    return leat__lake_place_open(place, &import->source);
}

/* A folder that is not there yet is named by way of its parent. */
static leat_error *open_table(const char *place, leat__import *import)
{
    const char *parent = split_place(place, &import->arena, &import->name);
    if (import->arena.failed) return leat_error_no_memory();
    struct stat status;
    if (strstr(place, ":/") || stat(place, &status) == 0)
        return leat__lake_place_open(place, &import->table);
    leat_objects *above = NULL;
    leat_error *error = leat__lake_place_open(parent, &above);
    leat_buf url = leat_arena_buf(&import->arena);
    if (!error) leat_buf_printf(&url, "%s/", leat_objects_url(above));
    leat__percent_encode(leat_text(import->name), "=", &url);
    leat_objects_close(above);
    if (!error && url.failed) error = leat_error_no_memory();
    return error ? error : leat_objects_open(url.data, NULL, &import->table);
}

static leat_error *print_plan(const leat__import *import)
{
    const char *const *names = (const void *)import->passed_over.data;
    for (size_t i = 0; i < import->passed_over.size / sizeof *names; i++)
        leat__print_line("Passing over %s, which is no Parquet file.", names[i]);
    size_t done = import->unit_count - import->pending_count;
    if (done && import->view)
        leat__print_line("The table has this source's rows already.");
    else if (done)
        leat__print_line("The table has the rows of %zu file%s already.", done, leat__plural(done));
    if (!import->pending_count) return NULL;
    leat__print_line("The table %s %s%s, with the columns:", import->layout ? "is" : "will be",
                     import->lake.spec.key_count ? "" : "append-only, ", import->lake.layout);
    const leat__column *root = &leat__intake_schema(import->intake)->root;
    leat__text_table table = {.columns = 2};
    for (const leat__column *at = root->children; at < root->children + root->child_count; at++) {
        char type[LEAT__TYPE_TEXT_BYTES];
        leat__text_table_add(&table, "  %s", at->name);
        leat__text_table_add(&table, "%s%s", leat__column_type_text(at, type),
                             at->nullable ? "" : ", required");
    }
    return leat__text_table_print(&table);
}

static leat_error *rehearse(leat__import *import)
{
    leat__import_tally tally;
    leat_error *error = leat__import_rehearse(import, &tally);
    if (!error)
        leat__print_line("Would import %" PRIu64 " row%s from %" PRIu64
                         " %s%s. Add --yes to do it.",
                         tally.rows, leat__plural(tally.rows), tally.units,
                         import->view ? "table" : "file", leat__plural(tally.units));
    return error;
}

static leat_error *load(leat__import *import)
{
    leat_error *error = leat__import_tidy(import);
    while (!error && import->pending_count) {
        leat__import_tally tally;
        error = leat__import_next(import, &tally);
        if (!tally.instant) break;
        leat__print_line("%s added %" PRIu64 " row%s in %zu file%s.", tally.instant, tally.rows,
                         leat__plural(tally.rows), tally.files, leat__plural(tally.files));
        if (tally.repeats)
            leat__print_line("Left out %" PRIu64 " that lost to another row of the same key.",
                             tally.repeats);
        (void)fflush(stdout);
    }
    return error;
}

leat_error *leat__command_lake_import(const leat_settings *settings, int argc, char **argv)
{
    arguments given = {0};
    const leat__flag flags[] = {
        {"SOURCE", .value = &given.source},
        {"TABLE", .value = &given.table},
        {"--key", .value = &given.key, .may_be_empty = true},
        {"--ordering", .value = &given.ordering, .may_be_empty = true},
        {"--partition-by", .value = &given.partition_by, .may_be_empty = true},
        {"--buckets", .value = &given.buckets},
        {"--type", .value = &given.type},
        {"--schema", .value = &given.schema},
        {"--without", .value = &given.without},
        {"--commit-bytes", .value = &given.commit_bytes},
        {"--buffer-bytes", .value = &given.buffer_bytes},
        {"--timeout", .value = &given.timeout},
        {"--yes", .given = &given.yes},
        {0}};
    leat__import import = {0};
    leat_error *error = leat__flags_read(flags, argc, argv);
    if (!error) error = read_layout(&given, &import);
    if (!error) error = read_limits(&given, settings, &import);
    if (!error) error = open_source(given.source, &import);
    if (!error) error = open_table(given.table, &import);
    if (!error) error = leat__import_plan(&import);
    if (!error) error = print_plan(&import);
    if (!error && given.yes) error = load(&import);
    if (!error && !given.yes && import.pending_count) error = rehearse(&import);
    leat_objects *source = import.source, *table = import.table;
    leat__import_release(&import);
    leat_objects_close(source);
    leat_objects_close(table);
    return error;
}
