#include "queryserver/certificate.h"

#include <stdlib.h>

static gnutls_datum_t datum_of(char *text)
{
    return (gnutls_datum_t){(unsigned char *)text, (unsigned)strlen(text)};
}

static leat_error *load(leat__certificate *certificate)
{
    if (!strstr(certificate->chain_pem, "BEGIN CERTIFICATE"))
        return leat_error_new(LEAT_ERR_SETTING, "http.tls.cert.file holds no certificate in PEM");
    if (!strstr(certificate->key_pem, "PRIVATE KEY-----"))
        return leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "there is no private key in PEM"),
                              "name its file with http.tls.key.file");
    if (strstr(certificate->key_pem, "ENCRYPTED"))
        return leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "the private key has a password"),
                              "take that off with `openssl pkey -in KEY -out NEW`");
    gnutls_datum_t chain = datum_of(certificate->chain_pem), key = datum_of(certificate->key_pem);
    int code = gnutls_certificate_allocate_credentials(&certificate->credentials);
    if (code >= 0)
        code = gnutls_certificate_set_x509_key_mem(certificate->credentials, &chain, &key,
                                                   GNUTLS_X509_FMT_PEM);
    if (code >= 0) return NULL;
    return leat_error_new(LEAT_ERR_SETTING, "the TLS certificate and key cannot be used: %s",
                          gnutls_strerror(code));
}

static void destroy(leat__certificate *certificate)
{
    if (certificate->credentials) gnutls_certificate_free_credentials(certificate->credentials);
    free(certificate->chain_pem);
    free(certificate->key_pem);
    free(certificate);
}

leat_error *leat__certificate_new(leat_bytes chain_pem, leat_bytes key_pem, leat__certificate **out)
{
    leat__certificate *certificate = calloc(1, sizeof *certificate);
    if (!certificate) return leat_error_no_memory();
    certificate->users = 1;
    certificate->chain_pem = strndup(chain_pem.data, chain_pem.size);
    certificate->key_pem = strndup(key_pem.data, key_pem.size);
    leat_error *error =
        certificate->chain_pem && certificate->key_pem ? load(certificate) : leat_error_no_memory();
    if (error)
        destroy(certificate);
    else
        *out = certificate;
    return error;
}

leat__certificate *leat__certificate_retain(leat__certificate *certificate)
{
    if (certificate) certificate->users++;
    return certificate;
}

void leat__certificate_release(leat__certificate *certificate)
{
    if (certificate && --certificate->users == 0) destroy(certificate);
}
