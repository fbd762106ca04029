#include "lake/sink/imported.h"

#include "base/text.h"
#include "lake/rows/row.h"
#include "lake/sink/owner.h"
#include "lake/sink/slice.h"

#define LANE_RETRY_MS 3000
#define KEYS_AT_A_TIME 4096
#define BUCKET_DIGITS 8

leat_error *leat__imported_check(const leat__lake *lake, leat_objects *table,
                                 leat__inventory *inventory)
{
    leat_error *error = leat__owner_check_writer(lake, table, true);
    if (error || (error = leat__inventory_update(inventory, table))) return error;
    const leat__kept_commit *latest = leat__inventory_latest(inventory);
    return latest && *latest->notes.previous ? NULL : leat__not_imported_yet(table);
}

leat_error *leat__imported_schema(const leat__lake *lake, leat__intake *intake)
{
    leat_objects *table = NULL;
    leat__inventory inventory = {0};
    leat_error *error = leat__lake_open_storage(lake, LANE_RETRY_MS, &table);
    if (!error) error = leat__imported_check(lake, table, &inventory);
    if (!error)
        error = leat__intake_resume(intake,
                                    leat_text(leat__inventory_latest(&inventory)->notes.schema));
    leat__inventory_release(&inventory);
    leat_objects_close(table);
    return error;
}

/* -1 unless it is a base file that the table has now. */
static int64_t bucket_of(const leat__stock *file)
{
    int64_t bucket = -1;
    if (file->kind == LEAT__STOCK_BASE && !file->removed)
        leat__whole_number((leat_bytes){leat__path_name(file->path), BUCKET_DIGITS}, &bucket);
    return bucket;
}

/* The writer's first file from the index `at` on; or NULL. */
static const leat__stock *find_file(const leat__inventory *inventory, const leat__lake *lake,
                                    int32_t writer, size_t at)
{
    for (; at < inventory->file_count; at++) {
        int64_t bucket = bucket_of(&inventory->files[at]);
        if (bucket >= 0 && bucket % lake->spec.options.writers == writer)
            return &inventory->files[at];
    }
    return NULL;
}

static leat_error *store_slice(const leat__stock *found, leat__groups *groups, leat_arena *scratch)
{
    leat__lake_file file = LEAT__SINK__FILE__INIT;
    file.staged = file.path = (char *)found->path;
    file.bytes = found->bytes;
    file.rows = found->rows;
    file.checksum = found->checksum;
    leat__lake_slice *slice = leat__slice_new(scratch, found->added, 0);
    if (!slice) return leat_error_no_memory();
    slice->base_file = &file;
    leat__groups_put(groups, leat__path_partition(found->path), (uint32_t)bucket_of(found), slice,
                     scratch);
    return NULL;
}

leat_error *leat__imported_slices(const leat__lake *lake, leat_context *context,
                                  leat__groups *groups)
{
    if (!groups->store || leat_store_get(groups->store, LEAT__IMPORTED_KEY).data) return NULL;
    leat_store_put(groups->store, LEAT__IMPORTED_KEY, LEAT_LITERAL(""));
    leat_objects *table = NULL;
    leat__inventory inventory = {0};
    leat_error *error = leat__lake_open_storage(lake, LANE_RETRY_MS, &table);
    if (!error) error = leat__imported_check(lake, table, &inventory);
    const leat__stock *file;
    for (size_t at = 0;
         !error && (file = find_file(&inventory, lake, leat_context_partition(context), at));
         at = (size_t)(file - inventory.files) + 1)
        error = store_slice(file, groups, leat_scratch(context));
    leat__inventory_release(&inventory);
    leat_objects_close(table);
    return error;
}

static leat_error *open_keys(leat__imported_keys *keys, const leat__lake *lake)
{
    leat__schema *whole = NULL;
    leat_error *error = leat__lake_open_storage(lake, LANE_RETRY_MS, &keys->table);
    if (error || (error = leat__imported_check(lake, keys->table, &keys->inventory))) return error;
    const char *text = leat__inventory_latest(&keys->inventory)->notes.schema;
    if ((error = leat__schema_parse(leat_text(text), NULL, &whole))) return error;
    leat__column columns[2] = {{LEAT__KEY_COLUMN, LEAT__COLUMN_STRING, .nullable = true}};
    leat__column root = {"keys", LEAT__COLUMN_STRUCT, .children = columns, .child_count = 1};
    const char *ordering = lake->spec.options.ordering;
    size_t at = ordering ? leat__column_find(&whole->root, ordering) : SIZE_MAX;
    if (at != SIZE_MAX) columns[root.child_count++] = whole->root.children[at];
    error = leat__schema_new(&root, &keys->schema);
    leat__schema_free(whole);
    return error;
}

