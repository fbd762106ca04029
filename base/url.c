#include "base/url.h"

#include "base/arena.h"
#include "base/text.h"
#include <arpa/inet.h>
#include <curl/curl.h>
#include <strings.h>

#define ALPHANUMERICS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
#define LOOPBACK_NETWORK 127

/* From 0 to 61, or -1. */
static int alphanumeric_value(int byte)
{
    if (byte >= 'A' && byte <= 'Z') return byte - 'A';
    if (byte >= 'a' && byte <= 'z') return byte - 'a' + 26;
    return leat__is_digit(byte) ? byte - '0' + 52 : -1;
}

void leat__percent_encode(leat_bytes bytes, const char *kept, leat_buf *out)
{
    const uint8_t *in = bytes.data;
    char *text = leat_buf_reserve(out, 3 * bytes.size + 1);
    if (!text) return;
    for (size_t i = 0; i < bytes.size; i++) {
        if (alphanumeric_value(in[i]) >= 0 ||
            (in[i] && (strchr("-._~", in[i]) || strchr(kept, in[i])))) {
            *text++ = (char)in[i];
            continue;
        }
        *text++ = '%';
        *text++ = "0123456789ABCDEF"[in[i] >> 4];
        *text++ = "0123456789ABCDEF"[in[i] & 15];
    }
    *text = '\0';
    out->size = (size_t)(text - out->data);
}

static int hex_value(char digit)
{
    if (leat__is_digit(digit)) return digit - '0';
    digit = leat__to_lower(digit);
    return digit >= 'a' && digit <= 'f' ? digit - 'a' + 10 : -1;
}

leat_bytes leat__percent_decode(leat_arena *arena, leat_bytes text, bool in_query)
{
    const char *in = text.data;
    char *out = leat__arena_bytes(arena, text.size + 1);
    if (!out) return LEAT_NULL;
    size_t size = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (in[i] != '%') {
            out[size++] = (char)(in_query && in[i] == '+' ? ' ' : in[i]);
            continue;
        }
        int high = i + 2 < text.size ? hex_value(in[i + 1]) : -1;
        int low = high >= 0 ? hex_value(in[i + 2]) : -1;
        if (low < 0) return LEAT_NULL;
        out[size++] = (char)(high * 16 + low);
        i += 2;
    }
    out[size] = '\0';
    return (leat_bytes){out, size};
}

void leat__base64_encode(leat_bytes bytes, bool for_url, leat_buf *out)
{
    const char *digits = for_url ? ALPHANUMERICS "-_" : ALPHANUMERICS "+/";
    const uint8_t *in = bytes.data;
    char *text = leat_buf_reserve(out, (bytes.size + 2) / 3 * 4 + 1);
    if (!text) return;
    for (size_t at = 0; at < bytes.size; at += 3) {
        size_t count = bytes.size - at < 3 ? bytes.size - at : 3;
        uint32_t bits = 0;
        for (size_t i = 0; i < count; i++)
            bits |= (uint32_t)in[at + i] << (16 - 8 * i);
        memset(text, '=', 4);
        for (size_t i = 0; i <= count; i++)
            text[i] = digits[(bits >> (18 - 6 * i)) & 63];
        text += for_url ? count + 1 : 4;
    }
    *text = '\0';
    out->size = (size_t)(text - out->data);
}

leat_bytes leat__base64_decode(leat_arena *arena, leat_bytes text)
{
    const char *in = text.data;
    for (int padding = 0; padding < 2 && text.size && in[text.size - 1] == '='; padding++)
        text.size--;
    uint8_t *out = text.size % 4 == 1 ? NULL : leat__arena_bytes(arena, text.size);
    if (!out) return LEAT_NULL;
    size_t size = 0;
    uint32_t bits = 0;
    for (size_t i = 0; i < text.size; i++) {
        int value = alphanumeric_value(in[i]);
        if (in[i] == '+' || in[i] == '-') value = 62;
        if (in[i] == '/' || in[i] == '_') value = 63;
        if (value < 0) return LEAT_NULL;
        bits = (bits & 0xFF) << 6 | (uint32_t)value;
        if (i % 4) out[size++] = (uint8_t)(bits >> (6 - 2 * (i % 4)));
    }
    return (leat_bytes){out, size};
}

static bool is_loopback_host(const char *host)
{
    struct in_addr address;
    if (inet_pton(AF_INET, host, &address) == 1)
        return ntohl(address.s_addr) >> 24 == LOOPBACK_NETWORK;
    return strcasecmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0;
}

bool leat__url_is_loopback(const char *url)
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

leat_error *leat__url_of_node(leat_bytes given, const char *scheme, leat_arena *arena,
                              const char **url)
{
    const char *text = leat_arena_printf(arena, "%.*s", LEAT_FORMAT(given)).data;
    if (!text) return leat_error_no_memory();
    if (strchr(text, '@')) /* What comes before it may be a password, so none of it is shown. */
        return leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "a node's address has an '@'"),
                              "give a token with the setting http.token");
    bool whole = leat__starts_with(text, "http://") || leat__starts_with(text, "https://");
    const char *host = whole ? strstr(text, "://") + 3 : text;
    bool has_port = strchr(text, ':') && !strstr(text, "://");
    if ((!whole && !has_port) || !*host || strchr(":/", *host) || strpbrk(text, " ?#"))
        return leat_error_fix(
            leat_error_new(LEAT_ERR_SETTING, "'%s' is not the address of a node", text),
            "write HOST:PORT, or a URL that begins with http:// or https://");
    size_t size = strlen(text);
    while (text[size - 1] == '/')
        size--;
    *url = leat_arena_printf(arena, "%s%s%.*s", whole ? "" : scheme, whole ? "" : "://", (int)size,
                             text)
               .data;
    return *url ? NULL : leat_error_no_memory();
}
