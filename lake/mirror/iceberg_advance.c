/* Making the next version. It has a snapshot for each step, so that a reader sees a table that was
 * moved, or left behind, jump to its present.
 *
 * A snapshot's manifests are in the order in which their files were added, and their names say
 * when that was. So a step reads only those that can hold a file which it removes. A manifest that
 * is being written takes in the one before it, if that is small and not much larger: a file's entry
 * is then copied a few times in its life, and there are only a few small manifests. */
#include "lake/mirror/manifest.h"

#include "base/buf.h"
#include "base/error.h"
#include "lake/json.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct advance {
    leat__look *look;
    leat__draft draft;
    leat__step step;
    leat_buf snapshots; /* Of leat__snapshot. */
    leat_buf schemas;
    leat_buf manifests, next_manifests; /* Of leat__manifest. */
    leat__manifest_writer live, gone;
    leat_buf room;
    uint64_t added_bytes, removed_bytes;
} advance;

static leat__snapshot *last_snapshot(const advance *self)
{
    if (!self->snapshots.size) return NULL;
    return (leat__snapshot *)(void *)(self->snapshots.data + self->snapshots.size) - 1;
}

/* Which manifests the step writes anew. */
static bool *choose(const advance *self, const leat__manifest *manifests, size_t count)
{
    const leat__inventory *inventory = self->draft.source->inventory;
    bool *chosen = leat__arena_array(self->look->arena, count + 1, sizeof *chosen);
    if (!chosen) return NULL;
    for (size_t at = 0; self->step.removed && at < inventory->file_count; at++) {
        if (!leat__step_removes(&self->step, &inventory->files[at])) continue;
        int64_t added = leat__instant_number(inventory->files[at].added);
        for (size_t i = 0; i < count; i++)
            chosen[i] |= manifests[i].first <= added && added <= manifests[i].last;
    }
    int64_t run = (int64_t)self->step.added;
    for (size_t i = count; i-- > 0;) {
        int64_t files = leat__manifest_live_files(&manifests[i]);
        if (!files) continue;
        chosen[i] |= files < LEAT__MANIFEST_FILES / 2 && files <= 2 * run;
        run = chosen[i] ? run + files : 0;
    }
    return chosen;
}

static leat_error *carry(leat__file_entry *entry, const char *path, void *user)
{
    advance *self = user;
    const leat__stock *file = leat__inventory_find(self->draft.source->inventory, path);
    if (!file) return leat_error_new(LEAT_ERR_CORRUPT, "it names %s, which the table lacks", path);
    entry->status = LEAT__ENTRY_EXISTING;
    if (!leat__step_removes(&self->step, file))
        return leat__manifest_add(&self->live, entry, file->added);
    entry->status = LEAT__ENTRY_DELETED;
    entry->snapshot = self->draft.snapshot;
    self->removed_bytes += entry->bytes;
    return leat__manifest_add(&self->gone, entry, file->added);
}

/* Those that only say what an earlier snapshot deleted are left behind. */
static leat_error *carry_manifests(advance *self)
{
    const leat__manifest *manifests = (const void *)self->manifests.data;
    size_t count = self->manifests.size / sizeof *manifests;
    const bool *chosen = choose(self, manifests, count);
    leat_error *error = chosen ? NULL : leat_error_no_memory();
    for (size_t i = 0; chosen && i < count && !error; i++) {
        if (!leat__manifest_live_files(&manifests[i])) continue;
        if (chosen[i])
            error = leat__manifest_read(self->look->table, self->draft.location, manifests[i].name,
                                        carry, self);
        else if (!(error = leat__manifest_flush(&self->live)))
            leat_buf_append(&self->next_manifests, (leat_bytes){&manifests[i], sizeof *manifests});
    }
    return error;
}

static int by_age(const void *a, const void *b)
{
    const leat__stock *first = *(const leat__stock *const *)a;
    const leat__stock *second = *(const leat__stock *const *)b;
    int order = strcmp(first->added, second->added);
    return order ? order : strcmp(first->path, second->path);
}

