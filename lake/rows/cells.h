/** Writing the parts of a row. Running out of memory shows in the buffer's `failed`. */
#ifndef LEAT_LAKE_ROWS_CELLS_H
#define LEAT_LAKE_ROWS_CELLS_H

#include "base/buf.h"
#include "base/short.h"
#include "base/varint.h"
#include "lake/rows/schema.h"

/* The two branches of a nullable type. */
#define LEAT__CELL_NULL '\0'
#define LEAT__CELL_PRESENT '\2'

/** Whether its values are Avro's ints or longs. */
static inline bool leat__is_integer_kind(leat__column_kind kind)
{
    return kind == LEAT__COLUMN_INT || kind == LEAT__COLUMN_LONG || kind == LEAT__COLUMN_DATE ||
           kind == LEAT__COLUMN_TIMESTAMP;
}

static inline void leat__put_long(leat_buf *out, int64_t value)
{
    char *at = leat__buf_reserve(out, LEAT__BINARY_VARINT_BYTES);
    if (at) out->size += (size_t)(leat__place_long(at, value) - at);
}

/** A string or bytes. */
static inline void leat__put_sized(leat_buf *out, leat_bytes bytes)
{
    char *start = leat__buf_reserve(out, LEAT__BINARY_VARINT_BYTES + bytes.size);
    if (!start) return;
    char *at = leat__place_long(start, (int64_t)bytes.size);
    out->size += (size_t)(leat__copy_short(at, bytes.data, bytes.size) - start);
}

void leat__put_float(leat_buf *out, float value);
void leat__put_double(leat_buf *out, double value);

/** Begins a list or a map whose count is not known yet. Returns what leat__put_list_end() needs. */
size_t leat__put_list_begin(leat_buf *out);
void leat__put_list_end(leat_buf *out, size_t begun, size_t count);

/** Where a field's value lies in a buffer. Every value takes a byte or more, so size 0 is none. */
typedef struct leat__span {
    size_t start, size;
} leat__span;

/** No value, because the input had null for a column that cannot be null. */
#define LEAT__SPAN_REFUSED_NULL ((leat__span){SIZE_MAX, 0})

static inline leat__span leat__span_since(const leat_buf *out, size_t start)
{
    return (leat__span){start, out->size - start};
}

/** Replaces all from `start` on with the spans, in order. Spans that lie so already cost no copy.
 */
void leat__put_in_order(leat_buf *out, size_t start, const leat__span *spans, size_t count);

#endif
