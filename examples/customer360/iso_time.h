/** Times as ISO 8601 text and as milliseconds since 1970, with no locale or zone database. */
#ifndef CUSTOMER360_ISO_TIME_H
#define CUSTOMER360_ISO_TIME_H

#include <leat/bytes.h>
#include <stdint.h>

#define MS_PER_DAY INT64_C(86400000)
#define ISO_TIME_SIZE sizeof "2010-12-01T08:26:00.000Z"

/** Reads `2010-12-01T08:26[:00[.000]][Z|+01[:00]]`, where a space may stand for the T. With no zone
 *  it is UTC. Digits beyond the millisecond are dropped. */
bool iso_time_parse(leat_bytes text, int64_t *time_ms);

/** Writes a time from 1970 to 9999 into `out`, in UTC, with milliseconds only if it has any. */
leat_bytes iso_time_format(int64_t time_ms, char out[ISO_TIME_SIZE]);

/** The time at which a day of the years 1 to 9999 begins. False if there is no such day. */
bool iso_time_of_day(int year, int month, int day, int64_t *time_ms);

#endif
