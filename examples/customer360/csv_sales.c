/* A file is read in passes, so memory does not grow with it. The first checks every row and settles
 * how dates and numbers are written. If some were in doubt at the time, a second checks those. Only
 * then does a pass hand out sales. */
#define _POSIX_C_SOURCE 200809L
#include "csv_sales.h"
#include "csv_values.h"
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    ROWS_PER_PROGRESS = 1 << 15
};

struct csv_sales {
    const char *name;
    struct csv_options options;
    FILE *own_stream;
    struct csv_input *input;
    struct csv_values values;
    int passes;
};

static void show_progress(const struct csv_sales *file, const char *verb, size_t rows)
{
    int percent = csv_input_percent(file->input);
    (void)fprintf(stderr, "\r\033[K%s %zu sales", verb, rows);
    if (percent >= 0) (void)fprintf(stderr, " (%d%%)", percent);
}

static void give_notes(const struct csv_sales *file, const struct csv_lines *lines,
                       const struct csv_table *table)
{
    char note[160];
    if (csv_lines_first_western(lines)) {
        (void)snprintf(note, sizeof note,
                       "line %zu is not UTF-8, so the file is read as Windows-1252; --encoding "
                       "names another",
                       csv_lines_first_western(lines));
        file->options.note(note, file->options.user);
    }
    for (enum column column = COLUMN_INVOICE; column <= COLUMN_DESCRIPTION; column++) {
        if (csv_table_has(table, column)) continue;
        (void)snprintf(note, sizeof note, "there is no column %s, so that field is null",
                       csv_column_name(column));
        file->options.note(note, file->options.user);
    }
    if (file->values.currency && strcmp(file->values.currency, "GBP") != 0) {
        (void)snprintf(note, sizeof note, "prices are in %s, and are not converted to pounds",
                       file->values.currency);
        file->options.note(note, file->options.user);
    }
}

/* With no `visit` it only checks. */
static leat_error *read_rows(struct csv_sales *file, struct csv_table *table, sale_visitor *visit,
                             void *user)
{
    bool progress = file->options.progress && isatty(STDERR_FILENO);
    leat_error *error = NULL;
    size_t rows = 0;
    for (;;) {
        struct csv_record record;
        struct sale sale;
        if ((error = csv_table_next(table, &record)) || !record.line) break;
        if ((error = csv_values_read(&file->values, &record, &sale))) break;
        if (visit && (error = leat_error_wrap(visit(&sale, user), "line %zu", record.line))) break;
        if (++rows % ROWS_PER_PROGRESS == 0 && progress)
            show_progress(file, visit ? "Read" : "Checked", rows);
    }
    if (progress && rows >= ROWS_PER_PROGRESS) (void)fputs("\r\033[K", stderr);
    return error;
}

static leat_error *make_pass(struct csv_sales *file, sale_visitor *visit, void *user)
{
    struct csv_lines *lines = NULL;
    struct csv_table *table = NULL;
    leat_error *error = NULL;

    if (file->passes++ && (error = csv_input_rewind(file->input))) goto done;
    if ((error = csv_lines_open(file->input, file->options.encoding, &lines))) goto done;
    if ((error = csv_table_open(lines, &table))) goto done;
    if ((error = read_rows(file, table, visit, user))) goto done;
    if (file->passes == 1 && file->options.note) give_notes(file, lines, table);
done:
    csv_table_close(table);
    csv_lines_close(lines);
    return error;
}

leat_error *csv_sales_open_stream(FILE *stream, const char *name, const struct csv_options *options,
                                  struct csv_sales **out)
{
    leat_error *error = NULL;
    bool again = false;
    struct csv_sales *file = calloc(1, sizeof *file);
    if (!file) return leat_error_no_memory();
    file->name = name;
    file->options = *options;
    file->values.dates.choice = (int)options->dates;
    file->values.decimal.choice = (int)options->decimal;

    if ((error = csv_input_open(stream, &file->input))) goto done;
    if ((error = make_pass(file, NULL, NULL))) goto done;
    if ((error = csv_values_settle(&file->values, &again))) goto done;
    if (again && (error = make_pass(file, NULL, NULL))) goto done;
    *out = file;
    file = NULL;
done:
    csv_sales_close(file);
    return leat_error_wrap(error, "%s", name);
}

leat_error *csv_sales_open(const char *path, const struct csv_options *options,
                           struct csv_sales **out)
{
    if (strcmp(path, "-") == 0) return csv_sales_open_stream(stdin, "standard input", options, out);
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return leat_error_new(errno == ENOENT ? LEAT_ERR_NOT_FOUND : LEAT_ERR_IO,
                              "cannot open %s: %s", path, strerror(errno));
    struct csv_sales *file = NULL;
    leat_error *error = csv_sales_open_stream(stream, path, options, &file);
    if (!file) {
        (void)fclose(stream);
        return error;
    }
    file->own_stream = stream;
    *out = file;
    return NULL;
}

leat_error *csv_sales_read(struct csv_sales *file, sale_visitor *visit, void *user)
{
    return leat_error_wrap(make_pass(file, visit, user), "%s", file->name);
}

void csv_sales_close(struct csv_sales *file)
{
    if (!file) return;
    csv_values_free(&file->values);
    csv_input_close(file->input);
    if (file->own_stream) (void)fclose(file->own_stream);
    free(file);
}
