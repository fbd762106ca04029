#include "runtime/rounds.h"

#include <stdlib.h>

/* Upper bounds for what Kafka's format adds, short of enormous records. */
#define BATCH_OVERHEAD_BYTES 128
#define RECORD_OVERHEAD_BYTES 20
#define HEADER_OVERHEAD_BYTES 6
#define CLOSED SIZE_MAX

bool leat__rounds_init(leat__rounds *rounds, size_t topic_count, size_t batch_bytes)
{
    *rounds = (leat__rounds){.batch_bytes = batch_bytes};
    rounds->bytes = calloc(topic_count + 1, sizeof *rounds->bytes);
    if (rounds->bytes) rounds->topic_count = topic_count;
    return rounds->bytes != NULL;
}

void leat__rounds_free(leat__rounds *rounds)
{
    for (size_t i = 0; i < rounds->topic_count; i++)
        leat_buf_free(&rounds->bytes[i]);
    free(rounds->bytes);
    leat_buf_free(&rounds->deferred);
}

static size_t *bytes_of(leat__rounds *rounds, const leat__output *output)
{
    leat_buf *topic = &rounds->bytes[output->topic];
    size_t needed = ((size_t)(uint32_t)output->partition + 1) * sizeof(size_t);
    if (topic->size < needed) {
        char *added = leat_buf_reserve(topic, needed - topic->size);
        if (!added) return NULL;
        memset(added, 0, needed - topic->size);
        topic->size = needed;
    }
    return (size_t *)(void *)topic->data + output->partition;
}

bool leat__rounds_admit(leat__rounds *rounds, leat__deferred record)
{
    const leat_record *content = &record.output->record;
    size_t size = RECORD_OVERHEAD_BYTES + content->key.size + content->value.size;
    for (size_t i = 0; i < content->header_count; i++)
        size +=
            HEADER_OVERHEAD_BYTES + content->headers[i].name.size + content->headers[i].value.size;

    size_t *bytes = bytes_of(rounds, record.output);
    if (!bytes) {
        rounds->deferred.failed = true;
        return false;
    }
    if (*bytes == 0 ||
        (*bytes != CLOSED && *bytes + size + BATCH_OVERHEAD_BYTES <= rounds->batch_bytes)) {
        *bytes += size;
        rounds->admitted++;
        return true;
    }
    *bytes = CLOSED;
    leat_buf_append(&rounds->deferred, (leat_bytes){&record, sizeof record});
    return false;
}

leat_buf leat__rounds_next(leat__rounds *rounds)
{
    for (size_t i = 0; i < rounds->topic_count; i++)
        leat_buf_clear(&rounds->bytes[i]);
    leat_buf deferred = rounds->deferred;
    rounds->deferred = (leat_buf){0};
    rounds->admitted = 0;
    return deferred;
}
