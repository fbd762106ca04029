/* From anyone's Avro to rows, with no tree of values between. A route pairs each of the writer's
 * types with its column. Fields are written as they come, and then put in the columns' order. */
#include "lake/rows/translate.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/avro_logical.h"
#include "base/text.h"
#include "lake/rows/columns.h"
#include "lake/rows/decimal.h"
#include "lake/rows/row.h"

#define FEW_COLUMNS 64

struct leat__route {
    const leat_avro_type *given; /* With its union. */
    const leat_avro_type *type;
    const leat__column *column; /* NULL: it is skipped. */
    leat__time_unit unit;
    bool strict;
    leat__route *children; /* One for each of the type's. */
    leat_bytes *absent;    /* A struct's, by column. */
};

struct leat__translator {
    leat_avro_schema *from;
    leat_arena arena;
    leat__route route;
};

typedef struct planner {
    leat_arena *arena;
    leat__fault *fault;
    bool strict;
} planner;

typedef leat__avro_walk walk;

static bool put_value(walk *w, const leat__route *route, leat_buf *out);

/* Planning. */

static bool plan(const planner *p, const leat_avro_type *given, const leat__column *column,
                 const leat_avro_type *declared, leat__route *route);

static bool converts(const leat_avro_type *type, const leat__column *column)
{
    leat__column_kind kind = leat__avro_column_kind(type);
    bool is_integer = kind == LEAT__COLUMN_INT || kind == LEAT__COLUMN_LONG;
    if (kind == column->kind) return true;
    switch (column->kind) {
    case LEAT__COLUMN_INT:
    case LEAT__COLUMN_LONG:
    case LEAT__COLUMN_FLOAT:
    case LEAT__COLUMN_DECIMAL:
    case LEAT__COLUMN_DATE: return is_integer;
    case LEAT__COLUMN_DOUBLE: return is_integer || kind == LEAT__COLUMN_FLOAT;
    case LEAT__COLUMN_TIMESTAMP: return kind == LEAT__COLUMN_LONG || type->kind == LEAT_AVRO_STRING;
    case LEAT__COLUMN_STRING: return kind == LEAT__COLUMN_BYTES || type->kind == LEAT_AVRO_STRING;
    case LEAT__COLUMN_BYTES: return type->kind == LEAT_AVRO_STRING;
    default: return false;
    }
}

const leat__avro_child *leat__declared_field(const leat_avro_type *record, const char *name)
{
    if (!record || record->kind != LEAT_AVRO_RECORD) return NULL;
    size_t index = leat__avro_find(record, leat_text(name), 0);
    return index == LEAT__AVRO_NONE ? NULL : &record->children[index];
}

static bool plan_fields(const planner *p, const leat_avro_type *declared, leat__route *route)
{
    const leat__column *parent = route->column;
    for (size_t i = 0; i < route->type->count; i++) {
        const leat__avro_child *field = &route->type->children[i];
        size_t slot = *field->name ? leat__column_find(parent, field->name) : SIZE_MAX;
        const leat__avro_child *own = leat__declared_field(declared, field->name);
        route->children[i].given = field->type;
        if (slot != SIZE_MAX && !plan(p, field->type, &parent->children[slot],
                                      own ? own->type : NULL, &route->children[i]))
            return leat__fault_in_field(p->fault, leat_text(field->name));
    }
    return true;
}

static bool plan_absences(const planner *p, const leat_avro_type *declared, leat__route *route)
{
    const leat__column *parent = route->column;
    route->absent = leat__arena_array(p->arena, parent->child_count, sizeof *route->absent);
    if (!route->absent) return leat__fault_no_memory(p->fault);
    for (size_t i = 0; i < parent->child_count; i++) {
        const leat__column *column = &parent->children[i];
        if (leat__declared_field(route->type, column->name)) continue;
        if (leat__absent_cell(leat__declared_field(declared, column->name), column, p->arena,
                              p->fault, &route->absent[i]) &&
            (route->absent[i].data ||
             LEAT__REFUSE(p->fault, "make the column nullable",
                          "it is required, but the writer's schema lacks it")))
            continue;
        return leat__fault_in_field(p->fault, leat_text(column->name));
    }
    return true;
}

