/** Turning a row's cells into a sale, and learning on the way how its file writes them. */
#ifndef CUSTOMER360_CSV_VALUES_H
#define CUSTOMER360_CSV_VALUES_H

#include "csv_sales.h"
#include "csv_table.h"

/** Keeps the largest sale well within Kafka's default limit on a message. */
#define CSV_MAX_CELL_BYTES 16384

/** A question that a file answers once for all its rows. */
struct csv_convention {
    int choice;        /**< 0 until an option or a cell settles it. */
    size_t proof_line; /**< Of that cell. */
    leat_error *doubt; /**< About the first cell that could be read both ways before then. */
};

/** Start from zeros, with any choices that options make. */
struct csv_values {
    struct csv_convention dates;   /**< An enum date_order. */
    struct csv_convention decimal; /**< An enum decimal_mark. */
    const char *currency;
    size_t currency_line;
    char customer[24];
    char date[128];
};

/** `*sale` borrows from both. It may be wrong while there is a doubt. */
leat_error *csv_values_read(struct csv_values *values, const struct csv_record *record,
                            struct sale *sale);

/** After the last row: fails if a doubt is left, and sets `*again` if one has been settled, since
 *  the cells in doubt are yet to be checked. */
leat_error *csv_values_settle(struct csv_values *values, bool *again);

void csv_values_free(struct csv_values *values);

#endif
