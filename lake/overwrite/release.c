/* One replacecommit drops a table's rows, or those after some commit, and says that the next new
 * sink of the application may take the table on. The old sink's state is gone by then. */
#include "lake/overwrite/release.h"

#include "lake/sink/owner.h"
#include "lake/upkeep/survey.h"
#include "lake/upkeep/tenure.h"
#include "lake/upkeep/turn.h"
#include <stdlib.h>

static leat_error *read_table(leat__release *self)
{
    bool is_replica = false;
    leat_error *error = leat_lake_open(self->objects, &self->table);
    if (!error) error = leat__tenure_demand(self->table, &is_replica);
    if (!error && is_replica)
        error = leat_error_fix(
            leat_error_new(LEAT_ERR_SETTING, "%s is a replica", leat_objects_url(self->objects)),
            "name the original, and the replica will follow");
    if (!error) error = leat__inventory_update(&self->inventory, self->objects);
    if (error || self->inventory.commit_count) return error;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_DATA_LOSS, "%s has no commit", leat_objects_url(self->objects)),
        "remove that folder");
}

leat_error *leat__release_open(const char *url, const char *application, leat__release **out)
{
    leat__release *self = calloc(1, sizeof *self);
    if (!self) return leat_error_no_memory();
    self->notes =
        (leat__commit_notes){.offsets = "", .watermark = "", .watermarks = "", .firsts = ""};
    bool exists = false;
    leat_error *error = leat_objects_open(url, NULL, &self->objects);
    if (!error) error = leat__owner_check_application(self->objects, application, &exists);
    if (!error && exists) error = read_table(self);
    if (error || !exists)
        leat__release_close(self);
    else
        *out = self;
    return error;
}

void leat__release_close(leat__release *self)
{
    if (!self) return;
    leat__inventory_release(&self->inventory);
    leat_lake_close(self->table);
    leat_objects_close(self->objects);
    leat__arena_release(&self->arena);
    free(self);
}

static bool is_kept(const leat__release *self, const leat__stock *file)
{
    return self->kept && leat__stock_lives_at(file, self->kept);
}

const char *leat__release_foresee(const leat__release *self, int64_t *dropped_rows)
{
    *dropped_rows = 0;
    for (size_t i = 0; i < self->inventory.file_count; i++) {
        const leat__stock *file = &self->inventory.files[i];
        if (file->kind != LEAT__STOCK_HIDDEN)
            *dropped_rows += (int64_t)file->rows * (!file->removed - is_kept(self, file));
    }
    return self->kept;
}

/* Nobody is left to finish it. What is staged goes first, so that no zombie can copy it, and the
 * instant after its files, since it keeps readers from them. */
static leat_error *drop_round(leat__release *self)
{
    static const leat__spare_kind kinds[] = {LEAT__SPARE_STAGED, LEAT__SPARE_STRAY,
                                             LEAT__SPARE_INSTANT, LEAT__SPARE_TURN};
    leat__survey survey = {0};
    leat_error *error = leat__turn_finish(self->objects, &self->inventory);
    if (!error) error = leat__survey_take(self->table, &survey);
    for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++)
        for (size_t i = 0; i < survey.spare_count && !error; i++)
            if (survey.spares[i].kind == kinds[kind])
                error = leat_objects_delete(self->objects, survey.spares[i].name);
    leat__survey_release(&survey);
    return error;
}

static leat_error *amend(const leat__inventory *inventory, leat__commit_notes *notes,
                         leat_arena *arena, void *user)
{
    (void)inventory;
    (void)arena;
    const leat__release *self = user;
    notes->heir = LEAT__RELEASED;
    notes->offsets = self->notes.offsets;
    notes->firsts = self->notes.firsts;
    notes->watermark = self->notes.watermark;
    notes->watermarks = self->notes.watermarks;
    return NULL;
}

/* A file that has been clustered away is written anew, since its id stays hidden. */
static leat_error *plan(leat__draft_overwrite *draft, void *user)
{
    leat__release *self = user;
    const leat__inventory *inventory = &self->inventory;
    const leat__commit_notes *latest = &leat__inventory_latest(inventory)->notes;
    draft->overwriting.amend = amend;
    leat_error *error = NULL;
    for (size_t i = 0; i < inventory->file_count && !error; i++) {
        const leat__stock *file = &inventory->files[i];
        if (!file->removed && !is_kept(self, file)) error = leat__draft_replace(draft, file);
        if (file->removed && is_kept(self, file)) error = leat__draft_bring(draft, file);
    }
    draft->is_needed = draft->replaced.size || draft->brought.size || !leat__is_released(latest) ||
                       strcmp(latest->firsts, self->notes.firsts) != 0;
    return error;
}

leat_error *leat__release_commit(leat__release *self)
{
    leat_error *error = drop_round(self);
    return error ? error
                 : leat__overwrite(self->objects, &self->inventory, getenv("TMPDIR"), plan, self);
}
