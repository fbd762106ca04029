/* Asks one broker for its taps' records, one request at a time.
 *
 * The broker keeps a request until it has something, so an idle reader costs next to nothing. But a
 * tap that turns up meanwhile must wait for it. So requests wait briefly while taps come and go,
 * and a long one is cut off with its connection. */
#include "runtime/wire/tap.h"

#include "base/clamp.h"
#include <sys/eventfd.h>

#define LONG_WAIT_MS 500
#define HELD_WAIT_MS 100
#define BRIEF_WAIT_MS 10
#define PATIENCE_MS 10000
#define IDLE_MS 60000
#define LEAST_FETCH_BYTES ((size_t)256 << 10)
#define MOST_FETCH_BYTES ((size_t)16 << 20)
#define LEAST_PARTITION_BYTES ((size_t)32 << 10)
#define READ_COMMITTED 1

/* Fills `asked`, with the taps whose start must be looked up or with the others. Returns how long
 * the broker may keep the request. */
static int choose(leat__fetcher *fetcher, bool starts)
{
    const leat__taps *taps = fetcher->taps;
    int64_t now_ms = leat__system_now_ms();
    int wait_ms = LONG_WAIT_MS;
    leat_buf_clear(&fetcher->asked);
    for (size_t i = 0; i < taps->count; i++) {
        leat__tap *tap = taps->list[(fetcher->turn + i) % taps->count];
        if (tap->broker != fetcher->broker || tap->stopped || tap->asked_by ||
            (tap->fetch_offset == LEAT__LOG_START) != starts)
            continue;
        if (tap->held && (tap->first || taps->held_bytes >= taps->budget_bytes / 4)) {
            wait_ms = HELD_WAIT_MS;
            continue;
        }
        leat_buf_append(&fetcher->asked, (leat_bytes){&tap, sizeof tap});
        if (fetcher->asked.failed) break;
        tap->asked_by = fetcher;
        tap->asked_ms = now_ms;
        tap->uses++;
    }
    return now_ms < taps->restless_until_ms ? BRIEF_WAIT_MS : wait_ms;
}

/* A broker gives a batch beyond a partition's limit only to the first partition that has any. */
static size_t limit_of(const leat__fetcher *fetcher, const leat__tap *tap, size_t share_bytes)
{
    int64_t given_bytes = fetcher->taps->kafka->profile->partition_fetch_bytes;
    if (given_bytes) return (size_t)given_bytes;
    return leat__clamp(tap->batch_bytes + tap->batch_bytes / 8, share_bytes, MOST_FETCH_BYTES);
}

static bool same_topic(const leat__tap *a, const leat__tap *b)
{
    return a->tag == b->tag && strcmp(a->topic, b->topic) == 0;
}

/* With no `share_bytes`, each asks for its start. */
static void write_partitions(leat__fetcher *fetcher, size_t share_bytes)
{
    leat_buf *out = &fetcher->request;
    size_t count;
    leat__tap **asked = leat__fetcher_asked(fetcher, &count);
    size_t topics = 1;
    for (size_t i = 1; i < count; i++)
        topics += !same_topic(asked[i], asked[i - 1]);
    leat__wire_count(out, topics);
    for (size_t i = 0, end = 0; i < count; leat__wire_end(out)) {
        while (end < count && same_topic(asked[end], asked[i]))
            end++;
        leat__wire_text(out, asked[i]->topic);
        leat__wire_count(out, end - i);
        for (; i < end; i++) {
            leat__wire_number(out, asked[i]->partition, 4);
            leat__wire_number(out, asked[i]->lead.epoch, 4);
            leat__wire_number(out, asked[i]->fetch_offset, 8);
            if (share_bytes) {
                leat__wire_number(out, asked[i]->fetched_epoch, 4);
                leat__wire_number(out, -1, 8); /* The start of a replica's own log. */
                leat__wire_number(out, (int64_t)limit_of(fetcher, asked[i], share_bytes), 4);
            }
            leat__wire_end(out);
        }
    }
}

static void write_list_offsets(leat__fetcher *fetcher)
{
    leat_buf *out = &fetcher->request;
    leat__wire_request(out, fetcher->taps->kafka, LEAT__API_LIST_OFFSETS);
    leat__wire_number(out, LEAT__NO_BROKER, 4);
    leat__wire_number(out, READ_COMMITTED, 1);
    write_partitions(fetcher, 0);
    leat__wire_end(out);
}

