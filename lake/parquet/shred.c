/* Each scalar, null or empty list gives the leaves below it one entry, with two levels: how many of
 * the nullable columns and lists above it are there (definition), and which of those lists it adds
 * an element to (repetition; 0 starts a row).
 *
 *     list  group (LIST) { repeated group list { element } }
 *     map   group (MAP) { repeated group key_value { required key; value } }
 */
#include "lake/parquet/shred.h"

#include "base/ahead.h"
#include "base/varint.h"

typedef struct leat__pq_branch {
    const leat__column *column;
    leat__column_kind kind;
    bool nullable;
    uint8_t definition; /**< When it is not null. */
    uint8_t repetition; /**< Of a list's or a map's later elements. */
    leat__pq_leaf *leaves, *leaves_end;
    struct leat__pq_branch *children;
    size_t child_count;
} branch;

static const struct {
    int type;
    leat__pq_meaning meaning;
    size_t width;
} forms[] = {
    [LEAT__COLUMN_BOOLEAN] = {PQ_BOOLEAN, PQ_BARE, 1},
    [LEAT__COLUMN_INT] = {PQ_INT32, PQ_BARE, 4},
    [LEAT__COLUMN_LONG] = {PQ_INT64, PQ_BARE, 8},
    [LEAT__COLUMN_FLOAT] = {PQ_FLOAT, PQ_BARE, 4},
    [LEAT__COLUMN_DOUBLE] = {PQ_DOUBLE, PQ_BARE, 8},
    [LEAT__COLUMN_STRING] = {PQ_BYTE_ARRAY, PQ_STRING, 0},
    [LEAT__COLUMN_BYTES] = {PQ_BYTE_ARRAY, PQ_BARE, 0},
    [LEAT__COLUMN_DECIMAL] = {PQ_FIXED, PQ_DECIMAL, 0},
    [LEAT__COLUMN_DATE] = {PQ_INT32, PQ_DATE, 4},
    [LEAT__COLUMN_TIMESTAMP] = {PQ_INT64, PQ_MICROS, 8},
    [LEAT__COLUMN_STRUCT] = {-1, PQ_BARE, 0},
    [LEAT__COLUMN_LIST] = {-1, PQ_LIST, 0},
    [LEAT__COLUMN_MAP] = {-1, PQ_MAP, 0},
};

static bool repeats(const leat__column *column)
{
    return column->kind == LEAT__COLUMN_LIST || column->kind == LEAT__COLUMN_MAP;
}

static void count(const leat__column *column, size_t *leaves, size_t *elements)
{
    *leaves += forms[column->kind].type >= 0;
    *elements += repeats(column) ? 2 : 1;
    for (size_t i = 0; i < column->child_count; i++)
        count(&column->children[i], leaves, elements);
}

static void add_elements(leat__pq_shredder *shredder, const leat__column *column)
{
    int32_t children = (int32_t)column->child_count;
    shredder->elements[shredder->element_count++] =
        (leat__pq_element){.name = column->name,
                           .type = forms[column->kind].type,
                           .repetition = column->nullable ? PQ_OPTIONAL : PQ_REQUIRED,
                           .meaning = forms[column->kind].meaning,
                           .length = (int32_t)column->size,
                           .precision = column->precision,
                           .scale = column->scale,
                           .child_count = repeats(column) ? 1 : children,
                           .id = column->id};
    if (!repeats(column)) return;
    shredder->elements[shredder->element_count++] =
        (leat__pq_element){.name = column->kind == LEAT__COLUMN_LIST ? "list" : "key_value",
                           .type = -1,
                           .repetition = PQ_REPEATED,
                           .child_count = children};
}

static bool lay_out(leat__pq_shredder *shredder, leat_arena *arena, const leat__column *column,
                    int definition, int repetition, branch *out)
{
    *out = (branch){.column = column,
                    .kind = column->kind,
                    .nullable = column->nullable,
                    .definition = (uint8_t)(definition + column->nullable),
                    .repetition = (uint8_t)(repetition + repeats(column)),
                    .leaves = shredder->leaves + shredder->leaf_count,
                    .child_count = column->child_count};
    add_elements(shredder, column);
    if (forms[column->kind].type >= 0) {
        leat__pq_leaf *leaf = &shredder->leaves[shredder->leaf_count++];
        leaf->column = column;
        leaf->type = forms[column->kind].type;
        leaf->width = leaf->type == PQ_FIXED ? column->size : forms[column->kind].width;
        leaf->max_definition = out->definition;
        leaf->max_repetition = out->repetition;
    } else if (!(out->children = leat__arena_array(arena, out->child_count, sizeof *out))) {
        return false;
    }
    for (size_t i = 0; out->children && i < out->child_count; i++)
        if (!lay_out(shredder, arena, &column->children[i], out->definition + repeats(column),
                     out->repetition, &out->children[i]))
            return false;
    out->leaves_end = shredder->leaves + shredder->leaf_count;
    return true;
}

bool leat__pq_shredder_init(leat__pq_shredder *shredder, const leat__schema *schema, int codec,
                            leat_arena *arena)
{
    size_t leaves = 0, elements = 0;
    count(&schema->root, &leaves, &elements);
    branch *root = leat__arena_array(arena, 1, sizeof *root);
    *shredder = (leat__pq_shredder){
        .root = root,
        .leaves = leat__arena_array(arena, leaves, sizeof *shredder->leaves),
        .elements = leat__arena_array(arena, elements, sizeof *shredder->elements)};
    if (!root || !shredder->leaves || !shredder->elements ||
        !lay_out(shredder, arena, &schema->root, 0, 0, root))
        return false;
    shredder->elements[0].id = 0;
    for (size_t i = 0; i < leaves; i++)
        shredder->leaves[i].codec = codec;
    return true;
}

