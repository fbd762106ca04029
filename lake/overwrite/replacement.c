#include "lake/overwrite/replacement.h"

#include "lake/cluster/foreground.h"
#include "lake/mirror/mirror.h"
#include "lake/sink/slice.h"
#include "lake/upkeep/partition.h"
#include "lake/upkeep/turn.h"
#include "lake/upkeep/workshop.h"

#define BUFFER_BYTES ((size_t)64 << 20)
#define PLANS 5
#define MOST_WAIT_MS 600000

leat_error *leat__draft_replace(leat__draft_overwrite *draft, const leat__stock *file)
{
    const char *path = leat__arena_string(&draft->arena, file->path);
    leat_buf_append(&draft->replaced, (leat_bytes){&path, sizeof path});
    return path && !draft->replaced.failed ? NULL : leat_error_no_memory();
}

leat_error *leat__draft_bring(leat__draft_overwrite *draft, const leat__stock *file)
{
    leat__stock copy = {.path = leat__arena_string(&draft->arena, file->path),
                        .bytes = file->bytes,
                        .rows = file->rows};
    leat_buf_append(&draft->brought, (leat_bytes){&copy, sizeof copy});
    return copy.path && !draft->brought.failed ? NULL : leat_error_no_memory();
}

/* One for each partition. */
static leat_error *make_bundles(leat__draft_overwrite *draft, leat__clustering *clustering)
{
    const leat__stock *files = (const void *)draft->brought.data;
    size_t count = draft->brought.size / sizeof *files;
    leat__bundle *bundles = leat__arena_array(&draft->arena, count + 1, sizeof *bundles);
    if (!(clustering->bundles = bundles)) return leat_error_no_memory();
    for (size_t i = 0; i < count; i++) {
        if (!i || !leat_bytes_equal(leat__path_partition(files[i].path),
                                    leat__path_partition(files[i - 1].path)))
            bundles[clustering->bundle_count++].files = &files[i];
        leat__bundle *bundle = &bundles[clustering->bundle_count - 1];
        bundle->count++;
        bundle->bytes += files[i].bytes;
        bundle->rows += files[i].rows;
        bundle->next = bundle + 1;
    }
    return NULL;
}

static leat_error *mark_partitions(const leat__clustering *clustering)
{
    leat_error *error = NULL;
    for (size_t i = 0; i < clustering->bundle_count && !error; i++)
        error = leat__partition_mark(clustering->table, clustering->bundles[i].files->path,
                                     clustering->planned);
    return error;
}

static leat_error *carry_out(leat__draft_overwrite *draft, leat__clustering *clustering,
                             leat__inventory *inventory, leat__replacement *result)
{
    draft->overwriting.replaced = (const void *)draft->replaced.data;
    draft->overwriting.replaced_count = draft->replaced.size / sizeof(char *);
    clustering->shape =
        leat__file_shape_of(leat__inventory_latest(inventory)->notes.shape, &draft->arena);
    leat_error *error = make_bundles(draft, clustering);
    if (error || (error = leat__foreground_stage(clustering, inventory, "overwrite"))) return error;
    if (!(error = mark_partitions(clustering))) {
        error = leat__foreground_commit(clustering, inventory, MOST_WAIT_MS, result);
        /* Only `amend` gives this code, and it comes before a turn is asked for. */
        if (leat_error_get_code(error) != LEAT_ERR_TOPOLOGY) return error;
    }
    leat_error_free(leat__workshop_remove(clustering->table, clustering->workshop));
    return error;
}

leat_error *leat__overwrite(leat_objects *table, leat__inventory *inventory,
                            const char *spill_folder, leat__overwrite_planner *plan, void *user)
{
    for (int plans = 0; plans < PLANS; plans++) {
        leat__draft_overwrite draft = {.overwriting = {.source = table, .user = user}};
        leat__clustering clustering = {.table = table,
                                       .spill_folder = spill_folder,
                                       .buffer_bytes = BUFFER_BYTES,
                                       .overwriting = &draft.overwriting};
        leat__replacement result = LEAT__REPLACED;
        leat_error *error = leat__inventory_update(inventory, table);
        if (!error) error = leat__turn_finish(table, inventory);
        if (!error && !inventory->commit_count)
            error = leat_error_new(LEAT_ERR_DATA_LOSS, "%s no longer holds its commits",
                                   leat_objects_url(table));
        if (!error) error = plan(&draft, user);
        if (!error && draft.is_needed) error = carry_out(&draft, &clustering, inventory, &result);
        leat__clustering_release(&clustering);
        leat_buf_free(&draft.replaced);
        leat_buf_free(&draft.brought);
        leat__arena_release(&draft.arena);
        if (error || result == LEAT__REPLACED)
            return error ? error : leat__mirrors_refresh(table, inventory, 0);
    }
    return leat_error_fix(
        leat_error_new(LEAT_ERR_UNAVAILABLE, "its files were replaced or cleaned as it worked"),
        "run no clustering meanwhile, choose fewer partitions, or raise `lake.retention.ms`");
}
