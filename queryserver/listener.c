#include "queryserver/listener.h"

#include "base/error.h"
#include "base/url.h"
#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

static bool is_loopback(const struct addrinfo *found)
{
    struct sockaddr_in6 six = {0};
    struct sockaddr_in four = {0};
    if (found->ai_family == AF_INET6) memcpy(&six, found->ai_addr, sizeof six);
    if (found->ai_family == AF_INET) memcpy(&four, found->ai_addr, sizeof four);
    return memcmp(&six.sin6_addr, &in6addr_loopback, sizeof in6addr_loopback) == 0 ||
           ntohl(four.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

/* It goes by the address that the host resolves to, and comes before anything listens there. */
static leat_error *check_exposure(const leat_settings *settings, const struct addrinfo *found)
{
    if (is_loopback(found) || leat_settings_get(settings, "http.tokens.file") ||
        strcmp(leat_settings_get(settings, "http.allow.anonymous"), "true") == 0)
        return NULL;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_SETTING, "anyone who can reach it could read every store"),
        "set http.tokens.file, or else http.allow.anonymous=true");
}

static leat_error *bind_socket(const struct addrinfo *found, int *out)
{
    int on = 1, fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        bind(fd, found->ai_addr, found->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0) {
        *out = fd;
        return NULL;
    }
    leat_error *error = leat__error_errno(errno, "the address cannot be used");
    if (fd >= 0) close(fd);
    return leat_error_fix(error, "give this node an address of its own with --set "
                                 "http.listen=HOST:PORT");
}

static leat_error *listen_on(const leat_settings *settings, const char *host, const char *port,
                             leat__listener *listener)
{
    struct addrinfo hints = {.ai_flags = AI_PASSIVE | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    int failure = getaddrinfo(host[0] ? host : NULL, port, &hints, &found);
    if (failure)
        return leat_error_fix(leat_error_new(LEAT_ERR_IO, "%s", gai_strerror(failure)),
                              "set http.listen to an address of this machine");
    listener->exposed = !is_loopback(found);
    leat_error *error = check_exposure(settings, found);
    if (!error) error = bind_socket(found, &listener->socket);
    freeaddrinfo(found);
    return error;
}

static void derive_url(int fd, const char *scheme, const char *host, leat_buf *url)
{
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    char own[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    if (getsockname(fd, (struct sockaddr *)&address, &size) == 0)
        getnameinfo((struct sockaddr *)&address, size, NULL, 0, port, sizeof port, NI_NUMERICSERV);
    bool everywhere = !host[0] || strcmp(host, "0.0.0.0") == 0 || strcmp(host, "::") == 0;
    if (everywhere && gethostname(own, sizeof own - 1) == 0) host = own;
    leat_buf_printf(url, strchr(host, ':') ? "%s://[%s]:%s" : "%s://%s:%s", scheme, host, port);
}

static void take_url(const char *scheme, const char *advertised, leat_buf *url)
{
    size_t size = strlen(advertised);
    while (size > 0 && advertised[size - 1] == '/')
        size--;
    if (!strstr(advertised, "://")) leat_buf_printf(url, "%s://", scheme);
    leat_buf_printf(url, "%.*s", (int)size, advertised);
}

static const char *scheme_of(const leat_settings *settings)
{
    return leat_settings_get(settings, "http.tls.cert.file") ? "https" : "http";
}

leat_error *leat__listener_open(const leat_settings *settings, leat__listener *listener)
{
    const char *address = leat_settings_get(settings, "http.listen");
    const char *advertised = leat_settings_get(settings, "http.advertise");
    const char *colon = strrchr(address, ':'); /* The setting has been checked. */
    int brackets = address[0] == '[';
    char host[NI_MAXHOST];
    snprintf(host, sizeof host, "%.*s", (int)(colon - address) - 2 * brackets, address + brackets);

    leat__listener opened = {.socket = -1};
    leat_error *error = listen_on(settings, host, colon + 1, &opened);
    if (error) return leat_error_wrap(error, "listening on %s", address);
    if (advertised && advertised[0])
        take_url(scheme_of(settings), advertised, &opened.url);
    else
        derive_url(opened.socket, scheme_of(settings), host, &opened.url);
    if (opened.url.failed) {
        close(opened.socket);
        leat_buf_free(&opened.url);
        return leat_error_no_memory();
    }
    opened.loopback = leat__url_is_loopback(opened.url.data);
    *listener = opened;
    return NULL;
}
