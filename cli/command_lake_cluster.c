/* `leat lake cluster`. It takes turns with the table's sink, whether that runs or not. */
#include "cli/command_lake.h"

#include "base/setting_rules.h"
#include "cli/command_flags.h"
#include "cli/command_lake_rewrite.h"
#include "cli/command_print.h"
#include "lake/mirror/mirror.h"
#include "lake/sink/slice.h"
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>

#define MOST_BYTES ((int64_t)4 << 30)
#define COMMIT_BYTES ((uint64_t)8 << 30)
#define COMMIT_FILES 16384
#define PLANS 5

typedef struct clusterer {
    const char *place, *by, *curve, *file_bytes, *memory, *timeout, **partitions;
    size_t partition_count;
    bool dry_run;

    leat_objects *table;
    leat__inventory inventory;
    leat__file_shape shape;
    int64_t buffer_bytes, timeout_seconds;
    size_t commits;
    leat_arena arena;
} clusterer;

static leat_error *read_order(clusterer *self)
{
    leat_lake_curve curve = LEAT_LAKE_LINEAR;
    if (self->curve && !leat__curve_named(leat_text(self->curve), &curve))
        return leat_error_fix(
            leat_error_new(LEAT__ERR_USAGE, "--curve cannot be '%s'", self->curve),
            "use linear, z-order or hilbert");
    if (!self->by && !self->curve) return NULL;
    const char *columns[LEAT__MOST_DIMENSIONS + 2] = {0}, *rest = self->by ? self->by : "";
    leat_bytes name;
    for (size_t i = 0; i <= LEAT__MOST_DIMENSIONS && leat__list_next(&rest, &name); i++)
        columns[i] = leat_arena_printf(&self->arena, "%.*s", LEAT_FORMAT(name)).data;
    if (self->arena.failed) return leat_error_no_memory();
    if (!columns[0])
        return leat_error_fix(leat_error_new(LEAT__ERR_USAGE, "no columns are named to sort by"),
                              "write them as in --by customer,product");
    return leat__order_spell(columns, curve, &self->arena, &self->shape.order);
}

static leat_error *check_table(clusterer *self)
{
    leat_lake_table *table = NULL;
    leat_error *error = leat_lake_open(self->table, &table);
    if (!error && leat_lake_property(table, "hoodie.table.recordkey.fields"))
        error = leat_error_fix(
            leat_error_new(LEAT_ERR_SETTING, "the table has a key, so its files are its buckets"),
            "only append-only tables that leat wrote can be clustered");
    if (!error) error = leat__lake_begin_change(table, &self->inventory, self->dry_run);
    leat_lake_close(table);
    return error;
}

/* What is not given is as the sink had it at its last commit. */
static leat_error *read_shape(clusterer *self)
{
    const leat__kept_commit *latest = leat__inventory_latest(&self->inventory);
    self->shape = leat__file_shape_of(latest ? latest->notes.shape : "", &self->arena);
    int64_t bytes = (int64_t)self->shape.bytes;
    leat_error *error =
        leat__flags_size("--file-bytes", self->file_bytes, 16 << 10, MOST_BYTES, &bytes);
    self->shape.bytes = (uint64_t)bytes;
    if (error || (error = read_order(self)) || !latest || !*latest->notes.schema) return error;
    leat__schema *schema = NULL;
    if (!(error = leat__schema_parse(leat_text(latest->notes.schema), NULL, &schema)))
        error = leat__order_read(self->shape.order, schema, &(leat__order){0});
    leat__schema_free(schema);
    return error;
}

static bool matches(const char *pattern, const char *path, leat_arena *arena)
{
    leat_bytes partition =
        leat_arena_printf(arena, "%.*s", LEAT_FORMAT(leat__path_partition(path)));
    return partition.data && (strcmp(pattern, partition.data) == 0 ||
                              fnmatch(pattern, partition.data, FNM_LEADING_DIR) == 0);
}

static leat_error *check_patterns(clusterer *self)
{
    for (size_t i = 0; i < self->partition_count; i++) {
        const leat__stock *file = self->inventory.files, *end = file + self->inventory.file_count;
        while (file < end && !matches(self->partitions[i], file->path, &self->arena))
            file++;
        if (file == end)
            return leat_error_fix(
                leat_error_new(LEAT_ERR_SETTING, "no partition matches '%s'", self->partitions[i]),
                "write its path, as in month=2010-12 or 'month=2011-*'");
    }
    return NULL;
}

