/* A writer: it owns some of the table's file groups, spools their rows through a round, stages
 * their files at its end, and has them compacted in the background. */
#include "lake/erase/chores.h"
#include "lake/sink/batch.h"
#include "lake/sink/heir.h"
#include "lake/sink/imported.h"
#include "lake/sink/owner.h"
#include "lake/sink/positions.h"

#include <leat/protobuf.h>
#include <stdlib.h>

/* A round ends early at these, which bound the tape, a merge's windows and the receipt. */
#define MOST_SPILLS 128
#define MOST_GROUPS 8192

#define WATERMARK_KEY LEAT_LITERAL("w")
#define REPORTED_KEY LEAT_LITERAL("r")

typedef struct writer {
    const leat__lake *lake;
    leat_store *store;
    leat_objects *table;
    bool is_new, checked_owner, checked_round;
    atomic_bool stop;
    leat__schemas schemas;
    leat__groups groups;
    leat__spool spool;
    leat__positions positions;
    Leat__Sink__Position *own; /* Of those, that on its own topic; or NULL. */
    int64_t round_ms;
    int64_t watermark_ms, reported_ms; /* Of its last receipt, and that one's round; or -1. */
    bool watermark_moved, reports, begins_rest, has_unplaced_rows;
    leat__chores chores;
    leat_job *job;
    bool job_ended;
} writer;

static void close_writer(void *user)
{
    writer *self = user;
    if (!self) return;
    leat_job_free(self->job);
    leat__chores_release(&self->chores);
    leat__positions_release(&self->positions);
    leat__spool_release(&self->spool);
    leat__groups_release(&self->groups);
    leat__schemas_release(&self->schemas);
    leat_objects_close(self->table);
    free(self);
}

static void *open_writer(leat_context *context, void *user)
{
    const leat__lake *lake = user;
    writer *self = calloc(1, sizeof *self);
    if (!self) {
        leat_fail(context, leat_error_no_memory());
        return NULL;
    }
    self->lake = lake;
    self->store = leat_context_store(context, lake->writer_store);
    self->groups.store = lake->spec.key_count ? self->store : NULL;
    self->spool = leat__spool_for(lake);
    if (!leat_int64_decode(leat_store_get(self->store, WATERMARK_KEY), &self->watermark_ms))
        self->watermark_ms = -1;
    if (!leat_int64_decode(leat_store_get(self->store, REPORTED_KEY), &self->reported_ms))
        self->reported_ms = -1;
    leat_error *error = leat__schemas_load(&self->schemas, self->store);
    self->is_new = !self->schemas.count;
    if (!error) error = leat__lake_open_storage(lake, 0, &self->table);
    leat_fail(context, leat__lake_error(lake, error));
    if (!leat_failed(context)) return self;
    close_writer(self);
    return NULL;
}

static void interrupt_writer(void *user)
{
    writer *self = user;
    self->stop = true;
    leat_objects_interrupt(self->table);
}

static leat_error *spool_row(writer *self, leat_context *context, leat_bytes partition,
                             int64_t bucket, const leat__outcome *row, size_t schema)
{
    leat__group *group = NULL;
    leat_error *error = leat__groups_find(&self->groups, partition, (uint32_t)bucket,
                                          leat_scratch(context), &group);
    if (error) return error;
    /* Readers rank a delete by its ordering value, and an erasure has none. */
    group->must_rewrite |= row->erases && self->lake->spec.options.ordering;
    return leat__spool_add(&self->spool, &group->pile, row, schema);
}

static leat_error *spool_edit(writer *self, leat_context *context, const leat__envelope *edit,
                              size_t schema)
{
    bool erases = edit->kind == LEAT__EDIT_ERASE;
    leat__outcome row = {.key = edit->key,
                         .row = erases ? LEAT_NULL : edit->row,
                         .order = edit->order,
                         .deleted = edit->kind == LEAT__EDIT_DELETE,
                         .erases = erases};
    leat_error *error = spool_row(self, context, edit->partition, edit->bucket, &row, schema);
    if (error || !edit->former_partition.data) return error;

    leat_buf tombstone = leat_arena_buf(leat_scratch(context));
    if (!leat__row_put_tombstone(&tombstone, &self->lake->spec, self->schemas.known[schema].schema,
                                 edit->row))
        return leat__lake_format_error("a row", 0);
    row.row = leat_buf_bytes(&tombstone);
    row.deleted = true;
    return spool_row(self, context, edit->former_partition, edit->bucket, &row, schema);
}

