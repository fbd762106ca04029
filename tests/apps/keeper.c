/* The application of the tests of storage policies. It keeps texts in the store `entries`, and
 * each value is an order about its key:
 *
 *     put TEXT          sets the entry
 *     put-for MS TEXT   sets it with a TTL of its own; 0 is for ever
 *     append TEXT       adds to it
 *     delete            deletes it
 *     erase             deletes it, and asks for a scrub
 *     get               writes it out, or null
 *     scan              writes out "KEY=TEXT;" for each entry whose key begins with this one
 *
 * Anything else only moves the stream time. The variables that begin with LEAT_TEST_ are:
 *
 *     INPUT, OUTPUT                     its topics
 *     TTL_MS, ARCHIVE_AFTER_MS          the policy's ages
 *     TTL_BY_WALL, ARCHIVE_BY_WALL      1 for the wall clock
 *     KEEP_LAST                         compacts a text to so many bytes, or drops it if it ends in
 * ! EXPIRED                           a topic for what expires CLOCK_BEHIND_MS how slow leat's wall
 * clock is */
#include <leat/leat.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    WALK_INTERVAL_MS = 300
};

static int64_t clock_behind_ms;

/* Hidden, so that it takes the C library's place for leat, but not for the shared libraries. */
__attribute__((visibility("hidden"))) int read_clock(clockid_t clock,
                                                     struct timespec *now) __asm__("clock_gettime");

int read_clock(clockid_t clock, struct timespec *now)
{
    int result = (int)syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_REALTIME) now->tv_sec -= clock_behind_ms / 1000;
    return result;
}

static int64_t number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? strtoll(text, NULL, 10) : 0;
}

/* If `*order` begins with `word`, removes that. */
static bool take(leat_bytes *order, const char *word)
{
    size_t size = strlen(word);
    if (order->size < size || memcmp(order->data, word, size) != 0) return false;
    *order = (leat_bytes){(const char *)order->data + size, order->size - size};
    return true;
}

static void put_for(leat_store *store, leat_bytes key, leat_bytes order)
{
    int64_t ttl_ms = 0;
    const char *next = order.data, *end = next + order.size;
    while (next < end && *next++ != ' ')
        ttl_ms = 10 * ttl_ms + (next[-1] - '0');
    leat_store_put_ttl(store, key, (leat_bytes){next, (size_t)(end - next)},
                       ttl_ms ? ttl_ms : LEAT_FOREVER);
}

static void append(leat_store *store, leat_bytes key, leat_bytes addition, leat_arena *arena)
{
    leat_buf text = leat_arena_buf(arena);
    leat_buf_append(&text, leat_store_get(store, key));
    leat_buf_append(&text, addition);
    leat_store_put(store, key, leat_buf_bytes(&text));
}

static leat_bytes scan(leat_store *store, leat_bytes prefix, leat_arena *arena)
{
    leat_buf text = leat_arena_buf(arena);
    leat_entry entry;
    for (leat_iterator *all = leat_store_prefix(store, prefix); leat_iterator_next(all, &entry);)
        leat_buf_printf(&text, "%.*s=%.*s;", LEAT_FORMAT(entry.key), LEAT_FORMAT(entry.value));
    return leat_buf_bytes(&text);
}

static void answer(leat_context *context, const leat_record *record, leat_bytes value)
{
    leat_record output = *record;
    output.value = value;
    leat_forward(context, &output);
}

static void erase(leat_context *context, leat_store *store, leat_bytes key)
{
    leat_store_delete(store, key);
    leat_scrub(context);
}

static void obey(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    leat_store *store = leat_context_store(context, "entries");
    leat_arena *scratch = leat_scratch(context);
    leat_bytes key = record->key, order = record->value;
    if (take(&order, "put "))
        leat_store_put(store, key, order);
    else if (take(&order, "put-for "))
        put_for(store, key, order);
    else if (take(&order, "append "))
        append(store, key, order, scratch);
    else if (take(&order, "delete"))
        leat_store_delete(store, key);
    else if (take(&order, "erase"))
        erase(context, store, key);
    else if (take(&order, "get"))
        answer(context, record, leat_store_get(store, key));
    else if (take(&order, "scan"))
        answer(context, record, scan(store, key, scratch));
}

static leat_bytes keep_last(leat_context *context, const leat_entry *entry, void *user)
{
    (void)context;
    size_t most = *(const size_t *)user, size = entry->value.size;
    const char *text = entry->value.data;
    if (size && text[size - 1] == '!') return LEAT_NULL;
    return size > most ? (leat_bytes){text + size - most, most} : entry->value;
}

int main(int argc, char **argv)
{
    static size_t kept_bytes;
    kept_bytes = (size_t)number_in("LEAT_TEST_KEEP_LAST");
    clock_behind_ms = number_in("LEAT_TEST_CLOCK_BEHIND_MS");
    const leat_policy *policy =
        LEAT_POLICY(.ttl_ms = number_in("LEAT_TEST_TTL_MS"),
                    .ttl_clock =
                        number_in("LEAT_TEST_TTL_BY_WALL") ? LEAT_WALL_CLOCK : LEAT_STREAM_TIME,
                    .archive_after_ms = number_in("LEAT_TEST_ARCHIVE_AFTER_MS"),
                    .archive_clock =
                        number_in("LEAT_TEST_ARCHIVE_BY_WALL") ? LEAT_WALL_CLOCK : LEAT_STREAM_TIME,
                    .compact = kept_bytes ? keep_last : NULL, .compact_user = &kept_bytes,
                    .interval_ms = WALK_INTERVAL_MS);
    if (!policy->ttl_ms && !policy->archive_after_ms && !policy->compact) policy = NULL;

    leat_topology *topology = leat_topology_new("keeper");
    leat_declare_store(topology, "entries",
                       LEAT_STORE(.value = leat_serde_string(), .policy = policy));
    leat_stream *input = leat_source(topology, getenv("LEAT_TEST_INPUT"),
                                     LEAT_SOURCE(.name = "keeper", .value = leat_serde_string()));
    leat_stream *answers = leat_process(
        input, "obey",
        LEAT_PROCESSOR(.process = obey, .stores = LEAT_LIST("entries"), .flags = LEAT_KEEPS_KEYS),
        NULL);
    leat_sink(answers, getenv("LEAT_TEST_OUTPUT"), NULL);
    const char *expired = getenv("LEAT_TEST_EXPIRED");
    if (expired) leat_sink(leat_expired(topology, "entries"), expired, NULL);
    return leat_main(topology, argc, argv, NULL);
}
