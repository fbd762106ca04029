/* Adding records to the open epoch: their partition, their size, and a copy of their bytes. */
#include "topology/task_private.h"

#include <stdlib.h>

enum {
    FIRST_OUTPUT_CAPACITY = 16,
    HEADER_OVERHEAD_BYTES = 10 /* Two varints. */
};

static inline size_t size_of(leat_bytes bytes)
{
    return bytes.data ? bytes.size : 0;
}

size_t leat__sent_bytes(const leat_record *record)
{
    size_t size = LEAT__RECORD_OVERHEAD_BYTES + size_of(record->key) + size_of(record->value);
    for (size_t i = 0; i < record->header_count; i++)
        size += HEADER_OVERHEAD_BYTES + size_of(record->headers[i].name) +
                size_of(record->headers[i].value);
    return size;
}

leat_error *leat__too_large(const leat__topic *topic, size_t size)
{
    return leat_error_fix(leat_error_new(LEAT_ERR_TOO_LARGE,
                                         "a record of %zu bytes, with Kafka's overhead, is too "
                                         "large for the topic '%s', which takes %zu",
                                         size, topic->name, topic->max_record_bytes),
                          "raise that topic's max.message.bytes and restart, or send less");
}

static bool grow_outputs(leat__draft *draft)
{
    size_t capacity = draft->output_capacity + draft->output_capacity / 2;
    if (!capacity) capacity = draft->usual_output_count + draft->usual_output_count / 8;
    capacity += FIRST_OUTPUT_CAPACITY;
    leat__output *outputs = realloc(draft->outputs, capacity * sizeof *outputs);
    if (!outputs) return false;
    draft->outputs = outputs;
    draft->output_capacity = capacity;
    return true;
}

leat__output *leat__draft_add(leat__draft *draft, int32_t topic, int32_t partition)
{
    if (LEAT__UNLIKELY(draft->output_count == draft->output_capacity) && !grow_outputs(draft))
        return NULL;
    leat__output *output = &draft->outputs[draft->output_count++];
    output->topic = topic;
    output->partition = partition;
    draft->bytes += sizeof *output;
    return output;
}

static inline leat_bytes keep(leat__draft *draft, leat_bytes bytes)
{
    void *copy = bytes.data ? leat__arena_bytes(&draft->arena, bytes.size) : NULL;
    if (!copy) return LEAT_NULL;
    draft->bytes += bytes.size;
    return (leat_bytes){memcpy(copy, bytes.data, bytes.size), bytes.size};
}

static const leat_header *keep_headers(leat__draft *draft, const leat_record *record)
{
    size_t size = record->header_count * sizeof(leat_header);
    leat_header *headers = leat__arena_aligned(&draft->arena, size);
    draft->bytes += size;
    for (size_t i = 0; headers && i < record->header_count; i++) {
        const leat_header *header = &record->headers[i];
        /* Kafka has no null names. */
        headers[i].name = keep(draft, header->name.data ? header->name : LEAT_LITERAL(""));
        headers[i].value = keep(draft, header->value);
    }
    return headers;
}

leat__output *leat__draft_copy(leat__draft *draft, int32_t topic, int32_t partition,
                               const leat_record *record)
{
    leat__output *output = leat__draft_add(draft, topic, partition);
    if (!output) return NULL;
    output->record.key = keep(draft, record->key);
    output->record.value = keep(draft, record->value);
    output->record.timestamp_ms = record->timestamp_ms;
    output->record.headers = record->header_count ? keep_headers(draft, record) : NULL;
    output->record.header_count = record->header_count;
    if (!LEAT__UNLIKELY(draft->arena.failed)) return output;
    draft->arena.failed = false;
    draft->output_count--;
    return NULL;
}

/* A function of the record's origin, so that a replay makes the same choice. It is hashed because
 * commit markers leave offsets in strides that would skip partitions. */
static int32_t spread(leat__task *task, int32_t partitions)
{
    const uint64_t golden = 0x9E3779B97F4A7C15U;
    const leat__input *origin = task->origin;
    uint64_t seed = origin ? (uint64_t)origin->next.offset : task->sequence;
    seed = seed * golden + (origin ? (uint64_t)origin->next.index : 0);
    seed = seed * golden + (uint64_t)task->partition;
    seed = (seed ^ seed >> 32) * golden;
    seed = (seed ^ seed >> 29) * golden;
    return (int32_t)(((seed >> 32) + task->spread++) % (uint64_t)partitions);
}

int32_t leat__choose_partition(leat__task *task, const leat__step *writer, leat_bytes key)
{
    const leat_partitioner *partitioner = writer->partitioner;
    if (!key.data || !partitioner->partition) return spread(task, writer->partitions);
    int32_t partition = partitioner->partition(key, writer->partitions, partitioner->user);
    if (!LEAT__UNLIKELY(partition < 0 || partition >= writer->partitions)) return partition;
    task->access.error =
        leat_error_new(LEAT_ERR_BAD_RECORD,
                       "the partitioner '%s' chose partition %d, but the topic '%s' has 0 to %d",
                       partitioner->name, partition, task->layout->topics[writer->topic].name,
                       writer->partitions - 1);
    return -1;
}

void leat__run_sink(leat_context *context, const leat_record *record, void *user)
{
    leat__task *task = leat__task_of(context);
    const leat__step *sink = user;
    size_t size = leat__sent_bytes(record);
    if (LEAT__UNLIKELY(size > sink->max_bytes)) {
        task->access.error = leat__too_large(&task->layout->topics[sink->topic], size);
        return;
    }
    int32_t partition = leat__choose_partition(task, sink, record->key);
    if (partition < 0) return;

    leat__output *output = leat__draft_copy(task->open, sink->topic, partition, record);
    if (LEAT__UNLIKELY(!output)) {
        task->access.error = leat_error_no_memory();
        return;
    }
    task->counts.outputs++;
    /* librdkafka would replace 0 with the wall clock. */
    if (LEAT__UNLIKELY(record->timestamp_ms == 0) && !task->keeps_time_zero) {
        output->record.timestamp_ms = 1;
        task->counts.zero_timestamps++;
    }
}
