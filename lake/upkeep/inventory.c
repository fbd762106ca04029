/* A listing is no snapshot, and a cleaner may be at work. Either shows as a commit or a checkpoint
 * that is gone, or as a commit that does not follow the last; the reading then starts afresh.
 * Only damage makes it miss the same thing again and again. */
#include "lake/upkeep/inventory.h"

#include "base/error.h"
#include "lake/hudi/body.h"
#include "lake/json.h"
#include "lake/sink/owner.h"
#include "lake/sink/slice.h"
#include "lake/upkeep/checkpoint.h"
#include <stdlib.h>

#define READINGS_ALIKE 3
#define MOST_READINGS 32

/* One update. */
typedef struct reading {
    leat__inventory *inventory;
    leat_objects *table;
    char checkpoint[LEAT__INSTANT_BYTES];
    leat_buf removals; /* Of leat__stock, with only `path` and `removed`. */
    leat_arena arena, scratch;
} reading;

static void show_lists(leat__inventory *inventory)
{
    inventory->commits = (void *)inventory->commit_list.data;
    inventory->commit_count = inventory->commit_list.size / sizeof *inventory->commits;
    inventory->files = (void *)inventory->file_list.data;
    inventory->file_count = inventory->file_list.size / sizeof *inventory->files;
}

static bool has_failed(const leat__inventory *inventory)
{
    return inventory->arena.failed || inventory->commit_list.failed || inventory->file_list.failed;
}

static void release_lists(leat__inventory *inventory)
{
    leat_buf_free(&inventory->commit_list);
    leat_buf_free(&inventory->file_list);
    leat__arena_release(&inventory->arena);
}

void leat__inventory_release(leat__inventory *inventory)
{
    release_lists(inventory);
    leat__arena_release(&inventory->timeline_arena);
    *inventory = (leat__inventory){0};
}

static void add_commit(leat__inventory *inventory, leat__kept_commit commit)
{
    const leat__kept_commit *latest = leat__inventory_latest(inventory);
    commit.time = leat__arena_string(&inventory->arena, commit.time);
    commit.notes =
        leat__commit_notes_keep(commit.notes, latest ? &latest->notes : NULL, &inventory->arena);
    leat_buf_append(&inventory->commit_list, (leat_bytes){&commit, sizeof commit});
    show_lists(inventory);
}

static void add_files(leat__inventory *inventory, leat_json stats)
{
    const leat__kept_commit *commit = leat__inventory_latest(inventory);
    leat_json stat;
    for (size_t cursor = 0; leat_json_next(stats, &cursor, NULL, &stat);) {
        leat__stock file = {.path =
                                leat__json_text(leat_json_field(stat, "path"), &inventory->arena),
                            .bytes = leat__json_count(leat_json_field(stat, "fileSizeInBytes")),
                            .rows = leat__json_count(leat_json_field(stat, "numWrites")) +
                                    leat__json_count(leat_json_field(stat, "numDeletes")),
                            .checksum = leat__stock_checksum_of(leat_json_field(stat, "leatXxh3")),
                            .added = commit->time,
                            .order = commit->notes.order};
        file.kind = leat__stock_kind_of(file.path);
        leat_buf_append(&inventory->file_list, (leat_bytes){&file, sizeof file});
    }
}

static leat_error *parse_list(const char *text, leat_json *list)
{
    return leat__error_recode(leat_json_parse(leat_text(*text ? text : "[]"), list),
                              LEAT_ERR_CORRUPT);
}

static leat_error *apply(reading *self, leat_json body, const leat__commit_notes *notes)
{
    leat_json list, item, partitions = leat_json_field(body, "partitionToWriteStats");
    for (size_t cursor = 0; leat_json_next(partitions, &cursor, NULL, &list);)
        add_files(self->inventory, list);
    leat_error *error = parse_list(notes->hidden, &list);
    if (error) return error;
    add_files(self->inventory, list);
    if ((error = parse_list(notes->superseded, &list))) return error;
    for (size_t cursor = 0; leat_json_next(list, &cursor, NULL, &item);) {
        leat__stock removal = {.path = leat__json_text(item, &self->arena),
                               .removed = leat__inventory_latest(self->inventory)->time};
        leat_buf_append(&self->removals, (leat_bytes){&removal, sizeof removal});
    }
    return NULL;
}

