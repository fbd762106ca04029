#include "lake/cluster/order.h"

#include "base/buf.h"
#include "base/text.h"
#include "lake/rows/columns.h"
#include "lake/rows/row.h"
#include <endian.h>

#define SORTED_BYTES 256
#define SIGN_BIT ((uint64_t)1 << 63)

#define WRONG(fix, ...) leat_error_fix(leat_error_new(LEAT_ERR_SETTING, __VA_ARGS__), fix)

static const char *const curve_names[] = {"linear", "z-order", "hilbert"};

bool leat__curve_named(leat_bytes name, leat_lake_curve *curve)
{
    for (*curve = LEAT_LAKE_LINEAR; *curve <= LEAT_LAKE_HILBERT; ++*curve)
        if (leat_bytes_equal(name, leat_text(curve_names[*curve]))) return true;
    return false;
}

leat_error *leat__order_spell(const char *const *columns, leat_lake_curve curve, leat_arena *arena,
                              const char **text)
{
    *text = "";
    if (!columns || !columns[0])
        return curve ? WRONG("name the columns to sort by", "a curve needs columns") : NULL;
    leat_buf out = leat_arena_buf(arena);
    leat_buf_printf(&out, "%s(", curve_names[columns[1] ? curve : LEAT_LAKE_LINEAR]);
    for (size_t i = 0; columns[i]; i++) {
        if (i == LEAT__MOST_DIMENSIONS)
            return WRONG("keep those that queries filter on most",
                         "rows can be sorted by %d columns at most", LEAT__MOST_DIMENSIONS);
        if (!leat__is_column_name(leat_text(columns[i])))
            return WRONG("name top-level columns", "rows cannot be sorted by '%.300s'", columns[i]);
        for (size_t other = 0; other < i; other++)
            if (strcmp(columns[other], columns[i]) == 0)
                return WRONG("name each column once", "rows cannot be sorted by '%s' twice",
                             columns[i]);
        leat_buf_printf(&out, "%s%c", columns[i], columns[i + 1] ? ',' : ')');
    }
    return (*text = leat__buf_string(&out)) ? NULL : leat_error_no_memory();
}

static leat_error *find_column(const leat__schema *schema, leat_bytes name, size_t *index)
{
    const leat__column *root = &schema->root;
    for (*index = 0; *index < root->child_count; ++*index) {
        const leat__column *column = &root->children[*index];
        if (!leat_bytes_equal(name, leat_text(column->name))) continue;
        if (column->kind < LEAT__COLUMN_STRUCT) return NULL;
        return WRONG("name a column that is no struct, list or map",
                     "rows cannot be sorted by '%s'", column->name);
    }
    return WRONG("name one of its top-level columns", "the table has no column '%.*s' to sort by",
                 LEAT_FORMAT(name));
}

leat_error *leat__order_read(const char *text, const leat__schema *schema, leat__order *out)
{
    *out = (leat__order){0};
    if (!*text) return NULL;
    leat_bytes rest = leat_text(text);
    bool good = leat__curve_named(leat__next_field(&rest, '('), &out->curve);
    for (leat_bytes names = leat__next_field(&rest, ')'); good && names.size;) {
        if (!(good = out->count < LEAT__MOST_DIMENSIONS)) break;
        leat_error *error =
            find_column(schema, leat__next_field(&names, ','), &out->columns[out->count++]);
        if (error) return error;
    }
    return good ? NULL : WRONG("name the columns to sort by", "the order '%s' is unknown", text);
}

static void put_number(leat_buf *out, uint64_t number)
{
    number = htobe64(number);
    leat_buf_append(out, (leat_bytes){&number, sizeof number});
}

/* A fixed-size value ends its cell. */
static const char *last_bytes(leat_bytes cell, size_t size)
{
    return (const char *)cell.data + cell.size - size;
}

static void put_real(leat_buf *out, leat_bytes cell, size_t size)
{
    uint64_t bits = 0;
    memcpy((char *)&bits + sizeof bits - size, last_bytes(cell, size), size);
    bits = le64toh(bits);
    put_number(out, bits & SIGN_BIT ? ~bits : bits | SIGN_BIT);
}

static void put_string(leat_buf *out, leat_bytes text)
{
    const char *bytes = text.data;
    for (size_t i = 0; i < text.size && i < SORTED_BYTES; i++) {
        leat__buf_put(out, bytes[i]);
        if (!bytes[i]) leat__buf_put(out, 1);
    }
    leat_buf_append(out, LEAT_LITERAL("\0\0"));
}

void leat__cell_put_sortable(leat_buf *out, const leat__column *column, leat_bytes cell)
{
    bool is_null = leat__cell_is_null(column, cell);
    int64_t integer = 0;
    if (column->nullable) leat__buf_put(out, is_null ? 0 : 1);
    if (is_null) return;
    if (leat__cell_integer(column, cell, &integer)) {
        put_number(out, (uint64_t)integer ^ SIGN_BIT);
    } else if (column->kind == LEAT__COLUMN_FLOAT || column->kind == LEAT__COLUMN_DOUBLE) {
        put_real(out, cell, column->kind == LEAT__COLUMN_FLOAT ? sizeof(float) : sizeof(double));
    } else if (column->kind == LEAT__COLUMN_DECIMAL) {
        const char *digits = last_bytes(cell, column->size);
        leat__buf_put(out, (char)(*digits ^ 0x80));
        leat_buf_append(out, (leat_bytes){digits + 1, column->size - 1});
    } else {
        put_string(out, leat__cell_bytes(column, cell));
    }
}
