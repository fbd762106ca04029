/* The partitions that a writer has records for. */
#include "runtime/wire/writer.h"

#include <stdlib.h>

#define KEPT_LIST_BYTES ((size_t)16 << 10)

leat__outcome leat__writer_fail(leat__wire_writer *writer, leat__code code, const char *detail,
                                const leat__outlet *outlet)
{
    return leat__failure_note(&writer->failure, writer->kafka, code, detail,
                              outlet ? writer->topics[outlet->topic].chart.name : NULL,
                              outlet ? outlet->topic : -1, outlet ? outlet->partition : -1);
}

bool leat__writer_pause(leat__wire_writer *writer, leat__deadline *deadline, int *misses)
{
    writer->atlas.misses = *misses;
    int64_t until_ms = leat__system_now_ms() + leat__wire_pause_ms((*misses)++);
    for (int64_t left_ms; (left_ms = until_ms - leat__system_now_ms()) > 0;) {
        int wait_ms = leat__deadline_left_ms(
            deadline, left_ms < LEAT__WAIT_SLICE_MS ? (int)left_ms : LEAT__WAIT_SLICE_MS);
        if (!wait_ms) break;
        leat__system_sleep(wait_ms);
    }
    return leat__deadline_left_ms(deadline, 1) > 0;
}

leat__outcome leat__outlets_locate(leat__wire_writer *writer, int32_t topic, int32_t partition)
{
    leat__outlets *outlets = &writer->topics[topic];
    leat__chart *chart = &outlets->chart;
    chart->name = writer->names[topic];
    int64_t missing_since_ms = 0;
    for (int misses = 0; outlets->stale || !leat__chart_lead(chart, partition);) {
        leat__code code = leat__atlas_survey(&writer->atlas, chart, &writer->deadline);
        if (!code) outlets->stale = false;
        if (!code) code = chart->code;
        if (!code && leat__chart_lead(chart, partition)) break;
        if (!code) code = RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION;
        if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
            code = RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC;

        int64_t now_ms = leat__system_now_ms();
        bool missing = code == RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION ||
                       code == RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC;
        if (missing && !missing_since_ms) missing_since_ms = now_ms;
        bool lasting = missing ? now_ms - missing_since_ms >= LEAT__PROPAGATION_MS
                               : !leat__kafka_passing(code);
        if (lasting || !leat__writer_pause(writer, &writer->deadline, &misses))
            return leat__writer_fail(
                writer, lasting || !missing ? code : RD_KAFKA_RESP_ERR__TIMED_OUT,
                writer->atlas.reason, &(leat__outlet){.topic = topic, .partition = partition});
    }
    return LEAT__DONE;
}

static leat__outlet *outlet_at(const leat__outlets *outlets, int32_t partition)
{
    size_t count;
    leat__outlet **list = leat__outlets_in(&outlets->list, &count);
    return (uint32_t)partition < count ? list[partition] : NULL;
}

static leat__outlet *make_outlet(leat__outlets *outlets, int32_t topic, int32_t partition)
{
    const leat__outlet *none = NULL;
    while (!outlets->list.failed && outlets->list.size / sizeof none <= (size_t)partition)
        leat_buf_append(&outlets->list, (leat_bytes){&none, sizeof none});
    leat__outlet *outlet = outlets->list.failed ? NULL : malloc(sizeof *outlet);
    outlets->list.failed = false;
    if (!outlet) return NULL;
    *outlet = (leat__outlet){.topic = topic, .partition = partition};
    return leat__outlets_in(&outlets->list, &(size_t){0})[partition] = outlet;
}

/* A topic that is listed twice has outlets only where it was first used. The broker would take a
 * second run of sequence numbers for repeats of the first, and drop those records. */
static int32_t first_used(const leat__wire_writer *writer, int32_t topic)
{
    for (size_t i = 0; !writer->topics[topic].chart.name && i < writer->topic_count; i++) {
        const char *name = writer->topics[i].chart.name;
        if (name && strcmp(name, writer->names[topic]) == 0) return (int32_t)i;
    }
    return topic;
}

