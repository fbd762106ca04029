/* The narrowest columns that hold the rows of all the files. Unlike a table's schemas, files may
 * differ in any way that the Parquet reader can bridge, since every row is written anew. */
#include "lake/import/import.h"

#include "base/calendar.h"
#include "base/text.h"
#include "lake/parquet/fields.h"
#include "lake/read/view.h"
#include "lake/rows/columns.h"

/* A column that has had only nulls so far. It ends as a string. */
#define UNTYPED LEAT__COLUMN_STRING
#define UNTYPED_ID (-1)

const char *leat__import_column_name(const leat__import *import, const char *name,
                                     leat_arena *arena)
{
    char *fit =
        (char *)leat_arena_printf(arena, "%s%s", leat__is_digit(*name) ? "_" : "", name).data;
    if (!fit) return NULL;
    char *end = fit;
    for (const char *at = fit; *at; at++) {
        if ((*at & 0xC0) == 0x80) continue; /* The rest of a character. */
        bool is_good = leat__is_digit(*at) || leat__is_column_name((leat_bytes){at, 1});
        *end++ = (char)(is_good ? *at : '_');
    }
    *end = '\0';
    for (const char *const *unwanted = import->without; *unwanted; unwanted++)
        if (strcmp(*unwanted, name) == 0 || strcmp(*unwanted, fit) == 0) return NULL;
    return leat__is_hudi_name(fit) && strcmp(fit, LEAT__DELETED_COLUMN) != 0 ? NULL : fit;
}

static bool is_number(leat__column_kind kind)
{
    return kind >= LEAT__COLUMN_INT && kind <= LEAT__COLUMN_DOUBLE;
}

/* The struct's child of that name, in any case. It is added if need be; NULL if memory ran out. */
static leat__column *child_named(leat__column *parent, const char *name, leat_arena *arena)
{
    leat__column *children = (leat__column *)parent->children;
    size_t count = parent->child_count;
    for (size_t i = 0; i < count; i++)
        if (leat__names_clash(children[i].name, name)) return &children[i];
    if (!(count & (count - 1))) {
        if (!(children = leat__arena_array(arena, 2 * count + 1, sizeof *children))) return NULL;
        if (count) memcpy(children, parent->children, count * sizeof *children);
        parent->children = children;
    }
    children[count] = (leat__column){leat__arena_string(arena, name), UNTYPED, true, UNTYPED_ID,
                                     .children = NULL};
    return children[count].name ? &children[parent->child_count++] : NULL;
}

static leat_error *widen(leat__column *column, leat__column_kind kind, int precision, int scale)
{
    leat__column found = {.kind = kind, .precision = precision, .scale = scale};
    if (column->id == UNTYPED_ID) {
        found.name = column->name;
        found.nullable = true;
        *column = found;
    } else if (column->kind != kind && is_number(column->kind) && is_number(kind)) {
        bool are_whole = column->kind <= LEAT__COLUMN_LONG && kind <= LEAT__COLUMN_LONG;
        column->kind = are_whole ? LEAT__COLUMN_LONG : LEAT__COLUMN_DOUBLE;
    } else if (column->kind != kind || column->scale != scale) {
        char was[LEAT__TYPE_TEXT_BYTES], is[LEAT__TYPE_TEXT_BYTES];
        return leat_error_fix(
            leat_error_new(LEAT_ERR_ARGUMENT, "the column '%s' is %s here, and %s in earlier files",
                           column->name, leat__column_type_text(&found, is),
                           leat__column_type_text(column, was)),
            "write the files again with one type, or leave it out with --without");
    }
    if (precision > column->precision) column->precision = precision;
    return NULL;
}

static leat_error *merge(leat__column *column, const leat__pq_field *field, leat_arena *arena)
{
    if (field->element->holds_only_nulls && !field->parent->parent) return NULL;
    if (field->foreign)
        return leat__pq_field_wrap(
            leat_error_fix(leat_error_new(LEAT_ERR_ARGUMENT, "it is %s", field->foreign),
                           "leave it out with --without"),
            field);
    leat_error *error = widen(column, field->kind, field->precision, field->scale);
    for (size_t i = 0; i < field->child_count && !error; i++) {
        const char *name = field->kind == LEAT__COLUMN_STRUCT ? field->children[i].element->name
                           : field->kind == LEAT__COLUMN_LIST ? "element"
                           : i                                ? "value"
                                                              : "key";
        leat__column *child = child_named(column, name, arena);
        if (!child) return leat_error_no_memory();
        if (strcmp(child->name, name) != 0)
            return leat_error_new(LEAT_ERR_ARGUMENT, "the fields '%s' and '%s' differ only in case",
                                  child->name, name);
        error = merge(child, &field->children[i], arena);
        child->nullable = field->kind != LEAT__COLUMN_MAP || i;
    }
    return error;
}

