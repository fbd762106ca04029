/* A database as a set of files. Frozen, it is a folder of hard links, which costs no copying and
 * holds up no compaction. A table is checked against the checksum that RocksDB took when it was
 * written, so damage to a disk cannot spread to a snapshot or a peer. */
#include "state/rocks_private.h"

#include "base/arena.h"
#include "base/crc32c.h"
#include "base/error.h"
#include "state/folder.h"
#include <dirent.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

enum {
    LEAST_DELETIONS = 1000,
    ENTRIES_PER_DELETION = 8,
    LEAST_LAYER_BYTES = 256 << 10,
    BYTES_PER_LAYER_BYTE = 4
};

typedef struct frozen_file {
    const char *path;
    leat_bytes content; /* Null unless there is no file to read it from. */
    bool has_checksum;
    uint32_t checksum;
    uint32_t read_checksum;
    uint64_t read_bytes; /* From its start, in order. */
} frozen_file;

typedef struct frozen_database {
    leat__frozen frozen;
    leat_arena arena;
    const char *origin;
    uint64_t scrubbed;
    char *folder;
    frozen_file *files;
} frozen_database;

static leat_error *read_exactly(const frozen_database *db, size_t index, uint64_t offset, char *out,
                                size_t size)
{
    const char *path = db->files[index].path;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t count = descriptor < 0 ? -1 : 1;
    for (size_t done = 0; count > 0 && done < size; done += (size_t)count)
        count = pread(descriptor, out + done, size - done, (off_t)(offset + done));
    leat_error *error = count < 0 ? leat__error_errno(errno, "cannot read %s", path) : NULL;
    if (descriptor >= 0) close(descriptor);
    if (count) return error;
    return leat_error_wrap(leat__rocks_damaged(db->origin, "a file is cut short"), "%s",
                           db->frozen.files[index].name);
}

static leat_error *read_frozen(leat__frozen *frozen, size_t index, uint64_t offset, void *out,
                               size_t size)
{
    const frozen_database *db = (frozen_database *)frozen;
    frozen_file *file = &db->files[index];
    if (file->content.data) {
        memcpy(out, (const char *)file->content.data + offset, size);
        return NULL;
    }
    leat_error *error = read_exactly(db, index, offset, out, size);
    if (error || !file->has_checksum || offset != file->read_bytes) return error;
    file->read_checksum = leat__crc32c(file->read_checksum, (leat_bytes){out, size});
    file->read_bytes += size;
    if (file->read_bytes < frozen->files[index].size || file->read_checksum == file->checksum)
        return NULL;
    return leat_error_wrap(leat__rocks_damaged(db->origin, "a file does not match its checksum"),
                           "%s", frozen->files[index].name);
}

static void close_frozen(leat__frozen *frozen)
{
    frozen_database *db = (frozen_database *)frozen;
    if (db->folder) leat_error_free(leat__folder_delete(db->folder));
    leat__arena_release(&db->arena);
    free(db->folder);
    free(db);
}

static leat_error *link_file(frozen_database *db, const rocksdb_livefiles_storage_info_t *info,
                             size_t index, leat__disk_file *listed, frozen_file *file)
{
    leat_arena *arena = &db->arena;
    const char *name = rocksdb_livefiles_storage_info_relative_filename(info, index);
    listed->name = leat__arena_string(arena, name);
    listed->size = rocksdb_livefiles_storage_info_size(info, index);
    leat_bytes content = {0};
    content.data = rocksdb_livefiles_storage_info_replacement_contents(info, index, &content.size);
    if (content.size) {
        file->content = leat_arena_copy(arena, content);
        listed->size = content.size;
        return NULL;
    }
    const char *function = rocksdb_livefiles_storage_info_file_checksum_func_name(info, index);
    if ((file->has_checksum = strcmp(function, "FileChecksumCrc32c") == 0)) {
        memcpy(&file->checksum, rocksdb_livefiles_storage_info_file_checksum(info, index), 4);
        file->checksum = be32toh(file->checksum);
        listed->identity =
            rocksdb_livefiles_storage_info_file_number(info, index) << 32 | file->checksum;
    }
    const char *from = leat_arena_printf(arena, "%s/%s", db->origin, name).data;
    file->path = leat_arena_printf(arena, "%s/%s", db->folder, name).data;
    if (arena->failed || !link(from, file->path)) return NULL;
    if (errno == ENOENT) return leat__rocks_damaged(db->origin, "a file is missing");
    return leat__error_errno(errno, "cannot make a hard link to %s", from);
}

