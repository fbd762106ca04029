/** The one door from the runtime to Kafka, the clock and threads. runtime/rdkafka_*.c and
 *  runtime/wire stand behind it in a real node, and a model in the simulator.
 *
 *  Calls may block, each for a bounded time, so the runtime holds no mutex across any but `now_ms`,
 *  `wall_ms`, `random` and `bell_ring`. Errors are LEAT_ERR_UNAVAILABLE where trying again may
 *  help, and LEAT_ERR_KAFKA, LEAT_ERR_DENIED or LEAT_ERR_SETTING where it will not. The platform
 * logs that Kafka is out of reach, and that it is back, once each. `close` calls accept NULL. */
#ifndef LEAT_RUNTIME_PLATFORM_H
#define LEAT_RUNTIME_PLATFORM_H

#include "base/log.h"
#include "topology/task.h"
#include <leat/settings.h>

#define LEAT__MEMBER_ID_BYTES 256
#define LEAT__METADATA_BYTES 96
#define LEAT__ACL_FIX                                                                              \
    "allow it in the ACLs of this Kafka user; the application's commands `check` and `plan` name " \
    "what is needed"
#define LEAT__OPEN_TRANSACTION_FIX                                                                 \
    "wait for Kafka to end it; if it outlasts transaction.timeout.ms, look for it with "           \
    "`kafka-transactions.sh find-hanging`, and read docs/recovery.md before you abort it"

typedef struct leat__platform leat__platform;
typedef struct leat__thread leat__thread;
typedef struct leat__bell leat__bell;
typedef struct leat__member leat__member;
typedef struct leat__reader leat__reader;
typedef struct leat__batch leat__batch;
typedef struct leat__writer leat__writer;

typedef struct leat__topic_info {
    int32_t partitions; /**< 0: the topic does not exist. */
    leat__topic_id id;
    uint32_t denied; /**< The operations that the broker would refuse, as in topic_rules.h. */
    bool told;       /**< False if it does not say. `denied` is then 0. */
} leat__topic_info;

/** A partition, with an offset that a call takes or fills in. */
typedef struct leat__place {
    const char *topic;
    int32_t partition;
    int64_t offset;
    char metadata[LEAT__METADATA_BYTES]; /**< Of a committed offset; cut short if it is longer. */
} leat__place;

/** For list_offsets, beside times from 0 up. */
enum {
    LEAT__HIGH_WATERMARK = -1,
    LEAT__LOG_START = -2,
    LEAT__LAST_STABLE = -3
};

typedef struct leat__identity {
    char member_id[LEAT__MEMBER_ID_BYTES]; /**< Empty while it is no member. */
    int32_t generation;
} leat__identity;

typedef struct leat__listing {
    bool stable;
    const char **member_ids;
    size_t member_count;
} leat__listing;

typedef enum leat__fetch_kind {
    LEAT__FETCH_MESSAGES, /**< A run of messages from one partition, in order. */
    LEAT__FETCH_END,      /**< Nothing committed lies between the last message and `offset`. */
    LEAT__FETCH_GONE,     /**< The offset asked for is outside the log. Reading has stopped. */
    LEAT__FETCH_ERROR     /**< Reading fails, and not just for want of a broker. */
} leat__fetch_kind;

typedef struct leat__fetch {
    leat__fetch_kind kind;
    int32_t topic; /**< As given to `reader_assign`. */
    int32_t partition;
    const leat__message *messages; /**< A record with no timestamp has -1. */
    size_t message_count;
    int64_t offset;
    const char *reason; /**< For LEAT__FETCH_ERROR. */
} leat__fetch;

/** What one poll brought. It owns everything that it points to. */
struct leat__batch {
    const leat__fetch *fetches;
    size_t fetch_count;
};

/** How a call inside a transaction ended. */
typedef enum leat__outcome {
    LEAT__DONE,
    /** Done, but the producer cannot be trusted again: a batch was refused, or a request to end
     *  the transaction failed or timed out first and may yet arrive. */
    LEAT__DONE_AFTER_RETRY,
    LEAT__FAILED,             /**< For any passing reason. After `commit`: it may have happened. */
    LEAT__ILLEGAL_GENERATION, /**< The group has rebalanced, or is doing so. */
    LEAT__UNKNOWN_MEMBER,     /**< The group has expelled this member. */
    LEAT__FENCED,             /**< The producer's epoch is over: replaced, or timed out. */
    LEAT__REFUSED             /**< For good: too large, not allowed, no such topic. */
} leat__outcome;

typedef struct leat__writer_options {
    const char *transactional_id;
    const char *const *topics; /**< What leat__output.topic indexes. They outlive the writer. */
    size_t topic_count;
    size_t batch_bytes; /**< Batches stay below this, unless one record is larger. */
} leat__writer_options;

struct leat__platform {
    /* Time and threads. */
    int64_t (*now_ms)(leat__platform *); /**< Steady. */
    int64_t (*wall_ms)(leat__platform *);
    uint64_t (*random)(leat__platform *);
    leat_error *(*thread_start)(leat__platform *, const char *name, void (*run)(void *), void *user,
                                leat__thread **out);
    void (*thread_join)(leat__platform *, leat__thread *);
    /** A bell wakes the one thread that waits on it. A ring with nobody waiting is kept for the
     * next wait. Any thread may ring, and so may a signal handler. */
    leat__bell *(*bell_new)(leat__platform *);
    void (*bell_ring)(leat__platform *, leat__bell *);
    void (*bell_wait)(leat__platform *, leat__bell *, int64_t timeout_ms);
    void (*bell_close)(leat__platform *, leat__bell *);

