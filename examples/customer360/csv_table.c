/* The header is the first line that names the required columns, under any separator. Whatever is
 * skipped, above it or below, must be unable to hold a sale: anything doubtful is an error. */
#include "csv_table.h"
#include "csv_date.h"
#include <stdlib.h>
#include <strings.h>

enum {
    MAX_TITLE_LINES = 100
};

struct csv_table {
    struct csv_lines *lines;
    char separator;
    struct csv_columns columns;
    size_t width;       /* The header's cells. */
    size_t named_width; /* The same, less empty ones at the end. */
    size_t hash_line;   /* The first sale that begins with '#', and the first that does not. */
    size_t plain_line;
    bool padded; /* The header has spaces after its separators, so those in the rows are no text. */
    struct csv_row row;
};

static bool starts_with(leat_bytes line, const char *prefix)
{
    size_t size = strlen(prefix);
    return line.size >= size && strncasecmp(line.data, prefix, size) == 0;
}

static size_t filled_width(const struct csv_row *row)
{
    size_t width = row->count;
    while (width && !csv_trim(row->cells[width - 1]).size)
        width--;
    return width;
}

/* Splits a line that need not be well formed. */
static bool try_split(struct csv_table *table, leat_bytes line, char separator)
{
    leat_error *error = csv_row_split(&table->row, line, separator, NULL);
    leat_error_free(error);
    return !error;
}

/* The separator under which `line` names the most columns; 0 if it is no header under any. */
static char best_separator(struct csv_table *table, leat_bytes line, const char *separators)
{
    char best = 0;
    int most = 1;
    for (; *separators; separators++) {
        /* Of a row with too many cells the first are enough, and the real split reports it. */
        if (!try_split(table, line, *separators) && table->row.count < CSV_MAX_COLUMNS) continue;
        if (table->row.count == CSV_MAX_COLUMNS && memchr(line.data, '"', line.size)) continue;
        int found = csv_columns_match(&table->row).found;
        if (found <= most) continue;
        most = found;
        best = *separators;
    }
    return best;
}

static void adopt_header(struct csv_table *table, const struct csv_columns *columns)
{
    table->columns = *columns;
    table->width = table->row.count;
    table->named_width = filled_width(&table->row);
    table->padded = table->width > 1 && starts_with(table->row.cells[1], " ");
}

static leat_error *read_header(struct csv_table *table, leat_bytes line)
{
    size_t number = csv_lines_number(table->lines);
    leat_error *error = csv_row_split(&table->row, line, table->separator, table->lines);
    if (!error) {
        struct csv_columns columns = csv_columns_match(&table->row);
        adopt_header(table, &columns);
        error = csv_columns_check(&columns);
    }
    return leat_error_wrap(error, "line %zu", number);
}

/* Sorting a file can leave its header below some of the sales. */
static bool looks_like_sale(struct csv_table *table, leat_bytes line)
{
    if (!line.size || starts_with(line, "#") || !try_split(table, line, table->separator) ||
        table->row.count < table->named_width)
        return false;
    leat_bytes date = csv_trim(table->row.cells[table->columns.index[COLUMN_DATE]]);
    int64_t time_ms;
    return csv_trim(table->row.cells[table->columns.index[COLUMN_QUANTITY]]).size &&
           (csv_date_parse(date, DATES_DMY, &time_ms) || csv_date_parse(date, DATES_MDY, &time_ms));
}

static leat_error *no_header(bool empty)
{
    if (empty) return leat_error_new(LEAT_ERR_BAD_RECORD, "the file is empty");
    return leat_error_fix(
        leat_error_new(LEAT_ERR_BAD_RECORD, "no header in the first %d lines", MAX_TITLE_LINES),
        "name the columns above the sales, as in "
        "InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID,Country");
}

