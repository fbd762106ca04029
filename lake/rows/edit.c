#include "lake/rows/edit.h"

#include <stdlib.h>

#include "lake/rows/keys.h"
#include "lake/rows/partitions.h"
#include "lake/rows/row.h"

#define TRUE_CELL LEAT_LITERAL("\2\1")
#define FEW_COLUMNS 128

void leat__edit_begin(leat__layout *layout)
{
    leat_buf_clear(&layout->row);
    memset(layout->spans, 0, layout->input.child_count * sizeof *layout->spans);
}

leat_error *leat__edit_needs_key(void)
{
    return leat_error_fix(
        leat_error_new(LEAT_ERR_BAD_RECORD, "an append-only table cannot delete a row"),
        "give the sink a `key`, or skip such records");
}

static bool is_flagged(const leat__layout *layout)
{
    return layout->spans[layout->deleted].size &&
           leat_bytes_equal(leat__layout_cell(layout, layout->deleted), TRUE_CELL);
}

/* Gives every column that comes from the input its cell. */
static leat_error *complete(leat__layout *layout, leat_lake_action action)
{
    for (size_t i = 0; i < layout->schema->root.child_count; i++) {
        const leat__rule *rule = &layout->rule.children[i];
        leat__span *span = &layout->spans[i];
        bool kept = action == LEAT_LAKE_PUT || rule->needed ||
                    (action == LEAT_LAKE_SOFT_DELETE && !rule->column->nullable);
        if ((kept && span->size) || rule->added || i == layout->deleted) continue;
        bool is_null = span->start == LEAT__SPAN_REFUSED_NULL.start;
        if (kept && (is_null || !rule->absent.data))
            return leat_error_new(LEAT_ERR_BAD_RECORD, "field '%s': it is required, but %s",
                                  layout->schema->root.children[i].name,
                                  is_null ? "null" : "missing");
        size_t start = layout->row.size;
        if (kept)
            leat_buf_append(&layout->row, rule->absent);
        else
            leat__cell_put_blank(&layout->row, rule->column);
        *span = leat__span_since(&layout->row, start);
    }
    return layout->row.failed ? leat_error_no_memory() : NULL;
}

/* PostgreSQL does not log a large value that an update leaves as it was. */
static leat_error *check_available(const leat__layout *layout)
{
    for (size_t i = 0; i < layout->schema->root.child_count; i++) {
        const leat__column *column = &layout->schema->root.children[i];
        if (layout->spans[i].size &&
            leat_bytes_equal(leat__cell_bytes(column, leat__layout_cell(layout, i)),
                             LEAT_LITERAL("__debezium_unavailable_value")))
            return leat_error_fix(
                leat_error_new(LEAT_ERR_BAD_RECORD,
                               "field '%s': the event has a placeholder for its value",
                               column->name),
                "give the source table REPLICA IDENTITY FULL");
    }
    return NULL;
}

static leat_error *find_order(leat__layout *layout, const leat__change *change, int64_t *order)
{
    if (layout->spec->source_ordering) {
        size_t start = layout->row.size;
        leat__put_long(&layout->row, *order = change->source_order);
        layout->spans[layout->ordering] = leat__span_since(&layout->row, start);
        return NULL;
    }
    const leat__column *column = &layout->input.children[layout->ordering];
    if (leat__cell_integer(column, leat__layout_cell(layout, layout->ordering), order)) return NULL;
    return leat_error_new(LEAT_ERR_BAD_RECORD, "field '%s': the ordering value is null",
                          column->name);
}

leat_error *leat__edit_finish(leat__layout *layout, const leat__change *change, leat__edit *out)
{
    const leat__table_spec *spec = layout->spec;
    size_t count = layout->schema->root.child_count;
    leat_buf *row = &layout->row;
    if (row->failed) return leat_error_no_memory();
    leat_lake_action action = is_flagged(layout) ? LEAT_LAKE_DELETE : change->action;
    if (action != LEAT_LAKE_PUT && !spec->key_count) return leat__edit_needs_key();

    out->kind = action == LEAT_LAKE_PUT      ? LEAT__EDIT_PUT
                : action == LEAT_LAKE_DELETE ? LEAT__EDIT_DELETE
                                             : LEAT__EDIT_SOFT_DELETE;
    leat_error *error = complete(layout, action);
    if (!error && spec->options.flags & LEAT_LAKE_DEBEZIUM) error = check_available(layout);
    /* The key comes first, since its partition may turn an empty field into null. */
    if (!error && spec->key_count) error = leat__key_of_cells(layout, out);
    if (!error && spec->partition_count) error = leat__partition_of_cells(layout, out);
    if (!error && spec->options.ordering) error = find_order(layout, change, &out->order);
    if (error) return error;

    if (layout->deleted < count) {
        size_t start = row->size;
        if (action == LEAT_LAKE_DELETE)
            leat_buf_append(row, TRUE_CELL);
        else
            leat__buf_put(row, LEAT__CELL_NULL);
        layout->spans[layout->deleted] = leat__span_since(row, start);
    }
    leat__put_in_order(row, 0, layout->spans, count);
    if (row->failed) return leat_error_no_memory();
    out->row = (leat_bytes){row->data, row->size};
    return NULL;
}

static bool is_in_tombstone(const leat__table_spec *spec, const char *name)
{
    for (size_t i = 0; i < spec->key_count; i++)
        if (strcmp(spec->options.key[i], name) == 0) return true;
    for (size_t i = 0; i < spec->partition_count; i++)
        if (strcmp(spec->partition_columns[i], name) == 0 ||
            strcmp(spec->partition_rules[i].field, name) == 0)
            return true;
    return spec->options.ordering && strcmp(spec->options.ordering, name) == 0;
}

bool leat__row_put_tombstone(leat_buf *out, const leat__table_spec *spec,
                             const leat__schema *schema, leat_bytes row)
{
    size_t count = schema->root.child_count;
    leat_bytes few[FEW_COLUMNS],
        *cells = count <= FEW_COLUMNS ? few : malloc(count * sizeof *cells);
    if (!cells) {
        out->failed = true;
        return true;
    }
    bool good = leat__row_split(schema, row, cells, count);
    for (size_t i = 0; good && i < count; i++) {
        const leat__column *column = &schema->root.children[i];
        if (is_in_tombstone(spec, column->name))
            leat_buf_append(out, cells[i]);
        else if (strcmp(column->name, LEAT__DELETED_COLUMN) == 0)
            leat_buf_append(out, TRUE_CELL);
        else
            leat__cell_put_blank(out, column);
    }
    if (cells != few) free(cells);
    return good;
}
