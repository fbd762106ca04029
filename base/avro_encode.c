/* From values to bytes. The schema leads, and each value is fitted to the type that it asks for.
 * Arrays and maps are one block each, as Java writes them. */
#include <inttypes.h>
#include <math.h>

#include "base/avro_logical.h"
#include "base/buf.h"
#include "base/hints.h"
#include "base/text.h"

typedef struct writer {
    leat_buf *out;
    size_t most_bytes;
    int depth;
    leat__fault fault;
} writer;

static bool write_value(writer *w, const leat_avro_type *type, const leat_avro *value);

LEAT__INLINE void put_long(leat_buf *out, int64_t number)
{
    char *at = leat__buf_reserve(out, LEAT__BINARY_VARINT_BYTES);
    if (at) out->size = (size_t)(leat__binary_put_long(at, number) - out->data);
}

LEAT__INLINE void put_word(leat_buf *out, uint64_t bits, size_t size)
{
    char *at = leat__buf_reserve(out, size);
    if (!at) return;
    for (size_t i = 0; i < size; i++)
        at[i] = (char)(bits >> 8 * i);
    out->size += size;
}

LEAT__INLINE bool is_integer(const leat_avro *value)
{
    return value->kind == LEAT_AVRO_INT || value->kind == LEAT_AVRO_LONG;
}

LEAT__INLINE bool is_real(const leat_avro *value)
{
    return value->kind == LEAT_AVRO_FLOAT || value->kind == LEAT_AVRO_DOUBLE;
}

LEAT__INLINE bool has_bytes(const leat_avro *value)
{
    return value->kind == LEAT_AVRO_STRING || value->kind == LEAT_AVRO_BYTES ||
           value->kind == LEAT_AVRO_FIXED || value->kind == LEAT_AVRO_ENUM;
}

/* Whether the value is of a kind that can become the type. */
LEAT__INLINE bool suits(const leat_avro_type *type, const leat_avro *value)
{
    if (value->type && value->type != type && !leat__avro_same_meaning(value->type, type))
        return false;
    if (value->kind == type->kind) return true;
    switch (type->kind) {
    case LEAT_AVRO_INT:
    case LEAT_AVRO_LONG: return is_integer(value);
    case LEAT_AVRO_FLOAT:
    case LEAT_AVRO_DOUBLE: return is_integer(value) || is_real(value);
    case LEAT_AVRO_STRING:
    case LEAT_AVRO_ENUM: return has_bytes(value);
    case LEAT_AVRO_BYTES:
    case LEAT_AVRO_FIXED:
        /* The text "2.55" would pass for the bytes of some other number. */
        if (type->logical != LEAT_AVRO_DECIMAL) return has_bytes(value);
        return is_integer(value) || value->kind == LEAT_AVRO_SCALED ||
               value->kind == LEAT_AVRO_BYTES || value->kind == LEAT_AVRO_FIXED;
    case LEAT_AVRO_RECORD:
    case LEAT_AVRO_MAP: return value->kind == LEAT_AVRO_MEMBERS;
    default: return false;
    }
}

/* The value that a record or an object has for a field, or NULL. */
LEAT__INLINE const leat_avro *member_for(const leat_avro *value, const leat_avro_type *type,
                                         size_t index)
{
    const char *name = type->children[index].name;
    if (value->kind == LEAT_AVRO_RECORD) {
        if (value->type != type) index = leat__avro_find(value->type, leat_text(name), index);
        return index == LEAT__AVRO_NONE ? NULL : &value->items[index];
    }
    const leat_avro_member *members = value->members;
    if (index < value->count && strcmp(members[index].name, name) == 0)
        return &members[index].value;
    for (size_t i = 0; i < value->count; i++)
        if (strcmp(members[i].name, name) == 0) return &members[i].value;
    return NULL;
}

static bool has_the_fields(const leat_avro_type *type, const leat_avro *value)
{
    size_t used = 0;
    for (size_t i = 0; i < type->count; i++) {
        const leat__avro_child *field = &type->children[i];
        if (member_for(value, type, i))
            used++;
        else if (!field->default_bytes.data && !leat__avro_branch(field->type, LEAT_AVRO_NULL))
            return false;
    }
    return value->kind == LEAT_AVRO_RECORD || used == value->count;
}

static bool fits(const leat_avro_type *type, const leat_avro *value)
{
    switch (type->kind) {
    case LEAT_AVRO_INT: return value->integer >= INT32_MIN && value->integer <= INT32_MAX;
    case LEAT_AVRO_ENUM: return leat__avro_find(type, value->bytes, 0) != LEAT__AVRO_NONE;
    case LEAT_AVRO_FIXED: return !has_bytes(value) || value->bytes.size == type->size;
    case LEAT_AVRO_RECORD: return has_the_fields(type, value);
    default: return true;
    }
}

