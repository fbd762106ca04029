/* A write arrives sorted, so it is made into a table file and ingested. That is atomic and durable
 * by itself, and leaves RocksDB's log and memtables unused: they cost no time and no memory.
 *
 * When RocksDB fails to write its own files, it refuses all further writes, and its C API has no
 * call to resume. So a database that refuses a finished table file is opened afresh; if even that
 * fails it is opened read-only, so that queries go on until the next attempt. */
#include "state/rocks_private.h"

#include "state/folder.h"
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define INCOMING_FILE "incoming.table"

enum {
    TABLE_FORMAT_VERSION = 6,
    BLOOM_BITS_PER_KEY = 10,
    OPEN_FILES_PER_COPY = 128,
    WARNING_LEVEL = 2, /* Of RocksDB's log. */
    FATAL_LEVEL = 4,
    REOPEN_WAIT_SECONDS = 1
};

typedef leat__database database;

typedef struct cursor {
    database *database;
    rocksdb_readoptions_t *options;
    rocksdb_iterator_t *iterator;
    bool started;
} cursor;

leat_error *leat__rocks_damaged(const char *path, const char *detail)
{
    return leat_error_fix(
        leat_error_new(LEAT_ERR_CORRUPT, "the state folder %s is damaged (%s)", path, detail),
        "delete the folder, and it is restored");
}

leat_error *leat__database_failure(const database *db, char *message)
{
    if (!message) return NULL;
    leat_error *error;
    if (strstr(message, "No space left") || strstr(message, "quota exceeded") ||
        strstr(message, "File too large"))
        error = leat_error_fix(
            leat_error_new(LEAT_ERR_IO, "the disk that holds %s is full (%s)", db->path, message),
            "free some space; nothing is lost meanwhile");
    else if (strstr(message, "/LOCK:") && !strstr(message, "While open"))
        error = leat_error_fix(
            leat_error_new(LEAT_ERR_IO, "the state folder %s is in use (%s)", db->path, message),
            "give each node its own state.dir");
    else if (strstr(message, "Corruption") || strstr(message, "No such file"))
        error = leat__rocks_damaged(db->path, message);
    else
        error =
            leat_error_new(LEAT_ERR_IO, "cannot use the state folder %s (%s)", db->path, message);
    rocksdb_free(message);
    return error;
}

leat_error *leat__database_not_open(const database *db)
{
    return leat_error_new(LEAT_ERR_IO, "the state folder %s is closed after a failure of its disk",
                          db->path);
}

rocksdb_t *leat__database_acquire(database *db)
{
    pthread_mutex_lock(&db->lock);
    db->user_count++;
    rocksdb_t *handle = db->handle;
    pthread_mutex_unlock(&db->lock);
    return handle;
}

void leat__database_release(database *db)
{
    pthread_mutex_lock(&db->lock);
    if (!--db->user_count) pthread_cond_signal(&db->unused);
    pthread_mutex_unlock(&db->lock);
}

static bool has_database(void *user, const char *name)
{
    const leat__rocks *rocks = user;
    char *path = leat__folder_join(rocks->folder, name);
    bool found = path && !access(path, F_OK);
    free(path);
    return found;
}

static leat_error *remove_database(void *user, const char *name)
{
    const leat__rocks *rocks = user;
    return leat__folder_remove(rocks->folder, name);
}

static void close_database(void *disk)
{
    database *db = disk;
    if (db->handle) rocksdb_close(db->handle);
    pthread_cond_destroy(&db->unused);
    pthread_mutex_destroy(&db->lock);
    pthread_mutex_destroy(&db->writing);
    free(db->incoming_path);
    free(db->path);
    free(db);
}

static leat_error *open_handle(database *db, bool create)
{
    char *message = NULL;
    rocksdb_options_t *options = rocksdb_options_create_copy(db->rocks->options);
    rocksdb_options_set_create_if_missing(options, create);
    /* RocksDB would make it, but logs an error on finding none. It reports a failure here too. */
    if (create) (void)mkdir(db->path, 0700);
    db->handle = rocksdb_open(options, db->path, &message);
    rocksdb_options_destroy(options);
    return leat__database_failure(db, message);
}

