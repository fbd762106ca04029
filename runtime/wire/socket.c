/* libcurl finds the host, connects and does TLS. No HTTP is spoken: the scheme only chooses TLS. */
#include "runtime/wire/link.h"

#include <curl/curl.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>

#define SET(option, value) (code = code ? code : curl_easy_setopt(easy, option, value))

static CURLcode set_pem(CURL *easy, CURLoption option, const char *pem)
{
    struct curl_blob blob = {(void *)pem, pem ? strlen(pem) : 0, CURL_BLOB_NOCOPY};
    return pem ? curl_easy_setopt(easy, option, &blob) : CURLE_OK;
}

static CURLcode set_tls(CURL *easy, const leat__profile *profile)
{
    CURLcode code = set_pem(easy, CURLOPT_CAINFO_BLOB, profile->ca_pem);
    if (!code) code = set_pem(easy, CURLOPT_SSLCERT_BLOB, profile->certificate_pem);
    if (!code) code = set_pem(easy, CURLOPT_SSLKEY_BLOB, profile->key_pem);
    if (profile->ca_file || profile->ca_folder || profile->ca_pem) {
        SET(CURLOPT_CAINFO, profile->ca_file);
        SET(CURLOPT_CAPATH, profile->ca_folder);
    }
    SET(CURLOPT_SSLCERT, profile->certificate_file);
    SET(CURLOPT_SSLKEY, profile->key_file);
    SET(CURLOPT_KEYPASSWD, profile->key_password);
    SET(CURLOPT_SSL_ENABLE_ALPN, 0L);
    SET(CURLOPT_SSL_VERIFYPEER, (long)profile->verifies_chain);
    SET(CURLOPT_SSL_VERIFYHOST, profile->verifies_chain && profile->verifies_host ? 2L : 0L);
    return code;
}

/* The host may have come from a broker, so it is set as a part and never pasted into a URL. */
static char *url_of(const leat__link *link)
{
    const char *host = link->address.host;
    char bracketed[sizeof link->address.host + 2];
    (void)snprintf(bracketed, sizeof bracketed, "[%s]", host);
    char *text = NULL;
    CURLU *url = curl_url();
    if (url &&
        !curl_url_set(url, CURLUPART_SCHEME, link->kafka->profile->tls ? "https" : "http", 0) &&
        !curl_url_set(url, CURLUPART_HOST, strchr(host, ':') && *host != '[' ? bracketed : host, 0))
        curl_url_get(url, CURLUPART_URL, &text, 0);
    curl_url_cleanup(url);
    return text;
}

static CURLcode configure(const leat__link *link, char *detail)
{
    CURL *easy = link->easy;
    char *url = url_of(link);
    CURLcode code = url && link->address.port > 0 ? CURLE_OK : CURLE_URL_MALFORMAT;
    SET(CURLOPT_ERRORBUFFER, detail);
    SET(CURLOPT_URL, url);
    SET(CURLOPT_PORT, (long)link->address.port);
    SET(CURLOPT_CONNECT_ONLY, 1L);
    SET(CURLOPT_PROXY, "");
    SET(CURLOPT_NOSIGNAL, 1L);
    SET(CURLOPT_TCP_KEEPALIVE, 1L);
    SET(CURLOPT_QUICK_EXIT, 1L); /* Closing must not wait for a name server. */
    curl_free(url);
    return code || !link->kafka->profile->tls ? code : set_tls(easy, link->kafka->profile);
}

/* How long the next wait may last. 0: the time is up. */
static int slice_ms(const leat__link *link, leat__deadline *deadline)
{
    int64_t left_ms = link->due_ms - leat__system_now_ms();
    if (left_ms <= 0) return 0;
    if (link->alarm < 0 && left_ms > LEAT__WAIT_SLICE_MS) left_ms = LEAT__WAIT_SLICE_MS;
    return deadline ? leat__deadline_left_ms(deadline, (int)left_ms) : (int)left_ms;
}

static leat__code time_out(leat__link *link)
{
    return leat__link_fail(link, RD_KAFKA_RESP_ERR__TIMED_OUT, "it does not answer in time");
}

static leat__code cut_short(leat__link *link)
{
    leat__link_close(link);
    return RD_KAFKA_RESP_ERR__INTR;
}

