/* What a round does to a file group:
 *
 *      with no key            new base files, each a group of its own
 *      merge-on-read          one more log, after adopting a compaction if one is ready
 *      copy-on-write, a new group, a null value among ordered rows, or a request to erase
 *                             a new base file, from the old slice and the round's rows
 *
 * So a group gets at most one base file a round, and no compaction is ever pending. */
#include "lake/sink/batch.h"

#include "lake/sink/data_file.h"
#include <inttypes.h>

#define ROWS_BETWEEN_LOOKS 1024

/* The work on one group. */
typedef struct group_step {
    leat__lake_batch *batch;
    leat__group *group;
    leat_arena *arena; /* For the files that it names. */
    char file_id[LEAT__FILE_ID_BYTES];
    leat__merge merge;
} group_step;

static void put_pointer(leat_buf *list, const void *pointer)
{
    leat_buf_append(list, (leat_bytes){&pointer, sizeof pointer});
}

/* `previous` may be NULL. NULL if memory ran out, which the arena remembers. */
static Leat__Sink__Written *report(const group_step *step, leat__lake_file *file,
                                   const leat__lake_slice *previous)
{
    leat__lake_batch *batch = step->batch;
    Leat__Sink__Written *written = leat_arena_alloc(batch->arena, sizeof *written);
    if (!written) return NULL;
    leat__sink__written__init(written);
    written->file = file;
    written->partition = step->group->partition;
    written->file_id = leat__arena_string(batch->arena, step->file_id);
    if (previous) written->previous_instant = previous->instant;
    put_pointer(&batch->written, written);
    return written;
}

/* The slice must have it already, as its last. */
static void report_log(const group_step *step, leat__lake_file *log)
{
    const leat__lake_slice *slice = step->group->slice;
    Leat__Sink__Written *written = report(step, log, slice);
    char **names = leat__arena_array(step->batch->arena, slice->n_logs + 1, sizeof *names);
    if (!written || !names) return;
    written->base_name = (char *)leat__path_name(slice->base_file->path);
    written->log_names = names;
    if (slice->tombstones)
        names[written->n_log_names++] = (char *)leat__path_name(slice->tombstones->path);
    for (size_t i = 0; i < slice->n_logs; i++)
        names[written->n_log_names++] = (char *)leat__path_name(slice->logs[i]->path);
}

static leat__staged name_file(const group_step *step, const char *path)
{
    leat__staging *staging = &step->batch->staging;
    return (leat__staged){.table = staging->table,
                          .file = leat__staging_name(staging, path, step->arena)};
}

static leat__staged name_base(const group_step *step)
{
    return name_file(step, leat__base_path(step->arena, step->group->partition, step->file_id,
                                           step->batch->staging.instant));
}

static leat__staged name_tombstones(const group_step *step)
{
    const char *instant = step->batch->staging.instant;
    if (leat__lake_merges_on_read(step->batch->lake))
        return name_file(
            step, leat__log_path(step->arena, step->group->partition, step->file_id, instant, 1));
    return name_file(step, leat_arena_printf(step->arena, LEAT__PRIVATE_FOLDER "deletes/%s_%s",
                                             step->file_id, instant)
                               .data);
}

static leat__staged name_next_log(const group_step *step)
{
    const leat__lake_slice *slice = step->group->slice;
    return name_file(step, leat__log_path(step->arena, step->group->partition, step->file_id,
                                          slice->instant, slice->n_logs + 1 + !!slice->tombstones));
}

static leat__data_file plan_file(const group_step *step, leat__staged *staged, bool is_log)
{
    leat__lake_batch *batch = step->batch;
    return (leat__data_file){.lake = batch->lake,
                             .stored = batch->stored,
                             .partition = step->group->partition,
                             .name = is_log ? step->file_id : leat__path_name(staged->file->path),
                             .log_instant = is_log ? batch->staging.instant : NULL,
                             .staging = &batch->staging,
                             .outlet = {leat__staged_write, staged}};
}

