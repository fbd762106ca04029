/* The driver's queues of records. */
#include "topology/driver_private.h"

#include <stdlib.h>

static leat_bytes move_in(char **room, leat_bytes bytes)
{
    if (!bytes.data) return LEAT_NULL;
    leat_bytes moved = {memcpy(*room, bytes.data, bytes.size), bytes.size};
    *room += bytes.size;
    return moved;
}

bool leat__queue_push(leat__queue *queue, const leat_record *record, int64_t offset)
{
    size_t size = sizeof(leat__kept) + record->key.size + record->value.size;
    for (size_t i = 0; i < record->header_count; i++)
        size += sizeof(leat_header) + record->headers[i].name.size + record->headers[i].value.size;
    leat__kept *kept = malloc(size);
    if (!kept) return false;

    char *room = (char *)(kept->headers + record->header_count);
    leat_record *copy = &kept->message.record;
    *copy = *record;
    copy->key = move_in(&room, record->key);
    copy->value = move_in(&room, record->value);
    copy->headers = record->header_count ? kept->headers : NULL;
    for (size_t i = 0; i < record->header_count; i++) {
        kept->headers[i].name = move_in(&room, record->headers[i].name);
        kept->headers[i].value = move_in(&room, record->headers[i].value);
    }
    kept->message.offset = offset;
    kept->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = kept;
    queue->last = kept;
    return true;
}

leat__kept *leat__queue_pop(leat__queue *queue)
{
    leat__kept *kept = queue->first;
    if (kept) queue->first = kept->next;
    return kept;
}

void leat__queue_clear(leat__queue *queue)
{
    while (queue->first)
        free(leat__queue_pop(queue));
}
