/** Splitting lines into cells. */
#ifndef CUSTOMER360_CSV_ROW_H
#define CUSTOMER360_CSV_ROW_H

#include "csv_lines.h"

#define CSV_MAX_COLUMNS 1024

/** Start from zeros, and free with csv_row_free(). */
struct csv_row {
    size_t count;
    leat_bytes cells[CSV_MAX_COLUMNS];
    leat_buf text;
};

/** Splits the row that begins with `line`, taking more from `lines` while a quote is open. With no
 *  `lines`, the end of the line closes the quote. Cells are borrowed until the next line is read.
 */
leat_error *csv_row_split(struct csv_row *row, leat_bytes line, char separator,
                          struct csv_lines *lines);

void csv_row_free(struct csv_row *row);

/** Without the spaces, no-break spaces and NULs at either end. */
leat_bytes csv_trim(leat_bytes cell);

#endif
