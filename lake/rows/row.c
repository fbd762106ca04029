/* Reading rows. Every value takes a byte or more, so no count can make a walk outlast its bytes. */
#include "lake/rows/row.h"

#include "base/avro.h"
#include "base/hints.h"
#include "lake/rows/cells.h"

static bool skip_nested(const leat__column *column, leat__binary *wire);

LEAT__INLINE bool read_sized(leat__binary *wire, leat_bytes *out)
{
    int64_t size;
    return leat__take_long(wire, &size) && leat__binary_take(wire, (uint64_t)size, out);
}

LEAT__INLINE bool read_presence(const leat__column *column, leat__binary *wire, bool *present)
{
    *present = true;
    if (!column->nullable) return true;
    if (wire->at == wire->end) return false;
    *present = *wire->at == LEAT__CELL_PRESENT;
    return *wire->at++ == LEAT__CELL_NULL || *present;
}

LEAT__INLINE bool read_integer(const leat__column *column, leat__binary *wire, int64_t *out)
{
    if (column->kind == LEAT__COLUMN_LONG || column->kind == LEAT__COLUMN_TIMESTAMP)
        return leat__take_long(wire, out);
    if (leat__is_integer_kind(column->kind))
        return leat__take_long(wire, out) && *out == (int32_t)*out;
    if (column->kind != LEAT__COLUMN_BOOLEAN || wire->at == wire->end || *wire->at > 1)
        return false;
    *out = *wire->at++;
    return true;
}

LEAT__INLINE bool skip(const leat__column *column, leat__binary *wire)
{
    bool present;
    int64_t number;
    leat_bytes bytes;
    if (!read_presence(column, wire, &present)) return false;
    if (!present) return true;
    leat__column_kind kind = column->kind;
    if (kind == LEAT__COLUMN_STRING || kind == LEAT__COLUMN_BYTES) return read_sized(wire, &bytes);
    if (leat__is_integer_kind(kind) || kind == LEAT__COLUMN_BOOLEAN)
        return read_integer(column, wire, &number);
    if (kind == LEAT__COLUMN_DOUBLE) return leat__binary_take(wire, sizeof(double), &bytes);
    if (kind == LEAT__COLUMN_FLOAT) return leat__binary_take(wire, sizeof(float), &bytes);
    if (kind == LEAT__COLUMN_DECIMAL) return leat__binary_take(wire, column->size, &bytes);
    leat__binary inner = *wire; /* A copy, so that the caller's can stay in registers. */
    bool good = skip_nested(column, &inner);
    wire->at = inner.at;
    return good;
}

/* How often a column's children follow each other: once in a struct. */
static bool read_count(const leat__column *column, leat__binary *wire, int64_t *count)
{
    *count = 1;
    return column->kind == LEAT__COLUMN_STRUCT || (leat__take_long(wire, count) && *count >= 0);
}

static bool read_end(const leat__column *column, leat__binary *wire, int64_t count)
{
    return column->kind == LEAT__COLUMN_STRUCT || !count ||
           (leat__take_long(wire, &count) && !count);
}

static bool skip_nested(const leat__column *column, leat__binary *wire)
{
    int64_t count;
    if (!read_count(column, wire, &count)) return false;
    for (int64_t item = 0; item < count; item++)
        for (size_t i = 0; i < column->child_count; i++)
            if (!skip(&column->children[i], wire)) return false;
    return read_end(column, wire, count);
}

bool leat__row_split(const leat__schema *schema, leat_bytes row, leat_bytes *cells, size_t count)
{
    leat__binary wire = leat__binary_of(row);
    if (count > schema->root.child_count) return false;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *start = wire.at;
        if (!skip(&schema->root.children[i], &wire)) return false;
        cells[i] = (leat_bytes){start, (size_t)(wire.at - start)};
    }
    return count < schema->root.child_count || wire.at == wire.end;
}

bool leat__cell_is_null(const leat__column *column, leat_bytes cell)
{
    return column->nullable && cell.size && *(const char *)cell.data == LEAT__CELL_NULL;
}

bool leat__cell_integer(const leat__column *column, leat_bytes cell, int64_t *out)
{
    leat__binary wire = leat__binary_of(cell);
    bool present;
    int64_t number = 0;
    if (!read_presence(column, &wire, &present) || !present ||
        !read_integer(column, &wire, &number))
        return false;
    *out = number;
    return true;
}

leat_bytes leat__cell_bytes(const leat__column *column, leat_bytes cell)
{
    leat__binary wire = leat__binary_of(cell);
    bool present;
    leat_bytes bytes;
    bool good = (column->kind == LEAT__COLUMN_STRING || column->kind == LEAT__COLUMN_BYTES) &&
                read_presence(column, &wire, &present) && present && read_sized(&wire, &bytes);
    return good ? bytes : LEAT_NULL;
}

