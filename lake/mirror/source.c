#include "lake/mirror/source.h"

#include "base/error.h"
#include "base/text.h"
#include "base/url.h"
#include "lake/hudi/properties.h"
#include "lake/listing.h"
#include "lake/rows/columns.h"
#include "lake/sink/slice.h"
#include <inttypes.h>
#include <stdio.h>

#define NO_VALUE "__HIVE_DEFAULT_PARTITION__"
/* Beyond this, the second format reads footers again. Only a large table's first update does. */
#define MOST_MEASURE_BYTES ((size_t)32 << 20)

void leat__source_release(leat__source *source)
{
    leat__schema_free(source->schema);
    leat__arena_release(&source->arena);
    leat__arena_release(&source->measures);
    leat__arena_release(&source->scratch);
}

void leat__source_uuid(const leat__inventory *inventory, char out[LEAT__UUID_BYTES])
{
    char id[LEAT__FILE_ID_BYTES];
    leat__file_id(leat_text(leat__inventory_latest(inventory)->notes.identity), -1, id);
    snprintf(out, LEAT__UUID_BYTES, "%.*s", LEAT__UUID_BYTES - 1, id);
}

static leat_error *start(leat__source *source)
{
    leat__properties properties;
    leat_error *error = leat__properties_load(source->table, &source->arena, &properties);
    if (error) return error;
    const char *names = leat__property(properties, "hoodie.table.partition.fields");
    source->partition_names = names ? names : "";
    source->partition_count = 0;
    for (leat_bytes rest = leat_text(names); rest.size; leat__next_field(&rest, ','))
        source->partition_count++;
    source->partitions =
        leat__arena_array(&source->arena, source->partition_count + 1, sizeof(void *));
    source->measured = leat__arena_array(&source->arena, source->inventory->file_count + 1,
                                         sizeof *source->measured);
    return source->arena.failed ? leat_error_no_memory() : NULL;
}

/* Ids follow from paths, so they stay those of the files. */
static leat_error *parse_visible(const char *text, leat_arena *arena, leat__schema **out)
{
    leat__schema *whole = NULL;
    leat_error *error = leat__schema_parse(leat_text(text), NULL, &whole);
    if (error) return error;
    leat__column root = whole->root;
    leat__column *columns = leat__arena_array(arena, root.child_count, sizeof *columns);
    root.children = columns;
    root.child_count = 0;
    for (size_t i = 0; columns && i < whole->root.child_count; i++)
        if (!leat__is_hudi_name(whole->root.children[i].name))
            columns[root.child_count++] = whole->root.children[i];
    error = columns ? leat__schema_new(&root, out) : leat_error_no_memory();
    leat__schema_free(whole);
    return error;
}

static leat_error *find_partitions(leat__source *source)
{
    const leat__column *root = &source->schema->root;
    leat_bytes rest = leat_text(source->partition_names);
    for (size_t i = 0; i < source->partition_count; i++) {
        leat_bytes name = leat__next_field(&rest, ',');
        if (!(name = leat_arena_printf(&source->scratch, "%.*s", LEAT_FORMAT(name))).data)
            return leat_error_no_memory();
        size_t index = leat__column_find(root, name.data);
        if (index == SIZE_MAX)
            return leat_error_new(LEAT_ERR_CORRUPT, "it lacks the partition column '%.*s'",
                                  LEAT_FORMAT(name));
        source->partitions[i] = &root->children[index];
    }
    return NULL;
}

leat_error *leat__source_enter(leat__source *source, const leat__step *step)
{
    leat_error *error = source->measured ? NULL : start(source);
    if (error || (source->schema && source->schema_hash == step->to.schema)) return error;
    leat__schema_free(source->schema);
    source->schema = NULL;
    error = parse_visible(step->commit->notes.schema, &source->scratch, &source->schema);
    if (!error) error = find_partitions(source);
    source->schema_hash = error ? 0 : step->to.schema;
    return leat_error_wrap(leat__error_recode(error, LEAT_ERR_CORRUPT),
                           "the schema of the commit %s", step->commit->time);
}

static leat_error *read_partition(leat__source *source, const char *path, leat_bytes *values)
{
    leat_bytes rest = leat__path_partition(path);
    for (size_t i = 0; i < source->partition_count; i++) {
        leat_bytes value = leat__next_field(&rest, '/'), name = leat__next_field(&value, '=');
        values[i] = leat__percent_decode(&source->scratch, value, false);
        if (source->scratch.failed) return leat_error_no_memory();
        if (!values[i].size || !leat_bytes_equal(name, leat_text(source->partitions[i]->name)))
            return leat_error_new(LEAT_ERR_CORRUPT, "the path %s has no value for '%s'", path,
                                  source->partitions[i]->name);
        if (leat_bytes_equal(values[i], LEAT_LITERAL(NO_VALUE))) values[i] = LEAT_NULL;
    }
    return NULL;
}

