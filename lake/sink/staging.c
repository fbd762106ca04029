#include "lake/sink/staging.h"

#include "base/error.h"
#include <inttypes.h>
#include <xxhash.h>

/* A file may be published between any two looks. */
#define LOOKS 3

leat__lake_file *leat__staging_name(leat__staging *staging, const char *path, leat_arena *arena)
{
    const leat_round *round = staging->round;
    leat_bytes staged =
        leat_arena_printf(arena, "%s%s-%" PRId64 "-%s-%" PRIu64,
                          staging->folder ? staging->folder : LEAT__STAGING_FOLDER,
                          staging->instant, round->writer, round->attempt, staging->files++);
    leat__lake_file *file = leat_arena_alloc(arena, sizeof *file);
    if (!file || !path || !staged.data) return NULL;
    leat__sink__file__init(file);
    file->path = (char *)path;
    file->staged = (char *)staged.data;
    return file;
}

leat_error *leat__staged_write(leat_bytes piece, void *user)
{
    leat__staged *staged = user;
    if (!staged->hash) {
        if (!(staged->hash = XXH3_createState())) return leat_error_no_memory();
        XXH3_64bits_reset(staged->hash);
        leat_error *error = leat_upload_begin(staged->table, staged->file->staged, &staged->upload);
        if (error) return error;
    }
    XXH3_64bits_update(staged->hash, piece.data, piece.size);
    staged->file->bytes += piece.size;
    return leat_upload_write(staged->upload, piece);
}

leat_error *leat__staged_end(leat__staged *staged, leat_error *error)
{
    if (!error && staged->upload) {
        staged->file->checksum = XXH3_64bits_digest(staged->hash);
        error = leat_upload_finish(staged->upload);
    }
    leat_upload_close(staged->upload);
    XXH3_freeState(staged->hash);
    staged->upload = NULL;
    staged->hash = NULL;
    return error;
}

/* True if another look is due, and then frees `*error`. A zombie finds that its files have been
 * cleaned, so a missing one must not keep the node from having the task again. */
static bool looks_again(leat_error **error, int look)
{
    if (leat_error_get_code(*error) != LEAT_ERR_NOT_FOUND) return false;
    if (look + 1 == LOOKS) {
        *error = leat_error_fix(leat__error_recode(*error, LEAT_ERR_IO),
                                "put the file back, and let nothing else change the table");
        return false;
    }
    leat_error_free(*error);
    *error = NULL;
    return true;
}

static const char *place_of(const leat__lake_file *file, int look)
{
    return look % 2 ? file->staged : file->path;
}

leat_error *leat__staging_copy(leat_objects *table, const leat__lake_file *file,
                               leat__lake_file *copy)
{
    copy->bytes = file->bytes;
    copy->rows = file->rows;
    copy->deletes = file->deletes;
    copy->checksum = file->checksum;
    for (int look = 0;; look++) {
        leat_error *error = leat_objects_copy(table, place_of(file, look), copy->staged);
        if (!looks_again(&error, look)) return error;
    }
}

static leat_error *read_file(const leat__blob *blob, uint64_t offset, size_t size, leat_buf *out)
{
    const leat__whereabouts *whereabouts = blob->source;
    for (int look = 0;; look++) {
        leat_error *error = leat_objects_get(whereabouts->table, place_of(whereabouts->file, look),
                                             offset, size, out);
        if (!looks_again(&error, look)) return error;
    }
}

leat__blob leat__blob_of_file(const leat__whereabouts *whereabouts)
{
    return (leat__blob){read_file, whereabouts, whereabouts->file->path, 0,
                        whereabouts->file->bytes};
}
