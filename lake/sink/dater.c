#include "lake/sink/dater.h"

#include "lake/rows/cells.h"
#include "lake/rows/keys.h"

static char *place_part(char *at, int64_t number)
{
    char room[LEAT__INTEGER_TEXT_BYTES];
    leat_bytes digits = leat__integer_text(room, number);
    *at++ = '_';
    return mempcpy(at, digits.data, digits.size);
}

/* Both texts are under 64 bytes, so each length takes one. */
void leat__dater_spell(leat__dater *dater, const leat__staging *staging)
{
    size_t instant_bytes = strlen(staging->instant);
    char *time = dater->cells, *number = mempcpy(time + 2, staging->instant, instant_bytes);
    char *end = mempcpy(number + 2, staging->instant, instant_bytes);
    end = place_part(place_part(end, staging->round->writer), (int64_t)staging->rows);
    time[0] = number[0] = LEAT__CELL_PRESENT;
    leat__binary_put_long(time + 1, (int64_t)instant_bytes);
    leat__binary_put_long(number + 1, end - number - 2);
    dater->time_bytes = (size_t)(number - time);
    dater->size = (size_t)(end - time);
    dater->row = staging->rows;
}
