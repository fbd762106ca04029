/* From bytes to values. One walk over the writer's types serves plain reading, resolution (with a
 * step) and checking or skipping (with nowhere to put the value). Strings stay where they are. */
#include <inttypes.h>

#include "base/avro.h"
#include "base/hints.h"
#include "base/text.h"

typedef leat__avro_walk walk;
typedef leat__avro_step step;

static bool read_nested(walk *w, const leat_avro_type *type, const step *plan, leat_avro *out);

static bool cut_short(walk *w)
{
    return LEAT__FAULT(&w->fault, "the bytes end inside it");
}

LEAT__INLINE bool read_long(walk *w, int64_t *out)
{
    uint64_t bits;
    *out = 0;
    if (!leat__binary_varint(&w->wire, &bits))
        return leat__binary_left(&w->wire) < LEAT__BINARY_VARINT_BYTES
                   ? cut_short(w)
                   : LEAT__FAULT(&w->fault, "a number has over 64 bits");
    *out = leat__binary_unzigzag(bits);
    return true;
}

LEAT__INLINE bool read_index(walk *w, const leat_avro_type *type, size_t *out)
{
    int64_t index;
    if (!read_long(w, &index)) return false;
    *out = (size_t)index;
    return (uint64_t)index < type->count ||
           LEAT__FAULT(&w->fault, "%.200s has %zu choices, but the index is %" PRId64, type->name,
                       type->count, index);
}

LEAT__INLINE bool read_integer(walk *w, leat_avro_kind kind, leat_avro *value)
{
    int64_t number;
    if (!read_long(w, &number)) return false;
    if (kind == LEAT_AVRO_INT && (number < INT32_MIN || number > INT32_MAX))
        return LEAT__FAULT(&w->fault, "%" PRId64 " does not fit in an int", number);
    if (value->kind <= LEAT_AVRO_LONG)
        value->integer = number;
    else
        value->real = value->kind == LEAT_AVRO_FLOAT ? (double)(float)number : (double)number;
    return true;
}

LEAT__INLINE bool read_real(walk *w, leat_avro_kind kind, leat_avro *value)
{
    uint64_t bits;
    if (kind == LEAT_AVRO_DOUBLE) {
        if (!leat__binary_word(&w->wire, sizeof(double), &bits)) return cut_short(w);
        memcpy(&value->real, &bits, sizeof bits);
        return true;
    }
    if (!leat__binary_word(&w->wire, sizeof(float), &bits)) return cut_short(w);
    uint32_t half = (uint32_t)bits;
    float single;
    memcpy(&single, &half, sizeof half);
    value->real = single;
    return true;
}

LEAT__INLINE bool read_boolean(walk *w, leat_avro *value)
{
    if (!leat__binary_left(&w->wire)) return cut_short(w);
    value->integer = *w->wire.at++;
    return value->integer <= 1 || LEAT__FAULT(&w->fault, "a boolean is %d", (int)value->integer);
}

/* The last word may reach past the text, though never past `limit`. */
LEAT__INLINE bool is_ascii(leat_bytes text, const uint8_t *limit)
{
    const uint8_t *at = text.data, *end = at + text.size;
    uint64_t all = 0, word;
    for (; end - at >= 8; at += 8, all |= word)
        memcpy(&word, at, sizeof word);
    leat__binary rest = {at, limit};
    if (leat__binary_word(&rest, 8, &word))
        all |= word & (((uint64_t)1 << 8 * (end - at)) - 1);
    else
        while (at < end)
            all |= *at++;
    return !(all & 0x8080808080808080);
}

LEAT__INLINE bool read_sized(walk *w, leat_avro *value)
{
    int64_t size;
    if (!read_long(w, &size)) return false;
    if (!leat__binary_take(&w->wire, (uint64_t)size, &value->bytes))
        return LEAT__FAULT(&w->fault, "its length is %" PRId64 ", and %zu bytes are left", size,
                           leat__binary_left(&w->wire));
    return value->kind != LEAT_AVRO_STRING || is_ascii(value->bytes, w->wire.end) ||
           leat__utf8_prefix(value->bytes) == value->bytes.size ||
           LEAT__FAULT(&w->fault, "the string is not UTF-8");
}

