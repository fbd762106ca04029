/* The row's object is checked while its fields are read, in one pass. Fields mostly come in the
 * columns' order, so the column after the last is tried before the hash table. Runs of
 * such fields take the shortcut of usual_json.c, and only the rest are read here. */
#include "lake/rows/from_json.h"

#include <math.h>

#include "base/avro_logical.h"
#include "base/hints.h"
#include "base/json.h"
#include "base/text.h"
#include "base/url.h"
#include "lake/rows/decimal.h"
#include "lake/rows/usual_json.h"

#define LONGEST_SHOWN 60

typedef struct reader {
    leat_buf *out;
    leat_arena *scratch;
    const leat__rule *root;
    bool only_needed, has_more;
    leat__fault fault;
} reader;

static bool put_nested(reader *r, const leat__rule *rule, const leat_json *json);

static bool mismatch(reader *r, const char *expected, const leat_json *json)
{
    if (r->scratch->failed) return leat__fault_no_memory(&r->fault);
    leat_bytes shown = json->text;
    const char *more = shown.size > LONGEST_SHOWN ? "..." : "";
    if (*more) shown.size = leat__utf8_prefix((leat_bytes){shown.data, LONGEST_SHOWN});
    return LEAT__FAULT(&r->fault, "expected %s, but found %.*s%s", expected, LEAT_FORMAT(shown),
                       more);
}

LEAT__INLINE bool to_string(reader *r, const leat_json *json, leat_bytes *out)
{
    if (json->type != LEAT_JSON_STRING) return false;
    if (json->flags & LEAT__JSON_ESCAPED) return leat_json_to_string(*json, r->scratch, out);
    *out = (leat_bytes){(const char *)json->text.data + 1, json->text.size - 2};
    return true;
}

static leat_bytes to_bytes(reader *r, const leat_json *json)
{
    leat_bytes text;
    return to_string(r, json, &text) ? leat__base64_decode(r->scratch, text) : LEAT_NULL;
}

/* Scalars. */

LEAT__INLINE bool put_string(reader *r, const leat__rule *rule, const leat_json *json)
{
    const leat_avro_type *type = rule->type;
    leat_bytes text = json->text;
    uint8_t uuid[16];
    if (!to_string(r, json, &text) && (!rule->takes_any || r->scratch->failed))
        return mismatch(r, "a string", json);
    if (type && type->kind == LEAT_AVRO_ENUM && leat__avro_find(type, text, 0) == LEAT__AVRO_NONE)
        return mismatch(r, "one of the enum's symbols", json);
    if (type && type->logical == LEAT_AVRO_UUID && !leat__avro_parse_uuid(text, uuid))
        return mismatch(r, "a UUID", json);
    leat__put_sized(r->out, text);
    return true;
}

static bool put_bytes(reader *r, const leat__rule *rule, const leat_json *json)
{
    leat_bytes bytes = to_bytes(r, json);
    if (!bytes.data) return mismatch(r, "base64", json);
    if (rule->type && rule->type->kind == LEAT_AVRO_FIXED && bytes.size != rule->type->size)
        return LEAT__FAULT(&r->fault, "expected %zu bytes, but found %zu", rule->type->size,
                           bytes.size);
    leat__put_sized(r->out, bytes);
    return true;
}

static bool to_unusual_real(const leat_json *json, double *out)
{
    if (leat_bytes_equal(json->text, LEAT_LITERAL("\"NaN\"")))
        *out = NAN;
    else if (leat_bytes_equal(json->text, LEAT_LITERAL("\"Infinity\"")))
        *out = INFINITY;
    else if (leat_bytes_equal(json->text, LEAT_LITERAL("\"-Infinity\"")))
        *out = -INFINITY;
    else
        return false;
    return true;
}

static bool put_real(reader *r, const leat__rule *rule, const leat_json *json)
{
    bool is_float = rule->column->kind == LEAT__COLUMN_FLOAT;
    double value;
    if (leat_json_to_double(*json, &value) ? is_float && isinf((float)value)
                                           : !to_unusual_real(json, &value))
        return mismatch(r, is_float ? "a float" : "a double", json);
    if (is_float)
        leat__put_float(r->out, (float)value);
    else
        leat__put_double(r->out, value);
    return true;
}

/* Kafka Connect's: the unscaled integer in base64, alone or as {"scale": 2, "value": "BNI="}. */
static bool to_connect_decimal(reader *r, const leat__rule *rule, leat_json json,
                               leat__unscaled *out)
{
    int64_t scale = rule->scale;
    if (json.type == LEAT_JSON_OBJECT) {
        if (!leat_json_to_int64(leat_json_field(json, "scale"), &scale) || scale != (int32_t)scale)
            return false;
        json = leat_json_field(json, "value");
    }
    leat_bytes text;
    return to_string(r, &json, &text) && text.size % 4 == 0 && !memchr(text.data, '-', text.size) &&
           leat__decimal_from_bytes(leat__base64_decode(r->scratch, text), out) &&
           leat__decimal_shift(out, rule->column->scale - scale);
}