static leat_error *add_files(advance *self)
{
    leat__source *source = self->draft.source;
    const leat__stock **files =
        leat__arena_array(self->look->arena, self->step.added + 1, sizeof(void *));
    if (!files) return leat_error_no_memory();
    size_t count = 0;
    for (size_t i = 0; i < source->inventory->file_count; i++)
        if (leat__step_adds(&self->step, &source->inventory->files[i]))
            files[count++] = &source->inventory->files[i];
    qsort(files, count, sizeof(void *), by_age);
    leat_error *error = NULL;
    for (size_t i = 0; i < count && !error; i++) {
        leat__source_file file;
        leat__file_entry entry;
        self->added_bytes += files[i]->bytes;
        error = leat__source_describe(source, files[i], true, &file);
        if (!error) error = leat__file_entry_new(&self->draft, &file, &self->room, &entry);
        if (!error) error = leat__manifest_add(&self->live, &entry, files[i]->added);
    }
    return error;
}

static void put_figure(leat_buf *out, const char *name, uint64_t figure)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, figure);
    leat__json_put_text(out, name, text);
}

static void put_summary(leat_buf *out, const advance *self)
{
    const leat__step *step = &self->step;
    const leat__manifest *manifests = (const void *)self->manifests.data;
    int64_t total = 0, added = 0, removed = 0;
    for (size_t i = 0; i < self->manifests.size / sizeof *manifests; i++) {
        const int64_t *rows = manifests[i].rows;
        total += rows[LEAT__ENTRY_ADDED] + rows[LEAT__ENTRY_EXISTING];
        if (manifests[i].snapshot == self->draft.snapshot) added += rows[LEAT__ENTRY_ADDED];
        removed += rows[LEAT__ENTRY_DELETED];
    }
    const char *operation = !step->removed ? "append" : step->added ? "overwrite" : "delete";
    leat_json_begin_object(out, "summary");
    leat__json_put_text(out, "operation", step->rewrites ? "replace" : operation);
    put_figure(out, "added-data-files", step->added);
    put_figure(out, "added-records", (uint64_t)added);
    put_figure(out, "added-files-size", self->added_bytes);
    put_figure(out, "deleted-data-files", step->removed);
    put_figure(out, "deleted-records", (uint64_t)removed);
    put_figure(out, "removed-files-size", self->removed_bytes);
    put_figure(out, "total-data-files", step->file_count);
    put_figure(out, "total-records", (uint64_t)total);
    put_figure(out, "total-files-size", step->bytes);
    put_figure(out, "total-delete-files", 0);
    put_figure(out, "total-position-deletes", 0);
    put_figure(out, "total-equality-deletes", 0);
    leat__mark_put(out, step->to);
    leat_json_end_object(out);
}

static leat_error *add_snapshot(advance *self)
{
    const leat__draft *draft = &self->draft;
    leat__snapshot snapshot = {.mark = self->step.to,
                               .sequence = draft->sequence,
                               .schema_id = draft->schema_id,
                               .time_ms = self->step.time_ms};
    int64_t parent = leat__instant_number(self->step.from.instant);
    leat_error *error = leat__manifests_write(draft, parent, &self->manifests, &snapshot.list);
    if (error) return error;
    leat_buf out = leat_arena_buf(draft->arena);
    leat_json_begin_object(&out, NULL);
    leat_json_put_int64(&out, "sequence-number", draft->sequence);
    leat_json_put_int64(&out, "snapshot-id", draft->snapshot);
    if (parent) leat_json_put_int64(&out, "parent-snapshot-id", parent);
    leat_json_put_int64(&out, "timestamp-ms", snapshot.time_ms);
    put_summary(&out, self);
    leat_json_put_string(&out, "manifest-list",
                         leat_arena_printf(draft->arena, "%s/%s", draft->location, snapshot.list));
    leat_json_put_int64(&out, "schema-id", draft->schema_id);
    leat_json_end_object(&out);
    snapshot.text = leat_buf_bytes(&out);
    leat_buf_append(&self->snapshots, (leat_bytes){&snapshot, sizeof snapshot});
    return draft->arena->failed || self->snapshots.failed ? leat_error_no_memory() : NULL;
}

static void add_schema(advance *self)
{
    leat_buf text = leat_arena_buf(self->look->arena);
    leat__iceberg_put_schema(&text, self->draft.source, ++self->draft.schema_id);
    if (self->schemas.size) leat__buf_put(&self->schemas, ',');
    leat_buf_append(&self->schemas, leat_buf_bytes(&text));
}

static leat_error *take_step(advance *self)
{
    leat_error *error = leat__source_enter(self->draft.source, &self->step);
    if (error) return error;
    self->draft.snapshot = leat__instant_number(self->step.to.instant);
    self->draft.sequence++;
    self->added_bytes = self->removed_bytes = 0;
    if (self->step.to.schema != self->step.from.schema) add_schema(self);
    if ((error = carry_manifests(self)) || (error = add_files(self)) ||
        (error = leat__manifest_flush(&self->live)) || (error = leat__manifest_flush(&self->gone)))
        return error;
    leat_buf spent = self->manifests;
    self->manifests = self->next_manifests;
    self->next_manifests = spent;
    leat_buf_clear(&self->next_manifests);
    return add_snapshot(self);
}

