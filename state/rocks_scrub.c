/* A compaction drops deleted keys from the tables. The MANIFEST still has the first and last key of
 * each table that there has been, until the database is opened afresh. */
#include "state/rocks_scrub.h"

#include "base/error.h"
#include "state/folder.h"
#include "state/rocks_private.h"
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HEADING "leat-scrubbed 1\n"

enum {
    REOPEN_ATTEMPTS = 10
};

typedef struct table_numbers {
    uint64_t least, most;
} table_numbers;

static table_numbers number_tables(rocksdb_t *handle)
{
    table_numbers found = {UINT64_MAX, 0};
    const rocksdb_livefiles_t *files = rocksdb_livefiles(handle);
    for (int i = 0; i < rocksdb_livefiles_count(files); i++) {
        const char *name = rocksdb_livefiles_name(files, i);
        uint64_t number = strtoull(name + strspn(name, "/"), NULL, 10);
        if (number < found.least) found.least = number;
        if (number > found.most) found.most = number;
    }
    rocksdb_livefiles_destroy(files);
    return found;
}

/* RocksDB does not say whether a compaction succeeded, but then no old table is left. */
static leat_error *rewrite_tables(leat__database *db)
{
    rocksdb_t *handle = leat__database_acquire(db);
    bool rewritten = false;
    if (handle) {
        uint64_t newest = number_tables(handle).most;
        leat__rocks_compact(handle);
        rewritten = number_tables(handle).least > newest;
    }
    leat__database_release(db);
    if (rewritten) return NULL;
    return leat_error_new(LEAT_ERR_IO, "not every table in %s was rewritten", db->path);
}

static leat_error *rewrite_manifest(leat__database *db)
{
    leat_error *error = NULL;
    for (int i = 0; i == 0 || (leat_error_retriable(error) && i < REOPEN_ATTEMPTS); i++) {
        leat_error_free(error);
        pthread_mutex_lock(&db->writing);
        error = leat__database_reopen(
            db, leat_error_new(LEAT_ERR_UNAVAILABLE, "%s is being read without a pause", db->path));
        pthread_mutex_unlock(&db->writing);
    }
    return error;
}

leat__scrub_note leat__scrub_note_of(uint64_t sequence)
{
    leat__scrub_note note;
    (void)snprintf(note.text, sizeof note.text, HEADING "%" PRIu64 "\n", sequence);
    return note;
}

/* A note that a crash loses or cuts short only has the work done again. */
static leat_error *write_note(const leat__database *db, uint64_t sequence)
{
    char *path = leat__folder_join(db->path, LEAT__SCRUB_NOTE_FILE);
    if (!path) return leat_error_no_memory();
    FILE *file = fopen(path, "we");
    bool written = file && fputs(leat__scrub_note_of(sequence).text, file) >= 0;
    if (file && fclose(file) != 0) written = false;
    leat_error *error = written ? NULL : leat__error_errno(errno, "cannot write %s", path);
    free(path);
    return error;
}

void leat__scrub_note_load(leat__database *db)
{
    leat__scrub_note note = {0};
    char *path = leat__folder_join(db->path, LEAT__SCRUB_NOTE_FILE);
    FILE *file = path ? fopen(path, "re") : NULL;
    if (file && fread(note.text, 1, sizeof note.text - 1, file) > strlen(HEADING) &&
        strncmp(note.text, HEADING, strlen(HEADING)) == 0)
        db->scrubbed = strtoull(note.text + strlen(HEADING), NULL, 10);
    if (file) (void)fclose(file);
    free(path);
}

leat_error *leat__rocks_scrub(void *disk, uint64_t sequence)
{
    leat__database *db = disk;
    leat_error *error = db->compacted < sequence ? rewrite_tables(db) : NULL;
    if (!error) db->compacted = sequence;
    if (error || (error = rewrite_manifest(db)) || (error = leat__folder_sync(db->path)) ||
        (error = write_note(db, sequence)))
        return error;
    db->scrubbed = sequence;
    return NULL;
}

uint64_t leat__rocks_scrubbed(void *disk)
{
    return ((leat__database *)disk)->scrubbed;
}
