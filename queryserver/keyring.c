/* The files are read again every second and compared, which notices a change however it is made: in
 * place, by a rename, or by a symbolic link that moves. A change that cannot be used, such as a new
 * certificate whose key has yet to be written, leaves the last good one in force. */
#include "queryserver/keyring.h"

#include "base/file.h"
#include <stdlib.h>

#define RELOAD_INTERVAL_MS 1000

struct leat__keyring {
    const leat__log *log;
    leat__scope needed;
    const char *tokens_path, *chain_path, *key_path, *authorities_path;
    leat__worker reloader;
    _Atomic uint64_t generation;
    leat_buf tokens_text, chain_text, key_text, authorities; /* In force. The reloader's own. */

    pthread_mutex_t lock;
    leat_arena tokens_arena;
    leat__tokens tokens;
    leat__certificate *certificate;
    leat_error *trouble;
};

static bool same(const leat_buf *a, const leat_buf *b)
{
    return leat_bytes_equal(leat_buf_bytes(a), leat_buf_bytes(b));
}

static void swap_texts(leat_buf *a, leat_buf *b)
{
    leat_buf held = *a;
    *a = *b;
    *b = held;
}

static void note_change(leat__keyring *keyring, const char *path)
{
    keyring->generation++;
    if (keyring->reloader.user) leat__log_printf(keyring->log, LEAT_LOG_INFO, "reloaded %s", path);
}

static leat_error *take_tokens(leat__keyring *keyring, leat_bytes text)
{
    leat_arena arena = {0};
    leat__tokens tokens = {0};
    leat_error *error = leat__tokens_parse(text, &arena, &tokens);
    if (!error && !leat__tokens_first(&tokens, keyring->needed)) {
        const char *scope = leat__scope_name(keyring->needed);
        error =
            leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "no token has the scope '%s'", scope),
                           "add a line \"%s TOKEN\"%s", scope,
                           keyring->needed == LEAT__SCOPE_PEER
                               ? ", the same on every node, since nodes ask each other"
                               : "");
    }
    if (!error) {
        pthread_mutex_lock(&keyring->lock);
        leat_arena replaced = keyring->tokens_arena;
        keyring->tokens_arena = arena;
        keyring->tokens = tokens;
        pthread_mutex_unlock(&keyring->lock);
        arena = replaced;
    }
    leat__arena_release(&arena);
    return leat_error_wrap(error, "%s", keyring->tokens_path);
}

static leat_error *reload_tokens(leat__keyring *keyring)
{
    if (!keyring->tokens_path) return NULL;
    leat_buf text = {0};
    leat_error *error = leat__secrets_read(keyring->tokens_path, &text);
    if (!error && (!keyring->tokens.count || !same(&text, &keyring->tokens_text)) &&
        !(error = take_tokens(keyring, leat_buf_bytes(&text)))) {
        swap_texts(&text, &keyring->tokens_text);
        note_change(keyring, keyring->tokens_path);
    }
    leat_buf_free(&text);
    return leat_error_wrap(error, "http.tokens.file");
}

static leat_error *reload_certificate(leat__keyring *keyring)
{
    if (!keyring->chain_path) return NULL;
    leat_buf chain = {0}, key = {0};
    leat__certificate *certificate = NULL;
    leat_error *error = leat__secrets_read(keyring->chain_path, &chain);
    if (!error) error = leat__secrets_read(keyring->key_path, &key);
    if (!error && (!keyring->certificate || !same(&chain, &keyring->chain_text) ||
                   !same(&key, &keyring->key_text)))
        error = leat__certificate_new(leat_buf_bytes(&chain), leat_buf_bytes(&key), &certificate);
    if (certificate) {
        pthread_mutex_lock(&keyring->lock);
        leat__certificate *replaced = keyring->certificate;
        keyring->certificate = certificate;
        pthread_mutex_unlock(&keyring->lock);
        leat__certificate_release(replaced);
        swap_texts(&chain, &keyring->chain_text);
        swap_texts(&key, &keyring->key_text);
        note_change(keyring, keyring->chain_path);
    }
    leat_buf_free(&chain);
    leat_buf_free(&key);
    return leat_error_wrap(error, "the certificate %s", keyring->chain_path);
}

/* libcurl reads this file itself, once the generation tells its users to begin afresh. */
static leat_error *reload_authorities(leat__keyring *keyring)
{
    if (!keyring->authorities_path) return NULL;
    leat_buf text = {0};
    leat_error *error = leat__file_read(keyring->authorities_path, LEAT__SECRETS_FILE_BYTES, &text);
    static const char mark[] = "BEGIN CERTIFICATE";
    if (!error && !memmem(text.data, text.size, mark, strlen(mark)))
        error =
            leat_error_new(LEAT_ERR_SETTING, "%s holds no certificate in PEM, as ASCII or UTF-8",
                           keyring->authorities_path);
    if (!error && !same(&text, &keyring->authorities)) {
        swap_texts(&text, &keyring->authorities);
        note_change(keyring, keyring->authorities_path);
    }
    leat_buf_free(&text);
    return leat_error_wrap(error, "http.tls.ca.file");
}