/* All but a struct's absences. The columns end the recursion, even where the type has none. */
static bool plan_type(const planner *p, const leat_avro_type *given, const leat__column *column,
                      const leat_avro_type *declared, leat__route *route)
{
    char text[LEAT__TYPE_TEXT_BYTES];
    const leat_avro_type *type = leat__avro_without_null(given);
    *route = (leat__route){given, type, column, .strict = p->strict};
    if (type && type->kind == LEAT_AVRO_NULL) return true;
    if (!type || !converts(type, column))
        return LEAT__REFUSE(p->fault, "give the new type to a new nullable column",
                            "its column is %s, which cannot hold the writer's %.200s",
                            leat__column_type_text(column, text),
                            type ? leat__avro_meaning(type) : "union");
    bool has_unit = leat__avro_column_kind(type) == LEAT__COLUMN_TIMESTAMP || !declared;
    route->unit = leat__avro_time_unit(has_unit ? type : declared);
    if (column->kind < LEAT__COLUMN_STRUCT) return true;

    route->children = leat__arena_array(p->arena, type->count, sizeof *route->children);
    if (!route->children) return leat__fault_no_memory(p->fault);
    if (column->kind == LEAT__COLUMN_STRUCT) return plan_fields(p, declared, route);
    return plan(p, type->children->type, &column->children[column->child_count - 1],
                declared && declared->kind == type->kind ? declared->children->type : NULL,
                route->children);
}

static bool plan(const planner *p, const leat_avro_type *given, const leat__column *column,
                 const leat_avro_type *declared, leat__route *route)
{
    if (declared) declared = leat__avro_without_null(declared);
    return plan_type(p, given, column, declared, route) &&
           (route->type->kind != LEAT_AVRO_RECORD || plan_absences(p, declared, route));
}

bool leat__absent_cell(const leat__avro_child *field, const leat__column *column, leat_arena *arena,
                       leat__fault *fault, leat_bytes *cell)
{
    *cell = column->nullable ? LEAT_LITERAL("\0") : LEAT_NULL;
    if (!field || !field->default_bytes.data) return true;
    leat__route route;
    if (!plan(&(planner){arena, fault, true}, field->type, column, NULL, &route)) return false;
    walk w = leat__avro_walk_over(field->default_bytes, NULL);
    leat_buf out = leat_arena_buf(arena);
    if (!put_value(&w, &route, &out))
        return leat__fault_set(fault, leat_error_wrap(leat__fault_take(&w.fault), "its default"));
    *cell = leat_buf_bytes(&out);
    return !out.failed || leat__fault_no_memory(fault);
}

/* Scalars. */

static bool put_time(walk *w, const leat__route *route, const leat_avro *value, leat_buf *out)
{
    int64_t time = 0;
    bool good;
    if (route->column->kind == LEAT__COLUMN_DATE) {
        time = value->integer;
        good = route->strict ? leat__date_is_usual(time) : time == (int32_t)time;
    } else {
        good = (value->kind == LEAT_AVRO_STRING
                    ? leat__timestamp_from_text(value->bytes, &time)
                    : leat__timestamp_from_count(value->integer, route->unit, &time)) &&
               (!route->strict || leat__timestamp_is_usual(time));
    }
    leat__put_long(out, time);
    return good || LEAT__FAULT(&w->fault, "it is not a time in the years 1 to 9999");
}

static bool put_decimal(walk *w, const leat__column *column, const leat_avro *value, leat_buf *out)
{
    bool is_integer = value->kind == LEAT_AVRO_INT || value->kind == LEAT_AVRO_LONG;
    leat__unscaled number = is_integer ? value->integer : 0;
    return ((is_integer || leat__decimal_from_bytes(value->bytes, &number)) &&
            leat__decimal_shift(&number, column->scale - value->type->scale) &&
            leat__put_decimal(out, column, number)) ||
           LEAT__FAULT(&w->fault, "it does not fit in decimal(%d,%d)", column->precision,
                       column->scale);
}

