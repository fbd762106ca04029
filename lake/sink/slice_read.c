/* A slice's files as runs for a merge. */
#include "lake/hudi/log.h"
#include "lake/parquet/parquet.h"
#include "lake/rows/row.h"
#include "lake/sink/slice.h"

#include <stdlib.h>

#define LOG_WINDOW_BYTES ((size_t)256 << 10)
#define KEY_CELL 2

typedef enum file_role {
    BASE,
    TOMBSTONES,
    LOG
} file_role;

typedef struct file_run {
    leat__run run;
    leat__whereabouts whereabouts;
    file_role role;
    const leat__schema *stored; /* Of its records. */
    size_t meta_cells;
    size_t order_cell, deleted_cell; /* SIZE_MAX: none. */
    size_t cell_count;
    leat_bytes *cells;
    uint64_t rows;

    leat__parquet_reader *base;
    leat__schema narrowed; /* Only its root is set. */
    leat__column *columns;
    leat__log_reader *log;
    bool in_block;
    leat__translator
        *translator; /* For a log of an earlier schema. All its blocks have the same. */
    leat_buf widened;
} file_run;

static leat_error *damaged(const file_run *self, const char *how)
{
    return leat_error_fix(
        leat_error_new(LEAT_ERR_CORRUPT, "%s %s", self->whereabouts.file->path, how),
        "put the file back as it was written");
}

static leat_error *next_logged(file_run *self, leat_bytes *record)
{
    leat_error *error = NULL;
    while (!self->in_block ||
           (!(error = leat__log_next_record(self->log, record)) && !record->data)) {
        leat__log_block block;
        if ((error = leat__log_next_block(self->log, &block))) return error;
        if (block.kind == LEAT__BLOCK_END) return NULL;
        if (block.kind != LEAT__BLOCK_AVRO) return damaged(self, "has a damaged block");
        self->in_block = true;
        if (!self->translator && !leat_bytes_equal(block.schema, leat_text(self->stored->text)) &&
            (error = leat__translator_new(block.schema, self->stored, &self->translator)))
            return error;
    }
    if (error || !self->translator) return error;
    leat_buf_clear(&self->widened);
    error = leat__translate(self->translator, *record, &self->widened);
    *record = leat_buf_bytes(&self->widened);
    return error || record->data ? error : leat_error_no_memory();
}

static leat_error *take_apart(file_run *self, leat_bytes record)
{
    const leat__column *columns = self->stored->root.children;
    const leat_bytes *cells = self->cells;
    leat__outcome *at = &self->run.at;
    if (!leat__row_split(self->stored, record, self->cells, self->cell_count))
        return damaged(self, "has a damaged row");
    const char *row =
        (const char *)cells[self->meta_cells - 1].data + cells[self->meta_cells - 1].size;
    at->origin = (leat_bytes){record.data, cells[0].size + cells[1].size};
    at->key = leat__cell_bytes(&columns[KEY_CELL], cells[KEY_CELL]);
    at->row = (leat_bytes){row, record.size - (size_t)(row - (const char *)record.data)};
    int64_t deleted = 0;
    if (self->deleted_cell != SIZE_MAX)
        leat__cell_integer(&columns[self->deleted_cell], cells[self->deleted_cell], &deleted);
    at->deleted = deleted || self->role == TOMBSTONES;
    bool ordered =
        self->order_cell == SIZE_MAX ||
        leat__cell_integer(&columns[self->order_cell], cells[self->order_cell], &at->order);
    return ordered && at->key.data ? NULL
                                   : damaged(self, "has a row with no key or ordering value");
}

static leat_error *next_row(leat__run *run)
{
    file_run *self = (file_run *)run;
    leat_bytes record = LEAT_NULL;
    leat_error *error =
        self->base ? leat__parquet_read(self->base, &record) : next_logged(self, &record);
    if (error) return error;
    run->ended = !record.data;
    self->rows += !run->ended;
    if (!run->ended) return take_apart(self, record);
    return self->rows == self->whereabouts.file->rows ? NULL : damaged(self, "has lost rows");
}

static void destroy_run(leat__run *run)
{
    file_run *self = (file_run *)run;
    leat__parquet_reader_free(self->base);
    leat__log_reader_free(self->log);
    leat__translator_free(self->translator);
    leat_buf_free(&self->widened);
    free(self->cells);
    free(self->columns);
    free(self);
}

static size_t cover(size_t count, size_t cell)
{
    return cell != SIZE_MAX && cell >= count ? cell + 1 : count;
}

/* A merge has no use for the partition and the file name, so a base file's are not decoded. */
static bool narrow(file_run *self)
{
    const leat__column *root = &self->stored->root;
    size_t kept = KEY_CELL + 1, own = root->child_count - LEAT__META_COLUMNS;
    if (!(self->columns = calloc(kept + own, sizeof *root))) return false;
    memcpy(mempcpy(self->columns, root->children, kept * sizeof *root),
           root->children + LEAT__META_COLUMNS, own * sizeof *root);
    self->narrowed.root = *root;
    self->narrowed.root.children = self->columns;
    self->narrowed.root.child_count = kept + own;
    self->stored = &self->narrowed;
    self->meta_cells = kept;
    if (self->order_cell != SIZE_MAX) self->order_cell -= LEAT__META_COLUMNS - kept;
    return true;
}

static leat_error *add_file(const file_run *model, const leat__lake_file *file, file_role role,
                            leat__merge *merge)
{
    file_run *self = malloc(sizeof *self);
    if (!self) return leat_error_no_memory();
    *self = *model;
    self->whereabouts.file = file;
    self->role = role;
    if (role != LOG) self->deleted_cell = SIZE_MAX;
    leat_error *error = leat__merge_add(merge, &self->run);
    if (error) return error;
    if (role == BASE && !narrow(self)) return leat_error_no_memory();
    self->cell_count = cover(cover(self->meta_cells, self->order_cell), self->deleted_cell);
    if (!(self->cells = calloc(self->cell_count, sizeof *self->cells)))
        return leat_error_no_memory();
    leat__blob blob = leat__blob_of_file(&self->whereabouts);
    return role == BASE ? leat__parquet_reader_new(&blob, self->stored, &self->base)
                        : leat__log_reader_new(&blob, LOG_WINDOW_BYTES, &self->log);
}

leat_error *leat__slice_read(const leat__lake *lake, leat_objects *table,
                             const leat__lake_slice *slice, const leat__schema *stored,
                             leat__merge *merge)
{
    const char *ordering = lake->spec.options.ordering;
    file_run model = {
        .run = {.next = next_row, .destroy = destroy_run},
        .whereabouts.table = table,
        .stored = stored,
        .meta_cells = LEAT__META_COLUMNS,
        .order_cell = ordering ? leat__column_find(&stored->root, ordering) : SIZE_MAX,
        .deleted_cell = leat__column_find(&stored->root, LEAT__DELETED_COLUMN),
    };
    leat_error *error = slice->base_file ? add_file(&model, slice->base_file, BASE, merge) : NULL;
    if (!error && slice->tombstones) error = add_file(&model, slice->tombstones, TOMBSTONES, merge);
    for (size_t i = 0; i < slice->n_logs && !error; i++)
        error = add_file(&model, slice->logs[i], LOG, merge);
    return error;
}