static leat_error *take_steps(advance *self, bool *changed)
{
    const leat__inventory *inventory = self->draft.source->inventory;
    const leat__snapshot *last = last_snapshot(self);
    leat_error *error = NULL;
    self->step = leat__step_after(inventory, last ? last->mark : LEAT__NO_MARK);
    *changed = self->step.commit;
    if (last && *changed)
        error = leat__manifests_read(self->look->table, self->draft.location, last->list,
                                     self->look->arena, &self->manifests);
    while (!error && self->step.commit)
        if (!(error = take_step(self))) self->step = leat__step_after(inventory, self->step.to);
    return error;
}

/* Without this, the version starts afresh from the inventory. */
static void inherit(advance *self, const leat__iceberg_head *head)
{
    leat_json schemas = leat_json_field(head->file.json, "schemas"), schema;
    for (size_t cursor = 0; leat_json_next(schemas, &cursor, NULL, &schema);)
        leat_buf_printf(&self->schemas, "%s%.*s", self->schemas.size ? "," : "",
                        LEAT_FORMAT(schema.text));
    leat_buf_append(&self->snapshots,
                    (leat_bytes){head->snapshots, head->snapshot_count * sizeof *head->snapshots});
}

/* A snapshot stands for the commits up to the next one's. */
static leat_error *create(advance *self, bool changed, leat__iceberg_head *head)
{
    leat__source *source = self->draft.source;
    const leat__kept_commit *latest = leat__inventory_latest(source->inventory);
    leat_arena *arena = self->look->arena;
    const leat__snapshot *first = (const void *)self->snapshots.data, *last = last_snapshot(self);
    for (; first < last && strcmp(first[1].mark.instant, latest->notes.earliest) <= 0; first++)
        changed = true;
    if (!changed) return NULL;

    leat__iceberg_head next = {
        .file = {self->draft.version, .name = leat__iceberg_name(arena, self->draft.version)},
        .location = self->draft.location,
        .snapshot_count = (size_t)(last - first) + 1};
    size_t size = next.snapshot_count * sizeof *first;
    if (!(next.snapshots = leat_arena_alloc(arena, size))) return leat_error_no_memory();
    memcpy(next.snapshots, first, size);
    leat_buf content = leat_arena_buf(arena);
    leat_error *error = leat__source_enter(source, &(leat__step){latest, .to = last->mark});
    if (!error)
        error = leat__iceberg_put_metadata(&content, &next, leat_buf_bytes(&self->schemas), source);
    if (!error) error = leat__create_version(self->look->table, next.file.name, &content);
    if (!error) *head = next;
    return error;
}

leat_error *leat__iceberg_advance(leat__look *look, leat__source *source, leat__iceberg_head *head)
{
    const leat__snapshot *current =
        head->snapshot_count ? &head->snapshots[head->snapshot_count - 1] : NULL;
    if (current &&
        strcmp(current->mark.instant, leat__inventory_latest(source->inventory)->time) > 0)
        return NULL;
    advance self = {.look = look,
                    .draft = {.source = source,
                              .location = leat__iceberg_home(look, head),
                              .version = head->file.version + 1,
                              .sequence = current ? current->sequence : 0,
                              .schema_id = current ? current->schema_id : -1,
                              .arena = look->arena},
                    .schemas = leat_arena_buf(look->arena)};
    if (!self.draft.location) return leat_error_no_memory();
    self.live = self.gone =
        (leat__manifest_writer){.draft = &self.draft, .manifests = &self.next_manifests};
    if (current && strcmp(head->location, self.draft.location) == 0 &&
        leat__mark_is_known(source->inventory, current->mark))
        inherit(&self, head);
    bool changed = false;
    leat_error *error =
        self.snapshots.failed ? leat_error_no_memory() : take_steps(&self, &changed);
    if (!error && self.snapshots.size) error = create(&self, changed, head);
    leat__manifest_writer_release(&self.live);
    leat__manifest_writer_release(&self.gone);
    leat_buf_free(&self.snapshots);
    leat_buf_free(&self.manifests);
    leat_buf_free(&self.next_manifests);
    leat_buf_free(&self.room);
    return error;
}
