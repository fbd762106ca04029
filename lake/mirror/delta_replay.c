/* The table as of a version, from the entries back to a checkpoint. They are read newest first, so
 * only the paths that they remove are held in memory. No path is added again once it is removed.
 *
 * A checkpoint has no tombstones: they are for Delta's own cleaning, which never runs here. */
#include "lake/mirror/delta_log.h"

#include "base/error.h"
#include "base/text.h"
#include "base/url.h"
#include "lake/hudi/container.h"
#include "lake/json.h"
#include "lake/parquet/parquet.h"
#include <stdlib.h>

/* clang-format off */
#define FIELD(name, type) "{\"name\":\"" name "\",\"type\":" AVRO_MAYBE(type) ",\"default\":null}"
#define AND(name, type) "," FIELD(name, type)
#define RECORD(name, fields) "{\"type\":\"record\",\"name\":\"" name "\",\"fields\":[" fields "]}"
#define TEXTS AVRO_MAP(AVRO_MAYBE(AVRO_TEXT))

static const char row_schema[] = RECORD("checkpoint",
    FIELD("txn", RECORD("txn",
        FIELD("appId", AVRO_TEXT) AND("version", "\"long\"") AND("lastUpdated", "\"long\"")))
    AND("add", RECORD("add",
        FIELD("path", AVRO_TEXT) AND("partitionValues", TEXTS) AND("size", "\"long\"")
        AND("modificationTime", "\"long\"") AND("dataChange", "\"boolean\"") AND("tags", TEXTS)
        AND("stats", AVRO_TEXT)))
    AND("remove", RECORD("remove",
        FIELD("path", AVRO_TEXT) AND("deletionTimestamp", "\"long\"")
        AND("dataChange", "\"boolean\"")))
    AND("metaData", RECORD("metaData",
        FIELD("id", AVRO_TEXT) AND("name", AVRO_TEXT) AND("description", AVRO_TEXT)
        AND("format", RECORD("format", FIELD("provider", AVRO_TEXT) AND("options", TEXTS)))
        AND("schemaString", AVRO_TEXT) AND("partitionColumns", AVRO_LIST(AVRO_MAYBE(AVRO_TEXT)))
        AND("configuration", TEXTS) AND("createdTime", "\"long\"")))
    AND("protocol", RECORD("protocol",
        FIELD("minReaderVersion", "\"int\"") AND("minWriterVersion", "\"int\""))));
/* clang-format on */

typedef struct replay {
    leat__look *look;
    leat__action_visitor *visit;
    void *user;
    leat__schema *columns;
    leat_avro_schema *schema;
    leat_buf removed; /* Of paths, as they are written; sorted between entries. */
    size_t sorted;
    bool has_metadata, has_protocol;
    leat_arena arena, scratch;
    leat__parquet_writer *writer; /* Of a new checkpoint. */
} replay;

static int by_bytes(const void *a, const void *b)
{
    return leat_bytes_compare(*(const leat_bytes *)a, *(const leat_bytes *)b);
}

static bool is_first(leat_avro action, const char *name, bool *seen)
{
    if (*seen || leat_avro_field(action, name).kind != LEAT_AVRO_RECORD) return false;
    return *seen = true;
}

static leat_error *consider(replay *self, leat_avro action)
{
    leat_bytes url;
    if (is_first(action, "metaData", &self->has_metadata) ||
        is_first(action, "protocol", &self->has_protocol))
        return self->visit(action, NULL, self->user);
    if (!leat_avro_to_bytes(leat_avro_field(leat_avro_field(action, "add"), "path"), &url) ||
        (self->sorted && bsearch(&url, self->removed.data, self->sorted, sizeof url, by_bytes)))
        return NULL;
    leat_bytes path = leat__percent_decode(&self->scratch, url, false);
    if (path.data) return self->visit(action, path.data, self->user);
    if (self->scratch.failed) return leat_error_no_memory();
    return leat_error_new(LEAT_ERR_CORRUPT, "the path %.*s has a wrong escape", LEAT_FORMAT(url));
}

static leat_error *read_line(replay *self, leat_bytes text)
{
    leat_json line;
    leat_avro action;
    leat_bytes path;
    leat_arena_reset(&self->scratch);
    leat_error *error = leat_json_parse(text, &line);
    if (error || leat_json_field(line, "commitInfo").type) return error;
    leat_json removed = leat_json_field(leat_json_field(line, "remove"), "path");
    if (leat_json_to_string(removed, &self->scratch, &path)) {
        path = leat_arena_copy(&self->arena, path);
        leat_buf_append(&self->removed, (leat_bytes){&path, sizeof path});
        return path.data && !self->removed.failed ? NULL : leat_error_no_memory();
    }
    error = leat_avro_from_json(self->schema, line, &self->scratch, &action);
    return error ? error : consider(self, action);
}

