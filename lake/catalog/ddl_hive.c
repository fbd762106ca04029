/* Hive's dialect, and Spark's, which quotes alike. */
#include "lake/catalog/ddl.h"

#include "base/buf.h"
#include "base/text.h"
#include "base/url.h"
#include <strings.h>

#define NO_VALUE "__HIVE_DEFAULT_PARTITION__"
#define HIVE_PARQUET "org.apache.hadoop.hive.ql.io.parquet."
#define SPARK_SCHEMA "'spark.sql.sources.schema."
#define UNFIT(...)                                                                                 \
    leat_error_fix(leat_error_new(LEAT_ERR_VERSION, __VA_ARGS__), "register it with Spark")

enum {
    MOST_NAME_BYTES = 253,     /* The metastore's 256, less "_ro". */
    PROPERTY_BYTES = 4000,     /* Its limit for a value. */
    PARTITIONS_AT_A_TIME = 100 /* In one statement. */
};

/* One of the tables that stand for a Hudi table. */
typedef struct face {
    const char *suffix;
    bool skips_logs, merges_logs;
} face;

static const face *faces_of(const leat_lake_table *table)
{
    static const face copy_on_write[] = {{.suffix = ""}, {0}};
    static const face merge_on_read[] = {
        {"_ro", .skips_logs = true}, {"_rt", .merges_logs = true}, {0}};
    const char *type = leat_lake_property(table, "hoodie.table.type");
    return type && strcasecmp(type, "MERGE_ON_READ") == 0 ? merge_on_read : copy_on_write;
}

/* Shells count both kinds of quote, or none, to find the ';' that ends a statement. And both
 * engines replace ${...} even in a literal. */
static void put_escaped(leat_buf *out, leat_bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = ((const uint8_t *)text.data)[i];
        if (byte < ' ' || byte == 0x7F || byte == ';' || byte == '$')
            leat_buf_printf(out, "\\%03o", byte);
        else if (byte == '\'' || byte == '"' || byte == '\\')
            leat_buf_printf(out, "\\%c", byte);
        else
            leat__buf_put(out, (char)byte);
    }
}

static void put_literal(leat_buf *out, const char *before, leat_bytes text)
{
    leat_buf_printf(out, "%s'", before);
    put_escaped(out, text);
    leat__buf_put(out, '\'');
}

/* No quoting gets another name into the metastore. Those of columns are such words too. */
static leat_error *check_word(const char *option, const char *name)
{
    size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    if (!name[size] && size <= MOST_NAME_BYTES) return NULL;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_SETTING, "a metastore cannot have the %s '%.300s'", option, name),
        "give --%s with up to %d letters, digits and '_'", option, MOST_NAME_BYTES);
}

static leat_error *begin(leat__ddl *ddl)
{
    leat_error *error = check_word("database", ddl->options.database);
    if (!error) error = check_word("name", ddl->options.name);
    if (!error && ddl->creates_database)
        leat_buf_printf(ddl->out, "CREATE DATABASE IF NOT EXISTS `%s`;\n", ddl->options.database);
    return error;
}

static void put_table(leat__ddl *ddl, const char *verb, const face *kind)
{
    leat_buf_printf(ddl->out, "%s `%s`.`%s%s`", verb, ddl->options.database, ddl->options.name,
                    kind->suffix);
}

leat_error *leat__ddl_for_spark(leat__ddl *ddl)
{
    leat_buf_printf(
        ddl->out, "-- Keep the long name of the provider: USING hudi rewrites hoodie.properties.\n"
                  "-- Hudi finds the columns and the partitions.\n");
    leat_error *error = begin(ddl);
    for (const face *kind = faces_of(ddl->table); !error && kind->suffix; kind++) {
        put_table(ddl, "CREATE TABLE IF NOT EXISTS", kind);
        leat_buf_printf(ddl->out,
                        " USING org.apache.hudi\nOPTIONS ('hoodie.datasource.query.type' = '%s')",
                        kind->skips_logs ? "read_optimized" : "snapshot");
        put_literal(ddl->out, "\nLOCATION ", leat_text(ddl->options.location));
        leat_buf_printf(ddl->out, ";\n");
    }
    return error;
}

/* The columns as the metastore has them: those of the partitions come last. */
typedef struct arrangement {
    leat__column root;
    const leat__column *keys;
    size_t key_count;
} arrangement;

