/* Where a table's columns come from, how they widen, and which reader a record goes to. The schema
 * only ever moves to a join of itself and another, and only once that has a layout. */
#include "lake/rows/intake.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "lake/rows/debezium.h"
#include "lake/rows/from_json.h"
#include "lake/rows/from_protobuf.h"
#include "lake/rows/keys.h"
#include "lake/rows/translate.h"

/* How the records of one Avro schema are read, or why they cannot be. It lasts as its layout does.
 */
typedef struct leat__avro_writer {
    struct leat__avro_writer *next;
    int32_t id;
    const leat_avro_type *event; /* NULL unless it is Debezium's. */
    const leat__route *route;
    const char *problem;
} writer;

struct leat__intake {
    const leat__table_spec *spec;
    leat__column_claim *claim;
    void *user;

    /* The table as the sink's own columns would have it, and their record if they are Avro's. Both
     * are NULL until a subject is fetched, and for good where the table follows its writers. */
    const leat__schema *wanted;
    const leat_avro_type *declared;
    leat__layout *layout; /* NULL while there is no schema. */
    leat_buf schemas;     /* Of pointers to all that an edit may have had. */

    leat_avro_schema *own;
    leat__schema *message_schema;
    leat_avro_schema *message_avro;
    leat_registry_codec *codec;
};

static bool is_debezium(const leat__intake *intake)
{
    return intake->spec->options.flags & LEAT_LAKE_DEBEZIUM;
}

/* The schema. */

/* Takes `schema`. move_to() has made room for its own and one more. */
static void keep(leat__intake *intake, leat__schema *schema)
{
    leat_buf_append(&intake->schemas, (leat_bytes){&schema, sizeof schema});
}

/* Takes `schema`. An equal one is kept in its place, so edits of one schema have one pointer. */
static leat_error *move_to(leat__intake *intake, leat__schema *schema, const leat__schema *wanted,
                           const leat_avro_type *declared)
{
    const leat__schema *current = leat__intake_schema(intake);
    bool same = current && strcmp(current->text, schema->text) == 0;
    leat__layout *layout = NULL;
    leat_error *error =
        leat_buf_reserve(&intake->schemas, 2 * sizeof schema) ? NULL : leat_error_no_memory();
    if (!error && (!same || wanted != intake->wanted))
        error =
            leat__row_layout_new(intake->spec, same ? current : schema, wanted, declared, &layout);
    if (error || same)
        leat__schema_free(schema);
    else
        keep(intake, schema);
    if (!layout) return error;
    leat__row_layout_free(intake->layout);
    intake->layout = layout;
    intake->wanted = wanted;
    intake->declared = declared;
    return NULL;
}

/* Joins in a table of the columns `own`. If they are the sink's, they limit what input can set. */
static leat_error *widen(leat__intake *intake, const leat__column *own, bool is_sinks,
                         const leat_avro_type *declared)
{
    const leat__schema *current = leat__intake_schema(intake);
    leat__schema *table = NULL, *joined;
    leat_error *error = leat__table_schema(intake->spec, own, &table);
    if (!error) error = leat__schema_join(current ? current : table, table, &joined);
    if (!error)
        error = move_to(intake, joined, is_sinks ? table : NULL, is_sinks ? declared : NULL);
    if (!error && is_sinks)
        keep(intake, table);
    else
        leat__schema_free(table);
    return error;
}

static leat_error *widen_by_avro(leat__intake *intake, const leat_avro_type *type,
                                 leat__nullable_fields nullable)
{
    const leat_avro_type *row = is_debezium(intake) ? leat__debezium_row_type(type) : NULL;
    leat_arena arena = {0};
    leat__column own;
    if (row) type = row;
    leat_error *error = leat__columns_from_avro(type, nullable, &arena, &own);
    if (!error) error = widen(intake, &own, nullable != LEAT__NULLABLE_ALL, type);
    leat__arena_release(&arena);
    return error;
}

