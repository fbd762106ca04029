/** Between rocks.c, which reads and writes a database, and rocks_files.c, which handles it whole.
 */
#ifndef LEAT_STATE_ROCKS_PRIVATE_H
#define LEAT_STATE_ROCKS_PRIVATE_H

#include "state/rocks.h"
#include <pthread.h>
#include <rocksdb/c.h>
#include <stdatomic.h>

struct leat__rocks {
    leat__disks disks;
    char *folder;
    rocksdb_cache_t *cache;
    rocksdb_logger_t *logger;
    rocksdb_options_t *options;
    rocksdb_options_t *table_options; /**< With no file checksum: ingestion computes its own. */
    rocksdb_readoptions_t *read_options;
    rocksdb_envoptions_t *file_options;
    rocksdb_ingestexternalfileoptions_t *ingest_options;
    _Atomic uint64_t frozen_count;
};

typedef struct leat__database {
    leat__rocks *rocks;
    char *path;
    char *incoming_path;
    pthread_mutex_t writing; /**< Held to ingest a table, and to freeze. */
    _Atomic uint64_t scrubbed;
    uint64_t compacted; /**< The same for the tables alone. Only for the thread that scrubs. */

    pthread_mutex_t lock;
    pthread_cond_t unused;
    size_t user_count; /**< Reads and cursors, during which `handle` stays. */
    rocksdb_t *handle; /**< NULL if opening it afresh failed. */
} leat__database;

/** Every call is paired with a release, whatever it returns. */
rocksdb_t *leat__database_acquire(leat__database *db);
void leat__database_release(leat__database *db);

/** Takes RocksDB's message. NULL stays NULL. */
leat_error *leat__database_failure(const leat__database *db, char *message);
leat_error *leat__database_not_open(const leat__database *db);
leat_error *leat__rocks_damaged(const char *path, const char *detail);

/** Closes it and opens it afresh. Takes `refusal`, and returns it if the database is too busy. */
leat_error *leat__database_reopen(leat__database *db, leat_error *refusal);

/** Rewrites every table. */
void leat__rocks_compact(rocksdb_t *handle);

/** The file that says up to which epoch the others have been scrubbed. It travels with them. */
#define LEAT__SCRUB_NOTE_FILE "SCRUBBED"

typedef struct leat__scrub_note {
    char text[48];
} leat__scrub_note;

leat__scrub_note leat__scrub_note_of(uint64_t sequence);
void leat__scrub_note_load(leat__database *db);

/** Fills in the calls that rocks_files.c has. */
void leat__rocks_install_files(leat__disks *disks);

#endif
