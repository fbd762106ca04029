/* An event is {"before": ROW, "after": ROW, "source": {...}, "op": "u"}. Connect's JSON converter
 * may wrap it as {"schema": ..., "payload": EVENT}. A heartbeat has only `ts_ms`. */
#include "lake/rows/debezium.h"

#include "lake/rows/decimal.h"
#include "lake/rows/translate.h"

/* In either format. A row that is null or missing has null bytes. */
typedef struct event {
    leat_bytes op, before, after;
    bool has_order;
    int64_t order;
} event;

leat_error *leat__debezium_no_event(void)
{
    return leat_error_fix(
        leat_error_new(LEAT_ERR_BAD_RECORD, "it is no change event, which has `op` and `after`"),
        "take ExtractNewRecordState out of the connector, or LEAT_LAKE_DEBEZIUM out of the sink");
}

static leat_error *decide(const leat__table_spec *spec, const event *given, leat__change *change)
{
    char op = given->op.size == 1 ? *(const char *)given->op.data : '?';
    switch (op) {
    case 'c':
    case 'r':
    case 'u': change->row = given->after; break;
    case 'd':
        change->row = given->before;
        if (change->action == LEAT_LAKE_PUT) change->action = LEAT_LAKE_DELETE;
        break;
    case 'm': change->action = LEAT_LAKE_SKIP; return NULL; /* A message in PostgreSQL's log. */
    case 't':
        return leat_error_fix(
            leat_error_new(LEAT_ERR_BAD_RECORD, "the source table was truncated, which the sink "
                                                "cannot follow, as the event names no rows"),
            "write a new table from a new snapshot, and empty tables with DELETE");
    default: return leat_error_new(LEAT_ERR_BAD_RECORD, "field 'op': expected c, r, u or d");
    }
    if (!change->row.data)
        return leat_error_new(LEAT_ERR_BAD_RECORD,
                              "field '%s': an event with op '%c' needs its row",
                              op == 'd' ? "before" : "after", op);
    if (spec->source_ordering && !given->has_order)
        return leat_error_new(LEAT_ERR_BAD_RECORD,
                              "field 'source.%s': the ordering value is missing, or is no long",
                              spec->source_ordering);
    change->source_order = given->order;
    return NULL;
}

/* JSON. */

static leat_bytes text_at(leat_json object, const char *name, leat_arena *scratch)
{
    leat_bytes text;
    return leat_json_to_string(leat_json_field(object, name), scratch, &text) ? text : LEAT_NULL;
}

static void learn_field(leat__rule *rule, leat_json field, leat_arena *scratch)
{
    leat__column_kind kind;
    leat__unscaled scale;
    leat__connect_time(text_at(field, "name", scratch), &kind, &rule->unit);
    rule->base64 = !leat_bytes_equal(text_at(field, "type", scratch), LEAT_LITERAL("string"));
    leat_bytes text = text_at(leat_json_field(field, "parameters"), "scale", scratch);
    if (text.data && leat__decimal_from_text(text, 0, &scale) && scale == (int)scale)
        rule->scale = (int)scale;
}

/* Every event repeats its schema, so only a change is looked into. */
static leat_error *learn_encodings(leat__layout *layout, leat_json schema, leat_arena *scratch)
{
    if (leat_bytes_compare(leat_buf_bytes(&layout->connect_schema), schema.text) == 0) return NULL;
    leat_buf_clear(&layout->connect_schema);
    for (size_t i = 0; i < layout->input.child_count; i++)
        leat__rule_reset_encoding(&layout->rule.children[i], layout->spec);
    leat_json parts = leat_json_field(schema, "fields"), part, fields = {0}, field;
    for (size_t cursor = 0; leat_json_next(parts, &cursor, NULL, &part);)
        if (leat_bytes_equal(text_at(part, "field", scratch), LEAT_LITERAL("after")))
            fields = leat_json_field(part, "fields");
    for (size_t cursor = 0; leat_json_next(fields, &cursor, NULL, &field);) {
        leat_bytes name = text_at(field, "field", scratch);
        leat__rule *rule = name.data ? leat__rule_find(&layout->rule, name) : NULL;
        if (rule) learn_field(rule, field, scratch);
    }
    leat_buf_append(&layout->connect_schema, schema.text);
    return scratch->failed || layout->connect_schema.failed ? leat_error_no_memory() : NULL;
}

static bool is_json_heartbeat(leat_bytes text)
{
    leat_json object = {0}, name;
    size_t cursor = 0;
    leat_error_free(leat_json_parse(text, &object));
    return leat_json_next(object, &cursor, &name, NULL) &&
           leat_bytes_equal(name.text, LEAT_LITERAL("\"ts_ms\"")) &&
           !leat_json_next(object, &cursor, NULL, NULL);
}

