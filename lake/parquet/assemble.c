/* The schema that was asked for becomes a tree of parts. A part's first leaf tells by its levels
 * whether the part is null, an empty list, or has another element. Every other leaf must agree, so
 * columns that have fallen out of step are an error, not wrong rows.
 *
 * A struct of which the file has none of the wanted fields still needs levels. It gets a probe: one
 * of the leaves that it does have, whose values are never decoded. */
#include "lake/parquet/assemble.h"

typedef enum part_kind {
    SCALAR,
    STRUCT,
    REPEATED,
    MISSING,
    PROBE
} part_kind;

typedef struct leat__pq_part {
    part_kind kind;
    bool tagged;    /**< It is nullable in the row. */
    int floor;      /**< The least definition level when its parent is there. */
    int definition; /**< When it is not null. */
    int repetition;
    leat__pq_cursor *cursor; /**< Of its first leaf. */
    struct leat__pq_part *children;
    size_t child_count;
} part;

typedef struct planner {
    leat__pq_assembler *assembler;
    leat_arena *arena;
} planner;

static leat__pq_cursor *add_cursor(const planner *plan, const leat__pq_field *field)
{
    leat__pq_cursor *cursor = leat__arena_aligned(plan->arena, sizeof *cursor);
    if (cursor) leat__pq_cursor_init(cursor, field, &plan->assembler->codecs);
    return plan->assembler->cursors[field->leaf] = cursor;
}

static leat_error *add_probe(const planner *plan, const leat__pq_field *field, part *parent)
{
    while (field->child_count)
        field = field->children;
    if (field->kind == LEAT__COLUMN_STRUCT) return leat__pq_field_refuse(field);
    if (!(parent->cursor = add_cursor(plan, field))) return leat_error_no_memory();
    parent->children[parent->child_count++] = (part){.kind = PROBE,
                                                     .floor = parent->definition,
                                                     .definition = parent->definition,
                                                     .repetition = parent->repetition,
                                                     .cursor = parent->cursor};
    return NULL;
}

static leat_error *mismatch(const leat__pq_field *field, const leat__column *column)
{
    static const char *const names[] = {"boolean", "int",   "long",    "float", "double",
                                        "string",  "bytes", "decimal", "date",  "timestamp",
                                        "struct",  "list",  "map"};
    leat_error *error =
        field->kind == column->kind
            ? leat_error_new(LEAT_ERR_VERSION, "decimal(%d,%d) cannot be read as decimal(%d,%d)",
                             field->precision, field->scale, column->precision, column->scale)
            : leat_error_new(LEAT_ERR_VERSION, "%s cannot be read as %s", names[field->kind],
                             names[column->kind]);
    return leat__pq_field_wrap(leat_error_fix(error, "read it as the type that it has"), field);
}

/** Columns mostly keep their order, so the search starts after the last match. */
static const leat__pq_field *find(const leat__pq_field *parent, const char *name, size_t *next)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        size_t at = (*next + i) % parent->child_count;
        if (strcmp(parent->children[at].element->name, name) != 0) continue;
        *next = at + 1;
        return &parent->children[at];
    }
    return NULL;
}

static leat_error *match(const planner *plan, const leat__pq_field *field,
                         const leat__column *column, part *out);

static leat_error *match_children(const planner *plan, const leat__pq_field *field,
                                  const leat__column *column, part *out)
{
    out->children = leat__arena_array(plan->arena, column->child_count + 1, sizeof *out);
    if (!out->children) return leat_error_no_memory();
    out->child_count = column->child_count;
    for (size_t i = 0, next = 0; i < column->child_count; i++) {
        const leat__column *wanted = &column->children[i];
        const leat__pq_field *found =
            out->kind == STRUCT ? find(field, wanted->name, &next) : &field->children[i];
        leat_error *error = NULL;
        out->children[i].kind = MISSING;
        if (out->kind != STRUCT || found) {
            error = match(plan, found, wanted, &out->children[i]);
        } else if (!wanted->nullable) {
            error = leat_error_new(LEAT_ERR_VERSION, "it lacks the column '%s'", wanted->name);
            error = leat__pq_field_wrap(leat_error_fix(error, "make that column nullable"), field);
        }
        if (error) return error;
        if (!out->cursor) out->cursor = out->children[i].cursor;
    }
    return out->cursor ? NULL : add_probe(plan, field, out);
}

static leat_error *match(const planner *plan, const leat__pq_field *field,
                         const leat__column *column, part *out)
{
    if (field->foreign) return leat__pq_field_refuse(field);
    *out = (part){.kind = SCALAR,
                  .tagged = column->nullable,
                  .floor = field->definition - field->nullable,
                  .definition = field->definition,
                  .repetition = field->repetition};
    if (column->kind >= LEAT__COLUMN_STRUCT) {
        if (field->kind != column->kind) return mismatch(field, column);
        out->kind = column->kind == LEAT__COLUMN_STRUCT ? STRUCT : REPEATED;
        return match_children(plan, field, column, out);
    }
    leat__pq_conversion conversion;
    if (!leat__pq_conversion_find(field, column, &conversion)) return mismatch(field, column);
    if (!(out->cursor = add_cursor(plan, field))) return leat_error_no_memory();
    out->cursor->values.conversion = conversion;
    return NULL;
}