static bool read_enum(walk *w, const leat_avro_type *type, const step *plan, leat_avro *value)
{
    size_t index;
    if (!read_index(w, type, &index)) return false;
    size_t slot = plan ? plan->slots[index] : index;
    if (slot == LEAT__AVRO_NONE) {
        LEAT__FAULT(&w->fault, "the reader's %.200s has no symbol '%.200s'", value->type->name,
                    type->children[index].name);
        w->fault.error = leat_error_fix(w->fault.error, "add it, or give the enum a default");
        return false;
    }
    value->count = (uint32_t)slot;
    value->bytes = leat_text(value->type->children[slot].name);
    return true;
}

/* `out` may be NULL. */
LEAT__INLINE bool read_value(walk *w, const leat_avro_type *type, const step *plan, leat_avro *out)
{
    if (type->kind == LEAT_AVRO_UNION) {
        size_t index;
        if (!read_index(w, type, &index)) return false;
        type = type->children[index].type;
        if (plan) plan = plan->children[index];
    }
    if (plan && plan->problem) return LEAT__FAULT(&w->fault, "%s", plan->problem);
    const leat_avro_type *reader = plan ? plan->reader : type;
    leat_avro ignored, *value = out ? out : &ignored;
    *value = (leat_avro){.kind = reader->kind, .type = reader};
    switch (type->kind) {
    case LEAT_AVRO_NULL: return true;
    case LEAT_AVRO_BOOLEAN: return read_boolean(w, value);
    case LEAT_AVRO_INT:
    case LEAT_AVRO_LONG: return read_integer(w, type->kind, value);
    case LEAT_AVRO_FLOAT:
    case LEAT_AVRO_DOUBLE: return read_real(w, type->kind, value);
    case LEAT_AVRO_BYTES:
    case LEAT_AVRO_STRING: return read_sized(w, value);
    case LEAT_AVRO_ENUM: return read_enum(w, type, plan, value);
    case LEAT_AVRO_FIXED:
        return leat__binary_take(&w->wire, type->size, &value->bytes) || cut_short(w);
    default: return read_nested(w, type, plan, out);
    }
}

static bool read_any(walk *w, const leat_avro_type *type, const step *plan, leat_avro *out)
{
    return read_value(w, type, plan, out);
}

bool leat__avro_read(walk *w, const leat_avro_type *type, leat_avro *out)
{
    return read_value(w, type, NULL, out);
}

bool leat__avro_read_branch(walk *w, const leat_avro_type *choices, const leat_avro_type **out)
{
    size_t index;
    if (!read_index(w, choices, &index)) return false;
    *out = choices->children[index].type;
    return true;
}

bool leat__avro_read_default(walk *w, const leat__avro_child *field, leat_avro *out)
{
    leat__binary resumed = w->wire;
    w->wire = leat__binary_of(field->default_bytes);
    bool good = read_any(w, field->type, NULL, out);
    w->wire = resumed;
    return good || leat__fault_in_field(&w->fault, leat_text(field->name));
}

LEAT__INLINE bool read_record(walk *w, const leat_avro_type *type, const step *plan, leat_avro *out)
{
    const leat_avro_type *reader = plan ? plan->reader : type;
    if (!leat__avro_spend(w, type->count + (plan ? plan->defaulted_count : 0))) return false;
    leat_avro *fields = NULL;
    if (out) {
        out->items = fields = leat__arena_aligned(w->arena, reader->count * sizeof *fields);
        out->count = (uint32_t)reader->count;
        if (!fields) return leat__fault_no_memory(&w->fault);
    }
    for (size_t i = 0; i < type->count; i++) {
        size_t slot = plan ? plan->slots[i] : i;
        leat_avro *field = fields && slot != LEAT__AVRO_NONE ? &fields[slot] : NULL;
        if (!read_value(w, type->children[i].type, plan ? plan->children[i] : NULL, field))
            return leat__fault_in_field(&w->fault, leat_text(type->children[i].name));
    }
    for (size_t i = 0; plan && i < plan->defaulted_count; i++) {
        size_t slot = plan->defaulted[i];
        if (!leat__avro_read_default(w, &reader->children[slot], fields ? &fields[slot] : NULL))
            return false;
    }
    return true;
}

