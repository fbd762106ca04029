/* Delivers a transaction's records in rounds: a request goes to each leader, with a batch for each
 * of its partitions, and then the answers are read. */
#include "runtime/wire/writer.h"

#include <stdio.h>

/* A request takes no further batch once it has this much. */
#define REQUEST_BYTES ((size_t)1 << 20)
#define KEPT_BUFFER_BYTES ((size_t)4 << 20)
#define ALL_REPLICAS (-1)
/* The broker says that its replicas are slow before the link gives up on it. */
#define REPLICATION_MS (LEAT__REQUEST_TIMEOUT_MS - 500)

/* Why the latest round left something to send again. */
typedef struct setback {
    leat__code code;
    const char *detail;
    const leat__outlet *outlet;
} setback;

static const leat__output *const *waiting(const leat__outlet *outlet, size_t *count)
{
    *count = outlet->outputs.size / sizeof(void *) - outlet->delivered;
    return (const leat__output *const *)(const void *)outlet->outputs.data + outlet->delivered;
}

static void refuse(leat__wire_writer *writer, const leat__outlet *outlet, leat__code code,
                   leat_bytes message)
{
    size_t count;
    const leat__output *const *outputs = waiting(outlet, &count);
    size_t largest = 0;
    for (size_t i = 0; i < outlet->flying; i++) {
        size_t size = outputs[i]->record.key.size + outputs[i]->record.value.size;
        if (size > largest) largest = size;
    }
    char detail[LEAT__REASON_BYTES];
    (void)snprintf(detail, sizeof detail, "a record of %zu bytes: %s%s%.*s", largest,
                   rd_kafka_err2str(code), message.size ? ": " : "", LEAT_FORMAT(message));
    leat__writer_fail(writer, code, detail, outlet);
}

