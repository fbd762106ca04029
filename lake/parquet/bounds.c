/* Numbers and decimals sort by value, and strings and bytes as unsigned bytes.
 *
 * A chunk with a NaN has no bounds. Spark takes NaN for the greatest number, so bounds that left it
 * out would make it skip rows that match. */
#include "lake/parquet/bounds.h"

#include <math.h>

#include "base/hints.h"

static inline double real_at(const void *at, size_t width)
{
    if (width == 4) {
        uint32_t bits = leat__pq_load32(at);
        float value;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    uint64_t bits = leat__pq_load64(at);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/** As leat_bytes_compare() < 0. The last word may overlap those before it. */
LEAT__INLINE bool less_bytes(leat_bytes a, leat_bytes b)
{
    size_t shared = a.size < b.size ? a.size : b.size;
    if (shared < 8) return leat_bytes_compare(a, b) < 0;
    for (size_t at = 0, last = shared - 8;; at = at + 8 < last ? at + 8 : last) {
        uint64_t x = leat__pq_load64((const char *)a.data + at);
        uint64_t y = leat__pq_load64((const char *)b.data + at);
        if (x != y) return __builtin_bswap64(x) < __builtin_bswap64(y);
        if (at == last) return a.size < b.size;
    }
}

LEAT__INLINE bool less(leat__column_kind kind, leat_bytes a, leat_bytes b)
{
    switch (kind) {
    case LEAT__COLUMN_INT:
    case LEAT__COLUMN_DATE:
        return (int32_t)leat__pq_load32(a.data) < (int32_t)leat__pq_load32(b.data);
    case LEAT__COLUMN_LONG:
    case LEAT__COLUMN_TIMESTAMP:
        return (int64_t)leat__pq_load64(a.data) < (int64_t)leat__pq_load64(b.data);
    case LEAT__COLUMN_FLOAT:
    case LEAT__COLUMN_DOUBLE: return real_at(a.data, a.size) < real_at(b.data, b.size);
    case LEAT__COLUMN_DECIMAL: {
        int a_sign = *(const uint8_t *)a.data >> 7, b_sign = *(const uint8_t *)b.data >> 7;
        return a_sign != b_sign ? a_sign : leat_bytes_compare(a, b) < 0;
    }
    case LEAT__COLUMN_BOOLEAN: return *(const uint8_t *)a.data < *(const uint8_t *)b.data;
    default: return less_bytes(a, b);
    }
}

bool leat__pq_less(leat__column_kind kind, leat_bytes a, leat_bytes b)
{
    return less(kind, a, b);
}

double leat__pq_real(leat_bytes plain)
{
    return real_at(plain.data, plain.size);
}

static bool is_real(leat__column_kind kind)
{
    return kind == LEAT__COLUMN_FLOAT || kind == LEAT__COLUMN_DOUBLE;
}

static void keep(leat__pq_bound *bound, leat_bytes value)
{
    bound->size = (uint8_t)(value.size < sizeof bound->bytes ? value.size : sizeof bound->bytes);
    memmove(bound->bytes, value.data, bound->size);
}

LEAT__INLINE void add_as(leat__pq_bounds *bounds, leat__column_kind kind, size_t width,
                         leat_bytes plain)
{
    leat_bytes min = {bounds->min.bytes, bounds->min.size};
    leat_bytes max = {bounds->max.bytes, bounds->max.size};
    size_t skip = width ? 0 : 4;
    for (const char *at = plain.data, *end = at + plain.size; at < end;) {
        leat_bytes value = {at + skip, leat__pq_plain_size(at, width) - skip};
        at += skip + value.size;
        if (is_real(kind) && isnan(real_at(value.data, width))) bounds->nan = true;
        if (!bounds->any) {
            min = max = value;
            bounds->any = true;
        } else if (less(kind, max, value)) {
            max = value;
        } else if (less(kind, value, min)) {
            min = value;
        }
    }
    keep(&bounds->min, min);
    keep(&bounds->max, max);
}

void leat__pq_bounds_add(leat__pq_bounds *bounds, leat__column_kind kind, size_t width,
                         leat_bytes plain)
{
    /* The common kinds get a loop each. */
    if (kind == LEAT__COLUMN_STRING)
        add_as(bounds, LEAT__COLUMN_STRING, 0, plain);
    else if (kind == LEAT__COLUMN_LONG || kind == LEAT__COLUMN_TIMESTAMP)
        add_as(bounds, LEAT__COLUMN_LONG, 8, plain);
    else if (kind == LEAT__COLUMN_BOOLEAN)
        add_as(bounds, LEAT__COLUMN_BOOLEAN, 1, plain);
    else
        add_as(bounds, kind, width, plain);
}

static bool inside_character(const leat__pq_bound *bound, size_t at, bool text)
{
    return text && (bound->bytes[at] & 0xC0) == 0x80;
}

static void cut_down(leat__pq_bound *bound, bool text)
{
    bound->size = PQ_BOUND_BYTES;
    while (bound->size && inside_character(bound, bound->size, text))
        bound->size--;
}

/** Ends it at the last byte or character that can be raised by one. False if none can. */
static bool cut_up(leat__pq_bound *bound, bool text)
{
    for (bound->size = PQ_BOUND_BYTES; bound->size; bound->size--) {
        uint8_t *last = &bound->bytes[bound->size - 1];
        if (*last == 0xFF || inside_character(bound, bound->size, text)) continue;
        if (text && (*last == 0x7F || *last == 0xBF)) continue;
        ++*last;
        return true;
    }
    return false;
}

static leat_bytes copy(leat_arena *arena, const leat__pq_bound *bound)
{
    void *bytes = leat__arena_bytes(arena, bound->size);
    return bytes ? (leat_bytes){memcpy(bytes, bound->bytes, bound->size), bound->size} : LEAT_NULL;
}

void leat__pq_bounds_finish(leat__pq_bounds *bounds, leat__column_kind kind, leat_arena *arena,
                            leat__pq_statistics *out)
{
    leat__pq_bound *min = &bounds->min, *max = &bounds->max;
    if (!bounds->any || bounds->nan) return;
    if (is_real(kind)) { /* The two zeros compare equal, so each bound must cover both. */
        if (real_at(min->bytes, min->size) == 0) min->bytes[min->size - 1] = 0x80;
        if (real_at(max->bytes, max->size) == 0) max->bytes[max->size - 1] = 0;
    }
    out->min_cut = min->size > PQ_BOUND_BYTES;
    out->max_cut = max->size > PQ_BOUND_BYTES;
    if (out->min_cut) cut_down(min, kind == LEAT__COLUMN_STRING);
    if (out->max_cut && !cut_up(max, kind == LEAT__COLUMN_STRING)) return;
    out->min = copy(arena, min);
    out->max = copy(arena, max);
}
