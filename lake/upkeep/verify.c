#include "lake/upkeep/verify.h"

#include "base/buf.h"
#include "base/text.h"
#include "lake/mirror/mirror.h"
#include "lake/read/table.h"
#include "lake/sink/slice.h"
#include "lake/upkeep/survey.h"
#include "lake/upkeep/tenure.h"
#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

#define PIECE_BYTES ((uint64_t)8 << 20)
#define MARKER_BYTES 4096
#define MIRROR_LOOKS 8
#define COLLECT_IT "`leat lake gc --yes` removes it once the grace has passed"

typedef struct verifier {
    const leat_lake_table *table;
    leat__verify *verify;
    leat__survey survey;
    leat__inventory later; /* For second looks, which must not move the survey's. */
    leat_buf piece;
    XXH3_state_t *hash;
    leat_arena arena;
} verifier;

static leat__finding fault(const char *kind, const char *object, const char *fix)
{
    return (leat__finding){.is_fault = true, .kind = kind, .object = object, .fix = fix};
}

static leat_error *hash_file(verifier *self, const leat__stock *file, uint64_t *checksum)
{
    if (!self->hash && !(self->hash = XXH3_createState())) return leat_error_no_memory();
    XXH3_64bits_reset(self->hash);
    for (uint64_t offset = 0; offset < file->bytes; offset += PIECE_BYTES) {
        leat_buf_clear(&self->piece);
        leat_error *error =
            leat_objects_get(self->table->objects, file->path, offset, PIECE_BYTES, &self->piece);
        if (error) return error;
        XXH3_64bits_update(self->hash, self->piece.data, self->piece.size);
    }
    *checksum = XXH3_64bits_digest(self->hash);
    return NULL;
}

static void tell_missing(const verifier *self, const leat__stock *file)
{
    leat__verify_tell(self->verify, fault("missing", file->path, LEAT__RESTORE_IT),
                      "%s, which the commit %s wrote, is missing", file->path, file->added);
}

/* The cleaner may have come to it since the survey. */
static leat_error *check_vanished(verifier *self, const leat__stock *file)
{
    leat_error *error = leat__inventory_update(&self->later, self->table->objects);
    const leat__stock *now = leat__inventory_find(&self->later, file->path);
    if (now && leat__stock_is_needed(&self->later, now)) tell_missing(self, file);
    return error;
}

static leat_error *check_content(verifier *self, const leat__stock *file)
{
    uint64_t checksum = 0;
    leat_error *error = hash_file(self, file, &checksum);
    if (leat_error_get_code(error) == LEAT_ERR_NOT_FOUND) {
        leat_error_free(error);
        return check_vanished(self, file);
    }
    if (!error && checksum != file->checksum)
        leat__verify_tell(self->verify, fault("checksum", file->path, LEAT__RESTORE_IT),
                          "%s does not hold the bytes that the commit %s wrote", file->path,
                          file->added);
    return error;
}

static leat_error *check_file(verifier *self, const leat__stock *file)
{
    const leat__listed *found = leat__listing_find(self->survey.listing, file->path);
    self->verify->files++;
    self->verify->bytes += file->bytes;
    if (!found)
        tell_missing(self, file);
    else if (found->bytes != file->bytes)
        leat__verify_tell(self->verify, fault("size", file->path, LEAT__RESTORE_IT),
                          "%s has %" PRIu64 " bytes, but the commit %s wrote %" PRIu64, file->path,
                          found->bytes, file->added, file->bytes);
    else if (!self->verify->quick)
        return check_content(self, file);
    return NULL;
}

