#include "lake/rows/cells.h"

static void put_word(leat_buf *out, uint64_t bits, size_t size)
{
    char *at = leat__buf_reserve(out, size);
    if (!at) return;
    for (size_t i = 0; i < size; i++)
        at[i] = (char)(bits >> 8 * i);
    out->size += size;
}

void leat__put_float(leat_buf *out, float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    put_word(out, bits, sizeof bits);
}

void leat__put_double(leat_buf *out, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    put_word(out, bits, sizeof bits);
}

size_t leat__put_list_begin(leat_buf *out)
{
    leat__buf_put(out, 0);
    return out->size;
}

/* The count has one byte kept for it, and moves the items if it needs more. */
void leat__put_list_end(leat_buf *out, size_t begun, size_t count)
{
    char head[LEAT__BINARY_VARINT_BYTES];
    size_t more = (size_t)(leat__binary_put_long(head, (int64_t)count) - head) - 1;
    if (!count || !leat__buf_reserve(out, more)) return;
    char *items = out->data + begun;
    if (more) memmove(items + more, items, out->size - begun);
    memcpy(items - 1, head, more + 1);
    out->size += more;
    leat__buf_put(out, 0);
}

void leat__put_in_order(leat_buf *out, size_t start, const leat__span *spans, size_t count)
{
    if (out->failed) return;
    size_t first = 0, size = 0;
    for (; first < count && spans[first].start == start; first++)
        start += spans[first].size;
    for (size_t i = first; i < count; i++)
        size += spans[i].size;
    if (size) {
        char *sorted = leat__buf_reserve(out, size), *at = sorted;
        if (!sorted) return;
        for (size_t i = first; i < count; i++)
            at = mempcpy(at, out->data + spans[i].start, spans[i].size);
        memmove(out->data + start, sorted, size);
    }
    out->size = start + size;
}