static leat_error *fetch_subject(leat__intake *intake)
{
    const leat_lake_options *options = &intake->spec->options;
    const leat_registry_schema *latest;
    leat_error *error = leat_registry_latest(options->registry, options->subject, &latest);
    if (!error)
        error =
            latest->avro
                ? widen_by_avro(intake, latest->avro->root, LEAT__NULLABLE_DEFAULTED)
                : leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "its latest schema is not Avro"),
                                 "give the sink a `schema`");
    /* No fault of the record that happens to come first. */
    if (leat_error_get_code(error) == LEAT_ERR_BAD_RECORD)
        error = leat__error_recode(error, LEAT_ERR_SETTING);
    return leat_error_wrap(error, "taking the columns from the subject '%s'", options->subject);
}

const leat__schema *leat__intake_schema(const leat__intake *intake)
{
    return intake->layout ? intake->layout->schema : NULL;
}

leat_error *leat__intake_resume(leat__intake *intake, leat_bytes schema_text)
{
    const leat__schema *current = leat__intake_schema(intake);
    leat__schema *earlier = NULL, *joined;
    leat_error *error = leat__schema_parse(schema_text, intake->spec->name, &earlier);
    if (!error) error = leat__schema_join(earlier, current ? current : earlier, &joined);
    if (!error) error = move_to(intake, joined, intake->wanted, intake->declared);
    leat__schema_free(earlier);
    return leat_error_wrap(error, "the sink's schema does not fit the table's");
}

/* Avro, which protobuf is turned into as well. */

static leat_error *plan(leat__intake *intake, const leat_avro_type *type, writer *way)
{
    leat_error *error;
    if (is_debezium(intake)) {
        way->event = type;
        if (!(type = leat__debezium_row_type(type))) return leat__debezium_no_event();
    }
    if (!intake->wanted &&
        (error = widen_by_avro(intake, way->event ? way->event : type, LEAT__NULLABLE_ALL)))
        return error;
    leat__layout *layout = intake->layout;
    assert(layout);
    return leat__route_new(type, &layout->input, layout->declared, &layout->arena, &way->route);
}

static leat_error *find_writer(leat__intake *intake, int32_t id, const leat_avro_type *type,
                               writer *out)
{
    for (const writer *known = intake->layout ? intake->layout->writers : NULL; known;
         known = known->next) {
        if (known->id != id) continue;
        *out = *known;
        return known->problem ? leat_error_new(LEAT_ERR_BAD_RECORD, "%s", known->problem) : NULL;
    }
    *out = (writer){.id = id};
    leat_error *error = leat__blame_record(plan(intake, type, out));
    leat__layout *layout = intake->layout;
    if (!layout || leat_error_get_code(error) == LEAT_ERR_NO_MEMORY) return error;
    if (error) out->problem = leat__arena_string(&layout->arena, leat_error_message(error));
    writer *fresh = leat__arena_array(&layout->arena, 1, sizeof *fresh);
    if (fresh && (!error || out->problem)) {
        *fresh = *out;
        fresh->next = layout->writers;
        layout->writers = fresh;
    }
    return error;
}

static leat_error *read_avro(leat__intake *intake, int32_t id, const leat_avro_type *type,
                             leat__change change, leat_arena *scratch, leat__edit *out)
{
    writer way;
    if (is_debezium(intake) && leat__debezium_is_heartbeat(type)) return NULL;
    leat_error *error = find_writer(intake, id, type, &way);
    if (!error && way.event)
        error = leat__debezium_open_avro(intake->spec, way.event, scratch, &change);
    if (error || change.action == LEAT_LAKE_SKIP) return error;
    leat__layout *layout = intake->layout;
    leat__edit_begin(layout);
    error = leat__route_cells(way.route, change.row, &layout->row, layout->spans);
    return error ? error : leat__edit_finish(layout, &change, out);
}

/* Leaves the payload in `*bytes`. */
static leat_error *unframe(leat_registry *registry, leat_bytes *bytes,
                           const leat_registry_schema **schema)
{
    int32_t id;
    leat_error *error = leat_registry_unframe(*bytes, &id, bytes);
    if (error) return error;
    /* As the registry's codecs have it: only a record's own fault can reject it. */
    if ((error = leat_registry_get(registry, id, schema)))
        return leat_error_get_code(error) == LEAT_ERR_BAD_RECORD
                   ? error
                   : leat__error_recode(error, LEAT_ERR_UNAVAILABLE);
    if ((*schema)->avro) return NULL;
    return leat_error_new(LEAT_ERR_BAD_RECORD, "schema %" PRId32 " is not Avro", id);
}

