/* Until a convention is settled each cell is read both ways. One that reads only one way settles
 * it; one that gives two values is a doubt. Once it is settled every cell must follow it. */
#include "csv_values.h"
#include "iso_time.h"
#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#define YEAR_10000_MS INT64_C(253402300800000)

struct cell {
    size_t line;
    enum column column;
    leat_bytes text;
};

/* The start of the text, safe for a terminal. */
static const char *show(leat_bytes text, char out[64])
{
    const unsigned char *bytes = text.data;
    size_t size = text.size > 56 ? 56 : text.size;
    while (size && size < text.size && (bytes[size] & 0xc0) == 0x80)
        size--;
    for (size_t i = 0; i < size; i++)
        out[i] = (char)(bytes[i] < ' ' || bytes[i] == 0x7f ? '?' : bytes[i]);
    (void)snprintf(out + size, 4, "%s", size < text.size ? "..." : "");
    return out;
}

static leat_error *bad_cell(const struct cell *cell, const char *what, const char *fix)
{
    char shown[64];
    leat_error *error = cell->text.size ? leat_error_new(LEAT_ERR_BAD_RECORD, "'%s' %s",
                                                         show(cell->text, shown), what)
                                        : leat_error_new(LEAT_ERR_BAD_RECORD, "the cell is empty");
    if (!cell->text.size) fix = "fill it in, or remove the line if it is no sale, such as a total";
    error =
        leat_error_wrap(error, "line %zu, column %s", cell->line, csv_column_name(cell->column));
    return leat_error_fix(error, "%s", fix);
}

static leat_error *against_convention(const struct cell *cell, const struct csv_convention *rule,
                                      const char *name)
{
    char what[96];
    if (!rule->proof_line) {
        (void)snprintf(what, sizeof what, "does not have the %s that was given", name);
        return bad_cell(cell, what, "check the option");
    }
    (void)snprintf(what, sizeof what, "has another %s than line %zu", name, rule->proof_line);
    return bad_cell(cell, what, "write the whole file one way");
}

static void settle(struct csv_convention *rule, int choice, const struct cell *cell)
{
    rule->choice = choice;
    rule->proof_line = cell->line;
}

/* A number in doubt reads as 0. */
static leat_error *parse_number(struct csv_convention *rule, const struct cell *cell,
                                struct csv_number *number)
{
    if (rule->choice && csv_number_parse(cell->text, (enum decimal_mark)rule->choice, number))
        return NULL;
    struct csv_number other;
    bool point = csv_number_parse(cell->text, DECIMAL_POINT, number);
    bool comma = csv_number_parse(cell->text, DECIMAL_COMMA, &other);
    if (!point && !comma) return bad_cell(cell, "is not a number", "write it like 6 or 2.55");
    if (rule->choice) return against_convention(cell, rule, "decimal mark");

    if (point != comma) {
        settle(rule, point ? DECIMAL_POINT : DECIMAL_COMMA, cell);
        if (comma) *number = other;
    } else if (number->milli != other.milli) {
        if (!rule->doubt)
            rule->doubt =
                bad_cell(cell, "could have decimals or thousands, and no other cell tells which",
                         "give --decimal comma or --decimal point");
        *number = (struct csv_number){.currency = number->currency};
    }
    return NULL;
}

static leat_error *read_number(struct csv_values *values, const struct cell *cell,
                               struct csv_number *number)
{
    leat_error *error = parse_number(&values->decimal, cell, number);
    if (error || !number->too_large) return error;
    return bad_cell(cell, "is too large", "keep to 15 digits");
}

static leat_error *read_whole(struct csv_values *values, const struct cell *cell, int64_t *whole)
{
    struct csv_number number = {0};
    leat_error *error = read_number(values, cell, &number);
    if (error) return error;
    if (number.too_precise || number.milli % 1000 || number.currency)
        return bad_cell(cell, "is not a whole number", "correct it");
    *whole = number.milli / 1000;
    return NULL;
}

static leat_error *read_price(struct csv_values *values, const struct cell *cell, int64_t *milli)
{
    struct csv_number number = {0};
    leat_error *error = read_number(values, cell, &number);
    if (error) return error;
    if (number.too_precise) return bad_cell(cell, "has more than three decimals", "round it");
    if (number.currency && !values->currency) {
        values->currency = number.currency;
        values->currency_line = cell->line;
    } else if (number.currency && strcmp(number.currency, values->currency) != 0) {
        char what[64];
        (void)snprintf(what, sizeof what, "is in another currency than line %zu",
                       values->currency_line);
        return bad_cell(cell, what, "convert the prices to one currency");
    }
    *milli = number.milli;
    return NULL;
}

static leat_error *parse_date(struct csv_convention *rule, const struct cell *cell,
                              int64_t *time_ms)
{
    bool given = rule->choice && !rule->proof_line;
    if (!given && csv_date_hides_year(cell->text))
        return bad_cell(cell, "could have its year first or last",
                        "give --dates dmy, --dates mdy or --dates ymd");
    if (rule->choice && csv_date_parse(cell->text, (enum date_order)rule->choice, time_ms))
        return NULL;
    if (iso_time_parse(cell->text, time_ms)) return NULL;

    int64_t other_ms = 0;
    bool day_first = csv_date_parse(cell->text, DATES_DMY, time_ms);
    bool month_first = csv_date_parse(cell->text, DATES_MDY, &other_ms);
    if (!day_first && !month_first)
        return bad_cell(cell, "is not a date", "write it like 2010-12-01 08:26:00");
    if (rule->choice) return against_convention(cell, rule, "order of day and month");

    if (day_first != month_first) {
        settle(rule, day_first ? DATES_DMY : DATES_MDY, cell);
        if (month_first) *time_ms = other_ms;
    } else if (*time_ms != other_ms && !rule->doubt) {
        rule->doubt =
            bad_cell(cell, "could have its day or its month first, and no other date tells which",
                     "give --dates dmy or --dates mdy");
    }
    return NULL;
}

