/* One librdkafka handle, wired to the platform's log and to its owner's hooks.
 *
 * Producers learn of deliveries from an interceptor, on the broker's thread, and ask for reports
 * only on error: a delivered message is then freed at once and crosses no queue. Reports are events
 * rather than callbacks, since only then does a flush sleep until the last delivery instead of
 * polling every 10 ms. librdkafka's background thread throws them away. */
#include "runtime/rdkafka_platform.h"
#include <stdlib.h>

#define INTERCEPTOR "leat"
#define METADATA_WAIT_MS 200
#define INTERRUPTED_WAIT_MS 120

static void on_log(const rd_kafka_t *handle, int level, const char *facility, const char *line)
{
    const leat__client *client = rd_kafka_opaque(handle);
    leat__reach_log(client->kafka, level, facility, line);
}

static void on_error(rd_kafka_t *handle, int code, const char *reason, void *opaque)
{
    (void)handle;
    const leat__client *client = opaque;
    if (client->hooks.error)
        client->hooks.error(client->hooks.user, (rd_kafka_resp_err_t)code, reason);
}

static void discard_event(rd_kafka_t *handle, rd_kafka_event_t *event, void *opaque)
{
    (void)handle;
    leat__client *client = opaque;
    if (rd_kafka_event_type(event) == RD_KAFKA_EVENT_STATS) leat__nudge_tick(&client->nudge);
    rd_kafka_event_destroy(event);
}

