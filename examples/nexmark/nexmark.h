/** Nexmark: an auction site's events, and six queries on them. See docs/nexmark.md. */
#ifndef NEXMARK_H
#define NEXMARK_H

#include <leat/leat.h>

/** `query` is "q1", "q2", "q3", "q5", "q7" or "q8". NULL for any other, or if memory ran out. */
leat_topology *nexmark_topology(const char *query);

#define NEXMARK_START_MS INT64_C(1700000040000) /* A whole minute. */
#define NEXMARK_PER_SECOND 10000
/** So many more events follow a plan's, all a minute later, to close every partition's windows. */
#define NEXMARK_CLOSING_EVENTS 5000

typedef struct nexmark_plan {
    int64_t events;
    int64_t per_second; /**< Of event time. */
} nexmark_plan;

typedef enum nexmark_kind {
    NEXMARK_PERSON,
    NEXMARK_AUCTION,
    NEXMARK_BID
} nexmark_kind;

typedef struct nexmark_event {
    nexmark_kind kind;
    int64_t time_ms;
    int64_t person;  /**< The new one, the seller or the bidder. */
    int64_t auction; /**< The new one, or the one that is bid for. */
    int64_t price;   /**< In cents: the bid, or an auction's lowest. */
    int64_t category;
    const char *name;
    const char *city;
    const char *state;
    uint64_t seed; /**< Of the text that no query looks at. */
} nexmark_event;

/** A pure function. Times never fall as `number` rises. */
nexmark_event nexmark_event_at(const nexmark_plan *plan, int64_t number);

/** "persons", "auctions" or "bids". */
const char *nexmark_topic(nexmark_kind kind);

/** The event as JSON, under its person's id or, for a bid, its auction's. It borrows `buf`, which
 *  is cleared first. The key and value are null if memory ran out. */
leat_record nexmark_record(const nexmark_event *event, leat_buf *buf);

#endif
