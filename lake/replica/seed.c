/* The first copy. Files from before a trimmed timeline count as committed the moment that they
 * appear, so the folder is no table until the last step.
 *
 *   1. Stage the files of the commit to start with.
 *   2. Create the object that names that commit, so that two processes agree on it.
 *   3. Write a checkpoint and the commit. From here on the copy's own inventory is the plan.
 *   4. Copy the files into place.
 *   5. Write hoodie.properties. */
#include "lake/replica/pass.h"

#include "lake/hudi/properties.h"
#include "lake/sink/owner.h"
#include "lake/upkeep/checkpoint.h"

/* It sorts before every instant, so it is spent once there is a table. */
#define START_FILE LEAT__REPLICA_FOLDER "00000000000000-start"

/* The commit that an earlier attempt has named, if the source still has it. */
static leat_error *read_start(leat__replica *self, const leat__kept_commit **start)
{
    leat_buf named = leat_arena_buf(&self->arena);
    leat_error *error =
        leat_objects_get(self->options.target, START_FILE, 0, LEAT__INSTANT_BYTES, &named);
    for (size_t i = 0; !error && i < self->theirs.commit_count; i++)
        if (leat_bytes_equal(leat_buf_bytes(&named), leat_text(self->theirs.commits[i].time)))
            *start = &self->theirs.commits[i];
    return error || *start ? error : leat_objects_delete(self->options.target, START_FILE);
}

/* A replacecommit would name files that the copy never had. */
static const leat__kept_commit *choose_start(const leat__replica *self)
{
    const leat__kept_commit *start = NULL;
    for (size_t i = 0; i < self->theirs.commit_count && (!start || self->hurries); i++)
        if (self->theirs.commits[i].action != LEAT__ACTION_REPLACECOMMIT)
            start = &self->theirs.commits[i];
    return start;
}

static leat_error *has_commit(leat__replica *self, bool *has)
{
    leat__timeline timeline = {0};
    leat_error *error = leat__timeline_load(self->options.target, 6, &self->arena, &timeline);
    *has = timeline.count;
    return error;
}

static leat_error *write_start(leat__replica *self, const leat__kept_commit *start,
                               leat__files files, leat_bytes body)
{
    leat__stock *copies = leat__arena_array(&self->arena, files.count + 1, sizeof *copies);
    const char *name =
        leat__instant_file(&self->arena, start->time, start->action, LEAT__INSTANT_COMPLETED);
    if (!copies || !name) return leat_error_no_memory();
    for (size_t i = 0; i < files.count; i++)
        copies[i] = *files.items[i];
    leat_error *error =
        leat__checkpoint_write(self->options.target, start->time, copies, files.count);
    if (!error) error = leat_objects_put(self->options.target, name, body);
    self->progress->commits += !error;
    return error;
}

static leat_error *begin(leat__replica *self)
{
    const leat__kept_commit *named = NULL;
    leat_error *error =
        leat__listing_find(self->staged, START_FILE) ? read_start(self, &named) : NULL;
    if (error) return error;
    const leat__kept_commit *start = named ? named : choose_start(self);
    if (!start) return leat_error_new(LEAT_ERR_UNAVAILABLE, "the source is catching up itself");
    leat__files files = leat__files_room(self, &self->theirs);
    if (!files.items) return leat_error_no_memory();
    for (size_t i = 0; i < self->theirs.file_count; i++)
        if (leat__replica_wants(self, &self->theirs.files[i], start->time))
            files.items[files.count++] = &self->theirs.files[i];

    leat_bytes body = LEAT_NULL;
    const char *previous = start->notes.previous;
    bool is_ours = named, is_late = false;
    error = leat__replica_rewrite(self, start, previous, *previous ? start->time : "", &self->arena,
                                  &body);
    if (!error) error = leat__replica_fetch(self, files, NULL);
    if (!error && !named)
        error =
            leat_objects_create(self->options.target, START_FILE, leat_text(start->time), &is_ours);
    if (error || (error = has_commit(self, &is_late))) return error;
    return is_ours && !is_late ? write_start(self, start, files, body) : leat__replica_overtaken();
}

static leat_error *bring_in(const leat__replica *self, size_t index, void *files)
{
    const leat__stock *file = ((const leat__files *)files)->items[index];
    char staged[LEAT__STAGED_BYTES];
    leat__replica_staged_name(file, staged);
    return leat_objects_copy(self->options.target, staged, file->path);
}

/* Its files are staged, unless someone has removed them. */
static leat_error *fill(leat__replica *self)
{
    leat_objects *table = self->options.target;
    leat__listing present;
    leat_error *error = leat__inventory_update(&self->ours, table);
    if (error || (error = leat__list(table, "", &self->arena, &present))) return error;
    if (!self->ours.commit_count || leat__listing_find(present, LEAT__PROPERTIES_FILE))
        return leat__replica_overtaken();
    leat__files all = leat__files_room(self, &self->ours), absent = all;
    if (!all.items || !(absent = leat__files_room(self, &self->ours)).items)
        return leat_error_no_memory();
    for (const leat__stock *file = self->ours.files; all.count < self->ours.file_count; file++) {
        all.items[all.count++] = file;
        if (!leat__listing_find(present, file->path)) absent.items[absent.count++] = file;
    }
    self->staged = present;
    error = leat__replica_fetch(self, absent, NULL);
    if (!error) error = leat__replica_mark_partitions(self, all, leat__replica_latest(self));
    return error ? error : leat__replica_each(self, absent.count, bring_in, &absent, NULL);
}

leat_error *leat__replica_seed(leat__replica *self)
{
    leat_objects *table = self->options.target;
    bool has_begun = false;
    leat__inventory_release(&self->ours); /* They may be of a copy that has been deleted. */
    leat__mirrors_release(&self->mirrors);
    self->mirrors = (leat__mirrors){0};
    leat_error *error = leat_objects_put(table, LEAT__OWNER_FILE, self->owner);
    if (!error) error = has_commit(self, &has_begun);
    if (!error && !has_begun) error = begin(self);
    if (!error) error = fill(self);
    return error ? error : leat_objects_put(table, LEAT__PROPERTIES_FILE, self->properties);
}
