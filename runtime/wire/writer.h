/** The inside of a direct writer. It has no thread: the caller's makes each request, and waits.
 *
 *  Records are only listed until the commit, and encoded from where they lie. Each partition has
 * one batch out at a time, and sends it again under the same sequence number until the broker has
 * it, so nothing is doubled or reordered.
 *
 *  Once a request has gone unanswered, or a batch was given up, the writer is **spoilt**: that
 *  request may yet land in a later transaction. Its owner is told, and replaces it. */
#ifndef LEAT_RUNTIME_WIRE_WRITER_H
#define LEAT_RUNTIME_WIRE_WRITER_H

#include "runtime/wire/atlas.h"
#include "runtime/wire/batch.h"

/** Who wants the offset of an outlet's record. */
typedef struct leat__receipt {
    size_t index;
    int64_t *offset;
} leat__receipt;

/** One partition that is written to. */
typedef struct leat__outlet {
    int32_t topic;
    int32_t partition;
    int32_t sequence; /**< Of its next record. */

    /* Of the open transaction. */
    bool enrolled; /**< The coordinator knows that it takes part. */
    leat_buf outputs;
    leat_buf receipts;
    size_t delivered;

    /* Of the batch that is out. */
    leat__link *link;
    size_t flying;
    size_t batch_at;
    size_t batch_bytes;
} leat__outlet;

typedef struct leat__outlets {
    leat__chart chart;
    bool stale;
    leat_buf list; /**< By partition, a pointer to its outlet, or NULL. */
} leat__outlets;

typedef struct leat__wire_writer {
    leat__kafka *kafka;
    leat__atlas atlas;
    char *id;
    leat__wire_producer producer;
    int64_t timeout_ms;
    size_t batch_bytes;
    const char *const *names; /**< The owner may fill in more while the writer is open. */
    leat__outlets *topics;
    size_t topic_count;
    /** The group's, and the transactions'. They have links of their own, since a quota on records
     *  silences the link that carried those. */
    leat__link coordinators[2];
    bool located[2];
    bool spoilt;
    bool knows_clock;
    int64_t ahead_ms;

    /* Of the open transaction. */
    bool open;
    bool begun; /**< The coordinator may know of it. */
    leat__deadline deadline;
    leat__failure failure;
    leat_buf busy; /**< Pointers to the outlets that have records in it. */

    leat_buf chosen; /**< Pointers to the outlets of the request being made. */
    leat_buf request;
    leat_buf batches;
    leat__wire_packer packer;
} leat__wire_writer;

static inline leat__outlet **leat__outlets_in(const leat_buf *list, size_t *count)
{
    *count = list->size / sizeof(leat__outlet *);
    return (void *)list->data;
}

/* outlets.c */

/** Lists the records, once their partitions are known to exist. */
leat__outcome leat__outlets_add(leat__wire_writer *writer, const leat__output *outputs,
                                size_t count, int64_t *last_offset);

/** Forgets the transaction's records. */
void leat__outlets_clear(leat__wire_writer *writer);
void leat__outlets_release(leat__wire_writer *writer);

/** Asks for the topic's leaders until it has this partition, which may still lack a leader. */
leat__outcome leat__outlets_locate(leat__wire_writer *writer, int32_t topic, int32_t partition);

/** Writes the `chosen` outlets, which are in order, as an array of topics. */
void leat__outlets_write(leat__wire_writer *writer,
                         void (*write)(leat__wire_writer *, const leat__outlet *));

/** NULL if there is no such outlet. */
leat__outlet *leat__outlets_find(const leat__wire_writer *writer, leat_bytes topic,
                                 int32_t partition);

/** Notes the transaction's failure, unless it has one. `outlet` and `detail` may be NULL. */
leat__outcome leat__writer_fail(leat__wire_writer *writer, leat__code code, const char *detail,
                                const leat__outlet *outlet);

/** Waits before another try, and counts it in `*misses`. False if the time is up. */
bool leat__writer_pause(leat__wire_writer *writer, leat__deadline *deadline, int *misses);

/* produce.c */

/** Delivers every listed record. Their outlets are enrolled, and `busy` is in order. */
leat__outcome leat__produce(leat__wire_writer *writer);

#endif
