/* Packing the records that go to repartitions.
 *
 * While an epoch is open they are encoded into one log, whatever their destination:
 *
 *     staged:  [ destination | size | record ] [ destination | size | record ] ...
 *
 * So undoing is cutting the log, and a destination that gets nothing costs nothing. Sealing sorts
 * the log into packs, keeping the order within each destination. */
#include "topology/task_private.h"

#include "base/buf.h"
#include "topology/pack.h"

/* Large enough that Kafka's cost per record vanishes, small enough to stay in the CPU's cache. */
#define PACK_BYTES ((size_t)32 << 10)
#define KEPT_STAGING_BYTES ((size_t)4 << 10)

typedef struct entry {
    uint32_t destination;
    uint32_t size;
} entry;

void leat__run_pack(leat_context *context, const leat_record *record, void *user)
{
    leat__task *task = leat__task_of(context);
    const leat__step *writer = user;
    size_t bound = leat__pack_bound(record);
    size_t size = LEAT__RECORD_OVERHEAD_BYTES + LEAT__PACK_HEAD_BYTES + bound;
    if (LEAT__UNLIKELY(size > writer->max_bytes || size > INT32_MAX)) {
        task->access.error = leat__too_large(&task->layout->topics[writer->topic], size);
        return;
    }
    int32_t partition = leat__choose_partition(task, writer, record->key);
    if (partition < 0) return;

    char *room = leat__buf_reserve(&task->staged, sizeof(entry) + bound);
    if (LEAT__UNLIKELY(!room)) {
        task->access.error = leat_error_no_memory();
        return;
    }
    entry head = {writer->first_destination + (uint32_t)partition,
                  (uint32_t)leat__pack_write(room + sizeof head, record)};
    memcpy(room, &head, sizeof head);
    task->staged.size += sizeof head + head.size;
    task->counts.outputs++;
}

static inline entry entry_at(const leat_buf *staged, size_t position)
{
    entry head;
    memcpy(&head, staged->data + position, sizeof head);
    return head;
}

static void close_pack(leat__destination *destination)
{
    if (destination->pack) leat__pack_write_head(destination->pack, destination->count);
    destination->pack = NULL;
}

static bool open_pack(leat__task *task, leat__destination *destination, size_t first_size)
{
    const leat__step *writer = destination->writer;
    size_t capacity = LEAT__PACK_HEAD_BYTES + destination->unpacked_bytes;
    if (capacity > PACK_BYTES) capacity = PACK_BYTES;
    if (capacity + LEAT__RECORD_OVERHEAD_BYTES > writer->max_bytes)
        capacity = writer->max_bytes - LEAT__RECORD_OVERHEAD_BYTES;
    if (capacity < LEAT__PACK_HEAD_BYTES + first_size)
        capacity = LEAT__PACK_HEAD_BYTES + first_size;

    close_pack(destination);
    int32_t partition = (int32_t)(destination - task->destinations - writer->first_destination);
    char *pack = leat__arena_bytes(&task->open->arena, capacity);
    leat__output *output = pack ? leat__draft_add(task->open, writer->topic, partition) : NULL;
    if (!output) return false;
    output->record = (leat_record){.key = {task->pack_key, sizeof task->pack_key},
                                   .value = {pack, LEAT__PACK_HEAD_BYTES},
                                   .timestamp_ms = task->wall_ms};
    destination->pack = pack;
    destination->capacity = capacity;
    destination->output = task->open->output_count - 1;
    destination->count = 0;
    return true;
}

static inline bool append(leat__task *task, entry head, const char *record)
{
    leat__destination *destination = &task->destinations[head.destination];
    size_t used =
        destination->pack ? task->open->outputs[destination->output].record.value.size : 0;
    if (!destination->pack || used + head.size > destination->capacity) {
        if (!open_pack(task, destination, head.size)) return false;
        used = LEAT__PACK_HEAD_BYTES;
    }
    memcpy(destination->pack + used, record, head.size);
    task->open->outputs[destination->output].record.value.size = used + head.size;
    destination->count++;
    destination->unpacked_bytes -= head.size;
    if (destination->unpacked_bytes == 0) close_pack(destination);
    return true;
}

leat_error *leat__pack_staged(leat__task *task)
{
    leat_buf *staged = &task->staged;
    for (size_t at = 0; at < staged->size;) {
        entry head = entry_at(staged, at);
        task->destinations[head.destination].unpacked_bytes += head.size;
        at += sizeof head + head.size;
    }
    for (size_t at = 0; at < staged->size;) {
        entry head = entry_at(staged, at);
        if (!append(task, head, staged->data + at + sizeof head)) return leat_error_no_memory();
        at += sizeof head + head.size;
    }
    if (staged->capacity > KEPT_STAGING_BYTES) leat_buf_free(staged);
    leat_buf_clear(staged);
    return NULL;
}