static leat__code fail_with(leat__link *link, CURLcode code, const char *detail)
{
    bool lost = code == CURLE_COULDNT_CONNECT || code == CURLE_COULDNT_RESOLVE_HOST ||
                code == CURLE_SEND_ERROR || code == CURLE_RECV_ERROR ||
                code == CURLE_SSL_CONNECT_ERROR || !link->kafka->profile->tls;
    return leat__link_fail(link, lost ? RD_KAFKA_RESP_ERR__TRANSPORT : RD_KAFKA_RESP_ERR__SSL, "%s",
                           *detail ? detail : curl_easy_strerror(code));
}

leat__code leat__socket_open(leat__link *link, leat__deadline *deadline)
{
    char detail[CURL_ERROR_SIZE] = "";
    link->multi = curl_multi_init();
    link->easy = curl_easy_init();
    CURLcode code = link->multi && link->easy ? configure(link, detail) : CURLE_OUT_OF_MEMORY;
    if (!code && curl_multi_add_handle(link->multi, link->easy)) code = CURLE_OUT_OF_MEMORY;
    while (!code) {
        int count = 0;
        if (curl_multi_perform(link->multi, &count)) code = CURLE_OUT_OF_MEMORY;
        const CURLMsg *message = curl_multi_info_read(link->multi, &count);
        if (message) code = message->data.result;
        if (message || code) break;
        int wait_ms = slice_ms(link, deadline);
        if (!wait_ms) return time_out(link);
        struct curl_waitfd alarm = {link->alarm, CURL_WAIT_POLLIN, 0};
        curl_multi_poll(link->multi, &alarm, link->alarm >= 0, wait_ms, NULL);
        if (alarm.revents) return cut_short(link);
    }
    if (!code) code = curl_easy_getinfo(link->easy, CURLINFO_ACTIVESOCKET, &link->socket);
    if (!code && link->socket < 0) code = CURLE_COULDNT_CONNECT;
    if (code) return fail_with(link, code, detail);
    curl_easy_setopt(link->easy, CURLOPT_ERRORBUFFER, NULL);
    return LEAT__WIRE_OK;
}

bool leat__socket_alive(const leat__link *link)
{
    return link->easy && poll(&(struct pollfd){link->socket, POLLRDHUP, 0}, 1, 0) <= 0;
}

static leat__code await(leat__link *link, short events, leat__deadline *deadline)
{
    for (int wait_ms; (wait_ms = slice_ms(link, deadline));) {
        struct pollfd watched[] = {{link->socket, events, 0}, {link->alarm, POLLIN, 0}};
        int ready = poll(watched, 2, wait_ms);
        if (ready > 0) return watched[1].revents ? cut_short(link) : LEAT__WIRE_OK;
        if (ready < 0 && errno != EINTR) break;
    }
    return time_out(link);
}

/* The time allowed is for silence, not for the whole of a large message on a slow network. */
static void note_progress(leat__link *link)
{
    int64_t due_ms = leat__system_now_ms() + link->patience_ms;
    if (due_ms > link->due_ms) link->due_ms = due_ms;
}

leat__code leat__socket_write(leat__link *link, leat_bytes bytes, leat__deadline *deadline)
{
    for (size_t done = 0; done < bytes.size;) {
        size_t sent = 0;
        CURLcode code =
            curl_easy_send(link->easy, (const char *)bytes.data + done, bytes.size - done, &sent);
        if (code && code != CURLE_AGAIN) return fail_with(link, CURLE_SEND_ERROR, "");
        done += sent;
        if (sent) note_progress(link);
        leat__code failure = sent ? LEAT__WIRE_OK : await(link, POLLOUT, deadline);
        if (failure) return failure;
    }
    return LEAT__WIRE_OK;
}

leat__code leat__socket_read(leat__link *link, void *into, size_t size, leat__deadline *deadline)
{
    for (size_t done = 0; done < size;) {
        size_t got = 0;
        CURLcode code = curl_easy_recv(link->easy, (char *)into + done, size - done, &got);
        if (code ? code != CURLE_AGAIN : got == 0)
            return fail_with(link, CURLE_RECV_ERROR, "it has closed the connection");
        done += got;
        if (got) note_progress(link);
        leat__code failure = got ? LEAT__WIRE_OK : await(link, POLLIN, deadline);
        if (failure) return failure;
    }
    return LEAT__WIRE_OK;
}

void leat__socket_close(leat__link *link)
{
    if (link->multi && link->easy) curl_multi_remove_handle(link->multi, link->easy);
    if (link->easy) curl_easy_cleanup(link->easy);
    if (link->multi) curl_multi_cleanup(link->multi);
    link->easy = link->multi = NULL;
}
