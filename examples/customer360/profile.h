/** What is known of one customer, and the row that stores it. */
#ifndef CUSTOMER360_PROFILE_H
#define CUSTOMER360_PROFILE_H

#include <leat/serde.h>

struct profile {
    leat_bytes customer;
    int64_t lines;
    int64_t returns;
    int64_t units;
    int64_t spend_milli; /**< In thousandths of a pound. */
    int64_t first_seen_ms;
    int64_t last_seen_ms;
    leat_bytes country; /**< Of the latest sale; among equals, the last in byte order. */
};

/** The row, in `arena`. Null if memory ran out. */
leat_bytes profile_encode(const struct profile *profile, leat_arena *arena);

/** `*profile` borrows from `row`. Errors: LEAT_ERR_CORRUPT, LEAT_ERR_VERSION. */
leat_error *profile_decode(leat_bytes row, struct profile *profile);

/** Shows a row as a JSON object. */
extern const leat_serde profile_serde;

#endif