static leat_error *read_entry(replay *self, int64_t version)
{
    const char *name = leat__delta_name(&self->arena, version, LEAT__DELTA_ENTRY);
    leat_buf content = {0};
    leat_error *error = leat__get_all(self->look->table, name, &content);
    for (leat_bytes rest = leat_buf_bytes(&content); rest.size && !error;)
        error = read_line(self, leat__next_field(&rest, '\n'));
    leat_buf_free(&content);
    if (leat_error_get_code(error) == LEAT_ERR_BAD_RECORD)
        return leat_error_wrap(leat__error_recode(error, LEAT_ERR_CORRUPT), "%s is damaged", name);
    if (self->removed.size > self->sorted * sizeof(leat_bytes)) {
        self->sorted = self->removed.size / sizeof(leat_bytes);
        qsort(self->removed.data, self->sorted, sizeof(leat_bytes), by_bytes);
    }
    return error;
}

static leat_error *read_checkpoint(replay *self, const leat__delta_log *log, int64_t version)
{
    const char *name = leat__delta_name(&self->arena, version, LEAT__DELTA_CHECKPOINT);
    if (!name) return leat_error_no_memory();
    leat__blob blob = leat__blob_of_object(self->look->table, name,
                                           leat__listing_find(log->listing, name)->bytes);
    leat__parquet_reader *reader = NULL;
    leat_error *error = leat__parquet_reader_new(&blob, self->columns, &reader);
    leat_bytes row;
    while (!error && !(error = leat__parquet_read(reader, &row)) && row.data) {
        leat_avro action;
        leat_arena_reset(&self->scratch);
        error = leat_avro_decode(self->schema, row, &self->scratch, &action);
        if (!error) error = consider(self, action);
    }
    leat__parquet_reader_free(reader);
    return error;
}

static leat_error *begin(replay *self)
{
    leat_error *error = leat__schema_parse(leat_text(row_schema), NULL, &self->columns);
    return error ? error : leat_avro_schema_parse(leat_text(row_schema), NULL, &self->schema);
}

static leat_error *run(replay *self, const leat__delta_log *log, int64_t version)
{
    int64_t checkpoint = leat__delta_checkpoint_before(log, version);
    leat_error *error = NULL;
    for (; version > checkpoint && !error; version--)
        error = read_entry(self, version);
    if (!error && checkpoint >= 0) error = read_checkpoint(self, log, checkpoint);
    if (error || (self->has_metadata && self->has_protocol)) return error;
    return leat_error_new(LEAT_ERR_CORRUPT, "it has lost its schema or its protocol");
}

static void end(replay *self)
{
    leat__parquet_writer_free(self->writer);
    leat__schema_free(self->columns);
    leat_avro_schema_free(self->schema);
    leat_buf_free(&self->removed);
    leat__arena_release(&self->arena);
    leat__arena_release(&self->scratch);
}

leat_error *leat__delta_replay(leat__look *look, const leat__delta_log *log, int64_t version,
                               leat__action_visitor *visit, void *user)
{
    replay self = {.look = look, .visit = visit, .user = user};
    leat_error *error = begin(&self);
    if (!error) error = run(&self, log, version);
    end(&self);
    return error;
}

static leat_error *write_row(leat_avro action, const char *path, void *user)
{
    replay *self = user;
    leat_bytes row;
    if (path && !leat_avro_set(leat_avro_field(action, "add"), "dataChange", leat_avro_bool(false)))
        return leat_error_new(LEAT_ERR_CORRUPT, "the action that adds %s is damaged", path);
    leat_error *error = leat_avro_encode(self->schema, action, &self->scratch, &row);
    return error ? error : leat__parquet_write(self->writer, LEAT_LITERAL(""), row);
}

static leat_error *gather(leat_bytes piece, void *user)
{
    leat_buf_append(user, piece);
    return ((leat_buf *)user)->failed ? leat_error_no_memory() : NULL;
}

/* One that exists is never replaced, since it is read by ranges. */
leat_error *leat__delta_write_checkpoint(leat__look *look, const leat__delta_log *log,
                                         int64_t version)
{
    replay self = {.look = look, .visit = write_row, .user = &self};
    const char *name = leat__delta_name(look->arena, version, LEAT__DELTA_CHECKPOINT);
    leat_buf content = {0};
    bool created;
    leat_error *error = name ? begin(&self) : leat_error_no_memory();
    if (!error)
        error = leat__parquet_writer_new(&(leat__parquet_options){.schema = self.columns,
                                                                  .outlet = {gather, &content},
                                                                  .compression = LEAT_LAKE_SNAPPY},
                                         &self.writer);
    if (!error) error = run(&self, log, version);
    if (!error) error = leat__parquet_finish(self.writer, &(leat__parquet_summary){0});
    if (!error) error = leat_objects_create(look->table, name, leat_buf_bytes(&content), &created);
    end(&self);
    leat_buf_free(&content);
    return error;
}
