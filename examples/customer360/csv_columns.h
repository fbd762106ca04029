/** The columns of a file of sales, and the names that they go by. */
#ifndef CUSTOMER360_CSV_COLUMNS_H
#define CUSTOMER360_CSV_COLUMNS_H

#include "csv_row.h"

enum column {
    COLUMN_QUANTITY,
    COLUMN_DATE,
    COLUMN_PRICE,
    COLUMN_CUSTOMER,
    COLUMN_COUNTRY,
    /* A file may lack these. */
    COLUMN_INVOICE,
    COLUMN_SKU,
    COLUMN_DESCRIPTION,
    COLUMN_CLOCK, /**< The time of day, where it is kept apart from the date. */
    COLUMN_COUNT
};

struct csv_columns {
    int index[COLUMN_COUNT]; /**< Among the cells; -1 if the file has no such column. */
    int rival[COLUMN_COUNT]; /**< Another cell with as good a claim, or -1. */
    int found;
};

/** Reads `row` as a header. */
struct csv_columns csv_columns_match(const struct csv_row *row);

/** Says which required columns are missing, or which is there twice. */
leat_error *csv_columns_check(const struct csv_columns *columns);

const char *csv_column_name(enum column column);

#endif
