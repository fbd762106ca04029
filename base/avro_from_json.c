/* From JSON to values that have all their types and fields. Unions try their branches in turn,
 * which nested unions could make exponential, so each try at a container is charged for its text.
 */
#include <math.h>

#include "base/avro_logical.h"
#include "base/text.h"
#include "base/url.h"

#define LONGEST_SHOWN 60
#define BYTES_PER_CHARGE 64

typedef leat__avro_walk walk;

static bool no_memory(walk *w)
{
    return leat__fault_no_memory(&w->fault);
}

static bool mismatch(walk *w, const leat_avro_type *type, leat_json json)
{
    if (w->arena->failed) return no_memory(w);
    leat_bytes shown = json.text.size ? json.text : LEAT_LITERAL("nothing");
    const char *more = shown.size > LONGEST_SHOWN ? "..." : "";
    if (*more) shown.size = LONGEST_SHOWN;
    if (type->kind == LEAT_AVRO_UNION)
        return LEAT__FAULT(&w->fault, "no branch of the union takes %.*s%s", LEAT_FORMAT(shown),
                           more);
    if (type->precision)
        return LEAT__FAULT(&w->fault, "expected decimal(%d, %d), but found %.*s%s", type->precision,
                           type->scale, LEAT_FORMAT(shown), more);
    return LEAT__FAULT(&w->fault, "expected %.200s, but found %.*s%s", leat__avro_meaning(type),
                       LEAT_FORMAT(shown), more);
}

/* A default's bytes are the characters U+0000 to U+00FF. */
static leat_bytes from_characters(leat_arena *arena, leat_bytes text)
{
    uint8_t *bytes = leat__arena_bytes(arena, text.size);
    size_t size = 0;
    for (leat__binary rest = leat__binary_of(text); bytes && rest.at < rest.end; rest.at++) {
        uint8_t lead = *rest.at;
        if (lead > 0xC3) return LEAT_NULL;
        bytes[size++] = (uint8_t)(lead < 0x80 ? lead : lead << 6 | (*++rest.at & 0x3F));
    }
    return (leat_bytes){bytes, size};
}

static leat_bytes from_decimal(leat_arena *arena, const leat_avro_type *type, leat_bytes text)
{
    uint8_t room[LEAT__AVRO_DECIMAL_BYTES];
    leat_json number = {0};
    leat_error_free(leat_json_parse(text, &number));
    if (number.type != LEAT_JSON_NUMBER) return LEAT_NULL;
    return leat_arena_copy(arena, leat__avro_decimal_of(type, number.text, room));
}

/* `text` is null unless `json` is a string. */
static leat_bytes bytes_of(leat_arena *arena, const leat_avro_type *type, leat_json json,
                           leat_bytes text, bool is_default)
{
    uint8_t uuid[16];
    if (!is_default && type->logical == LEAT_AVRO_DECIMAL)
        return from_decimal(arena, type, text.data ? text : json.text);
    if (!text.data) return LEAT_NULL;
    if (is_default) return from_characters(arena, text);
    if (type->logical != LEAT_AVRO_UUID) return leat__base64_decode(arena, text);
    if (!leat__avro_parse_uuid(text, uuid)) return LEAT_NULL;
    return leat_arena_copy(arena, (leat_bytes){uuid, sizeof uuid});
}

static bool real_of(leat_json json, leat_bytes text, leat_avro *out)
{
    if (leat_bytes_equal(text, LEAT_LITERAL("NaN")))
        out->real = NAN;
    else if (leat_bytes_equal(text, LEAT_LITERAL("Infinity")))
        out->real = INFINITY;
    else if (leat_bytes_equal(text, LEAT_LITERAL("-Infinity")))
        out->real = -INFINITY;
    else if (!leat_json_to_double(json, &out->real))
        return false;
    if (out->kind == LEAT_AVRO_FLOAT) out->real = (float)out->real;
    return text.data || isfinite(out->real);
}

