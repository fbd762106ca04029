/* A new table is made in three steps, each of which may be repeated:
 *
 *   1. Its owner file, whose identity begins with the instant of its first commit.
 *   2. That commit, which is empty.
 *   3. hoodie.properties. */
#include "lake/import/import.h"

#include "base/error.h"
#include "base/text.h"
#include "lake/cluster/plan.h"
#include "lake/hudi/properties.h"
#include "lake/listing.h"
#include "lake/rows/columns.h"
#include "lake/sink/owner.h"
#include "lake/sink/properties.h"
#include "lake/upkeep/tenure.h"
#include <inttypes.h>

/* A sink's rounds go by the broker's clock, and must come after the table's first instants. */
#define BACKDATING_MS 60000

static leat_error *check_empty(leat__import *import)
{
    leat__listing found;
    leat_error *error = leat__list(import->table, "", &import->arena, &found);
    if (leat_error_get_code(error) == LEAT_ERR_SETTING) {
        leat_error_free(error); /* The first write makes the folder, or fails in the same way. */
        return NULL;
    }
    if (error || !found.count) return error;
    return leat_error_fix(leat_error_new(LEAT_ERR_ARGUMENT, "%s holds '%s', and no table of leat's",
                                         leat_objects_url(import->table), found.objects->name),
                          "give an empty folder, or a table that leat wrote");
}

static leat_error *check_tenure(leat__import *import)
{
    leat_lake_table *table = NULL;
    bool is_replica = false;
    leat_error *error = leat_lake_open(import->table, &table);
    if (leat_error_get_code(error) == LEAT_ERR_NOT_FOUND && !import->has_sink) {
        leat_error_free(error);
        return NULL;
    }
    if (!error) error = leat__tenure_demand(table, &is_replica);
    if (!error && leat_lake_property(table, "hoodie.table.name"))
        import->name =
            leat__arena_string(&import->arena, leat_lake_property(table, "hoodie.table.name"));
    leat_lake_close(table);
    if (error || !is_replica) return error;
    return leat_error_fix(leat_error_new(LEAT_ERR_ARGUMENT, "the table is a replica"),
                          "import into the original, and the replica will follow");
}

leat_error *leat__import_read_table(leat__import *import)
{
    leat__owner owner;
    leat_error *error = leat__owner_read(import->table, &import->arena, &owner);
    if (leat_error_get_code(error) == LEAT_ERR_SETTING) {
        leat_error_free(error);
        return check_empty(import);
    }
    if (error || !owner.layout) return error ? error : check_empty(import);
    import->layout = leat__layout_less_writers(owner.layout, &import->arena);
    import->identity = owner.identity;
    import->has_sink = *owner.application;
    if (!import->layout) return leat_error_no_memory();
    error = check_tenure(import);
    return error ? error : leat__inventory_update(&import->inventory, import->table);
}

/* Of items with commas between, up to the next ", ". */
static const char *const *list_at(const char *text, leat_arena *arena)
{
    const char **items = leat__arena_array(arena, (text ? strlen(text) : 0) + 2, sizeof *items);
    const char *end = text ? strstr(text, ", ") : NULL;
    leat_bytes rest = end ? (leat_bytes){text, (size_t)(end - text)} : leat_text(text);
    for (size_t i = 0; items && rest.size; i++) {
        leat_bytes item = leat__next_field(&rest, ',');
        items[i] = leat_arena_printf(arena, "%.*s", LEAT_FORMAT(item)).data;
    }
    return items;
}

static const char *after(const char *text, const char *words)
{
    const char *found = strstr(text, words);
    return found ? found + strlen(words) : NULL;
}

static void follow_table(const char *layout, leat_lake_options *options, leat_arena *arena)
{
    const char *key = after(layout, ", key "), *buckets = key ? after(key, ", ") : NULL;
    const char *const *ordering = list_at(after(layout, ", ordering "), arena);
    if (!options->type)
        options->type = leat__starts_with(layout, "merge-on-read") ? LEAT_LAKE_MERGE_ON_READ
                                                                   : LEAT_LAKE_COPY_ON_WRITE;
    if (!options->key) options->key = list_at(key, arena);
    if (!options->buckets && buckets)
        leat__whole_number((leat_bytes){buckets, strcspn(buckets, " ")}, &options->buckets);
    if (!options->ordering && ordering) options->ordering = *ordering;
    if (!options->partition_by)
        options->partition_by = list_at(after(layout, ", partitioned by "), arena);
}

