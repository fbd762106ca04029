/* The built-in serdes. Numbers are big-endian, as Java writes them, so that topics can be shared
 * with Kafka Streams. */
#include <leat/serde.h>

#include <leat/json.h>
#include <math.h>

#include "base/arena.h"
#include "base/text.h"

#define JAVA_NAN_BITS 0x7ff8000000000000
#define LONGEST_SHOWN 64

static inline void store_big_endian(uint8_t *to, uint64_t bits, size_t size)
{
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    bits = __builtin_bswap64(bits);
#endif
    memcpy(to, (const uint8_t *)&bits + sizeof bits - size, size);
}

static inline bool load_big_endian(leat_bytes bytes, size_t size, uint64_t *bits)
{
    if (!bytes.data || bytes.size != size) return false;
    uint64_t word = 0;
    memcpy((uint8_t *)&word + sizeof word - size, bytes.data, size);
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    *bits = word;
    return true;
}

static inline leat_bytes encode(leat_arena *arena, uint64_t bits, size_t size)
{
    uint8_t *bytes = leat__arena_bytes(arena, size);
    if (!bytes) return LEAT_NULL;
    store_big_endian(bytes, bits, size);
    return (leat_bytes){bytes, size};
}

static uint64_t bits_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return isnan(value) ? JAVA_NAN_BITS : bits;
}

leat_bytes leat_int32_encode(leat_arena *arena, int32_t value)
{
    return encode(arena, (uint32_t)value, sizeof value);
}

leat_bytes leat_int64_encode(leat_arena *arena, int64_t value)
{
    return encode(arena, (uint64_t)value, sizeof value);
}

leat_bytes leat_double_encode(leat_arena *arena, double value)
{
    return encode(arena, bits_of(value), sizeof value);
}

bool leat_int32_decode(leat_bytes bytes, int32_t *value)
{
    uint64_t bits;
    if (!load_big_endian(bytes, sizeof *value, &bits)) return false;
    *value = (int32_t)bits;
    return true;
}

bool leat_int64_decode(leat_bytes bytes, int64_t *value)
{
    uint64_t bits;
    if (!load_big_endian(bytes, sizeof *value, &bits)) return false;
    *value = (int64_t)bits;
    return true;
}

bool leat_double_decode(leat_bytes bytes, double *value)
{
    uint64_t bits;
    if (!load_big_endian(bytes, sizeof *value, &bits)) return false;
    memcpy(value, &bits, sizeof *value);
    return true;
}

static leat_error *outcome(const leat_buf *out)
{
    return out->failed ? leat_error_no_memory() : NULL;
}

static leat_error *append_number(leat_buf *out, uint64_t bits, size_t size)
{
    uint8_t bytes[sizeof bits];
    store_big_endian(bytes, bits, size);
    leat_buf_append(out, (leat_bytes){bytes, size});
    return outcome(out);
}

static leat_error *check_size(leat_bytes bytes, size_t size, const char *type)
{
    if (bytes.size == size) return NULL;
    return leat_error_new(LEAT_ERR_BAD_RECORD, "expected %s of %zu big-endian bytes, but found %zu",
                          type, size, bytes.size);
}

static leat_error *not_a(leat_bytes text, const char *what)
{
    if (text.size > LONGEST_SHOWN) text.size = LONGEST_SHOWN;
    return leat_error_new(LEAT_ERR_BAD_RECORD, "'%.*s' is not %s", LEAT_FORMAT(text), what);
}

/* A number as people type it: JSON's, but it may begin with a plus or with zeros. */
static leat_json typed_number(leat_bytes text, bool *negative)
{
    leat_json value = {0};
    const char *at = text.data;
    size_t start = text.size && (*at == '-' || *at == '+');
    *negative = start && *at == '-';
    if (start == text.size || !leat__is_digit(at[start])) return value;
    while (start + 1 < text.size && at[start] == '0' && leat__is_digit(at[start + 1]))
        start++;
    leat_error_free(leat_json_parse((leat_bytes){at + start, text.size - start}, &value));
    return value;
}

static bool typed_integer(leat_bytes text, int64_t *number)
{
    bool negative;
    leat_json value = typed_number(text, &negative);
    /* The one whose magnitude alone does not fit. */
    if (negative && leat_bytes_equal(value.text, LEAT_LITERAL("9223372036854775808"))) {
        *number = INT64_MIN;
        return true;
    }
    if (!leat_json_to_int64(value, number)) return false;
    if (negative) *number = -*number;
    return true;
}

static leat_error *int32_check(leat_bytes bytes, void *user)
{
    (void)user;
    return check_size(bytes, sizeof(int32_t), "an int32");
}

static leat_error *int32_to_json(leat_bytes bytes, leat_buf *out, void *user)
{
    int32_t value;
    if (!leat_int32_decode(bytes, &value)) return int32_check(bytes, user);
    leat_json_put_int64(out, NULL, value);
    return outcome(out);
}

