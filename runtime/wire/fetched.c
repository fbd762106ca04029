/* What a broker's answer means for each tap. */
#include "runtime/wire/tap.h"

#include <stdlib.h>

#define REPLICA_LEASE_MS 300000
#define ABORT_ENTRY_BYTES 17
#define TAG_DIVERGENCE 0

/* One partition of a fetch's answer. */
typedef struct part {
    leat__code code;
    int64_t high;
    int64_t stable;
    leat__unpacker aborts;
    size_t abort_count;
    int32_t replica;
    leat_bytes records;
    bool diverged; /* The log was cut back past what has been read, by an unclean election. */

    /* Worked out before the lock is taken. */
    leat__delivery *delivery;
    int64_t end_offset;
    int32_t end_epoch;
    size_t batch_bytes;
    bool unreadable;
} part;

/* Answers mostly keep the request's order. A tap's name never changes, so this needs no lock. */
static leat__tap *find(leat__fetcher *fetcher, leat_bytes topic, int32_t partition)
{
    size_t count;
    leat__tap **asked = leat__fetcher_asked(fetcher, &count);
    for (size_t i = 1; i <= count; i++) {
        size_t at = (fetcher->found + i) % count;
        if (asked[at]->partition != partition ||
            !leat_bytes_equal(leat_text(asked[at]->topic), topic))
            continue;
        fetcher->found = at;
        return asked[at];
    }
    return NULL;
}

