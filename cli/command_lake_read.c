/* `leat lake read`. A row of CSV is made from the row's JSON, so the two show the same values. */
#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"
#include "cli/command_flags.h"
#include "cli/command_lake.h"
#include "cli/command_print.h"
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

typedef struct printer {
    bool as_csv, on_terminal;
    leat_buf json, line;
    leat_arena arena;
} printer;

static bool needs_quotes(leat_bytes text)
{
    const char *bytes = text.data;
    if (!text.size || bytes[0] == ' ' || bytes[text.size - 1] == ' ') return true;
    for (size_t i = 0; i < text.size; i++)
        if (bytes[i] == ',' || bytes[i] == '"' || bytes[i] == '\n' || bytes[i] == '\r') return true;
    return false;
}

/* As in RFC 4180. An empty string is quoted, which tells it from null. */
static void put_field(printer *self, leat_bytes text)
{
    bool quoted = needs_quotes(text);
    if (quoted) leat__buf_put(&self->line, '"');
    for (const char *at = text.data; at < (const char *)text.data + text.size; at++) {
        unsigned char byte = (unsigned char)*at;
        if (byte == '"') leat__buf_put(&self->line, '"');
        if (self->on_terminal && (byte < ' ' || byte == 0x7F) && byte != '\n' && byte != '\t')
            leat_buf_printf(&self->line, "\\x%02X", byte);
        else
            leat__buf_put(&self->line, *at);
    }
    if (quoted) leat__buf_put(&self->line, '"');
}

static leat_error *print_line(printer *self)
{
    leat__buf_put(&self->line, '\n');
    if (self->line.failed || self->arena.failed) return leat_error_no_memory();
    fwrite(self->line.data, 1, self->line.size, stdout);
    leat_buf_clear(&self->line);
    leat_arena_reset(&self->arena);
    return NULL;
}

static leat_error *print_header(printer *self, const leat_avro_schema *schema)
{
    const leat_avro_type *root = leat_avro_schema_root(schema);
    for (size_t i = 0; i < leat_avro_type_count(root); i++) {
        if (i) leat__buf_put(&self->line, ',');
        put_field(self, leat_text(leat_avro_type_child_name(root, i)));
    }
    return print_line(self);
}

static leat_error *print_csv(printer *self)
{
    leat_json row, value;
    leat_error *error = leat_json_parse(leat_buf_bytes(&self->json), &row);
    if (error) return error;
    for (size_t cursor = 0, count = 0; leat_json_next(row, &cursor, NULL, &value); count++) {
        leat_bytes text = value.text;
        if (count) leat__buf_put(&self->line, ',');
        if (value.type == LEAT_JSON_STRING) leat_json_to_string(value, &self->arena, &text);
        if (value.type != LEAT_JSON_NULL) put_field(self, text);
    }
    return print_line(self);
}

static leat_error *print_rows(printer *self, leat_lake_view *view)
{
    bool found = false;
    leat_error *error = leat_lake_view_next(view, &found);
    if (!error && self->as_csv && leat_lake_view_schema(view))
        error = print_header(self, leat_lake_view_schema(view));
    while (!error && found) {
        leat_buf_clear(&self->json);
        error = leat_lake_view_put_json(view, &self->json, NULL);
        if (!error) error = self->as_csv ? print_csv(self) : leat__print_document(&self->json);
        if (!error && ferror(stdout)) error = leat__error_errno(errno, "writing the rows");
        if (!error) error = leat_lake_view_next(view, &found);
    }
    return error;
}

leat_error *leat__command_lake_read(const leat_settings *settings, int argc, char **argv)
{
    (void)settings;
    const char *place = NULL, *format = NULL;
    bool read_optimized = false, meta = false;
    leat_lake_query query = {0};
    const leat__flag flags[] = {{"TABLE", .value = &place},
                                {"--as-of", .value = &query.as_of},
                                {"--since", .value = &query.since},
                                {"--until", .value = &query.until},
                                {"--read-optimized", .given = &read_optimized},
                                {"--meta", .given = &meta},
                                {"--format", .value = &format},
                                {0}};
    leat_error *error = leat__flags_read(flags, argc, argv);
    if (error) return error;
    printer self = {.as_csv = format && strcmp(format, "csv") == 0,
                    .on_terminal = isatty(STDOUT_FILENO)};
    if (format && !self.as_csv && strcmp(format, "json") != 0)
        return leat_error_new(LEAT__ERR_USAGE, "--format takes json or csv, not '%s'", format);
    if (query.since || query.until) query.kind = LEAT_LAKE_INCREMENTAL;
    if (query.kind && (query.as_of || read_optimized))
        return leat_error_fix(leat_error_new(LEAT__ERR_USAGE,
                                             "%s does not go with --since or --until",
                                             query.as_of ? "--as-of" : "--read-optimized"),
                              "leave it out; --until ends the range");
    if (read_optimized) query.kind = LEAT_LAKE_READ_OPTIMIZED;
    if (meta) query.flags = LEAT_LAKE_WITH_META;

    leat__lake_reading reading = {0};
    error = leat__lake_reading_open(place, query, &reading);
    if (!error) error = print_rows(&self, reading.view);
    leat__lake_reading_close(&reading);
    leat_buf_free(&self.json);
    leat_buf_free(&self.line);
    leat__arena_release(&self.arena);
    return error;
}
