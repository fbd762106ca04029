/* An update adds a version for each step. Then it writes checkpoints: one for the version that
 * stands for the earliest commit, so that all before it can go, and one every so often to spare
 * readers the entries. It points the hint at the newest, and only then deletes.
 *
 * Paths are relative, so the log stays right when the table is moved. */
#include "lake/mirror/delta_log.h"

#include "lake/json.h"
#include <inttypes.h>

#define HINT_FILE LEAT__DELTA_FOLDER "_last_checkpoint"
/* A checkpoint lists every file, so a large table has fewer. */
#define FEWEST_ENTRIES 10
#define MOST_ENTRIES 100
#define FILES_PER_ENTRY 200

typedef struct updating {
    leat__look *look;
    leat__source *source;
    leat__delta_log log;
    leat__delta_note head;
    leat__delta_entry entry;
    bool *present; /* In a step across: which of the inventory's files the log has. */
} updating;

static bool is_version(const char *name)
{
    return leat__delta_version_of(name, LEAT__DELTA_ENTRY) >= 0;
}

static leat_error *read_hint(leat_objects *table, int64_t *version)
{
    leat_buf content = {0};
    leat_json found = {0};
    leat_error *error = leat__get_all(table, HINT_FILE, &content);
    if (!error)
        leat_error_free(leat_json_pick(leat_buf_bytes(&content), LEAT_LIST("version"), &found));
    if (!leat_json_to_int64(found, version)) *version = -1;
    leat_buf_free(&content);
    return leat__is_absence(&error) ? NULL : error;
}

static leat_error *open_log(leat__look *look, const leat__inventory *inventory,
                            leat__delta_log *log, leat__delta_note *head)
{
    char uuid[LEAT__UUID_BYTES];
    *head = (leat__delta_note){.mark = LEAT__NO_MARK};
    leat_error *error = leat__delta_list(look, log);
    if (error || log->newest < 0 || (error = leat__delta_read_note(look, log->newest, head)))
        return error;
    leat__source_uuid(inventory, uuid);
    if (strcmp(uuid, head->uuid) == 0) return NULL;
    const char *name = leat__delta_name(look->arena, log->newest, LEAT__DELTA_ENTRY);
    return name ? leat__foreign_metadata(look->table, name) : leat_error_no_memory();
}

/* Advancing. */

static leat_error *keep_or_remove(leat_avro action, const char *path, void *user)
{
    updating *self = user;
    const leat__inventory *inventory = self->source->inventory;
    if (!path) return NULL;
    const leat__stock *file = leat__inventory_find(inventory, path);
    if (leat__shows(file, self->entry.step->to.instant)) {
        self->present[file - inventory->files] = true;
        return NULL;
    }
    int64_t bytes = leat_avro_field(leat_avro_field(action, "add"), "size").integer;
    return leat__delta_remove(&self->entry, &(leat__stock){path, .bytes = (uint64_t)bytes});
}

static leat_error *put_files(updating *self, const leat__step *step)
{
    const leat__inventory *inventory = self->source->inventory;
    leat_error *error = NULL;
    if (self->present)
        error = leat__delta_replay(self->look, &self->log, self->log.newest, keep_or_remove, self);
    for (size_t i = 0; i < inventory->file_count && !error; i++) {
        const leat__stock *file = &inventory->files[i];
        if (self->present ? leat__shows(file, step->to.instant) && !self->present[i]
                          : leat__step_adds(step, file))
            error = leat__delta_add(&self->entry, file);
        else if (!self->present && leat__step_removes(step, file))
            error = leat__delta_remove(&self->entry, file);
    }
    self->present = NULL;
    return error;
}

static leat_error *take_step(updating *self, const leat__step *step)
{
    leat__look *look = self->look;
    int64_t version = self->log.newest + 1;
    leat_error *error = leat__source_enter(self->source, step);
    if (error) return error;
    self->entry.step = step;
    leat_buf_clear(&self->entry.text);
    leat__delta_begin(&self->entry, version);
    if ((error = put_files(self, step))) return error;
    self->log.newest = version;
    self->head.file_count = step->file_count;
    return leat__create_version(
        look->table, leat__delta_name(look->arena, version, LEAT__DELTA_ENTRY), &self->entry.text);
}

static leat_error *advance(updating *self)
{
    const leat__inventory *inventory = self->source->inventory;
    leat__mark mark = self->head.mark;
    if (strcmp(mark.instant, leat__inventory_latest(inventory)->time) > 0) return NULL;
    bool is_known = leat__mark_is_known(inventory, mark);
    if (!is_known && !(self->present = leat__arena_array(self->look->arena,
                                                         inventory->file_count + 1, sizeof(bool))))
        return leat_error_no_memory();
    leat__step step = (is_known ? leat__step_after : leat__step_across)(inventory, mark);
    if (!step.commit) return NULL;
    leat_error *error = NULL;
    while (step.commit && !(error = take_step(self, &step)))
        step = leat__step_after(inventory, step.to);
    int64_t made = self->log.newest;
    if (error || (error = leat__delta_list(self->look, &self->log)) || self->log.newest == made)
        return error;
    return leat__overtaken();
}

/* Expiring. */

/* The version that stands for the earliest commit. */
static leat_error *find_base(updating *self, int64_t *base)
{
    const char *earliest = leat__inventory_latest(self->source->inventory)->notes.earliest;
    for (*base = self->log.oldest; *earliest && *base < self->log.newest; ++*base) {
        leat__delta_note next;
        leat_error *error = leat__delta_read_note(self->look, *base + 1, &next);
        if (error || strcmp(next.mark.instant, earliest) > 0) return error;
    }
    return NULL;
}