leat_error *leat__source_describe(leat__source *source, const leat__stock *stock, bool measure,
                                  leat__source_file *out)
{
    leat_arena_reset(&source->scratch);
    leat_bytes *values =
        leat__arena_array(&source->scratch, source->partition_count + 1, sizeof *values);
    if (!values) return leat_error_no_memory();
    *out = (leat__source_file){stock, .partition = values};
    leat_error *error = read_partition(source, stock->path, values);
    if (error || !measure) return error;

    leat__file_statistics *kept = &source->measured[stock - source->inventory->files];
    out->statistics = *kept;
    if (kept->columns) return NULL;
    bool keeps = source->measures.reserved_bytes < MOST_MEASURE_BYTES;
    leat__blob blob = leat__blob_of_object(source->table, stock->path, stock->bytes);
    error = leat__parquet_statistics(&blob, keeps ? &source->measures : &source->scratch,
                                     &out->statistics);
    if (!error && keeps) *kept = out->statistics;
    return error;
}

bool leat__is_absence(leat_error **error)
{
    if (leat_error_get_code(*error) != LEAT_ERR_NOT_FOUND) return false;
    leat_error_free(*error);
    *error = NULL;
    return true;
}

leat_error *leat__create_version(leat_objects *table, const char *name, const leat_buf *content)
{
    if (!name || content->failed) return leat_error_no_memory();
    bool created = false;
    leat_error *error = leat_objects_create(table, name, leat_buf_bytes(content), &created);
    if (error || created) return error;
    return leat_error_new(LEAT_ERR_NOT_FOUND, "%s exists, but is not listed", name);
}

leat_error *leat__delete_listed(leat_objects *table, const leat_buf *objects)
{
    leat_error *error = NULL;
    leat__listed object;
    for (size_t at = 0; at < objects->size && !error; at += sizeof object) {
        memcpy(&object, objects->data + at, sizeof object);
        error = leat_objects_delete(table, object.name);
    }
    return error;
}

leat_error *leat__foreign_metadata(leat_objects *table, const char *name)
{
    return leat_error_fix(
        leat_error_new(LEAT_ERR_DATA_LOSS, "%s has another writer: leat did not write %s",
                       leat_objects_url(table), name),
        "let engines only read this table. Then remove the folder %.*s, which leat will write "
        "anew, and any data files that the other added",
        (int)strcspn(name, "/"), name);
}

/* Commits that changed nothing may have been trimmed since the mark. */
leat_error *leat__roll_begin(const leat__inventory *inventory, leat__mark mark, leat_arena *arena,
                             leat__roll *out)
{
    const char *first = inventory->commits[0].time;
    *out = (leat__roll){inventory, strcmp(mark.instant, first) > 0 ? mark.instant : first,
                        leat__arena_array(arena, inventory->file_count + 1, sizeof(bool))};
    return out->called ? NULL : leat_error_no_memory();
}

leat_error *leat__roll_call(const leat__roll *roll, const char *path, uint64_t bytes)
{
    const leat__stock *file = leat__inventory_find(roll->inventory, path);
    if (!leat__shows(file, roll->time))
        return leat_error_new(LEAT_ERR_CORRUPT, "it names %s, which the commit %s does not have",
                              path, roll->time);
    if (file->bytes != bytes)
        return leat_error_new(LEAT_ERR_CORRUPT, "it gives %s %" PRIu64 " bytes, and not %" PRIu64,
                              path, bytes, file->bytes);
    bool *called = &roll->called[file - roll->inventory->files];
    if (*called) return leat_error_new(LEAT_ERR_CORRUPT, "it names %s twice", path);
    *called = true;
    return NULL;
}

leat_error *leat__roll_end(const leat__roll *roll)
{
    const leat__stock *files = roll->inventory->files;
    for (size_t i = 0; i < roll->inventory->file_count; i++)
        if (!roll->called[i] && leat__shows(&files[i], roll->time))
            return leat_error_new(LEAT_ERR_CORRUPT, "it lacks %s, which the commit %s has",
                                  files[i].path, roll->time);
    return NULL;
}
