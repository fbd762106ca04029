/** The server's tokens and certificate, kept up with their files. Any thread may call. */
#ifndef LEAT_QUERYSERVER_KEYRING_H
#define LEAT_QUERYSERVER_KEYRING_H

#include "queryserver/certificate.h"
#include "queryserver/tokens.h"
#include "runtime/node.h"

typedef struct leat__keyring leat__keyring;

/** Reads the files that the settings name. Some token must have the scope `needed`. The arguments
 *  outlive it. Errors: LEAT_ERR_SETTING. */
leat_error *leat__keyring_open(const leat_settings *settings, leat__platform *platform,
                               const leat__log *log, leat__scope needed, leat__keyring **out);
void leat__keyring_close(leat__keyring *keyring);

/** Every scope, where no tokens are set. */
unsigned leat__keyring_scopes(leat__keyring *keyring, leat_bytes token);

/** What this node presents to others; NULL where no tokens are set. */
const char *leat__keyring_peer_token(leat__keyring *keyring, leat_arena *arena);

/** To be released; NULL without TLS. */
leat__certificate *leat__keyring_certificate(leat__keyring *keyring);

/** Grows whenever one of the files has changed. */
uint64_t leat__keyring_generation(const leat__keyring *keyring);

/** Why files that have changed are not in use; or NULL. */
const char *leat__keyring_trouble(leat__keyring *keyring, leat_arena *arena);

#endif
