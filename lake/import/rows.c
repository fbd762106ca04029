/* A unit's rows are read in the loose schema, given the values of their folders and the table's own
 * nullability, and then checked by an intake, as a sink's would be. */
#include "lake/import/import.h"

#include "base/calendar.h"
#include "base/text.h"
#include "lake/parquet/fields.h"
#include "lake/read/view.h"
#include "lake/rows/cells.h"
#include "lake/rows/columns.h"
#include "lake/rows/row.h"
#include <inttypes.h>

/* No file has a column of this name, so the reader gives nulls. */
#define ABSENT "\x01"

typedef struct reading {
    leat__import *import;
    leat__edit_visitor *visit;
    void *user;
    leat_bytes *cells;
    leat_bytes *given; /* By column: the cell that a folder gives it, or null. */
    uint64_t number;
    leat_buf row;
    leat_arena arena, scratch;
} reading;

static leat_error *take_row(reading *self, leat_bytes loose)
{
    leat__import *import = self->import;
    const leat__column *root = &import->own->root;
    if (!leat__row_split(import->loose, loose, self->cells, root->child_count))
        return leat_error_new(LEAT_ERR_CORRUPT, "it is damaged");
    leat_buf_clear(&self->row);
    for (size_t i = 0; i < root->child_count; i++) {
        leat_bytes cell = self->given[i].data ? self->given[i] : self->cells[i];
        const char *start = cell.data;
        if (!root->children[i].nullable && *start == LEAT__CELL_NULL)
            return leat_error_new(LEAT_ERR_BAD_RECORD, "field '%s': it is required, but null",
                                  root->children[i].name);
        leat_buf_append(&self->row,
                        root->children[i].nullable ? cell : (leat_bytes){start + 1, cell.size - 1});
    }
    if (self->row.failed) return leat_error_no_memory();
    leat__edit edit;
    leat_arena_reset(&self->scratch);
    leat_error *error =
        leat__intake_take(import->intake, &(leat_record){.value = leat_buf_bytes(&self->row)},
                          LEAT_LAKE_PUT, &self->scratch, &edit);
    return error ? error : self->visit(&edit, self->user);
}

static leat_error *take_numbered(reading *self, leat_bytes loose)
{
    leat_error *error = take_row(self, loose);
    self->number++;
    if (leat_error_get_code(error) != LEAT_ERR_BAD_RECORD) return error;
    return leat_error_wrap(error, "row %" PRIu64, self->number);
}

static size_t column_of(reading *self, const char *name)
{
    const leat__column *root = &self->import->own->root;
    name = leat__import_column_name(self->import, name, &self->arena);
    for (size_t i = 0; name && i < root->child_count; i++)
        if (leat__names_clash(root->children[i].name, name)) return i;
    return SIZE_MAX;
}

static bool put_value(leat_buf *cell, leat__column_kind kind, leat_bytes text)
{
    const char *start = text.data;
    bool is_negative = *start == '-';
    int64_t number = 0;
    leat__moment moment;
    switch (kind) {
    case LEAT__COLUMN_STRING: leat__put_sized(cell, text); return true;
    case LEAT__COLUMN_BOOLEAN:
        leat__buf_put(cell, (char)leat__names_clash(start, "true"));
        return leat__names_clash(start, "true") || leat__names_clash(start, "false");
    case LEAT__COLUMN_DATE:
        if (!leat__calendar_parse(text, LEAT__CALENDAR_DATE, &moment)) return false;
        leat__put_long(cell, moment.seconds / (24 * 60 * 60));
        return true;
    case LEAT__COLUMN_INT:
    case LEAT__COLUMN_LONG:
        if (!leat__whole_number((leat_bytes){start + is_negative, text.size - is_negative},
                                &number))
            return false;
        leat__put_long(cell, is_negative ? -number : number);
        return kind == LEAT__COLUMN_LONG || number - is_negative <= INT32_MAX;
    default: return false;
    }
}

/* A column that the file has too keeps the file's values. */
static leat_error *read_folders(reading *self, const leat__import_unit *unit,
                                const leat__column *in_file)
{
    const char *name;
    leat_bytes value;
    for (leat_bytes rest = leat_text(unit->folders);
         leat__import_next_folder(&rest, &self->arena, &name, &value);) {
        size_t at = column_of(self, name);
        if (at == SIZE_MAX || !value.data || strcmp(in_file[at].name, ABSENT) != 0) continue;
        leat_buf cell = leat_arena_buf(&self->arena);
        char type[LEAT__TYPE_TEXT_BYTES];
        leat__buf_put(&cell, LEAT__CELL_PRESENT);
        if (!put_value(&cell, in_file[at].kind, value))
            return leat_error_new(LEAT_ERR_BAD_RECORD,
                                  "its folder's %s, '%.*s', cannot be read as %s", name,
                                  LEAT_FORMAT(value), leat__column_type_text(&in_file[at], type));
        self->given[at] = leat_buf_bytes(&cell);
    }
    return NULL;
}

