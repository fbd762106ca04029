/* Cells are compared as text, which stays the same when a column is widened. */
#include "lake/erase/sieve.h"

#include "base/url.h"
#include "lake/rows/cells.h"
#include "lake/rows/decimal.h"
#include "lake/rows/row.h"
#include "lake/rows/times.h"
#include <errno.h>
#include <stdlib.h>
#include <xxhash.h>

#define MOST_VALUE_BYTES (LEAT__ERASURE_BYTES / 2)
#define VALUE_OVERHEAD_BYTES 4

leat__sieve *leat__sieve_new(const leat__erasure *erasure, const leat__schema *schema,
                             leat_arena *arena)
{
    leat__sieve *sieve = leat_arena_alloc(arena, sizeof *sieve);
    leat_bytes *cells = leat__arena_array(arena, schema->root.child_count, sizeof *cells);
    if (!sieve || !cells) return NULL;
    *sieve = (leat__sieve){.erasure = erasure,
                           .schema = schema,
                           .column = leat__column_find(&schema->root, erasure->column),
                           .cells = cells,
                           .blank = leat_arena_buf(arena),
                           .text = leat_arena_buf(arena)};
    if (sieve->column != SIZE_MAX)
        leat__cell_put_blank(&sieve->blank, &schema->root.children[sieve->column]);
    return arena->failed ? NULL : sieve;
}

static int compare_values(const void *left, const void *right)
{
    const ProtobufCBinaryData *a = left, *b = right;
    return leat_bytes_compare((leat_bytes){a->len ? (const void *)a->data : "", a->len},
                              (leat_bytes){b->len ? (const void *)b->data : "", b->len});
}

static leat_bytes text_of(leat_buf *room, const leat__column *column, leat_bytes cell)
{
    if (leat__cell_is_null(column, cell)) return LEAT_NULL;
    if (column->kind == LEAT__COLUMN_STRING) return leat__cell_bytes(column, cell);
    leat_buf_clear(room);
    if (!leat__cell_put_json(room, NULL, column, cell) || room->failed) return LEAT_NULL;
    size_t quote = room->data[0] == '"';
    return (leat_bytes){room->data + quote, room->size - 2 * quote};
}

static bool catches(leat__sieve *sieve, leat_bytes row, bool is_delete)
{
    const leat__erasure *erasure = sieve->erasure;
    if (sieve->column == SIZE_MAX || !erasure->n_values ||
        !leat__row_split(sieve->schema, row, sieve->cells, sieve->column + 1))
        return false;
    leat_bytes cell = sieve->cells[sieve->column];
    if (is_delete && leat_bytes_equal(cell, leat_buf_bytes(&sieve->blank))) return false;
    leat_bytes text = text_of(&sieve->text, &sieve->schema->root.children[sieve->column], cell);
    return text.data &&
           bsearch(&(ProtobufCBinaryData){text.size, (uint8_t *)text.data}, erasure->values,
                   erasure->n_values, sizeof *erasure->values, compare_values);
}

bool leat__sieve_catches(leat__sieve *sieve, leat_bytes row, bool is_delete)
{
    while (sieve && !catches(sieve, row, is_delete))
        sieve = sieve->next;
    return sieve != NULL;
}

static bool can_be_named(const leat__column *column)
{
    return column->kind < LEAT__COLUMN_STRUCT && column->kind != LEAT__COLUMN_FLOAT &&
           column->kind != LEAT__COLUMN_DOUBLE;
}

bool leat__row_digest(const leat__schema *schema, leat_bytes row, leat_bytes *cells, uint64_t *out)
{
    *out = 0;
    if (!leat__row_split(schema, row, cells, schema->root.child_count)) return false;
    for (size_t i = 0; i < schema->root.child_count; i++) {
        const leat__column *column = &schema->root.children[i];
        if (can_be_named(column) && !leat__cell_is_null(column, cells[i]))
            *out += XXH3_64bits_withSeed((const char *)cells[i].data + column->nullable,
                                         cells[i].size - column->nullable, (uint64_t)column->id);
    }
    return true;
}

static leat_error *find_column(const leat__schema *schema, const char *name,
                               const leat__column **out)
{
    size_t index = leat__column_find(&schema->root, name);
    if (index == SIZE_MAX)
        return leat_error_fix(
            leat_error_new(LEAT_ERR_SETTING, "the table has no column '%s'", name),
            "name a top-level one; `leat lake show` lists them");
    if (can_be_named(*out = &schema->root.children[index])) return NULL;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_SETTING, "rows cannot be erased by the column '%s'", name),
        "name one that is no float, double, struct, list or map");
}