static bool to_decimal(reader *r, const leat__rule *rule, const leat_json *json,
                       leat__unscaled *out)
{
    int64_t small;
    leat_bytes text = json->text;
    if (leat_json_to_decimal(*json, rule->column->scale, &small)) {
        *out = small;
        return true;
    }
    if (json->type != LEAT_JSON_NUMBER && rule->base64)
        return to_connect_decimal(r, rule, *json, out);
    return (json->type == LEAT_JSON_NUMBER || to_string(r, json, &text)) &&
           leat__decimal_from_text(text, rule->column->scale, out);
}

static bool put_decimal(reader *r, const leat__rule *rule, const leat_json *json)
{
    char type[LEAT__TYPE_TEXT_BYTES];
    leat__unscaled value;
    if (to_decimal(r, rule, json, &value) && leat__put_decimal(r->out, rule->column, value))
        return true;
    mismatch(r, leat__column_type_text(rule->column, type), json);
    if (rule->base64 && json->type == LEAT_JSON_STRING)
        r->fault.error = leat_error_fix(r->fault.error, "give the column the database's precision "
                                                        "and scale, and leave the connector's "
                                                        "decimal.handling.mode at precise");
    return false;
}

static bool put_date(reader *r, const leat_json *json)
{
    leat_bytes text;
    int64_t days;
    if (!(to_string(r, json, &text) ? leat__date_from_text(text, &days)
                                    : leat__json_to_int64(json, &days)) ||
        !leat__date_is_usual(days))
        return mismatch(r, "a date of the years 1 to 9999, as \"2010-12-01\" or in days", json);
    leat__put_long(r->out, days);
    return true;
}

static bool put_timestamp(reader *r, const leat__rule *rule, const leat_json *json)
{
#define EXPECTED "a time of the years 1 to 9999, as \"2010-12-01T08:26:00Z\" or in "
    static const char *const expected[] = {[LEAT__MICROS] = EXPECTED "microseconds",
                                           [LEAT__MILLIS] = EXPECTED "milliseconds",
                                           [LEAT__NANOS] = EXPECTED "nanoseconds"};
    leat_bytes text;
    int64_t time;
    bool good = to_string(r, json, &text) ? leat__timestamp_from_text(text, &time)
                                          : leat__json_to_int64(json, &time) &&
                                                leat__timestamp_from_count(time, rule->unit, &time);
    if (!good || !leat__timestamp_is_usual(time)) return mismatch(r, expected[rule->unit], json);
    leat__put_long(r->out, time);
    return true;
}

LEAT__INLINE bool put_value(reader *r, const leat__rule *rule, const leat_json *json)
{
    const leat__column *column = rule->column;
    bool is_null = json->type == LEAT_JSON_NULL;
    int64_t number;
    if (column->nullable) leat__buf_put(r->out, is_null ? LEAT__CELL_NULL : LEAT__CELL_PRESENT);
    if (is_null) return column->nullable || LEAT__FAULT(&r->fault, "it is required, but null");
    switch (column->kind) {
    case LEAT__COLUMN_BOOLEAN:
        leat__buf_put(r->out, *(const char *)json->text.data == 't');
        return json->type == LEAT_JSON_BOOL || mismatch(r, "true or false", json);
    case LEAT__COLUMN_INT:
    case LEAT__COLUMN_LONG:
        if (!leat__json_to_int64(json, &number) ||
            (column->kind == LEAT__COLUMN_INT && number != (int32_t)number))
            return mismatch(r, column->kind == LEAT__COLUMN_INT ? "an int" : "a long", json);
        leat__put_long(r->out, number);
        return true;
    case LEAT__COLUMN_FLOAT:
    case LEAT__COLUMN_DOUBLE: return put_real(r, rule, json);
    case LEAT__COLUMN_STRING: return put_string(r, rule, json);
    case LEAT__COLUMN_BYTES: return put_bytes(r, rule, json);
    case LEAT__COLUMN_DECIMAL: return put_decimal(r, rule, json);
    case LEAT__COLUMN_DATE: return put_date(r, json);
    case LEAT__COLUMN_TIMESTAMP: return put_timestamp(r, rule, json);
    default: return put_nested(r, rule, json);
    }
}

/* Nested values. */