static leat_error *missing(const char *time)
{
    return leat_error_new(LEAT_ERR_NOT_FOUND, "the commit %s is missing", time);
}

static leat_error *read_commit(reading *self, const leat__instant *instant)
{
    leat__inventory *inventory = self->inventory;
    leat_json body;
    leat_arena_reset(&self->scratch);
    const char *name = instant->files[LEAT__INSTANT_COMPLETED];
    leat_error *error = leat__body_load(self->table, name, &self->scratch, &body);
    if (error) return error;
    if (!body.type)
        return leat_error_fix(leat_error_new(LEAT_ERR_CORRUPT, "%s is empty", name),
                              "restore the file from a copy of the table");
    leat__commit_notes notes = leat__commit_notes_of(body, &self->scratch);
    if (self->scratch.failed) return leat_error_no_memory();
    if (!*notes.identity)
        return leat__second_writer(self->table, "leat did not make the instant %s", instant->time);

    const leat__kept_commit *latest = leat__inventory_latest(inventory);
    bool is_checkpoint = strcmp(instant->time, self->checkpoint) == 0;
    int gap = strcmp(notes.previous, latest ? latest->time : "");
    if (!is_checkpoint && latest && gap < 0)
        return leat__second_writer(self->table, "the commit %s does not follow %s", instant->time,
                                   latest->time);
    if (!is_checkpoint && gap && !latest)
        return leat_error_new(LEAT_ERR_NOT_FOUND,
                              "the commit %s is missing, or else the file in %s that replaced it",
                              notes.previous, LEAT__CHECKPOINTS_FOLDER);
    if (!is_checkpoint && gap) return missing(notes.previous);
    leat__effect effect =
        leat__effect_of(leat__json_text(leat_json_field(body, "operationType"), &self->scratch));
    add_commit(inventory, (leat__kept_commit){instant->time, instant->action, notes, effect});
    if (has_failed(inventory) || self->scratch.failed) return leat_error_no_memory();
    return is_checkpoint ? NULL : leat_error_wrap(apply(self, body, &notes), "%s", name);
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const leat__stock *)a)->path, ((const leat__stock *)b)->path);
}

const leat__stock *leat__inventory_find(const leat__inventory *inventory, const char *path)
{
    if (!inventory->file_count) return NULL;
    return bsearch(&(leat__stock){.path = path}, inventory->files, inventory->file_count,
                   sizeof *inventory->files, compare_paths);
}

