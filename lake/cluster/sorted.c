/* Rows go through a writer's spool. A row's key there ends with its number, so none are alike. A
 * curve first takes a pass over its own columns, to sample them. */
#include "lake/cluster/sorted.h"

#include "base/error.h"
#include "lake/cluster/ranks.h"
#include "lake/parquet/parquet.h"
#include "lake/rows/row.h"
#include "lake/sink/spool.h"
#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#define SAMPLED_ROWS 8192

typedef struct sorter {
    const leat__sorting *sorting;
    const leat__bundle *bundle;
    leat__schema *sampled; /* The order's columns alone. */
    leat__ranks ranks[LEAT__MOST_DIMENSIONS];
    leat__spool spool;
    leat__pile pile;
    uint64_t number;
    leat_bytes *cells;
    size_t cell_count;
    leat_buf key;
} sorter;

static leat_error *check_stop(const leat__sorting *sorting)
{
    if (!atomic_load_explicit(sorting->stop, memory_order_relaxed)) return NULL;
    return leat_error_new(LEAT_ERR_UNAVAILABLE, "it was called off");
}

static leat_error *damaged_row(void)
{
    return leat_error_new(LEAT_ERR_CORRUPT, "a row is damaged");
}

static leat_error *visit_file(const leat__sorting *sorting, const leat__stock *file,
                              const leat__schema *schema, leat__row_visitor *visit, void *user)
{
    leat__blob blob = leat__blob_of_object(sorting->table, file->path, file->bytes);
    leat__parquet_reader *reader = NULL;
    leat_error *error = leat__parquet_reader_new(&blob, schema, &reader);
    uint64_t rows = 0;
    for (leat_bytes row; !error && !(error = leat__parquet_read(reader, &row)) && row.data; rows++)
        if (!(error = check_stop(sorting))) error = visit(row, user);
    leat__parquet_reader_free(reader);
    if (error || rows == file->rows) return error;
    return leat_error_fix(leat_error_new(LEAT_ERR_CORRUPT,
                                         "%s has %" PRIu64 " rows, but was written with %" PRIu64,
                                         file->path, rows, file->rows),
                          "put the file back as it was written");
}

static leat_error *visit_files(const leat__sorting *sorting, const leat__bundle *bundle,
                               const leat__schema *schema, leat__row_visitor *visit, void *user)
{
    leat_error *error = NULL;
    for (size_t i = 0; i < bundle->count && !error; i++)
        error = visit_file(sorting, &bundle->files[i], schema, visit, user);
    return error;
}

/* By a hash, since every Nth row could keep step with a pattern in the data. */
static leat_error *sample_row(leat_bytes row, void *user)
{
    sorter *self = user;
    uint64_t number = htole64(self->number++);
    if (XXH3_64bits(&number, sizeof number) % (self->bundle->rows + 1) >= SAMPLED_ROWS) return NULL;
    const leat__column *root = &self->sampled->root;
    if (!leat__row_split(self->sampled, row, self->cells, root->child_count)) return damaged_row();
    for (size_t i = 0; i < root->child_count; i++) {
        leat_buf_clear(&self->key);
        leat__cell_put_sortable(&self->key, &root->children[i], self->cells[i]);
        if (self->key.failed) return leat_error_no_memory();
        leat__ranks_add(&self->ranks[i], leat_buf_bytes(&self->key));
    }
    return NULL;
}

static leat_error *sample(sorter *self)
{
    const leat__sorting *sorting = self->sorting;
    leat__column columns[LEAT__MOST_DIMENSIONS], root = sorting->stored->root;
    for (size_t i = 0; i < sorting->order.count; i++)
        columns[i] = root.children[sorting->order.columns[i]];
    root.children = columns;
    root.child_count = sorting->order.count;
    leat_error *error = leat__schema_new(&root, &self->sampled);
    if (!error) error = visit_files(sorting, self->bundle, self->sampled, sample_row, self);
    for (size_t i = 0; i < root.child_count && !error; i++)
        error = leat__ranks_sort(&self->ranks[i]);
    return error;
}

static void make_key(sorter *self)
{
    const leat__order *order = &self->sorting->order;
    const leat__column *columns = self->sorting->stored->root.children;
    uint16_t point[LEAT__MOST_DIMENSIONS];
    leat_buf_clear(&self->key);
    for (size_t i = 0; i < order->count; i++) {
        size_t column = order->columns[i];
        leat__cell_put_sortable(&self->key, &columns[column], self->cells[column]);
        if (order->curve == LEAT_LAKE_LINEAR || self->key.failed) continue;
        point[i] = leat__rank_of(&self->ranks[i], leat_buf_bytes(&self->key));
        leat_buf_clear(&self->key);
    }
    if (order->curve != LEAT_LAKE_LINEAR && !self->key.failed) {
        uint8_t distance[sizeof point];
        leat__curve_distance(order->curve, point, order->count, distance);
        leat_buf_append(&self->key, (leat_bytes){distance, order->count * sizeof *point});
    }
    uint64_t number = htobe64(self->number++);
    leat_buf_append(&self->key, (leat_bytes){&number, sizeof number});
}

static leat_error *spool_row(leat_bytes row, void *user)
{
    sorter *self = user;
    if (!leat__row_split(self->sorting->stored, row, self->cells, self->cell_count))
        return damaged_row();
    make_key(self);
    if (self->key.failed) return leat_error_no_memory();
    leat__outcome keyed = {.key = leat_buf_bytes(&self->key), .row = row};
    return leat__spool_add(&self->spool, &self->pile, &keyed, 0);
}

static leat_error *sort(sorter *self, leat__row_visitor *visit, void *user)
{
    const leat__sorting *sorting = self->sorting;
    leat__merge merge = {0};
    leat_error *error = sorting->order.curve == LEAT_LAKE_LINEAR ? NULL : sample(self);
    if (!error) error = visit_files(sorting, self->bundle, sorting->stored, spool_row, self);
    if (!error) error = leat__spool_spill(&self->spool);
    if (!error) error = leat__spool_read(&self->spool, &self->pile, NULL, &merge);
    for (leat__outcome next; !error && leat__merge_next(&merge, &next, &error);)
        if (!(error = check_stop(sorting))) error = visit(next.row, user);
    leat__merge_release(&merge);
    return error;
}

leat_error *leat__visit_sorted(const leat__sorting *sorting, const leat__bundle *bundle,
                               leat__row_visitor *visit, void *user)
{
    const leat__order *order = &sorting->order;
    if (!order->count) return visit_files(sorting, bundle, sorting->stored, visit, user);
    sorter self = {.sorting = sorting,
                   .bundle = bundle,
                   .spool = {.keyed = true,
                             .limit_bytes = sorting->buffer_bytes,
                             .tape = leat__tape_in(sorting->spill_folder)}};
    for (size_t i = 0; i < order->count; i++)
        if (order->columns[i] >= self.cell_count) self.cell_count = order->columns[i] + 1;
    self.cells = calloc(sorting->stored->root.child_count, sizeof *self.cells);
    leat_error *error = self.cells ? sort(&self, visit, user) : leat_error_no_memory();
    for (size_t i = 0; i < order->count; i++)
        leat__ranks_release(&self.ranks[i]);
    leat__schema_free(self.sampled);
    leat__pile_release(&self.pile);
    leat__spool_release(&self.spool);
    leat_buf_free(&self.key);
    free(self.cells);
    return error;
}
