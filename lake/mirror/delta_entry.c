/* The actions of one version. The protocol is the oldest, with no table feature: readers widen an
 * old file's ints and floats without `typeWidening`, and delta-rs refuses a table that has it. */
#include "lake/mirror/delta_log.h"

#include "base/buf.h"
#include "base/calendar.h"
#include "base/text.h"
#include "base/url.h"
#include "lake/json.h"
#include "lake/parquet/bounds.h"
#include "lake/rows/columns.h"
#include "lake/rows/decimal.h"
#include "lake/rows/row.h"
#include <math.h>

static void begin_action(leat__delta_entry *entry, const char *name)
{
    leat_json_begin_object(&entry->line, NULL);
    leat_json_begin_object(&entry->line, name);
}

static void end_action(leat__delta_entry *entry)
{
    leat_json_end_object(&entry->line);
    leat_json_end_object(&entry->line);
    leat_buf_append(&entry->text, leat_buf_bytes(&entry->line));
    leat__buf_put(&entry->text, '\n');
    entry->text.failed |= entry->line.failed;
    leat_buf_clear(&entry->line);
}

/* What has been written to `inner` becomes a string. */
static void put_inner(leat__delta_entry *entry, const char *name)
{
    leat_json_put_string(&entry->line, name, leat_buf_bytes(&entry->inner));
    entry->line.failed |= entry->inner.failed;
    leat_buf_clear(&entry->inner);
}

/* The schema. */

static bool is_partition(const leat__source *source, const leat__column *column)
{
    for (size_t i = 0; i < source->partition_count; i++)
        if (source->partitions[i] == column) return true;
    return false;
}

static void put_type(leat_buf *out, const char *name, const leat__source *source,
                     const leat__column *column);

/* Delta takes an empty partition value for null. */
static void put_fields(leat_buf *out, const leat__source *source, const leat__column *parent)
{
    leat_json_begin_array(out, "fields");
    for (size_t i = 0; i < parent->child_count; i++) {
        const leat__column *field = &parent->children[i];
        leat_json_begin_object(out, NULL);
        leat__json_put_text(out, "name", field->name);
        put_type(out, "type", source, field);
        leat_json_put_bool(out, "nullable",
                           field->nullable ||
                               (field->kind == LEAT__COLUMN_STRING && is_partition(source, field)));
        leat_json_put_raw(out, "metadata", LEAT_LITERAL("{}"));
        leat_json_end_object(out);
    }
    leat_json_end_array(out);
}

static void put_type(leat_buf *out, const char *name, const leat__source *source,
                     const leat__column *column)
{
    static const char *const names[] = {
        [LEAT__COLUMN_BOOLEAN] = "boolean",     [LEAT__COLUMN_INT] = "integer",
        [LEAT__COLUMN_LONG] = "long",           [LEAT__COLUMN_FLOAT] = "float",
        [LEAT__COLUMN_DOUBLE] = "double",       [LEAT__COLUMN_STRING] = "string",
        [LEAT__COLUMN_BYTES] = "binary",        [LEAT__COLUMN_DATE] = "date",
        [LEAT__COLUMN_TIMESTAMP] = "timestamp", [LEAT__COLUMN_STRUCT] = "struct",
        [LEAT__COLUMN_LIST] = "array",          [LEAT__COLUMN_MAP] = "map"};
    char decimal[LEAT__TYPE_TEXT_BYTES];
    const char *text = names[column->kind];
    if (column->kind < LEAT__COLUMN_STRUCT) {
        leat__json_put_text(out, name, text ? text : leat__column_type_text(column, decimal));
        return;
    }
    leat_json_begin_object(out, name);
    leat__json_put_text(out, "type", text);
    if (column->kind == LEAT__COLUMN_STRUCT) {
        put_fields(out, source, column);
    } else if (column->kind == LEAT__COLUMN_LIST) {
        put_type(out, "elementType", source, column->children);
        leat_json_put_bool(out, "containsNull", column->children->nullable);
    } else {
        put_type(out, "keyType", source, column->children);
        put_type(out, "valueType", source, &column->children[1]);
        leat_json_put_bool(out, "valueContainsNull", column->children[1].nullable);
    }
    leat_json_end_object(out);
}