static void note_positions(writer *self, leat_context *context, const leat__envelope *edit)
{
    Leat__Sink__Position *position =
        edit->topic.data ? leat__positions_reach(&self->positions, edit->topic,
                                                 edit->topic_partition, edit->offset + 1)
                         : NULL;
    if (!position)
        self->has_unplaced_rows = true;
    else if (!position->after_first)
        position->after_first = edit->offset + 1;
    int64_t next_offset = leat_context_offset(context) + 1;
    if (!self->own && next_offset)
        self->own = leat__positions_reach(&self->positions, leat_text(leat_context_topic(context)),
                                          leat_context_partition(context), next_offset);
    else if (self->own && self->own->next_offset < next_offset)
        self->own->next_offset = next_offset;
}

static void write_record(leat_context *context, const leat_record *record, void *user)
{
    writer *self = user;
    leat__envelope edit;
    size_t schema = 0;
    leat_error *error = leat__envelope_read(record->value, &edit);
    if (!error && edit.kind == LEAT__ANNOUNCEMENT) {
        error = leat__schemas_add(&self->schemas, self->store, &edit);
        if (!error && self->lake->is_imported)
            error = leat__imported_slices(self->lake, context, &self->groups);
    } else if (!error && edit.kind == LEAT__ERASURE) {
        error = leat__chores_add(&self->chores, self->lake, context, &edit,
                                 self->schemas.joined ? &self->groups : NULL);
    } else if (!error && (edit.kind == LEAT__EDIT_ERASE
                              ? self->schemas.joined != NULL
                              : leat__schemas_admit(&self->schemas, context, &edit,
                                                    record->timestamp_ms, &schema))) {
        error = spool_edit(self, context, &edit, schema);
        note_positions(self, context, &edit);
    }
    if (error) leat_fail(context, leat__lake_error(self->lake, error));
    if (self->spool.spills >= MOST_SPILLS || self->groups.count - self->groups.kept >= MOST_GROUPS)
        leat_end_round(context);
}

static leat_error *write_receipt(writer *self, leat__lake_batch *batch, leat_buf *out)
{
    Leat__Sink__Watermark watermark = LEAT__SINK__WATERMARK__INIT;
    watermark.writer = (uint32_t)batch->staging.round->writer;
    watermark.writers = (uint32_t)self->lake->spec.options.writers;
    watermark.time_ms = self->watermark_ms;
    Leat__Sink__Receipt receipt = LEAT__SINK__RECEIPT__INIT;
    receipt.format = LEAT__LAKE_FORMAT;
    if (self->schemas.joined) receipt.schema = (char *)self->schemas.joined->text;
    if (self->watermark_ms >= 0) receipt.watermark = &watermark;
    receipt.files = (void *)batch->written.data;
    receipt.n_files = batch->written.size / sizeof(void *);
    receipt.superseded = (void *)batch->superseded.data;
    receipt.n_superseded = batch->superseded.size / sizeof(void *);
    receipt.positions = self->positions.items;
    receipt.n_positions = self->positions.count;
    receipt.has_unplaced_rows = self->has_unplaced_rows;
    if (batch->arena->failed || batch->written.failed || batch->superseded.failed ||
        self->positions.arena.failed)
        return leat_error_no_memory();
    if ((self->reports |= receipt.n_files > 0))
        leat_buf_append(out, leat_protobuf_encode(batch->arena, &receipt.base));
    return batch->arena->failed || out->failed ? leat_error_no_memory() : NULL;
}

static leat_error *write_files(writer *self, const leat_round *round, bool adopts,
                               leat_buf *receipt)
{
    leat_arena arena = {0};
    leat__schema *stored = NULL;
    leat_error *error =
        self->groups.count ? leat__schema_with_meta(self->schemas.joined, &stored) : NULL;
    leat__lake_batch batch = {.lake = self->lake,
                              .staging = {.table = self->table, .round = round},
                              .spool = &self->spool,
                              .schemas = &self->schemas,
                              .stored = stored,
                              .stop = &self->stop,
                              .arena = &arena};
    batch.sieve = leat__chores_sieve(&self->chores, self->lake, self->schemas.joined, &arena);
    leat__instant_format(round->time_ms, batch.staging.instant);
    for (leat__group *group = self->groups.first; group && !error; group = group->next)
        error = leat__batch_write_group(&batch, group, adopts);
    if (!error) error = write_receipt(self, &batch, receipt);
    leat_buf_free(&batch.written);
    leat_buf_free(&batch.superseded);
    leat__schema_free(stored);
    leat__arena_release(&arena);
    return error;
}

