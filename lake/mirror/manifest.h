/** Iceberg's two kinds of Avro file: manifests, which list data files, and lists of manifests. Only
 *  leat's own are read, and each is checked against the hash in its name. */
#ifndef LEAT_LAKE_MIRROR_MANIFEST_H
#define LEAT_LAKE_MIRROR_MANIFEST_H

#include "base/varint.h"
#include "lake/hudi/container.h"
#include "lake/mirror/iceberg_head.h"

#define ICEBERG_FIELD(id, name, type)                                                              \
    "{\"name\":\"" name "\",\"type\":" type ",\"field-id\":" #id "}"
#define ICEBERG_AND(id, name, type) "," ICEBERG_FIELD(id, name, type)
#define ICEBERG_MAYBE(id, name, type)                                                              \
    ",{\"name\":\"" name "\",\"type\":[\"null\"," type "],\"default\":null,\"field-id\":" #id "}"
#define ICEBERG_RECORD(name) "{\"type\":\"record\",\"name\":\"" name "\",\"fields\":["
#define ICEBERG_INT "\"int\""
#define ICEBERG_LONG "\"long\""
#define ICEBERG_BYTES "\"bytes\""

typedef enum leat__entry_status {
    LEAT__ENTRY_EXISTING,
    LEAT__ENTRY_ADDED,
    LEAT__ENTRY_DELETED,
    LEAT__ENTRY_STATUSES
} leat__entry_status;

/** A data file in a manifest. */
typedef struct leat__file_entry {
    leat__entry_status status;
    int64_t snapshot, sequence;
    leat_bytes file;      /**< Its record `data_file`, in which the rest lie. */
    leat_bytes unbounded; /**< That, up to its columns' bounds. */
    leat_bytes url, partition;
    uint64_t rows, bytes;
} leat__file_entry;

/** A manifest in a list. */
typedef struct leat__manifest {
    const char *name;
    int64_t bytes, sequence, least_sequence, snapshot;
    int64_t files[LEAT__ENTRY_STATUSES], rows[LEAT__ENTRY_STATUSES];
    int64_t first, last;  /**< The numbers of the instants that added its files. */
    leat_bytes summaries; /**< Its field `partitions`, encoded. */
} leat__manifest;

static inline int64_t leat__manifest_live_files(const leat__manifest *manifest)
{
    return manifest->files[LEAT__ENTRY_EXISTING] + manifest->files[LEAT__ENTRY_ADDED];
}

/** The snapshot that is being made. */
typedef struct leat__draft {
    leat__source *source;
    const char *location;
    int64_t version, snapshot, sequence, schema_id;
    leat_arena *arena;
} leat__draft;

/** The entry by which the snapshot adds a file. It lies in `room`, and lacks its URL. */
leat_error *leat__file_entry_new(const leat__draft *draft, const leat__source_file *file,
                                 leat_buf *room, leat__file_entry *out);

/** Gathers entries, and writes a manifest of each so many. Fill in the first two. */
typedef struct leat__manifest_writer {
    const leat__draft *draft;
    leat_buf *manifests; /**< Of leat__manifest. It appends to them. */
    leat__manifest next;
    size_t count;
    leat_buf records;
    struct leat__summary *summaries;
    leat_arena arena;
} leat__manifest_writer;

#define LEAT__MANIFEST_FILES 1000

/** `added` is the commit that brought the file. */
leat_error *leat__manifest_add(leat__manifest_writer *writer, const leat__file_entry *entry,
                               const char *added);
leat_error *leat__manifest_flush(leat__manifest_writer *writer);
void leat__manifest_writer_release(leat__manifest_writer *writer);

/** `path` is within the table. */
typedef leat_error *leat__file_entry_visitor(leat__file_entry *entry, const char *path, void *user);

/** Visits the entries that are not deleted. */
leat_error *leat__manifest_read(leat_objects *table, const char *location, const char *name,
                                leat__file_entry_visitor *visit, void *user);

/** Appends a leat__manifest for each, with their names in `arena`. */
leat_error *leat__manifests_read(leat_objects *table, const char *location, const char *name,
                                 leat_arena *arena, leat_buf *out);

/** `parent` is the snapshot before, or 0. */
leat_error *leat__manifests_write(const leat__draft *draft, int64_t parent,
                                  const leat_buf *manifests, const char **name);

/** The N of a manifest's or a list's name; 0 for any other. */
int64_t leat__avro_version_of(const char *name);

/* What the two kinds share. `role` is the middle of the name. */
leat_error *leat__iceberg_put_avro(const leat__draft *draft, const char *role,
                                   const leat_buf *content, const char **name);
leat_error *leat__iceberg_get_avro(leat_objects *table, const char *name, leat_buf *content,
                                   leat__container *out);

#endif
