/* A file holds its own name, with its commit's instant, which is not known until that has its turn.
 * So it gets the instant that it would have if no other commit came first. Hudi takes only the file
 * id from there. */
#include "lake/cluster/clustering.h"

#include "lake/hudi/container.h"
#include "lake/rows/cells.h"
#include "lake/rows/row.h"
#include "lake/sink/data_file.h"
#include "lake/sink/slice.h"
#include "lake/upkeep/workshop.h"
#include <stdio.h>
#include <stdlib.h>

#define FIRST_MILLISECOND 2 /* A clean has the one before. */
#define LOOKS_PER_FILE 256

/* clang-format off */
static const char plan_schema[] = AVRO_HUDI_RECORD("HoodieRequestedReplaceMetadata",
    AVRO_FIELD("operationType", AVRO_MAYBE(AVRO_TEXT))
    AVRO_HUDI_VERSION);
/* clang-format on */

/* The files of one bundle. */
typedef struct cutter {
    leat__clustering *clustering;
    char *partition;
    leat__staged staged;
    leat__parquet_writer *parquet; /* NULL between files. */
    leat_buf head, name;
    leat_buf date; /* The cell of the commit time that its rows get; or empty. */
    uint64_t unweighed_bytes;
} cutter;

bool leat__instant_after(const char *latest, char out[LEAT__INSTANT_BYTES])
{
    const char *fraction = latest + LEAT__SECOND_DIGITS;
    unsigned long next = *fraction ? strtoul(fraction, NULL, 10) + 1 : FIRST_MILLISECOND;
    snprintf(out, LEAT__INSTANT_BYTES, "%.14s%03lu", latest, next % 1000);
    return next < 1000;
}

leat_error *leat__clustering_begin(leat__clustering *clustering, const leat__inventory *inventory,
                                   const char *attempt)
{
    const leat__kept_commit *latest = leat__inventory_latest(inventory);
    leat__instant_take(latest->time, clustering->planned);
    clustering->workshop = leat_arena_printf(&clustering->arena, LEAT__WORKSHOPS_FOLDER "%s-%s/",
                                             latest->time, attempt)
                               .data;
    if (!clustering->workshop) return leat_error_no_memory();
    leat__schema *schema = NULL;
    const leat__overwriting *overwriting = clustering->overwriting;
    const char *text =
        overwriting && overwriting->schema ? overwriting->schema : latest->notes.schema;
    if (!clustering->bundle_count) return NULL;
    leat_error *error = leat__schema_parse(leat_text(text), NULL, &schema);
    if (!error) error = leat__schema_with_meta(schema, &clustering->stored);
    leat__schema_free(schema);
    if (!error && clustering->erasure)
        clustering->sieve =
            leat__sieve_new(clustering->erasure, clustering->stored, &clustering->arena);
    if (!error && clustering->arena.failed) error = leat_error_no_memory();
    return error
               ? error
               : leat__order_read(clustering->shape.order, clustering->stored, &clustering->order);
}

static leat_error *begin_file(cutter *self)
{
    leat__clustering *clustering = self->clustering;
    leat_arena *arena = &clustering->arena;
    size_t count = 0;
    leat__clustering_outputs(clustering, &count);
    leat_bytes staged = leat_arena_printf(arena, "%s%zu", clustering->workshop, count + 1);
    Leat__Sink__Written *written = leat_arena_alloc(arena, sizeof *written);
    leat__lake_file *file = leat_arena_alloc(arena, sizeof *file);
    char *file_id = leat_arena_alloc(arena, LEAT__FILE_ID_BYTES), instant[LEAT__INSTANT_BYTES];
    if (!staged.data || !written || !file || !file_id) return leat_error_no_memory();
    leat__file_id(staged, -1, file_id);
    leat__sink__file__init(file);
    file->staged = (char *)staged.data;
    leat__sink__written__init(written);
    written->file = file;
    written->partition = self->partition;
    written->file_id = file_id;
    leat_buf_append(&clustering->outputs, (leat_bytes){&written, sizeof(void *)});

    leat__instant_after(clustering->planned, instant);
    leat_buf_clear(&self->name);
    leat__buf_put(&self->name, LEAT__CELL_PRESENT);
    leat__put_sized(&self->name, leat_text(leat__base_path(arena, "", file_id, instant)));
    if (arena->failed || clustering->outputs.failed || self->name.failed)
        return leat_error_no_memory();
    self->staged = (leat__staged){.table = clustering->table, .file = file};
    return leat__parquet_writer_new(
        &(leat__parquet_options){.schema = clustering->stored,
                                 .outlet = {leat__staged_write, &self->staged},
                                 .row_group_bytes = leat__row_group_for(clustering->shape.bytes),
                                 .compression = clustering->shape.compression},
        &self->parquet);
}

