#include "lake/sink/compaction.h"

#include "lake/sink/data_file.h"
#include <stdlib.h>

/* Bounds the tapes, unless one slice is larger. */
#define MOST_INPUT_BYTES ((uint64_t)1 << 30)
/* Bounds the receipt that adopts it. */
#define MOST_INPUT_FILES 16384
#define PIECE_BYTES ((uint64_t)1 << 20)

static void destroy(void *user)
{
    leat__compaction *compaction = user;
    leat_objects_close(compaction->table);
    leat__schema_free(compaction->stored);
    leat__tape_release(&compaction->bases);
    leat__tape_release(&compaction->tombstones);
    leat__arena_release(&compaction->arena);
    free(compaction);
}

leat_error *leat__compaction_new(const leat__lake *lake, const leat__schema *schema,
                                 leat__compaction **out)
{
    leat__compaction *compaction = calloc(1, sizeof *compaction);
    if (!compaction) return leat_error_no_memory();
    compaction->lake = lake;
    compaction->bases = compaction->tombstones = leat__tape_in(lake->spill_folder);
    leat_error *error = leat__schema_with_meta(schema, &compaction->stored);
    if (!error) error = leat__lake_open_storage(lake, 0, &compaction->table);
    if (error)
        destroy(compaction);
    else
        *out = compaction;
    return error;
}

bool leat__compaction_is_full(const leat__compaction *compaction)
{
    return compaction->input_files >= MOST_INPUT_FILES ||
           compaction->input_bytes >= MOST_INPUT_BYTES;
}

leat_error *leat__compaction_add(leat__compaction *compaction, const char *partition,
                                 const char *file_id, const leat__lake_slice *slice,
                                 const leat__compacted **out)
{
    leat_arena *arena = &compaction->arena;
    leat__compacted *item = leat__arena_array(arena, 1, sizeof *item);
    if (!item) return leat_error_no_memory();
    item->partition = leat__arena_string(arena, partition);
    memcpy(item->file_id, file_id, sizeof item->file_id);
    leat_error *error = leat__slice_decode(leat__slice_encode(slice, arena), arena, &item->slice);
    if (error) return error;
    item->next = compaction->items;
    compaction->items = item;
    compaction->count++;
    compaction->input_files += 1 + slice->n_logs;
    compaction->input_bytes += slice->base_file->bytes;
    for (size_t i = 0; i < slice->n_logs; i++)
        compaction->input_bytes += slice->logs[i]->bytes;
    *out = item;
    return NULL;
}

static leat__blob written_since(const leat__tape *tape, uint64_t start)
{
    return leat__tape_part(tape, start, leat__tape_size(tape) - start);
}

/* The old base file's name stands in for the new one's, which is as long. The tombstones' block has
 * the instant of the last log, so that instants still ascend through the new slice. */
static leat_error *compact(leat__compaction *compaction, leat__compacted *item)
{
    leat__data_file base = {.lake = compaction->lake,
                            .stored = compaction->stored,
                            .partition = item->partition,
                            .name = leat__path_name(item->slice->base_file->path),
                            .outlet = {leat__tape_write, &compaction->bases}};
    leat__data_file tombstones = base;
    tombstones.name = item->file_id;
    tombstones.log_instant = item->slice->last_instant;
    tombstones.outlet.user = &compaction->tombstones;
    uint64_t base_start = leat__tape_size(&compaction->bases);
    uint64_t tombstones_start = leat__tape_size(&compaction->tombstones);

    leat__merge merge = {0};
    leat_error *error = leat__slice_read(compaction->lake, compaction->table, item->slice,
                                         compaction->stored, &merge);
    if (!error) error = leat__write_slice(&merge, NULL, &base, &tombstones, &compaction->stop);
    item->base = written_since(&compaction->bases, base_start);
    item->tombstones = written_since(&compaction->tombstones, tombstones_start);
    item->rows = base.rows;
    item->deletes = tombstones.rows;
    item->name_count = base.summary.patch_count;
    uint64_t *offsets = leat__arena_array(&compaction->arena, item->name_count, sizeof *offsets);
    for (size_t i = 0; offsets && base.summary.patch_offsets && i < item->name_count; i++)
        offsets[i] = base.summary.patch_offsets[i];
    item->name_offsets = offsets;
    leat__merge_release(&merge);
    leat__data_file_release(&base);
    leat__data_file_release(&tombstones);
    return error || offsets ? error : leat_error_no_memory();
}

static leat_error *run(void *user)
{
    leat__compaction *compaction = user;
    leat_error *error = NULL;
    for (leat__compacted *item = compaction->items; item && !error; item = item->next)
        error = compact(compaction, item);
    return leat_error_wrap(error, "compacting");
}

static void interrupt(void *user)
{
    leat__compaction *compaction = user;
    compaction->stop = true;
    leat_objects_interrupt(compaction->table);
}

const leat_work leat__compaction_work = {sizeof(leat_work), run, interrupt, destroy};

static leat_error *write_range(const leat__blob *blob, uint64_t from, uint64_t to,
                               leat__outlet outlet)
{
    leat_error *error = NULL;
    leat_buf piece = {0};
    for (; from < to && !error; from += piece.size) {
        leat_buf_clear(&piece);
        error =
            leat__blob_read(blob, from, to - from < PIECE_BYTES ? to - from : PIECE_BYTES, &piece);
        if (!error) error = outlet.write(leat_buf_bytes(&piece), outlet.user);
    }
    leat_buf_free(&piece);
    return error;
}

leat_error *leat__compacted_write_base(const leat__compacted *item, const char *name,
                                       leat__outlet outlet)
{
    uint64_t from = 0;
    for (size_t i = 0; i < item->name_count; i++) {
        leat_error *error = write_range(&item->base, from, item->name_offsets[i], outlet);
        if (error || (error = outlet.write(leat_text(name), outlet.user))) return error;
        from = item->name_offsets[i] + strlen(name);
    }
    return write_range(&item->base, from, item->base.size, outlet);
}

leat_error *leat__compacted_write_tombstones(const leat__compacted *item, leat__outlet outlet)
{
    return write_range(&item->tombstones, 0, item->tombstones.size, outlet);
}