static leat_error *find_header(struct csv_table *table)
{
    char separators[] = ",;\t|";
    leat_buf above = {0};
    leat_error *error = NULL, *near_miss = NULL;

    while (csv_lines_number(table->lines) < MAX_TITLE_LINES) {
        leat_bytes line;
        if ((error = csv_lines_next(table->lines, &line))) goto done;
        if (!line.data) break;
        if (line.size > 4 && starts_with(line, "sep=")) {
            separators[0] = ((const char *)line.data)[4];
            if (separators[0] & 0x80) separators[0] = ',';
        } else if ((table->separator = best_separator(table, line, separators))) {
            leat_error_free(near_miss);
            if ((near_miss = read_header(table, line))) continue;
            if (looks_like_sale(table, leat_buf_bytes(&above)))
                error = leat_error_fix(leat_error_new(LEAT_ERR_BAD_RECORD,
                                                      "line %zu: the header has sales above it",
                                                      csv_lines_number(table->lines)),
                                       "move it to the top");
            goto done;
        } else if (csv_trim(line).size) {
            leat_buf_clear(&above);
            leat_buf_append(&above, line);
        }
    }
    error = near_miss ? near_miss : no_header(!above.size);
    near_miss = NULL;
done:
    leat_error_free(near_miss);
    leat_buf_free(&above);
    return error;
}

leat_error *csv_table_open(struct csv_lines *lines, struct csv_table **out)
{
    struct csv_table *table = calloc(1, sizeof *table);
    if (!table) return leat_error_no_memory();
    table->lines = lines;
    leat_error *error = find_header(table);
    if (error)
        csv_table_close(table);
    else
        *out = table;
    return error;
}

bool csv_table_has(const struct csv_table *table, enum column column)
{
    return table->columns.index[column] >= 0;
}

/* Some shops number their invoices #1001, so a full row after a bare '#' is no comment. */
static bool is_comment(struct csv_table *table, leat_bytes line)
{
    char first = *(const char *)line.data;
    if (first == '`') return starts_with(line, "```");
    if (first != '#') return false;
    return starts_with(line, "# ") || !try_split(table, line, table->separator) ||
           table->row.count < table->named_width;
}

/* Files that were joined repeat the header, perhaps with the columns in another order. */
static bool is_header_again(struct csv_table *table)
{
    size_t index = (size_t)table->columns.index[COLUMN_QUANTITY];
    if (index < table->row.count && table->row.cells[index].size) {
        char first = *(const char *)table->row.cells[index].data;
        if (first == '-' || (first >= '0' && first <= '9')) return false;
    }
    struct csv_columns columns = csv_columns_match(&table->row);
    leat_error *error = csv_columns_check(&columns);
    leat_error_free(error);
    if (!error) adopt_header(table, &columns);
    return !error;
}

static leat_error *check_shape(struct csv_table *table, size_t number, bool begins_with_hash)
{
    size_t *first = begins_with_hash ? &table->hash_line : &table->plain_line;
    if (!*first) *first = number;
    if (table->hash_line && table->plain_line)
        return leat_error_fix(leat_error_new(LEAT_ERR_BAD_RECORD,
                                             "line %zu could be a sale or a comment",
                                             table->hash_line),
                              "put a space after its '#' to skip it, or remove the '#'");

    size_t count = table->row.count;
    if (count == table->width ||
        (count >= table->named_width && filled_width(&table->row) <= table->named_width))
        return NULL;
    return leat_error_fix(leat_error_new(LEAT_ERR_BAD_RECORD,
                                         "line %zu has %zu cell%s, but the header has %zu", number,
                                         count, count == 1 ? "" : "s", table->width),
                          count > table->width ? "put quotes around cells that hold the separator"
                                               : "complete the line, or remove it");
}

leat_error *csv_table_next(struct csv_table *table, struct csv_record *record)
{
    for (;;) {
        leat_bytes line;
        leat_error *error = csv_lines_next(table->lines, &line);
        record->line = 0;
        if (error || !line.data) return error;
        if (!line.size || is_comment(table, line)) continue;

        size_t number = csv_lines_number(table->lines);
        bool begins_with_hash = *(const char *)line.data == '#';
        if ((error = csv_row_split(&table->row, line, table->separator, table->lines)))
            return leat_error_wrap(error, "line %zu", number);
        if (!filled_width(&table->row) || is_header_again(table)) continue;
        if ((error = check_shape(table, number, begins_with_hash))) return error;

        record->line = number;
        for (int column = 0; column < COLUMN_COUNT; column++) {
            int index = table->columns.index[column];
            record->cells[column] = index < 0 ? LEAT_NULL : table->row.cells[index];
            if (table->padded) record->cells[column] = csv_trim(record->cells[column]);
        }
        return NULL;
    }
}

void csv_table_close(struct csv_table *table)
{
    if (!table) return;
    csv_row_free(&table->row);
    free(table);
}
