/* Swapping a scratch table's partitions into a table with no key. The sink may be running. A row
 * that it adds to one of them after the swap was opened may be missing from the scratch table, so
 * such a commit makes the swap refuse. */
#include "lake/overwrite/replacement.h"

#include "lake/listing.h"
#include "lake/sink/owner.h"
#include "lake/sink/slice.h"
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

struct leat__swap {
    const leat__lake *lake;
    const char *const *patterns;
    leat_objects *table, *scratch;
    leat__inventory inventory, fresh;
    char since[LEAT__INSTANT_BYTES];
    leat__listing staged;
    bool has_listed;
    leat__overwrite_counts counts;
    leat_arena arena;
};

leat_error *leat__swap_open(const leat__lake *lake, const char *const *patterns, leat__swap **out)
{
    leat__swap *self = calloc(1, sizeof *self);
    if (!self) return leat_error_no_memory();
    self->lake = lake;
    self->patterns = patterns;
    bool exists = false;
    leat_error *error = leat__lake_open_storage(lake, 0, &self->table);
    if (!error) error = leat__owner_check_application(self->table, lake->application, &exists);
    if (!error && exists) error = leat__owner_check_writer(lake, self->table, false);
    if (!error && exists) error = leat__inventory_update(&self->inventory, self->table);
    const leat__kept_commit *latest = leat__inventory_latest(&self->inventory);
    if (!error && latest) {
        leat__instant_take(latest->time, self->since);
        *out = self;
        return NULL;
    }
    leat__swap_close(self);
    if (!error) error = leat_error_new(LEAT_ERR_NOT_FOUND, "%s has no table yet", lake->url);
    return leat__lake_error(lake, error);
}

void leat__swap_close(leat__swap *self)
{
    if (!self) return;
    leat__inventory_release(&self->inventory);
    leat__inventory_release(&self->fresh);
    leat_objects_close(self->table);
    leat_objects_close(self->scratch);
    leat__arena_release(&self->arena);
    free(self);
}

static bool is_chosen(const leat__swap *self, const leat__stock *file)
{
    char partition[PATH_MAX];
    snprintf(partition, sizeof partition, "%.*s", LEAT_FORMAT(leat__path_partition(file->path)));
    for (const char *const *pattern = self->patterns; *pattern; pattern++)
        if (strcmp(*pattern, partition) == 0 || fnmatch(*pattern, partition, FNM_LEADING_DIR) == 0)
            return file->kind != LEAT__STOCK_HIDDEN;
    return false;
}

static bool has_partition(const leat__inventory *inventory, const char *path)
{
    char prefix[PATH_MAX];
    int size = snprintf(prefix, sizeof prefix, "%.*s", (int)(leat__path_name(path) - path), path);
    for (size_t i = leat__inventory_seek(inventory, prefix);
         i < inventory->file_count && strncmp(inventory->files[i].path, prefix, (size_t)size) == 0;
         i++)
        if (!inventory->files[i].removed) return true;
    return false;
}

/* Counts the chosen rows of an inventory, and those of its partitions that `counted` lacks. */
static int64_t count_chosen(leat__swap *self, const leat__inventory *inventory,
                            const leat__inventory *counted)
{
    int64_t rows = 0;
    const char *last = NULL;
    for (size_t i = 0; i < inventory->file_count; i++) {
        const leat__stock *file = &inventory->files[i];
        if (file->removed || !is_chosen(self, file)) continue;
        rows += (int64_t)file->rows;
        if (last && leat_bytes_equal(leat__path_partition(last), leat__path_partition(file->path)))
            continue;
        last = file->path;
        self->counts.partitions += !counted || !has_partition(counted, file->path);
    }
    return rows;
}

leat__overwrite_counts leat__swap_foresee(leat__swap *self)
{
    self->counts.partitions = 0;
    self->counts.dropped_rows = count_chosen(self, &self->inventory, NULL);
    self->counts.added_rows = count_chosen(self, &self->fresh, &self->inventory);
    return self->counts;
}

leat_error *leat__swap_is_settled(leat__swap *self, bool *settled)
{
    leat_arena arena = {0};
    leat__listing now;
    leat_error *error = leat__list(self->table, LEAT__STAGING_FOLDER,
                                   self->has_listed ? &arena : &self->arena, &now);
    if (!error && !self->has_listed) self->staged = now;
    self->has_listed |= !error;
    *settled = true;
    for (size_t i = 0; i < self->staged.count; i++)
        *settled &= !leat__listing_find(now, self->staged.objects[i].name);
    leat__arena_release(&arena);
    return leat__lake_error(self->lake, error);
}