static void follow_hudi(const leat_lake_table *source, const leat__column *root,
                        leat_lake_options *options, leat_arena *arena)
{
    if (!options->key)
        options->key = list_at(leat_lake_property(source, "hoodie.table.recordkey.fields"), arena);
    if (!options->partition_by)
        options->partition_by =
            list_at(leat_lake_property(source, "hoodie.table.partition.fields"), arena);
    const char *ordering = leat_lake_property(source, "hoodie.table.ordering.fields");
    if (!ordering) ordering = leat_lake_property(source, "hoodie.table.precombine.field");
    size_t at = ordering ? leat__column_find(root, ordering) : SIZE_MAX;
    if (!options->ordering && at != SIZE_MAX && options->key && *options->key)
        options->ordering = ordering;
}

/* The spec's own lists are known only once it has a schema. */
static bool is_added(const leat_lake_options *options, const char *name)
{
    for (const char *const *rule = options->partition_by; rule && *rule; rule++) {
        leat_bytes column = leat__trim((leat_bytes){*rule, strcspn(*rule, "=(")});
        if (strchr(*rule, '(') && leat_bytes_equal(column, leat_text(name))) return true;
    }
    return false;
}

static bool has_column(const leat__column *root, const char *name)
{
    for (size_t i = 0; i < root->child_count; i++)
        if (leat__names_clash(root->children[i].name, name)) return true;
    return false;
}

/* `fixed` may have no columns. They come first, and keep their types. */
static leat_error *choose_columns(leat__import *import, const leat_lake_options *options,
                                  const leat__column *fixed, const leat__column *found)
{
    size_t room = fixed->child_count + found->child_count;
    leat__column *columns = leat__arena_array(&import->arena, room + 1, sizeof *columns);
    leat__column root = {import->name, LEAT__COLUMN_STRUCT, .children = columns};
    if (!columns) return leat_error_no_memory();
    for (size_t i = 0; i < room; i++) {
        bool is_fixed = i < fixed->child_count;
        const leat__column *column =
            is_fixed ? &fixed->children[i] : &found->children[i - fixed->child_count];
        if (is_added(options, column->name) || has_column(&root, column->name)) continue;
        if (!is_fixed && (import->has_sink || import->asked.schema) &&
            !leat__is_hudi_name(column->name))
            return leat_error_fix(
                leat_error_new(LEAT_ERR_ARGUMENT,
                               "the source has the column '%s', and the %s lacks it", column->name,
                               import->has_sink ? "table" : "schema"),
                "leave it out with --without, or add it to the %s first",
                import->has_sink ? "sink's schema" : "schema");
        columns[root.child_count++] = *column;
    }
    leat_error *error = leat__schema_new(&root, &import->own);
    for (size_t i = 0; i < root.child_count; i++)
        columns[i].nullable = true;
    return error ? error : leat__schema_new(&root, &import->loose);
}

static leat_error *make_lake(leat__import *import, leat_lake_options *options, const char *schema)
{
    leat__lake *lake = &import->lake;
    options->struct_size = sizeof *options;
    options->format = LEAT_LAKE_AVRO;
    options->schema = import->own->text;
    if (options->ordering && !*options->ordering) options->ordering = NULL;
    leat_error *error = leat__table_spec_read(import->name, options, &import->arena, &lake->spec);
    if (!error) error = leat__intake_new(&lake->spec, NULL, NULL, &import->intake);
    if (!error && *schema) error = leat__intake_resume(import->intake, leat_text(schema));
    if (error) return error;
    lake->declared_schema = leat__intake_schema(import->intake)->text;
    lake->layout = leat__layout_less_writers(leat__describe_layout(&lake->spec, &import->arena),
                                             &import->arena);
    if (!lake->layout) return leat_error_no_memory();
    if (!import->layout || strcmp(import->layout, lake->layout) == 0) return NULL;
    return leat_error_fix(leat_error_new(LEAT_ERR_ARGUMENT, "the table is %s, and cannot become %s",
                                         import->layout, lake->layout),
                          "leave those options out, or import into an empty folder");
}