    /* Administration. Any thread, several at once. */
    leat_error *(*describe_topic)(leat__platform *, const char *topic, leat__topic_info *);
    /** `config` is a list of "key=value". It is no error that the topic exists. */
    leat_error *(*create_topic)(leat__platform *, const char *topic, int32_t partitions,
                                const char *const *config);
    /** Sets `values[i]` to the setting `keys[i]` in `arena`, or to NULL. `keys` ends with NULL. */
    leat_error *(*topic_config)(leat__platform *, const char *topic, const char *const *keys,
                                leat_arena *arena, const char **values);
    /** Changes these settings, a list of "key=value", and no others. */
    leat_error *(*alter_topic)(leat__platform *, const char *topic, const char *const *config);
    /** Fills in each place's offset at `which`; -1 if no record is as late as a time asked for. */
    leat_error *(*list_offsets)(leat__platform *, int64_t which, leat__place *, size_t count);
    /** Deletes the records before each place's offset. */
    leat_error *(*delete_records)(leat__platform *, const leat__place *, size_t count);
    leat_error *(*describe_group)(leat__platform *, leat_arena *arena, leat__listing *);
    /** Fills in the group's offsets (-1: none) once no transaction has any of them pending. */
    leat_error *(*stable_offsets)(leat__platform *, leat__place *, size_t count);
    /** The same without the wait, so a transaction that is ending may not show yet. */
    leat_error *(*committed_offsets)(leat__platform *, leat__place *, size_t count);
    /** Ends the open transaction of each id, and fences its producer. */
    leat_error *(*fence)(leat__platform *, const char *const *transactional_ids, size_t count);
    /** Writes one record to partition 0, outside any transaction, and waits for the broker. */
    leat_error *(*publish)(leat__platform *, const char *topic, leat_bytes key, leat_bytes value);

    /* Membership of the group, on the plan topic. An expelled member rejoins under a new id. */
    leat_error *(*member_open)(leat__platform *, const char *topic, leat__member **out);
    /** Call it often, from one thread; it does not wait. `*leads`: it holds the topic's partition.
     */
    leat_error *(*member_poll)(leat__member *, bool *leads);
    /** Any thread. */
    void (*member_identity)(leat__member *, leat__identity *);
    /** Leaves the group. */
    void (*member_close)(leat__member *);

    /* Reading committed records, from partitions assigned by hand. One thread per reader. */
    /** `bell` is rung when there is something to poll; it outlives the reader. */
    leat_error *(*reader_open)(leat__platform *, size_t prefetch_bytes, leat__bell *bell,
                               leat__reader **out);
    /** Starts at `place`, whose offset may be LEAT__LOG_START. `topic` tags what it brings. */
    leat_error *(*reader_assign)(leat__reader *, int32_t topic, const leat__place *place);
    /** No later poll brings anything that was fetched under this assignment. */
    void (*reader_unassign)(leat__reader *, int32_t topic, int32_t partition);
    /** While a partition is held, polls bring only what was already on its way. Nothing is lost. */
    void (*reader_hold)(leat__reader *, int32_t topic, int32_t partition, bool hold);
    /** Where the log ended at the latest fetch, open transactions included unless reading has
     *  reached them; -1 before the first. Does not block. */
    int64_t (*reader_end)(leat__reader *, int32_t topic, int32_t partition);
    /** Does not wait. `*out` is NULL if there is nothing, and the bell will then ring. */
    leat_error *(*reader_poll)(leat__reader *, leat__batch **out);
    /** In any order, and before the reader closes. */
    void (*reader_release)(leat__reader *, leat__batch *);
    void (*reader_close)(leat__reader *);

    /* Transactions. One thread per writer. */
    /** Initialises the id, which ends any transaction that an earlier producer left under it. */
    leat_error *(*writer_open)(leat__platform *, const leat__writer_options *, leat__writer **out);
    leat__outcome (*writer_begin)(leat__writer *);
    /** Borrows the records and `last_offset` until the transaction ends or the writer closes.
     *  `*last_offset`, unless NULL, gets the offset of the last record once that is delivered. */
    leat__outcome (*writer_send)(leat__writer *, const leat__output *, size_t count,
                                 int64_t *last_offset);
    /** Delivers the records so far, as a commit does first. The simulator has no such call. */
    leat__outcome (*writer_flush)(leat__writer *);
    leat__outcome (*writer_send_offsets)(leat__writer *, const leat__identity *,
                                         const leat__place *, size_t count);
    leat__outcome (*writer_commit)(leat__writer *);
    leat__outcome (*writer_abort)(leat__writer *);
    /** How far the broker's clock is ahead of `now_ms`. False until a record with a `last_offset`
     * has been delivered to a topic that has LogAppendTime. */
    bool (*writer_clock)(leat__writer *, int64_t *ahead_ms);
    /** Why the transaction failed. After LEAT__REFUSED, `*topic` and `*partition` are those of the
     *  record at fault, or -1. */
    const char *(*writer_failure)(leat__writer *, int32_t *topic, int32_t *partition);
    /** Sends nothing more, and does not wait for the broker. */
    void (*writer_close)(leat__writer *);

    /** From now on calls give up within a moment instead of waiting for Kafka. Any thread. */
    void (*interrupt)(leat__platform *);
    void (*close)(leat__platform *);
};

/** The real one. It reads `bootstrap.servers`, `session.timeout.ms`, `transaction.timeout.ms`,
 * `rack`, `replication.factor`, `transport` and `kafka.*`, which it checks, and it does not wait
 * for a broker. `settings` outlives it. */
leat_error *leat__platform_open(const leat_settings *settings, const char *group, leat__log log,
                                leat__platform **out);

#endif
