/** How `erase.deadline.ms` is shared out. */
#ifndef LEAT_RUNTIME_ERASE_PACE_H
#define LEAT_RUNTIME_ERASE_PACE_H

#include <leat/settings.h>

/** The longest that any one of a scrub's waits may be: for more erasures, for Kafka's next segment,
 *  for a copy that holds up trimming, for the archive's grace, for an unwanted copy's removal. */
static inline int64_t leat__erase_wait_ms(const leat_settings *settings)
{
    return leat_settings_get_int(settings, "erase.deadline.ms") / 8;
}

/** How long Kafka may go on adding to a segment, with a margin for the clocks of other writers. */
static inline int64_t leat__segment_span_ms(int64_t segment_ms)
{
    return segment_ms < INT64_MAX / 2 ? segment_ms + segment_ms / 8 : segment_ms;
}

#endif
