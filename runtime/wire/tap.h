/** The inside of a direct reader.
 *
 *      scout --finds leaders--> taps <--deliveries-- a fetcher for each broker
 *                                |
 *                                +--> polls, which expand and decode
 *
 *  A tap is one assigned partition. Scout and fetchers are threads that block on their connections,
 *  so one silent broker holds up only its own partitions. One lock guards all that they share, and
 *  is held across no request.
 *
 *  Invariant: `next` is the first offset that no poll has covered, and a tap's deliveries run on
 *  from there to `fetch_offset` with no gap. So they can be dropped at any time and fetched again.
 *
 *  Memory: no fetch starts while a quarter of the budget waits for polls, and the fetches under way
 *  bring another quarter. Held taps keep what they have, up to the whole budget. */
#ifndef LEAT_RUNTIME_WIRE_TAP_H
#define LEAT_RUNTIME_WIRE_TAP_H

#include "runtime/wire/atlas.h"
#include "runtime/wire/unpack.h"

/** After an error that polls report. */
#define LEAT__TAP_REST_MS 1000

typedef struct leat__delivery {
    struct leat__delivery *next;
    leat__fetch_kind kind; /**< MESSAGES, even with none; GONE; or ERROR, with a text in `data`. */
    size_t bytes;
    int64_t from; /**< The offset that was asked for. */
    int64_t end;  /**< Where it leaves the tap, if nothing committed lies beyond; or -1. */
    leat__wire_piece piece;
    int64_t data[];
} leat__delivery;

typedef struct leat__fetcher leat__fetcher;

typedef struct leat__tap {
    int32_t tag;
    int32_t partition;

    size_t uses;  /**< The reader's list, and each request that names it. */
    bool stopped; /**< Nothing more is fetched. */
    bool held;
    int32_t broker; /**< Where to fetch: the leader, a replica that it named, or none. */
    leat__lead lead;
    int64_t survey_ms; /**< When the scout looks for the leader. */
    int64_t lease_ms;  /**< When to leave a replica. */
    int64_t missing_since_ms;
    int misses;
    const leat__fetcher *asked_by; /**< Only this one's answer counts. */
    int64_t fetch_offset;          /**< Or LEAT__LOG_START. */
    int32_t fetched_epoch;         /**< Of the leader that wrote the batch before, or -1. */
    bool from_start;               /**< Any offset will do that is the log's first. */
    int64_t high;
    int64_t told_end;
    int64_t asked_ms;
    int64_t answered_ms;
    size_t batch_bytes; /**< The largest of the latest delivery. */
    leat__delivery *first;
    leat__delivery *last;
    size_t queued_bytes;

    /* The polling thread's. */
    int64_t next;
    leat__wire_sheet *sheet; /**< Of the first delivery. */
    bool at_end;

    char topic[];
} leat__tap;

struct leat__fetcher {
    leat__fetcher *next;
    struct leat__taps *taps;
    int32_t broker;
    leat__address address;
    leat__thread *thread;
    leat__bell *bell;
    int alarm;
    bool waits_long; /**< Its request may stay out for longer than a new tap should wait. */

    /* Its thread's. */
    leat__link link;
    leat_buf request;
    leat_buf asked; /**< The taps of the request, in its order. */
    size_t turn;    /**< The tap to put first. */
    size_t found;   /**< In `asked`, the latest that the answer named. */
};

static inline leat__tap **leat__fetcher_asked(const leat__fetcher *fetcher, size_t *count)
{
    *count = fetcher->asked.size / sizeof(leat__tap *);
    return (void *)fetcher->asked.data;
}

typedef struct leat__taps {
    leat__kafka *kafka;
    leat__bell *bell; /**< The owner's. */
    size_t budget_bytes;
    leat__bell *scout_bell;
    int scout_alarm;

    pthread_mutex_t lock;
    bool closing;
    leat__tap **list; /**< By tag and partition. */
    size_t count;
    size_t free_bytes; /**< Queued for taps that are not held. */
    size_t held_bytes;
    int64_t restless_until_ms; /**< Taps have come or been let go lately, and more may. */
    int64_t rackless_until_ms; /**< A replica keeps failing, so only leaders are read. */
    leat__fetcher *fetchers;
    size_t fetcher_count;
} leat__taps;

/* tap.c. The caller holds the lock. */

/** With room for `data_bytes`. NULL if memory ran out. */
leat__delivery *leat__delivery_new(leat__fetch_kind kind, size_t data_bytes);
void leat__tap_deliver(leat__taps *taps, leat__tap *tap, leat__delivery *delivery);
/** Frees the first delivery. */
void leat__tap_pop(leat__taps *taps, leat__tap *tap);
/** Has the scout find its leader again, after a pause that grows with the failures in a row. */
void leat__tap_lose(leat__taps *taps, leat__tap *tap);
/** The same, after LEAT__TAP_REST_MS. */
void leat__tap_rest(leat__taps *taps, leat__tap *tap);
/** Tells the polls, and rests it. */
void leat__tap_fail(leat__taps *taps, leat__tap *tap, const char *reason);
/** Tells its fetcher that it may be fetched. */
void leat__tap_offer(leat__taps *taps, const leat__tap *tap);
void leat__tap_drop(leat__tap *tap);

leat__fetcher *leat__taps_fetcher(const leat__taps *taps, int32_t broker);
void leat__alarm_sound(int alarm);

/* Threads. */

void leat__scout_run(void *taps);
void leat__fetcher_run(void *fetcher);

/* fetched.c. These take the lock. They return what is wrong with the answer as a whole. */

leat__code leat__fetcher_take_starts(leat__fetcher *fetcher, leat__unpacker *answer);
leat__code leat__fetcher_take_records(leat__fetcher *fetcher, leat__unpacker *answer);

#endif