/* Each file is tried, whatever is wrong with another. Returns the first error. */
static leat_error *reload(leat__keyring *keyring)
{
    leat_error *errors[] = {reload_tokens(keyring), reload_certificate(keyring),
                            reload_authorities(keyring)};
    leat_error *first = NULL;
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++) {
        if (first)
            leat_error_free(errors[i]);
        else
            first = errors[i];
    }
    return first;
}

static void keep_reloading(void *user)
{
    leat__keyring *keyring = user;
    while (leat__worker_sleep(&keyring->reloader, RELOAD_INTERVAL_MS)) {
        leat_error *error = leat_error_wrap(reload(keyring), "keeping what was loaded before");
        if (error && strcmp(leat_error_message(error), leat_error_message(keyring->trouble)) != 0)
            leat__log_printf(keyring->log, LEAT_LOG_WARNING, "%s", leat_error_message(error));
        pthread_mutex_lock(&keyring->lock);
        leat_error_free(keyring->trouble);
        keyring->trouble = error;
        pthread_mutex_unlock(&keyring->lock);
    }
}

static leat_error *fill(leat__keyring *keyring, const leat_settings *settings,
                        leat__platform *platform)
{
    keyring->tokens_path = leat_settings_get(settings, "http.tokens.file");
    keyring->chain_path = leat_settings_get(settings, "http.tls.cert.file");
    keyring->key_path = leat_settings_get(settings, "http.tls.key.file");
    keyring->authorities_path = leat_settings_get(settings, "http.tls.ca.file");
    if (keyring->key_path && !keyring->chain_path)
        return leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "http.tls.key.file is set alone"),
                              "set http.tls.cert.file too");
    if (!keyring->key_path) keyring->key_path = keyring->chain_path;
    leat_error *error = reload(keyring);
    if (error || keyring->generation == 0) return error;
    if ((error = leat__worker_init(&keyring->reloader, platform))) return error;
    return leat__worker_start(&keyring->reloader, "leat-keys", keep_reloading, keyring);
}

leat_error *leat__keyring_open(const leat_settings *settings, leat__platform *platform,
                               const leat__log *log, leat__scope needed, leat__keyring **out)
{
    leat__keyring *keyring = calloc(1, sizeof *keyring);
    if (!keyring) return leat_error_no_memory();
    keyring->log = log;
    keyring->needed = needed;
    pthread_mutex_init(&keyring->lock, NULL);
    leat_error *error = fill(keyring, settings, platform);
    if (error)
        leat__keyring_close(keyring);
    else
        *out = keyring;
    return error;
}

void leat__keyring_close(leat__keyring *keyring)
{
    if (!keyring) return;
    if (keyring->reloader.thread) leat__worker_join(&keyring->reloader);
    leat__worker_free(&keyring->reloader);
    leat_buf_free(&keyring->tokens_text);
    leat_buf_free(&keyring->chain_text);
    leat_buf_free(&keyring->key_text);
    leat_buf_free(&keyring->authorities);
    leat__arena_release(&keyring->tokens_arena);
    leat__certificate_release(keyring->certificate);
    leat_error_free(keyring->trouble);
    pthread_mutex_destroy(&keyring->lock);
    free(keyring);
}

unsigned leat__keyring_scopes(leat__keyring *keyring, leat_bytes token)
{
    if (!keyring->tokens_path) return LEAT__SCOPE_ALL;
    pthread_mutex_lock(&keyring->lock);
    unsigned scopes = leat__tokens_scopes(&keyring->tokens, token);
    pthread_mutex_unlock(&keyring->lock);
    return scopes;
}

const char *leat__keyring_peer_token(leat__keyring *keyring, leat_arena *arena)
{
    pthread_mutex_lock(&keyring->lock);
    const char *token =
        leat__arena_string(arena, leat__tokens_first(&keyring->tokens, LEAT__SCOPE_PEER));
    pthread_mutex_unlock(&keyring->lock);
    return token;
}

leat__certificate *leat__keyring_certificate(leat__keyring *keyring)
{
    pthread_mutex_lock(&keyring->lock);
    leat__certificate *certificate = leat__certificate_retain(keyring->certificate);
    pthread_mutex_unlock(&keyring->lock);
    return certificate;
}

uint64_t leat__keyring_generation(const leat__keyring *keyring)
{
    return keyring->generation;
}

const char *leat__keyring_trouble(leat__keyring *keyring, leat_arena *arena)
{
    pthread_mutex_lock(&keyring->lock);
    const char *text =
        keyring->trouble ? leat__arena_string(arena, leat_error_message(keyring->trouble)) : NULL;
    pthread_mutex_unlock(&keyring->lock);
    return text;
}