static leat_error *int32_from_text(leat_bytes text, leat_buf *out, void *user)
{
    (void)user;
    int64_t value;
    if (!typed_integer(text, &value) || value < INT32_MIN || value > INT32_MAX)
        return not_a(text, "a whole number that fits in 32 bits");
    return append_number(out, (uint32_t)value, sizeof(int32_t));
}

static leat_error *int64_check(leat_bytes bytes, void *user)
{
    (void)user;
    return check_size(bytes, sizeof(int64_t), "an int64");
}

static leat_error *int64_to_json(leat_bytes bytes, leat_buf *out, void *user)
{
    int64_t value;
    if (!leat_int64_decode(bytes, &value)) return int64_check(bytes, user);
    leat_json_put_int64(out, NULL, value);
    return outcome(out);
}

static leat_error *int64_from_text(leat_bytes text, leat_buf *out, void *user)
{
    (void)user;
    int64_t value;
    if (!typed_integer(text, &value)) return not_a(text, "a whole number that fits in 64 bits");
    return append_number(out, (uint64_t)value, sizeof value);
}

static leat_error *double_check(leat_bytes bytes, void *user)
{
    (void)user;
    return check_size(bytes, sizeof(double), "a double");
}

/* JSON has no number for these, so they go by Java's names, which can be typed back as keys. */
static const struct {
    const char *name;
    double value;
} named_doubles[] = {{"NaN", NAN}, {"Infinity", INFINITY}, {"-Infinity", -INFINITY}};

static leat_error *double_to_json(leat_bytes bytes, leat_buf *out, void *user)
{
    double value;
    if (!leat_double_decode(bytes, &value)) return double_check(bytes, user);
    if (isfinite(value)) leat_json_put_double(out, NULL, value);
    for (size_t i = 0; i < sizeof named_doubles / sizeof *named_doubles; i++)
        if (bits_of(value) == bits_of(named_doubles[i].value))
            leat_json_put_string(out, NULL, leat_text(named_doubles[i].name));
    return outcome(out);
}

static leat_error *double_from_text(leat_bytes text, leat_buf *out, void *user)
{
    (void)user;
    for (size_t i = 0; i < sizeof named_doubles / sizeof *named_doubles; i++)
        if (leat_bytes_equal(text, leat_text(named_doubles[i].name)))
            return append_number(out, bits_of(named_doubles[i].value), sizeof(double));
    bool negative;
    double value;
    if (!leat_json_to_double(typed_number(text, &negative), &value))
        return not_a(text, "a number such as 2.55");
    return append_number(out, bits_of(negative ? -value : value), sizeof value);
}

static leat_error *string_check(leat_bytes bytes, void *user)
{
    (void)user;
    size_t good = leat__utf8_prefix(bytes);
    if (good == bytes.size) return NULL;
    return leat_error_new(LEAT_ERR_BAD_RECORD, "the text is not UTF-8 at byte %zu", good);
}

static leat_error *string_to_json(leat_bytes bytes, leat_buf *out, void *user)
{
    (void)user;
    leat_json_put_string(out, NULL, bytes);
    return outcome(out);
}

static leat_error *json_check(leat_bytes bytes, void *user)
{
    (void)user;
    return leat_json_parse(bytes, NULL);
}

static leat_error *json_to_json(leat_bytes bytes, leat_buf *out, void *user)
{
    (void)user;
    leat_json value;
    leat_error *error = leat_json_parse(bytes, &value);
    if (error) return error;
    leat_json_put_raw(out, NULL, value.text);
    return outcome(out);
}

const leat_serde *leat_serde_bytes(void)
{
    static const leat_serde serde = {sizeof serde, .name = "bytes"};
    return &serde;
}

const leat_serde *leat_serde_string(void)
{
    static const leat_serde serde = {sizeof serde,   "string", string_check,
                                     string_to_json, NULL,     NULL};
    return &serde;
}

const leat_serde *leat_serde_int32(void)
{
    static const leat_serde serde = {sizeof serde, "int32", int32_check, int32_to_json,
                                     .from_text = int32_from_text};
    return &serde;
}

const leat_serde *leat_serde_int64(void)
{
    static const leat_serde serde = {sizeof serde, "int64", int64_check, int64_to_json,
                                     .from_text = int64_from_text};
    return &serde;
}

const leat_serde *leat_serde_double(void)
{
    static const leat_serde serde = {sizeof serde, "double", double_check, double_to_json,
                                     .from_text = double_from_text};
    return &serde;
}

const leat_serde *leat_serde_json(void)
{
    static const leat_serde serde = {sizeof serde, "json", json_check, json_to_json, NULL, NULL};
    return &serde;
}
