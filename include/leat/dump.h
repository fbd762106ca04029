/** Reading whole stores with no node and no Kafka: from the state folder of a node that is stopped,
 *  or from the snapshots in the archive. Each task is read as it stood at one committed epoch, and
 *  the changelog may hold later ones.
 *
 *  The library makes the tasks and entries that visitors get, and they may gain fields. They are
 *  borrowed until the visitor returns. */
#ifndef LEAT_DUMP_H
#define LEAT_DUMP_H

#include <leat/settings.h>
#include <leat/topology.h>

LEAT_BEGIN

typedef struct leat_dump_task {
    const char *name;
    const char *subtopology;
    int64_t partition;
    int64_t epoch;   /**< 0: the source has no whole copy of it, and no entries follow. */
    int64_t time_ms; /**< When that epoch ended, on the wall clock. */
    /** Why it is lacking, or why a newer snapshot was passed over. Otherwise NULL. */
    const char *remark;
} leat_dump_task;

typedef struct leat_dump_entry {
    const leat_dump_task *task;
    const char *store;
    leat_bytes key;
    leat_bytes value;
    int64_t timestamp_ms;
    /** With LEAT_DUMP_JSON, an object with "store", "partition", "timestamp_ms", and the key and
     *  value as the query routes show them. Otherwise null. */
    leat_bytes json;
} leat_dump_entry;

typedef enum leat_dump_source {
    LEAT_DUMP_FOLDER = 0, /**< `state.dir`, which is locked meanwhile. */
    /** Each task's newest sound snapshot in `archive.url`. One task at a time is restored in a
     *  folder under $TMPDIR. */
    LEAT_DUMP_ARCHIVE = 1
} leat_dump_source;

typedef enum leat_dump_flag {
    LEAT_DUMP_JSON = 1 /**< Render each entry with its store's serdes. */
} leat_dump_flag;

typedef struct leat_dump_options {
    size_t struct_size;
    const char *store; /**< NULL: every store of the topology. */
    int64_t source;    /**< A leat_dump_source. */
    uint64_t flags;    /**< Any of leat_dump_flag. */
    /* Either may be NULL. An error ends the dump, which returns it. */
    leat_error *(*visit_task)(const leat_dump_task *task, void *user);
    leat_error *(*visit_entry)(const leat_dump_entry *entry, void *user);
    void *user;
} leat_dump_options;
#define LEAT_DUMP(...) LEAT_OPTIONS(leat_dump_options, __VA_ARGS__)

/** Visits each task that has a chosen store, and after it the task's entries, by store and then in
 *  key order. Archived entries are among them, and those that have expired by now are not. Visitors
 *  run on the calling thread. A lacking task is no error; one that fails midway is.
 *  Errors: LEAT_ERR_NOT_FOUND for no such store, or no state at all; LEAT_ERR_UNAVAILABLE if a node
 *  has the folder locked; those of the disk and of <leat/objects.h>. */
LEAT_API LEAT_NODISCARD leat_error *
leat_dump(leat_topology *topology, const leat_settings *settings, const leat_dump_options *options);

LEAT_END
#endif
