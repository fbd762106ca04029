/* A field starts with a byte: its type below, and above the step from the last field's id, or 0 if
 * the id follows. A boolean field is all in its type. A zero byte ends a struct. A list starts with
 * a byte too: its items' type below, and above its length, or 15 if that follows. */
#include "lake/parquet/thrift.h"

enum {
    MAX_DEPTH = 32
};

static void put_field(leat__thrift_out *out, int id, int type)
{
    leat__buf_put(out->buf, (char)((id - out->id) << 4 | type));
    out->id = id;
}

void leat__thrift_put_bool(leat__thrift_out *out, int id, bool value)
{
    put_field(out, id, value ? THRIFT_TRUE : THRIFT_FALSE);
}

void leat__thrift_put_i32(leat__thrift_out *out, int id, int32_t value)
{
    put_field(out, id, THRIFT_I32);
    leat__pq_put_zigzag(out->buf, value);
}

void leat__thrift_put_i64(leat__thrift_out *out, int id, int64_t value)
{
    put_field(out, id, THRIFT_I64);
    leat__pq_put_zigzag(out->buf, value);
}

void leat__thrift_put_binary(leat__thrift_out *out, int id, leat_bytes value)
{
    put_field(out, id, THRIFT_BINARY);
    leat__pq_put_varint(out->buf, value.size);
    leat_buf_append(out->buf, value);
}

void leat__thrift_put_list(leat__thrift_out *out, int id, int type, size_t count)
{
    put_field(out, id, THRIFT_LIST);
    leat__buf_put(out->buf, (char)((count < 15 ? (int)count : 15) << 4 | type));
    if (count >= 15) leat__pq_put_varint(out->buf, count);
}

leat__thrift_out leat__thrift_put_struct(leat__thrift_out *out, int id)
{
    put_field(out, id, THRIFT_STRUCT);
    return (leat__thrift_out){out->buf, 0};
}

void leat__thrift_put_empty(leat__thrift_out *out, int id)
{
    put_field(out, id, THRIFT_STRUCT);
    leat__thrift_end(out);
}

void leat__thrift_end(leat__thrift_out *out)
{
    leat__buf_put(out->buf, 0);
}

static int fail(leat__thrift_in *in)
{
    in->failed = true;
    in->wire.at = in->wire.end;
    return 0;
}

static int take_byte(leat__thrift_in *in)
{
    return leat__binary_left(&in->wire) ? *in->wire.at++ : fail(in);
}

static uint64_t take_varint(leat__thrift_in *in)
{
    uint64_t value = 0;
    if (!leat__binary_varint(&in->wire, &value)) fail(in);
    return value;
}

static leat_bytes take(leat__thrift_in *in, uint64_t size)
{
    leat_bytes bytes = LEAT_LITERAL("");
    if (!leat__binary_take(&in->wire, size, &bytes)) fail(in);
    return bytes;
}

bool leat__thrift_next(leat__thrift_field *field)
{
    int byte = take_byte(field->in);
    if (!byte) return false;
    int64_t id =
        byte >> 4 ? field->id + (byte >> 4) : leat__binary_unzigzag(take_varint(field->in));
    if (id < INT16_MIN || id > INT16_MAX) return fail(field->in);
    field->id = (int)id;
    field->type = byte & 15;
    return !field->in->failed;
}

bool leat__thrift_bool(const leat__thrift_field *field)
{
    if (field->type != THRIFT_TRUE && field->type != THRIFT_FALSE) fail(field->in);
    return field->type == THRIFT_TRUE;
}

static int64_t take_integer(const leat__thrift_field *field)
{
    if (field->type == THRIFT_I8) return (take_byte(field->in) ^ 0x80) - 0x80;
    if (field->type < THRIFT_I16 || field->type > THRIFT_I64) return fail(field->in);
    return leat__binary_unzigzag(take_varint(field->in));
}

int32_t leat__thrift_i32(const leat__thrift_field *field)
{
    int64_t value = take_integer(field);
    return value < INT32_MIN || value > INT32_MAX ? fail(field->in) : (int32_t)value;
}

uint64_t leat__thrift_size(const leat__thrift_field *field)
{
    int64_t value = take_integer(field);
    return (uint64_t)(value < 0 ? fail(field->in) : value);
}

leat_bytes leat__thrift_binary(const leat__thrift_field *field)
{
    if (field->type != THRIFT_BINARY) fail(field->in);
    return take(field->in, take_varint(field->in));
}

leat__thrift_field leat__thrift_struct(const leat__thrift_field *field)
{
    if (field->type != THRIFT_STRUCT) fail(field->in);
    return (leat__thrift_field){.in = field->in};
}

static uint64_t take_list(leat__thrift_in *in, int *type)
{
    int byte = take_byte(in);
    *type = byte & 15;
    return byte >> 4 == 15 ? take_varint(in) : (uint64_t)(byte >> 4);
}

size_t leat__thrift_structs(const leat__thrift_field *field, size_t least_bytes)
{
    int type;
    uint64_t count = take_list(field->in, &type);
    if (field->type != THRIFT_LIST || (count && type != THRIFT_STRUCT) ||
        count > leat__binary_left(&field->in->wire) / least_bytes)
        return (size_t)fail(field->in);
    return (size_t)count;
}

/** Takes at least a byte or fails, so a container's length cannot make it spin. */
static void skip_value(leat__thrift_in *in, int type, int depth)
{
    if (depth > MAX_DEPTH) type = 0;
    switch (type) {
    case THRIFT_TRUE:
    case THRIFT_FALSE:
    case THRIFT_I8: take(in, 1); break;
    case THRIFT_I16:
    case THRIFT_I32:
    case THRIFT_I64: take_varint(in); break;
    case THRIFT_DOUBLE: take(in, 8); break;
    case THRIFT_UUID: take(in, 16); break;
    case THRIFT_BINARY: take(in, take_varint(in)); break;
    case THRIFT_LIST:
    case THRIFT_SET:
        for (uint64_t left = take_list(in, &type); left && !in->failed; left--)
            skip_value(in, type, depth + 1);
        break;
    case THRIFT_MAP: {
        uint64_t left = take_varint(in);
        for (int types = left ? take_byte(in) : 0; left && !in->failed; left--) {
            skip_value(in, types >> 4, depth + 1);
            skip_value(in, types & 15, depth + 1);
        }
        break;
    }
    case THRIFT_STRUCT:
        for (leat__thrift_field field = {.in = in}; leat__thrift_next(&field);)
            if (field.type != THRIFT_TRUE && field.type != THRIFT_FALSE)
                skip_value(in, field.type, depth + 1);
        break;
    default: fail(in);
    }
}

void leat__thrift_skip(const leat__thrift_field *field)
{
    if (field->type != THRIFT_TRUE && field->type != THRIFT_FALSE)
        skip_value(field->in, field->type, 0);
}