static leat_bytes row_of(leat_json value)
{
    return value.type == LEAT_JSON_OBJECT ? value.text : LEAT_NULL;
}

leat_error *leat__debezium_open_json(leat__layout *layout, leat_arena *scratch,
                                     leat__change *change)
{
    enum {
        OP,
        BEFORE,
        AFTER,
        SOURCE,
        SCHEMA,
        PAYLOAD,
        PARTS
    };
    static const char *const names[] = {"op",     "before",  "after", "source",
                                        "schema", "payload", NULL};
    leat_json parts[PARTS], schema = {0};
    leat_bytes text = change->row;
    leat_error *error = leat_json_pick(text, names, parts);
    if (error) return error;
    bool is_wrapped = !parts[OP].type && parts[SCHEMA].type && parts[PAYLOAD].type;
    bool is_tombstone = is_wrapped && parts[PAYLOAD].type == LEAT_JSON_NULL;
    if (is_wrapped && !is_tombstone) {
        schema = parts[SCHEMA];
        text = parts[PAYLOAD].text;
        if ((error = leat_json_pick(text, names, parts)))
            return leat_error_wrap(error, "field 'payload'");
    }
    if (!parts[OP].type) {
        if (!is_tombstone && !is_json_heartbeat(text)) return leat__debezium_no_event();
        change->action = LEAT_LAKE_SKIP;
        return NULL;
    }
    event given = {.before = row_of(parts[BEFORE]), .after = row_of(parts[AFTER])};
    const char *ordering = layout->spec->source_ordering;
    leat_json_to_string(parts[OP], scratch, &given.op);
    given.has_order =
        ordering && leat_json_to_int64(leat_json_field(parts[SOURCE], ordering), &given.order);
    error = learn_encodings(layout, schema, scratch);
    return error ? error : decide(layout->spec, &given, change);
}

/* Avro. */

static const leat_avro_type *type_at(const leat_avro_type *record, const char *name)
{
    const leat__avro_child *field = leat__declared_field(record, name);
    return field ? leat__avro_without_null(field->type) : NULL;
}

const leat_avro_type *leat__debezium_row_type(const leat_avro_type *type)
{
    const leat_avro_type *row = type_at(type, "after");
    return row && row->kind == LEAT_AVRO_RECORD && type_at(type, "op") ? row : NULL;
}

bool leat__debezium_is_heartbeat(const leat_avro_type *type)
{
    return type->count == 1 && type_at(type, "ts_ms");
}

/* Only the bytes of the row type count as a row. */
static bool read_row(leat__avro_walk *walk, const leat_avro_type *type, const leat_avro_type *row,
                     leat_bytes *out)
{
    if (type->kind == LEAT_AVRO_UNION && !leat__avro_read_branch(walk, type, &type)) return false;
    const uint8_t *start = walk->wire.at;
    if (!leat__avro_read(walk, type, NULL)) return false;
    if (type == row) *out = (leat_bytes){start, (size_t)(walk->wire.at - start)};
    return true;
}

static bool read_part(leat__avro_walk *walk, const leat__avro_child *field,
                      const leat_avro_type *row, const char *ordering, event *given)
{
    leat_avro value;
    if (strcmp(field->name, "before") == 0) return read_row(walk, field->type, row, &given->before);
    if (strcmp(field->name, "after") == 0) return read_row(walk, field->type, row, &given->after);
    if (!leat__avro_read(walk, field->type, &value)) return false;
    if (strcmp(field->name, "op") == 0 && !leat_avro_to_bytes(value, &given->op))
        given->op = LEAT_NULL;
    if (ordering && strcmp(field->name, "source") == 0)
        given->has_order = leat_avro_to_int64(leat_avro_field(value, ordering), &given->order);
    return true;
}

leat_error *leat__debezium_open_avro(const leat__table_spec *spec, const leat_avro_type *type,
                                     leat_arena *scratch, leat__change *change)
{
    const leat_avro_type *row = leat__debezium_row_type(type);
    leat__avro_walk walk = leat__avro_walk_over(change->row, scratch);
    event given = {0};
    for (size_t i = 0; i < type->count; i++) {
        if (read_part(&walk, &type->children[i], row, spec->source_ordering, &given)) continue;
        leat__fault_in_field(&walk.fault, leat_text(type->children[i].name));
        return leat__fault_take(&walk.fault);
    }
    if (!leat__binary_left(&walk.wire)) return decide(spec, &given, change);
    return leat_error_new(LEAT_ERR_BAD_RECORD, "%zu bytes follow the event",
                          leat__binary_left(&walk.wire));
}
