/* The input is a byte of options, a schema, a NUL and a record. An edit's row must be good Avro of
 * its schema, and must survive being split, shown, translated and made a tombstone. The record is
 * also tried as a key, and as a damaged row. */
#include <leat/json.h>
#include <stdlib.h>

#include "base/text.h"
#include "checks.h"
#include "lake/rows/intake.h"
#include "lake/rows/row.h"

enum {
    AVRO = 1,
    KEYED = 2,
    COMPOSITE = 4,
    PARTITIONED = 8,
    DEBEZIUM = 16,
    ADOPT = 32,
    DELETE = 64
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool is_row(const leat__schema *schema, leat_bytes row, leat_arena *arena)
{
    size_t count = schema->root.child_count;
    leat_bytes *cells = leat__arena_array(arena, count, sizeof *cells);
    if (!leat__row_split(schema, row, cells, count)) return false;
    for (size_t i = 0; i < count; i++) {
        leat_buf json = leat_arena_buf(arena);
        if (!leat__cell_put_json(&json, NULL, &schema->root.children[i], cells[i]) ||
            leat_json_parse(leat_buf_bytes(&json), NULL))
            abort();
    }
    return true;
}

static void check(const leat__table_spec *spec, const leat__edit *edit, leat_arena *arena)
{
    leat_bytes text = leat_text(edit->schema->text);
    leat_buf again = leat_arena_buf(arena), tombstone = leat_arena_buf(arena);
    leat__schema *parsed;
    leat__translator *translator;
    if (!is_row(edit->schema, edit->row, arena) || leat__schema_parse(text, NULL, &parsed) ||
        parsed->fingerprint != edit->schema->fingerprint ||
        leat__translator_new(text, parsed, &translator) ||
        leat__translate(translator, edit->row, &again) ||
        !leat_bytes_equal(leat_buf_bytes(&again), edit->row) ||
        !leat__row_put_tombstone(&tombstone, spec, parsed, edit->row) ||
        !is_row(parsed, leat_buf_bytes(&tombstone), arena) ||
        (spec->key_count && !edit->key.size) || edit->bucket >= spec->options.buckets ||
        leat__utf8_prefix(edit->partition) != edit->partition.size)
        abort();
    leat__translator_free(translator);
    leat__schema_free(parsed);
}

static void take(const leat__table_spec *spec, leat_lake_action action, leat_bytes bytes,
                 leat_arena *arena)
{
    leat__intake *intake;
    leat__edit edit;
    if (leat__intake_new(spec, NULL, NULL, &intake)) abort();
    if (succeeds(leat__intake_take(intake, &(leat_record){.value = bytes}, action, arena, &edit)) &&
        edit.row.data)
        check(spec, &edit, arena);
    succeeds(leat__intake_take(intake, &(leat_record){.key = bytes}, action, arena, &edit));
    is_row(leat__intake_schema(intake), bytes, arena);
    leat__intake_free(intake);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size) return 0;
    int mode = *data;
    leat_arena arena = {0};
    leat_bytes rest = {data + 1, size - 1}, schema = leat__next_field(&rest, '\0');
    const char *const key[] = {"a", mode & COMPOSITE ? "b" : NULL, NULL};
    const char *const partition_by[] = {"b", "hour(t)", NULL};
    const char *ordering = mode & DEBEZIUM ? "source.lsn" : "a";
    const leat_lake_options *options =
        LEAT_LAKE(.schema = leat_arena_printf(&arena, "%.*s", LEAT_FORMAT(schema)).data,
                  .format = mode & AVRO ? LEAT_LAKE_AVRO : LEAT_LAKE_JSON,
                  .key = mode & KEYED ? key : NULL, .ordering = mode & KEYED ? ordering : NULL,
                  .partition_by = mode & PARTITIONED ? partition_by : NULL,
                  .flags = (mode & DEBEZIUM ? LEAT_LAKE_DEBEZIUM : 0U) |
                           (mode & ADOPT ? LEAT_LAKE_ADOPT_FIELDS : 0U));
    leat__table_spec spec;
    if (succeeds(leat__table_spec_read("t", options, &arena, &spec)))
        take(&spec, mode & DELETE ? LEAT_LAKE_DELETE : LEAT_LAKE_PUT, rest, &arena);
    leat__arena_release(&arena);
    return 0;
}