static leat_error *merge_file(leat__import *import, const leat__import_unit *unit,
                              leat__column *root, leat_arena *scratch)
{
    leat__blob blob = leat__blob_of_object(import->source, unit->name, unit->bytes);
    leat_buf tail = leat_arena_buf(scratch);
    leat__pq_footer footer;
    const leat__pq_field *file = NULL;
    leat_error *error = leat__pq_open(&blob, &tail, scratch, &footer, &file, &(size_t){0});
    for (size_t i = 0; !error && i < file->child_count; i++) {
        const leat__pq_field *field = &file->children[i];
        const char *name = leat__import_column_name(import, field->element->name, scratch);
        leat__column *column = name ? child_named(root, name, &import->arena) : NULL;
        if (column) error = merge(column, field, &import->arena);
    }
    return error;
}

/* A number counts only if it would be written back the same: "007" is text. */
static leat__column_kind kind_of_text(leat_bytes text)
{
    const char *start = text.data;
    bool is_negative = *start == '-';
    leat_bytes digits = {start + is_negative, text.size - is_negative};
    if (leat__whole_number(digits, &(int64_t){0}) && (start[is_negative] != '0' || text.size == 1))
        return LEAT__COLUMN_LONG;
    if (leat__calendar_parse(text, LEAT__CALENDAR_DATE, &(leat__moment){0}))
        return LEAT__COLUMN_DATE;
    if (!strcmp(start, "true") || !strcmp(start, "false")) return LEAT__COLUMN_BOOLEAN;
    return LEAT__COLUMN_STRING;
}

static void merge_folders(leat__import *import, const leat__import_unit *unit, leat__column *root,
                          leat_arena *scratch)
{
    const char *name;
    leat_bytes value;
    for (leat_bytes rest = leat_text(unit->folders);
         leat__import_next_folder(&rest, scratch, &name, &value);) {
        name = leat__import_column_name(import, name, scratch);
        leat__column *column = name ? child_named(root, name, &import->arena) : NULL;
        if (!column || !value.data) continue;
        leat__column_kind kind = kind_of_text(value);
        column->kind =
            column->id == UNTYPED_ID || column->kind == kind ? kind : LEAT__COLUMN_STRING;
        column->id = 0;
    }
}

static leat_error *find_in_files(leat__import *import, leat__column *root, leat__column *folders)
{
    leat_arena scratch = {0};
    leat_error *error = NULL;
    for (size_t i = 0; i < import->unit_count && !error; i++) {
        const leat__import_unit *unit = &import->units[i];
        if (unit->is_done) continue;
        error = leat_error_wrap(merge_file(import, unit, root, &scratch), "%s", unit->name);
        merge_folders(import, unit, folders, &scratch);
        if (!error && scratch.failed) error = leat_error_no_memory();
        leat_arena_reset(&scratch);
    }
    leat__arena_release(&scratch);
    return error;
}

static void find_in_hudi(leat__import *import, leat__column *root)
{
    const leat__column *theirs = &import->view->schema->root;
    for (size_t i = 0; i < theirs->child_count; i++) {
        const leat__column *found = &theirs->children[i];
        if (leat__is_hudi_name(found->name) ||
            !leat__import_column_name(import, found->name, &import->arena))
            continue;
        leat__column *column = child_named(root, found->name, &import->arena);
        if (!column) return;
        *column = *found;
        column->nullable = true;
    }
}

leat_error *leat__import_find_columns(leat__import *import, leat__column *root,
                                      const char *const **from_folders)
{
    leat__column folders = *root = (leat__column){import->name, .kind = LEAT__COLUMN_STRUCT};
    leat_error *error = import->view ? NULL : find_in_files(import, root, &folders);
    if (import->view) find_in_hudi(import, root);
    const char **names = leat__arena_array(&import->arena, folders.child_count + 1, sizeof *names);
    for (size_t i = 0; !error && names && i < folders.child_count; i++) {
        leat__column *column = child_named(root, folders.children[i].name, &import->arena);
        if (!column) break;
        if (column->id == UNTYPED_ID) *column = folders.children[i];
        names[i] = column->name;
    }
    *from_folders = names;
    return error || !import->arena.failed ? error : leat_error_no_memory();
}