static leat__bundle *plan(clusterer *self)
{
    leat__bundle *first = leat__plan_whole(&self->inventory, &self->shape, &self->arena);
    for (leat__bundle **at = &first; *at && self->partition_count && !self->arena.failed;) {
        bool chosen = false;
        for (size_t i = 0; i < self->partition_count; i++)
            chosen |= matches(self->partitions[i], (*at)->files->path, &self->arena);
        if (chosen)
            at = &(*at)->next;
        else
            *at = (*at)->next;
    }
    return first;
}

/* Takes one commit's worth off the list. */
static leat_error *run_batch(clusterer *self, const leat__bundle **bundles, bool *overtaken)
{
    leat__clustering clustering = {.table = self->table,
                                   .shape = self->shape,
                                   .bundles = *bundles,
                                   .spill_folder = getenv("TMPDIR"),
                                   .buffer_bytes = (size_t)self->buffer_bytes};
    uint64_t bytes = 0;
    size_t files = 0, outputs = 0;
    for (; *bundles && bytes < COMMIT_BYTES && files < COMMIT_FILES; *bundles = (*bundles)->next) {
        bytes += (*bundles)->bytes;
        files += (*bundles)->count;
        clustering.bundle_count++;
    }
    leat__replacement result = LEAT__DEFERRED;
    leat_error *error = self->dry_run ? NULL
                                      : leat__lake_rewrite(&clustering, &self->inventory,
                                                           self->timeout_seconds, &result);
    Leat__Sink__Written **written = leat__clustering_outputs(&clustering, &outputs);
    const leat__stock *first =
        outputs ? leat__inventory_find(&self->inventory, written[0]->file->path) : NULL;
    size_t count = clustering.bundle_count;
    if (self->dry_run)
        leat__print_line("Would rewrite %zu file%s, %" PRIu64 " bytes, in %zu partition%s.", files,
                         leat__plural(files), bytes, count, leat__plural(count));
    else if (first)
        leat__print_line("%s replaced %zu file%s with %zu in %zu partition%s.", first->added, files,
                         leat__plural(files), outputs, count, leat__plural(count));
    *overtaken |= result == LEAT__OVERTAKEN;
    self->commits += result != LEAT__OVERTAKEN;
    leat__clustering_release(&clustering);
    return error;
}

static leat_error *cluster(clusterer *self)
{
    for (int plans = 0; plans < PLANS; plans++) {
        const leat__bundle *bundles = plan(self);
        leat_error *error = self->arena.failed ? leat_error_no_memory() : NULL;
        bool overtaken = false;
        while (bundles && !error)
            error = run_batch(self, &bundles, &overtaken);
        if (error) return error;
        if (overtaken) continue;
        if (self->commits) return NULL;
        leat__print_line("Nothing needs clustering.");
        /* A run may have stopped before this. */
        return self->dry_run ? NULL : leat__mirrors_refresh(self->table, &self->inventory, 0);
    }
    return leat_error_fix(
        leat_error_new(LEAT_ERR_UNAVAILABLE, "its files were replaced or cleaned as it worked"),
        "run one clustering at a time, choose fewer partitions, or raise `lake.retention.ms`");
}

leat_error *leat__command_lake_cluster(const leat_settings *settings, int argc, char **argv)
{
    (void)settings;
    clusterer self = {.buffer_bytes = 64 << 20};
    self.partitions = leat__arena_array(&self.arena, (size_t)argc + 1, sizeof *self.partitions);
    if (!self.partitions) return leat_error_no_memory();
    const leat__flag flags[] = {
        {"TABLE", .value = &self.place},
        {"--by", .value = &self.by},
        {"--curve", .value = &self.curve},
        {"--file-bytes", .value = &self.file_bytes},
        {"--partition", .value = self.partitions, .count = &self.partition_count},
        {"--buffer-bytes", .value = &self.memory},
        {"--timeout", .value = &self.timeout},
        {"--dry-run", .given = &self.dry_run},
        {0}};
    leat_error *error = leat__flags_read(flags, argc, argv);
    if (!error)
        error = leat__flags_size("--buffer-bytes", self.memory, 64 << 10, MOST_BYTES,
                                 &self.buffer_bytes);
    if (!error) error = leat__flags_long_timeout(self.timeout, &self.timeout_seconds);
    if (!error) error = leat__lake_place_open(self.place, &self.table);
    if (!error) error = check_table(&self);
    if (!error) error = read_shape(&self);
    if (!error) error = check_patterns(&self);
    if (!error) error = cluster(&self);
    leat__inventory_release(&self.inventory);
    leat_objects_close(self.table);
    leat__arena_release(&self.arena);
    return error;
}
