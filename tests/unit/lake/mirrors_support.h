/** A table with a made-up history, in a storage that can fail or sleep at any request. */
#ifndef LEAT_TESTS_MIRRORS_SUPPORT_H
#define LEAT_TESTS_MIRRORS_SUPPORT_H

#include "faults_support.h"
#include "lake/mirror/delta_log.h"
#include "lake/mirror/manifest.h"
#include "lake/parquet/parquet.h"
#include "tests/unit/base/support.h"

#define BOTH (LEAT__ICEBERG | LEAT__DELTA)
#define LAST 26

typedef struct process {
    victim way; /* First, so that a process can stand for it. */
    leat_objects *table;
    leat__mirrors mirrors;
    size_t footers, bytes_read;
} process;

typedef struct mirror_world {
    faulty_storage storage;
    leat_arena arena;
    leat_buf parquet, files; /* Every data file has that content. */
    leat__kept_commit commits[400];
    int count; /* Of those. */
    process first, other, reader;
    int wakes_at;
    const char *seen[2];
} mirror_world;

extern mirror_world world;

leat__stock *all_files(size_t *count);
/** With `whole`, nothing is forgotten. */
leat__inventory inventory_at(int commit, bool whole);
void add_commit(size_t added, size_t removed, bool clusters);
/** Every fifth changes nothing. */
void add_usual_commits(void);
leat_error *update_mirrors(process *who, int commit);
void update_through(process *who, int from, int to);
leat__mark newest_mark(size_t format);
void begin_world(void);
void end_world(void);
size_t collect_garbage(void);
void assert_iceberg_history(const leat__inventory *inventory);
/** Both show that commit and each one that is retained with it, and no file that may be cleaned. */
void assert_settled(int commit);

#endif
