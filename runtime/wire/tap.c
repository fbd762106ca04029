#include "runtime/wire/tap.h"

#include <stdlib.h>
#include <sys/eventfd.h>

#define RESTLESS_MS 1000
#define FIRST_PAUSE 2
#define REPLICA_MISSES 2
#define RACKLESS_MS 60000

static void ring(const leat__taps *taps, leat__bell *bell)
{
    taps->kafka->platform.bell_ring(&taps->kafka->platform, bell);
}

void leat__alarm_sound(int alarm)
{
    eventfd_write(alarm, 1);
}

leat__fetcher *leat__taps_fetcher(const leat__taps *taps, int32_t broker)
{
    leat__fetcher *fetcher = taps->fetchers;
    while (fetcher && fetcher->broker != broker)
        fetcher = fetcher->next;
    return fetcher;
}

leat__delivery *leat__delivery_new(leat__fetch_kind kind, size_t data_bytes)
{
    leat__delivery *delivery = malloc(sizeof *delivery + data_bytes);
    if (delivery)
        *delivery = (leat__delivery){.kind = kind,
                                     .bytes = sizeof *delivery + data_bytes,
                                     .from = LEAT__LOG_START,
                                     .end = -1};
    return delivery;
}

void leat__tap_deliver(leat__taps *taps, leat__tap *tap, leat__delivery *delivery)
{
    if (tap->first)
        tap->last->next = delivery;
    else
        tap->first = delivery;
    tap->last = delivery;
    tap->queued_bytes += delivery->bytes;
    *(tap->held ? &taps->held_bytes : &taps->free_bytes) += delivery->bytes;
    if (!tap->held) ring(taps, taps->bell);
}

void leat__tap_pop(leat__taps *taps, leat__tap *tap)
{
    leat__delivery *delivery = tap->first;
    tap->first = delivery->next;
    tap->queued_bytes -= delivery->bytes;
    *(tap->held ? &taps->held_bytes : &taps->free_bytes) -= delivery->bytes;
    free(delivery);
}

void leat__tap_lose(leat__taps *taps, leat__tap *tap)
{
    if (tap->broker != LEAT__NO_BROKER && tap->broker != tap->lead.broker &&
        tap->misses >= REPLICA_MISSES)
        taps->rackless_until_ms = leat__system_now_ms() + RACKLESS_MS;
    tap->broker = LEAT__NO_BROKER;
    tap->asked_by = NULL;
    tap->survey_ms = leat__system_now_ms() + leat__wire_pause_ms(FIRST_PAUSE + tap->misses);
    if (tap->misses < INT16_MAX) tap->misses++;
    ring(taps, taps->scout_bell);
}

void leat__tap_rest(leat__taps *taps, leat__tap *tap)
{
    leat__tap_lose(taps, tap);
    tap->survey_ms = leat__system_now_ms() + LEAT__TAP_REST_MS;
}

void leat__tap_fail(leat__taps *taps, leat__tap *tap, const char *reason)
{
    leat__tap_rest(taps, tap);
    /* Behind other deliveries it would pile up. It comes again with the next try. */
    size_t size = strlen(reason) + 1;
    leat__delivery *delivery = tap->first ? NULL : leat__delivery_new(LEAT__FETCH_ERROR, size);
    if (!delivery) return;
    memcpy(delivery->data, reason, size);
    leat__tap_deliver(taps, tap, delivery);
}

void leat__tap_offer(leat__taps *taps, const leat__tap *tap)
{
    taps->restless_until_ms = leat__system_now_ms() + RESTLESS_MS;
    if (tap->asked_by || tap->stopped) return;
    leat__fetcher *fetcher = leat__taps_fetcher(taps, tap->broker);
    ring(taps, fetcher ? fetcher->bell : taps->scout_bell);
    if (!fetcher || !fetcher->waits_long) return;
    fetcher->waits_long = false;
    leat__alarm_sound(fetcher->alarm);
}

void leat__tap_drop(leat__tap *tap)
{
    if (--tap->uses == 0) free(tap);
}
