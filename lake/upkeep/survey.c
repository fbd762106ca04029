/* The inventory is read after the listing. Commits complete in order, so a listed file that it
 * lacks is either of a later commit than its latest, or of none for good. A base file's name says
 * which. A log's has its base's instant, so its first block is asked.
 *
 * The inventory is also read before the listing, to learn which files cannot have been missed. */
#include "lake/upkeep/survey.h"

#include "base/text.h"
#include "lake/hudi/log.h"
#include "lake/mirror/mirror.h"
#include "lake/read/slices.h"
#include "lake/replica/marker.h"
#include "lake/sink/slice.h"
#include "lake/upkeep/checkpoint.h"
#include "lake/upkeep/turn.h"
#include "lake/upkeep/workshop.h"
#include <stdlib.h>

#define HOODIE_FOLDER ".hoodie/"
#define DELETES_FOLDER LEAT__PRIVATE_FOLDER "deletes/"
#define LOG_WINDOW_BYTES 65536

typedef struct surveyor {
    leat_objects *table;
    const leat__inventory *inventory;
    const char *partition_fields; /* With commas between. */
    /* Of the inventory's commits. Empty if it has none. */
    const char *first, *latest, *round;
    leat_arena scratch;
} surveyor;

const char *leat__spare_kind_name(leat__spare_kind kind)
{
    static const char *const names[] = {"stray",    "superseded", "instant", "staged", "turn",
                                        "workshop", "checkpoint", "mirror",  "upload", "foreign"};
    return names[kind];
}

/* NULL if the error only says that the object has gone. */
static leat_error *note_absence(leat_error *error, bool *exists)
{
    *exists = !error;
    if (leat_error_get_code(error) != LEAT_ERR_NOT_FOUND) return error;
    leat_error_free(error);
    return NULL;
}

leat_error *leat__object_exists(leat_objects *table, const char *name, bool *exists)
{
    leat_buf byte = {0};
    leat_error *error = leat_objects_get(table, name, 0, 1, &byte);
    leat_buf_free(&byte);
    return note_absence(error, exists);
}

/* The first commit from `time` on that can be read. */
static const char *first_readable(const leat__inventory *inventory, const char *time)
{
    const char *oldest = leat__inventory_oldest(inventory);
    if (strcmp(time, oldest) >= 0) return time;
    const leat__instant *at = inventory->timeline.instants, *end = at + inventory->timeline.count;
    for (; at < end && strcmp(at->time, oldest) < 0; at++)
        if (at->action == LEAT__ACTION_SAVEPOINT && at->state == LEAT__INSTANT_COMPLETED &&
            strcmp(at->time, time) >= 0)
            return at->time;
    return oldest;
}

bool leat__stock_is_needed(const leat__inventory *inventory, const leat__stock *file)
{
    return !file->removed || leat__stock_lives_at(file, first_readable(inventory, file->added));
}

bool leat__survey_expects(const leat__survey *survey, const leat__stock *file)
{
    return strcmp(file->added, survey->listed) <= 0 &&
           leat__stock_is_needed(&survey->inventory, file);
}

/* Readers take what is older than the timeline as committed. */
static bool seems_committed(const leat__timeline *timeline, const char *time)
{
    const leat__instant *instant = leat__timeline_find(timeline, time);
    if (instant) return leat__is_commit(instant);
    for (size_t i = 0; i < timeline->count; i++)
        if (leat__is_commit(&timeline->instants[i]))
            return strcmp(time, timeline->instants[i].time) < 0;
    return false;
}

/* Whether every commit that can be read, from `time` on, has a newer slice of the file's group. */
static bool is_shadowed(surveyor *self, const leat__data_file *file, const char *time)
{
    const leat__inventory *inventory = self->inventory;
    const char *partition = file->shown.partition, *readable = first_readable(inventory, time);
    const char *prefix = leat_arena_printf(&self->scratch, "%s%s%s_", partition,
                                           *partition ? "/" : "", file->shown.group)
                             .data;
    if (!prefix) return false;
    leat__data_file other;
    for (size_t i = leat__inventory_seek(inventory, prefix);
         i < inventory->file_count && leat__starts_with(inventory->files[i].path, prefix); i++)
        if (strcmp(inventory->files[i].added, readable) <= 0 &&
            leat__parse_data_name(inventory->files[i].path, &self->scratch, &other) &&
            strcmp(other.instant, file->instant) > 0)
            return true;
    return false;
}

