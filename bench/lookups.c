/* The load of the workload `lookups`, for both sides: random keys of the store `counts`, asked for
 * by callers that each keep a connection to every node. It is lighter than a real client, since it
 * shares the machine with the nodes.
 *
 * With `routed` there is a port for each partition, and a key goes to its own. With `any` it goes
 * to a random one. At a RATE of 0 a caller asks again as soon as it is answered. Otherwise lookups
 * fall due evenly, and are timed from then, so that a stall counts against all that it delays. */
#include "keys.h"
#include <arpa/inet.h>
#include <leat/leat.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    CALLERS = 32,
    MOST_PORTS = 16,
    FIRST_PORT = 5,
    SECOND_NS = 1000000000,
    PATIENCE_S = 30
};

typedef struct caller {
    int sockets[MOST_PORTS];
    int64_t due_ns;
    char answer[1024];
    size_t answer_size;
} caller;

typedef struct load {
    bool routed;
    uint64_t keys, seed;
    int64_t rate, began_ns, until_ns, asked, answered;
    int32_t port_count;
    int64_t *latencies_ns; /* Only at a fixed rate. */
    caller callers[CALLERS];
    struct pollfd awaited[CALLERS]; /* -1 for a caller that is idle. */
} load;

static _Noreturn void fail(const char *what, const char *detail)
{
    (void)fprintf(stderr, "bench-lookups: %s%s\n", what, detail);
    exit(1);
}

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * SECOND_NS + now.tv_nsec;
}

static int connect_to(const char *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)strtol(port, NULL, 10)),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int on = 1, fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0 || setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
        connect(fd, (struct sockaddr *)&address, sizeof address) != 0)
        fail("cannot connect to port ", port);
    return fd;
}

static void connect_caller(caller *each, char **ports, int32_t count)
{
    for (int32_t i = 0; i < count; i++) {
        int32_t first = 0;
        while (strcmp(ports[first], ports[i]) != 0)
            first++;
        each->sockets[i] = first < i ? each->sockets[first] : connect_to(ports[i]);
    }
}

static void ask(load *all, size_t index, int64_t due_ns)
{
    char request[] = "GET /v1/stores/counts/keys/0123456789abcdef HTTP/1.1\r\nHost: node\r\n\r\n";
    char *key = request + strlen("GET /v1/stores/counts/keys/");
    write_name(key, draw(&all->seed, all->keys));
    const leat_partitioner *murmur2 = leat_partitioner_murmur2();
    int32_t port = all->routed
                       ? murmur2->partition((leat_bytes){key, NAME_SIZE}, all->port_count, NULL)
                       : (int32_t)draw(&all->seed, (uint64_t)all->port_count);
    caller *asker = &all->callers[index];
    asker->due_ns = due_ns;
    asker->answer_size = 0;
    all->awaited[index] = (struct pollfd){asker->sockets[port], POLLIN, 0};
    all->asked++;
    if (send(asker->sockets[port], request, strlen(request), MSG_NOSIGNAL) <
        (ssize_t)strlen(request))
        fail("a node has hung up", "");
}

/* The body is a count and a line feed. Every key has been counted at least once. */
static void receive(load *all, size_t index)
{
    caller *asker = &all->callers[index];
    ssize_t size = read(all->awaited[index].fd, asker->answer + asker->answer_size,
                        sizeof asker->answer - 1 - asker->answer_size);
    if (size <= 0) fail("a node has hung up", "");
    asker->answer_size += (size_t)size;
    asker->answer[asker->answer_size] = '\0';
    const char *body = strstr(asker->answer, "\r\n\r\n");
    if (!body) return;
    if (strncmp(asker->answer, "HTTP/1.1 200", strlen("HTTP/1.1 200")) != 0)
        fail("a lookup failed: ", asker->answer);
    body += strlen("\r\n\r\n");
    if (!strchr(body, '\n')) return;
    if (strtoll(body, NULL, 10) < 1) fail("a count is wrong: ", asker->answer);
    if (all->latencies_ns) all->latencies_ns[all->answered] = now_ns() - asker->due_ns;
    all->answered++;
    all->awaited[index].fd = -1;
}

/* Asks what is due. Returns how long to wait for an answer before calling again, or -1 at the end.
 */
static int64_t ask_due(load *all)
{
    const int64_t patience_ns = (int64_t)PATIENCE_S * SECOND_NS, at_ns = now_ns();
    if (at_ns > all->until_ns + patience_ns) fail("a node has stopped answering", "");
    for (size_t i = 0; i < CALLERS; i++) {
        if (all->awaited[i].fd >= 0) continue;
        int64_t due_ns = all->rate ? all->began_ns + all->asked * SECOND_NS / all->rate : at_ns;
        if (due_ns >= all->until_ns) return all->answered == all->asked ? -1 : patience_ns;
        if (due_ns > at_ns) return due_ns - at_ns;
        ask(all, i, due_ns);
    }
    return patience_ns;
}

static int compare(const void *a, const void *b)
{
    int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

static void report(load *all)
{
    printf("{\"lookups\": %lld, \"seconds\": %.3f", (long long)all->answered,
           (double)(now_ns() - all->began_ns) / SECOND_NS);
    if (all->latencies_ns) {
        qsort(all->latencies_ns, (size_t)all->answered, sizeof *all->latencies_ns, compare);
        int64_t median_ns = all->latencies_ns[all->answered / 2];
        int64_t p99_ns = all->latencies_ns[all->answered * 99 / 100];
        printf(", \"p50_ms\": %.4f, \"p99_ms\": %.4f", (double)median_ns / 1e6,
               (double)p99_ns / 1e6);
    }
    puts("}");
}

int main(int argc, char **argv)
{
    static load all;
    all.port_count = argc - FIRST_PORT;
    if (all.port_count < 1 || all.port_count > MOST_PORTS)
        fail("usage: bench-lookups routed|any KEYS SECONDS RATE PORT...", "");
    all.routed = strcmp(argv[1], "routed") == 0;
    all.keys = strtoull(argv[2], NULL, 10);
    int64_t seconds = strtoll(argv[3], NULL, 10);
    all.rate = strtoll(argv[4], NULL, 10);
    if (all.keys == 0 || seconds < 1 || all.rate < 0) fail("KEYS, SECONDS or RATE is wrong", "");
    if (all.rate && !(all.latencies_ns = calloc((size_t)(seconds * all.rate), sizeof(int64_t))))
        fail("out of memory", "");
    for (size_t i = 0; i < CALLERS; i++) {
        connect_caller(&all.callers[i], argv + FIRST_PORT, all.port_count);
        all.awaited[i].fd = -1;
    }
    all.began_ns = now_ns();
    all.until_ns = all.began_ns + seconds * SECOND_NS;
    all.seed = (uint64_t)all.began_ns;
    for (int64_t wait_ns; (wait_ns = ask_due(&all)) >= 0;) {
        struct timespec wait = {wait_ns / SECOND_NS, wait_ns % SECOND_NS};
        if (ppoll(all.awaited, CALLERS, &wait, NULL) <= 0) continue;
        for (size_t i = 0; i < CALLERS; i++)
            if (all.awaited[i].fd >= 0 && all.awaited[i].revents) receive(&all, i);
    }
    report(&all);
    return 0;
}