static leat_error *take_avro(leat__intake *intake, leat__change change, leat_arena *scratch,
                             leat__edit *out)
{
    leat_registry *registry = intake->spec->options.registry;
    if (!registry) return read_avro(intake, 0, intake->own->root, change, scratch, out);
    const leat_registry_schema *schema;
    leat_error *error = unframe(registry, &change.row, &schema);
    if (error) return error;
    error = read_avro(intake, schema->id, schema->avro->root, change, scratch, out);
    return error ? leat_error_wrap(error, "schema %" PRId32, schema->id) : NULL;
}

static leat_error *take_protobuf(leat__intake *intake, leat__change change, leat_arena *scratch,
                                 leat__edit *out)
{
    ProtobufCMessage *message;
    leat_error *error =
        intake->codec
            ? leat_registry_decode_protobuf(intake->codec, change.row, scratch, &message)
            : leat_protobuf_decode(intake->spec->options.message, change.row, scratch, &message);
    leat_buf row = leat_arena_buf(scratch);
    if (!error) error = leat__row_from_protobuf(intake->message_schema, message, scratch, &row);
    if (error) return error;
    change.row = leat_buf_bytes(&row);
    return read_avro(intake, 0, intake->message_avro->root, change, scratch, out);
}

/* JSON. */

/* `*adoptable` is the row's object, if that is put and has unknown fields. */
static leat_error *read_json(leat__intake *intake, const leat_record *record,
                             leat_lake_action action, leat_arena *scratch, leat_bytes *adoptable,
                             leat__edit *out)
{
    leat__change change = {record->value, .action = action};
    leat__layout *layout = intake->layout;
    bool has_more = false;
    leat_error *error =
        is_debezium(intake) ? leat__debezium_open_json(layout, scratch, &change) : NULL;
    if (error || change.action == LEAT_LAKE_SKIP) return error;
    leat__edit_begin(layout);
    if ((error = leat__cells_from_json(layout, &change, scratch, &has_more)) ||
        (error = leat__edit_finish(layout, &change, out)))
        return error;
    if (has_more && out->kind == LEAT__EDIT_PUT) *adoptable = change.row;
    return NULL;
}

/* Only a record that is good so far can add columns; it is then read again. */
static leat_error *take_json(leat__intake *intake, const leat_record *record,
                             leat_lake_action action, leat_arena *scratch, leat__edit *out)
{
    leat_bytes object = LEAT_NULL;
    leat__schema *wider;
    leat_error *error = intake->wanted ? NULL : fetch_subject(intake);
    if (!error) error = read_json(intake, record, action, scratch, &object, out);
    if (error || !object.data || !(intake->spec->options.flags & LEAT_LAKE_ADOPT_FIELDS))
        return error;
    error =
        leat__adopt_fields(intake->layout, object, intake->claim, intake->user, scratch, &wider);
    if (error || !wider) return error;
    error = leat__blame_record(move_to(intake, wider, intake->wanted, intake->declared));
    return error ? error : read_json(intake, record, action, scratch, &object, out);
}

/* Null values. */

/* Gives a key in the registry's wire format as text, or as JSON if it is no string. */
static leat_error *unframe_key(leat_registry *registry, leat_arena *scratch, leat_bytes *key)
{
    const leat_registry_schema *schema;
    leat_avro value;
    leat_error *error = unframe(registry, key, &schema);
    if (!error) error = leat_avro_decode(schema->avro, *key, scratch, &value);
    if (error || leat_avro_to_bytes(value, key)) return error;
    leat_buf json = leat_arena_buf(scratch);
    if (value.kind != LEAT_AVRO_NULL) leat_avro_put_json(&json, NULL, value);
    *key = leat_buf_bytes(&json);
    return json.failed ? leat_error_no_memory() : NULL;
}