/* A log that cannot be read is none of a writer's, and keeps the time in its name. */
static leat_error *read_log_time(surveyor *self, leat__spare *spare)
{
    leat__blob blob = leat__blob_of_object(self->table, spare->name, spare->bytes);
    leat__log_reader *reader = NULL;
    leat__log_block block = {0};
    leat_error *error = leat__log_reader_new(&blob, LOG_WINDOW_BYTES, &reader);
    if (!error) error = leat__log_next_block(reader, &block);
    if (!error && block.instant.data) {
        leat_bytes text = leat_arena_printf(&self->scratch, "%.*s", LEAT_FORMAT(block.instant));
        char time[LEAT__INSTANT_BYTES];
        if (text.data && leat__instant_take(text.data, time) && strcmp(time, spare->time) > 0)
            memcpy(spare->time, time, sizeof time);
    }
    leat__log_reader_free(reader);
    leat_error_code code = leat_error_get_code(error);
    if (code != LEAT_ERR_CORRUPT && code != LEAT_ERR_VERSION) return error;
    leat_error_free(error);
    return NULL;
}

/* Whether the path's folders are FIELD=VALUE, for each of the table's partition fields. */
static bool lies_in_partition(const surveyor *self, const char *path)
{
    leat_bytes fields = leat_text(self->partition_fields), folders = leat__path_partition(path);
    while (fields.size && folders.size) {
        leat_bytes folder = leat__next_field(&folders, '/');
        size_t size = folder.size;
        leat_bytes field = leat__next_field(&folder, '=');
        if (field.size == size || !leat_bytes_equal(field, leat__next_field(&fields, ',')))
            return false;
    }
    return !fields.size && !folders.size;
}

/* These fill in the spare, and clear `*is_spare` if the object is none. */

/* One that has gone was cleaned after the listing, and then left out of the checkpoint. */
static leat_error *sort_data(surveyor *self, leat__spare *spare, bool *is_spare)
{
    leat__data_file file;
    if (!leat__parse_data_name(spare->name, &self->scratch, &file)) return NULL;
    if (lies_in_partition(self, spare->name)) spare->kind = LEAT__SPARE_STRAY;
    leat__instant_take(file.instant, spare->time);
    leat_error *error = NULL;
    if (file.shown.is_log && strcmp(spare->time, self->latest) <= 0)
        error = note_absence(read_log_time(self, spare), is_spare);
    if (error || !*is_spare) return error;
    if (strcmp(spare->time, self->latest) > 0) {
        spare->is_pending = spare->kind == LEAT__SPARE_STRAY;
        return NULL;
    }
    const leat__timeline *timeline = &self->inventory->timeline;
    spare->is_read = seems_committed(timeline, file.instant) &&
                     seems_committed(timeline, spare->time) &&
                     !is_shadowed(self, &file, spare->time);
    return leat__object_exists(self->table, spare->name, is_spare);
}

static bool take_time(leat__spare *spare, const char *folder, leat__spare_kind kind)
{
    if (!leat__starts_with(spare->name, folder) ||
        !leat__instant_take(spare->name + strlen(folder), spare->time))
        return false;
    spare->kind = kind;
    return true;
}

/* The cleaner sees to those that are older than the inventory. */
static bool sort_instant(const surveyor *self, leat__spare *spare)
{
    const leat__inventory *inventory = self->inventory;
    const leat__instant *instant = leat__timeline_find(&inventory->timeline, spare->time);
    if (!instant || instant->state == LEAT__INSTANT_COMPLETED ||
        instant->action > LEAT__ACTION_REPLACECOMMIT || strcmp(spare->time, self->first) < 0)
        return false;
    spare->is_pending = strcmp(spare->time, self->latest) > 0;
    for (leat__instant_state state = 0; state < LEAT__INSTANT_COMPLETED; state++)
        if (instant->files[state] && strcmp(instant->files[state], spare->name) == 0) return true;
    return false;
}