static void write_fetch(leat__fetcher *fetcher, int wait_ms)
{
    const leat__taps *taps = fetcher->taps;
    leat_buf *out = &fetcher->request;
    size_t count;
    leat__fetcher_asked(fetcher, &count);
    size_t bytes = leat__clamp(taps->budget_bytes / 4 / taps->fetcher_count, LEAST_FETCH_BYTES,
                               MOST_FETCH_BYTES);
    leat__wire_request(out, taps->kafka, LEAT__API_FETCH);
    leat__wire_number(out, LEAT__NO_BROKER, 4);
    leat__wire_number(out, wait_ms, 4);
    leat__wire_number(out, 1, 4); /* The fewest bytes. */
    leat__wire_number(out, (int64_t)bytes, 4);
    leat__wire_number(out, READ_COMMITTED, 1);
    leat__wire_number(out, 0, 4); /* No session. */
    leat__wire_number(out, -1, 4);
    write_partitions(fetcher, leat__clamp(bytes / count, LEAST_PARTITION_BYTES, bytes));
    leat__wire_count(out, 0); /* Partitions for the session to forget. */
    leat__wire_text(
        out, leat__system_now_ms() < taps->rackless_until_ms ? "" : taps->kafka->profile->rack);
    leat__wire_end(out);
}

/* Returns the request's kind, or -1 if there is none to make. */
static int prepare(leat__fetcher *fetcher)
{
    const leat__taps *taps = fetcher->taps;
    if (taps->free_bytes >= taps->budget_bytes / 4) return -1;
    leat__link_move(&fetcher->link, &fetcher->address);
    choose(fetcher, true);
    if (fetcher->asked.size) {
        write_list_offsets(fetcher);
        return LEAT__API_LIST_OFFSETS;
    }
    int wait_ms = choose(fetcher, false);
    if (!fetcher->asked.size) return -1;
    write_fetch(fetcher, wait_ms);
    fetcher->waits_long = wait_ms == LONG_WAIT_MS;
    return LEAT__API_FETCH;
}

static leat__code ask(leat__fetcher *fetcher, int api)
{
    leat__unpacker answer;
    leat__code code = leat__link_ask(&fetcher->link, &fetcher->request, NULL, &answer);
    if (code) return code;
    leat__link_mute(&fetcher->link, leat__frame_i32(&answer));
    code = api == LEAT__API_FETCH ? leat__fetcher_take_records(fetcher, &answer)
                                  : leat__fetcher_take_starts(fetcher, &answer);
    if (code) return leat__link_fail(&fetcher->link, code, "%s", rd_kafka_err2str(code));
    return leat__link_check(&fetcher->link, &answer);
}

/* Lets go of the request's taps. Those that its answer did not name look for their leaders, unless
 * a quota is why: such an answer names none. */
static void conclude(leat__fetcher *fetcher, leat__code code)
{
    bool throttled = !code && fetcher->link.muted_until_ms >= leat__system_now_ms();
    bool ask_again = throttled || code == RD_KAFKA_RESP_ERR__INTR;
    size_t count;
    leat__tap **asked = leat__fetcher_asked(fetcher, &count);
    for (size_t i = 0; i < count; i++) {
        if (asked[i]->asked_by == fetcher && ask_again)
            asked[i]->asked_by = NULL;
        else if (asked[i]->asked_by == fetcher && (!code || leat__kafka_passing(code)))
            leat__tap_lose(fetcher->taps, asked[i]);
        else if (asked[i]->asked_by == fetcher)
            leat__tap_fail(fetcher->taps, asked[i], fetcher->link.reason);
        leat__tap_drop(asked[i]);
    }
    eventfd_read(fetcher->alarm, &(eventfd_t){0});
    fetcher->waits_long = false;
}

void leat__fetcher_run(void *user)
{
    leat__fetcher *fetcher = user;
    leat__taps *taps = fetcher->taps;
    leat__platform *platform = &taps->kafka->platform;
    pthread_mutex_lock(&taps->lock);
    fetcher->link = leat__link_to(taps->kafka, fetcher->address, fetcher->alarm);
    fetcher->link.patience_ms = PATIENCE_MS;
    while (!taps->closing) {
        int api = prepare(fetcher);
        pthread_mutex_unlock(&taps->lock);
        if (api < 0) platform->bell_wait(platform, fetcher->bell, IDLE_MS);
        leat__code code = api < 0 ? LEAT__WIRE_OK : ask(fetcher, api);
        pthread_mutex_lock(&taps->lock);
        if (api >= 0) conclude(fetcher, code);
    }
    pthread_mutex_unlock(&taps->lock);
    leat__link_close(&fetcher->link);
    leat_buf_free(&fetcher->request);
    leat_buf_free(&fetcher->asked);
}
