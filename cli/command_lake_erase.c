/* `leat lake erase`. It searches, acts on what it found, and searches again until the latest commit
 * is clean. It rewrites an append-only table itself, and asks the sink of one with a key. */
#include "cli/command_lake.h"

#include "cli/command_flags.h"
#include "cli/command_lake_rewrite.h"
#include "cli/command_print.h"
#include "lake/erase/search.h"
#include "lake/json.h"
#include "lake/mirror/mirror.h"
#include "lake/sink/slice.h"
#include <inttypes.h>
#include <unistd.h>

#define PASSES 8
#define COMMIT_BYTES ((uint64_t)8 << 30)
#define WAIT_STEP_MS 200

typedef struct eraser {
    const char *place, *column, *timeout, **values;
    size_t value_count;
    bool yes, json;

    leat_objects *objects;
    leat_lake_table *table;
    leat__inventory inventory;
    leat__schema *schema;
    leat__search search;
    int64_t timeout_seconds, waited_ms;
    uint64_t found_rows; /* By the first search. */
    size_t waiting;
    leat_arena arena;
} eraser;

static leat_error *search_once(eraser *self)
{
    leat__arena_release(&self->search.arena);
    leat__schema_free(self->schema);
    self->schema = NULL;
    self->search = (leat__search){
        .table = self->objects,
        .inventory = &self->inventory,
        .keys = leat_lake_property(self->table, "hoodie.table.recordkey.fields"),
        .ordering = leat_lake_property(self->table, "hoodie.table.precombine.field")};
    leat_error *error = leat__inventory_update(&self->inventory, self->objects);
    const leat__kept_commit *latest = leat__inventory_latest(&self->inventory);
    if (error || !latest || !*latest->notes.schema) return error;
    error = leat__schema_parse(leat_text(latest->notes.schema), NULL, &self->schema);
    if (!error)
        error = leat__erasure_define(&self->search.erasure, self->search.schema = self->schema,
                                     self->column, self->values, self->value_count,
                                     &self->search.arena);
    return error ? error : leat__search_run(&self->search);
}

/* The cleaner may overtake a long one. */
static leat_error *search(eraser *self)
{
    leat_error *error = search_once(self);
    for (int i = 1; i < PASSES && leat_error_get_code(error) == LEAT_ERR_NOT_FOUND; i++) {
        leat_error_free(error);
        error = search_once(self);
    }
    return error;
}

/* Each file is a bundle, and so keeps the order of its rows. */
static leat_error *rewrite(eraser *self)
{
    leat_arena *arena = &self->search.arena;
    leat__found_files found = self->search.current;
    leat__bundle *bundles = leat__arena_array(arena, found.count, sizeof *bundles);
    leat__file_shape shape =
        leat__file_shape_of(leat__inventory_latest(&self->inventory)->notes.shape, arena);
    if (arena->failed) return leat_error_no_memory();
    shape.order = "";
    leat_error *error = NULL;
    for (size_t next = 0; next < found.count && !error;) {
        leat__clustering clustering = {.table = self->objects,
                                       .shape = shape,
                                       .bundles = &bundles[next],
                                       .erasure = &self->search.erasure};
        for (uint64_t bytes = 0; next < found.count && bytes < COMMIT_BYTES; next++) {
            const leat__stock *file = &found.files[next];
            bundles[next] = (leat__bundle){file, 1, file->bytes, file->rows, &bundles[next + 1]};
            bytes += file->bytes;
            clustering.bundle_count++;
        }
        leat__replacement result;
        error = leat__lake_rewrite(&clustering, &self->inventory, self->timeout_seconds, &result);
        leat__clustering_release(&clustering);
    }
    return error;
}

static leat_error *look_at_sink(eraser *self, bool *is_done)
{
    leat_error *error = leat__erasures_waiting(self->objects, &self->waiting);
    if (error || (error = leat__inventory_update(&self->inventory, self->objects))) return error;
    *is_done = !self->waiting;
    for (size_t i = 0; i < self->search.current.count; i++) {
        const leat__stock *file =
            leat__inventory_find(&self->inventory, self->search.current.files[i].path);
        *is_done &= !file || file->removed;
    }
    return NULL;
}

static leat_error *ask_sink(eraser *self)
{
    bool is_done = false;
    leat_error *error = leat__erasure_file(self->objects, &self->search.erasure);
    while (!error && !(error = look_at_sink(self, &is_done)) && !is_done) {
        if (self->waited_ms / 1000 >= self->timeout_seconds)
            return leat_error_fix(
                leat_error_new(LEAT_ERR_UNAVAILABLE,
                               "the request is in the table, but the sink has not carried it out"),
                "only the application rewrites a table with a key: let it run, and repeat this");
        usleep(WAIT_STEP_MS * 1000);
        self->waited_ms += WAIT_STEP_MS;
    }
    return error;
}