static leat_error *sort_hidden(surveyor *self, leat__spare *spare, bool *is_spare)
{
    const leat__inventory *inventory = self->inventory;
    const char *name = spare->name, *last_part = strrchr(name, '_');
    if (take_time(spare, LEAT__STAGING_FOLDER, LEAT__SPARE_STAGED)) {
        spare->is_pending = strcmp(spare->time, self->round) > 0;
    } else if (take_time(spare, LEAT__TURNS_FOLDER, LEAT__SPARE_TURN)) {
        spare->is_pending = !leat__turn_is_over(inventory, name);
    } else if (take_time(spare, LEAT__WORKSHOPS_FOLDER, LEAT__SPARE_WORKSHOP)) {
        spare->is_pending = !leat__workshop_is_stale(inventory, name);
    } else if (leat__starts_with(name, LEAT__REPLICA_FOLDER)) {
        /* Those with no instant are its clock. */
        *is_spare = take_time(spare, LEAT__REPLICA_FOLDER, LEAT__SPARE_STAGED);
        spare->is_pending = strcmp(spare->time, self->latest) > 0;
    } else if (take_time(spare, LEAT__CHECKPOINTS_FOLDER, LEAT__SPARE_CHECKPOINT)) {
        *is_spare = strcmp(spare->time, self->first) < 0;
    } else if (take_time(spare, HOODIE_FOLDER, LEAT__SPARE_INSTANT)) {
        *is_spare = sort_instant(self, spare);
    } else if (leat__starts_with(name, DELETES_FOLDER) && last_part &&
               leat__instant_take(last_part + 1, spare->time)) {
        spare->kind = LEAT__SPARE_STRAY;
        spare->is_pending = strcmp(spare->time, self->latest) > 0;
        return leat__object_exists(self->table, name, is_spare);
    } else {
        *is_spare = !leat__starts_with(name, LEAT__PRIVATE_FOLDER) &&
                    !leat__starts_with(name, LEAT__SCRATCH_FOLDER "/") &&
                    strcmp(name, LEAT__PROPERTIES_FILE) != 0;
    }
    return NULL;
}

static leat_error *sort_object(surveyor *self, leat__spare *spare, bool *is_spare)
{
    const char *name = spare->name;
    const leat__stock *file = leat__inventory_find(self->inventory, name);
    if (file) {
        spare->kind = LEAT__SPARE_SUPERSEDED;
        if ((*is_spare = !leat__inventory_keeps(self->inventory, file)))
            leat__instant_take(file->removed, spare->time);
        return NULL;
    }
    if (leat__starts_with(name, HOODIE_FOLDER)) return sort_hidden(self, spare, is_spare);
    bool is_marker = strcmp(leat__path_name(name), LEAT__PARTITION_MARKER) == 0;
    *is_spare = !leat__starts_with(name, LEAT__ICEBERG_FOLDER) &&
                !leat__starts_with(name, LEAT__DELTA_FOLDER) &&
                !(is_marker && lies_in_partition(self, name));
    return *is_spare ? sort_data(self, spare, is_spare) : NULL;
}

static leat_error *sort_objects(const leat_lake_table *table, leat__survey *survey)
{
    const leat__kept_commit *latest = leat__inventory_latest(&survey->inventory);
    surveyor self = {.table = table->objects,
                     .inventory = &survey->inventory,
                     .partition_fields = leat_lake_property(table, "hoodie.table.partition.fields"),
                     .first = latest ? survey->inventory.commits->time : "",
                     .latest = latest ? latest->time : "",
                     .round = latest ? latest->notes.round : ""};
    leat_error *error = NULL;
    for (size_t i = 0; i < survey->listing.count && !error; i++) {
        const leat__listed *object = &survey->listing.objects[i];
        leat__spare spare = {
            .name = object->name, .bytes = object->bytes, .kind = LEAT__SPARE_FOREIGN};
        bool is_spare = true;
        error = sort_object(&self, &spare, &is_spare);
        if (is_spare) leat_buf_append(&survey->spare_list, (leat_bytes){&spare, sizeof spare});
        if (!error && (self.scratch.failed || survey->spare_list.failed))
            error = leat_error_no_memory();
        leat_arena_reset(&self.scratch);
    }
    leat__arena_release(&self.scratch);
    survey->spares = (const void *)survey->spare_list.data;
    survey->spare_count = survey->spare_list.size / sizeof *survey->spares;
    return error;
}

leat_error *leat__survey_take(const leat_lake_table *table, leat__survey *survey)
{
    leat__inventory *inventory = &survey->inventory;
    leat_error *error = leat__inventory_update(inventory, table->objects);
    if (error) return error;
    if (inventory->commit_count)
        leat__instant_take(leat__inventory_latest(inventory)->time, survey->listed);
    if ((error = leat__list(table->objects, "", &survey->arena, &survey->listing)) ||
        (error = leat__inventory_update(inventory, table->objects)))
        return error;
    return sort_objects(table, survey);
}

void leat__survey_release(leat__survey *survey)
{
    leat__inventory_release(&survey->inventory);
    leat_buf_free(&survey->spare_list);
    leat__arena_release(&survey->arena);
}