static leat_error *open_database(void *user, const char *name, void **disk)
{
    database *db = calloc(1, sizeof *db);
    if (!db) return leat_error_no_memory();
    db->rocks = user;
    pthread_mutex_init(&db->lock, NULL);
    pthread_mutex_init(&db->writing, NULL);
    pthread_cond_init(&db->unused, NULL);

    leat_error *error = NULL;
    if (!(db->path = leat__folder_join(db->rocks->folder, name)) ||
        !(db->incoming_path = leat__folder_join(db->path, INCOMING_FILE)))
        error = leat_error_no_memory();
    else if (leat__folder_holds(db->path, ".sst") && !leat__folder_holds(db->path, "CURRENT"))
        error = leat__rocks_damaged(db->path, "its file CURRENT is missing");
    else if (!(error = open_handle(db, true)))
        (void)unlink(db->incoming_path);
    if (!error) leat__scrub_note_load(db);
    if (error)
        close_database(db);
    else
        *disk = db;
    return error;
}

static leat_error *get_value(void *disk, leat_bytes key, leat_buf *value, bool *found)
{
    database *db = disk;
    rocksdb_t *handle = leat__database_acquire(db);
    char *message = NULL;
    rocksdb_pinnableslice_t *slice = NULL;
    if (handle)
        slice = rocksdb_get_pinned(handle, db->rocks->read_options, key.data, key.size, &message);
    *found = slice != NULL;
    if (slice) {
        leat_bytes bytes;
        bytes.data = rocksdb_pinnableslice_value(slice, &bytes.size);
        leat_buf_append(value, bytes);
        rocksdb_pinnableslice_destroy(slice);
    }
    leat__database_release(db);
    if (!handle) return leat__database_not_open(db);
    if (message) return leat__database_failure(db, message);
    return value->failed ? leat_error_no_memory() : NULL;
}

static uint64_t size_of_tables(void *disk)
{
    uint64_t bytes = 0;
    rocksdb_t *handle = leat__database_acquire(disk);
    if (handle) rocksdb_property_int(handle, "rocksdb.live-sst-files-size", &bytes);
    leat__database_release(disk);
    return bytes;
}

static leat_error *write_table(const database *db, leat__pair_source *next, void *source)
{
    rocksdb_sstfilewriter_t *writer =
        rocksdb_sstfilewriter_create(db->rocks->file_options, db->rocks->table_options);
    char *message = NULL;
    leat_error *error = NULL;
    /* One left behind may be a second name of a live table, which must not be truncated. */
    (void)unlink(db->incoming_path);
    rocksdb_sstfilewriter_open(writer, db->incoming_path, &message);
    for (leat__pair pair; !message && !(error = next(source, &pair)) && pair.key.data;) {
        if (pair.value.data)
            rocksdb_sstfilewriter_put(writer, pair.key.data, pair.key.size, pair.value.data,
                                      pair.value.size, &message);
        else
            rocksdb_sstfilewriter_delete(writer, pair.key.data, pair.key.size, &message);
    }
    if (!message && !error) rocksdb_sstfilewriter_finish(writer, &message);
    rocksdb_sstfilewriter_destroy(writer);
    return error ? error : leat__database_failure(db, message);
}

static leat_error *ingest_table(database *db)
{
    char *message = NULL;
    const char *path = db->incoming_path;
    pthread_mutex_lock(&db->writing);
    rocksdb_t *handle = db->handle;
    if (handle) rocksdb_ingest_external_file(handle, &path, 1, db->rocks->ingest_options, &message);
    pthread_mutex_unlock(&db->writing);
    return handle ? leat__database_failure(db, message) : leat__database_not_open(db);
}

leat_error *leat__database_reopen(database *db, leat_error *refusal)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += REOPEN_WAIT_SECONDS;
    pthread_mutex_lock(&db->lock);
    for (int waited = 0; db->user_count && waited != ETIMEDOUT;)
        waited = pthread_cond_timedwait(&db->unused, &db->lock, &deadline);

    leat_error *error = refusal;
    if (!db->user_count) {
        leat_error_free(refusal);
        if (db->handle) rocksdb_close(db->handle);
        if ((error = open_handle(db, false))) {
            char *message = NULL;
            db->handle = rocksdb_open_for_read_only(db->rocks->options, db->path, 0, &message);
            rocksdb_free(message);
        }
    }
    pthread_mutex_unlock(&db->lock);
    return error;
}