static void put_metadata(leat__delta_entry *entry, const char *uuid)
{
    const leat__source *source = entry->source;
    leat_buf *out = &entry->line;
    begin_action(entry, "metaData");
    leat__json_put_text(out, "id", uuid);
    leat_json_put_raw(out, "format", LEAT_LITERAL("{\"provider\":\"parquet\",\"options\":{}}"));
    put_type(&entry->inner, NULL, source, &source->schema->root);
    put_inner(entry, "schemaString");
    leat_json_begin_array(out, "partitionColumns");
    for (size_t i = 0; i < source->partition_count; i++)
        leat__json_put_text(out, NULL, source->partitions[i]->name);
    leat_json_end_array(out);
    leat_json_put_raw(out, "configuration", LEAT_LITERAL("{}"));
    leat_json_put_int64(out, "createdTime", entry->step->time_ms);
    end_action(entry);
}

void leat__delta_begin(leat__delta_entry *entry, int64_t version)
{
    const leat__step *step = entry->step;
    leat_buf *out = &entry->line;
    char uuid[LEAT__UUID_BYTES];
    leat__source_uuid(entry->source->inventory, uuid);
    begin_action(entry, "commitInfo");
    leat_json_put_int64(out, "timestamp", step->time_ms);
    leat__json_put_text(out, "operation", step->rewrites ? "OPTIMIZE" : "WRITE");
    leat_json_put_raw(out, "operationParameters", LEAT_LITERAL("{}"));
    leat__json_put_text(out, "engineInfo", "leat");
    leat__json_put_count(out, "leat.format", LEAT__LAKE_FORMAT);
    leat__json_put_text(out, "leat.table", uuid);
    leat__json_put_count(out, "leat.files", step->file_count);
    leat__mark_put(out, step->to);
    end_action(entry);
    if (!version) {
        begin_action(entry, "protocol");
        leat_json_put_int64(out, "minReaderVersion", 1);
        leat_json_put_int64(out, "minWriterVersion", 2);
        end_action(entry);
    }
    if (step->to.schema != step->from.schema) put_metadata(entry, uuid);
}

/* Statistics. */

typedef enum measure {
    MINIMUM,
    MAXIMUM,
    NULLS
} measure;

typedef struct measuring {
    leat_buf *out;
    const leat__source *source;
    const leat__file_statistics *file;
    measure which;
    size_t scalars;
} measuring;

static int64_t integer_of(leat_bytes plain)
{
    if (plain.size == 4) return (int32_t)leat__pq_load32(plain.data);
    return (int64_t)leat__pq_load64(plain.data);
}

/* Readers take a time to the millisecond, so it is rounded outwards. */
static leat_bytes time_text(char room[LEAT__CALENDAR_BYTES], leat__column_kind kind, int64_t value,
                            bool up)
{
    if (kind == LEAT__COLUMN_DATE)
        return leat__calendar_format(room, (leat__moment){.seconds = value * LEAT__DAY_SECONDS},
                                     LEAT__CALENDAR_DATE);
    int64_t millis = leat__floor_divide(value, 1000) + (up && value % 1000);
    int64_t seconds = leat__floor_divide(millis, 1000);
    return leat__calendar_format(
        room, (leat__moment){seconds, (int32_t)(millis - seconds * 1000) * 1000000},
        LEAT__CALENDAR_DATE | LEAT__CALENDAR_TIME | LEAT__CALENDAR_ZONE);
}

/* Trino reads a bound as a double, which could round one of over 15 digits inwards. */
static bool fits_double(leat_bytes decimal)
{
    const int64_t limit = INT64_C(1000000000000000);
    leat__unscaled value;
    return leat__decimal_from_bytes(decimal, &value) && value > -limit && value < limit;
}

