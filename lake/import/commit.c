/* An import commits as a clustering does: its files are staged in a workshop, and its turn lists
 * the copies, so whoever finds that finishes it. Its instant lies within the second of the commit
 * before, ahead of any round.
 *
 * Unlike a clustering's, its rows are new and must bear their commit's instant, or incremental
 * queries would miss them. So if another commit comes first, its files are written again.
 *
 * A table with a key gets one import, before any sink, and that takes a whole second: with 17
 * digits Hudi 1.x would place the group's later logs by the times of files. */
#include "lake/import/import.h"

#include "base/text.h"
#include "lake/cluster/clustering.h"
#include "lake/mirror/mirror.h"
#include "lake/sink/receipts.h"
#include "lake/sink/slice.h"
#include "lake/upkeep/survey.h"
#include "lake/upkeep/turn.h"
#include "lake/upkeep/workshop.h"
#include <inttypes.h>
#include <stdlib.h>

/* The sink's own clustering gives way to it. */
#define WORKSHOP_MARK "-import" LEAT__COMMAND_MARK
#define ATTEMPTS 10

typedef struct attempt {
    leat__import *import;
    leat__lake_batch batch;
    char planned[LEAT__INSTANT_BYTES];
    const char *workshop;
    const leat__lake_file *ledger;
    size_t staged_count;
    leat_buf copies;
    leat_arena arena;
} attempt;

static leat_error *collect_workshops(leat__import *import)
{
    leat_arena arena = {0};
    leat__listing found;
    leat_bytes last = LEAT_NULL;
    leat_error *error = leat__list(import->table, LEAT__WORKSHOPS_FOLDER, &arena, &found);
    for (const leat__listed *at = found.objects; !error && found.count--; at++) {
        leat_bytes folder = leat__path_partition(at->name);
        if (!strstr(at->name, WORKSHOP_MARK) || leat_bytes_equal(folder, last)) continue;
        const char *name = leat_arena_printf(&arena, "%.*s/", LEAT_FORMAT(folder)).data;
        error = name ? leat__workshop_collect(import->table, &import->inventory, name, &(bool){0})
                     : leat_error_no_memory();
        last = folder;
    }
    leat__arena_release(&arena);
    return error;
}

leat_error *leat__import_tidy(leat__import *import)
{
    if (!import->inventory.commit_count) return NULL;
    leat_error *error = leat__turn_finish(import->table, &import->inventory);
    if (!error) error = collect_workshops(import);
    if (!error) error = leat__import_read_ledgers(import);
    if (error || !*leat__inventory_latest(&import->inventory)->notes.previous) return error;
    return leat__mirrors_refresh(import->table, &import->inventory,
                                 import->has_sink ? 0 : import->lake.mirrors);
}

static leat_error *choose_instant(attempt *self)
{
    const leat__kept_commit *latest = leat__inventory_latest(&self->import->inventory);
    char *instant = self->batch.staging.instant;
    int64_t time_ms = 0;
    if (!latest || !leat__instant_parse(latest->time, &time_ms))
        return leat_error_new(LEAT_ERR_UNAVAILABLE, "its first commit is not listed yet");
    leat__instant_take(latest->time, self->planned);
    if (self->import->lake.spec.key_count) {
        leat__instant_format(time_ms + 1000, instant);
        if (!*latest->notes.previous) return NULL;
        return leat_error_new(LEAT_ERR_ARGUMENT, "the table has a key, and has just been written");
    }
    if (leat__instant_after(latest->time, instant)) return NULL;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_TOO_LARGE, "998 commits have followed its sink's last"),
        "let the table's sink commit some rows");
}

static leat_error *stage(attempt *self, const char *path, leat_bytes content, leat__lake_file **out)
{
    leat__staged staged = {self->import->table,
                           .file = leat__staging_name(&self->batch.staging, path, &self->arena)};
    if (!(*out = staged.file) || !content.data) return leat_error_no_memory();
    self->staged_count++;
    if (!content.size) return leat_objects_put(staged.table, staged.file->staged, content);
    return leat__staged_end(&staged, leat__staged_write(content, &staged));
}