/* How well a branch does for a value; 0 if not at all. One that suits but does not fit is still
 * chosen last, since writing it then says what is wrong. */
static int merit(const leat_avro_type *branch, const leat_avro *value)
{
    if (!suits(branch, value)) return 0;
    if (value->type && strcmp(value->type->name, branch->name) == 0) return 4;
    if (!fits(branch, value)) return 1;
    return branch->kind == value->kind ? 3 : 2;
}

static size_t choose_branch(const leat_avro_type *type, const leat_avro *value)
{
    /* Nearly every value has its branch's type, or a kind that only one branch can have. */
    for (size_t i = 0; i < type->count; i++) {
        const leat_avro_type *branch = type->children[i].type;
        if (value->type ? branch == value->type
                        : branch->kind == value->kind && !leat__avro_is_named(branch))
            return i;
    }
    size_t best = LEAT__AVRO_NONE;
    int most = 0;
    for (size_t i = 0; i < type->count; i++) {
        int worth = merit(type->children[i].type, value);
        if (worth <= most) continue;
        most = worth;
        best = i;
    }
    return best;
}

static bool unsuited(writer *w, const leat_avro_type *type, const leat_avro *value)
{
    const leat_avro_type *given = value->type;
    const char *found = given ? leat__avro_meaning(given) : leat__avro_kind_name(value->kind);
    if (type->kind == LEAT_AVRO_UNION)
        return LEAT__FAULT(&w->fault, "no branch of the union takes %.200s", found);
    if (given && given->precision && type->precision)
        return LEAT__FAULT(&w->fault, "expected decimal(%d, %d), but found decimal(%d, %d)",
                           type->precision, type->scale, given->precision, given->scale);
    return LEAT__FAULT(&w->fault, "expected %.200s, but found %.200s", leat__avro_meaning(type),
                       found);
}

static bool write_real(writer *w, leat_avro_kind kind, const leat_avro *value)
{
    double real = is_integer(value) ? (double)value->integer : value->real;
    uint64_t bits;
    uint32_t half;
    if (kind == LEAT_AVRO_DOUBLE) {
        memcpy(&bits, &real, sizeof bits);
        put_word(w->out, bits, sizeof bits);
        return true;
    }
    float single = (float)real;
    if (isfinite(real) && !isfinite(single))
        return LEAT__FAULT(&w->fault, "%g does not fit in a float", real);
    memcpy(&half, &single, sizeof half);
    put_word(w->out, half, sizeof half);
    return true;
}

LEAT__INLINE bool write_bytes(writer *w, leat_avro_kind kind, size_t fixed_size, leat_bytes bytes)
{
    if (kind == LEAT_AVRO_STRING && leat__utf8_prefix(bytes) != bytes.size)
        return LEAT__FAULT(&w->fault, "the string is not UTF-8");
    if (kind == LEAT_AVRO_FIXED && bytes.size != fixed_size)
        return LEAT__FAULT(&w->fault, "expected %zu bytes, but found %zu", fixed_size, bytes.size);
    if (kind != LEAT_AVRO_FIXED) put_long(w->out, (int64_t)bytes.size);
    leat_buf_append(w->out, bytes);
    return true;
}

static bool write_decimal(writer *w, const leat_avro_type *type, const leat_avro *value)
{
    uint8_t room[LEAT__AVRO_DECIMAL_BYTES];
    int scale = value->kind == LEAT_AVRO_SCALED ? (int)value->count : 0;
    leat_bytes bytes = leat__avro_decimal_scaled(type, value->integer, scale, room);
    if (bytes.data) return write_bytes(w, type->kind, type->size, bytes);
    return LEAT__FAULT(&w->fault, "%" PRId64 " at scale %d does not fit in decimal(%d, %d)",
                       value->integer, scale, type->precision, type->scale);
}

static bool write_enum(writer *w, const leat_avro_type *type, const leat_avro *value)
{
    size_t index = leat__avro_find(type, value->bytes, value->count);
    if (index == LEAT__AVRO_NONE)
        return LEAT__FAULT(&w->fault, "%.200s has no symbol '%.*s'", type->name,
                           LEAT_FORMAT(value->bytes));
    put_long(w->out, (int64_t)index);
    return true;
}

static bool write_missing(writer *w, const leat__avro_child *field)
{
    leat_buf_append(w->out, field->default_bytes);
    if (field->default_bytes.data) return true;
    if (!leat__avro_branch(field->type, LEAT_AVRO_NULL))
        return LEAT__FAULT(&w->fault, "it is missing, and has no default");
    return write_value(w, field->type, &(leat_avro){.kind = LEAT_AVRO_NULL});
}