static bool put_string(walk *w, const leat_avro *value, leat_buf *out)
{
    char uuid[LEAT__AVRO_UUID_TEXT_BYTES];
    leat_bytes text = value->bytes;
    if (value->kind == LEAT_AVRO_FIXED && value->type->logical == LEAT_AVRO_UUID)
        text = leat__avro_format_uuid(uuid, text.data);
    else if (value->kind != LEAT_AVRO_STRING && leat__utf8_prefix(text) != text.size)
        return LEAT__FAULT(&w->fault, "the string is not UTF-8");
    leat__put_sized(out, text);
    return true;
}

static bool put_scalar(walk *w, const leat__route *route, leat_buf *out)
{
    leat_avro value;
    if (!leat__avro_read(w, route->type, &value)) return false;
    bool is_real = value.kind == LEAT_AVRO_FLOAT || value.kind == LEAT_AVRO_DOUBLE;
    switch (route->column->kind) {
    case LEAT__COLUMN_BOOLEAN: leat__buf_put(out, (char)value.integer); return true;
    case LEAT__COLUMN_INT:
        leat__put_long(out, value.integer);
        return value.integer == (int32_t)value.integer ||
               LEAT__FAULT(&w->fault, "%" PRId64 " does not fit in an int", value.integer);
    case LEAT__COLUMN_LONG: leat__put_long(out, value.integer); return true;
    case LEAT__COLUMN_FLOAT:
        leat__put_float(out, is_real ? (float)value.real : (float)value.integer);
        return true;
    case LEAT__COLUMN_DOUBLE:
        leat__put_double(out, is_real ? value.real : (double)value.integer);
        return true;
    case LEAT__COLUMN_STRING: return put_string(w, &value, out);
    case LEAT__COLUMN_BYTES: leat__put_sized(out, value.bytes); return true;
    case LEAT__COLUMN_DECIMAL: return put_decimal(w, route->column, &value, out);
    default: return put_time(w, route, &value, out);
    }
}

/* Nested values. */

static bool put_cell(walk *w, const leat__route *route, bool is_null, leat_buf *out);

static bool read_is_null(walk *w, const leat__route *route, bool *is_null)
{
    const leat_avro_type *branch = route->given;
    if (branch->kind == LEAT_AVRO_UNION && !leat__avro_read_branch(w, route->given, &branch))
        return false;
    *is_null = branch->kind == LEAT_AVRO_NULL;
    return true;
}

static bool put_value(walk *w, const leat__route *route, leat_buf *out)
{
    bool is_null;
    return read_is_null(w, route, &is_null) && put_cell(w, route, is_null, out);
}

/* With `lenient`, a null that its column refuses is left for the caller to judge. */
static bool put_fields(walk *w, const leat__route *route, bool lenient, leat_buf *out,
                       leat__span *spans)
{
    for (size_t i = 0; i < route->type->count; i++) {
        const leat__route *field = &route->children[i];
        size_t start = out->size;
        bool is_null = false;
        bool good = field->column ? read_is_null(w, field, &is_null)
                                  : leat__avro_read(w, field->given, NULL);
        if (good && field->column) {
            bool left = lenient && is_null && !field->column->nullable;
            good = left || put_cell(w, field, is_null, out);
            spans[field->column - route->column->children] =
                left ? LEAT__SPAN_REFUSED_NULL : leat__span_since(out, start);
        }
        if (!good) return leat__fault_in_field(&w->fault, leat_text(route->type->children[i].name));
    }
    return true;
}

static bool put_struct(walk *w, const leat__route *route, leat_buf *out)
{
    size_t count = route->column->child_count, start = out->size;
    leat__span few[FEW_COLUMNS],
        *spans = count <= FEW_COLUMNS ? few : malloc(count * sizeof *spans);
    if (!spans) return leat__fault_no_memory(&w->fault);
    bool good = put_fields(w, route, false, out, spans);
    for (size_t i = 0; good && i < count; i++) {
        if (!route->absent[i].data) continue;
        spans[i] = (leat__span){out->size, route->absent[i].size};
        leat_buf_append(out, route->absent[i]);
    }
    if (good) leat__put_in_order(out, start, spans, count);
    if (spans != few) free(spans);
    return good;
}