size_t leat__inventory_seek(const leat__inventory *inventory, const char *prefix)
{
    size_t low = 0, high = inventory->file_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(inventory->files[middle].path, prefix) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void settle(const reading *self)
{
    leat__inventory *inventory = self->inventory;
    show_lists(inventory);
    if (inventory->file_count)
        qsort(inventory->files, inventory->file_count, sizeof *inventory->files, compare_paths);
    const leat__stock *removals = (const void *)self->removals.data;
    for (size_t i = 0; i < self->removals.size / sizeof *removals; i++) {
        leat__stock *file = (leat__stock *)leat__inventory_find(inventory, removals[i].path);
        if (file) file->removed = removals[i].removed;
    }
}

static leat_error *read_news(reading *self)
{
    leat__inventory *inventory = self->inventory;
    const leat__timeline *timeline = &inventory->timeline;
    const leat__kept_commit *latest = leat__inventory_latest(inventory);
    leat_error *error = NULL;
    if (!latest)
        error = leat__checkpoint_read(self->table, &inventory->arena, self->checkpoint,
                                      &inventory->file_list);
    leat_arena_reset(&inventory->timeline_arena);
    if (error || (error = leat__timeline_load(self->table, 6, &inventory->timeline_arena,
                                              &inventory->timeline)))
        return error;

    const char *start = latest ? latest->time : self->checkpoint;
    const leat__instant *at = *start ? leat__timeline_find(timeline, start) : timeline->instants;
    if (*start && (!at || !leat__is_commit(at))) return missing(start);
    size_t known = inventory->commit_count;
    for (at += known > 0; at < timeline->instants + timeline->count && !error; at++)
        if (leat__is_commit(at)) error = read_commit(self, at);
    if (!error && (has_failed(inventory) || self->arena.failed || self->removals.failed))
        error = leat_error_no_memory();
    if (!error && inventory->commit_count > known) settle(self);
    return error;
}

static leat_error *read_once(leat__inventory *inventory, leat_objects *table)
{
    reading self = {.inventory = inventory, .table = table};
    leat_error *error = read_news(&self);
    leat_buf_free(&self.removals);
    leat__arena_release(&self.arena);
    leat__arena_release(&self.scratch);
    if (error) leat__inventory_release(inventory);
    return error;
}

leat_error *leat__inventory_update(leat__inventory *inventory, leat_objects *table)
{
    leat_error *error = read_once(inventory, table);
    for (int readings = 1, alike = 1; leat_error_get_code(error) == LEAT_ERR_NOT_FOUND;
         readings++) {
        if (alike == READINGS_ALIKE)
            return leat_error_fix(leat__error_recode(error, LEAT_ERR_DATA_LOSS),
                                  "put it back, and let nothing but leat change %s",
                                  leat_objects_url(table));
        if (readings == MOST_READINGS)
            return leat_error_wrap(leat__error_recode(error, LEAT_ERR_UNAVAILABLE),
                                   "the timeline is cleaned faster than it can be read");
        leat_error *last = error;
        error = read_once(inventory, table);
        alike = strcmp(leat_error_message(error), leat_error_message(last)) == 0 ? alike + 1 : 1;
        leat_error_free(last);
    }
    return error;
}

const char *leat__inventory_oldest(const leat__inventory *inventory)
{
    if (!inventory->commit_count) return NULL;
    const char *earliest = leat__inventory_latest(inventory)->notes.earliest;
    return strcmp(earliest, inventory->commits[0].time) > 0 ? earliest : inventory->commits[0].time;
}

/* A reader of a savepoint opens its slices' later logs too, so a log counts from its base on. */
static const char *slice_of(const leat__stock *file, char room[LEAT__INSTANT_BYTES])
{
    const char *mark =
        file->kind == LEAT__STOCK_LOG ? strchr(leat__path_name(file->path), '_') : NULL;
    return mark && leat__instant_take(mark + 1, room) ? room : file->added;
}

bool leat__inventory_keeps(const leat__inventory *inventory, const leat__stock *file)
{
    const char *earliest = leat__inventory_latest(inventory)->notes.earliest;
    if (!file->removed || strcmp(file->removed, earliest) >= 0) return true;
    char room[LEAT__INSTANT_BYTES];
    const char *since = slice_of(file, room);
    const leat__instant *at = inventory->timeline.instants, *end = at + inventory->timeline.count;
    for (; at < end && strcmp(at->time, file->removed) < 0; at++)
        if (at->action == LEAT__ACTION_SAVEPOINT && strcmp(at->time, since) >= 0) return true;
    return false;
}

leat_error *leat__inventory_forget(leat__inventory *inventory)
{
    leat__inventory kept = {0};
    const char *earliest = leat__inventory_latest(inventory)->notes.earliest;
    for (size_t i = 0; i < inventory->commit_count && !has_failed(&kept); i++)
        if (strcmp(inventory->commits[i].time, earliest) >= 0)
            add_commit(&kept, inventory->commits[i]);
    for (size_t i = 0; i < inventory->file_count; i++) {
        leat__stock file = inventory->files[i];
        if (!leat__inventory_keeps(inventory, &file)) continue;
        const char **texts[] = {&file.path, &file.added, &file.removed, &file.order};
        for (size_t at = 0; at < sizeof texts / sizeof *texts; at++)
            *texts[at] = leat__arena_string(&kept.arena, *texts[at]);
        leat_buf_append(&kept.file_list, (leat_bytes){&file, sizeof file});
    }
    if (has_failed(&kept)) {
        release_lists(&kept);
        return leat_error_no_memory();
    }
    release_lists(inventory);
    kept.timeline = inventory->timeline;
    kept.timeline_arena = inventory->timeline_arena;
    *inventory = kept;
    show_lists(inventory);
    return NULL;
}
