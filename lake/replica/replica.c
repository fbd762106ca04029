/* A pass: who the two tables are, finishing what an earlier pass began, and then the news. The
 * source's cleaner and other processes can spoil an attempt, but none loses what it has staged. */
#include "lake/replica/pass.h"

#include "base/error.h"
#include "base/objects.h"
#include "base/text.h"
#include "lake/hudi/properties.h"
#include "lake/json.h"
#include "lake/sink/owner.h"
#include "lake/upkeep/cleaner.h"
#include "lake/upkeep/turn.h"
#include <stdio.h>
#include <stdlib.h>

#define TEMPORARY_PREFIX ".hoodie/.temp/leat"
#define MOST_STALLS 8

leat_error *leat__replica_overtaken(void)
{
    return leat_error_new(LEAT_ERR_FENCED, "another process keeps changing the replica");
}

leat_error *leat__replica_diverged(const leat__replica *self, const char *what)
{
    return leat_error_fix(leat_error_new(LEAT_ERR_DATA_LOSS,
                                         "%s and its source have gone different ways: %s",
                                         leat_objects_url(self->options.target), what),
                          "replicate into an empty folder, and let nothing else write to that");
}

leat__files leat__files_room(leat__replica *self, const leat__inventory *inventory)
{
    return (leat__files){leat__arena_array(&self->arena, inventory->file_count + 1, sizeof(void *)),
                         0};
}

bool leat__has_below(const leat__inventory *inventory, leat_bytes prefix, const char *time)
{
    char text[LEAT__OBJECT_NAME_BYTES + 1];
    snprintf(text, sizeof text, "%.*s", LEAT_FORMAT(prefix));
    for (size_t i = leat__inventory_seek(inventory, text);
         i < inventory->file_count && leat__starts_with(inventory->files[i].path, text); i++)
        if (!time || leat__stock_lives_at(&inventory->files[i], time)) return true;
    return false;
}

bool leat__replica_wants(const leat__replica *self, const leat__stock *file, const char *time)
{
    return leat__stock_lives_at(file, time) &&
           leat__filter_has_file(&self->options.filter, file->path);
}

static leat_error *delete_one(const leat__replica *self, size_t index, void *names)
{
    return leat_objects_delete(self->options.target, ((const char **)names)[index]);
}

static bool is_spent(const leat__replica *self, const char *name)
{
    char time[LEAT__INSTANT_BYTES];
    if (leat__starts_with(name, LEAT__TURNS_FOLDER)) return leat__turn_is_over(&self->ours, name);
    if (leat__starts_with(name, LEAT__STAGING_FOLDER))
        return leat__instant_take(name + strlen(LEAT__STAGING_FOLDER), time) &&
               strcmp(time, leat__inventory_latest(&self->ours)->notes.round) <= 0;
    return leat__starts_with(name, LEAT__REPLICA_FOLDER) &&
           leat__instant_take(name + strlen(LEAT__REPLICA_FOLDER), time) &&
           strcmp(time, leat__replica_latest(self)) <= 0;
}

static leat_error *sweep(leat__replica *self)
{
    leat_arena arena = {0};
    leat__listing found;
    leat_error *error = leat__list(self->options.target, TEMPORARY_PREFIX, &arena, &found);
    const char **names = leat__arena_array(&arena, found.count + 1, sizeof *names);
    size_t count = 0;
    for (size_t i = 0; names && i < found.count; i++)
        if (is_spent(self, found.objects[i].name)) names[count++] = found.objects[i].name;
    if (!error)
        error = names ? leat__replica_each(self, count, delete_one, names, NULL)
                      : leat_error_no_memory();
    leat__arena_release(&arena);
    return error;
}

/* The cleaner reads on, so the copy may turn out to be further than this attempt thinks. */
leat_error *leat__replica_tidy(leat__replica *self)
{
    char latest[LEAT__INSTANT_BYTES];
    leat__instant_take(leat__replica_latest(self), latest);
    leat_error *error = leat__mirrors_update(&self->mirrors, self->options.target, &self->ours);
    if (error || (error = leat__clean(self->options.target, &self->ours))) return error;
    if (!self->ours.commit_count || strcmp(leat__replica_latest(self), latest) != 0)
        return leat__replica_overtaken();
    return sweep(self);
}

/* Null if there is no such object. */
static leat_error *read_whole(leat__replica *self, leat_objects *table, const char *name,
                              leat_bytes *out)
{
    leat_buf content = leat_arena_buf(&self->arena);
    leat_error *error = leat_objects_get(table, name, 0, LEAT_TO_END, &content);
    *out = error ? LEAT_NULL : leat_buf_bytes(&content);
    if (leat_error_get_code(error) != LEAT_ERR_NOT_FOUND) return error;
    leat_error_free(error);
    return NULL;
}

static leat_error *unfit(const leat__replica *self, leat_error_code code, const char *fault,
                         const char *fix)
{
    return leat_error_fix(
        leat_error_new(code, "%s %s", leat_objects_url(self->options.source), fault), "%s", fix);
}

