/** The table inside a file: finds its header and separator, and skips what is not a sale. */
#ifndef CUSTOMER360_CSV_TABLE_H
#define CUSTOMER360_CSV_TABLE_H

#include "csv_columns.h"

struct csv_record {
    size_t line;                    /**< Where the row begins; 0 after the last row. */
    leat_bytes cells[COLUMN_COUNT]; /**< Null for a column that the file lacks. */
};

struct csv_table;

/** Reads up to and including the header. Borrows `lines`. */
leat_error *csv_table_open(struct csv_lines *lines, struct csv_table **out);

bool csv_table_has(const struct csv_table *table, enum column column);

/** The cells are borrowed until the next call. */
leat_error *csv_table_next(struct csv_table *table, struct csv_record *record);

void csv_table_close(struct csv_table *table);

#endif