static leat_error *stage_ledger(attempt *self, leat__import_unit *const *units, size_t count)
{
    leat_buf content = leat_arena_buf(&self->arena);
    leat__import_write_ledger(units, count, &content);
    Leat__Sink__Written *written = leat_arena_alloc(&self->arena, sizeof *written);
    if (!written) return leat_error_no_memory();
    leat__sink__written__init(written);
    leat_buf_append(&self->batch.written, (leat_bytes){&written, sizeof(void *)});
    leat_bytes path =
        leat_arena_printf(&self->arena, LEAT__LEDGERS_FOLDER "%s", self->batch.staging.instant);
    leat_error *error = stage(self, path.data, leat_buf_bytes(&content), &written->file);
    self->ledger = written->file;
    return error || !self->batch.written.failed ? error : leat_error_no_memory();
}

/* Spark skips a folder that lacks its marker. */
static void copy_files(attempt *self, const leat__commit_facts *facts, const char *marker)
{
    const leat__inventory *inventory = &self->import->inventory;
    const char *last = NULL;
    for (size_t i = 0; i < facts->file_count; i++) {
        const Leat__Sink__Written *written = facts->files[i];
        const char *partition = written->partition, *slash = *partition ? "/" : "";
        const char *folder = leat_arena_printf(&self->arena, "%s%s", partition, slash).data;
        size_t at = folder ? leat__inventory_seek(inventory, folder) : 0;
        bool is_known = folder && at < inventory->file_count &&
                        leat__starts_with(inventory->files[at].path, folder) && *partition;
        if (*written->file_id && !is_known && (!last || strcmp(last, partition) != 0))
            leat__copying_add(
                &self->copies, marker,
                leat_arena_printf(&self->arena, "%s%s" LEAT__PARTITION_MARKER, partition, slash)
                    .data);
        if (*written->file_id) last = partition;
        leat__copying_add(&self->copies, written->file->staged, written->file->path);
    }
}

static leat_error *join_schema(attempt *self, leat__commit_notes *notes)
{
    leat__schema *theirs = NULL, *joined = NULL;
    leat_error *error = leat__schema_parse(leat_text(notes->schema), NULL, &theirs);
    if (!error)
        error = leat__schema_join(theirs, leat__intake_schema(self->import->intake), &joined);
    if (!error && *notes->round && strcmp(joined->text, theirs->text) != 0)
        error = leat_error_fix(
            leat_error_new(LEAT_ERR_UNAVAILABLE, "a sink has just taken the table over"),
            "run the command again");
    if (!error) notes->schema = leat__arena_string(&self->arena, joined->text);
    leat__schema_free(theirs);
    leat__schema_free(joined);
    return error;
}

static leat_error *stage_commit(attempt *self)
{
    leat__import *import = self->import;
    const char *instant = self->batch.staging.instant;
    leat__commit_facts facts = {"BULK_INSERT", (const void *)self->batch.written.data,
                                .file_count = self->batch.written.size / sizeof(void *)};
    leat__sort_written((void *)self->batch.written.data, facts.file_count);
    leat__commit_notes notes = leat__inventory_latest(&import->inventory)->notes;
    notes.previous = self->planned;
    notes.order = notes.firsts = "";
    leat_error *error = join_schema(self, &notes);
    if (error) return error;
    leat_buf content = leat_arena_buf(&self->arena);
    leat__commit_write(notes, &facts, &content);
    leat_bytes marking = leat_arena_printf(&self->arena, "commitTime=%s\npartitionDepth=%zu\n",
                                           instant, import->lake.spec.partition_count);
    leat__lake_file *blank = NULL, *marker = NULL, *commit = NULL;
    if ((error = stage(self, "", LEAT_LITERAL(""), &blank)) ||
        (error = stage(self, "", marking, &marker)) ||
        (error = stage(self, "", leat_buf_bytes(&content), &commit)))
        return error;
    for (leat__instant_state state = 0; state < LEAT__INSTANT_COMPLETED; state++)
        leat__copying_add(&self->copies, blank->staged,
                          leat__import_instant_file(import, instant, state));
    copy_files(self, &facts, marker->staged);
    leat__copying_add(&self->copies, commit->staged,
                      leat__import_instant_file(import, instant, LEAT__INSTANT_COMPLETED));
    return self->arena.failed || self->copies.failed ? leat_error_no_memory() : NULL;
}

