/** The client's side of SCRAM (RFC 5802), as Kafka speaks it. GnuTLS does the arithmetic. */
#ifndef LEAT_RUNTIME_WIRE_SCRAM_H
#define LEAT_RUNTIME_WIRE_SCRAM_H

#include <leat/arena.h>

/** Set the first five fields. Messages are made in `arena`. */
typedef struct leat__scram {
    leat_arena *arena;
    bool sha512; /**< Or else SHA-256. */
    const char *username;
    const char *password;
    const char *nonce; /**< Printable, with no comma. NULL: a random one. */
    leat_bytes first_bare;
    leat_bytes verifier; /**< What the server must end with. */
} leat__scram;

/** Null if there is no memory or no randomness. */
leat_bytes leat__scram_first(leat__scram *scram);

/** The proof for the server's challenge. Null if the challenge is not sound. */
leat_bytes leat__scram_final(leat__scram *scram, leat_bytes challenge);

/** Whether the server's last message shows that it knows the password too. */
bool leat__scram_verified(const leat__scram *scram, leat_bytes message);

#endif