static leat_error *arrange(leat__ddl *ddl, arrangement *out)
{
    if (!ddl->view->schema) return UNFIT("the table has no schema yet");
    leat__column root = ddl->view->schema->root;
    size_t count = root.child_count, data_count = count;
    leat__column *columns = leat__arena_array(&ddl->arena, count, sizeof *columns);
    if (!columns) return leat_error_no_memory();
    root.children = memcpy(columns, root.children, count * sizeof *columns);
    leat_bytes fields = leat_text(leat_lake_property(ddl->table, "hoodie.table.partition.fields"));
    while (fields.size) {
        leat_bytes field = leat__trim(leat__next_field(&fields, ','));
        field = leat__next_field(&field, ':'); /* Its key generator may follow. */
        size_t i = 0;
        while (i < data_count && !leat_bytes_equal(leat_text(columns[i].name), field))
            i++;
        if (i == data_count)
            return UNFIT("the partition field '%.*s' is no top-level column", LEAT_FORMAT(field));
        leat__column key = columns[i];
        memmove(&columns[i], &columns[i + 1], (count - 1 - i) * sizeof key);
        columns[count - 1] = key;
        data_count--;
    }
    *out = (arrangement){root, columns + data_count, count - data_count};
    return NULL;
}

static void put_columns(leat_buf *out, const char *before, const leat__column *columns,
                        size_t count)
{
    for (size_t i = 0; i < count; i++) {
        leat_buf_printf(out, "%s\n  `%s` ", i ? "," : before, columns[i].name);
        leat__put_hive_type(out, &columns[i]);
    }
    if (count) leat__buf_put(out, ')');
}

/* Without these, a Spark on the same metastore reads every version of every file. */
static void put_spark_properties(leat__ddl *ddl, const arrangement *columns)
{
    leat_buf *out = ddl->out, schema = leat_arena_buf(&ddl->arena);
    leat__put_spark_type(&schema, NULL, &columns->root);
    leat_buf_printf(out, "\nTBLPROPERTIES (\n  'spark.sql.sources.provider' = 'hudi'");
    size_t parts = 0;
    for (size_t at = 0; at < schema.size; at += PROPERTY_BYTES) {
        size_t size = schema.size - at < PROPERTY_BYTES ? schema.size - at : PROPERTY_BYTES;
        leat_buf_printf(out, ",\n  " SPARK_SCHEMA "part.%zu'", parts++);
        put_literal(out, " = ", (leat_bytes){schema.data + at, size});
    }
    leat_buf_printf(out, ",\n  " SPARK_SCHEMA "numParts' = '%zu'", parts);
    for (size_t i = 0; i < columns->key_count; i++)
        leat_buf_printf(out, ",\n  " SPARK_SCHEMA "partCol.%zu' = '%s'", i, columns->keys[i].name);
    if (columns->key_count)
        leat_buf_printf(out, ",\n  " SPARK_SCHEMA "numPartCols' = '%zu'", columns->key_count);
    leat__buf_put(out, ')');
}

static void put_creation(leat__ddl *ddl, const arrangement *columns, const face *kind)
{
    leat_buf *out = ddl->out;
    leat_bytes location = leat_text(ddl->options.location);
    put_table(ddl, "CREATE EXTERNAL TABLE IF NOT EXISTS", kind);
    put_columns(out, " (", columns->root.children, columns->root.child_count - columns->key_count);
    put_columns(out, "\nPARTITIONED BY (", columns->keys, columns->key_count);
    leat_buf_printf(out,
                    "\nROW FORMAT SERDE '" HIVE_PARQUET "serde.ParquetHiveSerDe'\n"
                    "WITH SERDEPROPERTIES (\n  'serialization.format' = '1',\n"
                    "  'hoodie.query.as.ro.table' = '%s',",
                    kind->skips_logs ? "true" : "false");
    put_literal(out, "\n  'path' = ", location);
    leat_buf_printf(out,
                    ")\nSTORED AS INPUTFORMAT 'org.apache.hudi.hadoop.%sInputFormat'\n"
                    "OUTPUTFORMAT '" HIVE_PARQUET "MapredParquetOutputFormat'",
                    kind->merges_logs ? "realtime.HoodieParquetRealtime" : "HoodieParquet");
    put_literal(out, "\nLOCATION ", location);
    put_spark_properties(ddl, columns);
    leat_buf_printf(out, ";\n");
}

/* Hive resolves no escape in the value of a partition, so some cannot be written at all. */
static bool put_value(leat_buf *out, leat_bytes value)
{
    for (size_t i = 0; i < value.size; i++) {
        uint8_t byte = ((const uint8_t *)value.data)[i];
        if (byte < ' ' || byte == 0x7F || strchr("'\"\\;$", byte)) return false;
    }
    put_literal(out, "", value);
    return true;
}