static void note_trouble(leat__wire_writer *writer, leat__outlet *outlet, leat__code code,
                         const char *detail, setback *trouble)
{
    writer->topics[outlet->topic].stale = true;
    *trouble = (setback){code, detail, outlet};
    if (!leat__kafka_passing(code) && code != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
        leat__writer_fail(writer, code, detail, outlet);
}

/* The same records and limit make the same batch, however often it is sent. */
static void encode(leat__wire_writer *writer, leat__outlet *outlet)
{
    size_t count;
    const leat__output *const *outputs = waiting(outlet, &count);
    outlet->batch_at = writer->batches.size;
    outlet->flying = leat__wire_batch_write(&writer->packer, writer->producer, outlet->sequence,
                                            outputs, count, writer->batch_bytes, &writer->batches);
    outlet->batch_bytes = writer->batches.size - outlet->batch_at;
    if (!outlet->flying)
        leat__writer_fail(writer, LEAT__WIRE_NO_MEMORY, "out of memory", NULL);
    else if (outlet->batch_bytes > LEAT__MESSAGE_MAX_BYTES - 2 * REQUEST_BYTES)
        refuse(writer, outlet, RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE, LEAT_NULL);
}

static void write_partition(leat__wire_writer *writer, const leat__outlet *outlet)
{
    leat__wire_number(&writer->request, outlet->partition, 4);
    leat__wire_bytes(&writer->request,
                     (leat_bytes){writer->batches.data + outlet->batch_at, outlet->batch_bytes});
    leat__wire_end(&writer->request);
}

/* Of the outlets that `link` leads, those that get no room in the request wait for the next round.
 * True if a request is out. */
static bool send_to(leat__wire_writer *writer, leat__link *link, setback *trouble)
{
    size_t count;
    leat__outlet **busy = leat__outlets_in(&writer->busy, &count);
    leat_buf_clear(&writer->chosen);
    leat_buf_clear(&writer->batches);
    for (size_t i = 0; i < count; i++) {
        if (busy[i]->link != link) continue;
        if (writer->batches.size >= REQUEST_BYTES || writer->failure.outcome) {
            busy[i]->link = NULL;
            continue;
        }
        encode(writer, busy[i]);
        leat_buf_append(&writer->chosen, (leat_bytes){&busy[i], sizeof busy[i]});
    }
    if (!writer->chosen.size || writer->failure.outcome) return false;

    leat_buf *request = &writer->request;
    leat__wire_request(request, writer->kafka, LEAT__API_PRODUCE);
    leat__wire_text(request, writer->id);
    leat__wire_number(request, ALL_REPLICAS, 2);
    leat__wire_number(request, REPLICATION_MS, 4);
    leat__outlets_write(writer, write_partition);
    leat__wire_end(request);
    leat__code code = leat__link_send(link, request, &writer->deadline);
    for (size_t i = 0; code && i < count; i++)
        if (busy[i]->link == link) note_trouble(writer, busy[i], code, link->reason, trouble);
    return !code;
}

static void take_success(leat__wire_writer *writer, leat__outlet *outlet, int64_t base_offset,
                         int64_t appended_ms)
{
    const leat__receipt *receipts = (const void *)outlet->receipts.data;
    for (size_t i = 0; i < outlet->receipts.size / sizeof *receipts; i++) {
        size_t index = receipts[i].index - outlet->delivered;
        if (index >= outlet->flying) continue;
        *receipts[i].offset = base_offset + (int64_t)index;
        if (appended_ms < 0) continue;
        writer->ahead_ms = appended_ms - leat__system_now_ms();
        writer->knows_clock = true;
    }
    outlet->delivered += outlet->flying;
    outlet->sequence = (int32_t)(((size_t)outlet->sequence + outlet->flying) & INT32_MAX);
}

static void take_partition(leat__wire_writer *writer, const leat__link *link, leat_bytes topic,
                           leat__unpacker *in, setback *trouble)
{
    leat__outlet *outlet = leat__outlets_find(writer, topic, leat__frame_i32(in));
    leat__code code = leat__frame_i16(in);
    int64_t base_offset = leat__frame_i64(in);
    int64_t appended_ms = leat__frame_i64(in);
    leat__frame_i64(in); /* The log's start. */
    leat_bytes message = LEAT_NULL;
    for (size_t left = leat__frame_count(in); left && !in->failed; left--) {
        leat__frame_i32(in);
        message = leat__frame_bytes(in);
        leat__frame_end(in);
    }
    leat_bytes summary = leat__frame_bytes(in);
    leat__frame_end(in);
    if (in->failed || !outlet || outlet->link != link) return;

    outlet->link = NULL;
    if (!code && base_offset >= 0 && base_offset < INT64_MAX / 2)
        take_success(writer, outlet, base_offset, appended_ms);
    else if (!code)
        leat__writer_fail(writer, RD_KAFKA_RESP_ERR__RETRY, "Kafka gave no offset for a record",
                          outlet);
    else if (leat__kafka_outcome(code) == LEAT__REFUSED)
        refuse(writer, outlet, code, message.size ? message : summary);
    else
        note_trouble(writer, outlet, code, NULL, trouble);
}

static void receive_from(leat__wire_writer *writer, leat__link *link, setback *trouble)
{
    leat__unpacker in;
    leat__code code = leat__link_receive(link, &writer->deadline, &in);
    if (!code) {
        for (size_t topics = leat__frame_count(&in); topics && !in.failed; topics--) {
            leat_bytes topic = leat__frame_bytes(&in);
            for (size_t left = leat__frame_count(&in); left && !in.failed; left--)
                take_partition(writer, link, topic, &in, trouble);
            leat__frame_end(&in);
        }
        leat__link_mute(link, leat__frame_i32(&in));
        code = leat__link_check(link, &in);
    }
    size_t count;
    leat__outlet **busy = leat__outlets_in(&writer->busy, &count);
    for (size_t i = 0; i < count; i++)
        if (busy[i]->link == link)
            note_trouble(writer, busy[i], code ? code : RD_KAFKA_RESP_ERR__RETRY,
                         code ? link->reason : "Kafka's answer leaves a partition out", trouble);
}

/* Gives each outlet with records left the link to its leader. False if there is none such. */
static bool route(leat__wire_writer *writer, setback *trouble)
{
    size_t count;
    leat__outlet **busy = leat__outlets_in(&writer->busy, &count);
    bool any = false;
    const leat__outlet *leaderless = NULL;
    for (size_t i = 0; i < count; i++) {
        leat__outlet *outlet = busy[i];
        size_t left;
        waiting(outlet, &left);
        outlet->link = NULL;
        if (!left) continue;
        if (leat__outlets_locate(writer, outlet->topic, outlet->partition)) return false;
        const leat__chart *chart = &writer->topics[outlet->topic].chart;
        outlet->link =
            leat__atlas_link(&writer->atlas, leat__chart_lead(chart, outlet->partition)->broker);
        if (!outlet->link) leaderless = outlet;
        any = true;
    }
    if (leaderless) {
        writer->topics[leaderless->topic].stale = true;
        *trouble = (setback){RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE, NULL, leaderless};
    }
    return any;
}

leat__outcome leat__produce(leat__wire_writer *writer)
{
    setback trouble = {0};
    for (int misses = 0; !writer->failure.outcome && route(writer, &trouble);) {
        for (leat__broker *broker = writer->atlas.brokers; broker; broker = broker->next)
            broker->awaited = send_to(writer, &broker->link, &trouble);
        for (leat__broker *broker = writer->atlas.brokers; broker; broker = broker->next)
            if (broker->awaited) receive_from(writer, &broker->link, &trouble);
        if (!trouble.code)
            misses = 0;
        else if (!writer->failure.outcome &&
                 !leat__writer_pause(writer, &writer->deadline, &misses))
            leat__writer_fail(writer, trouble.code, trouble.detail, trouble.outlet);
        trouble = (setback){0};
    }
    /* A batch that was given up may have been written, so the next sequence number is not known. */
    if (writer->failure.outcome) writer->spoilt = true;
    if (writer->packer.plain.capacity > KEPT_BUFFER_BYTES) leat_buf_free(&writer->packer.plain);
    if (writer->batches.capacity > KEPT_BUFFER_BYTES) leat_buf_free(&writer->batches);
    if (writer->request.capacity > KEPT_BUFFER_BYTES) leat_buf_free(&writer->request);
    return writer->failure.outcome;
}
