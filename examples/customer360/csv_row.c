/* RFC 4180, except that spaces may surround a quoted cell, and a quote inside an unquoted cell is
 * text. Most lines have no quotes, and their cells are borrowed from the line. The others are
 * copied, since they may span lines. */
#include "csv_row.h"

struct cursor {
    const char *at, *end;
};

static struct cursor cursor_over(leat_bytes line)
{
    return (struct cursor){line.data, (const char *)line.data + line.size};
}

static leat_bytes take_until(struct cursor *cursor, char stop)
{
    const char *start = cursor->at, *found = memchr(start, stop, (size_t)(cursor->end - start));
    cursor->at = found ? found : cursor->end;
    return (leat_bytes){start, (size_t)(cursor->at - start)};
}

static void skip_spaces(struct cursor *cursor)
{
    while (cursor->at < cursor->end && *cursor->at == ' ')
        cursor->at++;
}

static leat_error *quote_error(const struct csv_row *row, const char *what)
{
    return leat_error_fix(leat_error_new(LEAT_ERR_BAD_RECORD, "the quoted cell in column %zu %s",
                                         row->count + 1, what),
                          "end the cell with a quote, and double any quote inside it");
}

/* The cursor is on the opening quote, and ends after the closing one. */
static leat_error *copy_quoted(struct csv_row *row, struct cursor *cursor, struct csv_lines *lines)
{
    cursor->at++;
    for (;;) {
        leat_buf_append(&row->text, take_until(cursor, '"'));
        if (row->text.size > CSV_MAX_ROW_BYTES)
            return quote_error(row, "does not end within the limit of 1 MiB");
        if (cursor->at < cursor->end) {
            if (++cursor->at == cursor->end || *cursor->at != '"') return NULL;
            leat_buf_append(&row->text, (leat_bytes){cursor->at++, 1});
            continue;
        }
        if (!lines) return NULL;
        leat_bytes line;
        leat_error *error = csv_lines_next(lines, &line);
        if (error) return error;
        if (!line.data) return quote_error(row, "never ends");
        leat_buf_append(&row->text, LEAT_LITERAL("\n"));
        *cursor = cursor_over(line);
    }
}

static leat_error *copy_cell(struct csv_row *row, struct cursor *cursor, char separator,
                             struct csv_lines *lines)
{
    struct cursor quoted = *cursor;
    skip_spaces(&quoted);
    if (quoted.at == quoted.end || *quoted.at != '"') {
        leat_buf_append(&row->text, take_until(cursor, separator));
        return NULL;
    }
    *cursor = quoted;
    leat_error *error = copy_quoted(row, cursor, lines);
    if (error) return error;
    skip_spaces(cursor);
    if (cursor->at == cursor->end || *cursor->at == separator) return NULL;
    return quote_error(row, "has text after its closing quote");
}

/* The buffer may move as it grows, so copied cells learn their addresses last. */
static leat_error *place_cells(struct csv_row *row)
{
    const char *at = leat_buf_bytes(&row->text).data;
    if (!at) return leat_error_no_memory();
    for (size_t i = 0; i < row->count; at += row->cells[i++].size)
        row->cells[i].data = at;
    return NULL;
}

leat_error *csv_row_split(struct csv_row *row, leat_bytes line, char separator,
                          struct csv_lines *lines)
{
    struct cursor cursor = cursor_over(line);
    bool has_quotes = memchr(line.data, '"', line.size) != NULL;
    if (has_quotes) leat_buf_clear(&row->text);

    for (row->count = 0; row->count < CSV_MAX_COLUMNS; cursor.at++) {
        if (has_quotes) {
            size_t start = row->text.size;
            leat_error *error = copy_cell(row, &cursor, separator, lines);
            if (error) return error;
            row->cells[row->count++].size = row->text.size - start;
        } else {
            row->cells[row->count++] = take_until(&cursor, separator);
        }
        if (cursor.at == cursor.end) return has_quotes ? place_cells(row) : NULL;
    }
    return leat_error_new(LEAT_ERR_TOO_LARGE, "the row has more than the limit of %d columns",
                          CSV_MAX_COLUMNS);
}

void csv_row_free(struct csv_row *row)
{
    leat_buf_free(&row->text);
}

/* Control characters count, and with them the Ctrl-Z that ends a DOS file. */
static bool is_blank(unsigned char byte)
{
    return byte <= ' ' && byte != '\x1b';
}

leat_bytes csv_trim(leat_bytes cell)
{
    const unsigned char *text = cell.data;
    size_t start = 0, end = cell.size;
    while (start < end) {
        if (is_blank(text[start]))
            start += 1;
        else if (is_blank(text[end - 1]))
            end -= 1;
        else if (end - start >= 2 && text[start] == 0xc2 && text[start + 1] == 0xa0)
            start += 2;
        else if (end - start >= 2 && text[end - 2] == 0xc2 && text[end - 1] == 0xa0)
            end -= 2;
        else
            break;
    }
    return start || end < cell.size ? (leat_bytes){text + start, end - start} : cell;
}
