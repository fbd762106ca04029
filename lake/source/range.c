/* Cursors count parts, so their order is part of the stored format: by partition and file id. Where
 * a row can move between partitions, all deletes come first, so that none undoes its arrival. */
#include "lake/source/range.h"

#include "base/text.h"
#include "lake/json.h"
#include "lake/rows/keys.h"
#include "lake/rows/row.h"
#include "lake/upkeep/file_groups.h"

static bool is_news(const leat__range *range, const leat__stock *file)
{
    return strcmp(file->added, range->since) > 0 && leat__stock_lives_at(file, range->until);
}

static leat_buf choose_files(leat__range *range, const leat__inventory *inventory, bool has_deletes)
{
    leat_buf chosen = leat_arena_buf(&range->arena);
    for (size_t i = 0; i < inventory->file_count; i++) {
        const leat__stock *file = &inventory->files[i];
        bool counts = range->keys ? leat__stock_lives_at(file, range->until) ||
                                        (has_deletes && leat__stock_lives_at(file, range->since))
                                  : is_news(range, file);
        if (counts && file->kind != LEAT__STOCK_HIDDEN)
            leat_buf_append(&chosen, (leat_bytes){&file, sizeof(void *)});
    }
    return chosen;
}

/* Adds a part like `model` for each group that has news. Only one that was there has deletes. */
static void add_parts(const leat__range *range, const leat__range_part *model, leat_buf *parts)
{
    const leat__stock *const *next = model->files, *const *end = next + model->file_count;
    while (next < end) {
        leat__range_part part = {.files = next};
        bool has_news = false, is_old = false;
        for (; next < end && leat__stock_compare_groups(*part.files, *next) == 0; next++) {
            has_news |= is_news(range, *next);
            is_old |= leat__stock_lives_at(*next, range->since);
        }
        part.file_count = (size_t)(next - part.files);
        part.has_puts = model->has_puts;
        part.has_deletes = model->has_deletes && is_old;
        if (has_news && (part.has_puts || part.has_deletes))
            leat_buf_append(parts, (leat_bytes){&part, sizeof part});
    }
}

static leat_error *plan(leat__range *range, const leat__inventory *inventory, bool has_deletes,
                        bool is_partitioned)
{
    leat_buf chosen = choose_files(range, inventory, has_deletes);
    size_t count = chosen.size / sizeof(void *);
    const leat__stock **files = leat__arena_array(&range->arena, count + 1, sizeof(void *));
    leat__range_part *kept = leat__arena_array(&range->arena, 2 * count + 1, sizeof *kept);
    if (range->arena.failed) return leat_error_no_memory();
    if (!count) return NULL;
    leat__stocks_sort(memcpy(files, chosen.data, chosen.size), count);

    leat_buf parts = leat_arena_buf(&range->arena);
    if (has_deletes && is_partitioned)
        add_parts(range, &(leat__range_part){files, count, .has_deletes = true}, &parts);
    add_parts(range, &(leat__range_part){files, count, true, has_deletes && !is_partitioned},
              &parts);
    if (range->arena.failed) return leat_error_no_memory();
    range->part_count = parts.size / sizeof *kept;
    range->parts = parts.size ? memcpy(kept, parts.data, parts.size) : kept;
    return NULL;
}

static leat_error *narrow_down(leat__range *range)
{
    leat__column root = range->own->root, columns[3];
    const leat__column *all = root.children, *end = all + root.child_count;
    root.children = columns;
    root.child_count = 0;
    for (const leat__column *at = all; at < end; at++)
        if (at == all || strcmp(at->name, LEAT__DELETED_COLUMN) == 0 ||
            (range->ordering && strcmp(at->name, range->ordering) == 0))
            columns[root.child_count++] = *at; /* The first, since a schema needs one. */
    leat__schema *own = NULL;
    leat_error *error = leat__schema_new(&root, &own);
    if (!error) error = leat__schema_with_meta(own, &range->narrow);
    leat__schema_free(own);
    return error;
}