static leat_error *refuse(const char *reason)
{
    if (!reason) return leat_error_no_memory();
    return leat_error_fix(leat_error_new(LEAT_ERR_TOPOLOGY, "%s", reason),
                          "repeat the command, which keeps its work; if the sink still writes "
                          "these partitions, stop the application first");
}

static leat_error *check_untouched(const leat__swap *self, leat_arena *arena)
{
    const leat__inventory *inventory = &self->inventory;
    if (strcmp(leat__inventory_oldest(inventory), self->since) > 0)
        return refuse("the commit that the backfill began at has been cleaned");
    for (size_t i = 0; i < inventory->commit_count; i++) {
        const leat__kept_commit *commit = &inventory->commits[i];
        if (strcmp(commit->time, self->since) <= 0 || commit->effect != LEAT__EFFECT_WRITE)
            continue;
        for (size_t at = 0; at < inventory->file_count; at++) {
            const leat__stock *file = &inventory->files[at];
            if (strcmp(file->added, commit->time) == 0 && is_chosen(self, file))
                return refuse(leat_arena_printf(arena,
                                                "the commit %s has added rows to the partition "
                                                "'%.*s' since the backfill began",
                                                commit->time,
                                                LEAT_FORMAT(leat__path_partition(file->path)))
                                  .data);
        }
    }
    return NULL;
}

static leat_error *join_schemas(const leat__swap *self, leat_arena *arena, const char **out)
{
    const char *ours = leat__inventory_latest(&self->inventory)->notes.schema;
    const char *theirs = leat__inventory_latest(&self->fresh)->notes.schema;
    leat__schema *older = NULL, *newer = NULL, *joined = NULL;
    leat_error *error = NULL;
    if (*ours && *theirs && !(error = leat__schema_parse(leat_text(ours), NULL, &older)) &&
        !(error = leat__schema_parse(leat_text(theirs), NULL, &newer)))
        error = leat__schema_join(older, newer, &joined);
    *out = leat__arena_string(arena, joined ? joined->text : *ours ? ours : theirs);
    leat__schema_free(older);
    leat__schema_free(newer);
    leat__schema_free(joined);
    return error || *out ? error : leat_error_no_memory();
}

static leat_error *amend(const leat__inventory *inventory, leat__commit_notes *notes,
                         leat_arena *arena, void *user)
{
    (void)inventory;
    leat_error *error = check_untouched(user, arena);
    return error ? error : join_schemas(user, arena, &notes->schema);
}

static leat_error *plan(leat__draft_overwrite *draft, void *user)
{
    leat__swap *self = user;
    draft->overwriting.source = self->scratch;
    draft->overwriting.redates = true;
    draft->overwriting.amend = amend;
    leat__swap_foresee(self);
    leat_error *error = check_untouched(self, &draft->arena);
    if (!error) error = join_schemas(self, &draft->arena, &draft->overwriting.schema);
    for (size_t i = 0; i < self->inventory.file_count && !error; i++)
        if (!self->inventory.files[i].removed && is_chosen(self, &self->inventory.files[i]))
            error = leat__draft_replace(draft, &self->inventory.files[i]);
    for (size_t i = 0; i < self->fresh.file_count && !error; i++)
        if (!self->fresh.files[i].removed && is_chosen(self, &self->fresh.files[i]))
            error = leat__draft_bring(draft, &self->fresh.files[i]);
    draft->is_needed = draft->replaced.size || draft->brought.size;
    return error;
}

leat_error *leat__swap_commit(leat__swap *self, leat__overwrite_counts *counts)
{
    leat_error *error = leat__scratch_open(self->lake, &self->scratch);
    if (!error) error = leat__inventory_update(&self->fresh, self->scratch);
    if (!error && !self->fresh.commit_count)
        error = leat_error_fix(leat_error_new(LEAT_ERR_DATA_LOSS, "%s no longer holds its commits",
                                              leat_objects_url(self->scratch)),
                               "begin again, after `backfill --cancel`");
    if (!error)
        error =
            leat__overwrite(self->table, &self->inventory, self->lake->spill_folder, plan, self);
    *counts = self->counts;
    return leat__lake_error(self->lake, error);
}
