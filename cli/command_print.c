#include "cli/command_print.h"

#include "base/text.h"
#include <stdio.h>

enum {
    GAP = 2,
    WIDEST = 60 /* A longer cell shifts its own row, and no other. */
};

void leat__print_line(const char *format, ...)
{
    char line[LEAT__LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    leat__format_line(line, format, arguments);
    va_end(arguments);
    puts(line);
}

void leat__print_remark(const char *format, ...)
{
    char line[LEAT__LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    leat__format_line(line, format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "%s\n", line);
}

const char *leat__plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static size_t width_of(const char *cell)
{
    size_t characters = 0;
    for (; *cell; cell++)
        characters += ((unsigned char)*cell & 0xC0) != 0x80;
    return characters < WIDEST ? characters : WIDEST;
}

void leat__text_table_add(leat__text_table *table, const char *format, ...)
{
    char cell[LEAT__LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    leat__format_line(cell, format, arguments);
    va_end(arguments);
    size_t *width = &table->widths[table->count++ % table->columns];
    if (width_of(cell) > *width) *width = width_of(cell);
    leat_buf_append(&table->cells, (leat_bytes){cell, strlen(cell) + 1});
}

leat_error *leat__text_table_print(leat__text_table *table)
{
    bool failed = table->cells.failed;
    const char *cell = table->cells.data;
    size_t owed = 0; /* Spaces wait for the next text, so that no line ends in any. */
    for (size_t i = 0; !failed && i < table->count; i++, cell += strlen(cell) + 1) {
        size_t column = i % table->columns;
        if (*cell) printf("%*s%s", (int)owed, "", cell);
        owed = (*cell ? 0 : owed) + table->widths[column] - width_of(cell) + GAP;
        if (column + 1 < table->columns) continue;
        putchar('\n');
        owed = 0;
    }
    leat_buf_free(&table->cells);
    return failed ? leat_error_no_memory() : NULL;
}