static leat_error *erase(eraser *self)
{
    leat__search *found = &self->search;
    for (int pass = 0; found->current.count || (!pass && found->erasure.n_keys); pass++) {
        if (pass == PASSES)
            return leat_error_fix(
                leat_error_new(LEAT_ERR_UNAVAILABLE, "new rows with that value keep coming"),
                "stop them at their source, and repeat this");
        leat_error *error = found->keys ? ask_sink(self) : rewrite(self);
        if (error || (error = search(self))) return error;
    }
    /* A run may have stopped before this. */
    return found->keys ? NULL : leat__mirrors_refresh(self->objects, &self->inventory, 0);
}

static void put_files(leat_buf *out, leat__found_files found, const char *reason)
{
    for (size_t i = 0; i < found.count; i++) {
        leat_json_begin_object(out, NULL);
        leat__json_put_text(out, "path", found.files[i].path);
        leat__json_put_text(out, "why", reason);
        leat_json_end_object(out);
    }
}

static leat_error *print_json(eraser *self)
{
    leat_buf out = leat_arena_buf(&self->arena);
    leat_json_begin_object(&out, NULL);
    leat_json_put_bool(&out, "dry_run", !self->yes);
    leat__json_put_count(&out, "rows", self->found_rows);
    leat__json_put_count(&out, "requests", self->waiting);
    leat_json_begin_array(&out, "remaining");
    put_files(&out, self->search.current, "current");
    put_files(&out, self->search.superseded, "superseded");
    put_files(&out, self->search.pinned, "savepoint");
    leat_json_end_array(&out);
    leat_json_end_object(&out);
    return leat__print_document(&out);
}

static void print_files(size_t count, const char *noun, const char *reason)
{
    if (count) leat__print_line("  %zu %s%s %s", count, noun, leat__plural(count), reason);
}

static void print_text(const eraser *self)
{
    const leat__search *found = &self->search;
    leat__print_line("%s %" PRIu64 " row%s.", self->yes ? "Erased" : "Would erase",
                     self->found_rows, leat__plural(self->found_rows));
    bool remains =
        found->current.count || found->superseded.count || found->pinned.count || self->waiting;
    leat__print_line(remains ? "The value remains in:" : "No file of the table holds the value.");
    print_files(found->current.count, "file", "of the latest commit, until you pass --yes");
    print_files(found->superseded.count, "file",
                "of earlier commits, which the running sink cleans within erase.deadline.ms");
    print_files(found->pinned.count, "file",
                "that a savepoint keeps, until `leat lake savepoint delete`");
    print_files(self->waiting, "request", "to erase, perhaps, which the sink has yet to take");
}

static leat_error *run(eraser *self)
{
    if (!self->column || !self->value_count)
        return leat_error_fix(leat_error_new(LEAT__ERR_USAGE, "expected a column and a value"),
                              "write them as in --column customer --value 12347");
    leat_error *error = leat__flags_long_timeout(self->timeout, &self->timeout_seconds);
    if (!error) error = leat__lake_place_open(self->place, &self->objects);
    if (!error) error = leat_lake_open(self->objects, &self->table);
    if (!error && self->yes) error = leat__lake_begin_change(self->table, &self->inventory, false);
    if (error || (error = search(self))) return error;
    self->found_rows = self->search.rows;
    if (self->yes && (error = erase(self))) return error;
    if ((error = leat__erasures_waiting(self->objects, &self->waiting))) return error;
    if (self->json) return print_json(self);
    print_text(self);
    return NULL;
}

leat_error *leat__command_lake_erase(const leat_settings *settings, int argc, char **argv)
{
    (void)settings;
    eraser self = {0};
    self.values = leat__arena_array(&self.arena, (size_t)argc + 1, sizeof *self.values);
    if (!self.values) return leat_error_no_memory();
    const leat__flag flags[] = {
        {"TABLE", .value = &self.place},
        {"--column", .value = &self.column},
        {"--value", .value = self.values, .count = &self.value_count, .may_be_empty = true},
        {"--timeout", .value = &self.timeout},
        {"--yes", .given = &self.yes},
        {"--json", .given = &self.json},
        {0}};
    leat_error *error = leat__flags_read(flags, argc, argv);
    if (!error) error = run(&self);
    leat__arena_release(&self.search.arena);
    leat__schema_free(self.schema);
    leat__inventory_release(&self.inventory);
    leat_lake_close(self.table);
    leat_objects_close(self.objects);
    leat__arena_release(&self.arena);
    return error;
}