/* The cleaner may by now have removed a slice that was rewritten while the job read it. */
static bool may_compact_again(const writer *self, const leat_error *error)
{
    for (const leat__group *group = self->groups.first; error && group; group = group->next)
        if (leat__group_outran_compaction(group)) return true;
    return leat_error_retriable(error);
}

/* A commit needs a schema, so a table that follows a registry has no watermark before its rows.
 * Only a commit moves the cleaner on, so even a table at rest needs one now and then. */
static void note_round(writer *self, const leat_round *round)
{
    self->round_ms = round->time_ms;
    self->watermark_moved = round->watermark_ms > self->watermark_ms &&
                            (self->schemas.joined || self->lake->declared_schema);
    if (self->watermark_moved) self->watermark_ms = round->watermark_ms;
    /* The table may have been imported, and never get a row. */
    self->begins_rest = self->reported_ms < 0 && !round->writer && self->lake->declared_schema;
    bool has_rested =
        self->reported_ms >= 0 && round->time_ms - self->reported_ms >= self->lake->oldest_ms / 2;
    self->reports = self->watermark_moved || has_rested;
}

static leat_error *prepare(const leat_round *round, leat_buf *receipt, void *user)
{
    writer *self = user;
    note_round(self, round);
    leat_error *error = round->writer ? NULL : leat__chores_acknowledge(&self->chores, self->table);
    if (!error && !self->checked_round && (self->groups.count || self->reports))
        self->checked_round = !(error = leat__heir_check_round(self->table, round));
    if (error) return leat__lake_error(self->lake, error);
    if (!self->groups.count) return self->reports ? write_files(self, round, false, receipt) : NULL;
    self->job_ended = self->job && leat_job_finished(self->job, &error);
    bool adopts = self->job_ended && !error;
    if (may_compact_again(self, error)) {
        leat_error_free(error); /* Its groups still need a compaction, so they get another. */
        error = NULL;
    }
    if (!error && !self->checked_owner)
        error = leat__owner_check_writer(self->lake, self->table, self->is_new);
    self->checked_owner = !error;
    if (!error) error = leat__spool_spill(&self->spool);
    if (!error) error = write_files(self, round, adopts, receipt);
    return leat__lake_error(self->lake, error);
}

static leat_error *start_compaction(writer *self, leat_context *context)
{
    leat_arena *scratch = leat_scratch(context);
    int64_t stale_ms = self->round_ms - self->lake->staleness_ms;
    if (!leat__groups_need_compaction(&self->groups, stale_ms, scratch)) return NULL;
    leat__compaction *compaction = NULL;
    leat_error *error = leat__compaction_new(self->lake, self->schemas.joined, &compaction);
    if (error) return error;
    error = leat__groups_choose(&self->groups, stale_ms, scratch, compaction);
    if (error)
        leat__compaction_work.destroy(compaction);
    else
        self->job = leat_job_start(context, &leat__compaction_work, compaction);
    return error;
}

static void prepared(leat_context *context, void *user)
{
    writer *self = user;
    if (self->job_ended) {
        for (leat__group *group = self->groups.first; group; group = group->next)
            group->compacted = NULL;
        leat_job_free(self->job);
        self->job = NULL;
        self->job_ended = false;
    }
    leat__groups_settle(&self->groups, leat_scratch(context));
    leat__spool_clear(&self->spool);
    leat__positions_release(&self->positions);
    leat__chores_release(&self->chores);
    self->has_unplaced_rows = false;
    self->own = NULL;
    if (self->reports || self->begins_rest)
        leat_store_put(
            self->store, REPORTED_KEY,
            leat_int64_encode(leat_scratch(context), self->reported_ms = self->round_ms));
    if (self->watermark_moved)
        leat_store_put(self->store, WATERMARK_KEY,
                       leat_int64_encode(leat_scratch(context), self->watermark_ms));
    if (!self->job)
        leat_fail(context, leat__lake_error(self->lake, start_compaction(self, context)));
}

void leat__describe_writer(leat_two_phase *sink)
{
    sink->open = open_writer;
    sink->write = write_record;
    sink->prepare = prepare;
    sink->prepared = prepared;
    sink->interrupt = interrupt_writer;
    sink->close = close_writer;
}
