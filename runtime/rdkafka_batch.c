/* A batch points into librdkafka's messages and keeps them until it is returned. Batches come in
 * three sizes, so that a trickle of records that wait for their task does not pin large arrays. */
#include "runtime/rdkafka_batch.h"
#include "base/hints.h"
#include <stdlib.h>

#define MOST_SPARES 16
#define LOOKAHEAD 12

static const size_t capacities[LEAT__BATCH_SIZES] = {8, 96, LEAT__BATCH_MESSAGES};

static leat__polled *allocate(size_t size_class)
{
    size_t capacity = capacities[size_class];
    size_t item_bytes = sizeof(leat__message) + sizeof(void *) + sizeof(leat__fetch);
    leat__polled *polled = malloc(sizeof *polled + capacity * item_bytes);
    if (!polled) return NULL;
    *polled = (leat__polled){.size_class = size_class};
    polled->messages = (leat__message *)(polled + 1);
    polled->sources = (rd_kafka_message_t **)(polled->messages + capacity);
    polled->fetches = (leat__fetch *)(polled->sources + capacity);
    return polled;
}

static void destroy_sources(rd_kafka_message_t **sources, size_t count)
{
    for (size_t i = 0; i < count; i++)
        rd_kafka_message_destroy(sources[i]);
}

leat__polled *leat__batch_take(leat__batch_pool *pool, rd_kafka_message_t **sources, size_t count)
{
    size_t size_class = 0;
    while (size_class + 1 < LEAT__BATCH_SIZES && capacities[size_class] < count)
        size_class++;
    leat__polled *polled = pool->spares[size_class];
    if (polled) {
        pool->spares[size_class] = polled->next_spare;
        pool->spare_counts[size_class]--;
    } else if (!(polled = allocate(size_class))) {
        destroy_sources(sources, count);
        return NULL;
    }
    polled->batch = (leat__batch){polled->fetches, 0};
    polled->message_count = 0;
    polled->source_count = count;
    if (count) memcpy(polled->sources, sources, count * sizeof(void *));
    return polled;
}

leat__fetch *leat__batch_add(leat__polled *polled, leat__fetch_kind kind, int32_t topic,
                             int32_t partition)
{
    leat__fetch *fetch = &polled->fetches[polled->batch.fetch_count++];
    *fetch = (leat__fetch){.kind = kind, .topic = topic, .partition = partition};
    return fetch;
}

/* Asking librdkafka for headers allocates, even where there are none. But key and value point into
 * the record as Kafka sent it, in which the count of headers comes right after the value:
 *
 *     ... key | length of value (varint) | value | count of headers (varint) | headers
 *
 * An empty key or value points elsewhere. Older formats, which end with the value, have no leader
 * epoch. */
static bool surely_has_no_headers(const rd_kafka_message_t *source)
{
    if (rd_kafka_message_leader_epoch(source) < 0) return false;
    if (source->len) return ((const uint8_t *)source->payload)[source->len] == 0;
    if (!source->key_len) return false;
    const uint8_t *after_key = (const uint8_t *)source->key + source->key_len;
    return after_key[0] <= 1 && after_key[1] == 0; /* As varints, 0 and -1 are 0 and 1. */
}

/* Another thread wrote it, so it is not in this core's cache. */
static void prefetch_value_end(const rd_kafka_message_t *source)
{
    if (source->len) leat__prefetch((const char *)source->payload + source->len);
}

static bool read_headers(leat__polled *polled, const rd_kafka_message_t *source,
                         leat_record *record)
{
    rd_kafka_headers_t *parsed = NULL;
    rd_kafka_resp_err_t code = rd_kafka_message_headers(source, &parsed);
    if (code) return code == RD_KAFKA_RESP_ERR__NOENT;
    size_t count = rd_kafka_header_cnt(parsed);
    leat_header *headers = leat__arena_array(&polled->arena, count, sizeof *headers);
    if (!headers) return false;
    for (size_t i = 0; i < count; i++) {
        const char *name = NULL;
        rd_kafka_header_get_all(parsed, i, &name, &headers[i].value.data, &headers[i].value.size);
        headers[i].name = leat_text(name);
    }
    record->headers = headers;
    record->header_count = count;
    return true;
}

bool leat__batch_add_run(leat__polled *polled, int32_t topic, rd_kafka_message_t *const *sources,
                         size_t count)
{
    leat__message *messages = polled->messages + polled->message_count;
    for (size_t i = 0; i < count; i++) {
        const rd_kafka_message_t *source = sources[i];
        if (i + LOOKAHEAD < count) prefetch_value_end(sources[i + LOOKAHEAD]);
        rd_kafka_timestamp_type_t type;
        int64_t timestamp_ms = rd_kafka_message_timestamp(source, &type);
        messages[i] = (leat__message){
            {.key = {source->key, source->key_len},
             .value = {source->payload, source->len},
             .timestamp_ms = type == RD_KAFKA_TIMESTAMP_NOT_AVAILABLE ? -1 : timestamp_ms},
            source->offset};
        if (!surely_has_no_headers(source) && !read_headers(polled, source, &messages[i].record))
            return false;
    }
    polled->message_count += count;
    leat__fetch *fetch =
        leat__batch_add(polled, LEAT__FETCH_MESSAGES, topic, sources[0]->partition);
    fetch->messages = messages;
    fetch->message_count = count;
    fetch->offset = messages[count - 1].offset + 1;
    return true;
}

static void free_batch(leat__polled *polled)
{
    leat__arena_release(&polled->arena);
    free(polled);
}

void leat__batch_return(leat__batch_pool *pool, leat__polled *polled)
{
    destroy_sources(polled->sources, polled->source_count);
    if (pool->spare_counts[polled->size_class] == MOST_SPARES) {
        free_batch(polled);
        return;
    }
    leat_arena_reset(&polled->arena);
    polled->next_spare = pool->spares[polled->size_class];
    pool->spares[polled->size_class] = polled;
    pool->spare_counts[polled->size_class]++;
}

void leat__batch_pool_release(leat__batch_pool *pool)
{
    for (size_t size_class = 0; size_class < LEAT__BATCH_SIZES; size_class++) {
        while (pool->spares[size_class]) {
            leat__polled *polled = pool->spares[size_class];
            pool->spares[size_class] = polled->next_spare;
            free_batch(polled);
        }
        pool->spare_counts[size_class] = 0;
    }
}