static leat_error *stage_all(attempt *self, leat__import_unit *const *units, size_t count,
                             leat__groups *groups)
{
    leat_error *error = NULL;
    for (leat__group *group = groups->first; group && !error; group = group->next)
        error = leat__batch_write_group(&self->batch, group, false);
    self->staged_count = self->batch.written.size / sizeof(void *);
    if (error || (error = stage_ledger(self, units, count)) || (error = stage_commit(self)))
        return error;
    return leat__workshop_close(self->import->table, self->workshop, LEAT__FOLLOWS_AT_ONCE,
                                self->staged_count);
}

static leat_error *take_turn(attempt *self)
{
    leat__import *import = self->import;
    for (int64_t left_ms = import->timeout_ms;;) {
        leat__turn_result result = LEAT__TURN_PASSED;
        if (strcmp(leat__inventory_latest(&import->inventory)->time, self->planned) != 0)
            return NULL;
        leat_error *error = leat__turn_take(
            import->table, &import->inventory, self->batch.staging.instant,
            (const void *)self->copies.data, self->copies.size / sizeof(leat__copying), &result);
        if (error || result != LEAT__TURN_HELD) return error;
        if ((error = leat__turn_wait(import->table, self->workshop, &left_ms))) return error;
    }
}

/* After an error in its turn, the table may depend on the workshop. */
static leat_error *try_once(attempt *self, leat__import_unit *const *units, size_t count,
                            leat__groups *groups, leat__import_tally *tally)
{
    leat__import *import = self->import;
    leat_error *error = choose_instant(self);
    if (error) return error;
    self->batch.staging.folder = self->workshop =
        leat_arena_printf(&self->arena, LEAT__WORKSHOPS_FOLDER "%s" WORKSHOP_MARK "%016" PRIx64 "/",
                          self->planned, import->random++)
            .data;
    if (!self->workshop) return leat_error_no_memory();
    if ((error = stage_all(self, units, count, groups))) {
        leat_error_free(leat__workshop_remove(import->table, self->workshop));
        return error;
    }
    if ((error = take_turn(self))) return error;
    const leat__stock *ledger = leat__inventory_find(&import->inventory, self->ledger->path);
    if (ledger && ledger->checksum == self->ledger->checksum) {
        tally->instant = leat__arena_string(&import->arena, self->batch.staging.instant);
        tally->files = self->batch.written.size / sizeof(void *) - 1;
    }
    return leat__workshop_remove(import->table, self->workshop);
}

static leat_error *check_pending(leat__import *import, leat__import_unit *const *units,
                                 size_t count)
{
    leat_error *error = leat__inventory_update(&import->inventory, import->table);
    if (!error) error = leat__turn_finish(import->table, &import->inventory);
    if (!error) error = leat__import_read_ledgers(import);
    for (size_t i = 0; i < count && !error; i++)
        if (units[i]->is_done)
            error =
                leat_error_fix(leat_error_new(LEAT_ERR_UNAVAILABLE,
                                              "another import has just loaded %s", units[i]->name),
                               "run one at a time");
    return error;
}

leat_error *leat__import_commit(leat__import *import, leat__import_unit *const *units, size_t count,
                                const leat__spool *spool, leat__groups *groups,
                                leat__import_tally *tally)
{
    const leat_round round = {.attempt = "import"};
    leat__schema *stored = NULL;
    leat_error *error = leat__schema_with_meta(leat__intake_schema(import->intake), &stored);
    for (int tries = 0; !error && !tally->instant && tries < ATTEMPTS; tries++) {
        attempt self = {import, .batch = {.lake = &import->lake,
                                          .staging = {.table = import->table, .round = &round},
                                          .spool = spool,
                                          .stored = stored,
                                          .arena = &self.arena}};
        self.copies = leat_arena_buf(&self.arena);
        error = check_pending(import, units, count);
        if (!error) error = try_once(&self, units, count, groups, tally);
        leat_buf_free(&self.batch.written);
        leat__arena_release(&self.arena);
    }
    leat__schema_free(stored);
    if (error || tally->instant) return error ? error : leat__import_tidy(import);
    return leat_error_fix(
        leat_error_new(LEAT_ERR_UNAVAILABLE,
                       "%d times, the table's sink has committed before the files were written",
                       ATTEMPTS),
        "lower --commit-bytes, or stop the application meanwhile; then run the command again");
}
