/* Rows go through a writer's spool. With a key they go through two: the first, by bucket, leaves
 * one row for each key, whichever partitions it came in. There a row is the size of its partition
 * in four bytes, that partition, and then the row itself. */
#include "lake/import/import.h"

#include "base/text.h"
#include <stdlib.h>

#define MOST_GROUPS 100000
#define MOST_UNITS 16384
/* A second has room for 998 commits. */
#define MOST_COMMITS 500

typedef struct loader {
    leat__import *import;
    leat__import_tally *tally;
    leat__spool keys, spool;
    leat__groups buckets, groups;
    leat_buf row;
} loader;

leat_error *leat__import_plan(leat__import *import)
{
    const char *from = leat_objects_url(import->source), *to = leat_objects_url(import->table);
    size_t size = strlen(from);
    if (!import->only && leat__starts_with(to, from) && (!to[size] || to[size] == '/'))
        return leat_error_fix(leat_error_new(LEAT_ERR_ARGUMENT, "the table lies within the source"),
                              "give it a folder of its own");
    leat_error *error = leat__import_read_table(import);
    if (!error) error = leat__import_list(import);
    if (!error && !import->unit_count)
        error =
            leat_error_fix(leat_error_new(LEAT_ERR_NOT_FOUND, "%s holds nothing to import", from),
                           "give a Parquet file, a folder of them, or a Hudi table with rows");
    if (!error) error = leat__import_read_ledgers(import);
    if (error || !import->pending_count) return error;
    uint64_t bytes = 0;
    for (size_t i = 0; i < import->unit_count; i++)
        bytes += import->units[i].bytes;
    if (import->commit_bytes < bytes / MOST_COMMITS) import->commit_bytes = bytes / MOST_COMMITS;
    return leat__import_settle_table(import);
}

static leat_error *count_row(const leat__edit *edit, void *tally)
{
    (void)edit;
    ((leat__import_tally *)tally)->rows++;
    return NULL;
}

leat_error *leat__import_rehearse(leat__import *import, leat__import_tally *tally)
{
    leat_error *error = NULL;
    *tally = (leat__import_tally){.units = import->pending_count};
    for (size_t i = 0; i < import->unit_count && !error; i++)
        if (!import->units[i].is_done)
            error = leat__import_read_unit(import, &import->units[i], count_row, tally);
    return error;
}

static leat_error *spool_row(loader *self, leat_bytes partition, uint32_t bucket,
                             const leat__outcome *row)
{
    leat__group *group = NULL;
    leat_error *error = leat__groups_find(&self->groups, partition, bucket, NULL, &group);
    if (!error && self->groups.count > MOST_GROUPS)
        error = leat_error_fix(
            leat_error_new(LEAT_ERR_TOO_LARGE, "one commit would have over %d files", MOST_GROUPS),
            "choose coarser partitions with --partition-by");
    self->tally->rows++;
    return error ? error : leat__spool_add(&self->spool, &group->pile, row, 0);
}

static leat_error *take_edit(const leat__edit *edit, void *user)
{
    loader *self = user;
    leat__outcome row = {.key = edit->key,
                         .row = edit->row,
                         .order = edit->order,
                         .deleted = edit->kind == LEAT__EDIT_DELETE};
    if (!self->keys.keyed) return spool_row(self, edit->partition, 0, &row);
    uint32_t size = (uint32_t)edit->partition.size;
    leat_buf_clear(&self->row);
    leat_buf_append(&self->row, (leat_bytes){&size, sizeof size});
    leat_buf_append(&self->row, edit->partition);
    leat_buf_append(&self->row, edit->row);
    if (!(row.row = leat_buf_bytes(&self->row)).data) return leat_error_no_memory();
    self->tally->repeats++;
    leat__group *bucket = NULL;
    leat_error *error = leat__groups_find(&self->buckets, LEAT_NULL, edit->bucket, NULL, &bucket);
    return error ? error : leat__spool_add(&self->keys, &bucket->pile, &row, 0);
}

static leat_error *take_winners(loader *self, const leat__group *bucket)
{
    leat__merge merge = {0};
    leat_error *error = leat__spool_read(&self->keys, &bucket->pile, NULL, &merge);
    for (leat__outcome row; !error && leat__merge_next(&merge, &row, &error);) {
        if (row.deleted) continue;
        uint32_t size;
        memcpy(&size, row.row.data, sizeof size);
        leat_bytes partition = {(const char *)row.row.data + sizeof size, size};
        row.row =
            (leat_bytes){(const char *)partition.data + size, row.row.size - sizeof size - size};
        self->tally->repeats--;
        error = spool_row(self, partition, bucket->bucket, &row);
    }
    leat__merge_release(&merge);
    return error;
}

static leat_error *load(loader *self, leat__import_unit **batch)
{
    leat__import *import = self->import;
    leat__import_tally *tally = self->tally;
    leat_error *error = NULL;
    uint64_t bytes = 0;
    for (size_t i = 0; i < import->unit_count && !error; i++) {
        if (import->units[i].is_done) continue;
        bool is_full = bytes >= import->commit_bytes || tally->units == MOST_UNITS;
        if (is_full && !self->keys.keyed) break;
        bytes += import->units[i].bytes;
        batch[tally->units++] = &import->units[i];
        error = leat__import_read_unit(import, &import->units[i], take_edit, self);
    }
    if (!error) error = leat__spool_spill(&self->keys);
    leat_buf_free(&self->keys.buffer);
    for (const leat__group *bucket = self->buckets.first; bucket && !error; bucket = bucket->next)
        error = take_winners(self, bucket);
    leat__tape_release(&self->keys.tape);
    if (!error) error = leat__spool_spill(&self->spool);
    leat_buf_free(&self->spool.buffer);
    return error;
}

/* The table is made last, so that options which do not suit the rows leave nothing behind. */
leat_error *leat__import_next(leat__import *import, leat__import_tally *tally)
{
    loader *self = calloc(1, sizeof *self);
    leat__import_unit **batch = calloc(import->pending_count, sizeof(leat__import_unit *));
    leat_error *error = self && batch ? NULL : leat_error_no_memory();
    *tally = (leat__import_tally){0};
    if (self && batch) {
        self->import = import;
        self->tally = tally;
        self->keys = self->spool = leat__spool_for(&import->lake);
        if (!(error = load(self, batch)) && !(error = leat__import_make_table(import)))
            error = leat__import_commit(import, batch, tally->units, &self->spool, &self->groups,
                                        tally);
        leat__groups_release(&self->buckets);
        leat__groups_release(&self->groups);
        leat__spool_release(&self->keys);
        leat__spool_release(&self->spool);
        leat_buf_free(&self->row);
    }
    free(batch);
    free(self);
    return error;
}

void leat__import_release(leat__import *import)
{
    leat__intake_free(import->intake);
    leat__schema_free(import->own);
    leat__schema_free(import->loose);
    leat_lake_view_free(import->view);
    leat_lake_close(import->hudi);
    leat__inventory_release(&import->inventory);
    leat_buf_free(&import->passed_over);
    leat__arena_release(&import->arena);
}
