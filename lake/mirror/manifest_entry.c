/* The record `data_file` of a new entry. Bounds keep the width that they have in the file, from
 * which readers tell that a column has been widened since. */
#include "lake/mirror/manifest.h"

#include "base/text.h"
#include "lake/rows/cells.h"
#include "lake/rows/times.h"
#include <stdlib.h>

/* Its maps from a column's id, in their order. */
typedef enum measure {
    SIZES,
    VALUES,
    NULLS,
    NANS,
    LOWER_BOUNDS,
    UPPER_BOUNDS,
    MEASURES
} measure;

typedef struct measured {
    const leat__column_statistics *columns[LEAT__MEASURED_COLUMNS];
    size_t count, scalars;
} measured;

static void gather(measured *self, const leat__file_statistics *file, const leat__column *parent)
{
    for (size_t i = 0; i < parent->child_count && self->scalars < LEAT__MEASURED_COLUMNS; i++) {
        const leat__column *column = &parent->children[i];
        if (column->kind == LEAT__COLUMN_STRUCT) gather(self, file, column);
        if (column->kind >= LEAT__COLUMN_STRUCT) continue;
        self->scalars++;
        if ((self->columns[self->count] = leat__statistics_of(file, column))) self->count++;
    }
}

/* A decimal takes the fewest bytes that keep its sign. */
static void put_bound(leat_buf *out, leat__column_kind kind, leat_bytes bound)
{
    const uint8_t *at = bound.data;
    while (kind == LEAT__COLUMN_DECIMAL && bound.size > 1 && *at == (at[1] & 0x80 ? 0xFF : 0))
        bound = (leat_bytes){++at, bound.size - 1};
    leat__put_sized(out, bound);
}

/* A column with bounds has no NaN. Of one without, that is not known. */
static bool has(const leat__column_statistics *column, measure which)
{
    if (which == NANS && column->kind != LEAT__COLUMN_FLOAT && column->kind != LEAT__COLUMN_DOUBLE)
        return false;
    if (which < NANS) return true;
    return column->min.data && (column->kind != LEAT__COLUMN_STRING ||
                                (leat__utf8_prefix(column->min) == column->min.size &&
                                 leat__utf8_prefix(column->max) == column->max.size));
}

static void put_measure(leat_buf *out, const measured *all, measure which, uint64_t rows)
{
    size_t count = 0;
    leat__buf_put(out, LEAT__CELL_PRESENT);
    size_t begun = leat__put_list_begin(out);
    for (size_t i = 0; i < all->count; i++) {
        const leat__column_statistics *column = all->columns[i];
        const uint64_t numbers[] = {column->bytes, rows, column->nulls, 0};
        if (!has(column, which)) continue;
        count++;
        leat__put_long(out, column->id);
        if (which < LOWER_BOUNDS)
            leat__put_long(out, (int64_t)numbers[which]);
        else
            put_bound(out, column->kind, which == LOWER_BOUNDS ? column->min : column->max);
    }
    leat__put_list_end(out, begun, count);
}

/* `text` has a NUL. */
static bool put_partition_value(leat_buf *out, const leat__column *column, leat_bytes text)
{
    int64_t number = 0;
    char *end = NULL;
    leat__buf_put(out, text.data ? LEAT__CELL_PRESENT : LEAT__CELL_NULL);
    if (!text.data) return true;
    switch (column->kind) {
    case LEAT__COLUMN_STRING: leat__put_sized(out, text); return true;
    case LEAT__COLUMN_BOOLEAN: leat__buf_put(out, strcmp(text.data, "true") == 0); return true;
    case LEAT__COLUMN_DATE:
        if (!leat__date_from_text(text, &number)) return false;
        break;
    default: number = strtoll(text.data, &end, 10);
    }
    leat__put_long(out, number);
    return !end || !*end;
}

/* A string that could not be null shares the folder of null when it is empty. */
static bool is_empty_string(const leat__source_file *file, const leat__column *column)
{
    const leat__column_statistics *found = leat__statistics_of(&file->statistics, column);
    return column->kind == LEAT__COLUMN_STRING &&
           (!column->nullable || (found && found->min.data && !found->nulls));
}

leat_error *leat__file_entry_new(const leat__draft *draft, const leat__source_file *file,
                                 leat_buf *room, leat__file_entry *out)
{
    const leat__source *source = draft->source;
    const char *path = file->stock->path;
    leat_buf_clear(room);
    leat__put_long(room, 0); /* It holds data, and no deletes. */
    leat__put_long(room, (int64_t)(strlen(draft->location) + 1 + strlen(path)));
    leat_buf_printf(room, "%s/%s", draft->location, path);
    leat__put_sized(room, LEAT_LITERAL("PARQUET"));
    size_t start = room->size;
    for (size_t i = 0; i < source->partition_count; i++) {
        const leat__column *column = source->partitions[i];
        leat_bytes text = file->partition[i];
        if (!text.data && is_empty_string(file, column)) text = LEAT_LITERAL("");
        if (!put_partition_value(room, column, text))
            return leat_error_new(LEAT_ERR_CORRUPT, "the path %s has a wrong value for '%s'", path,
                                  column->name);
    }
    size_t end = room->size;
    leat__put_long(room, (int64_t)file->statistics.rows);
    leat__put_long(room, (int64_t)file->stock->bytes);
    measured all = {0};
    gather(&all, &file->statistics, &source->schema->root);
    for (measure which = 0; which < MEASURES; which++)
        put_measure(room, &all, which, file->statistics.rows);
    if (room->failed) return leat_error_no_memory();
    *out = (leat__file_entry){.status = LEAT__ENTRY_ADDED,
                              .snapshot = draft->snapshot,
                              .sequence = draft->sequence,
                              .file = leat_buf_bytes(room),
                              .partition = {room->data + start, end - start},
                              .rows = file->statistics.rows,
                              .bytes = file->stock->bytes};
    return NULL;
}
