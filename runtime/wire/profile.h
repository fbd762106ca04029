/** The direct transport: leat's own Fetch and Produce requests, in place of librdkafka's.
 *
 *  librdkafka allocates, queues and frees an object for each record, which costs several times what
 *  a task does with it. This works on whole batches. librdkafka still keeps the membership, makes
 *  the administrative requests, and carries the records too where a `kafka.*` setting asks for
 *  something that only it can do.
 *
 *  A profile is what the settings say about connecting. It does not change once it is made. */
#ifndef LEAT_RUNTIME_WIRE_PROFILE_H
#define LEAT_RUNTIME_WIRE_PROFILE_H

#include "base/arena.h"
#include "runtime/rdkafka_platform.h"
#include "runtime/wire/codec.h"

typedef struct leat__address {
    char host[256];
    int32_t port;
} leat__address;

typedef enum leat__mechanism {
    LEAT__SASL_NONE,
    LEAT__SASL_PLAIN,
    LEAT__SASL_SCRAM_256,
    LEAT__SASL_SCRAM_512,
    LEAT__SASL_OAUTH
} leat__mechanism;

/** Texts that are not set are NULL, but for `client_id` and `rack`. */
struct leat__profile {
    leat_arena arena;
    leat__address *seeds;
    size_t seed_count;
    const char *client_id;
    const char *rack;
    leat__wire_codec codec;
    int64_t partition_fetch_bytes; /**< 0: a share of the reader's budget. */

    leat__mechanism mechanism;
    const char *mechanism_name;
    const char *username;
    const char *password;

    bool tls;
    bool verifies_chain;
    bool verifies_host;
    const char *ca_file;
    const char *ca_folder;
    const char *ca_pem;
    const char *certificate_file;
    const char *certificate_pem;
    const char *key_file;
    const char *key_pem;
    const char *key_password;
};

/** Unless the settings call for librdkafka, sets `kafka->profile` and replaces the platform's
 * reader and writer. librdkafka has checked the `kafka.*` settings before. */
leat_error *leat__wire_install(leat__kafka *kafka);

void leat__profile_free(leat__profile *profile);

void leat__wire_reader_install(leat__platform *platform);
void leat__wire_writer_install(leat__platform *platform);

#endif
