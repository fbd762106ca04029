/* One thread at a time fetches, outside the lock. Meanwhile the others go on with the credentials
 * at hand if those are still good, and otherwise wait and share its outcome, failure included. */
#include "base/aws_credentials.h"

#include "base/arena.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/objects.h"
#include "base/text.h"
#include <pthread.h>
#include <stdlib.h>

enum {
    EARLY_MS = 5 * 60 * 1000, /* How long before they expire credentials are replaced. */
    PAUSE_MS = 10 * 1000,     /* After a failed fetch, while the old ones last. */
    WAIT_STEP_MS = 10,
};

struct leat__keyring {
    const leat__aws_config *config;
    leat__http_pool *pool;
    int64_t stall_ms;

    pthread_mutex_t lock;
    leat_arena arena;
    leat_credentials keys;
    uint64_t edition; /* 0: there are none yet. */
    int64_t due_ms;
    bool is_refused, is_fetching;
    uint64_t fetches;    /* That have ended. */
    leat_error *failure; /* Of the last of them. */
};

leat_error *leat__keyring_new(const leat__aws_config *config, leat__http_pool *pool,
                              int64_t stall_ms, leat__keyring **out)
{
    leat__keyring *ring = calloc(1, sizeof *ring);
    if (!ring) return leat_error_no_memory();
    ring->config = config;
    ring->pool = pool;
    ring->stall_ms = stall_ms;
    pthread_mutex_init(&ring->lock, NULL);
    *out = ring;
    return NULL;
}

void leat__keyring_free(leat__keyring *ring)
{
    if (!ring) return;
    pthread_mutex_destroy(&ring->lock);
    leat__arena_release(&ring->arena);
    leat_error_free(ring->failure);
    free(ring);
}

bool leat__aws_time(const char *text, int64_t *time_ms)
{
    struct tm date = {0}, zone = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &date);
    if (!rest || (*rest != 'T' && *rest != ' ')) return false;
    if (!(rest = strptime(rest + 1, "%H:%M:%S", &date))) return false;
    if (*rest == '.') rest += 1 + strspn(rest + 1, "0123456789");
    if (!(rest = strptime(rest, "%z", &zone)) || *rest) return false;
    *time_ms = ((int64_t)timegm(&date) - zone.tm_gmtoff) * 1000;
    return true;
}

static leat_error *ask_source(const leat__keyring *ring, leat_arena *arena, leat_credentials *keys)
{
    const leat__aws_config *config = ring->config;
    switch (config->source) {
    case LEAT__AWS_CALLBACK: return config->callback(arena, keys, config->callback_user);
    case LEAT__AWS_WEB_IDENTITY:
        return leat__aws_assume_role(config, ring->pool, ring->stall_ms, arena, keys);
    case LEAT__AWS_PROFILE_KEYS: return leat__aws_profile_keys(config, arena, keys);
    case LEAT__AWS_PROCESS: return leat__aws_run_process(config->command, ring->pool, arena, keys);
    case LEAT__AWS_VARIABLES: break;
    }
    *keys = config->keys;
    return NULL;
}

static bool fits_a_header(const char *text)
{
    while (text && *text >= ' ' && *text <= '~')
        text++;
    return !text || !*text;
}

static leat_error *check(leat_credentials *keys)
{
    if (keys->session_token && !*keys->session_token) keys->session_token = NULL;
    if (!leat_text(keys->access_key_id).size || !leat_text(keys->secret_access_key).size)
        return leat_error_new(LEAT_ERR_SETTING, "the access key id or its secret is missing");
    if (!fits_a_header(keys->access_key_id) || !fits_a_header(keys->session_token))
        return leat_error_new(LEAT_ERR_SETTING, "the access key id or the session token has a "
                                                "character that is not printable ASCII");
    if (keys->expires_ms && keys->expires_ms <= leat__clock_ms(CLOCK_REALTIME))
        return leat_error_fix(leat_error_new(LEAT_ERR_DENIED, "they have expired already"),
                              "sign in again, or set this machine's clock");
    return NULL;
}

