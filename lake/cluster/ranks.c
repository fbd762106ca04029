#include "lake/cluster/ranks.h"

#include "base/short.h"
#include <stdlib.h>

void leat__ranks_add(leat__ranks *ranks, leat_bytes value)
{
    value = leat_arena_copy(&ranks->arena, value);
    leat_buf_append(&ranks->values, (leat_bytes){&value, sizeof value});
}

static int compare_values(const void *a, const void *b)
{
    return leat_bytes_compare(*(const leat_bytes *)a, *(const leat_bytes *)b);
}

leat_error *leat__ranks_sort(leat__ranks *ranks)
{
    size_t count = ranks->values.size / sizeof(leat_bytes);
    if (ranks->arena.failed || ranks->values.failed) return leat_error_no_memory();
    if (count) qsort(ranks->values.data, count, sizeof(leat_bytes), compare_values);
    return NULL;
}

uint16_t leat__rank_of(const leat__ranks *ranks, leat_bytes value)
{
    const leat_bytes *values = (const void *)ranks->values.data;
    size_t count = ranks->values.size / sizeof *values, low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (leat__compare_short(values[middle], value) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return (uint16_t)(low * (UINT16_MAX + (size_t)1) / (count + 1));
}

void leat__ranks_release(leat__ranks *ranks)
{
    leat_buf_free(&ranks->values);
    leat__arena_release(&ranks->arena);
}