/* Makes it busy, unless it is. NULL if that has failed. */
static leat__outlet *open_outlet(leat__wire_writer *writer, int32_t topic, int32_t partition)
{
    topic = first_used(writer, topic);
    leat__outlet *outlet = outlet_at(&writer->topics[topic], partition);
    if (outlet && outlet->outputs.size) return outlet;
    if (leat__outlets_locate(writer, topic, partition)) return NULL;
    if (!outlet) outlet = make_outlet(&writer->topics[topic], topic, partition);
    if (outlet) leat_buf_append(&writer->busy, (leat_bytes){&outlet, sizeof outlet});
    if (outlet && !writer->busy.failed) return outlet;
    leat__writer_fail(writer, LEAT__WIRE_NO_MEMORY, "out of memory", NULL);
    return NULL;
}

leat__outcome leat__outlets_add(leat__wire_writer *writer, const leat__output *outputs,
                                size_t count, int64_t *last_offset)
{
    leat__outlet *outlet = NULL;
    for (const leat__output *output = outputs; output < outputs + count; output++) {
        outlet = outlet_at(&writer->topics[output->topic], output->partition);
        if (LEAT__UNLIKELY(!outlet || !outlet->outputs.size) &&
            !(outlet = open_outlet(writer, output->topic, output->partition)))
            return writer->failure.outcome;
        leat_buf *list = &outlet->outputs;
        if (LEAT__UNLIKELY(list->capacity - list->size < sizeof output) &&
            !leat_buf_reserve(list, sizeof output))
            return leat__writer_fail(writer, LEAT__WIRE_NO_MEMORY, "out of memory", NULL);
        memcpy(list->data + list->size, &output, sizeof output);
        list->size += sizeof output;
    }
    if (!outlet || !last_offset) return LEAT__DONE;
    leat__receipt receipt = {outlet->outputs.size / sizeof outputs - 1, last_offset};
    leat_buf_append(&outlet->receipts, (leat_bytes){&receipt, sizeof receipt});
    if (!outlet->receipts.failed) return LEAT__DONE;
    return leat__writer_fail(writer, LEAT__WIRE_NO_MEMORY, "out of memory", NULL);
}

void leat__outlets_write(leat__wire_writer *writer,
                         void (*write)(leat__wire_writer *, const leat__outlet *))
{
    leat_buf *out = &writer->request;
    size_t count;
    leat__outlet **chosen = leat__outlets_in(&writer->chosen, &count);
    size_t topics = 0;
    for (size_t i = 0; i < count; i++)
        topics += i == 0 || chosen[i]->topic != chosen[i - 1]->topic;
    leat__wire_count(out, topics);
    for (size_t i = 0, end = 0; i < count; leat__wire_end(out)) {
        while (end < count && chosen[end]->topic == chosen[i]->topic)
            end++;
        leat__wire_text(out, writer->topics[chosen[i]->topic].chart.name);
        leat__wire_count(out, end - i);
        for (; i < end; i++)
            write(writer, chosen[i]);
    }
    if (writer->chosen.failed) out->failed = true;
}

leat__outlet *leat__outlets_find(const leat__wire_writer *writer, leat_bytes topic,
                                 int32_t partition)
{
    for (size_t i = 0; i < writer->topic_count; i++) {
        leat__outlet *outlet = outlet_at(&writer->topics[i], partition);
        if (outlet && leat_bytes_equal(leat_text(writer->topics[i].chart.name), topic))
            return outlet;
    }
    return NULL;
}

void leat__outlets_clear(leat__wire_writer *writer)
{
    size_t count;
    leat__outlet **busy = leat__outlets_in(&writer->busy, &count);
    for (size_t i = 0; i < count; i++) {
        if (busy[i]->outputs.capacity > KEPT_LIST_BYTES) leat_buf_free(&busy[i]->outputs);
        leat_buf_clear(&busy[i]->outputs);
        leat_buf_clear(&busy[i]->receipts);
        busy[i]->enrolled = false;
        busy[i]->delivered = 0;
    }
    leat_buf_clear(&writer->busy);
}

void leat__outlets_release(leat__wire_writer *writer)
{
    for (size_t topic = 0; topic < writer->topic_count; topic++) {
        size_t count;
        leat__outlet **list = leat__outlets_in(&writer->topics[topic].list, &count);
        for (size_t i = 0; i < count; i++) {
            if (!list[i]) continue;
            leat_buf_free(&list[i]->outputs);
            leat_buf_free(&list[i]->receipts);
            free(list[i]);
        }
        leat_buf_free(&writer->topics[topic].list);
        leat_buf_free(&writer->topics[topic].chart.leads);
    }
    free(writer->topics);
    leat_buf_free(&writer->busy);
    leat_buf_free(&writer->chosen);
}