static leat_error *check_marker(verifier *self, const leat__stock *file)
{
    int size = (int)(leat__path_name(file->path) - file->path), depth = 0;
    for (int i = 0; i < size; i++)
        depth += file->path[i] == '/';
    char line[32];
    snprintf(line, sizeof line, "partitionDepth=%d\n", depth);
    const char *name =
        leat_arena_printf(&self->arena, "%.*s" LEAT__PARTITION_MARKER, size, file->path).data;
    const char *fix =
        leat_arena_printf(&self->arena,
                          "write it with the lines commitTime=%s and partitionDepth=%d",
                          file->added, depth)
            .data;
    if (!name || !fix) return leat_error_no_memory();
    if (!leat__listing_find(self->survey.listing, name)) {
        leat__verify_tell(self->verify, fault("marker", name, fix),
                          "%s is missing, so Spark skips that folder's rows", name);
        return NULL;
    }
    if (self->verify->quick) return NULL;
    leat_buf_clear(&self->piece);
    leat_error *error = leat_objects_get(self->table->objects, name, 0, MARKER_BYTES, &self->piece);
    if (error) return leat__verify_blame(self->verify, "marker", name, error);
    leat__buf_put(&self->piece, '\n');
    const char *text = leat__buf_string(&self->piece);
    if (!text) return leat_error_no_memory();
    if (!strstr(text, "commitTime=") || !strstr(text, line))
        leat__verify_tell(self->verify, fault("marker", name, fix), "%s is damaged", name);
    return NULL;
}

static leat_error *check_files(verifier *self)
{
    const leat__inventory *inventory = &self->survey.inventory;
    leat_bytes partition = LEAT_NULL;
    leat_error *error = NULL;
    for (size_t i = 0; i < inventory->file_count && !error; i++) {
        const leat__stock *file = &inventory->files[i];
        if (!leat__survey_expects(&self->survey, file) || (error = check_file(self, file)) ||
            file->kind == LEAT__STOCK_HIDDEN ||
            (partition.data && leat_bytes_equal(partition, leat__path_partition(file->path))))
            continue;
        partition = leat__path_partition(file->path);
        error = check_marker(self, file);
    }
    return error;
}

/* Spark and hudi-rs fail on it, if it lies beside data. */
static bool is_misnamed(verifier *self, const leat__spare *spare)
{
    const char *name = leat__path_name(spare->name), *ending = strrchr(name, '.');
    if (*spare->time || !ending || strcmp(ending, ".parquet") != 0) return false;
    const char *marker = leat_arena_printf(&self->arena, "%.*s" LEAT__PARTITION_MARKER,
                                           (int)(name - spare->name), spare->name)
                             .data;
    return marker && leat__listing_find(self->survey.listing, marker);
}

static void check_spare(verifier *self, const leat__spare *spare)
{
    const char *name = spare->name, *away = "move it out of the table's folder";
    bool is_foreign = spare->kind == LEAT__SPARE_FOREIGN;
    leat__finding note = {.kind = "orphan", .object = name, .fix = COLLECT_IT};
    if (spare->is_read)
        leat__verify_tell(
            self->verify,
            fault("stray", name, is_foreign ? away : "run `leat lake gc --grace 0 --yes`"),
            "no commit names %s, but readers take it as committed, and give wrong rows", name);
    else if (is_foreign && is_misnamed(self, spare))
        leat__verify_tell(self->verify, fault("stray", name, away),
                          "%s has no base file's name, which fails the queries of other readers",
                          name);
    else if (is_foreign)
        leat__verify_tell(self->verify, (leat__finding){.kind = "foreign", .object = name},
                          "%s is not leat's", name);
    else if (!spare->is_pending && spare->kind == LEAT__SPARE_STRAY)
        leat__verify_tell(self->verify, note, "no commit names %s, and no reader takes it yet",
                          name);
    else if (!spare->is_pending && spare->kind == LEAT__SPARE_INSTANT)
        leat__verify_tell(self->verify, note, "%s is of a commit that never completed", name);
}