/* Stops at the object's end, or where its text goes wrong. Of repeated fields the last counts. */
static bool put_fields(reader *r, const leat__rule *parent, leat_json object, size_t *cursor,
                       leat__span *spans)
{
    const leat__rule *next = parent->children, *end = next + parent->column->child_count;
    bool at_top = parent == r->root;
    for (leat_json key, value;;) {
        if (!at_top || !r->only_needed)
            next = leat__put_usual_fields(parent, next, object.text, cursor, r->out, spans);
        if (*cursor < object.text.size && ((const char *)object.text.data)[*cursor] == '}')
            return true;
        const leat__rule *rule = next;
        if (rule == end || !rule->name.size ||
            !leat__json_next_is(object.text, cursor, rule->name, &value)) {
            leat_bytes name;
            if (!leat_json_next(object, cursor, &key, &value)) return true;
            if (!to_string(r, &key, &name)) return leat__fault_no_memory(&r->fault);
            if (!(rule = leat__rule_find(parent, name))) {
                if (at_top && value.type != LEAT_JSON_NULL && !r->has_more)
                    r->has_more = leat__is_column_name(name);
                continue;
            }
        }
        next = rule + 1;
        size_t start = r->out->size;
        leat__span *span = &spans[rule - parent->children];
        if (at_top && r->only_needed && !rule->needed) continue;
        if (at_top && value.type == LEAT_JSON_NULL && !rule->column->nullable)
            *span = LEAT__SPAN_REFUSED_NULL;
        else if (put_value(r, rule, &value))
            *span = leat__span_since(r->out, start);
        else
            return leat__fault_in_field(&r->fault, rule->name);
    }
}

static bool put_struct(reader *r, const leat__rule *rule, const leat_json *json)
{
    size_t count = rule->column->child_count, start = r->out->size, cursor = 0;
    leat__arena_mark mark = leat__arena_here(r->scratch);
    leat__span *spans = leat__arena_array(r->scratch, count, sizeof *spans);
    if (!spans) return leat__fault_no_memory(&r->fault);
    if (!put_fields(r, rule, *json, &cursor, spans)) return false;
    for (size_t i = 0; i < count; i++) {
        const leat__rule *child = &rule->children[i];
        if (spans[i].size) continue;
        if (!child->absent.data) {
            LEAT__FAULT(&r->fault, "it is required, but missing");
            return leat__fault_in_field(&r->fault, child->name);
        }
        spans[i] = (leat__span){r->out->size, child->absent.size};
        leat_buf_append(r->out, child->absent);
    }
    leat__put_in_order(r->out, start, spans, count);
    leat__arena_rewind(r->scratch, mark);
    return true;
}

static bool put_nested(reader *r, const leat__rule *rule, const leat_json *json)
{
    bool is_list = rule->column->kind == LEAT__COLUMN_LIST;
    if (json->type != (is_list ? LEAT_JSON_ARRAY : LEAT_JSON_OBJECT))
        return mismatch(r, is_list ? "an array" : "an object", json);
    if (rule->column->kind == LEAT__COLUMN_STRUCT) return put_struct(r, rule, json);
    size_t begun = leat__put_list_begin(r->out), count = 0, cursor = 0;
    for (leat_json key, value; leat_json_next(*json, &cursor, &key, &value); count++) {
        leat_bytes name = LEAT_NULL;
        if (!is_list && !to_string(r, &key, &name)) return leat__fault_no_memory(&r->fault);
        if (!is_list) leat__put_sized(r->out, name);
        if (!put_value(r, rule->children, &value))
            return is_list ? leat__fault_in_item(&r->fault, count)
                           : leat__fault_in_field(&r->fault, name);
    }
    leat__put_list_end(r->out, begun, count);
    return true;
}

leat_error *leat__cells_from_json(leat__layout *layout, const leat__change *change,
                                  leat_arena *scratch, bool *has_more)
{
    reader r = {&layout->row, scratch, &layout->rule,
                .only_needed = change->action == LEAT_LAKE_DELETE};
    leat_json object = {change->row, .type = LEAT_JSON_OBJECT};
    leat_error *error;
    if (!object.text.size || *(const char *)object.text.data != '{') {
        if ((error = leat_json_parse(change->row, &object))) return error;
        if (object.type != LEAT_JSON_OBJECT && !mismatch(&r, "an object", &object))
            return leat__fault_take(&r.fault);
    }
    size_t cursor = 0;
    if (!put_fields(&r, r.root, object, &cursor, layout->spans)) return leat__fault_take(&r.fault);
    *has_more = r.has_more;
    leat_bytes rest = {(const char *)object.text.data + cursor, object.text.size - cursor};
    if (rest.size > 1) rest = leat__trim(rest);
    return leat_bytes_equal(rest, LEAT_LITERAL("}")) ? NULL : leat_json_parse(change->row, NULL);
}
