#include "lake/parquet/statistics.h"

#include "lake/parquet/bounds.h"
#include "lake/parquet/fields.h"
#include <stdlib.h>

typedef struct gatherer {
    leat__pq_footer footer;
    leat__column_statistics *columns;
    size_t count;
    leat_arena *arena;
} gatherer;

static bool is_value(const leat__pq_field *field, leat_bytes bound)
{
    static const size_t widths[] = {
        [PQ_BOOLEAN] = 1, [PQ_INT32] = 4, [PQ_INT64] = 8, [PQ_FLOAT] = 4, [PQ_DOUBLE] = 8};
    const leat__pq_element *element = field->element;
    if (!bound.data) return false;
    if (element->type == PQ_BYTE_ARRAY) return field->kind != LEAT__COLUMN_DECIMAL;
    if (!bound.size) return false;
    if (element->type == PQ_FIXED) return bound.size == (size_t)element->length;
    return field->kind != LEAT__COLUMN_DECIMAL && bound.size == widths[element->type];
}

/* The two zeros compare equal, but each chunk's bounds cover both. */
static void add_scalar(gatherer *self, const leat__pq_field *field)
{
    leat__column_statistics column = {field->element->id, .kind = field->kind};
    bool bounded = true;
    for (size_t i = 0; i < self->footer.group_count; i++) {
        const leat__pq_chunk *chunk = &self->footer.groups[i].chunks[field->leaf];
        const leat__pq_statistics *part = &chunk->statistics;
        if (!part->present) return;
        column.bytes += chunk->size;
        column.nulls += part->nulls;
        if (part->nulls == chunk->entries) continue;
        if (!(bounded = bounded && is_value(field, part->min) && is_value(field, part->max)))
            continue;
        if (!column.min.data || leat__pq_less(field->kind, part->min, column.min))
            column.min = part->min;
        if (!column.max.data || leat__pq_less(field->kind, column.max, part->max))
            column.max = part->max;
    }
    column.min = bounded ? leat_arena_copy(self->arena, column.min) : LEAT_NULL;
    column.max = bounded ? leat_arena_copy(self->arena, column.max) : LEAT_NULL;
    self->columns[self->count++] = column;
}

static void add_struct(gatherer *self, const leat__pq_field *parent)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        const leat__pq_field *field = &parent->children[i];
        if (field->foreign) continue;
        if (field->kind == LEAT__COLUMN_STRUCT) add_struct(self, field);
        if (field->kind < LEAT__COLUMN_STRUCT) add_scalar(self, field);
    }
}

static int by_id(const void *a, const void *b)
{
    int32_t first = ((const leat__column_statistics *)a)->id;
    int32_t second = ((const leat__column_statistics *)b)->id;
    return (first > second) - (first < second);
}

leat_error *leat__parquet_statistics(const leat__blob *blob, leat_arena *arena,
                                     leat__file_statistics *out)
{
    gatherer self = {.arena = arena};
    leat_arena scratch = {0};
    leat_buf tail = {0};
    const leat__pq_field *root = NULL;
    size_t leaf_count = 0;
    leat_error *error = leat__pq_open(blob, &tail, &scratch, &self.footer, &root, &leaf_count);
    if (!error && (self.columns = leat__arena_array(arena, leaf_count + 1, sizeof *self.columns))) {
        add_struct(&self, root);
        qsort(self.columns, self.count, sizeof *self.columns, by_id);
    }
    if (!error && arena->failed) error = leat_error_no_memory();
    if (!error) *out = (leat__file_statistics){self.footer.rows, self.columns, self.count};
    leat_buf_free(&tail);
    leat__arena_release(&scratch);
    return leat_error_wrap(error, "reading %s", blob->name);
}

const leat__column_statistics *leat__statistics_of(const leat__file_statistics *file,
                                                   const leat__column *column)
{
    return bsearch(&(leat__column_statistics){.id = column->id}, file->columns, file->column_count,
                   sizeof *file->columns, by_id);
}