static leat_error *read_origin(leat__replica *self, leat__marker *wanted)
{
    leat_objects *source = self->options.source;
    leat__properties properties;
    leat__marker marker;
    leat_error *error = read_whole(self, source, LEAT__PROPERTIES_FILE, &self->properties);
    if (error) return error;
    if (!self->properties.data)
        return unfit(self, LEAT_ERR_NOT_FOUND, "holds no table",
                     "name the folder that holds " LEAT__PROPERTIES_FILE);
    if ((error = read_whole(self, source, LEAT__OWNER_FILE, &self->owner)) ||
        (error = leat__marker_read(source, &self->arena, &marker)) ||
        (error = leat__properties_load(source, &self->arena, &properties)))
        return error;
    if (!self->owner.data)
        return unfit(self, LEAT_ERR_ARGUMENT,
                     "holds a table that leat did not write, so its commits have no checksums",
                     "copy it with the tools of the program that writes it");
    if (leat__filter_is_set(&marker.filter))
        return unfit(self, LEAT_ERR_ARGUMENT, "is a replica of only some partitions",
                     "name the original");

    leat_json values[3] = {0};
    leat_error_free(
        leat_json_pick(self->owner, LEAT_LIST("format", "application", "identity"), values));
    if (leat__json_count(values[0]) != LEAT__LAKE_FORMAT)
        return leat__lake_format_error(LEAT__OWNER_FILE, leat__json_count(values[0]));
    const char *name = leat__property(properties, "hoodie.table.name");
    *wanted = (leat__marker){leat__json_text(values[2], &self->arena), name ? name : "",
                             self->options.filter};
    self->application = leat__json_text(values[1], &self->arena);
    if (self->arena.failed) return leat_error_no_memory();
    self->table = wanted->table;
    return leat__filter_check(&wanted->filter,
                              leat__property(properties, "hoodie.table.partition.fields"));
}

static leat_error *read_source(leat__replica *self)
{
    leat_error *error = leat__inventory_update(&self->theirs, self->options.source);
    if (error) return error;
    if (!self->theirs.commit_count)
        return unfit(self, LEAT_ERR_NOT_FOUND, "has no commit yet", "wait for its first");
    return leat__inventory_forget(&self->theirs);
}

/* A sink that takes the copy over must find each adopted column with the type that it has. */
static leat_error *copy_columns(leat__replica *self)
{
    leat__listing theirs, ours = {0};
    leat_error *error =
        leat__list(self->options.source, LEAT__COLUMNS_FOLDER, &self->arena, &theirs);
    if (!error && theirs.count)
        error = leat__list(self->options.target, LEAT__COLUMNS_FOLDER, &self->arena, &ours);
    for (size_t i = 0; !error && i < theirs.count; i++) {
        const char *name = theirs.objects[i].name;
        leat_bytes claim = LEAT_NULL;
        if (!leat__listing_find(ours, name))
            error = read_whole(self, self->options.source, name, &claim);
        if (claim.data) error = leat_objects_put(self->options.target, name, claim);
    }
    return error;
}

/* Two clusterings can have one instant, so the instants alone do not show that the tables agree. */
static leat_error *check_alike(const leat__replica *self, const leat__kept_commit *next)
{
    const leat__kept_commit *own = leat__inventory_latest(&self->ours);
    const char *before = next ? next->notes.previous : leat__inventory_latest(&self->theirs)->time;
    if (strcmp(before, own->time) != 0 && !(next && leat__is_bridge(own)))
        return leat_error_wrap(leat__replica_diverged(self, "only the replica has that commit"),
                               "at %s", own->time);
    size_t shared = 0;
    for (size_t i = 0; i < self->theirs.file_count; i++) {
        const leat__stock *file = &self->theirs.files[i];
        if (!leat__replica_wants(self, file, before)) continue;
        const leat__stock *copy = leat__inventory_find(&self->ours, file->path);
        if (!copy || copy->removed || copy->checksum != file->checksum)
            return leat__replica_diverged(self, file->path);
        shared++;
    }
    for (size_t i = 0; i < self->ours.file_count; i++)
        if (!self->ours.files[i].removed && !shared--)
            return leat__replica_diverged(self, "the replica has more files");
    return NULL;
}

static leat_error *catch_up(leat__replica *self)
{
    const char *latest = leat__replica_latest(self);
    const leat__kept_commit *next = NULL;
    for (size_t i = self->theirs.commit_count;
         i-- && strcmp(self->theirs.commits[i].time, latest) > 0;)
        next = &self->theirs.commits[i];
    bool has_gap = next && (strcmp(next->notes.previous, latest) > 0 || leat__is_bridge(next));
    leat_error *error = has_gap ? leat__bridge_build(self, &next) : check_alike(self, next);
    return error || !next ? error : leat__replica_replay(self, next);
}