static leat_error *read_date(struct csv_values *values, struct cell cell, leat_bytes clock,
                             int64_t *time_ms)
{
    if (clock.size && cell.text.size) {
        int size = snprintf(values->date, sizeof values->date, "%.*s %.*s", LEAT_FORMAT(cell.text),
                            LEAT_FORMAT(clock));
        if (size < 0 || (size_t)size >= sizeof values->date)
            return bad_cell(&cell, "is not a date with the Time beside it", "correct them");
        cell.text = (leat_bytes){values->date, (size_t)size};
    }
    leat_error *error = parse_date(&values->dates, &cell, time_ms);
    /* To Kafka's producer a timestamp of 0 means now. */
    if (error || (*time_ms > 0 && *time_ms < YEAR_10000_MS)) return error;
    return bad_cell(&cell, "is not after the start of 1970 and before the year 10000",
                    "correct it");
}

static bool means_nothing(leat_bytes text)
{
    static const char *const words[] = {"nan",  "null", "none", "na", "n/a",
                                        "#n/a", "<na>", "\\n",  "-"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (strlen(words[i]) == text.size && strncasecmp(text.data, words[i], text.size) == 0)
            return true;
    return text.size == 0;
}

static size_t span(leat_bytes text, size_t at, char least, char most)
{
    const char *bytes = text.data;
    while (at < text.size && bytes[at] >= least && bytes[at] <= most)
        at++;
    return at;
}

/* 17850.0 becomes 17850. 17.000 stays, since it may be thousands. */
static leat_bytes without_zero_decimals(leat_bytes id)
{
    const char *text = id.data;
    size_t digits = span(id, 0, '0', '9');
    if (digits && digits < id.size && (text[digits] == '.' || text[digits] == ',') &&
        span(id, digits + 1, '0', '0') == id.size && (digits > 3 || id.size - digits != 4))
        id.size = digits;
    return id;
}

/* An id is text, but a spreadsheet or a data frame may have dressed it as a number. */
static leat_error *read_customer(struct csv_values *values, const struct cell *cell, leat_bytes *id)
{
    const char *text = cell->text.data;
    size_t size = cell->text.size, digits = span(cell->text, 0, '0', '9');
    *id = without_zero_decimals(cell->text);
    if (!digits) {
        if (means_nothing(cell->text))
            *id = LEAT_NULL;
        else if (text[0] == '#' && strchr("!?#", text[size - 1]))
            return bad_cell(cell, "is a spreadsheet's error", "mend its formula");
        return NULL;
    }
    if (digits == id->size) return NULL;

    struct csv_number number;
    if (span(cell->text, size - 1, '0', '9') != size) return NULL;
    if (!csv_number_parse(cell->text, DECIMAL_POINT, &number) &&
        !csv_number_parse(cell->text, DECIMAL_COMMA, &number))
        return NULL;
    if (memchr(text, 'e', size) || memchr(text, 'E', size)) {
        if (isalpha((unsigned char)text[digits]) && !memchr(text, '+', size))
            return NULL; /* 12E45 */
        return bad_cell(cell, "has been rounded by a spreadsheet", "format the column as text");
    }
    int64_t whole = 0;
    leat_error *error = read_whole(values, cell, &whole);
    if (error) return error;
    (void)snprintf(values->customer, sizeof values->customer, "%" PRId64, whole);
    *id = leat_text(values->customer);
    return NULL;
}

leat_error *csv_values_read(struct csv_values *values, const struct csv_record *record,
                            struct sale *sale)
{
    struct cell cells[COLUMN_COUNT];
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        cells[column] = (struct cell){record->line, column, csv_trim(record->cells[column])};
        if (record->cells[column].size > CSV_MAX_CELL_BYTES)
            return bad_cell(&cells[column], "is longer than the limit of 16 KiB",
                            "shorten it, or look for a stray quote");
    }
    sale->invoice = without_zero_decimals(cells[COLUMN_INVOICE].text);
    sale->sku = without_zero_decimals(cells[COLUMN_SKU].text);
    sale->description = record->cells[COLUMN_DESCRIPTION];
    sale->country = cells[COLUMN_COUNTRY].text;

    leat_error *error = read_whole(values, &cells[COLUMN_QUANTITY], &sale->quantity);
    if (!error)
        error = read_date(values, cells[COLUMN_DATE], cells[COLUMN_CLOCK].text, &sale->time_ms);
    if (!error) error = read_price(values, &cells[COLUMN_PRICE], &sale->unit_price_milli);
    if (!error) error = read_customer(values, &cells[COLUMN_CUSTOMER], &sale->customer);
    return error;
}

leat_error *csv_values_settle(struct csv_values *values, bool *again)
{
    struct csv_convention *rules[] = {&values->dates, &values->decimal};
    *again = false;
    for (int i = 0; i < 2; i++) {
        leat_error *doubt = rules[i]->doubt;
        rules[i]->doubt = NULL;
        if (doubt && !rules[i]->choice) return doubt;
        *again |= doubt != NULL;
        leat_error_free(doubt);
    }
    return NULL;
}

void csv_values_free(struct csv_values *values)
{
    leat_error_free(values->dates.doubt);
    leat_error_free(values->decimal.doubt);
}