static leat_error *take_null(leat__intake *intake, leat_bytes key, leat_lake_action action,
                             leat_arena *scratch, leat__edit *out)
{
    const leat__table_spec *spec = intake->spec;
    if (is_debezium(intake)) return NULL;
    if (!spec->key_count) return leat_error_wrap(leat__edit_needs_key(), "the value is null");
    if (action == LEAT_LAKE_SOFT_DELETE)
        return leat_error_new(LEAT_ERR_BAD_RECORD, "the value is null, but a soft delete needs it");
    leat_error *error = NULL;
    if (spec->options.registry && key.size && !*(const char *)key.data)
        error = unframe_key(spec->options.registry, scratch, &key);
    if (!error) error = leat__key_of_record(spec, intake->layout, key, scratch, out);
    out->kind = LEAT__EDIT_ERASE;
    return leat_error_wrap(error, "the key of a null value");
}

leat_error *leat__intake_take(leat__intake *intake, const leat_record *record,
                              leat_lake_action action, leat_arena *scratch, leat__edit *out)
{
    leat__change change = {record->value, .action = action};
    *out = (leat__edit){LEAT__EDIT_NONE, LEAT_LITERAL(""), .partition = LEAT_LITERAL("")};
    leat_error *error;
    if ((unsigned)action > LEAT_LAKE_SKIP)
        error = leat_error_fix(leat_error_new(LEAT_ERR_CALLBACK, "`classify` gave %d", (int)action),
                               "return a leat_lake_action");
    else if (action == LEAT_LAKE_SKIP)
        error = NULL;
    else if (!record->value.data)
        error = take_null(intake, record->key, action, scratch, out);
    else if (intake->spec->options.format == LEAT_LAKE_JSON)
        error = take_json(intake, record, action, scratch, out);
    else if (intake->spec->options.format == LEAT_LAKE_AVRO)
        error = take_avro(intake, change, scratch, out);
    else
        error = take_protobuf(intake, change, scratch, out);
    out->schema = leat__intake_schema(intake);
    return error;
}

/* Its life. */

static leat_error *read_message(leat__intake *intake)
{
    const leat_lake_options *options = &intake->spec->options;
    leat_error *error =
        leat__schema_from_protobuf(options->message, intake->spec->name, &intake->message_schema);
    if (error || options->format != LEAT_LAKE_PROTOBUF) return error;
    error = leat_avro_schema_parse(leat_text(intake->message_schema->text), NULL,
                                   &intake->message_avro);
    if (error || !options->registry) return error;
    return leat_registry_codec_new(
        options->registry, LEAT_REGISTRY_CODEC(.protobuf = options->message), &intake->codec);
}

static leat_error *start(leat__intake *intake)
{
    const leat_lake_options *options = &intake->spec->options;
    leat_error *error = options->message ? read_message(intake) : NULL;
    if (error) return error;
    if (options->schema) {
        error = leat_avro_schema_parse(leat_text(options->schema), NULL, &intake->own);
        if (!error) error = widen_by_avro(intake, intake->own->root, LEAT__NULLABLE_UNIONS);
    } else if (options->message) {
        error = widen(intake, &intake->message_schema->root, true, NULL);
    }
    /* Where every record has one schema, a mismatch is no record's fault. */
    const leat_avro_schema *only = options->format == LEAT_LAKE_AVRO && !options->registry
                                       ? intake->own
                                       : intake->message_avro;
    if (error || !only) return error;
    writer way;
    return leat__error_recode(find_writer(intake, 0, only->root, &way), LEAT_ERR_SETTING);
}

leat_error *leat__intake_new(const leat__table_spec *spec, leat__column_claim *claim, void *user,
                             leat__intake **out)
{
    leat__intake *intake = malloc(sizeof *intake);
    if (!intake) return leat_error_no_memory();
    *intake = (leat__intake){spec, claim, .user = user};
    leat_error *error = start(intake);
    if (error)
        leat__intake_free(intake);
    else
        *out = intake;
    return error;
}

void leat__intake_free(leat__intake *intake)
{
    if (!intake) return;
    leat__schema **schemas = (void *)intake->schemas.data;
    for (size_t i = 0; i < intake->schemas.size / sizeof *schemas; i++)
        leat__schema_free(schemas[i]);
    leat_buf_free(&intake->schemas);
    leat__row_layout_free(intake->layout);
    leat_avro_schema_free(intake->own);
    leat__schema_free(intake->message_schema);
    leat_avro_schema_free(intake->message_avro);
    leat_registry_codec_free(intake->codec);
    free(intake);
}