static void take_error(leat__taps *taps, leat__tap *tap, leat__code code)
{
    if (leat__kafka_passing(code) || code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
        leat__tap_lose(taps, tap);
    else
        leat__tap_fail(taps, tap, rd_kafka_err2str(code));
}

leat__code leat__fetcher_take_starts(leat__fetcher *fetcher, leat__unpacker *in)
{
    leat__taps *taps = fetcher->taps;
    pthread_mutex_lock(&taps->lock);
    for (size_t topics = leat__frame_count(in); topics && !in->failed; topics--) {
        leat_bytes topic = leat__frame_bytes(in);
        for (size_t left = leat__frame_count(in); left && !in->failed; left--) {
            leat__tap *tap = find(fetcher, topic, leat__frame_i32(in));
            leat__code code = leat__frame_i16(in);
            leat__frame_i64(in); /* A time. */
            int64_t offset = leat__frame_i64(in);
            leat__frame_i32(in); /* A leader's epoch. */
            leat__frame_end(in);
            if (in->failed || !tap || tap->asked_by != fetcher || (!code && offset < 0)) continue;
            tap->asked_by = NULL;
            if (code)
                take_error(taps, tap, code);
            else
                tap->fetch_offset = offset;
        }
        leat__frame_end(in);
    }
    pthread_mutex_unlock(&taps->lock);
    return LEAT__WIRE_OK;
}

static part read_part(leat__unpacker *in)
{
    part self = {.code = leat__frame_i16(in), .end_offset = -1};
    self.high = leat__frame_i64(in);
    self.stable = leat__frame_i64(in);
    leat__frame_i64(in); /* The log's start. */
    self.abort_count = leat__frame_count(in);
    self.aborts = *in;
    for (size_t i = 0; i < self.abort_count && !in->failed; i++) {
        leat__frame_take(in, ABORT_ENTRY_BYTES - 1);
        leat__frame_end(in);
    }
    self.replica = leat__frame_i32(in);
    self.records = leat__frame_bytes(in);
    leat__unpacker divergence = leat__frame_of(leat__frame_tag(in, TAG_DIVERGENCE));
    self.diverged = leat__frame_i32(&divergence) >= 0 && !divergence.failed;
    return self;
}

/* Copies the whole batches. One that cannot be read goes along, for the poll to report in turn. */
static void pack(part *self)
{
    leat__unpacker rest = leat__frame_of(self->records);
    const uint8_t *start = rest.next;
    leat__wire_batch batch;
    leat__wire_found found;
    while ((found = leat__wire_batch_next(&rest, &batch)) == LEAT__WIRE_BATCH) {
        self->end_offset = batch.end_offset;
        self->end_epoch = batch.leader_epoch;
        size_t bytes = LEAT__WIRE_HEADER_BYTES + batch.records.size;
        if (bytes > self->batch_bytes) self->batch_bytes = bytes;
    }
    self->unreadable = found != LEAT__WIRE_NO_MORE;
    size_t size = self->unreadable ? self->records.size : (size_t)(rest.next - start);
    if (!size) return;
    self->delivery = leat__delivery_new(LEAT__FETCH_MESSAGES,
                                        self->abort_count * sizeof(leat__wire_abort) + size);
    if (!self->delivery) {
        self->code = LEAT__WIRE_NO_MEMORY;
        return;
    }
    leat__wire_abort *aborts = (void *)self->delivery->data;
    for (size_t i = 0; i < self->abort_count; i++) {
        aborts[i].producer = leat__frame_i64(&self->aborts);
        aborts[i].first_offset = leat__frame_i64(&self->aborts);
        leat__frame_end(&self->aborts);
    }
    void *batches = memcpy(aborts + self->abort_count, start, size);
    self->delivery->piece =
        (leat__wire_piece){leat__frame_of((leat_bytes){batches, size}), aborts, self->abort_count};
}

/* A replica may only be behind, and the start of a log may move just after it was looked up. */
static void take_out_of_range(leat__taps *taps, leat__tap *tap)
{
    leat__delivery *gone = tap->from_start || tap->broker != tap->lead.broker
                               ? NULL
                               : leat__delivery_new(LEAT__FETCH_GONE, 0);
    if (gone) {
        tap->stopped = true;
        leat__tap_deliver(taps, tap, gone);
        return;
    }
    if (tap->from_start) tap->fetch_offset = LEAT__LOG_START;
    leat__tap_lose(taps, tap);
}

/* Takes the delivery. False if the partition has records, and none came. */
static bool take_records(leat__taps *taps, leat__tap *tap, part *self)
{
    leat__delivery *delivery = self->delivery;
    int64_t from = tap->fetch_offset;
    self->delivery = NULL;
    tap->answered_ms = leat__system_now_ms();
    tap->misses = 0;
    tap->high = self->high;
    tap->stopped = self->unreadable;
    if (self->end_offset > from) {
        tap->fetch_offset = self->end_offset;
        tap->fetched_epoch = self->end_epoch;
        tap->batch_bytes = self->batch_bytes;
    }
    bool at_end = !self->unreadable && tap->fetch_offset >= self->stable;
    if (!delivery && at_end && tap->told_end != from)
        delivery = leat__delivery_new(LEAT__FETCH_MESSAGES, 0);
    if (!delivery) return at_end;
    tap->from_start = false;
    delivery->from = from;
    delivery->end = tap->told_end = at_end ? tap->fetch_offset : -1;
    leat__tap_deliver(taps, tap, delivery);
    return true;
}

/* False if the tap was starved. */
static bool take_part(leat__taps *taps, leat__tap *tap, part *self)
{
    tap->asked_by = NULL;
    if (self->code == RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE || self->diverged) {
        take_out_of_range(taps, tap);
    } else if (self->code) {
        take_error(taps, tap, self->code);
    } else if (self->replica >= 0 && self->replica != tap->broker) {
        tap->broker = self->replica;
        tap->lease_ms = leat__system_now_ms() + REPLICA_LEASE_MS;
        leat__tap_offer(taps, tap);
    } else if (self->stable < 0) {
        leat__tap_lose(taps, tap);
    } else {
        return take_records(taps, tap, self);
    }
    return true;
}

/* The broker fills its answer in the request's order, so the first that it had no room for goes
 * first in the next. */
static void put_first(leat__fetcher *fetcher, const leat__tap *tap)
{
    for (size_t i = 0; i < fetcher->taps->count; i++)
        if (fetcher->taps->list[i] == tap) fetcher->turn = i;
}

leat__code leat__fetcher_take_records(leat__fetcher *fetcher, leat__unpacker *in)
{
    leat__taps *taps = fetcher->taps;
    leat__code code = leat__frame_i16(in);
    leat__frame_i32(in); /* A session. */
    bool starved = false;
    for (size_t topics = code ? 0 : leat__frame_count(in); topics && !in->failed; topics--) {
        leat_bytes topic = leat__frame_bytes(in);
        for (size_t left = leat__frame_count(in); left && !in->failed; left--) {
            leat__tap *tap = find(fetcher, topic, leat__frame_i32(in));
            part self = read_part(in);
            if (in->failed || !tap) continue;
            if (!self.code) pack(&self);
            pthread_mutex_lock(&taps->lock);
            if (tap->asked_by == fetcher && !take_part(taps, tap, &self) && !starved) {
                starved = true;
                put_first(fetcher, tap);
            }
            pthread_mutex_unlock(&taps->lock);
            free(self.delivery);
        }
        leat__frame_end(in);
    }
    return code;
}
