/** Dates and times as people and spreadsheets write them. */
#ifndef CUSTOMER360_CSV_DATE_H
#define CUSTOMER360_CSV_DATE_H

#include <leat/bytes.h>
#include <stdint.h>

enum date_order {
    DATES_UNKNOWN,
    DATES_DMY,
    DATES_MDY,
    DATES_YMD
};

/** False if `text` is no date. `order` matters only to three numbers of which the first is no
 *  four-digit year. With no zone it is UTC, and with no time midnight. */
bool csv_date_parse(leat_bytes text, enum date_order order, int64_t *time_ms);

/** Whether it is like 10-12-01, which is as often written year first as year last. */
bool csv_date_hides_year(leat_bytes text);

#endif
