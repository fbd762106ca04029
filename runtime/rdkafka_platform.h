/** What the parts of the real platform share. */
#ifndef LEAT_RUNTIME_RDKAFKA_PLATFORM_H
#define LEAT_RUNTIME_RDKAFKA_PLATFORM_H

#include "runtime/system.h"
#include <librdkafka/rdkafka.h>
#include <pthread.h>

/** How long one request may go unanswered. */
#define LEAT__REQUEST_TIMEOUT_MS 4000
/** How often a waiting call looks whether it has been interrupted. */
#define LEAT__WAIT_SLICE_MS 50
/** Brokers learn of a new topic one by one, so "unknown" is believed only after this long. */
#define LEAT__PROPAGATION_MS 1000
#define LEAT__REASON_BYTES 512
/** What a broker takes in one request, by default. Topics set lower limits of their own. */
#define LEAT__MESSAGE_MAX_BYTES 104857600

/** Kafka's numbers for the requests that leat makes or watches. */
enum {
    LEAT__API_PRODUCE = 0,
    LEAT__API_FETCH = 1,
    LEAT__API_LIST_OFFSETS = 2,
    LEAT__API_METADATA = 3,
    LEAT__API_FIND_COORDINATOR = 10,
    LEAT__API_LEAVE_GROUP = 13,
    LEAT__API_SASL_HANDSHAKE = 17,
    LEAT__API_VERSIONS = 18,
    LEAT__API_INIT_PRODUCER = 22,
    LEAT__API_ADD_PARTITIONS = 24,
    LEAT__API_ADD_OFFSETS = 25,
    LEAT__API_END_TRANSACTION = 26,
    LEAT__API_COMMIT_OFFSETS = 28,
    LEAT__API_SASL_AUTHENTICATE = 36
};

typedef struct leat__client leat__client;
typedef struct leat__profile leat__profile;
typedef struct leat__ticket leat__ticket;
typedef struct leat__tokens leat__tokens;

/** Whether Kafka answers, judged over all clients. */
typedef struct leat__reach {
    pthread_mutex_t lock;
    _Atomic int64_t failing_since_ms; /**< 0: the last thing heard was an answer. */
    int64_t last_failure_ms;
    int64_t next_notice_ms;
    bool warned;
    char cause[LEAT__REASON_BYTES];
    atomic_bool accepted;             /**< Kafka has answered at least once. */
    _Atomic int64_t refused_since_ms; /**< 0: no login has been refused since the last answer. */
    char refusal[LEAT__REASON_BYTES];
} leat__reach;

typedef struct leat__kafka {
    leat__platform platform; /**< First, so that a pointer to one is a pointer to the other. */
    const leat_settings *settings;
    char *bootstrap;
    char *group;
    leat__log log;
    int64_t patience_ms; /**< For an administrative call, with its retries. */
    atomic_bool interrupted;
    leat__reach reach;
    leat__client *admin;    /**< Also the producer behind `publish`. */
    leat__tokens *tokens;   /**< NULL unless leat supplies OAuth tokens. */
    leat__profile *profile; /**< NULL if librdkafka carries the records. */

    pthread_mutex_t lock; /**< For what follows. */
    leat__client *group_client;
    leat__ticket *tickets;
    uintptr_t last_ticket;
    pthread_cond_t ticket_done;
} leat__kafka;

static inline leat__kafka *leat__kafka_of(leat__platform *platform)
{
    return (leat__kafka *)platform;
}

static inline size_t leat__batch_limit(const leat__writer_options *options)
{
    const size_t largest = 1000000; /* Just under the default limit of a topic. */
    bool given = options->batch_bytes > 0 && options->batch_bytes < largest;
    return given ? options->batch_bytes : largest;
}

/* rdkafka_config.c */

/** A property of librdkafka's: `text`, or else `number`. Lists end with a NULL key. */
typedef struct leat__property {
    const char *key;
    const char *text;
    int64_t number;
} leat__property;

/** Later layers win: the tuning of all clients, `tuning`, the user's `kafka.*`, then `fixed`. */
leat_error *leat__config_new(const leat__kafka *kafka, const leat__property *tuning,
                             const leat__property *fixed, rd_kafka_conf_t **out);

/* rdkafka_nudge.c */

typedef struct leat__nudge {
    _Atomic int64_t sending_since_ms; /**< 0 unless the writer is sending offsets. */
    pthread_mutex_t lock;
    int socket;       /**< To the transaction coordinator, or -1. */
    atomic_bool idle; /**< The last request on it has been answered. */
} leat__nudge;

/** For a writer, whose background thread must then call leat__nudge_tick() on statistics. */
void leat__nudge_wire(rd_kafka_conf_t *config);
void leat__nudge_sent(leat__nudge *nudge, const char *broker, int socket);
void leat__nudge_answered(leat__nudge *nudge, const char *broker);
void leat__nudge_tick(leat__nudge *nudge);

/* rdkafka_client.c */

/** Each may be NULL. All but `error` run on librdkafka's threads, and must not call it back. */
typedef struct leat__client_hooks {
    void (*delivered)(void *user, const rd_kafka_message_t *message);
    void (*sent)(void *user, int api);
    void (*answered)(void *user, int api, rd_kafka_resp_err_t code);
    /** Runs in a poll, of a consumer only. */
    void (*error)(void *user, rd_kafka_resp_err_t code, const char *reason);
    void *user;
} leat__client_hooks;

struct leat__client {
    leat__kafka *kafka;
    rd_kafka_t *handle;
    leat__client_hooks hooks;
    leat__nudge nudge;
    atomic_bool disconnected;    /**< A connection has failed since the owner last cleared this. */
    int users;                   /**< Of the group client, under the platform's lock. */
    leat__client *next_supplied; /**< Under the lock of the tokens. */
};

