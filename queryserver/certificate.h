/** A certificate chain with its key. Each connection holds on to the one that it began with. */
#ifndef LEAT_QUERYSERVER_CERTIFICATE_H
#define LEAT_QUERYSERVER_CERTIFICATE_H

#include <gnutls/gnutls.h>
#include <leat/bytes.h>
#include <leat/error.h>
#include <stdatomic.h>

typedef struct leat__certificate {
    gnutls_certificate_credentials_t credentials;
    char *chain_pem;
    char *key_pem;
    atomic_size_t users;
} leat__certificate;

/** Checks that the two belong together. The caller is the first user. Errors: LEAT_ERR_SETTING. */
leat_error *leat__certificate_new(leat_bytes chain_pem, leat_bytes key_pem,
                                  leat__certificate **out);

/** Both accept NULL. */
leat__certificate *leat__certificate_retain(leat__certificate *certificate);
void leat__certificate_release(leat__certificate *certificate);

#endif
