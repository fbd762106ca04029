/** The cells of a new row's commit time and sequence number, which is INSTANT_WRITER_N. They are
 *  kept spelled out and counted up in place, since mostly only the last digit changes. */
#ifndef LEAT_LAKE_SINK_DATER_H
#define LEAT_LAKE_SINK_DATER_H

#include "lake/sink/staging.h"

/** Start with `{0}`. */
typedef struct leat__dater {
    uint64_t row; /**< The N that is spelled out, if `size` is not 0. */
    size_t time_bytes, size;
    char cells[2 * (2 + LEAT__INSTANT_BYTES) + 2 * sizeof "_18446744073709551615"];
} leat__dater;

void leat__dater_spell(leat__dater *dater, const leat__staging *staging);

/** Both cells of the round's next row, until that is counted. */
static inline leat_bytes leat__dater_cells(leat__dater *dater, const leat__staging *staging)
{
    if (!dater->size || dater->row != staging->rows) leat__dater_spell(dater, staging);
    return (leat_bytes){dater->cells, dater->size};
}

/** The second of those cells. */
static inline leat_bytes leat__dater_number(const leat__dater *dater)
{
    return (leat_bytes){dater->cells + dater->time_bytes, dater->size - dater->time_bytes};
}

static inline void leat__dater_count(leat__dater *dater, leat__staging *staging)
{
    char *digit = dater->cells + dater->size - 1;
    for (; *digit == '9'; digit--)
        *digit = '0';
    if (*digit == '_')
        dater->size = 0;
    else
        ++*digit;
    dater->row = ++staging->rows;
}

#endif