leat_error *leat__pq_assembler_init(leat__pq_assembler *assembler, const leat__pq_field *root,
                                    size_t leaf_count, const leat__schema *schema,
                                    leat_arena *arena)
{
    part *top = leat__arena_array(arena, 1, sizeof *top);
    assembler->cursors = leat__arena_array(arena, leaf_count, sizeof *assembler->cursors);
    if (!top || !assembler->cursors) return leat_error_no_memory();
    assembler->root = top;
    assembler->leaf_count = leaf_count;
    return match(&(planner){assembler, arena}, root, &schema->root, top);
}

static bool out_of_step(leat__pq_cursor *cursor)
{
    return leat__pq_cursor_fail(cursor, cursor->definition < 0
                                            ? "it has fewer values than there are rows"
                                            : "its levels are damaged, or differ from another's");
}

static bool too_large(leat__pq_cursor *cursor)
{
    cursor->error = leat_error_new(LEAT_ERR_CORRUPT, "a row has over %d MB, or is damaged",
                                   PQ_MAX_ROW_BYTES >> 20);
    return false;
}

/** Passes the one entry that each leaf has for a null or an empty list. */
static bool pass(const part *node, int definition, int repetition)
{
    if (node->kind == SCALAR || node->kind == PROBE) {
        leat__pq_cursor *cursor = node->cursor;
        if (cursor->definition != definition || cursor->repetition != repetition)
            return out_of_step(cursor);
        return leat__pq_cursor_advance(cursor);
    }
    for (size_t i = 0; i < node->child_count; i++)
        if (!pass(&node->children[i], definition, repetition)) return false;
    return true;
}

static bool pass_probe(const part *node, int repetition)
{
    leat__pq_cursor *cursor = node->cursor;
    if (cursor->repetition != repetition) return out_of_step(cursor);
    for (size_t count = 0; count < PQ_MAX_ROW_BYTES; count++) {
        if (!leat__pq_cursor_advance(cursor)) return false;
        if (cursor->repetition <= node->repetition) return true;
    }
    return too_large(cursor);
}

static bool put_children(const part *node, int repetition, leat_buf *out);

/** The count comes first but is known last. One byte is left for it, which mostly is enough. */
static bool put_repeated(const part *node, int repetition, leat_buf *out)
{
    leat__pq_cursor *cursor = node->cursor;
    size_t start = out->size;
    leat__buf_put(out, 0);
    if (cursor->definition == node->definition) return pass(node, node->definition, repetition);

    int64_t count = 0;
    do {
        if (!put_children(node, count++ ? node->repetition : repetition, out)) return false;
        if (out->size > PQ_MAX_ROW_BYTES) return too_large(cursor);
    } while (cursor->repetition == node->repetition && !out->failed);
    leat__buf_put(out, 0);

    char varint[LEAT__BINARY_VARINT_BYTES];
    size_t more = (size_t)(leat__binary_put_long(varint, count) - varint) - 1;
    if (!leat__buf_reserve(out, more)) return true;
    if (more) memmove(out->data + start + more, out->data + start, out->size - start);
    memcpy(out->data + start, varint, more + 1);
    out->size += more;
    return true;
}

static inline bool put(const part *node, int repetition, leat_buf *out)
{
    leat__pq_cursor *cursor = node->cursor;
    if (node->kind == MISSING) {
        leat__buf_put(out, 0);
        return true;
    }
    if (cursor->definition < node->definition) {
        if (cursor->definition < node->floor) return out_of_step(cursor);
        if (!node->tagged)
            return leat__pq_cursor_fail(cursor, "it has a null where the schema allows none");
        leat__buf_put(out, 0);
        return pass(node, node->floor, repetition);
    }
    if (node->tagged) leat__buf_put(out, 2);
    if (node->kind == SCALAR) {
        if (cursor->definition != node->definition || cursor->repetition != repetition)
            return out_of_step(cursor);
        if (!leat__pq_values_next(&cursor->values, out))
            return leat__pq_cursor_fail(cursor, "a value is damaged, missing or out of range");
        return leat__pq_cursor_advance(cursor);
    }
    if (node->kind == PROBE) return pass_probe(node, repetition);
    return node->kind == STRUCT ? put_children(node, repetition, out)
                                : put_repeated(node, repetition, out);
}

static bool put_children(const part *node, int repetition, leat_buf *out)
{
    for (size_t i = 0; i < node->child_count; i++)
        if (!put(&node->children[i], repetition, out)) return false;
    return true;
}

bool leat__pq_assemble(const leat__pq_assembler *assembler, leat_buf *out)
{
    return put_children(assembler->root, 0, out);
}

void leat__pq_assembler_release(leat__pq_assembler *assembler)
{
    for (size_t i = 0; i < assembler->leaf_count; i++)
        if (assembler->cursors[i]) leat__pq_cursor_release(assembler->cursors[i]);
    leat__pq_codecs_release(&assembler->codecs);
}