static rd_kafka_resp_err_t on_delivery(rd_kafka_t *handle, rd_kafka_message_t *message,
                                       void *opaque)
{
    (void)handle;
    const leat__client *client = opaque;
    client->hooks.delivered(client->hooks.user, message);
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static rd_kafka_resp_err_t on_request(rd_kafka_t *handle, int socket, const char *broker,
                                      int32_t broker_id, int16_t api, int16_t version,
                                      int32_t correlation, size_t size, void *opaque)
{
    (void)handle, (void)broker_id, (void)version, (void)correlation, (void)size;
    leat__client *client = opaque;
    leat__nudge_sent(&client->nudge, broker, socket);
    client->hooks.sent(client->hooks.user, api);
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

/* These succeed even where the password or the advertised address is wrong. */
static bool is_greeting(int api)
{
    return api == LEAT__API_VERSIONS || api == LEAT__API_SASL_HANDSHAKE ||
           api == LEAT__API_SASL_AUTHENTICATE || api == LEAT__API_METADATA ||
           api == LEAT__API_FIND_COORDINATOR;
}

static rd_kafka_resp_err_t on_response(rd_kafka_t *handle, int socket, const char *broker,
                                       int32_t broker_id, int16_t api, int16_t version,
                                       int32_t correlation, size_t size, int64_t round_trip_us,
                                       rd_kafka_resp_err_t code, void *opaque)
{
    (void)handle, (void)socket, (void)broker_id;
    (void)version, (void)correlation, (void)size, (void)round_trip_us;
    leat__client *client = opaque;
    leat__nudge_answered(&client->nudge, broker);
    if (!code && !is_greeting(api)) leat__reach_answered(client->kafka);
    if (code == RD_KAFKA_RESP_ERR__TIMED_OUT) leat__reach_failed(client->kafka);
    if (client->hooks.answered) client->hooks.answered(client->hooks.user, api, code);
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static rd_kafka_resp_err_t on_state(rd_kafka_t *handle, int32_t broker_id, const char *protocol,
                                    const char *host, int port, const char *state, void *opaque)
{
    (void)handle, (void)broker_id, (void)protocol, (void)host, (void)port;
    leat__client *client = opaque;
    if (strcmp(state, "DOWN") == 0) {
        client->disconnected = true;
        leat__reach_failed(client->kafka);
    }
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static rd_kafka_resp_err_t add_interceptors(rd_kafka_t *handle, const rd_kafka_conf_t *config,
                                            void *opaque, char *reason, size_t reason_size)
{
    (void)config, (void)reason, (void)reason_size;
    leat__client *client = opaque;
    /* These fail only for a name that is used twice. */
    rd_kafka_interceptor_add_on_response_received(handle, INTERCEPTOR, on_response, client);
    rd_kafka_interceptor_add_on_broker_state_change(handle, INTERCEPTOR, on_state, client);
    if (client->hooks.sent)
        rd_kafka_interceptor_add_on_request_sent(handle, INTERCEPTOR, on_request, client);
    if (client->hooks.delivered)
        rd_kafka_interceptor_add_on_acknowledgement(handle, INTERCEPTOR, on_delivery, client);
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static void wire(leat__client *client, rd_kafka_type_t type, rd_kafka_conf_t *config)
{
    rd_kafka_conf_set_opaque(config, client);
    rd_kafka_conf_set_log_cb(config, on_log);
    rd_kafka_conf_interceptor_add_on_new(config, INTERCEPTOR, add_interceptors, client);
    if (type == RD_KAFKA_CONSUMER) {
        rd_kafka_conf_set_error_cb(config, on_error);
        return;
    }
    rd_kafka_conf_set(config, "delivery.report.only.error", "true", NULL, 0);
    rd_kafka_conf_set_events(config,
                             RD_KAFKA_EVENT_DR | RD_KAFKA_EVENT_ERROR | RD_KAFKA_EVENT_STATS);
    if (client->hooks.sent) leat__nudge_wire(config);
    rd_kafka_conf_set_background_event_cb(config, discard_event);
}

static void serve_in_background(rd_kafka_t *handle)
{
    rd_kafka_queue_t *events = rd_kafka_queue_get_main(handle);
    rd_kafka_queue_t *background = rd_kafka_queue_get_background(handle);
    rd_kafka_queue_forward(events, background);
    rd_kafka_queue_destroy(background);
    rd_kafka_queue_destroy(events);
}

leat_error *leat__client_open(leat__kafka *kafka, rd_kafka_type_t type, rd_kafka_conf_t *config,
                              leat__client_hooks hooks, leat__client **out)
{
    leat__client *client = calloc(1, sizeof *client);
    if (!client) {
        rd_kafka_conf_destroy(config);
        return leat_error_no_memory();
    }
    client->kafka = kafka;
    client->hooks = hooks;
    client->nudge.socket = -1;
    pthread_mutex_init(&client->nudge.lock, NULL);
    wire(client, type, config);

    char reason[LEAT__REASON_BYTES];
    client->handle = rd_kafka_new(type, config, reason, sizeof reason);
    if (!client->handle) {
        rd_kafka_conf_destroy(config);
        pthread_mutex_destroy(&client->nudge.lock);
        free(client);
        return leat_error_fix(
            leat_error_new(LEAT_ERR_SETTING, "cannot make a Kafka client: %s", reason),
            "check the 'kafka.*' settings");
    }
    if (type == RD_KAFKA_PRODUCER) serve_in_background(client->handle);
    leat__tokens_supply(kafka->tokens, client);
    *out = client;
    return NULL;
}

void leat__client_close(leat__client *client)
{
    if (!client) return;
    leat__tokens_forget(client->kafka->tokens, client);
    if (rd_kafka_type(client->handle) == RD_KAFKA_PRODUCER)
        rd_kafka_purge(client->handle, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT |
                                           RD_KAFKA_PURGE_F_NON_BLOCKING);
    rd_kafka_destroy_flags(client->handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    pthread_mutex_destroy(&client->nudge.lock);
    free(client);
}

bool leat__client_refresh(leat__client *client, rd_kafka_topic_t *topic)
{
    const rd_kafka_metadata_t *metadata = NULL;
    if (client->kafka->interrupted ||
        rd_kafka_metadata(client->handle, 0, topic, &metadata, METADATA_WAIT_MS))
        return true;
    bool unknown = metadata->topic_cnt == 1 &&
                   metadata->topics[0].err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
    rd_kafka_metadata_destroy(metadata);
    return !unknown;
}

rd_kafka_topic_t *leat__client_topic(leat__client *client, const char *name)
{
    rd_kafka_topic_t *topic = rd_kafka_topic_new(client->handle, name, NULL);
    /* Left to itself, librdkafka may take a second to look for the leaders. */
    if (topic) leat__client_refresh(client, topic);
    return topic;
}

static rd_kafka_headers_t *copy_headers(const leat_record *record)
{
    rd_kafka_headers_t *headers = rd_kafka_headers_new(record->header_count);
    for (size_t i = 0; i < record->header_count; i++) {
        const leat_header *header = &record->headers[i];
        rd_kafka_header_add(headers, header->name.data ? header->name.data : "",
                            (ssize_t)header->name.size, header->value.data,
                            (ssize_t)header->value.size);
    }
    return headers;
}

/* rd_kafka_produce_batch() is cheaper, but has no timestamps. The RD_KAFKA_V_* macros are not
 * ISO C, so the arguments are spelt out. */
rd_kafka_resp_err_t leat__client_produce(leat__client *client, rd_kafka_topic_t *topic,
                                         int32_t partition, const leat_record *record, int flags,
                                         void *tag)
{
    rd_kafka_headers_t *headers = record->header_count ? copy_headers(record) : NULL;
    bool plain = !headers && !flags && !tag;
    /* clang-format off */
    rd_kafka_resp_err_t code = rd_kafka_producev(client->handle,
        RD_KAFKA_VTYPE_RKT, topic,
        RD_KAFKA_VTYPE_PARTITION, partition,
        RD_KAFKA_VTYPE_KEY, record->key.data, record->key.size,
        RD_KAFKA_VTYPE_VALUE, record->value.data, record->value.size,
        RD_KAFKA_VTYPE_TIMESTAMP, record->timestamp_ms,
        plain ? RD_KAFKA_VTYPE_END : RD_KAFKA_VTYPE_MSGFLAGS, flags,
        RD_KAFKA_VTYPE_OPAQUE, tag,
        RD_KAFKA_VTYPE_HEADERS, headers,
        RD_KAFKA_VTYPE_END);
    /* clang-format on */
    if (code && headers) rd_kafka_headers_destroy(headers);
    return code;
}

leat__deadline leat__deadline_in(leat__kafka *kafka, int64_t duration_ms)
{
    return (leat__deadline){kafka, leat__system_now_ms() + duration_ms};
}

int leat__deadline_left_ms(leat__deadline *deadline, int most_ms)
{
    int64_t now_ms = leat__system_now_ms();
    if (deadline->kafka->interrupted && deadline->at_ms > now_ms + INTERRUPTED_WAIT_MS)
        deadline->at_ms = now_ms + INTERRUPTED_WAIT_MS;
    int64_t left_ms = deadline->at_ms - now_ms;
    if (left_ms <= 0 || leat__reach_denied(deadline->kafka)) return 0;
    return left_ms < most_ms ? (int)left_ms : most_ms;
}