leat__pq_leaf *leat__pq_shredder_find(const leat__pq_shredder *shredder, const char *name)
{
    for (size_t i = 0; i < shredder->root->child_count; i++) {
        const branch *node = &shredder->root->children[i];
        if (!node->children && strcmp(node->column->name, name) == 0) return node->leaves;
    }
    return NULL;
}

void leat__pq_shredder_omit(leat__pq_shredder *shredder, const leat__pq_leaf *leaf)
{
    branch *root = shredder->root;
    size_t kept = 0;
    for (size_t i = 0; i < root->child_count; i++)
        if (root->children[i].column != leaf->column) root->children[kept++] = root->children[i];
    root->child_count = kept;
}

LEAT__INLINE void put_levels(leat__pq_leaf *leaf, int definition, int repetition)
{
    if (!leaf->max_definition) return; /* A list above it would count there too. */
    leat__buf_put(&leaf->definitions, (char)definition);
    if (leaf->max_repetition) leat__buf_put(&leaf->repetitions, (char)repetition);
}

LEAT__INLINE void put_nothing(const branch *node, int definition, int repetition)
{
    for (leat__pq_leaf *leaf = node->leaves; leaf < node->leaves_end; leaf++)
        put_levels(leaf, definition, repetition);
}

LEAT__INLINE bool put_integer(leat_buf *values, leat__binary *wire, size_t width)
{
    int64_t number;
    if (!leat__take_long(wire, &number) || (width == 4 && number != (int32_t)number)) return false;
    char *at = leat__buf_reserve(values, 8);
    if (!at) return true;
    values->size += width;
    leat__pq_store64(at, (uint64_t)number);
    return true;
}

LEAT__INLINE bool put_sized(leat_buf *values, leat__binary *wire)
{
    int64_t size;
    if (!leat__take_long(wire, &size)) return false;
    size_t readable = leat__binary_left(wire);
    leat_bytes bytes;
    if (!leat__binary_take(wire, (uint64_t)size, &bytes)) return false;
    char *at = leat__buf_reserve(values, 4 + bytes.size + LEAT__AHEAD_BYTES);
    if (!at) return true;
    values->size += 4 + bytes.size;
    leat__pq_store32(at, (uint32_t)bytes.size);
    leat__copy_ahead(at + 4, bytes.data, bytes.size, readable);
    return true;
}

/* For these types, Avro's bytes are Parquet's. */
LEAT__INLINE bool put_same(leat_buf *values, leat__binary *wire, size_t width)
{
    leat_bytes bytes;
    if (!leat__binary_take(wire, width, &bytes)) return false;
    char *at = leat__buf_reserve(values, width);
    if (!at) return true;
    values->size += width;
    leat__copy_short(at, bytes.data, width);
    return true;
}

LEAT__INLINE bool put_scalar(leat__pq_leaf *leaf, leat__binary *wire)
{
    leat_buf *values = &leaf->values;
    leaf->value_count++;
    if (leaf->type == PQ_BYTE_ARRAY) return put_sized(values, wire);
    if (leaf->type == PQ_INT64) return put_integer(values, wire, 8);
    if (leaf->type == PQ_INT32) return put_integer(values, wire, 4);
    if (leaf->type == PQ_BOOLEAN) return put_same(values, wire, 1) && wire->at[-1] <= 1;
    return put_same(values, wire, leaf->width);
}

static bool shred_group(const branch *node, leat__binary *wire, int repetition);

LEAT__INLINE bool shred(const branch *node, leat__binary *wire, int repetition)
{
    if (node->nullable) {
        if (wire->at == wire->end) return false;
        uint8_t choice = *wire->at++;
        if (choice != 2) {
            put_nothing(node, node->definition - 1, repetition);
            return choice == 0;
        }
    }
    if (node->children) { /* On a copy, so that the caller's can stay in registers. */
        leat__binary inner = *wire;
        bool good = shred_group(node, &inner, repetition);
        wire->at = inner.at;
        return good;
    }
    put_levels(node->leaves, node->definition, repetition);
    return put_scalar(node->leaves, wire);
}

static bool shred_group(const branch *node, leat__binary *wire, int repetition)
{
    int64_t left = 1;
    if (node->kind != LEAT__COLUMN_STRUCT && (!leat__take_long(wire, &left) || left < 0))
        return false;
    if (!left) {
        put_nothing(node, node->definition, repetition);
        return true;
    }
    for (; left; left--, repetition = node->repetition)
        for (size_t i = 0; i < node->child_count; i++)
            if (!shred(&node->children[i], wire, repetition)) return false;
    return node->kind == LEAT__COLUMN_STRUCT || (leat__take_long(wire, &left) && !left);
}

leat_error *leat__pq_shred(const leat__pq_shredder *shredder, leat_bytes head, leat_bytes rest)
{
    const branch *node = shredder->root->children, *end = node + shredder->root->child_count;
    leat__binary wire = leat__binary_of(head);
    for (; node < end; node++) {
        if (wire.at == wire.end) {
            wire = leat__binary_of(rest);
            rest = LEAT_NULL;
        }
        if (!shred(node, &wire, 0))
            return leat_error_new(LEAT_ERR_BAD_RECORD, "a row is damaged in its column '%s'",
                                  node->column->name);
    }
    if (wire.at == wire.end && !rest.size) return NULL;
    return leat_error_new(LEAT_ERR_BAD_RECORD, "a row has %zu bytes after its last column",
                          leat__binary_left(&wire) + rest.size);
}