static leat_error *check_open_to_rows(const leat__import *import)
{
    const leat__kept_commit *latest = leat__inventory_latest(&import->inventory);
    if (import->layout && strstr(import->layout, ", key ") &&
        (import->has_sink || (latest && *latest->notes.previous)))
        return leat_error_fix(
            leat_error_new(LEAT_ERR_ARGUMENT, "the table has a key, and has been written"),
            "import into an empty folder, or send the rows through the table's sink");
    if (!import->has_sink || (latest && *latest->notes.schema)) return NULL;
    return leat_error_fix(leat_error_new(LEAT_ERR_UNAVAILABLE, "the table has no schema yet"),
                          "wait for its sink's first commit");
}

leat_error *leat__import_settle_table(leat__import *import)
{
    const leat__kept_commit *latest = leat__inventory_latest(&import->inventory);
    const char *schema = latest ? latest->notes.schema : "";
    const char *fixed_text =
        import->asked.schema && !import->has_sink ? import->asked.schema : schema;
    leat_lake_options options = import->asked;
    leat__schema *fixed = NULL;
    leat__column found;
    const char *const *folders = NULL;
    leat_error *error = check_open_to_rows(import);
    if (error || (error = leat__import_find_columns(import, &found, &folders))) return error;
    if (import->layout)
        follow_table(import->layout, &options, &import->arena);
    else if (import->hudi)
        follow_hudi(import->hudi, &found, &options, &import->arena);
    if (!options.partition_by) options.partition_by = folders;
    if (import->arena.failed) return leat_error_no_memory();
    if (*fixed_text) error = leat__schema_parse(leat_text(fixed_text), import->name, &fixed);
    if (!error)
        error = choose_columns(import, &options, fixed ? &fixed->root : &(leat__column){0}, &found);
    leat__schema_free(fixed);
    if (import->has_sink) {
        leat__file_shape shape = leat__file_shape_of(latest->notes.shape, &import->arena);
        import->lake.file_bytes = shape.bytes;
        options.compression = shape.compression;
    }
    if (!error) error = make_lake(import, &options, schema);
    return leat_error_get_code(error) == LEAT_ERR_SETTING
               ? leat__error_recode(error, LEAT_ERR_ARGUMENT)
               : error;
}

static leat_error *make_owner(leat__import *import)
{
    char first[LEAT__INSTANT_BYTES];
    leat__instant_format((import->now_ms - BACKDATING_MS) / 1000 * 1000, first);
    leat__owner owner = {
        .application = "",
        .layout = import->lake.layout,
        .identity = leat_arena_printf(&import->arena, "%s-%016" PRIx64, first, import->random).data,
        .is_imported = true};
    leat_error *error =
        owner.identity ? leat__owner_create(import->table, LEAT__OWNER_FILE, &import->arena, &owner)
                       : leat_error_no_memory();
    if (error) return error;
    if (*owner.application || strcmp(owner.layout, import->lake.layout) != 0)
        return leat__second_writer(import->table, "it has just been made as %s", owner.layout);
    import->layout = owner.layout;
    import->identity = owner.identity;
    return NULL;
}

static leat_error *create(leat_objects *table, const char *name, const leat_buf *content)
{
    if (!name || content->failed) return leat_error_no_memory();
    return leat_objects_create(table, name, leat_buf_bytes(content), &(bool){false});
}

leat_error *leat__import_make_table(leat__import *import)
{
    const leat__lake *lake = &import->lake;
    leat_error *error = import->layout ? NULL : make_owner(import);
    if (error || import->has_sink) return error;
    if ((error = leat__inventory_update(&import->inventory, import->table))) return error;
    leat_buf content = leat_arena_buf(&import->arena);
    if (!import->inventory.commit_count) {
        char first[LEAT__INSTANT_BYTES];
        if (!leat__instant_take(import->identity, first))
            return leat__lake_format_error(LEAT__OWNER_FILE, 0);
        leat__commit_write(
            (leat__commit_notes){.schema = lake->declared_schema, .identity = import->identity},
            &(leat__commit_facts){.operation = "BULK_INSERT"}, &content);
        error = create(import->table,
                       leat__import_instant_file(import, first, LEAT__INSTANT_COMPLETED), &content);
    }
    content = leat_arena_buf(&import->arena);
    leat__write_table_properties(lake, &content);
    if (!error) error = create(import->table, LEAT__PROPERTIES_FILE, &content);
    return error ? error : leat__inventory_update(&import->inventory, import->table);
}
