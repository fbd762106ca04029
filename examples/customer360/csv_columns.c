/* Names are compared by their letters and digits alone, in lower case. An earlier name in a list
 * beats a later one, so a file with both UnitPrice and Price uses UnitPrice. */
#include "csv_columns.h"
#include <ctype.h>

enum {
    MAX_NAMES = 8,
    MAX_NAME_BYTES = 24
};

static const struct {
    const char *title;
    const char *names[MAX_NAMES];
} known[COLUMN_COUNT] = {
    [COLUMN_QUANTITY] = {"Quantity", {"quantity", "qty"}},
    [COLUMN_DATE] = {"InvoiceDate", {"invoicedate", "datetime", "timestamp", "date"}},
    [COLUMN_PRICE] = {"UnitPrice", {"unitprice", "unitpricegbp", "price", "pricegbp"}},
    [COLUMN_CUSTOMER] = {"CustomerID", {"customerid", "customerno", "customernumber", "customer"}},
    [COLUMN_COUNTRY] = {"Country", {"country"}},
    [COLUMN_INVOICE] = {"InvoiceNo", {"invoiceno", "invoicenumber", "invoiceid", "invoice"}},
    [COLUMN_SKU] = {"StockCode", {"stockcode", "sku", "productcode"}},
    [COLUMN_DESCRIPTION] = {"Description", {"description"}},
    [COLUMN_CLOCK] = {"Time", {"invoicetime", "time"}},
};

const char *csv_column_name(enum column column)
{
    return known[column].title;
}

/* Too long a name becomes empty. */
static void simplify(leat_bytes cell, char name[MAX_NAME_BYTES])
{
    const unsigned char *text = cell.data;
    size_t size = 0;
    for (size_t i = 0; i < cell.size && size < MAX_NAME_BYTES; i++)
        if (text[i] < 0x80 && isalnum(text[i])) name[size++] = (char)tolower(text[i]);
    name[size < MAX_NAME_BYTES ? size : 0] = '\0';
}

static int rank_of(const char *name, int column)
{
    for (int rank = 0; rank < MAX_NAMES && known[column].names[rank]; rank++)
        if (strcmp(name, known[column].names[rank]) == 0) return rank;
    return MAX_NAMES;
}

struct csv_columns csv_columns_match(const struct csv_row *row)
{
    struct csv_columns columns = {0};
    int best[COLUMN_COUNT];
    for (int column = 0; column < COLUMN_COUNT; column++) {
        columns.index[column] = columns.rival[column] = -1;
        best[column] = MAX_NAMES;
    }
    for (size_t i = 0; i < row->count; i++) {
        char name[MAX_NAME_BYTES];
        simplify(row->cells[i], name);
        for (int column = 0; column < COLUMN_COUNT; column++) {
            int rank = rank_of(name, column);
            if (rank == MAX_NAMES || rank > best[column]) continue;
            columns.found += best[column] == MAX_NAMES;
            columns.rival[column] = rank == best[column] ? columns.index[column] : -1;
            columns.index[column] = (int)i;
            best[column] = rank;
        }
    }
    if (columns.index[COLUMN_DATE] < 0) { /* On its own, Time holds the date too. */
        columns.index[COLUMN_DATE] = columns.index[COLUMN_CLOCK];
        columns.index[COLUMN_CLOCK] = -1;
    }
    return columns;
}

leat_error *csv_columns_check(const struct csv_columns *columns)
{
    char missing[80] = "";
    size_t size = 0;
    for (int column = 0; column < COLUMN_COUNT; column++) {
        if (columns->rival[column] >= 0)
            return leat_error_fix(leat_error_new(LEAT_ERR_BAD_RECORD,
                                                 "columns %d and %d of the header are both %s",
                                                 columns->rival[column] + 1,
                                                 columns->index[column] + 1, known[column].title),
                                  "remove or rename one");
        if (column < COLUMN_INVOICE && columns->index[column] < 0)
            size += (size_t)snprintf(missing + size, sizeof missing - size, "%s%s",
                                     size ? ", " : "", known[column].title);
    }
    if (!size) return NULL;
    return leat_error_fix(leat_error_new(LEAT_ERR_BAD_RECORD, "the header lacks %s", missing),
                          "add or rename the columns");
}