/* Leaves `clause` empty for a partition that Hive must find by the name of its folder. */
static leat_error *write_partition(leat__ddl *ddl, const arrangement *columns, const char *path,
                                   leat_buf *clause)
{
    const char *encodes =
        leat_lake_property(ddl->table, "hoodie.datasource.write.partitionpath.urlencode");
    bool is_encoded = encodes && strcasecmp(encodes, "true") == 0;
    bool is_findable = is_encoded, is_written = true;
    leat_bytes rest = leat_text(path);
    for (size_t i = 0; i < columns->key_count; i++) {
        const char *name = columns->keys[i].name;
        /* Where values are not escaped, one may have several levels. */
        leat_bytes value = columns->key_count == 1 ? rest : leat__next_field(&rest, '/');
        leat_bytes unnamed = value;
        if (leat_bytes_equal(leat__next_field(&unnamed, '='), leat_text(name)) && unnamed.size)
            value = unnamed;
        else
            is_findable = false;
        if (is_encoded) value = leat__percent_decode(&ddl->arena, value, false);
        if (!value.size || (i && i + 1 == columns->key_count && rest.size))
            return UNFIT("the folder '%s' does not give one value for each partition field", path);
        leat_buf_printf(clause, "%s`%s` = ", i ? ", " : "\n  PARTITION (", name);
        is_written &= put_value(clause, value);
    }
    put_literal(clause, ") LOCATION ",
                leat_arena_printf(&ddl->arena, "%s/%s", ddl->options.location, path));
    if (!is_written) leat_buf_clear(clause);
    return is_written || is_findable ? NULL : UNFIT("Hive cannot name the partition '%s'", path);
}

static leat_error *put_partitions(leat__ddl *ddl, const arrangement *columns, const face *kind)
{
    const char *last = "";
    size_t count = 0;
    bool needs_repair = false;
    leat_buf clause = leat_arena_buf(&ddl->arena);
    const leat_lake_file *file;
    for (size_t i = 0; (file = leat_lake_view_file(ddl->view, i)); i++) {
        if (strcmp(file->partition, last) == 0) continue;
        leat_buf_clear(&clause);
        leat_error *error = write_partition(ddl, columns, last = file->partition, &clause);
        if (error) return error;
        needs_repair |= !clause.size;
        if (clause.size && count++ % PARTITIONS_AT_A_TIME == 0) {
            put_table(ddl, count > 1 ? ";\nALTER TABLE" : "ALTER TABLE", kind);
            leat_buf_printf(ddl->out, " ADD IF NOT EXISTS");
        }
        leat_buf_append(ddl->out, leat_buf_bytes(&clause));
    }
    if (count) leat_buf_printf(ddl->out, ";\n");
    if (!needs_repair) return NULL;
    leat_buf_printf(ddl->out, "-- This adds the partitions whose values Hive cannot quote.\n"
                              "SET hive.msck.path.validation=ignore;\n");
    put_table(ddl, "MSCK REPAIR TABLE", kind);
    leat_buf_printf(ddl->out, ";\n");
    return NULL;
}

static bool has_null_partition(const leat_lake_view *view)
{
    const leat_lake_file *file;
    for (size_t i = 0; (file = leat_lake_view_file(view, i)); i++)
        if (strstr(file->partition, NO_VALUE)) return true;
    return false;
}

leat_error *leat__ddl_for_hive(leat__ddl *ddl)
{
    arrangement columns = {0};
    bool has_null = has_null_partition(ddl->view);
    leat_error *error = arrange(ddl, &columns);
    if (error || (error = begin(ddl))) return error;
    if (has_null)
        leat_buf_printf(ddl->out, "-- Hive would refuse its own name for a null partition.\n"
                                  "SET hive.exec.default.partition.name=__LEAT_NO_PARTITION__;\n"
                                  "SET hive.typecheck.on.insert=false;\n");
    for (const face *kind = faces_of(ddl->table); !error && kind->suffix; kind++) {
        put_creation(ddl, &columns, kind);
        if (columns.key_count) error = put_partitions(ddl, &columns, kind);
    }
    if (has_null)
        leat_buf_printf(ddl->out, "SET hive.exec.default.partition.name=" NO_VALUE ";\n"
                                  "SET hive.typecheck.on.insert=true;\n");
    return error;
}
