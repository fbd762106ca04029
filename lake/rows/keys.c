/* One field gives its text; several give "a:1,b:2", which Hudi does not escape. So that no two keys
 * share a text, a value may neither spell a stand-in nor hold the separator that ends it. */
#include "lake/rows/keys.h"

#include <leat/json.h>

#include "base/text.h"
#include "lake/rows/row.h"

typedef struct builder {
    const leat__table_spec *spec;
    leat_buf *text;
    uint32_t hash;
    bool has_value;
} builder;

leat_bytes leat__integer_text(char room[LEAT__INTEGER_TEXT_BYTES], int64_t value)
{
    char *end = room + LEAT__INTEGER_TEXT_BYTES, *at = end;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do
        *--at = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0) *--at = '-';
    return (leat_bytes){at, (size_t)(end - at)};
}

/* String.hashCode(), over the UTF-16 of well-formed UTF-8. */
static uint32_t java_hash(leat_bytes text)
{
    const uint8_t *bytes = text.data;
    uint32_t hash = 0;
    size_t i = 0;
    /* Four at a time, since each step waits for the one before. */
    for (; i + 4 <= text.size && (bytes[i] | bytes[i + 1] | bytes[i + 2] | bytes[i + 3]) < 0x80;
         i += 4)
        hash = 31 * 31 * 31 * 31 * hash + 31U * 31 * 31 * bytes[i] + 31U * 31 * bytes[i + 1] +
               31U * bytes[i + 2] + bytes[i + 3];
    while (i < text.size) {
        uint32_t code = bytes[i++];
        if (code >= 0x80) {
            unsigned more = code >= 0xF0 ? 3 : code >= 0xE0 ? 2 : 1;
            for (code &= 0x3FU >> more; more && i < text.size; more--)
                code = code << 6 | (bytes[i++] & 0x3FU);
        }
        if (code >= 0x10000) {
            hash = 31 * hash + 0xD800 + ((code - 0x10000) >> 10);
            code = 0xDC00 + (code & 0x3FF);
        }
        hash = 31 * hash + code;
    }
    return hash;
}

static bool holds_separator(leat_bytes value, leat_bytes next_name)
{
    const char *text = value.data;
    for (size_t i = 0; i + next_name.size + 2 <= value.size; i++)
        if (text[i] == ',' && text[i + 1 + next_name.size] == ':' &&
            memcmp(text + i + 1, next_name.data, next_name.size) == 0)
            return true;
    return false;
}

static leat_error *add(builder *key, size_t index, leat_bytes value)
{
    const char *name = key->spec->options.key[index], *next = key->spec->options.key[index + 1];
    key->hash = 31 * key->hash + java_hash(value);
    key->has_value = key->has_value || value.size;
    if (key->spec->key_count > 1) {
        if (leat_bytes_equal(value, LEAT_LITERAL(LEAT__NULL_STAND_IN)) ||
            leat_bytes_equal(value, LEAT_LITERAL(LEAT__EMPTY_STAND_IN)))
            return leat_error_new(
                LEAT_ERR_BAD_RECORD,
                "field '%s': in a key of several fields, %.*s stands for no value", name,
                LEAT_FORMAT(value));
        if (next && holds_separator(value, leat_text(next)))
            return leat_error_new(LEAT_ERR_BAD_RECORD,
                                  "field '%s': it holds ',%s:', so its key could be another row's",
                                  name, next);
        if (index) leat__buf_put(key->text, ',');
        leat_buf_append(key->text, leat_text(name));
        leat__buf_put(key->text, ':');
        if (!value.size) value = leat_text(value.data ? LEAT__EMPTY_STAND_IN : LEAT__NULL_STAND_IN);
    }
    leat_buf_append(key->text, value);
    return NULL;
}

static leat_error *finish(const builder *key, leat__edit *edit)
{
    if (!key->has_value)
        return leat_error_new(LEAT_ERR_BAD_RECORD, "field '%s': the key is null or empty%s",
                              key->spec->options.key[0],
                              key->spec->key_count > 1 ? ", here and in its other fields" : "");
    if (key->text->failed) return leat_error_no_memory();
    edit->key = (leat_bytes){key->text->data, key->text->size};
    edit->bucket = (key->hash & INT32_MAX) % (uint32_t)key->spec->options.buckets;
    return NULL;
}

leat_error *leat__key_of_cells(leat__layout *layout, leat__edit *edit)
{
    builder key = {layout->spec, &layout->key, .hash = 1};
    leat_buf_clear(key.text);
    for (size_t i = 0; i < layout->spec->key_count; i++) {
        char room[LEAT__INTEGER_TEXT_BYTES];
        int64_t number;
        const leat__column *column = &layout->input.children[layout->keys[i]];
        leat_bytes cell = leat__layout_cell(layout, layout->keys[i]);
        leat_error *error =
            add(&key, i,
                leat__cell_integer(column, cell, &number) ? leat__integer_text(room, number)
                                                          : leat__cell_bytes(column, cell));
        if (error) return error;
    }
    return finish(&key, edit);
}

/* Absent unless `text` is JSON. */
static leat_json parsed(leat_bytes text)
{
    leat_json json = {0};
    leat_error_free(leat_json_parse(text, &json));
    return json;
}

static leat_error *add_json(builder *key, size_t index, bool is_integer, leat_json json,
                            leat_arena *scratch)
{
    char room[LEAT__INTEGER_TEXT_BYTES];
    int64_t number;
    leat_bytes value = LEAT_NULL;
    if (json.type == LEAT_JSON_STRING && !leat_json_to_string(json, scratch, &value))
        return leat_error_no_memory();
    if (leat_json_to_int64(value.data && is_integer ? parsed(value) : json, &number))
        return add(key, index, leat__integer_text(room, number));
    if (json.type == LEAT_JSON_NULL || (value.data && !is_integer)) return add(key, index, value);
    return leat_error_new(LEAT_ERR_BAD_RECORD, "field '%s': expected %s",
                          key->spec->options.key[index],
                          is_integer ? "a whole number" : "a string");
}

static leat_error *read_key(builder *key, const leat__layout *layout, leat_bytes text,
                            leat_arena *scratch)
{
    const leat__table_spec *spec = key->spec;
    leat_json object = text.size && *(const char *)text.data == '{' ? parsed(text) : (leat_json){0};
    for (size_t i = 0; i < spec->key_count; i++) {
        bool is_integer =
            layout && layout->input.children[layout->keys[i]].kind != LEAT__COLUMN_STRING;
        leat_json field = leat_json_field(object, spec->options.key[i]);
        if (!field.type && spec->key_count > 1)
            return leat_error_new(LEAT_ERR_BAD_RECORD, "expected a JSON object with the field '%s'",
                                  spec->options.key[i]);
        leat_error *error;
        if (field.type || (is_integer && text.size))
            error = add_json(key, i, is_integer, field.type ? field : parsed(text), scratch);
        else if (text.size && leat__utf8_prefix(text) != text.size)
            error = leat_error_new(LEAT_ERR_BAD_RECORD, "it is not UTF-8");
        else
            error = add(key, i, text);
        if (error) return error;
    }
    return NULL;
}

leat_error *leat__key_of_record(const leat__table_spec *spec, const leat__layout *layout,
                                leat_bytes text, leat_arena *scratch, leat__edit *edit)
{
    leat_buf out = leat_arena_buf(scratch);
    builder key = {spec, &out, .hash = 1};
    leat_error *error = read_key(&key, layout, text, scratch);
    return error ? error : finish(&key, edit);
}