static leat_error *read_schema(leat__range *range, const char *text)
{
    leat_error *error = leat__schema_parse(leat_text(text), NULL, &range->own);
    if (error || (error = leat__schema_with_meta(range->own, &range->stored))) return error;
    range->cells =
        leat__arena_array(&range->arena, range->own->root.child_count, sizeof *range->cells);
    return range->cells ? narrow_down(range) : leat_error_no_memory();
}

leat_error *leat__range_open(leat__range *range, const leat_lake_table *table,
                             const leat__inventory *inventory, const leat__kept_commit *commit,
                             const char *since)
{
    *range = (leat__range){.until = commit->time,
                           .keys = leat_lake_property(table, "hoodie.table.recordkey.fields"),
                           .ordering = leat_lake_property(table, "hoodie.table.precombine.field")};
    range->since = leat__arena_string(&range->arena, since ? since : commit->notes.previous);
    if (!range->since) return leat_error_no_memory();
    /* A sink looks up the keys of a partitioned table, and logs only rows that have won. */
    bool is_partitioned = leat_lake_property(table, "hoodie.table.partition.fields");
    range->has_late_rows = range->ordering && !is_partitioned;
    leat_error *error = plan(range, inventory, range->keys && !since, is_partitioned);
    return error || !range->part_count ? error : read_schema(range, commit->notes.schema);
}

void leat__range_release(leat__range *range)
{
    leat__schema_free(range->own);
    leat__schema_free(range->stored);
    leat__schema_free(range->narrow);
    leat__arena_release(&range->arena);
    *range = (leat__range){0};
}

/* Takes "NAME:VALUE" and its comma off `rest`. No value holds ",NEXT:". */
static leat_bytes take_value(leat_bytes *rest, leat_bytes next)
{
    leat__next_field(rest, ':');
    const char *text = rest->data;
    for (size_t i = 0; next.size && i + next.size + 2 <= rest->size; i++) {
        if (text[i] != ',' || text[i + 1 + next.size] != ':' ||
            memcmp(text + i + 1, next.data, next.size) != 0)
            continue;
        *rest = (leat_bytes){text + i + 1, rest->size - i - 1};
        return (leat_bytes){text, i};
    }
    return *rest;
}

static bool is_string(const leat__range *range, leat_bytes name)
{
    const leat__column *root = &range->own->root;
    for (size_t i = 0; i < root->child_count; i++)
        if (leat_bytes_equal(leat_text(root->children[i].name), name))
            return root->children[i].kind == LEAT__COLUMN_STRING;
    return true;
}

void leat__range_put_key(const leat__range *range, leat_bytes key, leat_buf *out)
{
    if (!strchr(range->keys, ',')) {
        leat_buf_append(out, key);
        return;
    }
    leat_json_begin_object(out, NULL);
    leat_bytes names = leat_text(range->keys);
    for (leat_bytes name = leat__next_field(&names, ','), next; name.size; name = next) {
        next = leat__next_field(&names, ',');
        leat_bytes value = take_value(&key, next);
        leat_json_put_name(out, name);
        if (leat_bytes_equal(value, LEAT_LITERAL(LEAT__NULL_STAND_IN)))
            leat_json_put_null(out, NULL);
        else if (leat_bytes_equal(value, LEAT_LITERAL(LEAT__EMPTY_STAND_IN)))
            leat__json_put_text(out, NULL, "");
        else if (is_string(range, name))
            leat_json_put_string(out, NULL, value);
        else
            leat_json_put_raw(out, NULL, value);
    }
    leat_json_end_object(out);
}

bool leat__range_put_row(const leat__range *range, leat_bytes row, leat_buf *out)
{
    const leat__column *root = &range->own->root;
    bool whole = leat__row_split(range->own, row, range->cells, root->child_count);
    leat_json_begin_object(out, NULL);
    for (size_t i = 0; whole && i < root->child_count; i++) {
        const leat__column *column = &root->children[i];
        if (strcmp(column->name, LEAT__DELETED_COLUMN) != 0)
            whole = leat__cell_put_json(out, column->name, column, range->cells[i]);
    }
    leat_json_end_object(out);
    return whole;
}
