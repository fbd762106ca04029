/** Numbers as people and spreadsheets write them, read exactly. */
#ifndef CUSTOMER360_CSV_NUMBER_H
#define CUSTOMER360_CSV_NUMBER_H

#include <leat/bytes.h>
#include <stdint.h>

enum decimal_mark {
    DECIMAL_UNKNOWN,
    DECIMAL_POINT,
    DECIMAL_COMMA
};

struct csv_number {
    int64_t milli;        /**< The number times 1,000, unless one of the next two is set. */
    bool too_large;       /**< It has more than 15 digits before the mark. */
    bool too_precise;     /**< It has more than three decimals, beyond a double's noise. */
    const char *currency; /**< The code of its sign, such as "GBP"; NULL if it has none. */
};

/** False if `text` is no number where `mark` is the decimal mark. */
bool csv_number_parse(leat_bytes text, enum decimal_mark mark, struct csv_number *number);

#endif