/* Says which member is one too many, or else nothing. */
static bool check_members(writer *w, const leat_avro_type *type, const leat_avro *value)
{
    for (size_t i = 0; value->kind == LEAT_AVRO_MEMBERS && i < value->count; i++) {
        const leat_avro_member *member = &value->members[i];
        size_t index = leat_avro_type_find(type, member->name);
        if (index == LEAT__AVRO_NONE)
            return LEAT__FAULT(&w->fault, "%.200s has no field '%.200s'", type->name, member->name);
        if (member_for(value, type, index) != &member->value)
            return LEAT__FAULT(&w->fault, "'%.200s' is given twice", member->name);
    }
    return true;
}

static bool write_record(writer *w, const leat_avro_type *type, const leat_avro *value)
{
    size_t used = 0;
    for (size_t i = 0; i < type->count; i++) {
        const leat__avro_child *field = &type->children[i];
        const leat_avro *member = member_for(value, type, i);
        used += member != NULL;
        /* A misspelt name is the likeliest reason why a field is missing. */
        if (!member && !field->default_bytes.data && !check_members(w, type, value)) return false;
        if (member && member->kind ? !write_value(w, field->type, member)
                                   : !write_missing(w, field))
            return leat__fault_in_field(&w->fault, leat_text(field->name));
    }
    return used == value->count || check_members(w, type, value);
}

static bool write_block(writer *w, const leat_avro_type *type, const leat_avro *value)
{
    const leat_avro_type *inner = type->children->type;
    if (value->count) put_long(w->out, value->count);
    for (size_t i = 0; i < value->count; i++) {
        if (type->kind == LEAT_AVRO_ARRAY) {
            if (!write_value(w, inner, &value->items[i])) return leat__fault_in_item(&w->fault, i);
            continue;
        }
        bool named = value->kind == LEAT_AVRO_MEMBERS;
        leat_bytes key = named ? leat_text(value->members[i].name) : value->items[2 * i].bytes;
        if (!write_bytes(w, LEAT_AVRO_STRING, 0, key) ||
            !write_value(w, inner, named ? &value->members[i].value : &value->items[2 * i + 1]))
            return leat__fault_in_field(&w->fault, key);
    }
    put_long(w->out, 0);
    return true;
}

static bool write_nested(writer *w, const leat_avro_type *type, const leat_avro *value)
{
    if (w->depth == LEAT_AVRO_MAX_DEPTH) return leat__avro_too_deep(&w->fault);
    w->depth++;
    bool good =
        type->kind == LEAT_AVRO_RECORD ? write_record(w, type, value) : write_block(w, type, value);
    w->depth--;
    return good;
}

static bool write_value(writer *w, const leat_avro_type *type, const leat_avro *value)
{
    if (w->out->size > w->most_bytes)
        return LEAT__FAULT(&w->fault, "it takes over %zu bytes", w->most_bytes);
    if (type->kind == LEAT_AVRO_UNION) {
        size_t index = choose_branch(type, value);
        if (index == LEAT__AVRO_NONE) return unsuited(w, type, value);
        put_long(w->out, (int64_t)index);
        type = type->children[index].type;
    }
    if (!suits(type, value)) return unsuited(w, type, value);
    switch (type->kind) {
    case LEAT_AVRO_NULL: return true;
    case LEAT_AVRO_BOOLEAN: leat__buf_put(w->out, (char)(value->integer != 0)); return true;
    case LEAT_AVRO_INT:
    case LEAT_AVRO_LONG:
        put_long(w->out, value->integer);
        return fits(type, value) ||
               LEAT__FAULT(&w->fault, "%" PRId64 " does not fit in an int", value->integer);
    case LEAT_AVRO_FLOAT:
    case LEAT_AVRO_DOUBLE: return write_real(w, type->kind, value);
    case LEAT_AVRO_ENUM: return write_enum(w, type, value);
    case LEAT_AVRO_STRING:
    case LEAT_AVRO_BYTES:
    case LEAT_AVRO_FIXED:
        return has_bytes(value) ? write_bytes(w, type->kind, type->size, value->bytes)
                                : write_decimal(w, type, value);
    default: return write_nested(w, type, value);
    }
}

leat_error *leat__avro_write(const leat_avro_type *type, const leat_avro *value, size_t most_bytes,
                             leat_buf *out)
{
    writer w = {out, .most_bytes = most_bytes};
    if (write_value(&w, type, value)) return out->failed ? leat_error_no_memory() : NULL;
    return leat_error_wrap(leat__fault_take(&w.fault), "cannot write %.200s", type->name);
}

leat_error *leat_avro_encode(const leat_avro_schema *schema, leat_avro value, leat_arena *arena,
                             leat_bytes *bytes)
{
    leat_buf out = leat_arena_buf(arena);
    leat_error *error = leat__avro_write(schema->root, &value, LEAT__AVRO_MOST_BYTES, &out);
    if (!error) *bytes = leat_buf_bytes(&out);
    return error;
}
