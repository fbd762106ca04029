/* `leat lake show`. It reads the timeline and lists the files, and opens none of those. */
#include "cli/command_flags.h"
#include "cli/command_lake.h"
#include "cli/command_lake_savepoint.h"
#include "cli/command_print.h"
#include "lake/hudi/body.h"
#include "lake/read/view.h"
#include "lake/sink/commit.h"

static const struct fact {
    const char *name, *property, *older_property;
} facts[] = {{"name", "hoodie.table.name", NULL},
             {"type", "hoodie.table.type", NULL},
             {"version", "hoodie.table.version", NULL},
             {"key", "hoodie.table.recordkey.fields", NULL},
             {"ordering", "hoodie.table.ordering.fields", "hoodie.table.precombine.field"},
             {"partition_by", "hoodie.table.partition.fields", NULL},
             {0}};

static const char *value_of(const leat_lake_table *table, const struct fact *fact)
{
    const char *value = leat_lake_property(table, fact->property);
    return value || !fact->older_property ? value : leat_lake_property(table, fact->older_property);
}

/* What the public view does not tell. */
typedef struct extras {
    const char **watermarks; /* For each instant of the timeline; or NULL. */
    const char *watermark;   /* Of the view's commit; or NULL. */
    leat__savepoints savepoints;
    leat_arena arena;
} extras;

/* A commit may have been trimmed since, and one that is outside the view may be damaged. */
static leat_error *read_watermark(leat_objects *table, const leat__instant *commit,
                                  leat_arena *arena, const char **watermark)
{
    leat_arena scratch = {0};
    leat_json body = {0};
    leat_error *error =
        leat__body_load(table, commit->files[LEAT__INSTANT_COMPLETED], &scratch, &body);
    const char *text = error ? "" : leat__commit_notes_of(body, &scratch).watermark;
    if (*text) *watermark = leat__arena_string(arena, text);
    leat__arena_release(&scratch);
    leat_error_code code = leat_error_get_code(error);
    if (code != LEAT_ERR_NOT_FOUND && code != LEAT_ERR_CORRUPT) return error;
    leat_error_free(error);
    return NULL;
}

static leat_error *read_extras(const leat__lake_reading *reading, extras *out)
{
    const leat__history *history = &reading->view->history;
    const leat__timeline *timeline = &history->timeline;
    out->watermarks = leat__arena_array(&out->arena, timeline->count + 1, sizeof *out->watermarks);
    leat_error *error = out->watermarks ? NULL : leat_error_no_memory();
    for (size_t i = 0; out->watermarks && i < timeline->count && !error; i++) {
        const leat__instant *instant = &timeline->instants[i];
        if (leat__is_commit(instant))
            error = read_watermark(reading->objects, instant, &out->arena, &out->watermarks[i]);
        if (instant == history->newest) out->watermark = out->watermarks[i];
    }
    return error ? error
                 : leat__savepoints_read(reading->objects, timeline, &out->arena, &out->savepoints);
}

static leat_error *print_json(const leat__lake_reading *reading, const extras *more)
{
    leat_buf out = {0};
    const leat_lake_view *view = reading->view;
    const leat_avro_schema *schema = leat_lake_view_schema(view);
    leat_json_begin_object(&out, NULL);
    for (const struct fact *fact = facts; fact->name; fact++)
        leat_json_put_string(&out, fact->name, leat_text(value_of(reading->table, fact)));
    leat_json_put_string(&out, "commit", leat_text(leat_lake_view_commit(view)));
    leat_json_put_string(&out, "watermark", leat_text(more->watermark));
    leat_json_put_raw(&out, "schema", leat_text(schema ? leat_avro_schema_text(schema) : "null"));

    leat_json_begin_array(&out, "timeline");
    const leat_lake_instant *instant;
    for (size_t i = 0; (instant = leat_lake_view_instant(view, i)); i++) {
        leat_json_begin_object(&out, NULL);
        leat_json_put_string(&out, "instant", leat_text(instant->time));
        leat_json_put_string(&out, "action", leat_text(instant->action));
        leat_json_put_string(&out, "state", leat_text(instant->state));
        leat_json_put_string(&out, "completion", leat_text(instant->completion));
        leat_json_put_string(&out, "watermark", leat_text(more->watermarks[i]));
        leat_json_end_object(&out);
    }
    leat_json_end_array(&out);
    leat__put_savepoints(&out, more->savepoints);

    leat_json_begin_array(&out, "files");
    const leat_lake_file *file;
    for (size_t i = 0; (file = leat_lake_view_file(view, i)); i++) {
        leat_json_begin_object(&out, NULL);
        leat_json_put_string(&out, "name", leat_text(file->name));
        leat_json_put_string(&out, "kind", leat_text(file->is_log ? "log" : "base"));
        leat_json_put_string(&out, "partition", leat_text(file->partition));
        leat_json_put_string(&out, "group", leat_text(file->group));
        leat_json_put_int64(&out, "bytes", (int64_t)file->bytes);
        leat_json_end_object(&out);
    }
    leat_json_end_array(&out);
    leat_json_end_object(&out);
    leat_error *error = leat__print_document(&out);
    leat_buf_free(&out);
    return error;
}

