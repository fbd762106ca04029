/* The options and their defaults, and Trino's dialect. */
#include "lake/catalog/ddl.h"

#include "base/buf.h"
#include "base/text.h"
#include "base/url.h"
#include "lake/mirror/mirror.h"
#include <strings.h>

#define WRONG(fix, ...) leat_error_fix(leat_error_new(LEAT_ERR_SETTING, __VA_ARGS__), "%s", fix)

static bool is(const char *text, const char *word)
{
    return strcmp(text, word) == 0;
}

/* Trino doubles the quote, and has no other escape. */
static void put_quoted(leat_buf *out, const char *before, char quote, const char *text)
{
    leat_buf_printf(out, "%s%c", before, quote);
    for (; *text; text++) {
        if (*text == quote) leat__buf_put(out, quote);
        leat__buf_put(out, *text);
    }
    leat__buf_put(out, quote);
}

static leat_error *write_for_trino(leat__ddl *ddl)
{
    const leat__ddl_options *options = &ddl->options;
    leat_buf *out = ddl->out;
    bool is_delta = is(options->connector, "delta");
    leat_buf_printf(out, "-- The catalog needs %s.register-table-procedure.enabled=true.\n%s",
                    options->connector,
                    is_delta
                        ? "-- The table then follows new commits, partitions and columns.\n"
                        : "-- The table stays at this commit, and fails once that is cleaned: "
                          "leat lake serve follows it.\n"
                          "-- Remove it with unregister_table. DROP TABLE deletes its files.\n");
    put_quoted(out, "CREATE SCHEMA IF NOT EXISTS ", '"', options->catalog);
    put_quoted(out, ".", '"', options->database);
    put_quoted(out, ";\nCALL ", '"', options->catalog);
    put_quoted(out, ".system.register_table(\n  schema_name => ", '\'', options->database);
    put_quoted(out, ",\n  table_name => ", '\'', options->name);
    put_quoted(out, ",\n  table_location => ", '\'', options->location);
    leat_buf_printf(out, ");\n");
    return NULL;
}

static leat_error *choose_connector(leat__ddl *ddl)
{
    const char **connector = &ddl->options.connector;
    if (*connector && !is(*connector, "delta") && !is(*connector, "iceberg") &&
        !is(*connector, "hudi"))
        return WRONG("choose delta, iceberg or hudi", "there is no connector '%s'", *connector);
    if (*connector && is(*connector, "hudi")) return NULL;
    unsigned formats = 0;
    leat_error *error = leat__mirrors_find(ddl->table->objects, &formats);
    if (error) return error;
    if (!*connector)
        *connector = formats & LEAT__DELTA ? "delta" : formats & LEAT__ICEBERG ? "iceberg" : "hudi";
    else if (!(formats & (is(*connector, "delta") ? LEAT__DELTA : LEAT__ICEBERG)))
        return WRONG("add it to the sink's lake.formats, or choose another connector",
                     "the table has no metadata for %s", *connector);
    return NULL;
}

/* Hadoop takes a path as it is written, with no escapes, and reaches S3 as s3a. */
static const char *default_location(leat__ddl *ddl, bool for_hadoop)
{
    const char *url = leat_objects_url(ddl->table->objects);
    if (strncasecmp(url, "s3://", 5) == 0)
        return leat_arena_printf(&ddl->arena, "%s%s", for_hadoop ? "s3a" : "s3", url + 2).data;
    if (strncasecmp(url, "file:", 5) != 0) return url;
    const char *path = strncmp(url + 5, "//", 2) == 0 ? strchr(url + 7, '/') : url + 5;
    leat_bytes plain = leat__percent_decode(&ddl->arena, leat_text(path), false);
    return leat_arena_printf(&ddl->arena, "file://%.*s", LEAT_FORMAT(plain)).data;
}

static leat_error *check_text(const char *option, const char *text)
{
    bool good = leat__utf8_prefix(leat_text(text)) == strlen(text);
    for (const char *at = text; good && *at; at++)
        good = (uint8_t)*at >= ' ' && *at != 0x7F;
    if (good) return NULL;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_SETTING, "the %s has a control character, or is not UTF-8", option),
        "give another with --%s", option);
}

static leat_error *fill_in(leat__ddl *ddl, bool for_hadoop)
{
    leat__ddl_options *options = &ddl->options;
    ddl->creates_database = options->database != NULL;
    if (!options->database) options->database = "default";
    if (!options->catalog) options->catalog = for_hadoop ? "" : options->connector;
    if (!options->name) options->name = leat_lake_property(ddl->table, "hoodie.table.name");
    if (!options->name) return WRONG("give one with --name", "the table has no name");
    const char *location =
        options->location ? options->location : default_location(ddl, for_hadoop);
    char *trimmed = leat__arena_string(&ddl->arena, location);
    if (!(options->location = trimmed) || ddl->arena.failed) return leat_error_no_memory();
    for (size_t size = strlen(trimmed); size > 1 && trimmed[size - 1] == '/';)
        trimmed[--size] = '\0';
    leat_error *error = check_text("catalog", options->catalog);
    if (!error) error = check_text("database", options->database);
    if (!error) error = check_text("name", options->name);
    return error ? error : check_text("location", trimmed);
}

static leat_error *write_statements(leat__ddl *ddl)
{
    const leat__ddl_options *options = &ddl->options;
    const char *engine = options->engine;
    bool is_trino = is(engine, "trino");
    if (!is_trino && !is(engine, "hive") && !is(engine, "presto") && !is(engine, "spark"))
        return WRONG("choose hive, trino, presto or spark", "there is no engine '%s'", engine);
    if (!is_trino && options->connector)
        return WRONG("leave it out", "--connector is only for --engine trino");
    leat_error *error = is_trino ? choose_connector(ddl) : NULL;
    if (error) return error;
    bool for_hadoop = !is_trino || is(options->connector, "hudi");
    if (for_hadoop && options->catalog)
        return WRONG("leave it out", "--catalog is only for Trino's delta and iceberg connectors");
    if ((error = fill_in(ddl, for_hadoop))) return error;
    if (!for_hadoop) return write_for_trino(ddl);
    if (is(engine, "spark")) return leat__ddl_for_spark(ddl);
    if (!is(engine, "hive"))
        leat_buf_printf(ddl->out,
                        "-- Run these in Hive. The hudi connector of %s reads the metastore, but "
                        "cannot register a table.\n",
                        is_trino ? "Trino" : "Presto");
    return leat__ddl_for_hive(ddl);
}

leat_error *leat__ddl_write(const leat_lake_view *view, leat__ddl_options options, leat_buf *out)
{
    leat__ddl ddl = {.options = options, .table = view->history.table, .view = view, .out = out};
    leat_error *error = write_statements(&ddl);
    if (!error && (out->failed || ddl.arena.failed)) error = leat_error_no_memory();
    leat__arena_release(&ddl.arena);
    return error;
}
