/** What one thread knows of the cluster: its brokers, a link to each, and who leads what. */
#ifndef LEAT_RUNTIME_WIRE_ATLAS_H
#define LEAT_RUNTIME_WIRE_ATLAS_H

#include "runtime/wire/link.h"

#define LEAT__NO_BROKER (-1)
/** After so many the brokers are asked in turn, since one that is cut off from the rest would give
 *  the same stale answer for ever. */
#define LEAT__TRUSTED_MISSES 4

typedef struct leat__broker {
    struct leat__broker *next;
    int32_t id; /**< LEAT__NO_BROKER for one of `bootstrap.servers`. */
    leat__link link;
    bool awaited; /**< For the owner: it has a request out there. */
} leat__broker;

typedef struct leat__lead {
    int32_t broker;
    int32_t epoch;
} leat__lead;

/** A topic's partitions. Start from `{.name = ...}`. */
typedef struct leat__chart {
    const char *name;
    leat__code code; /**< Kafka's word on the topic. It has no partitions unless that is 0. */
    leat_buf leads;  /**< A leat__lead for each partition. */
} leat__chart;

typedef struct leat__atlas {
    leat__kafka *kafka;
    int alarm;
    leat__broker *brokers;
    size_t broker_count;
    size_t turn; /**< Whom to ask next, when no link is open. */
    /** How often in a row the answers have led nowhere. The owner sets it. */
    int misses;
    const char *reason; /**< Of the latest failure of a call here, or NULL. */
    leat_buf request;
} leat__atlas;

/** False if memory ran out; it must be released even so. */
bool leat__atlas_init(leat__atlas *atlas, leat__kafka *kafka, int alarm);
void leat__atlas_hang_up(leat__atlas *atlas);
void leat__atlas_release(leat__atlas *atlas);

/** NULL if no such broker is known. A link lasts as long as the atlas. */
leat__link *leat__atlas_link(leat__atlas *atlas, int32_t broker);

/** Asks one broker, once, and updates the chart. `deadline` may be NULL. */
leat__code leat__atlas_survey(leat__atlas *atlas, leat__chart *chart, leat__deadline *deadline);

/** Asks one broker, once, who coordinates a transactional id, or else a group. */
leat__code leat__atlas_coordinator(leat__atlas *atlas, bool of_transaction, const char *key,
                                   leat__deadline *deadline, leat__address *out);

/** The pause after so many failures in a row. */
static inline int leat__wire_pause_ms(int misses)
{
    return misses < 8 ? 1 << misses : 250;
}

/** NULL if the topic has no such partition. */
static inline const leat__lead *leat__chart_lead(const leat__chart *chart, int32_t partition)
{
    const leat__lead *leads = (const void *)chart->leads.data;
    return (uint32_t)partition < chart->leads.size / sizeof *leads ? &leads[partition] : NULL;
}

#endif