/* The log is empty, and the options are given on opening. */
static bool is_needed(const char *name)
{
    return strstr(name, ".sst") || strstr(name, "MANIFEST") || strcmp(name, "CURRENT") == 0;
}

static leat_error *link_files(frozen_database *db, const rocksdb_livefiles_storage_info_t *info)
{
    size_t count = rocksdb_livefiles_storage_info_count(info);
    leat__disk_file *listed = leat__arena_array(&db->arena, count + 1, sizeof *listed);
    db->files = leat__arena_array(&db->arena, count + 1, sizeof *db->files);
    db->frozen.files = listed;
    leat_error *error = NULL;
    for (size_t i = 0; i < count && !error && !db->arena.failed; i++) {
        if (!is_needed(rocksdb_livefiles_storage_info_relative_filename(info, i))) continue;
        size_t at = db->frozen.file_count++;
        error = link_file(db, info, i, &listed[at], &db->files[at]);
    }
    if (db->scrubbed && !db->arena.failed) {
        size_t at = db->frozen.file_count++;
        leat__scrub_note note = leat__scrub_note_of(db->scrubbed);
        db->files[at].content = leat_arena_copy(&db->arena, leat_text(note.text));
        listed[at] = (leat__disk_file){LEAT__SCRUB_NOTE_FILE, strlen(note.text), 0};
    }
    return !error && db->arena.failed ? leat_error_no_memory() : error;
}

static leat_error *hold_files(leat__database *source, rocksdb_t *handle, frozen_database *db)
{
    char *message = NULL, *ignored = NULL;
    rocksdb_disable_file_deletions(handle, &message);
    if (message) return leat__database_failure(source, message);
    rocksdb_livefiles_storage_info_options_t *options =
        rocksdb_livefiles_storage_info_options_create();
    rocksdb_livefiles_storage_info_options_set_include_checksum_info(options, true);
    rocksdb_livefiles_storage_info_options_set_wal_size_for_flush(options, UINT64_MAX);
    rocksdb_livefiles_storage_info_t *info =
        rocksdb_get_livefiles_storage_info(handle, options, &message);
    leat_error *error = message ? leat__database_failure(source, message) : link_files(db, info);
    if (info) rocksdb_livefiles_storage_info_destroy(info);
    rocksdb_livefiles_storage_info_options_destroy(options);
    rocksdb_enable_file_deletions(handle, &ignored);
    rocksdb_free(ignored);
    return error;
}

static leat_error *freeze(void *disk, leat_bytes key, leat_buf *value, leat__frozen **out)
{
    leat__database *source = disk;
    frozen_database *db = calloc(1, sizeof *db);
    if (!db) return leat_error_no_memory();
    db->frozen = (leat__frozen){.read = read_frozen, .close = close_frozen};
    db->origin = leat__arena_string(&db->arena, source->path);
    db->folder = leat__folder_temporary(source->rocks->folder, source->rocks->frozen_count++);
    leat_error *error = db->origin && db->folder ? NULL : leat_error_no_memory();
    if (db->folder && !error && mkdir(db->folder, 0700))
        error = leat__error_errno(errno, "cannot make the folder %s", db->folder);

    bool found;
    pthread_mutex_lock(&source->writing);
    db->scrubbed = source->scrubbed;
    rocksdb_t *handle = leat__database_acquire(source);
    if (!error) error = source->rocks->disks.get(source, key, value, &found);
    if (!error) error = hold_files(source, handle, db);
    leat__database_release(source);
    pthread_mutex_unlock(&source->writing);
    if (error)
        close_frozen(&db->frozen);
    else
        *out = &db->frozen;
    return error;
}

typedef struct imported_database {
    leat__import import;
    char *folder;
    int descriptor;
} imported_database;

static leat_error *write_failure(const imported_database *db)
{
    return leat__error_errno(errno, "cannot write to %s", db->folder);
}

static leat_error *end_file(imported_database *db)
{
    if (db->descriptor < 0) return NULL;
    leat_error *error = fsync(db->descriptor) ? write_failure(db) : NULL;
    close(db->descriptor);
    db->descriptor = -1;
    return error;
}

static leat_error *begin_file(leat__import *import, const char *name)
{
    imported_database *db = (imported_database *)import;
    if (!*name || *name == '.' || name[strspn(name, NAME_CHARACTERS)])
        return leat_error_new(LEAT_ERR_CORRUPT, "'%.100s' is no file of a copy", name);
    leat_error *error = end_file(db);
    char *path = error ? NULL : leat__folder_join(db->folder, name);
    if (!path) return error ? error : leat_error_no_memory();
    db->descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    error = db->descriptor < 0 ? write_failure(db) : NULL;
    free(path);
    return error;
}

