/** Printing text that came from elsewhere. Control characters are escaped, so none of it can
 *  drive the terminal or forge a line. */
#ifndef LEAT_CLI_COMMAND_PRINT_H
#define LEAT_CLI_COMMAND_PRINT_H

#include "cli/formats.h"
#include <leat/error.h>

#define LEAT__TABLE_COLUMNS 8

/** Prints one line on standard output. */
void leat__print_line(const char *format, ...) LEAT_PRINTF(1, 2);

/** The same on standard error. */
void leat__print_remark(const char *format, ...) LEAT_PRINTF(1, 2);

/** "s", unless `count` is 1. */
const char *leat__plural(size_t count);

/** Cells are added row by row. It starts zeroed, but for `columns`. */
typedef struct leat__text_table {
    size_t columns;
    size_t count;
    size_t widths[LEAT__TABLE_COLUMNS];
    leat_buf cells;
} leat__text_table;

void leat__text_table_add(leat__text_table *table, const char *format, ...) LEAT_PRINTF(2, 3);

/** Prints the table with its columns aligned, and frees it. */
leat_error *leat__text_table_print(leat__text_table *table);

#endif
