/* Transactions, as told to their coordinator; writer.h has the whole. */
#include "runtime/wire/writer.h"

#include "runtime/transport_checks.h"
#include <stdlib.h>

typedef leat__wire_writer writer;

/* One request to a coordinator, which is in `writer->request`. */
typedef struct call {
    bool of_transaction;
    leat__code (*read)(writer *, struct call *, leat__unpacker *);
    int tries;
    const char *detail;
    const leat__outlet *outlet; /* The one at fault. */
} call;

static writer *own(leat__writer *handle)
{
    return (writer *)handle;
}

static leat__code try_call(writer *self, call *request, leat__deadline *deadline)
{
    leat__link *link = &self->coordinators[request->of_transaction];
    const char *key = request->of_transaction ? self->id : self->kafka->group;
    leat__address address = link->address;
    leat__code code = LEAT__WIRE_OK;
    if (!self->located[request->of_transaction])
        code =
            leat__atlas_coordinator(&self->atlas, request->of_transaction, key, deadline, &address);
    request->detail = code ? self->atlas.reason : NULL;
    if (code) return code;
    self->located[request->of_transaction] = true;
    leat__link_move(link, &address);

    leat__unpacker answer;
    request->tries++;
    if (!(code = leat__link_ask(link, &self->request, deadline, &answer))) {
        leat__link_mute(link, leat__frame_i32(&answer));
        leat__code verdict = request->read(self, request, &answer);
        if (!(code = leat__link_check(link, &answer))) return verdict;
    }
    request->detail = link->reason;
    return code;
}

/* A transaction that follows another is told to wait until that one's markers are written. */
static leat__code make_call(writer *self, call *request, int64_t patience_ms)
{
    int64_t muted_ms =
        self->coordinators[request->of_transaction].muted_until_ms - leat__system_now_ms();
    int64_t missing_since_ms = 0;
    leat__deadline deadline =
        leat__deadline_in(self->kafka, patience_ms + (muted_ms > 0 ? muted_ms : 0));
    for (int misses = 0;;) {
        request->outlet = NULL;
        leat__code code = try_call(self, request, &deadline);
        self->atlas.misses = 0;
        bool missing = code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
        if (missing && !missing_since_ms) missing_since_ms = leat__system_now_ms();
        bool passing = missing
                           ? leat__system_now_ms() - missing_since_ms < LEAT__PROPAGATION_MS
                           : leat__kafka_passing(code) && leat__kafka_outcome(code) == LEAT__FAILED;
        if (!passing) return code;
        if (code != RD_KAFKA_RESP_ERR_CONCURRENT_TRANSACTIONS)
            self->located[request->of_transaction] = false;
        else if (misses > 3)
            misses = 3;
        if (!leat__writer_pause(self, &deadline, &misses)) return code;
    }
}

static leat__outcome run_call(writer *self, call *request)
{
    leat__code code = make_call(
        self, request,
        self->timeout_ms < LEAT__REQUEST_TIMEOUT_MS ? self->timeout_ms : LEAT__REQUEST_TIMEOUT_MS);
    if (!code) return LEAT__DONE;
    leat__writer_fail(self, code, request->detail, request->outlet);
    return leat__kafka_outcome(code);
}

static void write_producer(writer *self)
{
    leat__wire_number(&self->request, self->producer.id, 8);
    leat__wire_number(&self->request, self->producer.epoch, 2);
}

static void start_request(writer *self, int api)
{
    leat__wire_request(&self->request, self->kafka, api);
    leat__wire_text(&self->request, self->id);
}

static leat__code read_code(writer *self, call *request, leat__unpacker *in)
{
    (void)self, (void)request;
    return leat__frame_i16(in);
}

/* A code for each partition. Those that were not attempted only echo another's. */
static leat__code read_codes(writer *self, call *request, leat__unpacker *in)
{
    leat__code worst = LEAT__WIRE_OK;
    size_t topics = leat__frame_count(in);
    if (!topics) in->failed = true;
    for (; topics && !in->failed; topics--) {
        leat_bytes topic = leat__frame_bytes(in);
        for (size_t left = leat__frame_count(in); left && !in->failed; left--) {
            int32_t partition = leat__frame_i32(in);
            leat__code code = leat__frame_i16(in);
            leat__frame_end(in);
            if (!code || (worst && worst != RD_KAFKA_RESP_ERR_OPERATION_NOT_ATTEMPTED)) continue;
            worst = code;
            bool its_own = code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
                           code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
            if (its_own && request->of_transaction)
                request->outlet = leat__outlets_find(self, topic, partition);
        }
        leat__frame_end(in);
    }
    return worst;
}

static void write_partition(writer *self, const leat__outlet *outlet)
{
    leat__wire_number(&self->request, outlet->partition, 4);
}

static int compare_outlets(const void *a, const void *b)
{
    const leat__outlet *x = *(const leat__outlet *const *)a;
    const leat__outlet *y = *(const leat__outlet *const *)b;
    return x->topic != y->topic ? x->topic - y->topic : x->partition - y->partition;
}