/* The reader drops fields that it is not asked for. */
static leat_error *check_fields(const leat__pq_field *field, const leat__column *column)
{
    leat_error *error = NULL;
    for (size_t i = 0; field->kind == column->kind && i < field->child_count && !error; i++) {
        const leat__pq_field *child = &field->children[i];
        size_t at = field->kind == LEAT__COLUMN_STRUCT
                        ? leat__column_find(column, child->element->name)
                        : i;
        if (at == SIZE_MAX)
            return leat__pq_field_wrap(
                leat_error_new(LEAT_ERR_ARGUMENT, "the table has no such field"), child);
        error = check_fields(child, &column->children[at]);
    }
    return error;
}

/* Gives the loose schema's columns the names that they have in the file. */
static leat_error *name_columns(reading *self, const leat__blob *blob, leat__column *columns)
{
    const leat__column *root = &self->import->loose->root;
    for (size_t i = 0; i < root->child_count; i++) {
        columns[i] = root->children[i];
        columns[i].name = ABSENT;
    }
    leat_buf tail = leat_arena_buf(&self->arena);
    leat__pq_footer footer;
    const leat__pq_field *file = NULL;
    leat_error *error = leat__pq_open(blob, &tail, &self->arena, &footer, &file, &(size_t){0});
    for (size_t i = 0; !error && i < file->child_count; i++) {
        const leat__pq_element *element = file->children[i].element;
        size_t at = element->holds_only_nulls ? SIZE_MAX : column_of(self, element->name);
        if (at == SIZE_MAX) continue;
        if (strcmp(columns[at].name, ABSENT) != 0)
            return leat_error_fix(
                leat_error_new(LEAT_ERR_ARGUMENT, "the columns '%s' and '%s' would both be '%s'",
                               columns[at].name, element->name, root->children[at].name),
                "leave one out with --without");
        columns[at].name = element->name;
        error = check_fields(&file->children[i], &columns[at]);
    }
    return error;
}

static leat_error *read_file(reading *self, const leat__import_unit *unit)
{
    leat__schema schema = *self->import->loose;
    leat__column *columns =
        leat__arena_array(&self->arena, schema.root.child_count, sizeof *columns);
    if (!(schema.root.children = columns)) return leat_error_no_memory();
    leat__blob blob = leat__blob_of_object(self->import->source, unit->name, unit->bytes);
    leat__parquet_reader *reader = NULL;
    leat_error *error = name_columns(self, &blob, columns);
    if (!error) error = read_folders(self, unit, columns);
    if (!error && self->arena.failed) error = leat_error_no_memory();
    if (error) return leat_error_wrap(error, "%s", unit->name);
    error = leat__parquet_reader_new(&blob, &schema, &reader);
    for (leat_bytes row; !error && !(error = leat__parquet_read(reader, &row)) && row.data;)
        if ((error = take_numbered(self, row))) error = leat_error_wrap(error, "%s", unit->name);
    leat__parquet_reader_free(reader);
    return error;
}

static leat_error *read_hudi(reading *self)
{
    leat_lake_view *view = self->import->view;
    leat__translator *translator = NULL;
    leat_buf loose = {0};
    leat_error *error =
        leat__translator_new(leat_text(view->schema->text), self->import->loose, &translator);
    for (bool found; !error && !(error = leat_lake_view_next(view, &found)) && found;) {
        leat_buf_clear(&loose);
        error = leat__translate(translator, view->row, &loose);
        if (!error)
            error =
                loose.failed ? leat_error_no_memory() : take_numbered(self, leat_buf_bytes(&loose));
    }
    leat__translator_free(translator);
    leat_buf_free(&loose);
    return error;
}

leat_error *leat__import_read_unit(leat__import *import, const leat__import_unit *unit,
                                   leat__edit_visitor *visit, void *user)
{
    reading self = {import, visit, .user = user};
    size_t count = import->own->root.child_count;
    self.cells = leat__arena_array(&self.arena, count, sizeof *self.cells);
    self.given = leat__arena_array(&self.arena, count, sizeof *self.given);
    leat_error *error = self.arena.failed ? leat_error_no_memory()
                        : import->view    ? leat_error_wrap(read_hudi(&self), "%s", unit->name)
                                          : read_file(&self, unit);
    leat_buf_free(&self.row);
    leat__arena_release(&self.arena);
    leat__arena_release(&self.scratch);
    return error;
}
