/** Dates and timestamps as columns hold them: days and microseconds since 1970, in UTC. */
#ifndef LEAT_LAKE_ROWS_TIMES_H
#define LEAT_LAKE_ROWS_TIMES_H

#include <leat/bytes.h>
#include <stdint.h>

#define LEAT__DAY_SECONDS 86400
#define LEAT__SECOND_MICROS 1000000

typedef enum leat__time_unit {
    LEAT__MICROS = 0,
    LEAT__MILLIS = 1,
    LEAT__NANOS = 2
} leat__time_unit;

static inline int64_t leat__floor_divide(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}

#define LEAT__FIRST_USUAL_DAY (-719162)
#define LEAT__LAST_USUAL_DAY 2932896

/** Whether it lies in the years 1 to 9999, which every reader can show. */
static inline bool leat__date_is_usual(int64_t days)
{
    return days >= LEAT__FIRST_USUAL_DAY && days <= LEAT__LAST_USUAL_DAY;
}

static inline bool leat__timestamp_is_usual(int64_t micros)
{
    const int64_t day = (int64_t)LEAT__DAY_SECONDS * LEAT__SECOND_MICROS;
    return micros >= LEAT__FIRST_USUAL_DAY * day && micros < (LEAT__LAST_USUAL_DAY + 1) * day;
}

/** Drops what is finer than a microsecond. False if it overflows. */
static inline bool leat__timestamp_from_count(int64_t count, leat__time_unit unit, int64_t *micros)
{
    if (unit == LEAT__MILLIS) return !__builtin_mul_overflow(count, 1000, micros);
    *micros = unit == LEAT__NANOS ? leat__floor_divide(count, 1000) : count;
    return true;
}

/* From ISO 8601. A timestamp with no zone is in UTC. */
bool leat__timestamp_from_text(leat_bytes text, int64_t *micros);
bool leat__date_from_text(leat_bytes text, int64_t *days);

#endif