static leat_error *write_pairs(void *disk, leat__pair_source *next, void *source)
{
    database *db = disk;
    leat_error *error = write_table(db, next, source);
    if (!error && (error = ingest_table(db)) && leat_error_get_code(error) == LEAT_ERR_IO &&
        !(error = leat__database_reopen(db, error)))
        error = ingest_table(db);
    if (error) (void)unlink(db->incoming_path);
    return error;
}

static void close_cursor(void *handle)
{
    cursor *scan = handle;
    if (scan->iterator) rocksdb_iter_destroy(scan->iterator);
    rocksdb_readoptions_destroy(scan->options);
    leat__database_release(scan->database);
    free(scan);
}

static leat_error *open_cursor(void *disk, leat_bytes from, leat_bytes to, bool bulk, void **out)
{
    cursor *scan = calloc(1, sizeof *scan);
    if (!scan) return leat_error_no_memory();
    scan->database = disk;
    scan->options = rocksdb_readoptions_create();
    rocksdb_t *handle = leat__database_acquire(disk);
    if (!handle) {
        close_cursor(scan);
        return leat__database_not_open(disk);
    }
    rocksdb_readoptions_set_iterate_upper_bound(scan->options, to.data, to.size);
    rocksdb_readoptions_set_fill_cache(scan->options, !bulk);
    scan->iterator = rocksdb_create_iterator(handle, scan->options);
    rocksdb_iter_seek(scan->iterator, from.data, from.size);
    *out = scan;
    return NULL;
}

static leat_error *step_cursor(void *handle, leat__pair *pair)
{
    cursor *scan = handle;
    if (scan->started && rocksdb_iter_valid(scan->iterator)) rocksdb_iter_next(scan->iterator);
    scan->started = true;
    *pair = (leat__pair){LEAT_NULL, LEAT_NULL};
    if (!rocksdb_iter_valid(scan->iterator)) {
        char *message = NULL;
        rocksdb_iter_get_error(scan->iterator, &message);
        return leat__database_failure(scan->database, message);
    }
    pair->key.data = rocksdb_iter_key(scan->iterator, &pair->key.size);
    pair->value.data = rocksdb_iter_value(scan->iterator, &pair->value.size);
    return NULL;
}

/** RocksDB's warnings are routine, and its levels beyond fatal are for banners. */
static void forward_log(void *user, unsigned level, char *message, size_t size)
{
    if (level > FATAL_LEVEL) return;
    leat__log_printf(user, level > WARNING_LEVEL ? LEAT_LOG_WARNING : LEAT_LOG_DEBUG,
                     "RocksDB: %.*s", (int)size, message);
}

/** Indexes and filters live in the block cache, in small partitions, so that it bounds them. */
static void set_table_options(rocksdb_options_t *options, rocksdb_cache_t *cache)
{
    rocksdb_block_based_table_options_t *table = rocksdb_block_based_options_create();
    rocksdb_block_based_options_set_block_cache(table, cache);
    rocksdb_block_based_options_set_format_version(table, TABLE_FORMAT_VERSION);
    rocksdb_block_based_options_set_filter_policy(
        table, rocksdb_filterpolicy_create_bloom_full(BLOOM_BITS_PER_KEY));
    rocksdb_block_based_options_set_index_type(
        table, rocksdb_block_based_table_index_type_two_level_index_search);
    rocksdb_block_based_options_set_partition_filters(table, true);
    rocksdb_block_based_options_set_cache_index_and_filter_blocks(table, true);
    rocksdb_block_based_options_set_pin_top_level_index_and_filter(table, true);
    rocksdb_options_set_block_based_table_factory(options, table);
    rocksdb_block_based_options_destroy(table);
}

