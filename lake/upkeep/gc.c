/* The survey says what is spare for good, so safety never rests on a clock. The grace is a courtesy
 * to a query that has outlasted its commit, and to a clustering that is still sorting.
 *
 * Superseded files go only by a whole clean, which first tells readers and the mirrors. */
#include "lake/upkeep/gc.h"

#include "base/objects.h"
#include "base/text.h"
#include "lake/hudi/body.h"
#include "lake/mirror/mirror.h"
#include "lake/read/table.h"
#include "lake/upkeep/cleaner.h"
#include "lake/upkeep/tenure.h"
#include "lake/upkeep/turn.h"
#include "lake/upkeep/verify.h"
#include "lake/upkeep/workshop.h"

#define REFUSAL "the table is damaged, so nothing was removed"
#define WAY_OUT "mend what `leat lake verify` finds"

typedef struct collector {
    leat__gc *gc;
    leat_objects *table;
    leat__survey survey;
    leat_error *damage; /* The first. */
    const char *workshop;
    leat__fate workshop_fate;
    leat_buf mirror_garbage; /* Of leat__spare. */
    leat_arena arena;
} collector;

/* An instant may be a little ahead of the clock. */
static bool is_recent(const collector *self, const char *time)
{
    int64_t time_ms = 0;
    return self->gc->grace_ms && leat__instant_parse(time, &time_ms) &&
           time_ms > self->gc->now_ms - self->gc->grace_ms;
}

static void tell(const collector *self, const leat__spare *spare, leat__fate fate)
{
    self->gc->tell(spare, fate, self->gc->user);
}

static void note_damage(const leat__finding *finding, void *user)
{
    collector *self = user;
    if (finding->is_fault && !self->damage)
        self->damage = leat_error_fix(
            leat_error_new(LEAT_ERR_CORRUPT, REFUSAL ": %s", finding->problem), WAY_OUT);
}

/* What looks like garbage could be the only copy of what is missing. */
static leat_error *check_files(const collector *self)
{
    const leat__survey *survey = &self->survey;
    for (size_t i = 0; i < survey->inventory.file_count; i++) {
        const leat__stock *file = &survey->inventory.files[i];
        if (leat__survey_expects(survey, file) && !leat__listing_find(survey->listing, file->path))
            return leat_error_fix(
                leat_error_new(LEAT_ERR_DATA_LOSS, REFUSAL ": %s is missing", file->path), WAY_OUT);
    }
    return NULL;
}

/* The turn after the latest commit is a round's unless it lists copies. */
static leat_error *finish_commit(collector *self, bool is_replica)
{
    leat__inventory *inventory = &self->survey.inventory;
    leat_error *error = leat__inventory_update(inventory, self->table);
    if (error || !inventory->commit_count) return error;
    const char *name = leat_arena_printf(&self->arena, LEAT__TURNS_FOLDER "%s",
                                         leat__inventory_latest(inventory)->time)
                           .data;
    leat_json turn = {0}, first;
    error = name ? leat__body_load(self->table, name, &self->arena, &turn) : leat_error_no_memory();
    if (error && leat_error_get_code(error) != LEAT_ERR_NOT_FOUND) return error;
    leat_error_free(error);
    if (!leat_json_next(leat_json_field(turn, "copies"), &(size_t){0}, NULL, &first)) return NULL;
    self->gc->found_commit = is_replica ? "replication" : "clustering";
    if (!self->gc->removes) return NULL;
    error = leat__turn_finish(self->table, inventory);
    return error ? error : leat__mirrors_refresh(self->table, inventory, 0);
}

/* A workshop goes whole, when its first object is met. */
static leat_error *collect_workshop(collector *self, const leat__spare *spare, leat__fate *fate)
{
    const char *slash = strchr(spare->name + strlen(LEAT__WORKSHOPS_FOLDER), '/');
    leat_error *error = NULL;
    *fate = LEAT__FATE_FOREIGN;
    if (!slash) return NULL;
    if (!self->workshop || !leat__starts_with(spare->name, self->workshop)) {
        self->workshop =
            leat_arena_printf(&self->arena, "%.*s", (int)(slash + 1 - spare->name), spare->name)
                .data;
        if (!self->workshop) return leat_error_no_memory();
        bool removed = false, waits = is_recent(self, spare->time);
        if (!waits)
            error = (self->gc->removes ? leat__workshop_collect : leat__workshop_foresee)(
                self->table, &self->survey.inventory, self->workshop, &removed);
        self->workshop_fate = removed             ? LEAT__FATE_GARBAGE
                              : spare->is_pending ? LEAT__FATE_PENDING
                                                  : LEAT__FATE_RECENT;
    }
    *fate = self->workshop_fate;
    return error;
}