/* False if it does not fit, with no fault set. */
static bool read_scalar(leat_arena *arena, const leat_avro_type *type, leat_json json,
                        bool is_default, leat_avro *out)
{
    leat_bytes text = LEAT_NULL;
    if (json.type == LEAT_JSON_STRING && !leat_json_to_string(json, arena, &text)) return false;
    *out = (leat_avro){.kind = type->kind, .type = type};
    switch (type->kind) {
    case LEAT_AVRO_NULL: return json.type == LEAT_JSON_NULL;
    case LEAT_AVRO_BOOLEAN:
        out->integer = leat_bytes_equal(json.text, LEAT_LITERAL("true"));
        return json.type == LEAT_JSON_BOOL;
    case LEAT_AVRO_INT:
    case LEAT_AVRO_LONG:
        if (text.data)
            return leat__avro_is_time(type) && leat__avro_parse_time(type, text, &out->integer);
        return leat_json_to_int64(json, &out->integer) &&
               (type->kind == LEAT_AVRO_LONG || out->integer == (int32_t)out->integer);
    case LEAT_AVRO_FLOAT:
    case LEAT_AVRO_DOUBLE: return real_of(json, text, out);
    case LEAT_AVRO_STRING: return (out->bytes = text).data != NULL;
    case LEAT_AVRO_ENUM:
        out->bytes = text;
        out->count = (uint32_t)leat__avro_find(type, text, 0);
        return text.data && out->count < type->count;
    case LEAT_AVRO_BYTES:
    case LEAT_AVRO_FIXED:
        out->bytes = bytes_of(arena, type, json, text, is_default);
        return out->bytes.data && (type->kind == LEAT_AVRO_BYTES || out->bytes.size == type->size);
    default: return false;
    }
}

static bool fill_missing(walk *w, const leat__avro_child *field, leat_avro *out)
{
    if (field->default_bytes.data) return leat__avro_read_default(w, field, out);
    /* While the schema is parsed, a field may have a default that is not encoded yet. */
    const leat_avro_type *null = leat__avro_branch(field->type, LEAT_AVRO_NULL);
    *out = (leat_avro){.kind = LEAT_AVRO_NULL, .type = null};
    if (null && !field->default_json.data) return true;
    LEAT__FAULT(&w->fault, "it is missing, and has no default");
    return leat__fault_in_field(&w->fault, leat_text(field->name));
}

static bool read_record(walk *w, const leat_avro_type *type, leat_json json, bool is_default,
                        leat_avro *out)
{
    if (!leat__avro_spend(w, type->count)) return false;
    out->count = (uint32_t)type->count;
    if (!(out->items = leat__arena_array(w->arena, type->count, sizeof *out))) return no_memory(w);
    leat_json key, member;
    for (size_t cursor = 0, guess = 0; leat_json_next(json, &cursor, &key, &member); guess++) {
        leat_bytes name;
        if (!leat_json_to_string(key, w->arena, &name)) return no_memory(w);
        size_t i = leat__avro_find(type, name, guess);
        if (i == LEAT__AVRO_NONE && is_default) continue;
        if (i == LEAT__AVRO_NONE)
            return LEAT__FAULT(&w->fault, "%.200s has no field '%.*s'", type->name,
                               LEAT_FORMAT(name));
        if (!leat__avro_read_json(w, type->children[i].type, member, is_default, &out->items[i]))
            return leat__fault_in_field(&w->fault, name);
    }
    for (size_t i = 0; i < type->count; i++)
        if (!out->items[i].kind && !fill_missing(w, &type->children[i], &out->items[i]))
            return false;
    return true;
}

static bool read_items(walk *w, const leat_avro_type *type, leat_json json, bool is_default,
                       leat_avro *out)
{
    bool keyed = type->kind == LEAT_AVRO_MAP;
    leat_json key, member;
    size_t count = 0;
    for (size_t cursor = 0; leat_json_next(json, &cursor, NULL, &member);)
        count++;
    if (!leat__avro_spend(w, count)) return false;
    leat_avro *item = out->items = leat__arena_array(w->arena, count << keyed, sizeof *item);
    if (!item) return no_memory(w);
    for (size_t cursor = 0; leat_json_next(json, &cursor, &key, &member); out->count++) {
        leat_bytes name = LEAT_NULL;
        if (keyed && !leat_json_to_string(key, w->arena, &name)) return no_memory(w);
        if (keyed) *item++ = leat_avro_string(name);
        if (!leat__avro_read_json(w, type->children->type, member, is_default, item++))
            return keyed ? leat__fault_in_field(&w->fault, name)
                         : leat__fault_in_item(&w->fault, out->count);
    }
    return true;
}

static bool is_container_for(const leat_avro_type *type, leat_json json)
{
    if (json.type == LEAT_JSON_ARRAY) return type->kind == LEAT_AVRO_ARRAY;
    return json.type == LEAT_JSON_OBJECT &&
           (type->kind == LEAT_AVRO_RECORD || type->kind == LEAT_AVRO_MAP);
}

