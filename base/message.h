/** What every layer knows of Kafka: a topic's identity, and a record bound for a partition. */
#ifndef LEAT_BASE_MESSAGE_H
#define LEAT_BASE_MESSAGE_H

#include <leat/record.h>

/** Changes when a topic is deleted and made again. All zero if it is not known. */
typedef struct leat__topic_id {
    uint8_t bytes[16];
} leat__topic_id;

static inline bool leat__topic_id_equal(leat__topic_id a, leat__topic_id b)
{
    return memcmp(a.bytes, b.bytes, sizeof a.bytes) == 0;
}

typedef struct leat__output {
    leat_record record;
    int32_t topic; /**< An index into the layout's topics. */
    int32_t partition;
} leat__output;

#endif
