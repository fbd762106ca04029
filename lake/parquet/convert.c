/* Numbers widen as they do in Avro: int to long to float to double. Strings and bytes stand for
 * each other, and a decimal may gain digits but keeps its scale. */
#include "lake/parquet/convert.h"

#include "base/short.h"
#include "base/varint.h"

#define JULIAN_DAY_OF_1970 2440588
#define MICROS_A_DAY INT64_C(86400000000)

static bool widens(leat__column_kind from, leat__column_kind to)
{
    if (from >= LEAT__COLUMN_INT && from <= LEAT__COLUMN_FLOAT)
        return to > from && to <= LEAT__COLUMN_DOUBLE;
    return (from == LEAT__COLUMN_STRING && to == LEAT__COLUMN_BYTES) ||
           (from == LEAT__COLUMN_BYTES && to == LEAT__COLUMN_STRING);
}

bool leat__pq_conversion_find(const leat__pq_field *from, const leat__column *to,
                              leat__pq_conversion *out)
{
    const leat__pq_element *element = from->element;
    if (from->kind != to->kind && !widens(from->kind, to->kind)) return false;
    *out = (leat__pq_conversion){.step = PQ_TO_SAME,
                                 .integer = element->type == PQ_INT32 || element->type == PQ_INT64,
                                 .is_unsigned = element->meaning == PQ_UNSIGNED,
                                 .size = to->kind == LEAT__COLUMN_FLOAT ? 4 : 8};
    if (to->kind == LEAT__COLUMN_DECIMAL) {
        out->step = PQ_TO_DECIMAL;
        out->size = to->size;
        return from->scale == to->scale && from->precision <= to->precision;
    }
    if (to->kind == LEAT__COLUMN_STRING || to->kind == LEAT__COLUMN_BYTES)
        out->step = PQ_TO_BYTES;
    else if (element->type == PQ_INT96)
        out->step = PQ_FROM_INT96;
    else if (element->meaning == PQ_MILLIS)
        out->step = PQ_FROM_MILLIS;
    else if (element->meaning == PQ_NANOS)
        out->step = PQ_FROM_NANOS;
    else if (out->integer && (to->kind == LEAT__COLUMN_FLOAT || to->kind == LEAT__COLUMN_DOUBLE))
        out->step = PQ_TO_REAL;
    else if (out->integer)
        out->step = PQ_TO_LONG;
    else if (from->kind != to->kind)
        out->step = PQ_FROM_FLOAT;
    return true;
}

static int64_t integer_of(const leat__pq_conversion *conversion, leat_bytes value)
{
    if (value.size == 8) return (int64_t)leat__pq_load64(value.data);
    uint32_t bits = leat__pq_load32(value.data);
    return conversion->is_unsigned ? (int64_t)bits : (int32_t)bits;
}

static int64_t micros_of(int64_t nanos)
{
    return nanos / 1000 - (nanos % 1000 < 0);
}

static void store_float(char *at, float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    leat__pq_store32(at, bits);
}

static void store_double(char *at, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    leat__pq_store64(at, bits);
}

/** Both are big-endian, in two's complement. */
static bool store_decimal(char *at, size_t size, const uint8_t *digits, size_t count)
{
    if (!count) return false;
    uint8_t sign = digits[0] & 0x80 ? 0xFF : 0;
    for (; count > size; count--, digits++)
        if (digits[0] != sign || (digits[1] ^ sign) & 0x80) return false;
    memset(at, sign, size - count);
    memcpy(at + size - count, digits, count);
    return true;
}

static bool store_integer_decimal(char *at, const leat__pq_conversion *conversion, int64_t number)
{
    uint8_t digits[9] = {number < 0 && !conversion->is_unsigned ? 0xFF : 0};
    leat__pq_store64(digits + 1, __builtin_bswap64((uint64_t)number));
    return store_decimal(at, conversion->size, digits, sizeof digits);
}

bool leat__pq_convert(const leat__pq_conversion *conversion, leat_bytes value, leat_buf *out)
{
    char *at = leat__buf_reserve(out, value.size + 16);
    if (!at) return true;
    int64_t number = conversion->integer ? integer_of(conversion, value) : 0;
    switch (conversion->step) {
    case PQ_TO_BYTES: at = leat__place_long(at, (int64_t)value.size); /* Falls through. */
    case PQ_TO_SAME:
        leat__copy_short(at, value.data, value.size);
        out->size = (size_t)(at - out->data) + value.size;
        return true;
    case PQ_TO_DECIMAL:
        out->size += conversion->size;
        return conversion->integer ? store_integer_decimal(at, conversion, number)
                                   : store_decimal(at, conversion->size, value.data, value.size);
    case PQ_TO_REAL:
        if (conversion->size == 4)
            store_float(at, (float)number);
        else
            store_double(at, (double)number);
        out->size += conversion->size;
        return true;
    case PQ_FROM_FLOAT: {
        uint32_t bits = leat__pq_load32(value.data);
        float real;
        memcpy(&real, &bits, sizeof real);
        store_double(at, real);
        out->size += conversion->size;
        return true;
    }
    case PQ_TO_LONG: break;
    case PQ_FROM_MILLIS:
        if (__builtin_mul_overflow(number, 1000, &number)) return false;
        break;
    case PQ_FROM_NANOS: number = micros_of(number); break;
    case PQ_FROM_INT96: { /* Nanoseconds in the day, then the day. Spark lets the sum wrap. */
        int64_t day = (int32_t)leat__pq_load32((const char *)value.data + 8);
        number = (int64_t)((uint64_t)(day - JULIAN_DAY_OF_1970) * MICROS_A_DAY +
                           (uint64_t)micros_of((int64_t)leat__pq_load64(value.data)));
        break;
    }
    }
    out->size += (size_t)(leat__place_long(at, number) - at);
    return true;
}