static leat_error *end_file(leat__data_file *file, leat__staged *staged, leat_error *error)
{
    staged->file->rows = file->rows;
    staged->file->deletes = file->deletes;
    leat__data_file_release(file);
    return leat__staged_end(staged, error);
}

static leat_error *begin_slice(const group_step *step, leat__lake_file *base,
                               leat__lake_file *tombstones)
{
    leat__lake_batch *batch = step->batch;
    const leat__lake_slice *old = step->group->slice;
    leat__lake_slice *slice = leat__slice_new(step->arena, batch->staging.instant, 0);
    if (!slice) return leat_error_no_memory();
    if (old) put_pointer(&batch->superseded, old->base_file->path);
    if (old && old->tombstones) put_pointer(&batch->superseded, old->tombstones->path);
    for (size_t i = 0; old && i < old->n_logs; i++)
        put_pointer(&batch->superseded, old->logs[i]->path);

    step->group->slice = slice;
    step->group->changed = true;
    slice->base_file = base;
    report(step, base, old);
    if (!tombstones->rows) return NULL;
    slice->tombstones = tombstones;
    if (leat__lake_merges_on_read(batch->lake)) {
        report_log(step, tombstones);
    } else {
        Leat__Sink__Written *hidden = report(step, tombstones, NULL);
        if (hidden) hidden->file_id = (char *)"";
    }
    return NULL;
}

static leat_error *add_log(const group_step *step, leat__lake_file *log, int64_t logged_ms)
{
    leat__lake_slice *slice = step->group->slice;
    leat__lake_file **logs =
        leat__arena_array(step->arena, slice->n_logs + 1, sizeof(leat__lake_file *));
    char *instant = leat__arena_string(step->arena, step->batch->staging.instant);
    if (!log || !logs || !instant) return leat_error_no_memory();
    for (size_t i = 0; i < slice->n_logs; i++)
        logs[i] = slice->logs[i];
    log->logged_ms = logged_ms;
    logs[slice->n_logs++] = log;
    slice->logs = logs;
    slice->last_instant = instant;
    step->group->changed = true;
    report_log(step, log);
    return NULL;
}

static leat_error *read_round(group_step *step)
{
    return leat__spool_read(step->batch->spool, &step->group->pile, step->batch->schemas,
                            &step->merge);
}

/* Makes the merge the group's next slice. */
static leat_error *write_merge(group_step *step, bool redates)
{
    leat__staged base = name_base(step), tombstones = name_tombstones(step);
    if (!base.file || !tombstones.file) return leat_error_no_memory();
    leat__data_file live = plan_file(step, &base, false), dead = plan_file(step, &tombstones, true);
    live.redates = dead.redates = redates;
    leat_error *error =
        leat__write_slice(&step->merge, step->batch->sieve, &live, &dead, step->batch->stop);
    error = end_file(&dead, &tombstones, end_file(&live, &base, error));
    return error ? error : begin_slice(step, base.file, tombstones.file);
}

static leat_error *rewrite(group_step *step)
{
    leat__lake_batch *batch = step->batch;
    leat_error *error = NULL;
    if (step->group->slice)
        error = leat__slice_read(batch->lake, batch->staging.table, step->group->slice,
                                 batch->stored, &step->merge);
    if (!error) error = read_round(step);
    return error ? error : write_merge(step, false);
}