/* They may be ahead of the inventory, or be expiring. Only damage fails twice in the same way. */
static leat_error *check_mirrors(verifier *self)
{
    leat_error *last = NULL, *error = NULL;
    for (int looks = 0; looks < MIRROR_LOOKS; looks++) {
        error = leat__inventory_update(&self->later, self->table->objects);
        if (!error && self->later.commit_count)
            error = leat__mirrors_check(self->table->objects, &self->later);
        bool is_alike = strcmp(leat_error_message(error), leat_error_message(last)) == 0;
        leat_error_free(last);
        if (is_alike || !leat__is_damage(error))
            return leat__verify_blame(self->verify, "mirror", NULL, error);
        last = error;
    }
    leat__verify_tell(self->verify, (leat__finding){.kind = "unchecked"},
                      "Iceberg and Delta changed during every look, of which the last found: %s",
                      leat_error_message(last));
    leat_error_free(last);
    return NULL;
}

/* With no commit at all, only data shows that there was one. A first commit is empty. */
static void check_beginning(const verifier *self)
{
    const leat__survey *survey = &self->survey;
    for (size_t i = 0; i < survey->spare_count; i++) {
        if (survey->spares[i].kind != LEAT__SPARE_STRAY) continue;
        leat__verify_tell(self->verify, fault("timeline", NULL, LEAT__RESTORE_IT),
                          "the timeline has no commit, though there are files such as %s",
                          survey->spares[i].name);
        return;
    }
}

/* If the timeline's own check has found faults, the inventory's error only repeats the first. */
static leat_error *give_up(leat__verify *verify, leat_error *error)
{
    if (verify->faults && leat__is_damage(error))
        leat_error_free(error);
    else if ((error = leat__verify_blame(verify, "timeline", NULL, error)))
        return error;
    leat__verify_tell(verify, (leat__finding){.kind = "unchecked"},
                      "the files cannot be checked until the timeline is whole");
    return NULL;
}

static leat_error *check_ours(verifier *self, bool is_replica)
{
    leat__verify *verify = self->verify;
    leat_error *error = leat__verify_timeline(self->table->objects, is_replica, verify);
    if (error) return error;
    if ((error = leat__survey_take(self->table, &self->survey))) return give_up(verify, error);
    leat__instant_take(self->survey.listed, verify->commit);
    if (!self->survey.inventory.commit_count && !is_replica) check_beginning(self);
    if ((error = check_files(self))) return error;
    for (size_t i = 0; i < self->survey.spare_count; i++)
        check_spare(self, &self->survey.spares[i]);
    return self->arena.failed ? leat_error_no_memory() : check_mirrors(self);
}

/* The reader checks what the commits name, and stops at the first fault. */
static leat_error *check_by_reading(const verifier *self, const char *stranger)
{
    leat__verify *verify = self->verify;
    leat__verify_tell(verify, (leat__finding){.kind = "unchecked"},
                      "%s, so only what a read of its snapshot can find is checked", stranger);
    verify->by_reading = true;
    leat_lake_view *view = NULL;
    leat_error *error = leat_lake_view_new(self->table, NULL, &view);
    if (!error && leat_lake_view_commit(view))
        leat__instant_take(leat_lake_view_commit(view), verify->commit);
    for (const leat_lake_file *file; !error && (file = leat_lake_view_file(view, verify->files));) {
        verify->files++;
        verify->bytes += file->bytes;
    }
    for (bool found = !verify->quick; !error && found; verify->rows += !error && found)
        error = leat_lake_view_next(view, &found);
    leat_lake_view_free(view);
    return leat__verify_blame(verify, "read", NULL, error);
}

leat_error *leat__verify_run(const leat_lake_table *table, leat__verify *verify)
{
    verifier self = {.table = table, .verify = verify};
    leat__tenure tenure = {0};
    leat_error *error = leat__tenure_read(table, &self.arena, &tenure);
    if (!error)
        error = tenure.stranger ? check_by_reading(&self, tenure.stranger)
                                : check_ours(&self, tenure.is_replica);
    leat__survey_release(&self.survey);
    leat__inventory_release(&self.later);
    leat_buf_free(&self.piece);
    XXH3_freeState(self.hash);
    leat__arena_release(&self.arena);
    return error;
}