/* A negative count is followed by the block's size, which only helps readers that skip it. */
bool leat__avro_read_block_count(walk *w, size_t *out)
{
    int64_t count, size;
    if (!read_long(w, &count) || (count < 0 && !read_long(w, &size))) return false;
    uint64_t items = count < 0 ? -(uint64_t)count : (uint64_t)count;
    *out = (size_t)items;
    return leat__avro_spend(w, items);
}

static bool make_room(walk *w, leat_avro *out, size_t used, size_t more, size_t *capacity)
{
    if (used + more <= *capacity) return true;
    *capacity = 2 * used + more;
    leat_avro *items = leat__arena_aligned(w->arena, *capacity * sizeof *items);
    if (!items) return leat__fault_no_memory(&w->fault);
    if (used) memcpy(items, out->items, used * sizeof *items);
    out->items = items;
    return true;
}

static bool read_blocks(walk *w, const leat_avro_type *type, const step *plan, leat_avro *out)
{
    bool keyed = type->kind == LEAT_AVRO_MAP;
    size_t width = keyed ? 2 : 1, count = 0, capacity = 0, block;
    do {
        if (!leat__avro_read_block_count(w, &block)) return false;
        if (out && !make_room(w, out, count * width, block * width, &capacity)) return false;
        for (size_t end = count + block; count < end; count++) {
            leat_avro key = {.kind = LEAT_AVRO_STRING};
            leat_avro *item = out ? &out->items[count * width] : NULL;
            if (keyed && !read_sized(w, &key)) return leat__fault_in_item(&w->fault, count);
            if (keyed && item) *item++ = key;
            if (!read_value(w, type->children->type, plan ? plan->children[0] : NULL, item))
                return keyed ? leat__fault_in_field(&w->fault, key.bytes)
                             : leat__fault_in_item(&w->fault, count);
        }
    } while (block);
    if (out) out->count = (uint32_t)count;
    return true;
}

static bool read_nested(walk *w, const leat_avro_type *type, const step *plan, leat_avro *out)
{
    if (w->depth == LEAT_AVRO_MAX_DEPTH) return leat__avro_too_deep(&w->fault);
    w->depth++;
    bool good = type->kind != LEAT_AVRO_RECORD ? read_blocks(w, type, plan, out)
                : plan                         ? read_record(w, type, plan, out)
                                               : read_record(w, type, NULL, out);
    w->depth--;
    return good;
}

static leat_error *failure(walk *w, const leat_avro_type *writer, leat_bytes bytes)
{
    const size_t frame_bytes = 5;
    size_t offset = bytes.size - leat__binary_left(&w->wire);
    leat_error *error = leat_error_wrap(leat__fault_take(&w->fault),
                                        "cannot read %.200s at byte %zu", writer->name, offset);
    if (bytes.size < frame_bytes || memcmp(bytes.data, "\0\0", 2) != 0) return error;
    return leat_error_fix(error, "if a schema registry's serializer wrote it, read it with a "
                                 "leat_registry_codec");
}

leat_error *leat__avro_decode(const leat_avro_type *writer, const leat__avro_step *plan,
                              leat_bytes bytes, leat_arena *arena, leat_avro *value)
{
    if (!bytes.data)
        return leat_error_new(LEAT_ERR_BAD_RECORD, "cannot read %.200s: it is null", writer->name);
    walk w = leat__avro_walk_over(bytes, arena);
    leat_avro result;
    if (!read_any(&w, writer, plan, value ? &result : NULL)) return failure(&w, writer, bytes);
    if (leat__binary_left(&w.wire)) {
        LEAT__FAULT(&w.fault, "%zu bytes follow the value", leat__binary_left(&w.wire));
        return failure(&w, writer, bytes);
    }
    if (value) *value = result;
    return NULL;
}

leat_error *leat_avro_decode(const leat_avro_schema *schema, leat_bytes bytes, leat_arena *arena,
                             leat_avro *value)
{
    return leat__avro_decode(schema->root, NULL, bytes, arena, value);
}