static leat_error *ensure_checkpoint(updating *self, int64_t version)
{
    if (leat__delta_checkpoint_before(&self->log, version) == version) return NULL;
    leat_error *error = leat__delta_write_checkpoint(self->look, &self->log, version);
    if (error || (error = leat__delta_list(self->look, &self->log))) return error;
    if (leat__delta_checkpoint_before(&self->log, version) == version) return NULL;
    return leat__overtaken();
}

/* Readers of the newest version must stop needing an entry well before it expires. */
static leat_error *checkpoint_if_due(updating *self)
{
    const leat__inventory *inventory = self->source->inventory;
    int64_t last = leat__delta_checkpoint_before(&self->log, self->log.newest);
    if (last < 0) last = 0;
    int64_t entries = self->log.newest - last;
    bool due =
        entries >= MOST_ENTRIES ||
        (entries >= FEWEST_ENTRIES && (uint64_t)entries >= self->head.file_count / FILES_PER_ENTRY);
    size_t first = 0, count = inventory->commit_count; /* It may not have been cleaned yet. */
    while (strcmp(inventory->commits[first].time, leat__inventory_oldest(inventory)) < 0)
        first++;
    if (!due && entries && count - first >= FEWEST_ENTRIES) {
        leat__delta_note next;
        leat_error *error = leat__delta_read_note(self->look, last + 1, &next);
        if (error) return error;
        due = strcmp(next.mark.instant, inventory->commits[(first + count) / 2].time) < 0;
    }
    return due ? ensure_checkpoint(self, self->log.newest) : NULL;
}

static leat_error *confirm_newest(updating *self, int64_t checkpoint)
{
    leat_error *error = leat__delta_list(self->look, &self->log);
    if (error || leat__delta_checkpoint_before(&self->log, self->log.newest) == checkpoint)
        return error;
    return leat__overtaken();
}

static leat_error *point_hint(updating *self)
{
    leat__look *look = self->look;
    int64_t version = leat__delta_checkpoint_before(&self->log, self->log.newest);
    leat__delta_note note;
    leat_error *error = read_hint(look->table, &look->hint);
    if (error || version < 0 || look->hint == version ||
        (error = leat__delta_read_note(look, version, &note)))
        return error;
    /* Its rows are the files, the schema and the protocol. */
    leat_bytes text =
        leat_arena_printf(look->arena, "{\"version\":%" PRId64 ",\"size\":%" PRIu64 "}\n", version,
                          note.file_count + 2);
    look->hint = version;
    error = text.data ? confirm_newest(self, version) : leat_error_no_memory();
    if (!error) error = leat_objects_put(look->table, HINT_FILE, text);
    return error ? error : confirm_newest(self, version);
}

/* Oldest first, so that what is left can be read. */
static leat_error *gather_before(const leat__delta_log *log, int64_t base, leat_buf *found)
{
    for (size_t i = 0; i < log->listing.count; i++) {
        int64_t version = leat__delta_version_of(log->listing.objects[i].name, NULL);
        if (version >= 0 && version < base)
            leat_buf_append(found, (leat_bytes){&log->listing.objects[i], sizeof(leat__listed)});
    }
    return found->failed ? leat_error_no_memory() : NULL;
}

static leat_error *tidy(updating *self)
{
    int64_t base;
    leat_buf garbage = leat_arena_buf(self->look->arena);
    leat_error *error = find_base(self, &base);
    if (!error && base > self->log.oldest) error = ensure_checkpoint(self, base);
    if (!error) error = checkpoint_if_due(self);
    if (!error) error = point_hint(self);
    if (!error) error = gather_before(&self->log, base, &garbage);
    return error ? error : leat__delete_listed(self->look->table, &garbage);
}

static leat_error *update(leat__look *look, leat__source *source)
{
    updating self = {.look = look, .source = source, .entry = {.source = source}};
    leat_error *error = open_log(look, source->inventory, &self.log, &self.head);
    if (!error) error = advance(&self);
    if (!error && self.log.newest >= 0) error = tidy(&self);
    leat_buf_free(&self.entry.text);
    leat_buf_free(&self.entry.line);
    leat_buf_free(&self.entry.inner);
    return error;
}

static leat_error *find_garbage(leat__look *look, leat_buf *found)
{
    leat__delta_log log;
    leat__delta_note head;
    leat_error *error = leat__delta_list(look, &log);
    if (error || log.newest < 0 || (error = leat__delta_read_note(look, log.newest, &head)))
        return error;
    return gather_before(&log, log.oldest, found);
}

static leat_error *call(leat_avro action, const char *path, void *user)
{
    int64_t bytes = -1;
    leat_avro_to_int64(leat_avro_field(leat_avro_field(action, "add"), "size"), &bytes);
    return path ? leat__roll_call(user, path, (uint64_t)bytes) : NULL;
}

static leat_error *check(leat__look *look, const leat__inventory *inventory)
{
    leat__delta_log log;
    leat__delta_note head;
    leat__roll roll;
    leat_error *error = open_log(look, inventory, &log, &head);
    if (error || log.newest < 0) return error;
    look->mark = head.mark;
    if (strcmp(head.mark.instant, leat__inventory_latest(inventory)->time) > 0) return NULL;
    error = leat__roll_begin(inventory, head.mark, look->arena, &roll);
    if (!error) error = leat__delta_replay(look, &log, log.newest, call, &roll);
    return error ? error : leat__roll_end(&roll);
}

const leat__format leat__delta_format = {LEAT__DELTA, "Delta", LEAT__DELTA_FOLDER, is_version,
                                         read_hint,   update,  find_garbage,       check};