/* Nothing is put for what JSON cannot hold. */
static void put_bound(leat_buf *out, const leat__column *column, leat_bytes bound, bool up)
{
    char room[LEAT__CALENDAR_BYTES];
    leat__column required = *column;
    switch (column->kind) {
    case LEAT__COLUMN_INT:
    case LEAT__COLUMN_LONG: leat_json_put_int64(out, column->name, integer_of(bound)); break;
    case LEAT__COLUMN_FLOAT:
    case LEAT__COLUMN_DOUBLE:
        if (isfinite(leat__pq_real(bound)))
            leat_json_put_double(out, column->name, leat__pq_real(bound));
        break;
    case LEAT__COLUMN_DECIMAL:
        required.nullable = false;
        if (bound.size == column->size && fits_double(bound))
            leat__cell_put_json(out, column->name, &required, bound);
        break;
    case LEAT__COLUMN_DATE:
    case LEAT__COLUMN_TIMESTAMP:
        bound = time_text(room, column->kind, integer_of(bound), up);
        /* fallthrough */
    case LEAT__COLUMN_STRING:
        if (bound.data && leat__utf8_prefix(bound) == bound.size)
            leat_json_put_string(out, column->name, bound);
        break;
    default: break;
    }
}

static void put_measure(measuring *self, const char *name, const leat__column *parent)
{
    leat_json_begin_object(self->out, name);
    for (size_t i = 0; i < parent->child_count && self->scalars < LEAT__MEASURED_COLUMNS; i++) {
        const leat__column *column = &parent->children[i];
        if (column->kind == LEAT__COLUMN_STRUCT) put_measure(self, column->name, column);
        if (column->kind >= LEAT__COLUMN_STRUCT) continue;
        self->scalars++;
        const leat__column_statistics *found = leat__statistics_of(self->file, column);
        if (!found || is_partition(self->source, column)) continue;
        if (self->which == NULLS)
            leat__json_put_count(self->out, column->name, found->nulls);
        else if (found->min.data)
            put_bound(self->out, column, self->which == MAXIMUM ? found->max : found->min,
                      self->which == MAXIMUM);
    }
    leat_json_end_object(self->out);
}

static void put_statistics(leat_buf *out, const leat__source *source,
                           const leat__file_statistics *file)
{
    static const char *const names[] = {"minValues", "maxValues", "nullCount"};
    leat_json_begin_object(out, NULL);
    leat__json_put_count(out, "numRecords", file->rows);
    for (measure which = MINIMUM; which <= NULLS; which++)
        put_measure(&(measuring){out, source, file, which, 0}, names[which], &source->schema->root);
    leat_json_end_object(out);
}

/* Files. A path is a relative URL, so the '%' of an escape in a folder's name is escaped again. */

static leat_error *put_file(leat__delta_entry *entry, const leat__stock *stock, bool adds)
{
    leat__source *source = entry->source;
    leat_buf *out = &entry->line;
    leat__source_file file;
    leat_error *error = leat__source_describe(source, stock, adds, &file);
    if (error) return error;
    begin_action(entry, adds ? "add" : "remove");
    leat__percent_encode(leat_text(stock->path), "/=", &entry->inner);
    put_inner(entry, "path");
    leat_json_begin_object(out, "partitionValues");
    for (size_t i = 0; i < source->partition_count; i++)
        leat_json_put_string(out, source->partitions[i]->name, file.partition[i]);
    leat_json_end_object(out);
    leat__json_put_count(out, "size", stock->bytes);
    leat_json_put_int64(out, adds ? "modificationTime" : "deletionTimestamp", entry->step->time_ms);
    leat_json_put_bool(out, "dataChange", !entry->step->rewrites);
    if (adds) {
        put_statistics(&entry->inner, source, &file.statistics);
        put_inner(entry, "stats");
    } else {
        leat_json_put_bool(out, "extendedFileMetadata", true);
    }
    end_action(entry);
    return NULL;
}

leat_error *leat__delta_add(leat__delta_entry *entry, const leat__stock *stock)
{
    return put_file(entry, stock, true);
}

leat_error *leat__delta_remove(leat__delta_entry *entry, const leat__stock *stock)
{
    return put_file(entry, stock, false);
}