/* The branch that `{"name": value}` names, or NULL. */
static const leat_avro_type *named_branch(walk *w, const leat_avro_type *type, leat_json json,
                                          leat_json *value)
{
    size_t cursor = 0;
    leat_json key, second;
    leat_bytes name;
    if (json.type != LEAT_JSON_OBJECT || !leat_json_next(json, &cursor, &key, value)) return NULL;
    if (leat_json_next(json, &cursor, NULL, &second)) return NULL;
    if (!leat_json_to_string(key, w->arena, &name)) return NULL;
    return leat_avro_type_child(type, leat__avro_find(type, name, 0));
}

static void forget_fault(walk *w)
{
    leat_error_free(leat__fault_take(&w->fault));
}

static bool read_union(walk *w, const leat_avro_type *type, leat_json json, bool is_default,
                       leat_avro *out)
{
    /* Where only one branch is a candidate, its own complaint says the most. */
    const leat_avro_type *candidate = type;
    size_t tried = 0;
    for (size_t i = 0; i < type->count && !w->arena->failed; i++) {
        const leat_avro_type *branch = type->children[i].type;
        if (branch->kind == LEAT_AVRO_FLOAT && !is_default &&
            leat__avro_branch(type, LEAT_AVRO_DOUBLE))
            continue;
        if (type->count == 2 && type->children[1 - i].type->kind == LEAT_AVRO_NULL)
            candidate = branch;
        bool nested = is_container_for(branch, json);
        if (nested) forget_fault(w);
        tried += nested;
        if (nested ? leat__avro_read_json(w, branch, json, is_default, out)
                   : read_scalar(w->arena, branch, json, is_default, out))
            return true;
    }
    leat_json inner;
    const leat_avro_type *named = is_default ? NULL : named_branch(w, type, json, &inner);
    if (!named && (tried == 1 || (tried && !w->budget))) return false;
    forget_fault(w);
    if (!named || w->arena->failed) return mismatch(w, candidate, json);
    return leat__avro_read_json(w, named, inner, false, out);
}

bool leat__avro_read_json(walk *w, const leat_avro_type *type, leat_json json, bool is_default,
                          leat_avro *out)
{
    if (type->kind == LEAT_AVRO_UNION) return read_union(w, type, json, is_default, out);
    if (!is_container_for(type, json))
        return read_scalar(w->arena, type, json, is_default, out) || mismatch(w, type, json);
    if (w->depth == LEAT_AVRO_MAX_DEPTH) return leat__avro_too_deep(&w->fault);
    if (!leat__avro_spend(w, 1 + json.text.size / BYTES_PER_CHARGE)) return false;
    *out = (leat_avro){.kind = type->kind, .type = type};
    w->depth++;
    bool good = type->kind == LEAT_AVRO_RECORD ? read_record(w, type, json, is_default, out)
                                               : read_items(w, type, json, is_default, out);
    w->depth--;
    return good;
}

leat_error *leat_avro_from_json(const leat_avro_schema *schema, leat_json json, leat_arena *arena,
                                leat_avro *value)
{
    walk w = leat__avro_walk_over(json.text, arena);
    leat_avro result;
    if (!leat__avro_read_json(&w, schema->root, json, false, &result))
        return leat_error_wrap(leat__fault_take(&w.fault), "the JSON is no %.200s",
                               schema->root->name);
    *value = result;
    return NULL;
}

leat_error *leat__avro_from_text(const leat_avro_schema *schema, leat_bytes text, leat_arena *arena,
                                 leat_avro *value)
{
    leat_json json;
    if (schema->root->kind != LEAT_AVRO_STRING) {
        leat_error *error = leat_json_parse(text, &json);
        if (!error) error = leat_avro_from_json(schema, json, arena, value);
        leat_bytes trimmed = leat__trim(text);
        if (!error || (trimmed.size && *(const char *)trimmed.data == '{')) return error;
        leat_error_free(error);
    }
    if (leat__utf8_prefix(text) != text.size)
        return leat_error_new(LEAT_ERR_BAD_RECORD, "the text is not UTF-8");
    leat_buf quoted = leat_arena_buf(arena);
    leat_json_put_string(&quoted, NULL, text);
    if (quoted.failed) return leat_error_no_memory();
    leat_error *error = leat_json_parse(leat_buf_bytes(&quoted), &json);
    return error ? error : leat_avro_from_json(schema, json, arena, value);
}
