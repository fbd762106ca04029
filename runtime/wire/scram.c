#include "runtime/wire/scram.h"

#include "base/text.h"
#include "base/url.h"
#include <gnutls/crypto.h>
#include <gnutls/gnutls.h>

#define NONCE_BYTES 24
#define LARGEST_DIGEST 64
/* Kafka allows 4,096 to 16,384. Fewer would make the proof cheap to attack. */
#define FEWEST_ROUNDS 4096
#define MOST_ROUNDS 1000000

static void append_base64(leat_buf *out, const uint8_t *bytes, size_t size)
{
    leat__base64_encode((leat_bytes){bytes, size}, false, out);
}

leat_bytes leat__scram_first(leat__scram *scram)
{
    if (!scram->nonce) {
        uint8_t bits[NONCE_BYTES];
        if (gnutls_rnd(GNUTLS_RND_RANDOM, bits, sizeof bits) != 0) return LEAT_NULL;
        leat_buf nonce = leat_arena_buf(scram->arena);
        append_base64(&nonce, bits, sizeof bits);
        leat_buf_append(&nonce, (leat_bytes){"", 1});
        if (nonce.failed) return LEAT_NULL;
        scram->nonce = nonce.data;
    }
    leat_buf out = leat_arena_buf(scram->arena);
    leat_buf_append(&out, LEAT_LITERAL("n,,n="));
    for (const char *at = scram->username; *at; at++) {
        if (*at == ',' || *at == '=')
            leat_buf_printf(&out, "=%02X", (unsigned)*at);
        else
            leat_buf_append(&out, (leat_bytes){at, 1});
    }
    leat_buf_printf(&out, ",r=%s", scram->nonce);
    if (!out.failed) scram->first_bare = (leat_bytes){out.data + 3, out.size - 3};
    return leat_buf_bytes(&out);
}

/* The value of the next attribute, if it is called `name`. */
static leat_bytes attribute(leat_bytes *rest, char name)
{
    leat_bytes field = leat__next_field(rest, ',');
    const char *text = field.data;
    if (field.size < 2 || text[0] != name || text[1] != '=') return LEAT_NULL;
    return (leat_bytes){text + 2, field.size - 2};
}

/* Appends the client's proof of `transcript` to `out`, and notes the server's. */
static bool prove(leat__scram *scram, leat_bytes salt, unsigned rounds, leat_bytes transcript,
                  leat_buf *out)
{
    gnutls_mac_algorithm_t mac = scram->sha512 ? GNUTLS_MAC_SHA512 : GNUTLS_MAC_SHA256;
    size_t size = gnutls_hmac_get_len(mac);
    gnutls_datum_t password = {(unsigned char *)scram->password, (unsigned)strlen(scram->password)};
    gnutls_datum_t salt_datum = {(unsigned char *)salt.data, (unsigned)salt.size};
    uint8_t salted[LARGEST_DIGEST], client[LARGEST_DIGEST], stored[LARGEST_DIGEST];
    uint8_t proof[LARGEST_DIGEST], server[LARGEST_DIGEST], signature[LARGEST_DIGEST];
    if (gnutls_pbkdf2(mac, &password, &salt_datum, rounds, salted, size) ||
        gnutls_hmac_fast(mac, salted, size, "Client Key", strlen("Client Key"), client) ||
        gnutls_hash_fast((gnutls_digest_algorithm_t)mac, client, size, stored) ||
        gnutls_hmac_fast(mac, stored, size, transcript.data, transcript.size, proof) ||
        gnutls_hmac_fast(mac, salted, size, "Server Key", strlen("Server Key"), server) ||
        gnutls_hmac_fast(mac, server, size, transcript.data, transcript.size, signature))
        return false;
    for (size_t i = 0; i < size; i++)
        proof[i] ^= client[i];
    append_base64(out, proof, size);
    leat_buf verifier = leat_arena_buf(scram->arena);
    append_base64(&verifier, signature, size);
    scram->verifier = leat_buf_bytes(&verifier);
    return true;
}

leat_bytes leat__scram_final(leat__scram *scram, leat_bytes challenge)
{
    leat_bytes rest = challenge;
    leat_bytes nonce = attribute(&rest, 'r');
    leat_bytes salt = attribute(&rest, 's');
    if (salt.data) salt = leat__base64_decode(scram->arena, salt);
    int64_t rounds = 0;
    size_t ours = strlen(scram->nonce);
    if (nonce.size <= ours || memcmp(nonce.data, scram->nonce, ours) != 0 || !salt.data ||
        !leat__whole_number(attribute(&rest, 'i'), &rounds) || rounds < FEWEST_ROUNDS ||
        rounds > MOST_ROUNDS)
        return LEAT_NULL;

    leat_bytes transcript =
        leat_arena_printf(scram->arena, "%.*s,%.*s,c=biws,r=%.*s", LEAT_FORMAT(scram->first_bare),
                          LEAT_FORMAT(challenge), LEAT_FORMAT(nonce));
    leat_buf out = leat_arena_buf(scram->arena);
    leat_buf_printf(&out, "c=biws,r=%.*s,p=", LEAT_FORMAT(nonce));
    bool proved = transcript.data && prove(scram, salt, (unsigned)rounds, transcript, &out);
    return proved ? leat_buf_bytes(&out) : LEAT_NULL;
}

bool leat__scram_verified(const leat__scram *scram, leat_bytes message)
{
    return scram->verifier.data && leat_bytes_equal(attribute(&message, 'v'), scram->verifier);
}