static bool read_number(const leat__column *column, const char *value, int64_t *out)
{
    if (column->kind == LEAT__COLUMN_DATE) return leat__date_from_text(leat_text(value), out);
    if (column->kind == LEAT__COLUMN_TIMESTAMP)
        return leat__timestamp_from_text(leat_text(value), out);
    char *end = NULL;
    errno = 0;
    *out = strtoll(value, &end, 10);
    return !errno && end != value && !*end &&
           (column->kind == LEAT__COLUMN_LONG || *out == (int32_t)*out);
}

static bool put_cell(leat_buf *cell, const leat__column *column, const char *value,
                     leat_arena *arena)
{
    leat_bytes bytes = leat_text(value);
    leat__unscaled unscaled = 0;
    int64_t number = 0;
    if (column->nullable) leat__buf_put(cell, LEAT__CELL_PRESENT);
    switch (column->kind) {
    case LEAT__COLUMN_BOOLEAN:
        leat__buf_put(cell, *value == 't');
        return strcmp(value, "true") == 0 || strcmp(value, "false") == 0;
    case LEAT__COLUMN_DECIMAL:
        return leat__decimal_from_text(bytes, column->scale, &unscaled) &&
               leat__put_decimal(cell, column, unscaled);
    case LEAT__COLUMN_BYTES:
        if (!(bytes = leat__base64_decode(arena, bytes)).data) return false;
        leat__put_sized(cell, bytes);
        return true;
    default:
        if (!read_number(column, value, &number)) return false;
        leat__put_long(cell, number);
        return true;
    }
}

/* A value that was left as the user wrote it could match no cell, and be reported as gone. */
static leat_error *spell(const leat__column *column, const char *value, leat_arena *arena,
                         leat_bytes *out)
{
    static const char *const expected[] = {
        [LEAT__COLUMN_BOOLEAN] = "true or false",
        [LEAT__COLUMN_INT] = "a whole number of 32 bits",
        [LEAT__COLUMN_LONG] = "a whole number",
        [LEAT__COLUMN_BYTES] = "its bytes in base64",
        [LEAT__COLUMN_DECIMAL] = "a number within its precision and scale",
        [LEAT__COLUMN_DATE] = "a date, as 2010-12-01",
        [LEAT__COLUMN_TIMESTAMP] = "a time, as 2010-12-01T08:26:00Z"};
    *out = leat_text(value);
    if (column->kind == LEAT__COLUMN_STRING) return NULL;
    leat_buf cell = leat_arena_buf(arena), room = leat_arena_buf(arena);
    bool fits = put_cell(&cell, column, value, arena) &&
                (*out = text_of(&room, column, leat_buf_bytes(&cell))).data;
    if (arena->failed) return leat_error_no_memory();
    if (fits) return NULL;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_SETTING, "the column '%s' cannot be '%s'", column->name, value),
        "give %s", expected[column->kind]);
}

leat_error *leat__erasure_define(leat__erasure *erasure, const leat__schema *schema,
                                 const char *name, const char *const *values, size_t count,
                                 leat_arena *arena)
{
    leat__erasure__request__init(erasure);
    erasure->format = LEAT__LAKE_FORMAT;
    erasure->column = (char *)name;
    erasure->n_values = count;
    if (!(erasure->values = leat__arena_array(arena, count, sizeof *erasure->values)))
        return leat_error_no_memory();
    const leat__column *column = NULL;
    leat_error *error = find_column(schema, name, &column);
    size_t bytes = 0;
    for (size_t i = 0; i < count && column && !error; i++) {
        leat_bytes text;
        error = spell(column, values[i], arena, &text);
        erasure->values[i] = (ProtobufCBinaryData){text.size, (uint8_t *)text.data};
        bytes += text.size + VALUE_OVERHEAD_BYTES;
    }
    if (error) return error;
    qsort(erasure->values, count, sizeof *erasure->values, compare_values);
    if (bytes <= MOST_VALUE_BYTES) return NULL;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_SETTING, "the values come to over %zu KB", MOST_VALUE_BYTES >> 10),
        "erase them in several runs");
}