void leat__cell_put_blank(leat_buf *out, const leat__column *column)
{
    static const char zeros[16];
    size_t size = column->kind == LEAT__COLUMN_STRUCT ? 0 : 1;
    if (column->kind == LEAT__COLUMN_FLOAT) size = sizeof(float);
    if (column->kind == LEAT__COLUMN_DOUBLE) size = sizeof(double);
    if (column->kind == LEAT__COLUMN_DECIMAL) size = column->size;
    if (column->nullable) size = 1;
    leat_buf_append(out, (leat_bytes){zeros, size});
    for (size_t i = 0; !size && i < column->child_count; i++)
        leat__cell_put_blank(out, &column->children[i]);
}

/* Showing. */

static bool show(leat_buf *out, const leat__column *column, leat__binary *wire);

static bool read_real(leat__binary *wire, size_t size, double *out)
{
    uint64_t bits;
    if (!leat__binary_word(wire, size, &bits)) return false;
    uint32_t half = (uint32_t)bits;
    float single;
    memcpy(&single, &half, sizeof half);
    memcpy(out, &bits, sizeof bits);
    if (size == sizeof single) *out = single;
    return true;
}

/* As the Avro codec shows a value of that type. */
static bool show_scalar(leat_buf *out, const leat__column *column, leat__binary *wire)
{
    static const struct {
        leat_avro_kind kind;
        leat_avro_logical logical;
    } types[] = {
        [LEAT__COLUMN_BOOLEAN] = {LEAT_AVRO_BOOLEAN, LEAT_AVRO_PLAIN},
        [LEAT__COLUMN_INT] = {LEAT_AVRO_INT, LEAT_AVRO_PLAIN},
        [LEAT__COLUMN_LONG] = {LEAT_AVRO_LONG, LEAT_AVRO_PLAIN},
        [LEAT__COLUMN_FLOAT] = {LEAT_AVRO_FLOAT, LEAT_AVRO_PLAIN},
        [LEAT__COLUMN_DOUBLE] = {LEAT_AVRO_DOUBLE, LEAT_AVRO_PLAIN},
        [LEAT__COLUMN_STRING] = {LEAT_AVRO_STRING, LEAT_AVRO_PLAIN},
        [LEAT__COLUMN_BYTES] = {LEAT_AVRO_BYTES, LEAT_AVRO_PLAIN},
        [LEAT__COLUMN_DECIMAL] = {LEAT_AVRO_FIXED, LEAT_AVRO_DECIMAL},
        [LEAT__COLUMN_DATE] = {LEAT_AVRO_INT, LEAT_AVRO_DATE},
        [LEAT__COLUMN_TIMESTAMP] = {LEAT_AVRO_LONG, LEAT_AVRO_TIMESTAMP_MICROS},
    };
    leat_avro_type type = {types[column->kind].kind, types[column->kind].logical,
                           .scale = column->scale};
    leat_avro value = {.kind = type.kind, .type = &type};
    bool good;
    switch (type.kind) {
    case LEAT_AVRO_FLOAT: good = read_real(wire, sizeof(float), &value.real); break;
    case LEAT_AVRO_DOUBLE: good = read_real(wire, sizeof(double), &value.real); break;
    case LEAT_AVRO_FIXED: good = leat__binary_take(wire, column->size, &value.bytes); break;
    case LEAT_AVRO_STRING:
    case LEAT_AVRO_BYTES: good = read_sized(wire, &value.bytes); break;
    default: good = read_integer(column, wire, &value.integer);
    }
    if (good) leat_avro_put_json(out, NULL, value);
    return good;
}

static bool show_item(leat_buf *out, const leat__column *column, leat__binary *wire)
{
    leat_bytes key;
    if (column->kind == LEAT__COLUMN_LIST) return show(out, column->children, wire);
    if (column->kind == LEAT__COLUMN_MAP) {
        if (!read_sized(wire, &key)) return false;
        leat_json_put_name(out, key);
        return show(out, &column->children[1], wire);
    }
    for (size_t i = 0; i < column->child_count; i++) {
        leat_json_put_name(out, leat_text(column->children[i].name));
        if (!show(out, &column->children[i], wire)) return false;
    }
    return true;
}

static bool show(leat_buf *out, const leat__column *column, leat__binary *wire)
{
    bool present, is_list = column->kind == LEAT__COLUMN_LIST;
    int64_t count;
    if (!read_presence(column, wire, &present)) return false;
    if (!present) {
        leat_json_put_null(out, NULL);
        return true;
    }
    if (column->kind < LEAT__COLUMN_STRUCT) return show_scalar(out, column, wire);
    if (!read_count(column, wire, &count)) return false;
    (is_list ? leat_json_begin_array : leat_json_begin_object)(out, NULL);
    for (int64_t item = 0; item < count; item++)
        if (!show_item(out, column, wire)) return false;
    (is_list ? leat_json_end_array : leat_json_end_object)(out);
    return read_end(column, wire, count);
}

bool leat__cell_put_json(leat_buf *out, const char *name, const leat__column *column,
                         leat_bytes cell)
{
    leat__binary wire = leat__binary_of(cell);
    if (name) leat_json_put_name(out, leat_text(name));
    return show(out, column, &wire) && wire.at == wire.end;
}
