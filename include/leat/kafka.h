/** Living on a Kafka that someone else administers: what to ask for, whether it was given, and
 *  OAuth tokens. docs/locked-down-kafka.md is the guide. */
#ifndef LEAT_KAFKA_H
#define LEAT_KAFKA_H

#include <leat/settings.h>
#include <leat/topology.h>

LEAT_BEGIN

typedef enum leat_kafka_plan_format {
    LEAT_KAFKA_PLAN_TEXT = 0, /**< For people. A release may change the wording. */
    LEAT_KAFKA_PLAN_JSON = 1,
    LEAT_KAFKA_PLAN_COMMANDS = 2 /**< A shell script that calls kafka-topics and kafka-acls. */
} leat_kafka_plan_format;

typedef struct leat_kafka_plan_options {
    size_t struct_size;
    int64_t format; /**< A leat_kafka_plan_format. */
    /** The inputs' partition counts, each "TOPIC=N", or "N" for all that are not named. It ends
     *  with NULL. With none, the counts that follow from them are left open. */
    const char *const *partitions;
    const char *principal; /**< NULL: "User:" and `kafka.sasl.username`, or else left open. */
} leat_kafka_plan_options;
#define LEAT_KAFKA_PLAN(...) LEAT_OPTIONS(leat_kafka_plan_options, __VA_ARGS__)

/** Finishes `topology`, and appends every topic, group, transactional id and ACL that it needs
 *  under `settings`. A NUL follows, which `out->size` does not count. It connects to nothing. */
LEAT_API LEAT_NODISCARD leat_error *leat_kafka_plan(leat_topology *topology,
                                                    const leat_settings *settings,
                                                    const leat_kafka_plan_options *options,
                                                    leat_buf *out);

typedef enum leat_kafka_verdict {
    LEAT_KAFKA_OK = 0,
    LEAT_KAFKA_NOTE = 1,    /**< It differs from the plan, or is unknown, but a node can run. */
    LEAT_KAFKA_MISSING = 2, /**< A topic or a right. */
    LEAT_KAFKA_WRONG = 3    /**< A topic's partitions or settings, or something else that fails. */
} leat_kafka_verdict;

/** It may grow at the end. Its text lasts until the visitor returns. */
typedef struct leat_kafka_finding {
    int64_t verdict;       /**< A leat_kafka_verdict. */
    const char *resource;  /**< "topic", "group" or "transactional-id". */
    const char *name;      /**< Of transactional ids, their prefix. */
    const char *operation; /**< As in an ACL, such as "Read". NULL: it is about no right. */
    const char *text;      /**< The whole finding, on one line. */
} leat_kafka_finding;

typedef struct leat_kafka_check_options {
    size_t struct_size;
    void (*visit)(const leat_kafka_finding *finding, void *user); /**< May be NULL. */
    void *user;
} leat_kafka_check_options;
#define LEAT_KAFKA_CHECK(...) LEAT_OPTIONS(leat_kafka_check_options, __VA_ARGS__)

/** Tries all that the plan asks for the nodes, as the user that `settings` name. It writes no
 *  record, joins no group and fences nobody, so it is safe beside a running application.
 *  Errors: LEAT_ERR_KAFKA, after every finding, if any is missing or wrong; LEAT_ERR_DENIED if
 *  logging in fails; LEAT_ERR_UNAVAILABLE. */
LEAT_API LEAT_NODISCARD leat_error *leat_kafka_check(leat_topology *topology,
                                                     const leat_settings *settings,
                                                     const leat_kafka_check_options *options);

/** A token for SASL/OAUTHBEARER. It may grow at the end. */
typedef struct leat_kafka_token {
    const char *value;  /**< Required. */
    int64_t expires_ms; /**< Since 1970. 0: the `exp` of a JWT, and else in ten minutes. */
    const char *const *extensions; /**< SASL extensions, as "key=value", ending with NULL. */
} leat_kafka_token;

/** Fills in `*token`, which is zeroed, with text that is static or in `arena`. `settings` are a
 *  copy of those that it was set on.
 *  A node, a producer or a command calls it as it opens, and then on a thread of its own, halfway
 *  through each token's life. So calls may overlap. Closing waits for one, so bound its time.
 *  An error of the first call ends the opening, unless it is LEAT_ERR_UNAVAILABLE. After any other
 *  the last token stays in use, and the call is repeated. */
typedef leat_error *leat_kafka_token_source(const leat_settings *settings, leat_arena *arena,
                                            leat_kafka_token *token, void *user);

/** For every Kafka client that is opened with `settings`, if their `kafka.sasl.mechanism` is
 *  OAUTHBEARER and they name no other source. `user` must outlive those clients. */
LEAT_API void leat_kafka_set_token_source(leat_settings *settings, leat_kafka_token_source *source,
                                          void *user);

LEAT_END
#endif