static leat_error *open_copy(leat__replica *self, const leat__marker *wanted)
{
    leat_objects *target = self->options.target;
    leat_bytes properties = LEAT_NULL;
    leat_error *error = leat__marker_claim(target, wanted, &self->arena);
    if (!error) error = read_whole(self, target, LEAT__PROPERTIES_FILE, &properties);
    if (!error) error = leat__list(target, LEAT__REPLICA_FOLDER, &self->arena, &self->staged);
    if (!error) error = leat__grace_read(self);
    if (!error && !properties.data) error = leat__replica_seed(self);
    if (!error) error = leat__inventory_update(&self->ours, target);
    if (!error) error = leat__turn_finish(target, &self->ours);
    if (error || self->ours.commit_count) return error;
    return leat__replica_diverged(self, "the replica has lost its commits");
}

/* The source is read again after the copy, which can then not be ahead of it. */
static leat_error *attempt(leat__replica *self)
{
    leat__marker wanted = {0};
    unsigned formats = 0;
    self->application = self->table = NULL;
    leat_arena_reset(&self->arena);
    leat_error *error = read_origin(self, &wanted);
    if (!error) error = read_source(self);
    if (!error) error = open_copy(self, &wanted);
    if (!error &&
        strcmp(leat__replica_latest(self), leat__inventory_latest(&self->theirs)->time) > 0)
        error = read_source(self);
    if (!error) error = leat__mirrors_find(self->options.source, &formats);
    self->mirrors.formats |= formats;
    if (!error) error = copy_columns(self);
    if (!error) error = leat__replica_tidy(self);
    if (!error) error = leat__bridge_finish(self);
    if (!error) error = catch_up(self);
    if (!error && self->options.may_be_last && !leat__filter_is_set(&self->options.filter))
        error = leat__replica_fetch_unpublished(self);
    return error ? error : leat__grace_note(self);
}

/* An object may be gone because the source's cleaner, or another process, has moved on. */
static leat_error *explain_absence(leat__replica *self, leat_error *absence)
{
    char earliest[LEAT__INSTANT_BYTES] = "", latest[LEAT__INSTANT_BYTES] = "";
    if (!self->table || !self->theirs.commit_count) return absence;
    leat__instant_take(self->theirs.commits[0].time, earliest);
    if (self->ours.commit_count) leat__instant_take(leat__replica_latest(self), latest);
    leat_error *error = read_source(self);
    if (!error && strcmp(self->theirs.commits[0].time, earliest) != 0) {
        self->hurries = true;
        error = leat_error_fix(
            leat_error_new(LEAT_ERR_FENCED, "the source cleans its files before they are copied"),
            "copy more at once, or have the source keep more commits");
    }
    if (!error) error = leat__inventory_update(&self->ours, self->options.target);
    if (!error && self->ours.commit_count && strcmp(leat__replica_latest(self), latest) != 0)
        error = leat__replica_overtaken();
    if (!error)
        return leat_error_fix(leat__error_recode(absence, LEAT_ERR_DATA_LOSS),
                              "restore the file from a copy of the table");
    leat_error_free(absence);
    return error;
}

leat_error *leat__replica_pass(leat__replica *self, leat__replica_progress *progress)
{
    *progress = (leat__replica_progress){0};
    self->progress = progress;
    self->hurries = false;
    for (int stalls = 1;; stalls++) {
        char before[LEAT__INSTANT_BYTES] = "";
        if (self->ours.commit_count) leat__instant_take(leat__replica_latest(self), before);
        leat_error *error = attempt(self);
        if (!error) break;
        if (leat_error_get_code(error) == LEAT_ERR_NOT_FOUND) error = explain_absence(self, error);
        if (leat_error_get_code(error) != LEAT_ERR_FENCED) return error;
        if (!self->hurries && self->ours.commit_count &&
            strcmp(leat__replica_latest(self), before) > 0)
            stalls = 0;
        if (stalls == MOST_STALLS) return leat__error_recode(error, LEAT_ERR_UNAVAILABLE);
        leat_error_free(error);
    }
    leat__instant_take(leat__replica_latest(self), progress->latest);
    return NULL;
}

bool leat__replica_names(const leat__replica *self, const char **application, const char **table)
{
    *application = self->application;
    *table = self->table;
    return self->table;
}

leat_error *leat__replica_new(const leat__replica_options *options, leat__replica **out)
{
    if (!options->jobs || options->jobs > LEAT__MOST_REPLICA_JOBS)
        return leat_error_new(LEAT_ERR_ARGUMENT, "it copies 1 to %d files at once",
                              LEAT__MOST_REPLICA_JOBS);
    leat__replica *self = calloc(1, sizeof *self);
    if (!self) return leat_error_no_memory();
    self->options = *options;
    *out = self;
    return NULL;
}

void leat__replica_free(leat__replica *self)
{
    if (!self) return;
    leat__mirrors_release(&self->mirrors);
    leat__inventory_release(&self->theirs);
    leat__inventory_release(&self->ours);
    leat__arena_release(&self->arena);
    free(self);
}