static leat_error *collect(collector *self, const leat__spare *spare)
{
    leat__fate fate = spare->kind == LEAT__SPARE_FOREIGN ? LEAT__FATE_FOREIGN
                      : spare->is_pending                ? LEAT__FATE_PENDING
                      : is_recent(self, spare->time)     ? LEAT__FATE_RECENT
                                                         : LEAT__FATE_GARBAGE;
    leat_error *error = NULL;
    if (spare->kind == LEAT__SPARE_WORKSHOP)
        error = collect_workshop(self, spare, &fate);
    else if (fate == LEAT__FATE_GARBAGE && self->gc->removes)
        error = leat_objects_delete(self->table, spare->name);
    if (!error) tell(self, spare, fate);
    return error;
}

static leat_error *collect_spares(collector *self)
{
    leat_error *error = NULL;
    for (size_t i = 0; i < self->survey.spare_count && !error; i++)
        if (self->survey.spares[i].kind != LEAT__SPARE_SUPERSEDED)
            error = collect(self, &self->survey.spares[i]);
    return error;
}

static leat_error *finish_clean(collector *self)
{
    leat__inventory *inventory = &self->survey.inventory;
    const leat__spare *spares = self->survey.spares;
    bool waits = false;
    for (size_t i = 0; i < self->survey.spare_count; i++)
        waits |= spares[i].kind == LEAT__SPARE_SUPERSEDED && is_recent(self, spares[i].time);
    self->gc->found_clean = !waits && leat__clean_is_due(inventory);
    leat_error *error = NULL;
    if (self->gc->found_clean && self->gc->removes &&
        !(error = leat__mirrors_refresh(self->table, inventory, 0)))
        error = leat__clean(self->table, inventory);
    for (size_t i = 0; i < self->survey.spare_count && !error; i++)
        if (spares[i].kind == LEAT__SPARE_SUPERSEDED)
            tell(self, &spares[i], waits ? LEAT__FATE_RECENT : LEAT__FATE_GARBAGE);
    return error;
}

static leat_error *gather_mirror_garbage(const char *name, uint64_t size, void *user)
{
    collector *self = user;
    leat__spare spare = {
        .name = leat__arena_string(&self->arena, name), .bytes = size, .kind = LEAT__SPARE_MIRROR};
    leat_buf_append(&self->mirror_garbage, (leat_bytes){&spare, sizeof spare});
    return spare.name && !self->mirror_garbage.failed ? NULL : leat_error_no_memory();
}

static leat_error *collect_mirrors(collector *self)
{
    leat_error *error = leat__mirrors_garbage(self->table, gather_mirror_garbage, self);
    const leat__spare *spares = (const void *)self->mirror_garbage.data;
    for (size_t i = 0; i < self->mirror_garbage.size / sizeof *spares && !error; i++)
        error = collect(self, &spares[i]);
    return error;
}

static leat_error *tell_upload(const char *name, uint64_t size, void *user)
{
    tell(user, &(leat__spare){.name = name, .bytes = size, .kind = LEAT__SPARE_UPLOAD},
         LEAT__FATE_GARBAGE);
    return NULL;
}

static leat_error *run(collector *self, const leat_lake_table *table)
{
    bool is_replica = false;
    leat__verify verify = {.tell = note_damage, .user = self};
    leat_error *error = leat__tenure_demand(table, &is_replica);
    if (error || (error = leat__verify_timeline(self->table, is_replica, &verify))) return error;
    if ((error = self->damage)) {
        self->damage = NULL;
        return error;
    }
    if ((error = finish_commit(self, is_replica)) ||
        (error = leat__survey_take(table, &self->survey)) || (error = check_files(self)) ||
        (error = leat__objects_sweep(self->table, self->gc->removes, tell_upload, self)) ||
        (error = collect_spares(self)) || (error = finish_clean(self)))
        return error;
    return collect_mirrors(self);
}

leat_error *leat__gc_run(const leat_lake_table *table, leat__gc *gc)
{
    collector self = {.gc = gc, .table = table->objects};
    leat_error *error = run(&self, table);
    leat_error_free(self.damage);
    leat__survey_release(&self.survey);
    leat_buf_free(&self.mirror_garbage);
    leat__arena_release(&self.arena);
    return error;
}
