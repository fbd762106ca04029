/*     request: size (4) | api (2) | version (2) | correlation (4) | client id | tags | body
 *     answer:  size (4) | correlation (4) | tags | body */
#include "runtime/wire/link.h"

#include <stdarg.h>
#include <stdio.h>

#define CORRELATION_AT 8
/* A fetch brings its first batch whole, however large. */
#define LARGEST_ANSWER_BYTES (1 << 30)
/* Anything larger is not Kafka's: "HTTP" read as a size is over a gigabyte. */
#define LARGEST_GREETING_BYTES (1 << 20)
#define KEPT_ANSWER_BYTES ((size_t)8 << 20)
/* librdkafka's clients meet the same refusal, and say so within this time. */
#define LONE_REFUSAL_MS 10000
#define WARNING_INTERVAL_MS 60000
#define LONGEST_MUTE_MS 60000

/* Later versions of the transactions' requests belong to another protocol (KIP-890). */
const leat__wire_api leat__wire_apis[] = {{"Produce", LEAT__API_PRODUCE, 9},
                                          {"Fetch", LEAT__API_FETCH, 12},
                                          {"ListOffsets", LEAT__API_LIST_OFFSETS, 6},
                                          {"Metadata", LEAT__API_METADATA, 9},
                                          {"FindCoordinator", LEAT__API_FIND_COORDINATOR, 3},
                                          {"InitProducerId", LEAT__API_INIT_PRODUCER, 4},
                                          {"AddPartitionsToTxn", LEAT__API_ADD_PARTITIONS, 3},
                                          {"AddOffsetsToTxn", LEAT__API_ADD_OFFSETS, 3},
                                          {"EndTxn", LEAT__API_END_TRANSACTION, 3},
                                          {"TxnOffsetCommit", LEAT__API_COMMIT_OFFSETS, 3},
                                          {NULL, 0, 0}};

/* NULL for the requests of logging in, which are at version 1 and have no tags. */
static const leat__wire_api *api_of(int key)
{
    const leat__wire_api *api = leat__wire_apis;
    while (api->name && api->key != key)
        api++;
    return api->name ? api : NULL;
}

leat__link leat__link_to(leat__kafka *kafka, leat__address address, int alarm)
{
    return (leat__link){.kafka = kafka,
                        .address = address,
                        .alarm = alarm,
                        .patience_ms = LEAT__REQUEST_TIMEOUT_MS};
}

void leat__link_move(leat__link *link, const leat__address *address)
{
    if (link->address.port == address->port && strcmp(link->address.host, address->host) == 0)
        return;
    link->address = *address;
    link->renew_ms = 1;
}

void leat__wire_request(leat_buf *request, const leat__kafka *kafka, int api)
{
    const leat__wire_api *flexible = api_of(api);
    leat_buf_clear(request);
    leat__wire_number(request, 0, 4);
    leat__wire_number(request, api, 2);
    leat__wire_number(request, flexible ? flexible->version : 1, 2);
    leat__wire_number(request, 0, 4);
    leat__wire_old_text(request, kafka->profile->client_id);
    if (flexible) leat__wire_end(request);
}

void leat__link_close(leat__link *link)
{
    leat__socket_close(link);
    leat_buf_free(&link->answer);
    link->muted_until_ms = link->renew_ms = 0;
}

static void warn_of_lone_refusal(leat__link *link)
{
    int64_t now_ms = leat__system_now_ms();
    if (!link->refused_since_ms || link->kafka->reach.refused_since_ms)
        link->refused_since_ms = now_ms;
    if (now_ms - link->refused_since_ms < LONE_REFUSAL_MS) return;
    link->refused_since_ms = now_ms + WARNING_INTERVAL_MS;
    leat__log_printf(&link->kafka->log, LEAT_LOG_WARNING,
                     "cannot log in to carry records: %s. Check the kafka.* settings, or try "
                     "transport=librdkafka",
                     link->reason);
}

leat__code leat__link_fail(leat__link *link, leat__code code, const char *format, ...)
{
    char cause[LEAT__REASON_BYTES - sizeof link->address.host - 32];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    (void)snprintf(link->reason, sizeof link->reason, "the broker at %s:%d: %s", link->address.host,
                   link->address.port, cause);
    leat__link_close(link);
    leat__log_printf(&link->kafka->log, LEAT_LOG_DEBUG, "%s", link->reason);
    if (code == RD_KAFKA_RESP_ERR__SSL || code == RD_KAFKA_RESP_ERR__AUTHENTICATION)
        warn_of_lone_refusal(link);
    if (leat__kafka_passing(code)) leat__reach_failed(link->kafka);
    return code;
}