static leat_error *seek(leat__imported_keys *keys, const leat__stock *file, uint64_t rows)
{
    leat_error *error = NULL;
    if (keys->file != file || keys->rows > rows) {
        leat__parquet_reader_free(keys->reader);
        keys->reader = NULL;
        keys->file = file;
        keys->rows = 0;
        leat__blob blob = leat__blob_of_object(keys->table, file->path, file->bytes);
        error = leat__parquet_reader_new(&blob, keys->schema, &keys->reader);
    }
    for (leat_bytes row; !error && keys->rows < rows; keys->rows++)
        error = leat__parquet_read(keys->reader, &row);
    return error;
}

static leat_error *visit_some(leat__imported_keys *keys, leat__key_visitor *visit, void *user)
{
    const leat__column *root = &keys->schema->root;
    for (size_t i = 0; i < KEYS_AT_A_TIME && keys->rows < keys->file->rows; i++, keys->rows++) {
        leat_bytes row, cells[2];
        int64_t order = 0;
        leat_error *error = leat__parquet_read(keys->reader, &row);
        if (error) return error;
        if (!row.data || !leat__row_split(keys->schema, row, cells, root->child_count))
            return leat__lake_format_error(keys->file->path, 0);
        if (root->child_count > 1) leat__cell_integer(&root->children[1], cells[1], &order);
        visit(leat__cell_bytes(root->children, cells[0]), leat__path_partition(keys->file->path),
              order, user);
    }
    return NULL;
}

/* A place is the number of rows that have been visited, as Java's long, and their file's path. */
static leat_error *go_on(leat__imported_keys *keys, const leat__lake *lake, int32_t writer,
                         leat_arena *scratch, leat_bytes *place, leat__key_visitor *visit,
                         void *user)
{
    int64_t rows = 0;
    const char *path = "";
    if (place->size > sizeof rows) {
        leat_int64_decode((leat_bytes){place->data, sizeof rows}, &rows);
        path = leat_arena_printf(scratch, "%.*s", (int)(place->size - sizeof rows),
                                 (const char *)place->data + sizeof rows)
                   .data;
    }
    if (!path) return leat_error_no_memory();
    const leat__stock *file =
        find_file(&keys->inventory, lake, writer, leat__inventory_seek(&keys->inventory, path));
    if (file && (uint64_t)rows == file->rows && *path) {
        file =
            find_file(&keys->inventory, lake, writer, (size_t)(file - keys->inventory.files) + 1);
        rows = 0;
    }
    *place = LEAT_NULL;
    if (!file) return NULL;
    leat_error *error = seek(keys, file, (uint64_t)rows);
    if (error || (error = visit_some(keys, visit, user))) return error;
    leat_buf next = leat_arena_buf(scratch);
    leat_buf_append(&next, leat_int64_encode(scratch, (int64_t)keys->rows));
    leat_buf_append(&next, leat_text(file->path));
    *place = leat_buf_bytes(&next);
    return scratch->failed ? leat_error_no_memory() : NULL;
}

leat_error *leat__imported_keys_next(leat__imported_keys *keys, const leat__lake *lake,
                                     int32_t writer, leat_arena *scratch, leat_bytes *place,
                                     leat__key_visitor *visit, void *user)
{
    leat_error *error = keys->schema ? NULL : open_keys(keys, lake);
    if (!error) error = go_on(keys, lake, writer, scratch, place, visit, user);
    if (error || !place->data) leat__imported_keys_release(keys);
    return error;
}

void leat__imported_keys_release(leat__imported_keys *keys)
{
    leat__parquet_reader_free(keys->reader);
    leat__schema_free(keys->schema);
    leat__inventory_release(&keys->inventory);
    leat_objects_close(keys->table);
    *keys = (leat__imported_keys){0};
}
