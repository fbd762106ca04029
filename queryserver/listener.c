#include "queryserver/listener.h"

#include "base/error.h"
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

static leat_error *bind_socket(const char *host, const char *port, int *out)
{
    struct addrinfo hints = {.ai_flags = AI_PASSIVE | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    int failure = getaddrinfo(host[0] ? host : NULL, port, &hints, &found);
    if (failure) return leat_error_new(LEAT_ERR_IO, "%s", gai_strerror(failure));

    int on = 1, fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool listening = fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
                     bind(fd, found->ai_addr, found->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0;
    leat_error *error = listening ? NULL : leat__error_errno(errno, "the address cannot be used");
    freeaddrinfo(found);
    if (listening) *out = fd;
    if (!listening && fd >= 0) close(fd);
    return error;
}

static void derive_url(int fd, const char *host, leat_buf *url)
{
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    char own[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    if (getsockname(fd, (struct sockaddr *)&address, &size) == 0)
        getnameinfo((struct sockaddr *)&address, size, NULL, 0, port, sizeof port, NI_NUMERICSERV);
    bool everywhere = !host[0] || strcmp(host, "0.0.0.0") == 0 || strcmp(host, "::") == 0;
    if (everywhere && gethostname(own, sizeof own - 1) == 0) host = own;
    leat_buf_printf(url, strchr(host, ':') ? "http://[%s]:%s" : "http://%s:%s", host, port);
}

static void take_url(const char *advertised, leat_buf *url)
{
    size_t size = strlen(advertised);
    while (size > 0 && advertised[size - 1] == '/')
        size--;
    leat_buf_printf(url, "%s%.*s", strstr(advertised, "://") ? "" : "http://", (int)size,
                    advertised);
}

static bool is_loopback(const char *url)
{
    return strstr(url, "://127.") || strstr(url, "://localhost:") || strstr(url, "://[::1]");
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
    leat_error *error = bind_socket(host, colon + 1, &opened.socket);
    if (error)
        return leat_error_fix(leat_error_wrap(error, "listening on %s", address),
                              "give this node an address of its own with --set "
                              "http.listen=HOST:PORT");
    if (advertised && advertised[0])
        take_url(advertised, &opened.url);
    else
        derive_url(opened.socket, host, &opened.url);
    if (opened.url.failed) {
        close(opened.socket);
        leat_buf_free(&opened.url);
        return leat_error_no_memory();
    }
    opened.loopback = is_loopback(opened.url.data);
    *listener = opened;
    return NULL;
}