leat__code leat__link_check(leat__link *link, const leat__unpacker *answer)
{
    if (!answer->failed) return LEAT__WIRE_OK;
    link->in_doubt = true;
    return leat__link_fail(link, RD_KAFKA_RESP_ERR__TRANSPORT, "its answer is cut short");
}

void leat__link_mute(leat__link *link, int32_t duration_ms)
{
    if (duration_ms > LONGEST_MUTE_MS) duration_ms = LONGEST_MUTE_MS;
    if (duration_ms > 0) link->muted_until_ms = leat__system_now_ms() + duration_ms;
}

static leat__code transmit(leat__link *link, leat_buf *request, leat__deadline *deadline)
{
    if (request->failed) return leat__link_fail(link, LEAT__WIRE_NO_MEMORY, "out of memory");
    leat__unpacker header = leat__frame_of(leat_buf_bytes(request));
    leat__frame_i32(&header);
    link->api = leat__frame_i16(&header);
    link->correlation = link->correlation == INT32_MAX ? 0 : link->correlation + 1;
    leat__wire_store(request->data, (int64_t)request->size - 4, 4);
    leat__wire_store(request->data + CORRELATION_AT, link->correlation, 4);
    int64_t now_ms = leat__system_now_ms();
    link->due_ms =
        (link->muted_until_ms > now_ms ? link->muted_until_ms : now_ms) + link->patience_ms;
    return leat__socket_write(link, leat_buf_bytes(request), deadline);
}

static leat__code collect(leat__link *link, leat__deadline *deadline, leat__unpacker *answer)
{
    uint8_t start[4];
    leat__code code = leat__socket_read(link, start, sizeof start, deadline);
    if (code) return code;
    leat__unpacker prefix = leat__frame_of((leat_bytes){start, sizeof start});
    int32_t size = leat__frame_i32(&prefix);
    if (size < 4 || size > (api_of(link->api) ? LARGEST_ANSWER_BYTES : LARGEST_GREETING_BYTES))
        return leat__link_fail(link, RD_KAFKA_RESP_ERR__TRANSPORT, "its answer is not Kafka's");

    if (link->answer.capacity > KEPT_ANSWER_BYTES && (size_t)size < link->answer.capacity / 4)
        leat_buf_free(&link->answer);
    leat_buf_clear(&link->answer);
    char *body = leat_buf_reserve(&link->answer, (size_t)size);
    if (!body) return leat__link_fail(link, LEAT__WIRE_NO_MEMORY, "out of memory");
    if ((code = leat__socket_read(link, body, (size_t)size, deadline))) return code;
    *answer = leat__frame_of((leat_bytes){body, (size_t)size});
    if (leat__frame_i32(answer) != link->correlation)
        return leat__link_fail(link, RD_KAFKA_RESP_ERR__TRANSPORT, "it answers another request");
    if (api_of(link->api)) leat__frame_end(answer);
    return LEAT__WIRE_OK;
}

leat__code leat__link_exchange(leat__link *link, leat_buf *request, leat__deadline *deadline,
                               leat__unpacker *answer)
{
    leat__code code = transmit(link, request, deadline);
    return code ? code : collect(link, deadline, answer);
}

/* A login that is about to lapse is renewed by connecting again. */
static leat__code connect_if_needed(leat__link *link, leat__deadline *deadline)
{
    int64_t now_ms = leat__system_now_ms();
    if (leat__socket_alive(link) && (!link->renew_ms || now_ms < link->renew_ms))
        return LEAT__WIRE_OK;
    leat__link_close(link);
    link->due_ms = now_ms + link->patience_ms;
    leat__code code = leat__socket_open(link, deadline);
    if (!code) code = leat__link_log_in(link, deadline);
    if (!code) link->refused_since_ms = 0;
    return code;
}

leat__code leat__link_send(leat__link *link, leat_buf *request, leat__deadline *deadline)
{
    leat__code code = connect_if_needed(link, deadline);
    if (code) return code;
    code = transmit(link, request, deadline);
    link->in_doubt |= code != LEAT__WIRE_OK;
    return code;
}

leat__code leat__link_receive(leat__link *link, leat__deadline *deadline, leat__unpacker *answer)
{
    leat__code code = collect(link, deadline, answer);
    link->in_doubt |= code != LEAT__WIRE_OK;
    /* These are answered even where the brokers advertise a wrong address. */
    if (!code && link->api != LEAT__API_METADATA && link->api != LEAT__API_FIND_COORDINATOR)
        leat__reach_answered(link->kafka);
    return code;
}

leat__code leat__link_ask(leat__link *link, leat_buf *request, leat__deadline *deadline,
                          leat__unpacker *answer)
{
    leat__code code = leat__link_send(link, request, deadline);
    return code ? code : leat__link_receive(link, deadline, answer);
}
