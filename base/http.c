/* Calls wait their turn here rather than in libcurl, whose timeout would count the wait. */
#include "base/http.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <strings.h>

enum {
    AT_ONCE = 128,
    POLL_MS = 1000,
    LOOPBACK_NETWORK = 127
};

typedef struct transfer {
    CURL *handle; /* NULL: the slot is free. */
    leat__http_call *call;
    size_t body_bytes;
} transfer;

static bool is_loopback_host(const char *host)
{
    struct in_addr address;
    if (inet_pton(AF_INET, host, &address) == 1)
        return ntohl(address.s_addr) >> 24 == LOOPBACK_NETWORK;
    return strcasecmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0;
}

static bool is_loopback(const char *url)
{
    CURLU *parts = curl_url();
    char *host = NULL;
    bool loopback = parts && curl_url_set(parts, CURLUPART_URL, url, 0) == CURLUE_OK &&
                    curl_url_get(parts, CURLUPART_HOST, &host, 0) == CURLUE_OK &&
                    is_loopback_host(host);
    curl_free(host);
    curl_url_cleanup(parts);
    return loopback;
}

static size_t receive(char *bytes, size_t one, size_t size, void *user)
{
    (void)one;
    const transfer *slot = user;
    leat__http_call *call = slot->call;
    if (size > slot->body_bytes - call->body.size) {
        call->error = leat_error_new(LEAT_ERR_TOO_LARGE, "the answer has more than %zu bytes",
                                     slot->body_bytes);
        return 0;
    }
    leat_buf_append(&call->body, (leat_bytes){bytes, size});
    if (call->body.failed) call->error = leat_error_no_memory();
    return call->error ? 0 : size;
}

static CURLcode configure(transfer *slot, int64_t timeout_ms)
{
    CURL *handle = slot->handle;
    CURLcode code = curl_easy_setopt(handle, CURLOPT_URL, slot->call->url);
    if (!code) code = curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, slot->call->method);
    if (!code) code = curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
    if (!code) code = curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)timeout_ms);
    if (!code) code = curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    if (!code) code = curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive);
    if (!code) code = curl_easy_setopt(handle, CURLOPT_WRITEDATA, slot);
    if (!code && is_loopback(slot->call->url)) code = curl_easy_setopt(handle, CURLOPT_PROXY, "");
    return code;
}

static leat_error *error_of(CURLcode code)
{
    if (code == CURLE_OK) return NULL;
    if (code == CURLE_OUT_OF_MEMORY) return leat_error_no_memory();
    bool bad_url = code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL;
    return leat_error_new(bad_url ? LEAT_ERR_ARGUMENT : LEAT_ERR_UNAVAILABLE, "%s",
                          curl_easy_strerror(code));
}

static void finish(CURLM *multi, transfer *slot, CURLcode code)
{
    long status = 0;
    if (!code) code = curl_easy_getinfo(slot->handle, CURLINFO_RESPONSE_CODE, &status);
    slot->call->status = (int)status;
    if (!slot->call->error) slot->call->error = error_of(code);
    if (slot->handle) curl_multi_remove_handle(multi, slot->handle);
    curl_easy_cleanup(slot->handle);
    slot->handle = NULL;
}

static void start(CURLM *multi, transfer *slot, leat__http_call *call, leat__http_limits limits)
{
    *slot = (transfer){curl_easy_init(), call, limits.body_bytes};
    CURLcode code = slot->handle ? configure(slot, limits.timeout_ms) : CURLE_OUT_OF_MEMORY;
    if (!code && curl_multi_add_handle(multi, slot->handle) != CURLM_OK) code = CURLE_FAILED_INIT;
    if (code) finish(multi, slot, code);
}

/* Returns how many transfers go on. */
static int advance(CURLM *multi, transfer *slots)
{
    int running = 0, queued = 0;
    bool failed = curl_multi_poll(multi, NULL, 0, POLL_MS, NULL) != CURLM_OK ||
                  curl_multi_perform(multi, &running) != CURLM_OK;
    for (const CURLMsg *message; (message = curl_multi_info_read(multi, &queued));) {
        CURLMsg done = *message; /* It goes with its handle. */
        for (transfer *slot = slots; slot < slots + AT_ONCE; slot++)
            if (slot->handle == done.easy_handle) finish(multi, slot, done.data.result);
    }
    for (transfer *slot = slots; failed && slot < slots + AT_ONCE; slot++)
        if (slot->handle) finish(multi, slot, CURLE_FAILED_INIT);
    return failed ? 0 : running;
}

static void run_all(CURLM *multi, leat__http_call *calls, size_t count, leat__http_limits limits)
{
    transfer slots[AT_ONCE] = {{0}};
    size_t next = 0;
    do {
        for (transfer *slot = slots; slot < slots + AT_ONCE && next < count; slot++)
            if (!slot->handle) start(multi, slot, &calls[next++], limits);
    } while (advance(multi, slots) > 0 || next < count);
}

void leat__http_run(leat__http_call *calls, size_t count, leat__http_limits limits)
{
    if (count == 0) return;
    bool ready = curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK; /* libcurl counts its users. */
    CURLM *multi = ready ? curl_multi_init() : NULL;
    if (multi) run_all(multi, calls, count, limits);
    for (size_t i = 0; !multi && i < count; i++)
        calls[i].error = error_of(CURLE_FAILED_INIT);
    curl_multi_cleanup(multi);
    if (ready) curl_global_cleanup();
}

void leat__http_release(leat__http_call *call)
{
    leat_error_free(call->error);
    call->error = NULL;
    leat_buf_free(&call->body);
}