static leat_error *write_file(leat__import *import, leat_bytes bytes)
{
    const imported_database *db = (imported_database *)import;
    for (size_t done = 0; done < bytes.size;) {
        ssize_t count = write(db->descriptor, (const char *)bytes.data + done, bytes.size - done);
        if (count < 0 && errno != EINTR) return write_failure(db);
        if (count > 0) done += (size_t)count;
    }
#ifdef SYNC_FILE_RANGE_WRITE
    (void)sync_file_range(db->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE); /* While more arrives. */
#endif
    return NULL;
}

static leat_error *finish_import(leat__import *import)
{
    imported_database *db = (imported_database *)import;
    leat_error *error = end_file(db);
    return error ? error : leat__folder_sync(db->folder);
}

static void close_import(leat__import *import)
{
    imported_database *db = (imported_database *)import;
    if (db->descriptor >= 0) close(db->descriptor);
    free(db->folder);
    free(db);
}

static leat_error *import(void *user, const char *name, leat__import **out)
{
    imported_database *db = malloc(sizeof *db);
    if (!db) return leat_error_no_memory();
    *db = (imported_database){{begin_file, write_file, finish_import, close_import},
                              leat__folder_join(((leat__rocks *)user)->folder, name),
                              -1};
    leat_error *error = db->folder ? NULL : leat_error_no_memory();
    if (db->folder && mkdir(db->folder, 0700)) error = write_failure(db);
    if (error)
        close_import(&db->import);
    else
        *out = &db->import;
    return error;
}

static leat_error *rename_database(void *user, const char *from, const char *to)
{
    return leat__folder_rename(((leat__rocks *)user)->folder, from, to);
}

static uint64_t figure(const char *properties, const char *label)
{
    const char *at = properties ? strstr(properties, label) : NULL;
    return at ? strtoull(at + strlen(label), NULL, 10) : 0;
}

static bool has_table_from(const char *path, int64_t oldest_ms)
{
    DIR *listing = opendir(path);
    if (!listing) return false;
    bool found = false;
    struct stat status;
    for (const struct dirent *item; !found && (item = readdir(listing));)
        found = strstr(item->d_name, ".sst") &&
                !fstatat(dirfd(listing), item->d_name, &status, 0) &&
                status.st_mtime <= oldest_ms / 1000;
    closedir(listing);
    return found;
}

/* Whether the tables that lie over others come to a good part of the whole. */
static bool is_layered(rocksdb_t *handle)
{
    uint64_t all = 0, lowest = 0;
    rocksdb_property_int(handle, "rocksdb.live-sst-files-size", &all);
    rocksdb_property_int(handle, "rocksdb.estimate-live-data-size", &lowest);
    return all >= lowest + LEAST_LAYER_BYTES && all - lowest >= all / BYTES_PER_LAYER_BYTE;
}

void leat__rocks_compact(rocksdb_t *handle)
{
    const unsigned char force_optimized = 3; /* The last level too, but not twice. */
    rocksdb_compactoptions_t *options = rocksdb_compactoptions_create();
    rocksdb_compactoptions_set_bottommost_level_compaction(options, force_optimized);
    rocksdb_compact_range_opt(handle, options, NULL, 0, NULL, 0);
    rocksdb_compactoptions_destroy(options);
}

/* RocksDB compacts as it is written to, which a store that has just been emptied may never be. */
static void reclaim(void *disk, int64_t oldest_ms, bool idle)
{
    leat__database *db = disk;
    rocksdb_t *handle = leat__database_acquire(db);
    char *properties =
        handle ? rocksdb_property_value(handle, "rocksdb.aggregated-table-properties") : NULL;
    uint64_t deletions = figure(properties, "# deletions=");
    bool many = deletions >= LEAST_DELETIONS &&
                deletions * ENTRIES_PER_DELETION >= figure(properties, "# entries=");
    rocksdb_free(properties);
    if (many || (idle && handle && is_layered(handle)) ||
        (deletions && has_table_from(db->path, oldest_ms)))
        leat__rocks_compact(handle);
    leat__database_release(db);
}

static void interrupt(void *disk)
{
    rocksdb_t *handle = leat__database_acquire(disk);
    if (handle) rocksdb_disable_manual_compaction(handle);
    leat__database_release(disk);
}

void leat__rocks_install_files(leat__disks *disks)
{
    disks->rename = rename_database;
    disks->import = import;
    disks->freeze = freeze;
    disks->reclaim = reclaim;
    disks->interrupt = interrupt;
}