/* Such as "list<struct<sku: string, price: decimal(12,3)?>>". */
static void put_type(leat_buf *out, const leat_avro_type *type)
{
    leat_avro_kind kind = leat_avro_type_kind(type);
    leat_avro_logical logical = leat_avro_type_logical(type);
    if (kind == LEAT_AVRO_UNION) {
        put_type(out, leat_avro_type_child(type, 1));
        leat_buf_printf(out, "?");
    } else if (logical == LEAT_AVRO_DECIMAL) {
        leat_buf_printf(out, "decimal(%d,%d)", leat_avro_type_precision(type),
                        leat_avro_type_scale(type));
    } else if (logical) {
        leat_buf_printf(out, "%s", logical == LEAT_AVRO_DATE ? "date" : "timestamp");
    } else if (kind == LEAT_AVRO_RECORD) {
        leat_buf_printf(out, "struct<");
        for (size_t i = 0; i < leat_avro_type_count(type); i++) {
            leat_buf_printf(out, "%s%s: ", i ? ", " : "", leat_avro_type_child_name(type, i));
            put_type(out, leat_avro_type_child(type, i));
        }
        leat_buf_printf(out, ">");
    } else if (kind == LEAT_AVRO_ARRAY || kind == LEAT_AVRO_MAP) {
        leat_buf_printf(out, "%s<", kind == LEAT_AVRO_MAP ? "map" : "list");
        put_type(out, leat_avro_type_child(type, 0));
        leat_buf_printf(out, ">");
    } else {
        leat_buf_printf(out, "%s", leat_avro_type_name(type));
    }
}

/* `headings` ends with NULL. */
static leat__text_table begin_table(const char *const *headings)
{
    leat__text_table table = {0};
    size_t count = 0;
    while (headings[count])
        count++;
    table.columns = count;
    for (size_t i = 0; i < count; i++)
        leat__text_table_add(&table, "%s", headings[i]);
    leat__print_line("%s", "");
    return table;
}

static leat_error *print_columns(const leat_avro_schema *schema)
{
    leat__text_table table = begin_table(LEAT_LIST("COLUMN", "TYPE"));
    const leat_avro_type *root = leat_avro_schema_root(schema);
    leat_buf type = {0};
    for (size_t i = 0; i < leat_avro_type_count(root); i++) {
        leat_buf_clear(&type);
        put_type(&type, leat_avro_type_child(root, i));
        table.cells.failed |= type.failed;
        leat__text_table_add(&table, "%s", leat_avro_type_child_name(root, i));
        leat__text_table_add(&table, "%s", type.failed ? "" : type.data);
    }
    leat_buf_free(&type);
    return leat__text_table_print(&table);
}

static leat_error *print_timeline(const leat_lake_view *view, const extras *more)
{
    leat__text_table table = begin_table(LEAT_LIST("INSTANT", "ACTION", "STATE", "WATERMARK"));
    const leat_lake_instant *instant;
    for (size_t i = 0; (instant = leat_lake_view_instant(view, i)); i++) {
        leat__text_table_add(&table, "%s", instant->time);
        leat__text_table_add(&table, "%s", instant->action);
        leat__text_table_add(&table, "%s%s%s", instant->state, instant->completion ? " at " : "",
                             instant->completion ? instant->completion : "");
        leat__text_table_add(&table, "%s", more->watermarks[i] ? more->watermarks[i] : "");
    }
    return leat__text_table_print(&table);
}

static leat_error *print_files(const leat_lake_view *view)
{
    leat__text_table table = begin_table(LEAT_LIST("KIND", "SIZE", "FILE"));
    const leat_lake_file *file;
    for (size_t i = 0; (file = leat_lake_view_file(view, i)); i++) {
        leat__text_table_add(&table, "%s", file->is_log ? "log" : "base");
        leat__text_table_add(&table, "%s", leat__size_text(file->bytes).text);
        leat__text_table_add(&table, "%s", file->name);
    }
    return leat__text_table_print(&table);
}

static leat_error *print_text(const leat__lake_reading *reading, const extras *more)
{
    const leat_lake_view *view = reading->view;
    for (const struct fact *fact = facts; fact->name; fact++)
        if (value_of(reading->table, fact))
            leat__print_line("%-13s %s", fact->name, value_of(reading->table, fact));
    const char *commit = leat_lake_view_commit(view);
    leat__print_line("%-13s %s", "commit", commit ? commit : "none");
    if (more->watermark) leat__print_line("%-13s %s", "watermark", more->watermark);
    leat_error *error = NULL;
    if (leat_lake_view_schema(view)) error = print_columns(leat_lake_view_schema(view));
    if (!error && leat_lake_view_instant(view, 0)) error = print_timeline(view, more);
    if (!error && more->savepoints.count) {
        leat__print_line("%s", "");
        error = leat__print_savepoints(more->savepoints);
    }
    if (!error && leat_lake_view_file(view, 0)) error = print_files(view);
    return error;
}

leat_error *leat__command_lake_show(const leat_settings *settings, int argc, char **argv)
{
    (void)settings;
    const char *place = NULL;
    bool as_json = false;
    leat_lake_query query = {0};
    const leat__flag flags[] = {{"TABLE", .value = &place},
                                {"--as-of", .value = &query.as_of},
                                {"--json", .given = &as_json},
                                {0}};
    leat__lake_reading reading = {0};
    extras more = {0};
    leat_error *error = leat__flags_read(flags, argc, argv);
    if (!error) error = leat__lake_reading_open(place, query, &reading);
    if (!error) error = read_extras(&reading, &more);
    if (!error) error = as_json ? print_json(&reading, &more) : print_text(&reading, &more);
    leat__arena_release(&more.arena);
    leat__lake_reading_close(&reading);
    return error;
}