/** Takes `config`. A producer needs no polling. */
leat_error *leat__client_open(leat__kafka *kafka, rd_kafka_type_t type, rd_kafka_conf_t *config,
                              leat__client_hooks hooks, leat__client **out);

/** Drops what is queued. Every topic, queue and message of the client must have been destroyed. */
void leat__client_close(leat__client *client);

/** Asks for the topic's metadata, and waits a moment. False: a broker says there is no such topic.
 */
bool leat__client_refresh(leat__client *client, rd_kafka_topic_t *topic);

/** A handle on the topic, with fresh metadata if Kafka answers in a moment. NULL: a bad name. */
rd_kafka_topic_t *leat__client_topic(leat__client *client, const char *name);

/** Queues a record for `partition`. `flags` are RD_KAFKA_MSG_F_*; `tag` comes back as `_private`.
 */
rd_kafka_resp_err_t leat__client_produce(leat__client *client, rd_kafka_topic_t *topic,
                                         int32_t partition, const leat_record *record, int flags,
                                         void *tag);

/** The time that a call may take. An interrupt cuts it to a moment, and a denial ends it. */
typedef struct leat__deadline {
    leat__kafka *kafka;
    int64_t at_ms;
} leat__deadline;

leat__deadline leat__deadline_in(leat__kafka *kafka, int64_t duration_ms);

/** What is left of it, and at most `most_ms`. 0: it has passed. */
int leat__deadline_left_ms(leat__deadline *deadline, int most_ms);

/* rdkafka_reach.c */

void leat__reach_answered(leat__kafka *kafka);
void leat__reach_failed(leat__kafka *kafka);

/** Takes a line of librdkafka's log. */
void leat__reach_log(leat__kafka *kafka, int level, const char *facility, const char *line);

/** Names a cause of silence that librdkafka cannot know. */
void leat__reach_blame(leat__kafka *kafka, const char *cause);

/** Whether logging in is refused and has never worked, so that waiting is useless. */
bool leat__reach_denied(const leat__kafka *kafka);

/** LEAT_ERR_UNAVAILABLE or LEAT_ERR_DENIED, with the cause as far as it is known, and its fix. */
leat_error *leat__reach_error(leat__kafka *kafka);

/** Whether the same request may succeed later with nothing changed. */
bool leat__kafka_passing(rd_kafka_resp_err_t code);

/** LEAT_ERR_UNAVAILABLE, LEAT_ERR_DENIED or LEAT_ERR_KAFKA. `detail` may be NULL. */
leat_error *leat__kafka_error(leat__kafka *kafka, rd_kafka_resp_err_t code, const char *detail);

/** Sets `*denied` from the operations that a broker has listed. False if it lists none. */
bool leat__kafka_denials(const rd_kafka_AclOperation_t *allowed, size_t count, uint32_t *denied);

/* rdkafka_failure.c */

/** The first failure of a transaction. Later ones are its echoes. */
typedef struct leat__failure {
    _Atomic leat__outcome outcome; /**< Set last. The rest then stays until this is cleared. */
    int32_t topic;
    int32_t partition;
    char reason[2 * LEAT__REASON_BYTES];
} leat__failure;

/** What an error within a transaction means for it. */
leat__outcome leat__kafka_outcome(rd_kafka_resp_err_t code);

/** Keeps it, unless there is one already, and returns the first. With no record at fault, `name` is
 *  NULL and `topic` and `partition` are -1. One thread at a time. */
leat__outcome leat__failure_note(leat__failure *failure, leat__kafka *kafka,
                                 rd_kafka_resp_err_t code, const char *detail, const char *name,
                                 int32_t topic, int32_t partition);

/** As the platform's `writer_failure`. */
const char *leat__failure_tell(const leat__failure *failure, int32_t *topic, int32_t *partition);

/* rdkafka_tokens.c. `tokens` may be NULL. */

/** Sets `kafka->tokens` if the settings call for it, and gets the first token. */
leat_error *leat__tokens_open(leat__kafka *kafka);
/** After every client. */
void leat__tokens_close(leat__tokens *tokens);
/** The client gets the current token, and each later one until it is forgotten. */
void leat__tokens_supply(leat__tokens *tokens, leat__client *client);
void leat__tokens_forget(leat__tokens *tokens, leat__client *client);
/** Appends the message that logs in with the current token (RFC 7628). False if there is none. */
bool leat__tokens_greeting(leat__tokens *tokens, leat_buf *out);

/* rdkafka_request.c */

/** One administrative request. */
typedef struct leat__request {
    rd_kafka_admin_op_t operation;
    void (*send)(void *user, rd_kafka_t *, rd_kafka_AdminOptions_t *, rd_kafka_queue_t *);
    /** Reads an answer that did not fail as a whole. May be NULL. */
    leat_error *(*read)(void *user, rd_kafka_event_t *answer);
    void *user;
} leat__request;

/** Sends it once, and waits for the answer. */
leat_error *leat__request_once(leat__client *client, const leat__request *request,
                               leat__deadline *deadline);

/** Whether `error` is worth another try in the time left. If so it pauses, and frees the error. */
bool leat__request_again(leat_error *error, leat__deadline *deadline, int *pause_ms);

/** Sends it until it succeeds, fails for good, or a few seconds have passed. */
leat_error *leat__request_run(leat__client *client, const leat__request *request);

/* Each of these fills in its entries of the platform. */

void leat__topics_install(leat__platform *platform);
void leat__group_install(leat__platform *platform);
void leat__member_install(leat__platform *platform);
void leat__reader_install(leat__platform *platform);
void leat__writer_install(leat__platform *platform);

#endif
