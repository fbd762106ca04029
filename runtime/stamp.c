#include "runtime/stamp.h"

#include <inttypes.h>
#include <stdio.h>

#define PREFIX "leat1"

void leat__stamp_write(leat__stamp stamp, leat__place *place)
{
    snprintf(place->metadata, sizeof place->metadata, PREFIX ":%" PRIu64 ":%" PRIu64 ":%" PRId32,
             stamp.sequence, stamp.grant, stamp.index);
}

static bool read_field(const char **text, uint64_t limit, uint64_t *value)
{
    const char *at = *text;
    if (at[0] != ':' || at[1] < '0' || at[1] > '9') return false;
    *value = 0;
    for (at++; *at >= '0' && *at <= '9'; at++) {
        uint64_t digit = (uint64_t)(*at - '0');
        if (*value > (limit - digit) / 10) return false;
        *value = *value * 10 + digit;
    }
    *text = at;
    return true;
}

bool leat__stamp_read(const leat__place *place, leat__stamp *stamp)
{
    if (place->offset < 0 || strncmp(place->metadata, PREFIX, strlen(PREFIX)) != 0) return false;
    const char *text = place->metadata + strlen(PREFIX);
    uint64_t sequence, grant, index;
    if (!read_field(&text, UINT64_MAX, &sequence) || !read_field(&text, UINT64_MAX, &grant) ||
        !read_field(&text, INT32_MAX, &index) || (*text && *text != ':'))
        return false;
    *stamp = (leat__stamp){sequence, grant, (int32_t)index};
    return true;
}