static leat_credentials copy_keys(leat_arena *arena, const leat_credentials *keys)
{
    return (leat_credentials){leat__arena_string(arena, keys->access_key_id),
                              leat__arena_string(arena, keys->secret_access_key),
                              leat__arena_string(arena, keys->session_token), keys->expires_ms};
}

/* At most half of the time that is left, so that short-lived credentials get some use. */
static int64_t within_lifetime(const leat__keyring *ring, int64_t span_ms, int64_t now_ms)
{
    int64_t half_ms = (ring->keys.expires_ms - now_ms) / 2;
    return span_ms < half_ms ? span_ms : half_ms;
}

/* Called with the lock, which it lets go meanwhile. */
static void fetch(leat__keyring *ring)
{
    ring->is_fetching = true;
    pthread_mutex_unlock(&ring->lock);
    leat_arena scratch = {0}, kept = {0};
    leat_credentials keys = {0};
    leat_error *error = ask_source(ring, &scratch, &keys);
    if (!error) error = scratch.failed ? leat_error_no_memory() : check(&keys);
    if (!error) keys = copy_keys(&kept, &keys);
    if (!error && kept.failed) error = leat_error_no_memory();
    leat__arena_release(&scratch);
    /* That code is kept for objects that do not exist. */
    if (leat_error_get_code(error) == LEAT_ERR_NOT_FOUND)
        error = leat__error_recode(error, LEAT_ERR_SETTING);
    int64_t now_ms = leat__clock_ms(CLOCK_REALTIME);

    pthread_mutex_lock(&ring->lock);
    ring->is_fetching = false;
    ring->fetches++;
    leat_error_free(ring->failure);
    ring->failure = leat_error_wrap(error, "getting credentials from %s", ring->config->origin);
    leat__arena_release(error ? &kept : &ring->arena);
    if (error) {
        ring->due_ms = now_ms + within_lifetime(ring, PAUSE_MS, now_ms);
        return;
    }
    ring->arena = kept;
    ring->keys = keys;
    ring->edition++;
    ring->is_refused = false;
    ring->due_ms = keys.expires_ms - within_lifetime(ring, EARLY_MS, now_ms);
}

static bool is_usable(const leat__keyring *ring, int64_t now_ms)
{
    return ring->edition && !ring->is_refused &&
           (!ring->keys.expires_ms || now_ms < ring->keys.expires_ms);
}

static leat_error *make_usable(leat__keyring *ring)
{
    for (uint64_t fetches = ring->fetches;;) {
        int64_t now_ms = leat__clock_ms(CLOCK_REALTIME);
        bool has_tried = ring->fetches != fetches;
        bool is_due = ring->keys.expires_ms && now_ms >= ring->due_ms;
        if (is_usable(ring, now_ms) && (!is_due || has_tried || ring->is_fetching)) return NULL;
        if (has_tried) return leat__error_copy(ring->failure);
        if (leat__http_pool_is_interrupted(ring->pool))
            return is_usable(ring, now_ms) ? NULL : leat__objects_interrupted();
        if (!ring->is_fetching) {
            fetch(ring);
            continue;
        }
        /* Not a condition variable: an interrupt must end this even if a callback hangs. */
        pthread_mutex_unlock(&ring->lock);
        leat__http_pool_wait(ring->pool, -1, WAIT_STEP_MS);
        pthread_mutex_lock(&ring->lock);
    }
}

leat_error *leat__keyring_get(leat__keyring *ring, leat_arena *arena, leat_credentials *keys,
                              uint64_t *edition)
{
    pthread_mutex_lock(&ring->lock);
    leat_error *error = make_usable(ring);
    if (!error) {
        *keys = copy_keys(arena, &ring->keys);
        *edition = ring->edition;
    }
    pthread_mutex_unlock(&ring->lock);
    return !error && arena->failed ? leat_error_no_memory() : error;
}

void leat__keyring_refused(leat__keyring *ring, uint64_t edition)
{
    pthread_mutex_lock(&ring->lock);
    if (ring->edition == edition) ring->is_refused = true;
    pthread_mutex_unlock(&ring->lock);
}
