/* Finds the leader of each tap that has none, and now and then of all. Starts a fetcher for each
 * broker that has taps. */
#include "runtime/wire/tap.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define SURVEY_INTERVAL_MS 30000
#define MISSES_TO_GO_BACK (2 * LEAT__TRUSTED_MISSES)

typedef struct scout {
    leat__taps *taps;
    leat__platform *platform;
    leat__atlas atlas;
    leat_buf topic;
    leat__chart chart;
} scout;

static void free_fetcher(leat__platform *platform, leat__fetcher *fetcher)
{
    platform->thread_join(platform, fetcher->thread);
    platform->bell_close(platform, fetcher->bell);
    if (fetcher->alarm >= 0) close(fetcher->alarm);
    free(fetcher);
}

static leat__fetcher *start_fetcher(scout *self, int32_t broker, leat__address address)
{
    leat__taps *taps = self->taps;
    leat__fetcher *fetcher = malloc(sizeof *fetcher);
    if (!fetcher) return NULL;
    *fetcher = (leat__fetcher){.next = taps->fetchers,
                               .taps = taps,
                               .broker = broker,
                               .address = address,
                               .bell = self->platform->bell_new(self->platform),
                               .alarm = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    if (fetcher->bell && fetcher->alarm >= 0)
        leat_error_free(self->platform->thread_start(self->platform, "leat-read", leat__fetcher_run,
                                                     fetcher, &fetcher->thread));
    if (!fetcher->thread) {
        free_fetcher(self->platform, fetcher);
        return NULL;
    }
    taps->fetcher_count++;
    return taps->fetchers = fetcher;
}

/* Sees that the tap's broker has a fetcher. */
static void staff(scout *self, leat__tap *tap)
{
    const leat__link *link = leat__atlas_link(&self->atlas, tap->broker);
    if (!link)
        leat__tap_lose(self->taps, tap);
    else if (!leat__taps_fetcher(self->taps, tap->broker) &&
             !start_fetcher(self, tap->broker, link->address))
        leat__tap_fail(self->taps, tap, "no thread or descriptor is to be had for reading it");
}

static void note_no_leader(scout *self, leat__tap *tap, leat__code code, int64_t now_ms)
{
    bool missing = code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
    if (!missing || !tap->missing_since_ms) tap->missing_since_ms = missing ? now_ms : 0;
    if (missing && now_ms - tap->missing_since_ms >= LEAT__PROPAGATION_MS)
        leat__tap_fail(self->taps, tap,
                       "the topic or partition does not exist, or may not be read");
    else if (missing || leat__kafka_passing(code))
        leat__tap_lose(self->taps, tap);
    else
        leat__tap_fail(self->taps, tap,
                       self->atlas.reason ? self->atlas.reason : rd_kafka_err2str(code));
}

static void place(scout *self, leat__tap *tap, leat__code code, int64_t now_ms)
{
    bool lost = tap->broker == LEAT__NO_BROKER;
    if (tap->stopped || (lost && now_ms < tap->survey_ms)) return;
    const leat__lead *lead = leat__chart_lead(&self->chart, tap->partition);
    if (!code) code = self->chart.code;
    if (!code && !lead) code = RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
    if (!code && lead->broker == LEAT__NO_BROKER) code = RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
    /* An older leader is stale news, unless others say so too: the topic was made again. */
    if (!code && lead->epoch < tap->lead.epoch && tap->misses < MISSES_TO_GO_BACK)
        code = RD_KAFKA_RESP_ERR_FENCED_LEADER_EPOCH;
    tap->survey_ms = now_ms + SURVEY_INTERVAL_MS;
    if (code && lost) note_no_leader(self, tap, code, now_ms);
    if (code) return;

    tap->missing_since_ms = 0;
    bool lease_over = tap->broker != tap->lead.broker && now_ms >= tap->lease_ms;
    if (!lost && !lease_over && lead->epoch <= tap->lead.epoch) return;
    tap->lead = *lead;
    tap->broker = lead->broker;
    tap->asked_by = NULL;
    staff(self, tap);
    leat__tap_offer(self->taps, tap);
}

/* Returns 0 with `topic` set, or how long there is nothing to do. */
static int64_t choose(scout *self)
{
    const leat__taps *taps = self->taps;
    const leat__tap *soonest = NULL;
    for (size_t i = 0; i < taps->count; i++) {
        leat__tap *tap = taps->list[i];
        if (tap->stopped) continue;
        if (tap->broker != LEAT__NO_BROKER && !leat__taps_fetcher(taps, tap->broker))
            staff(self, tap);
        if (!soonest || tap->survey_ms < soonest->survey_ms) soonest = tap;
    }
    int64_t wait_ms = soonest ? soonest->survey_ms - leat__system_now_ms() : SURVEY_INTERVAL_MS;
    if (wait_ms > 0) return wait_ms;
    leat_buf_clear(&self->topic);
    leat_buf_printf(&self->topic, "%s", soonest->topic);
    self->atlas.misses =
        soonest->broker == LEAT__NO_BROKER ? soonest->misses : LEAT__TRUSTED_MISSES;
    return self->topic.failed ? LEAT__TAP_REST_MS : 0;
}

/* Gives up the lock meanwhile. */
static void survey(scout *self)
{
    leat__taps *taps = self->taps;
    pthread_mutex_unlock(&taps->lock);
    self->chart.name = self->topic.data;
    leat__code code = leat__atlas_survey(&self->atlas, &self->chart, NULL);
    if (self->atlas.misses >= LEAT__TRUSTED_MISSES) leat__atlas_hang_up(&self->atlas);
    pthread_mutex_lock(&taps->lock);
    for (leat__fetcher *fetcher = taps->fetchers; fetcher; fetcher = fetcher->next)
        fetcher->address = leat__atlas_link(&self->atlas, fetcher->broker)->address;
    int64_t now_ms = leat__system_now_ms();
    for (size_t i = 0; i < taps->count; i++)
        if (strcmp(taps->list[i]->topic, self->chart.name) == 0)
            place(self, taps->list[i], code, now_ms);
}

static void dismiss_fetchers(scout *self)
{
    for (leat__fetcher *fetcher = self->taps->fetchers; fetcher; fetcher = fetcher->next) {
        leat__alarm_sound(fetcher->alarm);
        self->platform->bell_ring(self->platform, fetcher->bell);
    }
    for (leat__fetcher *fetcher = self->taps->fetchers; fetcher; fetcher = fetcher->next) {
        self->platform->thread_join(self->platform, fetcher->thread);
        fetcher->thread = NULL;
    }
    while (self->taps->fetchers) {
        leat__fetcher *fetcher = self->taps->fetchers;
        self->taps->fetchers = fetcher->next;
        free_fetcher(self->platform, fetcher);
    }
}

void leat__scout_run(void *user)
{
    leat__taps *taps = user;
    scout self = {.taps = taps, .platform = &taps->kafka->platform};
    bool ready = false;
    pthread_mutex_lock(&taps->lock);
    while (!taps->closing) {
        if (!ready) {
            leat__atlas_release(&self.atlas);
            ready = leat__atlas_init(&self.atlas, taps->kafka, taps->scout_alarm);
        }
        int64_t wait_ms = ready ? choose(&self) : LEAT__TAP_REST_MS;
        if (!wait_ms) {
            survey(&self);
            continue;
        }
        pthread_mutex_unlock(&taps->lock);
        self.platform->bell_wait(self.platform, taps->scout_bell, wait_ms);
        pthread_mutex_lock(&taps->lock);
    }
    pthread_mutex_unlock(&taps->lock);
    dismiss_fetchers(&self);
    leat__atlas_release(&self.atlas);
    leat_buf_free(&self.topic);
    leat_buf_free(&self.chart.leads);
}
