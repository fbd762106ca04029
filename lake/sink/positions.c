#include "lake/sink/positions.h"

#include "base/text.h"
#include <stdio.h>

#define LABEL_ID_BYTES ((size_t)4)

leat_bytes leat__topic_label(const char *name, leat_bytes id, char room[LEAT__LABEL_BYTES])
{
    static const char digits[] = "0123456789abcdef";
    const uint8_t *bytes = id.data;
    char *at = mempcpy(room, name, strnlen(name, LEAT__LABEL_BYTES - 2 * LABEL_ID_BYTES - 2));
    if (id.size) *at++ = LEAT__LABEL_MARK;
    for (size_t i = 0; i < id.size && i < LABEL_ID_BYTES; i++) {
        *at++ = digits[bytes[i] >> 4];
        *at++ = digits[bytes[i] & 15];
    }
    *at = '\0';
    return (leat_bytes){room, (size_t)(at - room)};
}

static int compare(const Leat__Sink__Position *item, leat_bytes topic, int64_t partition)
{
    int order = strncmp(item->topic, topic.data, topic.size);
    if (!order) order = item->topic[topic.size] != '\0';
    return order ? order : (item->partition > partition) - (item->partition < partition);
}

static Leat__Sink__Position *insert(leat__positions *positions, size_t at)
{
    const size_t size = sizeof(Leat__Sink__Position *);
    if (positions->count == positions->capacity) {
        size_t capacity = 2 * positions->capacity + 8;
        Leat__Sink__Position **items = leat__arena_array(&positions->arena, capacity, size);
        if (!items) return NULL;
        if (positions->count) memcpy(items, positions->items, positions->count * size);
        positions->items = items;
        positions->capacity = capacity;
    }
    Leat__Sink__Position *item = leat_arena_alloc(&positions->arena, sizeof *item);
    if (!item) return NULL;
    leat__sink__position__init(item);
    memmove(positions->items + at + 1, positions->items + at, (positions->count++ - at) * size);
    return positions->items[at] = item;
}

Leat__Sink__Position *leat__positions_reach(leat__positions *positions, leat_bytes topic,
                                            int64_t partition, int64_t next_offset)
{
    size_t low = 0, high = positions->count;
    for (size_t middle = positions->recent; low < high; middle = low + (high - low) / 2) {
        Leat__Sink__Position *item = positions->items[middle];
        int order = compare(item, topic, partition);
        if (order == 0) {
            positions->recent = middle;
            if (item->next_offset < next_offset) item->next_offset = next_offset;
            return item;
        }
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    leat_bytes name = leat_arena_printf(&positions->arena, "%.*s", LEAT_FORMAT(topic));
    Leat__Sink__Position *item = name.data ? insert(positions, low) : NULL;
    if (!item) return NULL;
    item->topic = (char *)name.data;
    item->partition = (int32_t)partition;
    item->next_offset = next_offset;
    return item;
}

void leat__positions_lower(leat__positions *positions, leat_bytes topic, int64_t partition,
                           int64_t next_offset)
{
    size_t count = positions->count;
    Leat__Sink__Position *item = leat__positions_reach(positions, topic, partition, INT64_MIN);
    if (item && (positions->count > count || item->next_offset > next_offset))
        item->next_offset = next_offset;
}

void leat__positions_read(leat__positions *positions, leat_bytes json)
{
    leat_json topics = {0}, name, partitions, number, value;
    leat_error_free(leat_json_parse(json, &topics));
    for (size_t i = 0;
         topics.type == LEAT_JSON_OBJECT && leat_json_next(topics, &i, &name, &partitions);) {
        leat_bytes topic, digits;
        int64_t partition, offset;
        if (partitions.type != LEAT_JSON_OBJECT ||
            !leat_json_to_string(name, &positions->arena, &topic) ||
            memchr(topic.data, '\0', topic.size))
            continue;
        for (size_t j = 0; leat_json_next(partitions, &j, &number, &value);)
            if (leat_json_to_string(number, &positions->arena, &digits) &&
                leat__whole_number(digits, &partition) && leat_json_to_int64(value, &offset))
                leat__positions_reach(positions, topic, partition, offset);
    }
}

void leat__positions_write(const leat__positions *positions, leat_buf *json)
{
    leat_json_begin_object(json, NULL);
    for (size_t i = 0; i < positions->count; i++) {
        const Leat__Sink__Position *item = positions->items[i];
        char partition[16];
        snprintf(partition, sizeof partition, "%d", item->partition);
        if (i == 0 || strcmp(item->topic, positions->items[i - 1]->topic) != 0)
            leat_json_begin_object(json, item->topic);
        leat_json_put_int64(json, partition, item->next_offset);
        if (i + 1 == positions->count || strcmp(item->topic, positions->items[i + 1]->topic) != 0)
            leat_json_end_object(json);
    }
    leat_json_end_object(json);
}

void leat__positions_release(leat__positions *positions)
{
    leat__arena_release(&positions->arena);
    *positions = (leat__positions){0};
}
