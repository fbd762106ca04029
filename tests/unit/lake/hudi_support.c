#include "tests/unit/lake/hudi_support.h"

#include "base/binary.h"
#include "lake/parquet/parquet.h"
#include <stdlib.h>

#define TEXT(...) ((const char *)leat_arena_printf(&rows_arena, __VA_ARGS__).data)

enum {
    MOST_OBJECTS = 100,
    MOST_ROWS = 20
};

struct hudi_fixture hudi;

/* In the order of their names. */
static struct object {
    const char *name;
    leat_bytes content;
} objects[MOST_OBJECTS];
static size_t object_count;
static leat_buf stats;

static struct object *find(const char *name)
{
    for (size_t i = 0; i < object_count; i++)
        if (strcmp(objects[i].name, name) == 0) return &objects[i];
    return NULL;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void hudi_put(const char *name, leat_bytes content)
{
    cr_assert_lt(object_count, MOST_OBJECTS);
    struct object *object = find(name);
    if (!object) object = &objects[object_count++];
    *object = (struct object){TEXT("%s", name), leat_arena_copy(&rows_arena, content)};
    qsort(objects, object_count, sizeof *objects, compare_names);
}

leat_bytes hudi_get(const char *name)
{
    const struct object *object = find(name);
    return object ? object->content : LEAT_NULL;
}

void hudi_delete(const char *part)
{
    size_t kept = 0;
    for (size_t i = 0; i < object_count; i++)
        if (!strstr(objects[i].name, part)) objects[kept++] = objects[i];
    cr_assert_lt(kept, object_count, "no object has '%s'", part);
    object_count = kept;
}

static leat_error *get(const char *name, uint64_t offset, uint64_t size, leat_buf *out, void *user)
{
    (void)user;
    hudi.gets++;
    leat_bytes content = hudi_get(name);
    if (!content.data) return leat_error_new(LEAT_ERR_NOT_FOUND, "there is no %s", name);
    if (offset > content.size) offset = content.size;
    if (size > content.size - offset) size = content.size - offset;
    leat_buf_append(out, (leat_bytes){(const char *)content.data + offset, size});
    return NULL;
}

static leat_error *list(const char *prefix, leat_object_visitor *visit, void *visit_user,
                        void *user)
{
    (void)user;
    void (*interlude)(void) = hudi.before_listing_files;
    if (!*prefix && interlude) {
        hudi.before_listing_files = NULL;
        interlude();
    }
    leat_error *error = NULL;
    for (size_t i = 0; i < object_count && !error; i++)
        if (strncmp(objects[i].name, prefix, strlen(prefix)) == 0)
            error = visit(objects[i].name, objects[i].content.size, visit_user);
    return error;
}

static leat_error *refuse_removal(const char *name, void *user)
{
    (void)user;
    return leat_error_new(LEAT_ERR_DENIED, "a reader changed %s", name);
}

static leat_error *refuse_put(const char *name, leat_bytes content, bool *created, void *user)
{
    (void)content;
    (void)created;
    return refuse_removal(name, user);
}

void hudi_properties(const char *lines)
{
    hudi_put(".hoodie/hoodie.properties",
             leat_text(TEXT("hoodie.table.name=t\nhoodie.table.type=MERGE_ON_READ\n"
                            "hoodie.table.version=6\nhoodie.table.precombine.field=ts\n%s",
                            lines)));
}

void hudi_begin(void)
{
    rows_ok(leat_objects_new(
        "memory://t",
        LEAT_OBJECTS_BACKEND(.put = refuse_put, .get = get, .remove = refuse_removal, .list = list),
        NULL, &hudi.objects));
    hudi.columns = FIELD("id", "'string'") "," FIELD("ts", "'long'");
    hudi_properties("");
}

void hudi_end(void)
{
    leat_objects_close(hudi.objects);
    leat_buf_free(&hudi.block);
    leat_buf_free(&stats);
    rows_release();
}

static const leat__schema *own_schema(void)
{
    return rows_schema(TEXT(RECORD("%s"), hudi.columns));
}

static const leat__schema *full_schema(void)
{
    leat__schema *schema = NULL;
    rows_ok(leat__schema_with_meta(own_schema(), &schema));
    return rows_keep(schema);
}

typedef struct row {
    char key;
    long ts;
    bool deleted;
} row;

static bool next_row(const char **rows, row *out)
{
    char *end;
    if (!**rows) return false;
    *out = (row){.key = **rows, .ts = strtol(*rows + 1, &end, 10)};
    out->deleted = *end == '!';
    *rows = end + strspn(end, "! ");
    return true;
}

static leat_bytes avro_of(const leat__schema *schema, const char *instant, row each)
{
    return rows_avro(schema->text,
                     TEXT("{'_hoodie_commit_time':'%s','_hoodie_record_key':'%c','id':'%c',"
                          "'ts':%ld%s}",
                          instant, each.key, each.key, each.ts,
                          each.deleted ? ",'_hoodie_is_deleted':true" : ""));
}

static const char *add_file(const char *name, leat_buf *content)
{
    hudi_put(name, leat_buf_bytes(content));
    leat_buf_printf(&stats, "%s{\"path\":\"%s\",\"fileSizeInBytes\":%zu}", stats.size ? "," : "",
                    name, content->size);
    leat_buf_clear(content);
    return name;
}

static leat_error *append(leat_bytes piece, void *file)
{
    leat_buf_append(file, piece);
    return NULL;
}

void hudi_base(const char *group, const char *instant, const char *rows)
{
    leat_buf file = leat_arena_buf(&rows_arena);
    leat__parquet_options options = {.schema = full_schema(), .outlet = {append, &file}};
    leat__parquet_writer *writer = NULL;
    leat__parquet_summary summary;
    rows_ok(leat__parquet_writer_new(&options, &writer));
    for (row each; next_row(&rows, &each);)
        rows_ok(
            leat__parquet_write(writer, LEAT_LITERAL(""), avro_of(options.schema, instant, each)));
    rows_ok(leat__parquet_finish(writer, &summary));
    leat__parquet_writer_free(writer);
    add_file(TEXT("%s_0-0-0_%s.parquet", group, instant), &file);
}

static void put_number(leat_buf *out, uint64_t number, int size)
{
    while (size--)
        leat_buf_append(out, (leat_bytes){&(uint8_t){(uint8_t)(number >> size * 8)}, 1});
}

static void put_sized(leat_buf *out, leat_bytes bytes, int size)
{
    put_number(out, bytes.size, size);
    leat_buf_append(out, bytes);
}

void hudi_block(int type, const char *instant, int key, const char *value, leat_bytes content)
{
    leat_buf body = leat_arena_buf(&rows_arena);
    put_number(&body, LEAT__LOG_FORMAT, 4);
    put_number(&body, (uint64_t)type, 4);
    put_number(&body, 2, 4);
    put_number(&body, LEAT__HEADER_INSTANT, 4);
    put_sized(&body, leat_text(instant), 4);
    put_number(&body, (uint64_t)key, 4);
    put_sized(&body, leat_text(value), 4);
    put_sized(&body, content, 8);
    put_number(&body, 0, 4);
    put_number(&body, body.size + 14, 8);
    leat_buf_append(&hudi.block, LEAT_LITERAL(LEAT__LOG_MAGIC));
    put_sized(&hudi.block, leat_buf_bytes(&body), 8);
}

void hudi_records(const char *instant, const char *rows)
{
    const leat__schema *schema = full_schema();
    leat_buf records = leat_arena_buf(&rows_arena), content = records;
    size_t count = 0;
    for (row each; next_row(&rows, &each); count++)
        put_sized(&records, avro_of(schema, instant, each), 4);
    put_number(&content, LEAT__LOG_CONTENT_VERSION, 4);
    put_number(&content, count, 4);
    leat_buf_append(&content, leat_buf_bytes(&records));
    hudi_block(LEAT__BLOCK_AVRO, instant, LEAT__HEADER_SCHEMA, schema->text,
               leat_buf_bytes(&content));
}

void hudi_deletes(const char *instant, const char *rows)
{
    leat_buf array = leat_arena_buf(&rows_arena), content = array;
    for (row each; next_row(&rows, &each);) {
        /* A block of one item: the key, an empty partition, and the branch. */
        char item[7 + LEAT__BINARY_VARINT_BYTES] = {2, 2, 2, each.key, 2, 0, each.ts ? 6 : 4};
        size_t size = (size_t)(leat__binary_put_long(item + 7, each.ts) - item);
        leat_buf_append(&array, (leat_bytes){item, size});
    }
    put_number(&array, 0, 1);
    put_number(&content, LEAT__LOG_CONTENT_VERSION, 4);
    put_sized(&content, leat_buf_bytes(&array), 4);
    hudi_block(LEAT__BLOCK_DELETE, instant, LEAT__HEADER_SCHEMA, "{}", leat_buf_bytes(&content));
}

const char *hudi_log(const char *group, const char *slice, int version)
{
    return add_file(TEXT(".%s_%s.log.%d_0-0-0", group, slice, version), &hudi.block);
}

void hudi_commit(const char *instant)
{
    leat_buf schema = leat_arena_buf(&rows_arena);
    leat_json_put_string(&schema, NULL, leat_text(own_schema()->text));
    hudi_put(TEXT(".hoodie/%s.deltacommit", instant),
             leat_text(TEXT("{\"partitionToWriteStats\":{\"\":[%.*s]},"
                            "\"extraMetadata\":{\"schema\":%.*s}}",
                            LEAT_FORMAT(stats), LEAT_FORMAT(schema))));
    leat_buf_clear(&stats);
}

void hudi_fail(const char *instant)
{
    hudi_put(TEXT(".hoodie/%s.deltacommit.inflight", instant), LEAT_LITERAL(""));
    leat_buf_clear(&stats);
}

static leat_error *read_rows(leat_lake_view *view, const char **rows)
{
    const char *texts[MOST_ROWS];
    size_t count = 0;
    leat_error *error;
    for (bool found; !(error = leat_lake_view_next(view, &found)) && found;) {
        leat_avro each;
        rows_ok(leat_lake_view_row(view, &each));
        cr_assert_lt(count, MOST_ROWS);
        texts[count++] = TEXT("%.*s%lld", LEAT_FORMAT(leat_avro_field(each, "id").bytes),
                              (long long)leat_avro_field(each, "ts").integer);
    }
    qsort(texts, count, sizeof *texts, compare_names);
    *rows = "";
    for (size_t i = 0; i < count; i++)
        *rows = TEXT("%s%s%s", *rows, i ? " " : "", texts[i]);
    return error;
}

leat_error *hudi_read(const leat_lake_query *query, const char **rows)
{
    leat_lake_table *table = NULL;
    leat_lake_view *view = NULL;
    leat_error *error = leat_lake_open(hudi.objects, &table);
    if (!error) error = leat_lake_view_new(table, query, &view);
    if (!error) error = read_rows(view, rows);
    leat_lake_view_free(view);
    leat_lake_close(table);
    return error;
}
