/* A keyed table's files are known to its writers' stores, so no commit from outside may replace
 * them. Each group gets a new slice instead, in one round that the sink publishes as any other. */
#include "lake/overwrite/overwrite.h"

#include "lake/sink/batch.h"
#include <leat/protobuf.h>
#include <stdlib.h>

typedef struct overwriter {
    leat_store *scratch_store;
    leat_objects *table, *scratch;
    leat__schemas schemas, scratch_schemas;
    leat__schema *stored;
    leat__groups groups;
    leat__lake_batch batch;
    leat_arena arena;
} overwriter;

static leat_error *learn_schemas(overwriter *self)
{
    leat_error *error = leat__schemas_load(&self->schemas, self->groups.store);
    if (!error) error = leat__schemas_load(&self->scratch_schemas, self->scratch_store);
    for (size_t i = 0; i < self->scratch_schemas.count && !error; i++) {
        const leat__known_schema *known = &self->scratch_schemas.known[i];
        leat__envelope announcement = {.fingerprint = known->fingerprint,
                                       .row = leat_text(known->schema->text)};
        size_t index = 0;
        if (known->refusal) continue;
        error = leat__schemas_add(&self->schemas, self->groups.store, &announcement);
        if (!error) error = leat__schemas_find(&self->schemas, known->fingerprint, &index);
        if (!error && self->schemas.known[index].refusal)
            error = leat_error_new(LEAT_ERR_TOPOLOGY, "%s",
                                   leat_error_message(self->schemas.known[index].refusal));
    }
    if (error || !self->schemas.joined) return error;
    return leat__schema_with_meta(self->schemas.joined, &self->stored);
}

static leat_error *find_groups(overwriter *self, leat_store *store)
{
    leat_error *error = NULL;
    leat__group *group = NULL;
    leat_iterator *entries = leat_store_prefix(store, LEAT_LITERAL("g"));
    for (leat_entry entry; !error && leat_iterator_next(entries, &entry);)
        error = leat__groups_find_stored(&self->groups, entry.key, &self->arena, &group);
    return error;
}

static leat_error *replace_groups(overwriter *self, leat__overwrite_counts *counts)
{
    leat_error *error = NULL;
    self->batch.stored = self->stored;
    for (leat__group *group = self->groups.first; group && !error; group = group->next) {
        leat__lake_slice *slice = NULL;
        error = leat__group_slice_in(group, self->scratch_store, &self->arena, &slice);
        if (!error) error = leat__batch_replace_group(&self->batch, group, self->scratch, slice);
        if (!error) counts->added_rows += (int64_t)group->slice->base_file->rows;
    }
    return error;
}

static leat_error *write_receipt(overwriter *self, leat_buf *out)
{
    const leat__lake_batch *batch = &self->batch;
    Leat__Sink__Receipt receipt = LEAT__SINK__RECEIPT__INIT;
    receipt.format = LEAT__LAKE_FORMAT;
    receipt.schema = (char *)self->schemas.joined->text;
    receipt.files = (void *)batch->written.data;
    receipt.n_files = batch->written.size / sizeof(void *);
    receipt.superseded = (void *)batch->superseded.data;
    receipt.n_superseded = batch->superseded.size / sizeof(void *);
    if (self->arena.failed || batch->written.failed || batch->superseded.failed)
        return leat_error_no_memory();
    leat_buf_append(out, leat_protobuf_encode(&self->arena, &receipt.base));
    leat__groups_settle(&self->groups, &self->arena);
    return self->arena.failed || out->failed ? leat_error_no_memory() : NULL;
}

leat_error *leat__overwrite_buckets(const leat__lake *lake, leat_store *store,
                                    leat_store *scratch_store, const leat_round *round,
                                    leat_buf *receipt, leat__overwrite_counts *counts)
{
    overwriter *self = calloc(1, sizeof *self);
    if (!self) return leat_error_no_memory();
    self->groups.store = store;
    self->scratch_store = scratch_store;
    leat_error *error = leat__lake_open_storage(lake, 0, &self->table);
    if (!error) error = leat__scratch_open(lake, &self->scratch);
    self->batch = (leat__lake_batch){
        .lake = lake, .staging = {.table = self->table, .round = round}, .arena = &self->arena};
    leat__instant_format(round->time_ms, self->batch.staging.instant);
    if (!error) error = learn_schemas(self);
    if (!error) error = find_groups(self, store);
    if (!error) error = find_groups(self, scratch_store);
    if (!error && self->groups.count && !(error = replace_groups(self, counts)))
        error = write_receipt(self, receipt);

    leat_buf_free(&self->batch.written);
    leat_buf_free(&self->batch.superseded);
    leat__groups_release(&self->groups);
    leat__schema_free(self->stored);
    leat__schemas_release(&self->schemas);
    leat__schemas_release(&self->scratch_schemas);
    leat_objects_close(self->table);
    leat_objects_close(self->scratch);
    leat__arena_release(&self->arena);
    free(self);
    return leat__lake_error(lake, error);
}
