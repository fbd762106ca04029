/* Entries that agree in eight bytes of key are sorted again on the next eight. */
#include "state/sort.h"

/* Bounds the recursion, for keys with a very long common prefix. */
#define DEEPEST_OFFSET 128

static int compare_keys(const void *a, const void *b)
{
    const leat__sort_item *left = a;
    const leat__sort_item *right = b;
    return leat_bytes_compare(leat__entry_key(left->entry), leat__entry_key(right->entry));
}

static void sort_from(leat__sort_item *items, size_t count, size_t offset)
{
    if (offset >= DEEPEST_OFFSET) {
        qsort(items, count, sizeof *items, compare_keys);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        if (i + 2 * LEAT__LOOKAHEAD < count) {
            const leat__entry *ahead = items[i + 2 * LEAT__LOOKAHEAD].entry;
            leat__entry_prefetch(ahead);
        }
        items[i].digits = leat__key_digits(leat__entry_key(items[i].entry), offset);
    }
    leat__sort_by_digits(items, count);
    for (size_t start, end = 0; leat__next_tie(items, count, &start, &end);)
        sort_from(items + start, end - start, offset + sizeof(uint64_t));
}

void leat__sort_entries(leat__sort_item *items, size_t count)
{
    sort_from(items, count, 0);
}