/* The coordinator must know of a partition before its records arrive, to write its marker. */
static leat__outcome enrol(writer *self)
{
    size_t count;
    leat__outlet **busy = leat__outlets_in(&self->busy, &count);
    if (count) qsort(busy, count, sizeof *busy, compare_outlets);
    leat_buf_clear(&self->chosen);
    for (size_t i = 0; i < count; i++)
        if (!busy[i]->enrolled)
            leat_buf_append(&self->chosen, (leat_bytes){&busy[i], sizeof *busy});
    if (!self->chosen.size && !self->chosen.failed) return LEAT__DONE;

    start_request(self, LEAT__API_ADD_PARTITIONS);
    write_producer(self);
    leat__outlets_write(self, write_partition);
    leat__wire_end(&self->request);
    call request = {.of_transaction = true, .read = read_codes};
    leat__outcome outcome = run_call(self, &request);
    /* If its topic is gone, the next transaction finds that out and says so. */
    if (request.outlet) self->topics[request.outlet->topic].stale = true;
    self->begun |= !outcome;
    for (size_t i = 0; i < count && !outcome; i++)
        busy[i]->enrolled = true;
    return outcome;
}

static leat__outcome check_open(writer *self)
{
    if (self->open) return self->failure.outcome;
    return leat__writer_fail(self, RD_KAFKA_RESP_ERR__STATE, "no transaction is open", NULL);
}

static leat__outcome writer_begin(leat__writer *handle)
{
    writer *self = own(handle);
    if (self->open)
        return leat__writer_fail(self, RD_KAFKA_RESP_ERR__STATE, "a transaction is open", NULL);
    self->open = true;
    self->failure.outcome = LEAT__DONE;
    self->deadline = leat__deadline_in(self->kafka, self->timeout_ms);
    self->packer.wall_ms = self->kafka->platform.wall_ms(&self->kafka->platform);
    return LEAT__DONE;
}

static leat__outcome writer_send(leat__writer *handle, const leat__output *outputs, size_t count,
                                 int64_t *last_offset)
{
    leat__outcome outcome = check_open(own(handle));
    return outcome || !count ? outcome
                             : leat__outlets_add(own(handle), outputs, count, last_offset);
}

static leat__outcome writer_flush(leat__writer *handle)
{
    writer *self = own(handle);
    return check_open(self) || enrol(self) ? self->failure.outcome : leat__produce(self);
}

static bool opens_topic(const leat__place *places, size_t index)
{
    for (size_t i = index; i-- > 0;)
        if (strcmp(places[i].topic, places[index].topic) == 0) return false;
    return true;
}

static void write_offsets(leat_buf *out, const leat__place *places, size_t count)
{
    size_t topics = 0;
    for (size_t i = 0; i < count; i++)
        topics += opens_topic(places, i);
    leat__wire_count(out, topics);
    for (size_t first = 0; first < count; first++) {
        if (!opens_topic(places, first)) continue;
        const char *topic = places[first].topic;
        size_t partitions = 0;
        for (size_t i = first; i < count; i++)
            partitions += strcmp(places[i].topic, topic) == 0;
        leat__wire_text(out, topic);
        leat__wire_count(out, partitions);
        for (const leat__place *place = places + first; place < places + count; place++) {
            if (strcmp(place->topic, topic) != 0) continue;
            leat__wire_number(out, place->partition, 4);
            leat__wire_number(out, place->offset, 8);
            leat__wire_number(out, -1, 4); /* The leader's epoch. */
            leat__wire_bytes(out, (leat_bytes){place->metadata,
                                               strnlen(place->metadata, sizeof place->metadata)});
            leat__wire_end(out);
        }
        leat__wire_end(out);
    }
}

static leat__outcome writer_send_offsets(leat__writer *handle, const leat__identity *identity,
                                         const leat__place *places, size_t count)
{
    writer *self = own(handle);
    leat_buf *out = &self->request;
    const char *fault = leat__offsets_fault(places, count);
    if (fault) return leat__writer_fail(self, RD_KAFKA_RESP_ERR__INVALID_ARG, fault, NULL);
    if (check_open(self) || !count) return self->failure.outcome;

    start_request(self, LEAT__API_ADD_OFFSETS);
    write_producer(self);
    leat__wire_text(out, self->kafka->group);
    leat__wire_end(out);
    if (run_call(self, &(call){.of_transaction = true, .read = read_code}))
        return self->failure.outcome;
    self->begun = true;

    start_request(self, LEAT__API_COMMIT_OFFSETS);
    leat__wire_text(out, self->kafka->group);
    write_producer(self);
    leat__wire_number(out, identity->generation, 4);
    leat__wire_text(out, identity->member_id);
    leat__wire_text(out, NULL); /* No static member. */
    write_offsets(out, places, count);
    leat__wire_end(out);
    return run_call(self, &(call){.read = read_codes});
}

static bool is_spoilt(writer *self)
{
    for (const leat__broker *broker = self->atlas.brokers; broker; broker = broker->next)
        self->spoilt |= broker->link.in_doubt;
    return self->spoilt || self->coordinators[0].in_doubt || self->coordinators[1].in_doubt;
}