static rocksdb_options_t *new_options(const leat__rocks *rocks)
{
    rocksdb_options_t *options = rocksdb_options_create();
    set_table_options(options, rocks->cache);
    rocksdb_options_set_compression(options, rocksdb_lz4_compression);
    rocksdb_options_set_target_file_size_base(options, 32 << 20);
    rocksdb_options_set_max_bytes_for_level_base(options, 128 << 20);

    /* A node may have hundreds of databases, so each must cost little to open and to keep. */
    rocksdb_options_set_info_log(options, rocks->logger);
    rocksdb_options_set_info_log_level(options, WARNING_LEVEL);
    rocksdb_options_set_stats_dump_period_sec(options, 0);
    rocksdb_options_set_stats_persist_period_sec(options, 0);
    rocksdb_options_set_write_buffer_size(options, 64 << 10);
    rocksdb_options_set_manifest_preallocation_size(options, 16 << 10);
    /* Every snapshot copies it. RocksDB raises the limit for a database with many tables. */
    rocksdb_options_set_max_manifest_file_size(options, 16 << 10);
    rocksdb_options_set_max_open_files(options, OPEN_FILES_PER_COPY);
    rocksdb_options_set_table_cache_numshardbits(options, 1);
    rocksdb_options_set_max_file_opening_threads(options, 1);
    rocksdb_options_set_skip_stats_update_on_db_open(options, true);
    rocksdb_options_compaction_readahead_size(options, 256 << 10);
    return options;
}

static rocksdb_options_t *with_file_checksums(rocksdb_options_t *plain)
{
    rocksdb_options_t *options = rocksdb_options_create_copy(plain);
    rocksdb_file_checksum_gen_factory_t *checksums =
        rocksdb_file_checksum_gen_crc32c_factory_create();
    rocksdb_options_set_file_checksum_gen_factory(options, checksums);
    rocksdb_file_checksum_gen_factory_destroy(checksums);
    return options;
}

leat_error *leat__rocks_open(const char *folder, size_t cache_bytes, const leat__log *log,
                             leat__rocks **out)
{
    if (!*folder) return leat_error_new(LEAT_ERR_SETTING, "the state folder has an empty name");
    leat_error *error = leat__folder_prepare(folder);
    if (error) return error;
    leat__rocks *rocks = calloc(1, sizeof *rocks);
    if (!rocks || !(rocks->folder = strdup(folder))) {
        free(rocks);
        return leat_error_no_memory();
    }
    rocks->disks = (leat__disks){
        .user = rocks,
        .has = has_database,
        .remove = remove_database,
        .open = open_database,
        .close = close_database,
        .get = get_value,
        .write = write_pairs,
        .cursor_open = open_cursor,
        .cursor_next = step_cursor,
        .cursor_close = close_cursor,
        .size = size_of_tables,
    };
    leat__rocks_install_files(&rocks->disks);
    rocks->cache = rocksdb_cache_create_lru(cache_bytes);
    rocks->logger = rocksdb_logger_create_callback_logger(WARNING_LEVEL, forward_log, (void *)log);
    rocks->table_options = new_options(rocks);
    rocks->options = with_file_checksums(rocks->table_options);
    rocks->read_options = rocksdb_readoptions_create();
    rocks->file_options = rocksdb_envoptions_create();
    rocks->ingest_options = rocksdb_ingestexternalfileoptions_create();
    rocksdb_ingestexternalfileoptions_set_move_files(rocks->ingest_options, true);
    *out = rocks;
    return NULL;
}

void leat__rocks_close(leat__rocks *rocks)
{
    if (!rocks) return;
    rocksdb_ingestexternalfileoptions_destroy(rocks->ingest_options);
    rocksdb_envoptions_destroy(rocks->file_options);
    rocksdb_readoptions_destroy(rocks->read_options);
    rocksdb_options_destroy(rocks->options);
    rocksdb_options_destroy(rocks->table_options);
    rocksdb_logger_destroy(rocks->logger);
    rocksdb_cache_destroy(rocks->cache);
    free(rocks->folder);
    free(rocks);
}

const leat__disks *leat__rocks_disks(const leat__rocks *rocks)
{
    return &rocks->disks;
}