static leat_error *end_file(cutter *self, leat_error *error)
{
    leat__parquet_summary summary;
    if (!self->parquet) return error;
    if (!error && !(error = leat__parquet_finish(self->parquet, &summary)))
        self->staged.file->rows = summary.rows;
    leat__parquet_writer_free(self->parquet);
    self->parquet = NULL;
    return leat__staged_end(&self->staged, error);
}

/* Hudi's other four columns stay as they are. */
static leat_error *write_row(leat_bytes row, void *user)
{
    cutter *self = user;
    uint64_t file_bytes = self->clustering->shape.bytes;
    leat_bytes cells[LEAT__META_COLUMNS];
    if (leat__sieve_catches(self->clustering->sieve, row, false)) return NULL;
    leat_error *error = self->parquet ? NULL : begin_file(self);
    if (error) return error;
    if (!leat__row_split(self->clustering->stored, row, cells, LEAT__META_COLUMNS))
        return leat_error_new(LEAT_ERR_CORRUPT, "a row is damaged");
    const leat_bytes *name = &cells[LEAT__META_COLUMNS - 1];
    size_t before = (size_t)((const char *)name->data - (const char *)row.data);
    leat_buf_clear(&self->head);
    size_t dated = self->date.size ? cells[0].size : 0;
    if (dated) leat_buf_append(&self->head, leat_buf_bytes(&self->date));
    leat_buf_append(&self->head, (leat_bytes){(const char *)row.data + dated, before - dated});
    leat_buf_append(&self->head, leat_buf_bytes(&self->name));
    if (self->head.failed) return leat_error_no_memory();
    leat_bytes rest = {(const char *)name->data + name->size, row.size - before - name->size};
    error = leat__parquet_write(self->parquet, leat_buf_bytes(&self->head), rest);
    if (error || (self->unweighed_bytes += rest.size) < file_bytes / LOOKS_PER_FILE) return error;
    self->unweighed_bytes = 0;
    return leat__parquet_size(self->parquet) < file_bytes ? NULL : end_file(self, NULL);
}

static leat_error *write_bundle(leat__clustering *clustering, const leat__bundle *bundle)
{
    leat_bytes partition = leat__path_partition(bundle->files->path);
    cutter self = {
        .clustering = clustering,
        .partition =
            (char *)leat_arena_printf(&clustering->arena, "%.*s", LEAT_FORMAT(partition)).data};
    if (!self.partition) return leat_error_no_memory();
    leat__sorting sorting = {clustering->table,        clustering->stored,       clustering->order,
                             clustering->spill_folder, clustering->buffer_bytes, &clustering->stop};
    const leat__overwriting *overwriting = clustering->overwriting;
    if (overwriting) sorting.table = overwriting->source;
    if (overwriting && overwriting->redates) {
        char instant[LEAT__INSTANT_BYTES];
        leat__instant_after(clustering->planned, instant);
        self.date = leat_arena_buf(&clustering->arena);
        leat__buf_put(&self.date, LEAT__CELL_PRESENT);
        leat__put_sized(&self.date, leat_text(instant));
        if (self.date.failed) return leat_error_no_memory();
    }
    /* Even a bundle with no rows left has a file, by which its commit is known. */
    leat_error *error = begin_file(&self);
    if (!error) error = leat__visit_sorted(&sorting, bundle, write_row, &self);
    if (!error && clustering->arena.failed) error = leat_error_no_memory();
    error = end_file(&self, error);
    leat_buf_free(&self.head);
    leat_buf_free(&self.name);
    return error;
}

leat_error *leat__replace_plan(leat_arena *arena, leat_bytes *out)
{
    leat_buf json = leat_arena_buf(arena);
    leat_buf_printf(&json, "{\"operationType\":null,\"version\":1}");
    return leat__container_of_json(plan_schema, &json, out);
}

/* It comes first, so that the workshop shows from the start. */
static leat_error *stage_plan(leat__clustering *clustering)
{
    leat_bytes plan = LEAT_NULL, name = leat_arena_printf(&clustering->arena, "%s" LEAT__PLAN_FILE,
                                                          clustering->workshop);
    leat_error *error =
        name.data ? leat__replace_plan(&clustering->arena, &plan) : leat_error_no_memory();
    return error ? error : leat_objects_put(clustering->table, name.data, plan);
}

leat_error *leat__clustering_write(leat__clustering *clustering)
{
    leat_error *error = stage_plan(clustering);
    const leat__bundle *bundle = clustering->bundles;
    for (size_t i = 0; i < clustering->bundle_count && !error; i++, bundle = bundle->next)
        error = write_bundle(clustering, bundle);
    return error;
}

void leat__clustering_release(leat__clustering *clustering)
{
    leat__schema_free(clustering->stored);
    leat_buf_free(&clustering->outputs);
    leat__arena_release(&clustering->arena);
}
