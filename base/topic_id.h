/** A topic's id as text. */
#ifndef LEAT_BASE_TOPIC_ID_H
#define LEAT_BASE_TOPIC_ID_H

#include "base/message.h"
#include <stdio.h>

typedef struct leat__topic_id_text {
    char text[2 * sizeof(leat__topic_id) + 1];
} leat__topic_id_text;

static inline leat__topic_id_text leat__topic_id_hex(leat__topic_id id)
{
    leat__topic_id_text hex;
    for (size_t i = 0; i < sizeof id.bytes; i++)
        (void)snprintf(hex.text + 2 * i, 3, "%02x", id.bytes[i]);
    return hex;
}

#endif