static leat__outcome end_transaction(writer *self, bool commit)
{
    leat__outlets_clear(self);
    if (self->begun) {
        start_request(self, LEAT__API_END_TRANSACTION);
        write_producer(self);
        leat__wire_number(&self->request, commit, 1);
        leat__wire_end(&self->request);
        call request = {.of_transaction = true, .read = read_code};
        leat__outcome outcome = run_call(self, &request);
        self->spoilt |= outcome || request.tries > 1;
        /* Where a first request may have arrived, the refusal of a second proves nothing. */
        if (outcome) return request.tries > 1 ? LEAT__FAILED : outcome;
    }
    self->open = self->begun = false;
    return is_spoilt(self) ? LEAT__DONE_AFTER_RETRY : LEAT__DONE;
}

static leat__outcome writer_commit(leat__writer *handle)
{
    leat__outcome outcome = writer_flush(handle);
    return outcome ? outcome : end_transaction(own(handle), true);
}

static leat__outcome writer_abort(leat__writer *handle)
{
    writer *self = own(handle);
    if (!self->open) return check_open(self);
    if (self->failure.outcome == LEAT__FENCED && !self->begun) return LEAT__FENCED;
    /* The coordinator may have begun it without saying so. A new producer ends that. */
    if (self->failure.outcome == LEAT__FAILED && !self->begun) self->spoilt = true;
    return end_transaction(self, false);
}

static bool writer_clock(leat__writer *handle, int64_t *ahead_ms)
{
    if (own(handle)->knows_clock) *ahead_ms = own(handle)->ahead_ms;
    return own(handle)->knows_clock;
}

static const char *writer_failure(leat__writer *handle, int32_t *topic, int32_t *partition)
{
    return leat__failure_tell(&own(handle)->failure, topic, partition);
}

static void writer_close(leat__writer *handle)
{
    writer *self = own(handle);
    if (!self) return;
    leat__outlets_release(self);
    leat__link_close(&self->coordinators[0]);
    leat__link_close(&self->coordinators[1]);
    leat__atlas_release(&self->atlas);
    leat__wire_packer_release(&self->packer);
    leat_buf_free(&self->request);
    leat_buf_free(&self->batches);
    free(self->id);
    free(self);
}

static leat__code read_producer(writer *self, call *request, leat__unpacker *in)
{
    leat__code code = read_code(self, request, in);
    self->producer.id = leat__frame_i64(in);
    self->producer.epoch = leat__frame_i16(in);
    return code;
}

static leat_error *initialise(writer *self)
{
    start_request(self, LEAT__API_INIT_PRODUCER);
    leat__wire_number(&self->request, self->timeout_ms, 4);
    self->producer = (leat__wire_producer){-1, -1};
    write_producer(self);
    leat__wire_end(&self->request);
    call request = {.of_transaction = true, .read = read_producer};
    leat__code code = make_call(self, &request, self->timeout_ms);
    /* A request that is still on its way can only fence this producer. */
    self->coordinators[1].in_doubt = false;
    if (leat__kafka_outcome(code) == LEAT__FENCED)
        return leat_error_new(LEAT_ERR_UNAVAILABLE, "another producer has taken its id");
    return code ? leat__kafka_error(self->kafka, code, request.detail) : NULL;
}

static leat_error *writer_open(leat__platform *platform, const leat__writer_options *options,
                               leat__writer **out)
{
    writer *self = calloc(1, sizeof *self);
    if (!self) return leat_error_no_memory();
    self->kafka = leat__kafka_of(platform);
    self->timeout_ms = leat_settings_get_int(self->kafka->settings, "transaction.timeout.ms");
    self->batch_bytes = leat__batch_limit(options);
    self->packer.codec = self->kafka->profile->codec;
    self->id = strdup(options->transactional_id);
    self->topics = calloc(options->topic_count + 1, sizeof *self->topics);
    self->topic_count = self->topics ? options->topic_count : 0;
    self->names = options->topics;
    self->coordinators[0] = self->coordinators[1] =
        leat__link_to(self->kafka, (leat__address){0}, -1);

    bool made = leat__atlas_init(&self->atlas, self->kafka, -1) && self->id && self->topics;
    leat_error *error = made ? initialise(self) : leat_error_no_memory();
    if (error) {
        writer_close((leat__writer *)self);
        return leat_error_wrap(error, "starting the producer '%s'", options->transactional_id);
    }
    *out = (leat__writer *)self;
    return NULL;
}

void leat__wire_writer_install(leat__platform *platform)
{
    platform->writer_open = writer_open;
    platform->writer_begin = writer_begin;
    platform->writer_send = writer_send;
    platform->writer_flush = writer_flush;
    platform->writer_send_offsets = writer_send_offsets;
    platform->writer_commit = writer_commit;
    platform->writer_abort = writer_abort;
    platform->writer_clock = writer_clock;
    platform->writer_failure = writer_failure;
    platform->writer_close = writer_close;
}
