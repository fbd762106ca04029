/** Sales from a CSV file as people save it. docs/customer360.md lists what is accepted.
 *
 *      csv_input (bytes) ► csv_lines (UTF-8) ► csv_row (cells) ► csv_table (columns)
 *                        ► csv_values (numbers and dates) ► csv_sales */
#ifndef CUSTOMER360_CSV_SALES_H
#define CUSTOMER360_CSV_SALES_H

#include "csv_date.h"
#include "csv_number.h"
#include "sale.h"
#include <stdio.h>

/** Zero means: work it out from the file, or else stop. */
struct csv_options {
    enum date_order dates;
    enum decimal_mark decimal;
    const char *encoding; /**< A name that iconv knows. */
    bool progress;        /**< Show it, if standard error is a terminal. */
    /** Told of anything that was assumed or left out. May be NULL. */
    void (*note)(const char *note, void *user);
    void *user;
};

struct csv_sales;

/** Checks the whole file; "-" is standard input. Errors name the line, column and value. */
leat_error *csv_sales_open(const char *path, const struct csv_options *options,
                           struct csv_sales **out);

/** The same for a stream. It and `name` must outlive the result, and the caller closes it. */
leat_error *csv_sales_open_stream(FILE *stream, const char *name, const struct csv_options *options,
                                  struct csv_sales **out);

/** The sale is borrowed for the call. An error ends the reading, which returns it. */
typedef leat_error *sale_visitor(const struct sale *sale, void *user);

leat_error *csv_sales_read(struct csv_sales *file, sale_visitor *visit, void *user);

void csv_sales_close(struct csv_sales *file);

#endif
