/* A clustering's replacecommit. It follows the latest commit within that one's second, so it stands
 * before any later round, and the timeline has no instant that completes out of order. Each time
 * that another commit comes first, only the commit's own file is staged again. */
#include "lake/cluster/clustering.h"

#include "lake/sink/slice.h"
#include "lake/upkeep/turn.h"
#include "lake/upkeep/workshop.h"

/* One try for the turn. */
typedef struct replacing {
    leat__clustering *clustering;
    leat__inventory *inventory;
    char instant[LEAT__INSTANT_BYTES];
    leat_buf superseded, copies;
    leat_arena arena;
} replacing;

static bool is_done(const leat__clustering *clustering, const leat__inventory *inventory)
{
    size_t count = 0;
    Leat__Sink__Written **outputs = leat__clustering_outputs(clustering, &count);
    return count && leat__inventory_find(inventory, outputs[0]->file->path);
}

static bool supersede(replacing *self, const char *path)
{
    const leat__stock *file = leat__inventory_find(self->inventory, path);
    leat_buf_append(&self->superseded, (leat_bytes){&path, sizeof path});
    return file && !file->removed;
}

/* Lists them in `superseded`. */
static bool has_its_inputs(replacing *self)
{
    const leat__clustering *clustering = self->clustering;
    if (strcmp(clustering->planned, leat__inventory_latest(self->inventory)->notes.earliest) < 0)
        return false;
    const leat__overwriting *overwriting = clustering->overwriting;
    for (size_t i = 0; overwriting && i < overwriting->replaced_count; i++)
        if (!supersede(self, overwriting->replaced[i])) return false;
    const leat__bundle *bundle = clustering->bundles;
    for (size_t i = 0; !overwriting && i < clustering->bundle_count; i++, bundle = bundle->next)
        for (const leat__stock *at = bundle->files; at < bundle->files + bundle->count; at++)
            if (!supersede(self, at->path)) return false;
    return true;
}

static const char *add_instant_file(replacing *self, const char *role, leat__instant_state state)
{
    const char *staged =
        leat_arena_printf(&self->arena, "%s%s", self->clustering->workshop, role).data;
    leat__copying_add(
        &self->copies, staged,
        leat__instant_file(&self->arena, self->instant, LEAT__ACTION_REPLACECOMMIT, state));
    return staged;
}

static leat_error *stage_commit(replacing *self)
{
    leat__clustering *clustering = self->clustering;
    size_t count = 0;
    Leat__Sink__Written **outputs = leat__clustering_outputs(clustering, &count);
    add_instant_file(self, LEAT__PLAN_FILE, LEAT__INSTANT_REQUESTED);
    const char *blank = add_instant_file(self, "0-blank", LEAT__INSTANT_INFLIGHT);
    for (size_t i = 0; i < count; i++) {
        const char *path = leat__base_path(&clustering->arena, outputs[i]->partition,
                                           outputs[i]->file_id, self->instant);
        if (!path) return leat_error_no_memory();
        leat__copying_add(&self->copies, outputs[i]->file->staged,
                          outputs[i]->file->path = (char *)path);
    }
    const char *staged = add_instant_file(self, self->instant, LEAT__INSTANT_COMPLETED);
    if (self->arena.failed) return leat_error_no_memory();

    const leat__kept_commit *latest = leat__inventory_latest(self->inventory);
    leat__commit_notes notes = latest->notes;
    notes.previous = latest->time;
    notes.order = clustering->shape.order;
    const leat__overwriting *overwriting = clustering->overwriting;
    leat_error *error = NULL;
    if (overwriting) {
        notes.overwritten = self->instant;
        error = overwriting->amend(self->inventory, &notes, &self->arena, overwriting->user);
        if (error) return error;
    }
    const char *operation = overwriting           ? LEAT__OVERWRITE_OPERATION
                            : clustering->erasure ? LEAT__DELETE_OPERATION
                                                  : LEAT__CLUSTER_OPERATION;
    leat_buf content = leat_arena_buf(&self->arena);
    leat__commit_write(notes,
                       &(leat__commit_facts){operation, outputs, count,
                                             (const void *)self->superseded.data,
                                             self->superseded.size / sizeof(char *)},
                       &content);
    if (content.failed) return leat_error_no_memory();
    error = leat_objects_put(clustering->table, blank, LEAT_LITERAL(""));
    return error ? error : leat_objects_put(clustering->table, staged, leat_buf_bytes(&content));
}

static leat_error *try_turn(replacing *self, leat__turn_result *result)
{
    leat__clustering *clustering = self->clustering;
    if (!leat__instant_after(leat__inventory_latest(self->inventory)->time, self->instant))
        return leat_error_fix(
            leat_error_new(LEAT_ERR_TOO_LARGE, "998 clusterings have followed its last rows"),
            "wait until the table has new rows");
    size_t count = 0;
    leat__clustering_outputs(clustering, &count);
    if (self->superseded.failed) return leat_error_no_memory();
    const char *replaced = LEAT__REPLACES_NONE;
    if (self->superseded.size) memcpy(&replaced, self->superseded.data, sizeof replaced);
    leat_error *error =
        clustering->closed
            ? NULL
            : leat__workshop_close(clustering->table, clustering->workshop, replaced, count + 1);
    clustering->closed = !error;
    if (error || (error = stage_commit(self))) return error;
    return leat__turn_take(clustering->table, self->inventory, self->instant,
                           (const void *)self->copies.data,
                           self->copies.size / sizeof(leat__copying), result);
}

/* The same latest commit gives the same bytes, so a repeat knows a turn that it has taken. */
leat_error *leat__clustering_commit(leat__clustering *clustering, leat__inventory *inventory,
                                    leat__replacement *result)
{
    leat__turn_result turn = LEAT__TURN_PASSED;
    leat_error *error = leat__inventory_update(inventory, clustering->table);
    bool can = inventory->commit_count;
    while (!error && can && turn == LEAT__TURN_PASSED && !is_done(clustering, inventory)) {
        replacing self = {.clustering = clustering, .inventory = inventory};
        self.superseded = self.copies = leat_arena_buf(&self.arena);
        if ((can = has_its_inputs(&self))) error = try_turn(&self, &turn);
        leat__arena_release(&self.arena);
    }
    if (error) return error;
    *result = turn == LEAT__TURN_HELD ? LEAT__DEFERRED : can ? LEAT__REPLACED : LEAT__OVERTAKEN;
    if (*result == LEAT__DEFERRED) return NULL;
    return leat__workshop_remove(clustering->table, clustering->workshop);
}
