/** Which of a store's entries have expired. Every field only grows, so an entry that has expired
 *  stays so under any later policy or clock. */
#ifndef LEAT_STATE_EXPIRY_H
#define LEAT_STATE_EXPIRY_H

#include "state/entry.h"
#include "state/ledger.pb-c.h"
#include <endian.h>

/** Times by the two clocks. */
typedef struct leat__times {
    int64_t stream_ms;
    int64_t wall_ms;
} leat__times;

typedef struct leat__expiry {
    leat__times now;     /**< A deadline at or before this has passed. */
    leat__times horizon; /**< An entry with no deadline has expired if it is older than this. */
} leat__expiry;

#define LEAT__NO_EXPIRY ((leat__expiry){{INT64_MIN, INT64_MIN}, {INT64_MIN, INT64_MIN}})

static inline int64_t leat__value_deadline(const leat__value *value)
{
    uint64_t deadline;
    memcpy(&deadline, (const char *)value->bytes.data + value->bytes.size - sizeof deadline,
           sizeof deadline);
    return (int64_t)le64toh(deadline);
}

/** For a value that is neither absent nor a mask. */
static inline bool leat__expired(const leat__expiry *expiry, const leat__value *value)
{
    if (!(value->marks & LEAT__DEADLINE_MARKS))
        return value->timestamp_ms < expiry->horizon.stream_ms ||
               value->written_ms < expiry->horizon.wall_ms;
    bool by_wall = value->marks & LEAT__MARK_WALL_DEADLINE;
    return leat__value_deadline(value) <= (by_wall ? expiry->now.wall_ms : expiry->now.stream_ms);
}

/** What a reader sees of a stored value; null if it is absent, masked or expired. */
static inline leat_bytes leat__visible(const leat__expiry *expiry, const leat__value *value)
{
    leat_bytes content = leat__value_content(value);
    return content.data && !leat__expired(expiry, value) ? content : LEAT_NULL;
}

static inline leat__expiry leat__expiry_read(const Leat__State__Expiry *message)
{
    return (leat__expiry){{message->now_stream_ms, message->now_wall_ms},
                          {message->horizon_stream_ms, message->horizon_wall_ms}};
}

static inline Leat__State__Expiry leat__expiry_message(leat__expiry expiry)
{
    Leat__State__Expiry message = LEAT__STATE__EXPIRY__INIT;
    message.now_stream_ms = expiry.now.stream_ms;
    message.now_wall_ms = expiry.now.wall_ms;
    message.horizon_stream_ms = expiry.horizon.stream_ms;
    message.horizon_wall_ms = expiry.horizon.wall_ms;
    return message;
}

#endif