static bool put_items(walk *w, const leat__route *route, leat_buf *out)
{
    static const leat_avro_type string = {.kind = LEAT_AVRO_STRING};
    bool keyed = route->column->kind == LEAT__COLUMN_MAP;
    size_t begun = leat__put_list_begin(out), count = 0, block;
    do {
        if (!leat__avro_read_block_count(w, &block)) return false;
        for (size_t end = count + block; count < end; count++) {
            leat_avro key = {0};
            if (keyed && !leat__avro_read(w, &string, &key))
                return leat__fault_in_item(&w->fault, count);
            if (keyed) leat__put_sized(out, key.bytes);
            if (!put_value(w, route->children, out))
                return keyed ? leat__fault_in_field(&w->fault, key.bytes)
                             : leat__fault_in_item(&w->fault, count);
        }
    } while (block);
    leat__put_list_end(out, begun, count);
    return true;
}

static bool put_cell(walk *w, const leat__route *route, bool is_null, leat_buf *out)
{
    const leat__column *column = route->column;
    if (column->nullable) leat__buf_put(out, is_null ? LEAT__CELL_NULL : LEAT__CELL_PRESENT);
    if (is_null) return column->nullable || LEAT__FAULT(&w->fault, "it is required, but null");
    if (column->kind < LEAT__COLUMN_STRUCT) return put_scalar(w, route, out);
    return column->kind == LEAT__COLUMN_STRUCT ? put_struct(w, route, out)
                                               : put_items(w, route, out);
}

static leat_error *finish(walk *w, bool good, const leat_buf *out)
{
    if (good && leat__binary_left(&w->wire))
        LEAT__FAULT(&w->fault, "%zu bytes follow the record", leat__binary_left(&w->wire));
    if (w->fault.error) return leat__fault_take(&w->fault);
    return out->failed ? leat_error_no_memory() : NULL;
}

/* The intake's calls, and everyone's. */

static leat_error *check_record(const leat_avro_type *type)
{
    if (type->kind == LEAT_AVRO_RECORD) return NULL;
    return leat_error_new(LEAT_ERR_SETTING, "a row must be a record, and not %.200s", type->name);
}

leat_error *leat__route_new(const leat_avro_type *from, const leat__column *root,
                            const leat_avro_type *declared, leat_arena *arena,
                            const leat__route **out)
{
    leat__fault fault = {0};
    leat_error *error = check_record(from);
    if (error) return error;
    leat__route *route = leat__arena_array(arena, 1, sizeof *route);
    if (!route) return leat_error_no_memory();
    if (plan_type(&(planner){arena, &fault, true}, from, root, declared, route)) *out = route;
    return leat__fault_take(&fault);
}

leat_error *leat__route_cells(const leat__route *route, leat_bytes avro, leat_buf *out,
                              leat__span *spans)
{
    walk w = leat__avro_walk_over(avro, NULL);
    return finish(&w, put_fields(&w, route, true, out, spans), out);
}

leat_error *leat__translator_new(leat_bytes from_text, const leat__schema *to,
                                 leat__translator **out)
{
    leat__fault fault = {0};
    leat__translator *translator = calloc(1, sizeof *translator);
    if (!translator) return leat_error_no_memory();
    leat_error *error = leat__avro_schema_new(from_text, NULL, true, &translator->from);
    if (!error && !(error = check_record(translator->from->root))) {
        plan(&(planner){&translator->arena, &fault, false}, translator->from->root, &to->root, NULL,
             &translator->route);
        error = leat__fault_take(&fault);
    }
    if (error)
        leat__translator_free(translator);
    else
        *out = translator;
    return error;
}

void leat__translator_free(leat__translator *translator)
{
    if (!translator) return;
    leat_avro_schema_free(translator->from);
    leat__arena_release(&translator->arena);
    free(translator);
}

leat_error *leat__translate(const leat__translator *translator, leat_bytes avro, leat_buf *out)
{
    size_t start = out->size;
    walk w = leat__avro_walk_over(avro, NULL);
    leat_error *error = finish(&w, put_struct(&w, &translator->route, out), out);
    if (error) out->size = start;
    return error;
}