/* What was logged while the job ran is logged again, byte for byte, onto the new slice. */
static leat_error *adopt(const group_step *step)
{
    const leat__compacted *item = step->group->compacted;
    const leat__lake_slice *old = step->group->slice;
    leat__staged base = name_base(step), tombstones = name_tombstones(step);
    if (!base.file || !tombstones.file) return leat_error_no_memory();
    base.file->rows = item->rows;
    tombstones.file->rows = tombstones.file->deletes = item->deletes;
    leat_error *error = leat__compacted_write_base(item, leat__path_name(base.file->path),
                                                   (leat__outlet){leat__staged_write, &base});
    if (!(error = leat__staged_end(&base, error)))
        error =
            leat__compacted_write_tombstones(item, (leat__outlet){leat__staged_write, &tombstones});
    if (!(error = leat__staged_end(&tombstones, error)))
        error = begin_slice(step, base.file, tombstones.file);
    for (size_t i = item->slice->n_logs; i < old->n_logs && !error; i++) {
        leat__staged copy = name_next_log(step);
        error = copy.file ? leat__staging_copy(copy.table, old->logs[i], copy.file)
                          : leat_error_no_memory();
        if (!error) error = add_log(step, copy.file, old->logs[i]->logged_ms);
    }
    return error;
}

static leat_error *write_log(group_step *step)
{
    leat__staged staged = name_next_log(step);
    if (!staged.file) return leat_error_no_memory();
    leat__data_file log = plan_file(step, &staged, true);
    leat_error *error = read_round(step);
    for (leat__outcome outcome; !error && leat__merge_next(&step->merge, &outcome, &error);)
        error = leat__data_file_add(&log, &outcome);
    if (!error) error = leat__data_file_end(&log);
    if ((error = end_file(&log, &staged, error))) return error;
    return add_log(step, staged.file, step->batch->staging.round->time_ms);
}

static bool is_full(const leat__data_file *file)
{
    return file->rows % ROWS_BETWEEN_LOOKS == 0 &&
           leat__parquet_size(file->parquet) >= file->lake->file_bytes;
}

static leat_error *append(group_step *step)
{
    const leat__staging *staging = &step->batch->staging;
    leat_error *error = read_round(step);
    leat__outcome outcome;
    for (bool more = !error && leat__merge_next(&step->merge, &outcome, &error); more && !error;) {
        leat__file_id(leat_arena_printf(step->arena, "%s %" PRId64 " %" PRIu64, staging->instant,
                                        staging->round->writer, staging->files),
                      -1, step->file_id);
        leat__staged staged = name_base(step);
        if (!staged.file) return leat_error_no_memory();
        leat__data_file base = plan_file(step, &staged, false);
        base.redates = true;
        do {
            error = leat__data_file_add(&base, &outcome);
            more = !error && leat__merge_next(&step->merge, &outcome, &error);
        } while (more && !is_full(&base));
        if (!error) error = leat__data_file_end(&base);
        error = end_file(&base, &staged, error);
        report(step, staged.file, NULL);
    }
    return error;
}

static leat_error *update(group_step *step, bool adopts)
{
    const leat__group *group = step->group;
    bool has_rows = group->pile.extents.size;
    leat__group_file_id(group, step->batch->staging.instant, step->file_id);
    bool has_no_logs = !group->slice || !leat__lake_merges_on_read(step->batch->lake);
    if ((has_rows && has_no_logs) || (group->slice && group->must_rewrite)) return rewrite(step);
    adopts = adopts && group->compacted && !leat__group_outran_compaction(group);
    leat_error *error = adopts ? adopt(step) : NULL;
    return error || !has_rows ? error : write_log(step);
}

leat_error *leat__batch_write_group(leat__lake_batch *batch, leat__group *group, bool adopts)
{
    bool keyed = batch->lake->spec.key_count;
    group_step step = {
        .batch = batch, .group = group, .arena = keyed ? &group->arena : batch->arena};
    leat_error *error = keyed ? update(&step, adopts) : append(&step);
    leat__merge_release(&step.merge);
    return error;
}

leat_error *leat__batch_replace_group(leat__lake_batch *batch, leat__group *group,
                                      leat_objects *table, const leat__lake_slice *slice)
{
    group_step step = {.batch = batch, .group = group, .arena = &group->arena};
    leat__group_file_id(group, batch->staging.instant, step.file_id);
    leat_error *error =
        slice ? leat__slice_read(batch->lake, table, slice, batch->stored, &step.merge) : NULL;
    if (!error) error = write_merge(&step, true);
    leat__merge_release(&step.merge);
    return error;
}
